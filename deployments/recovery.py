"""Keeping the queues moving: a run that was cut short is closed, and started again.

A queue counts its Pending and Running runs, and only their own processes report how they end. So a
run whose worker died would hold its slot for ever.
"""

import time
from collections.abc import Hashable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun, StateType
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import Worker, WorkerStatus
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import PrefectHTTPStatusError
from prefect.states import Cancelled, Completed, Crashed, Scheduled, State

from rockcore.deployments import workers
from rockcore.deployments.prefect_internals import worker_of
from rockcore.deployments.register import ServedStore, is_enabled
from rockcore.deployments.settings import WORKER_HEARTBEAT_S
from rockcore.flows.base import resume_key
from rockcore.tasks.notices import emit

WORKER_DIED = "Its worker died."
SERVE_STOPPED = "rockcore serve was stopped."
_NEVER_STARTED = "It was taken by a worker, but never started."
# How long a run may stay in each state before it runs, though its worker lives.
_LONGEST_START_S = {"Pending": 90, "Submitting": 600}
# The server records task states in batches, so the last ones arrive after their run has ended.
_TASK_STATES_LAG = timedelta(seconds=6)
_MOST_RESUMES = 3
_RESUME_WITHIN = timedelta(days=2)
# An operator's decision is not repeated, since a later one may have overruled it.
_REPEATABLE = ("inbox", "ingest", "train", "retrain", "interpret", "prune")
_CHANGE_TABLES = ("inbox", "ingest", "withdraw", "restore")
_ACTIVE = ["PENDING", "RUNNING", "CANCELLING"]


