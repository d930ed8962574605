import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.utils.estimator_checks import check_estimator

from rockcore import RockRegressor
from rockcore.common.errors import BadInput, RockcoreError
from rockcore.common.packing import pack, unpack
from rockcore.learn.problem import REGRESSION
from rockcore.models.regressors.linear import LinearRegressor
from rockcore.simulate import lab

INPUTS = ["rock_type", "porosity_pct", "bulk_density_g_cm3", "is50_mpa", "vp_m_s"]
KNOWN, FRESH = lab.cores(240), lab.cores(1200, seed=1)


@pytest.fixture(scope="module")
def model():
    return RockRegressor(random_state=0).fit(KNOWN[INPUTS], KNOWN["ucs_mpa"], KNOWN["hole"])


def test_it_passes_scikit_learns_checks():
    results = check_estimator(RockRegressor(random_state=0), on_fail=None, on_skip=None)
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []


def test_it_predicts_new_holes_and_its_intervals_hold(model):
    y = FRESH["ucs_mpa"].to_numpy()
    assert model.score(FRESH, y) > 0.8
    for confidence in (0.5, 0.9):
        assert REGRESSION.covered(
            y, model.predict_interval(FRESH, confidence)
        ).mean() == pytest.approx(confidence, abs=0.06)


def test_intervals_widen_with_the_scatter_and_stay_above_zero(model):
    lower, upper = model.predict_interval(FRESH, 0.999).T
    assert lower.min() > 0
    assert np.isfinite(upper).all()
    width = (
        pd.Series(np.diff(model.predict_interval(FRESH))[:, 0]).groupby(FRESH["rock_type"]).mean()
    )
    assert width["granite"] > 2 * width["mudstone"]


def test_a_slip_of_unit_is_out_of_domain_and_a_named_unit_is_converted(model):
    slipped = KNOWN[:3].assign(bulk_density_g_cm3=lambda rows: 1000 * rows["bulk_density_g_cm3"])
    assessed = model.assess(slipped)
    assert not assessed["in_domain"].any()
    assert assessed["note"].str.contains("bulk_density_g_cm3 is outside.*check its unit").all()
    named = slipped.rename(columns={"bulk_density_g_cm3": "Bulk Density (kg/m3)"}).iloc[:, ::-1]
    assert model.predict(named) == pytest.approx(model.predict(KNOWN[:3]))
    assert model.assess(KNOWN)["in_domain"].all()


def test_a_row_within_every_range_can_still_be_far_from_all(model):
    odd = KNOWN[INPUTS[1:]].quantile([0.98]).assign(rock_type=None, vp_m_s=KNOWN["vp_m_s"].min())
    assert "far from every training row" in model.assess(odd)["note"].item()


def test_a_model_is_the_same_after_packing_and_row_by_row(model):
    loaded = unpack(pack(model.model_))
    assert loaded.assess(FRESH).equals(model.assess(FRESH))
    assert loaded.predict(FRESH[7:8])[0] == pytest.approx(model.predict(FRESH)[7], rel=1e-7)


def test_a_target_that_can_be_negative_is_not_floored():
    x = np.random.default_rng(0).normal(size=(60, 2))
    model = RockRegressor(effort="quick", random_state=0).fit(x, x[:, 0])
    assert model.predict_interval([[-1.0, 0.0]])[0] == pytest.approx([-1, -1], abs=0.1)


def test_mostly_empty_inputs_and_three_groups_still_give_finite_bounds():
    gappy = KNOWN[INPUTS].mask(np.random.default_rng(0).random((240, 5)) < 0.7)
    model = RockRegressor(random_state=0).fit(gappy, KNOWN["ucs_mpa"], np.arange(240) // 80)
    assert not model.failed_
    assert np.isfinite(model.predict_interval(gappy)).all()


def test_a_family_that_fails_is_left_out(monkeypatch):
    monkeypatch.setattr(LinearRegressor, "fit_jobs", classmethod(lambda *_: 1 / 0))
    with pytest.warns(UserWarning, match="linear is left out"):
        model = RockRegressor("linear,extra_trees", random_state=0).fit(
            KNOWN[INPUTS], KNOWN["ucs_mpa"]
        )
    assert list(model.weights_) == ["extra_trees"]


def test_it_raises_when_every_family_fails(monkeypatch):
    monkeypatch.setattr(LinearRegressor, "fit_jobs", classmethod(lambda *_: 1 / 0))
    with pytest.raises(RockcoreError, match="linear: division by zero"):
        RockRegressor("linear").fit(KNOWN[INPUTS], KNOWN["ucs_mpa"])


def test_the_families_inner_scores_are_ranked_and_explain_the_weights(model):
    scores = model.inner_scores_
    assert scores["rmse"].is_monotonic_increasing
    assert scores.index[-1] == "mean"
    assert scores.loc["mean", "rmse"] == pytest.approx(KNOWN["ucs_mpa"].std(), rel=0.05)
    assert scores["weight"][scores["weight"] > 0].to_dict() == model.weights_


def test_routed_groups_reach_the_inner_folds():
    X, y, holes = KNOWN[INPUTS], KNOWN["ucs_mpa"], KNOWN["hole"]
    model, folds = RockRegressor("linear", random_state=0), GroupKFold(2)
    with config_context(enable_metadata_routing=True):
        found = cross_validate(
            model, X, y, cv=folds, params={"groups": holes}, return_estimator=True
        )
    rows = next(folds.split(X, y, holes))[0]
    by_hand = model.fit(X.iloc[rows], y.iloc[rows], holes.iloc[rows])
    assert found["estimator"][0].inner_scores_.equals(by_hand.inner_scores_)


def test_a_missing_input_is_named(model):
    with pytest.raises(BadInput, match="is50_mpa"):
        model.predict(FRESH.drop(columns="is50_mpa"))


def test_a_dash_among_numbers_is_a_gap_and_makes_no_categories():
    cores = lab.cores(60)
    clean = cores[["rock_type", "vp_m_s", "porosity_pct"]].copy()
    clean.loc[4, "vp_m_s"] = np.nan
    typed = clean.assign(vp_m_s=clean["vp_m_s"].astype("str").fillna("-"))
    one, other = (
        RockRegressor(["linear"], random_state=0).fit(each, cores["ucs_mpa"], cores["hole"])
        for each in (clean, typed)
    )
    assert other.predict(typed) == pytest.approx(one.predict(clean))
    with pytest.raises(ValueError, match="'<5' is not a plain number"):
        one.predict(typed.assign(vp_m_s="<5"))
    with pytest.warns(UserWarning, match="such cells are gaps"):
        assert other.predict(typed.replace("-", "<5")) == pytest.approx(one.predict(clean))
