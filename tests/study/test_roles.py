"""The default inputs and groups, which are the same for plain and built-in tables."""

import numpy as np
import pandas as pd
import pytest

from rockcore.columns.catalogue import meaning
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.pipeline.train.study_rows import rows_of
from rockcore.simulate import lab
from rockcore.store.catalog import Catalog
from rockcore.study.definition import Study
from rockcore.study.selection import take_snapshot
from rockcore.tables.stored import Tables
from tests.drilling.examples import log, table
from tests.study.examples import CASES, default_groups, default_inputs, same_groups, snapshot_of

CORES = lab.cores(60)
BEFORE = ["rock_type", "support_class", "area_m2", "advance_m"]


@pytest.mark.parametrize(
    ("target", "more"),
    [
        ("overbreak_m3", ["explosives_kg", "powder_factor_kg_m3"]),
        ("explosives_kg", ["planned_volume_m3"]),
        ("powder_factor_kg_m3", []),
    ],
)
def test_inputs_precede_the_blast_and_are_no_part_of_the_target(target, more):
    rows = noise([*schema.COLUMNS["rounds"], "Q value", "vibration_max"])
    assert default_inputs("rounds", target, rows) == [*BEFORE, *more, "Q value"]


def noise(columns):
    return pd.DataFrame(np.random.default_rng(0).random((30, len(columns))), columns=columns)


