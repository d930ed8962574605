"""The `Predictor` protocol, and the simplest predictors: lines, trends and means of others."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.common.errors import RockcoreError
from rockcore.common.packing import stored
from rockcore.models.scaling import Scaler


class Predictor(Protocol):
    """A fitted model that is plain arrays."""

    def predict(self, x: Floats) -> Floats:
        """Return a value, or one for each class, for each row of scaled, finite inputs."""


@stored
@dataclass(frozen=True)
class Linear:
    """A weighted sum of the inputs, plus an intercept."""

    weights: Floats
    intercept: float | Floats

    def predict(self, x: Floats) -> Floats:
        return x @ self.weights + self.intercept


@stored
@dataclass(frozen=True)
class WithTrend:
    """A predictor plus a line, plus for each input a broken line through `knots` and `heights`."""

    rest: Predictor
    line: Linear
    knots: Floats
    heights: Floats

    def predict(self, x: Floats) -> Floats:
        from rockcore.models.predictors.kernel_loops import sum_broken_lines  # slow to import

        # The compiled loop checks no bounds.
        if self.knots.shape != self.heights.shape or len(self.knots) != x.shape[1]:
            raise RockcoreError("This model's trend is damaged.")
        broken_lines = sum_broken_lines(np.ascontiguousarray(x), self.knots, self.heights)
        return self.rest.predict(x) + self.line.predict(x) + broken_lines


@stored
@dataclass(frozen=True)
class Surface:
    """A function of two columns: bilinear between the `knots` of each, and level beyond them."""

    columns: list[int]
    knots: list[Floats]
    heights: Floats

    def predict(self, x: Floats) -> Floats:
        from rockcore.models.predictors.kernel_loops import interpolate_surface  # slow to import

        # The compiled loop checks no bounds.
        if self.heights.shape != tuple(map(len, self.knots)) or min(self.heights.shape) < 2:
            raise RockcoreError("This model's trend is damaged.")
        (first, second), (of_first, of_second) = self.columns, self.knots
        return interpolate_surface(x[:, first], x[:, second], of_first, of_second, self.heights)


@stored
@dataclass(frozen=True)
class WithSurfaces:
    """A predictor plus some surfaces."""

    rest: Predictor
    surfaces: list[Surface]

    def predict(self, x: Floats) -> Floats:
        return sum((surface.predict(x) for surface in self.surfaces), self.rest.predict(x))


@stored
@dataclass(frozen=True)
class Rescaled:
    """A predictor that was fitted to a scaled target, and the way back."""

    rest: Predictor
    scaler: Scaler

    def predict(self, x: Floats) -> Floats:
        return self.scaler.undo(self.rest.predict(x))


@stored
@dataclass(frozen=True)
class Beside:
    """A `trend` in all the inputs, plus a predictor that sees only some `columns`."""

    rest: Predictor
    columns: Ints
    trend: Predictor

    def predict(self, x: Floats) -> Floats:
        return self.trend.predict(x) + self.rest.predict(only_columns(x, self.columns))


def only_columns(x: Floats, columns: Ints) -> Floats:
    """Return some columns of `x`. Every family needs one, so none is given as one of zeros."""
    return x.take(columns, axis=1) if len(columns) else np.zeros((len(x), 1))


@stored
@dataclass(frozen=True)
class Bag:
    """The mean of several predictors."""

    members: list[Predictor]

    def predict(self, x: Floats) -> Floats:
        total = self.members[0].predict(x)
        for member in self.members[1:]:
            total = total + member.predict(x)
        return total / len(self.members)
