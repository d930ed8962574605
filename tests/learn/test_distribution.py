"""One distribution behind intervals, quantiles and chances, and its order in signed inputs."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mean_pinball_loss

from rockcore import BadInput, RockRegressor
from rockcore.common.packing import pack, unpack
from rockcore.learn.bounds.distribution import PINBALL_LEVELS, pinball_loss
from rockcore.learn.bounds.intervals import Intervals
from rockcore.learn.bounds.shape import Shape
from rockcore.simulate import lab
from rockcore.simulate.vibration import Quarry

LEVELS = [1e-5, 0.001, 0.02, 0.05, 0.3, 0.5, 0.5001, 0.8, 0.95, 0.98, 0.999, 1 - 1e-5]
INPUTS = ["rock_type", "porosity_pct", "is50_mpa", "vp_m_s"]
BLAST = ["Distance (m)", "MIC (kg)"]


def fitted(X, y, groups=None, **settings):
    return RockRegressor(effort="quick", random_state=0, **settings).fit(X, y, groups)


def with_gaps(rows, seed=0):
    return rows.mask(np.random.default_rng(seed).random(rows.shape) < 0.2)


@pytest.fixture(scope="module")
def cores():
    known = lab.cores(200)
    model = fitted(known[INPUTS], known["ucs_mpa"], known["hole"])
    return model, with_gaps(lab.cores(200, seed=1)[INPUTS])


@pytest.fixture(scope="module")
def signed():
    """A model with two signs, whose scatter falls with one of them and rises with a free input."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 1, (300, 4)), columns=["up", "down", "free", "other"])
    X["other"] += X["up"]
    y = 20 + 3 * X["up"] - 2 * X["down"] + rng.normal(0, 0.2 + 5 * (1 - X["up"]) * X["free"])
    return fitted(with_gaps(X), y, monotonic_cst={"up": 1, "down": -1})


@pytest.fixture(scope="module", params=["PPV (mm/s)", "Air overpressure (dB)"])
def lawful(request):
    blasts = Quarry().readings(120, 0)
    return fitted(blasts[BLAST], blasts[request.param], blasts["Blast"])


def test_quantiles_never_cross_and_chances_are_their_inverse(cores):
    model, rows = cores
    quantiles = model.predict_quantiles(rows, LEVELS)
    assert (np.diff(quantiles) > 0).all() and (quantiles > 0).all()
    assert model.predict_quantiles(rows, LEVELS[::-1]) == pytest.approx(quantiles[:, ::-1])
    assert model.predict_interval(rows, 0.96) == pytest.approx(quantiles[:, [2, 9]])
    for level, limits in zip(LEVELS, quantiles.T, strict=True):
        assert model.predict_exceedance(rows, limits) == pytest.approx(1 - level, abs=1e-6)
    stored = unpack(pack(model.model_))
    assert np.array_equal(stored.distribution(rows).quantiles(LEVELS), quantiles)


def test_no_limit_is_sure_to_be_passed_or_kept(cores):
    model, rows = cores
    chances = [model.predict_exceedance(rows, limit) for limit in (-1e9, 0, 50, 500, 1e9)]
    assert (np.diff(chances, axis=0) <= 0).all()
    assert 0 < np.min(chances) < 1e-5 and 1 - 1e-5 < np.max(chances) < 1
    assert np.isnan(model.predict_exceedance(rows[:2], [50, np.nan])).tolist() == [False, True]


@pytest.mark.parametrize("levels", [[0], [1], [95], [], [np.nan], [[0.5]], "high", None])
def test_bad_levels_are_refused(cores, levels):
    with pytest.raises(BadInput, match="between 0 and 1"):
        cores[0].predict_quantiles(cores[1], levels)


@pytest.mark.parametrize("limit", [np.nan, "high", None, [1, 2, 3]])
def test_bad_limits_are_refused(cores, limit):
    with pytest.raises(BadInput, match="limit"):
        cores[0].predict_exceedance(cores[1], limit)


def test_the_pinball_loss_is_scikit_learns():
    y, *columns = np.random.default_rng(0).normal(size=(8, 50))
    each = zip(columns, PINBALL_LEVELS, strict=True)
    expected = np.mean([mean_pinball_loss(y, column, alpha=level) for column, level in each])
    assert pinball_loss(y, np.column_stack(columns)) == pytest.approx(expected)


@pytest.mark.parametrize("truth", [stats.norm(), stats.gamma(2), stats.t(5)])
def test_a_shape_finds_the_true_quantiles_and_is_not_bold_beyond_its_errors(truth):
    shape = Shape.fit(truth.rvs(5_000, random_state=0), 5_000)
    assert truth.cdf(shape.at(PINBALL_LEVELS)) == pytest.approx(PINBALL_LEVELS, abs=0.015)
    few = [Shape.fit(truth.rvs(100, random_state=seed), 100) for seed in range(40)]
    assert np.mean([truth.sf(each.at(np.array(0.99))) for each in few]) < 0.014


