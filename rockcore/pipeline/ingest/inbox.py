"""The folder where files are dropped to be ingested. They are left there, and may be deleted."""

from collections import defaultdict
from dataclasses import dataclass

from rockcore.names import digest
from rockcore.read.sources import is_ignored
from rockcore.store.objects import Store


@dataclass(frozen=True)
class Inbox:
    store: Store

    def where(self, entry: str = "") -> str:
        return self.store.where(f"inbox/{entry}" if entry else "inbox")

    def listings(self, entry: str = "") -> dict[str, str]:
        """For each folder or file in it, or for that one, a key that changes when its files do."""
        files = defaultdict(list)
        for key, stamp in sorted(self.store.stamps(f"inbox/{entry}" if entry else "inbox").items()):
            parts = key.split("/")[1:]
            if parts and not any(map(is_ignored, parts)):
                files[parts[0]].append((key, stamp))
        return {name: digest(own) for name, own in files.items()}

    def is_seen(self, listing: str) -> bool:
        return self.store.exists(f"inbox-seen/{listing}")

    def mark_seen(self, listing: str) -> None:
        self.store.put(f"inbox-seen/{listing}", b"seen")
