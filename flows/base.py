"""What all of rockcore's flows have in common."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, flow, runtime
from prefect.client.schemas import FlowRun
from prefect.states import State

from rockcore.pipeline.runner import Runner
from rockcore.store.objects import Store
from rockcore.tasks.notices import emit
from rockcore.tasks.runner import PrefectRunner, Progress, task_runner

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def rock_flow(
    name: str,
    subject: Callable[[dict[str, Any]], object],
    fans_out: bool = False,
    workers: int | None = None,
) -> Callable[[Callable[Arguments, Result]], Flow[Arguments, Result]]:
    """Make a flow that announces its failures.

    Parameters
    ----------
    name : str
        The flow's name.
    subject : callable
        From a run's parameters, what follows the flow's name in the run's.
    fans_out : bool
        Whether it spreads tasks over workers.
    workers : int, optional
        How many local ones. By default one for each core.
    """
    return lambda function: flow(
        name=name,
        flow_run_name=lambda: f"{name} {subject(runtime.flow_run.parameters)}",
        task_runner=task_runner(workers) if fans_out else None,
        persist_result=False,
        on_failure=[_announce_failure],
        on_crashed=[_announce_failure],
    )(function)


def run_as_flow(
    name: str,
    subject: str,
    store: Store,
    action: Callable[[Runner], Result],
    workers: int | None,
    progress: Progress,
) -> Result:
    """Run a command's request as a run of the flow `name`.

    A command may name any store and any file of its user's, which a form may not.
    """

    @rock_flow(name, lambda _: subject, fans_out=True, workers=workers)
    def command(store: str) -> Any:
        with PrefectRunner(Store(store), workers, progress) as runner:
            return action(runner)

    return command(store.url)


def _announce_failure(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    emit("run.failed", Store(flow_run.parameters.get("store")), flow_run.name, state.message or "")
