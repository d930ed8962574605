"""Exact penalised change points in many short series at once.

This is optimal partitioning (Jackson et al. 2005), with all series advancing together. Libraries
such as ruptures take one series at a time, which is too slow for thousands of holes:
benchmarks/zones.py has the ratio.
"""

from collections.abc import Iterator

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.drilling.log_arrays import starts

# A longer stretch is cut in two, which keeps the time linear in a series' length.
LONGEST = 64
_SHORTEST_ROUGH = 4
_POINTS_AT_ONCE = 40_000


def partition(values: Floats, series: Ints, penalty: float, rough_penalty: float = np.inf) -> Mask:
    """Cut each series into segments, each with a mean of its own in every channel.

    A segment costs `penalty` plus twice its negative Gaussian log-likelihood. A channel's variance
    is 1, or in a rough segment its own, if that is larger.

    Parameters
    ----------
    values
        Points × channels, without gaps, in units of their noise.
    series
        Each point's series. The points of one are together and in order.
    penalty
        The cost of a segment.
    rough_penalty
        What a rough segment costs on top. By default there are none.

    Returns
    -------
    Mask
        The points that begin a segment.
    """
    begins = starts(series)
    for rows, lengths in _side_by_side(series):
        padded = (values[rows] - values[rows[0]]).transpose(2, 0, 1)
        last_cut, end = _last_cuts(padded, penalty, rough_penalty), lengths
        while end.any():
            end = last_cut[end, np.arange(len(lengths))]
            begins[rows[0] + end] = True
    return begins


def state_log_odds(evidence: Floats, series: Ints, switch: float) -> Floats:
    """Return the log odds that each point is in the rarer state of a two-state Markov chain.

    Parameters
    ----------
    evidence
        Each point's log-likelihood ratio for that state.
    series
        Each point's series, which begins and ends as if next to the other state.
    switch
        The chance that the state changes from one point to the next.
    """
    log_odds = np.empty(len(series))
    for rows, lengths in _side_by_side(series):
        inside = np.arange(len(rows))[:, None] < lengths
        ratios = np.where(inside, np.exp(evidence[rows]), 0)
        total = np.where(inside, evidence[rows], 0)
        for positions in (range(len(rows)), reversed(range(len(rows)))):
            odds = np.zeros(len(lengths))
            for at in positions:
                prior = ((1 - switch) * odds + switch) / (switch * odds + 1 - switch)
                total[at] += np.log(prior)
                odds = prior * ratios[at]
        log_odds[rows[inside]] = total[inside]
    return log_odds


def _side_by_side(series: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yield the rows (points × series) and lengths of batches of series, padded at their ends."""
    firsts = np.flatnonzero(starts(series))
    lengths = np.diff(firsts, append=len(series))
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        batch, order = np.split(order, [_POINTS_AT_ONCE // lengths[order[0]] + 1])
        positions = np.minimum(np.arange(lengths[batch[0]])[:, None], lengths[batch] - 1)
        yield firsts[batch] + positions, lengths[batch]


def _last_cuts(values: Floats, penalty: float, rough_penalty: float) -> Ints:
    """Return where the last segment begins, in the best partition of each series' first n points.

    `values` is channels × points × series, and the result (points + 1) × series.
    """
    _, points, count = values.shape
    sums, squares = (
        np.pad(power.cumsum(axis=1), ((0, 0), (1, 0), (0, 0))) for power in (values, values**2)
    )
    best, last_cut = np.zeros((points + 1, count)), np.zeros((points + 1, count), np.int64)
    for end in range(1, points + 1):
        first = max(end - LONGEST, 0)
        n = np.arange(end - first, 0, -1.0)[:, None]
        scatter = squares[:, end, None] - squares[:, first:end]
        scatter -= (sums[:, end, None] - sums[:, first:end]) ** 2 / n
        cost = scatter.sum(axis=0)
        if rough_penalty < np.inf and (long := end - first - _SHORTEST_ROUGH + 1) > 0:
            variance = (scatter[:, :long] / n[:long]).astype(np.float32)
            rough = (np.log(np.maximum(variance, 1)) + np.minimum(variance, 1)).sum(axis=0)
            np.minimum(cost[:long], n[:long] * rough + rough_penalty, out=cost[:long])
        cost += best[first:end]
        last_cut[end] = first + cost.argmin(axis=0)
        best[end] = cost.min(axis=0) + penalty
    return last_cut
