"""The forward passes of the Adam-trained networks, for training and prediction alike."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from rockcore.arrays import Floats
from rockcore.models.networks.encoder import Encoder
from rockcore.models.networks.layers import Architecture, Dropout, Weights, dense, draw_dense


@dataclass(frozen=True)
class Perceptron:
    """Dense ReLU layers of the given sizes, and a linear head."""

    sizes: tuple[int, ...]

    def draw(self, inputs: int, rng: np.random.Generator) -> dict[str, Floats]:
        weights = {}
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

    Zeros follow the last input where it takes them to fill the last pair.
    """

    width: int
    kernel: int
    dense_width: int

    def pairs(self, inputs: int) -> int:
        return max((inputs - self.kernel) // 2 + 1, 1)

    def draw(self, inputs: int, rng: np.random.Generator) -> dict[str, Floats]:
        return (
            draw_dense("filters", self.kernel, self.width, rng)
            | draw_dense("hidden", self.width * self.pairs(inputs), self.dense_width, rng)
            | draw_dense("head", self.dense_width, 1, rng)
        )

    def forward(self, weights: Weights, x: Tensor, drop: Dropout) -> Tensor:
        networks, inputs, rows = x.shape
        x = torch.nn.functional.pad(x, (0, 0, 0, 2 * self.pairs(inputs) + self.kernel - 1 - inputs))
        spans = x.unfold(1, self.kernel + 1, 2).permute(0, 3, 1, 2).flatten(2)
        first, second = spans[:, :-1], spans[:, 1:]
        # max(a, b) = a + relu(b − a), whose gradient is far cheaper than that of a maximum.
        excess = torch.bmm(weights["filters.weight"], second - first).relu_()
        pooled = dense(weights, "filters", first).add_(excess).relu_().view(networks, -1, rows)
        return dense(weights, "head", drop(dense(weights, "hidden", pooled).relu_()))

    def floats_per_row(self, inputs: int) -> int:
        return 4 * self.width * self.pairs(inputs) + 3 * self.dense_width


@dataclass(frozen=True)
class Recurrent:
    """One LSTM layer that reads the inputs in order, and a linear head on its last state.

    `gates` has the rows of the input, forget, cell and output gates, and the columns of the
    input, the bias and the state.
    """

    width: int

    def draw(self, inputs: int, rng: np.random.Generator) -> dict[str, Floats]:
        gates = rng.uniform(-1, 1, (4 * self.width, 2 + self.width)) * self.width**-0.5
        gates[self.width : 2 * self.width, 1] += 1.0  # so that the first inputs are not forgotten
        return {"gates": gates} | draw_dense("head", self.width, 1, rng)

    def forward(self, weights: Weights, x: Tensor, drop: Dropout) -> Tensor:
        # tanh(z)/2 = σ(2z) − ½, so one sigmoid serves all four gates if cell and state are kept
        # halved. On some processors torch's sigmoid is also several times as fast as its tanh.
        doubling = x.new_ones(weights["gates"].shape[1:])
        doubling[2 * self.width : 3 * self.width] *= 2
        doubling[:, 2:] *= 2
        gates = weights["gates"] * doubling
        first, *rest = torch.stack([x, torch.ones_like(x)], 2).unbind(1)

        admit, _, news, show = torch.bmm(gates[:, :, :2], first).sigmoid_().chunk(4, 1)
        cell = admit * (news - 0.5)
        for reading in rest:
            seen = torch.cat([reading, _half_state(cell, show)], 1)
            admit, keep, news, show = torch.bmm(gates, seen).sigmoid_().chunk(4, 1)
            cell = (keep * cell).addcmul_(admit, news - 0.5)
        return dense(weights, "head", drop(2 * _half_state(cell, show)))

    def floats_per_row(self, inputs: int) -> int:
        return 10 * self.width * inputs


def _half_state(half_cell: Tensor, show: Tensor) -> Tensor:
    return show * ((4 * half_cell).sigmoid_() - 0.5)


# These names are part of the store's format.
STORED: dict[str, type[Architecture]] = {
    "Convolution": Convolution,
    "Recurrent": Recurrent,
    "Encoder": Encoder,
}
