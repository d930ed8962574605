"""Measures of a dataset's quality, and a comparison of scalers.

They describe a dataset. Only held-out error says which dataset is the better to learn from.
"""

from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.models.scaling import Scaler, ScalerName

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestRegressor

_BINS = 10
_FOLDS = 5
_FOREST_ROWS = 2_000


def quality_metrics(inputs: pd.DataFrame) -> dict[str, float]:
    """Measure the numeric columns: each min-max scaled, measured alone, and then averaged.

    Returns
    -------
    dict
        `length`, `dimensionality`, `entropy_bits` (ten bins), `correlation` (mean absolute r),
        `snr` (mean² / variance), `normalised_variance`, `outliers` (rows with a z-score beyond
        ±3), `outlier_pct`, `missing_pct` and `duplicate_pct`.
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
    return {name: float(value) for name, value in metrics.items()}


class ForestRows(NamedTuple):
    """Rows enough for a forest: numeric inputs, the target min-max scaled, and their groups."""

    inputs: pd.DataFrame
    y: Floats
    groups: Ints

    @classmethod
    def draw(cls, inputs: pd.DataFrame, target: pd.Series, groups: Ints) -> "ForestRows":
        """Take the rows that have a target, or a seeded draw of them from a large table."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(target.notna()))[:_FOREST_ROWS]
        y = _scaled(target.to_frame(), "minmax").to_numpy()[rows, 0]
        return cls(inputs.select_dtypes("number").iloc[rows], y, groups[rows])

    def error_variance(self) -> float:
        """Return a forest's mean squared error, in folds that keep the groups whole."""
        from sklearn.model_selection import GroupKFold, cross_val_predict

        folds = min(_FOLDS, len(np.unique(self.groups)))
        if folds < 2 or self.inputs.empty:
            return np.nan
        held_out = cross_val_predict(
            _forest(20), self.inputs.to_numpy(), self.y, groups=self.groups, cv=GroupKFold(folds)
        )
        return float(np.mean((self.y - held_out) ** 2))

    def impurity_importance(self) -> pd.Series:
        """Return each input's share of a forest's fall in squared error, largest first."""
        shares = _forest(100).fit(self.inputs.to_numpy(float), self.y).feature_importances_
        return pd.Series(shares, self.inputs.columns).sort_values(ascending=False)


def compare_scalers(inputs: pd.DataFrame) -> pd.DataFrame:
    """Tabulate, for each scaler, the scaled columns' average mean, SD and IQR, and extremes."""
    columns = [column.to_numpy(float) for _, column in inputs.select_dtypes("number").items()]
    columns = [column[known] for column in columns if (known := np.isfinite(column)).any()]
    # A scaler is a line, so these can be scaled in place of the values.
    points = [[column.mean(), *np.percentile(column, [0, 25, 75, 100])] for column in columns]
    deviations, rows = np.array([column.std() for column in columns]), []
    for name in get_args(ScalerName):
        scalers = [Scaler.fit(column, name) for column in columns]
        scaled = [scaler.apply(np.array(own)) for scaler, own in zip(scalers, points, strict=True)]
        mean, lowest, low, high, highest = np.transpose(scaled)
        rows.append(
            {
                "scaler": name,
                "mean": mean.mean(),
                "sd": np.mean(deviations / [scaler.spread for scaler in scalers]),
                "min": lowest.min(),
                "max": highest.max(),
                "iqr": (high - low).mean(),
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
