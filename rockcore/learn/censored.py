"""Stand-in values for censored targets, such as `<25` and `>250`.

Dropping these rows hides the weakest or strongest rock, and taking the limit as the value hides
how far past it the rock may be. Instead, a censored (Tobit) regression is fitted to all the rows,
and each censored row is given a draw from its side of the limit. Families, intervals and scores
can then treat it as measured: a draw has the scatter of a real result, which a mean would not.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from rockcore.arrays import Floats, Ints
from rockcore.learn.target import TargetScale
from rockcore.models.ridge import fit_ridge
from rockcore.models.trend import Trend

_POWERS = (1.0, 0.5, 0.0)
_PENALTIES = np.logspace(-3, 3, 7)
_RAMP_WEIGHT = 0.5  # the line, and not the ramps, carries the fit past the limit
_MOST_ROUNDS, _TOLERANCE = 40, 0.005
_MOST_ROWS = 2_000
_LEAST_SD = 0.01  # of the target's own
_REACH = 2.0  # no draw passes the highest known value by more than this many ranges


@dataclass(frozen=True)
class _Tobit:
    """A line with normal errors, on one scale of the target."""

    scale: TargetScale
    weights: Floats
    intercept: float
    sd: float
    log_likelihood: float


def impute_censored(x: Floats, y: Floats, sides: Ints, seed: int) -> Floats:
    """Return `y` with each limit replaced by a plausible value beyond it.

    Parameters
    ----------
    x : numpy.ndarray
        The encoded inputs.
    y : numpy.ndarray
        Each row's measured value or, if it is censored, its limit.
    sides : numpy.ndarray
        -1 where the value is less than the limit, 1 where it is more, and 0 where it is measured.
    seed : int
        Decides the draws.
    """
    if not sides.any():
        return y
    rng, trend = np.random.default_rng(seed), Trend.fit(x)

    def design(rows: Ints) -> Floats:
        line, ramps = trend.features(x[rows])
        return np.hstack([line, _RAMP_WEIGHT * ramps])

    is_positive = y.min() >= 0 and (y[sides < 0] > 0).all()
    floor, ceiling = 0.0 if is_positive else -np.inf, y.max() + _REACH * np.ptp(y)
    scales = [
        replace(TargetScale.fit(y, power), lowest=floor, highest=ceiling)
        for power in (_POWERS if is_positive else (1.0,))
    ]
    sample = rng.permutation(len(y))[:_MOST_ROWS]
    fits = [_fit_tobit(design(sample), y[sample], sides[sample], scale) for scale in scales]
    tobit = max(fits, key=lambda fit: fit.log_likelihood)

    censored = np.flatnonzero(sides)
    means = design(censored) @ tobit.weights + tobit.intercept
    # Mirrored where need be, every draw is of a standard normal between `far` and `near`.
    flip = -sides[censored]
    ends = y[censored], np.where(flip > 0, floor, ceiling)
    near, far = (flip * (tobit.scale.apply(end) - means) / tobit.sd for end in ends)
    shares = (rng.permutation(len(censored)) + 0.5) / len(censored)  # even, so less is left to luck
    draws = ndtri_exp(
        np.logaddexp(log_ndtr(near) + np.log(shares), log_ndtr(far) + np.log1p(-shares))
    )
    imputed = y.copy()
    imputed[censored] = tobit.scale.undo(means + flip * tobit.sd * np.minimum(draws, near))
    return imputed


def _fit_tobit(design: Floats, y: Floats, sides: Ints, scale: TargetScale) -> _Tobit:
    """Fit by expectation-maximisation, on leave-one-out predictions so that `sd` is not too low."""
    z, censored = scale.apply(y), sides != 0
    expected, variances, sd = z.copy(), np.zeros(len(z)), 1.0
    for _ in range(_MOST_ROUNDS):
        ridge = fit_ridge(design, expected, np.arange(len(z)), _PENALTIES)
        means, last_sd = ridge.out_of_fold, sd
        sd = max(float(np.mean((expected - means) ** 2 + variances)) ** 0.5, _LEAST_SD)
        inside = (sides * (means - z) / sd)[censored]
        mills_ratio = np.exp(_log_density(inside) - log_ndtr(inside))
        expected[censored] = means[censored] + sides[censored] * sd * mills_ratio
        variances[censored] = sd**2 * (1 - mills_ratio * (mills_ratio + inside)).clip(0, 1)
        if abs(sd / last_sd - 1) < _TOLERANCE:
            break
    # The scale's slope makes the likelihoods of different powers comparable.
    step = 1e-4 * (np.ptp(y) or 1.0)
    slopes = (scale.apply(y + step) - z) / step
    measured = (_log_density((z - means) / sd) + np.log(slopes / sd))[~censored]
    log_likelihood = float(measured.sum() + log_ndtr(inside).sum())
    return _Tobit(scale, ridge.weights, ridge.intercept, sd, log_likelihood)


def _log_density(z: Floats) -> Floats:
    return -0.5 * (z**2 + np.log(2 * np.pi))
