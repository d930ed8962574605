"""Bounds and domain for the row in hand: with gaps, in each rock type, and past a gauge's limit."""

import itertools
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rockcore import RockRegressor
from rockcore.common.packing import unpack
from rockcore.learn.censored import impute_censored
from rockcore.learn.imputation import GaussianImputer
from rockcore.learn.problem import REGRESSION
from rockcore.learn.recipe import fit_family, fit_recipe, prepare
from rockcore.learn.settings import Recipe
from rockcore.simulate import lab

TESTS = Path(__file__).parents[1]
NUMBERS = ["porosity_pct", "bulk_density_g_cm3", "is50_mpa", "vp_m_s"]
KNOWN, FRESH = lab.cores(240), lab.cores(1200, seed=1)


def fitted(rows, inputs):
    model = RockRegressor(effort="quick", random_state=0)
    return model.fit(rows[inputs], rows["ucs_mpa"], rows["hole"])


def rocks(strengths, rows, seed, scatter=0.08):
    """Cores of several rocks, whose strength falls with porosity."""
    rng = np.random.default_rng(seed)
    rock = np.repeat(np.arange(len(strengths)), rows)
    porosity = rng.uniform(1, 10, len(rock))
    noise = rng.lognormal(0, np.broadcast_to(scatter, len(strengths))[rock])
    return pd.DataFrame(
        {
            "hole": rng.integers(40, size=len(rock)),
            "rock_type": [f"rock {each}" for each in rock],
            "porosity_pct": porosity,
            "ucs_mpa": np.asarray(strengths)[rock] * np.exp(-0.04 * porosity) * noise,
        }
    )


@pytest.mark.parametrize("inputs", [NUMBERS, ["rock_type", "depth_m", "is50_mpa", "vp_m_s"]])
def test_an_interval_holds_whichever_inputs_are_missing(inputs):
    model, y = fitted(KNOWN, inputs), FRESH["ucs_mpa"].to_numpy()
    whole_width = np.diff(model.predict_interval(FRESH)).mean()
    for count in range(1, 5):
        for missing in itertools.combinations(inputs, count):
            assessed = model.assess(FRESH.assign(**dict.fromkeys(missing, np.nan)))
            bounds = assessed[["lower", "upper"]].to_numpy()
            assert 0.85 <= REGRESSION.covered(y, bounds).mean() <= 0.995, missing
            assert assessed["note"].str.contains(f"(?:{missing[0]}|every input) is missing").all()
            if count == 1:
                assert assessed["in_domain"].mean() > 0.6
            if count >= 3:
                assert not assessed["in_domain"].any()
                assert np.diff(bounds).mean() > 1.1 * whole_width


def test_gaps_that_are_usual_in_training_are_in_domain():
    gappy = KNOWN.copy()
    gappy[NUMBERS] = gappy[NUMBERS].mask(np.random.default_rng(0).random((240, 4)) < 0.6)
    two_known = FRESH.dropna().assign(porosity_pct=np.nan, vp_m_s=np.nan)
    assert fitted(gappy, NUMBERS).assess(two_known)["in_domain"].mean() > 0.8


def test_a_rock_type_alone_predicts_that_rocks_strength():
    model = fitted(KNOWN, ["rock_type", *NUMBERS])
    means = KNOWN.groupby("rock_type")["ucs_mpa"].mean()
    only_rock = means.reset_index().assign(**dict.fromkeys(NUMBERS, np.nan))
    assert model.predict(only_rock) == pytest.approx(means.to_numpy(), rel=0.2)


def test_the_rarer_of_many_rocks_are_predicted_near_their_own_strength():
    cores, new = (
        pd.read_csv(TESTS / "cases/bounds/many-rocks" / name) for name in ("cores.csv", "new.csv")
    )
    assessed = fitted(cores, ["rock_type", "depth_m"]).assess(new)
    assert assessed["predicted"].tolist() == pytest.approx([8, 15, 240, 133], rel=0.15)
    assert assessed["in_domain"].all()


def test_each_of_eighty_rocks_counts():
    strengths = np.geomspace(5, 300, 80)
    model = fitted(rocks(strengths, 4, 0), ["rock_type", "porosity_pct"])
    fresh = rocks(strengths, 5, 1)
    assert np.log(model.predict(fresh) / fresh["ucs_mpa"]).std() < 0.16


def test_a_rock_met_once_borrows_from_the_rest_and_is_not_trusted():
    cores = rocks([90, 100, 110, 120, 220], [40, 40, 40, 40, 1], 0, scatter=0.3)
    once = cores[-1:]
    assessed = fitted(cores, ["rock_type", "porosity_pct"]).assess(once).iloc[0]
    assert assessed["predicted"] < 0.8 * once["ucs_mpa"].item()
    assert not assessed["in_domain"]
    assert assessed["note"] == "rock 4 is in only 1 of the training rows"


