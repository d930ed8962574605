"""Tables as people save them: CSV, Excel and Parquet."""

import io
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rockcore import schema
from rockcore.columns.censoring import limit_column
from rockcore.columns.matching import bare
from rockcore.columns.units import split_unit
from rockcore.errors import BadInput
from rockcore.formatting import listed
from rockcore.frames import as_frame
from rockcore.read.tabular.cells import Column, whole_if_all
from rockcore.read.tabular.detect import read_grids
from rockcore.read.tabular.fill_down import Ditto
from rockcore.read.tabular.grid import Aside, set_aside
from rockcore.read.tabular.header import UNNAMED
from rockcore.read.tabular.numbers import decimal_mark

_LISTED = 20


@dataclass
class Table:
    """One file's table. Each of its rows that is not empty is in `rows` or in `rejected`.

    Attributes
    ----------
    rows
        The file's columns and `schema.LINE`.
    rejected
        Rows that are not data: `schema.LINE`, `reason` and `text`.
    format
        "csv", "excel" or "parquet".
    unread
        The line, column and text of each cell, such as `broken`, that is a gap in `rows`.
    """

    rows: pd.DataFrame
    rejected: pd.DataFrame
    notes: list[str]
    format: str
    unread: list[tuple[int, str, str]] = field(default_factory=list)

    def list_unread(self, *parts: Column) -> None:
        """Keep, and tell of, the cells of a column that became gaps."""
        cells = []
        for column in parts:
            self.notes += column.notes
            if len(column.unread):
                lines = column.lines[column.unread].tolist()
                texts = column.cells.take(column.unread).cast(pa.string()).to_pylist()
                cells += [(at, column.name, text) for at, text in zip(lines, texts, strict=True)]
        if cells:
            self.unread += cells
            some = listed((f"line {line} {text[:40]!r}" for line, _, text in cells), _LISTED)
            self.notes.append(
                f"{column.source}, column {column.name!r}: could not read {some}. Left as gaps."
            )

    def limit_columns(self, heading: str, lines: np.ndarray, *parts: Column) -> dict[str, Any]:
        """Return the limits of a column's censored cells, as columns for these lines."""
        columns: dict[str, Any] = {}
        cells = []
        for part in parts:
            for side, limits in part.limits.items():
                column = columns.setdefault(
                    limit_column(heading, side), np.full(len(lines), np.nan)
                )
                column[np.searchsorted(lines, part.lines)] = limits
            rows = part.censored()
            cells += zip(part.lines[rows], part.cells.take(rows).to_pylist(), strict=True)
        if cells:
            some = listed((f"line {line} {text[:40]!r}" for line, text in cells), _LISTED)
            self.notes.append(
                f"{part.source}, column {part.name!r}: a limit stands for the value in {some}. "
                f"Left as gaps, with the limits in {' and '.join(map(repr, columns))}."
            )
        return columns

    def reject(self, name: str, aside: list[Aside]) -> None:
        """Keep, and tell of, rows that are left out."""
        if not aside:
            return
        added = pd.DataFrame(aside, columns=self.rejected.columns)
        self.rejected = pd.concat([self.rejected, added]).sort_values(
            schema.LINE, ignore_index=True
        )
        self.notes.append(aside_note(name, aside))


def read_table(name: str, content: bytes, sheet: str | None = None) -> Table:
    """Read a CSV, Excel or Parquet file, whichever its content shows it to be.

    Parameters
    ----------
    name
        The file's name, for messages.
    sheet
        The sheet of a workbook; by default the first that is more than a cover note.

    Examples
    --------
    >>> read_table("lab.csv", b"Cores\\nhole;UCS (MPa)\\nA;61,5\\nB;n/a\\n").rows
      hole  UCS (MPa)  _line
    0    A       61.5      3
    1    B        NaN      4
    """
    parts: dict[str, _Parts] = {}
    lines: list[np.ndarray] = []
    notes, mark, ditto = [], None, Ditto()
    misfits: list[Aside] = []
    aside: list[Aside] = []
    for grid in read_grids(name, io.BytesIO(content), sheet):
        if grid.format != "parquet":
            grid.keep(grid.filled() > 0)
        misfits += grid.misfits
        aside += set_aside(grid)
        ditto.fill(name, grid)
        notes += grid.notes
        if len(grid.lines):
            mark = mark if lines else decimal_mark(grid.columns)
            lines.append(grid.lines)
            for heading, cells in zip(grid.names, grid.columns, strict=True):
                column = Column(name, heading, cells, grid.lines)
                parts.setdefault(heading, _Parts(mark, grid.format)).add(column)
    if len(misfits) > sum(map(len, lines)) + len(aside):
        raise misfit(name, misfits[0])
    if not lines:
        raise no_data(name)

    table = Table(_no_rows(), _no_rows().copy(), notes, grid.format)
    table.reject(name, sorted(misfits + aside))
    columns, limits, all_lines = {}, {}, np.concatenate(lines)
    for heading in grid.names:
        each = parts.pop(heading)  # so that a large file is never held twice
        if not (heading.startswith(UNNAMED) and each.is_empty()):
            columns[heading] = each.finish(table)
            limits |= table.limit_columns(heading, all_lines, *each.waiting)
    if (
        len(columns) == 1
        and grid.format == "csv"
        and isinstance(next(iter(columns.values())), pd.Series)
    ):
        raise BadInput(
            f"{name} is not a table: it has one column, of text. "
            "Separate columns with commas, semicolons or tabs."
        )
    _refuse_second_table(name, table, grid.names)
    table.rows = as_frame(with_limits(columns, limits) | {schema.LINE: all_lines})
    return table


