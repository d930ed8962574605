"""Fitting intervals to a blend's out-of-fold errors."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.common.sample_size import independent_rows
from rockcore.learn.bounds.intervals import FLOOR_SHARE, Intervals, gap_features, target_floor
from rockcore.models.predictors import Linear

if TYPE_CHECKING:
    from rockcore.learn.recipe import Training

_MOST_ROWS = 20_000
_MOST_SCORES = 4_000
_TREES, _GAP_TREES = 50, 20
_LEAST_SIZE = 0.2  # of the mean absolute error
# Shifts are measured on rows that the model and the imputer have seen, and patterns of gaps are
# pooled. Without a margin, the worst pattern holds for about 82% of new rows in place of 90%.
_SHIFT_MARGIN = 1.25
_PRIOR_ROWS = 6.0  # a rock type's errors count against this many of the usual size


def calibrate(training: "Training", out_of_fold: Floats, masked: Floats | None) -> Intervals:
    """Fit a blend's intervals.

    Parameters
    ----------
    training : Training
        The rows that the blend was fitted on.
    out_of_fold : numpy.ndarray
        Its prediction for each, made without the row's group.
    masked : numpy.ndarray or None
        Its predictions for `training.masked_copies.x`. Without them, the intervals are only for
        rows whose inputs are all known.
    """
    errors, rows = training.y - out_of_fold, np.arange(len(out_of_fold))
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(training.seed).choice(rows, _MOST_ROWS, replace=False)
    features = np.column_stack([training.x[rows], out_of_fold[rows]])
    rocks = training.features.rock_indicators
    intervals = _fit_intervals(training, rows, features, errors[rows], _TREES, rocks)
    if masked is None:
        return intervals
    return replace(intervals, with_gaps=_calibrate_gaps(training, errors, masked))


def _calibrate_gaps(training: "Training", errors: Floats, masked: Floats) -> Intervals:
    """Fit intervals to what a copy misses by: a held-out error, plus the shift due to its gaps."""
    copies = training.masked_copies
    of_copies, of_sources = copies.split(masked)
    # The model has seen the source's target, so its shift leans the way of its error. A random
    # sign keeps the two from adding up more than they would on a new row.
    signs = np.random.default_rng(training.seed).choice([-1.0, 1.0], len(copies.rows))
    misses = signs * errors[copies.rows] + _SHIFT_MARGIN * (of_sources - of_copies)
    features = np.column_stack([gap_features(copies.unknown), of_copies])
    return _fit_intervals(
        training, copies.rows, features, misses, _GAP_TREES, np.empty(0, np.int64)
    )


def _fit_intervals(
    training: "Training", rows: Ints, features: Floats, errors: Floats, trees: int, rocks: Ints
) -> Intervals:
    """Learn the size of the errors from `features`, of which `rocks` indicate the rock type."""
    from rockcore.models.family import Job
    from rockcore.models.regressors.extra_trees import (
        ExtraTreesRegressor,  # scikit-learn is slow to import
    )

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
        floor_share=FLOOR_SHARE,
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
