"""Characteristic values: a cautious estimate of the mean, and of the 5% fractile.

For independent tests the fractile is that of EN 1990 Annex D with the variance unknown, and the
cautious mean is the 95% confidence limit that EN 1997 asks for. Both standards are cited from
memory. Tests of one hole share its ground, so only more holes show how the ground varies.

The sums are written for the low tail. The high one is the low tail of the negated results.
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy  # which loads `optimize` only when it is used
from scipy.special import chdtri, stdtr, stdtrit

from rockcore.common.arrays import Floats, Ints
from rockcore.ground.censored import plausible_results

Distribution = Literal["lognormal", "normal"]
Tail = Literal["low", "high"]
COLUMNS = ["n", "mean", "cov", "cautious_mean", "fractile_5"]
# EN 1990 has no factor for fewer tests, and takes an unknown coefficient of variation as no less.
LEAST_TESTS, _LEAST_COV = 3, 0.10
# Where more are limits, a value would rest on the distribution's shape and not on the tests.
_LEAST_MEASURED_SHARE = 0.2
# So few holes may agree by chance, so their agreement earns no higher value.
FEW_HOLES = 5
# One hole cannot show how holes differ. Their variance is taken as this many times its tests'.
_BETWEEN_OVER_WITHIN = 9.0
_RISK = 0.05
_LARGEST_LOG = 300.0  # whose exponential can still be squared


class _Student(NamedTuple):
    """Where a mean, or a new test, may lie: Student's distribution, for each set of results."""

    centre: Floats
    variance: Floats
    degrees: int

    def low_limit(self, added_variance: Floats) -> float:
        """Return the value that it is below one time in twenty, over all the sets."""
        scale = np.sqrt(self.variance + added_variance)
        of_each = self.centre - _t(self.degrees) * scale
        if np.ptp(of_each) <= 1e-9 * scale.max():
            return float(of_each[0])
        return scipy.optimize.brentq(
            lambda limit: stdtr(self.degrees, (limit - self.centre) / scale).mean() - _RISK,
            of_each.min(),
            of_each.max(),
            rtol=1e-8,
        )


def characteristic_values(
    values: Floats,
    holes: Ints,
    distribution: Distribution = "lognormal",
    model_variance: float = 0.0,
    calibrating_holes: int = 0,
    *,
    sides: Ints | None = None,
    tail: Tail = "low",
) -> dict[str, float]:
    """Return `n`, `mean`, `cov`, `cautious_mean` and `fractile_5` of one stratum or rock type.

    What the results cannot give is NaN: the fractile of two, all but the mean of one, and all but
    `n` if `has_too_many_limits`.

    Parameters
    ----------
    values : numpy.ndarray
        Finite results, or their limits.
    holes : numpy.ndarray
        A number for each result's hole. With one result a hole, the results are independent.
    distribution : {"lognormal", "normal"}
        A lognormal one gives no characteristic values if any result is zero or less.
    model_variance : float
        For results that are a model's predictions, the variance of its errors: of their logarithms
        if lognormal.
    calibrating_holes : int
        For those, the holes in which this rock was also measured. The model's error in the mean
        falls with their number, and not with that of the predictions.
    sides : numpy.ndarray, optional
        -1 where a result is less than its limit, 1 where it is more, and 0 where it is measured.
    tail : {"low", "high"}
        The side to err on. With "high", `fractile_5` is the value that 5% of results exceed.

    Examples
    --------
    >>> found = characteristic_values(np.array([40.0, 52, 47, 61, 55]), np.arange(5), "normal")
    >>> round(found["cautious_mean"], 1), round(found["fractile_5"], 1)
    (43.4, 32.4)
    """
    count, is_log = len(values), distribution == "lognormal"
    sides = np.zeros(count, np.int64) if sides is None else sides
    found = dict.fromkeys(COLUMNS, np.nan) | {"n": count}
    if count < 2 or has_too_many_limits(sides) or (is_log and values.min() <= 0):
        return found if sides.any() else found | _described(values[None, :])

    order = np.lexsort((holes, sides, values))  # so that the order of the rows changes no draw
    values, holes, sides = values[order], holes[order], sides[order]
    least_variance = (_LEAST_COV * (1.0 if is_log else values[sides == 0].mean())) ** 2
    sets = plausible_results(np.log(values) if is_log else values, sides, holes, least_variance)
    in_unit = np.exp(sets.clip(max=_LARGEST_LOG)) if is_log else sets
    found |= _described(np.where(sides == 0, values, in_unit))

    sign = 1 if tail == "low" else -1
    scatter = np.maximum(sets.var(axis=1, ddof=1), least_variance)
    # A prediction is a mean, and the centre of logarithms is that of a median.
    sets = sign * (sets - (model_variance / 2 if is_log else 0.0))
    of_model = np.full(len(sets), model_variance / max(calibrating_holes, 1))
    fractile = _limit(sets, holes, scatter, of_model + model_variance, of_new_test=True)
    of_mean = of_model
    if is_log and tail == "high":
        # A lognormal mean lies above the median, which is therefore cautious only on the low side.
        # It does so by half the variance, which has a confidence limit of its own.
        sets = sets - (scatter[:, None] + model_variance) / 2
        degrees = max(len(np.unique(holes)), LEAST_TESTS) - 1
        excess = scatter / 2 * (degrees / chdtri(degrees, 1 - _RISK) - 1)
        of_mean = of_model + (excess / _t(degrees)) ** 2
    cautious = max(_limit(sets, holes, scatter, of_mean, of_new_test=False), fractile)
    limits = sign * np.array([cautious, fractile if count >= LEAST_TESTS else np.nan])
    if is_log:
        limits = np.exp(limits.clip(max=_LARGEST_LOG))
    return found | dict(zip(COLUMNS[3:], limits.tolist(), strict=True))


