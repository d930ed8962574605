"""The screen and the gate follow ground that changes, and a landing is fitted only if worth it."""

import shutil

import numpy as np
import pandas as pd
import pytest

from rockcore import Project
from rockcore.analysis.screening import Judge
from rockcore.pipeline.train.plan import plan_run, select_rows
from rockcore.pipeline.train.screen import screen
from rockcore.simulate import lab
from rockcore.study.history import History, Hold

QUICK = {"families": "linear", "repeats": 5}
TRAINED_ROUNDS = 120


def simulated_drive(rounds=150):
    rng = np.random.default_rng(0)
    hardness = rng.normal(size=rounds)
    charge = 100 + 8 * hardness + 5 * np.sin(np.arange(rounds) / 6) + rng.normal(0, 2, rounds)
    return pd.DataFrame({"round": np.arange(rounds), "hardness": hardness, "charge": charge})


DRIVE = simulated_drive()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    site = Project(folder / "rockcore-store", workers=1)
    for name, rows, target in (
        ("ucs", lab.cores(150), "ucs_mpa"),
        ("charge", DRIVE[:TRAINED_ROUNDS], "charge"),
    ):
        rows.to_csv(file := folder / f"{name}.csv", index=False)
        assert site.train(file, target=target, name=name, **QUICK).published
    return folder


@pytest.fixture
def land(trained, project, tmp_path):
    """Gives `project` two champions. Lands rows as a campaign, and retrains as a landing does."""
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)

    def land(name, rows, times=1.0, retrain=True):
        table, target = ("ucs", "ucs_mpa") if "ucs_mpa" in rows else ("charge", "charge")
        rows.assign(**{target: times * rows[target]}).to_csv(f"{name}.csv", index=False)
        project.ingest(f"{name}.csv", table=table)
        return project.retrain()[0] if retrain else None

    return land


def new_rounds(first, count=1):
    return DRIVE[TRAINED_ROUNDS + first :][:count]


def test_a_lasting_rise_is_followed_round_by_round_and_nothing_is_held(project, land):
    assert not any(land(f"round-{at}", new_rounds(at), 1.6).held for at in range(4))
    fifth = new_rounds(4)
    forecast = project.predict("charge", fifth.drop(columns="charge"))["predicted"]
    assert forecast.to_numpy() == pytest.approx(1.6 * fifth["charge"], rel=0.15)


def test_tenfold_rounds_stay_held_however_many_agree(land):
    for at in range(3):
        land(f"round-{at}", new_rounds(at), 10, retrain=False)
    assert len(land("week", new_rounds(3, 7), 10).held) == 4
    run = land("sound", new_rounds(10, 7))
    assert (len(run.held), run.rows) == (4, TRAINED_ROUNDS + 7)


@pytest.mark.parametrize(("times", "is_held"), [(1, False), (0.001, True), (100, True)])
def test_a_target_of_both_signs_may_lie_near_zero(project, times, is_held):
    rng, rounds = np.random.default_rng(0), np.arange(TRAINED_ROUNDS + 16)
    hardness = np.where(rounds < TRAINED_ROUNDS, rng.normal(size=len(rounds)), -1.0)
    rate = 20 * hardness + rng.normal(0, 10, len(rounds))
    rate[TRAINED_ROUNDS:] = times * np.tile([1.5, -2, 1, -1.5], 4)
    rows = pd.DataFrame({"round": rounds, "hardness": hardness, "relative rate": rate})
    rows[:TRAINED_ROUNDS].to_csv("first.csv", index=False)
    rows[TRAINED_ROUNDS:].to_csv("next.csv", index=False)
    assert project.train("first.csv", target="relative rate", name="rate", **QUICK).published
    project.ingest("next.csv", table="rate")
    assert bool(project.retrain("rate").held) == is_held


