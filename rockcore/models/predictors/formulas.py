"""Predictors that a person can write down. They work in the columns' own units."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.common.packing import stored
from rockcore.models.scaling import Scaler

_LARGEST_LOGARITHM = 300.0
UNSCALED = Scaler(np.array(0.0), np.array(1.0))


class Formula(Protocol):
    """An equation or a correlation, in the columns' own units."""

    def predict(self, numbers: Floats, rocks: Floats) -> Floats:
        """Return the target, from numbers with no gaps and an indicator for each rock type."""


@stored
@dataclass(frozen=True)
class Units:
    """What turns the scaled inputs and target that families see back into the columns' units.

    Attributes
    ----------
    inputs
        The scaling of the numeric inputs, which are the first columns of `x`.
    knees
        For each number that was straightened as asinh(value / knee), its knee; otherwise 0.
    rocks
        The columns of `x` that indicate the rock type.
    target
        The target's scaling.
    """

    inputs: Scaler
    knees: Floats
    rocks: Ints
    target: Scaler

    @classmethod
    def of_scalers(cls, inputs: Scaler, target: Scaler) -> "Units":
        """Return the units of inputs that are all numbers, and are only scaled."""
        return cls(inputs, np.zeros(len(inputs.centre)), np.empty(0, np.int64), target)

    def numbers(self, x: Floats, columns: list[int] | None = None) -> Floats:
        """Return the numeric inputs, or some, as they were measured or, in a gap, imputed."""
        taken = columns or slice(len(self.knees))
        scaler, knees = (
            Scaler(self.inputs.centre[taken], self.inputs.spread[taken]),
            self.knees[taken],
        )
        numbers, bent = scaler.undo(x[:, taken]), knees > 0
        limited = numbers[:, bent].clip(-_LARGEST_LOGARITHM, _LARGEST_LOGARITHM)
        numbers[:, bent] = knees[bent] * np.sinh(limited)
        return numbers

    def indicators(self, x: Floats) -> Floats:
        """Return a 1 under each row's rock type. An imputed type counts as unknown."""
        return (x[:, self.rocks] == 1).astype(np.float64)


@stored
@dataclass(frozen=True)
class InUnits:
    """A formula as a predictor of the scaled target from scaled inputs."""

    formula: Formula
    units: Units

    def predict(self, x: Floats) -> Floats:
        predicted = self.formula.predict(self.units.numbers(x), self.units.indicators(x))
        return self.units.target.apply(predicted)


@stored
@dataclass(frozen=True)
class Equation:
    """A sum of a rock's level and a few terms, which is the target or its logarithm.

    Attributes
    ----------
    form
        `linear` or `constant`, where the sum is the target. Otherwise the target is its
        exponential: `proportional`, `power law` or `exponential`.
    columns, slopes
        The input and the coefficient of each term.
    floors
        For a term that is the input's logarithm, the least that the input is taken to be. For a
        term that is the input itself, 0.
    level, offsets
        The level of all rocks together, and what each rock type adds to it.
    """

    form: str
    columns: Ints
    slopes: Floats
    floors: Floats
    level: float
    offsets: Floats

    @property
    def is_product(self) -> bool:
        return self.form not in ("linear", "constant")

    def terms(self, numbers: Floats) -> Floats:
        terms, logged = numbers[:, self.columns], self.floors > 0
        terms[:, logged] = np.log(np.maximum(terms[:, logged], self.floors[logged]))
        return terms

    def predict(self, numbers: Floats, rocks: Floats) -> Floats:
        total = self.level + rocks @ self.offsets + self.terms(numbers) @ self.slopes
        return np.exp(np.minimum(total, _LARGEST_LOGARITHM)) if self.is_product else total


@stored
@dataclass(frozen=True)
class RateLaw:
    """Static strength × (`constant` + `factor` × strain rate ^ `exponent`)."""

    static_column: int
    rate_column: int
    constant: float
    factor: float
    exponent: float

    def predict(self, numbers: Floats, rocks: Floats) -> Floats:
        rate = np.maximum(numbers[:, self.rate_column], 0.0)
        return numbers[:, self.static_column] * (self.constant + self.factor * rate**self.exponent)


@stored
@dataclass(frozen=True)
class Ceiling:
    """The most that a target is predicted to be where an input is below the range of the data.

    For an input v below `lowest`, it is `ratio` × v / (1 − v / `lowest`): proportional to v near
    zero, and no limit at all from `lowest` up.

    Attributes
    ----------
    column, gap_flag
        The input's position, and that of the column of `x` that flags its gaps, or -1.
    ratio, lowest
        For each rock type, and last for any other.
    least
        The least that the input is taken to be, since a reading of 0 is only a rounded one.
    is_monotone
        Whether it holds for a negative input too, as it must where the input has a known sign.
    """

    units: Units
    column: int
    gap_flag: int
    ratio: Floats
    lowest: Floats
    least: float
    is_monotone: bool = False

    def applied(self, predicted: Floats, x: Floats) -> Floats:
        """Return predictions capped by the ceiling, in the rows where the input was measured."""
        value = self.units.numbers(x, [self.column])[:, 0]
        places = np.where(self.units.indicators(x), np.arange(len(self.units.rocks)), -1)
        rock = places.max(axis=1, initial=-1)  # -1 takes the entry for any other rock
        rows = (value > -self.least) | self.is_monotone  # only an imputed value is negative
        if self.gap_flag >= 0:
            rows &= x[:, self.gap_flag] == 0
        value = np.maximum(value, self.least)
        rows &= value < self.lowest[rock]
        ceiling, value, rock = np.full(len(x), np.inf), value[rows], rock[rows]
        ceiling[rows] = self.ratio[rock] * value / (1 - value / self.lowest[rock])
        return np.minimum(predicted, ceiling)
