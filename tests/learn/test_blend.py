"""How families share a blend."""

import numpy as np
import pandas as pd
import pytest

from rockcore.learn.blend import family_weights
from rockcore.learn.recipe import fit_family, prepare
from rockcore.learn.settings import Recipe


def test_the_same_lead_counts_for_more_when_more_groups_show_it():
    rng = np.random.default_rng(0)
    y, site = rng.normal(size=600), np.arange(600) // 100
    signs = rng.choice([-1, 1], (2, 600))
    sizes = np.array([[0.2, 0.6, 0.2, 0.2, 0.6, 0.2], [0.7, 0.3, 0.7, 0.3, 0.3, 0.3]])[:, site]
    few, many = (
        family_weights(["extra_trees", "boosting"], y + signs * sizes, y, groups)
        for groups in (site, np.arange(600))
    )
    assert 0.5 < few[0] < 0.7 < 0.9 < many[0]


def test_a_perfect_family_takes_the_blend_and_weights_sum_to_one():
    y = np.random.default_rng(0).normal(size=40)
    predictions = np.array([np.zeros(40), y, y + 0.5])
    weights = family_weights(["mean", "linear", "boosting"], predictions, y, np.arange(40))
    assert weights == pytest.approx([0, 1, 0])


@pytest.mark.parametrize("is_shared", [False, True])
def test_the_blend_falls_back_on_the_mean_only_where_groups_share_nothing(is_shared):
    shares, site = [], np.arange(150) % 15
    for seed in range(40):
        rng = np.random.default_rng(seed)
        explained, rest, unrelated = rng.normal(size=(3, 15))[:, site]
        y, guess = explained + 0.5 * rest, 0.5 * (explained if is_shared else unrelated)
        predictions = np.array([np.zeros(150), guess, guess + 0.1 * rng.normal(size=150)])
        shares.append(family_weights(["mean", "linear", "boosting"], predictions, y, site)[0])
    assert np.mean(shares) < 0.1 if is_shared else np.mean(shares) > 0.85


@pytest.mark.parametrize("family", ["extra_trees", "boosting"])
def test_trees_also_try_seeing_gaps_but_only_where_there_are_many(family):
    rng, recipe = np.random.default_rng(0), Recipe()
    whole = pd.DataFrame(rng.normal(size=(240, 2)), columns=["a", "b"])
    gappy = whole.mask(rng.random((240, 2)) < 0.3)
    y = 50 + 10 * gappy["a"].fillna(3).to_numpy()
    trainings = [prepare(each, y, np.arange(240), recipe, 0) for each in (whole, gappy)]
    without, with_gaps = (
        [trial for trial in fitted.trials if "sees_gaps" in trial["settings"]]
        for fitted in fit_family(family, trainings, recipe)
    )
    assert not without
    assert min(trial["rmse"] for trial in with_gaps) < 0.25 * y.std()
