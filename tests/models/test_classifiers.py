from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from rockcore.common.packing import pack, unpack
from rockcore.models import CLASSIFIERS, find_classifier
from rockcore.models.classifiers.network import gradients
from rockcore.models.family import Job
from rockcore.models.predictors.kernel import kernel_matrix
from rockcore.models.predictors.probabilities import nearest_probabilities
from rockcore.models.regressors.boosting import boost_folds

SLOPES, CUTS = np.array([2.0, -1.0, 0.0]), np.array([-1.0, 1.5])


def job_for(name, rows=200, classes=3, **settings):
    """Three ordered classes, drawn from a proportional-odds model. Any further ones are empty."""
    rng = np.random.default_rng(0)
    x, groups = rng.normal(size=(rows, 3)), np.arange(rows) // 4
    y = np.eye(classes)[np.searchsorted(CUTS, x @ SLOPES + rng.logistic(size=rows))]
    return Job(x, y, groups, groups % 5, find_classifier(name)().settings() | settings, 0)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_family_gives_probabilities_though_a_class_has_no_rows(name):
    job = job_for(name, classes=4)
    (fit,) = find_classifier(name).cross_fit([job])
    for predicted in (fit.out_of_fold, unpack(pack(fit.predictor)).predict(job.x)):
        assert predicted.min() >= 0
        assert predicted.sum(axis=1) == pytest.approx(1, abs=1e-5)
        assert predicted[:, 3].mean() < 0.02
    gain = np.mean((fit.out_of_fold - job.y) ** 2) / job.y.var(axis=0).mean()
    assert gain > 1 if name == "mean" else gain < 0.95


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if name not in ("mean", "ordinal")])
def test_a_class_that_lies_in_one_fold_is_still_learned(name):
    job = job_for(name, classes=4)
    own = np.isin(job.groups, [0, 5, 10])
    job.x[own, 2] += 6
    job.y[own] = [0, 0, 0, 1]
    (fit,) = find_classifier(name).cross_fit([job])
    assert fit.predictor.predict(job.x[own])[:, 3].mean() > 0.4


def test_the_logistic_model_is_scikit_learns():
    job = job_for("linear")
    (fit,) = find_classifier("linear").fit_jobs([job])
    expected = LogisticRegression().fit(job.x, job.y.argmax(axis=1)).predict_proba(job.x)
    assert fit.predictor.predict(job.x) == pytest.approx(expected, abs=0.005)


def test_proportional_odds_recover_the_line_and_the_cuts():
    (fit,) = find_classifier("ordinal").fit_jobs([job_for("ordinal", 100_000)])
    assert fit.predictor.score.weights == pytest.approx(SLOPES, abs=0.04)
    assert fit.predictor.cuts == pytest.approx(CUTS, abs=0.04)


def test_the_discriminant_is_bayes_rule_with_scipys_t_densities():
    job = job_for("discriminant", 5_000, pooling=1e-6)
    (fit,) = find_classifier("discriminant").fit_jobs([job])
    own = [job.x[mask == 1] for mask in job.y.T]
    joint = np.column_stack(
        [len(x) * stats.multivariate_t(x.mean(0), 0.6 * np.cov(x.T), 5).pdf(job.x) for x in own]
    )
    expected = joint / joint.sum(axis=1, keepdims=True)
    assert fit.predictor.predict(job.x) == pytest.approx(expected, abs=0.005)


def test_the_kernels_held_out_predictions_are_those_of_refitting():
    job = job_for("gaussian_process")
    (fit,) = find_classifier("gaussian_process").cross_fit([job])
    z, held_out = job.x * fit.predictor.indicators.inverse_lengths, job.folds == 2
    kernel, shares = kernel_matrix(z, z[~held_out], "exponential"), job.y.mean(axis=0)
    noisy = kernel[~held_out] + job.settings["noise"] * np.eye((~held_out).sum())
    refitted = kernel[held_out] @ np.linalg.solve(noisy, job.y[~held_out] - shares) + shares
    assert fit.out_of_fold[held_out] == pytest.approx(nearest_probabilities(refitted), abs=1e-5)
    assert nearest_probabilities(np.array([[0.9, 0.3, -0.2]]))[0] == pytest.approx([0.8, 0.2, 0])


def test_a_tree_on_indicators_is_a_gini_tree():
    job = job_for("random_forest", trees=1, leaf_rows=25, input_share=1.0)
    job = replace(job, groups=np.zeros(200, np.int64))  # so that every row is drawn once
    (fit,) = find_classifier("random_forest").cross_fit([job])
    tree = DecisionTreeClassifier(min_samples_leaf=25).fit(job.x, job.y.argmax(axis=1))
    assert fit.predictor.predict(job.x) == pytest.approx(tree.predict_proba(job.x), abs=1e-6)


def test_boosted_arrays_predict_as_lightgbm_does():
    job = job_for("boosting", trees=6)
    (fit,) = find_classifier("boosting").cross_fit([job])
    boosters = [lightgbm.Booster(model_str=text) for text in boost_folds(job, 6)[0]]
    expected = np.mean([each.predict(job.x) for each in boosters], axis=0)
    assert fit.predictor.predict(job.x) == pytest.approx(expected, abs=1e-5)


def test_the_networks_gradients_are_the_slopes_of_its_loss():
    rng, job = np.random.default_rng(0), job_for("mlp", 20)
    parameters = [rng.normal(size=shape) for shape in ((1, 3, 4), (1, 1, 4), (1, 4, 3), (1, 1, 3))]

    def loss(first, first_bias, second, second_bias):
        scores = np.maximum(job.x @ first + first_bias, 0) @ second + second_bias
        squares = np.sum(first**2) + np.sum(second**2)
        return -np.sum(special.log_softmax(scores, 2) * job.y) / 20 + 0.05 * squares

    steps = [1e-7 * rng.normal(size=each.shape) for each in parameters]
    slopes = gradients(parameters, job.x[None], job.y[None], 0.1)
    change = loss(*map(np.add, parameters, steps)) - loss(*parameters)
    assert sum(map(np.vdot, slopes, steps)) == pytest.approx(change, rel=1e-4)
