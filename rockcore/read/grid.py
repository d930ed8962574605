"""A table's cells before they are typed, and the rows among them that are not data."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.read.header import tidy
from rockcore.read.numbers import NOT_MEASURED, matches

FOOTNOTE = r"(?s)(\*+|#+|†|‡)[ -]*[a-z]{2,} .*|```.*|(notes?|sources?|remarks?) ?[:.].*"
_SUMMARY = r"(grand |sub-?)?totals?|sum(me|ma)?|mean|average|avg|median|std|st\.? ?dev|min|max"
_SUMMARIES = rf" *({_SUMMARY})[.: ]*"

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
    filled = grid.filled()
    reasons: dict[int, str] = {}
    lone = np.flatnonzero(filled == 1)
    # Where most rows hold one cell, or there are only two columns, one cell is a row of data.
    sparse = len(grid.names) < 3 or 2 * len(lone) > np.count_nonzero(filled)
    for name, cells in zip(grid.names, grid.columns, strict=True) if len(lone) else ():
        alone = pc.utf8_trim_whitespace(cells.take(lone))
        found = matches(alone, FOOTNOTE)
        if not sparse and name not in labels:
            found |= matches(alone, r"(?s).*\pL\pL.*") & ~matches(alone, NOT_MEASURED)
        reasons |= dict.fromkeys(lone[found].tolist(), "a subheading or footnote")

    first = next((at for at, cells in enumerate(grid.columns) if cells.null_count < len(cells)), 0)
    summaries = np.flatnonzero(matches(grid.columns[first], _SUMMARIES))
    # In a column of labels such as min, mean and max, these are data.
    if 2 * len(summaries) < len(filled):
        reasons |= dict.fromkeys(summaries.tolist(), "a total or other summary")

    for heading in grid.header:
        at = next((at for at, cell in enumerate(heading) if cell.isprintable() and cell), 0)
        starts = pc.starts_with(grid.columns[at], heading[at].partition(" ")[0] or "\0")
        if pc.any(starts).as_py():
            rows = np.flatnonzero(starts.fill_null(False).to_numpy(zero_copy_only=False))
            rows = rows[pc.utf8_length(grid.columns[at].take(rows)).to_numpy() >= len(heading[at])]
            for other, cells in enumerate(grid.columns):
                encoded = cells.take(rows).fill_null("").dictionary_encode()
                same = [tidy(cell) == heading[other] for cell in encoded.dictionary.to_pylist()]
                rows = rows[np.array(same, bool)[encoded.indices.to_numpy()]]
            reasons |= dict.fromkeys(rows.tolist(), "the header again")

    if not reasons:
        return []
    rows = np.array(sorted(reasons))
    aside = [
        (int(grid.lines[row]), reasons[row], ", ".join(cells).strip(", "))
        for row, cells in zip(rows, grid.texts(rows), strict=True)
    ]
    grid.keep(~np.isin(np.arange(len(filled)), rows))
    return aside
