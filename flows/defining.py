"""What all of rockcore's flows have in common."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, flow, runtime
from prefect.client.schemas import FlowRun
from prefect.states import State

from rockcore.store.objects import Store
from rockcore.tasks.notices import emit
from rockcore.tasks.running import task_runner

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def rock_flow(
    name: str, subject: Callable[[dict[str, Any]], object], fans_out: bool = False
) -> Callable[[Callable[Arguments, Result]], Flow[Arguments, Result]]:
    """A run is called by the flow's name and the `subject` that is found in its parameters."""

    def decorate(function: Callable[Arguments, Result]) -> Flow[Arguments, Result]:
        return flow(
            name=name,
            flow_run_name=lambda: f"{name} {subject(runtime.flow_run.parameters)}",
            task_runner=task_runner() if fans_out else None,
            persist_result=False,
            on_failure=[_tell_of_failure],
            on_crashed=[_tell_of_failure],
        )(function)

    return decorate


def _tell_of_failure(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    emit("run.failed", Store(flow_run.parameters.get("store")), flow_run.name, state.message or "")
