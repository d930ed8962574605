"""The tasks of landing files."""

from rockcore.pipeline.ingest import arrivals as ingesting
from rockcore.pipeline.ingest import stage as staging
from rockcore.pipeline.ingest.arrivals import Arrival
from rockcore.pipeline.ingest.commit import Landed
from rockcore.pipeline.ingest.request import Delivery
from rockcore.pipeline.ingest.stage import Batch, Staged
from rockcore.pipeline.workers import dask_address
from rockcore.store.objects import Store
from rockcore.tasks.running import compute, step_task


@step_task("ingest", lambda _: "list the files")
def list_arrivals(delivery: Delivery, store: Store) -> list[Arrival]:
    return ingesting.list_arrivals(store, delivery)


@step_task("ingest", lambda batch: f"read {len(batch.files):,} of the files of {batch.campaign}")
def stage(batch: Batch, store: Store, alone: bool) -> Staged:
    """A batch that comes `alone` is read sooner than a worker starts."""
    return staging.stage(store, batch) if alone else compute(staging.stage, store, batch)


def workers_can_read(delivery: Delivery) -> bool:
    """Dask workers share only the store, so this machine's files are read here."""
    return not dask_address() or all("://" in path for path in delivery.paths)


@step_task("ingest", lambda arrival: f"commit {arrival.campaign.name}")
def commit(arrival: Arrival, store: Store, staged: list[Staged]) -> Landed:
    return ingesting.commit_arrival(store, arrival, staged)


@step_task("predict", lambda campaign: f"score the new rounds of {campaign}")
def forecast(campaign: str, store: Store) -> dict[str, int]:
    from rockcore.pipeline.forecast import forecast

    return forecast(store, campaign)
