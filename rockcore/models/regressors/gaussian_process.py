"""A Gaussian process with a length for each input, a trend, and noise that a group's rows share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve

from rockcore.common.arrays import Floats, Ints
from rockcore.common.errors import BadInput
from rockcore.models.family import Family, Fit, Job, Variant
from rockcore.models.predictors import Kernel, Predictor
from rockcore.models.predictors.kernel import kernel_matrix
from rockcore.models.solvers.likelihood import Hyperparameters, invert, tune
from rockcore.models.solvers.trend import Trend

_MOST_EXACT_ROWS = 2_000
_CENTRES = 600
# With more rows than this to each length, tuning on all rows hardly flatters the inner error.
_ROWS_AN_INPUT = 40
_FOLD_STEPS = 1  # from the optimum for all rows, one Newton step undoes what a fold added


@dataclass(eq=False, repr=False)
class GaussianProcessRegressor(Family):
    """A Gaussian process, tuned by its marginal likelihood under log-normal priors.

    On a table with few rows to each input, every inner fold is tuned again without its own rows.

    Parameters
    ----------
    shape : str
        The kernel: "matern" (ν = 3/2), or the rougher "exponential".
    trend : bool
        Add a line, and a broken line for each input.
    group_noise : bool
        Let a group's rows share an offset that no input explains.
    steps : int
        Most evaluations of the likelihood.
    length_spread : float
        Prior standard deviation of the log lengths about their common level. A smaller one
        treats the inputs more alike.
    random_state : int or None
        Decides every random draw.
    """

    variants = (
        Variant(
            0.5, {"shape": "exponential", "group_noise": False, "length_spread": 0.4}, is_spare=True
        ),
        Variant(0.0, {"trend": False}),  # a line in the logarithm can run away
        Variant(0.5, {"group_noise": False}),
    )
    more_variants = (
        Variant(1.0, {"shape": "exponential"}),
        Variant(1.0, {"shape": "exponential", "group_noise": False, "trend": False}),
        Variant(0.5, {"shape": "exponential"}),
        Variant(1.0, {"group_noise": False}),
    )

    shape: str = "matern"
    trend: bool = True
    group_noise: bool = True
    steps: int = 25
    length_spread: float = 1.0
    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_fit(job, tune_each_fold=False) for job in jobs]

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_fit(job, tune_each_fold=True) for job in jobs]


@dataclass(frozen=True)
class _Covariance:
    """A tuned covariance function, in units of the signal's variance."""

    shape: str
    inverse_lengths: Floats
    noise: float
    group_noise: float
    trend: Trend | None
    trend_sizes: Floats

    @classmethod
    def of(cls, tuned: Hyperparameters, shape: str, trend: Trend | None) -> "_Covariance":
        variances = tuned.variances
        noise, group_noise, line, ramps = (
            variances.get(name, 0.0) / variances["signal"]
            for name in ("noise", "group", "line", "ramps")
        )
        counts = [len(centre) for centre in trend.centres] if trend else [0, 0]
        sizes = np.sqrt(np.repeat([line, ramps], counts))
        return cls(shape, tuned.inverse_lengths, noise, group_noise, trend, sizes)

    def features(self, x: Floats) -> Floats:
        """Return the trend's features, whose products add to the kernel."""
        return np.hstack(self.trend.features(x)) * self.trend_sizes if self.trend else x[:, :0]

    def matrix(self, job: Job) -> Floats:
        """Return the covariance of a job's rows, without their own noise."""
        centres, features = job.x * self.inverse_lengths, self.features(job.x)
        matrix = kernel_matrix(centres, centres, self.shape) + features @ features.T
        matrix[job.groups[:, None] == job.groups] += self.group_noise
        return matrix

    def predictor(self, centres: Floats, weights: Floats) -> Predictor:
        """Return the sum of kernels at `centres` and of the trend's features, by `weights`."""
        of_centres, of_trend = np.split(weights, [len(centres)])
        kernel = Kernel(
            centres, self.inverse_lengths, of_centres, 0.0, self.shape, in_single_precision=True
        )
        return self.trend.added_to(kernel, of_trend * self.trend_sizes) if self.trend else kernel


