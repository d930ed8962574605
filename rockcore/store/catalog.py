"""Which campaigns and Parquet parts the store holds, folded from its ledger."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rockcore.common import schema
from rockcore.common.advice import COPY_IS_KEPT
from rockcore.common.errors import Damaged, unknown
from rockcore.common.formatting import command_line
from rockcore.common.names import digest
from rockcore.store.ledger import FORMAT, Event, Ledger
from rockcore.store.objects import Store


@dataclass
class Part:
    """A Parquet object with the records that some files gave to one table.

    Attributes
    ----------
    landing
        The number of the event with which its files first landed.
    format
        That of the store when it was written.
    files
        How many files have records in it.
    columns
        Of a plain table.
    date_order
        `dmy` or `mdy`, if its files show which of day and month comes first, and else empty.
        None if the release that wrote it did not say.
    chainage_digits
        How many digits were taken to follow the plus in its files' chainages, or else 0.
    superseded
        The labels of the files whose records no longer count.
    relabelled
        The labels that files were given after the part was written.
    """

    key: str
    table: str
    campaign: str
    landing: int
    format: int
    files: int
    columns: list[str] = field(default_factory=list)
    superseded: list[str] = field(default_factory=list)
    relabelled: dict[str, str] = field(default_factory=dict)
    date_order: str | None = None
    chainage_digits: int = 0


@dataclass
class CampaignState:
    """What the ledger says of one campaign.

    Attributes
    ----------
    file_lists
        The object that describes each landing's files, by the number of its event.
    restored_at, forecast_at
        The numbers of its latest `restore` event, and of the last event that champions scored.
    """

    name: str
    landed: str = ""
    file_lists: dict[int, str] = field(default_factory=dict)
    files: int = 0
    rows: Counter[str] = field(default_factory=Counter)
    refused: dict[str, str] = field(default_factory=dict)
    mapping: dict[str, Any] | None = None
    withdrawn: bool = False
    restored_at: int = 0
    forecast_at: int = 0


@dataclass(frozen=True)
class WaitingFile:
    """A file whose rows are in no table until its sender makes a choice.

    Attributes
    ----------
    question
        What could not be decided, and the choices, in sentences that name the file.
    table, sheet, folder
        As in `LandedFile`.
    """

    campaign: str
    name: str
    sha256: str
    question: str
    table: str = ""
    sheet: str | None = None
    folder: str = ""

    @property
    def place(self) -> str:
        """The folder of the store in which a copy of it lies, under its own name."""
        return f"waiting/{digest(self.campaign, self.name, self.sha256)[:12]}"

    def describe(self, store: Store) -> str:
        """Return its question, and the command to which the answer is added."""
        options = {"campaign": self.campaign, "table": self.table, "sheet": self.sheet}
        words = ["rockcore", "ingest", store.where(self.place)]
        words += [word for name, value in options.items() if value for word in (f"--{name}", value)]
        command = command_line(words)
        return f"{self.question} {COPY_IS_KEPT} {command}"


@dataclass(frozen=True)
class Scope:
    """The rows of the files in `origin`, by campaign, and all that landed after event `since`."""

    since: int = 0
    origin: dict[str, list[str]] = field(default_factory=dict)


EVERYTHING = Scope()


def events_seen_by_studies(store: Store) -> int:
    """Return how many of the catalog's events the studies' runs have seen."""
    seen = [0]
    for name in store.names("studies"):
        with suppress(Damaged):
            events = Ledger(store, f"studies/{name}/history").events
            seen += [event.get("catalog", 0) for event in events]
    return max(seen)


class Catalog:
    """The store after its first `length` events; by default all. Or after the given `events`.

    Attributes
    ----------
    waiting
        The files that wait, by their `place`.
    units
        By table and column name, the units that senders have given for columns whose names have
        none.
    column_types
        By table, the Arrow type that holds each column of all its parts.
    format_1_length
        How many of the events are of format 1.
    """

    def __init__(
        self, store: Store, length: int | None = None, events: list[Event] | None = None
    ) -> None:
        self.store = store
        self.ledger = Ledger(store, "catalog", partial(events_seen_by_studies, store), events)
        self.length = self.format_1_length = 0
        self.campaigns: dict[str, CampaignState] = {}
        self.waiting: dict[str, WaitingFile] = {}
        self.units: dict[str, dict[str, str]] = {}
        self.column_types: dict[str, dict[str, str]] = {}
        self._parts: dict[str, Part] = {}
        self._superseded_parts: dict[str, Part] = {}
        self._renamed_tables: dict[str, str] = {}
        self._unwritten: dict[str, bytes] = {}
        self.catch_up(length)

    def catch_up(self, length: int | None = None) -> None:
        """Take in the events that the ledger has read since."""
        for event in self.ledger.events[self.length : length]:
            try:
                self._apply(event)
            except (KeyError, TypeError) as error:  # it has no checksum that would have shown this
                key = self.ledger.keys.manifest(self.length)
                raise self.store.damaged(
                    key, "does not follow from the events before it"
                ) from error

    def assume(self, event: Event | None, objects: Mapping[str, bytes]) -> None:
        """Go on as if an event and its objects were written. Such a catalog is only for reading."""
        self._unwritten |= objects
        if event:
            self._apply({"format": FORMAT, "number": self.length + 1, "time": ""} | event)

    def get_many(self, keys: Sequence[str]) -> list[bytes]:
        """Return objects of the store, or those that `assume` was given."""
        written = [key for key in keys if key not in self._unwritten]
        stored = iter(self.store.read_many(written, bytes))
        return [self._unwritten[key] if key in self._unwritten else next(stored) for key in keys]

    def _apply(self, event: Event) -> None:
        self.length = event["number"]
        if event["format"] == 1:
            self.format_1_length = self.length
        if event["kind"] == "lost":  # a repair found nothing to rebuild it from
            return
        campaign = self.campaigns.setdefault(event["campaign"], CampaignState(event["campaign"]))
        if event["kind"] == "withdraw":
            campaign.withdrawn = True
        elif event["kind"] == "restore":
            campaign.withdrawn, campaign.restored_at = False, event["number"]
        elif event["kind"] == "forecast":
            campaign.forecast_at = event["through"]
        elif event["kind"] in ("land", "reread"):
            self._apply_landing(event, campaign)
        self.column_types |= event.get("column_types", {})
        for listed in event.get("parts", []):
            recorded = {
                "campaign": campaign.name,
                "landing": event["number"],
                "format": event["format"],
            }
            part = Part(**recorded | listed | {"superseded": [*listed.get("superseded", [])]})
            if part.columns and part.table in schema.BUILT_IN:
                self._renamed_tables[part.table] = schema.plain_table_name(part.table)
                part.table = self._renamed_tables[part.table]
            self._parts[part.key] = part

    def _apply_landing(self, event: Event, campaign: CampaignState) -> None:
        if event["kind"] == "land":
            campaign.landed, campaign.mapping = event["time"], event["mapping"]
            campaign.refused = event["refused"]
        campaign.file_lists[event["number"]] = event["file_list"]
        campaign.files += event["files_added"]
        campaign.rows.update(event["rows_added"])
        # An event that was lost may have listed the part, or the file that waited.
        for key, files in event["superseded"].items():
            if part := self._parts.get(key):
                part.superseded += files
                if len(part.superseded) >= part.files:
                    self._superseded_parts[key] = self._parts.pop(key)
        for place in event.get("answered", []):
            self.waiting.pop(place, None)
        for file in (WaitingFile(**entry) for entry in event.get("waiting", [])):
            self.waiting[file.place] = file
        for table, units in event.get("units", {}).items():
            self.units.setdefault(table, {}).update(units)

    def campaign(self, name: str) -> CampaignState:
        """Return a campaign that must exist."""
        if name not in self.campaigns:
            raise unknown("campaign", name, self.campaigns)
        return self.campaigns[name]

    def table_named(self, name: str) -> str:
        """Return the table that a name means.

        A plain table whose name a later release gave to a built-in one is now `NAME_table`, and
        still answers to `NAME`.
        """
        return self._renamed_tables.get(name, name)

    def part(self, key: str) -> Part:
        """Return a part that has landed, whether or not its records still count."""
        return self._parts.get(key) or self._superseded_parts[key]

    def parts(
        self, table: str | None = None, scope: Scope = EVERYTHING, withdrawn: bool = False
    ) -> list[Part]:
        """Return parts in the order they landed; those of withdrawn campaigns only if asked."""
        chosen = (
            part
            for part in self._parts.values()
            if table in (None, part.table)
            and (withdrawn or not self.campaigns[part.campaign].withdrawn)
            and (part.landing > scope.since or part.campaign in scope.origin)
        )
        return sorted(chosen, key=lambda part: part.landing)

    @property
    def has_logs(self) -> bool:
        """Whether any campaign has drill logs, withdrawn or not."""
        return any(part.table == "samples" for part in self._parts.values())

    def plain_tables(self, scope: Scope = EVERYTHING) -> dict[str, list[str]]:
        """Return the column names that the files of each plain table have."""
        tables: dict[str, dict[str, None]] = {}
        for part in self.parts(scope=scope):
            if part.columns:
                tables.setdefault(part.table, {}).update(dict.fromkeys(part.columns))
        return {name: list(columns) for name, columns in tables.items()}

    def fingerprint(self, tables: tuple[str, ...], scope: Scope) -> str:
        """Return a key that changes whenever the rows of these stored tables may have."""
        return digest([(p.key, p.superseded) for name in tables for p in self.parts(name, scope)])

    def withdraw(self, name: str, reason: str = "", by: str = "") -> bool:
        """Take a campaign's rows out of every table. Return False if it was out already."""

        def decide() -> Event | None:
            self.catch_up()
            event = {"kind": "withdraw", "campaign": name, "reason": reason, "by": by}
            return None if self.campaign(name).withdrawn else event

        return self.ledger.append(decide) is not None

    def restore(self, name: str, reason: str = "", by: str = "") -> bool:
        """Undo `withdraw`, and lift every study's hold. Return False if another did so first."""
        restored_at = self.campaign(name).restored_at

        def decide() -> Event | None:
            self.catch_up()
            event = {"kind": "restore", "campaign": name, "reason": reason, "by": by}
            return event if self.campaign(name).restored_at == restored_at else None

        changed = self.ledger.append(decide) is not None
        self.catch_up()
        return changed
