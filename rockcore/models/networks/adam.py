"""AdamW with early stopping, for a stack of networks at once."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from rockcore.common.arrays import Floats
from rockcore.models.networks.layers import Architecture, no_dropout
from rockcore.models.networks.training_state import Singles, TrainingState

_MEAN_MEMORY, _SQUARE_MEMORY, _EPSILON = 0.9, 0.999, 1e-8  # torch.optim.AdamW's defaults
_LANES = 32


def whole_vectors(length: int) -> int:
    """Round up to what torch's vector loops take at a time.

    The remainder of a loop is rounded differently, so without this a network's result would
    depend on its place in the stack, and hence on when the others stop.
    """
    return -(-length // _LANES) * _LANES


def train(architecture: Architecture, states: Sequence[TrainingState]) -> list[dict[str, Singles]]:
    """Train each network to its end, and return the weights of its best epoch.

    The states have the same inputs, steps and `whole_vectors(batch_rows)`.
    """
    drawn = [architecture.draw(len(state.rows) - 1, state.rng) for state in states]
    stack = _Stack(architecture, states, drawn)
    best = dict(zip(states, stack.flat.cpu().numpy().copy(), strict=True))
    while stack.states:
        losses = stack.run_epoch(), stack.validate()
        flat = stack.flat.cpu().numpy()
        for state, weights, *epoch in zip(stack.states, flat, *losses, strict=True):
            if state.record(*epoch):
                best[state][:] = weights
        going = [place for place, state in enumerate(stack.states) if not state.finished]
        if len(going) < len(stack.states):
            stack.keep(going)
    named = stack.by_name(torch.from_numpy(np.stack(list(best.values()))))
    return [
        {name: matrices[place].numpy().copy() for name, matrices in named.items()}
        for place in range(len(states))
    ]


class _Stack:
    """The networks still training. Each has one row of `flat`, which `weights` are views of."""

    def __init__(
        self,
        architecture: Architecture,
        states: Sequence[TrainingState],
        drawn: Sequence[Mapping[str, Floats]],
    ) -> None:
        self.architecture, self.states = architecture, list(states)
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.shapes = {name: matrix.shape for name, matrix in drawn[0].items()}
        self.flat = self._pad([np.concatenate([*draws.values()], axis=None) for draws in drawn])
        self.mean, self.square = torch.zeros_like(self.flat), torch.zeros_like(self.flat)
        self.steps = 0
        self.rate, decay = (
            torch.tensor([[state.settings[name]] for state in states]).to(self.flat)
            for name in ("learning_rate", "weight_decay")
        )
        self.shrink = 1 - self.rate * decay
        self.batch_share = self._shares([state.batch_rows for state in states])
        self.validation_share = self._shares([state.validation.shape[1] for state in states])
        self.validation = self._pad([state.validation for state in states])
        self.batches = self._pad([state.rows[:, None, : state.batch_rows] for state in states])
        self.keep(list(range(len(states))))

    def _pad(self, arrays: Sequence[np.ndarray]) -> Tensor:
        """Stack arrays, with zeros at the end of their last axis."""
        length = whole_vectors(max(array.shape[-1] for array in arrays))
        padded = np.zeros((len(arrays), *arrays[0].shape[:-1], length), np.float32)
        for place, array in enumerate(arrays):
            padded[place, ..., : array.shape[-1]] = array
        return torch.from_numpy(padded).to(self.device)

    def _shares(self, counts: Sequence[int]) -> Tensor:
        """Return each row's share in a mean over the real rows."""
        return self._pad([np.full((1, count), 1 / count) for count in counts])

    def by_name(self, flat: Tensor) -> dict[str, Tensor]:
        """Return views of `flat` as the architecture's named matrices, one for each network."""
        named, start = {}, 0
        for name, (outputs, inputs) in self.shapes.items():
            named[name] = flat[:, start : start + outputs * inputs].unflatten(1, (outputs, inputs))
            start += outputs * inputs
        return named

    def keep(self, places: list[int]) -> None:
        """Go on with only the networks at these places in the stack."""
        self.states = [self.states[place] for place in places]
        index = torch.tensor(places, dtype=torch.int64, device=self.device)
        for name, value in vars(self).items():
            if isinstance(value, Tensor):  # every tensor has a row for each network
                setattr(self, name, value.index_select(0, index))
        self.weights = {
            name: view.detach().requires_grad_() for name, view in self.by_name(self.flat).items()
        }
        self.gradient = torch.zeros_like(self.flat)
        self.slopes = list(self.by_name(self.gradient).values())

    def run_epoch(self) -> list[float]:
        if not all(state.full_batch for state in self.states):
            self.batches = self._pad([state.batches() for state in self.states])
        drop = self._drop if self.states[0].settings["dropout"] else no_dropout
        leaves, pull, errors = list(self.weights.values()), 2 * self.batch_share, []
        inputs, targets = self.batches[:, :-1].unbind(2), self.batches[:, -1:].unbind(2)
        for x, y in zip(inputs, targets, strict=True):
            predicted = self.architecture.forward(self.weights, x, drop)
            errors.append(predicted.detach() - y)
            # This sum has the gradient of each network's own mean squared error.
            slopes = torch.autograd.grad((predicted * (errors[-1] * pull)).sum(), leaves)
            for view, slope in zip(self.slopes, slopes, strict=True):
                view.copy_(slope)
            self._update()
        return _mean_squares(torch.cat(errors, 1), self.batch_share)

    def validate(self) -> list[float]:
        with torch.inference_mode():
            predicted = self.architecture.forward(self.weights, self.validation[:, :-1], no_dropout)
            return _mean_squares(predicted - self.validation[:, -1:], self.validation_share)

    def _update(self) -> None:
        self.steps += 1
        gradient, unbias = self.gradient, (1 - _SQUARE_MEMORY**self.steps) ** 0.5
        self.mean.lerp_(gradient, 1 - _MEAN_MEMORY)
        self.square.lerp_(gradient.mul_(gradient), 1 - _SQUARE_MEMORY)
        # On some processors torch's sqrt is several times as slow as these two.
        spread = torch.rsqrt(self.square, out=gradient).reciprocal_().add_(_EPSILON * unbias)
        step = torch.div(self.mean, spread, out=gradient)
        pace = -unbias / (1 - _MEAN_MEMORY**self.steps)
        self.flat.mul_(self.shrink).addcmul_(step, self.rate, value=pace)

    def _drop(self, x: Tensor) -> Tensor:
        """Dropout from each network's own stream. A random byte a unit sets the rate in 256ths."""
        units = x[0].numel()
        cut = min(round(256 * self.states[0].settings["dropout"]), 255)
        words = [state.rng.bit_generator.random_raw(units // 8) for state in self.states]
        kept = np.concatenate(words).view(np.uint8) >= cut
        mask = torch.from_numpy(kept.view(np.uint8)).to(x).mul_(256 / (256 - cut))
        return x * mask.view_as(x)


def _mean_squares(errors: Tensor, share: Tensor) -> list[float]:
    """Return each network's mean squared error, from errors as (network, batch, row).

    The sum is taken in order, so that padding at its end cannot change how it is rounded.
    """
    squares = (errors * errors).mul_(share).cpu().numpy()
    return (squares.cumsum(2, float)[:, :, -1].sum(1) / errors.shape[1]).tolist()
