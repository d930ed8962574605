"""Conformal intervals whose width follows the local size of held-out errors."""

from dataclasses import dataclass, replace

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask, by_blocks
from rockcore.common.packing import stored
from rockcore.common.sample_size import independent_rows
from rockcore.learn.bounds.base import Bounds
from rockcore.learn.bounds.distribution import Distribution
from rockcore.learn.features import TrainingRows
from rockcore.models.predictors import Linear, Predictor

_FLOOR_SHARE = 0.1
_LEAST_ROCK_FACTOR = 0.1
_MOST_ROWS = 20_000
_MOST_SCORES = 4_000
_TREES, _GAP_TREES = 50, 20
_LEAST_SIZE = 0.2  # of the mean absolute error
# Shifts are measured on rows that the model and the imputer have seen, and patterns of gaps are
# pooled. Without a margin, the worst pattern holds for about 82% of new rows in place of 90%.
_SHIFT_MARGIN = 1.25
_PRIOR_ROWS = 6.0  # a rock type's errors count against this many of the usual size


@stored
@dataclass(frozen=True)
class Intervals(Bounds):
    """Bounds around a prediction: quantiles of held-out errors, times the row's usual error.

    Attributes
    ----------
    error_size
        The usual absolute error, from the encoded inputs and the prediction.
    least_size
        The least that `error_size` is taken to be.
    scores
        Held-out errors over their usual size, sorted.
    independent_rows
        How many independent rows those errors are worth, given that a group's rows err together.
    groups
        The number of training groups.
    floor
        Half the least training target, or minus infinity for a target that can be negative.
    floor_share
        The floor is this share of the prediction, where that is lower.
    rock_factor
        What `error_size` is multiplied by in each rock type, from the same features.
    with_gaps
        Intervals from `_gap_features`, fitted on rows with inputs blanked. A row with an unknown
        input gets the wider of the two, on each side.
    """

    error_size: Predictor
    least_size: float
    scores: Floats
    independent_rows: float
    groups: int
    floor: float
    rock_factor: Predictor | None = None
    with_gaps: "Intervals | None" = None
    floor_share: float = 0.0

    def distribution(self, predicted: Floats, x: Floats, unknown: Mask | None) -> Distribution:
        sizes = by_blocks(lambda rows: self._sizes(x[rows], predicted[rows]), len(x))
        if not (self.with_gaps and unknown is not None and (rows := unknown.any(axis=1)).any()):
            return Distribution(self._quantiles, (predicted, sizes))
        gap_sizes = np.full(len(x), np.nan)
        gap_sizes[rows] = self.with_gaps._sizes(_gap_features(unknown[rows]), predicted[rows])
        return Distribution(self._quantiles, (predicted, sizes, gap_sizes))

    def _quantiles(
        self, levels: Floats, predicted: Floats, sizes: Floats, gap_sizes: Floats | None = None
    ) -> Floats:
        is_upper, tails = levels >= 0.5, np.minimum(levels, 1 - levels)
        reach = np.where(
            is_upper,
            conformal_reach(self.scores, tails, self.independent_rows),
            -conformal_reach(-self.scores[::-1], tails, self.independent_rows),
        )
        floors = lower_limits(predicted, self.floor, self.floor_share)
        quantiles = np.maximum(predicted + sizes * reach, floors)
        if self.with_gaps is None or gap_sizes is None:
            return quantiles
        wide = self.with_gaps._quantiles(levels, predicted, gap_sizes)
        return np.where(is_upper, np.fmax(quantiles, wide), np.fmin(quantiles, wide))

    def _around(
        self, predicted: Floats, x: Floats, confidence: float, unknown: Mask | None
    ) -> Floats:
        return self.distribution(predicted, x, unknown).interval(confidence)

    def _sizes(self, x: Floats, predicted: Floats) -> Floats:
        features = np.column_stack([x, predicted])
        sizes = np.maximum(self.error_size.predict(features), self.least_size)
        if self.rock_factor is not None:
            # Imputed shares of rock types need not sum to one, so the factor could stray.
            sizes *= np.maximum(self.rock_factor.predict(features), _LEAST_ROCK_FACTOR)
        return sizes


def conformal_reach(scores: Floats, tail: Floats | float, independent_rows: float) -> Floats:
    """Return the sorted scores' conformal quantiles. Past the last, the tail is exponential."""
    count = len(scores)
    within = np.interp((1 - tail) * (count + 1), np.arange(1, count + 1), scores)
    beyond = 0.5 * np.abs(scores).mean() * np.maximum(-np.log(tail * (count + 1)), 0.0)
    # As with Student's t, a spread taken from few independent rows is itself in doubt.
    return np.maximum(within + beyond, 0.0) * (1 + 1.5 / independent_rows)


def target_floor(y: Floats) -> float:
    """Return half the least target, or minus infinity for a target that can be negative."""
    return 0.5 * float(y.min()) if y.min() >= 0 else -np.inf


