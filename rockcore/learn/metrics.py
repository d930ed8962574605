"""The scores that the four studies report."""

import numpy as np

from rockcore.common.arrays import Floats


def measure(y: Floats, predicted: Floats) -> dict[str, float]:
    """Return the scores of numbers. NaN where one is undefined, as MAPE is for a zero target."""
    errors, spread = y - predicted, y - y.mean()
    swing = predicted - predicted.mean()
    mse = float(np.mean(errors**2))
    mape = 100 * float(np.mean(np.abs(errors / y))) if y.all() else np.nan
    varies = np.ptp(y) > 0
    return {
        "rmse": mse**0.5,
        "mse": mse,
        "mae": float(np.mean(np.abs(errors))),
        "mape": mape,
        "r2": 1 - mse / float(np.mean(spread**2)) if varies else np.nan,
        "squared_correlation": float((spread @ swing) ** 2 / (spread @ spread) / (swing @ swing))
        if varies and np.ptp(predicted) > 0
        else np.nan,
        "sdr": float(errors.std(ddof=1)) if len(y) > 1 else np.nan,
        "accuracy": 100 - mape,
    }


def interval_score(y: Floats, bounds: Floats, confidence: float) -> float:
    """Width plus a penalty for misses (Gneiting and Raftery, 2007). Lower is better."""
    lower, upper = bounds.T
    missed_by = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return float(np.mean(upper - lower + 2 / (1 - confidence) * missed_by))


def covered(y: Floats, bounds: Floats) -> np.ndarray:
    """Return whether each value lies within its bounds."""
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])
