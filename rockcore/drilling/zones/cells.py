"""Logs cut into cells, which are short lengths of a hole, and into segments of even rock."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.drilling.baselines import Adjusted
from rockcore.drilling.changepoints import partition
from rockcore.drilling.indices import LEAST_NOISE
from rockcore.drilling.log_arrays import (
    by_group,
    run_means,
    starts,
    step,
)

# Finer logs are averaged to this, since samples that are closer repeat each other's noise.
_CELL_M = 0.05
_LONGEST_GAP_M = 0.6
_DRIFTS_BEYOND_M = 8.0
_PENALTY, _ROUGH_PENALTY = 12.0, 3.0
# Fewer cells than this may be one odd reading.
FEWEST_CELLS = 3


@dataclass(frozen=True)
class Cells:
    """Short lengths of the holes, in order, with their mean readings.

    Attributes
    ----------
    hole, stage, batch, run
        The numbers of each cell's hole, its round, its rig's part of that round, and its length of
        hole between long gaps.
    from_m, to_m
        Its ends, which are halfway to the next samples.
    rate, pressure, rotation
        The logarithms of the adjusted rate and flush pressure, and of the rotation pressure.
    settings
        Cells × the logarithms of the settings in `trends.CONTROLS`.
    """

    hole: Ints
    stage: Ints
    batch: Ints
    run: Ints
    from_m: Floats
    to_m: Floats
    rate: Floats
    pressure: Floats
    rotation: Floats
    settings: Floats

    @classmethod
    def of(
        cls,
        adjusted: Adjusted,
        log_rotation: Floats,
        depth_m: Floats,
        hole: Ints,
        holes: pd.DataFrame,
    ) -> "Cells":
        """Average samples into cells. The parameters are those of `find_zones`."""
        advance_m = step(depth_m, hole)
        is_gap = advance_m > np.fmax(_LONGEST_GAP_M, 4 * by_group(advance_m, hole, "median"))
        run = np.cumsum(starts(hole) | is_gap)
        firsts = np.flatnonzero(starts(run) | starts(np.floor(depth_m / _CELL_M + 0.25)))
        lasts = np.append(firsts[1:], len(hole)) - 1
        half_step = np.append(np.nan_to_num(step(depth_m, run)) / 2, 0)
        # A steady drift is no zone, though in a few holes it cannot be told from geology.
        drift = adjusted.drift * (holes["length_m"].to_numpy()[:, None] > _DRIFTS_BEYOND_M)
        signals = adjusted.departures[:, :2] - drift[hole] * adjusted.controls[:, :1]
        rate, pressure, rotation = run_means([*signals.T, log_rotation], firsts).T
        cell_holes = hole[firsts]
        return cls(
            hole=cell_holes,
            stage=holes["stage"].to_numpy()[cell_holes],
            batch=holes.groupby(["stage", "rig"]).ngroup().to_numpy()[cell_holes],
            run=run[firsts],
            from_m=depth_m[firsts] - half_step[firsts],
            to_m=depth_m[lasts] + half_step[lasts + 1],
            rate=rate,
            pressure=pressure,
            rotation=rotation,
            settings=run_means(adjusted.controls[:, 1:].T, firsts),
        )

    def __len__(self) -> int:
        return len(self.hole)

    def __getitem__(self, rows: Mask) -> "Cells":
        return self if rows.all() else Cells(*(array[rows] for array in vars(self).values()))

    def noise(self, values: Floats) -> Floats:
        """Return a reading's scatter from cell to cell, in the calm lengths of each batch."""
        squares = step(values, self.run) ** 2 / 2
        window = sum(np.roll(squares, shift) for shift in range(4)) / 4
        # For white noise, 15% of such windows are below 0.29 of the variance, and half below 0.75.
        variance = (
            pd.Series(window).groupby(self.batch).transform("quantile", 0.15).to_numpy() / 0.29
        )
        is_calm = window < 3.5 * np.maximum(variance, LEAST_NOISE**2)
        variance = by_group(np.where(is_calm, window, np.nan), self.batch, "median") / 0.75
        if np.isnan(variance).any():
            variance = np.where(np.isnan(variance), by_group(squares, self.batch, "mean"), variance)
        return np.fmax(np.sqrt(variance), LEAST_NOISE)

    def segments(self, scaled: Floats) -> Ints:
        """Number the segments between the change points of a reading, in units of its noise."""
        return np.cumsum(partition(scaled[:, None], self.run, _PENALTY, _ROUGH_PENALTY)) - 1

    def intervals(self, interval: Ints) -> pd.DataFrame:
        """Return the `hole`, `from_m`, `to_m` and number of `cells` of each numbered interval."""
        firsts, count = np.flatnonzero(starts(interval)), np.bincount(interval)
        ends = {"from_m": self.from_m[firsts], "to_m": self.to_m[firsts + count - 1]}
        return pd.DataFrame({"hole": self.hole[firsts], **ends, "cells": count})
