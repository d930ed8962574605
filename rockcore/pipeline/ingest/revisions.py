"""What a file that is sent under an earlier file's name does to that one."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import numpy as np
import pandas as pd

from rockcore.common import advice, schema
from rockcore.pipeline.ingest.destination import Undecided
from rockcore.rows import merge
from rockcore.rows.encoded import EncodedFile, KnownRecords
from rockcore.rows.matching import Choice
from rockcore.rows.revisions import Likeness, compare_files
from rockcore.store.catalog import Catalog
from rockcore.store.files import LandedFile
from rockcore.store.parts import NewPart, decode_part

_PARTS_KEPT = 4
_WORKED_OUT = ["log_id", "flag"]  # these follow from a log's other cells, so are not compared


def revised_files(
    file: LandedFile,
    namesakes: list[LandedFile],
    choice: Choice,
    compare: Callable[[list[LandedFile]], list[tuple[LandedFile, Likeness]]],
) -> list[LandedFile]:
    """Return the earlier files of its name whose place a file takes. It adds to the others.

    Parameters
    ----------
    file, namesakes
        The new file, and those that count under its name.
    choice
        What its sender says of it.
    compare
        Compares it with some of them. It may leave out those that are unrelated.
    """
    same_bytes = [namesake for namesake in namesakes if namesake.sha256 == file.sha256]
    if choice == Choice.ADD or (same_bytes and choice == Choice.NONE):
        return same_bytes
    others = [namesake for namesake in namesakes if namesake not in same_bytes]
    if choice == Choice.REPLACE and len(others) <= 1:
        return namesakes
    compared = compare(others) if others else []
    if choice == Choice.REPLACE:
        related = [namesake for namesake, found in compared if not found.is_unrelated]
        return same_bytes + (related or others)
    for earlier, found in compared:
        if not (found.is_revision or found.is_unrelated):
            shares = (
                f"shares only {found.shared:,} of its {found.rows:,} rows with"
                if found.shared
                else "has other values or ids in rows that look like those of"
            )
            raise Undecided(
                f"{file.name} {shares} the earlier {earlier.label}. {advice.REPLACE_OR_ADD_FILE}"
            )
    return [namesake for namesake, found in compared if found.is_revision]


def compare_records(table: str, new: pd.DataFrame, earlier: pd.DataFrame) -> Likeness:
    """Return how two files' records compare, where they are in no `KnownRecords`."""
    if new.empty or earlier.empty:
        return Likeness(len(new), len(earlier))
    new, earlier = (side.drop(columns=_WORKED_OUT, errors="ignore") for side in (new, earlier))
    where = {schema.CAMPAIGN: "", schema.FILE: "", schema.ROW: np.uint64(0), schema.SINCE: 0}
    return compare_files(
        EncodedFile.of(new), KnownRecords(table, earlier.assign(**where)), ("", "")
    )


class FileRecords:
    """The records of stored and staged files, fetched a few parts at a time.

    Parameters
    ----------
    catalog
        The store.
    staged, unwritten
        The parts that are about to land, and the contents of those that are not in the store.
    """

    def __init__(
        self, catalog: Catalog, staged: list[NewPart], unwritten: Mapping[str, bytes]
    ) -> None:
        self.catalog, self.unwritten = catalog, unwritten
        self.staged = {part.key: part.table for part in staged}
        self._part = lru_cache(_PARTS_KEPT)(self._read_part)

    def _read_part(self, key: str) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        content = self.unwritten.get(key) or self.catalog.get_many([key])[0]
        records = decode_part(content).to_pandas().drop(columns="source", errors="ignore")
        if key not in self.staged:
            records[schema.FILE] = records[schema.FILE].replace(self.catalog.part(key).relabelled)
        return records, records.groupby(schema.FILE).indices

    def of(self, file: LandedFile, table: str) -> pd.DataFrame:
        """Return a file's records of one table."""
        for key in file.parts:
            if table == (self.staged.get(key) or self.catalog.part(key).table):
                records, places = self._part(key)
                return records.iloc[places[file.label]]
        return pd.DataFrame()

    def compare_logs(self, file: LandedFile, earlier: LandedFile) -> Likeness:
        """Return how a file of logs or plans compares with an earlier one of its name."""
        table = "samples" if "samples" in file.rows else "holes"
        return compare_records(table, self.of(file, table), self.of(earlier, table))

    def replaced_logs(self, file: LandedFile, earlier: LandedFile) -> Iterator[pd.DataFrame]:
        """List the logs and planned holes that a revision changes or leaves out, one to a line."""
        before, after = self.of(earlier, "holes"), self.of(file, "holes")
        if len(before):
            columns = schema.own_columns(before)
            both = pd.concat([after.reindex(columns=columns), before[columns]])
            gone = before[~both.duplicated().to_numpy()[len(after) :]]
            table = "samples" if "samples" in earlier.rows else "holes"
            yield merge.entries(table, "dropped", gone)
