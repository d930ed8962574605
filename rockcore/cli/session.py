"""Running flows from a terminal: a Prefect server, and a progress bar."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from rockcore.deployments.prefect_internals import drain, import_engines
from rockcore.deployments.server import OwnServer, check_answers
from rockcore.deployments.settings import QUIET_CLIENT, TELEMETRY_OFF, prefect_home
from rockcore.pipeline.results import Decision
from rockcore.pipeline.runner import Runner
from rockcore.store.objects import Store

Result = TypeVar("Result")


@dataclass(frozen=True)
class Session:
    """A Prefect server that answers, or is starting. Work done before `run` overlaps its start."""

    own_server: OwnServer | None

    def run(
        self,
        flow: str,
        subject: str,
        store: Store,
        action: Callable[[Runner], Result],
        workers: int | None = None,
        preload: Sequence[str] = (),
    ) -> Result:
        """Carry out an action of the pipeline as a run of `flow`, named after `subject`.

        Workers import the `preload` modules while the flow and the server wait for each other.
        """
        # Prefect reads its settings when it is imported, so that waits until now.
        import_engines()
        from rockcore.flows.base import run_as_flow
        from rockcore.tasks.cluster import check_cluster
        from rockcore.tasks.fork_server import start_fork_server

        if preload:  # the action needs workers
            check_cluster()
            start_fork_server(preload)
        if self.own_server:
            self.own_server.wait()
        else:
            check_answers()
        try:
            with _progress_bars() as progress:
                return run_as_flow(flow, subject, store, action, workers, progress)
        finally:
            drain()


@contextmanager
def prefect_session() -> Iterator[Session]:
    """Use the server in `PREFECT_API_URL`, or else start one that lasts for the `with` block."""
    os.environ.update(TELEMETRY_OFF | QUIET_CLIENT)
    logging.raiseExceptions = False  # or a log that Prefect cannot send prints a traceback
    with ExitStack() as stack:
        is_named = os.environ.get("PREFECT_API_URL")
        yield Session(None if is_named else stack.enter_context(OwnServer.embedded()))


def announce(flow: str, store: Store, decision: Decision) -> None:
    """Send a decision's event as its form does, where a server is named or `serve` has run."""
    if os.environ.get("PREFECT_API_URL") or (prefect_home() / "serve.log").exists():
        with prefect_session() as session:
            session.run(flow, decision.subject, store, lambda runner: runner.notify(decision))


@contextmanager
def _progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bars = Progress(
        *columns, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False
    )

    def show(stage: str, done: int, total: int) -> None:
        if not done:
            bars.start()
            bars.add_task(stage, total=total)
        bars.update(bars.task_ids[-1], completed=done)

    try:
        yield show
    finally:
        if bars.tasks:
            bars.stop()
