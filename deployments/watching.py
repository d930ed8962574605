"""What `serve` looks after between runs: the inbox, and runs that crashed."""

import time
from datetime import UTC, datetime, timedelta
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter

from rockcore.pipeline.ingest.inbox import Inbox

_MOST_RESUMES = 3
_RESUMED = "resumed-"


class InboxWatch:
    def __init__(self, inbox: Inbox, deployment: UUID, settle_s: float) -> None:
        self.inbox, self.deployment, self.settle_s = inbox, deployment, settle_s
        self._first_seen: dict[str, float] = {}
        self._started: dict[str, str] = {}

    def look(self, client: SyncPrefectClient) -> None:
        """Start a run for each campaign whose files have changed, and then lain still."""
        listings, now = self.inbox.listings(), time.monotonic()
        self._first_seen = {each: self._first_seen.get(each, now) for each in listings.values()}
        self._started = {
            each: key for each, key in self._started.items() if each in self._first_seen
        }
        for entry, listing in listings.items():
            # A landing that an outage defeated leaves no mark, and is tried again each hour.
            key = f"{listing}-{datetime.now(UTC):%Y%m%d%H}"
            if (
                now - self._first_seen[listing] >= self.settle_s
                and self._started.get(listing) != key
            ):
                if not self.inbox.is_seen(listing):
                    given = {"entry": entry, "listing": listing}
                    client.create_flow_run_from_deployment(
                        self.deployment, parameters=given, idempotency_key=key
                    )
                self._started[listing] = key


class CrashWatch:
    def __init__(self, deployments: list[UUID]) -> None:
        self.deployments = deployments
        self._resumed: set[UUID] = set()

    def look(self, client: SyncPrefectClient) -> None:
        """Start each crashed run again. It finds its finished tasks' results in the store."""
        wanted = {
            "deployment_id": {"any_": self.deployments},
            "state": {"type": {"any_": ["CRASHED"]}},
            "expected_start_time": {"after_": datetime.now(UTC) - timedelta(days=2)},
        }
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(wanted)):
            before = [
                int(tag.removeprefix(_RESUMED))
                for tag in run.tags
                if tag[:-1] == _RESUMED and tag[-1].isdigit()
            ]
            if (
                run.id not in self._resumed
                and run.deployment_id
                and (count := max(before, default=0)) < _MOST_RESUMES
            ):
                client.create_flow_run_from_deployment(
                    run.deployment_id,
                    parameters=run.parameters,
                    tags=[f"{_RESUMED}{count + 1}"],
                    idempotency_key=f"resume-{run.id}",
                )
            self._resumed.add(run.id)
