"""The process of the Prefect worker that `serve` starts. Its runs end with it."""

import asyncio
import os
import sys
from contextlib import suppress

import psutil

from rockcore.deployments.children import when_told_to_stop


def _stop() -> None:
    # A run that is asked to end reports itself Crashed, so the next start resumes it.
    runs = psutil.Process().children(recursive=True)
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in runs:
            with suppress(psutil.Error):
                end(process)
        runs = psutil.wait_procs(runs, timeout=5)[1]
    os._exit(0)


def main(pool: str) -> None:
    when_told_to_stop(_stop)
    from prefect.workers.process import ProcessWorker

    asyncio.run(ProcessWorker(pool, prefetch_seconds=0).start(printer=lambda *_: None))


if __name__ == "__main__":
    main(*sys.argv[1:])
