"""An LSTM over a row's inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rockcore.common.arrays import Floats
from rockcore.models.networks.layers import Dropout, Weights, dense, draw_dense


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
        # tanh(z) = 2σ(2z) − 1, so with these factors one sigmoid serves all four gates. On some
        # processors torch's sigmoid is also several times as fast as its tanh.
        doubling = x.new_ones(weights["gates"].shape[1:])
        doubling[2 * self.width : 3 * self.width] = 2
        doubling[:, 2:].mul_(2)
        half_state = _Sweep.apply(weights["gates"] * doubling, x)
        return dense(weights, "head", drop(half_state + half_state))

    def floats_per_row(self, inputs: int) -> int:
        return 8 * self.width * inputs


class _Sweep(torch.autograd.Function):
    """The recurrence, on twice the cell and half the state.

    Its gradient is written out, because tracing these many small steps costs more than taking them.
    """

    @staticmethod
    def forward(context: Any, weights: Tensor, x: Tensor) -> Tensor:
        networks, _, rows = x.shape
        width = weights.shape[2] - 2
        half, one = x.new_full((), 0.5), x.new_ones(networks, 1, rows)
        state, cell, steps = None, x.new_zeros(networks, width, rows), []
        for reading in x.split(1, 1):
            seen = torch.cat([reading, one] if state is None else [reading, one, state], 1)
            gates = torch.bmm(weights[:, :, :2] if state is None else weights, seen).sigmoid_()
            admit, keep, news, show = gates.chunk(4, 1)
            before, cell = cell, (keep * cell).addcmul_(admit, news - half, value=4)
            squashed = cell.sigmoid()
            state = (squashed - half).mul_(show)
            steps.append((seen, gates, admit, keep, news, show, before, squashed))
        context.weights, context.steps = weights, steps
        assert state is not None
        return state

    @staticmethod
    def backward(context: Any, d_state: Tensor) -> tuple[Tensor, None]:
        weights, steps = context.weights, context.steps
        recurrent, half = weights[:, :, 2:].mT, d_state.new_full((), 0.5)
        d_weights = torch.zeros_like(weights)
        d_cell, d_gates = torch.zeros_like(d_state), torch.empty_like(steps[0][1])
        d_admit, d_keep, d_news, d_show = d_gates.chunk(4, 1)
        while steps:
            seen, gates, admit, keep, news, show, before, squashed = steps.pop()
            torch.sub(squashed, half, out=d_show).mul_(d_state)
            d_cell.addcmul_(squashed.addcmul_(squashed, squashed, value=-1).mul_(show), d_state)
            fourfold = d_cell * 4
            torch.sub(news, half, out=d_admit).mul_(fourfold)
            torch.mul(admit, fourfold, out=d_news)
            torch.mul(before, d_cell, out=d_keep)
            d_cell.mul_(keep)
            d_gates.mul_(gates.addcmul_(gates, gates, value=-1))
            if steps:
                d_weights.baddbmm_(d_gates, seen.mT)
                d_state = torch.bmm(recurrent, d_gates)
        d_weights[:, :, :2] += torch.bmm(d_gates, seen.mT)
        return d_weights, None
