"""Rows with two columns swapped, or a column in another unit, in a study's first file or later."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

from rockcore import BadInput
from rockcore.columns.fillers import without_fillers
from rockcore.columns.slips import find_slips
from rockcore.common import schema
from rockcore.read.tabular.table import read_table
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.web.service import create_service
from tests.study.examples import CASES
from tests.web.test_pages import send, text

QUICK = {"name": "s", "families": "linear", "repeats": 5}
SWAPPED, TWO_UNITS = CASES / "scores/swapped-columns.csv", CASES / "scores/two-units.csv"
CORES = lab.cores(150).dropna().reset_index(drop=True)


def slips_of(rows):
    found = find_slips(rows, schema.own_columns(rows))
    return [(slip.columns, slip.factor, np.flatnonzero(slip.rows).tolist()) for slip in found]


@pytest.mark.parametrize("first", [50, 90, len(CORES) - 1])
@pytest.mark.parametrize(
    ("column", "factor"),
    [
        ("bulk_density_g_cm3", 1e3),
        ("bulk_density_g_cm3", 62.43),
        ("vp_m_s", 1e-3),
        ("ucs_mpa", 1e3),
    ],
)
def test_the_rows_in_another_unit_are_found_exactly(column, factor, first):
    rows = CORES.copy()
    rows.loc[first:, column] *= factor
    assert slips_of(rows) == [((column,), pytest.approx(factor), [*range(first, len(rows))])]


@pytest.mark.parametrize("count", [3, 14, 50])
def test_swapped_rows_are_found_exactly_under_column_names_that_mean_nothing(count):
    rng = np.random.default_rng(count)
    charge, distance = rng.uniform(20, 200, 160), rng.uniform(150, 600, 160)
    ppv = 1140 * (distance / charge**0.5) ** -1.6 * rng.lognormal(0, 0.3, 160)
    rows, wrong = pd.DataFrame({"a": charge, "b": distance, "c": ppv}), rng.permutation(160)[:count]
    assert slips_of(rows) == []
    rows.loc[wrong, ["b", "c"]] = rows.loc[wrong, ["c", "b"]].to_numpy()
    assert slips_of(rows) == [(("b", "c"), None, sorted(wrong))]


@pytest.mark.parametrize("seed", range(5, 15))
def test_simulated_tables_have_no_slips(seed):
    new_rock = pd.concat([lab.cores(100, seed), lab.cores(20, seed + 50, new_rock=True)])
    for rows in (
        lab.cores(20, seed),
        new_rock,
        lab.rotary_drilling(seed=seed),
        lab.dynamic_tests(seed=seed),
    ):
        assert slips_of(rows) == []


def test_real_tables_have_no_slips(shared_data):
    folders = ("benchmark", "classes", "sites", "drives", "blasting")
    for path in (path for folder in folders for path in (shared_data / folder).glob("*.csv")):
        rows = without_fillers(read_table(path.name, path.read_bytes(), None).rows)[0]
        assert slips_of(rows) == [], path.name


def test_a_first_file_with_slips_starts_no_study_unless_it_is_trusted(project):
    swapped = r"columns\.csv, lines 122 to 135: Distance \(m\) and PPV \(mm/s\) seem to be swapped"
    with pytest.raises(BadInput, match=swapped):
        project.train(SWAPPED, target="PPV", **QUICK)

    named = r'two-units\.csv, lines 92 to 121: Density is about 1,000 times .*trust=\["Density"\]'
    with pytest.raises(BadInput, match=named):
        project.train(TWO_UNITS, target="ucs_mpa", **QUICK)
    project.ingest(TWO_UNITS, table="s")
    with pytest.raises(BadInput, match=named):
        project.train(table="s", target="ucs_mpa", **QUICK)
    assert project.train(table="s", target="ucs_mpa", trust="density", **QUICK).rows == 120


@pytest.mark.parametrize(
    ("columns", "named"),
    [(list(CORES), "lines 2 to 91: [^.]*times"), (["hole", "ucs_mpa"], "Check the other lines")],
)
def test_a_file_that_is_ten_times_too_large_is_named_beyond_its_impossible_values(
    project, columns, named
):
    for seed, factor in enumerate([1, 1, 10]):
        cores = lab.cores(90, seed)[columns]
        cores.assign(ucs_mpa=cores["ucs_mpa"] * factor).to_csv(f"{seed}.csv", index=False)
    with pytest.raises(BadInput, match=rf"^2\.csv, .*{named}"):
        project.characteristic(["0.csv", "1.csv", "2.csv"], target="ucs_mpa")


def test_no_design_value_rests_on_a_slip_unless_it_is_trusted_or_parted(project):
    with pytest.raises(BadInput, match=r"columns\.csv, lines 122 to 135: .* swapped"):
        project.characteristic(SWAPPED, target="PPV")
    project.ingest(TWO_UNITS, table="s")
    with pytest.raises(BadInput, match=r'lines 92 to 121: .*trust=\["Density"\]'):
        project.characteristic(target="Density")
    assert project.characteristic(target="Density", trust="density")["n"][0] == 120
    assert project.characteristic(target="ucs_mpa")["n"][0] == 120

    strengths = np.random.default_rng(0).lognormal(0, 0.2, 30) * np.repeat([0.15, 150], 15)
    ground = pd.DataFrame({"stratum": np.repeat(["clay", "granite"], 15), "UCS": strengths})
    ground.to_csv("ground.csv", index=False)
    assert list(project.characteristic("ground.csv", target="UCS", by="stratum")["n"]) == [15, 15]


def test_a_later_files_slipped_rows_are_held_until_restored(project):
    cores = CORES[["hole", "specimen", "vp_m_s", "porosity_pct", "ucs_mpa"]].round(2)
    cores[:80].to_csv("first.csv", index=False)
    project.train("first.csv", target="ucs_mpa", **QUICK)
    later = cores[80:].reset_index(drop=True)
    later.loc[:5, "vp_m_s"] /= 1000
    later.to_csv("later.csv", index=False)
    project.ingest("later.csv", table="s")
    run = project.retrain("s")
    assert run.rows == len(cores) - 6
    assert "later.csv, lines 2 to 7: vp_m_s is about 1,000 times too small" in run.held["later"]
    project.restore("later")
    run = project.retrain("s")
    assert (run.rows, run.held) == (len(cores), {})


def test_a_slip_in_records_that_are_joined_to_logs_is_named_by_round(project):
    paths = write_campaign(Path("month"), 1, 20, holes_per_round=2)
    (path,) = (path for path in paths if path.suffix == ".csv" and "explosives" in path.read_text())
    records = pd.read_csv(path)
    records.loc[16:, "explosives_kg"] /= 1000
    records.to_csv(path, index=False)
    with pytest.raises(BadInput, match="Rounds R0017, R0018, R0019, R0020: explosives_kg is about"):
        project.train("month", table="sdf", target="explosives_kg", **QUICK)


def test_the_proposal_page_names_the_rows_and_takes_the_answer(project):
    client = TestClient(create_service(project.store))
    route = f"{send(client, {'cores.csv': TWO_UNITS.read_bytes()}).url.path}/study"
    asked = text(client.get(route, params={"target": "ucs_mpa"}), 422)
    assert "lines 92 to 121" in asked and "the field “trust”" in asked
    trusted = client.get(route, params={"target": "ucs_mpa", "trust": "Density"})
    assert "120 rows have a result" in text(trusted)
    assert '<input name="trust" value="Density"' in trusted.text
