"""The campaign that an upload lands in.

A browser does not say which folder a file is from, so `cores.csv` may be a revision of the last
one, or another site's. It revises nothing unless its sender says so.
"""

import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import PurePosixPath

from rockcore.store.catalog import Catalog
from rockcore.store.files import current_files

# The SHA-256 of each of an upload's files, by name; None if it was too large to look into.
Hashes = dict[str, str] | None
_LATEST_OFFERED = 20


def usual_name(path: str, upload: str) -> str:
    """Return the name of an upload's one file or folder, or else today's date."""
    if (place := PurePosixPath(path)).name == upload:
        return f"upload-{datetime.now(UTC):%Y-%m-%d}"
    return place.stem if place.suffix[1:].isalpha() else place.name


def revisable(catalog: Catalog, wanted: str, hashes: Hashes) -> list[str]:
    """List the campaigns that may have files that an upload revises, the latest first.

    Only the latest of all, and of those named like it, are looked into.
    """
    names = [name for name, state in reversed(catalog.campaigns.items()) if not state.withdrawn]
    alike = [name for name in names if name.startswith(wanted)]
    offered = dict.fromkeys([*alike[:_LATEST_OFFERED], *names[:_LATEST_OFFERED]])
    return [name for name in offered if _has_namesakes(_landed(catalog, name), hashes)]


@dataclass
class UploadCampaigns:
    """Names the campaigns of one store's uploads.

    Attributes
    ----------
    sent
        By campaign, the last upload sent to it and the files of all, whose runs may still wait.
    """

    sent: dict[str, tuple[str, Hashes]] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def free_name(self, catalog: Catalog, wanted: str, upload: str, hashes: Hashes) -> str:
        """Return the wanted name, numbered if the upload's files could revise others under it."""

        def is_free(name: str) -> bool:
            landed = _landed(catalog, name)
            if name in self.sent:
                last_upload, last_hashes = self.sent[name]
                if last_upload == upload or last_hashes is None:
                    return last_upload == upload
                landed |= last_hashes.items()
            return not _has_namesakes(landed, hashes)

        return next(filter(is_free, chain([wanted], (f"{wanted}-{n}" for n in count(2)))))

    def take_name(self, catalog: Catalog, wanted: str, upload: str, hashes: Hashes) -> str:
        """Return `free_name`, which no other upload's namesakes will then be given."""
        with self.lock:
            name = self.free_name(catalog, wanted, upload, hashes)
            _, earlier = self.sent.get(name, ("", None))
            self.sent[name] = upload, hashes and (earlier or {}) | hashes
        return name


def _landed(catalog: Catalog, campaign: str) -> set[tuple[str, str]]:
    """Return the name and hash of each file that has landed in a campaign."""
    return {(file.name, file.sha256) for file in current_files(catalog, campaign).values()}


def _has_namesakes(landed: set[tuple[str, str]], hashes: Hashes) -> bool:
    """Return whether some of an upload's files have the name of a landed one, but not its bytes."""
    if hashes is None:
        return bool(landed)
    return not {name for name, _ in landed}.isdisjoint(name for name, _ in hashes.items() - landed)
