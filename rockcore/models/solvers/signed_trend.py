"""The part of a target that signed inputs explain, for the learners that cannot be constrained."""

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.models.predictors import Linear, Predictor
from rockcore.models.solvers.ridge import fit_ridge
from rockcore.models.solvers.trend import Trend

_PENALTIES = np.logspace(-2, 2, 7)


def fit_signed_trend(
    x: Floats, y: Floats, folds: Ints, directions: Ints
) -> tuple[Predictor, Floats]:
    """Return a trend that is monotone in the signed columns, and its value in each row."""
    trend = Trend.fit(x)
    line, ramps = trend.features(x)
    design = np.hstack([line, 0.5 * ramps])
    signs = np.append(directions, np.repeat(directions, ramps.shape[1] // x.shape[1]))
    ridge = fit_ridge(design, y, folds, _PENALTIES, signs)
    w = np.where(signs != 0, ridge.weights, 0.0)
    w[x.shape[1] :] *= 0.5
    p = trend.added_to(Linear(np.zeros(x.shape[1]), 0.0), w)
    return p, p.predict(x)
