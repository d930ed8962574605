"""The command as its own process, with its own Prefect."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from rockcore.simulate import lab
from rockcore.store.objects import Store
from tests.processes import descendants, environment, finish, free_port, is_running, start, until

TRAIN = ["train", "cores.csv", "--target", "ucs_mpa", "--name", "ucs", "--json", "--families"]


@pytest.fixture
def folder(tmp_path):
    lab.cores(60).to_csv(tmp_path / "cores.csv", index=False)
    return tmp_path


def test_two_first_runs_together_keep_history_and_leave_the_users_prefect_alone(folder):
    (own := folder / ".prefect").mkdir()
    (own / "profiles.toml").write_text(
        profile
        := f'active = "mine"\n[profiles.mine]\nPREFECT_API_URL = "http://127.0.0.1:{free_port()}/api"\n'
    )
    env = environment(HOME=folder, ROCKCORE_HOME="")
    runs = [
        start(*TRAIN, "linear", "--repeats", 5, "--seed", seed, cwd=folder, env=env)
        for seed in (1, 2)
    ]
    assert sorted(json.loads(finish(each))["version"] for each in runs) == [1, 2]
    assert [(path.name, path.read_text()) for path in own.iterdir()] == [("profiles.toml", profile)]
    with closing(sqlite3.connect(folder / ".rockcore/prefect/prefect.db")) as history:
        assert (
            history.execute("select substr(name, 1, 9), state_type from flow_run").fetchall()
            == [("train ucs", "COMPLETED")] * 2
        )
        tasks = history.execute("select name, state_name from task_run").fetchall()
    assert {state for _, state in tasks} == {"Completed"}
    assert tasks.count(("write the report of ucs", "Completed")) == 2


def test_old_runs_are_forgotten_with_their_logs_and_artifacts(folder):
    home = folder / "home/prefect"
    env = environment(ROCKCORE_HOME=home.parent)

    def ingest(campaign, days_ago=0):
        finish(start("ingest", "cores.csv", "--campaign", campaign, cwd=folder, env=env))
        with closing(sqlite3.connect(home / "prefect.db")) as history, history:
            ended = f"datetime('now', '-{days_ago} days')"
            history.execute(f"update flow_run set end_time = {ended}")
            os.utime(home / "history-bounded", (0, 0))
            runs = "select count(distinct flow_run_id) from"
            tables = ("flow_run_state", "task_run", "log", "artifact")
            return {history.execute(f"{runs} {table}").fetchone()[0] for table in tables}

    assert ingest("first", days_ago=89) == {1}
    assert ingest("second", days_ago=91) == {2}
    assert ingest("third") == {1}


def test_a_run_that_is_interrupted_and_then_killed_resumes_and_leaves_no_process(folder):
    command, store = (
        [*TRAIN, "extra_trees,gaussian_process", "--repeats", 100],
        Store(folder / "rockcore-store"),
    )
    # A test run in a shell's background would pass on its deafness to Ctrl-C.
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    for stop in (signal.SIGINT, signal.SIGKILL):
        run, before = start(*command, cwd=folder, preexec_fn=hear), len(store.stamps("fits"))
        until(lambda: len(store.stamps("fits")) > before + 3, every_s=0.05)  # noqa: B023
        started = descendants(run)
        run.send_signal(stop)
        finish(run, code=130 if stop == signal.SIGINT else -stop)
        until(lambda: not any(map(is_running, started)), 30)  # noqa: B023
    told = json.loads(finish(start(*command, cwd=folder)))
    assert (told["version"], told["published"]) == (1, True)
    assert told["tasks"]["reused"] >= 6


def test_a_write_that_does_not_fit_leaves_a_store_that_works(folder):
    """A cap on the size of a file stands in for a full disk: the report is the first to pass it."""
    command = [*TRAIN, "linear", "--repeats", 5]
    capped = start(
        *command,
        cwd=folder,
        env=environment(ROCKCORE_HOME=folder),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4_600_000,) * 2),
    )
    assert "File too large" in finish(capped, code=1)
    assert not [
        key for key in Store(folder / "rockcore-store").stamps("studies") if "report" in key
    ]
    assert "predicted" in finish(start("predict", "ucs", "cores.csv", cwd=folder))
    assert finish(start("report", "ucs", cwd=folder)).strip().endswith("v1.html")


def test_a_server_that_does_not_answer_gives_one_message(folder):
    env = environment(PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    assert "does not answer" in finish(start(*TRAIN, "linear", cwd=folder, env=env), code=1)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"pandas", "numpy"}),
        (["inspect", "cores.csv"], {"sklearn"}),
        (["models"], {"pandas"}),
    ],
)
def test_light_commands_import_nothing_heavy(folder, arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rockcore", *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        check=True,
    )
    assert not {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} & {
        "prefect",
        "torch",
        *unwanted,
    }