@dataclass
class _Parts:
    """A column as its parts come. It waits as text, unless the first part is plainly numbers."""

    mark: str | None
    format: str
    waiting: list[Column] = field(default_factory=list)
    numbers: list[np.ndarray] = field(default_factory=list)

    def add(self, column: Column) -> None:
        """Take the next part."""
        if not self.numbers and len(self.waiting) == 1 and self.format == "csv":
            first = self.waiting[0]
            if (values := first.measurements(self.mark)) is not None:
                self.numbers, self.waiting = [values], []
        if self.numbers:
            self.numbers.append(column.numbers(self.mark, split_unit(column.name)[1]))
        if not self.numbers or len(column.not_plain()) or column.notes:
            self.waiting.append(column)

    def is_empty(self) -> bool:
        """Whether no cell holds anything."""
        return not self.numbers and all(c.cells.null_count == len(c.cells) for c in self.waiting)

    def finish(self, table: Table) -> np.ndarray | pd.Series:
        """The whole column. The table is told of the cells that could not be read."""
        if self.numbers:
            table.list_unread(*self.waiting)
            values = np.concatenate(self.numbers)
            return whole_if_all(values) if self.numbers[0].dtype.kind == "i" else values
        column = self.waiting[0]
        if len(self.waiting) > 1:
            cells = pa.concat_arrays([each.cells for each in self.waiting])
            lines = np.concatenate([each.lines for each in self.waiting])
            column = Column(column.source, column.name, cells, lines)
            self.waiting = [column]
        is_text = self.format == "parquet" and pa.types.is_string(column.cells.type)
        typed = column.text() if is_text else column.typed(self.mark)
        table.list_unread(column)
        return typed


def with_limits(columns: dict[str, Any], limits: dict[str, np.ndarray]) -> dict[str, Any]:
    """Add limit columns to a table's columns, which have some already if it was exported."""
    for heading, values in limits.items():
        earlier = pd.to_numeric(columns.get(heading, np.nan), errors="coerce")
        columns[heading] = np.where(np.isnan(values), earlier, values)
    return columns


def aside_note(name: str, aside: list[Aside]) -> str:
    """Tell of rows that are left out."""
    some = listed((f"line {line} {text[:40]!r} ({why})" for line, why, text in aside), _LISTED)
    return f"{name}: set aside {some}."


def no_data(name: str) -> BadInput:
    """Refuse a file that is only a header."""
    return BadInput(f"{name} has no rows of data below its header. Check the export.")


def misfit(name: str, row: Aside) -> BadInput:
    """Refuse a file for a row that does not fit its header."""
    line, reason, text = row
    return BadInput(
        f"{name}, line {line}: {reason}: {text[:80]!r}. Give every column a heading and a cell, "
        "and put quotes around cells that hold the separator, such as a decimal comma."
    )


def _refuse_second_table(name: str, table: Table, headings: list[str]) -> None:
    """Below a header in another order or other units, numbers would land in the wrong columns."""
    names = {bare(heading) for heading in headings} if table.unread else ()
    found = Counter(line for line, _, text in table.unread if bare(text) in names)
    if lines := [line for line, count in found.items() if count > 1]:
        raise BadInput(
            f"{name}, line {min(lines)}: a second header, which differs from the first. "
            "Save each table as a file or sheet of its own."
        )


@cache
def _no_rows() -> pd.DataFrame:
    empty = pd.DataFrame(columns=[schema.LINE, "reason", "text"], dtype="str")
    return empty.astype({schema.LINE: "int64"})
