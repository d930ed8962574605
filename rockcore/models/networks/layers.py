"""What the Adam-trained architectures are made of.

Tensors are (network, feature, ..., row). With rows last, every operation runs along long
contiguous vectors, however narrow the networks are.
"""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from rockcore.common.arrays import Floats

Weights = Mapping[str, Tensor]
Dropout = Callable[[Tensor], Tensor]


class Architecture(Protocol):
    """A frozen dataclass of sizes. Networks of equal architecture can share a stack."""

    def draw(self, inputs: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Return one network's initial weights, each a matrix."""

    def forward(self, weights: Weights, x: Tensor, drop: Dropout) -> Tensor:
        """Predictions (network, 1, row) from inputs (network, input, row)."""

    def floats_per_row(self, inputs: int) -> int:
        """Roughly the working memory that a row takes in training."""


def no_dropout(x: Tensor) -> Tensor:
    """Return the activations as they are, as when predicting."""
    return x


def draw_dense(name: str, inputs: int, outputs: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Return a linear layer's first weights: uniform within ±1/√inputs, as in `torch.nn.Linear`."""
    bound = inputs**-0.5
    return {
        f"{name}.weight": rng.uniform(-bound, bound, (outputs, inputs)),
        f"{name}.bias": rng.uniform(-bound, bound, (outputs, 1)),
    }


def dense(weights: Weights, name: str, x: Tensor) -> Tensor:
    """Apply the named linear layer of every network in a stack."""
    mapped = torch.baddbmm(weights[f"{name}.bias"], weights[f"{name}.weight"], x.flatten(2))
    return mapped if x.dim() == 3 else mapped.unflatten(2, x.shape[2:])
