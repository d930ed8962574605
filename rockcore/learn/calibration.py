"""Fitting intervals to a blend's out-of-fold errors."""

import numpy as np

from rockcore.arrays import Floats, Ints
from rockcore.learn.intervals import Intervals
from rockcore.models.extra_trees import ExtraTreesRegressor
from rockcore.models.family import Job

_MOST_ROWS = 20_000
_MOST_SCORES = 4_000
_TREES = 50


def calibrate(x: Floats, y: Floats, out_of_fold: Floats, groups: Ints, seed: int) -> Intervals:
    floor, count = 0.0 if y.min() >= 0 else -np.inf, len(np.unique(groups))
    if len(y) > _MOST_ROWS:
        rows = np.random.default_rng(seed).choice(len(y), _MOST_ROWS, replace=False)
        x, y, out_of_fold, groups = x[rows], y[rows], out_of_fold[rows], groups[rows]
    errors = y - out_of_fold
    usual = float(np.abs(errors).mean()) or 1e-12
    leaf_rows = max(2, round(0.6 * np.sqrt(min(len(y), _MOST_SCORES))))
    settings = ExtraTreesRegressor(_TREES, leaf_rows).settings()
    sizes = 0.2 * usual + 0.8 * np.abs(errors)
    job = Job(np.column_stack([x, out_of_fold]), sizes, groups, groups, settings, seed)
    (fit,) = ExtraTreesRegressor.cross_fit([job])
    least_size = 0.2 * usual
    scores = errors / np.maximum(fit.out_of_fold, least_size)
    kept = np.linspace(0, len(scores) - 1, min(len(scores), _MOST_SCORES)).round().astype(int)
    return Intervals(
        fit.predictor,
        least_size,
        np.sort(scores)[kept],
        independent_rows(scores, groups),
        count,
        floor,
    )


def independent_rows(errors: Floats, groups: Ints) -> float:
    """The rows over their design effect: between the number of groups and the number of rows."""
    sums = np.bincount(groups, errors)
    effect = max(float(sums @ sums / (errors @ errors or 1.0)), 1.0)
    return max(len(errors) / effect, float(len(np.unique(groups))))