def test_the_skew_follows_the_row():
    def sample(rows, seed):
        rng = np.random.default_rng(seed)
        side = rng.choice([-1.0, 1.0], rows)
        return pd.DataFrame({"side": side}), 50 + side * (rng.exponential(5, rows) - 5)

    X, y = sample(1_000, 0)
    model = fitted(X, y, np.arange(len(y)))
    left, right = np.diff(
        model.predict_quantiles(pd.DataFrame({"side": [-1, 1]}), [0.05, 0.5, 0.95])
    )
    assert left[0] > 1.5 * left[1] and right[1] > 1.5 * right[0]


def test_a_percentage_that_reaches_100_never_passes_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"depth_m": rng.uniform(0, 40, 200)})
    rqd = (40 + 1.5 * X["depth_m"] + rng.normal(0, 20, 200)).clip(0, 100).rename("RQD (%)")
    assert fitted(X, rqd).predict_quantiles(X, 0.99).max() == pytest.approx(100, abs=2)


@given(
    row=st.lists(st.floats(-3, 4) | st.just(np.nan), min_size=4, max_size=4),
    varied=st.sampled_from(["up", "down"]),
)
def test_every_quantile_obeys_the_signs_whatever_else_is_known(signed, row, varied):
    along = np.linspace(-2, 3, 40)
    rows = pd.DataFrame([row] * 40, columns=signed.feature_names_in_).assign(**{varied: along})
    steps = np.diff(signed.predict_quantiles(rows, LEVELS), axis=0)
    assert (steps if varied == "up" else -steps).min() > -1e-6


def test_with_signs_the_spread_still_follows_the_free_inputs(signed):
    rows = pd.DataFrame({"up": 0.5, "down": 0.5, "free": [0.1, 0.9], "other": 1.0})
    narrow, wide = np.diff(signed.predict_interval(rows))[:, 0]
    assert wide > 1.3 * narrow


@given(other=st.floats(0.5, 20_000) | st.just(np.nan), varied=st.sampled_from(BLAST))
def test_under_a_law_every_quantile_obeys_its_signs_far_beyond_the_data(lawful, other, varied):
    rows = pd.DataFrame(dict.fromkeys(BLAST, other) | {varied: np.geomspace(0.5, 50_000, 60)})
    quantiles = lawful.predict_quantiles(rows, LEVELS)
    steps = np.diff(quantiles, axis=0) / (1 + np.abs(quantiles[1:]))
    assert (steps if varied == "MIC (kg)" else -steps).min() > -1e-6
    assert np.diff(quantiles).min() > 0


def test_under_a_law_the_scatter_is_lognormal_and_widens_beyond_the_data():
    quarry = Quarry()
    blasts = quarry.readings(240, 0)
    model = fitted(blasts[BLAST], blasts["PPV (mm/s)"], blasts["Blast"])
    distance_m, charge_kg = blasts[BLAST].median()
    rows = pd.DataFrame({BLAST[0]: [distance_m, 1.0], BLAST[1]: charge_kg})
    within, beyond = np.diff(np.log(model.predict_quantiles(rows, [0.05, 0.5, 0.95])))
    assert within[0] == pytest.approx(within[1]) and beyond[1] > 1.1 * within[1]
    limit = model.predict_quantiles(rows[:1], 0.95).item()
    assert 0.025 < quarry.chance_above(distance_m, charge_kg, limit) < 0.075


@pytest.mark.parametrize("empty_share", [0.03, 0.2])
@pytest.mark.parametrize("names", [BLAST, ["far", "near"]])
def test_rows_with_a_gap_that_training_had_too_get_a_safe_quantile(names, empty_share):
    def sample(blasts, seed):
        rows = Quarry().readings(blasts, seed, monitors=2)
        return rows[BLAST].set_axis(names, axis=1), rows["PPV (mm/s)"]

    (X, y), (new, measured) = sample(400, 0), sample(1_000, 1)
    X.loc[np.random.default_rng(0).random(len(X)) < empty_share, names[0]] = np.nan
    model = fitted(X, y)
    for rows in (new, new.assign(**{names[0]: np.nan})):
        assert 0.015 < np.mean(measured > model.predict_quantiles(rows, 0.95)[:, 0]) < 0.09


def test_a_model_of_an_earlier_release_has_quantiles_and_chances_that_match_its_intervals():
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures" / "store-1.zip") as store:
        contents = map(store.read, store.namelist())
        model = unpack(next(each for each in contents if b'"GapFiller"' in each))
    assert isinstance(model.intervals, Intervals)
    rows = lab.cores(20, seed=3).reindex(columns=model.features.inputs.names)
    distribution, upper = model.distribution(rows), model.predict_interval(rows)[:, 1]
    assert (np.diff(distribution.quantiles(LEVELS)) >= 0).all()
    assert distribution.exceedance(upper) == pytest.approx(0.05, abs=0.01)
