"""Worker processes on this machine. Fitting is bound by Python, so threads would not do."""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import wait
from typing import Any, TypeVar

import psutil

from rockcore.errors import RockcoreError

Result = TypeVar("Result")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("ROCKCORE_WORKERS") or cores or 1)


def dask_address() -> str:
    return os.environ.get("ROCKCORE_DASK_ADDRESS", "")


def warm_for_fitting(families: Sequence[str]) -> None:
    """Have local workers start importing while the caller does something else."""
    if not dask_address():
        POOL.warm([*(f"rockcore.models.{name}" for name in families), "rockcore.pipeline.preload"])


def warm_for_reading() -> None:
    if not dask_address():
        POOL.warm(["rockcore.pipeline.ingest.stage"])


class Elsewhere:
    """A module of steps that only workers import, since its libraries take seconds to load."""

    def __init__(self, name: str) -> None:
        self._module = f"{__package__}.{name}"

    def __getattr__(self, step: str) -> Callable[..., Any]:
        if step.startswith("_"):  # pickle asks for such names, on the way to a Dask worker
            raise AttributeError(step)
        return partial(_call, self._module, step)


def _call(module: str, step: str, *arguments: Any) -> Any:
    return getattr(import_module(module), step)(*arguments)


class _Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._executor: ProcessPoolExecutor | None = None
        self._stopped = False

    def warm(self, modules: Sequence[str] = ()) -> ProcessPoolExecutor:
        """Begin importing `modules`, once, in the process that workers are forked from."""
        with self._lock:
            if self._stopped:
                raise RockcoreError("The run was stopped.")
            if self._executor is None:
                os.environ.update(ONE_THREAD)
                can_fork = "forkserver" in multiprocessing.get_all_start_methods()
                context = multiprocessing.get_context("forkserver" if can_fork else "spawn")
                if can_fork:
                    _start_forkserver(modules)
                self._executor = ProcessPoolExecutor(worker_count(), context, _become_worker)
            return self._executor

    def run(self, step: Callable[..., Result], *arguments: Any, **named: Any) -> Result:
        executor = self.warm()
        try:
            return executor.submit(step, *arguments, **named).result()
        except BrokenExecutor:  # a worker was killed; the task's retry gets new ones
            with self._lock:
                self._executor = None if self._executor is executor else self._executor
            if self._stopped:
                raise RockcoreError("The run was stopped.") from None
            raise

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        finally:
            self.stop()
            self._executor, self._stopped = None, False

    def stop(self) -> None:
        """End running steps at once. What they had finished is in the store."""
        self._stopped = True
        for worker in multiprocessing.active_children():
            worker.kill()


def _start_forkserver(modules: Sequence[str]) -> None:
    from multiprocessing import forkserver, resource_tracker

    forkserver.set_forkserver_preload(["rockcore.starting", *modules])
    atexit.register(_end_forkserver)
    resource_tracker.ensure_running()  # first, since it unblocks signals
    # It inherits the block, so Ctrl-C does not break into its imports.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end_forkserver() -> None:
    """Or it would hold the terminal's pipes until its imports were done."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "multiprocessing.forkserver" in " ".join(child.cmdline()):
                child.kill()


def _become_worker() -> None:
    """Leave Ctrl-C to the parent, collect garbage again, and do not outlive the parent."""
    from rockcore.starting import USUAL_THRESHOLDS

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(*USUAL_THRESHOLDS)

    def watch() -> None:
        wait([parent.sentinel] if (parent := multiprocessing.parent_process()) else [])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


POOL = _Pool()
