"""Kalman filters of a regression whose coefficients drift, run along the rounds."""

from typing import NamedTuple

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.models.compiled import compiled

LEVEL, FLICKER, SLOPE = 0, 1, 2  # places among the coefficients; the inputs' effects follow
_SURPRISE_MEMORY, _LEAST_ROUNDS, _LARGEST_JUMP = 0.95, 3.0, 1e6


class Settings(NamedTuple):
    """How the filters' coefficients behave. Each filter is run from each of several priors.

    Attributes
    ----------
    usual
        Priors × coefficients: where they start, and what they drift back to.
    variances, persistence
        Filters × coefficients: how far they stray. And the share of that which lasts a round.
    jumps
        For each filter, how many times its usual error is taken for a jump.
    origins
        For each filter that takes a jump for a factor, the height of the centre above zero.
        For one that takes it for a shift of the level, 0.
    """

    usual: Floats
    variances: Floats
    persistence: Floats
    jumps: Floats
    origins: Floats


@compiled(error_model="numpy")
def run_filters(
    y: Floats, z: Floats, starts: Ints, is_first: Mask, settings: Settings, weights: Floats
) -> tuple[Floats, Floats]:
    """Return each round's errors, and the weighted coefficients that forecast the round after it.

    A target is `z` times the coefficients, plus noise of variance 1. The errors are rounds ×
    filters × priors, and each is of a forecast that was made before its round was seen.

    Parameters
    ----------
    y, z, starts
        The observations of round r run from `starts[r]` to `starts[r + 1]`. The first is of its
        means, and is forecast. Any others are of its rows' departures from those.
    is_first
        Whether each round begins a sequence, where all is forgotten.
    settings
        The filters and their priors. A filter's priors share one covariance.
    weights
        Rounds × filters × priors; or no rounds, if only the errors are wanted.
    """
    usual, variances, persistence, jumps, origins = settings
    priors, width = usual.shape
    errors = np.empty((len(is_first), len(jumps), priors))
    blended = np.zeros((len(weights), width))
    means, covariance, gain = usual.copy(), np.zeros((width, width)), np.empty(width)
    for number in range(len(jumps)):
        surprises = count = 0.0
        for turn in range(len(is_first)):
            if is_first[turn]:
                surprises = count = 0.0
                _drift(means, covariance, usual, variances[number], np.zeros(width))
            row, least = starts[turn], np.inf
            for prior in range(priors):
                errors[turn, number, prior] = y[row] - _dot(z[row], means[prior])
                least = min(least, errors[turn, number, prior] ** 2)

            variance = _gain(covariance, z[row], gain)
            surprise = least / variance
            if count > _LEAST_ROUNDS and surprises > 0:
                excess = surprise * count / (surprises * jumps[number] ** 2)
                if excess > 1:
                    size = variance * (min(excess, _LARGEST_JUMP) - 1)
                    _allow_jump(covariance, means[priors - 1], z[row], origins[number], size)
                    variance = _gain(covariance, z[row], gain)
                    surprise /= np.sqrt(excess)
            surprises = _SURPRISE_MEMORY * surprises + surprise
            count = _SURPRISE_MEMORY * count + 1

            _update(means, covariance, y[row], z[row], gain, variance)
            for row in range(starts[turn] + 1, starts[turn + 1]):
                _update(means, covariance, y[row], z[row], gain, _gain(covariance, z[row], gain))
            _keep_slope_positive(means, covariance)
            _drift(means, covariance, usual, variances[number], persistence)
            for prior in range(priors if len(weights) else 0):
                for i in range(width):
                    blended[turn, i] += weights[turn, number, prior] * means[prior, i]
    return errors, blended


@compiled(inline="always")
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@compiled()
def _gain(covariance: Floats, z: Floats, gain: Floats) -> float:
    """Set `gain` to the coefficients' covariance with an observation, and return its variance."""
    for i in range(len(z)):
        gain[i] = _dot(covariance[i], z)
    return 1.0 + _dot(gain, z)


@compiled(error_model="numpy")
def _update(
    means: Floats, covariance: Floats, y: float, z: Floats, gain: Floats, variance: float
) -> None:
    for prior in range(len(means)):
        step = (y - _dot(z, means[prior])) / variance
        for i in range(len(z)):
            means[prior, i] += step * gain[i]
    precision = 1 / variance
    for i in range(len(z)):
        for j in range(len(z)):
            covariance[i, j] -= gain[i] * gain[j] * precision


@compiled(error_model="numpy")
def _allow_jump(covariance: Floats, mean: Floats, z: Floats, origin: float, size: float) -> None:
    """Add `size` to a forecast's variance: as doubt of a factor on all terms, or of the level."""
    forecast = origin + _dot(z, mean)
    if not 0 < 0.1 * origin < forecast:
        covariance[LEVEL, LEVEL] += size
        return
    for i in range(len(z)):
        for j in range(len(z)):
            first, second = mean[i] + origin * (i == LEVEL), mean[j] + origin * (j == LEVEL)
            covariance[i, j] += size * first * second / forecast**2


@compiled(error_model="numpy")
def _keep_slope_positive(means: Floats, covariance: Floats) -> None:
    """Move to the likeliest coefficients by which a higher prediction lowers no forecast."""
    for prior in range(len(means)):
        if means[prior, SLOPE] < 0:
            step = means[prior, SLOPE] / covariance[SLOPE, SLOPE]
            for i in range(len(covariance)):
                means[prior, i] -= step * covariance[i, SLOPE]
            means[prior, SLOPE] = 0.0


@compiled()
def _drift(
    means: Floats, covariance: Floats, usual: Floats, variances: Floats, persistence: Floats
) -> None:
    """Let a round pass, in which each coefficient keeps only a share of what was learned."""
    for i in range(len(variances)):
        for prior in range(len(means)):
            means[prior, i] = usual[prior, i] + persistence[i] * (means[prior, i] - usual[prior, i])
        for j in range(len(variances)):
            covariance[i, j] *= persistence[i] * persistence[j]
        covariance[i, i] += (1 - persistence[i] ** 2) * variances[i]
