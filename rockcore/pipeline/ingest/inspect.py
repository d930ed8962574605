"""Files that are read with no store: to show what they hold, or to predict from."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput, in_python, unknown
from rockcore.common.formatting import listed
from rockcore.common.wording import Option, Sentence
from rockcore.drilling.clean import flag_samples
from rockcore.drilling.log_notes import log_notes
from rockcore.pipeline.ingest.request import Paths, as_paths
from rockcore.pipeline.runner import LocalRunner, step
from rockcore.pipeline.views.export import plainly_named
from rockcore.pipeline.workers import worker_count
from rockcore.read.files import read_files
from rockcore.read.results import FileReport, Reading
from rockcore.read.sources import BATCH_BYTES, Campaign, batches, gather, load
from rockcore.read.stacking import stack
from rockcore.read.tabular.conventions import NO_CONVENTIONS, Conventions
from rockcore.read.tabular.detect import TABLE_FORMATS
from rockcore.rows.matching import identify
from rockcore.rows.merge import merge
from rockcore.rows.plain_tables import stack_plain
from rockcore.tables.built_in import TABLES, BuiltIn

_MOST_NOTES = 20


@in_python()
def read_table(files: Paths, table: str | None = None, sheet: str | None = None) -> pd.DataFrame:
    """Read files as `ingest` would, with no store.

    A file that cannot be read gives a warning, or an error if no other can be.

    Parameters
    ----------
    files : path or list of paths
        Files, folders or zips, in any of the formats that rockcore knows.
    table : str, optional
        A built-in table, such as `cores` or `sdf`; or any other name, to read plain files as one
        table. By default the files' main table.
    sheet : str, optional
        The sheet to read in a workbook.

    Returns
    -------
    DataFrame
        The rows that `rockcore inspect --csv` prints. `attrs["notes"]` says what was set aside.
    """
    inspection = Inspection(as_paths(files), table, sheet)
    inspection.check_any_was_read()
    for why in inspection.refused:
        warnings.warn(f"Refused: {why}", stacklevel=3)
    rows = inspection.rows(table or inspection.main_table())
    notes = [note for file in inspection.files for note in file.notes]
    rows.attrs["notes"] = [*notes, *inspection.set_aside]
    return rows


class Inspection:
    """Files, read as ingest would read them.

    Parameters
    ----------
    paths, table, sheet
        The files, folders or zips; where CSV, Excel and Parquet files go; and a workbook's sheet.
    workers
        How many processes read at once, or None for one a core. Few files need only this one.
    conventions
        Those of the table that the files would join, if that is known.
    """

    def __init__(
        self,
        paths: Sequence[str],
        table: str | None = None,
        sheet: str | None = None,
        workers: int | None = 1,
        conventions: Conventions = NO_CONVENTIONS,
    ) -> None:
        self.files: list[FileReport] = []
        self.with_unclear_dates: list[str] = []
        self._plain: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._asked = [table] if table in schema.DERIVED else []
        campaigns = gather(paths)
        parts = [
            replace(campaign, files=files)
            for campaign in campaigns
            for files in batches(campaign.files)
        ]
        steps = [step(part.name, _read_batch, part, table, sheet, conventions) for part in parts]
        size = sum(file.size for campaign in campaigns for file in campaign.files)
        with LocalRunner(min(worker_count(workers), size // BATCH_BYTES + 1)) as runner:
            runner.preload([__name__])
            readings = runner.map("Reading", steps)
        shown = {dates.order for reading in readings for dates in reading.dates.values()} - {""}
        frames = defaultdict(list)
        for part, reading in zip(parts, readings, strict=True):
            is_one_table = table or any(file.table for file in reading.files)
            if is_one_table and len(shown) == 1 and any(d.unclear for d in reading.dates.values()):
                as_the_others = replace(conventions, date_orders=tuple(shown))
                reading = _read_batch(part, table, sheet, as_the_others)
            self.files += reading.files
            self.with_unclear_dates += [name for name, of in reading.dates.items() if of.unclear]
            for kind, rows in reading.records.items():
                frames[kind].append(rows)
            for file in reading.files:
                if file.name in reading.plain:
                    self._plain[file.table or file.name].append(reading.plain[file.name])
        self._records = {kind: stack(parts, kind) for kind, parts in frames.items()}
        self.built_in = BuiltIn(lambda kind: self._records.get(kind, pd.DataFrame()))
        self.rows = cache(self._rows)

    @property
    def refused(self) -> list[str]:
        """Why each file that could not be read was not."""
        return [file.refused for file in self.files if file.refused]

    @property
    def notes(self) -> list[str]:
        """What was set aside, left as a gap or assumed, for a command that stores nothing."""
        tabular = (file for file in self.files if file.format in TABLE_FORMATS)
        notes = list(dict.fromkeys(note for file in tabular for note in file.notes))
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"There are {len(notes) - _MOST_NOTES:,} more such notes."]
        return [*notes, *self.set_aside]

    @property
    def set_aside(self) -> list[str]:
        """A note of the rejected lines of rig and AGS files, if any. A table notes its own."""
        tabular = [file.name for file in self.files if file.format in TABLE_FORMATS]
        rejected = self.rows(schema.REJECTED)
        rejected = rejected[~rejected["file"].isin(tabular)]
        lines = [f"{row.file}, line {row.line} ({row.reason})" for row in rejected.itertuples()]
        return [f"Set aside: {listed(lines, 3)}."] if lines else []

    def check_any_was_read(self) -> None:
        """Raise `BadInput` if every file was refused."""
        if len(self.refused) == len(self.files):
            raise BadInput(" ".join(self.refused[:3]))

    def tables(self) -> list[str]:
        """List the tables that have rows, the main one first."""
        kinds = [
            kind
            for kind in ("samples", "cores", "rounds", "holes", *schema.GROUND)
            if kind in self._records
        ]
        rejected = [schema.REJECTED] if schema.REJECTED in self._records else []
        return [*self._asked, *kinds, *self._plain, *rejected]

    def main_table(self) -> str:
        """Return the table to read where none is named. One plain file is not put for several."""
        if (first := self.tables()[0]) in self._plain and len(self._plain) > 1:
            raise BadInput(
                f"These files are several tables: {listed(self._plain)}.",
                Sentence(
                    "Read one of them, or name a table with {} to read them as one.",
                    Option("table"),
                ),
            )
        return first

    def plain_rows(self, tables: Sequence[str]) -> pd.DataFrame:
        """Return plain files as landing them in one table would: in one unit, and each row once."""
        frames = [frame for table in tables for frame in self._plain[table]]
        if len(frames) == 1:
            rows = frames[0]
        else:
            unchanged = {schema.CHANGED: pd.Series(dtype="str")}
            records = stack_plain([frame.assign(**unchanged) for frame in frames]).records
            rows = merge(identify(tables[0], records), built_in=False)
        return rows.reset_index(drop=True)

    def traced_rows(self, table: str) -> pd.DataFrame:
        """Return a table's rows with the columns that rockcore adds, such as file and line."""
        if table in TABLES:
            rows = self.built_in.read(table)
        elif table in self._plain:
            rows = self.plain_rows([table])
        elif table == schema.REJECTED:
            rows = self.built_in.records(table).reindex(
                columns=[schema.FILE, schema.LINE, "reason", "text"]
            )
        else:
            raise unknown("table", table, self.tables())
        return plainly_named(table, rows)

    def _rows(self, table: str) -> pd.DataFrame:
        rows = self.traced_rows(table)
        return rows[schema.own_columns(rows)]


def _read_batch(
    batch: Campaign, table: str | None, sheet: str | None, conventions: Conventions
) -> Reading:
    by_name = {file.name: conventions for file in batch.files}
    reading = read_files(load(batch.files), _destination(table), batch.mapping, sheet, by_name)
    for kind, rows in reading.records.items():
        if kind == "samples":
            rows = flag_samples(rows)
            logged = next(file for file in reading.files if kind in file.rows)
            logged.notes = [*logged.notes, *log_notes(rows)]
        reading.records[kind] = rows.assign(**{schema.CAMPAIGN: batch.name})
    for name, rows in reading.plain.items():
        reading.plain[name] = rows.assign(**{schema.CAMPAIGN: batch.name})
    return reading


def _destination(table: str | None) -> str | None:
    """Return where tabular files go: to `samples` if the table is made of samples."""
    if table in (*schema.DATASETS, "indices", "zones"):
        return "samples"
    return None if table in schema.BUILT_IN and table not in schema.RECORDS else table
