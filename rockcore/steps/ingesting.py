"""Before and after the batches of a delivery are staged."""

from dataclasses import dataclass

from rockcore.read.sources import Campaign, gather
from rockcore.steps.delivery import Delivery
from rockcore.store.catalog import Catalog
from rockcore.store.landing import Landed, commit
from rockcore.store.objects import Store
from rockcore.store.staging import Batch, Staged, plan_batches, stage


@dataclass(frozen=True)
class Arrival:
    campaign: Campaign
    batches: list[Batch]
    unattended: bool


def list_arrivals(store: Store, delivery: Delivery) -> list[Arrival]:
    catalog, unattended = Catalog(store), delivery.unattended
    return [
        Arrival(
            each,
            plan_batches(catalog, each, delivery.table, delivery.sheet, unattended),
            unattended,
        )
        for each in gather(delivery.paths, delivery.campaign)
    ]


def commit_arrival(store: Store, arrival: Arrival, staged: list[Staged]) -> Landed:
    return commit(Catalog(store), arrival.campaign, staged, keep_junk=arrival.unattended)


def land(store: Store, arrivals: list[Arrival]) -> list[Landed]:
    """All of it in this process."""
    return [
        commit_arrival(store, each, [stage(store, batch) for batch in each.batches])
        for each in arrivals
    ]
