"""`prune` clears what can be made again, and nothing else."""

import os
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest

from rockcore import Project
from rockcore.pipeline.runner import LocalRunner
from rockcore.pipeline.views.kept_pages import PLOTLY
from rockcore.report.page import plotly_script
from rockcore.simulate import lab

QUICK = {"families": ["linear"], "repeats": 5}
CACHES = ("fits/", "studies/ucs/reports/")


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    """A store with three versions, of which the second is the champion."""
    folder = tmp_path_factory.mktemp("lived")
    site = Project(folder / "store", workers=1)
    for seed in range(3):
        cores = lab.cores(60, seed=seed).assign(hole=lambda rows, n=seed: rows["hole"] + f"-{n}")
        cores.to_csv(folder / f"simulated-{seed}.csv", index=False)
        site.ingest(folder / f"simulated-{seed}.csv", table="lab")
        site.train(table="lab", target="ucs_mpa", name="ucs", **QUICK)
    site.promote("ucs", 2)
    return folder / "store"


@pytest.fixture
def site(lived, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(shutil.copytree(lived, tmp_path / "store"), workers=1)


def contents(site):
    root = Path(site.store.url)
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def age(site, days):
    then = time.time() - days * 24 * 3600
    for path in Path(site.store.url).rglob("*"):
        os.utime(path, (then, then))


def test_only_caches_go_and_a_dry_run_names_the_same(site):
    before, first_report = contents(site), site.report("ucs", version=1, out="1.html").read_bytes()
    planned = site.prune(dry_run=True)
    assert contents(site) == before and "would free" in str(planned)
    pruning, after = site.prune(), contents(site)
    gone = before.keys() - after.keys()
    assert pruning.removed == planned.removed
    assert pruning.freed_bytes == sum(len(before[key]) for key in gone)
    assert all(key.startswith(CACHES) for key in gone)
    assert all(after[key] == before[key] for key in after)
    assert {key for key in after if key.startswith(CACHES)} == {
        "studies/ucs/reports/v2.html",
        "studies/ucs/reports/v3.html",
    }
    assert site.verify().is_sound and not site.prune().removed
    assert site.report("ucs", version=1, out="1.html").read_bytes() == first_report


def test_a_store_has_one_plotly_and_a_saved_report_has_its_own(site):
    script = plotly_script()
    assert [key for key, content in contents(site).items() if script in content] == [PLOTLY]
    saved = site.report("ucs", out="saved.html").read_bytes()
    assert script in saved and b"<script src" not in saved and b"file:" not in saved[:600]
    Path(site.store.where(PLOTLY)).write_bytes(script[:1000])
    stored = site.report("ucs")
    assert (stored.parent / "../../.." / PLOTLY).read_bytes() == script


def test_an_earlier_releases_report_gives_up_its_plotly(site):
    saved = site.report("ucs", out="saved.html").read_bytes()
    site.store.put("studies/ucs/reports/v2.html", saved)
    site.prune()
    assert len(site.store.get("studies/ucs/reports/v2.html")) < len(saved) / 5
    assert site.report("ucs", out="again.html").read_bytes() == saved


def test_what_a_dead_run_left_goes_only_after_a_week(site):
    left = [
        "fits/abc/linear-1.safetensors",
        "snapshots/0123456789abcdef.parquet",
        "studies/ucs/runs/dead/model.safetensors",
        "originals/.0123456789abcdef",
    ]
    users = ["inbox/march/.0123456789abcdef", "predicted/cores.csv", "uploads/cores.csv"]
    age(site, 1)
    site.store.put_many(dict.fromkeys(left + users, b"1"))
    site.prune()
    assert all(map(site.store.exists, left))
    age(site, 8)
    site.prune()
    assert not any(map(site.store.exists, left)) and all(map(site.store.exists, users))
    assert len(site.store.names("snapshots")) == 3  # those of the gate's comparisons have gone
    assert site.verify().is_sound


def test_a_damaged_run_keeps_every_snapshot(site):
    snapshots = site.store.names("snapshots")
    next(Path(site.store.url).glob("studies/ucs/runs/*/summary.json")).write_bytes(b"{")
    age(site, 8)
    site.prune()
    assert site.store.names("snapshots") == snapshots


def test_a_run_whose_fits_are_pruned_meanwhile_gives_the_same_version(
    site, lived, tmp_path, monkeypatch
):
    again = {"table": "lab", "target": "ucs_mpa", "name": "ucs", "repeats": 5}
    again["families"] = ["linear", "equation"]  # of which the first has been fitted
    expected = Project(shutil.copytree(lived, tmp_path / "quiet"), workers=1).train(**again)
    run_step = LocalRunner.run

    def pruning_first(runner, step, on_worker=False):
        if step.title.startswith("describe"):  # the plan counts on the fits that are there
            assert site.prune().removed["fits"]
        elif step.title.startswith(("deal", "put")):  # as if another study had just finished
            site.store.delete("fits")
        return run_step(runner, step, on_worker)

    monkeypatch.setattr(LocalRunner, "run", pruning_first)
    found = site.train(**again)
    assert found.reason == expected.reason
    pd.testing.assert_frame_equal(found.leaderboard, expected.leaderboard)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_command_leaves_an_earlier_releases_store_whole(rockcore, number):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / f"store-{number}.zip", ".")
    age(Project(), 400)
    assert "Pruning" in rockcore("prune").out
    assert "The store is sound" in rockcore("verify").out
