"""From a study to a version, and perhaps a champion."""

from typing import Any

from prefect.runtime import flow_run

from rockcore.errors import BadInput
from rockcore.flows.defining import rock_flow
from rockcore.flows.ingest import land
from rockcore.pipeline.changes import families_of
from rockcore.pipeline.ingest.request import Delivery
from rockcore.pipeline.jobs import Plan
from rockcore.pipeline.outcome import outcome
from rockcore.pipeline.workers import warm_for_fitting
from rockcore.store.objects import Store
from rockcore.study.definition import Study
from rockcore.tasks import train as tasks
from rockcore.tasks.notices import emit, tell_of_run
from rockcore.tasks.progress import follow


@rock_flow("train", lambda given: given["study"].named().name, fans_out=True)
def train(
    study: Study,
    delivery: Delivery | None = None,
    store: str | None = None,
    is_rehearsed: bool = False,
) -> dict[str, Any]:
    """Start a study, from the files of `delivery` or else from what the store holds."""
    place, study = Store(store), study.named()
    warm_for_fitting(study.family_names())
    if not is_rehearsed:
        study = tasks.rehearse(study, place, delivery)
    landings = land(place, delivery) if delivery else []
    definition = tasks.define(study, place, [landed for landed, _ in landings])
    return _run(place, study.name, definition) | {"ingested": [summary for _, summary in landings]}


@rock_flow("retrain", lambda given: given["name"] or "what changed", fans_out=True)
def retrain(name: str | None = None, store: str | None = None) -> list[dict[str, Any]]:
    """Run every study whose table changed, or that one. One that fails does not stop the others."""
    place, results, errors = Store(store), [], dict[str, Exception]()
    if changed := tasks.find_changed(name, place):
        warm_for_fitting(families_of(place, changed))
    for each in changed:
        try:
            results.append(_run(place, each))
        except Exception as error:
            errors[each] = error
            emit("run.failed", place, each, str(error))
    if faults := [each for each in errors.values() if not isinstance(each, BadInput)]:
        raise faults[0]
    if errors:
        reasons = errors | {told["study"]: told["reason"] for told in results}
        raise BadInput("\n".join(f"Study {each!r}: {why}" for each, why in reasons.items()))
    return results


def _run(store: Store, name: str, new_definition: str | None = None) -> dict[str, Any]:
    plan = tasks.plan_run(name, store, new_definition)
    failed, computed = _fit(plan)
    if plan.datasets and not plan.run(failed).is_finished:
        _score(plan, failed)
    made = tasks.publish(plan, failed, attempt=flow_run.id)
    reused = sum(fit.is_done or plan.is_done for fit in plan.fits)
    told = outcome(store, name, made, computed, reused)
    # A resumed run finds nothing changed, so this comes first: a page can be drawn at any time.
    tell_of_run(store, told, plan.newly_held)
    tasks.report(name, store, told["version"])
    return told


def _fit(plan: Plan) -> tuple[dict[str, str], int]:
    """Why each family that failed did, and how many fits were computed."""
    jobs = [] if plan.is_done else [fit for fit in plan.fits if not fit.is_done]
    # The dearest families come last in a plan. Starting with them leaves no worker a long tail.
    futures = [tasks.fit.submit(job) for job in reversed(jobs)]
    follow("Fitting", futures)
    whys = [future.result() for future in reversed(futures)]
    failed = {job.family: why for job, why in zip(jobs, whys, strict=True) if why}
    if failed and not {fit.family for fit in plan.fits} - {*failed, "mean"}:
        raise BadInput(
            " ".join(
                f"{family} could not be fitted: {why.rstrip('.')}."
                for family, why in failed.items()
            )
        )
    return failed, whys.count("")


def _score(plan: Plan, failed: dict[str, str]) -> None:
    parts = [task.submit(plan, failed) for task in (tasks.fit_version, tasks.describe_sources)]
    scores = [tasks.score.submit(plan.score_job(*block, failed)) for block in plan.blocks]
    follow("Scoring", [*parts, *scores])
    for future in scores:
        future.result()
    tasks.conclude(plan, failed, [part.result() for part in parts])
