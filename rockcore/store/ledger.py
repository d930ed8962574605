"""An append-only list of events. Each is a numbered manifest, created only if absent."""

import json
import os
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from rockcore.errors import RockcoreError
from rockcore.store.encoding import to_json
from rockcore.store.objects import Store

FORMAT = 2
Event = dict[str, Any]
# A full page is also written as one object, so that a thousand events take ten requests.
_PAGE = 100


class Ledger:
    """`events[n - 1]` is event number n. Each has `kind`, `number`, `time` and `format`."""

    def __init__(self, store: Store, folder: str) -> None:
        self.store, self.folder = store, folder
        self.events: list[Event] = []
        self.refresh()

    def refresh(self) -> None:
        """Read the events that were committed since the last look."""
        while True:
            page, known = divmod(len(self.events), _PAGE)
            try:
                self.events += self.store.get_json(self._page_key(page))["events"][known:]
            except FileNotFoundError:
                self.events += self._loose_events(page)
            if len(self.events) < (page + 1) * _PAGE:
                break
        if (newest := max((event["format"] for event in self.events), default=0)) > FORMAT:
            raise RockcoreError(
                f"The store {self.store.url} has format {newest}, and this rockcore reads up to "
                f"{FORMAT}. Upgrade rockcore."
            )

    def _loose_events(self, page: int) -> list[Event]:
        present, keys = set(self.store.names(f"{self.folder}/{page:05d}")), list[str]()
        # A listing made during commits may have holes; what follows one waits for the next look.
        while (key := self._key(len(self.events) + len(keys) + 1)).rpartition("/")[2] in present:
            keys.append(key)
        return [json.loads(content) for content in self.store.get_many(keys)]

    def append(self, decide: Callable[[], Event | None]) -> Event | None:
        """Commit what `decide` makes of the latest events, asking again if another writer wins."""
        self.refresh()
        while (decided := decide()) is not None:
            number = len(self.events) + 1
            time = datetime.now(UTC).isoformat(timespec="seconds")
            stamp = {"format": FORMAT, "number": number, "time": time, "id": os.urandom(8).hex()}
            key, content = self._key(number), to_json(stamp | decided)
            self.store.create(key, content)
            # Reading it back also recognises our own write whose answer was lost on the way.
            self.refresh()
            if self.events[number - 1 : number] == [event := json.loads(content)]:
                if number % _PAGE == 0:
                    page = {"format": FORMAT, "events": self.events[number - _PAGE : number]}
                    self.store.put(self._page_key(number // _PAGE - 1), to_json(page))
                return event
        return None

    def _key(self, number: int) -> str:
        return f"{self.folder}/{(number - 1) // _PAGE:05d}/{number:07d}.json"

    def _page_key(self, page: int) -> str:
        return f"{self.folder}/page-{page:05d}.json"
