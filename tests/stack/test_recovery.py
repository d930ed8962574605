"""The queue goes on, however `rockcore serve` ends and whatever its runs were doing."""

import signal
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from itertools import count

import psutil
import pytest

from rockcore.simulate import lab
from rockcore.store.objects import Store
from rockcore.study.history import History
from tests.processes import descendants, environment, is_running, serving, until

ACTIVE = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}
SEEDS = count()


class Site:
    """A store whose `serve` can be started again and again."""

    def __init__(self, folder, started, **settings):
        self.folder, self.started = folder, started
        self.env = environment(**{"ROCKCORE_HOME": folder / "home"} | settings)
        self.store = Store(folder / "rockcore-store")
        self.store.put("cores.csv", lab.cores(60).to_csv(index=False).encode())
        self.start()

    def start(self):
        self.served = self.started.enter_context(serving(self.folder, self.env))

    def train(self, repeats):
        """Submit a new study, and return its name and its run."""
        seed = next(SEEDS)
        study = {"name": f"study-{seed}", "seed": seed, "repeats": repeats}
        return study["name"], self.served.submit(
            "train", target="ucs_mpa", path="cores.csv", families="extra_trees", **study
        )

    def processes(self, module):
        found = []
        for process in descendants(self.served.process):
            with suppress(psutil.Error):
                found += [process] if process.cmdline()[-2:].count(module) else []
        return found

    def runs(self):
        return self.processes("rockcore.deployments.run_process")

    def process_of(self, run):
        for process in self.runs():
            with suppress(psutil.Error):
                if process.environ()["PREFECT__FLOW_RUN_ID"] == run:
                    return process
        return None

    def freeze(self, run):
        process = until(lambda: self.process_of(run), every_s=0.05)
        process.suspend()
        return process

    def has_version(self, study):
        return bool(History(self.store, study).versions)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as started:
        yield Site(tmp_path_factory.mktemp("site"), started, TZ="UTC0")


@pytest.fixture(autouse=True)
def idle(site):
    """The process of a finished run takes a moment to exit."""
    unfinished = {
        "state": {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}},
        "expected_start_time": {"before_": datetime.now(UTC).isoformat()},
    }
    until(lambda: not (site.runs() or site.served.find("flow_runs", flow_runs=unfinished)))


def pending(site):
    """As a worker leaves a run that it has only just taken."""
    (worker,) = site.processes("rockcore.deployments.worker_process")
    worker.suspend()
    study, run = site.train(3)
    site.served.set_state(run, "PENDING")
    return study, run


def submitting(site):
    study, run = site.train(3)
    site.freeze(run)
    assert site.served.state(run)["name"] == "Submitting"
    return study, run


def running(site):
    study, run = site.train(20)
    fits = len(site.store.stamps("fits"))
    until(lambda: len(site.store.stamps("fits")) > fits, every_s=0.02)
    # The steps stop here, and the run's own process goes on to report its tasks as Running.
    site.frozen = site.process_of(run).children(recursive=True)
    for step in site.frozen:
        step.suspend()
    until(lambda: site.served.find("task_runs", task_runs=ACTIVE))
    return study, run


def cancelling(site):
    study, run = running(site)
    site.freeze(run)
    (worker,) = site.processes("rockcore.deployments.worker_process")
    worker.suspend()
    site.served.set_state(run, "CANCELLING")
    return study, run


def stop(site, how):
    serve, others = site.served.process, descendants(site.served.process)
    if how == "kill the worker":
        (worker,) = site.processes("rockcore.deployments.worker_process")
        others = worker.children(recursive=True)
        worker.kill()
        for step in site.frozen:
            step.resume()
    elif how == "kill all":
        for process in (serve, *others):
            with suppress(psutil.Error):
                process.kill()
    else:
        serve.send_signal(how)
        assert serve.wait(60) == (-how if how == signal.SIGKILL else 0)
    until(lambda: not any(map(is_running, others)), 30)


@pytest.mark.parametrize(
    ("phase", "how"),
    [
        (submitting, signal.SIGINT),
        (submitting, signal.SIGKILL),
        (running, signal.SIGTERM),
        (running, "kill the worker"),
        (pending, "kill all"),
        (cancelling, "kill all"),
    ],
)
def test_the_queue_goes_on(site, phase, how):
    study, run = phase(site)
    waiting_study, waiting = site.train(3)
    finished = site.store.stamps("fits")
    stop(site, how)
    if how != "kill the worker":
        site.start()
    served = site.served
    assert served.ended(run, 30)["type"] == ("CANCELLED" if phase is cancelling else "CRASHED")
    assert served.ended(waiting)["type"] == "COMPLETED"
    assert (site.has_version(study), site.has_version(waiting_study)) == (
        phase is not cancelling,
        True,
    )
    assert finished.keys() <= site.store.stamps("fits").keys()
    until(lambda: not served.find("task_runs", task_runs=ACTIVE), 60)


def test_on_a_shared_server_a_live_workers_run_is_left_alone(site, tmp_path):
    _, run = site.train(3)
    process = site.freeze(run)
    env = site.env | {
        "PREFECT_API_URL": str(site.served.api.base_url),
        "ROCKCORE_HOME": str(tmp_path),
    }
    with serving(site.folder, env):
        until(lambda: len(site.served.find("work_pools/rockcore/workers")) == 2)
    assert site.served.state(run)["name"] == "Submitting"
    process.resume()
    assert site.served.ended(run)["type"] == "COMPLETED"


def test_a_run_on_a_machine_that_vanished_frees_its_slot(site):
    """Its worker is known only by its heartbeats, so this waits for them to be missed."""
    served, name = site.served, "rockcore-elsewhere"
    beat = {"name": name, "heartbeat_interval_seconds": 1}
    served.api.post("/work_pools/rockcore/workers/heartbeat", json=beat).raise_for_status()
    study, run = pending(site)
    served.api.patch(f"/flow_runs/{run}/labels", json={"prefect.worker.name": name})
    served.set_state(run, "RUNNING")
    site.processes("rockcore.deployments.worker_process")[0].resume()
    assert served.ended(run, 120)["message"] == "Its worker died."
    until(lambda: site.has_version(study))


def test_the_dead_run_rule_cannot_crash_a_finished_run(site):
    served = site.served
    (rule,) = [each for each in served.find("automations") if "dead" in each["name"]]
    (action,) = rule["actions"]
    run = served.find("flow_runs", flow_runs={"state": {"type": {"any_": ["COMPLETED"]}}})[0]["id"]
    served.set_state(run, action["state"], force=action["force"])
    assert served.state(run)["type"] == "COMPLETED"
