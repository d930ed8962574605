"""A radial basis network, grown one centre at a time as MATLAB's `newrb` is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from rockcore.common.arrays import Floats
from rockcore.models.family import Family, Fit, Job
from rockcore.models.predictors import Kernel
from rockcore.models.predictors.kernel import kernel_matrix

MOST_CANDIDATES = 1_500
_HALF_HEIGHT = np.sqrt(np.log(2.0))


@dataclass(eq=False, repr=False)
class RBFRegressor(Family):
    """Gaussian basis functions, centred on the training rows that lower the error most.

    Parameters
    ----------
    spread : float
        The distance, in scaled inputs, at which a unit falls to half its height.
    goal, most_units : float or int
        Stop at this mean squared error of the scaled target, or at this many units.
    penalty : float
        Of a ridge on the units' weights. `newrb` has none, and then overlapping units can take
        huge weights that cancel only on the training rows.
    random_state : int or None
        Decides every random draw.
    """

    space: ClassVar = {
        "spread": FloatDistribution(0.8, 20.0, log=True),
        "most_units": IntDistribution(3, 60, log=True),
        "penalty": FloatDistribution(1e-3, 1.0, log=True),
    }
    trials = 6

    spread: float = 4.0
    goal: float = 1e-3
    most_units: int = 25
    penalty: float = 0.1
    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_fit(job) for job in jobs]


def _fit(job: Job) -> Fit:
    inverse_lengths = np.full(job.x.shape[1], _HALF_HEIGHT / job.settings["spread"])
    details: dict[str, Any] = {}
    sample = job
    if len(job.y) > MOST_CANDIDATES:
        sample = job.on(np.random.default_rng(job.seed).permutation(len(job.y))[:MOST_CANDIDATES])
        details["note"] = (
            f"The centres were chosen on a random {MOST_CANDIDATES:,} of {len(job.y):,} rows, "
            "and their weights fitted on all."
        )
    candidates = sample.x * inverse_lengths
    kernels = kernel_matrix(candidates, candidates, "gaussian")
    most, goal, penalty = (job.settings[name] for name in ("most_units", "goal", "penalty"))
    chosen = select_forward(kernels, sample.y, most, goal, penalty)
    centres = candidates[chosen]
    design = kernel_matrix(job.x * inverse_lengths, centres, "gaussian")
    heights, level = design.mean(axis=0), job.y.mean()
    design = np.vstack([design - heights, np.sqrt(penalty) * np.eye(len(chosen))])
    padded = np.append(job.y - level, np.zeros(len(chosen)))
    weights = np.linalg.lstsq(design, padded)[0].astype(np.float64)
    network = Kernel(
        centres, inverse_lengths, weights, float(level - heights @ weights), "gaussian"
    )
    return Fit(network, {"hidden_units": len(chosen), **details})


def select_forward(columns: Floats, y: Floats, most: int, goal: float, penalty: float) -> list[int]:
    """Pick, one by one, the column that most lowers the error of a ridge fit with an intercept.

    Only the columns' lengths and products with the error are projected, never the columns
    themselves, so a pick costs one matrix-vector product. The penalty is an extra row for each
    pick, where its column is √penalty and all others are 0.
    """
    rows, most = len(y), min(most, len(y) - 1)
    columns, errors = columns - columns.mean(axis=0), np.append(y - y.mean(), np.zeros(most))
    lengths, products = np.einsum("ij,ij->j", columns, columns) + penalty, errors[:rows] @ columns
    negligible = 1e-9 * lengths + 1e-20
    basis = np.zeros((most, rows + most))
    chosen: list[int] = []
    while len(chosen) < most and np.mean(errors[:rows] ** 2) > goal:
        gains = products**2 / np.where(lengths > negligible, lengths, np.inf)
        best = int(gains.argmax())
        if gains[best] == 0:
            break
        direction = np.zeros(rows + most)
        direction[:rows], direction[rows + len(chosen)] = columns[:, best], np.sqrt(penalty)
        for _ in range(2):  # once loses orthogonality among wide, nearly equal kernels
            direction -= (basis @ direction) @ basis
        basis[len(chosen)] = direction = direction / np.linalg.norm(direction)
        along, explained = direction[:rows] @ columns, direction @ errors
        lengths -= along**2
        lengths[best] = 0.0
        products -= explained * along
        errors -= explained * direction
        chosen.append(best)
    return chosen
