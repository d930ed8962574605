"""What results such as `<25` and `>250` may have been, given the other results of their stratum."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from rockcore.common.arrays import Floats, Ints

_MOST_SETS, _FEWEST_SETS, _CELLS = 500, 4, 200_000
_SWEEPS = 8


def plausible_results(values: Floats, sides: Ints, holes: Ints, least_variance: float) -> Floats:
    """Return sets of the results, one a row, with each limit replaced by a draw from beyond it.

    The draws are from the posterior of a censored normal (Tobit) model, by Gibbs sampling with a
    fixed seed. So the sets differ by as much as the limits leave unknown. With no limit there is
    one set.

    Parameters
    ----------
    values : numpy.ndarray
        Each result or, if it is censored, its limit.
    sides : numpy.ndarray
        -1 where the result is less than the limit, 1 where it is more, and 0 where it is measured.
    holes : numpy.ndarray
        A number for each result's hole.
    least_variance : float
        The least that the results are taken to scatter.
    """
    if not (censored := sides != 0).any():
        return values[None, :]
    count, limits, side = len(values), values[censored], sides[censored]
    size = (int(np.clip(_CELLS // count, _FEWEST_SETS, _MOST_SETS)), 1)
    least_variance = max(least_variance, 1e-30)  # results of zero have none
    rng, sets = np.random.default_rng(0), np.tile(values, size)
    # The fewer results are measured, the longer the draws take to leave the limits they start at.
    for sweeps_left in reversed(range(round(_SWEEPS / (1 - censored.mean()) ** 2))):
        variance = np.maximum(sets.var(axis=1, ddof=1, keepdims=True), least_variance)
        deviation = np.sqrt(variance * (count - 1) / rng.chisquare(count - 1, size))
        mean = sets.mean(axis=1, keepdims=True) + deviation * rng.normal(size=size) / count**0.5
        log_chance_beyond = log_ndtr(side * (mean - limits) / deviation)
        depths = rng.exponential(size=log_chance_beyond.shape)
        if not sweeps_left:
            # Tests of one hole may all lie far beyond the limit, or all near it: they share a draw.
            _, first, hole = np.unique(holes[censored], return_index=True, return_inverse=True)
            depths = depths[:, first[hole]]
        draws = ndtri_exp(log_chance_beyond - depths)
        sets[:, censored] = mean - side * deviation * draws
    return sets
