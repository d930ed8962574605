"""Predictors of a probability for each class, as rows × classes."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.common.packing import stored
from rockcore.models.predictors.basic import Linear, Predictor

_DEGREES_OF_FREEDOM = 5.0


def softmax(scores: Floats) -> Floats:
    """Return probabilities in proportion to the exponentials of scores, along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def nearest_probabilities(values: Floats) -> Floats:
    """Return each row's nearest point that sums to one and has nothing below zero."""
    totals = -np.sort(-values, axis=1).cumsum(axis=1)
    excess = ((totals - 1) / np.arange(1, values.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.maximum(values - excess, 0.0)


@stored
@dataclass(frozen=True)
class Softmax:
    """The softmax of scores: those of one predictor of all classes, or of one for each."""

    scores: list[Predictor]

    def predict(self, x: Floats) -> Floats:
        return softmax(np.column_stack([score.predict(x) for score in self.scores]))


@stored
@dataclass(frozen=True)
class Projected:
    """A regression of the class indicators, moved to the nearest probabilities."""

    indicators: Predictor

    def predict(self, x: Floats) -> Floats:
        return nearest_probabilities(self.indicators.predict(x))


@stored
@dataclass(frozen=True)
class CumulativeLogit:
    """Ordered classes as bands of one score with logistic noise, parted by rising `cuts`."""

    score: Linear
    cuts: Floats

    def predict(self, x: Floats) -> Floats:
        at_most = 0.5 + 0.5 * np.tanh(0.5 * (self.cuts - self.score.predict(x)[:, None]))
        return np.diff(at_most, axis=1, prepend=0.0, append=1.0)


@stored
@dataclass(frozen=True)
class StudentClasses:
    """Bayes' rule with a Student's t density for each class, whose long tails keep it modest.

    Attributes
    ----------
    means, whiteners
        For each class, its centre, and the matrix that turns its covariance into the identity.
    levels
        Each class's log share, less half the log determinant of its covariance.
    """

    means: Floats
    whiteners: Floats
    levels: Floats

    def predict(self, x: Floats) -> Floats:
        squares = np.column_stack(
            [
                np.square((x - mean) @ whitener).sum(axis=1)
                for mean, whitener in zip(self.means, self.whiteners, strict=True)
            ]
        )
        power = (x.shape[1] + _DEGREES_OF_FREEDOM) / 2
        return softmax(self.levels - power * np.log1p(squares / (_DEGREES_OF_FREEDOM - 2)))
