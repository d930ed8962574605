"""Trained networks, which predict without torch: dense, convolutional, recurrent or transformer.

Training has forward passes of its own in `models/networks`, shaped for stacks of networks and their
gradients. Both are tested against torch's modules.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rockcore.common.arrays import Floats
from rockcore.common.packing import stored
from rockcore.models.predictors.probabilities import softmax

Weights = Mapping[str, Floats]
Sizes = Mapping[str, int]
_BLOCK_FLOATS = 2**16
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


@stored
@dataclass(frozen=True)
class Network:
    """A trained network: the name of its `architecture`, that one's `sizes`, and its weights."""

    architecture: str
    sizes: dict[str, int]
    weights: dict[str, NDArray[np.float32]]

    def predict(self, x: Floats) -> Floats:
        # In double precision, a row's prediction does not hang on the rows beside it.
        weights = {name: matrix.astype(np.float64) for name, matrix in self.weights.items()}
        predicted, forward = np.empty(len(x)), _BEFORE_THE_HEAD[self.architecture]
        step = max(_BLOCK_FLOATS // (self.sizes["width"] * (x.shape[1] + 1)), 1)
        for start in range(0, len(x), step):
            hidden = forward(weights, self.sizes, x[start : start + step])
            predicted[start : start + step] = _dense(weights, "head", hidden)[:, 0]
        return predicted


def _dense(weights: Weights, name: str, x: Floats) -> Floats:
    """Apply a linear layer along the last axis."""
    mapped = x.reshape(-1, x.shape[-1]) @ weights[f"{name}.weight"].T
    mapped += weights[f"{name}.bias"][:, 0]
    return mapped.reshape(*x.shape[:-1], -1)


def _convolution(weights: Weights, sizes: Sizes, x: Floats) -> Floats:
    kernel, inputs = sizes["kernel"], x.shape[1]
    padded = np.pad(x, [(0, 0), (kernel - 1, (inputs + kernel) // 2 * 2 - inputs)])
    filtered = _dense(weights, "filters", sliding_window_view(padded, kernel, axis=1))
    pooled = np.maximum(filtered[:, ::2], filtered[:, 1::2]).clip(0)
    return _dense(weights, "hidden", pooled.mT.reshape(len(x), -1)).clip(0)


def _recurrent(weights: Weights, sizes: Sizes, x: Floats) -> Floats:
    # σ(z) = (1 + tanh(z / 2)) / 2, so one tanh serves all four gates, and nothing overflows.
    halves = np.repeat([0.5, 0.5, 1.0, 0.5], sizes["width"])[:, None]
    gates, (state, cell) = halves * weights["gates"], np.zeros((2, sizes["width"], len(x)))
    for reading in x.T:
        opened = np.tanh(gates @ np.vstack([reading, np.ones(len(x)), state]))
        admit, keep, news, show = np.split(opened * halves + (1 - halves), 4)
        cell = keep * cell + admit * news
        state = show * np.tanh(cell)
    return state.T


def _transformer(weights: Weights, sizes: Sizes, x: Floats) -> Floats:
    summary = np.broadcast_to(weights["summary"].T, (len(x), 1, sizes["width"]))
    tokens = x[:, :, None] * weights["tokens.weight"].T + weights["tokens.bias"].T
    tokens, depth = np.concatenate([summary, tokens], axis=1), sizes["width"] // sizes["heads"]

    def by_head(values: Floats) -> Floats:
        return values.reshape(len(x), -1, sizes["heads"], depth).swapaxes(1, 2)

    for layer in range(sizes["layers"]):
        asking = normed = _normalised(tokens)
        if layer == sizes["layers"] - 1:  # the head reads nothing but the summary
            asking, tokens = normed[:, :1], tokens[:, :1]
        keys = by_head(normed.reshape(-1, sizes["width"]) @ weights[f"{layer}.key"].T)
        scores = by_head(_dense(weights, f"{layer}.query", asking)) @ keys.mT * depth**-0.5
        shares = softmax(scores)
        attended = (shares @ by_head(_dense(weights, f"{layer}.value", normed))).swapaxes(1, 2)
        tokens = tokens + _dense(weights, f"{layer}.mix", attended.reshape(tokens.shape))
        hidden = _dense(weights, f"{layer}.widen", _normalised(tokens)).clip(0)
        tokens += _dense(weights, f"{layer}.narrow", hidden)
    return tokens[:, 0]


def _normalised(tokens: Floats) -> Floats:
    width = tokens.shape[-1]
    centred = tokens - np.einsum("rtw->rt", tokens)[..., None] / width
    return centred / np.sqrt(np.einsum("rtw,rtw->rt", centred, centred) / width + 1e-5)[..., None]


# These names are part of the store's format.
_BEFORE_THE_HEAD: dict[str, Callable[[Weights, Sizes, Floats], Floats]] = {
    "Convolution": _convolution,
    "Recurrent": _recurrent,
    "Encoder": _transformer,
}
