"""Which campaigns and Parquet parts the store holds, folded from its ledger."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, TypeVar

from rockcore.common import schema
from rockcore.common.advice import COPY_IS_KEPT
from rockcore.common.errors import Damaged, unknown
from rockcore.common.formatting import command_line
from rockcore.common.names import digest
from rockcore.store.ledger import FORMAT, Event, Ledger
from rockcore.store.memory import Memory
from rockcore.store.objects import Store

Answer = TypeVar("Answer")
# By store and length. A few lengths are asked for again and again: the latest, and each champion's.
_remembered = Memory["Catalog"](most=8)


@dataclass(slots=True)
class Part:
    """A Parquet object with the records that some files gave to one table.

    Attributes
    ----------
    landing
        The number of the event with which its files first landed.
    is_of_format_1
        Whether the store had its first format when it was written.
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
    is_of_format_1: bool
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

    @property
    def key(self) -> str:
        """A text that is the same for equal scopes."""
        return digest(self.since, self.origin)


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

    It goes on from a catalog that this process has folded before, and shares that one's parts and
    campaigns. So those must not be changed.

    Attributes
    ----------
    withdrawn
        The names of the campaigns that are.
    unwritten
        The objects that `assume` was given.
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
        self.withdrawn: frozenset[str] = frozenset()
        self.waiting: dict[str, WaitingFile] = {}
        self.units: dict[str, dict[str, str]] = {}
        self.column_types: dict[str, dict[str, str]] = {}
        self._parts: dict[str, Part] = {}
        self._parts_by_table: dict[str, dict[str, Part]] = {}
        self._superseded_parts: dict[str, Part] = {}
        self._column_lists: dict[tuple[str, ...], list[str]] = {}
        self._renamed_tables: dict[str, str] = {}
        self.unwritten: dict[str, bytes] = {}
        self._answers: dict[Hashable, Any] = {}
        self._own_campaigns: set[str] = set()  # whose states no other catalog shares
        self._resume(len(self.ledger.events[:length]))
        self.catch_up(length)
        if events is None and self.length:
            _remembered.keep((store.url, self.length), self._copy())

    def _resume(self, length: int) -> None:
        """Take over the longest remembered catalog of these very events, up to a length."""
        lengths = [known for url, known in _remembered.keys() if url == self.store.url]  # noqa: SIM118
        nearest = max((known for known in lengths if known <= length), default=0)
        earlier = _remembered.recall((self.store.url, nearest))
        # A ledger that finds any change reads all its events anew.
        if earlier and earlier.ledger.events[nearest - 1] is self.ledger.events[nearest - 1]:
            vars(self).update(vars(earlier._copy()), store=self.store, ledger=self.ledger)

    def _copy(self) -> "Catalog":
        """Return a catalog that later events of this one do not change."""
        self._own_campaigns.clear()
        other = copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict | set) and value is not self._answers:
                setattr(other, name, value.copy())
        other._parts_by_table = {name: of.copy() for name, of in self._parts_by_table.items()}
        return other

    def once(self, question: Hashable, work_out: Callable[[], Answer]) -> Answer:
        """Return what follows from the events alone. It is worked out once for each length."""
        if question not in self._answers:
            self._answers[question] = work_out()
        return self._answers[question]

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
        self.unwritten |= objects
        self._answers = {}
        if event:
            self._apply({"format": FORMAT, "number": self.length + 1, "time": ""} | event)

    def get_many(self, keys: Sequence[str]) -> list[bytes]:
        """Return objects of the store, or those that `assume` was given."""
        written = [key for key in keys if key not in self.unwritten]
        stored = iter(self.store.read_many(written, bytes))
        return [self.unwritten[key] if key in self.unwritten else next(stored) for key in keys]

    def _apply(self, event: Event) -> None:
        self.length, self._answers = event["number"], {}
        if event["format"] == 1:
            self.format_1_length = self.length
        if event["kind"] == "lost":  # a repair found nothing to rebuild it from
            return
        campaign = self._own_campaign(event["campaign"])
        if event["kind"] == "withdraw":
            campaign.withdrawn = True
            self.withdrawn |= {campaign.name}
        elif event["kind"] == "restore":
            campaign.withdrawn, campaign.restored_at = False, event["number"]
            self.withdrawn -= {campaign.name}
        elif event["kind"] == "forecast":
            campaign.forecast_at = event["through"]
        elif event["kind"] in ("land", "reread"):
            self._apply_landing(event, campaign)
        self.column_types |= event.get("column_types", {})
        for listed in event.get("parts", []):
            recorded = {
                "campaign": campaign.name,
                "landing": event["number"],
                "is_of_format_1": event["format"] == 1,
            }
            part = Part(**recorded | listed | {"superseded": [*listed.get("superseded", [])]})
            if part.columns and part.table in schema.BUILT_IN:
                self._renamed_tables[part.table] = schema.plain_table_name(part.table)
                part.table = self._renamed_tables[part.table]
            # Parts share their lists of columns, which are then compared at a glance.
            part.columns = self._column_lists.setdefault(tuple(part.columns), part.columns)
            self._count(part)

    def _count(self, part: Part) -> None:
        """Take in a part, in place of any of its key."""
        self._parts[part.key] = self._parts_by_table.setdefault(part.table, {})[part.key] = part

    def _own_campaign(self, name: str) -> CampaignState:
        """Return a campaign's state to change: a new one, or a copy if it is shared."""
        if name not in self.campaigns:
            self.campaigns[name] = CampaignState(name)
        elif name not in self._own_campaigns:
            state = self.campaigns[name]
            self.campaigns[name] = replace(
                state, file_lists=state.file_lists.copy(), rows=state.rows.copy()
            )
        self._own_campaigns.add(name)
        return self.campaigns[name]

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
                self._count(part := replace(part, superseded=part.superseded + files))
                if len(part.superseded) >= part.files:
                    self._superseded_parts[key] = self._parts.pop(key)
                    del self._parts_by_table[part.table][key]
        for place in event.get("answered", []):
            self.waiting.pop(place, None)
        for file in (WaitingFile(**entry) for entry in event.get("waiting", [])):
            self.waiting[file.place] = file
        for table, units in event.get("units", {}).items():
            self.units[table] = self.units.get(table, {}) | units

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
        chosen = self.once(("parts", table), lambda: self._in_turn(table))
        if self.withdrawn and not withdrawn:
            chosen = [part for part in chosen if part.campaign not in self.withdrawn]
        if scope.since:
            return [p for p in chosen if p.landing > scope.since or p.campaign in scope.origin]
        return list(chosen)

    def _in_turn(self, table: str | None) -> list[Part]:
        parts = self._parts if table is None else self._parts_by_table.get(table, {})
        return sorted(parts.values(), key=attrgetter("landing"))

    @property
    def has_logs(self) -> bool:
        """Whether any campaign has drill logs, withdrawn or not."""
        return bool(self._parts_by_table.get("samples"))

    def layouts(self, table: str, scope: Scope = EVERYTHING) -> Counter[tuple[str, ...]]:
        """Count a table's files by their column names, which only a plain table records."""

        def work_out() -> Counter[tuple[str, ...]]:
            counts = Counter[tuple[str, ...]]()
            for columns, parts in groupby(self.parts(table, scope), attrgetter("columns")):
                counts[tuple(columns)] += sum([part.files - len(part.superseded) for part in parts])
            return counts

        return self.once(("layouts", table, scope.key), work_out).copy()

    def plain_tables(self, scope: Scope = EVERYTHING) -> dict[str, list[str]]:
        """Return the column names that the files of each plain table have."""
        firsts = [part for name in self._parts_by_table for part in self.parts(name, scope)[:1]]
        names = [part.table for part in sorted(firsts, key=attrgetter("landing")) if part.columns]
        return {name: [*dict.fromkeys(chain(*self.layouts(name, scope)))] for name in names}

    def fingerprint(self, tables: tuple[str, ...], scope: Scope) -> str:
        """Return a key that changes whenever the rows of these stored tables may have."""
        parts = (part for name in tables for part in self.parts(name, scope))
        return self.once(
            ("fingerprint", tables, scope.key),
            lambda: digest([(part.key, part.superseded) for part in parts]),
        )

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
