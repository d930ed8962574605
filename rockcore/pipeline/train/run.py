"""The order of a training run: define, screen, plan, fit, score, finalize, publish, report."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rockcore.common.errors import BadInput
from rockcore.learn.settings import Recipe
from rockcore.models import FAMILIES, RULES
from rockcore.pipeline.ingest.incoming import IncomingCampaign, list_incoming
from rockcore.pipeline.ingest.run import land, read
from rockcore.pipeline.results import StudyFailure, TrainResult
from rockcore.pipeline.runner import Runner, step
from rockcore.pipeline.train.check import check_study, define
from rockcore.pipeline.train.code_key import code_key
from rockcore.pipeline.train.definitions import Definition, changed_studies
from rockcore.pipeline.train.fit import fit, score
from rockcore.pipeline.train.jobs import Plan
from rockcore.pipeline.train.request import TrainRequest
from rockcore.pipeline.views.listing import describe_run
from rockcore.pipeline.views.report import write_report
from rockcore.pipeline.workers import release_memory
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.study.runs import Run
from rockcore.tables.stored import KeptJoin

if TYPE_CHECKING:
    from rockcore.pipeline.train.describe_sources import Sources


@dataclass(frozen=True)
class CheckedRequest:
    """A study that its rows can answer, and its files as they were read.

    It `is_done` if the study's latest version is the result of this very request.
    """

    study: Study
    campaigns: list[IncomingCampaign]
    is_done: bool
    join: KeptJoin | None


def check_request(runner: Runner, store: Store, request: TrainRequest) -> CheckedRequest:
    """Read a request's files and try its study on them. A bad one raises, and writes nothing."""
    campaigns = []
    if request.ingest:
        listed = runner.run(step("list the files", list_incoming, store, request.ingest))
        campaigns = [read(runner, None, incoming) for incoming in listed]
    title = f"check the request for {request.study.name}"
    found = runner.run(step(title, check_study, store, request.study, campaigns))
    return CheckedRequest(
        found.study, campaigns, _is_done(store, found.study, campaigns), found.join
    )


def train(runner: Runner, store: Store, request: CheckedRequest) -> TrainResult:
    """Land a request's files, store its study, and run it."""
    study = request.study
    if not request.is_done:
        runner.preload(modules_for_fitting([study]))
    landings = [land(runner, store, incoming) for incoming in request.campaigns]
    for incoming in request.campaigns:
        incoming.staged.clear()  # the files are in the store now, and need not stay in memory
    if request.is_done:
        history = History(store, study.name)
        fits = history.run_of(history.versions[-1]).summary.fitting_tasks
        result = _conclude(runner, describe_run(history, reused=fits), store)
    else:
        landed = [files for files, _ in landings]
        definition = runner.run(step(f"define {study.name}", define, store, study, landed))
        result = _run_study(runner, store, study.name, definition, request.join)
    return replace(result, ingested=[landing for _, landing in landings])


def retrain(
    runner: Runner, store: Store, name: str | None = None, force: bool = False
) -> list[TrainResult]:
    """Run every study whose rows changed, or that one. One that fails does not stop the others.

    With neither a `name` nor `force`, each is screened, and fitted only if that is worth it.
    """
    changed = runner.run(step("find the studies that changed", changed_studies, store, name, force))
    if not changed:
        return [describe_run(History(store, name))] if name else []
    if not (may_defer := not (name or force)):
        runner.preload(modules_for_fitting(current_studies(store, changed)))
    results, errors = [], dict[str, Exception]()
    for study in changed:
        try:
            results.append(_run_study(runner, store, study, may_defer=may_defer))
        except Exception as error:
            errors[study] = error
            runner.notify(StudyFailure(study, error))
    if faults := [error for error in errors.values() if not isinstance(error, BadInput)]:
        raise faults[0]
    if errors:
        reasons = errors | {result.study: result.reason for result in results}
        raise BadInput("\n".join(f"Study {study!r}: {why}" for study, why in reasons.items()))
    return results


def current_studies(store: Store, names: Iterable[str]) -> list[Study]:
    """Load the studies of these names, as they are now defined."""
    return [Definition.current(History(store, name)).study for name in names]


def modules_for_fitting(studies: Iterable[Recipe]) -> list[str]:
    """List what a worker imports to fit these studies."""
    families = sorted({family for study in studies for family in study.family_names()})
    modules = [f"rockcore.models.regressors.{name}" for name in families if name in FAMILIES]
    return [*modules, "rockcore.pipeline.train.preload"]


