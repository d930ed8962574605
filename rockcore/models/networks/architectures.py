"""The perceptron and the convolutional network, as Adam trains them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rockcore.common.arrays import Floats
from rockcore.models.networks.layers import Dropout, Weights, dense, draw_dense


@dataclass(frozen=True)
class Perceptron:
    """Dense ReLU layers of the given sizes, and a linear head."""

    sizes: tuple[int, ...]

    def draw(self, inputs: int, rng: np.random.Generator) -> dict[str, Floats]:
        weights: dict[str, Any] = {}
        for layer, (before, after) in enumerate(pairwise((inputs, *self.sizes, 1))):
            weights |= draw_dense(str(layer), before, after, rng)
        return weights

    def forward(self, weights: Weights, x: Tensor, drop: Dropout) -> Tensor:
        for layer in range(len(self.sizes)):
            x = drop(dense(weights, str(layer), x).relu_())
        return dense(weights, str(len(self.sizes)), x)

    def floats_per_row(self, inputs: int) -> int:
        return inputs + 3 * sum(self.sizes)


@dataclass(frozen=True)
class Convolution:
    """Convolution along the inputs, ReLU, max pooling in pairs, a dense ReLU layer and a head.

    Zeros pad both ends. Without them, pooling would blur which of a few inputs is which.
    """

    width: int
    kernel: int
    dense_width: int

    def pairs(self, inputs: int) -> int:
        return (inputs + self.kernel) // 2

    def draw(self, inputs: int, rng: np.random.Generator) -> dict[str, Floats]:
        return (
            draw_dense("filters", self.kernel, self.width, rng)
            | draw_dense("hidden", self.width * self.pairs(inputs), self.dense_width, rng)
            | draw_dense("head", self.dense_width, 1, rng)
        )

    def forward(self, weights: Weights, x: Tensor, drop: Dropout) -> Tensor:
        networks, inputs, rows = x.shape
        x = torch.nn.functional.pad(x, (0, 0, self.kernel - 1, 2 * self.pairs(inputs) - inputs))
        spans = x.unfold(1, self.kernel + 1, 2).permute(0, 3, 1, 2).flatten(2)
        first, second = spans[:, :-1], spans[:, 1:]
        # max(a, b) = a + relu(b − a), whose gradient is far cheaper than that of a maximum.
        excess = torch.bmm(weights["filters.weight"], second - first).relu_()
        pooled = dense(weights, "filters", first).add_(excess).relu_().view(networks, -1, rows)
        return dense(weights, "head", drop(dense(weights, "hidden", pooled).relu_()))

    def floats_per_row(self, inputs: int) -> int:
        return 4 * self.width * self.pairs(inputs) + 3 * self.dense_width
