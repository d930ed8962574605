"""Array arithmetic on many logs laid end to end, where `group` numbers each row's log or run."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rockcore.common.arrays import Floats, Ints, Mask


def starts(group: NDArray) -> Mask:
    """Return a mask of the rows that differ from the row before."""
    first = np.ones(len(group), bool)
    first[1:] = group[1:] != group[:-1]
    return first


def run_numbers(group: Ints, values: NDArray) -> Ints:
    """Number the runs of equal values within each group."""
    return np.cumsum(starts(group) | starts(values)) - 1


def step(values: Floats, group: Ints) -> Floats:
    """Return each value less the one before it, or NaN at the start of a group."""
    return np.where(starts(group), np.nan, values - np.roll(values, 1))


def by_group(values: NDArray, group: Ints, how: str) -> NDArray:
    """Return each row's group statistic, named as in pandas. Gaps are skipped."""
    return pd.Series(values).groupby(group, sort=False).transform(how).to_numpy()


def group_means(values: NDArray, group: Ints) -> Floats:
    """Return the mean of each group of values that have no gaps."""
    return np.bincount(group, values) / np.bincount(group)


def run_means(channels: Iterable[Floats], firsts: Ints) -> Floats:
    """Return runs × channels: the means of the runs that begin at `firsts`. Gaps are skipped."""
    means = []
    for values in channels:
        known = np.isfinite(values)
        counts = np.add.reduceat(known, firsts, dtype=float)
        sums = np.add.reduceat(np.where(known, values, 0), firsts, dtype=float)
        means.append(sums / np.where(counts > 0, counts, np.nan))
    return np.array(means).T


def blocks(group: Ints, rows: int) -> list[Ints]:
    """Split the row numbers into blocks of about `rows` rows, keeping each group whole."""
    order = np.argsort(group, kind="stable")
    ordered = group[order]
    return np.split(order, np.unique(np.searchsorted(ordered, ordered[::rows]))[1:])


def nearest(marked: Mask, group: Ints) -> tuple[Ints, Ints]:
    """Return the nearest marked row of its group at or before, and at or after, each row.

    Where there is none, the row number is -1.
    """
    rows = np.arange(len(group))
    before = np.maximum.accumulate(np.where(marked, rows, -1))
    after = np.minimum.accumulate(np.where(marked, rows, len(rows))[::-1])[::-1]
    padded = np.append(group, -1)
    return np.where(padded[before] == group, before, -1), np.where(
        padded[after] == group, after, -1
    )


def running_median(values: Floats, group: Ints, reach: int) -> Floats:
    """Return the median of each row and `reach` to either side, mirrored at its group's ends.

    Unlike a mean, it follows a step without blurring it.
    """
    firsts = np.flatnonzero(starts(group))
    lengths = np.diff(firsts, append=len(group))
    first, last = firsts.repeat(lengths), (firsts + lengths - 1).repeat(lengths)
    around = np.empty((len(group), 2 * reach + 1), np.float32)
    rows = np.arange(len(group))
    near_end = np.flatnonzero(np.minimum(rows - first, last - rows) < reach)
    ends = first[near_end], last[near_end]
    for nth in range(around.shape[1]):
        around[:, nth] = np.roll(values, reach - nth)
        beyond = near_end + nth - reach
        around[near_end, nth] = values[(2 * beyond.clip(*ends) - beyond).clip(*ends)]
    around.sort(axis=1)
    return around[:, reach].astype(float)
