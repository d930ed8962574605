"""What all of rockcore's flows have in common."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import partial, wraps
from inspect import signature
from typing import Any, TypeVar
from uuid import UUID

from prefect import Flow, flow, get_client, get_run_logger, runtime
from prefect.client.schemas import FlowRun
from prefect.states import Completed, Failed, State

from rockcore.common.errors import BadInput
from rockcore.flows.outcome import outcome_of
from rockcore.flows.wording import for_form
from rockcore.pipeline.runner import Runner
from rockcore.store.objects import Store
from rockcore.tasks.notices import emit
from rockcore.tasks.runner import PrefectRunner, Progress, task_runner

Result = TypeVar("Result")
_COMMAND: ContextVar[Callable[[str], Any]] = ContextVar("command")
Subject = Callable[[Mapping[str, Any]], object]

_LONGEST_NAME = 150
_SUBJECTS: dict[str, Subject] = {}


def rock_flow(
    name: str, subject: Subject, fans_out: bool = False
) -> Callable[[Callable[..., Any]], Flow[..., Any]]:
    """Make a flow that is a form: its values are trimmed, and its errors speak of its fields.

    Until a run has an outcome, it is called by the flow's `name` and what `subject` makes of its
    parameters. A flow that `fans_out` spreads tasks over workers.
    """
    _SUBJECTS[name] = subject

    def decorate(function: Callable[..., Any]) -> Flow[..., Any]:
        form = signature(function)

        @wraps(function)
        def run_form(*arguments: Any, **named: Any) -> State[Any]:
            values = form.bind(*arguments, **named).arguments
            path = values.get("path", "").strip()
            reworded = partial(for_form, fields=form.parameters, folder=Store().url, path=path)
            try:
                result = function(**{field: _trimmed(field, values[field]) for field in values})
            except BadInput as error:
                get_run_logger().error("%s", reworded(error))
                return Failed(message=reworded(error), data=error)
            return _completed(name, result, reworded)

        run_now = lambda: run_name(name, runtime.flow_run.parameters)  # noqa: E731
        flow = _as_flow(run_form, name, run_now, task_runner() if fans_out else None)
        for field in flow.parameters.properties.values():
            _make_plain_box(field)
        return flow

    return decorate


def _make_plain_box(field: dict[str, Any]) -> None:
    """Show a field that may be null as one box, which Prefect's UI would hide behind a switch.

    Its server accepts an empty box only if the field's schema has no default.
    """
    if "anyOf" in field:
        field |= field.pop("anyOf")[0]
        del field["default"]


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

    def command(store: str) -> Any:
        with PrefectRunner(Store(store), workers, progress) as runner:
            return _completed(name, action(runner), str)

    token = _COMMAND.set(command)
    try:
        runner = task_runner(workers)
        return _as_flow(_run_command, name, lambda: f"{name} {subject}", runner)(store.url)
    finally:
        _COMMAND.reset(token)


def _run_command(store: str) -> Any:
    """Dask is sent the flow with each task, so the flow must not hold the files or the terminal."""
    return _COMMAND.get()(store)


def run_name(flow: str, parameters: Mapping[str, Any]) -> str:
    """Return what to call a form's run before it has an outcome."""
    try:
        subject = str(_SUBJECTS[flow](parameters))
    except KeyError:  # the run will say which field is missing
        subject = "(incomplete)"
    return f"{flow} {subject.strip()}"[:_LONGEST_NAME]


def resume_key(crashed: UUID) -> str:
    """Return the idempotency key of the run that resumes a crashed one."""
    return f"resume-{crashed}"


def _as_flow(
    function: Callable[..., Any], name: str, run_name: Callable[[], str], runner: Any
) -> Flow[..., Any]:
    return flow(
        name=name,
        flow_run_name=run_name,
        task_runner=runner,
        persist_result=False,
        on_failure=[_announce_failure],
        on_crashed=[_announce_failure],
    )(function)


def _trimmed(field: str, value: Any) -> Any:
    # A pasted table may start with an empty cell, and a file in the inbox is named as it is.
    return value.strip() if isinstance(value, str) and field not in ("rows", "entry") else value


def _completed(name: str, result: Any, reworded: Callable[[str], str]) -> State[Any]:
    """Name the run after its outcome, and return a final state that says it."""
    if not (outcome := outcome_of(result)):
        return Completed(data=result)
    if outcome.summary:
        with get_client(sync_client=True) as client:
            renamed = f"{name} {outcome.summary}"[:_LONGEST_NAME]
            client.update_flow_run(runtime.flow_run.id, name=renamed)
    return Completed(name=outcome.state, message=reworded(outcome.message), data=result)


def _announce_failure(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    emit("run.failed", Store(flow_run.parameters.get("store")), flow_run.name, state.message or "")
