"""The order of a landing: list the files, read them, validate and write them, and forecast."""

from dataclasses import replace

from rockcore.common.errors import BadInput
from rockcore.pipeline.ingest.commit import Committed, commit
from rockcore.pipeline.ingest.incoming import IncomingCampaign, list_incoming
from rockcore.pipeline.ingest.request import IngestRequest
from rockcore.pipeline.ingest.rereads import list_rereads
from rockcore.pipeline.ingest.stage import read_batch, stage
from rockcore.pipeline.results import Landing
from rockcore.pipeline.runner import Runner, step
from rockcore.store.objects import Store


def list_and_read(runner: Runner, store: Store, request: IngestRequest) -> list[IncomingCampaign]:
    """List a request's files by campaign. A lone batch is read now, since that needs no worker."""
    campaigns = runner.run(step("list the files", list_incoming, store, request))
    if len(campaigns) == 1 and len(campaigns[0].batches) == 1:
        return [read(runner, store, campaigns[0])]
    return campaigns


def read(runner: Runner, store: Store | None, incoming: IncomingCampaign) -> IncomingCampaign:
    """Return a campaign with its batches read. With no `store`, it all stays in memory."""
    if incoming.staged:
        return incoming
    batches = [replace(batch, date_order=incoming.request.date_order) for batch in incoming.batches]
    incoming, steps = replace(incoming, batches=batches), []
    for batch in batches:
        title = f"read {len(batch.files):,} of the files of {batch.campaign}"
        steps.append(step(title, stage, store, batch) if store else step(title, read_batch, batch))
    if len(steps) == 1:
        return replace(incoming, staged=[runner.run(steps[0])])
    runner.preload([stage.__module__])
    is_local = any("://" not in file.path for file in incoming.campaign.files)
    return replace(incoming, staged=runner.map("Reading", steps, local_files=is_local))


def ingest(runner: Runner, store: Store, campaigns: list[IncomingCampaign]) -> list[Landing]:
    """Land each campaign, and forecast its new rounds with the champions."""
    results = [land(runner, store, incoming) for incoming in campaigns]
    for at, (committed, _) in enumerate(results[:-1]):
        # Loose files are a campaign each, and a later one may have shown the order of their dates.
        if committed.all_wait_for_date_order:
            results[at] = land(runner, store, campaigns[at])
    return [landing for _, landing in results]


def reread(runner: Runner, store: Store, campaign: str | None = None) -> list[Landing]:
    """Read again, from their kept originals, the files that an earlier release read."""
    return ingest(runner, store, runner.run(step("list the files", list_rereads, store, campaign)))


def land(runner: Runner, store: Store, incoming: IncomingCampaign) -> tuple[Committed, Landing]:
    """Land one campaign. Return what was done with each file, and what its sender is told."""
    name = incoming.campaign.name
    committed = runner.run(step(f"commit {name}", commit, store, read(runner, store, incoming)))
    landing = Landing(**committed.summary())
    try:
        if store.names("studies"):
            landing = _tracked(runner, store, _forecast(runner, store, committed, landing))
    finally:
        runner.notify(landing)
    return committed, landing


def _forecast(runner: Runner, store: Store, committed: Committed, landing: Landing) -> Landing:
    """Forecast the rounds of any new logs. The files have landed, so a fault is only a note."""
    if not any("samples" in file.rows for file in committed.files):
        return landing
    from rockcore.pipeline.predict.forecast import forecast

    name = committed.campaign
    try:
        made = runner.run(step(f"forecast the new rounds of {name}", forecast, store, name))
    except Exception as error:
        return replace(landing, faults=[f"The new rounds were not forecast. {error}"])
    return replace(landing, forecasts=made)


def _tracked(runner: Runner, store: Store, landing: Landing) -> Landing:
    """Set newly measured rows against their forecasts. A fault here is only a note too."""
    from rockcore.pipeline.track.landing import track_landing

    title, attempt = "bring the track records up to date", f"{runner.attempt} {landing.campaign}"
    try:
        alarms, faults = runner.run(step(title, track_landing, store, attempt))
    except Exception as error:
        alarms, faults = {}, [f"The track records are not up to date. {error}"]
    return replace(landing, alarms=alarms, faults=[*landing.faults, *faults])


def refuse_if_none_landed(landings: list[Landing], may_wait: bool = False) -> list[Landing]:
    """Raise `BadInput` if every file was refused or, unless `may_wait`, waits."""
    reasons = [landing.refused | ({} if may_wait else landing.waiting) for landing in landings]
    if all(
        len(of_landing) >= landing.files
        for of_landing, landing in zip(reasons, landings, strict=True)
    ):
        raise BadInput(
            " ".join(why for of_landing in reasons for why in [*of_landing.values()][:3])
        )
    return landings
