import numpy as np
import pandas as pd
import pytest

from rockcore import schema
from rockcore.drilling.roles import default_groups, default_inputs
from tests.drilling.examples import log, table

BEFORE = ["rock_type", "support_class", "area_m2", "advance_m"]


@pytest.mark.parametrize(
    ("target", "more"),
    [
        ("overbreak_m3", ["explosives_kg"]),
        ("explosives_kg", ["planned_volume_m3"]),
        ("powder_factor_kg_m3", []),
    ],
)
def test_inputs_precede_the_blast_and_are_no_part_of_the_target(target, more):
    columns = [*schema.COLUMNS["rounds"], "anfo_kg", "vibration_max", *schema.PROVENANCE]
    inputs, left = default_inputs("rounds", target, columns)
    assert inputs == BEFORE + more
    assert {*inputs, *left, target} == set(columns)
    assert left["anfo_kg"] == "not known to precede the blast"


def test_a_strength_is_learned_from_logs_and_index_tests():
    useful = ["is50_mpa", "schmidt_rebound", "tensile_strength_mpa", "mwd_holdback_bar"]
    leaks = ["ucs_psi", "failure_load_kn", "youngs_modulus_gpa", "sample_id", "x_m", "samples"]
    assert default_inputs("cores", "ucs_mpa", [*useful, *leaks, "ucs_mpa"])[0] == useful
    by_depth = [*schema.CHANNELS, "depth_m", "explosives_kg", "overbreak_m3", "ucs_mpa", *BEFORE]
    assert default_inputs("df", "ucs_mpa", by_depth)[0] == list(schema.CHANNELS)
    assert default_inputs("df", "explosives_kg", by_depth)[0] == list(schema.CHANNELS)


def test_cores_and_logs_outside_rounds_are_grouped_by_hole():
    frame = pd.DataFrame({"site": list("aaab"), "hole": list("1121")})
    for name in ("cores", "df"):
        labels, description = default_groups(name, frame)
        assert (pd.factorize(labels)[0].tolist(), description) == ([0, 0, 1, 2], "hole")
    assert default_groups("cores", frame[["site"]]) is None


@pytest.mark.parametrize(("rounds", "expected"), [(3, 6), (25, 5)])
def test_a_tunnels_cores_are_held_out_by_stretch_given_enough_rounds(rounds, expected):
    frame = pd.DataFrame({"round": np.arange(2 * rounds) // 2, "hole": ["1", "2"] * rounds})
    assert default_groups("cores", frame)[0].nunique() == expected


@pytest.mark.parametrize("rounds", [3, 5, 9, 14, 60, 900])
@pytest.mark.parametrize("by", ["chainage_m", "date", "round"])
def test_stretches_are_unbroken_and_enough_for_five_folds(rounds, by):
    rng = np.random.default_rng(0)
    along = {
        "chainage_m": 4.0 * np.arange(rounds),
        "date": pd.date_range("2024", periods=rounds),
        "round": [f"R{n}" for n in range(rounds)],
    }
    frame = pd.DataFrame({"round": rng.permutation(rounds).astype(str), by: along[by]})
    labels = default_groups("rounds", frame.sample(frac=1, random_state=rng))[0].sort_index()
    assert (labels != labels.shift()).sum() == labels.nunique() >= min(rounds, 5)
    assert labels.value_counts().max() >= min(rounds // 5, 5)


def test_all_datasets_share_their_stretches_though_their_rounds_differ():
    files = {
        "samples": [log(round=str(n)) for n in range(8, 20)],
        "rounds": [[{"site": "north", "round": str(n), "chainage_m": 2.0 * n} for n in range(17)]],
    }
    found = {}
    for name in ("df", "sdf", "ddf", "rounds"):
        frame = table(name, **files)
        found[name] = set(zip(frame["round"], default_groups(name, frame)[0], strict=True))
    assert found["df"] == found["sdf"] == found["ddf"] < found["rounds"]
    assert len({label for _, label in found["df"]}) >= 5
