"""A batch of least-squares problems for a trainer to solve, and the rules for stopping."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.errors import BadInput

_CALM_STEPS = 3


class Problems(Protocol):
    """Problems of one shape, in float64. Weights are (problem, weight).

    Residuals e = y − ŷ are (problem, row). They and the Jacobian J = ∂ŷ/∂w are 0 on padding.
    """

    def rows(self) -> Floats:
        """Return how many real rows each problem has."""

    def residuals(self, weights: Floats) -> Floats:
        """Return the residuals e."""

    def linearise(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the residuals e, and the Jacobian Jᵀ as (problem, weight, row)."""

    def descent(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the residuals e, and Jᵀe, which points downhill."""

    def take(self, places: Ints) -> Self:
        """Return only the problems at these places, which ascend."""


def take(places: Ints, *arrays: Floats) -> list[Floats]:
    """Return each array with only the problems at these places."""
    return [array[places] for array in arrays]


@dataclass(frozen=True)
class Schedule:
    """How a batch is trained. A problem stops at the first limit that it meets.

    Attributes
    ----------
    patience
        Stop after this many steps in a row without a better validation error.
    tolerance
        Stop when three steps in a row each lower the objective by less than this share of it.
    warm_up
        Epochs in which only `epochs` can stop it.
    mu_decrease, mu_increase
        Levenberg-Marquardt multiplies its damping by these after a step is taken or refused.
    """

    epochs: int = 1000
    patience: int = 6
    tolerance: float = 0.0
    least_gradient: float = 1e-7
    warm_up: int = 0
    mu_decrease: float = 0.1
    mu_increase: float = 10.0
    most_mu: float = 1e10

    def __post_init__(self) -> None:
        if not self.mu_increase > 1:
            raise BadInput(f"mu_increase is {self.mu_increase}. Give a factor above 1.")


@dataclass(frozen=True)
class Trained:
    """One problem's weights: the last, or with validation rows the best on those.

    The curves are mean squared errors from the start to the last epoch. `tuned` has what the
    trainer found out for itself.
    """

    weights: Floats
    losses: Floats
    validation_losses: Floats
    tuned: dict[str, float]


class Progress:
    """Each problem's history and stopping state, while finished problems leave the batch."""

    def __init__(
        self, problems: Problems, weights: Floats, schedule: Schedule, validation: Problems | None
    ) -> None:
        self._schedule, self._validation = schedule, validation
        self._going = np.arange(len(weights))
        self._stalled, self._calm = np.zeros((2, len(weights)), np.int64)
        self._least_error = np.full(len(weights), np.inf)
        self._rows = problems.rows()
        self._weights = weights.copy()
        self._losses: list[Floats] = []  # for each epoch, (training or validation, problem)
        self._epochs = np.zeros(len(weights), np.int64)
        self._tuned: dict[str, Floats] = {}
        self._record(weights, np.square(problems.residuals(weights)).sum(1))

    def advance(
        self, weights: Floats, squares: Floats, gain: Floats, stuck: Mask, **tuned: Floats
    ) -> Ints:
        """Record an epoch, and return the places in the batch of the problems that go on.

        `gain` is the share by which the objective fell: 0 where no step was taken. `stuck` marks
        problems that the trainer can take no further.
        """
        limits, going = self._schedule, self._going
        self._epochs[going] += 1
        for name, values in tuned.items():
            self._tuned.setdefault(name, np.zeros(len(self._rows)))[going] = values
        stepped, better = gain > 0, self._record(weights, squares)
        self._stalled[going] = stalled = np.where(better, 0, self._stalled[going] + stepped)
        self._calm[going] = calm = np.where(gain > limits.tolerance, 0, self._calm[going] + stepped)
        done = stuck | (stalled >= limits.patience) | (calm >= _CALM_STEPS)
        epoch = len(self._losses) - 1
        places = np.flatnonzero((~done | (epoch <= limits.warm_up)) & (epoch < limits.epochs))
        if epoch <= limits.warm_up:
            self._calm[going] = 0
        self._going = going[places]
        if self._validation is not None and len(places) < len(going):
            self._validation = self._validation.take(places)
        return places

    def trained(self) -> list[Trained]:
        losses = np.stack(self._losses, axis=-1)
        return [
            Trained(
                self._weights[place],
                losses[0, place, : epochs + 1],
                losses[1, place, : 0 if self._validation is None else epochs + 1],
                {name: float(values[place]) for name, values in self._tuned.items()},
            )
            for place, epochs in enumerate(self._epochs)
        ]

    def _record(self, weights: Floats, squares: Floats) -> Mask:
        """Extend the curves, keep the weights that are the best so far, and say which are."""
        going, losses = self._going, np.zeros((2, len(self._rows)))
        losses[0, going] = squares / self._rows[going]
        better = np.ones(len(going), bool)
        if self._validation is not None:
            residuals = self._validation.residuals(weights)
            losses[1, going] = errors = np.vecdot(residuals, residuals) / self._validation.rows()
            better = errors < self._least_error[going]
            self._least_error[going[better]] = errors[better]
        self._losses.append(losses)
        self._weights[going[better]] = weights[better]
        return better
