"""Ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rockcore.models.family import Family, Fit, Job, Variant
from rockcore.models.predictors import Linear
from rockcore.models.solvers.ridge import fit_ridge

_PENALTIES = np.logspace(-4, 3, 15)


@dataclass(eq=False, repr=False)
class LinearRegressor(Family):
    """Ridge regression.

    Parameters
    ----------
    penalty : float or None
        Of the squared weights. By default, the one of least error on the inner folds.
    random_state : int or None
        Decides every random draw.
    """

    more_variants = (Variant(0.5), Variant(0.0))
    obeys_signs = True

    penalty: float | None = None
    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        fits = []
        for job in jobs:
            fixed = job.settings["penalty"]
            penalties = _PENALTIES if fixed is None else fixed
            ridge = fit_ridge(job.x, job.y, job.folds, penalties, job.directions)
            line = Linear(ridge.weights, ridge.intercept)
            fits.append(Fit(line, {"penalty": ridge.penalty}, ridge.out_of_fold))
        return fits

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return cls.fit_jobs(jobs)
