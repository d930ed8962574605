"""Tables as people save them: CSV, Excel and Parquet."""

import io
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from rockcore import schema
from rockcore.errors import BadInput
from rockcore.read.cells import Column
from rockcore.read.files import read_grids
from rockcore.read.grid import Aside, Grid, set_aside
from rockcore.read.header import UNNAMED
from rockcore.read.names import bare
from rockcore.read.numbers import decimal_mark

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
        The line, column and text of each cell, such as <0.5, that is a gap in `rows`.
    """

    rows: pd.DataFrame
    rejected: pd.DataFrame
    notes: list[str]
    format: str
    unread: list[tuple[int, str, str]] = field(default_factory=list)

    def list_unread(self, column: Column) -> None:
        """Keep, and tell of, the cells of a column that became gaps."""
        self.notes += column.notes
        if len(column.unread):
            lines = column.lines[column.unread].tolist()
            texts = column.cells.take(column.unread).cast(pa.string()).to_pylist()
            cells = [(line, column.name, text) for line, text in zip(lines, texts, strict=True)]
            self.unread += cells
            listed = _some([f"line {line} {text[:40]!r}" for line, _, text in cells])
            self.notes.append(
                f"{column.source}, column {column.name!r}: could not read {listed}. Left as gaps."
            )

    def reject(self, name: str, aside: list[Aside]) -> None:
        """Keep, and tell of, rows that are left out."""
        if not aside:
            return
        added = pd.DataFrame(aside, columns=self.rejected.columns)
        self.rejected = pd.concat([self.rejected, added]).sort_values(
            schema.LINE, ignore_index=True
        )
        listed = _some([f"line {line} {text[:40]!r} ({reason})" for line, reason, text in aside])
        self.notes.append(f"{name}: set aside {listed}.")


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
    grid = _whole_grid(name, content, sheet)
    if grid.format != "parquet":
        grid.keep(grid.filled() > 0)
    if len(grid.misfits) > len(grid.lines):
        raise misfit(name, grid.misfits[0])
    aside = sorted(grid.misfits + set_aside(grid))
    if not len(grid.lines):
        raise no_data(name)

    table = Table(_no_rows(), _no_rows().copy(), grid.notes, grid.format)
    table.reject(name, aside)
    mark = decimal_mark(grid.columns)
    columns = {}
    for heading in grid.names:
        # Letting go of each column's text keeps a large file from being held twice.
        column = Column(name, heading, grid.columns.pop(0), grid.lines)
        if column.cells.null_count == len(grid.lines) and heading.startswith(UNNAMED):
            continue
        is_text = grid.format == "parquet" and pa.types.is_string(column.cells.type)
        columns[heading] = column.text() if is_text else column.typed(mark)
        table.list_unread(column)
    if len(columns) == 1 and grid.format == "csv" and isinstance(*columns.values(), pd.Series):
        raise BadInput(
            f"{name} is not a table: it has one column, of text. "
            "Separate columns with commas, semicolons or tabs."
        )
    _refuse_second_table(name, table, grid.names)
    table.rows = pd.DataFrame(columns | {schema.LINE: grid.lines}, copy=False)
    return table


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


def _whole_grid(name: str, content: bytes, sheet: str | None) -> Grid:
    grid, *others = read_grids(name, io.BytesIO(content), sheet)
    if others:
        grid.lines = np.concatenate([each.lines for each in (grid, *others)])
        grid.misfits += [row for each in others for row in each.misfits]
        for at in range(len(grid.names)):
            parts = [each.columns.pop(0) for each in others]
            grid.columns[at] = pa.concat_arrays([grid.columns[at], *parts])
    return grid


@cache
def _no_rows() -> pd.DataFrame:
    empty = pd.DataFrame(columns=[schema.LINE, "reason", "text"], dtype="str")
    return empty.astype({schema.LINE: "int64"})


def _some(items: list[str]) -> str:
    more = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more
