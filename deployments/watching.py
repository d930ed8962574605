"""What `serve` does between runs: it watches the inbox, and names the runs that wait."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter

from rockcore.flows.base import run_name
from rockcore.pipeline.ingest.inbox import Inbox

_WAITING = ["SCHEDULED", "PENDING"]


class InboxWatch:
    """Starts the `inbox` deployment for each campaign that arrives.

    Parameters
    ----------
    inbox : Inbox
        The folder to watch.
    deployment : UUID
        The deployment to start.
    settle_s : float
        How long a campaign's files must lie still, in seconds.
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
        for entry, listing in listings.items():
            # A landing that an outage defeated leaves no mark, and is tried again each hour.
            key = f"{listing}-{datetime.now(UTC):%Y%m%d%H}"
            if (
                now - self._first_seen[listing] >= self.settle_s
                and self._started.get(listing) != key
            ):
                if not self.inbox.is_seen(listing):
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
    wanted = {"deployment_id": {"any_": list(flows)}, "state": {"type": {"any_": _WAITING}}}
    for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(wanted)):
        if run.deployment_id and " " not in run.name:  # a random name has no space
            flow = flows[run.deployment_id]
            name = f"{flow} nightly" if run.auto_scheduled else run_name(flow, run.parameters)
            client.update_flow_run(run.id, name=name)
