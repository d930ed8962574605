"""A tanh network with Bayesian regularisation (MacKay; Foresee and Hagan)."""

from collections.abc import Sequence
from dataclasses import dataclass

from rockcore.models.family import Family, Fit, Job
from rockcore.models.networks.least_squares import Trained
from rockcore.models.networks.marquardt import levenberg_marquardt
from rockcore.models.networks.tanh_family import Stack, fit_networks

_MOST_WEIGHTS = 160  # by default; an epoch's cost grows with their square


@dataclass(eq=False, repr=False)
class BRRegressor(Family):
    """Levenberg-Marquardt that sets its own weight penalty, and so needs no validation rows.

    Parameters
    ----------
    hidden_units : int or None
        By default, as many as the rows can support.
    epochs : int
        The most passes over the rows.
    mu : float
        The damping at the start.
    alpha, warm_up : float or int
        The penalty starts at `alpha`, above 0, and stays there for `warm_up` epochs. Judged
        from the first epoch, as published, all that is not yet fitted counts as noise, and the
        network often shrinks to a straight line.
    tolerance : float
        Stop when three steps running each lower the objective by less than this share.
    random_state : int or None
        Decides every random draw.
    """

    hidden_units: int | None = None
    epochs: int = 100
    mu: float = 0.005
    alpha: float = 0.1
    warm_up: int = 15
    tolerance: float = 1e-3
    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return fit_networks(jobs, _train, jacobian=True, units=_units)


def _units(job: Job) -> int:
    if job.settings["hidden_units"] is not None:
        return job.settings["hidden_units"]
    rows, unit_weights = len(job.y), job.x.shape[1] + 2
    supported = min(max(rows // (3 * unit_weights), 4), 10)
    return min(supported, max(_MOST_WEIGHTS // unit_weights, 2))


def _train(stack: Stack) -> list[Trained]:
    mu, alpha = stack.setting("mu"), stack.setting("alpha")
    return levenberg_marquardt(
        stack.networks, stack.weights, mu, alpha, stack.schedule, evidence=True
    )
