"""Laws of blasting are fitted as a textbook would, corrected within the data, followed beyond."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

from rockcore import RockRegressor
from rockcore.common.packing import pack, unpack
from rockcore.learn.recipe import prepare
from rockcore.learn.settings import Recipe

DISTANCE, CHARGE, PPV = "Distance (m)", "MIC (kg)", "PPV (mm/s)"


def records(rows=240, seed=0, root=1 / 2, charges=(20, 200), scatter=0.35):
    """Simulated blasts with nuisance inputs, their readings, and the true medians."""
    rng = np.random.default_rng(seed)
    distance, charge = (np.exp(rng.uniform(*np.log(span), rows)) for span in ((80, 900), charges))
    X = pd.DataFrame({DISTANCE: distance, CHARGE: charge, "Holes": rng.integers(20, 60, rows)})
    X["Rock type"] = rng.choice(["granite", "shale"], rows)
    median = 1140 * (distance / charge**root) ** -1.6
    return X, pd.Series(median * rng.lognormal(0, scatter, rows), name=PPV), median


def law_of(X, y, censored=None, **recipe):
    rows = np.arange(len(y))
    training = prepare(X, y.to_numpy(), rows, Recipe(**recipe), 0, censored=censored, target=y.name)
    return training.features.law


def fitted(X, y):
    return RockRegressor(random_state=0).fit(X, y)


@pytest.mark.parametrize(("root", "name"), [(1 / 2, "square_root_law"), (1 / 3, "cube_root_law")])
def test_the_form_is_found_and_fitted_by_least_squares(root, name):
    X, y, _ = records(root=root)
    law, line = law_of(X, y), linregress(np.log(X[DISTANCE] / X[CHARGE] ** root), np.log(y))
    assert (law.name, law.inputs, law.is_leaning) == (name, [DISTANCE, CHARGE], False)
    assert law.level == pytest.approx(line.intercept)
    assert law.exponents == pytest.approx([line.slope, -root * line.slope])
    errors = np.sqrt(law.covariance.diagonal()[:2])
    assert errors == pytest.approx([line.intercept_stderr, line.stderr])


def test_exponents_are_free_where_the_rows_reject_both_roots():
    X, y, _ = records(root=0.8)
    law, design = law_of(X, y), np.column_stack([np.ones(240), np.log(X[[DISTANCE, CHARGE]])])
    assert law.name == "free_law"
    assert [law.level, *law.exponents] == pytest.approx(np.linalg.lstsq(design, np.log(y))[0])


def test_a_charge_that_hardly_varied_leans_on_the_usual_law():
    X, y, _ = records(charges=(99, 101))
    model = fitted(X, y)
    doubled = model.predict(X.assign(**{CHARGE: 400.0})) / model.predict(
        X.assign(**{CHARGE: 200.0})
    )
    assert doubled == pytest.approx(2**0.8, rel=0.05)
    errors = model.inner_scores_["rmse"]
    assert errors["free_law"] == pytest.approx(errors["square_root_law"], rel=0.01)


def test_the_blend_is_as_good_as_least_squares_on_a_true_law():
    fresh, _, median = records(500, seed=99)
    ours, theirs = [], []
    for seed in range(4):
        X, y, _ = records(seed=seed)
        line = linregress(np.log(X[DISTANCE] / X[CHARGE] ** 0.5), np.log(y))
        by_line = line.intercept + line.slope * np.log(fresh[DISTANCE] / fresh[CHARGE] ** 0.5)
        theirs.append(np.std(by_line - np.log(median)))
        ours.append(np.std(np.log(fitted(X, y).predict(fresh) / median)))
    assert np.mean(ours) < np.mean(theirs) + 0.02


def test_learners_correct_the_law_within_the_data_and_follow_it_beyond():
    X, y, _ = records()
    model = fitted(X, y * np.where(X["Rock type"] == "shale", 2, 1))
    model.model_ = unpack(pack(model.model_))
    law = model.model_.features.law
    in_shale, in_granite = (X.assign(**{"Rock type": rock}) for rock in ("shale", "granite"))
    assert np.median(model.predict(in_shale) / model.predict(in_granite)) == pytest.approx(2, 0.15)

    for name, exponent, lowest, highest in zip(
        law.inputs, law.exponents, law.lowest, law.highest, strict=True
    ):
        values = np.geomspace(lowest / 10, 10 * highest, 400)
        swept = X.loc[np.repeat(range(5), 400)].assign(**{name: np.tile(values, 5)})
        slopes = np.diff(np.log(model.predict(swept)).reshape(5, 400)) / np.diff(np.log(values))
        is_beyond = (values[1:] < lowest) | (values[:-1] > highest)
        assert slopes[:, is_beyond] == pytest.approx(exponent)
        assert 0.49 < (slopes / exponent).min() <= (slopes / exponent).max() < 10


def test_units_change_nothing():
    X, y, _ = records()
    imperial = pd.DataFrame({"Distance (ft)": X[DISTANCE] / 0.3048, "MIC (lb)": X[CHARGE] / 0.4536})
    in_inches = fitted(imperial, (y / 25.4).rename("PPV (in/s)")).predict(imperial)
    metric = X[[DISTANCE, CHARGE]]
    assert 25.4 * in_inches == pytest.approx(fitted(metric, y).predict(metric), rel=1e-4)


@pytest.mark.parametrize("name", ["Air overpressure (dB)", "Airblast dBL", "AOp"])
def test_decibels_are_logarithms_already(name):
    X, _, _ = records()
    scaled = np.log10(X[DISTANCE] / np.cbrt(X[CHARGE]))
    y = (165 - 24 * scaled + np.random.default_rng(1).normal(0, 3, 240)).rename(name)
    line, far = linregress(scaled, y), X[:3].assign(**{DISTANCE: 5_000.0})
    model = RockRegressor("linear", random_state=0).fit(X, y)
    assert model.model_.features.law.name == "cube_root_law"
    expected = line.intercept + line.slope * np.log10(5_000 / np.cbrt(far[CHARGE]))
    assert model.predict(far) == pytest.approx(expected.to_numpy(), abs=0.5)


def test_a_scaled_distance_is_a_law_alone_and_is_not_read_beside_its_parts():
    X, y, _ = records()
    scaled = pd.DataFrame({"Scaled distance": X[DISTANCE] / X[CHARGE] ** 0.5})
    alone = law_of(scaled, y)
    assert alone.name == "power_law"
    assert alone.exponents[0] == pytest.approx(law_of(X, y).exponents[0])
    assert fitted(X.join(scaled), y).predict(X.join(9 * scaled)) == pytest.approx(
        fitted(X, y).predict(X)
    )


def test_zeros_slips_and_gaps_do_not_break_the_law():
    X, y, _ = records()
    X.loc[:4, DISTANCE], X.loc[5:9, CHARGE], X.loc[10:30, CHARGE] = 0.0, -1.0, np.nan
    y[31:40], y[40:43] = 0.0, -999.0
    model, (fresh, _, median) = fitted(X, y), records(200, seed=1)
    assert model.predict(fresh) == pytest.approx(median * np.exp(0.35**2 / 2), rel=0.2)
    assert np.isfinite(model.predict_interval(X)).all()


def test_readings_below_a_limit_do_not_flatten_the_law():
    X, y, _ = records()
    limit = y.quantile(0.35)
    whole, cut = law_of(X, y), law_of(X, y.clip(lower=limit), censored=-(y < limit).to_numpy(int))
    assert cut.exponents == pytest.approx(whole.exponents, abs=0.1)
    assert cut.scatter == pytest.approx(whole.scatter, rel=0.15)


def test_standardised_columns_and_logarithms_have_no_law():
    X, y, _ = records()
    numbers = X[[DISTANCE, CHARGE]]
    assert law_of((numbers - numbers.mean()) / numbers.std(), y) is None
    assert law_of(numbers, np.log(1e3 * y).rename("log PPV")) is None


def test_an_input_leaves_the_law_if_the_rows_or_the_user_are_against_it():
    X, y, _ = records()
    backwards = (y / X[CHARGE] ** 1.5).rename(PPV)
    with pytest.warns(UserWarning, match="More MIC"):
        assert fitted(X, backwards).model_.features.law.inputs == [DISTANCE]
    assert law_of(X, y, effects={CHARGE: "unknown"}).inputs == [DISTANCE]
    assert law_of(X, y, effects={DISTANCE: "raises"}) is None


@pytest.mark.parametrize(("power", "name"), [(-0.8, "kuz_ram"), (-0.3, "free_kuz_ram")])
def test_kuz_ram_is_kuznetsovs_equation_with_a_fitted_constant(power, name):
    rng = np.random.default_rng(1)
    factor, charge, rock = rng.uniform([0.3, 20, 5], [1.2, 200, 12], (80, 3)).T
    X = pd.DataFrame({"Powder factor (kg/m3)": factor, "Charge per hole (kg)": charge})
    X["Rock factor"] = rock
    sizes = rock * factor**power * charge ** (1 / 6) * (115 / 100) ** (19 / 30)
    law = law_of(X, pd.Series(sizes * rng.lognormal(0, 0.1, 80), name="X50 (cm)"))
    assert law.name == name
    assert law.from_log(law.log_median(X.to_numpy())) == pytest.approx(sizes, rel=0.08)


def test_the_site_law_of_a_real_quarry(shared_data):
    table = pd.read_csv(shared_data / "benchmark" / "ppv_quarry.csv")
    X = table[[DISTANCE, "Charge per delay (kg)"]]
    law = RockRegressor("linear").fit(X, table[PPV], table["group"]).model_.features.law
    line = law.log_median(np.array([[1000.0, 900], [1000, 2100]])) + 1.645 * law.scatter
    assert np.exp(line) == pytest.approx([40, 75], abs=0.7)
