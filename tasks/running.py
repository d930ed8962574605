"""Where tasks run, and which failures are tried again."""

import errno
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Any, Generic, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import TaskRun
from prefect.futures import PrefectFuture
from prefect.states import State
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from threadpoolctl import threadpool_limits

from rockcore.pipeline.workers import POOL, dask_address, worker_count

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_BACK_OFF_S = [1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0]
_LASTING = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG, errno.ENAMETOOLONG)


def task_runner() -> TaskRunner[Any]:
    """A Dask cluster if one is named, or else threads that hand their steps to local processes."""
    if address := dask_address():
        from prefect_dask import DaskTaskRunner

        return DaskTaskRunner(address=address)
    # One more than the workers, so that a step is always waiting when one of them finishes.
    return ThreadPoolTaskRunner(max_workers=worker_count() + 1)


def compute(
    step: Callable[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
) -> Result:
    """Run a step on one thread of a worker process, which on Dask is this process."""
    if not (dask_address() or _on_dask_worker()):
        return POOL.run(step, *arguments, **named)
    with threadpool_limits(1):
        return step(*arguments, **named)


def _on_dask_worker() -> bool:
    try:
        return bool(sys.modules["distributed"].get_worker())
    except (KeyError, ValueError):
        return False


def is_outage(error: object) -> bool:
    """A lost worker or an unreachable store, as against bad data or a full disk."""
    if isinstance(error, OSError):
        at_fault = FileNotFoundError | PermissionError | NotADirectoryError | FileExistsError
        return error.errno not in _LASTING and not isinstance(error, at_fault)
    library = type(error).__module__.partition(".")[0]
    return isinstance(error, BrokenExecutor) or library in (
        "botocore",
        "aiobotocore",
        "aiohttp",
        "fsspec",
    )


class _Sealed:
    """A call's arguments, kept from Prefect and Dask, which would search them for futures."""

    def __init__(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        self.arguments, self.named = arguments, named


class StepTask(Generic[Arguments, Result]):
    """A Prefect task whose results are in the store, so Prefect neither caches nor keeps them."""

    def __init__(
        self, function: Callable[Arguments, Result], tag: str, run_name: Callable[[Any], str]
    ) -> None:
        def run(call: _Sealed) -> Result:
            return function(*call.arguments, **call.named)

        def name_run(parameters: dict[str, Any]) -> str:
            return run_name(parameters["call"].arguments[0])

        run.__qualname__ = function.__name__
        self._task = task(
            name=function.__name__,
            tags=[tag],
            task_run_name=name_run,  # type: ignore[arg-type]
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(_BACK_OFF_S),
            retry_delay_seconds=_BACK_OFF_S,
            retry_condition_fn=_after_outage,
        )(run)

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        return self._task(_Sealed(arguments, named))

    def submit(
        self, *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> PrefectFuture[Result]:
        return self._task.submit(_Sealed(arguments, named))


def step_task(
    tag: str, run_name: Callable[[Any], str]
) -> Callable[[Callable[Arguments, Result]], StepTask[Arguments, Result]]:
    """`run_name` is given the task's first argument."""
    return lambda function: StepTask(function, tag, run_name)


def _after_outage(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return is_outage(state.result(raise_on_failure=False))
