"""Files to Parquet in the store, from a form or from the inbox."""

from pathlib import PurePath

from rockcore.common.errors import BadInput
from rockcore.flows.base import rock_flow
from rockcore.flows.wording import path_in
from rockcore.pipeline.ingest import run as pipeline
from rockcore.pipeline.ingest.inbox import Inbox
from rockcore.pipeline.ingest.request import IngestRequest, as_units
from rockcore.pipeline.results import Landing
from rockcore.store.objects import Store
from rockcore.tasks.runner import PrefectRunner


@rock_flow("ingest", lambda form: PurePath(form["path"]).name, fans_out=True)
def ingest(
    path: str,
    campaign: str = "",
    table: str = "",
    sheet: str = "",
    replace: bool = False,
    add: bool = False,
    units: str = "",
) -> list[Landing]:
    """Add files that lie in the store to its tables.

    Args:
        path: A file, folder or zip in the store, such as uploads/week-12.
        campaign: The campaign. By default, the name of the file or folder.
        table: Where CSV and Excel files go: samples, holes, rounds, cores, or a plain table.
        sheet: The sheet to read in a workbook.
        replace: The files correct earlier rows, where their ids cannot tell.
        add: The files add to earlier rows, where their ids cannot tell.
        units: The units of columns whose names have none, such as UCS=MPa; Depth=m;
        date=dd/mm/yyyy.
    """
    store = Store()
    request = IngestRequest(
        [path_in(store, path)],
        campaign=campaign or None,
        table=table or None,
        sheet=sheet or None,
        replace=replace,
        add=add,
        units=as_units(units.split(";")),
    )
    return _land(store, request)


@rock_flow("inbox", lambda form: form["entry"], fans_out=True)
def inbox(entry: str, listing: str) -> list[Landing] | None:
    """Land a campaign from the inbox. `rockcore serve` starts this once its files lie still.

    Args:
        entry: The folder, zip or file in the inbox.
        listing: A key for its files' names, sizes and times.
    """
    box = Inbox(store := Store())
    if box.listings(entry).get(entry) != listing:  # it has changed since, and will come again
        return None
    try:
        landings = _land(store, IngestRequest(paths=[box.where(entry)], unattended=True))
    except BadInput:
        box.mark_seen(listing)  # trying again would not mend it
        raise
    box.mark_seen(listing)
    return landings


def _land(store: Store, request: IngestRequest) -> list[Landing]:
    # The inbox starts a failed landing again, which may have died after its commit.
    with PrefectRunner(store, is_repeat=request.unattended) as runner:
        campaigns = pipeline.list_and_read(runner, store, request)
        landings = pipeline.ingest(runner, store, campaigns)
        return pipeline.refuse_if_none_landed(landings, may_wait=True)
