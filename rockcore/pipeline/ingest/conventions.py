"""Reading a file by the conventions of its table: each column's type, its dates and its chainages.

A file is first read by itself, since its table may not be known until its columns are. It is read
again only if that leaves its dates unclear, or if it was read otherwise than the table's files.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import pandas as pd

from rockcore.columns.matching import matching_names
from rockcore.common import advice, schema
from rockcore.pipeline.ingest import destination
from rockcore.pipeline.ingest.incoming import IncomingCampaign
from rockcore.pipeline.ingest.stage import Batch, Staged, read_batch
from rockcore.read.tabular.conventions import Conventions, last_dates
from rockcore.read.tabular.dataframe import typed_alike
from rockcore.read.tabular.numbers import looks_numeric
from rockcore.rows.plain_tables import stays_numbers
from rockcore.store.files import LandedFile, current_files
from rockcore.tables.conventions import chainage_digits, date_orders
from rockcore.tables.stored import CachedRecords


def by_conventions(
    stored: CachedRecords, incoming: IncomingCampaign
) -> tuple[IncomingCampaign, list[tuple[LandedFile, str]]]:
    """Read again the files whose tables' conventions differ from their first reading.

    Returns the campaign with the new readings in `staged`; and each file whose dates are still
    unclear, with the question for its sender. Those are taken out of `staged`.
    """
    reader = _Reader(stored, incoming)
    staged = [reader.settled(*pair) for pair in zip(incoming.batches, incoming.staged, strict=True)]
    return replace(incoming, staged=staged), reader.waiting


class _Met(NamedTuple):
    """How new records compare with their table.

    Attributes
    ----------
    retyped
        The table's columns of numbers or dates that they have as text, and must be read again.
    last_dates
        The latest date in each of the table's columns, before these records.
    """

    retyped: list[str]
    last_dates: dict[str, pd.Timestamp]


class _TableSoFar:
    """A table's spelling of dates and chainages, its last dates, and each column's first type."""

    def __init__(self, stored: CachedRecords, name: str) -> None:
        self.catalog, self.name = stored.catalog, name
        self.chainage_digits = chainage_digits(self.catalog, name)
        self.first: dict[str, pd.Series] = {}
        self.last_dates: dict[str, pd.Timestamp] = {}
        # Samples are too many to read, and their types are fixed.
        parts = self.catalog.parts(name) if name != "samples" else []
        for records in typed_alike(stored.read(parts), lambda: self.orders):
            self._add(records)

    @cached_property
    def orders(self) -> tuple[str, ...]:
        """The orders of day and month in its stored files."""
        return date_orders(self.catalog, self.name)

    def meet(self, records: pd.DataFrame) -> _Met:
        """Compare new records with the table, and take them in."""
        met = _Met(self._retyped(records), dict(self.last_dates))
        self._add(records)
        return met

    def differs_in_order(self, order: str, had_dates: bool) -> bool:
        """Return whether a file alone was read in another order than the table's dates were."""
        return bool(order and (had_dates or self.orders) and (order,) != self.orders[:1])

    def _add(self, records: pd.DataFrame) -> None:
        names = self._columns(records)
        for column_name in schema.own_columns(records):
            if column_name not in names and records[column_name].notna().any():
                names[column_name], self.first[column_name] = column_name, records[column_name]
        for column_name, last in last_dates(records).items():
            if self.first[name := names[column_name]].dtype.kind == "M":
                self.last_dates[name] = max(last, self.last_dates.get(name, last))

    def _retyped(self, records: pd.DataFrame) -> list[str]:
        return [
            name
            for column_name, name in self._columns(records).items()
            if records[column_name].dtype.kind != "M" and self._rereads(name, records[column_name])
        ]

    def _rereads(self, name: str, cells: pd.Series) -> bool:
        """Return whether new cells must be read again, to have the type of the column `name`."""
        if name in self.last_dates:
            return bool(cells.notna().any())
        if self.first[name].dtype.kind not in "if" or cells.dtype.kind in "if":
            return False
        texts = cells.dropna().astype("str").drop_duplicates()
        is_number = texts.map(looks_numeric).astype(bool)
        # A plain table stores a column of nothing but words as it is, and lists them as replaced.
        must_be_read = is_number.any() or (self.name in schema.RECORDS and len(texts) > 0)
        return must_be_read and stays_numbers(name, self.first[name], texts[~is_number])

    def _columns(self, records: pd.DataFrame) -> dict[str, str]:
        """Return the table's column for each of the records' columns that it has."""
        found = matching_names(schema.own_columns(records), list(self.first))
        return {column_name: name for name, column_name in found.items()}


