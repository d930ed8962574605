"""Learning a `Scatter` from a blend's out-of-fold errors."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
import scipy  # which loads `special` only when it is used

from rockcore.common.arrays import Floats, Ints, thinning
from rockcore.common.sample_size import independent_rows
from rockcore.learn.bounds.distribution import PINBALL_LEVELS, pinball_loss
from rockcore.learn.bounds.intervals import gap_features, target_floor
from rockcore.learn.bounds.scatter import GapErrors, Power, Scatter, TrainingBounds, pattern_keys
from rockcore.learn.bounds.shape import Shape
from rockcore.learn.encoder import LEAST_GAP_SHARE
from rockcore.learn.features import TrainingRows
from rockcore.models.predictors import Linear, Predictor
from rockcore.models.predictors.trees import Trees

_MOST_ROWS = 10_000
_SHIFT = 0.05  # of the mean, so that zeros have a logarithm
_POWERS, _LEAST_POWER = np.linspace(0, 1, 5), 0.05
_SLOPES = np.array([0.85, 1.0, 1.15])
_FOREST_SHARES = np.linspace(0, 0.75, 6)
_WHOLE_FOREST_GAIN = 1.5  # its share is chosen out of bag, where only a fifth of its trees answer
_SHARPNESS = 100.0  # a candidate whose loss is 1% more has about a third of the weight
_TREES, _GAP_TREES = 40, 20
_QUANTILE_LEAF, _SIZE_LEAF, _GAP_LEAF = 0.25, 0.45, 0.6  # rows in a leaf, over the root of all
_KNOT_SCORES = np.linspace(-2.3, 2.3, 14)  # the normal scores of the levels that knots lie at
_POOLED_SIZE = 0.95  # a row errs less about the mean of two answers than about the blend's alone
_SIZE_TRUST = 0.55  # the share of a row's usual error that the forest decides
_SIZE_WEIGHT = 0.45  # of the usual error in the forest's splits, beside the shares under each knot
# Shifts are measured on rows that the model and the imputer have seen, and patterns of gaps are
# pooled. Without a margin, the worst pattern holds for about 82% of new rows in place of 90%.
_SHIFT_MARGIN = 1.25
_FAMILIAR_LEAVES = 2.0  # a pattern of gaps is half known if its rows could fill this many
_PRIOR_ROWS = 4.0  # a rock type's errors count against this many of the usual size


def fit_scatter(training: TrainingRows, out_of_fold: Floats, masked: Floats | None) -> Scatter:
    """Fit the distribution of the target about a blend's predictions.

    `out_of_fold` is its prediction for each training row, made without the row's group. `masked`
    has its predictions for `training.masked_copies.x`; without them, the distribution is only for
    rows whose inputs are all known.
    """
    law = training.features.law
    rows = np.arange(len(out_of_fold))
    if law:  # its scatter is that of readings with all of its inputs
        numbers = training.values[:, list(map(training.features.names.index, law.inputs))]
        rows = rows[(training.y > 0) & ~np.isnan(numbers).any(axis=1)]
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(training.seed).choice(rows, _MOST_ROWS, replace=False)
    scatter = (_about_law if law else _about_blend)(training, rows, out_of_fold[rows])
    if masked is None:
        return scatter
    return replace(scatter, gaps=_fit_gaps(training, out_of_fold, masked, scatter))


def _about_law(training: TrainingRows, rows: Ints, predicted: Floats) -> Scatter:
    """Fit lognormal scatter, which in decibels is normal."""
    law = training.features.law
    assert law
    scale = Power(1.0 if law.in_decibels else 0.0)
    errors = scale.apply(training.y[rows]) - scale.apply(predicted)
    errors -= (move := errors.mean(keepdims=True))
    # One freak blast inflates the standard deviation, so that sets only the far tails.
    size = float(np.sqrt(np.pi / 2) * np.abs(errors).mean()) or 1e-12
    degrees = independent_rows(errors, training.groups[rows]) - 1
    shape = Shape.students(degrees, far_stretch=max(float(errors.std()) / size, 1.0))
    return Scatter(scale, np.zeros(1), move, size, shape, -np.inf, features=training.features)


def _about_blend(training: TrainingRows, rows: Ints, predicted: Floats) -> Scatter:
    y, groups = training.y[rows], training.groups[rows]
    scale = _fit_power(y, predicted)
    scaled, measured = scale.apply(predicted), scale.apply(y)
    ends, moves = _fit_medians(y, scaled, scale)
    errors = measured - scaled - np.interp(scaled, ends, moves)
    size = float(np.abs(errors).mean()) or 1e-12 * (float(np.abs(measured).mean()) or 1.0)
    scores, columns = errors / size, np.flatnonzero(training.features.x_directions == 0)
    # A forest's own quantiles obey no sign.
    knots = np.empty(0) if training.features.directions else _knots(y)
    forest, rock_factor, found = None, None, np.ones((len(y), 1))
    if len(columns):
        x = training.x[np.ix_(rows, columns)]
        forest, found = _fit_forest(x, scores, y, knots, groups, training.seed)
        if len(rocks := columns.searchsorted(training.features.rock_indicators)):
            factors, rock_factor = _even_out_rocks(scores / found[:, 0], x, rocks, groups)
            found[:, 0] *= factors
    scores = scores / found[:, 0]
    shape = Shape.fit(scores, independent_rows(scores, groups))
    size *= _POOLED_SIZE if len(knots) else 1.0
    scatter = Scatter(
        scale, ends, moves, size, shape, target_floor(training.y), training.highest_possible,
        forest=forest, columns=columns, knots=knots, rock_factor=rock_factor,
    )  # fmt: skip

    def out_of_bag(forest_share: float) -> Floats:
        zeros, pooled = np.zeros(len(y)), replace(scatter, forest_share=forest_share)
        return pooled.from_forest(predicted, found, zeros, zeros, zeros).quantiles(PINBALL_LEVELS)

    share, quantiles = 0.0, out_of_bag(0.0)
    if len(knots):
        pull = (out_of_bag(_FOREST_SHARES[-1]) - quantiles) / _FOREST_SHARES[-1]
        share = _weighed(_FOREST_SHARES, lambda share: pinball_loss(y, quantiles + share * pull))
        share = min(_WHOLE_FOREST_GAIN * share, _FOREST_SHARES[-1])
        quantiles = quantiles + share * pull
    own = TrainingBounds(rows, quantiles[:, [0, -1]])
    return replace(scatter, forest_share=share, of_training=own)


def _weighed(candidates: Floats, loss: Callable[[float], float]) -> float:
    """Return a mean of the candidates that favours those of least loss: steadier than the best."""
    losses = np.array([loss(candidate) for candidate in candidates]) + 1e-300
    return float(np.average(candidates, weights=(losses.min() / losses) ** _SHARPNESS))


def _loss_about(y: Floats, centres: Floats, scale: Power) -> float:
    """Return the pinball loss if all rows err alike about `centres`, which are on `scale`."""
    errors = np.sort(scale.apply(y) - centres)
    reach = errors[(PINBALL_LEVELS * len(y)).astype(int)]
    return pinball_loss(y, scale.undo(centres[:, None] + reach))


def _fit_power(y: Floats, predicted: Floats) -> Power:
    if y.min() < 0 or not (shift := _SHIFT * float(y.mean())) or predicted.min() < 0:
        return Power()

    def loss(power: float) -> float:
        scale = Power(power, shift)
        return _loss_about(y, scale.apply(predicted), scale)

    return Power(max(_weighed(_POWERS, loss), _LEAST_POWER), shift)


def _fit_medians(y: Floats, scaled: Floats, scale: Power) -> tuple[Floats, Floats]:
    """Return `Scatter.ends` and `moves`. A blend is fitted to means, and drawn to their middle."""
    middle, ends = scaled.mean(), np.array([scaled.min(), scaled.max()])
    slope = _weighed(_SLOPES, lambda slope: _loss_about(y, slope * (scaled - middle), scale))
    level = np.median(scale.apply(y) - middle - slope * (scaled - middle))
    return ends, level + (slope - 1) * (ends - middle)


def _knots(y: Floats) -> Floats:
    """Return values of the target that lie closer together in its tails, or none if it has one."""
    levels = [0.0, *scipy.special.ndtr(_KNOT_SCORES), 1.0]
    return np.unique(np.quantile(y, levels)) if np.ptp(y) else np.empty(0)


def _fit_forest(
    x: Floats, scores: Floats, y: Floats, knots: Floats, groups: Ints, seed: int
) -> tuple[Predictor, Floats]:
    """Return `Scatter.forest`, and each row's output from trees that had not seen its group."""
    under = np.column_stack([y[:, None] <= knots[:-1], y[:, None] < knots[-1:]])
    outputs = np.column_stack(
        [_SIZE_WEIGHT * (1 - _SIZE_TRUST + _SIZE_TRUST * np.abs(scores)), under]
    )
    forest, found = _grown(
        x, outputs, groups, _TREES, _QUANTILE_LEAF if len(knots) else _SIZE_LEAF, seed
    )
    values = forest.values.copy()
    values[:, 0] /= _SIZE_WEIGHT
    values[forest.is_split] = 0  # only leaves are read, and zeros take no room in a store
    found[:, 0] = np.maximum(found[:, 0] / _SIZE_WEIGHT, 1 - _SIZE_TRUST)
    return replace(forest, values=values), found


