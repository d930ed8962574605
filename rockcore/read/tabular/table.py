"""Tables as people save them: CSV, Excel, Parquet and LAS."""

import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rockcore.columns.names import bare, limit_column
from rockcore.columns.units import split_unit
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.common.frames import as_frame
from rockcore.read.tabular.cells import Column, whole_if_all
from rockcore.read.tabular.chainages import lines_named
from rockcore.read.tabular.conventions import NO_CONVENTIONS, Conventions
from rockcore.read.tabular.detect import read_grids
from rockcore.read.tabular.grid import RejectedRow
from rockcore.read.tabular.header import UNNAMED
from rockcore.read.tabular.layout import Layout

_MOST_LISTED = 20


@dataclass
class FileTable:
    """One file's table. Each of its rows that is not empty is in `rows` or in `rejected`.

    Attributes
    ----------
    rows : pandas.DataFrame
        The file's columns, the limits of any results such as `<25`, and `schema.LINE`.
    rejected : pandas.DataFrame
        Rows that are not data: `schema.LINE`, `reason` and `text`.
    notes : list of str
        Sentences for the user on whatever was left out or could have been read otherwise.
    format : str
        One of `detect.TABLE_FORMATS`.
    unread : list of (int, str, str)
        The line, column and text of each cell, such as `broken`, that is a gap in `rows`.
    conventions : Conventions
        Those by which it was read.
    date_orders : list of str
        The orders of day and month in which its dates were read, where their spelling needs one.
    unclear : dict of str to str
        By column name, why a column of dates is still text.
    chainage_digits : int
        How many digits were taken to follow the plus of its chainages; 0 if it has none.
    """

    rows: pd.DataFrame
    rejected: pd.DataFrame
    notes: list[str]
    format: str
    unread: list[tuple[int, str, str]] = field(default_factory=list)
    conventions: Conventions = NO_CONVENTIONS
    date_orders: list[str] = field(default_factory=list)
    unclear: dict[str, str] = field(default_factory=dict)
    chainage_digits: int = 0

    def list_unread(self, *parts: Column) -> None:
        """Record the notes of a column's parts, and the cells that became gaps."""
        self.notes += [note for part in parts for note in part.notes]
        self.unclear |= {part.name: part.unclear for part in parts if part.unclear}
        orders = [*self.date_orders, *(part.date_order for part in parts if part.date_order)]
        self.date_orders = list(dict.fromkeys(orders))
        self.chainage_digits = max([self.chainage_digits, *(p.chainage_digits for p in parts)])
        if cells := [cell for part in parts for cell in part.texts(part.unread)]:
            self.unread += [(line, parts[0].name, text) for line, text in cells]
            self.notes.append(f"{parts[0].place}: could not read {_listed(cells)}. Left as gaps.")

    def limit_columns(self, column_name: str, lines: np.ndarray, *parts: Column) -> dict[str, Any]:
        """Return the limits of the censored cells in a column's parts, as columns for `lines`."""
        columns: dict[str, Any] = {}
        for part in parts:
            for side, limits in part.limits.items():
                if (name := limit_column(column_name, side)) not in columns:
                    columns[name] = np.full(len(lines), np.nan)
                columns[name][np.searchsorted(lines, part.lines)] = limits
        if columns:
            cells = (cell for part in parts for cell in part.texts(part.censored()))
            self.notes.append(
                f"{parts[0].place}: a limit stands for the value in {_listed(cells)}. "
                f"Left as gaps, with the limits in {' and '.join(map(repr, columns))}."
            )
        return columns

    def reject(self, name: str, rows: list[RejectedRow]) -> None:
        """Add rows of the file `name` to `rejected`, with a note."""
        if rows:
            added = pd.DataFrame(rows, columns=self.rejected.columns)
            both = pd.concat([self.rejected, added])
            self.rejected = both.sort_values(schema.LINE, ignore_index=True)
            self.notes.append(rejected_note(name, rows))


def read_table(
    name: str, content: bytes, sheet: str | None = None, conventions: Conventions = NO_CONVENTIONS
) -> FileTable:
    """Read a CSV, Excel, Parquet or LAS file, whichever its content shows it to be.

    `name` is for messages. `sheet` is by default a workbook's first that is more than a cover note.
    `conventions` are those of the table that the file joins.

    Examples
    --------
    >>> read_table("lab.csv", b"Cores\\nhole;UCS (MPa)\\nA;61,5\\nB;n/a\\n").rows
      hole  UCS (MPa)  _line
    0    A       61.5      3
    1    B        NaN      4
    """
    table = _read_table(name, content, sheet, conventions)
    own = [order for order in table.date_orders if order not in conventions.date_orders[:1]]
    if own and (table.unclear or len(table.date_orders) > 1):  # one column shows it for the others
        return _read_table(name, content, sheet, replace(conventions, date_orders=(own[0],)))
    return table


