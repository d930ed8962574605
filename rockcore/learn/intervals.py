"""Conformal intervals whose width follows the local size of held-out errors."""

from dataclasses import dataclass

import numpy as np

from rockcore.arrays import Floats
from rockcore.errors import BadInput
from rockcore.models.predictors import Predictor
from rockcore.packing import stored


@stored
@dataclass(frozen=True)
class Intervals:
    """Attributes
    ----------
    error_size
        The usual absolute error, from the encoded inputs and the prediction.
    scores
        Held-out errors over their usual size, sorted.
    independent_rows
        How many independent rows those errors are worth, given that a group's rows err together.
    floor
        Zero for a target that is never negative.
    """

    error_size: Predictor
    least_size: float
    scores: Floats
    independent_rows: float
    groups: int
    floor: float

    def around(self, predicted: Floats, x: Floats, confidence: float) -> Floats:
        """Lower and upper bounds, as rows × 2."""
        if not 0 < confidence < 1:
            raise BadInput(f"A confidence lies between 0 and 1, such as 0.9; got {confidence}.")
        sizes = np.maximum(
            self.error_size.predict(np.column_stack([x, predicted])), self.least_size
        )
        tail = (1 - confidence) / 2
        reach = [-self._reach(-self.scores[::-1], tail), self._reach(self.scores, tail)]
        return np.maximum(predicted[:, None] + sizes[:, None] * reach, self.floor)

    def _reach(self, scores: Floats, tail: float) -> float:
        """The conformal quantile. Past the last score, an exponential tail keeps it finite."""
        count = len(scores)
        rank = (1 - tail) * (count + 1)
        if rank <= count:
            reach = np.interp(rank, np.arange(1, count + 1), scores)
        else:
            reach = scores[-1] + 0.5 * np.abs(scores).mean() * -np.log(tail * (count + 1))
        # As with Student's t, a spread taken from few independent rows is itself in doubt.
        return max(float(reach), 0.0) * (1 + 1.5 / self.independent_rows)