def test_a_held_campaign_is_let_in_when_a_later_one_agrees(project, land):
    assert list(land("first", lab.cores(36, seed=1), 0.4).held) == ["first"]
    land("second", lab.cores(36, seed=2), 0.4, retrain=False)
    (announced,) = screen(select_rows(project.store, "ucs")).let_in
    assert (announced.event, announced.subject) == ("campaign.let_in", "first")
    (run,) = project.retrain()
    assert (run.held, run.rows, run.published) == ({}, 222, True)
    assert "'first' is let in: later rows, from 'second', agree" in run.reason
    assert project.decisions("ucs")["decision"].tolist() == ["publish", "hold", "let_in", "publish"]
    assert not land("third", lab.cores(36, seed=3), 0.4).held


def test_a_slip_stays_held_when_later_campaigns_do_not_bear_it_out(land):
    land("weak", lab.cores(36, seed=1), 0.4, retrain=False)
    for seed in (2, 3):
        cores = lab.cores(36, seed)
        shuffled = cores.assign(ucs_mpa=np.random.default_rng(seed).permutation(cores["ucs_mpa"]))
        land(f"shuffled-{seed}", shuffled, retrain=False)
    assert list(land("sound", lab.cores(36, seed=4)).held) == ["weak", "shuffled-2", "shuffled-3"]


@pytest.mark.parametrize(
    ("why", "may_be_ground"),
    [("neither the champion nor a model", True), ("its ucs is about 10 times too large", False)],
)
def test_an_earlier_release_tells_the_kind_of_a_hold_by_its_reason(why, may_be_ground):
    event = dict.fromkeys(("number", "campaign", "rows", "columns", "catalog", "under"))
    hold = Hold.of(event | {"reason": f"Campaign 'a' is held: {why}."}, None)
    assert hold.may_be_ground == may_be_ground


def test_a_small_landing_is_screened_once_and_fitted_on_request(project, land, monkeypatch):
    judged, fault = [], Judge.fault
    monkeypatch.setattr(
        Judge, "fault", lambda judge, new, rest: judged.append(new.sum()) or fault(judge, new, rest)
    )
    # One spreadsheet that grows, so its campaign cannot tell which rows are new.
    run = land("log", new_rounds(0, 2))
    assert not run.is_new and "has 120 of the 122 rows. One starts at 126" in run.reason
    assert project.retrain() == []
    assert land("log", new_rounds(0, 3)).deferred
    (run,) = project.retrain(force=True)
    assert (run.version, run.rows, run.deferred, judged) == (2, 123, "", [2, 1])
    assert project.retrain(force=True) == []
    land("log", new_rounds(0, 4))
    assert project.retrain("charge").version == 3


def test_a_landing_that_is_only_screened_does_not_undo_a_fit_that_is_going(
    project, land, monkeypatch
):
    def plan_and_be_overtaken(*arguments):
        planned = plan_run(*arguments)
        monkeypatch.setattr("rockcore.pipeline.train.plan.plan_run", plan_run)
        assert land("meanwhile", new_rounds(1), 10).deferred
        return planned

    land("first", new_rounds(0), retrain=False)
    monkeypatch.setattr("rockcore.pipeline.train.plan.plan_run", plan_and_be_overtaken)
    run = project.retrain("charge")
    assert (run.published, run.rows, list(run.held)) == (True, 121, ["meanwhile"])


def test_growth_a_correction_or_new_rock_starts_a_fit(project, land):
    assert land("few", lab.cores(6, seed=1)).deferred
    assert land("more", more := lab.cores(6, seed=2)).is_new
    land("one", lab.cores(1, seed=3), retrain=False)
    assert land("more", more, 1.01).is_new
    basalt = lab.cores(36, seed=4, new_rock=True).drop_duplicates("hole")[:3]
    assert land("basalt", basalt).is_new
    assert not History(project.store, "ucs").deferred


def test_a_moving_average_is_published_where_nothing_does_better(project):
    rng = np.random.default_rng(3)
    level = 100 + np.cumsum(rng.normal(0, 2, 50)) + rng.normal(0, 4, 50)
    rows = pd.DataFrame({"round": range(50), "noise": rng.normal(size=50), "charge": level})
    rows.to_csv("drive.csv", index=False)
    run = project.train("drive.csv", target="charge", **QUICK)
    assert run.published and run.headline["error"] < run.headline["baseline_error"]
