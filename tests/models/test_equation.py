import numpy as np
import pandas as pd
import pytest

from rockcore import RockRegressor
from rockcore.learn.recipe import fit_family, fit_recipe, prepare
from rockcore.learn.settings import Recipe
from rockcore.models.solvers.equation_fitting import UnscaledRows, fit_equation


def rows_of(numbers, y, rock=None, groups=None):
    rocks = np.empty((len(y), 0)) if rock is None else np.eye(rock.max() + 1)[rock]
    groups = np.arange(len(y)) if groups is None else groups
    return UnscaledRows(np.nan_to_num(numbers, nan=3.0), np.isnan(numbers), rocks, y, groups)


def drawn(seed, count=200):
    rng = np.random.default_rng(seed)
    return rng.lognormal(1, 0.6, (count, 5)), rng.normal(size=count)


@pytest.mark.parametrize(
    ("form", "columns", "law"),
    [
        ("proportional", [1], lambda x, noise: 18 * x[:, 1] * np.exp(0.2 * noise)),
        ("power law", [2, 0], lambda x, e: 9 * x[:, 2] ** 1.5 / x[:, 0] ** 0.4 * np.exp(0.2 * e)),
        ("linear", [3, 4], lambda x, noise: 5 + 8 * x[:, 3] - 4 * x[:, 4] + 3 * noise),
        ("exponential", [0], lambda x, noise: 200 * np.exp(0.1 * noise - 0.3 * x[:, 0])),
        ("constant", [], lambda x, noise: noise),
    ],
)
def test_it_finds_the_form_and_no_more_inputs_than_the_law_has(form, columns, law):
    found = [fit_equation(rows_of(x, law(x, noise))).equation for x, noise in map(drawn, range(10))]
    right = [each.form == form and each.columns.tolist() == columns for each in found]
    assert sum(right) >= 8


def test_coefficients_and_their_errors_are_those_of_least_squares_on_measured_rows():
    from scipy.stats import linregress

    x, noise = drawn(0)
    y = 9 * x[:, 0] ** 0.6 * np.exp(0.2 * noise)
    x[:60, 0] = np.nan
    fitted = fit_equation(rows_of(x, y))
    line = linregress(np.log(x[60:, 0]), np.log(y[60:]))
    assert fitted.used.sum() == 140
    assert fitted.equation.slopes == pytest.approx([line.slope])
    assert fitted.equation.level == pytest.approx(line.intercept + fitted.scatter**2 / 2, abs=1e-3)
    errors = np.diag(fitted.covariance) ** 0.5
    assert errors == pytest.approx([line.intercept_stderr, line.stderr])


def test_each_rock_has_its_factor_and_a_rare_one_is_drawn_toward_the_others():
    x, noise = drawn(1, 241)
    rock = np.append(np.arange(240) % 4, 4)
    y = np.array([11, 16, 13, 20, 40])[rock] * x[:, 0] * np.exp(0.3 * np.append(noise[:-1], 0))
    equation = fit_equation(rows_of(x, y, rock)).equation
    factors = np.exp(equation.level + equation.offsets)
    assert factors[:4] == pytest.approx(np.array([11, 16, 13, 20]) * np.exp(0.045), rel=0.1)
    assert 22 < factors[4] < 38


def test_limits_widen_when_specimens_of_a_hole_err_together():
    x, noise = drawn(2)
    holes = np.arange(200) // 10
    y = 18 * x[:, 0] * np.exp(0.3 * noise[holes])
    apart, together = (fit_equation(rows_of(x[:, :1], y, groups=each)) for each in (None, holes))
    assert together.covariance[0, 0] == pytest.approx(10 * apart.covariance[0, 0])


def pairs(count=120):
    """Cores whose strength hardly follows Is50, as where the weak beds gave none."""
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(
        {"Is50 (kPa)": rng.uniform(1000, 6000, count), "rock_type": ["a", "b"] * (count // 2)}
    )
    return inputs, (35 + 0.004 * inputs["Is50 (kPa)"] + rng.normal(0, 6, count)).rename("UCS (MPa)")


@pytest.mark.parametrize("scaler", ["zscore", "robust"])
def test_correlations_join_the_blend_in_the_columns_own_units(scaler):
    (inputs, y), recipe = pairs(), Recipe(families=["linear"], scaler=scaler)
    training = prepare(inputs, y.to_numpy(), np.arange(120), recipe, 0, target=y.name)
    _, fitted, failed = fit_recipe(training, recipe)
    assert ([*fitted], failed) == (["mean", "linear", "textbook_factor", "site_factor"], {})
    is50 = inputs["Is50 (kPa)"] / 1000
    assert fitted["textbook_factor"].member.predict(training.x) == pytest.approx(24 * is50)
    own = inputs["rock_type"] == "a"
    slope = np.linalg.lstsq(is50[own].to_frame(), y[own])[0]
    predicted = fitted["site_factor"].member.predict(training.x[own])
    assert predicted == pytest.approx(slope * is50[own], rel=0.005)


def test_weak_beds_show_though_no_core_came_from_them():
    inputs, y = pairs()
    named, unnamed = (
        RockRegressor(["linear", "equation"], random_state=0).fit(inputs, each)
        for each in (y, y.to_numpy())
    )
    weak = pd.DataFrame({"Is50 (kPa)": [0, 100, 300, 3000], "rock_type": "a"})
    assessed = named.assess(weak)
    assert unnamed.predict(weak).min() > 30
    assert assessed["predicted"][:3].is_monotonic_increasing
    assert assessed["predicted"][2] < 10
    assert assessed["predicted"][3] == pytest.approx(unnamed.predict(weak)[3], rel=0.01)
    assert (assessed["lower"] > 0).all()
    assert assessed["in_domain"].tolist() == [False, False, False, True]


def test_the_rate_factor_recovers_its_law_and_survives_an_input_that_never_varies():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"static": rng.uniform(20, 200, 60), "rate": rng.uniform(10, 300, 60)})
    y = (inputs["static"] * (1.1 + 0.04 * inputs["rate"] ** 0.5)).to_numpy()
    recipe = Recipe(rate_factor={"static_strength": "static", "strain_rate": "rate"})
    trainings = [
        prepare(each, y, np.arange(60), recipe, 0) for each in (inputs, inputs.assign(static=50))
    ]
    exact, flat = fit_family("rate_factor", trainings, recipe)
    assert exact.out_of_fold == pytest.approx(y)
    assert flat.member.predict(trainings[1].x) == pytest.approx(y.mean())


def test_on_real_impact_tests_the_blend_is_as_good_as_the_rate_factor(shared_data, project):
    run = project.train(
        shared_data / "benchmark/shpb.csv", preset="dynamic-strength", target="strength_mpa",
        group="group", ignore=["fold"], families=["linear", "elm"], repeats=5,
    )  # fmt: skip
    rmse = run.leaderboard.set_index("family")["rmse"]
    assert rmse["blend"] < 1.15 * rmse["rate_factor"]
    assert any(note.startswith("rate_factor is static strength") for note in run.notes)
