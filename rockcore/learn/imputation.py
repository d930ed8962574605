"""Filling gaps from the other inputs of the same row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.packing import stored

_ITERATIONS = 8
_PRIOR_ROWS = 3.0  # of uncorrelated data, so that columns seldom seen together stay independent
_BLOCK_CELLS = 500_000


@stored
@dataclass(frozen=True)
class GaussianImputer:
    """The conditional mean under a Gaussian of z-scored columns, fitted by EM.

    Rock properties are strongly correlated, so this says much more than a median would.
    """

    mean: Floats
    covariance: Floats

    @classmethod
    def fit(cls, z: Floats) -> "GaussianImputer":
        """Estimate the mean and covariance of z-scores whose gaps are NaN."""
        width = z.shape[1]
        imputer = cls(np.zeros(width), np.eye(width))
        for _ in range(_ITERATIONS if np.isnan(z).any() else 1):
            filled, scatter = z.copy(), _PRIOR_ROWS * np.eye(width)
            for rows, columns, expected, covariances in imputer._conditionals(z):
                filled[rows[:, None], columns] = expected
                cells = columns[:, :, None] * width + columns[:, None, :]
                summed = np.bincount(cells.ravel(), covariances.ravel(), width**2)
                scatter += summed.reshape(width, width)
            mean = filled.mean(axis=0)
            scatter += (filled - mean).T @ (filled - mean)
            imputer = cls(mean, scatter / (len(z) + _PRIOR_ROWS))
        return imputer

    def fill(self, z: Floats) -> Floats:
        """Fill the gaps of `z` in place."""
        for rows, columns, expected, _ in self._conditionals(z):
            z[rows[:, None], columns] = expected
        return z

    def _conditionals(self, z: Floats) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
        """Yield blocks of rows with gaps: rows, columns, conditional means and covariances.

        A row's columns are its gaps, and then others up to the most gaps in the block. The work
        grows with the cube of that number, not of the table's width.
        """
        gaps = np.isnan(z)
        counts = gaps.sum(axis=1)
        waiting = np.flatnonzero(counts)
        if not len(waiting):
            return
        waiting = waiting[np.argsort(-counts[waiting], kind="stable")]
        precision = np.linalg.inv(self.covariance).astype(np.float64)
        while len(waiting):
            most = counts[waiting[0]]
            rows, waiting = np.split(waiting, [max(_BLOCK_CELLS // (most * len(precision)), 1)])
            patterns, pattern = _distinct(gaps[rows])
            columns = np.argsort(~patterns, axis=1, kind="stable")[:, :most]
            is_gap = np.take_along_axis(patterns, columns, axis=1)
            both = is_gap[:, :, None] & is_gap[:, None, :]
            block = np.where(
                both, precision[columns[:, :, None], columns[:, None, :]], np.eye(most)
            )
            covariances = (np.linalg.inv(block) * both)[pattern]
            known = np.where(gaps[rows], self.mean, z[rows])
            cells = np.arange(len(rows))[:, None], columns[pattern]
            pull = ((known - self.mean) @ precision)[cells]
            means = known[cells] - np.einsum("rij,rj->ri", covariances, pull)
            yield rows, cells[1], means, covariances


def _distinct(gaps: Mask) -> tuple[Mask, Ints]:
    """Return the distinct rows, and which of them each row is."""
    # Sorting bytes is quicker than sorting rows.
    keys = np.packbits(gaps, axis=1)
    keys = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    return gaps[first], pattern
