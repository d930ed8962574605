import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.processes import environment, serving
from tests.stack import parts
from tests.stack.firefox import firefox_tab


def _needs(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        pytest.skip(f"{' and '.join(missing)} not on PATH: run `make test-stack`")


@pytest.fixture(scope="session")
def folder():
    with tempfile.TemporaryDirectory(prefix="rockcore-stack-") as name:
        yield Path(name)


@pytest.fixture(scope="session")
def s3(folder):
    _needs("weed")
    import s3fs

    os.environ["AWS_SECRET_ACCESS_KEY"] = parts.SECRET
    server, os.environ["AWS_ENDPOINT_URL"] = parts.seaweed(folder, environment())
    try:
        server.files = s3fs.S3FileSystem(use_listings_cache=False)
        server.files.mkdir("rockcore")
        yield server
    finally:
        server.kill()


@pytest.fixture(scope="session")
def stack(folder, s3):
    """`rockcore serve` on S3, PostgreSQL and Dask."""
    _needs("postgres")
    with ExitStack() as started:
        env = environment(
            ROCKCORE_STORE="s3://rockcore/site", ROCKCORE_HOME=folder / "home", DO_NOT_TRACK=1
        )
        (scheduler, *workers), address = parts.dask(folder, env)
        for part in (scheduler, *workers):
            started.callback(part.kill)
        database, url = parts.postgres(folder)
        started.callback(database.process.wait)
        started.callback(database.process.terminate)
        served = started.enter_context(
            serving(folder, env | {"ROCKCORE_DATABASE_URL": url, "ROCKCORE_DASK_ADDRESS": address})
        )
        yield SimpleNamespace(served=served, s3=s3, workers=workers, env=env, folder=folder)


@pytest.fixture(scope="module")
def browser():
    _needs("chromium")
    from playwright.sync_api import sync_playwright

    offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


@pytest.fixture
def firefox(tmp_path):
    _needs("firefox-esr")
    with firefox_tab(tmp_path) as tab:
        yield tab


@pytest.fixture
def screenshots():
    (kept := Path(__file__).resolve().parents[2] / "build" / "screenshots").mkdir(
        parents=True, exist_ok=True
    )
    return kept
