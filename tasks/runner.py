"""Running the pipeline's steps as Prefect tasks, on local workers or on Dask."""

import errno
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from functools import cache, partial
from typing import Any, TypeVar

from prefect import Task, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import TaskRun
from prefect.futures import PrefectFuture, as_completed
from prefect.runtime import flow_run
from prefect.states import State
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from rockcore.pipeline.runner import Step
from rockcore.pipeline.workers import WorkerPool, on_one_thread, worker_count
from rockcore.store.objects import Store
from rockcore.tasks.cluster import check_cluster
from rockcore.tasks.fork_server import dask_address, fork_context, start_fork_server
from rockcore.tasks.notices import announce

Result = TypeVar("Result")
# Is told the stage, and how many of how many tasks are done.
Progress = Callable[[str, int, int], None]

_BACK_OFF_S = [1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0]
_LASTING = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG, errno.ENAMETOOLONG)
_STORAGE_LIBRARIES = ("botocore", "aiobotocore", "aiohttp", "fsspec")
_ARTIFACT_EVERY_S = 2.0


def task_runner(workers: int | None = None) -> TaskRunner[Any]:
    """Return a Dask cluster if one is named, or else threads that feed local processes."""
    if address := dask_address():
        from prefect_dask import DaskTaskRunner

        return DaskTaskRunner(address=address)
    # One more than the workers, so that a step is always waiting when one of them finishes.
    return ThreadPoolTaskRunner(max_workers=worker_count(workers) + 1)


class PrefectRunner:
    """The pipeline's `Runner` within a flow. Its workers end with the `with` block.

    Its events are about `store`. `workers` is by default one for each core. `progress` is told of
    each finished task, as the Prefect UI is. If it `is_repeat`, an earlier run may have done part
    of the work, and died before announcing it.
    """

    def __init__(
        self,
        store: Store,
        workers: int | None = None,
        progress: Progress = lambda *_: None,
        is_repeat: bool = False,
    ) -> None:
        self.store, self.attempt = store, str(flow_run.id)
        self._pool = WorkerPool(worker_count(workers), fork_context())
        self._progress = progress
        is_resumed = any(tag.startswith("resumed-") for tag in flow_run.tags)
        self._is_repeat = is_repeat or is_resumed or flow_run.run_count > 1

    def __enter__(self) -> "PrefectRunner":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def run(self, step: Step[Result], on_worker: bool = False) -> Result:
        place = self._pool.run if on_worker and not dask_address() else on_one_thread
        # Prefect would keep what passes through a task, such as a long table, until the flow ends.
        tries, calls, results = 0, [step.call], list[Result]()

        def counted() -> None:
            nonlocal tries
            tries += 1
            self._is_repeat |= tries > 1
            results.append(place(calls[0]))

        _task_for(step)(step.title, counted)
        calls.clear()
        return results.pop()

    def map(
        self, stage: str, steps: Sequence[Step[Result]], local_files: bool = False
    ) -> list[Result]:
        if dask_address() and local_files:  # Dask's workers share only the store
            return [self.run(step) for step in steps]
        if steps:
            check_cluster()
            start_fork_server(())
        place = on_one_thread if dask_address() else self._pool.run
        futures = [_task_for(step).submit(step.title, partial(place, step.call)) for step in steps]
        self._follow(stage, futures)
        return [future.result() for future in futures]

    def preload(self, modules: Sequence[str]) -> None:
        start_fork_server(modules)

    def notify(self, notice: object) -> None:
        announce(notice, self.store, self._is_repeat)

    def _follow(self, stage: str, futures: list[PrefectFuture[Any]]) -> None:
        if not futures:
            return
        self._progress(stage, 0, len(futures))
        artifact, updated_at = create_progress_artifact(0, description=stage), time.monotonic()
        for done, _ in enumerate(as_completed(futures), 1):
            self._progress(stage, done, len(futures))
            if done == len(futures) or time.monotonic() > updated_at + _ARTIFACT_EVERY_S:
                update_progress_artifact(artifact, 100 * done / len(futures))  # type: ignore[arg-type]
                updated_at = time.monotonic()


def is_outage(error: object) -> bool:
    """Whether an error is a lost worker or an unreachable store, not bad data or a full disk."""
    if isinstance(error, OSError):
        at_fault = FileNotFoundError | PermissionError | NotADirectoryError | FileExistsError
        return error.errno not in _LASTING and not isinstance(error, at_fault)
    library = type(error).__module__.partition(".")[0]
    return isinstance(error, BrokenExecutor) or library in _STORAGE_LIBRARIES


def _task_for(step: Step[Any]) -> Task[..., Any]:
    function = step.call.func
    *_, package, module = function.__module__.split(".")
    # The tag is `ingest` for every step of a landing, and otherwise the module, such as `fit`.
    return _named_task(function.__name__, package if package == "ingest" else module)


@cache
def _named_task(name: str, tag: str) -> Task[..., Any]:
    """A step's results are in the store, so Prefect neither caches nor keeps them."""
    return task(
        name=name,
        tags=[tag],
        task_run_name="{title}",
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(_BACK_OFF_S),
        retry_delay_seconds=_BACK_OFF_S,
        retry_condition_fn=_after_outage,
    )(_carry_out)


def _carry_out(title: str, call: Callable[[], Result]) -> Result:
    return call()


def _after_outage(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return is_outage(state.result(raise_on_failure=False))
