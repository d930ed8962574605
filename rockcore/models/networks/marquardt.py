"""Levenberg-Marquardt on a batch of problems, and MacKay's evidence updates on top of it."""

import numpy as np
from numpy import vecdot

from rockcore.common.arrays import Floats
from rockcore.models.networks.least_squares import Problems, Progress, Schedule, Trained, take
from rockcore.models.networks.normal_equations import NormalEquations

_LEAST_MU = 1e-20
_FLOOR = 1e-12


@np.errstate(over="ignore", invalid="ignore")  # a step that overflows is simply refused
def levenberg_marquardt(
    problems: Problems,
    weights: Floats,
    mu: Floats,
    alpha: Floats,
    schedule: Schedule,
    validation: Problems | None = None,
    *,
    evidence: bool = False,
) -> list[Trained]:
    """Minimise β·eᵀe + α·wᵀw for each problem, from its own `weights`, damping `mu` and `alpha`.

    β is 1, unless `evidence` re-estimates α and β at every epoch after the warm-up, which is
    Bayesian regularisation.
    """
    progress = Progress(problems, weights, schedule, validation)
    beta, epoch, start_mu = np.ones(len(weights)), 0, mu
    while len(weights):
        residuals, jacobians = problems.linearise(weights)
        equations = NormalEquations(jacobians, residuals, weights)
        squares, size = vecdot(residuals, residuals), vecdot(weights, weights)
        tuned = {}
        if evidence and epoch > schedule.warm_up:
            gamma, rows = equations.effective_parameters(alpha / beta), problems.rows()
            known = (gamma > 0) & (gamma < rows)  # a perfect fit can leave γ undefined
            alpha = np.where(known, gamma / (2 * np.maximum(size, _FLOOR)), alpha)
            beta = np.where(known, (rows - gamma) / (2 * np.maximum(squares, _FLOOR)), beta)
            tuned = {"alpha": alpha, "beta": beta, "effective_parameters": gamma}

        penalty = alpha / beta
        before, gain = squares + penalty * size, np.zeros(len(weights))
        weights, mu, pending = weights.copy(), mu.copy(), np.arange(len(weights))
        while len(pending):  # those that a step does not help retry with more damping
            tried = weights[pending] + equations.steps(pending, penalty, mu / beta)
            residuals = problems.take(pending).residuals(tried)
            reached = vecdot(residuals, residuals)
            fall = before[pending] - reached - penalty[pending] * vecdot(tried, tried)
            fell = fall > 0
            moved = pending[fell]
            weights[moved], squares[moved] = tried[fell], reached[fell]
            gain[moved] = fall[fell] / before[moved]
            factor = np.where(fell, schedule.mu_decrease, schedule.mu_increase)
            mu[pending] = np.maximum(mu[pending] * factor, _LEAST_MU)
            pending = pending[~fell & (mu[pending] <= schedule.most_mu)]

        flat = np.linalg.norm(equations.downhill(penalty), axis=1) < schedule.least_gradient
        going = progress.advance(weights, squares, gain, flat | (gain == 0), **tuned)
        if len(going) < len(weights):
            problems = problems.take(going)
            weights, mu, alpha, beta = take(going, weights, mu, alpha, beta)
        epoch += 1
        if epoch == schedule.warm_up:
            mu = start_mu  # some have converged by now, and driven μ to its limit
    return progress.trained()
