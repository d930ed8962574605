"""A request's files by campaign, cut into batches to be read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

from rockcore.common import schema
from rockcore.common.errors import BadInput, Damaged
from rockcore.common.names import checked_name, digest
from rockcore.pipeline.ingest.inbox import Inbox
from rockcore.pipeline.ingest.request import IngestRequest
from rockcore.pipeline.ingest.stage import Batch, Staged
from rockcore.read.mapping import MAPPING_FILE, Mapping, Rule
from rockcore.read.sources import Campaign, SourceFile, batches, gather
from rockcore.read.tabular.detect import TABLE_FORMATS
from rockcore.store.catalog import Catalog, WaitingFile
from rockcore.store.files import LandedFile, current_files
from rockcore.store.objects import Store

# Stands for the inbox wherever the store is moved to.
_INBOX = "inbox"


@dataclass(frozen=True)
class IncomingCampaign:
    """One campaign's files, on their way into the store.

    Attributes
    ----------
    mapping
        The campaign's own, or else the one that it came with last time.
    folder
        A key for where the files are from. Empty if the sender named the campaign.
    namesake
        If this campaign is new, any other that has files of these names from another folder.
    rereads
        For files that are read again from their originals: the number of the event with which
        they landed. Otherwise 0.
    brings_back
        True if `reread` is restoring them: an earlier release dropped them for a later file of the
        same name, though that was of another heading or year. They land again beside that file,
        and overrule none of the records that came after them.
    staged
        What each batch holds. Empty until they have been read.
    """

    campaign: Campaign
    request: IngestRequest
    mapping: Mapping
    batches: list[Batch]
    folder: str = ""
    namesake: str = ""
    rereads: int = 0
    brings_back: bool = False
    staged: list[Staged] = field(default_factory=list)


def list_incoming(store: Store, request: IngestRequest) -> list[IncomingCampaign]:
    """Return a request's files by campaign. Refuse one that names no file, or a wrong table."""
    catalog, table = Catalog(store), request.table and request.table.strip()
    if request.units and table and table.casefold() in schema.RECORDS:
        raise BadInput(
            f"Units can be given only for plain tables. For {table}, put them in the header or "
            f"in {MAPPING_FILE}."
        )
    if table and table not in (tables := [*schema.RECORDS, *catalog.plain_tables()]):
        table = next((known for known in tables if known.casefold() == table.casefold()), table)
    request = replace(request, table=table and catalog.table_named(table))
    return [
        _incoming(catalog, campaign, request)
        for campaign in gather(request.paths, request.campaign)
    ]


def _incoming(catalog: Catalog, campaign: Campaign, request: IngestRequest) -> IncomingCampaign:
    """Settle a campaign's name and mapping, and plan the batches in which it is read."""
    folders = [digest(str(campaign.folder))] if campaign.folder else [""]
    if Inbox(catalog.store).is_at(campaign.folder):
        folders.insert(0, _INBOX)
    namesake = campaign.name
    campaign = replace(campaign, name=_own_name(catalog, campaign, request, folders))
    state = catalog.campaigns.get(campaign.name)
    mapping = campaign.mapping or stored_mapping(state.mapping if state else None)
    planned = _plan_batches(catalog, campaign, mapping, request)
    is_new = campaign.name != namesake and not state
    return IncomingCampaign(
        campaign, request, mapping, planned, folders[0], namesake if is_new else ""
    )


