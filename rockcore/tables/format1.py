"""The rows of records that were stored in format 1, which did not write them down.

Format 1 worked them out whenever a table was read. Its rules are kept here as they were, and are
applied to the store as it stood when that format ended, so that those rows and their ids never
change. Row ids are hashes of what is hashed here: no line may change its result.
"""

from functools import cache, lru_cache
from itertools import count

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.frames import numbers, texts, times
from rockcore.common.schema import CONTENT, NTH, ROW, SINCE, SOURCE_FILE, WHERE_FROM
from rockcore.drilling.columns import POSITION
from rockcore.drilling.ids import HOLE, ROUND, row_ids
from rockcore.drilling.joined import aligned_records
from rockcore.drilling.records import is_listed
from rockcore.read.stacking import stack
from rockcore.rows.cells import differ_beyond_rounding
from rockcore.rows.encoded import Keys
from rockcore.rows.keys import match_key
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.store.parts import read_by_layout, read_table

_KINDS = ("holes", "rounds", "cores")
_PLACING = ("depth_m", "depth_to_m", "chainage_m", *POSITION)


def format_1_of(catalog: Catalog) -> "Format1":
    """Return the rows of a store's records of format 1. They never change, so they are cached."""
    last = catalog.ledger.events[catalog.format_1_length - 1]
    # A withdrawn campaign's damaged parts are passed over, so restoring it may bring more records.
    restored_at = max(state.restored_at for state in catalog.campaigns.values())
    return _cached(catalog.store.url, last["number"], last["id"], restored_at)


@lru_cache(maxsize=1)
def _cached(url: str, length: int, event_id: str, restored_at: int) -> "Format1":
    return Format1(Catalog(Store(url), length))


class Format1:
    """Gives records of format 1 their rows.

    `catalog` is the store after its last event of that format.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._rows = cache(self._find_rows)
        self._built_in = cache(self._rows_of_kinds)

    def with_rows(self, table: str, records: pd.DataFrame) -> pd.DataFrame:
        """Return records with their rows, and with turns below zero, before all later files'."""
        rows = self._rows(table)
        found = rows.index.get_indexer(pd.MultiIndex.from_frame(records[WHERE_FROM]))
        records = records.drop(columns=CONTENT, errors="ignore")
        if table == "holes":  # those of logs and plans have no rows of their own
            return records.assign(
                **{name: np.append(rows[name], rows[name].dtype.type(0))[found] for name in rows}
            )
        # A line that its own file repeats was never counted.
        return records[found >= 0].assign(
            **{name: rows[name].to_numpy()[found[found >= 0]] for name in rows}
        )

    def _find_rows(self, table: str) -> pd.DataFrame:
        """Return the row and turn of each record of a table, by its campaign, file and line."""
        parts = self.catalog.parts(table, withdrawn=True)
        has_withdrawn = any(state.withdrawn for state in self.catalog.campaigns.values())
        if table in _KINDS:
            found = [
                self._built_in(withdrawn)[table]
                for withdrawn in dict.fromkeys((False, has_withdrawn))
            ]
            rows = pd.concat(found).drop_duplicates(WHERE_FROM)
        else:
            parts.sort(key=lambda part: self.catalog.campaigns[part.campaign].withdrawn)
            records = read_table(self.catalog, parts)[[*WHERE_FROM, CONTENT]]
            counted = records[_is_counted(records, "min")]
            ids = pd.util.hash_pandas_object(counted[WHERE_FROM], index=False)
            rows = _spread(records, ids.to_frame(ROW))
        return rows.set_index(WHERE_FROM).astype({SINCE: np.int32})

    def _rows_of_kinds(self, withdrawn: bool) -> dict[str, pd.DataFrame]:
        records, counted = {}, {}
        for kind in _KINDS:
            frames = read_by_layout(self.catalog, self.catalog.parts(kind, withdrawn=withdrawn))
            records[kind] = stack(frames, kind) if frames else pd.DataFrame(columns=WHERE_FROM)
            counted[kind] = records[kind][_is_counted(records[kind], "max")]
        aligned = aligned_records(
            {
                kind: records.drop(columns=CONTENT, errors="ignore")
                for kind, records in counted.items()
            }
        )
        holes = aligned["holes"][is_listed(aligned["holes"])]
        rounds = aligned["rounds"].assign(date=times(aligned["rounds"], "date"))
        round_key = np.where(rounds["round"] == "", _contents(rounds), row_ids(rounds, ROUND))
        rows = {
            "holes": pd.DataFrame({ROW: row_ids(holes, HOLE)}, holes.index),
            "rounds": _numbered_rows(rounds, round_key, ["date", schema.LINE]),
            "cores": _numbered_rows(aligned["cores"], _core_keys(aligned["cores"]), [schema.LINE])[
                [ROW]
            ],
        }
        return {
            kind: _spread(records[kind], of_kind.set_axis(counted[kind].index[of_kind.index]))
            for kind, of_kind in rows.items()
        }


