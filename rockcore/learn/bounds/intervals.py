"""Conformal intervals whose width follows the local size of held-out errors."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats, Mask, by_blocks
from rockcore.common.errors import BadInput
from rockcore.common.packing import stored
from rockcore.models.predictors import Predictor

FLOOR_SHARE = 0.1
_LEAST_ROCK_FACTOR = 0.1


@stored
@dataclass(frozen=True)
class Intervals:
    """Bounds round a prediction: quantiles of held-out errors, times the row's usual error.

    Attributes
    ----------
    error_size
        The usual absolute error, from the encoded inputs and the prediction.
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

    def around(
        self, predicted: Floats, x: Floats, confidence: float, unknown: Mask | None = None
    ) -> Floats:
        """Return lower and upper bounds, as rows × 2.

        Parameters
        ----------
        predicted, x : numpy.ndarray
            The predictions, and the encoded inputs that they were made from.
        confidence : float
            The share of rows that the bounds should hold, such as 0.9.
        unknown : numpy.ndarray, optional
            The rows' unknown inputs, from `Encoder.unknown`.
        """
        check_confidence(confidence)
        sizes = by_blocks(lambda rows: self._sizes(x[rows], predicted[rows]), len(x))
        tail = (1 - confidence) / 2
        reach = [
            -conformal_reach(-self.scores[::-1], tail, self.independent_rows),
            conformal_reach(self.scores, tail, self.independent_rows),
        ]
        floors = lower_limits(predicted, self.floor, self.floor_share)
        bounds = np.maximum(predicted[:, None] + sizes[:, None] * reach, floors[:, None])
        if self.with_gaps and unknown is not None and (rows := unknown.any(axis=1)).any():
            wide = self.with_gaps.around(predicted[rows], gap_features(unknown[rows]), confidence)
            bounds[rows, 0] = np.minimum(bounds[rows, 0], wide[:, 0])
            bounds[rows, 1] = np.maximum(bounds[rows, 1], wide[:, 1])
        return bounds

    def _sizes(self, x: Floats, predicted: Floats) -> Floats:
        features = np.column_stack([x, predicted])
        sizes = np.maximum(self.error_size.predict(features), self.least_size)
        if self.rock_factor is not None:
            # Imputed shares of rock types need not sum to one, so the factor could stray.
            sizes *= np.maximum(self.rock_factor.predict(features), _LEAST_ROCK_FACTOR)
        return sizes


def check_confidence(confidence: float) -> None:
    """Raise BadInput unless a confidence is a share, and not a percentage or anything else."""
    if not (isinstance(confidence, float | np.floating) and 0 < confidence < 1):
        raise BadInput(f"A confidence lies between 0 and 1, such as 0.9; got {confidence}.")


def conformal_reach(scores: Floats, tail: float, independent_rows: float) -> float:
    """Return the sorted scores' conformal quantile. Past the last, the tail is exponential."""
    count = len(scores)
    rank = (1 - tail) * (count + 1)
    if rank <= count:
        reach = np.interp(rank, np.arange(1, count + 1), scores)
    else:
        reach = scores[-1] + 0.5 * np.abs(scores).mean() * -np.log(tail * (count + 1))
    # As with Student's t, a spread taken from few independent rows is itself in doubt.
    return max(float(reach), 0.0) * (1 + 1.5 / independent_rows)


def target_floor(y: Floats) -> float:
    """Return half the least target, or minus infinity for a target that can be negative."""
    return 0.5 * float(y.min()) if y.min() >= 0 else -np.inf


def lower_limits(predicted: Floats, floor: float, share: float = FLOOR_SHARE) -> Floats:
    """Return the least that each lower bound may be: `floor`, or a share of a low prediction."""
    return np.minimum(floor, share * np.maximum(predicted, 0.0))


def gap_features(unknown: Mask) -> Floats:
    """Return a flag for each unknown input of a row, and then their number."""
    return np.column_stack([unknown, unknown.sum(axis=1)]).astype(np.float64)
