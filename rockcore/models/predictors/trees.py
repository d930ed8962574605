"""Sums of regression trees: forests and boosting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rockcore.arrays import Floats
from rockcore.errors import RockcoreError
from rockcore.packing import stored

_LEAST_ROWS_SWEPT = 32
_MOST_NODES_SWEPT = 200  # in a tree; beyond this, following one path a row is the quicker


@stored
@dataclass(frozen=True)
class Trees:
    """All trees' nodes in one table. Inputs are compared in single precision, as in fitting.

    Attributes
    ----------
    children
        For each node, where to go when `x[column] <= threshold` and when not. A leaf names itself
        twice, so that a batch of rows can descend in step.
    values
        What each leaf adds to the prediction: a number, or a row with a share for each class.
    """

    roots: NDArray[np.uint32]
    children: NDArray[np.uint32]
    columns: NDArray[np.uint16]
    thresholds: NDArray[np.float32]
    values: NDArray[np.float32]

    def __post_init__(self) -> None:
        # The compiled descent checks no bounds, so a damaged file must stop here.
        nodes = len(self.values)
        own = np.arange(nodes)[:, None]
        if not (
            self.children.shape == (nodes, 2)
            and self.columns.shape == self.thresholds.shape == (nodes,)
            and self.values.ndim <= 2
            and self.roots.max() < nodes
            and ((own <= self.children) & (self.children < nodes)).all()
        ):
            raise RockcoreError("This model's trees are damaged.")
        object.__setattr__(self, "_inputs", int(self.columns.max()) + 1)

    @classmethod
    def join(cls, parts: Sequence["Trees"], weights: Sequence[float]) -> "Trees":
        """The weighted sum of several."""
        starts = np.cumsum([0] + [len(part.values) for part in parts[:-1]], dtype=np.uint32)
        return cls(
            np.concatenate([part.roots + at for part, at in zip(parts, starts, strict=True)]),
            np.concatenate([part.children + at for part, at in zip(parts, starts, strict=True)]),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.thresholds for part in parts]),
            np.concatenate([p.values * np.float32(w) for p, w in zip(parts, weights, strict=True)]),
        )

    def predict(self, x: Floats) -> Floats:
        is_large = len(self.values) > _MOST_NODES_SWEPT * len(self.roots)
        if is_large or len(x) < _LEAST_ROWS_SWEPT or self.values.ndim > 1:
            return self.sum_over(x, np.ones((1, len(self.roots)), np.bool_))
        from rockcore.models.predictors.tree_loops import sweep_leaves

        return sweep_leaves(self._rows(x), self.roots, *self._nodes)

    def sum_over(self, x: Floats, counted: NDArray[np.bool_]) -> Floats:
        """Each row's sum over the trees counted for it; one row of `counted` serves all."""
        from rockcore.models.predictors.tree_loops import sum_leaves  # numba is slow to import

        return sum_leaves(self._rows(x), counted, self.roots, *self._nodes)

    def _rows(self, x: Floats) -> NDArray[np.float32]:
        if x.shape[1] < self.__dict__["_inputs"]:
            raise RockcoreError("This model's trees are damaged.")
        return np.ascontiguousarray(x, np.float32)

    @property
    def _nodes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.children.ravel(), self.columns, self.thresholds, self.values


def single_precision(thresholds: Floats) -> NDArray[np.float32]:
    """Round down, so that no single-precision input changes sides."""
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
