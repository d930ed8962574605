"""How a number scatters around its forecast, which gives the forecast's distribution."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from rockcore.common.arrays import Floats
from rockcore.common.packing import stored
from rockcore.learn.bounds.distribution import Distribution
from rockcore.learn.bounds.intervals import conformal_reach, lower_limits
from rockcore.learn.bounds.scatter import Power
from rockcore.learn.bounds.shape import Shape
from rockcore.learn.forecasting.filters import Filters
from rockcore.learn.forecasting.timeline import Answers, Observations, discounted_sums

# From the model's predictions, the rows' forecasts; and what they would be with a fresh record.
Forecasts = Callable[[Floats], tuple[Floats, Floats]]

_SIZE_PRIOR_ROUNDS = 1
_SHIFT_SHARE, _SECANT_SHARE = 0.25, 0.02
_USUAL_SHARE = 0.75  # of the training rows have bounds of the model that call for no widening
_MIRRORED_ROUNDS, _ROUND_WORTH = 60, 0.25
_EVEN_MARGIN = 1.12
_LOG_ODDS_OF_BOUNDS = np.log(0.95 / 0.05)


class BaseScatter(ABC):
    """The scale on which a forecaster measures its errors, and their shape on it."""

    memories_rounds: ClassVar[tuple[int, ...]]

    @abstractmethod
    def errors(self, observed: Observations, forecasts: Floats) -> Floats:
        """Return by how much each row's target passed its forecast, on this scale."""

    @abstractmethod
    def distribution(
        self, answers: Answers, forecasts: Forecasts, sizes: Floats, floor: float
    ) -> Distribution:
        """Return the distributions of rows whose mean absolute `errors` should be `sizes`."""

    def recent_sizes(self, observed: Observations, forecasts: Floats, usual: float) -> Floats:
        """Return the mean absolute error of the latest rounds, after each measured one."""
        rounds, sizes = observed.round_means(np.abs(self.errors(observed, forecasts)))
        recent = np.column_stack([sizes, np.ones(len(sizes))])
        sequence = observed.timeline.sequence[rounds]
        sums = [discounted_sums(recent, sequence, 1 - 1 / each).T for each in self.memories_rounds]
        prior = _SIZE_PRIOR_ROUNDS
        return np.mean([(total + prior * usual) / (count + prior) for total, count in sums], axis=0)