def test_a_rock_type_that_says_nothing_gives_no_inner_skill():
    cores = rocks([100] * 70, 3, 0, scatter=0.3)
    y, recipe = np.random.default_rng(0).permutation(cores["ucs_mpa"]), Recipe(effort="quick")
    training = prepare(cores[["rock_type"]], y, np.arange(len(y)), recipe, 0)
    for family in ("linear", "extra_trees", "gaussian_process"):
        (fit,) = fit_family(family, [training], recipe)
        assert np.mean((fit.out_of_fold - y) ** 2) > 0.95 * y.var(), family


def test_a_small_scattered_rock_gets_its_own_width():
    strengths, scatter = [100, 105, 95, 100], [0.05, 0.05, 0.05, 0.3]
    model = fitted(rocks(strengths, [120, 120, 120, 16], 0, scatter), ["rock_type", "porosity_pct"])
    fresh = rocks(strengths, 400, 1, scatter)
    covered = REGRESSION.covered(fresh["ucs_mpa"].to_numpy(), model.predict_interval(fresh))
    assert pd.Series(covered).groupby(fresh["rock_type"]).mean().min() > 0.82


def test_the_domain_is_judged_within_the_rows_rock_type():
    model = fitted(KNOWN, ["rock_type", "is50_mpa"])
    weak = KNOWN.query("rock_type == 'mudstone'")["is50_mpa"].median()
    new = pd.DataFrame({"rock_type": ["Mudstone", "granite", "basalt"], "is50_mpa": weak})
    assessed = model.assess(new)
    assert assessed["in_domain"].tolist() == [True, False, False]
    assert assessed["note"][1].startswith("is50_mpa is outside the training range for granite, ")
    assert model.assess(FRESH.dropna())["in_domain"].mean() > 0.93


@pytest.mark.parametrize("in_logs", [False, True])
def test_stand_ins_for_censored_results_are_distributed_as_the_true_values(in_logs):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 2))
    latent = x[:, 0] + 0.6 * rng.normal(size=1500)
    y = 50 * np.exp(0.6 * latent) if in_logs else 100 + 20 * latent
    low, high = np.quantile(y, [0.3, 0.85])
    sides = (y > high).astype(int) - (y < low)
    imputed = impute_censored(x, y.clip(low, high), sides, 0)
    assert np.array_equal(imputed[sides == 0], y[sides == 0])
    assert imputed[sides < 0].max() <= low
    assert imputed[sides > 0].min() >= high
    for side in (-1, 1):
        assert stats.ks_2samp(imputed[sides == side], y[sides == side]).statistic < 0.12


def test_a_rock_that_lies_wholly_below_the_gauge_keeps_a_safe_lower_bound():
    y, recipe = KNOWN["ucs_mpa"].to_numpy(), Recipe(effort="quick")
    inputs, holes = KNOWN[["rock_type", *NUMBERS]], KNOWN["hole"].to_numpy()
    training = prepare(inputs, y.clip(40), holes, recipe, 0, censored=-(y < 40).astype(int))
    mudstone = FRESH.query("rock_type == 'mudstone'")
    assert (mudstone["ucs_mpa"] < 40).mean() > 0.95
    lower = fit_recipe(training, recipe)[0].predict_interval(mudstone)[:, 0]
    assert (mudstone["ucs_mpa"] < lower).mean() < 0.12


def test_an_imputer_stored_under_its_former_name_is_unpacked():
    with zipfile.ZipFile(TESTS / "fixtures" / "store-1.zip") as store:
        contents = map(store.read, store.namelist())
        content = next(each for each in contents if b'"GapFiller"' in each)
    assert isinstance(unpack(content).features.encoder.imputer, GaussianImputer)


def test_the_worst_pattern_of_gaps_is_covered_where_the_inputs_explain_nearly_all():
    def sample(rows, seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
        return X, X.to_numpy() @ [4, 2, 1, 1] + rng.normal(0, 0.3, rows)

    (fresh, y), worst = sample(1000, 99), []
    patterns = [each for count in (1, 2, 3) for each in itertools.combinations("abcd", count)]
    gappy = [fresh.assign(**dict.fromkeys(missing, np.nan)) for missing in patterns]
    for seed in range(6):
        model = RockRegressor(families=["linear"], random_state=0).fit(*sample(60, seed))
        worst.append(
            min(REGRESSION.covered(y, model.predict_interval(rows)).mean() for rows in gappy)
        )
    assert np.mean(worst) > 0.87


def test_a_rock_known_from_four_cores_is_given_a_wider_range_than_theirs():
    strengths = np.geomspace(20, 200, 20)
    model = fitted(rocks(strengths, 4, 0), ["rock_type", "porosity_pct"])
    assert model.assess(rocks(strengths, 50, 1))["note"].str.contains("range for").mean() < 0.1
