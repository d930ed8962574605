"""The extreme learning machine: a random sigmoid layer, read out by ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from optuna.distributions import IntDistribution

from rockcore.common.arrays import Ints
from rockcore.models.family import Family, Fit, Job
from rockcore.models.predictors import Dense
from rockcore.models.predictors.network import ACTIVATIONS
from rockcore.models.solvers.ridge import fit_ridge

PENALTIES = np.logspace(-6, 2, 17)


@dataclass(eq=False, repr=False)
class ELMRegressor(Family):
    """An extreme learning machine: ridge regression on a random sigmoid layer.

    Parameters
    ----------
    hidden_units : int
        Units in the hidden layer. Their weights are uniform in ±1 and never trained.
    penalty : float or None
        Of the ridge. By default the best on held-out rows or, if rows are grouped, folds.
    random_state : int or None
        Decides every random draw.
    """

    space: ClassVar = {"hidden_units": IntDistribution(10, 200, log=True)}
    trials = 4

    hidden_units: int = 100
    penalty: float | None = None
    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_fit(job, job.folds if _has_groups(job) else job.groups) for job in jobs]

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_fit(job, job.folds) for job in jobs]


def _has_groups(job: Job) -> bool:
    return len(np.unique(job.groups)) < len(job.y)


def _fit(job: Job, folds: Ints) -> Fit:
    units, penalty = job.settings["hidden_units"], job.settings["penalty"]
    rng = np.random.default_rng(job.seed)
    weights, biases = rng.uniform(-1, 1, (job.x.shape[1], units)), rng.uniform(-1, 1, units)
    hidden = ACTIVATIONS["sigmoid"](job.x @ weights + biases)
    ridge = fit_ridge(hidden, job.y, folds, PENALTIES if penalty is None else penalty)
    network = Dense(
        [weights, ridge.weights[:, None]], [biases, np.array([ridge.intercept])], "sigmoid"
    )
    return Fit(network, {"penalty": ridge.penalty}, ridge.out_of_fold)
