"""What all bounds offer, whether they are intervals around a number or sets of classes."""

from abc import ABC, abstractmethod

import numpy as np

from rockcore.common.arrays import Floats, Mask
from rockcore.common.errors import BadInput
from rockcore.learn.bounds.distribution import Distribution, check_confidence


class Bounds(ABC):
    """What a model has learned of its own held-out errors. `Problem.calibrate` fits it."""

    def calibrated(self, blended: Floats) -> Floats:
        """Return the final predictions, from the weighted mean of the members' predictions."""
        return blended

    def distribution(self, predicted: Floats, x: Floats, unknown: Mask | None) -> Distribution:
        """Return the rows' predictive distributions. The arguments are those of `around`."""
        raise BadInput(
            "The target is a class, which has no quantiles and no chance of passing a limit. "
            "Use the probability of each class."
        )

    def around(
        self, predicted: Floats, x: Floats, confidence: float, unknown: Mask | None = None
    ) -> np.ndarray:
        """Return each row's bounds: a lower and an upper, or whether each class is in its set.

        Parameters
        ----------
        predicted, x : numpy.ndarray
            The `calibrated` predictions, and the encoded inputs that they were made from.
        confidence : float
            The share of rows that the bounds should hold, such as 0.9.
        unknown : numpy.ndarray, optional
            The rows' unknown inputs, from `Encoder.unknown`. Such rows get wider bounds.
        """
        check_confidence(confidence)
        return self._around(predicted, x, confidence, unknown)

    def around_training(self, out_of_fold: Floats, x: Floats) -> np.ndarray:
        """Return the 90% bounds of the rows that these were fitted on, as if they were new."""
        return self.around(out_of_fold, x, 0.9)

    @abstractmethod
    def _around(
        self, predicted: Floats, x: Floats, confidence: float, unknown: Mask | None
    ) -> np.ndarray:
        """Do the work of `around`, whose arguments have been checked."""
