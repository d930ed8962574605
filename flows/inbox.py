"""Landing what is dropped into the store's inbox."""

from rockcore.errors import BadInput
from rockcore.flows.defining import rock_flow
from rockcore.flows.ingest import land
from rockcore.pipeline.ingest.inbox import Inbox
from rockcore.pipeline.ingest.request import Delivery
from rockcore.store.objects import Store


@rock_flow("inbox", lambda given: given["entry"], fans_out=True)
def inbox(entry: str, listing: str) -> None:
    """Land a campaign from the inbox. `rockcore serve` starts this once its files lie still.

    Args:
        entry: The folder, zip or file in the inbox.
        listing: A key for its files' names, sizes and times.
    """
    box = Inbox(store := Store())
    if box.listings(entry).get(entry) != listing:  # it has changed since, and will come again
        return
    try:
        land(store, Delivery(paths=[box.where(entry)], unattended=True))
    except BadInput:
        box.mark_seen(listing)  # trying again would not mend it
        raise
    box.mark_seen(listing)
