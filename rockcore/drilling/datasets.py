"""Summaries of sound samples: by hole (SDF and DDF), by round, and over a core's interval."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.common.errors import BadInput
from rockcore.drilling import columns
from rockcore.drilling.logs import channels_of

# Windows at a time: few enough for their five copies of eight channels to stay in the cache.
_BLOCK = 4096


def summarise(sound: pd.DataFrame, group: Ints, statistics: Sequence[str]) -> pd.DataFrame:
    """Compute each channel's statistics in each group of samples.

    Parameters
    ----------
    sound : DataFrame
        Sound samples, as `logs.sound_samples` gives them.
    group : array of int
        Each sample's group, numbered from 0.
    statistics : sequence of str
        Names of pandas aggregations. Means are weighted by length drilled. With none, the
        means keep their channels' own names.

    Returns
    -------
    DataFrame
        A row for each group that has samples, also with the means that the indices need.
    """
    channels = channels_of(sound)
    weight, sums, lengths = sound["_weight"].to_numpy(), {}, {}
    for name in (*channels, *columns.VARIANCES.values(), columns.LOG_DEPTH):
        weighted = sound[name].to_numpy(float) * weight
        known = ~np.isnan(weighted)
        sums[name] = np.bincount(group, np.where(known, weighted, 0))
        lengths[name] = np.bincount(group, known * weight)
    means = (pd.DataFrame(sums) / pd.DataFrame(lengths))[np.bincount(group) > 0]
    if not statistics:
        return means
    grouped = sound[channels].astype(float).groupby(group)
    by_statistic = {
        statistic: means if statistic == "mean" else grouped.agg(statistic)
        for statistic in statistics
    }
    named = {
        f"{name}_{statistic}": by_statistic[statistic][name]
        for name in channels
        for statistic in statistics
    }
    return pd.concat([pd.DataFrame(named), means.drop(columns=channels)], axis=1)


def window_correlations(values: Floats, hole: Ints, window: int = 5) -> Floats:
    """Each hole's mean Pearson r of each pair of channels, over sliding windows.

    A window is skipped for a pair if either channel is constant or has a gap in it, and a pair
    with no windows left gets 0.

    Parameters
    ----------
    values
        Samples × channels, each hole's rows together and in order of depth.
    hole
        Each sample's hole, numbered from 0 upward.
    window
        The samples in each window, 3 or more.

    Returns
    -------
    Floats
        Holes × pairs, in the order of `itertools.combinations`.
    """
    if window < 3:
        raise BadInput(f"A window of {window} samples gives no correlation: use 3 or more.")
    one, other = np.triu_indices(values.shape[1], 1)
    sums, counts = np.zeros((2, len(one), hole.max(initial=-1) + 1))
    firsts = np.flatnonzero(hole[: 1 - window] == hole[window - 1 :])
    by_channel = np.ascontiguousarray(values.T)
    for start in range(0, len(firsts), _BLOCK):
        first = firsts[start : start + _BLOCK]
        windows = by_channel.take(first + np.arange(window)[:, None], axis=1)
        # Taking the first reading off before the mean leaves a constant window exactly zero.
        windows = windows - windows[:, :1]
        windows -= windows.mean(axis=1, keepdims=True)
        length = np.sqrt(np.einsum("cwn,cwn->cn", windows, windows))
        varies = length > 0
        windows = np.nan_to_num(windows / np.where(varies, length, np.inf)[:, None], copy=False)
        r = [np.einsum("wn,wn->n", windows[a], windows[b]) for a, b in zip(one, other, strict=True)]
        holes, edges = np.unique(hole[first], return_index=True)
        sums[:, holes] += np.add.reduceat(np.array(r), edges, axis=1)
        counts[:, holes] += np.add.reduceat(varies[one] & varies[other], edges, axis=1, dtype=int)
    return np.clip(sums / np.maximum(counts, 1), -1, 1).T
