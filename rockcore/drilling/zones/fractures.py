"""Fractured zones: where the rate and the rotation pressure jump about."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.drilling.changepoints import state_log_odds
from rockcore.drilling.log_arrays import group_means, run_numbers, running_median, starts
from rockcore.drilling.zones.cells import FEWEST_CELLS, Cells
from rockcore.drilling.zones.features import FEWEST_WITNESSES

# Fractured rock is expected to scatter this many times as much as calm rock, and must at least.
_ROUGHNESS, _LEAST_ROUGHNESS = 3.0, 1.7
# Calm rock scatters at most this many times as much as is usual for its rig, or for its drive.
_ABOVE_RIG, _ABOVE_DRIVE = 1.3, 1.5
_MEDIAN_REACH = 5  # cells
# As log-likelihood ratios: the most that one cell can show, and that its neighbouring holes add.
_MOST_CELL_EVIDENCE, _NEIGHBOURS_EVIDENCE = 4.0, 1.5
_SWITCH, _LEAST_LOG_ODDS = 0.01, -1.0


def fractures(
    cells: Cells, rate_noise: Floats, segment: Ints, holes: pd.DataFrame, neighbours: pd.DataFrame
) -> pd.DataFrame:
    """Return the rough intervals, as `confirm` takes them.

    `rate_noise` is from `Cells.noise`, and `segment` numbers the lengths of even rate.
    """
    channels = [(cells.rate, rate_noise), (cells.rotation, cells.noise(cells.rotation))]
    scaled = pd.DataFrame(
        np.column_stack([channel / _calm(cells, noise, holes) for channel, noise in channels])
    )
    known = scaled.notna().to_numpy()
    filled = scaled.groupby(cells.run).ffill().groupby(cells.run).bfill().fillna(0).to_numpy()
    jumps = _jumps(filled, cells.run, segment)
    evidence = (known * (jumps**2 / 2 * (1 - _ROUGHNESS**-2) - np.log(_ROUGHNESS))).sum(axis=1)
    # One jump, however large, is a joint and no zone.
    evidence = np.minimum(evidence, _MOST_CELL_EVIDENCE)
    is_rough = state_log_odds(evidence, cells.run, _SWITCH) > _LEAST_LOG_ODDS
    # A few samples cannot place the edge of scatter well, so the holes beside them have a say.
    evidence += _NEIGHBOURS_EVIDENCE * _neighbours_vote(cells, is_rough, neighbours)
    is_rough = state_log_odds(evidence, cells.run, _SWITCH) > _LEAST_LOG_ODDS
    interval = run_numbers(cells.run, is_rough)

    # The spread of the steps, unlike that of the readings, is small along a mere ramp.
    variances = scaled.groupby(interval).diff().groupby(interval).var(ddof=0) / 2
    ratio = np.sqrt(variances.mean(axis=1).to_numpy())
    zones = cells.intervals(interval).assign(
        kind="fractured",
        contrast=ratio,
        margin=ratio / _LEAST_ROUGHNESS,
        evidence=np.sqrt(2 * np.bincount(interval, evidence).clip(0)),
    )
    return zones[is_rough[starts(interval)] & (zones["cells"] > FEWEST_CELLS)]


def _calm(cells: Cells, noise: Floats, holes: pd.DataFrame) -> Floats:
    """Return the scatter of calm rock. A round that has none takes it from earlier rounds."""
    firsts = np.unique(cells.batch, return_index=True)[1]
    batches = (
        holes.iloc[cells.hole[firsts]].assign(noise=noise[firsts]).set_index(cells.batch[firsts])
    )

    def usual(rows: pd.DataFrame, ids: list[str]) -> pd.Series:
        return rows.groupby(ids)["noise"].transform(
            lambda in_hole: in_hole.expanding().median().shift()
        )

    of_drive = usual(batches[batches["round"] != ""], ["site"])
    most = (_ABOVE_RIG * usual(batches, ["site", "rig"])).fillna(_ABOVE_DRIVE * of_drive)
    return np.fmin(noise, most[cells.batch].to_numpy())


def _jumps(scaled: Floats, run: Ints, segment: Ints) -> Floats:
    """Return how far each cell's readings lie from those around it."""
    jumps = np.column_stack(
        [channel - running_median(channel, run, _MEDIAN_REACH) for channel in scaled.T]
    )
    # A thin bed is too short to move that median, but the rate is steady within it.
    within = np.column_stack(
        [channel - group_means(channel, segment)[segment] for channel in scaled.T]
    )
    is_steady = (group_means(within[:, 0] ** 2, segment) < 2.5) & (
        np.bincount(segment) >= FEWEST_CELLS
    )
    is_bed = is_steady & (np.abs(group_means(jumps[:, 0], segment)) > 1.5)
    return np.where(is_bed[segment, None], within, jumps)


def _neighbours_vote(cells: Cells, marked: Mask, neighbours: pd.DataFrame) -> Floats:
    """Return, for each cell, how far the neighbouring holes are `marked` at its depth.

    It is 1 if all that are marked nearby are so at that very depth, and -1 if none is. It is 0
    where too few are marked nearby to tell.
    """
    interval = run_numbers(cells.run, marked)
    seen = cells.intervals(interval)[marked[starts(interval)]].merge(neighbours, on="hole")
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
    return np.where(nearby > FEWEST_WITNESSES, 2 * count(0) / np.maximum(nearby, 1) - 1, 0)
