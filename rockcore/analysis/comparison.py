"""Whether families differ, from their errors on the same repeats."""

from itertools import combinations

import numpy as np
import pandas as pd
import scipy  # which loads `stats` only when it is used

from rockcore.common.arrays import Floats
from rockcore.common.schema import FOLDS

LEVEL = 0.05


def corrected_t_test(differences: Floats) -> tuple[float, float]:
    """Nadeau and Bengio's t, which allows for shared rows, and the chance of one as high."""
    count, mean = len(differences), float(differences.mean())
    error = np.sqrt((1 / count + 1 / (FOLDS - 1)) * differences.var(ddof=1))
    t = mean / error if error > 0 else (np.sign(mean) * np.inf if mean else 0.0)
    return float(t), float(scipy.stats.t.sf(t, count - 1))


def paired_p(gains: Floats) -> float:
    """Return the chance of a mean as far above zero, for gains that are independent."""
    if len(gains) < 2 or not np.ptp(gains):
        return float(gains.mean() <= 0)
    return float(scipy.stats.ttest_1samp(gains, 0, alternative="greater").pvalue)


def friedman(errors: pd.DataFrame) -> dict[str, float | None]:
    """Over repeats × families, with Kendall's W. The test needs three families."""
    repeats, families = errors.shape
    if families < 3:
        return {"statistic": None, "p": None, "kendall_w": None}
    statistic, p = 0.0, 1.0
    if errors.nunique(axis=1).gt(1).any():
        statistic, p = map(float, scipy.stats.friedmanchisquare(*errors.to_numpy().T))
    return {"statistic": statistic, "p": p, "kendall_w": statistic / (repeats * (families - 1))}


def pairwise(errors: pd.DataFrame) -> pd.DataFrame:
    """Two-sided tests of each pair. `wilcoxon_adjusted_p` is Benjamini and Hochberg's."""
    rows = []
    for first, second in combinations(errors.columns, 2):
        differences = (errors[first] - errors[second]).to_numpy()
        t, above = corrected_t_test(differences)
        rows.append(
            {
                "first": first,
                "second": second,
                "mean_difference": differences.mean(),
                "wilcoxon_p": wilcoxon_p(differences),
                "corrected_t": t,
                "corrected_p": 2 * min(above, 1 - above),
            }
        )
    pairs = pd.DataFrame(rows)
    pairs.insert(4, "wilcoxon_adjusted_p", scipy.stats.false_discovery_control(pairs["wilcoxon_p"]))
    return pairs


def wilcoxon_p(differences: Floats) -> float:
    """Exact for small samples without ties, else by the normal approximation. Zeros are dropped."""
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    untied = len(np.unique(np.abs(differences))) == len(differences)
    method = "exact" if untied and len(differences) <= 50 else "asymptotic"
    return float(scipy.stats.wilcoxon(differences, method=method).pvalue)


def ties_with_best(errors: pd.DataFrame, pairs: pd.DataFrame) -> str:
    """Say which families the corrected test cannot tell from the best.

    Whether the version beats the mean is the gate's question, with a test of its own, so the mean
    is named here only if it is the best.
    """
    ranked = errors.mean().sort_values(kind="stable").index.tolist()
    close = pairs[pairs["corrected_p"] >= LEVEL]
    tied = {
        *close.loc[close["first"] == ranked[0], "second"],
        *close.loc[close["second"] == ranked[0], "first"],
    } & set(ranked)
    best = f"Of the single families, {ranked[0]} has the lowest error"
    if not (names := ", ".join(name for name in ranked if name in tied - {"mean"})):
        clearly = "" if tied else ", and is clearly better than all the others"
        return f"{best}{clearly}."
    return f"{best}, but these data cannot tell it apart from {names}."
