import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from rockcore.models.solvers.ridge import fit_ridge

PENALTIES = np.logspace(-6, 2, 9)


def table(rows, columns):
    rng = np.random.default_rng(0)
    design = rng.normal(2, 1, (rows, columns))
    return design, design[:, 0] - design[:, 1] + rng.normal(5, 1, rows)


@pytest.mark.parametrize("columns", [6, 50])
@pytest.mark.parametrize("folds", [np.arange(30), np.zeros(30, int)], ids=["rows", "one group"])
def test_leaving_one_out_agrees_with_ridge_cv(columns, folds):
    design, y = table(30, columns)
    ridge, oracle = fit_ridge(design, y, folds, PENALTIES), RidgeCV(PENALTIES).fit(design, y)
    assert ridge.penalty == oracle.alpha_
    assert ridge.weights == pytest.approx(oracle.coef_)
    assert ridge.intercept == pytest.approx(oracle.intercept_)


@pytest.mark.parametrize("columns", [3, 50])
@pytest.mark.parametrize("count", [2, 13, 30])
@pytest.mark.parametrize("penalty", [1e-6, 3.0])
def test_held_out_predictions_are_those_of_refits(columns, count, penalty):
    design, y = table(30, columns)
    folds = np.arange(30) % count * 7
    refits = cross_val_predict(Ridge(penalty), design, y, groups=folds, cv=LeaveOneGroupOut())
    assert fit_ridge(design, y, folds, penalty).out_of_fold == pytest.approx(refits, abs=1e-4)


def test_constant_columns_give_the_mean_of_the_other_folds():
    ridge = fit_ridge(np.ones((4, 2)), np.array([1.0, 3, 5, 7]), np.array([0, 0, 1, 1]), PENALTIES)
    assert ridge.intercept == pytest.approx(4)
    assert ridge.out_of_fold == pytest.approx([6, 6, 2, 2])


def test_a_tall_table_gets_the_fit_that_a_factorisation_gives(monkeypatch):
    rng = np.random.default_rng(0)
    design, folds = rng.normal(3, size=(20_000, 4)), rng.integers(3, size=20_000) * 2
    design = np.column_stack([design, design[:, 0] > 3, design[:, 0] <= 3])
    y = 0.02 * design[:, 1] + rng.normal(7, size=len(design))
    tall = fit_ridge(design, y, folds, PENALTIES)
    monkeypatch.setattr("rockcore.models.solvers.ridge._TALL_ROWS", np.inf)
    for ours, factorised in zip(tall, fit_ridge(design, y, folds, PENALTIES), strict=True):
        np.testing.assert_allclose(ours, factorised, atol=1e-9)
