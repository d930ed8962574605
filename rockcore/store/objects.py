"""Named, immutable objects in a folder or under an `s3://` prefix."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import fsspec

from rockcore.errors import BadInput, RockcoreError

DEFAULT_STORE = "rockcore-store"


class Store:
    """Keys are paths with `/`. An object is whole or absent, whenever its writer dies.

    S3 keys and the endpoint come from the usual `AWS_*` settings, never from the location.
    """

    def __init__(self, location: "str | Path | None" = None) -> None:
        location = str(location or os.environ.get("ROCKCORE_STORE") or DEFAULT_STORE)
        self.is_local = "://" not in location
        if self.is_local:
            self.url = self._root = str(Path(location).expanduser().resolve())
            self._files = fsspec.filesystem("file")
        elif location.startswith("s3://") and "@" not in location and location[5:].strip("/"):
            self.url = location.rstrip("/")
            # Without a cache of listings, a running process sees what others commit.
            self._files, self._root = fsspec.url_to_fs(self.url, use_listings_cache=False)
        else:
            raise BadInput(
                "A store is a folder or s3://BUCKET/PREFIX, with no keys in the address."
            )

    def __reduce__(self) -> tuple[type, tuple[str]]:
        # Only the address travels to a worker, which has its own keys.
        return Store, (self.url,)

    def checked(self) -> "Store":
        """Say in one message why the store cannot be used, if it cannot."""
        if self.is_local:
            nearest = next(
                path for path in (Path(self.url), *Path(self.url).parents) if path.exists()
            )
            if not nearest.is_dir():
                raise BadInput(f"The store {self.url} cannot be a folder: {nearest} is a file.")
            return self
        from botocore.exceptions import BotoCoreError, NoCredentialsError

        bucket, _, prefix = self._root.partition("/")
        try:
            self._files.call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, MaxKeys=1)
        except FileNotFoundError:
            raise BadInput(
                f"There is no bucket {bucket!r}. Create it, or correct the store."
            ) from None
        except (PermissionError, NoCredentialsError):
            raise BadInput(
                f"Access to {self.url} is denied. "
                "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from None
        except (BotoCoreError, OSError) as error:
            raise RockcoreError(f"The store {self.url} does not answer: {error}") from None
        return self

    def where(self, key: str) -> str:
        """The path or URL of an object or folder."""
        return self.url + self._path(key.removesuffix("/")).removeprefix(self._root)

    def _path(self, key: str) -> str:
        if {"", ".", ".."} & set(key.replace("\\", "/").split("/")) or "\0" in key:
            raise BadInput(f"{key!r} is not a place in the store.")
        return f"{self._root}/{key}"

    def exists(self, key: str) -> bool:
        return self._files.isfile(self._path(key))

    def names(self, folder: str) -> list[str]:
        """The objects and folders directly in a folder, sorted."""
        try:
            paths = self._files.ls(self._path(folder), detail=False)
        except FileNotFoundError:
            return []
        names = (path.rstrip("/").rpartition("/")[2] for path in paths)
        return sorted(name for name in names if not name.startswith("."))

    def stamps(self, folder: str) -> dict[str, str]:
        """For each object under a folder, by key, something that changes when it does."""
        found = self._files.find(self._path(folder), detail=True)
        return {
            path.removeprefix(f"{self._root}/"): str(
                [details.get(name) for name in ("size", "mtime", "ETag")]
            )
            for path, details in found.items()
            if details["type"] != "directory" and not path.endswith("/")
        }

    def get(self, key: str) -> bytes:
        return self._files.cat_file(self._path(key))

    def get_many(self, keys: Sequence[str]) -> list[bytes]:
        paths = [self._path(key) for key in keys]
        found = (
            self._files.cat_ranges(paths, None, None)
            if paths and not self.is_local
            else map(self.get, keys)
        )
        contents = list(found)
        if error := next((each for each in contents if isinstance(each, Exception)), None):
            raise error
        return contents

    def get_json(self, key: str) -> Any:
        return json.loads(self.get(key))

    def put(self, key: str, content: bytes) -> None:
        self.put_many({key: content})

    def put_many(self, objects: Mapping[str, bytes], flush: bool = True) -> None:
        """`flush` waits for the disk, which is too slow for thousands of small files."""
        if self.is_local:
            for key, content in objects.items():
                self._write_local(key, content, flush, replace=True)
        elif objects:
            self._files.pipe({self._path(key): content for key, content in objects.items()})

    def create(self, key: str, content: bytes) -> bool:
        """Write the object only if it is absent. Of any number of racing writers, one wins."""
        try:
            if self.is_local:
                self._write_local(key, content, flush=True, replace=False)
            else:
                self._files.pipe_file(self._path(key), content, mode="create")
        except OSError as error:
            # Some S3 servers' refusal reaches us as a plain OSError.
            code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
            lost = code in ("PreconditionFailed", "ConditionalRequestConflict")
            if not (lost or isinstance(error, FileExistsError)):
                raise
            return False
        return True

    def _write_local(self, key: str, content: bytes, flush: bool, replace: bool) -> None:
        """fsspec's local writes are visible while unfinished, and its create-if-absent races."""
        path = Path(self._path(key))
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f".{os.urandom(8).hex()}")
        try:
            with unfinished.open("xb") as file:
                file.write(content)
                if flush:
                    file.flush()
                    os.fsync(file.fileno())
            (os.replace if replace else os.link)(unfinished, path)
        except OSError as error:
            error.filename = error.filename or str(path)  # a full disk names none
            raise
        finally:
            unfinished.unlink(missing_ok=True)
