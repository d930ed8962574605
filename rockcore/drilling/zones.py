"""Weak, hard, fractured and wet intervals: where a hole differs from the rock around it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.arrays import Floats, Ints, Mask
from rockcore.drilling.baselines import Adjusted
from rockcore.drilling.changepoints import partition, state_log_odds
from rockcore.drilling.grouped import by_group, run_numbers, running_median, starts, step
from rockcore.drilling.indices import INDEX_STEP, LEAST_NOISE
from rockcore.drilling.trends import SLOPE_PRIOR_SD, positive

KINDS = ("weak", "hard", "fractured", "wet")

# Finer logs are averaged to this, since samples that are closer repeat each other's noise.
_CELL_M = 0.05
_LONGEST_GAP_M = 0.6
_DRIFTS_BEYOND_M = 8.0
_PENALTY, _ROUGH_PENALTY = 12.0, 3.0
_SHORTEST_M, _FEWEST_CELLS = 0.28, 3
# The least contrast of a zone that its neighbours share: in the log of the rate, in the log of
# the flush pressure, and as a ratio of scatter. A zone that is seen alone needs more.
_LEAST_RATE, _LEAST_PRESSURE, _LEAST_ROUGHNESS = 0.12, 0.06, 1.7
_ALONE_CONTRAST = 1.25
# The same in standard errors.
_LEAST_EVIDENCE, _ALONE_EVIDENCE = 3.5, 5.0
_FEWEST_WITNESSES = 2
# Fractured rock is taken to scatter this many times as much as the calm rock of its round.
_ROUGHNESS = 3.0
_MOST_CELL_EVIDENCE, _SWITCH = 4.0, 0.01
_LEAST_LOG_ODDS = -1.0
# The most that a cell's neighbouring holes add to its evidence, or take from it.
_NEIGHBOURS_EVIDENCE = 1.5
_MEDIAN_REACH = 5  # cells
# The least share of a round, and of a hole, that can be taken for the rock around its zones.
_HOST_SHARE, _HOLE_HOST_SHARE = 0.25, 0.1


@dataclass(frozen=True)
class _Cells:
    """Short lengths of the holes, each with its hole, run between gaps, ends and mean readings."""

    hole: Ints
    run: Ints
    from_m: Floats
    to_m: Floats
    values: Floats

    def __getitem__(self, rows: Mask) -> "_Cells":
        return _Cells(*(each[rows] for each in vars(self).values()))


def find_zones(
    adjusted: Adjusted,
    log_rotation: Floats,
    depth_m: Floats,
    hole: Ints,
    holes: pd.DataFrame,
    neighbours: pd.DataFrame,
) -> pd.DataFrame:
    """Find the zones of each hole, from its own round and those before it.

    Parameters
    ----------
    adjusted
        The sound samples, with each hole's together and by depth.
    log_rotation, depth_m, hole
        Each sample's log of rotation pressure or torque, its depth, and its row in `holes`.
    holes
        Their `site`, `rig`, `stage` and `length_m`.
    neighbours
        Pairs of holes of a round, both ways round: `hole`, `other` and `distance_m`.

    Returns
    -------
    DataFrame
        `hole`, `from_m`, `to_m`, `kind`, `contrast` in steps of the kind's index, and `feature`,
        a number that zones share when they run on from hole to neighbouring hole.
    """
    readings = np.column_stack([adjusted.departures[:, :2], log_rotation, adjusted.controls[:, 1:]])
    # A steady drift is no zone, though in a few holes it cannot be told from geology.
    is_long = holes["length_m"].to_numpy()[hole, None] > _DRIFTS_BEYOND_M
    readings[:, :2] -= adjusted.drift[hole] * adjusted.controls[:, :1] * is_long
    cells = _cells(readings, depth_m, hole)
    found = [_no_zones()]
    for signal, kinds, least in (
        (0, ("hard", "weak"), _LEAST_RATE),
        (1, ("", "wet"), _LEAST_PRESSURE),
    ):
        own = cells[np.isfinite(cells.values[:, signal])]
        if not len(own.hole):
            continue
        channels = own.values[:, [signal] if signal else [0, 2]]
        noise = np.column_stack([_noise(each, own, holes) for each in channels.T])
        scaled = _filled(channels / noise, own.run)
        begins = partition(scaled[:, :1], own.run, _PENALTY, _ROUGH_PENALTY)
        segment = np.cumsum(begins) - 1
        slopes = adjusted.slopes[:, signal, 1:], SLOPE_PRIOR_SD[signal, 1:] / 2
        shifts = _shifts(
            own, channels[:, 0], segment, noise[:, 0], least, slopes, holes, neighbours
        )
        found.append(shifts.assign(kind=np.take(kinds, shifts["contrast"] > 0)).query("kind != ''"))
        if not signal:
            found.append(_rough(own, scaled, np.isfinite(channels), segment, neighbours))
    zones = pd.concat(found, ignore_index=True).sort_values(["hole", "from_m", "kind"])
    zones["contrast"] *= np.where(zones["kind"].isin(["weak", "hard"]), -1, 1)
    return _confirmed(zones.reset_index(drop=True), neighbours)


def _no_zones() -> pd.DataFrame:
    types = {"hole": int, "from_m": float, "to_m": float, "kind": "str", "contrast": float}
    return pd.DataFrame(columns=[*types, "stands_alone"]).astype(types | {"stands_alone": bool})


def _cells(readings: Floats, depth_m: Floats, hole: Ints) -> _Cells:
    """Average samples into cells. One ends halfway to the next, unless a long gap parts them."""
    run = np.cumsum(starts(hole) | (np.abs(step(depth_m, hole)) > _long_gap_m(depth_m, hole)))
    firsts = np.flatnonzero(starts(run) | starts(np.floor(depth_m / _CELL_M + 0.25)))
    lasts = np.append(firsts[1:], len(hole)) - 1
    known = np.isfinite(readings)
    means = np.add.reduceat(np.where(known, readings, 0), firsts)
    means /= positive(np.add.reduceat(known, firsts, dtype=float))
    half_step = np.nan_to_num(step(depth_m, run)) / 2
    return _Cells(
        hole[firsts],
        run[firsts],
        depth_m[firsts] - half_step[firsts],
        depth_m[lasts] + np.append(half_step, 0)[lasts + 1],
        means,
    )


def _long_gap_m(depth_m: Floats, hole: Ints) -> Floats:
    return np.fmax(_LONGEST_GAP_M, 4 * by_group(step(depth_m, hole), hole, "median"))


def _filled(values: Floats, run: Ints) -> Floats:
    """Fill a channel's gaps from beside them, so that they neither step nor scatter."""
    frame = pd.DataFrame(values)
    if frame.isna().any(axis=None):
        frame = frame.groupby(run).ffill().groupby(run).bfill().fillna(0)
    return frame.to_numpy()