def _read_table(
    name: str, content: bytes, sheet: str | None, conventions: Conventions
) -> FileTable:
    parts: dict[str, _ColumnParts] = {}
    lines: list[np.ndarray] = []
    notes, layout = [], Layout()
    ragged: list[RejectedRow] = []
    not_data: list[RejectedRow] = []
    for grid in read_grids(name, io.BytesIO(content), sheet):
        if not grid.is_typed:
            grid.keep(grid.filled() > 0)
        if reasons := layout.resolve(grid):
            not_data += grid.rejected(reasons)
            grid.keep(~np.isin(np.arange(len(grid.lines)), list(reasons)))
        ragged += grid.ragged
        notes += grid.notes
        if len(grid.lines):
            lines.append(grid.lines)
            for column_name, cells in zip(grid.names, grid.columns, strict=True):
                column = Column(name, column_name, cells, grid.lines)
                parts.setdefault(column_name, _ColumnParts(grid.format)).add(column, layout.mark)
    if len(ragged) > sum(map(len, lines)) + len(not_data):
        raise ragged_error(name, ragged[0])
    if not lines:
        raise no_data_error(name)

    table = FileTable(_no_rows(), _no_rows().copy(), notes, grid.format, conventions=conventions)
    table.reject(name, sorted(ragged + not_data))
    all_lines = np.concatenate(lines)
    columns, limits = _typed_columns(table, parts, all_lines, layout.mark)
    is_text = [isinstance(values, pd.Series) for values in columns.values()]
    if is_text == [True] and grid.format == "csv":
        raise BadInput(
            f"{name} is not a table: it has one column, of text. "
            "Separate columns with commas, semicolons or tabs."
        )
    _refuse_second_table(name, table, grid.names)
    for column_name, values in limits.items():  # an exported table has limit columns already
        earlier = pd.to_numeric(columns.get(column_name, np.nan), errors="coerce")
        columns[column_name] = np.where(np.isnan(values), earlier, values)
    table.rows = as_frame(columns | {schema.LINE: all_lines})
    return table


def _typed_columns(
    table: FileTable, parts: dict[str, "_ColumnParts"], lines: np.ndarray, mark: str | None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return a file's columns and their limit columns, and give the table their notes."""
    columns: dict[str, Any] = {}
    limits: dict[str, np.ndarray] = {}
    tubes: dict[str, pd.Series] = {}
    column_names, in_table = list(parts), table.conventions.columns_of(parts)
    for column_name in column_names:
        pieces = parts.pop(column_name)  # so that a large file is never in memory twice
        if column_name.startswith(UNNAMED) and pieces.is_empty():
            continue
        columns[column_name] = values = pieces.finish(
            mark, table.conventions, in_table.get(column_name, "")
        )
        table.list_unread(*pieces.as_text)
        limits |= table.limit_columns(column_name, lines, *pieces.as_text)
        if not (tubes or pieces.as_numbers) and values.dtype.kind in "if":
            tubes = lines_named(pieces.as_text[0].cells, column_name, column_names)
    return columns | tubes, limits


@dataclass
class _ColumnParts:
    """One column of a file that is read in parts. It is kept as text unless it starts as numbers.

    Attributes
    ----------
    as_text
        The parts whose text is still needed: all, or of numbers those with something to report.
    """

    format: str
    as_text: list[Column] = field(default_factory=list)
    as_numbers: list[np.ndarray] = field(default_factory=list)

    def add(self, part: Column, mark: str | None) -> None:
        """Take the next part."""
        if not self.as_numbers and len(self.as_text) == 1 and self.format == "csv":
            first = self.as_text[0]
            if (values := first.measurements(mark)) is not None:
                self.as_numbers, self.as_text = [values], []
        if self.as_numbers:
            self.as_numbers.append(part.numbers(mark, split_unit(part.name)[1]))
        if not self.as_numbers or len(part.not_plain()) or part.notes:
            self.as_text.append(part)

    def is_empty(self) -> bool:
        """Return whether no cell holds anything."""
        return not self.as_numbers and all(
            part.cells.null_count == len(part.cells) for part in self.as_text
        )

    def finish(
        self, mark: str | None, conventions: Conventions, in_table: str
    ) -> np.ndarray | pd.Series:
        """Return the whole column's values, in the type of its table's column if it has one."""
        if self.as_numbers:
            values = np.concatenate(self.as_numbers)
            return whole_if_all(values) if self.as_numbers[0].dtype.kind == "i" else values
        column = self.as_text[0]
        if len(self.as_text) > 1:
            cells = pa.concat_arrays([part.cells for part in self.as_text])
            lines = np.concatenate([part.lines for part in self.as_text])
            column = Column(column.source, column.name, cells, lines)
            self.as_text = [column]
        column.convention = conventions.of_dates(in_table)
        column.table_digits = conventions.chainage_digits
        if in_table in conventions.numbers and pa.types.is_string(column.cells.type):
            return column.numbers(mark, split_unit(column.name)[1])
        is_text = (
            self.format == "parquet" and not in_table and pa.types.is_string(column.cells.type)
        )
        return column.text() if is_text else column.typed(mark)


def rejected_note(name: str, rows: list[RejectedRow]) -> str:
    """Return a sentence that lists the rows left out of a file."""
    some = (f"line {line} {text[:40]!r} ({reason})" for line, reason, text in rows)
    return f"{name}: set aside {listed(some, _MOST_LISTED)}."


def no_data_error(name: str) -> BadInput:
    """Return the error for a file that is only a header."""
    return BadInput(f"{name} has no rows of data below its header. Check the export.")


def ragged_error(name: str, row: RejectedRow) -> BadInput:
    """Return the error for a row that has more or fewer cells than its header."""
    return BadInput(
        f"{name}, line {row.line}: {row.reason}: {row.text[:80]!r}. Give every column a name "
        "and a cell, and put quotes around cells that hold the separator, such as a decimal comma."
    )


def _listed(cells: Iterable[tuple[int, str]]) -> str:
    return listed((f"line {line} {text[:40]!r}" for line, text in cells), _MOST_LISTED)


def _refuse_second_table(name: str, table: FileTable, column_names: list[str]) -> None:
    """Refuse a second header in another order, below which numbers are in the wrong columns."""
    names = {bare(column_name) for column_name in column_names} if table.unread else ()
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
