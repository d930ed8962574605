"""From a study to a version, and perhaps a champion."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from rockcore.flows.base import rock_flow
from rockcore.flows.wording import path_in
from rockcore.pipeline.results import TrainResult
from rockcore.pipeline.train import run as pipeline
from rockcore.pipeline.train.request import TrainRequest
from rockcore.store.objects import Store
from rockcore.study.options import StudyOption, with_option_parameters
from rockcore.tasks.runner import PrefectRunner


def _field(name: str, option: StudyOption) -> tuple[Any, Any]:
    """Declare a study's option to Prefect, as a field that starts empty."""
    described = Field(description=option.help + (option.pattern and f" Write {option.pattern}."))
    if option.is_number:
        return Annotated[int | None, described], None
    return Annotated[Literal[("", *option.choices)] if option.choices else str, described], ""


def request_of_form(store: Store, path: str, options: Mapping[str, Any]) -> TrainRequest:
    """Return what a form asks for. The files that it names must lie in the store."""
    if validation := options.get("validation"):
        options = {**options, "validation": path_in(store, validation, "validation")}
    return TrainRequest.of(path_in(store, path) if path else None, **options)


@rock_flow(
    "train", lambda form: form.get("name") or form.get("target") or form["preset"], fans_out=True
)
@with_option_parameters(_field)
def train(path: str = "", **options: Any) -> TrainResult:
    """Start a study, and publish its model if it passes the gate.

    Args:
        path: A file, folder or zip in the store to start from. By default, what has landed.
    """
    request = request_of_form(store := Store(), path, options)
    with PrefectRunner(store) as runner:
        runner.preload(pipeline.modules_for_fitting([request.study]))
        return pipeline.train(runner, store, pipeline.check_request(runner, store, request))


@rock_flow("retrain", lambda form: form.get("name") or "what changed", fans_out=True)
def retrain(name: str = "", force: bool = False) -> list[TrainResult]:
    """Run studies again on the rows that have landed since.

    Args:
        name: The study. By default, every one whose new rows are worth a fit.
        force: Fit every study whose rows changed, however little. The nightly run does.
    """
    with PrefectRunner(store := Store()) as runner:
        return pipeline.retrain(runner, store, name or None, force)
