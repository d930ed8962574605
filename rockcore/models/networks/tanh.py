"""Networks of one tanh layer, ŷ = vᵀtanh(Wx + b) + c, as a batch of least-squares problems.

A network's weights are one vector: each unit's row of W with its b, then v, then c.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from rockcore.arrays import Floats
from rockcore.models.networks.problems import take
from rockcore.models.networks.stack import Rows
from rockcore.models.predictors import Dense


def weight_count(inputs: int, units: int) -> int:
    return units * (inputs + 2) + 1


def nguyen_widrow(x: Floats, units: int, rng: np.random.Generator) -> Floats:
    """Starting weights that spread the units' active regions over the range of `x`."""
    reach = 0.7 * units ** (1 / x.shape[1])
    slopes = rng.uniform(-1, 1, (units, x.shape[1]))
    slopes *= reach / np.linalg.norm(slopes, axis=1, keepdims=True)
    biases = reach * np.linspace(-1, 1, units) * np.sign(slopes[:, 0])
    low, high = x.min(axis=0), x.max(axis=0)
    slopes /= np.where(high > low, (high - low) / 2, np.inf)
    layer = np.column_stack([slopes, biases - slopes @ (high + low) / 2])
    return np.concatenate([layer.ravel(), rng.uniform(-0.5, 0.5, units + 1)])


def to_dense(weights: Floats, units: int) -> Dense:
    layer, output = weights[: -units - 1].reshape(units, -1), weights[-units - 1 :]
    return Dense(
        [layer[:, :-1].T.copy(), output[:-1, None].copy()],
        [layer[:, -1].copy(), output[-1:].copy()],
        "tanh",
    )


@dataclass(frozen=True)
class TanhNetworks:
    """`x` is (network, input, row). Its last input, the biases', is 1, and 0 on padding."""

    x: Tensor
    y: Tensor
    units: int

    @classmethod
    def on(cls, rows: Rows, units: int) -> Self:
        return cls(torch.cat([rows.x.mT, rows.mask[:, None]], 1), rows.y, units)

    def rows(self) -> Tensor:
        return self.x[:, -1].sum(1)

    def take(self, places: Tensor) -> "TanhNetworks":
        x, y = take(places, self.x, self.y)
        return TanhNetworks(x, y, self.units)

    def residuals(self, weights: Tensor) -> Tensor:
        return self._forward(weights)[0]

    def linearise(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        residuals, active = self._forward(weights)
        jacobian = weights.new_empty(*weights.shape, self.y.shape[1])
        layer = jacobian[:, : -self.units - 1].unflatten(1, (self.units, -1))
        torch.mul(self._slopes(weights, active)[:, :, None], self.x[:, None], out=layer)
        jacobian[:, -self.units - 1 : -1] = active
        jacobian[:, -1] = self.x[:, -1]
        return residuals, jacobian

    def descent(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        residuals, active = self._forward(weights)
        errors = residuals[:, None]
        layer = self._slopes(weights, active).mul_(errors) @ self.x.mT
        parts = layer.flatten(1), (active * errors).sum(2), errors.sum(2)
        return residuals, torch.cat(parts, 1)

    def _forward(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        layer, output, level = weights.tensor_split((-self.units - 1, -1), 1)
        active = layer.unflatten(1, (self.units, -1)) @ self.x
        np.tanh(active.numpy(), out=active.numpy())  # several times as fast as torch's in float64
        return self.y - (output[:, None] @ active)[:, 0] - level * self.x[:, -1], active

    def _slopes(self, weights: Tensor, active: Tensor) -> Tensor:
        """∂ŷ/∂b, which is v·(1 − a²)."""
        output = weights[:, -self.units - 1 : -1, None]
        return torch.addcmul(output, output * active, active, value=-1.0)
