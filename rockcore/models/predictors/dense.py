"""A feed-forward network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.common.packing import stored

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0.0),
    "sigmoid": lambda z: 0.5 + 0.5 * np.tanh(0.5 * z),  # this form cannot overflow
}


@stored
@dataclass(frozen=True)
class Dense:
    """Layers of `x @ weights + bias`; all but the last are activated. One output is a number."""

    weights: list[Floats]
    biases: list[Floats]
    activation: str

    def predict(self, x: Floats) -> Floats:
        activate = ACTIVATIONS[self.activation]
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = activate(x @ weights + bias)
        outputs = x @ self.weights[-1] + self.biases[-1]
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs
