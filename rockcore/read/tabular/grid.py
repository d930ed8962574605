"""A table's cells before they are typed, and the rows among them that are not data."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.read.tabular.numbers import NOT_MEASURED, matches

FOOTNOTE = r"(?s)(\*+|#+|†|‡)[ -]*[a-z]{2,} .*|```.*|(notes?|sources?|remarks?) ?[:.].*"
_TOTAL = r" *((grand |sub-?)?totals?|sum(me|ma)?|mean|average|avg)[.: ]*"
_SPREAD = r" *(median|std?\.? ?(dev)?|standard deviation|min(imum)?|max(imum)?|count)[.: ]*"

# A row that is set aside: its line, the reason and its text.
Aside = tuple[int, str, str]


@dataclass
class Grid:
    """Some rows of a file.

    Attributes
    ----------
    columns
        The text of each cell, null if it is empty. Only Parquet gives other types.
    header
        The header's rows, to know them if they come again.
    misfits
        Rows with too few or too many cells, which are not in `columns`.
    """

    format: str
    names: list[str]
    columns: list[pa.Array]
    lines: np.ndarray
    header: list[list[str]] = field(default_factory=list)
    misfits: list[Aside] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def keep(self, rows: np.ndarray) -> None:
        """Drop the rows where the mask is false."""
        if not rows.all():
            self.lines = self.lines[rows]
            for at, cells in enumerate(self.columns):
                self.columns[at] = cells.filter(rows)

    def filled(self) -> np.ndarray:
        """How many cells of each row hold something."""
        count = np.full(len(self.lines), len(self.columns))
        for cells in self.columns:
            if cells.null_count:
                count -= cells.is_null().to_numpy(zero_copy_only=False)
        return count

    def texts(self, rows: np.ndarray) -> list[list[str]]:
        """The cells of the rows at these positions."""
        taken = [cells.take(rows).fill_null("").to_pylist() for cells in self.columns]
        return [list(row) for row in zip(*taken, strict=True)]


def text_columns(rows: list[list[str]], width: int) -> list[pa.Array]:
    """Rows of equal length as columns."""
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.array([c if c.strip() else None for c in cells], pa.string()) for cells in columns]


def set_aside(grid: Grid, labels: Collection[str] = ()) -> list[Aside]:
    """Take subheadings, footnotes, repeated headers and totals out of a grid, and list them.

    A row with nothing but a word in one of the columns `labels` stays, unless it is a footnote.
    """
    if grid.format == "parquet" or not len(grid.lines):
        return []
    reasons = dict.fromkeys(_lone_words(grid, labels), "a subheading or footnote")
    reasons |= dict.fromkeys(_summaries(grid), "a total or other summary")
    for headings in grid.header:
        reasons |= dict.fromkeys(_rows_like(grid, headings), "the header again")
    if not reasons:
        return []
    rows = np.array(sorted(reasons))
    aside = [
        (int(grid.lines[row]), reasons[row], ", ".join(cells).strip(", "))
        for row, cells in zip(rows, grid.texts(rows), strict=True)
    ]
    grid.keep(~np.isin(np.arange(len(grid.lines)), rows))
    return aside


def _lone_words(grid: Grid, labels: Collection[str]) -> Iterator[int]:
    filled = grid.filled()
    lone = np.flatnonzero(filled == 1)
    # Where most rows hold one cell, or there are only two columns, one cell is a row of data.
    sparse = len(grid.names) < 3 or 2 * len(lone) > np.count_nonzero(filled)
    for name, cells in zip(grid.names, grid.columns, strict=True) if len(lone) else ():
        alone = pc.utf8_trim_whitespace(cells.take(lone))
        found = matches(alone, FOOTNOTE)
        if not sparse and name not in labels:
            found |= matches(alone, r"(?s).*\pL\pL.*") & ~matches(alone, NOT_MEASURED)
        yield from lone[found].tolist()


def _summaries(grid: Grid) -> list[int]:
    first = pc.coalesce(*grid.columns[:3]) if grid.columns[0].null_count else grid.columns[0]
    # Without a total or a mean, Max is a name and STD a kind of sample.
    if not matches(first.unique(), _TOTAL).any():
        return []
    found = matches(first, f"{_TOTAL}|{_SPREAD}")
    # In a column of labels such as min, mean and max, these are data.
    return np.flatnonzero(found).tolist() if 2 * found.sum() < len(found) else []


def _rows_like(grid: Grid, headings: list[str]) -> list[int]:
    rows = None
    for cells, heading in zip(grid.columns, headings, strict=True):
        if heading and (rows is None or len(rows)):
            pattern = r"[\s\x{feff}]*" + r"\s+".join(map(re.escape, heading.split())) + r"\s*"
            if rows is None and not matches(cells.unique(), pattern).any():
                return []
            same = matches(cells if rows is None else cells.take(rows), pattern)
            rows = np.flatnonzero(same) if rows is None else rows[same]
    return [] if rows is None else rows.tolist()
