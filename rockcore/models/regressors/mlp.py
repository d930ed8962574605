"""A multilayer perceptron."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from optuna.distributions import CategoricalDistribution, IntDistribution

from rockcore.models.networks.adam_family import LEARNING_RATES, AdamFamily
from rockcore.models.networks.architectures import Perceptron
from rockcore.models.networks.training_state import Singles
from rockcore.models.predictors import Dense


@dataclass(kw_only=True, eq=False, repr=False)
class MLPRegressor(AdamFamily):
    """Dense ReLU layers. The training settings are those of `AdamFamily`.

    Parameters
    ----------
    width, layers : int
        Units in each hidden layer, and how many such layers.
    sizes : Sequence[int] or None
        Each layer's own width, such as (64, 32), in place of `width` and `layers`.
    epochs : int
        As in `AdamFamily`.
    patience : int
        As in `AdamFamily`.
    most_rows_seen : int or None
        As in `AdamFamily`.
    """

    width: int = 32
    layers: int = 2
    sizes: Sequence[int] | None = None
    epochs: int = 200
    patience: int = 20
    most_rows_seen: int | None = 2_000_000

    space: ClassVar = {
        "width": CategoricalDistribution((8, 32, 128)),
        "layers": IntDistribution(1, 3),
        "learning_rate": LEARNING_RATES,
    }
    trials: ClassVar[int] = 4

    @classmethod
    def architecture(cls, settings: Mapping[str, Any]) -> Perceptron:
        sizes = settings["sizes"]
        return Perceptron((settings["width"],) * settings["layers"] if sizes is None else (*sizes,))

    @classmethod
    def predictor(cls, architecture: Perceptron, weights: dict[str, Singles]) -> Dense:
        layers = range(len(architecture.sizes) + 1)
        return Dense(
            [weights[f"{layer}.weight"].T.astype(float, order="C") for layer in layers],
            [weights[f"{layer}.bias"][:, 0].astype(float) for layer in layers],
            "relu",
        )
