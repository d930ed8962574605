"""The pages' link to Prefect: starting a deployment, and following its run."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
from prefect.client.schemas.sorting import ArtifactSort, FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from rockcore.common.errors import BadInput, RockcoreError
from rockcore.flows.base import resume_key, run_name

_RECENT = timedelta(days=7)
_MOST_LISTED = 20


@dataclass
class Runs:
    """The runs of one site.

    Attributes
    ----------
    client
        An open client of the Prefect server.
    deployments
        The site's deployments, by the name of their flow.
    ui_url
        The Prefect UI as browsers reach it. `{host}` stands for the host that they reach us by.
    """

    client: SyncPrefectClient
    deployments: Mapping[str, UUID]
    ui_url: str
    _last_started: tuple[str, dict[str, Any], UUID] | None = field(default=None, init=False)
    _starting: threading.Lock = field(default_factory=threading.Lock, init=False)

    def start(self, flow: str, **parameters: Any) -> UUID:
        """Queue a run of a flow, and return its id.

        A request that repeats the last one, while that is unfinished, is given the same run. So a
        double click shows the outcome of the first click, and not that the second changed nothing.
        """
        with self._starting, _without_waiting():
            if (last := self._last_started) and last[:2] == (flow, parameters):
                with suppress(ObjectNotFound):
                    if (state := self.client.read_flow_run(last[2]).state) and not state.is_final():
                        return last[2]
            run = self.client.create_flow_run_from_deployment(
                self.deployments[flow], parameters=parameters, name=run_name(flow, parameters)
            )
            self._last_started = flow, parameters, run.id
        return run.id

    def read(self, run: UUID) -> FlowRun:
        """Return a run, or if it crashed and was resumed, the run that took over."""
        with _without_waiting():
            try:
                found = self.client.read_flow_run(run)
            except ObjectNotFound:
                found = None
            if not found or found.deployment_id not in self.deployments.values():
                raise BadInput("This site has no such run.")
            resumed = self._resuming([found])
        return self.read(resumed[0].id) if resumed else found

    def progress(self, run: UUID) -> list[tuple[str, float]]:
        """Return each stage that a run has begun, with the percentage that is done."""
        wanted = {"flow_run_id": {"any_": [run]}, "type": {"any_": ["progress"]}}
        with _without_waiting():
            stages = self.client.read_artifacts(
                artifact_filter=ArtifactFilter.model_validate(wanted),
                sort=ArtifactSort.CREATED_DESC,
            )
        return [(stage.description or "", float(str(stage.data))) for stage in reversed(stages)]

    def unfinished_and_failed(self) -> tuple[list[FlowRun], list[FlowRun]]:
        """Return the runs that are due or going, and the week's failures that were not resumed."""
        now = datetime.now(UTC)
        with _without_waiting():
            unfinished, failed = (
                self._find(
                    state={"type": {"any_": states}},
                    expected_start_time={"after_": now - _RECENT, "before_": now},
                )
                for states in (["SCHEDULED", "PENDING", "RUNNING"], ["FAILED", "CRASHED"])
            )
            resumed = {run.idempotency_key for run in self._resuming(failed)}
        return unfinished[::-1], [run for run in failed if resume_key(run.id) not in resumed]

    def _resuming(self, runs: list[FlowRun]) -> list[FlowRun]:
        keys = [resume_key(run.id) for run in runs if run.state and run.state.is_crashed()]
        return self._find(idempotency_key={"any_": keys}) if keys else []

    def _find(self, **criteria: Any) -> list[FlowRun]:
        criteria["deployment_id"] = {"any_": list(self.deployments.values())}
        return self.client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(criteria),
            sort=FlowRunSort.EXPECTED_START_TIME_DESC,
            limit=_MOST_LISTED,
        )


@contextmanager
def _without_waiting() -> Iterator[None]:
    """Report an outage of Prefect at once. Its client would try again for a minute."""
    try:
        with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}):
            yield
    except httpx.HTTPError as error:
        raise RockcoreError(
            f"The Prefect server does not answer ({type(error).__name__})."
        ) from None
