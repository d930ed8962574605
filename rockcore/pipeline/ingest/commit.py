"""The last step of a landing: one manifest makes what was accepted of a campaign visible."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from rockcore.common import schema
from rockcore.common.names import digest
from rockcore.pipeline.ingest import notes, waiting
from rockcore.pipeline.ingest.conventions import by_conventions
from rockcore.pipeline.ingest.inbox import Inbox
from rockcore.pipeline.ingest.incoming import IncomingCampaign
from rockcore.pipeline.ingest.stage import write_objects
from rockcore.pipeline.ingest.validate import Accepted, Verdicts, validate
from rockcore.read.sources import batches, load
from rockcore.rows.merge import listing
from rockcore.store.catalog import Catalog
from rockcore.store.encoding import to_json
from rockcore.store.files import LandedFile
from rockcore.store.ledger import FORMAT, Event
from rockcore.store.objects import Store
from rockcore.store.parts import NewPart, encode_part, save_packs, widen_tables
from rockcore.tables.stored import CachedRecords

_MOST_NOTES = 30


@dataclass
class Committed:
    """What a commit did with each of a campaign's files. A `Landing` is the summary of this.

    Attributes
    ----------
    files
        Every file given, changed or not, but for those that wait.
    fresh
        Those whose rows are new.
    waiting
        By name, what each file that waits is waiting for.
    flags
        How many samples were flagged, by reason.
    catalog
        How many events the catalog had once they were visible.
    replaced
        The rows of the files that they revised, by table.
    notes
        What may surprise whoever sent them.
    has_logs
        Whether they or the store have drill logs.
    unclear_dates
        The names of the files that wait because their order of day and month is not known.
    """

    campaign: str
    files: list[LandedFile]
    fresh: list[LandedFile]
    waiting: dict[str, str]
    flags: dict[str, int]
    catalog: int
    withdrawn: bool
    replaced: dict[str, int]
    notes: list[str]
    has_logs: bool
    unclear_dates: set[str]

    @property
    def names(self) -> set[str]:
        """The names of all the files that were sent."""
        return {*(file.name for file in self.files), *self.waiting}

    @property
    def all_wait_for_date_order(self) -> bool:
        """Whether every file waits for the order of its dates."""
        return self.unclear_dates == self.names

    @property
    def refused(self) -> dict[str, str]:
        """By name, why each file that could not be read was not."""
        return {file.name: file.refused for file in self.files if file.refused}

    def summary(self) -> dict[str, Any]:
        """Return the fields of a `Landing`."""
        of_files = dict.fromkeys(note for file in self.fresh for note in file.notes)
        shown = [*self.notes, *of_files]
        if len(shown) > _MOST_NOTES:
            shown[_MOST_NOTES:] = [f"There are {len(shown) - _MOST_NOTES:,} more notes."]
        return {
            "campaign": self.campaign,
            "files": len(self.names),
            "new_files": len({file.name for file in self.fresh}),
            "rows": dict(_rows(self.fresh)),
            "replaced": self.replaced,
            "flagged": self.flags if self.fresh else {},
            "refused": self.refused,
            "waiting": self.waiting,
            "notes": shown,
            "withdrawn": self.withdrawn,
            "has_logs": self.has_logs,
        }


@dataclass
class Change:
    """What a landing would do to the store.

    Attributes
    ----------
    event
        None if it would change nothing.
    objects
        What must be written before the event.
    questions
        What each file that would wait is waiting for.
    """

    committed: Committed
    event: Event | None = None
    objects: dict[str, bytes] = field(default_factory=dict)
    questions: list[str] = field(default_factory=list)


def commit(store: Store, incoming: IncomingCampaign) -> Committed:
    """Validate files that have been read, and write them. If another writer wins, start again."""
    catalog, tries = Catalog(store), list[Change]()

    def decide() -> Event | None:
        catalog.catch_up()
        tries[:] = [change := propose(catalog, incoming)]
        if change.event:
            write_objects(store, change.objects)
            _keep_unrecognised(store, incoming)
        return change.event

    save_packs(catalog, catalog.ledger.append(decide))
    if incoming.request.unattended:
        names = {file.name for file in tries[0].committed.files if not file.refused}
        Inbox(store).mark_landed(incoming.campaign, names)
    return tries[0].committed


def _keep_unrecognised(store: Store, incoming: IncomingCampaign) -> None:
    """Store the originals of the files of no known format."""
    for sources in batches([source for batch in incoming.staged for source in batch.unrecognised]):
        contents = (bytes(content) for _, content in load(sources))
        write_objects(
            store,
            {f"originals/{hashlib.sha256(content).hexdigest()}": content for content in contents},
        )


def propose(catalog: Catalog, incoming: IncomingCampaign) -> Change:
    """Work out what landing a campaign's files would write. Nothing is written."""
    stored = CachedRecords(catalog)
    incoming, unclear = by_conventions(stored, incoming)
    verdicts, name = validate(stored, incoming), incoming.campaign.name
    verdicts.waiting += [(replace(file, folder=incoming.folder), why) for file, why in unclear]
    state, fresh = catalog.campaigns.get(name), [accepted.file for accepted in verdicts.accepted]
    revised = [file for accepted in verdicts.accepted for file in accepted.revised]
    waits = [waiting.as_waiting(name, file, question) for file, question in verdicts.waiting]
    committed = Committed(
        campaign=name,
        files=[*fresh, *verdicts.refused, *verdicts.unchanged],
        fresh=fresh,
        waiting={file.name: file.describe(catalog.store) for file in waits},
        flags=dict(sum((Counter(batch.flags) for batch in incoming.staged), Counter())),
        catalog=catalog.length,
        withdrawn=bool(state and state.withdrawn),
        replaced=dict(_rows(revised)),
        notes=[*notes.of_campaign(incoming, fresh), *verdicts.notes] if fresh else [],
        has_logs=catalog.has_logs or any("samples" in file.rows for file in fresh),
        unclear_dates={file.name for file, _ in unclear},
    )
    questions = [file.question for file in waits]
    sent = committed.names
    before = state.refused if state else {}
    refused = {file: why for file, why in before.items() if file not in sent} | committed.refused
    waits = [file for file in waits if catalog.waiting.get(file.place) != file]
    answered = waiting.answered(catalog, incoming, verdicts)
    is_as_before = (
        state and refused == before and to_json(state.mapping) == to_json(asdict(incoming.mapping))
    )
    # Files of no known format leave no trace if they come alone, unless nobody is there to be told.
    is_junk = not (incoming.request.unattended or any(file.format for file in committed.files))
    if not (fresh or waits or answered) and (is_as_before or is_junk or incoming.rereads):
        return Change(committed, questions=questions)

    objects = {
        key: content for staged in incoming.staged for key, content in staged.unwritten.items()
    }
    objects |= waiting.copies(catalog.store, waits, objects)
    parts = _staged_parts(incoming, verdicts)
    orders = {file: read.order for staged in incoming.staged for file, read in staged.dates.items()}
    for part, content in _new_parts(verdicts.accepted, name, orders):
        parts.append((part, part.listed(landing=incoming.rereads)))
        objects[part.key] = content
    part_orders = {
        key: order for file in fresh if (order := orders.get(file.name)) for key in file.parts
    }
    digits = {file: n for staged in incoming.staged for file, n in staged.chainage_digits.items()}
    part_digits = {
        key: digits[file.name] for file in fresh if file.name in digits for key in file.parts
    }
    for part, entry in parts:
        entry["date_order"] = part_orders.get(part.key, "")
        if part.key in part_digits:
            entry["chainage_digits"] = part_digits[part.key]
    column_types, first_parts = widen_tables(catalog, (part for part, _ in parts))
    described = to_json(
        {"format": FORMAT, "files": [vars(file) for file in (*fresh, *verdicts.refused)]}
    )
    objects |= first_parts | {(file_list := f"files/{digest(described)}.json"): described}
    event = {
        "kind": "reread" if incoming.rereads else "land",
        "campaign": name,
        "mapping": asdict(incoming.mapping),
        "file_list": file_list,
        **file_changes(fresh, revised),
        "refused": refused,
        "parts": [entry for _, entry in parts if len(entry.get("superseded", ())) < entry["files"]],
    }
    more = {
        "waiting": [vars(file) for file in waits],
        "answered": answered,
        "units": verdicts.units,
        "date_order": incoming.request.date_order,
        "column_types": column_types,
    }
    committed.catalog += 1
    return Change(
        committed, event | {key: value for key, value in more.items() if value}, objects, questions
    )


