"""Each family's numerics against an independent implementation."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn import gaussian_process, linear_model, svm
from sklearn.gaussian_process.kernels import Matern

from rockcore.common.errors import RockcoreError
from rockcore.models import find_family
from rockcore.models.family import Job
from rockcore.models.predictors import Trees
from rockcore.models.predictors.kernel import kernel_matrix
from rockcore.models.predictors.kernel_loops import sum_broken_lines
from rockcore.models.predictors.trees import with_gaps
from rockcore.models.regressors import boosting
from rockcore.models.regressors import gaussian_process as ours
from rockcore.models.regressors.rbf import select_forward
from rockcore.models.solvers import likelihood

RNG = np.random.default_rng(0)
X, FRESH = RNG.normal(size=(80, 3)), RNG.normal(size=(100, 3))
MANY = np.random.default_rng(1).normal(size=(2_500, 3))
Y = np.sin(X[:, 0]) + 0.5 * X[:, 1] + 0.1 * RNG.normal(size=80)
GROUPS = np.arange(80) // 4


def job(name, **settings):
    return Job(X, Y, GROUPS, GROUPS % 5, find_family(name)(**settings).settings(), 0)


def fit(name, **settings):
    return find_family(name).fit_jobs([job(name, **settings)])[0]


@pytest.mark.parametrize(
    ("shape", "nu", "stretch"), [("matern", 1.5, 3**0.5), ("exponential", 0.5, 1)]
)
def test_a_gaussian_process_predicts_and_holds_out_as_scikit_learns(shape, nu, stretch):
    found = fit("gaussian_process", shape=shape, trend=False, group_noise=False)
    kernel = found.details["signal_variance"] * Matern(
        stretch / found.predictor.inverse_lengths, nu=nu
    )
    oracle = gaussian_process.GaussianProcessRegressor(
        kernel, alpha=found.details["noise_variance"], optimizer=None
    )
    expected = oracle.fit(X, Y).predict(FRESH)
    in_double = replace(found.predictor, in_single_precision=False)
    assert in_double.predict(FRESH) == pytest.approx(expected, abs=1e-5)
    assert found.predictor.predict(FRESH) == pytest.approx(expected, abs=2e-4)
    held_out = GROUPS % 5 == 2
    assert found.out_of_fold[held_out] == pytest.approx(
        oracle.fit(X[~held_out], Y[~held_out]).predict(X[held_out]), abs=1e-5
    )


@pytest.mark.parametrize("shape", ["matern", "exponential"])
def test_the_likelihoods_gradient_matches_differences(shape):
    arguments = X, Y, shape, [1.0 * (GROUPS[:, None] == GROUPS), X @ X.T]
    logs = np.log([0.5, 0.3, 0.2, 1.0, 0.2, 0.1, 0.3])
    numeric = approx_fprime(
        logs, lambda at: likelihood.negative_log_likelihood(at, *arguments)[0], 1e-4
    )
    assert likelihood.negative_log_likelihood(logs, *arguments)[1] == pytest.approx(
        numeric, abs=0.02
    )


def test_the_average_information_is_half_the_derivatives_squared_under_the_precision():
    def covariance(logs):
        z = X * np.exp(logs[:3])
        return np.exp(logs[3]) * kernel_matrix(z, z, "matern") + np.exp(logs[4]) * np.eye(80)

    logs = np.log([0.5, 0.3, 0.2, 1.0, 0.2])
    weights = np.linalg.solve(covariance(logs), Y)
    derivatives = approx_fprime(logs, lambda at: covariance(at) @ weights, 1e-6)
    expected = 0.5 * derivatives.T @ np.linalg.solve(covariance(logs), derivatives)
    found = likelihood.negative_log_likelihood(logs, X, Y, "matern", []).information
    assert found == pytest.approx(expected, abs=1e-3)


def test_the_inner_error_of_a_gaussian_process_is_honest_on_few_rows_of_many_inputs():
    family, groups, errors = find_family("gaussian_process"), np.arange(50), []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(550, 24))
        y = 0.6 * x[:, 0] + 0.5 * np.sin(1.5 * x[:, 1]) + 0.6 * rng.normal(size=550)
        (found,) = family.cross_fit(
            [Job(x[:50], y[:50], groups, groups % 5, family().settings(), 0)]
        )
        fresh = found.predictor.predict(x[50:]) - y[50:]
        errors.append([np.mean((found.out_of_fold - y[:50]) ** 2), np.mean(fresh**2)])
    inner, true = np.mean(errors, axis=0) ** 0.5
    assert inner == pytest.approx(true, rel=0.07)


def test_with_every_row_a_centre_the_approximation_is_exact(monkeypatch):
    exact = fit("gaussian_process", group_noise=False)
    monkeypatch.setattr(ours, "_MOST_EXACT_ROWS", 10)
    monkeypatch.setattr(ours, "_CENTRES", 80)
    approximate = fit("gaussian_process", group_noise=False)
    assert "approximated" in approximate.details["note"]
    assert approximate.predictor.predict(FRESH) == pytest.approx(
        exact.predictor.predict(FRESH), abs=1e-4
    )
    assert approximate.out_of_fold == pytest.approx(exact.out_of_fold, abs=1e-4)


@pytest.mark.parametrize(
    "settings",
    [{"C": 1.0, "gamma": 0.2, "epsilon": 0.1}, {"C": 10.0, "gamma": 1.0, "epsilon": 0.01}],
)
def test_svr_matches_libsvm(settings):
    expected = svm.SVR(**settings).fit(X, Y).predict(FRESH)
    assert fit("svr", **settings).predictor.predict(FRESH) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("rows", [5, 2_500])  # few rows descend the trees; many use a table
def test_boosted_trees_as_arrays_predict_as_lightgbm_does(rows):
    booster = lightgbm.train({"min_data_in_leaf": 3, "verbosity": -1}, lightgbm.Dataset(X, Y), 20)
    predicted = boosting.mean_of([booster.model_to_string()]).predict(MANY[:rows])
    assert predicted == pytest.approx(booster.predict(MANY[:rows]), abs=1e-5)


@pytest.mark.parametrize("rows", [5, 2_500])
def test_boosted_trees_that_see_gaps_predict_as_lightgbm_does(rows):
    flags = np.array([3, -1, 4])

    def flagged(x):
        return np.column_stack([x, x[:, 1] > 0.3, np.sin(9 * x[:, 1]) > 0.5])

    x, fresh = flagged(X), flagged(MANY[:rows])
    gappy, gappy_fresh = with_gaps(x, flags), with_gaps(fresh, flags)
    assert np.array_equal(np.isnan(gappy[:, :3]), np.c_[x[:, 3], np.zeros(80), x[:, 4]])
    for seen in (gappy, x):  # a fold may hold none of the gaps
        booster = lightgbm.train(
            {"min_data_in_leaf": 3, "verbosity": -1}, lightgbm.Dataset(seen, Y), 20
        )
        predicted = boosting.mean_of([booster.model_to_string()] * 2, flags).predict(fresh)
        assert predicted == pytest.approx(booster.predict(gappy_fresh), abs=1e-5)


def test_broken_lines_match_numpy():
    knots = np.sort(X[:7].T, axis=1)
    knots[0, 3] = knots[0, 2]
    heights = np.sin(knots)
    expected = sum(map(np.interp, MANY.T, knots, heights))
    assert sum_broken_lines(MANY, knots, heights) == pytest.approx(expected, abs=1e-12)


def test_trees_that_point_outside_themselves_are_refused():
    trees = fit("extra_trees").predictor
    with pytest.raises(RockcoreError, match="damaged"):
        Trees(trees.roots, trees.children + 10**6, trees.columns, trees.thresholds, trees.values)
    with pytest.raises(RockcoreError, match="damaged"):  # both sides of a split are one node
        replace(trees, children=trees.children[:, [0, 0]])


def test_rbf_picks_the_centres_that_brute_force_does():
    kernels, chosen = kernel_matrix(X, X, "gaussian"), []

    def error(column):
        design = np.column_stack([np.ones(80), kernels[:, [*chosen, column]]])
        return np.sum((design @ np.linalg.lstsq(design, Y)[0] - Y) ** 2)

    for _ in range(6):
        chosen.append(min(set(range(80)) - set(chosen), key=error))
    assert select_forward(kernels, Y, 6, 0.0, 0.0) == chosen


def test_an_rbf_unit_is_half_its_height_at_one_spread():
    network = fit("rbf", spread=2.0, most_units=1).predictor
    centre = network.centres / network.inverse_lengths
    peak, away = (
        network.predict(np.vstack([centre, centre + np.array([2.0, 0, 0])])) - network.intercept
    )
    assert away / peak == pytest.approx(0.5)


def test_an_elm_is_ridge_on_its_hidden_layer():
    network = fit("elm", hidden_units=20, penalty=0.1).predictor
    hidden, fresh = (expit(x @ network.weights[0] + network.biases[0]) for x in (X, FRESH))
    assert network.predict(FRESH) == pytest.approx(
        linear_model.Ridge(0.1).fit(hidden, Y).predict(fresh)
    )


@pytest.mark.parametrize("shape", ["gaussian", "exponential", "matern"])
def test_kernels_are_their_formulas_from_zero_to_underflow(shape):
    r = np.r_[0, np.geomspace(1e-3, 2e3, 500)]
    formulas = {
        "gaussian": np.exp(-(r**2)),
        "exponential": np.exp(-r),
        "matern": (1 + r) * np.exp(-r),
    }
    found = kernel_matrix(r[:, None], np.zeros((1, 1)), shape)[:, 0]
    assert found == pytest.approx(formulas[shape], rel=1e-12, abs=1e-290)


@pytest.mark.parametrize("corner", [2.0, 1.0, np.nan])
def test_a_covariance_that_is_not_positive_definite_is_not_inverted(corner):
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        likelihood.invert(np.array([[1.0, corner], [corner, 1.0]]), 0.0)


def test_tuning_steps_back_from_a_covariance_that_cannot_be_inverted(monkeypatch):
    free = likelihood.tune(job("gaussian_process"), None, 25).variances["noise"]
    invert, least_noise = likelihood.invert, 0.1
    monkeypatch.setattr(
        likelihood,
        "invert",
        lambda matrix, noise: invert(matrix, -9 if noise < least_noise else noise),
    )
    assert free < likelihood.tune(job("gaussian_process"), None, 25).variances["noise"] < 0.2
