"""The gate publishes only what it could check, and a refusal leaves a study as it was."""

import shutil

import numpy as np
import pandas as pd
import pytest

from rockcore import Project
from rockcore.analysis.gate import in_folds_of
from rockcore.learn.splits import Split
from rockcore.pipeline.train.plan import plan_run, select_rows
from rockcore.pipeline.train.rematch import load_candidate
from rockcore.pipeline.train.screen import load_incumbent, screen
from rockcore.simulate import lab
from rockcore.store.catalog import Catalog
from rockcore.study.history import History
from rockcore.study.runs import Run

QUICK = {"target": "ucs_mpa", "families": "linear", "repeats": 5}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    lab.cores(150).to_csv(folder / "cores.csv", index=False)
    site = Project(folder / "rockcore-store", workers=1)
    return folder, site.train(folder / "cores.csv", **QUICK)


@pytest.fixture
def first(trained, project, tmp_path):
    """Gives `project` a champion, and returns its run."""
    shutil.copytree(trained[0], tmp_path, dirs_exist_ok=True)
    return trained[1]


def send_more(project):
    lab.cores(30, seed=1).to_csv("more.csv", index=False)
    project.ingest("more.csv", table="ucs_mpa")
    return project.retrain("ucs_mpa")


def test_a_worse_version_is_refused_however_it_is_grouped_and_retrains_go_on(project, first):
    run, again = (
        project.train(inputs=["bulk_density_g_cm3"], group="none", **QUICK) for _ in range(2)
    )
    assert (run.published, run.champion, again.is_new) == (False, 1, False)
    assert "clearly worse than version 1 on the shared rows, in the same folds" in run.reason
    run = send_more(project)
    assert (run.published, run.inputs, run.grouped_by) == (True, first.inputs, "hole")
    assert "on 150 shared rows, in the same folds or on 30 newer rows" in run.reason

    project.rollback("ucs_mpa")
    history = History(project.store, "ucs_mpa")
    selection = select_rows(project.store, "ucs_mpa")
    newer = Run(project.store, "ucs_mpa", run.run)
    candidate = load_candidate(plan_run(selection, screen(selection)), history, newer)
    dealt = in_folds_of(candidate, load_incumbent(history, Catalog(project.store), newer.snapshot))
    for number in range(5):
        ours, theirs = (
            set(each.rows["_label"][each.sides(Split("repeat", number), 0)[1]])
            for each in (newer.snapshot, dealt)
        )
        assert theirs == ours & set(dealt.rows["_label"]) != set()


def test_another_table_neither_takes_over_a_study_nor_spoils_it(project, first):
    lab.cores(90, seed=7, new_rock=True).drop(columns="vp_m_s").to_csv("other.csv", index=False)
    run = project.train("other.csv", **QUICK)
    assert (run.published, run.champion) == (False, 1)
    assert "cannot be compared with version 1: they share no row" in run.reason
    idle = project.retrain("ucs_mpa")
    assert (idle.is_new, idle.version, idle.rows) == (False, 1, 150)
    run = send_more(project)
    assert (run.published, run.rows, run.inputs) == (True, 180, first.inputs)


def test_a_study_follows_the_definition_of_the_version_that_a_person_chose(project, first):
    other = project.train(**QUICK | {"target": "vp_m_s", "name": "ucs_mpa"})
    assert "it predicts vp_m_s in place of ucs_mpa" in other.reason
    project.promote("ucs_mpa", 2)
    assert not project.retrain("ucs_mpa").is_new
    project.rollback("ucs_mpa")
    run = send_more(project)
    assert (run.target, run.published) == ("ucs_mpa", True)


def test_a_model_that_is_too_good_names_its_leak_and_is_published_only_on_request(project):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(10, 100, (80, 3)), columns=["Vb", "Vt", "Joints"])
    rows.assign(excess=rows["Vb"] - rows["Vt"] + 100).to_csv("b.csv", index=False)
    run = project.train("b.csv", **QUICK | {"target": "excess"})
    assert not run.published
    named = run.reason.partition("given away by ")[2].partition(".")[0]
    assert "Vb" in named and "Vt" in named and "Joints" not in named
    assert project.train(**QUICK | {"target": "excess"}, inputs=["Vb", "Vt"]).published


def test_a_validation_file_that_contradicts_the_score_stops_publication(project):
    lab.cores(150).to_csv("cores.csv", index=False)
    new = lab.cores(30, seed=1)
    new.assign(ucs_mpa=new["ucs_mpa"].to_numpy()[::-1]).to_csv("bad.csv", index=False)
    new.to_csv("good.csv", index=False)
    run = project.train("cores.csv", validation="bad.csv", **QUICK)
    assert not run.published and "contradicts the held-out score" in run.reason
    assert project.train("cores.csv", validation="good.csv", **QUICK).published


def test_a_champion_gains_nothing_from_having_learned_rows_that_were_only_corrected(project):
    cores = lab.cores(90)
    cores.to_csv("cores.csv", index=False)
    project.train("cores.csv", **QUICK | {"families": "extra_trees", "effort": "quick"})
    cores.assign(ucs_mpa=cores["ucs_mpa"] + 0.01).to_csv("cores.csv", index=False)
    project.ingest("cores.csv", table="ucs_mpa")
    run = project.retrain("ucs_mpa")
    assert (run.rows, run.published) == (90, True)
