"""Cells that mean "as above": ditto marks, and blanks below a hole that is named once."""

import re
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.matching import bare, common_names
from rockcore.read.tabular.grid import Grid
from rockcore.read.tabular.numbers import looks_numeric

_MARKS = pa.array(['"', "''", "〃", "”", '-"-', "-||-", "ditto", "Ditto"])
_SOURCES = re.compile("(source|reference|author|study|publication)s?")
_HEAD_ROWS = 5_000
_LEAST_BLANK = 0.4


@dataclass
class Ditto:
    """Fills a file's parts in turn. The first decides which columns are written so.

    Attributes
    ----------
    by_blank
        For each such column, whether a blank counts as well as a mark.
    """

    by_blank: dict[int, bool] | None = None
    above: dict[int, str | None] = field(default_factory=dict)

    def fill(self, name: str, grid: Grid) -> None:
        if grid.format == "parquet" or not len(grid.lines):
            return
        if self.by_blank is None:
            self.by_blank = _columns(grid)
            if blank := [repr(grid.names[at]) for at, each in self.by_blank.items() if each]:
                grid.notes.append(
                    f"{name}: a blank in {', '.join(blank)} is read as the cell above."
                )
        for at, by_blank in self.by_blank.items():
            cells = pa.concat_arrays(
                [pa.array([self.above.get(at)], pa.string()), grid.columns[at]]
            )
            is_mark = pc.is_in(cells, _MARKS)
            filled = pc.fill_null_forward(pc.if_else(is_mark, None, cells))
            grid.columns[at] = (filled if by_blank else pc.if_else(is_mark, filled, cells))[1:]
            self.above[at] = filled[-1].as_py()


def _columns(grid: Grid) -> dict[int, bool]:
    heads = [cells[:_HEAD_ROWS] for cells in grid.columns]
    found = {at: False for at, cells in enumerate(heads) if pc.is_in(cells, _MARKS).true_count}
    sparse = {
        at: cells
        for at, cells in enumerate(heads)
        if cells.null_count >= _LEAST_BLANK * len(cells) and cells[0].is_valid
    }
    for at, cells in sparse.items():
        if _names_a_block(grid.names[at]) and _is_named_once(cells):
            # A rock type that is given on just the same rows is written the same way.
            found |= {
                other: True
                for other, theirs in sparse.items()
                if other == at
                or (theirs.is_null() == cells.is_null() and not looks_numeric(theirs[0].as_py()))
            }
    return found


def _names_a_block(heading: str) -> bool:
    things = ("site", "round", "hole")
    return any(common_names(each, [heading]) for each in things) or bool(
        _SOURCES.fullmatch(bare(heading))
    )


def _is_named_once(cells: pa.Array) -> bool:
    """Where neighbours repeat an id, or blanks only trail the ids, a blank is not known."""
    blocks = pc.and_(cells[:-1].is_valid(), cells[1:].is_null()).true_count
    repeats = pc.equal(cells[1:], cells[:-1]).true_count
    return not repeats and blocks >= min(2, len(cells) - cells.null_count)
