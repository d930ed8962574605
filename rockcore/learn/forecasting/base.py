"""What all forecasters offer, whether they forecast a number or a class."""

from abc import ABC, abstractmethod
from typing import TypeVar

from rockcore.common.arrays import Ints, Mask
from rockcore.learn.bounds.distribution import check_confidence
from rockcore.learn.forecasting.timeline import Forecast, Observations

# The rules that an engineer would use, which every forecaster is set against.
PREVIOUS, MOVING_AVERAGE = "previous", "moving_average"
RULE_LABELS = {PREVIOUS: "the previous round", MOVING_AVERAGE: "a moving average"}
AGES = (1, 2, 4, 8, 16, 32, 64)  # in rounds; forecasts are tried with records as old as each


class BaseForecaster(ABC):
    """How earlier rounds correct a model's predictions. `Problem.fit_forecaster` fits it.

    Attributes
    ----------
    rule
        The key in `RULE_LABELS` of the rule that it follows because nothing beat it, or "".
    """

    rule: str

    def forecast(self, observed: Observations, confidence: float = 0.9, lag: int = 1) -> Forecast:
        """Predict every row from its inputs and the measured rounds before its own.

        `observed` has the rows to predict together with the measured ones. No record is used that
        is fewer than `lag` rounds old.
        """
        check_confidence(confidence)
        return self._forecast(observed, confidence, lag)

    def forecast_rows(
        self, observed: Observations, rows: Ints, confidence: float = 0.9
    ) -> Forecast:
        """Return `forecast` for some rows, at a cost that does not grow with the drive behind."""
        read = observed.bearing_on(rows)
        return self.forecast(observed.of_rows(read), confidence).of_rows(read.cumsum()[rows] - 1)

    @abstractmethod
    def _forecast(self, observed: Observations, confidence: float, lag: int) -> Forecast:
        """Do the work of `forecast`, whose arguments have been checked."""


_Kind = TypeVar("_Kind", bound=BaseForecaster)
# A forecaster that was fitted on a shorter past, its observations, and which of them lay ahead of
# it.
Backtest = tuple[_Kind, Observations, Mask]
