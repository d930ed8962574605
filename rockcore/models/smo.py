"""The dual of ε-support-vector regression, by sequential minimal optimisation.

A search solves thousands of problems of a hundred rows, where scikit-learn's call overhead
exceeds the work. This solver reads one kernel matrix for all folds, and is tested against it.
"""

import numpy as np
from numba import njit

from rockcore.arrays import Floats


@njit(cache=True, nogil=True, fastmath=True)
def solve_dual(
    kernel: Floats, y: Floats, caps: Floats, epsilon: float, tolerance: float, most_steps: int
) -> tuple[Floats, float]:
    """Minimise ½wᵀKw − yᵀw + ε‖w‖₁ with Σw = 0 and |w| ≤ caps. Give w and the intercept.

    The kernel has a unit diagonal. A row whose cap is 0 is held out.
    """
    count, never = len(y), 1e30
    weights = np.zeros(count)
    residuals = y.copy()
    # Added to a residual, these give the gain of raising a weight and the cost of lowering it.
    rise = np.where(caps > 0, -epsilon, -never)
    fall = np.where(caps > 0, epsilon, never)
    for _ in range(most_steps):
        up, gain, least_cost = 0, -never, never
        for row in range(count):
            if residuals[row] + rise[row] > gain:
                up, gain = row, residuals[row] + rise[row]
            least_cost = min(least_cost, residuals[row] + fall[row])
        if gain - least_cost < tolerance:
            break

        # The partner that promises most by the second-order rule of Fan, Chen and Lin (2005).
        down, best_square, best_curvature = 0, 0.0, 1.0
        for row in range(count):
            slope = max(gain - residuals[row] - fall[row], 0.0)
            curvature = 2.0 + 1e-12 - 2.0 * kernel[up, row]
            if slope * slope * best_curvature > best_square * curvature:
                down, best_square, best_curvature = row, slope * slope, curvature

        # A step stops at a cap, and at zero, where the ε term turns.
        step = min(
            np.sqrt(best_square) / best_curvature,
            -weights[up] if weights[up] < 0 else caps[up] - weights[up],
            weights[down] if weights[down] > 0 else caps[down] + weights[down],
        )
        weights[up] += step
        weights[down] -= step
        for row in range(count):
            residuals[row] -= step * (kernel[up, row] - kernel[down, row])
        for row in (up, down):
            weight, cap = weights[row], caps[row] * (1.0 - 1e-12)
            rise[row] = -never if weight >= cap else (epsilon if weight < 0 else -epsilon)
            fall[row] = never if weight <= -cap else (-epsilon if weight > 0 else epsilon)
    return weights, 0.5 * (gain + least_cost)
