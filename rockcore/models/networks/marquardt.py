"""Levenberg-Marquardt on a batch of problems, and MacKay's evidence updates on top of it."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from rockcore.models.networks.problems import Problems, Progress, Stopping, Trained, dot, take

_LEAST_MU = 1e-20
_FLOOR = 1e-12


@dataclass(frozen=True)
class NormalEquations:
    """The damped step for eᵀe + penalty·wᵀw, from JᵀJ or, if `dual`, from JJᵀ."""

    gram: Tensor
    weights: Tensor
    penalty: Tensor
    downhill: Tensor  # Jᵀe − penalty·w
    dual: tuple[Tensor, ...]  # Jᵀ, e and Jw; empty in the primal form

    @classmethod
    def of(
        cls, gram: Tensor, jacobian: Tensor, residuals: Tensor, weights: Tensor, penalty: Tensor
    ) -> Self:
        downhill = (residuals[:, None] @ jacobian.mT)[:, 0] - penalty[:, None] * weights
        if gram.shape[1] == weights.shape[1]:
            return cls(gram, weights, penalty, downhill, ())
        pushed = (weights[:, None] @ jacobian)[:, 0]
        return cls(gram, weights, penalty, downhill, (jacobian, residuals, pushed))

    def take(self, places: Tensor) -> "NormalEquations":
        gram, weights, penalty, downhill, *dual = take(
            places, self.gram, self.weights, self.penalty, self.downhill, *self.dual
        )
        return NormalEquations(gram, weights, penalty, downhill, tuple(dual))

    def step(self, damping: Tensor) -> Tensor:
        """(JᵀJ + (penalty + damping)·I)⁻¹(Jᵀe − penalty·w); NaN where that has no solution."""
        shift = self.penalty + damping
        factor = _cholesky(self.gram, shift)
        if not self.dual:
            return _solve(factor, self.downhill)
        jacobian, residuals, pushed = self.dual
        decay = (self.penalty / shift)[:, None]  # at most 1, so tiny damping loses no accuracy
        mix = _solve(factor, torch.addcmul(residuals, decay, pushed))
        return (mix[:, None] @ jacobian.mT)[:, 0] - decay * self.weights


def _cholesky(gram: Tensor, shift: Tensor) -> Tensor:
    shifted = gram.clone()
    shifted.diagonal(0, 1, 2).add_(shift[:, None])
    factor, failed = torch.linalg.cholesky_ex(shifted.mT)
    factor[:, 0, 0].masked_fill_(failed > 0, torch.nan)
    return factor


def _solve(factor: Tensor, right: Tensor) -> Tensor:
    half = torch.linalg.solve_triangular(factor, right[:, :, None], upper=False)
    return torch.linalg.solve_triangular(factor.mT, half, upper=True)[:, :, 0]


def effective_parameters(gram: Tensor, penalty: Tensor) -> Tensor:
    """γ = Σ λ/(λ + penalty) over the eigenvalues λ, from a trace, which costs half as much."""
    size = gram.shape[1]
    identity = torch.eye(size, dtype=gram.dtype)
    inverse = torch.linalg.solve_triangular(_cholesky(gram, penalty), identity, upper=False)
    return size - penalty * inverse.square_().sum((1, 2))


@torch.inference_mode()
def levenberg_marquardt(
    problems: Problems,
    weights: Tensor,
    mu: Tensor,
    alpha: Tensor,
    stopping: Stopping,
    validation: Problems | None = None,
    *,
    evidence: bool = False,
    most_mu: float = 1e10,
) -> list[Trained]:
    """Minimise β·eᵀe + α·wᵀw for each problem, from its own `weights`, damping `mu` and `alpha`.

    β is 1, unless `evidence` re-estimates α and β at every epoch after the warm-up, which is
    Bayesian regularisation.
    """
    progress = Progress(problems, weights, stopping, validation)
    beta, epoch, start_mu = torch.ones_like(alpha), 0, mu
    while len(weights):
        residuals, jacobian = problems.linearise(weights)
        tall = jacobian.shape[1] <= jacobian.shape[2]
        gram = jacobian @ jacobian.mT if tall else jacobian.mT @ jacobian
        squares, size = dot(residuals, residuals), dot(weights, weights)
        tuned = {}
        if evidence and epoch > stopping.warm_up:
            gamma = effective_parameters(gram, alpha / beta)
            alpha, beta = _reweigh(alpha, beta, gamma, size, squares, problems.rows())
            tuned = {"alpha": alpha, "beta": beta, "effective_parameters": gamma.nan_to_num()}
        equations = NormalEquations.of(gram, jacobian, residuals, weights, alpha / beta)
        before = squares + equations.penalty * size
        weights, squares, mu = _descend(problems, equations, squares, before, mu, beta, most_mu)
        gain = 1.0 - (squares + equations.penalty * dot(weights, weights)) / before
        flat = torch.linalg.vector_norm(equations.downhill, dim=1) < stopping.least_gradient
        going = progress.advance(weights, squares, gain, flat | (mu > most_mu), **tuned)
        if len(going) < len(weights):
            problems = problems.take(going)
            weights, mu, alpha, beta = take(going, weights, mu, alpha, beta)
        epoch += 1
        if epoch == stopping.warm_up:
            mu = start_mu  # some have converged by now, and driven μ to its limit
    return progress.trained()


def _reweigh(
    alpha: Tensor, beta: Tensor, gamma: Tensor, size: Tensor, squares: Tensor, rows: Tensor
) -> tuple[Tensor, Tensor]:
    """The most probable α and β; the old ones where a perfect fit leaves γ undefined."""
    known = (gamma > 0) & (gamma < rows)
    return (
        torch.where(known, gamma / (2.0 * size.clamp(min=_FLOOR)), alpha),
        torch.where(known, (rows - gamma) / (2.0 * squares.clamp(min=_FLOOR)), beta),
    )


def _descend(
    problems: Problems,
    equations: NormalEquations,
    squares: Tensor,
    before: Tensor,
    mu: Tensor,
    beta: Tensor,
    most_mu: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """Weights, eᵀe and μ after a step. Those that it does not help retry with ten times the μ."""
    tried = equations.weights + equations.step(mu / beta)
    residuals = problems.residuals(tried)
    reached = dot(residuals, residuals)
    fell = reached + equations.penalty * dot(tried, tried) < before
    weights = torch.where(fell[:, None], tried, equations.weights)
    squares = torch.where(fell, reached, squares)
    mu = torch.where(fell, mu * 0.1, mu * 10.0).clamp_(min=_LEAST_MU)
    again = (~fell & (mu <= most_mu)).nonzero()[:, 0]
    if len(again):
        states = take(again, squares, before, mu, beta)
        retried = _descend(problems.take(again), equations.take(again), *states, most_mu=most_mu)
        for whole, part in zip((weights, squares, mu), retried, strict=True):
            whole.index_copy_(0, again, part)
    return weights, squares, mu
