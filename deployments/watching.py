"""What `serve` does between runs: it watches the inbox, and names the runs that wait."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, partial
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.filters import FlowRunFilter

from rockcore.flows.base import run_name
from rockcore.pipeline.ingest.inbox import Inbox

_WAITING = ["SCHEDULED", "PENDING"]


class InboxWatch:
    """Starts the `inbox` deployment for each campaign that arrives, unless it is paused.

    A campaign's files must first lie still for `settle_s` seconds.
    """

    def __init__(self, inbox: Inbox, deployment: UUID, settle_s: float) -> None:
        self.inbox, self.deployment, self.settle_s = inbox, deployment, settle_s
        self._first_seen: dict[str, float] = {}
        self._started: dict[str, str] = {}

    def look(self, client: SyncPrefectClient) -> None:
        """Start a run for each campaign whose files have changed, and then lain still."""
        listings, now = self.inbox.listings(), time.monotonic()
        self._first_seen = {
            listing: self._first_seen.get(listing, now) for listing in listings.values()
        }
        self._started = {
            listing: key for listing, key in self._started.items() if listing in self._first_seen
        }
        waiting = cache(partial(_waiting_runs, client, [self.deployment]))
        # In order of arrival, which a pause must not change: a later file may correct an earlier.
        for entry, listing in sorted(listings.items(), key=lambda item: self._first_seen[item[1]]):
            # A landing that an outage defeated leaves no mark, and is tried again each hour.
            key = f"{listing}-{datetime.now(UTC):%Y%m%d%H}"
            if now - self._first_seen[listing] < self.settle_s or self._started.get(listing) == key:
                continue
            if not self.inbox.is_seen(listing):
                if client.read_deployment(self.deployment).paused:
                    return
                # While its queue is paused, one run waits, however many hours pass.
                if all(run.parameters.get("listing") != listing for run in waiting()):
                    client.create_flow_run_from_deployment(
                        self.deployment,
                        parameters={"entry": entry, "listing": listing},
                        name=f"inbox {entry}",
                        idempotency_key=key,
                    )
            self._started[listing] = key


def name_waiting_runs(client: SyncPrefectClient, deployments: Mapping[str, UUID]) -> None:
    """Give waiting runs telling names, in place of the random ones that Prefect's server gives."""
    flows = {deployment: flow for flow, deployment in deployments.items()}
    for run in _waiting_runs(client, list(flows)):
        if run.deployment_id and " " not in run.name:  # a random name has no space
            flow = flows[run.deployment_id]
            name = f"{flow} nightly" if run.auto_scheduled else run_name(flow, run.parameters)
            client.update_flow_run(run.id, name=name)


def _waiting_runs(client: SyncPrefectClient, deployments: list[UUID]) -> list[FlowRun]:
    wanted = {"deployment_id": {"any_": deployments}, "state": {"type": {"any_": _WAITING}}}
    return client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(wanted))