class Recovery:
    """Closes and resumes the runs of one site. Runs of live workers are left alone.

    `deployments` has the site's deployments, by the name of their flow.
    """

    def __init__(self, site: ServedStore, deployments: Mapping[str, UUID]) -> None:
        self.site, self.deployments = site, deployments
        self._handled: set[UUID] = set()
        self._first_seen: dict[Hashable, float] = {}
        self._still_seen: dict[Hashable, float] = {}

    def look(self, client: SyncPrefectClient, cause: str = WORKER_DIED) -> None:
        """Close and resume what needs it. `cause` is recorded on runs that lost their worker."""
        # A wait counts only while every look sees it, so an outage starts it again.
        self._first_seen, self._still_seen = self._still_seen, {}
        self._close_abandoned_runs(client, cause)
        self._resume_crashed_runs(client)
        self._close_task_runs(client)

    def catch_up(self, client: SyncPrefectClient) -> None:
        """Retrain if none followed the last change: a server that stops drops events in transit."""
        if client.read_deployment(self.deployments["retrain"]).paused or not is_enabled(
            client, self.site.trigger_of("retrain")
        ):
            return  # an operator has asked for none
        changes = self._runs(client, _CHANGE_TABLES, state={"type": {"any_": ["COMPLETED"]}})
        if not (times := [run.start_time for run in changes if run.start_time]):
            return
        since = {"after_": max(times), "before_": datetime.now(UTC)}
        if not self._runs(client, ("retrain",), expected_start_time=since):
            client.create_flow_run_from_deployment(self.deployments["retrain"])

    def _close_abandoned_runs(self, client: SyncPrefectClient, cause: str) -> None:
        # Runs come first: a worker registers before it takes one, so it is then in the second list.
        runs = self._runs(client, state={"type": {"any_": _ACTIVE}})
        registered = client.read_workers_for_work_pool(self.site.pool)
        alive = [worker for worker in registered if self._is_alive(worker)]
        for run in runs:
            if not self._has_worker(run, alive):
                self._close(client, run, cause)
            elif (limit_s := _LONGEST_START_S.get(run.state_name or "")) and (
                self._seen_for_s(run.state_id) > limit_s
            ):
                self._close(client, run, _NEVER_STARTED)
        for worker in registered:
            if worker not in alive and workers.is_local(worker.name):
                with suppress(PrefectHTTPStatusError):  # another `serve` may have been first
                    client.request(
                        "DELETE",
                        "/work_pools/{work_pool_name}/workers/{name}",
                        path_params={"work_pool_name": self.site.pool, "name": worker.name},
                    )
                    workers.forget(worker.name)

    def _is_alive(self, worker: Worker) -> bool:
        if workers.is_local(worker.name):
            return workers.is_alive(worker.name)
        # After its own outage the server calls every worker offline, until their next heartbeats.
        return (
            worker.status == WorkerStatus.ONLINE
            or self._seen_for_s(worker.id) < 2 * WORKER_HEARTBEAT_S
        )

    @staticmethod
    def _has_worker(run: FlowRun, alive: list[Worker]) -> bool:
        if (name := worker_of(run)) is None:
            taken_at = run.state and run.state.timestamp
            return run.state_type == StateType.RUNNING or any(
                not (taken_at and worker.created and worker.created > taken_at) for worker in alive
            )
        if run.state_type == StateType.RUNNING and not name.startswith(workers.NAME_PREFIX):
            return True  # it may outlive a worker that is not ours, so its own heartbeats decide
        return any(worker.name == name for worker in alive)

    def _close(self, client: SyncPrefectClient, run: FlowRun, cause: str) -> None:
        ending = Cancelled if run.state_type == StateType.CANCELLING else Crashed
        # Unforced, so the server refuses it for a run that has finished meanwhile.
        state: State[Any] | None = client.set_flow_run_state(run.id, ending(message=cause)).state
        if state and state.is_crashed() and cause != SERVE_STOPPED:
            emit("run.failed", self.site.store, run.name, cause)

    def _resume_crashed_runs(self, client: SyncPrefectClient) -> None:
        """Start each crashed run again. It finds its finished steps in the store."""
        repeatable = {self.deployments[name] for name in _REPEATABLE}
        for run in self._runs(client, state={"type": {"any_": ["CRASHED"]}}):
            assert run.state and run.deployment_id
            count = max((n for n in range(_MOST_RESUMES + 1) if _tag(n) in run.tags), default=0)
            if run.state.message != SERVE_STOPPED:
                count += 1
            if (
                run.id not in self._handled
                and count <= _MOST_RESUMES
                and run.state.timestamp > datetime.now(UTC) - _RESUME_WITHIN
                and (run.deployment_id in repeatable or run.start_time is None)
            ):
                client.create_flow_run_from_deployment(
                    run.deployment_id,
                    parameters=run.parameters,
                    name=run.name,
                    state=Scheduled(scheduled_time=run.expected_start_time),  # keeps its place
                    tags=[_tag(count)],
                    idempotency_key=resume_key(run.id),
                )
            self._handled.add(run.id)

    def _close_task_runs(self, client: SyncPrefectClient) -> None:
        """Give each unfinished task run of an ended run that run's state."""
        endings = {
            "CRASHED": Crashed,
            "FAILED": Crashed,
            "CANCELLED": Cancelled,
            "COMPLETED": Completed,
        }
        unfinished = client.read_task_runs(
            flow_run_filter=self._filter(
                state={"type": {"any_": list(endings)}},
                end_time={"before_": datetime.now(UTC) - _TASK_STATES_LAG},
            ),
            task_run_filter=TaskRunFilter.model_validate(
                {"state": {"type": {"any_": [*_ACTIVE, "SCHEDULED"]}}}
            ),
        )
        for task in unfinished:
            assert task.flow_run_id
            ended = client.read_flow_run(task.flow_run_id).state_type
            if ending := endings.get(ended.value if ended else ""):
                state: State[Any] = ending(
                    message="Its run ended before this task's end was recorded."
                )
                client.set_task_run_state(task.id, state, force=True)

    def _seen_for_s(self, key: Hashable) -> float:
        now = time.monotonic()
        self._still_seen[key] = self._first_seen.get(key, now)
        return now - self._still_seen[key]

    def _filter(self, flows: tuple[str, ...] = (), **criteria: Any) -> FlowRunFilter:
        ids = [self.deployments[name] for name in flows or self.deployments]
        return FlowRunFilter.model_validate({"deployment_id": {"any_": ids}, **criteria})

    def _runs(
        self, client: SyncPrefectClient, flows: tuple[str, ...] = (), **criteria: Any
    ) -> list[FlowRun]:
        """Return the latest runs of these flows, or of all the site's, that meet the criteria."""
        return client.read_flow_runs(
            flow_run_filter=self._filter(flows, **criteria),
            sort=FlowRunSort.EXPECTED_START_TIME_DESC,
        )


def _tag(crashes: int) -> str:
    """Return the tag of a resumed run. A deliberate stop does not count as a crash."""
    return f"resumed-{crashes}"
