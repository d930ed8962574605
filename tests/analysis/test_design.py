"""Measuring a control's effect, finding what is tied to it, and the search for its safe range."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from rockcore.analysis.design.effects import why_unmeasured
from rockcore.analysis.design.measurement import measure
from rockcore.analysis.design.search import safe_ranges
from rockcore.analysis.design.ties import followers_of
from rockcore.columns.catalogue import meanings_by_name

NOTHING = pd.DataFrame(index=range(300))


def test_with_no_conditions_the_effect_is_that_of_least_squares():
    charge, noise = np.random.default_rng(0).normal(size=(2, 300))
    found = measure(NOTHING, charge, 0.4 * charge + noise, np.arange(300))
    oracle = stats.linregress(charge, 0.4 * charge + noise)
    assert found.slope == pytest.approx(oracle.slope)
    assert found.standard_error == pytest.approx(oracle.stderr, rel=0.15)


def test_many_readings_of_few_blasts_count_as_few():
    blast, shown = np.arange(10).repeat(30), 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        charge, shared = rng.normal(size=(2, 10))[:, blast]
        found = measure(NOTHING, charge, shared + 0.3 * rng.normal(size=300), blast)
        shown += not why_unmeasured(found, 0)
    assert shown <= 2


@pytest.mark.parametrize(
    ("choice", "effect", "is_recorded", "why"),
    [
        (1.0, 1.0, True, ""),
        (0.0, 1.0, True, "set by the other inputs"),
        (1.0, 0.0, True, "varied too little"),
        (0.3, 1.0, False, "contradict its known sign"),
    ],
)
def test_a_crew_that_charges_hard_rock_more(choice, effect, is_recorded, why):
    hardness, free, noise = np.random.default_rng(1).normal(size=(3, 300))
    charge = np.exp(hardness) + choice * free
    overbreak = effect * charge - 2 * np.exp(hardness) + noise
    conditions = pd.DataFrame({"hardness": hardness}) if is_recorded else NOTHING
    found = measure(conditions, charge, overbreak, np.arange(300))
    assert why in (said := why_unmeasured(found, 1))
    assert bool(said) == bool(why)
    assert why or found.slope == pytest.approx(effect, abs=0.2)


def tied(control, **columns):
    rng = np.random.default_rng(2)
    rows = pd.DataFrame({"MIC": rng.uniform(20, 200, 80), "Distance": rng.uniform(99, 900, 80)})
    rows = rows.assign(**columns).round(1)
    return followers_of(control, rows, meanings_by_name(["PPV", *rows]))


@pytest.mark.parametrize("name", ["Scaled distance", "Xyz"])
def test_a_scaled_distance_follows_the_charge_despite_rounding_and_a_typo(name):
    def scaled(rows):
        return (rows["Distance"] / np.cbrt(rows["MIC"])).mask(rows.index == 5, 999)

    (follower,), why = tied("MIC", **{name: scaled, "Burden": np.linspace(2, 4, 80)})
    assert (follower.name, why) == (name, "")
    assert follower.powers == pytest.approx({"MIC": -1 / 3, "Distance": 1}, abs=0.005)


def test_what_cannot_be_made_to_follow_is_refused():
    assert tied("MIC") == ([], "")
    assert "not by a formula" in tied("MIC", **{"Scaled distance": np.linspace(9, 90, 80)})[1]
    assert (
        "which would follow" in tied("SD", SD=lambda rows: rows["Distance"] / rows["MIC"] ** 0.5)[1]
    )


def test_ends_are_those_of_a_root_finder_rounded_inward():
    rng = np.random.default_rng(3)
    centres, widths = 10 ** rng.uniform(-2, 4, 200), rng.uniform(0.15, 1.0, 200)

    def chances(rows, values):
        place = np.log(values / centres[rows])
        return special.ndtr(np.column_stack([place - widths[rows], -place - widths[rows]]) / 0.1)

    found = safe_ranges(chances, centres / 30, centres * 40, np.array([1, -1]), 0.05)
    for row, (least, most) in enumerate(found.ends):

        def excess(value, row=row):
            return chances(np.array([row]), np.array([value])).sum() - 0.05

        if excess(centre := centres[row]) > 0:
            assert np.isnan(most)
        elif widths[row] > 0.21:  # a range that is narrower than the last digit may be missed
            assert 1 <= least / optimize.brentq(excess, centre / 30, centre) < 1.011
            assert 1 <= optimize.brentq(excess, centre, centre * 40) / most < 1.011
            assert float(f"{most:.3g}") == most


def test_a_dip_in_a_model_that_ignores_the_sign_is_not_taken_for_safety():
    def chances(_, values):
        return np.where((values < 30) | (values > 60), 0.04 - values / 1e4, 0.5)[:, None]

    found = safe_ranges(chances, np.array([10.0]), np.array([100.0]), np.array([1]), 0.05)
    assert found.ends.tolist() == [[10, 29.9]]
    assert found.is_open.tolist() == [[True, False]]
