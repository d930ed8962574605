"""Kernels from squared distances, in one pass. NumPy needs several, and is three times slower."""

import math

import numpy as np

from rockcore.arrays import Floats
from rockcore.models.compiled import compiled

_LOG_2 = math.log(2.0)
_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_SHORT_SERIES = tuple(np.float32(term) for term in _SERIES[-7:])
_FAST_MATH = {"contract", "nnan", "ninf", "nsz"}
_BLOCK_ROWS = 512


@compiled(fastmath=_FAST_MATH, error_model="numpy")
def shape_in_place(squares: Floats, by_root: bool, slope: float) -> None:
    """Turn each into (1 + slope·r)·exp(−r), where r is its root, or else itself."""
    for at in range(len(squares)):
        r = min(math.sqrt(squares[at]) if by_root else squares[at], 700.0)
        # exp(−r) is 2⁻ⁿ times a short series. Unlike a call to `exp`, that vectorises.
        halvings = np.floor(r * (1 / _LOG_2) + 0.5)
        rest, series = halvings * _LOG_2 - r, 0.0
        for term in _SERIES:
            series = series * rest + term
        scale = np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)
        squares[at] = (1.0 + slope * r) * series * scale


@compiled(fastmath=_FAST_MATH, error_model="numpy")
def sum_kernels(x: np.ndarray, centres: np.ndarray, weights: Floats, slope: np.float32) -> Floats:
    """Return each row's weighted sum of (1 + slope·r)·exp(−r) over its distances r to `centres`.

    In single precision, with no matrix between the steps, this is several times as fast.
    """
    sums = np.zeros(len(x))
    for first in range(0, len(x), _BLOCK_ROWS):
        block = np.ascontiguousarray(x[first : first + _BLOCK_ROWS].T)
        totals = sums[first : first + _BLOCK_ROWS]
        squares = np.zeros(len(totals), np.float32)
        for centre in range(len(centres)):
            for column in range(len(block)):
                place = centres[centre, column]
                for row in range(len(squares)):
                    apart = block[column, row] - place
                    squares[row] += apart * apart
            weight = weights[centre]
            for row in range(len(squares)):
                r = min(np.sqrt(squares[row]), np.float32(80.0))
                halvings = np.floor(r * np.float32(1 / _LOG_2) + np.float32(0.5))
                rest, series = halvings * np.float32(_LOG_2) - r, np.float32(0.0)
                for term in _SHORT_SERIES:
                    series = series * rest + term
                scale = np.int32((np.int32(127) - np.int32(halvings)) << np.int32(23))
                height = (np.float32(1.0) + slope * r) * series * np.int32(scale).view(np.float32)
                totals[row] += weight * height
                squares[row] = 0.0
    return sums
