"""The base of `mlp`, `cnn`, `lstm` and `transformer`: networks that are trained by Adam."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from optuna.distributions import FloatDistribution

from rockcore.common.errors import BadInput
from rockcore.models.family import Family, Fit, Job
from rockcore.models.networks.adam import train, whole_vectors
from rockcore.models.networks.layers import Architecture
from rockcore.models.networks.stack import fit_in_stacks
from rockcore.models.networks.training_state import Singles, TrainingState
from rockcore.models.predictors import Network, Predictor

LEARNING_RATES = FloatDistribution(1e-4, 1e-2, log=True)

_FRACTIONS = ("learning_rate", "weight_decay", "dropout", "validation_share")
_OPTIONAL = ("sizes", "most_rows_seen")
_STACK_BYTES = 16 * 2**20  # larger stacks fall out of cache


@dataclass(kw_only=True, eq=False, repr=False)
class AdamFamily(Family):
    """Networks trained by AdamW on the mean squared error.

    Parameters
    ----------
    learning_rate : float
        The size of a step.
    weight_decay : float
        How fast the weights shrink toward zero.
    dropout : float
        The share of hidden units switched off at each step.
    batch_size : int
        The most rows a step. A smaller table is one full batch; a larger, equal batches.
    epochs, patience : int
        Training ends after `epochs`, or after `patience` of them without gain on the validation
        rows. The best epoch's weights are kept.
    validation_share : float
        Of the rows, set aside in whole groups if there are 12 or more. With 0, the training rows
        are watched instead.
    most_rows_seen : int or None
        Bounds the work on large tables, by making epochs shorter and then fewer. The fit's `note`
        says when it did. None lifts the bound.
    random_state : int or None
        Decides every random draw.
    """

    stored_as: ClassVar[str]  # the architecture's name in a stored `Network`

    learning_rate: float = 1e-2
    weight_decay: float = 1e-4
    dropout: float = 0.0
    batch_size: int = 128
    epochs: int = 100
    patience: int = 15
    validation_share: float = 0.15
    most_rows_seen: int | None = 400_000
    random_state: int | None = None

    @classmethod
    def architecture(cls, settings: Mapping[str, Any]) -> Architecture:
        raise NotImplementedError

    @classmethod
    def predictor(cls, architecture: Any, weights: dict[str, Singles]) -> Predictor:
        return Network(cls.stored_as, asdict(architecture), weights)

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        for job in jobs:
            _check(job.settings)

        def shape(state: TrainingState) -> tuple[Any, ...]:
            batches = len(state.rows), state.steps, whole_vectors(state.batch_rows)
            return cls.architecture(state.settings), state.settings["dropout"], batches

        def size_bytes(state: TrainingState) -> int:
            rows = whole_vectors(max(state.batch_rows, state.validation.shape[1] // 4))
            return 4 * rows * cls.architecture(state.settings).floats_per_row(len(state.rows) - 1)

        def fit(states: list[TrainingState]) -> list[Fit]:
            architecture = cls.architecture(states[0].settings)
            return [
                Fit(cls.predictor(architecture, weights), state.details())
                for state, weights in zip(states, train(architecture, states), strict=True)
            ]

        return fit_in_stacks(
            [TrainingState(job) for job in jobs], fit, shape, size_bytes, _STACK_BYTES
        )


def _check(settings: Mapping[str, Any]) -> None:
    for name, value in settings.items():
        if name in _FRACTIONS:
            if not (isinstance(value, Real) and 0 <= float(value) < 1):
                raise BadInput(f"{name} is {value!r}. Give a number from 0 to below 1.")
        elif value is not None or name not in _OPTIONAL:
            listed = name == "sizes"
            whole = all(isinstance(size, Integral) and int(size) > 0 for size in np.ravel(value))
            if not whole or np.ndim(value) != listed:
                wanted = "a list of whole numbers" if listed else "a whole number"
                raise BadInput(f"{name} is {value!r}. Give {wanted} above 0.")
