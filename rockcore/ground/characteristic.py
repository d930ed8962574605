"""Characteristic values: a cautious estimate of the mean, and of the 5% fractile.

For independent tests these are the formulas of EN 1990 Annex D, with the variance unknown. Tests of
one hole share its ground, so their scatter is split into a part between holes and a part within
them, by a one-way analysis of variance. Only more holes reduce the uncertainty of the first.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rockcore.arrays import Floats, Ints

Distribution = Literal["lognormal", "normal"]
COLUMNS = ["n", "mean", "cov", "cautious_mean", "fractile_5"]
GUIDANCE = (
    "The cautious mean suits a failure that involves much of a stratum, such as a pile's shaft or "
    "a long slip surface. The 5% fractile suits a local or brittle one, such as a pile's base or a "
    "slender pillar. Both are of intact rock, with no partial factor, and are low estimates, so "
    "they are unsafe for judging excavation. The choice stays the engineer's."
)
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class _Variance:
    """An estimated variance, and its degrees of freedom."""

    value: float
    degrees: float

    def reach(self, added: float) -> float:
        """How far below the mean the one-sided limit lies, with a known variance added."""
        return float(stdtrit(self.degrees, _CONFIDENCE) * np.sqrt(self.value + added))


def characteristic_values(
    values: Floats,
    holes: Ints,
    distribution: Distribution = "lognormal",
    model_variance: float = 0.0,
    calibrating_holes: int = 0,
) -> dict[str, float]:
    """Return `n`, `mean`, `cov`, `cautious_mean` and `fractile_5` of one stratum or rock type.

    Parameters
    ----------
    values : numpy.ndarray
        Finite results. One alone gives no scatter, and so only `n` and `mean`.
    holes : numpy.ndarray
        A number for each result's hole. With one result a hole, the results are independent.
    distribution : {"lognormal", "normal"}
        A lognormal one gives no characteristic values unless all the results are positive.
    model_variance : float
        For values that a model inferred, the variance of its errors: of their logarithms, if the
        distribution is lognormal. It is added, since predictions scatter less than the rock does.
    calibrating_holes : int
        For those, the holes in which this rock was also measured. The model's error in the mean
        falls with their number, and not with that of the predictions.

    Examples
    --------
    >>> found = characteristic_values(np.array([40.0, 52, 47, 61, 55]), np.arange(5), "normal")
    >>> round(found["cautious_mean"], 1), round(found["fractile_5"], 1)
    (43.4, 32.4)
    """
    count, mean = len(values), float(values.mean())
    found = dict.fromkeys(COLUMNS, np.nan) | {"n": count, "mean": mean}
    if count < 2:
        return found
    found["cov"] = float(values.std(ddof=1)) / abs(mean) if mean else np.nan
    is_log = distribution == "lognormal"
    if is_log and values.min() <= 0:
        return found
    scaled = np.log(values) if is_log else values
    # A prediction is a mean, and the centre of logarithms is that of a median.
    centre = float(scaled.mean()) - (model_variance / 2 if is_log else 0.0)
    of_mean, of_new_test = _variances(scaled, holes)
    shared = model_variance / max(calibrating_holes, 1)
    cautious = centre - of_mean.reach(shared)
    fractile = min(centre - of_new_test.reach(shared + model_variance), cautious)
    limits = np.exp([cautious, fractile]) if is_log else np.array([cautious, fractile])
    return found | dict(zip(COLUMNS[3:], limits.tolist(), strict=True))


def _variances(values: Floats, holes: Ints) -> tuple[_Variance, _Variance]:
    """Return the variance of the mean, and that of a test in a new hole about the mean.

    Neither is ever less than for independent tests.
    """
    hole = pd.factorize(holes)[0]
    sizes, count, scatter = np.bincount(hole), len(values), float(values.var(ddof=1))
    of_mean, of_new_test = scatter / count, scatter * (1 + 1 / count)
    if len(sizes) == count or not scatter:
        return _Variance(of_mean, count - 1), _Variance(of_new_test, count - 1)
    if len(sizes) == 1:  # nothing shows how holes differ, so take it to be as much as tests do
        return _Variance(of_mean + scatter, count - 1), _Variance(
            of_new_test + 2 * scatter, count - 1
        )

    means, degrees = np.bincount(hole, values) / sizes, (len(sizes) - 1, count - len(sizes))
    between = float(sizes @ (means - values.mean()) ** 2) / degrees[0]
    within = float(np.sum((values - means[hole]) ** 2)) / degrees[1]
    concentration = float(sizes @ sizes) / count**2
    usual_size = count * (1 - concentration) / degrees[0]
    of_holes = max(between - within, 0.0) / usual_size
    of_mean = max(of_mean, concentration * of_holes + within / count)
    of_new_test = max(of_new_test, of_holes + within + of_mean)
    # Satterthwaite's degrees of freedom, for the shares that the two mean squares have in it.
    share = min((1 + concentration) * between / usual_size / of_new_test, 1.0)
    pooled_degrees = 1 / (share**2 / degrees[0] + (1 - share) ** 2 / degrees[1])
    return _Variance(of_mean, degrees[0]), _Variance(of_new_test, min(pooled_degrees, count - 1))
