"""The loops of tree prediction that NumPy cannot do quickly."""

import numpy as np
from numba import uint32
from numba.cpython.unsafe.numbers import trailing_zeros

from rockcore.common.arrays import Floats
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
def look_up_leaves(
    x: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
    starts: np.ndarray,
    bits: np.ndarray,
    values: np.ndarray,
) -> Floats:
    """Return the same sums from the arrays of a `LeafTable`."""
    sums = np.zeros((len(x), *values.shape[2:]))
    bins = np.empty((len(columns), _CACHED), np.uint32)
    words = bits.shape[1]
    common = np.empty((_ABREAST, words), bits.dtype)
    for first in range(0, len(x), _CACHED):
        block = x[first : first + _CACHED]
        for at in range(len(columns)):
            _find_bins(block[:, columns[at]].copy(), cuts, starts[at], starts[at + 1], bins[at])
        for start in range(0, len(block), _ABREAST):
            rows = min(_ABREAST, len(block) - start)
            for row in range(rows):
                line = bins[0, start + row]
                for word in range(words):
                    common[row, word] = bits[line, word]
                for at in range(1, len(columns)):
                    line = bins[at, start + row]
                    for word in range(words):
                        common[row, word] &= bits[line, word]
            totals = sums[first + start : first + start + rows]
            for word in range(words):
                for row in range(rows):
                    bit = uint32(trailing_zeros(common[row, word]))  # type: ignore[call-arg]
                    if values.ndim == 2:
                        totals[row] += values[word, bit]
                    else:
                        for part in range(values.shape[2]):
                            totals[row, part] += values[word, bit, part]
    return sums


@compiled()
def _find_bins(x: np.ndarray, cuts: np.ndarray, start: int, stop: int, bins: np.ndarray) -> None:
    """Find the first of `cuts[start:stop]` that each value does not exceed, bisecting in step."""
    bins[:] = start
    count = stop - start
    while count > 1:
        half = uint32(count // 2)
        for row in range(len(x)):
            bins[row] += uint32(half * (x[row] > cuts[uint32(bins[row] + half - 1)]))
        count -= int(half)