def _run_study(
    runner: Runner,
    store: Store,
    name: str,
    new_definition: str | None = None,
    join: KeptJoin | None = None,
    may_defer: bool = False,
) -> TrainResult:
    # A bad or idle request need not wait for these.
    from rockcore.pipeline.train.describe_sources import describe_sources
    from rockcore.pipeline.train.plan import plan_run, select_rows
    from rockcore.pipeline.train.publish import publish
    from rockcore.pipeline.train.screen import screen

    title = f"take the rows of {name}"
    rows = runner.run(step(title, select_rows, store, name, new_definition, join))
    screened = runner.run(step(f"screen the new campaigns of {name}", screen, rows))
    for decision in (*screened.new_holds, *(let_in := screened.let_in)):
        runner.notify(decision)
    plan = runner.run(step(f"plan the fits of {name}", plan_run, rows, screened, may_defer))
    runner.notify(plan)
    if may_defer and plan.datasets:  # most landings need no workers
        runner.preload(modules_for_fitting([plan.study]))
    sources = runner.run(
        step(f"describe the data of {name}", describe_sources, plan, rows, screened)
    )
    del rows, screened  # a large table is not kept while its models are fitted
    if any(dataset.is_long for dataset in plan.datasets):
        release_memory()

    failed, computed = _fit(runner, plan)
    if plan.datasets and not plan.run_without(failed).is_finished:
        _score(runner, plan, failed, sources)
    if plan.datasets and History(store, name).champion:
        _refit_champion(runner, plan, plan.run_without(failed))
    run_name = plan.run_without(failed).name if plan.datasets else None
    gate = step(f"put {name} to the gate", publish, plan, run_name, runner.attempt)
    made = runner.run(gate, on_worker=bool(run_name))

    reused = sum(job.is_done or plan.is_done for job in plan.fits)
    result = describe_run(History(store, name), made, computed, reused, run_name)
    result = replace(result, reason=" ".join([*map(str, let_in), result.reason]))
    return _conclude(runner, result, store, on_worker=bool(plan.datasets))


def _conclude(
    runner: Runner, result: TrainResult, store: Store, on_worker: bool = False
) -> TrainResult:
    # A resumed run finds nothing changed, so this comes first: a page can be drawn at any time.
    runner.notify(result)
    title = f"write the report of {result.study}"
    runner.run(step(title, write_report, store, result.study, result.version), on_worker)
    return result


def _is_done(store: Store, study: Study, campaigns: list[IncomingCampaign]) -> bool:
    """Whether this code made the latest version from the same settings and files."""
    history = History(store, study.name)
    staged = [batch for incoming in campaigns for batch in incoming.staged]
    if not history.versions or study.validation or any(batch.fresh for batch in staged):
        return False
    latest = history.versions[-1]
    if latest.definition != history.latest("definition") or history.is_set_aside(latest.number):
        return False
    files = {
        incoming.campaign.name: sorted(
            {file.label for b in incoming.staged for file in b.unchanged}
        )
        for incoming in campaigns
    }
    definition = Definition.current(history)
    return (
        (definition.study, definition.scope.origin) == (study, files)
        and latest.catalog == Catalog(store).length
        and history.run_of(latest).summary.code == code_key()
    )


def _fit(runner: Runner, plan: Plan) -> tuple[dict[str, str], int]:
    """Return why each family that failed did, and how many fits were computed."""
    faults = runner.map(
        "Fitting", [step(f"fit {job.name}", fit, job) for job in plan.left_to_fit()]
    )
    failed = {family: why for of_task in faults for family, why in of_task.items() if why}
    if failed and not {job.family for job in plan.fits} - {*failed, "mean", *RULES}:
        reasons = (
            f"{name} could not be fitted: {why.rstrip('.')}." for name, why in failed.items()
        )
        raise BadInput(" ".join(reasons))
    return failed, sum(not why for of_task in faults for why in of_task.values())


def _refit_champion(runner: Runner, plan: Plan, run: Run) -> None:
    """Fan out the champion's fits in a new run's folds, which the gate compares."""
    from rockcore.pipeline.train.rematch import plan_rematch

    title = f"deal the champion of {plan.study.name} into the new folds"
    if rematch := runner.run(step(title, plan_rematch, plan, run)):
        steps = [step(f"fit the champion's {job.name}", fit, job) for job in rematch.left_to_fit()]
        runner.map("Fitting the champion again", steps)


def _score(runner: Runner, plan: Plan, failed: dict[str, str], sources: "Sources") -> None:
    from rockcore.pipeline.train.describe_sources import save_sources
    from rockcore.pipeline.train.finalize import aggregate, finalize, fit_version

    name = plan.study.name
    jobs = [plan.score_job(dataset, splits, failed) for dataset, splits in plan.blocks]
    runner.map("Scoring", [step(f"blend and score {job.name}", score, job) for job in jobs])
    steps = [
        step(f"aggregate the scores of {name}", aggregate, plan, failed),
        step(f"assemble and explain the model of {name}", fit_version, plan, failed),
        step(f"store the description of the data of {name}", save_sources, plan, failed, sources),
    ]
    scores, version, described = runner.map("Summing up", steps)
    finish = step(f"finish the run of {name}", finalize, plan, failed, [version, described, scores])
    runner.run(finish, on_worker=True)
