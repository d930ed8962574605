import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import preprocessing

from rockcore.drilling.quality import ForestRows, compare_scalers, quality_metrics


@pytest.fixture(scope="module")
def inputs():
    return pd.DataFrame(np.random.default_rng(0).lognormal(size=(200, 3)), columns=list("abc"))


def test_metrics_equal_their_definitions(inputs):
    scaled = preprocessing.minmax_scale(inputs)
    outliers = (np.abs(stats.zscore(inputs)) > 3).any(axis=1).sum()
    entropy = [stats.entropy(np.histogram(each, 10)[0], base=2) for each in scaled.T]
    assert quality_metrics(inputs.assign(words="left out")) == pytest.approx(
        {
            "length": 200,
            "dimensionality": 3,
            "entropy_bits": np.mean(entropy),
            "correlation": (np.abs(np.corrcoef(scaled.T)).sum() - 3) / 6,
            "snr": np.mean(scaled.mean(axis=0) ** 2 / scaled.var(axis=0)),
            "normalised_variance": scaled.var(axis=0).mean(),
            "outliers": outliers,
            "outlier_pct": outliers / 2,
            "missing_pct": 0,
            "duplicate_pct": 0,
        }
    )


def test_gaps_duplicates_and_constant_columns():
    frame = pd.DataFrame({"a": [1, 1, 2, np.nan], "b": [3, 3, 5, 4], "c": 7.0, "d": np.nan})
    metrics = quality_metrics(frame)
    assert (metrics["missing_pct"], metrics["duplicate_pct"]) == (100 * 5 / 16, 25)
    assert np.isfinite(list(metrics.values())).all()
    assert np.isfinite(ForestRows.draw(frame, frame["b"], np.arange(4)).error_variance())


def test_error_variance_gives_no_credit_for_recognising_a_group(inputs):
    group = np.arange(200) // 10
    repeated = inputs.iloc[group].reset_index(drop=True)
    target = pd.Series(np.random.default_rng(1).random(20)[group])
    by_row, by_group = (
        ForestRows.draw(repeated, target, g).error_variance() for g in (np.arange(200), group)
    )
    assert by_group > 3 * by_row


def test_importance_finds_the_input_that_matters(inputs):
    shares = ForestRows.draw(inputs, np.log(inputs["b"]), np.arange(200)).impurity_importance()
    assert shares.index[0] == "b"
    assert shares.sum() == pytest.approx(1)


def test_scalers_equal_scikit_learns(inputs):
    compared = compare_scalers(inputs).set_index("scaler")
    scalers = (preprocessing.scale, preprocessing.minmax_scale, preprocessing.robust_scale)
    for name, scale in zip(("zscore", "minmax", "robust"), scalers, strict=True):
        x = scale(inputs)
        expected = [x.mean(), x.std(axis=0).mean(), x.min(), x.max(), stats.iqr(x, axis=0).mean()]
        assert compared.loc[name].tolist() == pytest.approx(expected)
