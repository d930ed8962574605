"""Array types, thinning a long array, and working through one a block at a time."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_BLOCK_ROWS = 8_192


def thinning(count: int, most: int) -> slice:
    """Return the slice that takes evenly spaced rows of `count`, and `most` at most."""
    return slice(None, None, max(math.ceil(count / most), 1))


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
