"""Reading all that is left of a ledger, and putting back what its copies and pages hold."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from rockcore.common.errors import Damaged
from rockcore.pipeline.upkeep.audit import Audit, Rebuilt
from rockcore.store.encoding import to_sealed_json
from rockcore.store.ledger import (
    PAGE,
    Event,
    LedgerKeys,
    check_format,
    decode_event,
    decode_page,
    encode_event,
    encode_page,
    highest_number,
)
from rockcore.store.objects import Store


class Manifests:
    """What is left of a ledger, which may have gaps. Making one checks and mends its objects.

    Parameters
    ----------
    audit
        The check that it is part of.
    folder
        The ledger's.
    least_length
        From the events that are left, works out how many the rest of the store shows there were.

    Attributes
    ----------
    events
        By number and in order, those that a manifest, a copy or a page still holds.
    gaps
        By number, the fault of the manifest of each other event.
    """

    def __init__(
        self, audit: Audit, folder: str, least_length: Callable[[dict[int, Event]], int]
    ) -> None:
        self.audit, self.store, self.keys = audit, audit.store, LedgerKeys(folder)
        self.events: dict[int, Event] = {}
        self.gaps: dict[int, str] = {}
        listed = self.store.names(folder)
        pages = {
            page: key
            for page in range(highest_number(listed) + 1)
            if (key := self.keys.page(page)).rpartition("/")[2] in listed
        }
        last = [_last_number(self.store, place) for place in (folder, self.keys.copies)]
        length = max(*last, *((page + 1) * PAGE for page in pages))
        self._read(range(1, length + 1))
        self._read(range(length + 1, least_length(self.events) + 1))
        self._check_copies()
        for page, key in pages.items():
            for fault in audit.faults([key], decode_page).values():
                audit.mend(key, fault, "It repeats 100 manifests.", partial(self._page, page))

    def _read(self, numbers: range) -> None:
        keys = {number: self.keys.manifest(number) for number in numbers}
        faults = self.audit.faults(keys.values(), decode_event)
        sound = [number for number in numbers if keys[number] not in faults]
        found = dict(
            zip(sound, self.store.read_many([keys[n] for n in sound], decode_event), strict=True)
        )
        for number, key in keys.items():
            if event := found.get(number):
                check_format(self.store, event)
                if event["number"] == number:
                    self.events[number] = event
                    continue
            fault = faults.get(key, "holds another event")
            if spare := self._spare(number):
                self.events[number] = spare
                self.audit.mend(key, fault, _what(spare), partial(_put_back, spare))
            else:
                self.gaps[number] = fault

    def _spare(self, number: int) -> Event | None:
        """Return an event as its manifest's copy has it, or else its page."""
        with suppress(Damaged):
            return self.store.read(self.keys.copy(number), decode_event)
        with suppress(Damaged):
            page, at = divmod(number - 1, PAGE)
            return self.store.read(self.keys.page(page), decode_page)[at]
        return None

    def _check_copies(self) -> None:
        """Check those that are there. An earlier release or a killed writer leaves none."""
        stored = self.store.stamps(self.keys.copies)
        copies = {key: n for n in self.events if (key := self.keys.copy(n)) in stored}
        for key, fault in self.audit.faults(copies, decode_event).items():
            put_back = partial(_put_back, self.events[copies[key]])
            self.audit.mend(key, fault, "It is a manifest's copy.", put_back)

    def _page(self, page: int) -> Rebuilt:
        events = self.before((page + 1) * PAGE + 1)[-PAGE:]
        return Rebuilt(encode_page(events), "It is written again from them.")

    def before(self, number: int) -> list[Event]:
        """Return all the events before one, or raise `Damaged` if any of them is lost."""
        for gap in (gap for gap in self.gaps if gap < number):
            raise self.store.damaged(self.keys.manifest(gap), self.gaps[gap])
        return [self.events[earlier] for earlier in range(1, number)]

    def fill(self, number: int, work_out: Callable[[], tuple[Event, str]]) -> None:
        """Close a gap with the event, and the sentences on it, that `work_out` gives."""

        def rebuild() -> Rebuilt:
            event, how = work_out()
            # It takes the format and time of a neighbour, since its own are lost with it.
            neighbours = [*self.before(number)[-1:], *self.events.values()]
            stamp = {key: near[key] for near in neighbours[:1] for key in ("format", "time")}
            return Rebuilt(encode_event(number, stamp | event), how, is_stand_in="reason" in event)

        key, what = self.keys.manifest(number), "It is a manifest, and no copy of it is left."
        if self.audit.mend(key, self.gaps[number], what, rebuild):
            self.events[number] = self.store.read(key, decode_event)
            self.events = dict(sorted(self.events.items()))
            del self.gaps[number]

    def of_kind(self, *kinds: str) -> list[Event]:
        """Return the events of some kinds."""
        return [event for event in self.events.values() if event["kind"] in kinds]


def _last_number(store: Store, folder: str) -> int:
    page = highest_number(store.names(folder))
    return max(page * PAGE, highest_number(store.names(f"{folder}/{page:05d}")))


def _what(event: Event) -> str:
    subject = f" of campaign {event['campaign']!r}" if "campaign" in event else ""
    return f"It is the manifest of a {event['kind']!r} event{subject}."


def _put_back(event: Event) -> Rebuilt:
    fields = {name: value for name, value in event.items() if name != "checksum"}
    return Rebuilt(to_sealed_json(fields), "It is put back as it was.")
