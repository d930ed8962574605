"""The process of the Prefect worker that `serve` starts. Its runs end with it."""

import asyncio
import os
import sys
from contextlib import suppress

import psutil

from rockcore.deployments import workers
from rockcore.deployments.children import when_told_to_stop
from rockcore.deployments.settings import WORKER_HEARTBEAT_S


def _stop() -> None:
    """End the worker and its runs at once. The store keeps their finished steps."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
    os._exit(0)


def main(pool: str) -> None:
    """Take runs from the work pool until told to stop."""
    when_told_to_stop(_stop)
    from prefect.workers.process import ProcessWorker

    name = os.environ[workers.NAME_VARIABLE] = workers.new_name()
    worker = ProcessWorker(
        pool, name=name, prefetch_seconds=0, heartbeat_interval_seconds=WORKER_HEARTBEAT_S
    )
    with workers.life_lock(name):
        asyncio.run(worker.start(printer=lambda *_: None))


if __name__ == "__main__":
    main(*sys.argv[1:])
