"""Before and after the batches of a delivery are staged."""

from dataclasses import dataclass, field

from rockcore import schema
from rockcore.pipeline.ingest.commit import Landed, commit
from rockcore.pipeline.ingest.namesakes import under_own_name
from rockcore.pipeline.ingest.request import Delivery
from rockcore.pipeline.ingest.stage import Batch, Staged, plan_batches, stage
from rockcore.pipeline.ingest.warnings import disagreements
from rockcore.read.sources import Campaign, gather
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store


@dataclass(frozen=True)
class Arrival:
    """`staged` is empty, or has each batch as it was read ahead of the flow."""

    campaign: Campaign
    batches: list[Batch]
    unattended: bool
    staged: list[Staged] = field(default_factory=list)


def list_arrivals(store: Store, delivery: Delivery) -> list[Arrival]:
    catalog, unattended, table = Catalog(store), delivery.unattended, delivery.table
    if table and table not in (tables := [*schema.RECORDS, *catalog.plain_tables()]):
        table = next((each for each in tables if each.casefold() == table.casefold()), table)
    campaigns = gather(delivery.paths, delivery.campaign)
    return [
        Arrival(own, plan_batches(catalog, own, table, delivery.sheet, unattended), unattended)
        for own in (under_own_name(catalog, each, table) for each in campaigns)
    ]


def commit_arrival(store: Store, arrival: Arrival, staged: list[Staged]) -> Landed:
    landed = commit(catalog := Catalog(store), arrival.campaign, staged, arrival.unattended)
    catalog.catch_up()
    landed.notes += disagreements(catalog, landed.campaign, landed.fresh)
    return landed


def land(store: Store, arrivals: list[Arrival]) -> list[Landed]:
    """All of it in this process."""
    return [
        commit_arrival(store, each, each.staged or [stage(store, batch) for batch in each.batches])
        for each in arrivals
    ]
