"""The small networks of studies B and D written the ordinary way, one at a time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, RidgeCV, orthogonal_mp
from sklearn.metrics.pairwise import rbf_kernel

from rockcore.common.arrays import Floats
from rockcore.models.networks.tanh_networks import nguyen_widrow


@dataclass(eq=False)
class PlainELM(RegressorMixin, BaseEstimator):
    units: int

    def fit(self, X: Floats, y: Floats) -> Self:
        self.weights_ = np.random.default_rng(0).uniform(-1, 1, (X.shape[1] + 1, self.units))
        self.ridge_ = RidgeCV(np.logspace(-6, 2, 17)).fit(self._hidden(X), y)
        return self

    def _hidden(self, x: Floats) -> Floats:
        return expit(x @ self.weights_[1:] + self.weights_[0])

    def predict(self, X: Floats) -> Floats:
        return self.ridge_.predict(self._hidden(X))


@dataclass(eq=False)
class PlainRBF(RegressorMixin, BaseEstimator):
    settings: dict[str, Any]

    def fit(self, X: Floats, y: Floats) -> Self:
        self.gamma_ = np.log(2) / self.settings["spread"] ** 2
        bumps = rbf_kernel(X, gamma=self.gamma_)
        bumps -= bumps.mean(axis=0)
        picked = orthogonal_mp(
            bumps / np.linalg.norm(bumps, axis=0),
            y - y.mean(),
            n_nonzero_coefs=self.settings["most_units"],
        )
        self.centres_ = X[picked != 0]
        self.line_ = LinearRegression().fit(rbf_kernel(X, self.centres_, self.gamma_), y)
        return self

    def predict(self, X: Floats) -> Floats:
        return self.line_.predict(rbf_kernel(X, self.centres_, self.gamma_))


@dataclass(eq=False)
class PlainTanh(RegressorMixin, BaseEstimator):
    """`lm`, `br` or `scg` on torch's autograd. They stop by the same rules as rockcore's."""

    family: str
    settings: dict[str, Any]

    def _network(self, w: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        units = self.settings["hidden_units"]
        first = w[: -units - 1].reshape(units, -1)
        return torch.tanh(x @ first[:, :-1].T + first[:, -1]) @ w[-units - 1 : -1] + w[-1]

    def fit(self, X: Floats, y: Floats) -> Self:
        rng, settings = np.random.default_rng(0), self.settings
        held_out = rng.permutation(len(y)) < settings.get("validation_share", 0) * len(y)
        x, target = torch.tensor(X[~held_out]), torch.tensor(y[~held_out])
        self.w_ = start = torch.tensor(nguyen_widrow(X[~held_out], settings["hidden_units"], rng))
        reg = settings.get("reg", 0)
        alpha, errors = settings.get("alpha") or reg * len(x) / ((1 - reg) * len(start)), []

        def is_done(w: torch.Tensor) -> bool:
            errors.append(
                float(
                    np.sum((self._network(w, torch.tensor(X[held_out])).numpy() - y[held_out]) ** 2)
                )
            )
            self.w_ = w if errors[-1] == min(errors) else self.w_
            return held_out.any() and len(errors) - 1 - np.argmin(errors) >= settings["patience"]

        (self._conjugate if self.family == "scg" else self._marquardt)(
            start, x, target, alpha, is_done
        )
        return self

    def _conjugate(
        self, start: torch.Tensor, x: torch.Tensor, y: torch.Tensor, alpha: float, is_done: Any
    ) -> None:
        def objective(weights: Floats) -> tuple[float, Floats]:
            w = torch.tensor(weights, requires_grad=True)
            loss = (self._network(w, x) - y).square().sum() + alpha * w @ w
            return loss.item(), torch.autograd.grad(loss, w)[0].numpy()

        def watch(weights: Floats) -> None:
            if is_done(torch.tensor(weights)):
                raise StopIteration

        minimize(objective, start.numpy(), jac=True, method="CG", callback=watch)

    def _marquardt(
        self, w: torch.Tensor, x: torch.Tensor, y: torch.Tensor, alpha: float, is_done: Any
    ) -> None:
        mu, beta, stalled = self.settings["mu"], 1.0, 0

        def objective(w: torch.Tensor) -> float:
            return float(beta * (y - self._network(w, x)).square().sum() + alpha * w @ w)

        for epoch in range(self.settings["epochs"]):
            jacobian, before = torch.func.jacrev(self._network)(w, x), objective(w)
            gram, pull = (
                jacobian.T @ jacobian,
                beta * jacobian.T @ (y - self._network(w, x)) - alpha * w,
            )
            while (
                mu < 1e10
                and objective(
                    moved := w
                    + torch.linalg.solve(beta * gram + (alpha + mu) * torch.eye(len(w)), pull)
                )
                >= before
            ):
                mu *= 10
            w, mu = moved, mu / 10
            stalled = stalled + 1 if objective(w) > (1 - self.settings["tolerance"]) * before else 0
            is_warm = epoch >= self.settings.get("warm_up", 0)
            if is_done(w) or mu >= 1e9 or (stalled >= 3 and is_warm):
                break
            if self.family == "br" and is_warm:
                spectrum = beta * torch.linalg.eigvalsh(gram).clamp(min=0)
                effective = float((spectrum / (spectrum + alpha)).sum())
                alpha, beta = (
                    effective / float(2 * w @ w),
                    (len(y) - effective) / float(2 * (y - self._network(w, x)).square().sum()),
                )

    def predict(self, X: Floats) -> Floats:
        return self._network(self.w_, torch.tensor(X)).numpy()
