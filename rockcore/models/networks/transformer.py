"""A transformer encoder over a row's inputs."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rockcore.common.arrays import Floats
from rockcore.common.errors import BadInput
from rockcore.models.networks.layers import Dropout, Weights, dense, draw_dense

# With more queries than this, a small matrix product for each row beats working along the rows.
_FEW_QUERIES = 12


@dataclass(frozen=True)
class Transformer:
    """Pre-norm encoder layers, and a linear head on a learned summary token.

    Input j becomes the token xⱼwⱼ + bⱼ. The layer norms have no gain or shift, as the dense layer
    after each can learn the same, and keys have no bias, as the softmax would cancel it.
    """

    width: int
    layers: int
    heads: int
    feed_forward: int

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise BadInput(
                f"A transformer's width of {self.width} cannot be shared among {self.heads} "
                "heads. Choose a width that is a multiple of the heads."
            )

    def draw(self, inputs: int, rng: np.random.Generator) -> dict[str, Floats]:
        width, bound = self.width, self.width**-0.5
        weights = {
            "tokens.weight": rng.uniform(-bound, bound, (width, inputs)),
            "tokens.bias": rng.uniform(-bound, bound, (width, inputs)),
            "summary": rng.uniform(-bound, bound, (width, 1)),
        }
        for layer in range(self.layers):
            weights[f"{layer}.key"] = rng.uniform(-bound, bound, (width, width))
            for name in ("query", "value", "mix"):
                weights |= draw_dense(f"{layer}.{name}", width, width, rng)
            weights |= draw_dense(f"{layer}.widen", width, self.feed_forward, rng)
            weights |= draw_dense(f"{layer}.narrow", self.feed_forward, width, rng)
        return weights | draw_dense("head", width, 1, rng)

    def forward(self, weights: Weights, x: Tensor, drop: Dropout) -> Tensor:
        # The summary is a token like the others, with no slope.
        slopes = torch.nn.functional.pad(weights["tokens.weight"], (1, 0))
        levels = torch.cat([weights["summary"], weights["tokens.bias"]], 2)
        x = torch.nn.functional.pad(x, (0, 0, 1, 0))
        tokens = (slopes[..., None] * x[:, None]).add_(levels[..., None])
        for layer in range(self.layers):
            asking = normed = _normalise(tokens)
            if layer == self.layers - 1:  # the head reads nothing but the summary
                asking, tokens = normed[:, :, :1], tokens[:, :, :1]
            attended = self._attend(weights, layer, asking, normed, drop)
            tokens = tokens + drop(dense(weights, f"{layer}.mix", attended))
            hidden = dense(weights, f"{layer}.widen", _normalise(tokens).flatten(2)).relu_()
            tokens = tokens + drop(dense(weights, f"{layer}.narrow", drop(hidden))).view_as(tokens)
        return dense(weights, "head", tokens.flatten(2))

    def _attend(
        self, weights: Weights, layer: int, asking: Tensor, tokens: Tensor, drop: Dropout
    ) -> Tensor:
        networks, _, count, rows = tokens.shape
        depth = self.width // self.heads
        by_head = networks * self.heads, depth, -1, rows
        queries = dense(weights, f"{layer}.query", asking).view(by_head)
        keys = torch.bmm(weights[f"{layer}.key"] * depth**-0.5, tokens.flatten(2)).view(by_head)
        values = dense(weights, f"{layer}.value", tokens).view(by_head)
        if asking.shape[2] <= _FEW_QUERIES:
            answers = []
            for query in queries.split(1, 2):  # all at once, they would fall out of cache
                shares = (keys * query).sum(1, keepdim=True).softmax(2)
                answers.append((values * drop(shares.view(networks, -1)).view_as(shares)).sum(2))
            attended = torch.stack(answers, 2)
        else:
            queries, keys, values = (
                projection.flatten(1, 2).mT.reshape(-1, depth, count).contiguous()
                for projection in (queries, keys, values)
            )
            shares = torch.bmm(queries.mT, keys).softmax(2)
            shares = drop(shares.view(networks, -1)).view_as(shares)
            attended = torch.bmm(values, shares.mT).view(by_head[0], rows, -1).mT
        return attended.reshape(asking.shape)

    def floats_per_row(self, inputs: int) -> int:
        tokens = inputs + 1
        full = tokens * (16 * self.width + 3 * self.feed_forward + 4 * self.heads * tokens)
        return (self.layers - 1) * full + 10 * self.width * tokens


def _normalise(tokens: Tensor) -> Tensor:
    width = tokens.shape[1]
    centred = tokens + tokens.sum(1, keepdim=True) / -width
    return centred * ((centred * centred).sum(1, keepdim=True) / width + 1e-5).rsqrt()
