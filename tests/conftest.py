import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from rockcore.deployments.settings import QUIET_CLIENT, TELEMETRY_OFF
from rockcore.pipeline.workers import ONE_THREAD

for name in [name for name in os.environ if name.startswith(("PREFECT_", "ROCKCORE_", "AWS_"))]:
    del os.environ[name]
_HOME = tempfile.TemporaryDirectory(prefix="rockcore-tests-")
os.environ.update(ONE_THREAD | TELEMETRY_OFF | QUIET_CLIENT, ROCKCORE_HOME=_HOME.name)
os.environ.update(PREFECT_HOME=_HOME.name, PREFECT_SERVER_EPHEMERAL_ENABLED="false")
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_ACCESS_KEY_ID="dummy-key",
    AWS_SECRET_ACCESS_KEY="dummy-secret",
)
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("thorough", deadline=None, max_examples=500, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real files in ../shared/data are absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def prefect_server():
    """One real server for all the flows that run in this process."""
    from rockcore.deployments.server import OwnServer
    from rockcore.learn.settings import Recipe
    from rockcore.pipeline.train.run import modules_for_fitting
    from rockcore.tasks.fork_server import start_fork_server

    with OwnServer.embedded() as server:
        start_fork_server(modules_for_fitting([Recipe()]))
        from prefect.context import refresh_global_settings_context

        refresh_global_settings_context()  # a test module may have imported Prefect already
        server.wait()
        yield server


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A new store in an empty folder, which is also the one that the `rockcore` fixture uses."""
    from rockcore import Project

    monkeypatch.chdir(tmp_path)
    return Project(workers=1)


@dataclass
class Answer:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        import io

        import pandas as pd

        return pd.read_csv(io.StringIO(self.out), keep_default_na=False, na_values=[""])


@pytest.fixture
def rockcore(request, tmp_path, monkeypatch, capfd):
    """Runs a command in this process, in an empty folder, and checks its exit code."""
    from rockcore.cli import main

    monkeypatch.chdir(tmp_path)

    def run(command, *arguments, code=0):
        words = [*command.split(), *map(str, arguments)]
        if words[0] in ("train", "retrain", "ingest", "demo"):
            request.getfixturevalue("prefect_server")
        monkeypatch.setattr(sys, "argv", ["rockcore", *words])
        monkeypatch.setenv("ROCKCORE_WORKERS", "2")
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main()
        answer = Answer(exit_.value.code or 0, *capfd.readouterr())
        assert answer.code == code, answer.err
        assert "Traceback" not in answer.err
        return answer

    return run
