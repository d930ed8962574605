import numpy as np
import pandas as pd
import pytest

from rockcore import RockRegressor
from rockcore.analysis.final_fit import FINAL, final_model
from rockcore.common import schema
from rockcore.learn.splits import Split
from rockcore.simulate import lab
from rockcore.study.cross_validation import fit_block
from rockcore.study.definition import Study
from rockcore.study.selection import take_snapshot
from rockcore.study.snapshot import Snapshot

STUDY = Study(name="s", table="t", target="ucs_mpa")


def snapshot_of(rows, study=STUDY):
    where = {
        schema.CAMPAIGN: "c",
        schema.FILE: "f",
        schema.LINE: rows.index,
        schema.ROW_ID: rows.index,
    }
    return take_snapshot(rows.assign(**where), study, [])


@pytest.mark.parametrize("family", [*STUDY.family_names(), "svr", "lm", "mlp"])
def test_held_out_targets_change_no_fitted_model(family):
    snapshot, split = snapshot_of(lab.cores(72)), Split("repeat", 3)
    held_out = snapshot.sides(split, 0)[1]
    altered = Snapshot(
        snapshot.rows.assign(ucs_mpa=np.where(held_out, 999.0, snapshot.y)), snapshot.roles
    )
    (before,), (after,) = (fit_block(each, STUDY, family, [split]) for each in (snapshot, altered))
    assert np.array_equal(before.held_out, after.held_out)
    assert before.trials == after.trials


def test_a_held_out_rows_inputs_change_no_other_prediction():
    snapshot, split = snapshot_of(lab.cores(72)), Split("repeat", 0)
    rows = snapshot.rows.copy()
    rows.loc[np.flatnonzero(snapshot.sides(split, 0)[1])[0], ["vp_m_s", "is50_mpa"]] = 1e6
    (before,), (after,) = (
        fit_block(each, STUDY, "gaussian_process", [split])
        for each in (snapshot, Snapshot(rows, snapshot.roles))
    )
    assert np.array_equal(before.held_out[1:], after.held_out[1:])


def test_a_version_is_what_the_regressor_fits():
    snapshot = snapshot_of(lab.cores(72))
    fits = {name: fit_block(snapshot, STUDY, name, [FINAL])[0] for name in STUDY.family_names()}
    x = snapshot.rows[snapshot.roles.inputs]
    regressor = RockRegressor(random_state=0).fit(x, snapshot.y, snapshot.groups)
    assert final_model(snapshot, STUDY, fits).predict(x) == pytest.approx(regressor.predict(x))


@pytest.mark.parametrize("column_name", ["Hole_ID", "BH", "Borehole No.", "holeid", "Well"])
def test_ids_are_no_inputs_and_the_hole_is_the_group(column_name):
    cores = lab.cores(60)
    cores["hole"] = pd.factorize(cores["hole"])[0] + 100
    roles = snapshot_of(
        cores.rename(columns={"hole": column_name}).assign(
            **{"No.": range(1, 61), "Remarks": "fine"}
        )
    ).roles
    assert roles.grouped_by == column_name
    assert set(roles.left) == {column_name, "specimen", "depth_m", "No.", "Remarks"}


def test_without_a_group_identical_rows_stay_together():
    rows = lab.cores(30).drop(columns=["hole", "specimen"])
    snapshot = snapshot_of(
        pd.concat([rows, rows.assign(ucs_mpa=rows["ucs_mpa"] + 1)], ignore_index=True)
    )
    assert snapshot.groups[:30].tolist() == snapshot.groups[30:].tolist() == list(range(30))


@pytest.mark.parametrize(
    ("ids", "days", "rounds"),
    [
        (np.arange(90) // 3, np.arange(90) // 3 + np.arange(90) % 3, 30),  # tested over three days
        (np.arange(90) % 45, np.arange(90), 90),  # numbered afresh halfway
    ],
)
def test_tests_of_one_round_on_several_dates_never_inform_each_other(ids, days, rounds):
    rows = lab.cores(90)[["porosity_pct", "ucs_mpa"]].assign(
        round=[f"R{number}" for number in ids],
        date=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
    )
    assert snapshot_of(rows).timeline.round_of_row.max() + 1 == rounds
