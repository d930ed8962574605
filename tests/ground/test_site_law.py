"""The site law that `equation` prints, against the simulated quarry's own."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from scipy import stats

from rockcore import Project
from rockcore.common.errors import BadInput
from rockcore.ground.site_law import SiteLaw
from rockcore.learn.laws import Laws, Readings
from rockcore.simulate.vibration import Quarry

QUARRY, QUICK = Quarry(), {"families": "linear", "repeats": 5}
READINGS = QUARRY.readings(240)
DISTANCE, CHARGE, PPV = "Distance (m)", "MIC (kg)", "PPV (mm/s)"
QUARRY_FILE = Path(__file__).parents[3] / "shared/data/benchmark/ppv_quarry.csv"


def trained(project, rows, target=PPV, name="law", folder="."):
    rows.to_csv(path := Path(folder, "simulated.csv"), index=False)
    project.train(path, target=target, name=name, **QUICK)
    return project


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quarry")
    project = trained(Project(folder / "store", workers=1), READINGS, folder=folder)
    return trained(project, READINGS, "Air overpressure (dB)", "air", folder)


def test_the_law_is_that_of_least_squares_and_its_line_is_passed_once_in_twenty(site):
    equation = site.equation("law")
    law, scaled = equation.law, READINGS[DISTANCE] / READINGS[CHARGE] ** 0.5
    fit = stats.linregress(np.log(scaled), np.log(READINGS[PPV]))
    assert (law.k, law.exponents[0]) == pytest.approx((np.exp(fit.intercept), fit.slope))
    assert f"95% line: PPV = {law.k_95:.0f} × (Distance / √MIC)^{fit.slope:.4g}" in str(equation)
    new = QUARRY.readings(4000, seed=1)
    line = law.line(law.k_95, new[[DISTANCE, CHARGE]].to_numpy())
    assert (new[PPV] > line).mean() == pytest.approx(0.05, abs=0.015)
    assert "simulated records" in str(equation) and not equation.warnings


def test_the_largest_charges_are_the_true_ones_and_those_beyond_the_records_are_marked(site):
    equation = site.equation("law", limits=[12.5, 5])
    table = pd.DataFrame(equation.to_dict()["law"]["charges"])
    true_kg = QUARRY.largest_charge_kg(table["distance"], table["limit"].to_numpy())
    assert table["charge"].to_numpy() == pytest.approx(true_kg, rel=0.1)
    at_largest = equation.law.line(equation.law.k_95, table[["distance", "charge"]].to_numpy())
    assert (at_largest <= table["limit"]).all()
    within = table[table["in_records"]]
    assert within["charge"].between(*READINGS[CHARGE].agg(["min", "max"])).all()
    assert within["distance"].between(*READINGS[DISTANCE].agg(["min", "max"])).all()
    assert 0 < len(within) < len(table)
    assert str(equation).count("*") == 1 + len(table) - len(within)


def test_a_table_from_ten_blasts_is_passed_no_more_often_than_it_says():
    inputs, chances = [DISTANCE, CHARGE], []
    for seed in range(100):
        rows = QUARRY.readings(10, seed)
        numbers, blasts = rows[inputs].to_numpy(), pd.factorize(rows["Blast"])[0]
        readings = Readings.of(inputs, numbers, rows[PPV].to_numpy(), blasts, PPV)
        law = SiteLaw.of(readings.choose(Laws.of(PPV, inputs, {}).forms), "", PPV, "", numbers)
        table = law.with_charges([2, 5]).charges if law.has_distance_and_charge else []
        within = (each for each in table if each.in_records)
        chances += [QUARRY.chance_above(each.distance, each.charge, each.limit) for each in within]
    assert 0.03 < np.mean(chances) < 0.07


def test_the_table_agrees_with_solve(site):
    table = pd.DataFrame(site.equation("law", limits=5).to_dict()["law"]["charges"])
    table = table[table["in_records"]]
    rows = pd.DataFrame({"Distance to house (m)": table["distance"], "House": "Mill House"})
    solved = site.solve(rows, CHARGE, "law<5")
    assert solved["at_most"].to_numpy() == pytest.approx(table["charge"], rel=0.2)


def test_an_overpressure_falls_by_decibels_with_the_cube_root(site):
    equation = site.equation("air", limits=115)
    assert "× log10(Distance / ∛MIC)" in equation.formula
    for each in equation.law.charges:
        true_95_db = QUARRY.median_db(each.distance, each.charge) + 1.645 * QUARRY.air_scatter_db
        assert true_95_db == pytest.approx(115, abs=0.6)


def test_other_units_give_the_same_charges(project, site):
    rows = READINGS[["Blast"]].assign(
        **{
            "Dist. to house (ft)": READINGS[DISTANCE] / 0.3048,
            "lbs/delay": READINGS[CHARGE] / 0.45359237,
            "PVS (in/s)": READINGS[PPV] / 25.4,
        }
    )
    metric = site.equation("law").law
    for each in trained(project, rows, "PVS").equation("law", limits=0.25).law.charges:
        numbers = np.array([[each.distance * 0.3048, each.charge * 0.45359237]])
        assert metric.line(metric.k_95, numbers) == pytest.approx(0.25 * 25.4, rel=0.01)


def test_a_house_that_shakes_more_than_the_line_allows_is_named(project, site):
    rows = READINGS[:240].copy()
    rows.loc[rows["Monitor"] == "Hill Farm", PPV] *= 2.5
    assert re.findall(r"At (.*?),.* not safe", str(trained(project, rows).equation("law"))) == [
        "Hill Farm"
    ]
    assert "not safe" not in str(site.equation("law"))


def test_the_report_has_the_chart_and_the_table(site, tmp_path):
    page = site.report("law", out=tmp_path / "law.html").read_text()
    law = site.equation("law").law
    assert all(text in page for text in ("Readings and the law", law.table_title, "Hill Farm"))
    assert f"95% line: {law.formula(law.k_95)}" in page


@pytest.mark.parametrize("limits", [0, [5, -1], float("nan"), "5", list(range(1, 20))])
def test_a_limit_is_a_positive_number(site, limits):
    with pytest.raises(BadInput, match="each a number above 0"):
        site.equation("law", limits=limits)


def test_records_against_the_known_sign_give_a_warning_and_no_table(project):
    rows = READINGS.assign(**{PPV: READINGS[PPV] * (60 / READINGS[CHARGE]) ** 1.5})
    equation = trained(project, rows[["Blast", DISTANCE, CHARGE, PPV]]).equation("law", limits=5)
    assert (equation.law.inputs, equation.law.charges) == ([DISTANCE], [])
    assert str(equation).splitlines()[2].startswith("The records cannot show the effect of MIC")


def test_an_equation_that_is_no_law_has_the_warning_too_and_takes_no_limit(project):
    hardness, choice, noise = np.random.default_rng(0).normal(size=(3, 150))
    charge_kg = 300 + 40 * hardness + 5 * choice
    rows = pd.DataFrame({"Charge (kg)": charge_kg, "Overbreak (m3)": 20 - 4 * hardness + noise})
    equation = trained(project, rows, "Overbreak").equation("law", out="equation.xlsx")
    (warning,) = equation.warnings
    assert str(equation).splitlines()[1] == warning
    assert all(warning in chain(*sheet.values) for sheet in load_workbook("equation.xlsx"))
    with pytest.raises(BadInput, match="follows no law"):
        project.equation("law", limits=5)


def test_kuz_ram_is_printed_with_its_published_exponents(project):
    rng = np.random.default_rng(0)
    factor, charge = rng.uniform(0.3, 1, 60), rng.uniform(40, 200, 60)
    size = 7 * factor**-0.8 * charge ** (1 / 6) * rng.lognormal(0, 0.1, 60)
    rows = pd.DataFrame({"Pf": factor, "Charge per hole (kg)": charge, "X50 (cm)": size})
    equation = trained(project, rows, "X50").equation("law")
    assert equation.formula.endswith("× Pf^-0.8 × [Charge per hole]^0.1667")
    assert (equation.form, equation.law.k) == ("Kuz-Ram", pytest.approx(7, rel=0.05))


@pytest.mark.skipif(not QUARRY_FILE.exists(), reason="the shared data are not at hand")
def test_a_real_quarrys_line_is_that_of_a_spreadsheet(project):
    law = trained(project, pd.read_csv(QUARRY_FILE).iloc[:, 2:]).equation("law").law
    line = law.line(law.k_95, np.array([[1000, 900], [1000, 2100]]))
    assert line == pytest.approx([40, 75], rel=0.06)
