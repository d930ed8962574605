"""Stand-in values for censored targets, such as `<25` and `>250`.

Dropping these rows hides the weakest or strongest rock, and taking the limit as the value hides
how far past it the rock may be. Instead, a censored (Tobit) regression is fitted to all the rows,
and each censored row is given a draw from its side of the limit. Families, intervals and scores
can then treat it as measured: a draw has the scatter of a real result, which a mean would not.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy  # which loads `special` only when it is used

from rockcore.common.arrays import Floats, Ints
from rockcore.learn.target import TargetScale
from rockcore.models.solvers.trend import Trend

_POWERS = (1.0, 0.5, 0.0)
# Prior variances of the weights of the intercept, the line and the ramps, for a z-scored target.
# The line, and not the ramps, carries the fit past the limit.
_PRIOR_VARIANCES = (100.0, 1.0, 0.02)
_MOST_ITERATIONS, _TOLERANCE = 30, 0.01
_MOST_ROWS = 2_000
_LEAST_SD = 0.01  # of the target's own
_REACH = 2.0  # no draw passes the highest known value by more than this many ranges


@dataclass(frozen=True)
class _Tobit:
    """A line with normal errors, on one scale of the target, and the covariance of its weights."""

    scale: TargetScale
    weights: Floats
    covariance: Floats
    sd: float
    log_evidence: float


def impute_censored(x: Floats, y: Floats, sides: Ints, seed: int) -> Floats:
    """Return `y` with each limit replaced by a plausible value beyond it.

    `x` has the encoded inputs. `sides` is -1 where the value is less than the limit in `y`, 1 where
    it is more, and 0 where `y` is measured.
    """
    if not sides.any():
        return y
    rng, trend = np.random.default_rng(seed), Trend.fit(x)

    def design(rows: Ints) -> Floats:
        return np.column_stack([np.ones(len(rows)), *trend.features(x[rows])])

    is_positive = y.min() >= 0 and (y[sides < 0] > 0).all()
    floor, ceiling = 0.0 if is_positive else -np.inf, y.max() + _REACH * np.ptp(y)
    scales = [
        replace(TargetScale.fit(y, power), lowest=floor, highest=ceiling)
        for power in (_POWERS if is_positive else (1.0,))
    ]
    sample = rng.permutation(len(y))[:_MOST_ROWS]
    priors = np.repeat(_PRIOR_VARIANCES, [1, *map(len, trend.centres)])
    fits = [_fit_tobit(design(sample), y[sample], sides[sample], scale, priors) for scale in scales]
    tobit = max(fits, key=lambda fit: fit.log_evidence)

    censored = np.flatnonzero(sides)
    censored_design = design(censored)
    means = censored_design @ tobit.weights
    # Where a whole rock lies beyond the limit, the line itself is uncertain, and so are the draws.
    spreads = np.sqrt(
        tobit.sd**2 + np.einsum("ij,ij->i", censored_design @ tobit.covariance, censored_design)
    )
    # Mirrored where need be, every draw is of a standard normal between `far` and `near`.
    flip = -sides[censored]
    ends = y[censored], np.where(flip > 0, floor, ceiling)
    near, far = (flip * (tobit.scale.apply(end) - means) / spreads for end in ends)
    shares = (rng.permutation(len(censored)) + 0.5) / len(censored)  # even, so less is left to luck
    draws = scipy.special.ndtri_exp(
        np.logaddexp(
            scipy.special.log_ndtr(near) + np.log(shares),
            scipy.special.log_ndtr(far) + np.log1p(-shares),
        )
    )
    imputed = y.copy()
    imputed[censored] = tobit.scale.undo(means + flip * spreads * np.minimum(draws, near))
    return imputed


def _fit_tobit(
    design: Floats, y: Floats, sides: Ints, scale: TargetScale, prior_variances: Floats
) -> _Tobit:
    """Fit by Newton's method, with Laplace's approximation to the posterior."""
    z, censored = scale.apply(y), sides != 0
    weights, sd = np.zeros(len(prior_variances)), 1.0
    for _ in range(_MOST_ITERATIONS):
        # Each row's expected error in standard deviations, and how firmly it holds the line.
        errors, firmness = (z - design @ weights) / sd, np.ones(len(z))
        inside = -(sides * errors)[censored]
        mills_ratio = np.exp(_log_density(inside) - scipy.special.log_ndtr(inside))
        errors[censored] = sides[censored] * mills_ratio
        firmness[censored] = (mills_ratio * (mills_ratio + inside)).clip(0, 1)
        precision = (design.T * firmness) @ design / sd**2 + np.diag(1 / prior_variances)
        covariance = np.linalg.inv(precision).astype(np.float64)
        step = covariance @ (errors @ design / sd - weights / prior_variances)
        moved = design @ step / sd
        used_up = np.sum(1 - covariance.diagonal() / prior_variances)  # degrees of freedom
        squares = np.sum((errors - firmness * moved) ** 2 + 1 - firmness) + used_up
        weights, last_sd = weights + step, sd
        sd = max(sd * float(squares / len(z)) ** 0.5, _LEAST_SD)
        if max(abs(sd / last_sd - 1), 0.1 * np.abs(moved).max()) < _TOLERANCE:
            break
    # The scale's slope makes the evidence for different powers comparable.
    nudge = 1e-4 * (np.ptp(y) or 1.0)
    errors, slopes = (z - design @ weights) / sd, (scale.apply(y + nudge) - z) / nudge
    by_row = np.where(
        censored,
        scipy.special.log_ndtr(-sides * errors),
        _log_density(errors) + np.log(slopes / sd),
    )
    complexity = weights @ (weights / prior_variances) + np.linalg.slogdet(precision)[1]
    return _Tobit(scale, weights, covariance, sd, float(by_row.sum() - 0.5 * complexity))


def _log_density(z: Floats) -> Floats:
    return -0.5 * (z**2 + np.log(2 * np.pi))
