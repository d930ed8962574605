"""All that a forecast takes from the past, kept apart from what it takes from the row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.learn.forecasting.scatter import BaseScatter
from rockcore.learn.forecasting.timeline import Answers, Forecast, Terms

_LARGEST_LOG = 50.0


class State(NamedTuple):
    """What is known after each measured round. A last row, for `NO_RECORD`, knows nothing.

    Attributes
    ----------
    rounds
        The measured rounds.
    terms, is_logarithmic
        What forecasts the next round. If logarithmic, they give a factor on the prediction.
    rules
        What each rule forecasts.
    rule, follows_rule
        The forecaster's rule, or ""; and whether that takes the place of `terms`.
    size
        The mean absolute error to expect, on the scale of the forecaster's scatter.
    """

    rounds: Ints
    terms: Terms
    is_logarithmic: bool
    rules: dict[str, Floats]
    rule: str
    follows_rule: Mask
    size: Floats

    def corrections(self, answers: Answers, at: Ints) -> Floats:
        """Return what each row's forecast adds to its prediction, given its place in the state."""
        (offset, slope, effects), predicted = self.terms, answers.predicted
        shift = offset[at]
        if effects.shape[1]:
            shift += np.einsum("ri,ri->r", effects[at], answers.inputs)
        if self.is_logarithmic:
            corrections = predicted * np.expm1(shift.clip(max=_LARGEST_LOG))
        else:
            corrections = shift + (slope[at] - 1) * predicted
        if not self.rule:
            return corrections
        return np.where(self.follows_rule[at], self.rules[self.rule][at] - predicted, corrections)


@dataclass(frozen=True, eq=False)
class Outlook:
    """Where some rows stand after the rounds before them. It forecasts them for any inputs.

    Attributes
    ----------
    state, scatter, floor
        The forecaster's.
    fresh_share
        The share of the correction that holds with a fresh record.
    at, last_round, age
        Each row's last record, as `Observations.latest` gives it.
    share, size
        For each row, the share of the correction that holds at that age, and its error's size.
    """

    state: State
    scatter: BaseScatter
    floor: float
    fresh_share: float
    at: Ints
    last_round: Ints
    age: Floats
    share: Floats
    size: Floats

    def forecast(self, answers: Answers, confidence: float = 0.9) -> Forecast:
        """Forecast the rows from what the model makes of their inputs."""

        # An old level may return to the model's or stay where it was, so the bounds allow for both.
        def forecasts(predicted: Floats) -> tuple[Floats, Floats]:
            corrections = self.state.corrections(answers._replace(predicted=predicted), self.at)
            return predicted + self.share * corrections, predicted + self.fresh_share * corrections

        predicted = forecasts(answers.predicted)[0]
        distribution = self.scatter.distribution(answers, forecasts, self.size, self.floor)
        return Forecast(
            predicted.clip(0) if self.floor >= 0 else predicted,
            distribution.interval(confidence),
            {name: values[self.at] for name, values in self.state.rules.items()},
            self.last_round,
            self.age,
            self.state.follows_rule[self.at],
            distribution,
        )
