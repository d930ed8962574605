"""Networks of one tanh layer, ŷ = vᵀtanh(Wx + b) + c, as a batch of least-squares problems.

A network's weights are one vector: each unit's row of W with its b, then v, then c.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from rockcore.common.arrays import Floats, Ints
from rockcore.models.family import Job
from rockcore.models.networks.stack import padded_length
from rockcore.models.predictors import Dense


def weight_count(inputs: int, units: int) -> int:
    """Return the number of weights and biases in one network."""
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
    """Return one network's flat weights as a predictor."""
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
    def on(cls, jobs: Sequence[Job], units: int) -> Self:
        """Return a network for each job, with its rows padded by zeros to a common length."""
        length = padded_length(max(len(job.y) for job in jobs))
        x, y = np.zeros((len(jobs), jobs[0].x.shape[1] + 1, length)), np.zeros((len(jobs), length))
        for place, job in enumerate(jobs):
            real = slice(len(job.y))
            x[place, :-1, real], x[place, -1, real], y[place, real] = job.x.T, 1.0, job.y
        return cls(torch.tensor(x), torch.tensor(y), units)

    def rows(self) -> Floats:
        return self.x[:, -1].sum(1).numpy()

    def take(self, places: Ints) -> "TanhNetworks":
        if len(places) == len(self.y):
            return self
        index = torch.from_numpy(places)
        return TanhNetworks(
            self.x.index_select(0, index), self.y.index_select(0, index), self.units
        )

    def residuals(self, weights: Floats) -> Floats:
        return self._forward(weights)[0].numpy()

    def linearise(self, weights: Floats) -> tuple[Floats, Floats]:
        residuals, active, output = self._forward(weights)
        jacobian = self.x.new_empty(*weights.shape, self.y.shape[1])
        layer = jacobian[:, : -self.units - 1].unflatten(1, (self.units, -1))
        torch.mul(_slopes(active, output)[:, :, None], self.x[:, None], out=layer)
        jacobian[:, -self.units - 1 : -1] = active
        jacobian[:, -1] = self.x[:, -1]
        return residuals.numpy(), jacobian.numpy()

    def descent(self, weights: Floats) -> tuple[Floats, Floats]:
        residuals, active, output = self._forward(weights)
        errors = residuals[:, None]
        layer = _slopes(active, output).mul_(errors) @ self.x.mT
        parts = layer.flatten(1), (active * errors).sum(2), errors.sum(2)
        return residuals.numpy(), torch.cat(parts, 1).numpy()

    def _forward(self, weights: Floats) -> tuple[Tensor, Tensor, Tensor]:
        """Residuals, the units' activations a, and their output weights v."""
        layer, output, level = torch.from_numpy(weights).tensor_split((-self.units - 1, -1), 1)
        active, output = layer.unflatten(1, (self.units, -1)) @ self.x, output[:, :, None]
        np.tanh(active.numpy(), out=active.numpy())  # several times as fast as torch's in float64
        predicted = torch.addcmul((output.mT @ active)[:, 0], level, self.x[:, -1])
        return self.y - predicted, active, output


def _slopes(active: Tensor, output: Tensor) -> Tensor:
    """Return the prediction's slope by each unit's bias: ∂ŷ/∂b = v·(1 − a²)."""
    return torch.addcmul(output, output * active, active, value=-1.0)