def _noise(values: Floats, cells: _Cells, holes: pd.DataFrame) -> Floats:
    """Return the scatter from cell to cell in the calmer lengths of each rig's round."""
    squares = step(values, cells.run) ** 2 / 2
    window = sum(np.roll(squares, shift) for shift in range(4)) / 4
    batch = holes.groupby(["stage", "rig"]).ngroup().to_numpy()[cells.hole]
    # For white noise, 15% of such windows are below 0.29 of the variance, and half below 0.75.
    variance = pd.Series(window).groupby(batch).transform("quantile", 0.15).to_numpy() / 0.29
    is_calm = window < 3.5 * np.maximum(variance, LEAST_NOISE**2)
    variance = by_group(np.where(is_calm, window, np.nan), batch, "median") / 0.75
    variance = np.where(np.isnan(variance), by_group(squares, batch, "mean"), variance)
    return np.fmax(np.sqrt(variance), LEAST_NOISE)


def _means(values: Floats, group: Ints) -> Floats:
    return np.bincount(group, values) / np.bincount(group)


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


def _host_rock(
    fitted: Floats, hole: Ints, least: float, holes: pd.DataFrame, neighbours: pd.DataFrame
) -> tuple[Floats, Mask]:
    """Return the level of the rock around each cell's zones, and the cells that are such rock.

    A hole has its own level, since bits wear. One that is unlike its round from end to end is
    set against the round if its neighbours are so too.
    """
    stage = holes["stage"].to_numpy()[hole]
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
    side[hole] = (
        np.sign(host - level) * (np.abs(host - level) > _ALONE_CONTRAST * least) * is_unlike
    )
    one, other = neighbours["hole"].to_numpy(), neighbours["other"].to_numpy()
    agreeing = np.bincount(one, side[one] * side[other] > 0, len(holes))
    host = np.where(agreeing[hole] >= _FEWEST_WITNESSES, level, host)
    return host, np.abs(fitted - host) < 0.5 * least


