"""Tuning a Gaussian process: its lengths and variances of greatest posterior density."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rockcore.common.arrays import Floats
from rockcore.models.family import Job
from rockcore.models.predictors.kernel import squared_distances
from rockcore.models.solvers.trend import Trend

# The likelihood is summed over blocks of this size, which makes its cost linear in rows.
_BLOCK_ROWS, _MOST_BLOCKS = 300, 4
# Each variance's prior: its usual value, and the standard deviation of its logarithm.
_PRIORS = {
    "signal": (1.0, 1.5),
    "noise": (0.2, 2.0),
    "group": (0.05, 2.0),
    "line": (0.5, 1.5),
    "ramps": (0.2, 1.5),
}
_BELOW_PRIOR, _ABOVE_PRIOR = 7.0, 5.0  # how far a logarithm may go
_LONGEST_STEP = 1.5
_LEAST_GAIN = 0.1  # in log density; a step that promises less is the last


class Objective(NamedTuple):
    """A negative log density, its gradient, and the average information in place of its Hessian."""

    value: float
    gradient: Floats
    information: Floats


@dataclass(frozen=True)
class Hyperparameters:
    """The logarithms of the inverse lengths, and then of the variances in `names`."""

    logs: Floats
    names: list[str]

    @property
    def inverse_lengths(self) -> Floats:
        return np.exp(self.logs[: -len(self.names)])

    @property
    def variances(self) -> dict[str, float]:
        return dict(zip(self.names, np.exp(self.logs[-len(self.names) :]).tolist(), strict=True))


def tune(
    job: Job, trend: Trend | None, steps: int, start: Hyperparameters | None = None
) -> Hyperparameters:
    """Maximise the posterior by Newton's method, from `start` or else from the prior's mode."""
    names = ["signal", "noise"]
    names += ["group"] if job.settings["group_noise"] else []
    names += ["line", "ramps"] if trend else []
    prior_mean, prior_precision = _prior(job, names)
    blocks = [(block, _fixed_covariances(block, trend)) for block in _blocks(job)]

    def objective(logs: Floats) -> Objective:
        pull = prior_precision @ (logs - prior_mean)
        terms = [Objective(0.5 * float((logs - prior_mean) @ pull), pull, prior_precision)]
        terms += [
            negative_log_likelihood(logs, block.x, block.y, job.settings["shape"], parts)
            for block, parts in blocks
        ]
        return Objective._make(sum(parts) for parts in zip(*terms, strict=True))

    best, least = prior_mean if start is None else start.logs, np.inf
    step: Floats = np.zeros(len(best))
    for _ in range(steps):
        logs = (best + step).clip(prior_mean - _BELOW_PRIOR, prior_mean + _ABOVE_PRIOR)
        try:
            here = objective(logs)
        except np.linalg.LinAlgError:
            if least == np.inf:  # there is no sound point to step back to
                raise
            here = None
        if here is None or not here.value < least:
            step *= 0.3
            continue
        best, least = logs, here.value
        step = -np.linalg.solve(here.information, here.gradient).astype(np.float64)
        promised = -0.5 * step @ here.gradient
        step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        if promised < _LEAST_GAIN:
            break
    found = (best + step).clip(prior_mean - _BELOW_PRIOR, prior_mean + _ABOVE_PRIOR)
    return Hyperparameters(found, names)


def negative_log_likelihood(
    logs: Floats, x: Floats, y: Floats, shape: str, parts: list[Floats]
) -> Objective:
    """Return the negative log marginal likelihood and its derivatives by `logs`.

    `logs` are those of the inverse lengths, the signal, the noise and the parts' scales.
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
    precision, log_determinant = invert(covariance, noise)
    weights = precision @ y
    slope = precision - np.outer(weights, weights)
    pull = slope * steepness
    lengths = signal * (np.einsum("ij,ij->j", z, pull @ z) - pull.sum(axis=1) @ z**2)
    traces = [np.vdot(slope, smooth), np.trace(slope), *(np.vdot(slope, part) for part in parts)]

    # The covariance's derivative by each logarithm, times the weights (Gilmour et al., 1995).
    weighted = z * weights[:, None]
    by_lengths = 2 * z * (steepness @ weighted) - steepness @ (z * weighted)
    by_lengths -= z**2 * (steepness @ weights)[:, None]
    by_variances = np.column_stack([smooth @ weights, weights, *(part @ weights for part in parts)])
    derivatives = np.hstack([signal * by_lengths, variances * by_variances])
    return Objective(
        0.5 * float(y @ weights + log_determinant),
        np.append(lengths, 0.5 * variances * traces),
        0.5 * derivatives.T @ (precision @ derivatives),
    )


def invert(covariance: Floats, noise: float) -> tuple[Floats, float]:
    """Return the inverse and log determinant of covariance + noise·I, overwriting it.

    Raises LinAlgError unless that is finite and positive definite.
    """
    covariance.flat[:: len(covariance) + 1] += noise
    factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    # Some builds of LAPACK report success on a matrix that holds NaN.
    if failed or not np.isfinite(log_determinant := 2.0 * np.log(factor.diagonal()).sum()):
        raise np.linalg.LinAlgError("its covariance matrix is not positive definite")
    lower, failed = lapack.dpotri(factor, lower=True, overwrite_c=True)
    if failed:
        raise np.linalg.LinAlgError("its covariance matrix is singular")
    inverse = np.add(lower, lower.T, order="C")  # as the matrices that it is summed with are
    inverse.flat[:: len(inverse) + 1] *= 0.5
    return inverse, log_determinant


def _blocks(job: Job) -> list[Job]:
    rng = np.random.default_rng(job.seed)
    rows = rng.permutation(len(job.y))[: _BLOCK_ROWS * _MOST_BLOCKS]
    # Neighbours tell most about lengths and noise, so a block holds whole groups.
    rows = rows[np.argsort(rng.permutation(job.groups.max() + 1)[job.groups[rows]], kind="stable")]
    return [job.on(part) for part in np.array_split(rows, -(-len(rows) // _BLOCK_ROWS))]


def _fixed_covariances(block: Job, trend: Trend | None) -> list[Floats]:
    parts = [1.0 * (block.groups[:, None] == block.groups)] if block.settings["group_noise"] else []
    return parts + [
        features @ features.T for features in (trend.features(block.x) if trend else [])
    ]


def _prior(job: Job, names: list[str]) -> tuple[Floats, Floats]:
    """Return the mean and the precision of the logarithms."""
    inputs, spreads = job.x.shape[1], job.x.std(axis=0)
    level = -np.log(np.sqrt(inputs) * np.where(spreads > 0, spreads, 1.0))
    usual, prior_sd = np.array([_PRIORS[name] for name in names]).T
    covariance = np.diag(np.append([job.settings["length_spread"]] * inputs, prior_sd) ** 2)
    covariance[:inputs, :inputs] += 1.0  # the lengths may move together more freely than apart
    return np.append(level, np.log(usual)), np.linalg.inv(covariance)
