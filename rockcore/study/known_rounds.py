"""The measured rounds that an ordered study's version forecasts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.columns.derived import source_columns
from rockcore.common.arrays import Floats, Ints, Mask, thinning
from rockcore.common.packing import stored
from rockcore.learn.forecasting.base import RULE_LABELS, BaseForecaster
from rockcore.learn.forecasting.free_inputs import FreeInputs
from rockcore.learn.forecasting.timeline import NO_RECORD, Answers, Forecast, Observations
from rockcore.learn.model import Model
from rockcore.study.snapshot import Snapshot, row_hashes
from rockcore.study.terms.ordering import Ordering, Rounds

_MOST_RECORDS = 200_000
# A record is a slip, until a retrain has screened it, if it lies this many training ranges beyond
# the range, and also this many times above or below it.
_FARTHEST_RANGES = _FARTHEST_FACTOR = 3.0


@stored
@dataclass(frozen=True)
class PastRounds:
    """What a version keeps of its training rows, to forecast with.

    Attributes
    ----------
    columns, hashes
        The columns by which a training row is recognised, and the rows' hashes of them, sorted.
    predicted, bounds
        Each row's out-of-fold prediction from its inputs, in that order. The model's own would
        have missed by less than it will on a new row.
    lowest, highest
        The range in which a later record is believed.
    free_inputs
        What the forecaster reads of the inputs, if anything.
    """

    ordering: Ordering
    forecaster: BaseForecaster
    columns: list[str]
    hashes: np.ndarray
    predicted: Floats
    bounds: np.ndarray
    lowest: float
    highest: float
    free_inputs: FreeInputs | None = None

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        forecaster: BaseForecaster,
        observed: Observations,
        free_inputs: FreeInputs | None,
    ) -> "PastRounds":
        """Keep a forecaster with the out-of-fold observations that it was fitted on."""
        roles, ordering = snapshot.roles, snapshot.roles.ordering
        assert ordering
        columns = [roles.target, *roles.inputs, ordering.order]
        hashes, first = np.unique(row_hashes(snapshot.rows, columns), return_index=True)
        least, most = observed.y.min(), observed.y.max()
        reach = _FARTHEST_RANGES * (most - least)
        lowest = min(least - reach, least / _FARTHEST_FACTOR)
        highest = max(most + reach, most * _FARTHEST_FACTOR)
        return cls(
            ordering, forecaster, columns, hashes, observed.predicted[first],
            observed.bounds[first], lowest, highest, free_inputs,
        )  # fmt: skip

    def believed(self, y: Floats) -> Floats:
        """Return measured targets, with a gap for each that is too far out to forecast from."""
        return np.where((self.lowest <= y) & (y <= self.highest), y, np.nan)

    def read_inputs(self, model: Model, rows: pd.DataFrame) -> Floats:
        """Return what the forecaster reads of some rows' inputs."""
        if not (self.free_inputs and len(rows)):
            return np.empty((len(rows), self.free_inputs.axes.shape[1] if self.free_inputs else 0))
        return self.free_inputs.read(model.features.encode(rows))

    def knowing(self, model: Model, measured: Snapshot, thin: bool = True) -> "KnownRounds":
        """Return what is needed to forecast from a study's measured rows as they now stand.

        A training row keeps its out-of-fold prediction, and `model` predicts the others. With
        `thin`, a very long table is cut to evenly spaced rows.
        """
        kept = thinning(len(measured.rows), _MOST_RECORDS) if thin else slice(None)
        rows = measured.rows.iloc[kept]
        y = measured.as_read_by(model.problem, measured.recorded[kept])
        hashes = row_hashes(rows, self.columns)
        at = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        predicted, bounds = self.predicted[at], self.bounds[at]
        if (is_new := self.hashes[at] != hashes).any():
            predicted[is_new], bounds[is_new] = model.predict_with_bounds(rows[is_new])
        target, derived = measured.roles.target, measured.roles.derived
        read = dict.fromkeys([*self.ordering.columns, *source_columns([target], derived)])
        return KnownRounds(
            self,
            model,
            rows[:0].filter(read),
            self.ordering.place(rows),
            self.believed(y),
            Answers(predicted, bounds, self.read_inputs(model, rows)),
            is_new,
        )


