"""The dual of ε-support-vector regression, by sequential minimal optimisation.

A search solves thousands of these problems. This solver reads one kernel matrix for all folds,
and is several times as fast as scikit-learn's, which it is tested against.
"""

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.models.compiled import compiled

_NEVER = 1e30
_ROW_BITS = 2**16 - 1


@compiled(inline="always")
def _largest(values: Floats) -> int:
    """Return the position of the largest value, which must be positive.

    Unlike `argmax` this vectorises, since each position rides in its value's last bits.
    """
    bits, best = values.view(np.int64), 0
    for row in range(len(bits)):
        best = max(best, (bits[row] & ~_ROW_BITS) | row)
    return best & _ROW_BITS


@compiled(fastmath=True, error_model="numpy")
def solve_dual(
    kernel: Floats, y: Floats, caps: Floats, epsilon: float, tolerance: float, most_steps: int
) -> tuple[Floats, float]:
    """Minimise ½wᵀKw − yᵀw + ε‖w‖₁ with Σw = 0 and |w| ≤ caps. Give w and the intercept.

    The kernel has a unit diagonal. A row whose cap is 0 is held out.
    """
    count = len(y)
    weights, residuals, scores = np.zeros(count), y.copy(), np.empty(count)
    # Added to a residual, these give the gain of raising a weight and the cost of lowering it.
    rise = np.where(caps > 0, -epsilon, -_NEVER)
    fall = np.where(caps > 0, epsilon, _NEVER)
    up = int(np.argmax(residuals + rise))
    for _ in range(most_steps):
        # The partner that promises most by the second-order rule of Fan, Chen and Lin (2005).
        gain, kernel_row, is_open = residuals[up] + rise[up], kernel[up], 0
        for row in range(count):
            slope = max(gain - residuals[row] - fall[row], 0.0)
            is_open |= slope > tolerance
            scores[row] = slope * slope / (2.0 + 1e-12 - 2.0 * kernel_row[row])
        if not is_open:
            break
        down = _largest(scores)

        # A step stops at a cap, and at zero, where the ε term turns.
        step = min(
            (gain - residuals[down] - fall[down]) / (2.0 + 1e-12 - 2.0 * kernel_row[down]),
            -weights[up] if weights[up] < 0 else caps[up] - weights[up],
            weights[down] if weights[down] > 0 else caps[down] + weights[down],
        )
        weights[up] += step
        weights[down] -= step
        for row in (up, down):
            weight, cap = weights[row], caps[row] * (1.0 - 1e-12)
            rise[row] = -_NEVER if weight >= cap else (epsilon if weight < 0 else -epsilon)
            fall[row] = _NEVER if weight <= -cap else (-epsilon if weight > 0 else epsilon)
        other, lift = kernel[down], 1e3 - gain  # which keeps the best gain positive
        for row in range(count):
            residuals[row] -= step * (kernel_row[row] - other[row])
            scores[row] = residuals[row] + rise[row] + lift
        up = _largest(scores)
    return weights, 0.5 * (np.max(residuals + rise) + np.min(residuals + fall))
