"""Measures of a dataset's quality, and a comparison of scalers.

They describe a dataset. Only held-out error says which dataset is the better to learn from.
"""

from typing import TYPE_CHECKING, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rockcore.arrays import Floats, Ints
from rockcore.models.scaling import Scaler, ScalerName

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestRegressor

_BINS = 10
_FOLDS = 5
_FOREST_ROWS = 3000


def quality_metrics(
    inputs: pd.DataFrame, target: pd.Series | None = None, groups: ArrayLike | None = None
) -> dict[str, float]:
    """Measure the numeric columns: each min-max scaled, measured alone, and then averaged.

    Parameters
    ----------
    inputs : DataFrame
        The dataset. Columns of text are ignored.
    target : Series, optional
        What would be predicted from it.
    groups : array-like, optional
        Labels of the rows that must be held out together.

    Returns
    -------
    dict
        `length`, `dimensionality`, `entropy_bits` (ten bins), `correlation` (mean absolute r),
        `snr` (mean² / variance), `normalised_variance`, `outliers` (rows with a z-score beyond
        ±3), `outlier_pct`, `missing_pct`, `duplicate_pct` and, given a target, `error_variance`:
        a forest's mean squared error on the scaled target, in folds that keep `groups` whole.
    """
    numeric = inputs.select_dtypes("number")
    scaled = _scaled(numeric, "minmax")
    variance = scaled.var(ddof=0)
    outliers = ((scaled - scaled.mean()).abs() > 3 * np.sqrt(variance)).any(axis=1)
    pairs = np.triu_indices(scaled.shape[1], 1)
    metrics = {
        "length": len(numeric),
        "dimensionality": numeric.shape[1],
        "entropy_bits": pd.Series([_entropy_bits(scaled[name]) for name in scaled]).mean(),
        "correlation": pd.Series(scaled.corr().to_numpy()[pairs]).abs().mean(),
        "snr": (scaled.mean() ** 2 / variance[variance > 0]).mean(),
        "normalised_variance": variance.mean(),
        "outliers": outliers.sum(),
        "outlier_pct": 100 * outliers.mean(),
        "missing_pct": 100 * numeric.isna().mean().mean(),
        "duplicate_pct": 100 * numeric.duplicated().mean(),
    }
    if target is not None:
        metrics["error_variance"] = _error_variance(scaled, target, groups)
    return {name: float(value) for name, value in metrics.items()}


def impurity_importance(inputs: pd.DataFrame, target: pd.Series) -> pd.Series:
    """Return each numeric column's share of a forest's fall in squared error, largest first."""
    numeric, rows = inputs.select_dtypes("number"), _forest_rows(target)
    forest = _forest(100).fit(numeric.to_numpy(float)[rows], target.to_numpy(float)[rows])
    return pd.Series(forest.feature_importances_, numeric.columns).sort_values(ascending=False)


def compare_scalers(inputs: pd.DataFrame) -> pd.DataFrame:
    """Tabulate, for each scaler, the scaled columns' average mean, SD and IQR, and extremes."""
    rows = []
    for name in get_args(ScalerName):
        scaled = _scaled(inputs.select_dtypes("number"), name)
        rows.append(
            {
                "scaler": name,
                "mean": scaled.mean().mean(),
                "sd": scaled.std(ddof=0).mean(),
                "min": scaled.min().min(),
                "max": scaled.max().max(),
                "iqr": (scaled.quantile(0.75) - scaled.quantile(0.25)).mean(),
            }
        )
    return pd.DataFrame(rows)


def _scaled(numeric: pd.DataFrame, name: ScalerName) -> pd.DataFrame:
    """Scale each column on the values it has. Empty columns are left out."""

    def scale(values: Floats) -> Floats:
        return Scaler.fit(values[np.isfinite(values)], name).apply(values)

    filled = numeric.dropna(axis=1, how="all")
    return pd.DataFrame(
        {column: scale(filled[column].to_numpy(float)) for column in filled}, filled.index
    )


def _entropy_bits(scaled: pd.Series) -> float:
    counts = np.histogram(scaled.dropna(), _BINS, (0, 1))[0]
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log2(1 / shares))


def _forest(trees: int) -> "RandomForestRegressor":
    from sklearn.ensemble import RandomForestRegressor

    return RandomForestRegressor(trees, min_samples_leaf=5, max_features=1 / 3, random_state=0)


def _forest_rows(target: pd.Series) -> Ints:
    """Return the rows that have a target, or a seeded draw of them from a large table."""
    return np.random.default_rng(0).permutation(np.flatnonzero(target.notna()))[:_FOREST_ROWS]


def _error_variance(scaled: pd.DataFrame, target: pd.Series, groups: ArrayLike | None) -> float:
    from sklearn.model_selection import GroupKFold, cross_val_predict

    rows = _forest_rows(target)
    group = rows if groups is None else pd.factorize(np.asarray(groups)[rows])[0]
    folds = min(_FOLDS, len(np.unique(group)))
    if folds < 2 or scaled.empty:
        return np.nan
    y = _scaled(target.to_frame(), "minmax").to_numpy()[rows, 0]
    held_out = cross_val_predict(
        _forest(20), scaled.to_numpy()[rows], y, groups=group, cv=GroupKFold(folds)
    )
    return float(np.mean((y - held_out) ** 2))