class NamedForecast(NamedTuple):
    """A forecast, and for each row a note that names the last measured round that it used."""

    forecast: Forecast
    notes: np.ndarray


@dataclass(frozen=True, eq=False)
class KnownRounds:
    """A version's forecaster, with each measured row's place, target and model's answers.

    `example` has no rows. Its columns are those that place a new row and give its target.
    `is_new` marks the rows that the model was trained without.
    """

    past: PastRounds
    model: Model
    example: pd.DataFrame
    placed: pd.DataFrame
    y: Floats
    answers: Answers
    is_new: Mask

    @cached_property
    def rounds(self) -> Rounds:
        """The rounds of the measured rows."""
        return self.past.ordering.rounds(self.placed)

    def forecast_own(
        self, rows: Mask | Ints | None = None, unknown: Mask | None = None
    ) -> Forecast:
        """Forecast the measured rows, or some of them, each from the rounds before its own.

        Rows that are `unknown` are taken as not yet measured.
        """
        y = self.y if unknown is None else np.where(unknown, np.nan, self.y)
        observed = Observations(self.rounds.timeline, y, *self.answers, self.is_new)
        wanted = np.arange(len(y))[slice(None) if rows is None else rows]
        return self.past.forecaster.forecast_rows(observed, wanted)

    def forecast(
        self, rows: pd.DataFrame, y: Floats, inputs: pd.DataFrame, confidence: float
    ) -> NamedForecast:
        """Forecast new rows from the measured rounds before each, among these or themselves.

        Parameters
        ----------
        rows, y
            The columns that place the new rows, and their measured targets or NaN.
        inputs
            What the model reads of them.
        confidence
            The share of rows that the forecast's bounds should hold.
        """
        (timeline, names, _), is_new = self._with(rows)
        y = np.concatenate([self.y, self.past.believed(y)])

        # Where both have measured a round, the new rows count only if they correct it.
        means = np.full((2, len(names)), np.nan)
        for side, on_side in zip(means, (~is_new, is_new), strict=True):
            rounds, values = timeline.round_means(y, on_side & ~np.isnan(y))
            side[rounds] = values
        takes_new = ~np.isnan(means[1]) & ~np.isclose(*means)
        y = np.where(takes_new[timeline.round_of_row] == is_new, y, np.nan)
        given = *self.model.predict_with_bounds(inputs), self.past.read_inputs(self.model, inputs)
        answers = Answers(*map(np.concatenate, zip(self.answers, given, strict=True)))
        observed = Observations(timeline, y, *answers, np.append(self.is_new, is_new[is_new]))
        forecast = self.past.forecaster.forecast_rows(observed, np.flatnonzero(is_new), confidence)
        return NamedForecast(forecast, self._notes(forecast, names))

    def rounds_of(self, rows: pd.DataFrame) -> Ints:
        """Return the round that `forecast` takes each of some new rows to be of."""
        return self._with(rows)[0].timeline.round_of_row[len(self.y) :]

    def _with(self, rows: pd.DataFrame) -> tuple[Rounds, Mask]:
        """Return the rounds of the measured rows and then some new ones, and which are new."""
        placed = pd.concat([self.placed, self.past.ordering.place(rows)], ignore_index=True)
        is_new = np.arange(len(placed)) >= len(self.y)
        return self.past.ordering.rounds(placed, is_new), is_new

    def _notes(self, forecast: Forecast, names: np.ndarray) -> np.ndarray:
        how = f"by {RULE_LABELS.get(self.past.forecaster.rule)}; "
        facts = [forecast.last_round, forecast.age, forecast.follows_rule]
        codes, distinct = pd.MultiIndex.from_arrays(facts).factorize()
        notes = [
            "no earlier record is known"
            if last == NO_RECORD
            else f"{how if follows_rule else ''}last record: {names[last]}, {age:,.0f} back"
            for last, age, follows_rule in distinct
        ]
        return np.array(notes, object)[codes]
