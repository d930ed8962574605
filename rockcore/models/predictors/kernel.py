"""A weighted sum of kernels centred on training rows: Gaussian processes, SVR and RBF networks."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.common.errors import RockcoreError
from rockcore.common.packing import stored

_BLOCK_CELLS = 65_536  # a block of the kernel matrix this size stays in cache
_LARGEST_EXPONENT = 700.0  # beyond this, exp(−r) underflows, which is slow


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Return the squared distance from each row of `a` to each row of `b`."""
    # One product gives |a|² − 2a·b + |b|². What rounding leaves below zero is as good as zero.
    left = np.column_stack([a, np.einsum("ij,ij->i", a, a), np.ones(len(a))])
    right = np.column_stack([-2.0 * b, np.ones(len(b)), np.einsum("ij,ij->i", b, b)])
    squares = left @ right.T
    return np.abs(squares, out=squares)


def kernel_matrix(a: Floats, b: Floats, shape: str) -> Floats:
    """Return the kernel between each row of `a` and each row of `b`.

    At distance r, `gaussian` is exp(−r²), `exponential` exp(−r), and `matern` (1 + r)·exp(−r).
    """
    exponents = squared_distances(a, b)
    if shape != "gaussian":
        np.sqrt(exponents, out=exponents)
    np.minimum(exponents, _LARGEST_EXPONENT, out=exponents)
    if shape == "matern":
        return np.exp(-exponents) * (1.0 + exponents)
    return np.exp(np.negative(exponents, out=exponents), out=exponents)


@stored
@dataclass(frozen=True)
class Kernel:
    """A weighted sum of kernels, plus an intercept.

    Distances are taken between `x * inverse_lengths` and `centres`, already so multiplied.
    `in_single_precision` is faster, and is for the exponential and Matérn shapes with one output.
    """

    centres: Floats
    inverse_lengths: Floats
    weights: Floats
    intercept: float | Floats
    shape: str
    in_single_precision: bool = False

    def predict(self, x: Floats) -> Floats:
        if self.in_single_precision:
            from rockcore.models.predictors.kernel_loops import sum_kernels  # slow to import

            # The compiled loop checks no bounds.
            if self.centres.shape != (len(self.weights), x.shape[1]):
                raise RockcoreError("This model's kernels are damaged.")
            rows = np.ascontiguousarray(x * self.inverse_lengths, np.float32)
            centres = np.zeros((len(self.weights), -(-x.shape[1] // 4) * 4), np.float32)
            centres[:, : x.shape[1]], slope = self.centres, np.float32(self.shape == "matern")
            return sum_kernels(rows, centres, self.weights, slope) + self.intercept
        predicted = np.empty((len(x), *self.weights.shape[1:]))
        step = max(_BLOCK_CELLS // max(len(self.centres), 1), 64)
        for start in range(0, len(x), step):
            block = x[start : start + step] * self.inverse_lengths
            kernels = kernel_matrix(block, self.centres, self.shape)
            predicted[start : start + step] = kernels @ self.weights
        return predicted + self.intercept
