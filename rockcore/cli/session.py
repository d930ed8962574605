"""Running flows from a terminal: a Prefect server, a progress bar, and Ctrl-C."""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from rockcore.deployments.server import OwnServer, check_answers
from rockcore.deployments.settings import QUIET_CLIENT, TELEMETRY_OFF
from rockcore.pipeline.workers import POOL

Result = TypeVar("Result")
# Prefect would import these as the first flow begins, when there is no server to wait for.
_FLOWS_NEED = ("rockcore.flows.train", "prefect.flow_engine", "prefect.task_engine", "fastapi")


@contextmanager
def prefect_session(workers: int | None, meanwhile: Callable[[], Result]) -> Iterator[Result]:
    """Import flows only inside this, since Prefect reads its settings when it is imported.

    Parameters
    ----------
    meanwhile
        Is called while the server starts, and its result is given.
    """
    os.environ.update(TELEMETRY_OFF | QUIET_CLIENT)
    logging.raiseExceptions = False  # or a log that Prefect cannot send prints a traceback
    if workers:
        os.environ["ROCKCORE_WORKERS"] = str(workers)
    with ExitStack() as stack:
        server = (
            None if os.environ.get("PREFECT_API_URL") else stack.enter_context(OwnServer.embedded())
        )
        stack.enter_context(POOL.running())
        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, _interrupt))
        result = meanwhile()
        for module in _FLOWS_NEED:
            import_module(module)
        from rockcore.tasks.progress import WATCHER

        server.wait() if server else check_answers()
        stack.callback(drain)
        WATCHER.set(stack.enter_context(_progress_bars()))
        yield result


def _interrupt(*_: Any) -> None:
    POOL.stop()
    raise KeyboardInterrupt


def drain() -> None:
    """Task runs reach the history as events, which are sent in the background."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for service in (EventsWorker, APILogWorker):
        service.drain_all(timeout=10)


@contextmanager
def _progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bars = Progress(
        *columns, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False
    )

    def watch(stage: str, done: int, total: int) -> None:
        if not done:
            bars.start()
            bars.add_task(stage, total=total)
        bars.update(bars.task_ids[-1], completed=done)

    try:
        yield watch
    finally:
        if bars.tasks:
            bars.stop()
