"""The compiled loops with which a Gaussian process predicts: its kernels and its trend."""

import math

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.models.compiled import compiled

_LOG_2 = math.log(2.0)
_EXP_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(6, -1, -1))
_FAST_MATH = {"contract", "nnan", "ninf", "nsz"}
_BLOCK_ROWS = 256
_CENTRES_A_SUM = 16  # a longer sum in single precision would lose digits


@compiled(fastmath=_FAST_MATH, error_model="numpy")
def sum_kernels(x: np.ndarray, centres: np.ndarray, weights: Floats, slope: np.float32) -> Floats:
    """Return each row's weighted sum of (1 + slope·r)·exp(−r) over its distances r to `centres`.

    In single precision, with no matrix between the steps, this is several times as fast. It takes
    four inputs a pass, so `centres` is padded with zeros to a multiple of four columns.
    """
    sums = np.zeros(len(x))
    width = centres.shape[1]
    for first in range(0, len(x), _BLOCK_ROWS):
        rows = min(_BLOCK_ROWS, len(x) - first)
        block = np.zeros((width, rows), np.float32)
        for row in range(rows):
            for column in range(x.shape[1]):
                block[column, row] = x[first + row, column]
        squares, totals = np.zeros(rows, np.float32), np.zeros(rows, np.float32)
        distances = np.zeros(rows, np.float32)
        for centre in range(len(centres)):
            for column in range(0, width, 4):
                a, b, c, d = centres[centre, column : column + 4]
                for row in range(rows):
                    squares[row] += (
                        (block[column, row] - a) * (block[column, row] - a)
                        + (block[column + 1, row] - b) * (block[column + 1, row] - b)
                        + (block[column + 2, row] - c) * (block[column + 2, row] - c)
                        + (block[column + 3, row] - d) * (block[column + 3, row] - d)
                    )
            # Short passes overlap in the processor better than one long one.
            for row in range(rows):
                distances[row] = min(np.sqrt(squares[row]), np.float32(60.0))
                squares[row] = 0.0
            weight = np.float32(weights[centre])
            for row in range(rows):
                r = distances[row]
                # exp(−r) is 2⁻ⁿ times a short series. Unlike a call to `exp`, that vectorises.
                halvings = np.int32(r * np.float32(1 / _LOG_2) + np.float32(0.5))
                rest, series = np.float32(halvings) * np.float32(_LOG_2) - r, np.float32(0.0)
                for term in _EXP_SERIES:
                    series = series * rest + term
                scale = np.int32((np.int32(127) - halvings) << np.int32(23)).view(np.float32)
                totals[row] += (weight + weight * slope * r) * scale * series
            if centre % _CENTRES_A_SUM == 0 or centre == len(centres) - 1:
                for row in range(rows):
                    sums[first + row] += totals[row]
                    totals[row] = 0.0
    return sums


@compiled(fastmath=_FAST_MATH, error_model="numpy")
def sum_broken_lines(x: Floats, knots: Floats, heights: Floats) -> Floats:
    """Return each row's sum over the inputs of `np.interp(input, its knots, its heights)`."""
    sums, values = np.zeros(len(x)), np.zeros(_BLOCK_ROWS)
    for first in range(0, len(x), _BLOCK_ROWS):
        totals = sums[first : first + _BLOCK_ROWS]
        for column in range(len(knots)):
            for row in range(len(totals)):
                values[row] = x[first + row, column]
                totals[row] += heights[column, 0]
            for knot in range(1, knots.shape[1]):
                low, high = knots[column, knot - 1], knots[column, knot]
                if high > low:
                    slope = (heights[column, knot] - heights[column, knot - 1]) / (high - low)
                    for row in range(len(totals)):
                        totals[row] += slope * (min(max(values[row], low), high) - low)
    return sums


@compiled(error_model="numpy")
def interpolate_surface(
    first: Floats, second: Floats, first_knots: Floats, second_knots: Floats, heights: Floats
) -> Floats:
    """Return the bilinear interpolation of `heights` at each pair of values."""
    found = np.empty(len(first))
    for row in range(len(first)):
        (i, across), (j, up) = _cell(first_knots, first[row]), _cell(second_knots, second[row])
        low = heights[i, j] + up * (heights[i, j + 1] - heights[i, j])
        high = heights[i + 1, j] + up * (heights[i + 1, j + 1] - heights[i + 1, j])
        found[row] = low + across * (high - low)
    return found


@compiled(error_model="numpy")
def _cell(knots: Floats, value: float) -> tuple[int, float]:
    """Return the knot before a value, and how far it lies toward the next, from 0 to 1."""
    at = 0
    for knot in range(1, len(knots) - 1):
        at += value > knots[knot]
    return at, min(max((value - knots[at]) / (knots[at + 1] - knots[at]), 0.0), 1.0)
