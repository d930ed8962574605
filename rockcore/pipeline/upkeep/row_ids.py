"""Giving a rebuilt part's records the rows that they had, which today's rules may not give them."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import Damaged
from rockcore.drilling.records import is_listed
from rockcore.rows.encoded import EncodedFile, Keys, KnownRecords
from rockcore.rows.matching import match
from rockcore.store.catalog import Catalog
from rockcore.store.checksums import is_as_named
from rockcore.store.objects import Store
from rockcore.store.parts import encode_part
from rockcore.study.history import History, study_names
from rockcore.study.runs import Run
from rockcore.tables.stored import StoredRecords

# From the row that today's rules give a record to the one that it had.
Renaming = dict[int, int]


def with_stored_rows(
    store: Store, landing: int, key: str, table: str, rebuilt: pd.DataFrame
) -> pd.DataFrame:
    """Return a part's rebuilt records, each with the row that the store shows it to have had.

    The part's name, which is its hash, shows whether every record was a new row. Otherwise a
    study's snapshot may name a record's row, or a later file's correction may carry it.
    """
    if schema.ROW not in rebuilt or rebuilt.empty:
        return rebuilt
    catalog = Catalog(store)
    catalog.assume(None, {key: encode_part(table, rebuilt, 1)[1]})
    stored = StoredRecords(catalog, withdrawn=True)
    records = stored.built_in(table) if table in schema.RECORDS else stored.plain(table).records
    records = records[is_listed(records)] if table == "holes" else records
    # A file that has been revised since counts no more, and its label is now its successor's.
    counting = [part for part in catalog.parts(table, withdrawn=True) if part.key == key]
    files = rebuilt[~rebuilt[schema.FILE].isin(counting[0].superseded)] if counting else rebuilt[:0]
    is_own = _index(records, schema.SOURCE_FILE).isin(_index(files, schema.SOURCE_FILE))
    if not is_own.any():
        return rebuilt
    own, end = records[is_own], np.flatnonzero(is_own)[-1] + 1

    as_new = {
        row: new
        for file in _files(own)
        for row, new in zip(file[schema.ROW], _as_new_rows(table, file), strict=True)
    }
    if is_as_named(key, encode_part(table, all_new := _renamed(rebuilt, as_new), 1)[1]):
        return all_new
    earlier_rows, later = set(records[:end][~is_own[:end]][schema.ROW]), records[end:]
    carried_on = set(later[schema.ROW]) - earlier_rows
    renaming = _by_corrections(KnownRecords(table, records[:end]), earlier_rows, later)
    renaming = {row: had for row, had in renaming.items() if had not in as_new.values()}
    renaming |= {row: new for row, new in as_new.items() if new in carried_on}
    return _renamed(rebuilt, renaming | _by_snapshots(store, landing, table, own))


def _index(records: pd.DataFrame, columns: list[str]) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(records[columns])


def _files(records: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (file for _, file in records.groupby(schema.SOURCE_FILE, sort=False))


def _as_new_rows(table: str, file: pd.DataFrame) -> Keys:
    """Return the ids that a file's records get where they update nothing. No rule bears on them."""
    return match(EncodedFile.of(file), KnownRecords(table)).identity.row


def _renamed(records: pd.DataFrame, renaming: Renaming) -> pd.DataFrame:
    rows = np.array([renaming.get(row, row) for row in records[schema.ROW]], np.uint64)
    return records.assign(**{schema.ROW: rows})


def _by_corrections(known: KnownRecords, earlier_rows: set[int], later: pd.DataFrame) -> Renaming:
    """Find the record that each later one corrects, if that one's row is now nobody's.

    This is for a file that today's readers read otherwise, so that all its ids are others.
    """
    taken, renaming = set(known.row), Renaming()
    rebuilt_rows = taken - earlier_rows
    for file in _files(later):
        new, found = (
            _as_new_rows(known.table, file),
            match(EncodedFile.of(file), known).identity.row,
        )
        for row, as_new, corrected in zip(file[schema.ROW], new, found, strict=True):
            if row != as_new and row not in taken and corrected in rebuilt_rows:
                renaming.setdefault(corrected, row)
            taken.add(row)
    return renaming


def _by_snapshots(store: Store, landing: int, table: str, own: pd.DataFrame) -> Renaming:
    """Find records by their file and line in each study's latest snapshot since they landed."""
    if table in ("holes", "rounds"):  # whose `ROW_ID` is made when they are read
        return {}
    renaming, own = Renaming(), own.drop_duplicates(schema.WHERE_FROM, keep=False)
    for name in study_names(store):
        with suppress(Damaged):
            versions = History(store, name).versions
            since = [v for v in versions if v.table == table and (v.catalog or 0) >= landing]
            for version in since[-1:]:
                rows = Run(store, name, version.run).snapshot.rows
                at = _index(own, schema.WHERE_FROM).get_indexer(_index(rows, schema.WHERE_FROM))
                today = own[schema.ROW].to_numpy()[at[at >= 0]]
                renaming.update(zip(today, rows[schema.ROW_ID][at >= 0], strict=True))
    return renaming