def _shifts(
    cells: _Cells,
    values: Floats,
    segment: Ints,
    noise: Floats,
    least: float,
    slopes: tuple[Floats, Floats],
    holes: pd.DataFrame,
    neighbours: pd.DataFrame,
) -> pd.DataFrame:
    """Return the intervals in which a signal lies above or below its host rock.

    `slopes` has each hole's slopes on the settings, and how far they may be out. What a change of
    settings could explain within those limits does not count.
    """
    fitted, stage = _means(values, segment)[segment], holes["stage"].to_numpy()[cells.hole]
    host, is_host = _host_rock(fitted, cells.hole, least, holes, neighbours)
    contrast = fitted - host
    side, explained = np.sign(contrast), np.zeros(len(values))
    for setting, slope, doubt in zip(cells.values[:, 3:].T, slopes[0].T, slopes[1], strict=True):
        if doubt and setting.any():
            in_host = np.where(is_host, setting, np.nan)
            usual = by_group(in_host, cells.hole, "mean")
            usual = np.where(np.isnan(usual), by_group(in_host, stage, "mean"), usual)
            change = side * np.nan_to_num(_means(setting, segment)[segment] - usual)
            explained += np.maximum(doubt * change, -np.minimum(doubt, slope[cells.hole]) * change)
    unexplained = np.maximum(np.abs(contrast) - explained, 0)

    # A zone takes in its flanks as far as they are half as strong as it is.
    side *= unexplained > 0.6 * least
    interval = run_numbers(cells.run, side)
    is_long = np.bincount(segment)[segment] >= _FEWEST_CELLS
    peak = by_group(unexplained * is_long, interval, "max")
    side *= unexplained > np.minimum(peak / 2, _ALONE_CONTRAST * least)
    interval = run_numbers(cells.run, side)

    count, size = np.bincount(interval), _means(unexplained, interval)
    variance = np.maximum(_means((values - fitted) ** 2, interval), _means(noise**2, interval))
    # Rock that wanders slowly does not average out over a zone, as noise does.
    spread = 1.4826 * by_group(np.where(side == 0, np.abs(values - host), np.nan), stage, "median")
    wander = _means(np.fmax(spread**2 - noise**2, 0), interval)
    evidence = size / np.sqrt(variance / count + wander)
    zones = _intervals(cells, interval).assign(
        contrast=_means(contrast, interval) / INDEX_STEP,
        stands_alone=(size >= _ALONE_CONTRAST * least) & (evidence >= _ALONE_EVIDENCE),
    )
    is_zone = side[starts(interval)] != 0
    return _long_enough(zones[is_zone & (size >= least) & (evidence >= _LEAST_EVIDENCE)])


def _rough(
    cells: _Cells, scaled: Floats, known: Mask, segment: Ints, neighbours: pd.DataFrame
) -> pd.DataFrame:
    """Return the intervals in which rate and rotation pressure jump about, beyond a mere ramp."""
    jumps = np.column_stack(
        [each - running_median(each, cells.run, _MEDIAN_REACH) for each in scaled.T]
    )
    # A thin bed is too short to move that median, but the rate is steady within it.
    within = np.column_stack([each - _means(each, segment)[segment] for each in scaled.T])
    is_bed = (_means(within[:, 0] ** 2, segment) < 2.5) & (np.bincount(segment) >= _FEWEST_CELLS)
    is_bed &= np.abs(_means(jumps[:, 0], segment)) > 1.5
    jumps = np.where(is_bed[segment, None], within, jumps)
    for_rough = known * (jumps**2 / 2 * (1 - _ROUGHNESS**-2) - np.log(_ROUGHNESS))
    # One jump, however large, is a joint and no zone.
    for_rough = np.minimum(for_rough.sum(axis=1), _MOST_CELL_EVIDENCE)
    is_rough = state_log_odds(for_rough, cells.run, _SWITCH) > _LEAST_LOG_ODDS
    # A few samples cannot place the edge of scatter well, so the holes beside them have a say.
    pooled = for_rough + _NEIGHBOURS_EVIDENCE * _neighbours_vote(cells, is_rough, neighbours)
    is_rough = state_log_odds(pooled, cells.run, _SWITCH) > _LEAST_LOG_ODDS
    interval = run_numbers(cells.run, is_rough)

    steps = pd.DataFrame(np.column_stack([step(each, interval) for each in scaled.T]))
    variances = steps.where(known).groupby(interval).var(ddof=0) / 2
    ratio = np.sqrt(variances.mean(axis=1).to_numpy())
    evidence = np.sqrt(2 * np.bincount(interval, pooled).clip(0))
    zones = _intervals(cells, interval).assign(
        kind="fractured",
        contrast=ratio,
        stands_alone=(ratio >= _ALONE_CONTRAST * _LEAST_ROUGHNESS) & (evidence >= _ALONE_EVIDENCE),
    )
    is_zone = is_rough[starts(interval)] & (zones["cells"] > _FEWEST_CELLS)
    return _long_enough(
        zones[is_zone & (ratio >= _LEAST_ROUGHNESS) & (evidence >= _LEAST_EVIDENCE)]
    )


