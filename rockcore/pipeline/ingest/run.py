"""The order of a landing."""

from dataclasses import replace

from rockcore.errors import BadInput
from rockcore.pipeline.ingest.arrivals import Arrival, commit_arrival, list_arrivals
from rockcore.pipeline.ingest.commit import Landed
from rockcore.pipeline.ingest.request import Delivery
from rockcore.pipeline.ingest.stage import stage
from rockcore.pipeline.results import Landing
from rockcore.pipeline.runner import Runner, step
from rockcore.store.objects import Store


def read_delivery(runner: Runner, store: Store, delivery: Delivery) -> list[Arrival]:
    """List a delivery's files by campaign. A lone batch is read now, since that needs no worker."""
    arrivals = runner.run(step("list the files", list_arrivals, store, delivery))
    if len(arrivals) == 1 and len(arrivals[0].batches) == 1:
        return [_staged(runner, store, arrivals[0])]
    return arrivals


def ingest(runner: Runner, store: Store, arrivals: list[Arrival]) -> list[Landing]:
    """Land each campaign, and score its new rounds with the champions."""
    return [land(runner, store, arrival)[1] for arrival in arrivals]


def land(runner: Runner, store: Store, arrival: Arrival) -> tuple[Landed, Landing]:
    """Land one campaign. Return the record of its files, and what its sender is told."""
    name, staged = arrival.campaign.name, _staged(runner, store, arrival).staged
    landed = runner.run(step(f"commit {name}", commit_arrival, store, arrival, staged))
    landing = Landing(**landed.summary())
    try:
        if any("samples" in file.rows for file in landed.files):
            from rockcore.pipeline.forecast import forecast

            scored = runner.run(step(f"score the new rounds of {name}", forecast, store, name))
            landing = replace(landing, forecasts=scored)
    finally:
        runner.notify(landing)
    return landed, landing


def refuse_if_unread(landings: list[Landing]) -> list[Landing]:
    """Raise `BadInput` if no file at all could be read."""
    if all(len(landing.refused) >= landing.files for landing in landings):
        raise BadInput(" ".join(why for each in landings for why in [*each.refused.values()][:3]))
    return landings


def _staged(runner: Runner, store: Store, arrival: Arrival) -> Arrival:
    if arrival.staged:
        return arrival
    steps = [
        step(f"read {len(batch.files):,} of the files of {batch.campaign}", stage, store, batch)
        for batch in arrival.batches
    ]
    if len(steps) == 1:
        return replace(arrival, staged=[runner.run(steps[0])])
    runner.preload([stage.__module__])
    is_local = any("://" not in file.path for file in arrival.campaign.files)
    return replace(arrival, staged=runner.map("Reading", steps, local_files=is_local))
