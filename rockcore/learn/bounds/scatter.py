"""How measurements scatter about a model's predictions. `scatter_fitting.py` learns it.

On a power of the target, a row's quantile is a centre that rises with its prediction, plus its
usual error times a `Shape`. Where signs are obeyed, that usual error reads no signed input, so
every quantile moves the same way as the prediction. Where none is, the quantiles are averaged with
those of a quantile forest, which can be skewed one way in one rock and another way in the next.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask, by_blocks
from rockcore.common.packing import NOT_STORED, stored
from rockcore.learn.bounds.base import Bounds
from rockcore.learn.bounds.distribution import Distribution
from rockcore.learn.bounds.intervals import gap_features, lower_limits
from rockcore.learn.bounds.shape import Shape
from rockcore.learn.features import Features
from rockcore.models.predictors import Predictor
from rockcore.models.predictors.laws import LOG_PER_DECIBEL

_FOREST_TAIL = (
    0.025  # a forest has seen too little beyond this level, and its mirror, to have a say
)
_FADING = 0.4  # a forest's say is halved where its mean is this share of an interval away
_LEAST_SIZE = 0.1  # of the mean error
_HOLDS_PREDICTION = 0.051  # the quantiles beyond this level, and its mirror, do not cross it


@stored
@dataclass(frozen=True)
class Power:
    """A scale on which errors are of like size: a power of the target plus `shift`, 0 its log."""

    power: float = 1.0
    shift: float = 0.0

    def apply(self, y: Floats) -> Floats:
        """Return values of the target on this scale."""
        if self.power:
            return _raised(y + self.shift, self.power)
        return np.log(np.maximum(y + self.shift, 1e-300))

    def undo(self, scaled: Floats) -> Floats:
        """Return values on this scale in the target's unit."""
        if self.power:
            return _raised(scaled, 1 / self.power) - self.shift
        return np.exp(np.minimum(scaled, 300.0)) - self.shift


@stored
@dataclass(frozen=True)
class GapErrors:
    """The errors of rows whose unknown inputs are not those that training rows often lacked.

    Attributes
    ----------
    size, shape
        The usual error, from `gap_features`, and the shape of errors over it.
    patterns, novelties
        The sorted `pattern_keys` of the training rows' unknown inputs; and for each, from 0 to 1,
        how far it is too rare for their own errors to allow for it.
    """

    size: Predictor
    shape: Shape
    patterns: Ints
    novelties: Floats

    def of_rows(self, unknown: Mask) -> tuple[Floats, Floats]:
        """Return each row's usual error and its novelty. Both are 0 if it has no unknown input."""
        sizes, novelties = np.zeros((2, len(unknown)))
        if (rows := unknown.any(axis=1)).any():
            keys, first, of_row = np.unique(pattern_keys(unknown[rows]), True, True)
            at = self.patterns.searchsorted(keys).clip(max=len(self.patterns) - 1)
            novelties[rows] = np.where(self.patterns[at] == keys, self.novelties[at], 1.0)[of_row]
            sizes[rows] = self.size.predict(gap_features(unknown[rows][first]))[of_row]
        return sizes, novelties


class TrainingBounds(NamedTuple):
    """The 90% bounds of some training rows, by the trees that had not seen them."""

    rows: Ints
    bounds: Floats