def _own_name(
    catalog: Catalog, campaign: Campaign, request: IngestRequest, folders: list[str]
) -> str:
    """Return the name under which a campaign lands.

    If another folder's files of these names have taken it, the names of this one's folders go in
    front: `feb/cores.csv` becomes `feb-cores`. `folders` has the keys of where it is from.
    """
    if not (campaign.folder and campaign.name in catalog.campaigns):
        return campaign.name
    sent, free = {file.name for file in campaign.files}, []
    above = campaign.folder.parts[:0:-1]
    names = accumulate(above, lambda name, folder: f"{folder}-{name}", initial=campaign.name)
    for name in (*names, f"{campaign.name}-{folders[0][:6]}"):
        files: list[LandedFile | WaitingFile] = [
            *(file for file in current_files(catalog, name).values()
              if file.name in sent and (not file.is_plain or request.table in (None, file.table))),
            *(file for file in catalog.waiting.values() if file.campaign == name),
        ]  # fmt: skip
        origins = {file.folder for file in files if file.name in sent}
        if origins.intersection(folders):
            return name
        if not any(origins) or request.replace:
            free.append(name)
    return free[0]


def stored_mapping(stored: dict[str, Any] | None) -> Mapping:
    """Return the mapping that an event records."""
    if not stored:
        return Mapping()
    rules = {pattern: Rule(**rule) for pattern, rule in stored["files"].items()}
    return replace(Mapping(**stored), files=rules)


def _check_destination(table: str) -> None:
    if table not in schema.RECORDS and checked_name(table, "table").casefold() in schema.BUILT_IN:
        raise BadInput(
            f"Files cannot be sent to {table!r}. They go to {', '.join(schema.RECORDS)}, "
            "or to a plain table with a name of your own."
        )


def _plan_batches(
    catalog: Catalog, campaign: Campaign, mapping: Mapping, request: IngestRequest
) -> list[Batch]:
    """Cut a campaign's files into batches, each for one table and sheet.

    Where neither is named, a file goes wherever the last file of its name went.
    """
    table, sheet = request.table, request.sheet
    for named in filter(None, [table, *(rule.table for rule in mapping.files.values())]):
        _check_destination(named)
    known, sent = defaultdict(list), {source.name for source in campaign.files}
    for file in current_files(catalog, campaign.name).values():
        if file.name in sent:
            known[file.name].append(file)
    asked = defaultdict(list)
    for source in campaign.files:
        before = [file for file in known[source.name] if file.format in TABLE_FORMATS]
        if table or sheet or (before and mapping.for_file(source.name).table):
            before = []
        asks: list[tuple[str | None, str | None]] = [(file.table, file.sheet) for file in before]
        for ask in dict.fromkeys(asks or [(table, sheet)]):
            asked[ask].append(source)
    if request.replace:  # the same bytes may now replace what they were added to
        known = defaultdict(
            list,
            {
                name: namesakes
                for name, namesakes in known.items()
                if len(namesakes) == 1 and not namesakes[0].is_apart
            },
        )
    untouched = Inbox(catalog.store).untouched(campaign) if request.unattended else set()
    return [
        Batch(
            campaign.name, files, mapping, *ask, {file.name: known[file.name] for file in files},
            {file.name for file in files if file.name in untouched},
        )
        for ask, sources in asked.items()
        for files in batches(sources)
    ]  # fmt: skip


def from_originals(catalog: Catalog, landing: int, files: list[LandedFile]) -> IncomingCampaign:
    """Return files of an earlier landing, ready to be read again from the store's copies."""
    event, store = catalog.ledger.events[landing - 1], catalog.store
    name, mapping = event["campaign"], stored_mapping(event["mapping"])

    def originals(landed: list[LandedFile]) -> Iterator[SourceFile]:
        for file in landed:
            try:
                size = store.read(key := f"originals/{file.sha256}", len)
            except Damaged as damage:
                yield SourceFile(file.name, 0, "", refused=f"its original, {key}, {damage.fault}.")
            else:
                yield SourceFile(file.name, size, store.where(key))

    asked = defaultdict(list)
    for file in files:
        asked[file.table if file.format in TABLE_FORMATS else None, file.sheet].append(file)
    planned = [
        Batch(name, sources, mapping, *ask)
        for ask, asked_files in asked.items()
        for sources in batches(list(originals(asked_files)))
    ]
    campaign = Campaign(name, [source for batch in planned for source in batch.files])
    return IncomingCampaign(campaign, IngestRequest([]), mapping, planned, rereads=landing)
