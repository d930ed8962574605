"""Møller's scaled conjugate gradient on a batch of problems."""

import numpy as np
from numpy import vecdot

from rockcore.common.arrays import Floats
from rockcore.models.networks.least_squares import Problems, Progress, Schedule, Trained, take

_MOST_DAMPING = 1e100


@np.errstate(all="ignore")  # a problem whose gradient is 0, or overflows, is stuck and leaves
def scaled_conjugate_gradient(
    problems: Problems,
    weights: Floats,
    sigma: Floats,
    damping: Floats,
    alpha: Floats,
    schedule: Schedule,
    validation: Problems | None = None,
) -> list[Trained]:
    """Minimise (eᵀe + α·wᵀw)/n for each problem, from the gradient alone.

    `sigma` is the length of the probe that measures curvature, and `damping` is Møller's λ.
    """
    progress = Progress(problems, weights, schedule, validation)
    rows = problems.rows()

    def evaluate(at: Floats) -> tuple[Floats, Floats, Floats]:
        residuals, pull = problems.descent(at)
        squares, decay = vecdot(residuals, residuals), alpha[:, None] * at
        return squares, (squares + vecdot(decay, at)) / rows, (pull - decay) * (2.0 / rows)[:, None]

    squares, error, downhill = evaluate(weights)
    direction, successes = downhill, np.zeros(len(weights))
    while len(weights):
        length = vecdot(direction, direction)
        probe = sigma / np.sqrt(length)
        bent = evaluate(weights + probe[:, None] * direction)[2]
        curvature = vecdot(direction, downhill - bent) / probe
        concave = curvature + damping * length <= 0
        damping = np.where(concave, -2.0 * curvature / length, damping)
        delta = curvature + damping * length
        slope = vecdot(direction, downhill)
        tried = weights + (slope / delta)[:, None] * direction
        new_squares, new_error, new_downhill = evaluate(tried)
        # The fall in error, as a share of what the quadratic model promised.
        trust = 2.0 * delta * (error - new_error) / slope**2
        damping = np.where(trust >= 0.75, damping / 4.0, damping)
        damping = np.where(trust >= 0.25, damping, damping + delta * (1.0 - trust) / length)

        success = trust >= 0
        successes += success
        carried = vecdot(new_downhill, new_downhill - downhill) / slope
        carried[successes % weights.shape[1] == 0] = 0.0
        moved = success[:, None]
        direction = np.where(moved, new_downhill + carried[:, None] * direction, direction)
        downhill = np.where(moved, new_downhill, downhill)
        weights = np.where(moved, tried, weights)
        gain = np.where(success, 1.0 - new_error / error, 0.0)
        error = np.where(success, new_error, error)
        squares = np.where(success, new_squares, squares)

        steep = np.linalg.norm(downhill, axis=1) >= schedule.least_gradient
        going = progress.advance(weights, squares, gain, ~(steep & (damping < _MOST_DAMPING)))
        if len(going) < len(weights):
            problems = problems.take(going)
            rows, sigma, damping, alpha = take(going, rows, sigma, damping, alpha)
            weights, direction, downhill = take(going, weights, direction, downhill)
            squares, error, successes = take(going, squares, error, successes)
    return progress.trained()
