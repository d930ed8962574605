"""The process that a flow's local workers are forked from, so that they share their imports.

A flow has its process to itself, so it may change the environment, as `Project` may not. This
module does not import Prefect, and so can be used while Prefect's server starts.
"""

import atexit
import multiprocessing
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.context import BaseContext

import psutil

from rockcore.pipeline.workers import WORKER_ENVIRONMENT

_CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()


def dask_address() -> str:
    """Return the Dask scheduler that takes the place of local workers, or ""."""
    return os.environ.get("ROCKCORE_DASK_ADDRESS", "")


def fork_context() -> BaseContext | None:
    """Return the way to start workers from the server, or None on a system that cannot fork."""
    return multiprocessing.get_context("forkserver") if _CAN_FORK else None


def start_fork_server(modules: Sequence[str]) -> None:
    """Have the server begin to import `modules`, unless it runs already or is not needed."""
    if dask_address() or not _CAN_FORK:
        return
    from multiprocessing import forkserver, resource_tracker

    os.environ.update(WORKER_ENVIRONMENT)
    forkserver.set_forkserver_preload(["rockcore.common.process_setup", "loky", *modules])
    atexit.register(_end_fork_server)
    resource_tracker.ensure_running()  # first, since it unblocks signals
    # It inherits the block, so Ctrl-C does not break into its imports.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end_fork_server() -> None:
    """Or it would hold the terminal's pipes until its imports were done."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "multiprocessing.forkserver" in " ".join(child.cmdline()):
                child.kill()
