"""The nodes of some regression trees, as one table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rockcore.common.arrays import Mask


@dataclass(frozen=True)
class Nodes:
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


def join_nodes(parts: Sequence[Nodes]) -> Nodes:
    """Return several tables end to end, with their nodes numbered afresh."""
    starts = np.cumsum([0] + [len(part.values) for part in parts[:-1]], dtype=np.uint32)
    return Nodes(
        np.concatenate([part.roots + at for part, at in zip(parts, starts, strict=True)]),
        np.concatenate([part.children + at for part, at in zip(parts, starts, strict=True)]),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.thresholds for part in parts]),
        np.concatenate([part.values for part in parts]),
    )
