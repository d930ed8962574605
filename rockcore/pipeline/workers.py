"""Worker processes on this machine. Fitting is bound by Python, so threads would not do."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from functools import lru_cache
from importlib import import_module
from multiprocessing.context import BaseContext
from typing import Any, TypeVar

import psutil
from threadpoolctl import ThreadpoolController

from rockcore.common.errors import BadInput, RockcoreError

Result = TypeVar("Result")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky would take a worker that has loaded a large table for a leak, and replace it.
WORKER_ENVIRONMENT = ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_MUCH_BYTES = 150 * 2**20


def worker_count(asked: int | None = None) -> int:
    """Return the number asked for, or else `ROCKCORE_WORKERS`, or else one for each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = str(asked if asked is not None else os.environ.get("ROCKCORE_WORKERS") or cores or 1)
    if not count.isdecimal() or int(count) < 1:
        raise BadInput(f"The number of workers is {count!r}. Give 1 or more.")
    return int(count)


def on_one_thread(call: Callable[[], Result]) -> Result:
    """Make a call with one compute thread: more slow small matrices, and change their rounding."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return _carry_out(call)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Find the libraries' thread pools. It is slow, so is done again only after a new import."""
    return ThreadpoolController()


def release_memory() -> None:
    """Hand freed memory back to the system, for the other processes of a run to use."""
    import pyarrow as pa

    gc.collect()
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()  # which NumPy draws on too


def _carry_out(call: Callable[[], Result]) -> Result:
    """Make a call, and tidy up after one that took much memory."""
    before = psutil.Process().memory_info().rss
    result = call()
    if psutil.Process().memory_info().rss > before + _MUCH_BYTES:
        release_memory()
    return result


class WorkerPool:
    """Processes that are started when first needed, and never outlive this one.

    `context` says how to start them. The default, loky's, neither imports the caller's script again
    nor changes anything in the caller's process.
    """

    def __init__(self, size: int, context: BaseContext | None = None) -> None:
        self.size, self._context = size, context
        self._lock = threading.Lock()
        self._executor: Any = None
        self._is_closed = False

    def start(self, modules: Sequence[str] = ()) -> Any:
        """Start the workers, unless they run already, and return their executor."""
        from loky import ProcessPoolExecutor
        from loky.backend.context import LokyContext

        with self._lock:
            if self._is_closed:
                raise RockcoreError("The run was stopped.")
            if self._executor is None:
                self._executor = ProcessPoolExecutor(
                    self.size,
                    context=self._context or LokyContext(),
                    initializer=_become_worker,
                    initargs=(os.getpid(), modules),
                    env=WORKER_ENVIRONMENT,
                )
                self._executor.submit(os.getpid)  # the first call starts them
            return self._executor

    def wait_until_ready(self, modules: Sequence[str]) -> None:
        """Return when some worker has imported `modules`."""
        self.start(modules)
        self.run(os.getpid)

    def run(self, call: Callable[[], Result]) -> Result:
        """Make a call in a worker. If one was killed, raise `BrokenExecutor`, and start anew."""
        executor = self.start()
        try:
            return executor.submit(_carry_out, call).result()
        except (BrokenExecutor, RuntimeError) as error:
            if self._is_closed:
                raise RockcoreError("The run was stopped.") from None
            with self._lock:
                if isinstance(error, BrokenExecutor) and self._executor is executor:
                    self._executor = None
            raise

    def close(self) -> None:
        """End the workers at once. What their steps had finished is in the store."""
        with self._lock:
            self._is_closed = True
        if self._executor:
            self._executor.shutdown(kill_workers=True)


def _become_worker(parent_id: int, modules: Sequence[str]) -> None:
    """Leave Ctrl-C to the parent, end when it does, and import `modules`."""
    from rockcore.common.process_setup import USUAL_THRESHOLDS

    def end_with_parent() -> None:
        try:
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.set_threshold(*USUAL_THRESHOLDS)
