"""Known signs are obeyed exactly, whatever the rows show and whatever the other inputs are."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from rockcore import RockRegressor
from rockcore.columns.derived import direction_in, with_derived
from rockcore.common.errors import BadInput
from rockcore.common.packing import pack, unpack
from rockcore.learn.recipe import fit_recipe, prepare
from rockcore.learn.settings import Recipe
from rockcore.learn.signs import Sign, contradicted
from rockcore.models.solvers.ridge import fit_ridge
from rockcore.simulate import lab

SIGNS = {"a": 1, "b": -1}


def wavy_table(rows, seed, gaps=0.0):
    """The signed inputs go both ways, and the others are correlated with them."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=rows), rng.lognormal(size=rows)
    table = pd.DataFrame({"a": a, "b": b, "c": rng.normal(a, 0.5), "d": rng.integers(3, size=rows)})
    table["kind"] = np.where(rng.normal(a) > 0, "hard", "soft")
    y = 20 + 2 * np.sin(3 * a) + a * table.c - 4 * table.c + 3 * a + np.cos(2 * b) * table.d
    return table.mask(rng.random(table.shape) < gaps), y + rng.normal(size=rows)


def steps(predict, rows, name, values):
    """How each row's prediction changes from one value of an input to the next."""
    swept = rows.loc[rows.index.repeat(len(values))].assign(**{name: np.tile(values, len(rows))})
    return np.diff(predict(swept).reshape(len(rows), len(values), -1), axis=1)


def assert_obeyed(predict, rows, signs):
    inside = np.linspace(-4, 6, 60)
    values = np.concatenate([[-1e6, -100, -10], inside, [10, 100, 1e6]])
    for name, direction in signs.items():
        assert (direction * steps(predict, rows, name, values)).min() >= -1e-9


