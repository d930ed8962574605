"""Candidates that go on learning the inputs' effects as rounds land, with no retrain.

Each is a Kalman filter of

    target = level + flicker + slope × the model's prediction + effects · the free inputs + noise.

The level wanders, so the effects are learned from how rounds depart from their neighbours. That
holds in ground which the model has never seen. The filters differ in how fast the level moves, how
large the effects may be, what slope they start from, and whether a surprise is a jump of the level.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.common.packing import stored
from rockcore.learn.forecasting.timeline import NO_RECORD, Observations, Terms

if TYPE_CHECKING:
    from rockcore.learn.forecasting.filter_loop import Settings

# Stored forecasters have a loss for each filter, so these are part of the store's format.
# Variances are in multiples of the noise's.
# Each filter has a variance of the level's step, a variance of the effects, and one of `jumps`.
_FILTERS = list(product((0.03, 0.3, 3.0), (2.0, 20.0), (np.inf, 2.5)))
_FIRST_SLOPES = (0.0, 0.5, 1.0)
_LEVEL_ROUNDS, _FLICKER_ROUNDS, _EFFECT_ROUNDS = 20, 1.5, 300  # how long each lasts
_FLICKER_VARIANCE, _SLOPE_SHARE = 0.5, 0.1
_MOST_ROWS_A_ROUND = 8


@stored
@dataclass(frozen=True)
class Filters:
    """The scale on which the filters work.

    Attributes
    ----------
    centre, deviation
        Of the training targets, on that scale.
    least
        Under a law, the scale is logarithmic and lower targets are read as this. Otherwise 0.
    lift
        What is then added to a target, so that forecasts are means and not medians.
    """

    centre: float
    deviation: float
    least: float = 0.0
    lift: float = 0.0

    @classmethod
    def fit(cls, observed: Observations) -> "Filters":
        """Take the scale from measured rows."""
        y, least, lift = observed.y, 0.0, 0.0
        if observed.follows_law and (y > 0).any():
            least = 0.5 * float(y[y > 0].min())
            y, predicted = np.log(np.maximum([y, observed.predicted], least))
            # Steps between neighbours show the scatter without the drift: twice its variance.
            lift = float(np.square(np.diff(y - predicted)).sum() / (4 * len(y)))
        return cls(float(y.mean()), float(y.std()) or 1.0, least, lift)

    @property
    def follows_law(self) -> bool:
        """Whether the model's prediction keeps its full weight, as it must to extrapolate."""
        return self.least > 0

    def scaled(self, observed: Observations) -> Observations:
        """Return observations with their targets and predictions on the filters' scale."""
        if not self.follows_law:
            return observed
        y, predicted = np.log(np.maximum([observed.y, observed.predicted], self.least))
        return observed._replace(y=y + self.lift, predicted=predicted)

    def run(self, scaled: Observations) -> tuple[Floats, Callable[[Floats], Terms]]:
        """Return the squared errors, as measured rounds × filters, and what blends the filters.

        That takes weights of the same shape, and gives the weighted sum of their terms.
        """
        # numba is slow to import.
        from rockcore.learn.forecasting.filter_loop import FLICKER, LEVEL, SLOPE, run_filters

        y, z, starts, sequence = self._regression(scaled)
        settings = self._settings(z.shape[1])
        arguments = y, z, starts, np.diff(sequence, prepend=NO_RECORD) != 0, settings
        shape = len(settings.jumps), len(settings.usual)

        # They are run twice, since keeping every filter's coefficients would take much memory.
        def blended(weights: Floats) -> Terms:
            sums = run_filters(*arguments, np.ascontiguousarray(weights).reshape(-1, *shape))[1]
            level, slope = sums[:, LEVEL] + sums[:, FLICKER], sums[:, SLOPE]
            offset = self.centre * (weights.sum(axis=1) - slope) + self.deviation * level
            return Terms(offset, slope, self.deviation * sums[:, SLOPE + 1 :])

        errors = self.deviation * run_filters(*arguments, np.empty((0, *shape)))[0]
        return np.square(errors).reshape(-1, shape[0] * shape[1]), blended

    def _settings(self, width: int) -> "Settings":
        from rockcore.learn.forecasting.filter_loop import FLICKER, LEVEL, SLOPE, Settings

        steps, effects, jumps = map(np.array, zip(*_FILTERS, strict=True))
        usual = np.outer((1.0,) if self.follows_law else _FIRST_SLOPES, np.arange(width) == SLOPE)
        lasts = np.r_[_LEVEL_ROUNDS, _FLICKER_ROUNDS, np.full(width - SLOPE, _EFFECT_ROUNDS)]
        persistence, variances = np.exp(-1 / lasts), np.repeat(effects[:, None], width, axis=1)
        variances[:, LEVEL] = steps / (1 - persistence[LEVEL] ** 2)
        variances[:, FLICKER] = _FLICKER_VARIANCE
        variances[:, SLOPE] *= 0.0 if self.follows_law else _SLOPE_SHARE
        # An amount, such as a charge, may change by a factor. Half the filters expect that.
        is_amount = self.centre > self.deviation and not self.follows_law
        origins = np.where(is_amount & (effects == effects.min()), self.centre / self.deviation, 0)
        return Settings(usual, variances, persistence, jumps, origins)

    def _regression(self, scaled: Observations) -> tuple[Floats, Floats, Ints, Ints]:
        """Return targets, regressors, where each round's begin, and each round's sequence.

        A round gives its means, and then some of its rows' departures from them. Without those,
        an effect between rounds would be taken to hold between the holes of one round.
        """
        scaled = scaled.of_rows(scaled.measured)
        numbers = (np.column_stack([scaled.y, scaled.predicted]) - self.centre) / self.deviation
        numbers = np.column_stack([numbers, scaled.answers.inputs])
        rounds, means = scaled.round_means(numbers)
        turn = np.searchsorted(rounds, scaled.timeline.round_of_row)
        rows = scaled.timeline.sampled(_MOST_ROWS_A_ROUND)
        counts = np.bincount(turn[rows], minlength=len(rounds))
        rows = rows[counts[turn[rows]] > 1]
        departures = (numbers[rows] - means[turn[rows]]) / np.sqrt(counts[turn[rows], None])

        turns = np.concatenate([np.arange(len(rounds)), turn[rows]])
        order = np.argsort(turns, kind="stable")
        table, is_mean = np.concatenate([means, departures])[order], order < len(rounds)
        z = np.ascontiguousarray(np.column_stack([is_mean, is_mean, table[:, 1:]]))
        starts = np.append(np.flatnonzero(is_mean), len(table))
        return table[:, 0].copy(), z, starts, scaled.timeline.sequence[rounds]
