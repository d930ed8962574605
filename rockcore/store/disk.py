"""A store's objects as files in a folder. `Store` documents the methods."""

import errno
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from typing import Any, BinaryIO

from rockcore.common.errors import BadInput, RockcoreError

_ABSENT = (FileNotFoundError, NotADirectoryError)
_REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Make room on its disk"),
    errno.EROFS: "Mount its disk for writing",
    **dict.fromkeys((errno.EACCES, errno.EPERM), "Let this user write to it"),
}


class Unwritable(RockcoreError, PermissionError):
    """The disk is full or read-only, or this user may not write. Trying again would not help."""


@dataclass(frozen=True)
class Folder:
    """The files under `root`. Keys are built from names, so they have `/` on Windows too."""

    root: Path

    def check_reads(self) -> None:
        nearest = next((path for path in (self.root, *self.root.parents) if path.exists()), None)
        if nearest and not nearest.is_dir():
            raise BadInput(f"The store {self.root} cannot be a folder: {nearest} is a file.")

    def exists(self, key: str) -> bool:
        try:
            return S_ISREG((self.root / key).stat().st_mode)
        except _ABSENT:
            return False

    def names(self, folder: str) -> list[str]:
        try:
            return os.listdir(self.root / folder)  # noqa: PTH208
        except _ABSENT:
            return []

    def entries(self, folder: str) -> dict[str, tuple[Any, ...] | None]:
        found: dict[str, tuple[Any, ...] | None] = {}
        with suppress(*_ABSENT), os.scandir(self.root / folder) as entries:
            for entry in entries:
                try:
                    status = entry.stat()
                except _ABSENT:  # deleted since it was listed
                    continue
                stamp = status.st_size, status.st_mtime_ns, status.st_ino
                found[entry.name] = stamp if S_ISREG(status.st_mode) else None
        return found

    def stamps(self, key: str) -> Iterator[tuple[str, list[Any]]]:
        with suppress(*_ABSENT):  # deleted since it was listed
            path = self.root / key
            # A folder that cannot be read counts as a file, so that whoever reads it says why.
            if not (path.is_dir() and os.access(path, os.R_OK | os.X_OK)):
                status = path.stat()
                yield key, [status.st_size, status.st_mtime, None]
                return
            for entry in list(os.scandir(path)):
                if not (entry.is_symlink() and entry.is_dir()):  # links could loop for ever
                    yield from self.stamps(f"{key}/{entry.name}")

    def listing(self, folder: str) -> Iterator[tuple[str, int, float]]:
        return ((key, size, modified) for key, (size, modified, _) in self.stamps(folder))

    def get_many(self, keys: Sequence[str]) -> list[bytes]:
        return [(self.root / key).read_bytes() for key in keys]

    def put_many(self, objects: Mapping[str, bytes], flush: bool) -> None:
        for key, content in objects.items():
            path = self.root / key
            with self._explained(key), _written_beside(path, content, flush) as unfinished:
                unfinished.replace(path)

    def create(self, key: str, content: bytes) -> bool:
        path = self.root / key
        with self._explained(key), _written_beside(path, content, flush=True) as unfinished:
            try:
                # Unlike a rename it fails if the name is taken, and unlike open("x") it is whole.
                os.link(unfinished, path)
            except FileExistsError:
                return False
            except OSError:  # exFAT and some network shares have no hard links
                from filelock import FileLock

                with FileLock(path.with_name(".lock")):
                    if self.exists(key):
                        return False
                    unfinished.rename(path)
        return True

    def delete_many(self, keys: Sequence[str]) -> None:
        for key in keys:
            with self._explained(key):
                (self.root / key).unlink(missing_ok=True)
        # The deepest first. Those at the top stay, and so does any that still holds something.
        folders = {folder for key in keys for folder in Path(key).parents[:-2]}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                (self.root / folder).rmdir()

    @contextmanager
    def _explained(self, key: str) -> Iterator[None]:
        """Turn a write that the disk refuses into an error that says what to do."""
        try:
            yield
        except OSError as error:
            if error.errno not in _REMEDIES:
                raise
            raise Unwritable(
                f"The store {self.root} cannot be written to ({key}: {error.strerror}). What it "
                f"holds is unharmed. {_REMEDIES[error.errno]}, and try again."
            ) from error


@contextmanager
def _written_beside(path: Path, content: bytes, flush: bool) -> Iterator[Path]:
    """Yield a hidden file with the content, in the folder of `path`."""
    unfinished = path.with_name(f".{os.urandom(8).hex()}")
    try:
        with _created(unfinished) as file:
            file.write(content)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        yield unfinished
    finally:
        unfinished.unlink(missing_ok=True)


def _created(path: Path) -> BinaryIO:
    with suppress(FileNotFoundError):  # another process may remove the folder while it is empty
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("xb")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("xb")
