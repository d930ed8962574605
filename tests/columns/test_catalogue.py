"""What the catalogue makes of column names as people write them."""

import numpy as np
import pandas as pd
import pytest

from rockcore.columns.catalogue import ids_of, meaning, meanings
from rockcore.columns.fillers import filler_mask
from rockcore.columns.quantities import QUANTITIES
from rockcore.common import schema
from rockcore.common.errors import BadInput


def test_every_built_in_column_is_known_and_every_entry_means_itself():
    assert [name for name in QUANTITIES if meaning(name).quantity != name] == []
    for name in {name for columns in schema.COLUMNS.values() for name in columns}:
        assert meaning(name).quantity or meaning(name).kind == "id", name
    for entry in QUANTITIES.values():
        assert {*entry.computed_from, *entry.by_products} <= set(QUANTITIES)


@pytest.mark.parametrize(
    ("name", "kind", "what"),
    [
        ("HoleID", "id", "hole"),
        ("face No.", "id", "round"),
        ("Core sample ref", "id", "specimen"),
        ("Lab Reference", "id", "document"),
        ("DataSource", "id", "source"),
        ("Item", "id", "row"),
        ("Face (m2)", "measurement", ""),
        ("Schmidt rebound number", "measurement", "schmidt_rebound"),
        ("Id2", "measurement", "slake_durability_pct"),
        ("Blast Furnace Slag", "measurement", ""),
        ("Load (kN)", "measurement", "failure_load_kn"),
        ("Strength (MPa) σ", "measurement", "strength_mpa"),
        ("log10 UCS", "measurement", "ucs_mpa"),
        ("Dynamic Young's modulus (GPa)", "measurement", ""),
        ("feed_pressure_bar_max", "measurement", "feed_pressure_bar"),
        ("SampleDepth_mMD", "position", "depth_m"),
        ("Distance (m)", "measurement", ""),
        ("Lithology", "class", "rock_type"),
        ("Date sampled", "date", "date"),
        ("Driller's notes", "remark", "remark"),
        ("less than: ucs_mpa", "remark", ""),
    ],
)
def test_a_column_name_has_its_meaning(name, kind, what):
    found = meaning(name)
    assert (found.kind, found.id_of or found.quantity) == (kind, what)


def test_limits_are_in_the_column_names_unit_and_unknown_without_one():
    assert meaning("Density (kg/m3)").limits == (300, 8000)
    assert meaning("Density").limits is None


def test_values_decide_where_the_column_name_is_silent_and_the_user_overrides_both():
    frame = pd.DataFrame(
        {
            "k": np.arange(1, 41),
            "Id": np.linspace(80.1, 99.3, 40),
            "pit": [f"KB-{row // 4}" for row in range(40)],
            "colour": ["red", "grey"] * 20,
            "when": pd.date_range("2024", periods=40),
        }
    )
    kinds = [each.kind for each in meanings(frame).values()]
    assert kinds == ["id", "measurement", "id", "class", "date"]
    assert ids_of("hole", frame, meanings(frame, {"pit": "hole"})) == ["pit"]
    with pytest.raises(BadInput, match="Did you mean 'measurement'"):
        meanings(frame, {"k": "measurment"})


@pytest.mark.parametrize(
    ("name", "values", "fillers"),
    [
        ("ucs_mpa", [999, 99, 450], [999]),
        ("UCS", [999, 20, 400], [999]),
        ("UCS", [999, 2000, 14000], []),
        ("UCS (kPa)", [999, 700, 1500], []),
        ("is50_mpa", [99], [99]),
        ("UCS", [-1, 20, -9], [-1, -9]),
        ("Is50 (MPa)", [-1], [-1]),
        ("log Is50", [-1, -0.3, 0.5], []),
        ("gamma", [-1, 20, 40], []),
        ("Depth (m)", [-1, 2, 4], []),
        ("gamma", [-999.25, -999.25, 40], [-999.25, -999.25]),
        ("gamma", [-999], [-999]),
        ("vp_m_s", [999, 999, *range(3000, 5000, 200)], [999, 999]),
        ("elevation_m", [-999, -950, -700], []),
        ("round", [999, 1, 2], []),
    ],
)
def test_nines_are_fillers_only_where_they_cannot_be_values(name, values, fillers):
    values = np.array(values, float)
    assert values[filler_mask(name, values)].tolist() == fillers


@pytest.mark.parametrize("name", ["Gestein", "Lithologie", "Tipo de roca", "Main rock type"])
def test_the_rock_type_is_known_in_other_languages(name):
    assert meaning(name).quantity == "rock_type"
