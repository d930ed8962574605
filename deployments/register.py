"""The work pool, deployments and automations of one store.

Registering again updates what follows from the release and from `serve`'s options. What an operator
has paused, disabled or limited stays so. Prefect's own `Deployment.apply` would reset all of that.
"""

import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import (
    DeploymentScheduleCreate,
    DeploymentUpdate,
    WorkPoolCreate,
)
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.events import DeploymentEventTrigger
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.workers.process import ProcessWorker

from rockcore.common.errors import BadInput
from rockcore.deployments.settings import HEARTBEAT_S, schedule_zone
from rockcore.flows.decisions import promote, restore, rollback, withdraw
from rockcore.flows.ingest import inbox, ingest
from rockcore.flows.interpret import interpret
from rockcore.flows.predict import predict
from rockcore.flows.prune import prune
from rockcore.flows.train import retrain, train
from rockcore.store.objects import Store
from rockcore.tasks.notices import HAS_LOGS, resource_id

# A queue's flows, and how many of its runs go at once. A queue counts the runs that are going, so
# one that is marked Crashed frees its slot, and it starts them in order.
_QUEUES: dict[str, tuple[list[Flow[..., Any]], int]] = {
    "training": ([train, retrain, prune], 1),
    "landing": ([inbox, ingest], 1),
    "interpreting": ([interpret], 1),
    "quick": ([predict, promote, rollback, withdraw, restore], 4),
}
_CHANGES = {f"rockcore.campaign.{change}" for change in ("landed", "withdrawn", "restored")}
_NIGHTLY = {"retrain": "0 2 * * *", "prune": "0 4 * * *"}
# Among a deployment's job variables, the schedule that the last start of `serve` asked for.
_LAST_NIGHTLY = "ROCKCORE_LAST_NIGHTLY"


@dataclass(frozen=True)
class ServedStore:
    """A store as it is served. A `name` tells it from others on the same Prefect server."""

    store: Store
    name: str
    nightly: str | None
    service_url: str

    def called(self, thing: str) -> str:
        """Return this site's name for a deployment, pool or automation."""
        return f"{thing}-{self.name}" if self.name else thing

    def trigger_of(self, flow: str) -> str:
        """Return the name of the automation that starts a flow when the tables change."""
        return self.called(f"rockcore-{flow}-on-new-data")

    @property
    def pool(self) -> str:
        """The name of its work pool, which also tags its runs."""
        return self.called("rockcore")


def register(site: ServedStore, may_replace: bool) -> dict[str, UUID]:
    """Return each flow's deployment. Those of another store are replaced only if `may_replace`."""
    with get_client(sync_client=True) as client:
        if not may_replace:
            _refuse_if_taken(client, site)
        template = ProcessWorker.get_default_base_job_template()
        with suppress(ObjectAlreadyExists):
            client.create_work_pool(
                WorkPoolCreate(name=site.pool, type="process", base_job_template=template)
            )
        deployments: dict[str, UUID] = {}
        for queue, (flows, limit) in _QUEUES.items():
            with suppress(ObjectAlreadyExists):
                client.create_work_queue(queue, concurrency_limit=limit, work_pool_name=site.pool)
            deployments |= {flow.name: _deploy(client, flow, queue, site) for flow in flows}
        for automation in _automations(site, deployments):
            _automate(client, automation)
    return deployments


def what_is_paused(
    client: SyncPrefectClient, site: ServedStore, deployments: Mapping[str, UUID]
) -> Iterator[str]:
    """Name each thing of the site's that an operator has paused, disabled or limited to no runs."""
    pool = client.read_work_pool(site.pool)
    if pool.is_paused or pool.concurrency_limit == 0:
        yield f"work pool {pool.name}"
    for queue in client.read_work_queues(site.pool):
        if queue.is_paused or queue.concurrency_limit == 0:
            yield f"work queue {queue.name}"
    for deployment in map(client.read_deployment, deployments.values()):
        if deployment.paused:
            yield f"deployment {deployment.name}"
        for schedule in deployment.schedules:
            if not schedule.active:
                yield f"schedule {schedule.slug or schedule.id} of {deployment.name}"
    for automation in _automations(site, deployments):
        if not is_enabled(client, automation.name):
            yield f"automation {automation.name}"


def is_enabled(client: SyncPrefectClient, automation: str) -> bool:
    """Return whether the automation of this name exists and is switched on."""
    return any(found.enabled for found in client.read_automations_by_name(automation))


def _refuse_if_taken(client: SyncPrefectClient, site: ServedStore) -> None:
    try:
        deployment = client.read_deployment_by_name(f"train/{site.called('train')}")
        served = deployment.job_variables["env"]["ROCKCORE_STORE"]
    except (ObjectNotFound, KeyError):
        return
    if served != site.store.url:
        raise BadInput(
            f"This Prefect server serves the store {served} already. Name this one with --site."
        )


