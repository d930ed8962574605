"""A fitted recipe. It is plain arrays, and predicts without scikit-learn or Optuna."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats
from rockcore.common.packing import stored
from rockcore.learn import classification  # noqa: F401  (a stored model may hold its classes)
from rockcore.learn.bounds.base import Bounds
from rockcore.learn.bounds.distribution import Distribution
from rockcore.learn.domain import Domain
from rockcore.learn.features import Features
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
class Model:
    """A blend of members, with its bounds and its domain. `problem` says what the arrays hold."""

    features: Features
    members: list[Member]
    weights: Floats
    intervals: Bounds
    domain: Domain
    problem: Problem = REGRESSION
    constants: Constants = field(default_factory=dict)

    def predict(self, frame: pd.DataFrame) -> Floats:
        """Return a number for each row, or a probability of each class."""
        return self.predict_encoded(self.features.encode(frame))

    def predict_interval(self, frame: pd.DataFrame, confidence: float = 0.9) -> Floats:
        """Return each row's bounds: an interval, or a set of classes."""
        return self._predict_with_bounds(self.features.read(frame), confidence)[1]

    def distribution(self, frame: pd.DataFrame) -> Distribution:
        """Return each row's predictive distribution. Raises BadInput if the target is a class."""
        values, encoder = self.features.read(frame), self.features.encoder
        x = encoder.encode(values)
        return self.intervals.distribution(self.predict_encoded(x), x, encoder.unknown(values))

    def predict_with_bounds(self, frame: pd.DataFrame) -> tuple[Floats, np.ndarray]:
        """Return the predictions and their 90% bounds, in one pass."""
        return self._predict_with_bounds(self.features.read(frame), 0.9)

    def assess(self, frame: pd.DataFrame, confidence: float = 0.9) -> pd.DataFrame:
        """Return the problem's output columns, `in_domain` and `note` for each row."""
        inputs, indices = self.features.inputs, self.features.indices
        values = self.features.read(frame)
        predicted, bounds = self._predict_with_bounds(values, confidence)
        in_domain, notes = self.domain.judge(values, inputs, self.features.encoder)
        for note, rows in indices.notes(frame, inputs.names).items() if indices else ():
            notes[rows] += np.where(notes[rows] == "", note, f"; {note}").astype(object)
        columns = {**self.problem.columns(predicted, bounds), "in_domain": in_domain}
        return pd.DataFrame({**columns, "note": pd.array(notes, "str")}, frame.index)

    def check(self, frame: pd.DataFrame, measured: pd.Series) -> pd.DataFrame:
        """Return each row's `loss` against its measured target, `covered` at 90%, `in_domain`."""
        y, (predicted, bounds) = self.problem.read(measured), self.predict_with_bounds(frame)
        return self.assess(frame)[["in_domain"]].assign(
            loss=self.problem.loss(y, predicted), covered=self.problem.covered(y, bounds)
        )

    def predict_encoded(self, x: Floats) -> Floats:
        """Return what `predict` does, for rows that are encoded already."""
        members = zip(self.members, self.weights, strict=True)
        blended = np.asarray(sum(weight * member.predict(x) for member, weight in members))
        return self.intervals.calibrated(blended)

    def _predict_with_bounds(self, values: Floats, confidence: float) -> tuple[Floats, np.ndarray]:
        encoder = self.features.encoder
        x = encoder.encode(values)
        predicted = self.predict_encoded(x)
        return predicted, self.intervals.around(predicted, x, confidence, encoder.unknown(values))