def _neighbours_vote(cells: _Cells, marked: Mask, neighbours: pd.DataFrame) -> Floats:
    """Return 1 where a cell's neighbouring holes are all marked, falling to -1 just beyond.

    It is 0 wherever too few of them are marked near that depth to have an opinion.
    """
    interval = run_numbers(cells.run, marked)
    seen = _intervals(cells, interval)[marked[starts(interval)]].merge(neighbours, on="hole")
    # Complex numbers sort by their real part first: here by hole, and then by depth.
    places = cells.hole + 0.5j * (cells.from_m + cells.to_m)

    def count(margin_m: float) -> Ints:
        enter, leave = (
            np.bincount(
                np.searchsorted(places, seen["other"] + 1j * depth), minlength=len(places) + 1
            )
            for depth in (seen["from_m"] - margin_m, seen["to_m"] + margin_m)
        )
        return np.cumsum(enter - leave)[:-1]

    nearby = count(0.5)
    return np.where(nearby > _FEWEST_WITNESSES, 2 * count(0) / np.maximum(nearby, 1) - 1, 0)


def _intervals(cells: _Cells, interval: Ints) -> pd.DataFrame:
    firsts, count = np.flatnonzero(starts(interval)), np.bincount(interval)
    ends = {"from_m": cells.from_m[firsts], "to_m": cells.to_m[firsts + count - 1]}
    return pd.DataFrame({"hole": cells.hole[firsts], **ends, "cells": count})


def _long_enough(zones: pd.DataFrame) -> pd.DataFrame:
    is_long = (zones["to_m"] - zones["from_m"] >= _SHORTEST_M) & (zones["cells"] >= 2)
    return zones[is_long].drop(columns="cells")


def _confirmed(zones: pd.DataFrame, neighbours: pd.DataFrame) -> pd.DataFrame:
    """Keep the zones that stand alone or that neighbours share, and number their features."""
    one, other = _links(zones, neighbours)
    witnesses = pd.Series(zones["hole"].to_numpy()[other]).groupby(one).nunique()
    kept = zones["stands_alone"].to_numpy() | (
        witnesses.reindex(zones.index, fill_value=0).to_numpy() >= _FEWEST_WITNESSES
    )
    linked = kept[one] & kept[other]
    feature = _components(len(zones), one[linked], other[linked])
    return zones.assign(feature=feature)[kept].drop(columns="stands_alone").reset_index(drop=True)


def _links(zones: pd.DataFrame, neighbours: pd.DataFrame) -> tuple[Ints, Ints]:
    """Return the pairs of zones of one kind that are at like depths in neighbouring holes."""
    sides = zones[["hole", "kind", "from_m", "to_m"]].reset_index(names="zone")
    others = sides.rename(columns=lambda name: name if name == "kind" else f"other_{name}")
    pairs = sides.merge(neighbours, on="hole").merge(
        others, left_on=["other", "kind"], right_on=["other_hole", "kind"]
    )
    gap_m = np.maximum(pairs["from_m"] - pairs["other_to_m"], pairs["other_from_m"] - pairs["to_m"])
    # A plane that cuts the holes at a slant lies deeper in one than in the next.
    pairs = pairs[gap_m < 0.3 * pairs["distance_m"]]
    return pairs["zone"].to_numpy(), pairs["other_zone"].to_numpy()


def _components(count: int, one: Ints, other: Ints) -> Ints:
    if not len(one):
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(len(one)), (one, other)), (count, count)))[1]
