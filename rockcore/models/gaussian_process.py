"""A Gaussian process with a length for each input, a trend, and noise that a group's rows share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve
from scipy.optimize import minimize

from rockcore.arrays import Floats, Ints
from rockcore.errors import BadInput
from rockcore.models.family import Family, Fit, Job, Variant
from rockcore.models.predictors import Kernel
from rockcore.models.predictors.kernel import kernel_matrix, squared_distances
from rockcore.models.trend import Trend

# The likelihood is summed over blocks of this size, which makes its cost linear in rows.
_BLOCK_ROWS, _MOST_BLOCKS = 300, 4
_MOST_EXACT_ROWS = 2_000
_CENTRES = 600
# Each variance's prior: its usual value, and the spread of its logarithm.
_PRIORS = {
    "signal": (1.0, 1.5),
    "noise": (0.2, 2.0),
    "group": (0.05, 2.0),
    "line": (0.5, 1.5),
    "ramps": (0.2, 1.5),
}


@dataclass(eq=False, repr=False)
class GaussianProcessRegressor(Family):
    """Tuned by its marginal likelihood under log-normal priors.

    Parameters
    ----------
    shape
        The kernel: "matern" (ν = 3/2), or the rougher "exponential".
    trend
        Add a line, and a broken line for each input.
    group_noise
        Let a group's rows share an offset that no input explains.
    steps
        Most evaluations of the likelihood.
    length_spread
        Prior spread of the log lengths about their common level. Smaller treats inputs alike.
    """

    variants = (
        Variant(0.5, {"shape": "exponential"}),
        Variant(0.0, {"trend": False}),
        Variant(0.5, {"group_noise": False}),
    )
    more_variants = (
        Variant(1.0, {"shape": "exponential"}),
        Variant(0.5, {"trend": False}),
        Variant(0.0),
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
        return [_fit(job) for job in jobs]

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return cls.fit_jobs(jobs)


def negative_log_likelihood(
    logs: Floats, x: Floats, y: Floats, shape: str, parts: list[Floats]
) -> tuple[float, Floats]:
    """And its gradient, in logs of the inverse lengths, the signal, the noise and parts' scales.

    `parts` are further covariance matrices, each known but for its scale.
    """
    z = x * np.exp(logs[: x.shape[1]])
    signal, noise, *scales = variances = np.exp(logs[x.shape[1] :])
    distances = np.sqrt(squared_distances(z, z))
    decay = np.exp(-distances)
    # `steepness` is the kernel's slope over the distance.
    if shape == "matern":
        smooth, steepness = decay * (1.0 + distances), decay
    else:
        smooth, steepness = decay, decay / np.where(distances > 1e-6, distances, np.inf)
    covariance = signal * smooth
    for scale, part in zip(scales, parts, strict=True):
        covariance += scale * part
    precision, log_determinant = _invert(covariance, noise)
    weights = precision @ y
    slope = precision - np.outer(weights, weights)
    pull = slope * steepness
    lengths = signal * (np.einsum("ij,ij->j", z, pull @ z) - pull.sum(axis=1) @ z**2)
    traces = [np.vdot(slope, smooth), np.trace(slope), *(np.vdot(slope, part) for part in parts)]
    return 0.5 * float(y @ weights + log_determinant), np.append(lengths, 0.5 * variances * traces)


def _invert(covariance: Floats, noise: float) -> tuple[Floats, float]:
    """The inverse and log determinant of covariance + noise·I, overwriting it."""
    covariance.flat[:: len(covariance) + 1] += noise
    factor, _ = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    log_determinant = 2.0 * np.log(factor.diagonal()).sum()
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    inverse.flat[:: len(inverse) + 1] *= 0.5
    return inverse, log_determinant


def _tune(job: Job, trend: Trend | None) -> tuple[Floats, dict[str, float]]:
    """The inverse lengths, and the variances by name."""
    rng = np.random.default_rng(job.seed)
    rows = rng.permutation(len(job.y))[: _BLOCK_ROWS * _MOST_BLOCKS]
    # Neighbours tell most about lengths and noise, so a block holds whole groups.
    rows = rows[np.argsort(rng.permutation(job.groups.max() + 1)[job.groups[rows]], kind="stable")]
    blocks = [job.on(part) for part in np.array_split(rows, -(-len(rows) // _BLOCK_ROWS))]
    shares_noise = bool(job.settings["group_noise"])
    names = ["signal", "noise", *["group"] * shares_noise, *["line", "ramps"] * bool(trend)]
    parts = [
        [1.0 * (block.groups[:, None] == block.groups)] * shares_noise
        + [each @ each.T for each in (trend.features(block.x) if trend else [])]
        for block in blocks
    ]

    inputs, spreads = job.x.shape[1], job.x.std(axis=0)
    level = -np.log(np.sqrt(inputs) * np.where(spreads > 0, spreads, 1.0))
    usual, doubts = np.array([_PRIORS[name] for name in names]).T
    expected = np.append(level, np.log(usual))
    # The lengths may move together more freely than apart.
    prior = np.diag(np.append([job.settings["length_spread"]] * inputs, doubts) ** 2)
    prior[:inputs, :inputs] += 1.0
    prior_precision = np.linalg.inv(prior)

    def objective(logs: Floats) -> tuple[float, Floats]:
        gradient = prior_precision @ (logs - expected)
        value = 0.5 * (logs - expected) @ gradient
        for block, own in zip(blocks, parts, strict=True):
            part, slope = negative_log_likelihood(
                logs, block.x, block.y, job.settings["shape"], own
            )
            value, gradient = value + part, gradient + slope
        return value / len(rows), gradient / len(rows)

    bounds = [(centre - 7.0, centre + 5.0) for centre in expected]
    options = {"maxfun": job.settings["steps"], "ftol": 1e-4}
    found = np.exp(
        minimize(objective, expected, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    )
    return found[:inputs], dict(zip(names, found[inputs:].tolist(), strict=True))


def _fit(job: Job) -> Fit:
    if (shape := job.settings["shape"]) not in ("matern", "exponential"):
        raise BadInput(f"shape is {shape!r}. Give matern or exponential.")
    trend = Trend.fit(job.x) if job.settings["trend"] else None
    inverse_lengths, variances = _tune(job, trend)
    details: dict[str, Any] = {f"{name}_variance": value for name, value in variances.items()}
    # From here on, variances are in units of the signal's.
    noise, shared, line, ramps = (
        variances.get(name, 0.0) / variances["signal"] for name in list(_PRIORS)[1:]
    )
    sizes = (
        np.repeat([line, ramps], [len(each) for each in trend.centres]) ** 0.5
        if trend
        else np.empty(0)
    )

    def features(x: Floats) -> Floats:
        return np.hstack(trend.features(x)) * sizes if trend else x[:, :0]

    centres = job.x * inverse_lengths
    held = [np.flatnonzero(job.folds == fold) for fold in np.unique(job.folds)]
    if len(centres) <= _MOST_EXACT_ROWS:
        own = features(job.x)
        covariance = kernel_matrix(centres, centres, shape) + own @ own.T
        covariance[job.groups[:, None] == job.groups] += shared
        precision, _ = _invert(covariance, noise)
        weights, out_of_fold = precision @ job.y, job.y.copy()
        for rows in held:
            out_of_fold[rows] -= solve(precision[np.ix_(rows, rows)], weights[rows], assume_a="pos")
        weights = np.append(weights, weights @ own)
    else:
        centres = centres[
            np.random.default_rng(job.seed).choice(len(centres), _CENTRES, replace=False)
        ]
        prior = np.eye(_CENTRES + len(sizes))
        prior[:_CENTRES, :_CENTRES] = kernel_matrix(centres, centres, shape)

        def basis(rows: Ints) -> Floats:
            return np.hstack(
                [
                    kernel_matrix(job.x[rows] * inverse_lengths, centres, shape),
                    features(job.x[rows]),
                ]
            )

        # A group's rows repeat its noise, so each counts for less than a row on its own.
        weights, out_of_fold = _project(
            basis, prior, job.y, noise + shared * np.bincount(job.groups)[job.groups], held
        )
        details["note"] = f"approximated with {_CENTRES} of the rows as centres"
    bumps = Kernel(centres, inverse_lengths, weights[: len(centres)], 0.0, shape)
    return Fit(
        trend.added_to(bumps, weights[len(centres) :] * sizes) if trend else bumps,
        details,
        out_of_fold,
    )


def _project(
    basis: Callable[[Ints], Floats], prior: Floats, y: Floats, variances: Floats, held: list[Ints]
) -> tuple[Floats, Floats]:
    """Subset-of-regressors weights and out-of-fold predictions, in memory linear in rows."""
    folds = [np.array_split(rows, -(-len(rows) // 2_000)) for rows in held]
    grams, moments = np.zeros((len(held), *prior.shape)), np.zeros((len(held), len(prior)))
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
