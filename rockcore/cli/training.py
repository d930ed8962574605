"""Commands that train."""

from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rockcore.cli.options import AsJson, Location, Workers, open_store
from rockcore.cli.output import exit_if_refused, say, show_json, show_run, warn
from rockcore.pipeline.results import TrainResult
from rockcore.pipeline.views.listing import describe_run
from rockcore.store.objects import Store
from rockcore.study.history import History
from rockcore.study.options import StudyOption, with_option_parameters

if TYPE_CHECKING:
    from rockcore.pipeline.train.request import TrainRequest


def _flag(name: str, option: StudyOption) -> tuple[Any, None]:
    """Declare a study's option to Typer. `--filter` may be given once for each column."""
    kind: Any = list[str] if name == "filter" else int if option.is_number else str
    metavar = option.pattern or "|".join(option.choices) or None
    return Annotated[kind | None, Option(f"--{name}", help=option.help, metavar=metavar)], None


@with_option_parameters(_flag)
def train(
    files: Annotated[
        list[str] | None, Argument(help="Files, folders or zips. Default: what the store holds.")
    ] = None,
    study: Annotated[
        Path | None, Option(metavar="FILE.toml", help="A study file. Options override it.")
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
    store: Location = None,
    **options: Any,
) -> None:
    """Start a study: score every family, fit a version, and publish it if it passes the gate."""
    from rockcore.pipeline.train.request import TrainRequest

    request = TrainRequest.of(files, study, **options)
    result = _train(open_store(store), request, workers)
    warn(str(landing) for landing in result.ingested)
    if as_json:
        show_json(result.to_dict())
    else:
        show_run(result)
    exit_if_refused([why for landing in result.ingested for why in landing.refused.values()])


def _train(store: Store, request: "TrainRequest", workers: int | None) -> TrainResult:
    from rockcore.cli.session import prefect_session

    with ExitStack() as stack:
        session = cache(lambda: stack.enter_context(prefect_session()))
        if not History(store, request.study.name).versions:
            session()  # a first run will need Prefect, so its server starts during the check
        from rockcore.pipeline.runner import LocalRunner
        from rockcore.pipeline.train import run as pipeline

        with LocalRunner(workers) as runner:
            checked = pipeline.check_request(runner, store, request)
            if checked.is_done:  # nothing will run, so Prefect is not started
                return pipeline.train(runner, store, checked)
        action = partial(pipeline.train, store=store, request=checked)
        modules = pipeline.modules_for_fitting([checked.study])
        return session().run("train", checked.study.name, store, action, workers, modules)


def retrain(
    name: Annotated[
        str | None,
        Argument(help="The study. Default: every one whose new rows are worth a fit."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Fit every study whose rows changed, however little.")
    ] = False,
    workers: Workers = None,
    as_json: AsJson = False,
    store: Location = None,
) -> None:
    """Run studies again on the rows that have landed since."""
    from rockcore.pipeline.train.definitions import changed_studies

    place = open_store(store)
    if changed := changed_studies(place, name, force):
        from rockcore.cli.session import prefect_session

        with prefect_session() as session:
            from rockcore.pipeline.train import run as pipeline

            modules = pipeline.modules_for_fitting(pipeline.current_studies(place, changed))
            action = partial(pipeline.retrain, store=place, name=name, force=force)
            results = session.run(
                "retrain", name or "what changed", place, action, workers, modules
            )
    else:  # nothing will run, so Prefect is not started
        results = [describe_run(History(place, name))] if name else []
    if as_json:
        show_json(results[0].to_dict() if name else [result.to_dict() for result in results])
        return
    for result in results:
        if result.is_new:
            show_run(result)
        else:
            say([f"{result.study}: {result.reason}"])
    if not results:
        say(["No study's table has changed."])
