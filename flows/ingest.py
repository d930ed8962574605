"""Files to Parquet in the store."""

from pathlib import PurePath
from typing import Any

from rockcore.flows.defining import rock_flow
from rockcore.pipeline.ingest.commit import Landed
from rockcore.pipeline.ingest.request import Delivery
from rockcore.store.objects import Store
from rockcore.tasks import ingest as tasks
from rockcore.tasks.notices import tell_of_landing
from rockcore.tasks.progress import follow


@rock_flow(
    "ingest",
    lambda given: given["delivery"].campaign or PurePath(given["delivery"].paths[0]).name,
    fans_out=True,
)
def ingest(delivery: Delivery, store: str | None = None) -> list[dict[str, Any]]:
    """Land files as campaigns, and score their new rounds with the current champions."""
    return [summary for _, summary in land(Store(store), delivery)]


def land(store: Store, delivery: Delivery) -> list[tuple[Landed, dict[str, Any]]]:
    results = []
    for arrival in tasks.list_arrivals(delivery, store):
        if arrival.staged:
            staged = arrival.staged
        elif len(arrival.batches) > 1 and tasks.workers_can_read(delivery):
            futures = [tasks.stage.submit(batch, store, alone=False) for batch in arrival.batches]
            follow("Reading", futures)
            staged = [future.result() for future in futures]
        else:
            staged = [tasks.stage(batch, store, alone=True) for batch in arrival.batches]
        landed = tasks.commit(arrival, store, staged)
        summary: dict[str, Any] = landed.summary() | {"forecasts": {}}
        try:
            if any("samples" in file.rows for file in landed.files):
                summary["forecasts"] = tasks.forecast(landed.campaign, store)
        finally:
            # An unattended run may be the second try of one that died after its commit.
            tell_of_landing(store, summary, has_changed=bool(landed.fresh) or delivery.unattended)
        results.append((landed, summary))
    return results
