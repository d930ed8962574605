"""The folder where files are dropped to be ingested. They are left there, and may be deleted."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rockcore.common.errors import Damaged
from rockcore.common.names import digest
from rockcore.read.sources import Campaign, is_ignored
from rockcore.store.encoding import to_json
from rockcore.store.objects import Store


@dataclass(frozen=True)
class Inbox:
    """A store's inbox, and what has been seen of it."""

    store: Store

    def is_at(self, folder: PurePosixPath | None) -> bool:
        """Return whether a campaign's `folder` is the inbox."""
        return folder == PurePosixPath(Path(self.where()).as_posix())

    def where(self, entry: str = "") -> str:
        """Return the path or URL of a folder or file in it, or its own."""
        return self.store.where(f"inbox/{entry}" if entry else "inbox")

    def listings(self, entry: str = "") -> dict[str, str]:
        """Return, for each folder or file in it (or for one), a key that changes with its files."""
        files = defaultdict(list)
        for key, stamp in sorted(self.store.stamps(f"inbox/{entry}" if entry else "inbox").items()):
            parts = key.split("/")[1:]
            if parts and not any(map(is_ignored, parts)):
                files[parts[0]].append((key, stamp))
        return {name: digest(stamps) for name, stamps in files.items()}

    def is_seen(self, listing: str) -> bool:
        """Return whether an entry has landed with its files as they are in this listing."""
        return self.store.exists(f"inbox-seen/{listing}")

    def mark_seen(self, listing: str) -> None:
        """Remember that an entry has landed with its files as they are in this listing."""
        self.store.put(f"inbox-seen/{listing}", b"seen")

    def untouched(self, campaign: Campaign) -> set[str]:
        """Return the names of the files that have not been written since they landed."""
        try:
            stamps = self.store.get_json(_stamps_key(campaign))
        except Damaged:  # or never written; the files are then read again
            return set()
        return {file.name for file in campaign.files if file.stamp == stamps.get(file.name)}

    def mark_landed(self, campaign: Campaign, names: set[str]) -> None:
        """Remember that files have landed, so that a growing folder is not read again each time."""
        stamps = {file.name: file.stamp for file in campaign.files if file.name in names}
        self.store.put(_stamps_key(campaign), to_json({k: v for k, v in stamps.items() if v}))


def _stamps_key(campaign: Campaign) -> str:
    return f"inbox-seen/files-{digest(campaign.name)}.json"
