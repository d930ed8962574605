"""A study's terms are fixed when it starts, and its derived columns are worked out everywhere."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore import BadInput, read_table
from rockcore.simulate import lab
from tests.study.examples import CASES, snapshot_of

QUICK = {"families": "linear", "repeats": 5, "name": "s"}
SCORES = CASES / "scores"


def test_the_group_stays_when_another_column_could_become_it(project):
    first = project.train(SCORES / "regrouped/jan.csv", target="ucs_mpa", **QUICK)
    project.ingest(SCORES / "regrouped/feb.csv", table="s")
    second = project.retrain("s")
    assert (first.grouped_by, second.grouped_by, second.groups) == ("hole", "hole", 22)
    assert second.leaderboard["r2"].max() < 0.4


def test_the_inputs_stay_when_other_columns_could_become_inputs(project):
    first = project.train(SCORES / "new-inputs/jan.csv", target="ucs_mpa", **QUICK)
    project.ingest(SCORES / "new-inputs/feb.csv", table="s")
    second = project.retrain("s")
    assert first.inputs == second.inputs == ["porosity_pct", "is50_mpa", "weathering"]
    assert (second.rows, second.published) == (90, True)
    assert len(project.predict("s", SCORES / "new-inputs/new.csv")) == 1


def test_a_study_stored_by_the_last_release_keeps_its_terms(project):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/store-1.zip", ".")
    before = project.champion("ucs").inputs
    assert "depth_m" in before  # which a new study would leave out
    lab.cores(30, seed=3).assign(Reference=list("abcde") * 6).to_csv("more.csv", index=False)
    project.ingest("more.csv", table="ucs")
    run = project.retrain("ucs")
    assert (sorted(run.inputs), run.grouped_by, run.rows) == (sorted(before), "hole", 78)


@pytest.mark.filterwarnings("ignore:.*taken as not measured")
def test_fillers_are_gaps_in_training_and_in_predicting(project):
    folder = CASES / "bounds/filler-999"
    cores = pd.read_csv(folder / "cores.csv")
    run = project.train(folder / "cores.csv", target="ucs_mpa", **QUICK)
    assert run.rows == (cores["ucs_mpa"] < 999).sum() < len(cores)
    for given in (folder / "new.csv", pd.read_csv(folder / "new.csv")):
        predicted = project.predict("s", given)["predicted"]
        assert predicted[0] != predicted[1] == predicted[2]


def test_derived_inputs_and_targets_are_worked_out_in_predictions_and_validation(project):
    cores = lab.cores(120).rename(columns={"vp_m_s": "Vp (m/s)"})
    cores[:90].to_csv("cores.csv", index=False)
    new = cores[90:].assign(**{"vp [km/s]": cores["Vp (m/s)"] / 1000}).drop(columns="Vp (m/s)")
    new.to_csv("new.csv", index=False)
    Path("s.toml").write_text(
        'files = ["cores.csv"]\ntarget = "ksi"\nvalidation = "new.csv"\nignore = ["vp"]\n'
        '[columns]\nksi = "ucs / 6.895"\nstiffness = "bulk_density_g_cm3 * (vp / 1000) ^ 2"\n'
        'ratio = "ucs / is50"\n'
    )
    run = project.train(study="s.toml", **QUICK)
    assert "stiffness" in run.inputs
    assert (run.left["ucs_mpa"], run.left["ratio"]) == (
        "an ingredient of the target",
        "worked out from ucs_mpa",
    )
    champion = project.champion("s")
    by_hand = cores[90:].assign(
        stiffness=cores["bulk_density_g_cm3"] * (cores["Vp (m/s)"] / 1000) ** 2
    )
    expected = champion.model.predict(by_hand)
    assert "Vp (m/s)" in champion.inputs and "stiffness" not in champion.inputs
    np.testing.assert_allclose(project.predict("s", "new.csv")["predicted"], expected)
    np.testing.assert_allclose(champion.predict(new), expected)
    error = np.mean((expected - new["ucs_mpa"] / 6.895) ** 2) ** 0.5
    assert run.validation["rmse"] == pytest.approx(error)

    project.ingest("new.csv", table="s")
    again = project.retrain("s")
    assert (again.rows, again.inputs) == (120, run.inputs)
    with pytest.raises(BadInput, match="'ratio' is worked out from it"):
        project.train(study="s.toml", target="ucs_mpa", inputs=["ratio"], **QUICK)


def test_no_charge_column_is_an_input_for_the_real_charge(project, shared_data):
    file = shared_data / "blasting/explosives.csv"
    before = ["tunnel support pattern", "upper / bottom", "area [m2]", "progression [m]"]
    total = {"total_kg": "`wg3,kg` + `wg25,kg` + `wg,kg` + `anfo,kg`"}
    run = project.train(file, target="total_kg", columns=total, **QUICK)
    assert run.inputs == before
    assert "total_kg has changed character" in " ".join(run.cautions)
    specific = snapshot_of(read_table(file), target="kg/m3", ignore=["anfo", "kg"]).roles
    assert (specific.inputs, specific.left["anfo,kg"]) == (before, "ignored")