def _deploy(client: SyncPrefectClient, flow: Flow[..., Any], queue: str, site: ServedStore) -> UUID:
    """Create a flow's deployment, or bring its code, form and store up to date."""
    name = site.called(flow.name)
    try:
        found = client.read_deployment_by_name(f"{flow.name}/{name}")
    except ObjectNotFound:
        flow_id = client.create_flow_from_name(flow.name)
        found = client.read_deployment(client.create_deployment(flow_id, name))
    env = found.job_variables.get("env", {})
    env |= {"ROCKCORE_STORE": site.store.url, "ROCKCORE_SERVICE_URL": site.service_url}
    if flow.name in _NIGHTLY:
        given = site.nightly if flow is retrain else None
        cron, zone = given or _NIGHTLY[flow.name], schedule_zone()
        # An edit in the UI stands until `serve` is given a schedule, or its last one is taken away.
        if given or env.get(_LAST_NIGHTLY) != f"{cron} {zone}":
            _set_nightly(client, found, cron, zone)
        env[_LAST_NIGHTLY] = f"{cron} {zone}"
    if flow is retrain:
        _fit_all_nightly(client, found.id)
    command = shlex.join([sys.executable, "-P", "-m", "rockcore.deployments.run_process"])
    is_in_pool = found.work_pool_name == site.pool
    update = DeploymentUpdate(
        version=flow.version,
        description=(flow.description or "").partition("Args:")[0].strip(),
        entrypoint=f"{flow.fn.__module__}.{flow.fn.__name__}",
        pull_steps=[],
        parameter_openapi_schema=flow.parameters.model_dump(exclude_unset=True),
        tags=list(dict.fromkeys([site.pool, queue, *found.tags])),
        work_pool_name=site.pool,
        work_queue_name=found.work_queue_name if is_in_pool else queue,
        job_variables=found.job_variables | {"command": command, "env": env},
    )
    client.update_deployment(found.id, update)
    return found.id


def _set_nightly(
    client: SyncPrefectClient, deployment: DeploymentResponse, cron: str, zone: str
) -> None:
    """Set the schedule `nightly`, which stays paused if it is. Other schedules are left alone."""
    found = next((each for each in deployment.schedules if each.slug == "nightly"), None)
    if cron == "off":
        if found:
            client.delete_deployment_schedule(deployment.id, found.id)
        return
    try:
        schedule = CronSchedule(cron=cron, timezone=zone)
    except ValueError:
        raise BadInput(
            f"{cron!r} is no schedule. Give five cron fields, such as '0 2 * * *', or off."
        ) from None
    if found:
        client.update_deployment_schedule(deployment.id, found.id, schedule=schedule)
    else:
        nightly = DeploymentScheduleCreate(schedule=schedule, slug="nightly")
        client.create_deployment_schedules(deployment.id, [nightly])


def _fit_all_nightly(client: SyncPrefectClient, deployment: UUID) -> None:
    """Have the nightly run fit what the day's landings deferred, unless an operator says not."""
    for each in client.read_deployment_schedules(deployment):
        if each.slug == "nightly" and "force" not in (parameters := each.parameters):
            client.update_deployment_schedule(
                deployment, each.id, parameters=parameters | {"force": True}
            )


def _automate(client: SyncPrefectClient, wanted: AutomationCore) -> None:
    """Create an automation, or give the one of that name its trigger and actions."""
    if not (existing := client.read_automations_by_name(wanted.name)):
        client.create_automation(wanted)
        return
    found, rule = existing[0], {"trigger", "actions"}
    if found.model_dump(include=rule) != wanted.model_dump(include=rule):
        settings = found.model_dump(include=set(AutomationCore.model_fields), exclude_unset=True)
        updated = AutomationCore.model_validate(settings | wanted.model_dump(include=rule))
        client.update_automation(found.id, updated)


def _automations(site: ServedStore, deployments: Mapping[str, UUID]) -> Iterator[AutomationCore]:
    # These flows read the latest tables, so they need nothing from the event.
    for flow, only in (("retrain", {}), ("interpret", HAS_LOGS)):
        trigger = DeploymentEventTrigger(
            name=site.trigger_of(flow),
            expect=_CHANGES,
            match={"prefect.resource.id": resource_id(site.store), **only},
        )
        trigger.set_deployment_id(deployments[flow])
        yield trigger.as_automation()
    yield _dead_run_rule(site)


def _dead_run_rule(site: ServedStore) -> AutomationCore:
    """Return the automation that marks a run Crashed once it has missed three heartbeats."""
    trigger = EventTrigger(
        after={"prefect.flow-run.heartbeat"},
        expect={"prefect.flow-run.*"},
        match={"prefect.resource.id": "prefect.flow-run.*"},
        match_related={
            "prefect.resource.role": "tag",
            "prefect.resource.id": f"prefect.tag.{site.pool}",
        },
        for_each={"prefect.resource.id"},
        posture=Posture.Proactive,
        within=timedelta(seconds=3 * HEARTBEAT_S),
    )
    # A last heartbeat can arrive after its run has finished. The server refuses to crash a
    # finished run, as long as the change is not forced.
    crash = ChangeFlowRunState(
        name="Crashed", state=StateType.CRASHED, message="Its heartbeats stopped.", force=False
    )
    name = site.called("rockcore-mark-dead-runs")
    return AutomationCore(name=name, trigger=trigger, actions=[crash])