@stored
@dataclass(frozen=True)
class SkewedScatter(BaseScatter):
    """Scatter of any shape, which may grow with the forecast.

    Every step from the model's prediction and bounds to a quantile keeps their order. So each
    quantile obeys whatever signs the model does.

    Attributes
    ----------
    scale, least
        What errors are of like size on, and the least value that is put on it.
    usual_reach
        How far below and above a prediction the model's bounds usually lie, on that scale.
    shape
        Of the errors over their expected size. It is the last thing to be fitted.
    """

    memories_rounds = (4, 25)

    scale: Power
    least: float = -np.inf
    usual_reach: Floats = field(default_factory=lambda: np.zeros(2))
    shape: Shape | None = None

    @classmethod
    def fit(cls, observed: Observations, forecasts: Floats, filters: Filters) -> "SkewedScatter":
        """Choose the scale on which the errors of measured rows' `forecasts` are likeliest."""
        choices, mean = [cls(Power())], float(observed.y.mean())
        if filters.follows_law:
            choices = [cls(Power(0.0), filters.least)]
        elif observed.y.min() >= 0 < mean:
            choices += [cls(Power(0.5), 0.0), cls(Power(0.0, _SHIFT_SHARE * mean), 0.0)]
        scatter = min(choices, key=lambda each: each._surprise(observed, forecasts))
        reach = scatter._scaled(observed.bounds) - scatter._scaled(observed.predicted)[:, None]
        return replace(scatter, usual_reach=np.quantile(np.abs(reach), _USUAL_SHARE, axis=0))

    def shaped(self, scores: Floats, rounds: int) -> "SkewedScatter":
        """Take the shape from errors over their expected size, which are from so many rounds."""
        # A few rounds say little of skew, so that many errors also count with the other sign.
        mirrored = len(scores) * _MIRRORED_ROUNDS // max(rounds, _MIRRORED_ROUNDS)
        scores = np.append(scores, -np.quantile(scores, (np.arange(mirrored) + 0.5) / mirrored))
        # The ground ahead is not a fresh draw of the ground behind, so a round is worth little.
        return replace(self, shape=Shape.fit(scores, rounds * _ROUND_WORTH))

    def errors(self, observed: Observations, forecasts: Floats) -> Floats:
        return self._scaled(observed.y) - self._scaled(forecasts)

    def distribution(
        self, answers: Answers, forecasts: Forecasts, sizes: Floats, floor: float
    ) -> Distribution:
        # Where the model's bounds are wider than usual, as with gaps or beyond its data, the
        # prediction is moved by the excess, and each bound is forecast from that.
        scale = self.scale
        below, above = scale.undo(scale.apply(answers.bounds) + self.usual_reach * [1, -1]).T
        low = np.minimum(*forecasts(np.minimum(below, answers.predicted)))
        high = np.maximum(*forecasts(np.maximum(above, answers.predicted)))
        middle = forecasts(answers.predicted)[0]
        centres = scale.apply(np.array([low, middle, high]).clip(0 if floor >= 0 else -np.inf))
        return Distribution(self._quantiles, (*centres, sizes, lower_limits(middle, floor)))

    def _quantiles(
        self, levels: Floats, low: Floats, middle: Floats, high: Floats, size: Floats, least: Floats
    ) -> Floats:
        assert self.shape
        side = (np.log(levels / (1 - levels)) / _LOG_ODDS_OF_BOUNDS).clip(-1, 1)
        centre = middle + np.abs(side) * (np.where(side < 0, low, high) - middle)
        return np.maximum(self.scale.undo(centre + size * self.shape.at(levels)), least)

    def _surprise(self, observed: Observations, forecasts: Floats) -> float:
        """Return the mean negative log likelihood, were the errors on this scale Laplace's."""
        misses = np.abs(self.errors(observed, forecasts))
        if not (usual := float(misses.mean())):
            return 0.0
        sizes = np.append(self.recent_sizes(observed, forecasts, usual), usual)
        sizes = sizes[observed.latest()[0]]
        # A secant, since a root is infinitely steep at a target of zero.
        step = _SECANT_SHARE * (float(observed.y.std()) or 1.0)
        slopes = (self._scaled(observed.y + step) - self._scaled(observed.y)) / step
        return float(np.log(sizes / (slopes + 1e-300)).mean() + np.log((misses / sizes).mean()))

    def _scaled(self, values: Floats) -> Floats:
        return self.scale.apply(np.maximum(values, self.least))


@dataclass(frozen=True)
class EvenScatter(BaseScatter):
    """A forecaster of release 0.3.0 has symmetric scatter, in half-widths of the model's bounds.

    Attributes
    ----------
    scores, rounds
        Absolute errors over their expected size, sorted; and how many rounds they are from.
    """

    memories_rounds = (6,)

    scores: Floats
    rounds: int

    def errors(self, observed: Observations, forecasts: Floats) -> Floats:
        return (observed.y - forecasts) / _half_widths(observed.bounds)

    def distribution(
        self, answers: Answers, forecasts: Forecasts, sizes: Floats, floor: float
    ) -> Distribution:
        aged, fresh = forecasts(answers.predicted)
        middle, sizes = aged.clip(0) if floor >= 0 else aged, sizes * _half_widths(answers.bounds)
        parameters = middle, fresh - aged, sizes, lower_limits(middle, floor)
        return Distribution(self._quantiles, parameters)

    def _quantiles(
        self, levels: Floats, middle: Floats, faded: Floats, size: Floats, least: Floats
    ) -> Floats:
        side, tails = np.sign(levels - 0.5), 2 * np.minimum(levels, 1 - levels)
        half = _EVEN_MARGIN * conformal_reach(self.scores, tails, self.rounds / 2) * size
        return np.maximum(middle + side * (half + (side * faded).clip(0)), least)


def _half_widths(bounds: Floats) -> Floats:
    return np.maximum(np.diff(bounds)[:, 0] / 2, 1e-12)
