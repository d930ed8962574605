"""Filling gaps from the other inputs of the same row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rockcore.arrays import Floats, Ints, Mask
from rockcore.packing import stored

_ROUNDS = 8
_PRIOR_ROWS = 3.0  # of uncorrelated data, so that columns seldom seen together stay independent
_MOST_ROWS = 2_000
_BLOCK_CELLS = 2_000_000


@stored
@dataclass(frozen=True)
class GapFiller:
    """The conditional mean under a Gaussian of z-scored columns, fitted by EM.

    Rock properties are strongly correlated, so this says much more than a median would.
    """

    mean: Floats
    covariance: Floats

    @classmethod
    def fit(cls, z: Floats) -> "GapFiller":
        z = z[:: -(-len(z) // _MOST_ROWS)]
        width = z.shape[1]
        filler = cls(np.zeros(width), np.eye(width))
        for _ in range(_ROUNDS if np.isnan(z).any() else 1):
            filled, scatter = z.copy(), _PRIOR_ROWS * np.eye(width)
            for rows, values, doubts in filler._conditionals(z):
                filled[rows] = values
                scatter += doubts.sum(axis=0)
            mean = filled.mean(axis=0)
            scatter += (filled - mean).T @ (filled - mean)
            filler = cls(mean, scatter / (len(z) + _PRIOR_ROWS))
        return filler

    def fill(self, z: Floats) -> Floats:
        """Fill the gaps of `z` in place."""
        for rows, values, _ in self._conditionals(z):
            z[rows] = values
        return z

    def _conditionals(self, z: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Blocks of rows that have gaps: their numbers, filled values and covariances."""
        gaps = np.isnan(z)
        with_gaps = np.flatnonzero(gaps.any(axis=1))
        if not len(with_gaps):
            return
        precision = np.linalg.inv(self.covariance).astype(np.float64)
        step = max(_BLOCK_CELLS // precision.size, 1)
        for start in range(0, len(with_gaps), step):
            rows = with_gaps[start : start + step]
            doubts = _invert_blocks(precision, gaps[rows])
            pull = np.where(gaps[rows], 0.0, z[rows] - self.mean) @ precision
            expected = self.mean - np.einsum("rij,rj->ri", doubts, pull)
            yield rows, np.where(gaps[rows], expected, z[rows]), doubts


def _invert_blocks(precision: Floats, gaps: Mask) -> Floats:
    """For each row, the inverse of the block of its gaps, in a matrix that is otherwise zero."""
    keys = np.packbits(gaps, axis=1)
    keys = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
    _, first, pattern_of_row = np.unique(keys, return_index=True, return_inverse=True)
    block = gaps[first, :, None] & gaps[first, None, :]
    inverses = np.linalg.inv(np.where(block, precision, np.eye(len(precision)))) * block
    return inverses[pattern_of_row]
