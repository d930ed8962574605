"""The work pool, deployments and automation of one store. Registering again changes nothing."""

import shlex
import sys
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import StateType
from prefect.events import DeploymentEventTrigger
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from rockcore.deployments.settings import HEARTBEAT_S, schedule_zone
from rockcore.errors import BadInput
from rockcore.flows.decisions import promote, restore, rollback, withdraw
from rockcore.flows.ingest import inbox, ingest
from rockcore.flows.interpret import interpret
from rockcore.flows.predict import predict
from rockcore.flows.train import retrain, train
from rockcore.store.objects import Store
from rockcore.tasks.notices import HAS_LOGS, resource_id

# A queue's flows, and how many of its runs go at once. A queue counts the runs that are going, so
# one that is marked Crashed frees its slot, and it starts them in order.
_QUEUES: dict[str, tuple[list[Flow[..., Any]], int]] = {
    "training": ([train, retrain], 1),
    "landing": ([inbox, ingest], 1),
    "interpreting": ([interpret], 1),
    "quick": ([predict, promote, rollback, withdraw, restore], 4),
}
_CHANGES = {f"rockcore.campaign.{change}" for change in ("landed", "withdrawn", "restored")}


@dataclass(frozen=True)
class Site:
    """A store as it is served. A `name` tells it from others on the same Prefect server."""

    store: Store
    name: str
    nightly: str
    service_url: str

    def called(self, thing: str) -> str:
        """Return this site's name for a deployment, pool or automation."""
        return f"{thing}-{self.name}" if self.name else thing

    @property
    def pool(self) -> str:
        """The name of its work pool, which also tags its runs."""
        return self.called("rockcore")


def register(site: Site, may_replace: bool) -> dict[str, UUID]:
    """Return each flow's deployment. Those of another store are replaced only if `may_replace`."""
    with get_client(sync_client=True) as client:
        if not may_replace:
            _refuse_if_taken(client, site)
        template = ProcessWorker.get_default_base_job_template()
        client.create_work_pool(
            WorkPoolCreate(name=site.pool, type="process", base_job_template=template),
            overwrite=True,
        )
        deployments: dict[str, UUID] = {}
        for queue, (flows, limit) in _QUEUES.items():
            deployments |= {flow.name: _deploy(flow, queue, site) for flow in flows}
            found = client.request(
                "GET",
                "/work_pools/{work_pool_name}/queues/{name}",
                path_params={"work_pool_name": site.pool, "name": queue},
            )
            client.request(
                "PATCH",
                "/work_queues/{id}",
                path_params={"id": found.json()["id"]},
                json={"concurrency_limit": limit},
            )
        _mark_dead_runs(client, site)
    return deployments


def _refuse_if_taken(client: SyncPrefectClient, site: Site) -> None:
    try:
        served = client.read_deployment_by_name(f"train/{site.called('train')}").job_variables[
            "env"
        ]["ROCKCORE_STORE"]
    except (ObjectNotFound, KeyError):
        return
    if served != site.store.url:
        raise BadInput(
            f"This Prefect server serves the store {served} already. Name this one with --site."
        )


def _deploy(flow: Flow[..., Any], queue: str, site: Site) -> UUID:
    starts: dict[str, Any] = {}
    if flow in (retrain, interpret):
        only = HAS_LOGS if flow is interpret else {}
        # These read the latest tables, so they need nothing from the event.
        change = DeploymentEventTrigger(
            name=site.called(f"rockcore-{flow.name}-on-new-data"),
            expect=_CHANGES,
            match={"prefect.resource.id": resource_id(site.store), **only},
        )
        starts["triggers"] = [change]
    if flow is retrain:
        starts["schedules"] = [_nightly(site.nightly)] if site.nightly != "off" else []
    deployment: Any = flow.to_deployment(
        site.called(flow.name),
        description=(flow.description or "").partition("Args:")[0].strip(),
        tags=[site.pool, queue],
        work_pool_name=site.pool,
        work_queue_name=queue,
        job_variables={
            "command": shlex.join([sys.executable, "-P", "-m", "rockcore.deployments.run_process"]),
            "env": {"ROCKCORE_STORE": site.store.url, "ROCKCORE_SERVICE_URL": site.service_url},
        },
        entrypoint_type=EntrypointType.MODULE_PATH,
        **starts,
    )
    return deployment.apply()


def _nightly(cron: str) -> Schedule:
    try:
        return Cron(cron, timezone=schedule_zone(), slug="nightly")
    except ValueError:
        raise BadInput(
            f"{cron!r} is no schedule. Give five cron fields, such as '0 2 * * *', or off."
        ) from None


def _mark_dead_runs(client: SyncPrefectClient, site: Site) -> None:
    """Add the automation that marks a run Crashed once it has missed three heartbeats."""
    name = site.called("rockcore-mark-dead-runs")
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
    automation = AutomationCore(name=name, trigger=trigger, actions=[crash])
    if not (existing := client.read_automations_by_name(name)):
        client.create_automation(automation)
    elif (existing[0].trigger, existing[0].actions) != (trigger, automation.actions):
        client.update_automation(existing[0].id, automation)
