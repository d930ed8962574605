"""Descriptive statistics, correlations, and inputs that give the target away."""

from itertools import combinations

import numpy as np
import pandas as pd
import scipy  # which loads `stats` only when it is used

from rockcore.common.arrays import Floats, thinning
from rockcore.learn.inputs import Inputs

_MOST_KENDALL_PAIR_ROWS = 1_500_000  # rows × pairs, about a second
_MOST_KENDALL_COLUMNS = 30
LEAK_R2 = 0.97
_LEAK_AGREEMENT, _LEAST_LEAK_ROWS, _MOST_CODES = 0.99, 30, 50
_NEIGHBOURS, _WIDEST_CUT = 3, 3.0


def numeric_part(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of numbers and dates, as floats."""
    inputs = Inputs(Inputs.of(rows).numeric, {})
    return pd.DataFrame(inputs.read(rows), columns=inputs.numeric, copy=False)


def describe(numbers: pd.DataFrame, with_target: pd.Series) -> pd.DataFrame:
    """Return each column's statistics, and its correlation `with_target`."""
    if numbers.columns.empty:
        return pd.DataFrame({"column": pd.array([], "str")})
    table = numbers.describe().T.rename(
        columns={"25%": "q1", "50%": "median", "75%": "q3", "std": "sd"}
    )
    table.insert(1, "missing", numbers.isna().sum())
    table = table.assign(skew=numbers.skew(), r_with_target=with_target)
    return table.astype({"count": int}).rename_axis("column").reset_index()


def correlation_ratios(numbers: pd.DataFrame, classes: Floats) -> pd.Series:
    """Return Pearson's η of each column: the root of its share of variance between classes."""
    between = numbers.groupby(classes).transform("mean").where(numbers.notna()).var()
    return (between / numbers.var()) ** 0.5


def kendall(numbers: pd.DataFrame, with_target: pd.Series) -> pd.DataFrame:
    """Return τ-b. A wide table keeps the columns nearest the target, and a long one is thinned."""
    nearest = with_target.abs().nlargest(_MOST_KENDALL_COLUMNS).index
    numbers = numbers[[name for name in numbers if name in nearest]]
    pairs = list(combinations(range(numbers.shape[1]), 2))
    values = numbers.to_numpy()[thinning(len(numbers) * len(pairs), _MOST_KENDALL_PAIR_ROWS)]
    taus = np.eye(numbers.shape[1])
    for first, second in pairs:
        both = values[:, [first, second]]
        both = both[~np.isnan(both).any(axis=1)]
        tau = (
            scipy.stats.kendalltau(*both.T, method="asymptotic").statistic
            if len(both) > 2
            else np.nan
        )
        taus[first, second] = taus[second, first] = tau
    return pd.DataFrame(taus, numbers.columns, numbers.columns)


def likely_leaks(numbers: pd.DataFrame, target: str) -> list[str]:
    """Inputs that alone nearly reproduce the target, by a straight line or by rank."""
    thinned = numbers.iloc[thinning(len(numbers), 20_000)]
    leaks = []
    for name in thinned.columns.drop(target):
        both = thinned[[name, target]].dropna()
        if (
            len(both) >= 10
            and max(both.corr().iloc[0, 1] ** 2, both.rank().corr().iloc[0, 1] ** 2) >= LEAK_R2
        ):
            leaks.append(name)
    return leaks


def class_leaks(inputs: pd.DataFrame, classes: Floats) -> list[str]:
    """Return the inputs that a class is only another name for, or a band of.

    An input that merely parts the classes is no leak: density does tell coal from sandstone.
    """
    read = Inputs.of(inputs)
    leaks = []
    for name, values in zip(read.names, read.read(inputs).T, strict=True):
        known = ~np.isnan(values)
        known_values, own_classes = values[known], classes[known]
        if len(known_values) < _LEAST_LEAK_ROWS or not np.ptp(own_classes):
            continue
        if _is_code_for(known_values, own_classes) or (
            name in read.numeric and _is_cut(known_values, own_classes)
        ):
            leaks.append(name)
    return leaks


def _is_code_for(values: Floats, classes: Floats) -> bool:
    """Whether each value stands for one class, and each class for one value."""
    if len(np.unique(values)) > _MOST_CODES:
        return False
    counts = pd.crosstab(values, classes).to_numpy()
    agreeing = min(counts.max(axis=0).sum(), counts.max(axis=1).sum())
    return counts.shape[0] >= counts.shape[1] and agreeing >= _LEAK_AGREEMENT * len(values)


def _is_cut(values: Floats, classes: Floats) -> bool:
    """Whether the classes are bands that never overlap, cut where the values lie close together."""
    bands = pd.Series(values).groupby(classes).agg(["min", "max"]).sort_values("min").to_numpy()
    distinct = np.unique(values)
    if (bands[1:, 0] <= bands[:-1, 1]).any() or len(distinct) < _LEAST_LEAK_ROWS:
        return False
    steps = pd.Series(np.diff(distinct))
    # Each step between values, over the usual step nearby: a real boundary leaves a gap.
    gaps = steps / steps.rolling(8 * _NEIGHBOURS + 1, min_periods=1, center=True).median()
    widths = gaps.rolling(2 * _NEIGHBOURS + 1, min_periods=1, center=True).mean()
    return bool(widths[np.searchsorted(distinct, bands[:-1, 1])].median() < _WIDEST_CUT)
