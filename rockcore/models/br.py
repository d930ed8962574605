"""A tanh network with Bayesian regularisation (MacKay; Foresee and Hagan)."""

from collections.abc import Sequence

import torch

from rockcore.models.family import Family, Fit, Job
from rockcore.models.networks.marquardt import levenberg_marquardt
from rockcore.models.networks.problems import Trained
from rockcore.models.networks.shallow import Stack, fit_networks


class BRRegressor(Family):
    """Levenberg-Marquardt that sets its own weight penalty, and so needs no validation rows.

    Parameters
    ----------
    hidden_units
        By default, as many as the rows can support.
    mu
        The damping at the start.
    tolerance
        Stop when three steps running each lower the objective by less than this share.
    """

    def __init__(
        self,
        hidden_units: int | None = None,
        epochs: int = 100,
        mu: float = 0.005,
        tolerance: float = 1e-3,
        random_state: int | None = None,
    ) -> None:
        self.hidden_units = hidden_units
        self.epochs = epochs
        self.mu = mu
        self.tolerance = tolerance
        self.random_state = random_state

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return fit_networks(jobs, _train, jacobian=True, default_units=_units)


def _units(rows: int, inputs: int) -> int:
    return min(max(rows // (4 * (inputs + 2)), 3), 12)


def _train(stack: Stack) -> list[Trained]:
    mu = stack.setting("mu")
    alpha = torch.full_like(mu, 0.01)  # from 0, β collapses when weights outnumber rows
    return levenberg_marquardt(
        stack.networks, stack.weights, mu, alpha, stack.stopping, evidence=True
    )