def file_changes(fresh: list[LandedFile], revised: list[LandedFile]) -> Event:
    """Return the fields of a landing's event that say what its files add and supersede."""
    superseded, rows = defaultdict(list), _rows(fresh)
    rows.subtract(_rows(revised))
    for file in revised:
        for key in file.parts:
            superseded[key].append(file.label)
    added = len(fresh) - len(revised)
    return {"files_added": added, "rows_added": dict(rows), "superseded": superseded}


def _staged_parts(
    incoming: IncomingCampaign, verdicts: Verdicts
) -> list[tuple[NewPart, dict[str, Any]]]:
    """Return each part that reading made, with its entry for the event.

    The entry lists the part's files that do not land, and those whose label has changed.
    """
    landing = defaultdict(set)
    relabelled: dict[str, dict[str, str]] = defaultdict(dict)
    for accepted in verdicts.accepted:
        for key in accepted.file.parts:
            landing[key].add(accepted.staged_label)
            if accepted.file.label != accepted.staged_label:
                relabelled[key][accepted.staged_label] = accepted.file.label
    left_out = defaultdict(list)
    for file in (file for staged in incoming.staged for file in staged.fresh):
        for key in (key for key in file.parts if file.label not in landing[key]):
            left_out[key].append(file.label)
    return [
        (
            part,
            part.listed(
                landing=incoming.rereads,
                superseded=left_out[part.key],
                relabelled=relabelled[part.key],
            ),
        )
        for staged in incoming.staged
        for part in staged.parts
    ]


def _new_parts(
    accepted: list[Accepted], campaign: str, date_orders: dict[str, str]
) -> Iterator[tuple[NewPart, bytes]]:
    """Yield the parts of the accepted records, and of what they replace. Like files share one."""
    alike = defaultdict(list)
    for arrived in accepted:
        for table, records in arrived.records.items():
            layout = zip(records.columns, map(str, records.dtypes), strict=True)
            order = date_orders.get(arrived.file.name)
            alike[table, tuple(layout), order].append((arrived.file, records))
    for (table, *_), pairs in alike.items():
        records = pd.concat([file_records for _, file_records in pairs], ignore_index=True)
        part, content = encode_part(table, records, len(pairs))
        for file, _ in pairs:
            file.parts.append(part.key)
        yield part, content
    by = [
        entries.assign(by_campaign=campaign, by_file=arrived.file.label)
        for arrived in accepted
        for entries in arrived.replaced
        if len(entries)
    ]
    if by:
        yield encode_part(schema.REPLACED, listing(by), 1)


def _rows(files: Iterable[LandedFile]) -> Counter[str]:
    rows: Counter[str] = Counter()
    for file in files:
        rows.update(file.rows)
    return rows
