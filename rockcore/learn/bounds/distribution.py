"""Rows' predictive distributions, from which come intervals, quantiles and chances."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rockcore.common.arrays import Floats, Ints, Mask, by_blocks
from rockcore.common.errors import BadInput

# No records can show that a limit is never passed, so no chance is nearer than this to 0 or 1.
LEAST_CHANCE = 1e-6
PINBALL_LEVELS = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])  # at which quantiles are scored
_HALVINGS = 36  # of the range of log-odds, which finds a chance to nine digits


@dataclass(frozen=True, eq=False)
class Distribution:
    """What each row's target may turn out to be, given by its quantile function.

    Attributes
    ----------
    quantile_function
        Takes levels, as 1 × levels or rows × 1, and then each of `parameters` as rows × 1. It
        returns the quantiles that they broadcast to, which must not fall as the level rises.
    parameters
        Arrays with an entry for each row, such as its prediction and the usual size of its error.
    """

    quantile_function: Callable[..., Floats]
    parameters: tuple[np.ndarray, ...]

    def __len__(self) -> int:
        return len(self.parameters[0])

    def of_rows(self, rows: Mask | Ints | slice) -> "Distribution":
        """Return the distributions of some of the rows."""
        return replace(self, parameters=tuple(values[rows] for values in self.parameters))

    def at(self, levels: Floats) -> Floats:
        """Return the quantiles at unchecked levels, given as 1 × levels or as rows × 1."""
        return self.quantile_function(levels, *(values[:, None] for values in self.parameters))

    def quantiles(self, levels: ArrayLike) -> Floats:
        """Return the value that each row stays under with each chance, as rows × levels."""
        checked = read_levels(levels)[None, :]
        return by_blocks(lambda rows: self.of_rows(rows).at(checked), len(self))

    def interval(self, confidence: float = 0.9) -> Floats:
        """Return each row's lower and upper bound, which are passed equally often."""
        check_confidence(confidence)
        tail = (1 - confidence) / 2
        return self.quantiles([tail, 1 - tail])

    def exceedance(self, limit: ArrayLike) -> Floats:
        """Return each row's chance of more than one limit, or than its own. A gap gives a gap."""
        limits = _read_limits(limit, len(self))
        return by_blocks(lambda rows: self.of_rows(rows)._inverted(limits[rows]), len(self))

    def _inverted(self, limits: Floats) -> Floats:
        """Find by bisection the highest level whose quantile is within each row's limit."""
        log_odds, step = np.zeros(len(limits)), np.log(1 / LEAST_CHANCE - 1)
        for _ in range(_HALVINGS):
            step /= 2
            quantiles = self.at(1 / (1 + np.exp(-log_odds[:, None])))[:, 0]
            log_odds += np.where(quantiles <= limits, step, -step)
        chances = np.round(1 / (1 + np.exp(log_odds)), 9)
        return np.where(np.isnan(limits) | np.isnan(quantiles), np.nan, chances)


def pinball_losses(y: Floats, quantiles: Floats) -> Floats:
    """Return the mean pinball loss at each of `PINBALL_LEVELS`. The true quantiles have least."""
    misses = y[:, None] - quantiles
    return PINBALL_LEVELS * misses.mean(axis=0) - np.minimum(misses, 0.0).mean(axis=0)


def pinball_loss(y: Floats, quantiles: Floats) -> float:
    """Return the mean of `pinball_losses`."""
    return float(pinball_losses(y, quantiles).mean())


def check_confidence(confidence: float) -> None:
    """Raise BadInput unless a confidence is a share, and not a percentage or anything else."""
    if not (isinstance(confidence, float | np.floating) and 0 < confidence < 1):
        raise BadInput(f"A confidence lies between 0 and 1, such as 0.9; got {confidence}.")


def read_levels(levels: ArrayLike) -> Floats:
    """Return one or more levels of quantiles as an array. Raises BadInput unless all are shares."""
    try:
        numbers = np.atleast_1d(np.asarray(levels, np.float64))
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.ndim != 1 or not len(numbers) or not ((numbers > 0) & (numbers < 1)).all():
        raise BadInput(
            f"Levels of quantiles lie between 0 and 1, such as 0.95; got {levels!s:.60}."
        )
    return numbers


def _read_limits(limit: ArrayLike, count: int) -> Floats:
    try:
        limits = np.asarray(limit, np.float64)
    except (TypeError, ValueError):
        limits = np.array(np.nan)
    if limits.ndim == 0 and np.isnan(limits):
        raise BadInput(f"A limit is a number in the target's unit, such as 50; got {limit!r:.60}.")
    if limits.ndim and limits.shape not in ((1,), (count,), (count, 1)):
        raise BadInput(
            f"Give one limit, or one for each of the {count:,} rows; got {limits.size:,}."
        )
    return np.broadcast_to(limits.ravel(), count)
