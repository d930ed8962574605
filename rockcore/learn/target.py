"""The scale that a member is fitted on, and the way back."""

from dataclasses import dataclass, replace

import numpy as np

from rockcore.arrays import Floats
from rockcore.models.scaling import Scaler
from rockcore.packing import stored

_REACH = 0.5  # of the training range, beyond either end


@stored
@dataclass(frozen=True)
class TargetScale:
    """Z-scores of the target or of its root, bounded so that no member runs away with a blend.

    Attributes
    ----------
    smear
        The variance of the root's errors. The square of a mean root falls short of the mean by it.
    """

    rooted: bool
    scaler: Scaler
    lowest: float
    highest: float
    smear: float = 0.0

    @classmethod
    def fit(cls, y: Floats, rooted: bool = False) -> "TargetScale":
        reach = _REACH * np.ptp(y)
        lowest = max(y.min() - reach, 0.5 * y.min()) if y.min() >= 0 else y.min() - reach
        return cls(rooted, Scaler.fit(np.sqrt(y) if rooted else y), lowest, y.max() + reach)

    def with_error(self, mean_square: float) -> "TargetScale":
        return replace(self, smear=mean_square * float(self.scaler.spread) ** 2)

    def apply(self, y: Floats) -> Floats:
        return self.scaler.apply(np.sqrt(y) if self.rooted else y)

    def undo(self, scaled: Floats) -> Floats:
        values = self.scaler.undo(scaled)
        if self.rooted:
            values = np.maximum(values, 0.0) ** 2 + self.smear
        return np.minimum(np.maximum(values, self.lowest), self.highest)
