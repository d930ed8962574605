"""The baseline that every model must beat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils import Tags

from rockcore.models.family import Family, Fit, Job
from rockcore.models.predictors import Linear


@dataclass(eq=False, repr=False)
class MeanRegressor(Family):
    """Always the mean of the training target.

    Parameters
    ----------
    random_state : int or None
        Decides the inner folds, which do not change the fit.
    """

    obeys_signs = True

    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        flat = [np.zeros((job.x.shape[1], *job.y.shape[1:])) for job in jobs]
        return [
            Fit(Linear(zeros, job.y.mean(axis=0))) for job, zeros in zip(jobs, flat, strict=True)
        ]

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        # The mean of all rows, which the mean of the folds' means is not.
        without_inputs = [replace(job, x=job.x[:, :0]) for job in jobs]
        pairs = zip(cls.fit_jobs(jobs), super().cross_fit(without_inputs), strict=True)
        return [Fit(whole.predictor, {}, folds.out_of_fold) for whole, folds in pairs]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags
