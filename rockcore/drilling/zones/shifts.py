"""Weak, hard and wet zones: where a reading lies above or below that of the rock around it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.drilling.indices import INDEX_STEP
from rockcore.drilling.log_arrays import (
    by_group,
    group_means,
    run_numbers,
    starts,
)
from rockcore.drilling.zones.cells import FEWEST_CELLS, Cells
from rockcore.drilling.zones.features import ALONE_CONTRAST, FEWEST_WITNESSES

# The least share of a round, and of a hole, that can be taken for the rock around its zones.
_HOST_SHARE, _HOLE_HOST_SHARE = 0.25, 0.1


@dataclass(frozen=True)
class Signal:
    """A reading of some cells, and how far it can be trusted.

    Attributes
    ----------
    values, noise, segment
        Each cell's logarithm of the reading, the scatter of that, and its segment of even rock.
    least
        The least change that counts.
    flatter, steeper
        Holes × settings: how far the slopes that were taken out may be wrong, either way.
    """

    values: Floats
    noise: Floats
    segment: Ints
    least: float
    flatter: Floats
    steeper: Floats


def shifts(
    cells: Cells, signal: Signal, holes: pd.DataFrame, neighbours: pd.DataFrame
) -> pd.DataFrame:
    """Return the intervals in which a signal departs from its host rock, for `confirm`."""
    values, segment, least = signal.values, signal.segment, signal.least
    fitted = group_means(values, segment)[segment]
    host, is_host = _host_rock(cells, fitted, least, holes, neighbours)
    contrast = fitted - host
    side = np.sign(contrast)
    unexplained = np.maximum(np.abs(contrast) - _by_settings(cells, signal, side, is_host), 0)

    # A zone takes in its flanks as far as they are half as strong as it is.
    side *= unexplained > 0.6 * least
    is_long = np.bincount(segment)[segment] >= FEWEST_CELLS
    peak = by_group(unexplained * is_long, run_numbers(cells.run, side), "max")
    side *= unexplained > np.minimum(peak / 2, ALONE_CONTRAST * least)
    interval = run_numbers(cells.run, side)

    size = group_means(unexplained, interval)
    variance = np.maximum(
        group_means((values - fitted) ** 2, interval), group_means(signal.noise**2, interval)
    )
    # Rock that wanders slowly does not average out over a zone, as noise does.
    departures = np.where(side == 0, np.abs(values - host), np.nan)
    spread = 1.4826 * by_group(departures, cells.stage, "median")
    wander = group_means(np.fmax(spread**2 - signal.noise**2, 0), interval)
    return cells.intervals(interval).assign(
        contrast=group_means(contrast, interval) / INDEX_STEP,
        margin=size / least,
        evidence=size / np.sqrt(variance / np.bincount(interval) + wander),
    )[side[starts(interval)] != 0]


def _by_settings(cells: Cells, signal: Signal, side: Floats, is_host: Mask) -> Floats:
    """Return the most of each cell's contrast that a change of settings could explain."""
    explained = np.zeros(len(cells))
    for setting, flatter, steeper in zip(
        cells.settings.T, signal.flatter.T, signal.steeper.T, strict=True
    ):
        if steeper.any() and setting.any():
            in_host = np.where(is_host, setting, np.nan)
            usual = by_group(in_host, cells.hole, "mean")
            usual = np.where(np.isnan(usual), by_group(in_host, cells.stage, "mean"), usual)
            segment_mean = group_means(setting, signal.segment)[signal.segment]
            change = side * np.nan_to_num(segment_mean - usual)
            explained += np.maximum(steeper[cells.hole] * change, -flatter[cells.hole] * change)
    return explained


def _host_rock(
    cells: Cells, fitted: Floats, least: float, holes: pd.DataFrame, neighbours: pd.DataFrame
) -> tuple[Floats, Mask]:
    """Return the level of the rock around each cell's zones, and the cells that are such rock.

    A hole has its own level, since bits wear. One that is unlike its round from end to end is
    set against the round if its neighbours are so too.
    """
    hole, stage = cells.hole, cells.stage
    level = _round_levels(fitted, stage, holes.groupby("stage")["site"].first(), 0.75 * least)
    own_median = by_group(fitted, hole, "median")
    offsets = pd.Series(np.abs(fitted - level)).groupby(hole).transform("quantile", _HOST_SHARE)
    offsets = offsets.where(starts(hole)).groupby(stage)
    # The lower quartile of |z| is 0.32.
    between_holes = offsets.transform("quantile", 0.25).to_numpy() / 0.32
    near = np.abs(fitted - level) < np.maximum(0.75 * least, 3 * between_holes)
    is_unlike = by_group(near, hole, "mean") < _HOLE_HOST_SHARE
    host = np.where(is_unlike, own_median, by_group(np.where(near, fitted, np.nan), hole, "median"))

    side = np.zeros(len(holes))
    side[hole] = np.sign(host - level) * (np.abs(host - level) > ALONE_CONTRAST * least) * is_unlike
    one, other = neighbours["hole"].to_numpy(), neighbours["other"].to_numpy()
    agreeing = np.bincount(one, side[one] * side[other] > 0, len(holes))
    host = np.where(agreeing[hole] >= FEWEST_WITNESSES, level, host)
    return host, np.abs(fitted - host) < 0.5 * least


def _round_levels(fitted: Floats, stage: Ints, sites: pd.Series, tolerance: float) -> Floats:
    """Return the level of the rock around the zones of each cell's round.

    It is that of the round before if enough of this one is like it, and else the commonest.
    """
    levels, previous = np.empty(len(fitted)), dict[str, float]()
    for number, rows in pd.Series(stage).groupby(stage).indices.items():
        values, site = fitted[rows], sites[number]
        near = np.abs(values - previous.get(site, np.inf)) < tolerance
        level = np.median(values[near]) if near.mean() >= _HOST_SHARE else _mode(values, tolerance)
        near = np.abs(values - level) < tolerance
        levels[rows] = previous[site] = np.median(values[near]) if near.any() else level
    return levels


def _mode(values: Floats, tolerance: float) -> float:
    """Return the middle of the fullest window that is twice the tolerance wide."""
    ordered = np.sort(values)
    ends = np.searchsorted(ordered, ordered + 2 * tolerance)
    first = (ends - np.arange(len(ordered))).argmax()
    return ordered[(first + ends[first]) // 2]
