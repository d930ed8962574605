"""Møller's scaled conjugate gradient on a batch of problems."""

import torch
from torch import Tensor

from rockcore.models.networks.problems import Problems, Progress, Stopping, Trained, dot, take

_MOST_DAMPING = 1e100


@torch.inference_mode()
def scaled_conjugate_gradient(
    problems: Problems,
    weights: Tensor,
    sigma: Tensor,
    damping: Tensor,
    alpha: Tensor,
    stopping: Stopping,
    validation: Problems | None = None,
) -> list[Trained]:
    """Minimise (eᵀe + α·wᵀw)/n for each problem, from the gradient alone.

    `sigma` is the length of the probe that measures curvature, and `damping` is Møller's λ.
    """
    progress = Progress(problems, weights, stopping, validation)
    rows = problems.rows()

    def evaluate(at: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        residuals, pull = problems.descent(at)
        squares, decay = dot(residuals, residuals), alpha[:, None] * at
        return squares, (squares + dot(decay, at)) / rows, (pull - decay) * (2.0 / rows)[:, None]

    squares, error, downhill = evaluate(weights)
    direction, successes = downhill, torch.zeros(len(weights), dtype=torch.int64)
    while len(weights):
        length = dot(direction, direction)
        probe = sigma / length.sqrt()
        bent = evaluate(weights + probe[:, None] * direction)[2]
        curvature = dot(direction, downhill - bent) / probe
        concave = curvature + damping * length <= 0
        damping = torch.where(concave, -2.0 * curvature / length, damping)
        delta = curvature + damping * length
        slope = dot(direction, downhill)
        tried = weights + (slope / delta)[:, None] * direction
        new_squares, new_error, new_downhill = evaluate(tried)
        # The fall in error, as a share of what the quadratic model promised.
        trust = 2.0 * delta * (error - new_error) / slope.square()
        damping = torch.where(trust >= 0.75, damping / 4.0, damping)
        damping = torch.where(trust >= 0.25, damping, damping + delta * (1.0 - trust) / length)

        success = trust >= 0
        successes += success
        carried = dot(new_downhill, new_downhill - downhill) / slope
        carried.masked_fill_(successes % weights.shape[1] == 0, 0.0)
        moved = success[:, None]
        direction = torch.where(moved, new_downhill + carried[:, None] * direction, direction)
        downhill = torch.where(moved, new_downhill, downhill)
        weights = torch.where(moved, tried, weights)
        gain = (1.0 - new_error / error).clamp_(min=0.0)
        error = torch.where(success, new_error, error)
        squares = torch.where(success, new_squares, squares)

        steep = torch.linalg.vector_norm(downhill, dim=1) >= stopping.least_gradient
        going = progress.advance(weights, squares, gain, ~(steep & (damping < _MOST_DAMPING)))
        if len(going) < len(weights):
            problems = problems.take(going)
            rows, sigma, damping, alpha = take(going, rows, sigma, damping, alpha)
            weights, direction, downhill = take(going, weights, direction, downhill)
            squares, error, successes = take(going, squares, error, successes)
    return progress.trained()
