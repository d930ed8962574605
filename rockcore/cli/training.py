"""Commands that train."""

from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rockcore.cli.options import AsJson, CampaignName, Location, Sheet, Workers, open_store
from rockcore.cli.output import exit_if_refused, say, show_json, show_run, warn

if TYPE_CHECKING:
    from rockcore.pipeline.results import TrainResult
    from rockcore.pipeline.train.request import TrainRequest
    from rockcore.store.objects import Store


def train(
    files: Annotated[
        list[str] | None, Argument(help="Files, folders or zips. Default: what the store holds.")
    ] = None,
    target: Annotated[str | None, Option(help="The column to predict.")] = None,
    table: Annotated[
        str | None, Option(help="A built-in table, or a plain one of your own.")
    ] = None,
    name: Annotated[str | None, Option(help="The study's name. Default: the target's.")] = None,
    group: Annotated[
        str | None, Option(help="The column whose rows are held out together, or none.")
    ] = None,
    order: Annotated[
        str | None, Option(help="The column that orders the rows along a drive, or none.")
    ] = None,
    classes: Annotated[
        str | None,
        Option(metavar="A,B,C", help="The target's classes, best first; or unordered, or none."),
    ] = None,
    inputs: Annotated[str | None, Option(metavar="A,B", help="Use only these inputs.")] = None,
    ignore: Annotated[str | None, Option(metavar="A,B", help="Leave these columns out.")] = None,
    trust: Annotated[
        str | None, Option(metavar="A,B", help="Columns whose odd values are right, and no slip.")
    ] = None,
    where: Annotated[
        list[str] | None, Option("--filter", metavar="COLUMN=A,B", help="Keep only these rows.")
    ] = None,
    families: Annotated[
        str | None, Option(metavar="A,B|all", help="The families to compare and blend.")
    ] = None,
    preset: Annotated[
        str | None, Option(help="blast-mwd, core-ucs, drilling-ucs or dynamic-strength.")
    ] = None,
    study: Annotated[
        Path | None, Option(metavar="FILE.toml", help="A study file. Options override it.")
    ] = None,
    repeats: Annotated[int | None, Option(help="Held-out repeats. Default: 30.")] = None,
    effort: Annotated[str | None, Option(help="quick, standard (the default) or thorough.")] = None,
    sampler: Annotated[
        str | None, Option(help="tpe, grid or pso. Default: each family's own.")
    ] = None,
    scaler: Annotated[str | None, Option(help="zscore (the default), minmax or robust.")] = None,
    validation: Annotated[
        str | None, Option(metavar="FILE", help="A separate file to score on, once.")
    ] = None,
    seed: Annotated[
        int | None, Option(help="Decides every split and random draw. Default: 0.")
    ] = None,
    campaign: CampaignName = None,
    sheet: Sheet = None,
    workers: Workers = None,
    as_json: AsJson = False,
    store: Location = None,
) -> None:
    """Start a study: score every family, fit a version, and publish it if it passes the gate."""
    from rockcore.pipeline.train.request import TrainRequest

    request = TrainRequest.of(
        files, study, preset, campaign, target=target, table=table, name=name, group=group,
        inputs=inputs, ignore=ignore, filter=where, families=families, repeats=repeats,
        effort=effort, sampler=sampler, scaler=scaler, validation=validation, seed=seed,
        sheet=sheet, order=order, classes=classes, trust=trust,
    )  # fmt: skip
    result = _train(open_store(store), request, workers)
    warn(str(landing) for landing in result.ingested)
    if as_json:
        show_json(result.to_dict())
    else:
        show_run(result)
    exit_if_refused([why for landing in result.ingested for why in landing.refused.values()])


def _train(store: "Store", request: "TrainRequest", workers: int | None) -> "TrainResult":
    from rockcore.cli.session import prefect_session
    from rockcore.study.history import History

    with ExitStack() as stack:
        session = cache(lambda: stack.enter_context(prefect_session()))
        if not History(store, request.study.name).versions:
            session()  # it cannot be done already, so the server starts during the check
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
        str | None, Argument(help="The study. Default: every one whose table changed.")
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
    store: Location = None,
) -> None:
    """Run studies again on the rows that have landed since."""
    from rockcore.pipeline.train.staleness import changed_studies
    from rockcore.pipeline.views.listing import describe_run
    from rockcore.study.history import History

    place = open_store(store)
    if changed := changed_studies(place, name):
        from rockcore.cli.session import prefect_session

        with prefect_session() as session:
            from rockcore.pipeline.train import run as pipeline

            modules = pipeline.modules_for_fitting(pipeline.current_studies(place, changed))
            action = partial(pipeline.retrain, store=place, name=name)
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
