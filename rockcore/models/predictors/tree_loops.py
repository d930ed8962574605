"""The loops of tree prediction that NumPy cannot do quickly."""

import numpy as np
from numba import uint32

from rockcore.arrays import Floats
from rockcore.models.compiled import compiled

_ABREAST = 16  # rows that descend in step, which hides the latency of each look-up
_CACHED = 512  # rows that stay in cache while every tree passes over them


@compiled()
def sum_leaves(
    x: np.ndarray,
    counted: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
) -> Floats:
    """Return each row's sum of its leaves' `values`, which are one number or one row a node."""
    sums = np.zeros((len(x), *values.shape[1:]))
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
                    counts = counted[row if len(counted) > 1 else 0, tree]
                    if values.ndim == 1:  # decided when the loop is compiled
                        sums[row] += values[at[lane]] * counts
                    else:
                        for part in range(values.shape[1]):
                            sums[row, part] += values[at[lane], part] * counts
    return sums


@compiled()
def sweep_leaves(
    x: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
) -> Floats:
    """The same sums. Every split is put to every row, which small trees repay in vector speed."""
    sums = np.zeros(len(x))
    at = np.empty(_CACHED, np.uint32)
    for first in range(0, len(x), _CACHED):
        block = np.ascontiguousarray(x[first : first + _CACHED].T)
        totals = sums[first : first + _CACHED]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            for number in range(
                roots[tree], roots[tree + 1] if tree + 1 < len(roots) else len(values)
            ):
                node, left, right = uint32(number), children[2 * number], children[2 * number + 1]
                if left != node:
                    column, threshold = block[columns[node]], thresholds[node]
                    for row in range(len(column)):
                        child = right if column[row] > threshold else left
                        at[row] = child if at[row] == node else at[row]
            for row in range(len(totals)):
                totals[row] += values[at[row]]
    return sums
