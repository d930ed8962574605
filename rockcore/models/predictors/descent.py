"""The one loop of tree prediction that NumPy cannot do quickly."""

import numpy as np
from numba import njit, uint32

from rockcore.arrays import Floats

_ABREAST = 16  # rows that descend in step, which hides the latency of each look-up
_CACHED = 512  # rows that stay in cache while every tree passes over them


@njit(cache=True, nogil=True)
def sum_leaves(
    x: np.ndarray,
    counted: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
) -> Floats:
    sums = np.zeros(len(x))
    at = np.empty(_ABREAST, np.uint32)
    for first in range(0, len(x), _CACHED):
        for tree in range(len(roots)):
            for start in range(first, min(first + _CACHED, len(x)), _ABREAST):
                width = uint32(min(_ABREAST, len(x) - start))
                at[:] = roots[tree]
                moved = uint32(1)
                while moved:
                    moved = uint32(0)
                    for lane in range(width):
                        node = at[lane]
                        right = x[uint32(start + lane), columns[node]] > thresholds[node]
                        child = children[uint32(2 * node + right)]
                        at[lane] = child
                        moved |= child ^ node
                for lane in range(width):
                    row = uint32(start + lane)
                    sums[row] += values[at[lane]] * counted[row if len(counted) > 1 else 0, tree]
    return sums
