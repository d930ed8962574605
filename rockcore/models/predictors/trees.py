"""Sums of regression trees: forests and boosting."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rockcore.common.arrays import Floats, Ints
from rockcore.common.errors import RockcoreError
from rockcore.common.packing import stored
from rockcore.models.predictors.leaf_table import LeafTable
from rockcore.models.predictors.nodes import Nodes

_LARGEST = 1e38
_LEAST_ROWS_LOOKED_UP = 2_000  # fewer do not repay making a table of the leaves


@stored
@dataclass(frozen=True)
class Trees(Nodes):
    """A sum of trees. Inputs, thresholds and values are in single precision.

    Attributes
    ----------
    gap_flags
        For trees that see gaps, as `Job.gap_flags`. They read each input twice: in column 2k a gap
        is minus infinity, and in column 2k + 1 plus infinity, so each split chooses its side.
    """

    gap_flags: Ints | None = None

    def __post_init__(self) -> None:
        # The compiled descent checks no bounds, so a damaged file must stop here.
        nodes = len(self.values)
        itself = np.arange(nodes)[:, None]
        if not (
            self.children.shape == (nodes, 2)
            and self.columns.shape == self.thresholds.shape == (nodes,)
            and self.values.ndim <= 2
            and self.roots.max() < nodes
            and ((itself <= self.children) & (self.children < nodes)).all()
            # There is one way to each node.
            and np.bincount(np.append(self.roots, self.children[self.is_split])).max() == 1
        ):
            raise RockcoreError("This model's trees are damaged.")

    def predict(self, x: Floats) -> Floats:
        if len(x) >= _LEAST_ROWS_LOOKED_UP and self._table:
            return self._table.sum_leaves(self._rows(x))
        return self.sum_over(x, np.ones((1, len(self.roots)), np.bool_))

    def sum_over(self, x: Floats, counted: NDArray[np.bool_]) -> Floats:
        """Return each row's sum over the trees counted for it. One row of `counted` serves all."""
        from rockcore.models.predictors.tree_loops import sum_leaves  # numba is slow to import

        nodes = self.children.ravel(), self.columns, self.thresholds, self.values
        return sum_leaves(self._rows(x), counted, self.roots, *nodes)

    @cached_property
    def _table(self) -> LeafTable | None:
        return LeafTable.if_quicker(self)

    @cached_property
    def _columns_read(self) -> int:
        return int(self.columns.max()) + 1

    def _rows(self, x: Floats) -> NDArray[np.float32]:
        rows = as_compared(x, self.gap_flags)
        if rows.shape[1] < self._columns_read:
            raise RockcoreError("This model's trees are damaged.")
        return rows


def as_compared(x: Floats, gap_flags: Ints | None) -> NDArray[np.float32]:
    """Return encoded inputs as `Trees` read them."""
    if gap_flags is None:
        return np.ascontiguousarray(x, np.float32)
    rows = np.ascontiguousarray(with_gaps(x, gap_flags).repeat(2, axis=1))
    ends = np.array([-np.inf, np.inf], np.float32)
    np.copyto(rows, np.resize(ends, rows.shape[1]), where=np.isnan(rows))
    return rows


def with_gaps(x: Floats, gap_flags: Ints | None) -> NDArray[np.float32]:
    """Return encoded inputs in single precision, with NaN again wherever a gap is flagged."""
    gappy = x.astype(np.float32)
    for column, flag in enumerate(() if gap_flags is None else gap_flags):
        if flag >= 0:
            gappy[x[:, flag] > 0.5, column] = np.nan
    return gappy


def single_precision(thresholds: Floats) -> NDArray[np.float32]:
    """Round down, so that no single-precision input changes sides."""
    # A split of the gaps from all values has an infinite threshold, which nothing would pass.
    thresholds = thresholds.clip(-_LARGEST, _LARGEST)
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
