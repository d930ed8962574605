"""A tanh network trained by scaled conjugate gradient (Møller)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from optuna.distributions import FloatDistribution

from rockcore.models.family import Family, Fit, Job
from rockcore.models.networks.conjugate_gradient import scaled_conjugate_gradient
from rockcore.models.networks.least_squares import Trained
from rockcore.models.networks.tanh_family import Stack, fit_networks


@dataclass(eq=False, repr=False)
class SCGRegressor(Family):
    """One hidden layer, stopped early on validation rows, as MATLAB's `trainscg` is.

    Parameters
    ----------
    hidden_units : int
        Units in the hidden layer.
    epochs : int
        The most passes over the rows.
    sigma : float
        The length of the probe that measures curvature.
    damping : float
        Møller's λ at the start.
    reg, validation_share, patience, tolerance : float or int
        As in `LMRegressor`.
    random_state : int or None
        Decides every random draw.
    """

    space: ClassVar = {"reg": FloatDistribution(0.003, 0.5, log=True)}
    trials = 4

    hidden_units: int = 15
    epochs: int = 1000
    sigma: float = 5e-5
    damping: float = 5e-7
    reg: float = 0.1
    validation_share: float = 0.15
    patience: int = 20
    tolerance: float = 1e-4
    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return fit_networks(jobs, _train, jacobian=False)


def _train(stack: Stack) -> list[Trained]:
    return scaled_conjugate_gradient(
        stack.networks,
        stack.weights,
        stack.setting("sigma"),
        stack.setting("damping"),
        stack.penalty(),
        replace(stack.schedule, least_gradient=1e-6),
        stack.validation,
    )
