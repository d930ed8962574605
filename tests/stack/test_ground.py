"""The workbook in a real spreadsheet program, and the profile in a real browser."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from rockcore.ground.law_sheets import LIMITS_ROW
from rockcore.ground.site_law import BEYOND
from rockcore.ground.workbook import ROWS
from rockcore.simulate.investigation import write_investigation
from rockcore.simulate.vibration import Quarry
from tests.stack.test_report import MARKUP, opened, titles

FORMULA = '=HYPERLINK("x")'


def calculated(book, path):
    """A workbook's values, as a spreadsheet program works them out."""
    if not shutil.which("soffice"):
        pytest.skip("soffice not on PATH: run `make test-stack`")
    book.save(path)
    profile = f"-env:UserInstallation={(path.parent / 'office').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "calculated"]
    subprocess.run([*command, path.name], cwd=path.parent, check=True, timeout=300)
    sheets = load_workbook(path.parent / "calculated" / path.name, data_only=True)
    assert not [c.value for each in sheets for row in each for c in row if c.data_type == "e"]
    return sheets


def recalculated(path, typed):
    """The calculator's results after a colleague has typed in some rows."""
    book = load_workbook(path)
    sheet = book["Calculator"]
    for column, column_name in enumerate((cell.value for cell in sheet[1][: typed.shape[1]]), 1):
        for row, value in enumerate(typed[column_name].tolist(), 2):
            cell = sheet.cell(row, column)
            cell.value = None if pd.isna(value) else value
            cell.data_type = "s" if isinstance(value, str) else "n"
    rows = list(calculated(book, path)["Calculator"].values)[1:]
    results = [row[typed.shape[1] :][:4] for row in rows]
    assert not any(value for row in results[len(typed) :] for value in row)
    return pd.DataFrame(results[: len(typed)], columns=["predicted", "lower", "upper", "check"])


def simulated(form, count, seed):
    rng = np.random.default_rng(seed)
    rock = rng.integers(3, size=count)
    first, second, noise = (
        rng.uniform(1, 6, count),
        rng.uniform(2, 15, count),
        rng.normal(size=count),
    )
    rows = {"rock_type": np.array(["shale", "tuff", FORMULA])[rock]}
    if form == "linear":
        rows |= {"vp_km_s": first, "porosity_pct": second}
        strength = np.array([50, 70, 90])[rock] + 20 * first - 3 * second + 7 * noise
    else:
        rows |= {"is50_mpa": first, "porosity_pct": second}
        strength = np.array([20, 30, 40])[rock] * first**0.7 * np.exp(0.15 * noise - 0.06 * second)
    return pd.DataFrame(rows), strength


@pytest.mark.parametrize("form", ["power law", "linear"])
def test_the_workbook_predicts_as_the_model_does_with_bounds_that_hold(project, tmp_path, form):
    inputs, strength = simulated(form, 240, 0)
    inputs.assign(ucs_mpa=strength).to_csv("simulated.csv", index=False)
    project.train("simulated.csv", target="ucs_mpa", name="u", families=["equation"], repeats=2)
    equation = project.equation("u", out=tmp_path / "equation.xlsx")
    assert (equation.form, len(equation.terms)) == (form, 2)

    fresh, measured = simulated(form, ROWS - 10, 1)
    odd = [[" Tuff", 3, 8], ["tuff", 9, 8], ["coal", 3, 8], ["tuff", None, 8], ["tuff", 0.1, 8]]
    typed = pd.concat([fresh, pd.DataFrame(odd, columns=fresh.columns)], ignore_index=True)
    found = recalculated(tmp_path / "equation.xlsx", typed)

    model = project.champion("u").model
    member = next(each for each in model.members if each.family == "equation")
    compared = found["predicted"].notna() & (typed.iloc[:, 1] < 9)
    expected = member.predict(model.features.encode(typed[compared]))
    assert found["predicted"][compared].tolist() == pytest.approx(expected, rel=1e-6)
    usual = found[: len(fresh)]
    assert 0.85 < ((usual["lower"] < measured) & (measured < usual["upper"])).mean() < 0.95
    assert (found["lower"].dropna() > 0).all()
    assert found["check"][len(fresh) :].tolist() == [
        "in range",
        "outside the range",
        "type not fitted",
        "an input is missing or not above 0",
        "outside the range" if form == "linear" else "weak bed: below the range",
    ]
    widths = (found["upper"] - found["lower"]) / found["predicted"]
    assert widths[len(fresh) + 2] > 1.5 * widths[len(fresh)]


def test_the_page_draws_any_hole_with_its_strata_tests_and_doubts(
    project, rockcore, browser, screenshots
):
    ags = write_investigation("simulated.ags", holes=10)
    ags.write_text(ags.read_text().replace("BH02", MARKUP.replace('"', '""')))
    project.train(ags, target="ucs_mpa", name="ucs", families=["equation"], repeats=5)
    profile = rockcore("predict ucs simulated.ags --table point_loads --report profile.html").rows
    page = opened(browser, "profile.html")
    assert {"Down the hole", "Measured, by stratum", "Inferred, by stratum"} <= titles(page)
    assert sorted(page.locator(".choice option").all_inner_texts()) == sorted(set(profile["hole"]))
    page.screenshot(path=screenshots / "profile.png", full_page=True)

    page.select_option(".choice", label=MARKUP)
    own = profile[profile["hole"] == MARKUP]
    drawn = page.evaluate("document.querySelector('.plot').data.map(t => [t.name, t.x, t.text])")
    assert drawn[0][2] == ["", "sandstone", "mudstone", "sandstone", "dolerite"]
    by_name = {name: values for name, values, _ in drawn}
    outside = own["predicted"][~own["in_domain"]].tolist()
    assert by_name["out of domain"] == pytest.approx(outside, rel=1e-5)
    assert by_name["measured"] == own["ucs_mpa"].dropna().tolist()
    assert "Measured, by rock type" in titles(opened(browser, project.report("ucs")))


@pytest.mark.parametrize(("target", "limit"), [("PPV", 7.5), ("Air overpressure", 117)])
def test_a_site_laws_workbook_follows_a_limit_that_is_typed_in(project, tmp_path, target, limit):
    Quarry().readings(40).rename(columns={"MIC (kg)": "=MIC (kg)"}).to_csv("simulated.csv")
    project.train("simulated.csv", target=target, name="law", families="linear", repeats=2)
    project.equation("law", out=(path := tmp_path / "law.xlsx"))
    book = load_workbook(path)
    book["Largest charge"].cell(LIMITS_ROW, 2, limit)
    book["Calculator"]["B2"], book["Calculator"]["C2"] = 400, 60
    sheets, law = calculated(book, path), project.equation("law", limits=limit).law

    table = list(sheets["Largest charge"].values)[LIMITS_ROW + 2 :][: len(law.charges)]
    assert [(distance, kg, check != BEYOND) for distance, kg, check, *_ in table] == [
        (each.distance, pytest.approx(each.charge), each.in_records) for each in law.charges
    ]
    readings = np.array(list(sheets["Readings"].values)[1:])
    for column, k in ((4, law.k), (5, law.k_95)):
        assert readings[:, column] == pytest.approx(law.line(k, readings[:, :2]))
    median, _, line_95 = (cell.value for cell in sheets["Calculator"][2][3:6])
    expected = [law.line(k, np.array([400, 60])) for k in (law.k, law.k_95)]
    assert [median, line_95] == pytest.approx(expected)
