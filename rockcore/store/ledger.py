"""An append-only list of events. Each is a numbered manifest, created only if absent.

A manifest's copy is written after it. The copy shows that the last manifest is lost, which no
later one can, and a repair puts it back.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import count, takewhile
from typing import Any

from rockcore.common.errors import Damaged, RockcoreError
from rockcore.store.checksums import BLANK, sealed
from rockcore.store.encoding import to_sealed_json
from rockcore.store.memory import Memory
from rockcore.store.objects import Entries, Store

FORMAT = 3
Event = dict[str, Any]
# A full page is also written as one object, so that a thousand events take ten requests.
PAGE = 100
# What each kind of event has had since format 1. Without a checksum, only these show damage.
_LANDING = ("campaign", "mapping", "file_list", "files_added", "rows_added", "superseded", "parts")
_VERSION = ("version", "run", "attempt", "table", "target", "window", "rows", "simulated")
_VERDICT = ("coverage", "published", "reason", "field")
_FIELDS = {
    **dict.fromkeys(("land", "reread"), _LANDING),
    **dict.fromkeys(("withdraw", "restore", "forecast"), ("campaign",)),
    "hold": ("campaign", "reason", "rows", "columns", "catalog", "under"),
    **dict.fromkeys(("promote", "rollback"), ("version", "reason")),
    "version": (*_VERSION, *_VERDICT),
}
_NUMBERED = re.compile(r"(?:page-)?(\d{5}|\d{7})(?:\.json|\.copy)?")
# By store and folder: a ledger's events, and the listing of each folder that they were read from.
_remembered = Memory[tuple[list[Event], dict[str, Entries]]](most=64)


@dataclass(frozen=True)
class LedgerKeys:
    """Where the objects of the ledger in `folder` are. Pages count from 0, and events from 1."""

    folder: str

    @property
    def copies(self) -> str:
        return f"{self.folder}/copies"

    def manifests(self, page: int) -> str:
        return f"{self.folder}/{page:05d}"

    def manifest(self, number: int) -> str:
        return f"{self.manifests((number - 1) // PAGE)}/{number:07d}.json"

    def copy(self, number: int) -> str:
        return f"{self.copies}/{(number - 1) // PAGE:05d}/{number:07d}.copy"

    def page(self, page: int) -> str:
        return f"{self.folder}/page-{page:05d}.json"


def highest_number(names: Iterable[str]) -> int:
    """Return the highest number among the names of manifests and copies, or of pages; else 0."""
    return max((int(found[1]) for found in map(_NUMBERED.fullmatch, names) if found), default=0)


def encode_event(number: int, fields: Event) -> bytes:
    """Return the manifest of event `number`."""
    time = datetime.now(UTC).isoformat(timespec="seconds")
    stamp = {"format": FORMAT, "number": number, "time": time, "id": os.urandom(8).hex()}
    return to_sealed_json(stamp | fields)


def decode_event(content: bytes) -> Event:
    """Return the event in a manifest, or raise `ValueError` if it holds none."""
    event = json.loads(content)
    if (
        event["format"] <= FORMAT
        and not {"number", "time", *_FIELDS.get(event["kind"], ())} <= event.keys()
    ):
        raise ValueError("It is no whole event.")
    return event


def check_format(store: Store, event: Event) -> None:
    """Refuse an event that a later release wrote."""
    if event["format"] > FORMAT:
        raise RockcoreError(
            f"The store {store.url} has format {event['format']}, and this rockcore reads up to "
            f"{FORMAT}. Upgrade rockcore."
        )


def encode_page(events: list[Event]) -> bytes:
    """Return the object that holds a full page."""
    # They came from JSON, so `to_sealed_json` would spend most of its time on nothing.
    return sealed(json.dumps({"checksum": BLANK, "format": FORMAT, "events": events}).encode())


def decode_page(content: bytes) -> list[Event]:
    """Return the events of a full page."""
    return json.loads(content)["events"]


class Ledger:
    """`events[n - 1]` is event number n. Each has `kind`, `number`, `time` and `format`.

    A manifest that is lost or garbled raises `Damaged`. A process reads each event once, for as
    long as listings show the objects that it came from to be untouched. So events are shared, and
    must not be changed.

    Parameters
    ----------
    store, folder
        Where it is.
    least_length
        Gives how many events other objects show that there are. It is asked before writing after
        a release that made no copies.
    events
        Its first events, if they have been read and no others are wanted yet.
    """

    def __init__(
        self,
        store: Store,
        folder: str,
        least_length: Callable[[], int] = int,
        events: list[Event] | None = None,
    ) -> None:
        self.store, self.keys, self._least_length = store, LedgerKeys(folder), least_length
        self.events = list(events or ())
        if events is None:
            listing = cache(store.entries)
            known, read_from = _remembered.recall((store.url, folder)) or ([], {})
            if all(then.items() <= listing(place).items() for place, then in read_from.items()):
                self.events = list(known)
            read_from = self._read_on(listing)
            self._check_the_end()
            _remembered.keep((store.url, folder), (list(self.events), read_from))

    def refresh(self) -> None:
        """Read the events that were committed since the last look."""
        self._read_on(self.store.entries)

    def _read_on(self, listing: Callable[[str], Entries]) -> dict[str, Entries]:
        """Read new events. Return the listings of the pages, and of the manifests after those."""
        listed = listing(self.keys.folder)
        read_from, last_page = {self.keys.folder: listed}, highest_number(listed)
        while True:
            self._read_pages(listed)
            page = len(self.events) // PAGE
            if page < last_page:
                self.expect((page + 1) * PAGE)
                continue
            # A listing made during commits may have holes, so each number is asked for by name.
            read_from[self.keys.manifests(page)] = manifests = listing(self.keys.manifests(page))
            self.expect(highest_number(manifests))
            if len(self.events) < (page + 1) * PAGE:
                return read_from

    def _read_pages(self, listed: Entries) -> None:
        """Read on through the full pages, up to one that is not listed or is damaged."""
        following = map(self.keys.page, count(len(self.events) // PAGE))
        keys = list(takewhile(lambda key: key.rpartition("/")[2] in listed, following))
        while keys:
            try:
                for events in self.store.read_many(keys, decode_page):
                    self._take(events[len(self.events) % PAGE :])
                return
            except Damaged as damage:  # its manifests are there too
                keys = keys[: keys.index(damage.key)] if damage.key in keys else []

    def expect(self, length: int) -> None:
        """Read on to an event that is known to have been committed."""
        keys = [self.keys.manifest(number) for number in range(len(self.events) + 1, length + 1)]
        self._take(self.store.read_many(keys, decode_event))

    def _take(self, events: list[Event]) -> None:
        for number, event in enumerate(events, len(self.events) + 1):
            check_format(self.store, event)
            if event["number"] != number:
                raise self.store.damaged(self.keys.manifest(number), "holds another event")
        self.events += events

    def _check_the_end(self) -> None:
        if self.store.exists(self.keys.copy(following := len(self.events) + 1)):
            self.expect(following)

    def append(self, decide: Callable[[], Event | None]) -> Event | None:
        """Commit what `decide` makes of the latest events, asking again if another writer wins."""
        self.refresh()
        self._check_the_end()
        if not (self.events and "checksum" in self.events[-1]):
            self.expect(self._least_length())
        while (decided := decide()) is not None:
            number = len(self.events) + 1
            self.store.create(self.keys.manifest(number), content := encode_event(number, decided))
            # Reading it back also recognises our own write whose answer was lost on the way.
            self.refresh()
            if self.events[number - 1 : number] == [event := json.loads(content)]:
                spares = {self.keys.copy(number): content}
                if number % PAGE == 0:
                    full = self.events[number - PAGE : number]
                    spares[self.keys.page(number // PAGE - 1)] = encode_page(full)
                with suppress(OSError):  # the event is committed, whether or not these fit
                    self.store.put_many(spares)
                return event
        return None
