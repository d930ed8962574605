"""A weighted sum of bumps round training rows: Gaussian processes, SVR and RBF networks."""

from dataclasses import dataclass

import numpy as np

from rockcore.arrays import Floats
from rockcore.packing import stored

_BLOCK_CELLS = 65_536  # a block of the kernel matrix this size stays in cache


def squared_distances(a: Floats, b: Floats) -> Floats:
    # One product gives |a|² − 2a·b + |b|². What rounding leaves below zero is as good as zero.
    left = np.column_stack([a, np.einsum("ij,ij->i", a, a), np.ones(len(a))])
    right = np.column_stack([-2.0 * b, np.ones(len(b)), np.einsum("ij,ij->i", b, b)])
    squares = left @ right.T
    return np.abs(squares, out=squares)


def kernel_matrix(a: Floats, b: Floats, shape: str) -> Floats:
    """At distance r, `gaussian` is exp(−r²), `exponential` exp(−r), `matern` (1 + r)·exp(−r)."""
    from rockcore.models.predictors.kernel_loops import shape_in_place  # numba is slow to import

    bumps = squared_distances(a, b)
    shape_in_place(bumps.reshape(-1), shape != "gaussian", float(shape == "matern"))
    return bumps


@stored
@dataclass(frozen=True)
class Kernel:
    """Distances are taken between `x * inverse_lengths` and `centres`, already so multiplied."""

    centres: Floats
    inverse_lengths: Floats
    weights: Floats
    intercept: float | Floats
    shape: str

    def predict(self, x: Floats) -> Floats:
        predicted = np.empty((len(x), *self.weights.shape[1:]))
        step = max(_BLOCK_CELLS // max(len(self.centres), 1), 64)
        for start in range(0, len(x), step):
            block = x[start : start + step] * self.inverse_lengths
            bumps = kernel_matrix(block, self.centres, self.shape)
            predicted[start : start + step] = bumps @ self.weights
        return predicted + self.intercept
