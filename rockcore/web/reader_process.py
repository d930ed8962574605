"""A process that parses uploads for the pages, so that no file can exhaust the server.

What a file takes to read cannot be told from its size, so the process is watched, and ended.
"""

import atexit
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from functools import partial
from typing import ParamSpec, TypeVar

import psutil

from rockcore.common.errors import BadInput
from rockcore.pipeline.workers import WorkerPool, release_memory

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MAX_MEMORY_BYTES = 2**30
MAX_SECONDS = 30
_LOOK_EVERY_S = 0.01


class TooLarge(BadInput):
    """More than a page reads. A run or a command may still read it."""


class _ReaderProcess:
    """Started at the first call and kept, since its imports take longer than most files do."""

    def __init__(self) -> None:
        self._lock, self._pool = threading.Lock(), WorkerPool(1)
        atexit.register(self._end)

    def run(
        self,
        function: Callable[Arguments, Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        """Call a module's function there, one call at a time, or raise `TooLarge`."""
        with self._lock:
            process = self._ready(function.__module__)
            executor = self._pool.start()
            future = executor.submit(partial(function, *arguments, **named))
            if excess := _excess(process, future):
                self._end()
                raise TooLarge(f"This takes more than {excess} to read, the limit for a page.")
            executor.submit(release_memory)
            return future.result()

    def _end(self) -> None:
        self._pool.close()
        self._pool = WorkerPool(1)

    def _ready(self, module: str) -> psutil.Process:
        """Return the process. The pool starts another if the last was ended from outside."""
        with suppress(BrokenExecutor):
            self._pool.wait_until_ready([module])
        return psutil.Process(self._pool.run(os.getpid))


def _excess(process: psutil.Process, future: Future[Result]) -> str:
    """Wait for a call. Return the limit that it passed, or "" once it is done."""
    deadline = time.monotonic() + MAX_SECONDS
    while not wait([future], _LOOK_EVERY_S).done:
        if time.monotonic() > deadline:
            return f"{MAX_SECONDS} seconds"
        with suppress(psutil.NoSuchProcess):
            if process.memory_info().rss > MAX_MEMORY_BYTES:
                return f"{MAX_MEMORY_BYTES >> 20:,} MiB of memory"
    # A process that asks for far too much at once is refused it, or killed.
    is_exhausted = isinstance(future.exception(), MemoryError | BrokenExecutor)
    return "the memory that there is" if is_exhausted else ""


in_reader_process = _ReaderProcess().run
