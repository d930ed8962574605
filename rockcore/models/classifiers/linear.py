"""Classifiers with a simple form: the classes' shares, logistic models, and discriminants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from optuna.distributions import FloatDistribution
from scipy.optimize import minimize
from scipy.special import expit, logit

from rockcore.common.arrays import Floats
from rockcore.models.family import BaseFamily, Fit, Job, Variant
from rockcore.models.predictors import Linear
from rockcore.models.predictors.probabilities import (
    CumulativeLogit,
    Softmax,
    StudentClasses,
    softmax,
)
from rockcore.models.regressors.mean import MeanRegressor

_INTERCEPT_PENALTY = 0.01  # keeps that of a class with no rows finite
_PRIOR_ROWS = 3.0  # of spherical scatter, which keeps a covariance invertible


@dataclass(eq=False, repr=False)
class SharesClassifier(BaseFamily):
    """Always the classes' shares of the training rows."""

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return MeanRegressor.cross_fit(jobs)


@dataclass(eq=False, repr=False)
class LogisticClassifier(BaseFamily):
    """Multinomial logistic regression, with a ridge `penalty` on its weights."""

    space: ClassVar = {"penalty": FloatDistribution(0.1, 30.0, log=True)}

    penalty: float = 1.0

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [Fit(Softmax([_fit_logistic(job)])) for job in jobs]


@dataclass(eq=False, repr=False)
class OrdinalClassifier(BaseFamily):
    """McCullagh's proportional odds: one line for all ordered classes, so few rows go far."""

    space: ClassVar = LogisticClassifier.space

    penalty: float = 1.0

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [Fit(_fit_proportional_odds(job)) for job in jobs]


@dataclass(eq=False, repr=False)
class DiscriminantClassifier(BaseFamily):
    """Regularised quadratic discriminant analysis, with long tails.

    Parameters
    ----------
    pooling : float
        The scatter that all classes share counts in each as this many rows for each input.
    """

    space: ClassVar = {"pooling": FloatDistribution(0.5, 50.0, log=True)}
    trials = 2
    more_variants = (Variant(settings={"pooling": 20.0}),)

    pooling: float = 2.0

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [Fit(_fit_discriminant(job)) for job in jobs]


def _minimise(objective: Callable[[Floats], tuple[float, Floats]], start: Floats) -> Floats:
    options = {"maxiter": 50, "ftol": 1e-5}
    return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x


def _fit_logistic(job: Job) -> Linear:
    rows, inputs = job.x.shape
    design = np.column_stack([job.x, np.ones(rows)])
    penalties = np.append(np.full(inputs, job.settings["penalty"]), _INTERCEPT_PENALTY)[:, None]

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(inputs + 1, -1)
        predicted = softmax(design @ weights)
        loss = -np.log(np.einsum("ij,ij->i", predicted, job.y) + 1e-300).sum()
        gradient = design.T @ (predicted - job.y) + penalties * weights
        return (loss + 0.5 * np.sum(penalties * weights**2)) / rows, gradient.ravel() / rows

    weights = _minimise(objective, np.zeros(design.shape[1] * job.y.shape[1]))
    weights = weights.reshape(inputs + 1, -1)
    return Linear(weights[:-1], weights[-1])


def _fit_proportional_odds(job: Job) -> CumulativeLogit:
    (rows, inputs), classes = job.x.shape, job.y.shape[1]
    y, penalty = job.y.argmax(axis=1), job.settings["penalty"]

    def cuts_of(parameters: Floats) -> Floats:
        """Return the cuts, from the first and the steps' logarithms, which keep their order."""
        return np.cumsum(np.append(parameters[inputs], np.exp(parameters[inputs + 1 :])))

    def objective(parameters: Floats) -> tuple[float, Floats]:
        weights, edges = parameters[:inputs], np.r_[-np.inf, cuts_of(parameters), np.inf]
        score = job.x @ weights
        below, up_to = expit(edges[y] - score), expit(edges[y + 1] - score)
        chance = up_to - below + 1e-12
        by_lower, by_upper = below * (1 - below) / chance, -up_to * (1 - up_to) / chance
        by_cut = np.bincount(y, by_lower, classes)[1:] + np.bincount(y, by_upper, classes)[:-1]
        by_step = by_cut[::-1].cumsum()[::-1] * np.append(1.0, np.exp(parameters[inputs + 1 :]))
        gradient = np.append(penalty * weights - (by_lower + by_upper) @ job.x, by_step)
        return (0.5 * penalty * weights @ weights - np.log(chance).sum()) / rows, gradient / rows

    counts = job.y.sum(axis=0) + 0.1
    cuts = logit(counts.cumsum()[:-1] / counts.sum())
    found = _minimise(objective, np.r_[np.zeros(inputs), cuts[0], np.log(np.diff(cuts))])
    return CumulativeLogit(Linear(found[:inputs], 0.0), cuts_of(found))


def _fit_discriminant(job: Job) -> StudentClasses:
    (rows, inputs), counts = job.x.shape, job.y.sum(axis=0)
    means = job.y.T @ job.x / (counts[:, None] + 1)
    residuals = job.x - job.y @ means
    scatters = np.array(
        [in_class.T @ in_class for in_class in (residuals[mask == 1] for mask in job.y.T)]
    )
    shared = (scatters.sum(axis=0) + _PRIOR_ROWS * np.eye(inputs)) / rows
    pooled_rows = job.settings["pooling"] * inputs
    covariances = (scatters + pooled_rows * shared) / (counts + pooled_rows)[:, None, None]
    roots = np.linalg.cholesky(covariances)
    levels = np.log(counts + 0.01) - np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    return StudentClasses(means, np.linalg.inv(roots).transpose(0, 2, 1).copy(), levels)
