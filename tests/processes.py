"""Running rockcore as its own process, and waiting for things to happen."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

COMMAND = str(Path(sys.executable).with_name("rockcore"))


def environment(**settings):
    """As a user's, with no Prefect server set."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    return kept | {name: str(value) for name, value in settings.items()}


def start(*arguments, cwd, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen(
        [COMMAND, *map(str, arguments)], cwd=cwd, env=env or environment(), text=True, **options
    )


def finish(process, code=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == code, err
    assert "Traceback" not in err
    return out if code == 0 else err


def until(condition, within_s=120, every_s=0.25):
    deadline = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it did not happen within {within_s} s"
        time.sleep(every_s)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Served:
    """`rockcore serve`, and clients of its two APIs."""

    def __init__(self, process, log, password):
        self.process, self.log = process, log
        until(lambda: "Serving" in log.read_text() or process.poll() is not None)
        told = dict(line.split(": ", 1) for line in log.read_text().splitlines() if ": " in line)
        assert "Prefect API" in told, log.read_text()
        self.ui = told["Prefect UI"].strip()
        options = {"auth": ("rockcore", password) if password else None, "timeout": 60}
        self.api = httpx.Client(base_url=told["Prefect API"].strip(), **options)
        self.service = httpx.Client(
            base_url=told["HTTP service"].strip().removesuffix("/docs"), **options
        )

    def find(self, kind, **filters):
        return self.api.post(f"/{kind}/filter", json=filters).raise_for_status().json()

    def deployment(self, name):
        return self.api.get(f"/deployments/name/{name}/{name}").raise_for_status().json()

    def submit(self, flow, **parameters):
        route = f"/deployments/{self.deployment(flow)['id']}/create_flow_run"
        return self.api.post(route, json={"parameters": parameters}).raise_for_status().json()["id"]

    def state(self, run):
        return self.api.get(f"/flow_runs/{run}").json()["state"]

    def set_state(self, run, kind, force=False):
        asked = {"state": {"type": kind}, "force": force}
        self.api.post(f"/flow_runs/{run}/set_state", json=asked).raise_for_status()

    def ended(self, run, within_s=180):
        endings = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
        until(lambda: self.state(run)["type"] in endings, within_s, 0.5)
        return self.state(run)

    def artifacts(self, run):
        return {
            each["key"]: each["data"]
            for each in self.find("artifacts", flow_runs={"id": {"any_": [run]}})
        }

    def failures(self):
        failed = self.find("flow_runs", flow_runs={"state": {"type": {"any_": ["FAILED"]}}})
        return [run["state"]["message"] for run in failed]

    def champion(self, study):
        return self.service.get(f"/models/{study}").json().get("champion")


@contextmanager
def serving(folder, env, *options):
    log = folder / f"serve-{time.monotonic_ns()}.log"
    with log.open("w") as file:
        process = start(
            "serve",
            "--port",
            0,
            "--service-port",
            0,
            "--settle",
            1,
            *options,
            cwd=folder,
            env=env,
            stdout=file,
            stderr=file,
        )
    try:
        yield Served(process, log, env.get("ROCKCORE_PASSWORD"))
    finally:
        process.terminate()
        process.wait(60)