def _grown(
    x: Floats, y: Floats, groups: Ints, trees: int, leaf_factor: float, seed: int
) -> tuple[Trees, Floats]:
    """Grow extra trees whose leaves grow with the root of the rows, and predict out of bag."""
    # scikit-learn is slow to import.
    from rockcore.models.family import Job
    from rockcore.models.regressors.extra_trees import ExtraTreesRegressor

    settings = ExtraTreesRegressor(trees, _leaf_rows(len(y), leaf_factor)).settings()
    (fit,) = ExtraTreesRegressor.cross_fit([Job(x, y, groups, groups, settings, seed)])
    return cast("Trees", fit.predictor), fit.out_of_fold


def _leaf_rows(rows: int, factor: float) -> int:
    return max(3, round(factor * np.sqrt(min(rows, 4_000))))


def _fit_gaps(
    training: TrainingRows, out_of_fold: Floats, masked: Floats, scatter: Scatter
) -> GapErrors:
    """Learn what a copy misses by: a held-out error, plus the shift that is due to its gaps."""
    copies = training.masked_copies
    sources = copies.rows
    errors = scatter.scale.apply(training.y[sources]) - scatter.centres(out_of_fold[sources])
    if training.features.law:
        errors[training.y[sources] <= 0] = 0.0  # no reading
    of_copies, of_sources = map(scatter.centres, copies.split(masked))
    # The model has seen the source's target, so its shift leans the way of its error. A random
    # sign keeps the two from adding up more than they would on a new row.
    signs = np.random.default_rng(training.seed).choice([-1.0, 1.0], len(sources))
    misses = signs * errors + _SHIFT_MARGIN * (of_sources - of_copies)
    least = 0.2 * (float(np.abs(misses).mean()) or 1e-12)
    sizes, groups = least + 0.8 * np.abs(misses), training.groups[sources]
    size, found = _grown(
        gap_features(copies.unknown), sizes, groups, _GAP_TREES, _GAP_LEAF, training.seed
    )
    scores = misses / np.maximum(found, least)
    shape = Shape.fit(scores, independent_rows(scores, groups))
    return GapErrors(size, shape, *_novelties(training))


