"""Where the steps of a run are carried out."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Thread
from typing import Any, Generic, ParamSpec, Protocol, TypeVar

from rockcore.common.errors import RockcoreError
from rockcore.pipeline.workers import WorkerPool, on_one_thread, worker_count

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Step(Generic[Result]):
    """A call that is yet to be made, and its title in the run history."""

    title: str
    call: partial[Result]


def step(
    title: str,
    function: Callable[Arguments, Result],
    *arguments: Arguments.args,
    **named: Arguments.kwargs,
) -> Step[Result]:
    """Make a step of a module's function and its arguments."""
    return Step(title, partial(function, *arguments, **named))


class Runner(Protocol):
    """What the pipeline needs of whoever runs it.

    `attempt` is the same for every try of one run, so that a step can recognise its earlier write.
    """

    attempt: str

    def run(self, step: Step[Result], on_worker: bool = False) -> Result:
        """Carry out one step on this machine.

        It is done in this process, unless it may be done `on_worker`, which has the libraries.
        """

    def map(
        self, stage: str, steps: Sequence[Step[Result]], local_files: bool = False
    ) -> list[Result]:
        """Spread steps over the workers, and return their results in order.

        Steps that read `local_files` stay on this machine.
        """

    def preload(self, modules: Sequence[str]) -> None:
        """Let workers begin to import what the coming steps need."""

    def notify(self, notice: object) -> None:
        """Tell operators of a plan, or of one of the results in `pipeline.results`."""


class LocalRunner:
    """Runs steps in this process and in workers of its own, which end with the `with` block.

    `workers` steps run at once, counting this process. By default one for each core.
    """

    def __init__(self, workers: int | None = None) -> None:
        self.attempt = os.urandom(8).hex()
        self._pool = WorkerPool(worker_count(workers) - 1)
        self._modules: Sequence[str] = ()

    def __enter__(self) -> "LocalRunner":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def run(self, step: Step[Result], on_worker: bool = False) -> Result:
        return on_one_thread(step.call)

    def map(
        self, stage: str, steps: Sequence[Step[Result]], local_files: bool = False
    ) -> list[Result]:
        """This process starts at once, and each worker joins in when its imports are done."""
        futures = [Future[Result]() for _ in steps]
        waiting = iter(list(zip(steps, futures, strict=True)))

        def feed_a_worker() -> None:
            with suppress(RockcoreError, BrokenExecutor, CancelledError):
                self._pool.wait_until_ready(self._modules)
                for pending, future in waiting:
                    try:
                        future.set_result(self._pool.run(pending.call))
                    except BaseException as error:
                        future.set_exception(error)

        for _ in range(min(self._pool.size, len(steps) - 1)):
            Thread(target=feed_a_worker, daemon=True).start()
        for pending, future in waiting:
            future.set_result(self.run(pending))
        return [self._result(*pair) for pair in zip(steps, futures, strict=True)]

    def _result(self, step: Step[Any], future: Future[Result]) -> Result:
        # The step of a worker that was killed is done again here.
        is_lost = isinstance(future.exception(), BrokenExecutor)
        return self.run(step) if is_lost else future.result()

    def preload(self, modules: Sequence[str]) -> None:
        self._modules = modules
        if self._pool.size:
            self._pool.start(modules)

    def notify(self, notice: object) -> None:
        """Nobody is told: the caller is given the results."""
