"""A physical law with a site's constants, and the predictors that follow it."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.common.packing import stored
from rockcore.models.predictors.basic import Predictor
from rockcore.models.predictors.formulas import Units

LOG_PER_DECIBEL = float(np.log(10) / 20)
# A law is followed down to this share of an input's least training value, so that a zero gives a
# finite prediction.
LEAST_SHARE = 0.001


@stored
@dataclass(frozen=True)
class Law:
    """A constant times a power of each input, with lognormal scatter, in the columns' own units.

    Every logarithm is natural, and one of a target in decibels is that of its amplitude.

    Attributes
    ----------
    name
        Its row on the leaderboard, such as `square_root_law`.
    inputs, exponents
        The columns that it reads, and the power of each.
    level
        The logarithm of the median where every input is 1.
    scatter
        The standard deviation of a row's logarithm about it.
    covariance
        Of the level and the exponents, in that order. It allows for rows of one group erring
        together.
    rows, degrees
        The rows that it was fitted on, and the degrees of freedom that their groups leave.
    lowest, highest
        The range of each input in those rows.
    is_leaning
        Whether the rows could not pin an exponent down, so that it was drawn toward the usual one.
    """

    name: str
    inputs: list[str]
    exponents: Floats
    level: float
    scatter: float
    covariance: Floats
    rows: int
    degrees: float
    lowest: Floats
    highest: Floats
    in_decibels: bool = False
    is_leaning: bool = False

    @property
    def doubt(self) -> float:
        """The largest standard error of an exponent, as a share of that exponent."""
        return float(np.max(np.sqrt(self.covariance.diagonal()[1:]) / np.abs(self.exponents)))

    def log_median(self, numbers: Floats) -> Floats:
        """Return the logarithm of the median, for rows × `inputs`."""
        return self.level + self._logs(numbers) @ self.exponents

    def log_error(self, numbers: Floats) -> Floats:
        """Return the standard deviation of a new row's logarithm: scatter and doubt together."""
        design = np.column_stack([np.ones(len(numbers)), self._logs(numbers)])
        return np.sqrt(self.scatter**2 + ((design @ self.covariance) * design).sum(axis=1))

    def beyond(self, numbers: Floats) -> Floats:
        """Return what each input adds to `log_median` by lying outside the training range."""
        logs = self._logs(numbers)
        return (logs - logs.clip(np.log(self.lowest), np.log(self.highest))) * self.exponents

    def from_log(self, logarithms: Floats) -> Floats:
        """Return logarithms of the target in the target's own unit."""
        return from_log(logarithms, self.in_decibels)

    def _logs(self, numbers: Floats) -> Floats:
        return np.log(np.maximum(numbers, LEAST_SHARE * self.lowest))


def to_log(y: Floats, in_decibels: bool) -> Floats:
    """Return the logarithms of readings, with NaN for one of zero or less, which is no reading."""
    y = np.where(y > 0, y, np.nan)
    return y * LOG_PER_DECIBEL if in_decibels else np.log(y)


def from_log(logarithms: Floats, in_decibels: bool) -> Floats:
    """Return the readings that have these logarithms."""
    return logarithms / LOG_PER_DECIBEL if in_decibels else np.exp(np.minimum(logarithms, 300.0))


@stored
@dataclass(frozen=True)
class LogLaw:
    """A law as a predictor of the target's logarithm. `columns` are its inputs' places in `x`."""

    law: Law
    units: Units
    columns: list[int]

    def predict(self, x: Floats) -> Floats:
        return self.law.log_median(self.units.numbers(x, self.columns))


@stored
@dataclass(frozen=True)
class OnLaw:
    """A predictor of the target's logarithm: a learner within the data, and the law beyond them.

    A row is moved to the nearest values of the law's inputs that were met in training. There the
    prediction is `share` of the law plus what the learner adds, and the law alone carries it the
    rest of the way. So it has no jump, and it is monotone wherever the learner is.

    Attributes
    ----------
    lowest, highest
        The training range of the law's columns of `x`.
    limits
        The least and the most that the learner adds, so that no other input runs away with it.
    """

    rest: Predictor
    law: LogLaw
    share: float
    lowest: Floats
    highest: Floats
    limits: list[float]

    def predict(self, x: Floats) -> Floats:
        inside, columns = x.copy(), self.law.columns
        inside[:, columns] = x[:, columns].clip(self.lowest, self.highest)
        added = self.rest.predict(inside).clip(self.limits[0], self.limits[1])
        return added + self.law.predict(x) - (1 - self.share) * self.law.predict(inside)