def test_a_strength_is_learned_from_logs_and_index_tests():
    useful = ["is50_mpa", "Schmidt rebound number", "Id2", "tensile_strength_mpa", "mwd_holdback"]
    leaks = ["ucs_psi", "Load (kN)", "youngs_modulus_gpa", "sample_id", "x_m", "samples", "log UCS"]
    assert default_inputs("cores", "ucs_mpa", noise([*useful, *leaks, "ucs_mpa"])) == useful
    by_depth = [*schema.CHANNELS, "depth_m", "explosives_kg", "overbreak_m3", "ucs_mpa", *BEFORE]
    rows = noise(by_depth).assign(hole=np.arange(30) // 3)
    assert default_inputs("df", "ucs_mpa", rows) == list(schema.CHANNELS)
    assert default_inputs("df", "explosives_kg", rows) == list(schema.CHANNELS)


def test_a_position_is_an_input_only_as_the_cover_or_where_nothing_else_is_known():
    assert "depth_m" not in snapshot_of(CORES).roles.inputs
    assert "depth_m" in snapshot_of(CORES.drop(columns=["hole", "specimen"])).roles.inputs
    assert snapshot_of(CORES[["hole", "depth_m", "ucs_mpa"]]).roles.inputs == ["depth_m"]


def lab_sheet():
    column_names = {"hole": "Borehole", "depth_m": "Depth (m)", "rock_type": "Lithology"}
    more = {"Schmidt rebound number": CORES["vp_m_s"] // 100, "Id2": CORES["porosity_pct"] + 70}
    return CORES.rename(columns=column_names).assign(**more, Project=["A", "B"] * 30, Operator="jk")


def blast_sheet():
    rows = noise(["Q value", "Joints", "Charge (kg)", "Specific charge (kg/m3)", "Overbreak (m3)"])
    return rows.assign(Tunnel=["N", "S"] * 15, Round=np.arange(30) // 2, PPV=np.arange(30) % 7)


@pytest.mark.parametrize(
    ("rows", "built_in", "target", "count"),
    [
        (lab_sheet(), "cores", "ucs_mpa", 8),
        (blast_sheet(), "rounds", "overbreak_m3", 4),
        (pd.read_csv(CASES / "scores/ingredients/cores.csv"), "cores", "ucs_mpa", 2),
        (pd.read_csv(CASES / "scores/ingredients/blasts.csv"), "rounds", "overbreak_m3", 1),
        (pd.read_csv(CASES / "scores/wrong-group/sample-id.csv"), "cores", "ucs_mpa", 3),
        (pd.read_csv(CASES / "scores/wrong-group/lab-ref.csv"), "cores", "ucs_mpa", 3),
    ],
)
def test_plain_and_built_in_tables_give_the_same_inputs_and_groups(
    project, rows, built_in, target, count
):
    answers = []
    for name in ("plain", built_in):
        rows.to_csv(f"{name}.csv", index=False)
        project.ingest(f"{name}.csv", table=name)
        study = Study(target=target, table=name)
        snapshot = take_snapshot(rows_of(Tables(Catalog(project.store)), study)[0], study, [])
        inputs = {meaning(each).quantity or each for each in snapshot.roles.inputs}
        answers.append((inputs, snapshot.groups[snapshot.rows[schema.LINE].argsort()]))
    (plain_inputs, plain_groups), (inputs, groups) = answers
    assert (inputs, len(inputs)) == (plain_inputs, count)
    assert same_groups(groups, plain_groups)


@pytest.mark.parametrize("name", ["lab-ref.csv", "sample-id.csv"])
@pytest.mark.parametrize("with_ids", [True, False])
def test_whole_holes_are_held_out_whatever_else_could_group_the_rows(name, with_ids):
    rows = pd.read_csv(CASES / "scores/wrong-group" / name)
    groups = snapshot_of(rows if with_ids else rows.select_dtypes("number")).groups
    assert (pd.Series(groups).groupby(np.arange(120) // 6).nunique() == 1).all()
    assert groups.max() + 1 >= (20 if with_ids else 10)


@pytest.mark.parametrize(
    ("column_name", "prefix"), [("Location", "BH"), ("Kairaus", "KR-"), ("Block", ""), (None, "")]
)
def test_a_reference_that_cuts_across_holes_is_not_the_group(column_name, prefix):
    rows = pd.read_csv(CASES / "scores/wrong-group/lab-ref.csv")
    holes = rows.pop("hole").str.replace("BH-", prefix)
    rows = rows.rename(columns={"Lab Reference": "Reference"})
    groups = snapshot_of(rows.assign(**{column_name: holes} if column_name else {})).groups
    assert (pd.Series(groups).groupby(holes).nunique() == 1).all()


@pytest.mark.parametrize(
    "form", ["BH{}/{}.5m", "L26-BH-{:02}-R1-{}", "K{}{:c}", "{}_{}", "S{1}-BH{0}"]
)
def test_a_specimens_id_names_its_hole(form):
    ids = [form.format(1 + row // 6, 65 + row % 6) for row in range(60)]
    rows = CORES.drop(columns="hole").assign(specimen=ids)
    assert same_groups(snapshot_of(rows).groups, np.arange(60) // 6)


def test_rows_that_share_a_collar_are_one_hole():
    rows = CORES.sample(frac=1, random_state=0)
    holes = pd.factorize(rows["hole"])[0]
    rows = rows.drop(columns=["hole", "specimen"]).assign(Easting=5200.5 + 37 * holes)
    assert same_groups(snapshot_of(rows).groups, holes)


def test_a_source_is_the_group_only_as_far_as_it_keeps_holes_whole():
    hole = pd.factorize(CORES["hole"])[0]
    nested = snapshot_of(CORES.assign(Reference=hole // 2))
    assert same_groups(nested.groups, hole // 2)
    assert same_groups(snapshot_of(CORES.assign(Reference=np.arange(60) % 5)).groups, hole)


def test_a_probe_hole_and_a_stretch_both_stay_whole():
    rows = noise(["x", "ucs_mpa"] + [f"v{n}" for n in range(3)]).sample(
        90, replace=True, random_state=0
    )
    rows = rows.assign(chainage_m=4.0 * np.arange(90), hole=(np.arange(90) // 15).astype(str))
    assert same_groups(snapshot_of(rows).groups, np.arange(90) // 15)
    faces = rows.assign(chainage_m=4.0 * (np.arange(90) // 9), hole=np.arange(90) % 9)
    assert same_groups(snapshot_of(faces).groups, np.arange(90) // 18)


@pytest.mark.parametrize("sorted_by", [None, "ucs_mpa", "rock_type"])
def test_unrelated_neighbours_are_not_held_out_in_runs(sorted_by):
    rows = lab.cores(150).drop(columns=["hole", "specimen"]).sample(frac=1, random_state=0)
    rows = rows.sort_values(sorted_by, kind="stable") if sorted_by else rows
    assert snapshot_of(rows).roles.grouped_by == "identical inputs"


def test_holes_of_two_sites_are_two_holes_and_too_few_are_refused():
    frame = pd.DataFrame({"site": list("aaab"), "hole": list("1121")})
    labels, description = default_groups(frame)
    assert (pd.factorize(labels)[0].tolist(), description) == ([0, 0, 1, 2], "hole")
    with pytest.raises(BadInput, match="grouping by hole gives 3"):
        snapshot_of(CORES.assign(hole=list("abc") * 20))


def test_a_column_name_or_a_value_with_a_comma_can_be_named():
    rows = CORES.rename(columns={"is50_mpa": "wg,kg", "hole": "pit, north"})
    rows["kind, as logged"] = ["granite, fresh", "granite, fresh", "shale"] * 20
    snapshot = snapshot_of(
        rows,
        inputs=["wg", "kg", "vp_m_s", "porosity_pct"],
        ignore=["vp_m_s"],
        group="pit, north",
        filter={"kind, as logged": ["granite", "fresh"]},
    )
    assert (snapshot.roles.inputs, len(snapshot.y)) == (["porosity_pct", "wg,kg"], 40)


def test_a_study_can_say_what_a_column_means():
    rows = CORES.rename(columns={"hole": "pit", "is50_mpa": "P"}).drop(columns="specimen")
    roles = snapshot_of(rows, meanings={"pit": "hole", "P": "failure_load_kn"}).roles
    assert (roles.grouped_by, roles.left["P"]) == ("pit", "an ingredient of the target")


@pytest.mark.parametrize(("order", "expected"), [("", "Round"), ("none", ""), ("joints", "Joints")])
def test_the_order_is_the_round_unless_the_study_says_otherwise(order, expected):
    roles = snapshot_of(blast_sheet(), target="overbreak_m3", order=order).roles
    assert (roles.order, "Joints" in roles.inputs) == (expected, order != "joints")


@pytest.mark.parametrize(("rounds", "expected"), [(3, 6), (25, 5)])
def test_a_tunnels_cores_are_held_out_by_stretch_given_enough_rounds(rounds, expected):
    frame = pd.DataFrame({"round": np.arange(2 * rounds) // 2, "hole": ["1", "2"] * rounds})
    assert default_groups(frame, "ucs_mpa")[0].nunique() == expected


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
    frame["hole"] = "1"
    labels = default_groups(frame.sample(frac=1, random_state=rng))[0].sort_index()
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
        found[name] = set(zip(frame["round"], default_groups(frame)[0], strict=True))
    assert found["df"] == found["sdf"] == found["ddf"] < found["rounds"]
    assert len({label for _, label in found["df"]}) >= 5
