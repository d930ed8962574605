"""Descriptive statistics, correlations, and inputs that give the target away."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from rockcore.learn.inputs import Inputs

_MOST_KENDALL_PAIR_ROWS = 1_500_000  # rows × pairs, about a second
_MOST_KENDALL_COLUMNS = 30
LEAK_R2 = 0.97


def numeric_part(rows: pd.DataFrame) -> pd.DataFrame:
    inputs = Inputs(Inputs.of(rows).numeric, {})
    return pd.DataFrame(inputs.read(rows), columns=inputs.numeric)


def describe(numbers: pd.DataFrame, target: str) -> pd.DataFrame:
    table = numbers.describe().T.rename(
        columns={"25%": "q1", "50%": "median", "75%": "q3", "std": "sd"}
    )
    table.insert(1, "missing", numbers.isna().sum())
    table = table.assign(skew=numbers.skew(), r_with_target=numbers.corr()[target])
    return table.astype({"count": int}).rename_axis("column").reset_index()


def pearson(numbers: pd.DataFrame) -> pd.DataFrame:
    return _labelled(numbers.corr())


def kendall(numbers: pd.DataFrame, target: str) -> pd.DataFrame:
    """τ-b. A wide table keeps the columns nearest the target, and a long one is thinned evenly."""
    nearest = numbers.corr()[target].abs().nlargest(_MOST_KENDALL_COLUMNS).index
    numbers = numbers[[name for name in numbers if name in nearest]]
    pairs = list(combinations(range(numbers.shape[1]), 2))
    values = numbers.to_numpy()[:: max(-(-len(numbers) * len(pairs) // _MOST_KENDALL_PAIR_ROWS), 1)]
    taus = np.eye(numbers.shape[1])
    for first, second in pairs:
        both = values[:, [first, second]]
        both = both[~np.isnan(both).any(axis=1)]
        tau = stats.kendalltau(*both.T, method="asymptotic").statistic if len(both) > 2 else np.nan
        taus[first, second] = taus[second, first] = tau
    return _labelled(pd.DataFrame(taus, numbers.columns, numbers.columns))


def _labelled(matrix: pd.DataFrame) -> pd.DataFrame:
    """The row names go in a first column with an empty heading, which no input can have."""
    return matrix.reset_index(names="")


def likely_leaks(numbers: pd.DataFrame, target: str) -> list[str]:
    """Inputs that alone nearly reproduce the target, by a straight line or by rank."""
    thinned = numbers.iloc[:: -(-len(numbers) // 20_000)]
    leaks = []
    for name in thinned.columns.drop(target):
        both = thinned[[name, target]].dropna()
        if (
            len(both) >= 10
            and max(both.corr().iloc[0, 1] ** 2, both.rank().corr().iloc[0, 1] ** 2) >= LEAK_R2
        ):
            leaks.append(name)
    return leaks