def _is_counted(records: pd.DataFrame, which: str) -> pd.Series:
    """Of files with the same content only the first counted, or with "max" the last."""
    if CONTENT not in records:
        return pd.Series(True, records.index)
    file = records.groupby(SOURCE_FILE, sort=False).ngroup()
    return file == file.groupby(records[CONTENT]).transform(which)


def _spread(records: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Return where each record is from, with its turn and its entry in `rows`.

    A file with the content of another has that one's rows, so that it can stand in for it.
    """
    by_file = records.groupby(SOURCE_FILE, sort=False)
    sources = records[WHERE_FROM].assign(**{SINCE: by_file.ngroup() - by_file.ngroups})
    duplicate = records.index.to_series()
    if CONTENT in records:
        duplicate = sources.groupby([records[CONTENT], by_file.cumcount()]).ngroup()
    found = pd.Index(duplicate[rows.index]).get_indexer(duplicate)
    return sources[found >= 0].assign(
        **{name: rows[name].to_numpy()[found[found >= 0]] for name in rows}
    )


def _core_keys(cores: pd.DataFrame) -> Keys:
    """A core was known by its hole, depth and specimen or strength; or else by all its cells."""
    depth, specimen = numbers(cores, "depth_m"), match_key(texts(cores, "specimen"))
    strength = numbers(cores, "ucs_mpa").where(specimen == "")
    known = (cores["hole"] != "") & depth.notna() & ((specimen != "") | strength.notna())
    unknown = np.where(known, np.uint64(0), _contents(cores))
    key = row_ids(cores, HOLE, depth.fillna(-1), specimen, strength.fillna(-1), unknown)
    return _specimens_apart(cores, key)


def _specimens_apart(cores: pd.DataFrame, key: Keys) -> Keys:
    """Return the keys, with another for a core that changes several measurements."""
    rows = np.flatnonzero(pd.Series(key).duplicated(keep=False))
    repeated, key = cores.iloc[rows], key.copy()
    measured = repeated.drop(columns=[*_PLACING, *schema.PROVENANCE], errors="ignore")
    values, contents = measured.select_dtypes("number").to_numpy(float), _contents(repeated)
    files = repeated.groupby(SOURCE_FILE).ngroup().to_numpy()
    specimens: dict[int, dict[int, int]] = {}  # for a key, a record of each specimen by its own key
    for at, row in enumerate(rows):
        known = specimens.setdefault(key[row], {key[row]: at})
        alike = (
            stored_name
            for stored_name, other in known.items()
            if files[other] == files[at]
            or differ_beyond_rounding(values[other], values[at]).sum() < 2
        )
        key[row] = next(alike, contents[at])
        known.setdefault(key[row], at)
    return key


def _contents(records: pd.DataFrame) -> Keys:
    """A fingerprint of each row's values, to which the order of columns and gaps add nothing."""
    total = np.zeros(len(records), np.uint64)
    for name in records.columns.difference(schema.PROVENANCE) if len(records) else ():
        values = records[name]
        if pd.api.types.is_numeric_dtype(values):
            values = values.astype(float)
        spelled = match_key(values) if name in HOLE else values.astype("str").fillna("")
        hashes = pd.util.hash_pandas_object(name + "=" + spelled, index=False).to_numpy()
        total += np.where(spelled != "", hashes, np.uint64(0))
    return total


def _contradicted(records: pd.DataFrame, key: list[str]) -> pd.Series:
    """The rows of a key to which one file gives two values of some column."""
    repeated = records[records.duplicated([*SOURCE_FILE, *key], keep=False)]
    if repeated.empty:
        return pd.Series(False, records.index)
    values = repeated.drop(columns=schema.LINE).groupby([*SOURCE_FILE, *key], dropna=False)
    return (values.transform("nunique") > 1).any(axis=1).reindex(records.index, fill_value=False)


def _numbered_rows(records: pd.DataFrame, key: Keys, order: list[str]) -> pd.DataFrame:
    """Return each record's row, and the number of that among the rows of its key.

    Records of one file that contradict each other are different things, numbered by `order`.
    Another file's records update them by that number.
    """
    records = records.assign(_key=key, _values=_contents(records))
    records = records.drop_duplicates([*SOURCE_FILE, "_values"])
    rivals = records[_contradicted(records.drop(columns="_values"), ["_key"])]
    numbered = _numbered(rivals, order)
    nth = np.array([numbered.get(values, 1) for values in records["_values"]], np.int64)
    return pd.DataFrame({ROW: row_ids(records, [], records["_key"], nth), NTH: nth}, records.index)


def _numbered(rivals: pd.DataFrame, order: list[str]) -> dict[int, int]:
    """The number of each of `_values`. A row sent again keeps it, whatever it is listed with."""
    listing = rivals.groupby([*SOURCE_FILE, "_key"], sort=False).ngroup()
    rivals = rivals.assign(_listing=listing).sort_values(["_listing", *order])
    numbered: dict[int, int] = {}
    for _, listed in rivals.groupby("_listing")["_values"]:
        # Of two rows that had one number, one must now take another.
        kept = {numbered[entry]: entry for entry in listed if entry in numbered}
        free = (nth for nth in count(1) if nth not in kept)
        numbered.update(zip(listed[~listed.isin(kept.values())], free, strict=False))
    return numbered
