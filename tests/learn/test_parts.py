"""Splits, searches, blends, gaps and conformal quantiles."""

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rockcore.common.sample_size import design_effect, effective_rows, independent_rows
from rockcore.learn.blend import blend_weights
from rockcore.learn.bounds.intervals import Intervals
from rockcore.learn.imputation import GaussianImputer
from rockcore.learn.recipe import fit_family, prepare
from rockcore.learn.settings import Recipe
from rockcore.learn.splits import Split
from rockcore.learn.swarm import ParticleSwarmSampler
from rockcore.learn.target import TargetScale
from rockcore.models.folds import deal_folds
from rockcore.models.predictors import Linear
from rockcore.simulate import lab

group_sizes = st.lists(st.integers(1, 9), min_size=5, max_size=40)


@given(group_sizes, st.integers(0, 2**32 - 1), st.integers(0, 5))
def test_a_round_of_five_holds_out_every_row_once_and_splits_no_group(sizes, seed, round_):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    sides = [Split("repeat", 5 * round_ + fold).rows(groups, groups, seed) for fold in range(5)]
    assert (sum(held_out.astype(int) for _, held_out in sides) == 1).all()
    assert all(
        held_out.any() and not set(groups[trained]) & set(groups[held_out])
        for trained, held_out in sides
    )


@given(group_sizes, st.integers(2, 10), st.integers(0, 99))
def test_inner_folds_keep_groups_whole_and_are_even(sizes, count, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    folds = deal_folds(groups, count, np.random.default_rng(seed))
    assert len(set(zip(groups, folds, strict=True))) == len(sizes)
    assert np.ptp(np.bincount(folds)) <= max(sizes)


def test_ahead_of_the_face_trains_only_on_the_past():
    progress = np.linspace(0.01, 1, 100)
    for step in range(3):
        trained, held_out = Split("ahead", step).rows(np.arange(100), progress, 0)
        assert progress[trained].max() < progress[held_out].min()


def test_the_swarm_finds_the_bottom_of_a_sphere():
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = optuna.create_study(sampler=ParticleSwarmSampler(seed=0))
    search.optimize(
        lambda trial: sum((trial.suggest_float(name, -5, 5) - 1) ** 2 for name in "xyz"), 600
    )
    assert search.best_value < 5e-3


@pytest.mark.parametrize(
    ("sampler", "scaler"), [("tpe", "zscore"), ("grid", "minmax"), ("pso", "robust")]
)
def test_any_sampler_and_scaler_serve_any_family(sampler, scaler):
    cores, recipe = lab.cores(60), Recipe(sampler=sampler, scaler=scaler, trials={"extra_trees": 4})
    training = prepare(
        cores[["vp_m_s", "is50_mpa"]],
        cores["ucs_mpa"].to_numpy(),
        cores["hole"].to_numpy(),
        recipe,
        0,
    )
    (fitted,) = fit_family("extra_trees", [training], recipe)
    assert len({str(trial["settings"]) for trial in fitted.trials}) == 4
    assert np.mean((fitted.out_of_fold - training.y) ** 2) ** 0.5 <= 1.02 * min(
        trial["rmse"] for trial in fitted.trials
    )


def test_opposite_errors_share_a_blend_and_a_poor_member_gets_none():
    y = np.arange(5.0)
    assert blend_weights(np.array([y + 1, y - 1, y + 3]), y).tolist() == [0.5, 0.5, 0]


def test_gaps_are_filled_with_the_conditional_mean():
    covariance = np.array([[1, 0.8, 0.3], [0.8, 1, 0.1], [0.3, 0.1, 1]])
    rng = np.random.default_rng(0)
    z = rng.multivariate_normal(np.zeros(3), covariance, 2000)
    imputer = GaussianImputer.fit(np.where(rng.random(z.shape) < 0.3, np.nan, z))
    expected = covariance[0, 1:] @ np.linalg.solve(covariance[1:, 1:], [1.0, -1.0])
    assert imputer.fill(np.array([[np.nan, 1.0, -1.0]]))[0] == pytest.approx(
        [expected, 1, -1], abs=0.06
    )


def test_each_row_of_a_wide_table_is_filled_as_it_would_be_alone():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(400, 60)) @ rng.normal(size=(60, 60)) / 8
    z[rng.random(z.shape) < rng.random((400, 1))] = np.nan
    imputer = GaussianImputer.fit(z)
    for row, filled in zip(z, imputer.fill(z.copy()), strict=True):
        known = ~np.isnan(row)
        pull = np.linalg.solve(imputer.covariance[known][:, known], (row - imputer.mean)[known])
        assert filled == pytest.approx(imputer.mean + imputer.covariance[:, known] @ pull)


def test_bounds_are_the_conformal_ranks_of_the_scores():
    # Of 39 scores, the 90% bounds are the 2nd and the 38th: (1 − 0.05) × 40.
    intervals = Intervals(Linear(np.zeros(2), 2.0), 0.1, np.arange(-19.0, 20), np.inf, 39, -np.inf)
    assert intervals.around(np.array([100.0]), np.zeros((1, 1)), 0.9)[0] == pytest.approx([64, 136])


@pytest.mark.parametrize("power", [1, 0.5, 0])
def test_a_targets_scale_is_undone(power):
    y = np.array([0.0, 3, 50, 200])
    scale = TargetScale.fit(y, power)
    assert scale.undo(scale.apply(y)) == pytest.approx(y, abs=1e-9)


@pytest.mark.parametrize("correlation", [0.0, 0.3, 1.0])
def test_the_design_effect_is_that_of_kish(correlation):
    rng, groups = np.random.default_rng(0), np.arange(20_000) // 4
    shared, own = rng.normal(size=5_000)[groups], rng.normal(size=len(groups))
    errors, kish = correlation**0.5 * shared + (1 - correlation) ** 0.5 * own, 1 + 3 * correlation
    assert design_effect(errors, groups) == pytest.approx(kish, rel=0.05)
    assert independent_rows(errors, groups) == pytest.approx(20_000 / kish, rel=0.05)
    assert effective_rows(groups) == 10_000
