import warnings
from pathlib import Path

import pandas as pd
import pytest

from rockcore.pipeline.ingest import run
from rockcore.pipeline.ingest.inbox import Inbox
from rockcore.pipeline.ingest.request import IngestRequest
from rockcore.pipeline.runner import LocalRunner


@pytest.fixture
def cases():
    return Path(__file__).parents[1] / "cases" / "rows"


def save(name, rows):
    """Write a frame, or lines that are parted by spaces."""
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    text = rows.to_csv(index=False) if isinstance(rows, pd.DataFrame) else "\n".join(rows.split())
    path.write_text(text)
    return path


@pytest.fixture
def send(project):
    """Saves a file and ingests it. Returns its landing, also if it waits."""

    def ingest(name, rows, table="lab", **options):
        runner, path = LocalRunner(1), str(save(name, rows))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            request = IngestRequest([path], table=table, **options)
            return run.ingest(
                runner, project.store, run.list_and_read(runner, project.store, request)
            )[0]

    return ingest


@pytest.fixture
def drop(project):
    """Puts a file in the inbox's folder `daily`, and lands that as `serve` does."""

    def land(name, rows):
        folder, runner = Inbox(project.store).where("daily"), LocalRunner(1)
        save(f"{folder}/{name}", rows)
        campaigns = run.list_and_read(
            runner, project.store, IngestRequest([folder], unattended=True)
        )
        return run.ingest(runner, project.store, campaigns)[0]

    return land