@stored
@dataclass(frozen=True)
class Scatter(Bounds):
    """A predictive distribution for each row, from its prediction and its inputs.

    Attributes
    ----------
    scale
        What `moves`, `size` and `shape` are on.
    ends, moves
        The least and the greatest prediction in training, and how far from each its median lay.
    size, shape
        The mean error, and the shape of errors over their usual size.
    floor, ceiling
        As `intervals.target_floor` and `TrainingRows.highest_possible`.
    forest, columns
        From these encoded inputs, a row's usual error over `size`; and then the share of like rows
        that are at most each of `knots`, or for the last, under it.
    forest_share
        The weight of that forest's own quantiles.
    rock_factor
        What the usual error is multiplied by in each rock type, from the same columns.
    gaps
        For rows with unknown inputs.
    features
        Under a law, these say how far beyond the training rows it is followed.
    """

    scale: Power
    ends: Floats
    moves: Floats
    size: float
    shape: Shape
    floor: float
    ceiling: float = np.inf
    forest: Predictor | None = None
    columns: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    knots: Floats = field(default_factory=lambda: np.empty(0))
    forest_share: float = 0.0
    rock_factor: Predictor | None = None
    gaps: GapErrors | None = None
    features: Features | None = None
    of_training: TrainingBounds | None = field(default=None, metadata=NOT_STORED)

    def distribution(self, predicted: Floats, x: Floats, unknown: Mask | None) -> Distribution:
        found = by_blocks(lambda rows: self._looked_up(x[rows]), len(x))
        gap_sizes = novelties = beyond = np.zeros(len(x))
        if self.gaps and unknown is not None:
            gap_sizes, novelties = self.gaps.of_rows(unknown)
        if self.features:
            beyond = self.features.beyond(x)
        return self.from_forest(predicted, found, gap_sizes, novelties, beyond)

    def from_forest(
        self, predicted: Floats, found: Floats, gap_sizes: Floats, novelties: Floats, beyond: Floats
    ) -> Distribution:
        """Return the distributions of rows for which the forest has `found` its outputs."""
        centres, sizes, shares = self.centres(predicted), self.size * found[:, 0], found[:, 1:]
        weights = np.zeros(len(predicted))
        if self.forest_share:
            # A forest cannot follow a trend past its rows, so it yields where it is far off.
            means = self.knots[-1] - (shares[:, 1:] + shares[:, :-1]) @ np.diff(self.knots) / 2
            widths = self.scale.undo(centres + 2 * sizes) - self.scale.undo(centres - 2 * sizes)
            apart = (means - predicted) / (_FADING * widths + 1e-100)
            weights = self.forest_share * (1 - novelties) / (1 + apart**2)
        parameters = predicted, weights, shares, centres, sizes, gap_sizes, novelties, beyond
        return Distribution(self._quantiles, parameters)

    def centres(self, predicted: Floats) -> Floats:
        """Return the medians on `scale`, but for the shape's own."""
        scaled = self.scale.apply(predicted)
        return scaled + np.interp(scaled, self.ends, self.moves)

    def around_training(self, out_of_fold: Floats, x: Floats) -> Floats:
        bounds = super().around_training(out_of_fold, x)
        if self.of_training:
            bounds[self.of_training.rows] = self.of_training.bounds
        return bounds

    def _around(
        self, predicted: Floats, x: Floats, confidence: float, unknown: Mask | None
    ) -> Floats:
        def of_block(rows: slice) -> Floats:
            gaps = None if unknown is None else unknown[rows]
            return self.distribution(predicted[rows], x[rows], gaps).interval(confidence)

        return by_blocks(of_block, len(x))

    def _looked_up(self, x: Floats) -> Floats:
        if self.forest is None:
            return np.ones((len(x), 1))
        read = x if len(self.columns) == x.shape[1] else x[:, self.columns]
        found = self.forest.predict(read)
        if self.rock_factor is not None:
            # Imputed shares of rock types need not sum to one, so the factor could stray.
            found[:, 0] *= np.maximum(self.rock_factor.predict(read), _LEAST_SIZE)
        return found

    def _quantiles(
        self, levels: Floats, predicted: Floats, weights: Floats, shares: Floats, *errors: Floats
    ) -> Floats:
        quantiles = self._from_errors(levels, *errors)
        if self.forest_share:
            inner = levels.clip(_FOREST_TAIL, 1 - _FOREST_TAIL)
            own = quantiles if (inner == levels).all() else self._from_errors(inner, *errors)
            quantiles = quantiles + weights * (_forest_quantiles(inner, shares, self.knots) - own)
        quantiles = np.minimum(_above_floor(quantiles, predicted, self.floor), self.ceiling)
        is_low, is_high = levels < _HOLDS_PREDICTION, levels > 1 - _HOLDS_PREDICTION
        quantiles = np.where(is_low, np.minimum(quantiles, predicted), quantiles)
        return np.where(is_high, np.maximum(quantiles, predicted), quantiles)

    def _from_errors(
        self,
        levels: Floats,
        centres: Floats,
        sizes: Floats,
        gap_sizes: Floats,
        novelties: Floats,
        beyond: Floats,
    ) -> Floats:
        scores, median = self.shape.at(levels), self.shape.median
        reach = sizes * (scores - median)
        if self.gaps and novelties.any():
            wide = gap_sizes * (self.gaps.shape.at(levels) - self.gaps.shape.median)
            reach += novelties * np.where(np.abs(wide) > np.abs(reach), wide - reach, 0.0)
        if self.features and (law := self.features.law):
            # The exponents are in doubt, but never by so much that an effect would be reversed.
            unit = LOG_PER_DECIBEL if law.in_decibels else 1.0
            reach += beyond / unit * np.tanh(scores * law.doubt)
        return self.scale.undo(centres + sizes * median + reach)


def pattern_keys(unknown: Mask) -> Ints:
    """Return a number for each row that stands for which of its inputs are unknown."""
    return unknown @ np.full(unknown.shape[1], 1_000_003, np.int64).cumprod()  # which may wrap


def _raised(values: Floats, power: float) -> Floats:
    return values if power == 1 else np.copysign(np.abs(values) ** power, values)


def _forest_quantiles(levels: Floats, shares: Floats, knots: Floats) -> Floats:
    """Invert each row's distribution function, which is straight between its shares at `knots`."""
    starts, spans = shares[..., :-1], np.diff(shares) + 1e-12
    passed = ((levels[..., None] - starts) / spans).clip(0, 1)
    return knots[0] + np.einsum("rlk,k->rl", passed, np.diff(knots))


def _above_floor(quantiles: Floats, predicted: Floats, floor: float) -> Floats:
    """Bend low quantiles of a target that is never negative, so that they only tend to zero."""
    if floor < 0:
        return quantiles
    knees = lower_limits(predicted, floor)
    bent = knees**2 / (2 * knees - np.minimum(quantiles, knees) + 1e-300)
    return np.where(quantiles < knees, bent, quantiles)