def has_too_many_limits(sides: Ints) -> bool:
    """Return whether some results are limits, and too few are measured to say what lies beyond."""
    needed = max(LEAST_TESTS, _LEAST_MEASURED_SHARE * len(sides))
    return bool(sides.any() and np.count_nonzero(sides == 0) < needed)


def _described(sets: Floats) -> dict[str, float]:
    """Return the mean and the coefficient of variation, each as its median over the sets."""
    mean = float(np.median(sets.mean(axis=1)))
    if not mean or sets.shape[1] < 2:
        return {"mean": mean}
    return {"mean": mean, "cov": float(np.median(sets.std(axis=1, ddof=1))) / abs(mean)}


def _limit(sets: Floats, holes: Ints, scatter: Floats, added: Floats, of_new_test: bool) -> float:
    """Return the low limit of the mean, or of a test in a new hole.

    It is the lowest of the estimates that apply, but never lower than for a single hole.
    """
    hole, count, centre = pd.factorize(holes)[0], sets.shape[1], sets.mean(axis=1)
    hole_count = int(hole.max()) + 1
    # This hole and a new one each depart from the mean of all holes.
    share = _BETWEEN_OVER_WITHIN + 1 / count + of_new_test * (_BETWEEN_OVER_WITHIN + 1)
    of_one_hole = _Student(centre, scatter * share, count - 1).low_limit(added)
    if hole_count == 1:
        return of_one_hole
    degrees = count - 1 if of_new_test else hole_count - 1
    estimates = [_Student(centre, scatter * (1 / count + of_new_test), degrees)]
    if hole_count < count:
        estimates.append(_by_holes(sets, hole, of_new_test))
    if hole_count < count and hole_count <= FEW_HOLES:
        # The lowest that one more hole could give: when all the scatter lies between holes.
        share = (1 + of_new_test * (hole_count + 1)) / hole_count
        estimates.append(_Student(centre, scatter * share, hole_count))
    lowest = min(estimate.low_limit(added) for estimate in estimates)
    return max(lowest, of_one_hole)


def _by_holes(sets: Floats, hole: Ints, of_new_test: bool) -> _Student:
    """Take each hole's mean as one result, so that a hole with many tests outvotes no other."""
    sizes = np.bincount(hole)
    means = np.add.reduceat(sets[:, hole.argsort()], sizes.cumsum() - sizes, axis=1) / sizes
    between_degrees, within_degrees = len(sizes) - 1, len(hole) - len(sizes)
    variance = means.var(axis=1, ddof=1) * (1 / len(sizes) + of_new_test)
    if of_new_test:
        # Add the scatter within a hole, which its mean lacks. More tests show it, so it is surer.
        within = np.square(sets - means[:, hole]).sum(axis=1) / within_degrees
        weight = min(_t(within_degrees) / _t(between_degrees), 1.0) ** 2
        variance += within * (1 - np.mean(1 / sizes)) * weight
    return _Student(means.mean(axis=1), variance, between_degrees)


def _t(degrees: int) -> float:
    return float(stdtrit(degrees, 1 - _RISK))
