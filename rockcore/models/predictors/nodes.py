"""The nodes of some regression trees, as one table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rockcore.common.arrays import Mask


class Nodes(NamedTuple):
    """`roots` has each tree's first node, and the other arrays have an entry for each node.

    Attributes
    ----------
    children
        Where a row goes when `x[column] <= threshold`, and when not. A leaf names itself twice,
        so that a batch of rows can descend in step.
    values
        What a leaf adds to the prediction: a number, or a row with a share for each class.
    """

    roots: NDArray[np.uint32]
    children: NDArray[np.uint32]
    columns: NDArray[np.uint16]
    thresholds: np.ndarray
    values: np.ndarray

    @property
    def is_split(self) -> Mask:
        return self.children[:, 0] != np.arange(len(self.children))

    @classmethod
    def join(cls, parts: Sequence["Nodes"]) -> "Nodes":
        """Return several tables end to end, with their nodes numbered afresh."""
        joined = cls(*map(np.concatenate, zip(*parts, strict=True)))
        sizes = [len(part.values) for part in parts]
        starts = np.cumsum([0, *sizes[:-1]], dtype=np.uint32)
        return joined._replace(
            roots=joined.roots + starts.repeat([len(part.roots) for part in parts]),
            children=joined.children + starts.repeat(sizes)[:, None],
        )
