"""A Gaussian process with a length for each input, and noise that a group's rows share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve
from scipy.optimize import minimize

from rockcore.arrays import Floats, Ints
from rockcore.models.family import Family, Fit, Job
from rockcore.models.predictors import Kernel
from rockcore.models.predictors.kernel import kernel_matrix, squared_distances

_BLOCK_ROWS = (
    300  # the likelihood is summed over blocks of this size, which makes it linear in rows
)
_MOST_BLOCKS = 4
_MOST_EXACT_ROWS = 2_000
_CENTRES = 600


class GaussianProcessRegressor(Family):
    """Matérn-3/2 kernel, tuned by its marginal likelihood under log-normal priors.

    Parameters
    ----------
    steps
        Most evaluations of the likelihood.
    length_spread
        Prior spread of the log lengths about their common level. Smaller treats inputs alike.
    """

    tries_root = True

    def __init__(
        self, steps: int = 25, length_spread: float = 1.0, random_state: int | None = None
    ) -> None:
        self.steps = steps
        self.length_spread = length_spread
        self.random_state = random_state

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_condition(job, _tune(job)) for job in jobs]

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return cls.fit_jobs(jobs)


def negative_log_likelihood(
    logs: Floats, x: Floats, y: Floats, groups: Ints
) -> tuple[float, Floats]:
    """And its gradient, in logs of the inverse lengths and signal, noise and group variances."""
    z = x * np.exp(logs[:-3])
    signal, noise, shared = np.exp(logs[-3:])
    distances = np.sqrt(squared_distances(z, z))
    decay = signal * np.exp(-distances)
    smooth = decay * (1.0 + distances)
    together = groups[:, None] == groups
    precision, log_determinant = _invert(smooth + shared * together, noise)
    weights = precision @ y
    slope = precision - np.outer(weights, weights)
    pull = slope * decay
    lengths = np.einsum("ij,ij->j", z, pull @ z) - pull.sum(axis=1) @ z**2
    variances = [np.vdot(slope, smooth), noise * np.trace(slope), shared * slope[together].sum()]
    gradient = np.append(lengths, 0.5 * np.array(variances))
    return 0.5 * float(y @ weights + log_determinant), gradient


def _invert(covariance: Floats, noise: float) -> tuple[Floats, float]:
    """The inverse and log determinant of covariance + noise·I, overwriting it."""
    covariance.flat[:: len(covariance) + 1] += noise
    factor, _ = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    log_determinant = 2.0 * np.log(factor.diagonal()).sum()
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    inverse.flat[:: len(inverse) + 1] *= 0.5
    return inverse, log_determinant


def _tune(job: Job) -> Floats:
    rng = np.random.default_rng(job.seed)
    rows = rng.permutation(len(job.y))[: _BLOCK_ROWS * _MOST_BLOCKS]
    # Neighbours tell most about lengths and noise, so a block holds whole groups.
    rows = rows[np.argsort(rng.permutation(job.groups.max() + 1)[job.groups[rows]], kind="stable")]
    blocks = [job.on(part) for part in np.array_split(rows, -(-len(rows) // _BLOCK_ROWS))]

    inputs = job.x.shape[1]
    spreads = job.x.std(axis=0)
    level = -np.log(np.sqrt(inputs) * np.where(spreads > 0, spreads, 1.0))
    expected = np.append(level, np.log([1.0, 0.2, 0.05]))
    # The lengths may move together more freely than apart.
    prior = np.diag([job.settings["length_spread"] ** 2] * inputs + [1.5**2, 2.0**2, 2.0**2])
    prior[:inputs, :inputs] += 1.0
    prior_precision = np.linalg.inv(prior)

    def objective(logs: Floats) -> tuple[float, Floats]:
        gradient = prior_precision @ (logs - expected)
        value = 0.5 * (logs - expected) @ gradient
        for block in blocks:
            part, slope = negative_log_likelihood(logs, block.x, block.y, block.groups)
            value, gradient = value + part, gradient + slope
        return value / len(rows), gradient / len(rows)

    bounds = [(centre - 7.0, centre + 5.0) for centre in expected]
    options = {"maxfun": job.settings["steps"], "ftol": 1e-4}
    return minimize(
        objective, expected, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x


def _condition(job: Job, logs: Floats) -> Fit:
    inverse_lengths = np.exp(logs[:-3])
    signal, noise, shared = np.exp(logs[-3:])
    details: dict[str, Any] = {"signal": signal, "noise": noise, "group_noise": shared}
    centres = job.x * inverse_lengths
    held = [np.flatnonzero(job.folds == fold) for fold in np.unique(job.folds)]
    if len(centres) <= _MOST_EXACT_ROWS:
        covariance = signal * kernel_matrix(centres, centres, "matern")
        covariance += shared * (job.groups[:, None] == job.groups)
        precision, _ = _invert(covariance, noise)
        weights = precision @ job.y
        out_of_fold = job.y.copy()
        for rows in held:
            out_of_fold[rows] -= solve(precision[np.ix_(rows, rows)], weights[rows], assume_a="pos")
        weights *= signal
    else:
        chosen = np.random.default_rng(job.seed).choice(len(centres), _CENTRES, replace=False)
        # A group's rows repeat its noise, so each counts for less than a row on its own.
        variances = (noise + shared * np.bincount(job.groups)[job.groups]) / signal
        weights, out_of_fold = _project(centres, centres[chosen], job.y, variances, held)
        centres = centres[chosen]
        details["note"] = f"approximated with {_CENTRES} of the rows as centres"
    return Fit(Kernel(centres, inverse_lengths, weights, 0.0, "matern"), details, out_of_fold)


def _project(
    z: Floats, centres: Floats, y: Floats, variances: Floats, held: list[Ints]
) -> tuple[Floats, Floats]:
    """Subset-of-regressors weights and out-of-fold predictions, in memory linear in rows."""
    grams = np.zeros((len(held), len(centres), len(centres)))
    moments = np.zeros((len(held), len(centres)))
    for fold, rows in enumerate(held):
        for part in np.array_split(rows, -(-len(rows) // 2_000)):
            scale = variances[part] ** -0.5
            basis = kernel_matrix(z[part], centres, "matern") * scale[:, None]
            grams[fold] += basis.T @ basis
            moments[fold] += basis.T @ (y[part] * scale)
    gram = grams.sum(axis=0) + kernel_matrix(centres, centres, "matern")
    gram.flat[:: len(gram) + 1] *= 1.0 + 1e-10  # repeated rows make repeated centres
    moment = moments.sum(axis=0)
    out_of_fold = np.empty(len(y))
    for fold, rows in enumerate(held):
        weights = np.linalg.solve(gram - grams[fold], moment - moments[fold])
        out_of_fold[rows] = Kernel(centres, np.ones(z.shape[1]), weights, 0.0, "matern").predict(
            z[rows]
        )
    return np.linalg.solve(gram, moment), out_of_fold
