"""Results such as `<25` are learned as bounds, from the file to the scores."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore.analysis.evaluation import evaluate
from rockcore.analysis.explanation import validate
from rockcore.analysis.final_fit import FINAL, final_model
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.learn.splits import Split
from rockcore.read.tabular.table import read_table
from rockcore.simulate import lab
from rockcore.study.cross_validation import fit_block
from rockcore.study.definition import Study
from rockcore.study.selection import study_rows, take_snapshot
from rockcore.study.snapshot import Snapshot
from tests.study.examples import score_splits

CASE = Path(__file__).parents[1] / "cases" / "bounds" / "below-the-gauge"
STUDY = Study(name="s", table="t", target="ucs_mpa", families=["linear", "extra_trees"], repeats=5)


def snapshot_of(content):
    rows = read_table("cores.csv", content).rows
    provenance = {schema.CAMPAIGN: "c", schema.FILE: "f", schema.LINE: 1, schema.ROW_ID: rows.index}
    rows, notes = study_rows(rows.assign(**provenance), STUDY)
    return Snapshot.from_parquet(take_snapshot(rows, STUDY, notes).to_parquet())


def as_gauged(cores, low=0, high=1000):
    ucs = cores["ucs_mpa"]
    typed = ucs.astype("str").mask(ucs < low, f"<{low}").mask(ucs > high, f">{high}")
    return cores.assign(ucs_mpa=typed).to_csv(index=False).encode()


def fits_on(snapshot, split):
    return {name: fit_block(snapshot, STUDY, name, [split])[0] for name in STUDY.family_names()}


def evaluated(snapshot):
    outcomes = {Split("repeat", n): fits_on(snapshot, Split("repeat", n)) for n in range(5)}
    return evaluate(snapshot, STUDY, score_splits(snapshot, STUDY, outcomes))


def test_few_weak_cores_fall_below_the_lower_bound():
    snapshot = snapshot_of((CASE / "cores.csv").read_bytes())
    assert (len(snapshot.y), snapshot.roles.inputs) == (120, ["porosity_pct", "is50_mpa"])
    weak = pd.read_csv(CASE / "weak.csv")
    assessed = final_model(snapshot, STUDY, fits_on(snapshot, FINAL)).assess(weak)
    assert (weak["true_ucs"] < assessed["lower"]).mean() < 0.12
    assert assessed["predicted"].mean() == pytest.approx(weak["true_ucs"].mean(), abs=2.5)


def test_the_score_is_near_that_of_the_true_values_and_no_made_up_value_is_exported():
    cores = lab.cores(240)
    whole, gauged = (evaluated(snapshot_of(as_gauged(cores, *at))) for at in ((), (30, 140)))
    predictions = gauged.tables["predictions"]
    true_rmse = np.mean((predictions["predicted"] - cores["ucs_mpa"]) ** 2) ** 0.5
    assert gauged.summary["headline"]["error"] == pytest.approx(true_rmse, rel=0.15)
    assert true_rmse < 1.15 * whole.summary["headline"]["error"]
    assert predictions["measured"].tolist() == cores["ucs_mpa"].clip(30, 140).tolist()
    assert (predictions["censored"] == ">").tolist() == (cores["ucs_mpa"] > 140).tolist()


def test_held_out_targets_do_not_reach_the_stand_ins_of_training_rows():
    snapshot, split = snapshot_of(as_gauged(lab.cores(90), 40)), Split("repeat", 1)
    held_out = snapshot.sides(split, 0)[1]
    rows = snapshot.rows.assign(ucs_mpa=snapshot.rows["ucs_mpa"].mask(held_out, 500.0))
    before, after = (fits_on(each, split) for each in (snapshot, Snapshot(rows, snapshot.roles)))
    assert np.array_equal(before["linear"].held_out, after["linear"].held_out)


def test_another_limit_is_another_snapshot():
    content = (CASE / "cores.csv").read_bytes()
    assert snapshot_of(content).key != snapshot_of(content.replace(b"<25", b"<20")).key


def test_limits_alone_are_refused():
    cores = lab.cores(40).assign(ucs_mpa=[50.0, 60.0, 70.0, *[10.0] * 37])
    with pytest.raises(BadInput, match="Only 3 rows have a measured 'ucs_mpa'"):
        snapshot_of(as_gauged(cores, 25))


def test_limits_in_a_validation_file_count_against_a_model_that_misses_them():
    snapshot = snapshot_of(as_gauged(lab.cores(90)))
    model, cores = final_model(snapshot, STUDY, fits_on(snapshot, FINAL)), lab.cores(60, seed=1)
    cores.loc[cores["ucs_mpa"].nlargest(20).index, "ucs_mpa"] = 10.0
    rows = read_table("check.csv", as_gauged(cores, 15)).rows
    scores = validate(model, {}, rows, "ucs_mpa").summary["validation"]
    assert scores["rows"] == 60
    assert scores["coverage"] < 0.7
