"""A tanh network trained by Levenberg-Marquardt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from optuna.distributions import FloatDistribution

from rockcore.models.family import Family, Fit, Job
from rockcore.models.networks.least_squares import Trained
from rockcore.models.networks.marquardt import levenberg_marquardt
from rockcore.models.networks.tanh_family import Stack, fit_networks


@dataclass(eq=False, repr=False)
class LMRegressor(Family):
    """One hidden layer, stopped early on validation rows, as MATLAB's `trainlm` is.

    Parameters
    ----------
    hidden_units : int
        Units in the hidden layer.
    epochs : int
        The most passes over the rows.
    mu, mu_decrease, mu_increase : float
        The damping at the start, and its factors after a step is taken or refused. MATLAB's
        0.001, 0.1 and 10 have more steps refused, and so take longer.
    reg : float
        Minimise (1 − reg)·mean(e²) + reg·mean(w²), with 0 ≤ reg < 1.
    validation_share, patience : float or int
        Set this share of the rows aside, in whole groups if there are 12 or more, and keep the
        weights that are best on them. Stop after `patience` steps without better. At a share of
        0, all rows train.
    tolerance : float
        Stop when three steps running each lower the objective by less than this share.
    random_state : int or None
        Decides every random draw.
    """

    space: ClassVar = {"reg": FloatDistribution(0.003, 0.5, log=True)}
    trials = 4

    hidden_units: int = 15
    epochs: int = 1000
    mu: float = 3.0
    mu_decrease: float = 0.3
    mu_increase: float = 5.0
    reg: float = 0.1
    validation_share: float = 0.15
    patience: int = 6
    tolerance: float = 0.01
    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return fit_networks(jobs, _train, jacobian=True)


def _train(stack: Stack) -> list[Trained]:
    mu, alpha = stack.setting("mu"), stack.penalty()
    return levenberg_marquardt(
        stack.networks, stack.weights, mu, alpha, stack.schedule, stack.validation
    )