class _Reader:
    """Reads a campaign's batches by their tables' conventions, and collects the files that wait."""

    def __init__(self, stored: CachedRecords, incoming: IncomingCampaign) -> None:
        self.catalog, self.incoming = stored.catalog, incoming
        self.waiting: list[tuple[LandedFile, str]] = []
        self.table = cache(lambda name: _TableSoFar(stored, name))
        # By name, the table of each CSV, Excel or Parquet file; and by table, their date orders.
        self.tables: dict[str, str] = {}
        self.shown: dict[str, set[str]] = defaultdict(set)
        # By table, the most digits that any of its new files has after the plus of a chainage.
        self.most_digits: dict[str, int] = defaultdict(int)
        for staged in incoming.staged:
            for file in (file for file in staged.fresh if file.name in staged.dates):
                self.tables[file.name] = table = file.table or self._plain_table(file, staged)
                self.shown[table] |= {staged.dates[file.name].order} - {""}
                digits = staged.chainage_digits.get(file.name, 0)
                self.most_digits[table] = max(self.most_digits[table], digits)

    def settled(self, batch: Batch, staged: Staged) -> Staged:
        """Return a batch's files as their tables read them, without those that must wait."""
        conventions, met = {}, dict[tuple[str, str], _Met]()
        for file in (file for file in staged.fresh if self.tables.get(file.name)):
            table, dates = self.table(self.tables[file.name]), staged.dates[file.name]
            # A built-in table's files are in one frame, which is taken in once.
            frame = table.name, file.name if file.name in staged.plain else ""
            if frame not in met:
                records = staged.plain.get(file.name, staged.records.get(table.name))
                met[frame] = table.meet(pd.DataFrame() if records is None else records)
            retyped, earlier = met[frame]
            departs = table.differs_in_order(dates.order, bool(earlier))
            digits = table.chainage_digits or self.most_digits[table.name]
            has_other_digits = staged.chainage_digits.get(file.name, digits) != digits
            if retyped or dates.unclear or departs or has_other_digits:
                conventions[file.name] = Conventions(
                    self._orders(table, dates.order),
                    table.last_dates | (earlier if departs else {}),
                    tuple(name for name in retyped if name not in earlier),
                    batch.date_order or self._orders_before.get((file.sha256, table.name), ""),
                    chainage_digits=digits,
                )
        if not conventions:
            return staged
        staged = read_batch(batch, conventions)
        for file in [file for file in staged.fresh if file.name in staged.dates]:
            unclear = staged.dates[file.name].unclear
            of_table = conventions.get(file.name, Conventions()).columns_of(unclear)
            if question := unclear.get("") or next(map(unclear.get, of_table), None):
                staged.fresh.remove(file)
                self.waiting.append((file, f"{question} {advice.GIVE_DATE_ORDER}"))
        return staged

    def _orders(self, table: _TableSoFar, own: str) -> tuple[str, ...]:
        """Return the orders of day and month to try for a file, whose `own` may be empty.

        One that shows none takes that of the files sent with it if they agree, or else its table's.
        """
        beside = self.shown[table.name]
        return tuple(beside) if len(beside) == 1 and not own else table.orders

    @cached_property
    def _orders_before(self) -> dict[tuple[str, str], str]:
        """By content and table, the date order in which the campaign read these files before."""
        sent = {file.sha256 for staged in self.incoming.staged for file in staged.fresh}
        return {
            (file.sha256, part.table): part.date_order
            for file in current_files(self.catalog, self.incoming.campaign.name).values()
            if file.sha256 in sent
            for part in map(self.catalog.part, file.parts)
            if part.date_order
        }

    def _plain_table(self, file: LandedFile, staged: Staged) -> str:
        if not self.incoming.request.unattended:
            return destination.table_of_own_name(file.name)
        with suppress(destination.Undecided):
            column_names = schema.own_columns(staged.plain[file.name])
            return destination.fitting_table(self.catalog, file.name, column_names)
        return ""
