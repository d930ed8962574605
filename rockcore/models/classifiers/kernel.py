"""A Gaussian process on the class indicators, whose held-out predictions have a closed form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from optuna.distributions import FloatDistribution
from scipy.linalg import inv, solve

from rockcore.common.arrays import Floats
from rockcore.models.family import BaseFamily, Fit, Job, Variant
from rockcore.models.predictors import Kernel
from rockcore.models.predictors.kernel import kernel_matrix, squared_distances
from rockcore.models.predictors.probabilities import Projected, nearest_probabilities

_MOST_CENTRES = 1_000
_ROWS_FOR_DISTANCE = 200
_LEAST_RELEVANCE = 0.3  # of the mean, since an input may matter only together with another


@dataclass(eq=False, repr=False)
class GaussianProcessClassifier(BaseFamily):
    """Least-squares classification with an exponential kernel.

    An input's length is set by how well it parts the classes. Tuning the lengths by likelihood,
    as for numbers, overfits indicators.

    Parameters
    ----------
    length : float
        The kernel's length, in median distances between rows.
    noise, group_noise : float
        The variances of a row's own noise and of that which its group shares, over the signal's.
    """

    space: ClassVar = {
        "length": FloatDistribution(0.3, 4.0, log=True),
        "noise": FloatDistribution(0.03, 2.0, log=True),
    }
    variants = (Variant(), Variant(settings={"length": 2.0, "noise": 0.5, "group_noise": 0.2}))

    length: float = 1.0
    noise: float = 0.15
    group_noise: float = 0.0

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_fit(job) for job in jobs]


def _relevance(job: Job) -> Floats:
    """The root of each input's share of variance that lies between classes, above a floor."""
    centred, counts = job.x - job.x.mean(axis=0), job.y.sum(axis=0)
    between = (np.square(job.y.T @ centred) / np.maximum(counts, 1)[:, None]).sum(axis=0)
    shares = between / (np.square(centred).sum(axis=0) + 1e-9)
    return np.sqrt(shares + _LEAST_RELEVANCE * shares.mean() + 1e-9)


def _fit(job: Job) -> Fit:
    order = np.random.default_rng(job.seed).permutation(len(job.y))
    kept, others = job.on(order[:_MOST_CENTRES]), order[_MOST_CENTRES:]
    relevance = _relevance(job)
    sample = kept.x[:_ROWS_FOR_DISTANCE] * relevance
    squares = squared_distances(sample, sample)
    apart = squares[squares > 1e-12]
    usual_distance = np.sqrt(np.median(apart)) if len(apart) else 1.0
    inverse_lengths = relevance / (job.settings["length"] * usual_distance)

    centres, shares = kept.x * inverse_lengths, job.y.mean(axis=0)
    signal = kernel_matrix(centres, centres, "exponential")
    covariance = signal + job.settings["group_noise"] * (kept.groups[:, None] == kept.groups)
    covariance.flat[:: len(centres) + 1] += job.settings["noise"]
    precision = inv(covariance, assume_a="pos")
    weights = precision @ (kept.y - shares)

    out_of_fold = np.empty(job.y.shape)
    for fold in np.unique(job.folds):
        held_out = kept.folds == fold
        # The weights of a fit without the fold, which are zero on its own rows.
        block = precision[np.ix_(held_out, held_out)]
        without = weights - precision[:, held_out] @ solve(block, weights[held_out])
        out_of_fold[order[:_MOST_CENTRES][held_out]] = signal[held_out] @ without + shares
        rows = others[job.folds[others] == fold]
        refit = Kernel(centres, inverse_lengths, without, shares, "exponential")
        out_of_fold[rows] = refit.predict(job.x[rows])
    details = {"note": f"fitted on {_MOST_CENTRES:,} of the rows"} if len(others) else {}
    whole = Kernel(centres, inverse_lengths, weights, shares, "exponential")
    return Fit(Projected(whole), details, nearest_probabilities(out_of_fold))
