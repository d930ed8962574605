"""Which rows, inputs and groups a study takes from a table as people type it."""

import numpy as np
import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.drilling.columns import ROTATION, VARIANCES
from rockcore.read.tabular.table import read_table
from rockcore.simulate import lab
from rockcore.study.definition import Study
from rockcore.study.selection import study_rows, take_snapshot
from tests.drilling import examples

CORES = lab.cores(60)
FIRSTS = ~CORES["hole"].duplicated()


def snapshot_of(rows, **settings):
    table = read_table("lab.csv", rows.to_csv(index=False).encode()).rows
    table = table.assign(**{schema.CAMPAIGN: "c", schema.FILE: "lab.csv", schema.ROW_ID: 0})
    study = Study(**{"target": "ucs_mpa", "table": "t"} | settings)
    kept, notes = study_rows(table, study)
    return take_snapshot(kept, study, notes)


@pytest.mark.parametrize(
    "holes",
    [
        CORES["hole"].where(FIRSTS),
        CORES["hole"].where(FIRSTS, '"'),
        [
            ("BH{:02}", "bh-{}", "BH {:03}")[row % 3].format(number)
            for row, number in enumerate(FIRSTS.cumsum())
        ],
    ],
    ids=["named once", "ditto marks", "spelled three ways"],
)
def test_a_hole_is_one_group_however_it_is_typed(holes):
    groups = snapshot_of(CORES.assign(hole=holes)).groups
    assert pd.factorize(groups)[0].tolist() == pd.factorize(CORES["hole"])[0].tolist()


def test_a_rock_type_beside_a_hole_that_is_named_once_is_filled_but_an_unknown_hole_is_not():
    once = CORES.assign(
        hole=CORES["hole"].where(FIRSTS), rock_type=CORES["rock_type"].where(FIRSTS)
    )
    expected = CORES.groupby("hole")["rock_type"].transform("first")
    assert snapshot_of(once).rows["rock_type"].tolist() == expected.tolist()
    half = CORES.assign(hole=CORES["hole"][:30]).to_csv(index=False).encode()
    assert read_table("lab.csv", half).rows["hole"].count() == 30
    blocks = b"hole,a,b\nA,1,2\nB,2,3\nC,3,4\n,4,5\n,5,6\n,6,7\n"
    assert read_table("lab.csv", blocks).rows["hole"].count() == 3


def test_a_filter_finds_a_class_in_a_column_with_a_gap():
    classes = np.where(CORES.index == 0, np.nan, 3 + CORES.index % 2)
    assert len(snapshot_of(CORES.assign(grade=classes), filter={"grade": ["3"]}).y) == 29


def test_a_filter_value_that_no_row_has_is_named():
    notes = snapshot_of(
        CORES.assign(kind="stope"), filter={"kind": ["stope", "contuor"]}
    ).roles.notes
    assert notes == ["No row has kind 'contuor'."]


def test_a_site_and_a_group_are_found_under_another_spelling():
    snapshot = snapshot_of(
        CORES.assign(site="Quarry 1"), filter={"site": ["quarry1"]}, group="Borehole"
    )
    assert (len(snapshot.y), snapshot.roles.grouped_by) == (60, "hole")


def test_fillers_are_gaps_but_a_likely_value_is_kept():
    rows = CORES.assign(elevation_m=np.linspace(-999, -700, 60), load_kg=np.linspace(500, 999, 60))
    rows.loc[[3, 4], "porosity_pct"], rows.loc[5, "ucs_mpa"] = -999, 9999
    snapshot = snapshot_of(rows, inputs=["porosity_pct", "elevation_m", "load_kg"])
    assert (len(snapshot.y), snapshot.rows["porosity_pct"].min() >= 0) == (59, True)
    assert snapshot.rows[["elevation_m", "load_kg"]].notna().all(axis=None)
    assert "in 2 rows, such as lab.csv, line 5" in " ".join(snapshot.roles.notes)


def test_what_comes_from_the_targets_own_test_is_no_input():
    leaks = {"UCS (psi)": 145, "Failure load (kN)": 2.3, "ucs_sd": 0.1}
    rows = CORES.assign(**{name: times * CORES["ucs_mpa"] for name, times in leaks.items()})
    assert snapshot_of(rows).roles.inputs == snapshot_of(CORES).roles.inputs


def test_a_channel_that_is_the_target_or_ignored_feeds_no_index():
    logs = [examples.log(round=str(number), thrust_kn=np.arange(11.0)) for number in range(6)]
    study = Study(target=ROTATION, table="df", ignore=["thrust_kn"])
    rows, _ = study_rows(examples.table("df", samples=logs), study)
    needs = take_snapshot(rows, study, []).roles.index_needs
    assert needs
    assert not {ROTATION, VARIANCES[ROTATION], "thrust_kn"} & set(needs)
