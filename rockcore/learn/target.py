"""The scale that a member is fitted on, and the way back."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.common.packing import stored
from rockcore.models.predictors.laws import from_log, to_log
from rockcore.models.scaling import Scaler

_REACH = 0.5  # of the training range, beyond either end
_SHIFT = 0.05  # of the mean


class Scale(Protocol):
    """The way from the target to what a family fits, and from its output to a prediction."""

    def apply(self, y: Floats) -> Floats:
        """Return what a family fits."""

    def undo(self, scaled: Floats) -> Floats:
        """Return the predictions for a family's output."""

    def tuned(self, out_of_fold: Floats, y: Floats) -> "Scale":
        """Return the scale for one fit, corrected by what its out-of-fold output shows."""


@stored
@dataclass(frozen=True)
class TargetScale:
    """Z-scores of a power of the target, bounded so that no member runs away with a blend.

    Attributes
    ----------
    power
        1, 0.5, or 0 for the logarithm of the target plus `shift`, which allows for zeros.
    smear
        The variance of the power's errors. Undoing a mean root or logarithm falls short by it.
    """

    power: float
    shift: float
    scaler: Scaler
    lowest: float
    highest: float
    smear: float = 0.0

    @classmethod
    def fit(cls, y: Floats, power: float = 1.0) -> "TargetScale":
        """Learn the scale from training targets. If any is negative, `power` is taken as 1."""
        reach, shift = _REACH * np.ptp(y), _SHIFT * y.mean()
        lowest = max(y.min() - reach, 0.5 * y.min()) if y.min() >= 0 else y.min() - reach
        power = power if y.min() >= 0 and shift > 0 else 1.0
        return cls(power, shift, Scaler.fit(_raised(y, power, shift)), lowest, y.max() + reach)

    def tuned(self, out_of_fold: Floats, y: Floats) -> "TargetScale":
        mean_square = float(np.mean((out_of_fold - self.apply(y)) ** 2))
        return replace(self, smear=mean_square * float(self.scaler.spread) ** 2)

    def apply(self, y: Floats) -> Floats:
        return self.scaler.apply(_raised(y, self.power, self.shift))

    def undo(self, scaled: Floats) -> Floats:
        values = self.scaler.undo(scaled)
        if self.power == 0.5:
            values = np.maximum(values, 0.0) ** 2 + self.smear
        elif self.power == 0:
            values = np.exp(np.minimum(values + self.smear / 2, 700.0)) - self.shift
        return np.minimum(np.maximum(values, self.lowest), self.highest)


@stored
@dataclass(frozen=True)
class LogScale:
    """The logarithm of a target that follows a law, with no bounds. `smear` is as above."""

    in_decibels: bool
    smear: float = 0.0

    def tuned(self, out_of_fold: Floats, y: Floats) -> "LogScale":
        if self.in_decibels:  # the mean of logarithms is what is wanted
            return self
        return replace(self, smear=float(np.nanmean((out_of_fold - self.apply(y)) ** 2)))

    def apply(self, y: Floats) -> Floats:
        return to_log(y, self.in_decibels)

    def undo(self, scaled: Floats) -> Floats:
        return from_log(scaled + self.smear / 2, self.in_decibels)


def _raised(y: Floats, power: float, shift: float) -> Floats:
    return y**power if power else np.log(y + shift)
