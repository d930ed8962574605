"""A recurrent network that reads a row's inputs as a sequence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from optuna.distributions import CategoricalDistribution

from rockcore.models.networks.adam_family import LEARNING_RATES, AdamFamily
from rockcore.models.networks.recurrent import Recurrent


@dataclass(kw_only=True, eq=False, repr=False)
class LSTMRegressor(AdamFamily):
    """One LSTM layer. The training settings are those of `AdamFamily`.

    Parameters
    ----------
    width : int
        Units in the layer. The work grows with its square, so the search keeps it narrow.
    batch_size : int
        As in `AdamFamily`.
    patience : int
        As in `AdamFamily`.
    """

    width: int = 16
    # What matters may lie early in the sequence, and takes many steps to reach the end.
    batch_size: int = 64
    patience: int = 25

    space: ClassVar = {
        "width": CategoricalDistribution((8, 16, 32)),
        "learning_rate": LEARNING_RATES,
    }
    trials: ClassVar[int] = 3
    stored_as = "Recurrent"

    @classmethod
    def architecture(cls, settings: Mapping[str, Any]) -> Recurrent:
        return Recurrent(settings["width"])
