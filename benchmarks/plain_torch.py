"""The Adam-trained networks written the ordinary way: torch.nn modules, trained one at a time.

They are the peer in the benchmarks and the oracle in the tests. Settings are named as in
rockcore's families, whose defaults apply.
"""

from collections.abc import Callable
from copy import deepcopy
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import GroupShuffleSplit
from torch import Tensor, nn

from rockcore.common.arrays import Floats
from rockcore.models.regressors.cnn import CNNRegressor
from rockcore.models.regressors.lstm import LSTMRegressor
from rockcore.models.regressors.mlp import MLPRegressor
from rockcore.models.regressors.transformer import TransformerRegressor


def mlp(inputs: int, settings: dict[str, Any]) -> nn.Module:
    sizes = [inputs, *(settings["sizes"] or [settings["width"]] * settings["layers"])]
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(settings["dropout"])]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], 1))


def cnn(inputs: int, settings: dict[str, Any]) -> nn.Module:
    positions = inputs + settings["kernel"] - 1
    positions += positions % 2
    return nn.Sequential(
        nn.Unflatten(1, (1, inputs)),
        nn.ZeroPad1d((settings["kernel"] - 1, positions - inputs)),
        nn.Conv1d(1, settings["width"], settings["kernel"]),
        nn.ReLU(),
        nn.MaxPool1d(2),
        nn.Flatten(),
        nn.Linear(settings["width"] * positions // 2, settings["dense_width"]),
        nn.ReLU(),
        nn.Dropout(settings["dropout"]),
        nn.Linear(settings["dense_width"], 1),
    )


class LSTM(nn.Module):
    def __init__(self, inputs: int, settings: dict[str, Any]) -> None:
        super().__init__()
        width = settings["width"]
        self.lstm = nn.LSTM(1, width, batch_first=True)
        self.lstm.bias_ih_l0.data[width : 2 * width] += 1.0  # the forget gate starts open
        self.head = nn.Sequential(nn.Dropout(settings["dropout"]), nn.Linear(width, 1))

    def forward(self, x: Tensor) -> Tensor:
        _, (state, _) = self.lstm(x[:, :, None])
        return self.head(state[0])


class Transformer(nn.Module):
    def __init__(self, inputs: int, settings: dict[str, Any]) -> None:
        super().__init__()
        width = settings["width"]
        self.slopes, self.levels, self.summary = (
            nn.Parameter(torch.empty(tokens, width).uniform_(-(width**-0.5), width**-0.5))
            for tokens in (inputs, inputs, 1)
        )
        sizes = width, settings["heads"], settings["feed_forward"], settings["dropout"]
        self.layers = nn.Sequential()
        for _ in range(settings["layers"]):
            layer = nn.TransformerEncoderLayer(*sizes, batch_first=True, norm_first=True)
            layer.norm1.requires_grad_(False)  # rockcore's norms learn no gain or shift
            layer.norm2.requires_grad_(False)
            self.layers.append(layer)
        self.head = nn.Linear(width, 1)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x[:, :, None] * self.slopes + self.levels
        tokens = torch.cat([self.summary.expand(len(x), 1, -1), tokens], 1)
        return self.head(self.layers(tokens)[:, 0])


MODULES: dict[str, Callable[[int, dict[str, Any]], nn.Module]] = {
    "mlp": mlp,
    "cnn": cnn,
    "lstm": LSTM,
    "transformer": Transformer,
}
COUNTERPARTS = {
    "mlp": MLPRegressor,
    "cnn": CNNRegressor,
    "lstm": LSTMRegressor,
    "transformer": TransformerRegressor,
}


class PlainNetwork(RegressorMixin, BaseEstimator):
    """One of `MODULES`, trained by AdamW with early stopping. Inputs and target come scaled."""

    def __init__(
        self, family: str, settings: dict[str, Any] | None = None, random_state: int = 0
    ) -> None:
        self.family, self.settings, self.random_state = family, settings, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        settings = COUNTERPARTS[self.family](**self.settings or {}).settings()
        torch.manual_seed(self.random_state)
        x, target = _tensor(X), _tensor(y)[:, None]
        splitter = GroupShuffleSplit(
            1, test_size=settings["validation_share"], random_state=self.random_state
        )
        split = next(splitter.split(x, groups=np.arange(len(x)) if groups is None else groups))
        rows, held_out = map(torch.from_numpy, split)
        self.module_ = module = MODULES[self.family](x.shape[1], settings)
        optimiser = torch.optim.AdamW(
            module.parameters(), settings["learning_rate"], weight_decay=settings["weight_decay"]
        )
        best_loss, best, waited, self.n_iter_ = np.inf, deepcopy(module.state_dict()), 0, 0
        while self.n_iter_ < settings["epochs"] and waited < settings["patience"]:
            self.n_iter_ += 1
            module.train()
            for batch in rows[torch.randperm(len(rows))].split(settings["batch_size"]):
                optimiser.zero_grad()
                nn.functional.mse_loss(module(x[batch]), target[batch]).backward()
                optimiser.step()
            module.eval()
            with torch.no_grad():
                loss = nn.functional.mse_loss(module(x[held_out]), target[held_out]).item()
            waited = 0 if loss < best_loss - 1e-4 else waited + 1
            if loss < best_loss:
                best_loss = loss
                best = {name: value.clone() for name, value in module.state_dict().items()}
        module.load_state_dict(best)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        with torch.no_grad():
            return self.module_(_tensor(X))[:, 0].double().numpy()


def _tensor(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32))
