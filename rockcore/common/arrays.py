"""Array types, and working through a long array a block at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_BLOCK_ROWS = 8_192


def row_blocks(count: int) -> list[slice]:
    """Cut `count` rows into one or more blocks whose working arrays stay in the cache."""
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, max(count, 1), _BLOCK_ROWS)]


def by_blocks(compute: Callable[[slice], Floats], count: int) -> Floats:
    """Return what `compute` gives for each of the `row_blocks`, end to end."""
    first, *others = row_blocks(count)
    head = compute(first)
    if not others:
        return head
    whole = np.empty((count, *head.shape[1:]))
    whole[first] = head
    for rows in others:
        whole[rows] = compute(rows)
    return whole
