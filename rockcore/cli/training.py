"""Commands that train."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rockcore.cli.options import AsJson, CampaignName, Location, Sheet, Workers, open_store
from rockcore.cli.output import exit_if_refused, say, show_json, show_run, warn
from rockcore.report.text import describe_landing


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
    inputs: Annotated[str | None, Option(metavar="A,B", help="Use only these inputs.")] = None,
    ignore: Annotated[str | None, Option(metavar="A,B", help="Leave these columns out.")] = None,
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
    from rockcore.cli.session import prefect_session
    from rockcore.pipeline.ingest.request import Delivery
    from rockcore.pipeline.workers import warm_for_fitting
    from rockcore.study.definition import Study, compose, split_names

    filters = [each.partition("=") for each in where or []]
    lists = {"inputs": inputs, "ignore": ignore, "families": families}
    options: dict[str, Any] = {
        "target": target, "table": table, "name": name, "group": group, "repeats": repeats,
        "effort": effort, "sampler": sampler, "scaler": scaler, "validation": validation,
        "seed": seed, "sheet": sheet,
        "filter": {column.strip(): split_names(values) for column, _, values in filters} or None,
        **{key: text and split_names(text) for key, text in lists.items()},
    }  # fmt: skip
    asked, paths = compose(study, preset, options)
    place, paths = open_store(store), files or paths
    delivery = Delivery.for_study(asked, paths, campaign) if paths else None

    def rehearse() -> Study:
        warm_for_fitting(asked.family_names())
        from rockcore.pipeline.rehearsal import rehearse

        return rehearse(place, asked, delivery)

    with prefect_session(workers, rehearse) as settled:
        from rockcore.flows.train import train

        told = train(settled, delivery, place.url, is_rehearsed=True)
    warn(line for landed in told["ingested"] for line in describe_landing(landed))
    show_json(told) if as_json else show_run(told)
    exit_if_refused([why for landed in told["ingested"] for why in landed["refused"].values()])


def retrain(
    name: Annotated[
        str | None, Argument(help="The study. Default: every one whose table changed.")
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
    store: Location = None,
) -> None:
    """Run studies again on the rows that have landed since."""
    from rockcore.cli.session import prefect_session
    from rockcore.pipeline.changes import changed_studies, families_of
    from rockcore.pipeline.outcome import outcome
    from rockcore.pipeline.workers import warm_for_fitting

    place, runs = open_store(store), []
    if changed := changed_studies(place, name):
        with prefect_session(workers, lambda: warm_for_fitting(families_of(place, changed))):
            from rockcore.flows.train import retrain

            runs = retrain(name, place.url)
    if name and not runs:
        runs = [outcome(place, name)]
    if as_json:
        show_json(runs[0] if name else runs)
        return
    for told in runs:
        show_run(told) if told["is_new"] else say([f"{told['study']}: {told['reason']}"])
    if not runs:
        say(["No study's table has changed."])