def lower_limits(predicted: Floats, floor: float, share: float = _FLOOR_SHARE) -> Floats:
    """Return the least that each lower bound may be: `floor`, or a share of a low prediction."""
    return np.minimum(floor, share * np.maximum(predicted, 0.0))


def fit_intervals(training: TrainingRows, out_of_fold: Floats, masked: Floats | None) -> Intervals:
    """Fit intervals to a blend's out-of-fold errors.

    `out_of_fold` is its prediction for each training row, made without the row's group. `masked`
    has its predictions for `training.masked_copies.x`; without them, the intervals are only for
    rows whose inputs are all known.
    """
    errors, rows = training.y - out_of_fold, np.arange(len(out_of_fold))
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(training.seed).choice(rows, _MOST_ROWS, replace=False)
    features = np.column_stack([training.x[rows], out_of_fold[rows]])
    rocks = training.features.rock_indicators
    intervals = _fit_to_errors(training, rows, features, errors[rows], _TREES, rocks)
    if masked is None:
        return intervals
    return replace(intervals, with_gaps=_fit_gaps(training, errors, masked))


def _fit_gaps(training: TrainingRows, errors: Floats, masked: Floats) -> Intervals:
    """Fit intervals to what a copy misses by: a held-out error, plus the shift due to its gaps."""
    copies = training.masked_copies
    of_copies, of_sources = copies.split(masked)
    # The model has seen the source's target, so its shift leans the way of its error. A random
    # sign keeps the two from adding up more than they would on a new row.
    signs = np.random.default_rng(training.seed).choice([-1.0, 1.0], len(copies.rows))
    misses = signs * errors[copies.rows] + _SHIFT_MARGIN * (of_sources - of_copies)
    features = np.column_stack([_gap_features(copies.unknown), of_copies])
    return _fit_to_errors(
        training, copies.rows, features, misses, _GAP_TREES, np.empty(0, np.int64)
    )


def _fit_to_errors(
    training: TrainingRows, rows: Ints, features: Floats, errors: Floats, trees: int, rocks: Ints
) -> Intervals:
    """Learn the size of the errors from `features`, of which `rocks` indicate the rock type."""
    # scikit-learn is slow to import.
    from rockcore.models.family import Job
    from rockcore.models.regressors.extra_trees import ExtraTreesRegressor

    groups = training.groups[rows]
    least_size = _LEAST_SIZE * (float(np.abs(errors).mean()) or 1e-12)
    leaf_rows = max(2, round(0.6 * np.sqrt(min(len(rows), _MOST_SCORES))))
    settings = ExtraTreesRegressor(trees, leaf_rows).settings()
    sizes = least_size + (1 - _LEAST_SIZE) * np.abs(errors)
    job = Job(features, sizes, groups, groups, settings, training.seed)
    (fit,) = ExtraTreesRegressor.cross_fit([job])
    scores, rock_factor = errors / np.maximum(fit.out_of_fold, least_size), None
    if len(rocks):
        scores, rock_factor = _even_out_rocks(scores, features, rocks, groups)
    kept = np.linspace(0, len(scores) - 1, min(len(scores), _MOST_SCORES)).round().astype(int)
    return Intervals(
        fit.predictor,
        least_size,
        np.sort(scores)[kept],
        independent_rows(scores, groups),
        int(training.groups.max()) + 1,
        target_floor(training.y),
        rock_factor,
        floor_share=_FLOOR_SHARE,
    )


def _even_out_rocks(
    scores: Floats, features: Floats, rocks: Ints, groups: Ints
) -> tuple[Floats, Linear]:
    """Return scores of like size in every rock type, and the factor that each row is given.

    The forest's leaves are too large to single out a rock with few rows. A row's own score is
    scaled by the other groups of its rock, as a new row's will be.
    """
    is_rock = features[:, rocks] == 1
    rock = np.where(is_rock.any(axis=1), is_rock.argmax(axis=1), len(rocks))
    own_group = np.unique(groups * (len(rocks) + 1) + rock, return_inverse=True)[1]
    sizes = np.abs(scores) / (np.abs(scores).mean() or 1.0)
    totals = np.bincount(rock, sizes, len(rocks) + 1) + _PRIOR_ROWS
    counts = np.bincount(rock, minlength=len(rocks) + 1) + _PRIOR_ROWS
    by_others = (totals[rock] - np.bincount(own_group, sizes)[own_group]) / (
        counts[rock] - np.bincount(own_group)[own_group]
    )
    factors, weights = totals / counts, np.zeros(features.shape[1])
    weights[rocks] = factors[:-1] - factors[-1]
    return scores / by_others, Linear(weights, float(factors[-1]))


def _gap_features(unknown: Mask) -> Floats:
    """Return a flag for each unknown input of a row, and then their number."""
    return np.column_stack([unknown, unknown.sum(axis=1)]).astype(np.float64)