def _fit(job: Job, tune_each_fold: bool) -> Fit:
    if (shape := job.settings["shape"]) not in ("matern", "exponential"):
        raise BadInput(f"shape is {shape!r}. Give matern or exponential.")
    trend = Trend.fit(job.x) if job.settings["trend"] else None
    tuned = tune(job, trend, job.settings["steps"])
    details: dict[str, Any] = {f"{name}_variance": size for name, size in tuned.variances.items()}
    covariance = _Covariance.of(tuned, shape, trend)
    held_out = [np.flatnonzero(rows) for rows in job.held_out()]
    if len(job.y) > _MOST_EXACT_ROWS:
        predictor, out_of_fold = _approximate(job, covariance, held_out)
        details["note"] = f"approximated with {_CENTRES} of the rows as centres"
        return Fit(predictor, details, out_of_fold)
    predictor, out_of_fold = _exact(job, covariance, held_out)
    if tune_each_fold and len(job.y) < _ROWS_AN_INPUT * job.x.shape[1]:
        for rows in held_out:
            others = np.setdiff1d(np.arange(len(job.y)), rows)
            of_fold = _Covariance.of(tune(job.on(others), trend, _FOLD_STEPS, tuned), shape, trend)
            matrix = of_fold.matrix(job)
            matrix.flat[:: len(matrix) + 1] += of_fold.noise
            matrix = matrix.take(others, axis=1)
            factor = cho_factor(matrix[others].T, lower=True, overwrite_a=True, check_finite=False)
            out_of_fold[rows] = matrix[rows] @ cho_solve(factor, job.y[others], check_finite=False)
    return Fit(predictor, details, out_of_fold)


def _exact(job: Job, covariance: _Covariance, held_out: list[Ints]) -> tuple[Predictor, Floats]:
    """Return the posterior mean, and each fold's prediction from the others in closed form."""
    precision, _ = invert(covariance.matrix(job), covariance.noise)
    weights, out_of_fold = precision @ job.y, job.y.copy()
    for rows in held_out:
        out_of_fold[rows] -= solve(precision[np.ix_(rows, rows)], weights[rows], assume_a="pos")
    weights = np.append(weights, weights @ covariance.features(job.x))
    return covariance.predictor(job.x * covariance.inverse_lengths, weights), out_of_fold


def _approximate(
    job: Job, covariance: _Covariance, held_out: list[Ints]
) -> tuple[Predictor, Floats]:
    """Return the same as `_exact`, with kernels at only some of the rows."""
    scaled, shape = job.x * covariance.inverse_lengths, covariance.shape
    centres = scaled[np.random.default_rng(job.seed).choice(len(scaled), _CENTRES, replace=False)]
    prior = np.eye(_CENTRES + len(covariance.trend_sizes))
    prior[:_CENTRES, :_CENTRES] = kernel_matrix(centres, centres, shape)

    def basis(rows: Ints) -> Floats:
        kernels = kernel_matrix(scaled[rows], centres, shape)
        return np.hstack([kernels, covariance.features(job.x[rows])])

    # A group's rows repeat its noise, so each counts for less than a row on its own.
    variances = covariance.noise + covariance.group_noise * np.bincount(job.groups)[job.groups]
    weights, out_of_fold = _project(basis, prior, job.y, variances, held_out)
    return covariance.predictor(centres, weights), out_of_fold


def _project(
    basis: Callable[[Ints], Floats],
    prior: Floats,
    y: Floats,
    variances: Floats,
    held_out: list[Ints],
) -> tuple[Floats, Floats]:
    """Return subset-of-regressors weights and out-of-fold predictions, in linear memory."""
    folds = [np.array_split(rows, -(-len(rows) // 2_000)) for rows in held_out]
    grams, moments = np.zeros((len(held_out), *prior.shape)), np.zeros((len(held_out), len(prior)))
    for gram, moment, parts in zip(grams, moments, folds, strict=True):
        for rows in parts:
            weighted = basis(rows) * variances[rows, None] ** -0.5
            gram += weighted.T @ weighted
            moment += weighted.T @ (y[rows] * variances[rows] ** -0.5)
    whole_gram, whole_moment = grams.sum(axis=0) + prior, moments.sum(axis=0)
    whole_gram.flat[:: len(prior) + 1] *= 1.0 + 1e-10  # repeated rows make repeated centres
    out_of_fold = np.empty(len(y))
    for gram, moment, parts in zip(grams, moments, folds, strict=True):
        weights = cho_solve(cho_factor(whole_gram - gram), whole_moment - moment)
        for rows in parts:
            out_of_fold[rows] = basis(rows) @ weights
    return cho_solve(cho_factor(whole_gram), whole_moment), out_of_fold
