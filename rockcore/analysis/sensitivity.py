"""Which inputs a model relies on, and how its prediction follows each."""

from collections.abc import Callable
from math import comb

import numpy as np
import pandas as pd

from rockcore.arrays import Floats
from rockcore.study.probes import Probes

Predict = Callable[[Floats], Floats]
MOST_EXACT_INPUTS = 8
_CURVE_POINTS = 15


def probe_scores(probes: Probes, predicted: Floats, y: Floats) -> list[dict[str, object]]:
    """For one model on its held-out rows `y`, a row for each input and each collinear set.

    `contribution_pct` is the share of squared partial derivatives (Dimopoulos), and `rmse_rise`
    what drawing the input afresh adds to the error.
    """
    plain, shuffled, slopes = probes.answers(predicted)
    measured = y[probes.rows]
    rises = np.sqrt(np.mean((shuffled - measured) ** 2, axis=1)) - np.sqrt(
        np.mean((plain - measured) ** 2)
    )
    squares = (slopes**2).sum(axis=1)
    shares = dict(zip(probes.stepped, 100 * squares / (squares.sum() or np.nan), strict=True))
    return [
        {"input": name, "rmse_rise": rise, "contribution_pct": shares.get(name, np.nan)}
        for name, rise in zip(probes.shuffled, rises, strict=True)
    ]


def shapley(predict: Predict, rows: Floats, background: Floats, seed: int) -> Floats:
    """Each input's share of each row's departure from the background's mean prediction.

    Exact for few inputs. For more, each background row is turned into the row along one random
    order of inputs and along its reverse, so the shares still add up exactly.
    """
    count = rows.shape[1]
    if count <= MOST_EXACT_INPUTS:
        subsets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(np.bool_)
        mixed = np.where(subsets[None, :, None], rows[:, None, None], background)
        worth = predict(mixed.reshape(-1, count)).reshape(mixed.shape[:3]).mean(axis=2)
        weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)] + [0.0])
        sizes = subsets.sum(axis=1)[:, None]
        return worth @ np.where(subsets, weights[sizes - 1], -weights[sizes])

    rng = np.random.default_rng(seed)
    shares = np.empty(rows.shape)
    starts = np.concatenate([background, background])
    for number, row in enumerate(rows):
        turns = rng.permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
        turns = np.concatenate([turns, count - 1 - turns])
        mixed = np.where(turns[:, None] < np.arange(count + 1)[:, None], row, starts[:, None])
        steps = np.diff(predict(mixed.reshape(-1, count)).reshape(len(starts), -1))
        shares[number] = np.take_along_axis(steps, turns, axis=1).mean(axis=0)
    return shares


def response_curve(predict: Predict, rows: Floats, column: int, points: Floats) -> pd.DataFrame:
    """The mean prediction, and its 10th and 90th percentiles, with one input set to each point."""
    altered = np.repeat(rows[None], len(points), axis=0)
    altered[:, :, column] = points[:, None]
    predicted = predict(altered.reshape(-1, rows.shape[1])).reshape(len(points), -1)
    low, high = np.percentile(predicted, [10, 90], axis=1)
    return pd.DataFrame(
        {"value": points, "predicted": predicted.mean(axis=1), "low": low, "high": high}
    )


def curve_points(values: Floats) -> Floats:
    known = values[~np.isnan(values)]
    if not len(known):
        return known
    return np.unique(np.quantile(known, np.linspace(0.02, 0.98, _CURVE_POINTS), method="nearest"))
