"""Z-score, min-max and robust scaling, as two arrays that can be stored."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.common.packing import stored

ScalerName = Literal["zscore", "minmax", "robust"]


@stored
@dataclass(frozen=True)
class Scaler:
    """Subtracts a centre from each column, and divides by a spread."""

    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, values: Floats, name: ScalerName = "zscore") -> "Scaler":
        """Fit on each column of finite values. A constant column is only shifted."""
        if name == "minmax":
            centre, spread = values.min(axis=0), np.ptp(values, axis=0)
        elif name == "robust":
            low, centre, high = np.percentile(values, [25, 50, 75], axis=0)
            spread = np.where(high > low, high - low, values.std(axis=0))
        else:
            centre, spread = values.mean(axis=0), values.std(axis=0)
        return cls(np.asarray(centre), np.where(np.ptp(values, axis=0) > 0, spread, 1.0))

    def apply(self, values: Floats) -> Floats:
        return (values - self.centre) / self.spread

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.spread + self.centre
