"""A convolutional network that reads a row's inputs as a sequence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from optuna.distributions import CategoricalDistribution

from rockcore.models.networks.adam_family import LEARNING_RATES, AdamFamily
from rockcore.models.networks.architectures import Convolution


@dataclass(kw_only=True, eq=False, repr=False)
class CNNRegressor(AdamFamily):
    """Convolution, max pooling and a dense layer. The training settings are those of `AdamFamily`.

    Parameters
    ----------
    width, kernel : int
        Filters, and the neighbouring inputs that each spans: the order of the inputs matters.
    dense_width : int
        Units in the dense layer.
    """

    width: int = 16
    kernel: int = 2
    dense_width: int = 32

    space: ClassVar = {
        "width": CategoricalDistribution((8, 16, 128)),
        "learning_rate": LEARNING_RATES,
    }
    trials: ClassVar[int] = 3
    stored_as = "Convolution"

    @classmethod
    def architecture(cls, settings: Mapping[str, Any]) -> Convolution:
        return Convolution(settings["width"], settings["kernel"], settings["dense_width"])
