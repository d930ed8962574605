"""The conformal intervals of models that 0.2.0 and 0.3.0 stored. Newer ones have a `Scatter`."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats, Mask, by_blocks
from rockcore.common.packing import stored
from rockcore.learn.bounds.base import Bounds
from rockcore.learn.bounds.distribution import Distribution
from rockcore.models.predictors import Predictor

_FLOOR_SHARE = 0.1
_LEAST_ROCK_FACTOR = 0.1


@stored
@dataclass(frozen=True)
class Intervals(Bounds):
    """Bounds around a prediction: quantiles of held-out errors, times the row's usual error.

    Attributes
    ----------
    error_size
        The usual absolute error, from the encoded inputs and the prediction.
    least_size
        The least that `error_size` is taken to be.
    scores
        Held-out errors over their usual size, sorted.
    independent_rows
        How many independent rows those errors are worth, given that a group's rows err together.
    groups
        The number of training groups.
    floor
        Half the least training target, or minus infinity for a target that can be negative.
    floor_share
        The floor is this share of the prediction, where that is lower.
    rock_factor
        What `error_size` is multiplied by in each rock type, from the same features.
    with_gaps
        Intervals from `gap_features`, fitted on rows with inputs blanked. A row with an unknown
        input gets the wider of the two, on each side.
    """

    error_size: Predictor
    least_size: float
    scores: Floats
    independent_rows: float
    groups: int
    floor: float
    rock_factor: Predictor | None = None
    with_gaps: "Intervals | None" = None
    floor_share: float = 0.0

    def distribution(self, predicted: Floats, x: Floats, unknown: Mask | None) -> Distribution:
        sizes = by_blocks(lambda rows: self._sizes(x[rows], predicted[rows]), len(x))
        if not (self.with_gaps and unknown is not None and (rows := unknown.any(axis=1)).any()):
            return Distribution(self._quantiles, (predicted, sizes))
        gap_sizes = np.full(len(x), np.nan)
        gap_sizes[rows] = self.with_gaps._sizes(gap_features(unknown[rows]), predicted[rows])
        return Distribution(self._quantiles, (predicted, sizes, gap_sizes))

    def _quantiles(
        self, levels: Floats, predicted: Floats, sizes: Floats, gap_sizes: Floats | None = None
    ) -> Floats:
        is_upper, tails = levels >= 0.5, np.minimum(levels, 1 - levels)
        reach = np.where(
            is_upper,
            conformal_reach(self.scores, tails, self.independent_rows),
            -conformal_reach(-self.scores[::-1], tails, self.independent_rows),
        )
        floors = lower_limits(predicted, self.floor, self.floor_share)
        quantiles = np.maximum(predicted + sizes * reach, floors)
        if self.with_gaps is None or gap_sizes is None:
            return quantiles
        wide = self.with_gaps._quantiles(levels, predicted, gap_sizes)
        return np.where(is_upper, np.fmax(quantiles, wide), np.fmin(quantiles, wide))

    def _around(
        self, predicted: Floats, x: Floats, confidence: float, unknown: Mask | None
    ) -> Floats:
        return self.distribution(predicted, x, unknown).interval(confidence)

    def _sizes(self, x: Floats, predicted: Floats) -> Floats:
        features = np.column_stack([x, predicted])
        sizes = np.maximum(self.error_size.predict(features), self.least_size)
        if self.rock_factor is not None:
            # Imputed shares of rock types need not sum to one, so the factor could stray.
            sizes *= np.maximum(self.rock_factor.predict(features), _LEAST_ROCK_FACTOR)
        return sizes


def conformal_reach(scores: Floats, tail: Floats | float, independent_rows: float) -> Floats:
    """Return the sorted scores' conformal quantiles. Past the last, the tail is exponential."""
    count = len(scores)
    within = np.interp((1 - tail) * (count + 1), np.arange(1, count + 1), scores)
    beyond = 0.5 * np.abs(scores).mean() * np.maximum(-np.log(tail * (count + 1)), 0.0)
    # As with Student's t, a spread taken from few independent rows is itself in doubt.
    return np.maximum(within + beyond, 0.0) * (1 + 1.5 / independent_rows)


def target_floor(y: Floats) -> float:
    """Return half the least target, or minus infinity for a target that can be negative."""
    return 0.5 * float(y.min()) if y.min() >= 0 else -np.inf


def lower_limits(predicted: Floats, floor: float, share: float = _FLOOR_SHARE) -> Floats:
    """Return the least that each lower bound may be: `floor`, or a share of a low prediction."""
    return np.minimum(floor, share * np.maximum(predicted, 0.0))


def gap_features(unknown: Mask) -> Floats:
    """Return a flag for each unknown input of a row, and then their number."""
    return np.column_stack([unknown, unknown.sum(axis=1)]).astype(np.float64)
