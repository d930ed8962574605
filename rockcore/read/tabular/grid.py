"""A table's cells as text, before it is known what they hold."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rockcore.common.arrays import Ints, Mask


class RejectedRow(NamedTuple):
    """A row that is left out of a table: its line, why, and its cells as one text."""

    line: int
    reason: str
    text: str


@dataclass
class Grid:
    """Some consecutive rows of a file.

    Attributes
    ----------
    source, format : str
        The file's name, for messages, and one of `detect.TABLE_FORMATS`.
    names : list of str
        A unique name for each column.
    columns : list of pyarrow.Array
        The text of each cell, null if it is empty. Only typed formats give other types.
    lines : numpy.ndarray
        Each row's line in the file, from 1.
    header : list of list of str
        The rows of the header as written, to know them if they come again.
    separator : str
        What separates the cells of a CSV file; empty for other formats.
    ragged : list of RejectedRow
        Rows with too few or too many cells, which are not in `columns`.
    notes : list of str
        Sentences for the user on how the rows were read.
    """

    source: str
    format: str
    names: list[str]
    columns: list[pa.Array]
    lines: np.ndarray
    header: list[list[str]] = field(default_factory=list)
    separator: str = ""
    ragged: list[RejectedRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def is_typed(self) -> bool:
        """Whether a program wrote the columns with their types, so that every row is data."""
        return self.format in ("parquet", "las")

    def keep(self, rows: Mask) -> None:
        """Drop the rows where the mask is false."""
        if not rows.all():
            self.lines = self.lines[rows]
            self.columns = [cells.filter(rows) for cells in self.columns]

    def filled(self) -> Ints:
        """Return how many cells of each row hold something."""
        count = np.full(len(self.lines), len(self.columns))
        for cells in self.columns:
            if cells.null_count:
                count -= is_empty(cells)
        return count

    def texts(self, rows: Ints | list[int]) -> list[list[str]]:
        """Return the cells of the rows at these positions, with "" for an empty one."""
        positions = pa.array(rows, pa.int64())
        taken = [cells.take(positions).fill_null("").to_pylist() for cells in self.columns]
        return [list(row) for row in zip(*taken, strict=True)]

    def rejected(self, reasons: dict[int, str]) -> list[RejectedRow]:
        """Return the rows at some positions, each with the reason given for its position."""
        rows = sorted(reasons)
        return [
            RejectedRow(int(self.lines[row]), reasons[row], ", ".join(cells).strip(", "))
            for row, cells in zip(rows, self.texts(rows) if rows else [], strict=True)
        ]


def text_columns(rows: list[list[str]], width: int) -> list[pa.Array]:
    """Return rows of equal length as columns, in which a blank cell is null."""
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.array([c if c.strip() else None for c in cells], pa.string()) for cells in columns]


def is_empty(cells: pa.Array) -> Mask:
    """Return which cells are null."""
    return cells.is_null().to_numpy(zero_copy_only=False)


def may_hold_words(cells: pa.Array) -> bool:
    """Return False for a column of digits and signs alone. It is far quicker than any pattern."""
    text = cells.buffers()[2]
    return text is not None and np.frombuffer(text, np.uint8).max(initial=0) >= ord("A")
