"""Files that wait for their sender's choice: keeping them, and knowing when they are answered."""

from collections.abc import Iterable, Mapping

from rockcore.common import schema
from rockcore.pipeline.ingest.incoming import IncomingCampaign
from rockcore.pipeline.ingest.revisions import compare_records
from rockcore.pipeline.ingest.validate import Accepted, Verdicts
from rockcore.read.clock import DAY_FIRST
from rockcore.read.files import read_files
from rockcore.read.tabular.conventions import Conventions
from rockcore.rows.plain_tables import under_column_names
from rockcore.store.catalog import Catalog, WaitingFile
from rockcore.store.files import LandedFile
from rockcore.store.objects import Store


def as_waiting(campaign: str, file: LandedFile, question: str) -> WaitingFile:
    """Return the catalog's entry for a file that must wait."""
    return WaitingFile(
        campaign, file.name, file.sha256, question, file.table, file.sheet, file.folder
    )


def copies(
    store: Store, files: Iterable[WaitingFile], unwritten: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Return, by key, a copy of each file to store, since the next may overwrite the sender's."""
    keys = {f"{file.place}/{file.name}": f"originals/{file.sha256}" for file in files}
    return {
        key: unwritten.get(original) or store.read(original, bytes)
        for key, original in keys.items()
    }


def answered(catalog: Catalog, incoming: IncomingCampaign, verdicts: Verdicts) -> list[str]:
    """Return the `place` in the store of each waiting file that now lands, as it was or mended.

    One that shares no rows with the next file of its name, as a daily export, goes on waiting.
    """
    landed = {
        file.sha256
        for file in (*(accepted.file for accepted in verdicts.accepted), *verdicts.unchanged)
    }
    named = {accepted.file.name: accepted for accepted in verdicts.accepted}
    return [
        place
        for place, file in catalog.waiting.items()
        if file.sha256 in landed
        or (
            file.campaign == incoming.campaign.name
            and file.name in named
            and _is_mended(catalog.store, file, named[file.name], incoming)
        )
    ]


def _is_mended(
    store: Store, waiting: WaitingFile, accepted: Accepted, incoming: IncomingCampaign
) -> bool:
    """Return whether a file that lands is a revision of one that waits."""
    if not accepted.records:  # logs have no rows to compare, so only a person can mend them
        return not incoming.request.unattended
    content, table = store.read(f"originals/{waiting.sha256}", bytes), accepted.file.table
    # It may be waiting for the order of its dates, and either order shows which rows it has.
    any_order = {waiting.name: Conventions((DAY_FIRST,))}
    sent = [(waiting.name, content)]
    reading = read_files(sent, table, incoming.mapping, waiting.sheet, any_order)
    table, records = next(iter(accepted.records.items()))
    if (earlier := reading.plain.get(waiting.name, reading.records.get(table))) is None:
        return False
    likeness = compare_records(
        table, records, under_column_names(earlier, schema.own_columns(records))
    )
    return likeness.is_revision or (likeness.seems_redone and not incoming.request.unattended)
