"""ε-support-vector regression with a Gaussian kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from optuna.distributions import FloatDistribution

from rockcore.common.arrays import Mask
from rockcore.models.family import Family, Fit, Job
from rockcore.models.predictors import Kernel
from rockcore.models.predictors.kernel import kernel_matrix
from rockcore.models.solvers.smo import solve_dual

_MOST_ROWS = 1_500
_TOLERANCE = 1e-3  # libsvm's
_STEPS_A_ROW = 15  # a huge C converges slowly, and is seldom the best


@dataclass(eq=False, repr=False)
class SVRRegressor(Family):
    """ε-support-vector regression with a Gaussian kernel.

    Parameters
    ----------
    C : float
        The cost of an error beyond `epsilon`.
    gamma : float
        Multiplies the squared distance between scaled inputs.
    epsilon : float
        Errors of the scaled target up to this size cost nothing.
    random_state : int or None
        Decides every random draw.
    """

    space: ClassVar = {
        "C": FloatDistribution(0.1, 1000.0, log=True),
        "gamma": FloatDistribution(0.001, 10.0, log=True),
        "epsilon": FloatDistribution(0.001, 0.3, log=True),
    }
    trials = 16

    C: float = 3.0
    gamma: float = 0.05
    epsilon: float = 0.1
    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_solve(job, [np.zeros(len(job.y), np.bool_)]) for job in jobs]

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_solve(job, job.held_out()) for job in jobs]


def _solve(job: Job, held_out: list[Mask]) -> Fit:
    """Fit a machine without each set of held-out rows, and return their mean as one machine."""
    used, details = np.arange(len(job.y)), {}
    if len(used) > _MOST_ROWS:
        used = np.random.default_rng(job.seed).choice(used, _MOST_ROWS, replace=False)
        details["note"] = f"fitted on {_MOST_ROWS:,} of the rows"
    inverse_lengths = np.full(job.x.shape[1], np.sqrt(job.settings["gamma"]))
    centres, y = job.x[used] * inverse_lengths, job.y[used]
    kernel = kernel_matrix(centres, centres, "gaussian")

    out_of_fold = np.zeros(len(job.y))
    mean_weights, mean_intercept = np.zeros(len(used)), 0.0
    for rows in held_out:
        caps = np.where(rows[used], 0.0, job.settings["C"])
        steps = _STEPS_A_ROW * len(used)
        weights, intercept = solve_dual(kernel, y, caps, job.settings["epsilon"], _TOLERANCE, steps)
        if details:
            machine = Kernel(centres, inverse_lengths, weights, intercept, "gaussian")
            out_of_fold[rows] = machine.predict(job.x[rows])
        else:
            out_of_fold[rows] = kernel[rows] @ weights + intercept
        mean_weights += weights / len(held_out)
        mean_intercept += intercept / len(held_out)
    support = mean_weights != 0
    bag = Kernel(
        centres[support], inverse_lengths, mean_weights[support], mean_intercept, "gaussian"
    )
    return Fit(bag, details, out_of_fold)
