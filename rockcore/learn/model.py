"""A fitted recipe. It is plain arrays, and predicts without scikit-learn or Optuna."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.common.packing import stored
from rockcore.drilling.indices import DrillIndices
from rockcore.learn import classification  # noqa: F401  (a stored model may hold its classes)
from rockcore.learn.bounds.intervals import Intervals
from rockcore.learn.bounds.prediction_sets import PredictionSets
from rockcore.learn.domain import Domain
from rockcore.learn.encoder import Encoder
from rockcore.learn.inputs import Inputs
from rockcore.learn.problem import REGRESSION, Problem
from rockcore.learn.target import Scale
from rockcore.models.predictors import Predictor
from rockcore.models.predictors.formulas import Ceiling

# By column that was left out as constant: its least and greatest number, or its texts.
Constants = dict[str, list[Any]]


@stored
@dataclass(frozen=True)
class Member:
    """One family's part in a blend: a weighted mean of its best fits."""

    family: str
    predictors: list[Predictor]
    scales: list[Scale]
    shares: Floats
    ceiling: Ceiling | None = None

    def predict(self, x: Floats) -> Floats:
        fits = zip(self.predictors, self.scales, self.shares, strict=True)
        parts = [share * scale.undo(predictor.predict(x)) for predictor, scale, share in fits]
        total = sum(parts[1:], parts[0])
        return self.ceiling.applied(total, x) if self.ceiling else total


@stored
@dataclass(frozen=True)
class Features:
    """All that is learned about the inputs before any family sees them."""

    inputs: Inputs
    indices: DrillIndices | None
    encoder: Encoder

    @property
    def names(self) -> list[str]:
        """Of the columns of `read_values`."""
        return self.inputs.names + (self.indices.names if self.indices else [])

    @property
    def measured_names(self) -> list[str]:
        """Of the numbers that vary, which are the first encoded columns."""
        names = self.names
        return [names[column] for column in self.encoder.measured]

    @property
    def rock_indicators(self) -> Ints:
        """The encoded columns that stand for rock types."""
        if not self.inputs.rock_type:
            return np.empty(0, np.int64)
        return self.encoder.indicators_of(self.names.index(self.inputs.rock_type))

    def encode(self, frame: pd.DataFrame) -> Floats:
        return self.encoder.encode(read_values(frame, self.inputs, self.indices))


def read_values(frame: pd.DataFrame, inputs: Inputs, indices: DrillIndices | None) -> Floats:
    """The inputs' columns, and then the drilling indices'."""
    if indices is None:
        return inputs.read(frame)
    values = inputs.read(frame, spare_columns=len(indices.names))
    values[:, len(inputs.names) :] = indices.apply(frame)
    return values


@stored
@dataclass(frozen=True)
class Model:
    """A blend of members, with its bounds and its domain. `problem` says what the arrays hold."""

    features: Features
    members: list[Member]
    weights: Floats
    intervals: Intervals | PredictionSets
    domain: Domain
    problem: Problem = REGRESSION
    constants: Constants = field(default_factory=dict)

    def predict(self, frame: pd.DataFrame) -> Floats:
        return self.predict_encoded(self.features.encode(frame))

    def predict_interval(self, frame: pd.DataFrame, confidence: float = 0.9) -> Floats:
        values = read_values(frame, self.features.inputs, self.features.indices)
        return self._predict_with_bounds(values, confidence)[1]

    def predict_with_bounds(self, frame: pd.DataFrame) -> tuple[Floats, np.ndarray]:
        """Return the predictions and their 90% bounds, in one pass."""
        values = read_values(frame, self.features.inputs, self.features.indices)
        return self._predict_with_bounds(values, 0.9)

    def assess(self, frame: pd.DataFrame, confidence: float = 0.9) -> pd.DataFrame:
        """Return the problem's output columns, `in_domain` and `note` for each row."""
        inputs, encoder = self.features.inputs, self.features.encoder
        values = read_values(frame, inputs, self.features.indices)
        predicted, bounds = self._predict_with_bounds(values, confidence)
        in_domain, notes = self.domain.judge(values, inputs, encoder)
        indices = self.features.indices
        for note, rows in indices.notes(frame, inputs.names).items() if indices else ():
            notes[rows] += np.where(notes[rows] == "", note, f"; {note}").astype(object)
        columns = {**self.problem.columns(predicted, bounds), "in_domain": in_domain}
        return pd.DataFrame({**columns, "note": pd.array(notes, "str")}, frame.index)

    def check(self, frame: pd.DataFrame, measured: pd.Series) -> pd.DataFrame:
        """Return each row's `loss` against its measured target, `covered` at 90%, `in_domain`."""
        y = self.problem.read(measured)
        return self.assess(frame)[["in_domain"]].assign(
            loss=self.problem.loss(y, self.predict(frame)),
            covered=self.problem.covered(y, self.predict_interval(frame)),
        )

    def predict_encoded(self, x: Floats) -> Floats:
        members = zip(self.members, self.weights, strict=True)
        blended = np.asarray(sum(weight * member.predict(x) for member, weight in members))
        return self.problem.calibrated(blended, self.intervals)

    def _predict_with_bounds(self, values: Floats, confidence: float) -> tuple[Floats, np.ndarray]:
        encoder = self.features.encoder
        x = encoder.encode(values)
        predicted = self.predict_encoded(x)
        return predicted, self.intervals.around(predicted, x, confidence, encoder.unknown(values))
