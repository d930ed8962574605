"""Which inputs a model relies on, and how its prediction follows each."""

from collections.abc import Callable
from math import comb

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats
from rockcore.learn.problem import REGRESSION, Problem
from rockcore.study.probes import Probes

Predict = Callable[[Floats], Floats]
MOST_EXACT_INPUTS = 8
_CURVE_POINTS = 15


def probe_scores(
    probes: Probes, predicted: Floats, y: Floats, problem: Problem = REGRESSION
) -> list[dict[str, object]]:
    """Return, for one model on its held-out rows `y`, a row for each input and collinear set.

    `contribution_pct` is the share of squared partial derivatives (Dimopoulos), and `rmse_rise`
    or `brier_rise` what drawing the input afresh adds to the error.
    """
    plain, shuffled, slopes = probes.answers(predicted)
    before, *after = (
        problem.error(problem.loss(y[probes.rows], predicted)) for predicted in (plain, *shuffled)
    )
    squares = np.array([np.sum(slope**2) for slope in slopes])
    shares = dict(zip(probes.stepped, 100 * squares / (squares.sum() or np.nan), strict=True))
    return [
        {
            "input": name,
            f"{problem.error_name}_rise": error - before,
            "contribution_pct": shares.get(name, np.nan),
        }
        for name, error in zip(probes.shuffled, after, strict=True)
    ]


def shapley(predict: Predict, rows: Floats, background: Floats, seed: int) -> Floats:
    """Return each input's share of each row's departure from the background's mean prediction.

    Exact for few inputs. For more, each background row is turned into the row along one random
    order of inputs and along its reverse, so the shares still add up exactly. The result is
    rows × inputs, and × classes where predictions are probabilities.
    """
    count = rows.shape[1]

    def predict_all(mixed: Floats) -> Floats:
        predicted = predict(mixed.reshape(-1, count))
        return predicted.reshape(mixed.shape[:-1] + predicted.shape[1:])

    if count <= MOST_EXACT_INPUTS:
        subsets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(np.bool_)
        mixed = np.where(subsets[None, :, None], rows[:, None, None], background)
        worth = predict_all(mixed).mean(axis=2)
        weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)] + [0.0])
        sizes = subsets.sum(axis=1)[:, None]
        signed = np.where(subsets, weights[sizes - 1], -weights[sizes])
        return np.moveaxis(np.moveaxis(worth, 1, -1) @ signed, -1, 1)

    rng = np.random.default_rng(seed)
    shares = []
    starts = np.concatenate([background, background])
    for row in rows:
        turns = rng.permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
        turns = np.concatenate([turns, count - 1 - turns])
        mixed = np.where(turns[:, None] < np.arange(count + 1)[:, None], row, starts[:, None])
        steps = np.diff(predict_all(mixed), axis=1)
        shares.append(steps[np.arange(len(starts))[:, None], turns].mean(axis=0))
    return np.array(shares)


def response_curve(predict: Predict, rows: Floats, column: int, points: Floats) -> pd.DataFrame:
    """Return the mean prediction, and its 10th and 90th percentiles, with one input at each point.

    Where predictions are probabilities, each point has a row for each class in turn.
    """
    altered = np.repeat(rows[None], len(points), axis=0)
    altered[:, :, column] = points[:, None]
    predicted = predict(altered.reshape(-1, rows.shape[1])).reshape(len(points), len(rows), -1)
    low, high = np.percentile(predicted, [10, 90], axis=1)
    return pd.DataFrame(
        {
            "value": np.repeat(points, predicted.shape[2]),
            "predicted": predicted.mean(axis=1).ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
        }
    )


def curve_points(values: Floats) -> Floats:
    """Return the distinct quantiles of an input that a response curve is drawn through."""
    known = values[~np.isnan(values)]
    if not len(known):
        return known
    return np.unique(np.quantile(known, np.linspace(0.02, 0.98, _CURVE_POINTS), method="nearest"))
