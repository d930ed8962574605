"""Cells that mean "as above": ditto marks, and blanks below a hole that is named once."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.catalogue import meaning
from rockcore.common.arrays import Mask
from rockcore.read.tabular.grid import Grid, is_empty
from rockcore.read.tabular.numbers import looks_numeric

_DITTO_MARKS = pa.array(['"', "''", "〃", "”", '-"-', "-||-", "ditto", "Ditto"])
_BLOCKS = ("site", "round", "hole", "source")  # what is often named once for many rows
_HEAD_ROWS = 5_000
_LEAST_BLANK_SHARE = 0.25


@dataclass
class FillDown:
    """Fills the parts of one file in turn. The first part decides which columns are filled.

    Attributes
    ----------
    fills_blanks : dict of int to bool, or None
        For each such column by its position, whether a blank is filled as well as a ditto mark.
    above : dict of int to str or None
        The value that each has reached.
    in_subheadings : set of int
        Those of them whose values stand only in subheadings, as a hole's name above its rows.
    """

    fills_blanks: dict[int, bool] | None = None
    above: dict[int, str | None] = field(default_factory=dict)
    in_subheadings: set[int] = field(default_factory=set)

    def fill(self, grid: Grid, is_data: Mask, subheadings: list[int]) -> None:
        """Fill in the rows of data of the next part, in place.

        Rows that are not data neither give nor take a value. The rows at the positions
        `subheadings` start new sections, into which nothing is carried.
        """
        if self.fills_blanks is None and is_data.any():
            self.in_subheadings = {
                at
                for at, cells in enumerate(grid.columns if subheadings else ())
                if meaning(grid.names[at]).id_of in _BLOCKS
                and is_empty(cells)[is_data].all()
                and not is_empty(cells)[subheadings].all()
            }
            self.fills_blanks = _columns_to_fill(grid, is_data)
            self.fills_blanks |= dict.fromkeys(self.in_subheadings, True)
            if names := [repr(grid.names[at]) for at, fills in self.fills_blanks.items() if fills]:
                grid.notes.append(
                    f"{grid.source}: a blank in {', '.join(names)} is read as the cell above."
                )
        for at, fills_blanks in (self.fills_blanks or {}).items():
            cells = grid.columns[at]
            is_mark = pc.is_in(cells, _DITTO_MARKS).to_numpy(zero_copy_only=False)
            is_blank = is_empty(cells)
            gives = is_data & ~is_mark & ~is_blank
            # Each row takes one of these: the value from the last part, none, or a row's own.
            values = pa.concat_arrays([pa.array([self.above.get(at), None], pa.string()), cells])
            latest = np.where(gives, np.arange(len(cells)) + 2, 0)
            latest[subheadings] = np.add(subheadings, 2)
            latest = np.maximum.accumulate(latest)
            if at not in self.in_subheadings:
                latest[np.isin(latest - 2, subheadings)] = 1
            filled = values.take(latest)
            takes = is_data & (is_mark | (is_blank & fills_blanks))
            grid.columns[at], self.above[at] = pc.if_else(takes, filled, cells), filled[-1].as_py()


def _columns_to_fill(grid: Grid, is_data: Mask) -> dict[int, bool]:
    heads = [cells[:_HEAD_ROWS] for cells in grid.columns]
    if not is_data.all():
        rows = np.flatnonzero(is_data)[:_HEAD_ROWS]
        heads = [cells.take(rows) for cells in grid.columns]
    found = {
        at: False for at, cells in enumerate(heads) if pc.is_in(cells, _DITTO_MARKS).true_count
    }
    sparse = {
        at: cells
        for at, cells in enumerate(heads)
        if cells.null_count >= _LEAST_BLANK_SHARE * len(cells) and cells[0].is_valid
    }
    for at, ids in sparse.items():
        if meaning(grid.names[at]).id_of in _BLOCKS and _is_named_once(ids):
            found[at] = True
            found |= {other: True for other, cells in sparse.items() if _goes_with(cells, ids)}
    return found


def _block_starts(ids: pa.Array) -> Mask:
    """Return the rows that give another id than the last one given."""
    filled = pc.fill_null_forward(ids)
    return np.append(True, pc.not_equal(filled[1:], filled[:-1]).to_numpy(zero_copy_only=False))


def _is_named_once(ids: pa.Array) -> bool:
    """Return whether blanks follow ids as a rule. Where ids are written out, a blank is unknown."""
    starts, is_blank = _block_starts(ids), is_empty(ids)
    named_once = np.count_nonzero(starts[:-1] & is_blank[1:])
    written_out = np.count_nonzero(starts[:-1] & ~starts[1:] & ~is_blank[1:])
    return bool(named_once >= max(written_out, min(2, starts.sum())))


def _goes_with(cells: pa.Array, ids: pa.Array) -> bool:
    """Return whether a column of words, such as the rock type, is given only where the id is."""
    is_given = ~is_empty(cells)
    return bool(
        is_given[_block_starts(ids)].all()
        and not is_given[is_empty(ids)].any()
        and not looks_numeric(cells[0].as_py())
    )
