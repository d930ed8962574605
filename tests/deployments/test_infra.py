"""The Compose file and Dockerfile, read and not run."""

import re
import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
COMPOSE = yaml.safe_load((ROOT / "infra/compose.yaml").read_text())
SERVICES = COMPOSE["services"]


def test_every_lasting_service_is_checked_and_all_references_resolve():
    for service in SERVICES.values():
        assert "healthcheck" in service or service["restart"] == "on-failure"
        assert set(service.get("depends_on", {})) <= set(SERVICES)
        assert {volume.split(":")[0] for volume in service.get("volumes", [])} <= set(
            COMPOSE["volumes"]
        )


def test_secrets_come_from_the_environment_and_ports_default_to_loopback():
    for service in SERVICES.values():
        secrets = [
            value
            for name, value in service.get("environment", {}).items()
            if re.search("PASSWORD|KEY|DATABASE", name)
        ]
        assert all(re.search(r"\$\{\w+:\?\}", value) for value in secrets)
        assert all(
            port.startswith("${ROCKCORE_BIND:-127.0.0.1}:") for port in service.get("ports", [])
        )


def test_what_has_no_password_is_on_the_internal_network_alone():
    assert COMPOSE["networks"]["inside"]["internal"]
    assert all(
        SERVICES[name]["networks"] == ["inside"] and "ports" not in SERVICES[name]
        for name in ("dask-scheduler", "dask-worker")
    )


def test_dask_does_not_cut_a_workers_memory_to_one_cores_share():
    from distributed.cli.dask_worker import main
    from distributed.worker_memory import parse_memory_limit

    given = main.make_context("worker", SERVICES["dask-worker"]["command"].split()[2:]).params
    limit = parse_memory_limit(given["memory_limit"], given["nthreads"], 32, logger=None)
    assert limit is None


def test_the_image_is_given_every_package_and_the_wheel_lists_them_all():
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "packages"
    ]
    folders = [
        path.parent.relative_to(ROOT)
        for top in ("rockcore", "tasks", "flows", "deployments")
        for path in (ROOT / top).rglob("__init__.py")
    ]
    assert set(packages) == {
        ".".join(("rockcore", *folder.parts[folder.parts[0] == "rockcore" :])) for folder in folders
    }
    assert {f"!{folder.parts[0]}" for folder in folders} <= set(
        (ROOT / "infra/Dockerfile.dockerignore").read_text().split()
    )
