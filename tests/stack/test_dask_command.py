"""The command `train`, with its tasks on a Dask cluster."""

import json
import subprocess
from types import SimpleNamespace

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from rockcore.common.errors import BadInput
from rockcore.simulate import lab
from rockcore.tasks import cluster
from tests.processes import COMMAND, environment, until
from tests.stack import parts


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    processes, address = parts.dask(tmp_path_factory.mktemp("dask"), environment())
    try:
        until(lambda: "Register worker" in processes[0].log.read_text())
        yield address
    finally:
        for part in processes:
            part.kill()


def test_a_study_of_classes_gives_the_same_scores_on_dask(project, address):
    lab.cores(60).to_csv("cores.csv", index=False)
    study = {"target": "rock_type", "families": "discriminant", "repeats": 2}
    options = [f"--{name}={value}" for name, value in study.items()]
    said = subprocess.check_output(
        [COMMAND, "train", "cores.csv", "--store=on-dask", "--json", *options],
        env=environment(ROCKCORE_DASK_ADDRESS=address),
        timeout=300,
    )
    here = project.train("cores.csv", **study).leaderboard["brier_by_repeat"]
    assert [row["brier_by_repeat"] for row in json.loads(said)["leaderboard"]] == here.tolist()


@pytest.mark.parametrize("elsewhere", ["localhost", "127.0.0.1"], ids=["scheduler", "workers"])
def test_another_machine_is_not_sent_a_loopback_address(address, monkeypatch, elsewhere):
    """The scheduler is called localhost and the workers 127.0.0.1, so either can play remote."""
    monkeypatch.setenv("ROCKCORE_DASK_ADDRESS", address.replace("127.0.0.1", "localhost"))
    with temporary_settings({PREFECT_API_URL: "http://127.0.0.1:4200/api"}):
        cluster.check_cluster()
        monkeypatch.setattr(cluster, "is_this_machine", lambda host: host != elsewhere)
        with pytest.raises(BadInput, match=f"another machine, {elsewhere},.*PREFECT_API_URL"):
            cluster.check_cluster()
        monkeypatch.setattr(cluster, "_is_loopback", lambda address: False)
        cluster.check_cluster()


def test_this_machine_is_loopback_and_its_own_interfaces(monkeypatch):
    """The addresses are only compared. Nothing connects to them."""
    interfaces = {"eth0": [SimpleNamespace(address="192.0.2.1")]}
    monkeypatch.setattr(cluster.psutil, "net_if_addrs", lambda: interfaces)
    assert all(map(cluster.is_this_machine, ["localhost", "127.0.1.1", "::1", "192.0.2.1"]))
    assert not cluster.is_this_machine("192.0.2.2")
