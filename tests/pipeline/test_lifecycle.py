"""A study's life after its first champion."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import numpy as np
import pytest

from rockcore import BadInput, Project
from rockcore.pipeline.ingest.request import IngestRequest
from rockcore.pipeline.ingest.run import land, list_and_read
from rockcore.pipeline.runner import LocalRunner
from rockcore.pipeline.train.check import define
from rockcore.pipeline.train.definitions import Definition
from rockcore.pipeline.train.plan import plan_run, select_rows
from rockcore.pipeline.train.publish import publish
from rockcore.pipeline.train.screen import screen
from rockcore.simulate import lab
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.tables.stored import Tables

STUDY = {"target": "ucs_mpa", "name": "ucs", "families": "linear", "repeats": 5}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    lab.cores(150).to_csv(folder / "cores.csv", index=False)
    Project(folder / "rockcore-store", workers=1).train(folder / "cores.csv", **STUDY)
    return folder


@pytest.fixture
def send(trained, project, tmp_path):
    """Gives `project` a champion. Lands rows as a campaign, and retrains."""
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)

    def send(name, rows):
        rows.to_csv(f"{name}.csv", index=False)
        project.ingest(f"{name}.csv", table="ucs", campaign=name)
        return project.retrain("ucs")

    return send


def test_a_sound_campaign_replaces_the_champion_and_a_rollback_stands(project, send):
    new = lab.cores(36, seed=1)
    live = project.champion("ucs").predict(new)
    run = send("sound", new)
    assert (run.version, run.published, run.rows) == (2, True, 186)
    assert run.field["rmse"] == pytest.approx(np.mean((live - new["ucs_mpa"]) ** 2) ** 0.5)
    project.rollback("ucs")
    assert not project.retrain("ucs").published
    assert project.retrain() == []
    assert project.champion("ucs").version == 1
    with pytest.raises(BadInput, match="no earlier champion"):
        project.rollback("ucs")
    assert [project.promote("ucs", 2, "checked").changed for _ in range(2)] == [True, False]
    decisions = project.decisions("ucs")["decision"].tolist()
    assert decisions == ["publish", "publish", "rollback", "promote"]
    assert project.models("ucs")["is_champion"].tolist() == [False, True]
    with pytest.raises(BadInput, match="has no version 9"):
        project.promote("ucs", 9)


def test_new_rock_gets_through_and_its_drift_is_named(send):
    basalt = lab.cores(36, seed=1, new_rock=True)
    run = send("basalt", basalt.assign(depth_m=basalt["depth_m"] + 200))
    assert run.published
    assert {"rock_type", "bulk_density_g_cm3"} <= set(run.field["drifted"])


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda y: 10 * y, "10 times too large"),
        (np.random.default_rng(0).permutation, "neither the champion"),
    ],
    ids=["times ten", "shuffled"],
)
def test_a_spoiled_campaign_is_held_and_later_ones_get_through(project, send, spoil, why):
    bad = lab.cores(36, seed=2)
    run = send("spoiled", bad.assign(ucs_mpa=spoil(bad["ucs_mpa"])))
    assert (run.published, run.champion) == (False, 1)
    assert "'spoiled' is held" in run.reason
    assert why in run.reason
    assert project.campaigns()["status"].tolist() == ["current", "held"]
    run = send("sound", lab.cores(36, seed=1))
    assert (run.published, run.rows) == (True, 186)
    project.restore("spoiled")
    assert project.retrain("ucs").rows == 222
    project.withdraw("spoiled")
    assert project.retrain("ucs").rows == 186


def test_a_corrected_campaign_is_judged_afresh(send):
    new = lab.cores(36, seed=1)
    assert not send("week", new.assign(ucs_mpa=10 * new["ucs_mpa"])).published
    assert send("week", new).published


def test_a_hold_is_announced_by_every_try_until_a_run_finishes(project, send):
    bad = lab.cores(36, seed=2)
    bad.assign(ucs_mpa=10 * bad["ucs_mpa"]).to_csv("spoiled.csv", index=False)
    project.ingest("spoiled.csv", table="ucs")

    def announced():
        return [hold.subject for hold in screen(select_rows(project.store, "ucs")).new_holds]

    assert announced() == announced() == ["spoiled"]
    assert len(History(project.store, "ucs").holds) == 1
    project.retrain()
    assert announced() == []


def test_planning_writes_no_decision(project, send):
    lab.cores(36, seed=1).to_csv("more.csv", index=False)
    project.ingest("more.csv", table="ucs")
    selection = select_rows(project.store, "ucs")
    screened, before = screen(selection), project.store.stamps("studies")
    assert plan_run(selection, screened).fits
    assert project.store.stamps("studies") == before


def test_a_study_whose_only_campaign_is_withdrawn_rests_and_says_why(project, send):
    project.withdraw("cores")
    (run,) = project.retrain()
    assert (run.verdict, run.champion) == ("resting", 1)
    assert "'cores' are withdrawn" in run.reason
    assert project.retrain() == []
    assert project.models()["resting"][0] == project.retrain("ucs").resting
    assert "Too few rows" in send("few", lab.cores(6, seed=1)).resting
    run = send("many", lab.cores(90, seed=2))
    assert (run.verdict, run.rows, run.resting) == ("published", 96, "")


def test_a_clearly_worse_version_is_stored_but_refused(project, send):
    run = project.train("cores.csv", **STUDY, inputs=["water_content_pct", "depth_m"])
    assert (run.version, run.published, run.champion) == (2, False, 1)
    assert "clearly worse than version 1" in run.reason
    refused, champion = (project.predict("ucs", "cores.csv", version=each) for each in (2, None))
    assert (refused["predicted"] != champion["predicted"]).mean() > 0.9


def test_of_two_publishers_that_race_for_one_number_the_loser_decides_again(project, send):
    good = project.models("ucs")["run"][0]
    poor = project.train("cores.csv", **STUDY, inputs=["water_content_pct", "depth_m"]).run
    selection = select_rows(
        project.store, "ucs", History(project.store, "ucs").latest("definition")
    )
    plan = plan_run(selection, screen(selection))
    shutil.rmtree(project.store.where("studies/ucs/history"))
    decided, written = Barrier(2, timeout=60), Barrier(2, timeout=60)

    class RacingStore(Store):
        """Both publishers have decided on an empty history before either may write."""

        def create(self, key, content):
            if not key.endswith("0000001.json"):
                return super().create(key, content)
            decided.wait()
            if poor.encode() in content:
                written.wait()
                return super().create(key, content)
            created = super().create(key, content)
            written.wait()
            return created

    plan = replace(plan, store=RacingStore())
    with ThreadPoolExecutor(2) as pool:
        winner, loser = pool.map(lambda run: publish(plan, run, run), (good, poor))
    assert [(each.number, each.published) for each in (winner, loser)] == [
        (1, True),
        (2, False),
    ]
    assert "clearly worse than version 1" in loser.reason
    assert publish(plan, good, good) == winner


def test_a_correction_or_a_new_column_changes_neither_units_nor_inputs(project, send):
    before, new = project.champion("ucs"), lab.cores(36, seed=1)
    other = new.assign(ucs_mpa=1000 * new["ucs_mpa"], moisture_pct=range(36))
    send("other", other.rename(columns={"ucs_mpa": "UCS (kPa)", "hole": "Borehole"}))
    cores = lab.cores(150)
    cores.loc[3, "ucs_mpa"] += 1
    run = send("cores", cores)
    assert (run.target, run.rows, run.published) == ("ucs_mpa", 186, True)
    assert run.groups == len({*cores["hole"], *new["hole"]})
    assert "moisture_pct" in " ".join(run.notes)
    assert project.champion("ucs").predict(new) == pytest.approx(before.predict(new), rel=0.5)
    in_gpa = project.train(table="ucs", target="ucs_gpa", families="linear", repeats=5)
    assert in_gpa.leaderboard["rmse"].min() < 0.1


def test_corrected_rows_do_not_pass_for_unseen_ones_but_are_screened(send):
    cores = lab.cores(150)
    run = send("cores", cores.assign(vp_m_s=cores["vp_m_s"] + 0.001))
    assert (run.field, run.published) == (None, True)
    send("more", more := lab.cores(36, seed=1))
    inputs = more.columns.drop(["hole", "specimen", "ucs_mpa"])
    missorted = more.assign(**more[inputs][::-1].reset_index(drop=True))
    assert list(send("more", missorted).held) == ["more"]


@pytest.mark.parametrize(("rows", "column"), [(2, "ucs_mpa"), (36, "bulk_density_g_cm3")])
def test_a_slip_of_unit_is_held_in_a_few_rows_and_in_an_input(send, rows, column):
    bad = lab.cores(36, seed=2)[:rows]
    run = send("slip", bad.assign(**{column: 1000 * bad[column]}))
    assert f"'slip' is held: its {column} is about 1,000 times too large" in run.reason


def test_a_rollback_stands_when_the_same_rows_come_round_again(project, send):
    send("sound", lab.cores(36, seed=1))
    send("more", lab.cores(36, seed=3))
    project.rollback("ucs")
    project.rollback("ucs")
    project.withdraw("more")
    run = project.retrain("ucs")
    assert (run.champion, run.published) == (1, False)
    assert "version 2, which was rolled back" in run.reason
    assert send("later", lab.cores(36, seed=4)).published
    assert History(project.store, "ucs").rolled_back() == []


def test_a_release_with_a_new_setting_finds_no_study_changed(project, send, monkeypatch):
    class LaterStudy(Study):
        new_setting: int = 3

    send("sound", lab.cores(36, seed=1))
    project.rollback("ucs")
    history = History(project.store, "ucs")

    def keys():
        selection = select_rows(
            project.store, "ucs", Definition.current(history).save(project.store)
        )
        plan = plan_run(selection, screen(selection))
        return plan.definition, plan.data, [job.key for job in plan.fits]

    before = keys()
    monkeypatch.setattr("rockcore.pipeline.train.definitions.Study", LaterStudy)
    assert keys() == before
    assert project.retrain() == []
    project.withdraw("sound")
    project.restore("sound")
    assert project.retrain("ucs").champion == 1


def test_a_campaign_that_lands_while_a_study_starts_joins_at_its_first_retrain(project):
    store, runner, landed = project.store, LocalRunner(1), []
    for name, seed in (("own.csv", 0), ("meanwhile.csv", 1)):
        lab.cores(60, seed).to_csv(name, index=False)
        (incoming,) = list_and_read(runner, store, IngestRequest([name], table="ucs"))
        landed.append(land(runner, store, incoming)[0])
    key = define(store, Study(name="ucs", target="ucs_mpa", table="ucs"), landed[:1])
    assert len(select_rows(store, "ucs", key).rows) == 60
    assert len(Tables(Catalog(store), Definition.load(store, key).scope).read("ucs")) == 120


def test_a_study_that_named_its_target_in_another_unit_keeps_the_tables(project, send):
    """Release 0.1 took `--target ucs_psi` to mean the column `ucs_mpa`."""
    history = History(project.store, "ucs")
    current = Definition.current(history)
    renamed = replace(current, study=current.study.model_copy(update={"target": "ucs_psi"}))
    key = renamed.save(project.store)
    history.ledger.append(lambda: {"kind": "checked", "definition": key, "held": {}})
    run = send("sound", lab.cores(36, seed=1))
    assert (run.target, run.published) == ("ucs_mpa", True)
