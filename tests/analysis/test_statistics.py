import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as oracle

from rockcore.analysis import comparison, describe
from rockcore.analysis.gate import clearly_worse
from rockcore.learn.problem import REGRESSION
from rockcore.study.terms.inputs import collinear_sets

RNG = np.random.default_rng(0)
Y = RNG.uniform(20, 100, 50)
PREDICTED = 0.8 * Y + RNG.normal(15, 5, 50)
ERRORS = pd.DataFrame(RNG.normal([10, 10.2, 14], 1, (30, 3)), columns=["a", "b", "c"])


def test_metrics_match_scikit_learn_and_scipy():
    mape = 100 * oracle.mean_absolute_percentage_error(Y, PREDICTED)
    expected = {
        "rmse": oracle.root_mean_squared_error(Y, PREDICTED),
        "mse": oracle.mean_squared_error(Y, PREDICTED),
        "mae": oracle.mean_absolute_error(Y, PREDICTED),
        "mape": mape,
        "r2": oracle.r2_score(Y, PREDICTED),
        "squared_correlation": stats.pearsonr(Y, PREDICTED).statistic ** 2,
        "sdr": stats.tstd(Y - PREDICTED),
        "accuracy": 100 - mape,
    }
    assert REGRESSION.metrics(Y, PREDICTED) == pytest.approx(expected)
    assert np.isnan(REGRESSION.metrics(np.array([0.0, 1]), np.ones(2))["mape"])


def test_the_interval_score_charges_for_width_and_misses():
    assert REGRESSION.bounds_metrics(np.array([5.0, 12]), np.array([[0.0, 10]] * 2), 0.9)[
        "interval_score"
    ] == pytest.approx(10 + 20 * 2 / 2)


def test_friedman_follows_its_formula():
    sums = ERRORS.rank(axis=1).sum()
    q = 12 * (sums**2).sum() / (30 * 3 * 4) - 3 * 30 * 4
    assert comparison.friedman(ERRORS) == pytest.approx(
        {"statistic": q, "p": stats.chi2.sf(q, 2), "kendall_w": q / 60}
    )
    assert comparison.friedman(ERRORS * 0)["p"] == 1


def test_pairwise_tests():
    pairs = comparison.pairwise(ERRORS)
    assert pairs["corrected_t"][0] == pytest.approx(
        stats.ttest_rel(ERRORS["a"], ERRORS["b"]).statistic / 8.5**0.5
    )
    assert pairs["wilcoxon_p"][0] == pytest.approx(
        stats.wilcoxon(ERRORS["a"], ERRORS["b"], method="exact").pvalue
    )
    ordered = pairs.sort_values("wilcoxon_p")
    by_hand = (ordered["wilcoxon_p"] * 3 / [1, 2, 3])[::-1].cummin()[::-1]
    assert ordered["wilcoxon_adjusted_p"].tolist() == pytest.approx(by_hand.tolist())
    assert comparison.ties_with_best(ERRORS, pairs).endswith(("apart from a.", "apart from b."))
    assert "clearly better" in comparison.ties_with_best(ERRORS.drop(columns="b"), pairs)


def test_kendall_matches_pandas_with_gaps():
    numbers = ERRORS.mask(ERRORS > 15)
    assert describe.kendall(numbers, numbers.corr()["c"]).to_numpy() == pytest.approx(
        numbers.corr("kendall").to_numpy()
    )


def test_leaks_and_collinear_inputs_are_named():
    assert describe.likely_leaks(
        pd.DataFrame({"load": np.exp(Y / 10), "fair": PREDICTED[::-1], "y": Y}), "y"
    ) == ["load"]
    parts = ERRORS.assign(total=ERRORS["a"] + ERRORS["b"])
    assert collinear_sets(parts) == [["a", "b", "total"]]


def test_worse_needs_both_five_percent_and_more_than_noise():
    squares, groups = (Y - PREDICTED) ** 2, np.arange(50) // 2
    assert clearly_worse(1.5 * squares, squares, groups)
    assert not clearly_worse(1.08 * squares, squares, groups)
    assert not clearly_worse(squares + 1e4 * (groups == 0), squares, groups)
