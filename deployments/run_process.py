"""The process of one deployed run. Prefect's default first starts others, to fetch its code."""

import gc
import os
import threading
import time

import rockcore.common.process_setup  # noqa: F401
from rockcore.deployments import workers
from rockcore.deployments.prefect_internals import run_engine


def _end_with(worker: str) -> None:
    """Exit when the worker does: the run is then started again, and must not run twice."""
    while workers.is_alive(worker):
        time.sleep(0.25)
    os._exit(1)


if __name__ == "__main__":
    if worker_name := os.environ.get(workers.NAME_VARIABLE):
        threading.Thread(target=_end_with, args=(worker_name,), daemon=True).start()
    try:
        run_engine()
    finally:
        gc.freeze()
