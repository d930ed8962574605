"""Fitted models as plain arrays. They load and predict without the library that fitted them."""

from rockcore.models.predictors.basic import Bag, Linear, Predictor, WithTrend
from rockcore.models.predictors.formulas import InUnits
from rockcore.models.predictors.kernel import Kernel
from rockcore.models.predictors.network import Dense, Network
from rockcore.models.predictors.probabilities import Softmax
from rockcore.models.predictors.trees import Trees

__all__ = [
    "Bag",
    "Dense",
    "InUnits",
    "Kernel",
    "Linear",
    "Network",
    "Predictor",
    "Softmax",
    "Trees",
    "WithTrend",
]