@pytest.mark.filterwarnings("ignore:More . is known")
@pytest.mark.parametrize(
    "family",
    ["linear", "equation", "random_forest", "extra_trees", "boosting", "gaussian_process", "elm"],
)
@pytest.mark.parametrize("seed", range(2))
def test_every_family_is_monotone_inside_and_beyond_the_data(family, seed):
    X, y = wavy_table(160, seed, gaps=0.25 * seed)
    recipe = Recipe(families=[family], effects={"a": "raises", "b": "lowers"}, effort="quick")
    training = prepare(X, y.to_numpy(), np.arange(160) // 2, recipe, seed)
    member = fit_recipe(training, recipe)[1][family].member
    others = wavy_table(40, 9, gaps=0.2)[0]
    others["c"] *= np.resize([1, 1, 5], 40)
    assert_obeyed(lambda rows: member.predict(training.features.encode(rows)), others, SIGNS)


@pytest.mark.filterwarnings("ignore:More . is known")
@pytest.mark.parametrize("scaler", ["zscore", "minmax"])
def test_the_stored_blend_and_its_quantiles_are_monotone(scaler):
    X, y = wavy_table(150, 3, gaps=0.1)
    model = RockRegressor(scaler=scaler, random_state=0, monotonic_cst=SIGNS).fit(X, y)
    model.model_ = unpack(pack(model.model_))
    others = wavy_table(30, 4, gaps=0.2)[0]
    assert_obeyed(model.predict, others, SIGNS)
    assert_obeyed(lambda rows: model.predict_quantiles(rows, [0.05, 0.5, 0.95]), others, SIGNS)


@pytest.mark.filterwarnings("ignore:More .* is known")
@pytest.mark.parametrize("direction", [1, -1])
def test_the_ceiling_and_the_factors_on_is50_keep_its_sign(direction):
    cores = lab.cores(120)
    X, signs = cores[["rock_type", "porosity_pct", "is50_mpa"]], {"is50_mpa": direction}
    model = RockRegressor(effort="quick", random_state=0, monotonic_cst=signs).fit(X, cores.ucs_mpa)
    assert_obeyed(model.predict, X[:30], signs)


def test_drilling_indices_do_not_undo_the_sign_of_a_channel():
    rng, rate = np.random.default_rng(0), "penetration_rate_m_min"
    channels = [rate, "percussion_pressure_bar", "feed_pressure_bar", "depth_m"]
    logs = pd.DataFrame(rng.uniform([1, 120, 50, 0.5], [4, 180, 90, 5], (200, 4)), columns=channels)
    y = (logs[channels[1]] / logs[rate] + 20 * np.sin(5 * logs[rate])).to_numpy()
    recipe = Recipe(families=["extra_trees"], effects={rate: "lowers"})
    model = fit_recipe(prepare(logs, y, np.arange(200), recipe, 0, logs), recipe)[0]
    assert model.features.indices
    assert_obeyed(model.predict, logs[:20], {rate: -1})


def test_a_true_sign_costs_no_accuracy_where_inputs_interact():
    rng = np.random.default_rng(0)
    x = rng.random((1_200, 4))
    y = (0.5 + x[:, 0]) * (1 + x[:, 2]) - x[:, 1] * x[:, 3] + rng.normal(0, 0.2, len(x))
    errors = []
    for signs in (None, [1, -1, 0, 0]):
        model = RockRegressor(random_state=0, monotonic_cst=signs).fit(x[:200], y[:200])
        errors.append(np.std(model.predict(x[200:]) - y[200:]))
    assert errors[1] < 1.02 * errors[0]


def confounded(rows=200, seed=0):
    """Hard rock gets more explosive and breaks less. More explosive alone breaks more."""
    rng = np.random.default_rng(seed)
    hardness = rng.normal(size=rows)
    kg = 200 + 30 * hardness + rng.normal(0, 10, rows)
    X = pd.DataFrame({"explosives_kg": kg, "area_m2": rng.normal(60, 5, rows)})
    y = pd.Series(8 + 0.03 * (kg - 200) - 2 * hardness + rng.normal(0, 0.5, rows))
    return X, y.rename("overbreak_m3"), hardness


def test_a_sign_of_the_catalogue_gives_way_to_records_that_contradict_it():
    X, y, hardness = confounded()
    with pytest.warns(UserWarning, match="More explosives_kg is known to raise overbreak_m3"):
        model = RockRegressor(effort="quick", random_state=0).fit(X, y)
    assert model.model_.features.signs == {"explosives_kg": Sign(1, "catalogue", True)}
    assert steps(model.predict, X[:9], "explosives_kg", [160, 240]).max() < -1

    recorded = X.assign(hardness=hardness)
    model.fit(recorded, y)
    assert model.model_.features.directions == {"explosives_kg": 1}
    assert steps(model.predict, recorded[:9], "explosives_kg", [160, 240]).min() > 1


def test_a_sign_of_the_users_is_obeyed_though_it_is_contradicted():
    X, y, _ = confounded()
    model = RockRegressor(effort="quick", random_state=0, monotonic_cst={"explosives_kg": 1})
    with pytest.warns(UserWarning, match="keep to the stated sign"):
        model.fit(X, y)
    assert model.model_.features.signs == {"explosives_kg": Sign(1, "user", True)}
    assert steps(model.predict, X[:9], "explosives_kg", np.linspace(0, 400, 50)).min() >= -1e-9


def test_a_signed_input_may_be_constant():
    X, y, _ = confounded()
    model = RockRegressor(effort="quick", random_state=0).fit(X.assign(explosives_kg=200.0), y)
    assert not steps(model.predict, X[:3], "explosives_kg", [100, 300]).any()


def test_zero_says_that_no_sign_is_known():
    X, y, _ = confounded()
    named = RockRegressor(effort="quick", random_state=0, monotonic_cst=[0, 0]).fit(X, y)
    plain = RockRegressor(effort="quick", random_state=0).fit(X, y.to_numpy())
    assert (named.predict(X) == plain.predict(X)).all()


def test_two_inputs_that_stand_in_for_one_cause_do_not_excuse_each_other():
    X, y, _ = confounded()
    X["powder_factor_kg_m3"] = X.explosives_kg / np.random.default_rng(0).normal(200, 1, len(X))
    training = prepare(X, y.to_numpy(), np.arange(len(X)), Recipe(), 0, target=y.name)
    assert [sign.is_contradicted for sign in training.features.signs.values()] == [True, True]


def test_chance_between_groups_seldom_contradicts_a_sign():
    rng, groups, found = np.random.default_rng(0), np.arange(240) // 20, 0
    for _ in range(200):
        x, y = (rng.normal(size=(12, 2))[groups] + rng.normal(0, 0.3, (240, 2)) for _ in "xy")
        found += contradicted(x, y[:, 0], groups, np.array([1, 0]))[0]
    assert found <= 4


@pytest.mark.parametrize(
    ("signs", "message"),
    [
        ({"aa": 1}, "'aa'"),
        ({"a": 2}, "Give 1, -1 or 0"),
        ({"a": "raises"}, "Give 1, -1 or 0"),
        ({"kind": 1}, "holds text"),
        ([1, -1], "X has 5 inputs"),
        ("a", "X has 5 inputs"),
    ],
)
def test_a_bad_monotonic_cst_is_refused(signs, message):
    with pytest.raises(BadInput, match=message):
        RockRegressor(monotonic_cst=signs).fit(*wavy_table(20, 0))


def test_names_need_a_named_table():
    with pytest.raises(BadInput, match="X has no names"):
        RockRegressor(monotonic_cst={"x0": 1}).fit(np.eye(9), np.arange(9.0))


@given(st.integers(0, 1_000))
def test_signed_ridge_agrees_with_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    x, y, folds = rng.normal(size=(30, 5)), rng.normal(size=30), np.arange(30) % 3
    directions = np.append(rng.integers(-1, 2, 4), 1)
    signs = np.append(directions, 0)
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)

    def oracle(rows):
        design = np.vstack([np.column_stack([x, np.ones(30)])[rows], np.sqrt(2) * np.eye(5, 6)])
        return lsq_linear(design, np.append(y[rows], np.zeros(5)), bounds, method="bvls").x

    ridge, without = fit_ridge(x, y, folds, 2.0, directions), oracle(folds != 0)
    assert [*ridge.weights, ridge.intercept] == pytest.approx(oracle(folds >= 0), abs=1e-7)
    assert ridge.out_of_fold[::3] == pytest.approx(x[::3] @ without[:5] + without[5], abs=1e-7)


FORMULAS = st.recursive(
    st.sampled_from(["q", "r", "2", "0.5"]),
    lambda terms: (
        st.builds("({} {} {})".format, terms, st.sampled_from("+-*/^"), terms)
        | st.builds("(-{})".format, terms)
    ),
    max_leaves=5,
).filter(lambda text: "q" in text)


@given(FORMULAS)
def test_a_formula_moves_the_way_that_it_is_said_to(text):
    formulas = {"inner": text, "outer": "3 - inner"}
    grid = pd.DataFrame({"q": np.tile(np.geomspace(0.1, 9, 20), 2), "r": np.repeat([0.3, 4], 20)})
    values = with_derived(grid, formulas, "grid")["outer"].to_numpy().reshape(2, 20)
    assert not (direction_in("outer", "q", formulas) * np.diff(values) < -1e-9).any()
