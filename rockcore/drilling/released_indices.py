"""The baseline in versions that release 0.2.0 stored, which go on predicting as they did."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.common.packing import stored
from rockcore.drilling import columns
from rockcore.drilling.trends import Readings, mean_of_known, positive

_CONTROLS = (columns.LOG_DEPTH, columns.FEED, columns.PERCUSSION)
_SIGNALS = (columns.RATE, columns.FLUSH, columns.FLOW)
_ENERGY = (columns.ROTATION, columns.SPEED, columns.RATE, columns.BIT)


@stored
@dataclass(frozen=True)
class RigBaseline:
    """What was usual for a rig, with trends that are linear in depth, feed and percussion.

    Attributes
    ----------
    typical, spread
        Each reading's median; and the robust deviation of a signal about its trend, or the
        standard deviation of a moving variance. NaN where the rig lacks the reading.
    limits
        The lowest and highest of each control: a trend goes no further.
    trends
        For each signal, the intercept and then the slopes on the controls.
    """

    typical: dict[str, float]
    spread: dict[str, float]
    limits: Floats
    trends: Floats

    def indices(self, readings: Readings) -> Readings:
        """Return the relative indices of some rows."""
        controls = np.clip(np.column_stack([readings[name] for name in _CONTROLS]), *self.limits)
        centred = np.nan_to_num(controls - [self.typical[name] for name in _CONTROLS])
        design = np.column_stack([np.ones(len(centred)), centred])
        signals = readings | {columns.RATE: np.log(positive(readings[columns.RATE]))}
        spread = {name: spread if spread > 1e-9 else np.nan for name, spread in self.spread.items()}
        rate, pressure, flow = (
            (signals[name] - (design * trend).sum(axis=1)) / spread[name]
            for name, trend in zip(_SIGNALS, self.trends, strict=True)
        )
        torque, speed, advance, bit = (
            positive(readings[name]) / (self.typical[name] or np.nan) for name in _ENERGY
        )
        variances = (readings[name] / spread[name] for name in columns.VARIANCES.values())
        energy = torque / advance * np.nan_to_num(speed, nan=1.0) / np.nan_to_num(bit, nan=1.0) ** 2
        return {
            columns.RELATIVE_ENERGY: energy,
            columns.HARDNESS: -rate,
            columns.FRACTURING: mean_of_known(*variances),
            columns.WATER: mean_of_known(pressure, -flow),
        }
