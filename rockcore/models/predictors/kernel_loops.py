"""Kernels from squared distances, in one pass. NumPy needs several, and is three times slower."""

import math

import numpy as np
from numba import njit

from rockcore.arrays import Floats

_LOG_2 = math.log(2.0)
_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@njit(cache=True, nogil=True, fastmath={"contract", "nnan", "ninf", "nsz"}, error_model="numpy")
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
