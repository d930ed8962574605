"""Which specimens to test next: those that would most reduce the variance of all the others.

The variance is that of a Gaussian process with fixed settings, which needs no measured target: only
where the tested specimens lie among the candidates. Picks are made one at a time, and each counts
as tested for the next, so that they do not crowd together.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from rockcore.common.arrays import Floats, Ints

MOST_PICKS = 500
_MOST_TESTED, _MOST_CANDIDATES, _MOST_JUDGED = 1_000, 10_000, 500
# Shares of the target's variance: a trend with the inputs, a smooth departure from it, a level for
# each class and each hole, and the scatter of a test.
_TREND, _SMOOTH, _CLASS, _HOLE, _NOISE = 0.3, 0.3, 0.3, 0.1, 0.2
_LEAST_SKEW = 0.8
_FARTHEST = 2.5  # standard deviations; beyond it, a specimen is more likely odd than instructive


@dataclass(frozen=True)
class Specimens:
    """Specimens as standardised numbers with no gaps, and as codes for their classes and holes."""

    numbers: Floats
    classes: Ints
    holes: Ints

    @classmethod
    def of(cls, numbers: pd.DataFrame, classes: pd.DataFrame, holes: Ints) -> "Specimens":
        """Encode specimens. A long-tailed number is taken as its logarithm, a gap as the mean."""
        numbers = numbers.astype(np.float64)
        for name, column in numbers.items():
            if column.min() >= 0 and column.skew() > _LEAST_SKEW:
                numbers[name] = np.log(column + column[column > 0].median() / 10)
        scores = ((numbers - numbers.mean()) / numbers.std()).fillna(0.0).to_numpy(np.float64)
        codes = np.array([column.factorize()[0] for _, column in classes.items()], np.int64)
        return cls(scores.clip(-_FARTHEST, _FARTHEST), codes.reshape(-1, len(holes)).T, holes)

    def __len__(self) -> int:
        return len(self.holes)

    def take(self, rows: Ints | slice) -> "Specimens":
        return Specimens(self.numbers[rows], self.classes[rows], self.holes[rows])


def _covariance(one: Specimens, other: Specimens) -> Floats:
    a, b = one.numbers, other.numbers
    inputs, products = max(a.shape[1], 1), a @ b.T
    distances = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * products
    total = 1 + _TREND * products / inputs + _SMOOTH * np.exp(-distances / (2 * inputs))
    for codes, others in zip(one.classes.T, other.classes.T, strict=True):
        total += _CLASS / one.classes.shape[1] * (codes[:, None] == others)
    return total + _HOLE * (one.holes[:, None] == other.holes)


def pick(tested: Specimens, candidates: Specimens, count: int) -> tuple[Ints, Floats]:
    """Return the positions of the best candidates, and the share of variance that each removes.

    Parameters
    ----------
    tested, candidates : Specimens
        Those whose target is measured, and those that could be tested.
    count : int
        How many to pick. Fewer are returned if there are fewer candidates.
    """
    rng = np.random.default_rng(0)
    tested = tested.take(rng.permutation(len(tested))[:_MOST_TESTED])
    kept = rng.permutation(len(candidates))[:_MOST_CANDIDATES]
    pool = candidates.take(kept)
    judged = slice(_MOST_JUDGED)

    root = np.linalg.cholesky(_covariance(tested, tested) + _NOISE * np.eye(len(tested)))
    explained = solve_triangular(root, _covariance(tested, pool), lower=True)
    with_judged = _covariance(pool.take(judged), pool) - explained[:, judged].T @ explained
    lengths = np.square(pool.numbers).sum(axis=1)
    prior = 1 + _TREND * lengths / max(pool.numbers.shape[1], 1) + _SMOOTH + _HOLE
    variance = prior + (_CLASS if pool.classes.shape[1] else 0.0) - np.square(explained).sum(axis=0)

    picks: list[int] = []
    gains, total_variance = [], variance[judged].sum()
    for _ in range(min(count, len(pool))):
        gain = np.einsum("ij,ij->j", with_judged, with_judged) / (variance + _NOISE)
        gain[picks] = -1.0
        picks.append(best := int(gain.argmax()))
        gains.append(gain[best] / total_variance)
        update = _covariance(pool.take(slice(best, best + 1)), pool)[0]
        update = (update - explained[:, best] @ explained) / np.sqrt(variance[best] + _NOISE)
        explained = np.vstack([explained, update])
        with_judged -= np.outer(update[judged], update)
        variance = variance - update**2
    return kept[picks], np.array(gains)
