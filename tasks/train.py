"""The tasks of a run. A `failed` argument says why each family that is left out is."""

from typing import TYPE_CHECKING

from rockcore.errors import FamilyFailed
from rockcore.pipeline import changes as sources
from rockcore.pipeline import define as defining
from rockcore.pipeline import rehearsal
from rockcore.pipeline.ingest.commit import Landed
from rockcore.pipeline.ingest.request import Delivery
from rockcore.pipeline.jobs import FitJob, Plan, Saved, ScoreJob
from rockcore.pipeline.workers import Elsewhere
from rockcore.store.ledger import Event
from rockcore.store.objects import Store
from rockcore.study.definition import Study
from rockcore.tasks.running import compute, step_task

if TYPE_CHECKING:
    from rockcore.pipeline import finalize as concluding
    from rockcore.pipeline import fit as fitting
    from rockcore.pipeline import plan as planning
    from rockcore.pipeline import publish as publishing
    from rockcore.pipeline import report as reporting
else:
    concluding, fitting, planning, publishing, reporting = map(
        Elsewhere, ("finalize", "fit", "plan", "publish", "report")
    )


@step_task("plan", lambda _: "find the studies whose tables changed")
def find_changed(name: str | None, store: Store) -> list[str]:
    return sources.changed_studies(store, name)


@step_task("plan", lambda study: f"check the request for {study.name}")
def rehearse(study: Study, store: Store, delivery: Delivery | None) -> Study:
    return rehearsal.rehearse(store, study, delivery)


@step_task("plan", lambda study: f"define {study.name}")
def define(study: Study, store: Store, landed: list[Landed]) -> str:
    return defining.define(store, study, landed)


@step_task("plan", lambda name: f"take a snapshot for {name}")
def plan_run(name: str, store: Store, new_definition: str | None) -> Plan:
    return compute(planning.plan_run, store, name, new_definition)


@step_task("fit", lambda job: f"fit {job.name}")
def fit(job: FitJob) -> str:
    """Empty, or why the family could not be fitted."""
    try:
        compute(fitting.fit, job)
    except FamilyFailed as error:
        return str(error)
    return ""


@step_task("score", lambda job: f"blend and score {job.name}")
def score(job: ScoreJob) -> None:
    compute(fitting.score, job)


@step_task("score", lambda plan: f"assemble and explain the model of {plan.study.name}")
def fit_version(plan: Plan, failed: dict[str, str]) -> Saved:
    return compute(concluding.fit_version, plan, failed)


@step_task("score", lambda plan: f"describe the data of {plan.study.name}")
def describe_sources(plan: Plan, failed: dict[str, str]) -> Saved:
    return compute(concluding.describe_sources, plan, failed)


@step_task("score", lambda plan: f"aggregate the scores of {plan.study.name}")
def conclude(plan: Plan, failed: dict[str, str], parts: list[Saved]) -> None:
    compute(concluding.conclude, plan, failed, parts)


@step_task("publish", lambda plan: f"put {plan.study.name} to the gate")
def publish(plan: Plan, failed: dict[str, str], attempt: str) -> Event | None:
    return compute(publishing.publish, plan, plan.run(failed) if plan.datasets else None, attempt)


@step_task("publish", lambda name: f"write the report of {name}")
def report(name: str, store: Store, version: int) -> None:
    compute(reporting.write_report, store, name, version)
