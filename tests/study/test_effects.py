"""Known signs and laws in a study, from its file to its champion."""

import numpy as np
import pandas as pd
import pytest

from rockcore.common.errors import BadInput
from rockcore.simulate.vibration import Quarry

QUICK = {"repeats": 5, "families": ["linear", "extra_trees"]}


@pytest.fixture
def panels(project, tmp_path):
    rng = np.random.default_rng(0)
    dose, width = rng.uniform(1, 9, (2, 80))
    spall = 5 + dose / width + np.sin(2 * dose) + rng.normal(0, 0.3, 80)
    table = {
        "Dose (kg)": dose,
        "Width": width,
        "Rock type": ["shale", "chalk"] * 40,
        "Spall": spall,
    }
    pd.DataFrame(table).to_csv(tmp_path / "panels.csv", index=False)
    return tmp_path / "panels.csv"


def test_effects_hold_through_derived_columns(project, panels, tmp_path):
    (tmp_path / "spall.toml").write_text(
        'files = ["panels.csv"]\ntarget = "spall"\n[effects]\ndose = "Raises"\n'
        '[columns]\nthinness = "width / dose"\noff = "(dose - 5) ^ 2"\n'
    )
    result = project.train(study=tmp_path / "spall.toml", **QUICK)
    assert "The prediction keeps to known signs: Dose (kg) raises it." in result.notes
    rows = pd.read_csv(panels).loc[np.repeat(range(10), 50)]
    rows["Dose (kg)"] = np.tile(np.geomspace(0.1, 50, 50), 10)
    champion = project.champion("spall")
    assert champion.model.features.directions == {"Dose (kg)": 1, "thinness": -1}
    assert np.diff(np.reshape(champion.predict(rows), (10, 50))).min() >= -1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effects": {"dosse": "raises"}}, r"\[effects\].*'dosse'.*Dose"),
        ({"effects": {"dose": "rises"}}, """'dose' is given as 'rises'. Write "raises\""""),
        ({"effects": {"rock type": "lowers"}}, "holds text"),
        ({"effects": {"spall": "raises"}}, "not an input: the target"),
        ({"effects": {"width": "raises"}, "ignore": ["width"]}, "not an input"),
        ({"effects": {"width": "raises", "WIDTH": "lowers"}}, "twice"),
        ({"effects": {"width": "raises"}, "target": "rock type"}, "target that is a number"),
    ],
)
def test_a_bad_effect_is_refused(project, panels, options, message):
    with pytest.raises(BadInput, match=message):
        project.train(panels, **{"target": "spall"} | options)


def test_a_law_with_little_scatter_is_no_leak_and_a_zero_distance_is_a_gap(project, tmp_path):
    readings = Quarry(blast_scatter=0.01, reading_scatter=0.01).readings(blasts=60)
    readings.loc[readings["Distance (m)"].idxmax(), "Distance (m)"] = 0
    readings.to_csv(tmp_path / "simulated.csv", index=False)
    result = project.train(tmp_path / "simulated.csv", target="PPV", name="ppv", **QUICK)
    r2 = result.leaderboard.set_index("family")["r2"]
    assert {"square_root_law", "cube_root_law", "free_law"} < set(r2.index)
    assert r2["blend"] > 0.99
    assert project.champion("ppv").model.features.law.name == "square_root_law"
    assert not [caution for caution in result.cautions if "computed from" in caution]


def test_a_contradicted_sign_is_reported(project, shared_data):
    records = shared_data.parent / "cases" / "design" / "confounded"
    result = project.train(records, target="overbreak_m3", order="none", **QUICK)
    assert any("More explosives_kg is known to raise" in caution for caution in result.cautions)
    assert project.champion("overbreak_m3").model.features.signs["explosives_kg"].is_contradicted