def _novelties(training: TrainingRows) -> tuple[Ints, Floats]:
    """Return `GapErrors.patterns` and `novelties`. The forest knows only of flagged gaps."""
    values = training.values[thinning(len(training.y), _MOST_ROWS)]
    unknown = training.features.encoder.unknown(values)
    patterns, first, counts = np.unique(pattern_keys(unknown), True, return_counts=True)
    is_flagged = (np.isnan(values).mean(axis=0) >= LEAST_GAP_SHARE) & (not training.features.law)
    counts[unknown[first][:, ~is_flagged].any(axis=1)] = 0
    leaves = counts / _leaf_rows(len(values), _QUANTILE_LEAF)
    return patterns, 1 / (1 + (leaves / _FAMILIAR_LEAVES) ** 2)


def _even_out_rocks(scores: Floats, x: Floats, rocks: Ints, groups: Ints) -> tuple[Floats, Linear]:
    """Return the factors that give scores of like size in every rock type: these rows', and any's.

    The forest's leaves are too large to single out a rock with few rows. A row's own factor is
    from the other groups of its rock, as a new row's will be.
    """
    is_rock = x[:, rocks] == 1
    rock = np.where(is_rock.any(axis=1), is_rock.argmax(axis=1), len(rocks))
    own_group = np.unique(groups * (len(rocks) + 1) + rock, return_inverse=True)[1]
    sizes = np.abs(scores) / (np.abs(scores).mean() or 1.0)
    totals = np.bincount(rock, sizes, len(rocks) + 1) + _PRIOR_ROWS
    counts = np.bincount(rock, minlength=len(rocks) + 1) + _PRIOR_ROWS
    by_others = (totals[rock] - np.bincount(own_group, sizes)[own_group]) / (
        counts[rock] - np.bincount(own_group)[own_group]
    )
    doubt = 1 + 2 / counts  # a size that few rows show may well be too small
    factors, weights = doubt * totals / counts, np.zeros(x.shape[1])
    weights[rocks] = factors[:-1] - factors[-1]
    return doubt[rock] * by_others, Linear(weights, float(factors[-1]))
