"""Named, immutable objects in a folder or under an `s3://` prefix."""

import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rockcore.common.errors import BadInput, Damaged, RockcoreError
from rockcore.store.checksums import is_intact
from rockcore.store.disk import Folder
from rockcore.store.s3 import Prefix

DEFAULT_STORE = "rockcore-store"
Decoded = TypeVar("Decoded")
# An object's stamp begins with its size, and changes whenever the object is written.
Entries = dict[str, tuple[Any, ...] | None]


class Stored(NamedTuple):
    """An object's size, and when it was last written, as Unix time."""

    size_bytes: int
    written_s: float


Listing = dict[str, Stored]


class Store:
    """Objects by key, which is a path with `/`. An object is whole or absent, whoever dies.

    Only an object that is known to be absent raises `FileNotFoundError`. A refusal or an outage
    raises another `OSError`, so it is never taken for an empty store. What the store refers to is
    fetched with `read`, which raises `Damaged` unless the object is there as it was written.

    Parameters
    ----------
    location : str or Path, optional
        A folder or `s3://BUCKET/PREFIX`; by default `ROCKCORE_STORE`, or else `rockcore-store`.
        S3 keys and the endpoint come from the usual AWS settings, never from the location.
    """

    def __init__(self, location: "str | Path | None" = None) -> None:
        location = str(location or os.environ.get("ROCKCORE_STORE") or DEFAULT_STORE)
        self.is_local = "://" not in location
        self._objects: Folder | Prefix
        if self.is_local:
            self.url = str(Path(location).expanduser().resolve())
            self._objects = Folder(Path(self.url))
        elif location.startswith("s3://") and "@" not in location and location[5:].strip("/"):
            self.url = location.rstrip("/")
            self._objects = Prefix(self.url)
        else:
            raise BadInput(
                "A store is a folder or s3://BUCKET/PREFIX, with no keys in the address."
            )

    def __reduce__(self) -> tuple[type, tuple[str]]:
        # Only the address travels to a worker, which has its own keys.
        return Store, (self.url,)

    def checked(self) -> "Store":
        """Return the store, or say in one message why it cannot be read."""
        self._objects.check_reads()
        return self

    def check_commits(self) -> None:
        """Refuse a store on which racing writers would overwrite each other. Writes do this too."""
        if isinstance(self._objects, Prefix):
            self._objects.check_commits()

    def where(self, key: str) -> str:
        """Return the path or URL of an object or folder."""
        key = _checked(key.removesuffix("/"))
        return str(Path(self.url, key)) if self.is_local else f"{self.url}/{key}"

    def exists(self, key: str) -> bool:
        """Return whether there is an object of this key. A folder is no object."""
        return self._objects.exists(_checked(key))

    def names(self, folder: str) -> list[str]:
        """Return the sorted names of the objects and folders directly in a folder."""
        names = self._objects.names(_checked(folder))
        return sorted(name for name in names if name and not name.startswith("."))

    def entries(self, folder: str) -> Entries:
        """Return `names`, in any order, each with the object's stamp; or None for a folder."""
        found = self._objects.entries(_checked(folder))
        return {name: stamp for name, stamp in found.items() if name and name[0] != "."}

    def stamps(self, folder: str) -> dict[str, str]:
        """Return, for each object at or under a key, a text that changes when the object does."""
        return {key: str(stamp) for key, stamp in self._objects.stamps(_checked(folder))}

    def listing(self, folder: str) -> Listing:
        """Return the size and age of each object at or under a key."""
        found = self._objects.listing(_checked(folder))
        return {key: Stored(size_bytes, written_s) for key, size_bytes, written_s in found}

    def last_written(self, folder: str) -> float:
        """Return when an object at or under a key was last written, as Unix time; or infinity."""
        return max((stored.written_s for stored in self.listing(folder).values()), default=math.inf)

    def get(self, key: str) -> bytes:
        """Return an object's content."""
        return self.get_many([key])[0]

    def get_many(self, keys: Sequence[str]) -> list[bytes]:
        """Return the content of each object, in order."""
        return self._objects.get_many([_checked(key) for key in keys])

    def get_json(self, key: str) -> Any:
        """Return an object that must be there, parsed as JSON."""
        return self.read(key, json.loads)

    def read(self, key: str, decode: Callable[[bytes], Decoded]) -> Decoded:
        """Return an object that must be there, checked and decoded."""
        return self.read_many([key], decode)[0]

    def read_many(self, keys: Sequence[str], decode: Callable[[bytes], Decoded]) -> list[Decoded]:
        """Return objects that must be there, checked and decoded, in order."""
        try:
            contents = self.get_many(keys) if keys else []
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            missing = next((key for key in keys if not self.exists(key)), keys[0])
            raise self.damaged(missing, "is missing") from None
        return [self._decoded(*pair, decode) for pair in zip(keys, contents, strict=True)]

    def _decoded(self, key: str, content: bytes, decode: Callable[[bytes], Decoded]) -> Decoded:
        if not is_intact(key, content):
            raise self.damaged(key, "is cut short or altered" if content else "is empty")
        try:
            return decode(content)
        except (RockcoreError, MemoryError, ImportError):
            raise
        except Exception as error:  # each library has errors of its own for what it cannot parse
            raise self.damaged(key, "is cut short or altered") from error

    def is_sound(self, key: str, decode: Callable[[bytes], object] = bytes) -> bool:
        """Return whether `read` would give an object."""
        try:
            self.read(key, decode)
        except Damaged:
            return False
        return True

    def damaged(self, key: str, fault: str) -> Damaged:
        """Return the error for an object, given a fault such as "is missing"."""
        error = Damaged(
            f"The store {self.url} is damaged: {key} {fault}. Run `rockcore verify` to check all "
            "of it, and `rockcore verify --repair` to rebuild what can be."
        )
        error.key, error.fault = key, fault
        return error

    def put(self, key: str, content: bytes) -> None:
        """Write an object, in place of any of that key."""
        self.put_many({key: content})

    def put_many(self, objects: Mapping[str, bytes], flush: bool = True) -> None:
        """Write objects. `flush` waits for the disk, which is slow for thousands of small files."""
        self._objects.put_many({_checked(key): objects[key] for key in objects}, flush)

    def create(self, key: str, content: bytes) -> bool:
        """Write an object only if it is absent, and return whether it was. One racer wins."""
        return self._objects.create(_checked(key), content)

    def delete(self, folder: str) -> None:
        """Delete a folder, with all the objects under it."""
        self.delete_many(list(self.listing(folder)))

    def delete_many(self, keys: Sequence[str]) -> None:
        """Delete objects. One that is absent is passed over."""
        self._objects.delete_many([_checked(key) for key in keys])


def _checked(key: str) -> str:
    # On Windows, a key that starts with a drive would replace the store's own.
    has_drive = bool(os.path.splitdrive(key)[0])
    if {"", ".", ".."} & set(key.replace("\\", "/").split("/")) or "\0" in key or has_drive:
        raise BadInput(f"{key!r} is not a place in the store.")
    return key
