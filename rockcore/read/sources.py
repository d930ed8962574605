"""From the paths a user names to campaigns of files, and from those to bytes.

Nothing is extracted to disk, so a member's name is only ever a label.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple
from zipfile import ZipFile

from rockcore.common.errors import BadInput
from rockcore.read import limits, zips
from rockcore.read.mapping import MAPPING_FILE, Mapping
from rockcore.read.results import Unreadable

_IGNORED = {"__macosx", "thumbs.db", "desktop.ini", "rockcore-store"}
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp")
BATCH_BYTES = 32 * 2**20
MAX_LOOSE_FILES = 20
# A tiny file still costs a report and a hole's record, and these formats unpack manyfold.
_LEAST_BYTES = 2048
_PACKED, _PACKING = (".bor", ".parquet", ".xlsx", ".xlsm", ".xlsb", ".ods"), 8
# A zip with one of these is a file in its own right: a LIM log or a workbook.
_NOT_AN_ARCHIVE = {"description.xml", "[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class SourceFile:
    """Where a file is. `SourceFile(**json)` undoes `dataclasses.asdict`.

    Attributes
    ----------
    name
        Its path within the campaign.
    path
        The local path or URL of the file, or of the outermost zip that holds it.
    members
        Its place in that zip's directory, then in any zip within.
    refused
        Why it will not be read, where that is known already.
    stamp
        Changes whenever the file, or the zip that holds it, is written. Empty if that is not known.
    """

    name: str
    size: int
    path: str
    members: Sequence[int] = ()
    refused: str = ""
    stamp: str = ""


@dataclass
class Campaign:
    """A named batch of files. Its mapping file is not one of them.

    Attributes
    ----------
    folder
        The folder that holds the file, folder or zip that it is named after; None if it was named.
    """

    name: str
    files: list[SourceFile]
    mapping: Mapping | None = None
    folder: PurePosixPath | None = None


def is_ignored(name: str) -> bool:
    """Whether a file or folder is one that no user means to send, such as a lock file."""
    folded = name.casefold()
    return folded.startswith((".", "~$")) or folded.endswith(_UNFINISHED) or folded in _IGNORED


def gather(paths: Sequence[str], campaign: str | None = None) -> list[Campaign]:
    """Make a campaign of each folder, zip or loose file, or of them all if one is named.

    Many loose files of one folder, as a shell's `*.xml` gives, are one campaign named after it.
    """
    found = [_root(path) for path in dict.fromkeys(map(str, paths))]
    loose = Counter(root.folder for root in found if root.loose)
    beside: dict[PurePosixPath, list[SourceFile]] = {}
    named: dict[str, dict[PurePosixPath, list[SourceFile]]] = defaultdict(dict)
    for name, folder, files, is_loose in found:
        if is_loose:
            many = loose[folder] > MAX_LOOSE_FILES
            if (many and is_ignored(files[0].name)) or (
                files[0].name == MAPPING_FILE and len(found) > 1 and not campaign
            ):
                continue
            name = (many and folder.name) or name
            if folder not in beside:
                beside[folder] = _mapping_beside(files[0].path)
            if folder not in named[campaign or name]:
                files = files + beside[folder]
        named[campaign or name].setdefault(folder, []).extend(files)
    return [
        replace(_campaign(name, folders), folder=None if campaign else _above(name, folders))
        for name, folders in named.items()
    ]


def _above(name: str, folders: Iterable[PurePosixPath]) -> PurePosixPath:
    return folder.parent if (folder := next(iter(folders))).name == name else folder


class _Root(NamedTuple):
    """One path that a user named: its campaign's default name, its folder and its files."""

    name: str
    folder: PurePosixPath
    files: list[SourceFile]
    loose: bool = False


def _root(typed: str) -> _Root:
    path = typed.rstrip("/") if "://" in typed else os.path.abspath(Path(typed).expanduser())  # noqa: PTH100
    place = PurePosixPath(_printable(Path(path).as_posix()))
    try:
        listed = list(_list_remote(path) if "://" in path else _list_local(path, "", set()))
    except OSError as error:
        raise BadInput(f"{typed}: {error.strerror or 'no such file or folder'}.") from None
    if listed and not listed[0].name:
        files = _opened(listed[0], place.name, place.stem)
        if files and not files[0].members:
            return _Root(place.stem, place.parent, files, loose=True)
        name = place.stem
    else:
        name, files = place.name, [file for files in listed for file in _opened(files, files.name)]
    if not files:
        raise BadInput(f"{typed} has no files in it. Name a folder or zip of logs and records.")
    return _Root(name, place.with_name(name), files)


def _mapping_beside(path: str) -> list[SourceFile]:
    """A file picked out of a campaign's folder is read as it would be with the folder."""
    beside = Path(path).with_name(MAPPING_FILE)
    return list(_list_local(str(beside), MAPPING_FILE, set())) if beside.is_file() else []


def _list_local(path: str, name: str, above: set[Path]) -> Iterator[SourceFile]:
    """The files under a folder, or else the file itself."""
    here = Path(path)
    try:
        if here.is_file():
            yield _local_file(name, path, here.stat())
        elif (real := here.resolve()) not in above:  # a link may lead back up
            for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                inner = f"{name}/{entry.name}" if name else entry.name
                if is_ignored(entry.name):
                    continue
                if entry.is_file():
                    yield _local_file(_printable(inner), entry.path, entry.stat())
                else:
                    yield from _list_local(entry.path, _printable(inner), above | {real})
    except OSError as error:
        if not name:
            raise
        yield SourceFile(name, 0, path, refused=f"it cannot be opened ({error.strerror}).")


def _local_file(name: str, path: str, status: os.stat_result) -> SourceFile:
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return SourceFile(name, status.st_size, path, stamp=stamp)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _list_remote(url: str) -> Iterator[SourceFile]:
    import fsspec

    try:
        system, top = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise BadInput(f"{url}: {error}") from None
    system.invalidate_cache()
    if not (listing := system.find(top, detail=True)):
        raise FileNotFoundError
    for path, details in listing.items():
        name = path.removeprefix(top).lstrip("/")
        if not path.endswith("/") and not any(map(is_ignored, name.split("/"))):
            url, stamp = system.unstrip_protocol(path), details.get("ETag", "")
            yield SourceFile(name, details["size"], url, stamp=stamp)


def open_path(path: str) -> BinaryIO:
    """Open a local or remote file for reading."""
    if "://" not in path:
        return Path(path).open("rb")
    import fsspec

    system, inner = fsspec.url_to_fs(path)
    return system.open(inner)


def _opened(file: SourceFile, name: str, top: str | None = None) -> list[SourceFile]:
    """A zip's members, or else the file itself under its name.

    A zip within a folder stands for a folder of its own name. One named by the user, whose stem
    is `top`, is the campaign itself.
    """
    file = replace(file, name=name)
    if not name.lower().endswith(".zip") or file.refused:
        return [file]
    try:
        with open_path(file.path) as stream:
            return list(_members(file, zips.open_zip(stream), "" if top else name[:-4], Counter()))
    except (BadInput, OSError) as error:
        return [replace(file, refused=str(error))]


def _members(
    file: SourceFile, archive: ZipFile, folder: str, unpacked: Counter[str]
) -> Iterator[SourceFile]:
    """The files in a zip. `unpacked` counts against the limits, with every zip within it."""
    if _NOT_AN_ARCHIVE.intersection(archive.namelist()):
        yield file
        return
    zips.check_size("it", archive, limits.MAX_UNPACKED_BYTES, unpacked)
    named = {}
    for index, member in enumerate(archive.filelist):
        path = member.filename.replace("\\", "/")
        parts = [part for part in path.split("/") if part not in ("", ".", "..")]
        if parts and not path.endswith("/") and not any(map(is_ignored, parts)):
            named[index] = parts
    skip = _has_top_folder(list(named.values()), PurePosixPath(file.name).stem)
    for index, parts in sorted(named.items(), key=lambda item: item[1]):
        member = archive.filelist[index]
        name = "/".join(filter(None, (folder, *parts[skip:])))
        inner = replace(file, name=name, size=member.file_size, members=(*file.members, index))
        if not name.lower().endswith(".zip"):
            yield inner
            continue
        try:
            if len(inner.members) >= limits.MAX_ZIP_NESTING:
                raise BadInput(f"zips are opened {limits.MAX_ZIP_NESTING} deep at most. Unpack it.")
            within = zips.open_zip(zips.unpack(archive, member))
        except BadInput as error:
            yield replace(inner, refused=str(error))
        else:
            yield from _members(inner, within, name[:-4], unpacked)


def _has_top_folder(paths: list[list[str]], stem: str) -> bool:
    """Whether a zip's one top folder is the campaign's own, and so no part of its files' names.

    Any other lone folder may be one round of many, and is all that tells its files from the next.
    """
    if len({parts[0] for parts in paths}) != 1 or any(len(parts) == 1 for parts in paths):
        return False
    top = paths[0][0]
    return top.casefold() == stem.casefold() or [top, MAPPING_FILE] in paths


def _campaign(name: str, folders: dict[PurePosixPath, list[SourceFile]]) -> Campaign:
    mapping_files = [file for file in chain(*folders.values()) if file.name == MAPPING_FILE]
    mappings = [content for _, content in load(mapping_files)]
    if len(set(mappings)) > 1:
        raise BadInput(
            f"Campaign {name!r} would have different {MAPPING_FILE} files. Ingest each alone."
        )
    files = _with_own_names(folders)
    if not files:
        raise BadInput(f"Campaign {name!r} has no files but its {MAPPING_FILE}.")
    if mappings and isinstance(mappings[0], Unreadable):
        raise BadInput(f"{mapping_files[0].path}: {mappings[0].reason}")
    mapping = Mapping.parse(mapping_files[0].path, mappings[0]) if mappings else None
    return Campaign(name, files, mapping)


def _with_own_names(folders: dict[PurePosixPath, list[SourceFile]]) -> list[SourceFile]:
    """Give each file its own name: where two folders have one, their paths go in front."""
    once = {
        (file.path, *file.members): (folder.parts[1:], file)
        for folder, files in folders.items()
        for file in files
        if file.name != MAPPING_FILE
    }.values()
    kept: Counter[tuple[str, ...]] = Counter()
    for _ in range(max(len(folder.parts) for folder in folders)):
        names = ["/".join((*path[::-1][: kept[path]][::-1], file.name)) for path, file in once]
        owners = defaultdict(set)
        for name, (path, _file) in zip(names, once, strict=True):
            owners[name].add(path)
        if not (clashing := {path for same in owners.values() if len(same) > 1 for path in same}):
            break
        kept.update(clashing)
    # One zip may hold a name twice, or lie beside its own unpacked folder.
    seen: Counter[str] = Counter()
    files = []
    for name, (_path, file) in zip(names, once, strict=True):
        seen[name] += 1
        if seen[name] > 1:
            name = str(PurePosixPath(name).with_stem(f"{PurePosixPath(name).stem} ({seen[name]})"))
        files.append(file if name == file.name else replace(file, name=name))
    return files


def unpacked_size(file: SourceFile) -> int:
    """Return a file's bytes; for a workbook or a LIM log outside a zip, those of its parts."""
    if file.name.lower().endswith(_PACKED) and not file.members:
        with suppress(BadInput, OSError), open_path(file.path) as stream:
            return sum(member.file_size for member in zips.open_zip(stream).filelist)
    return file.size


def batches(files: Sequence[SourceFile]) -> list[list[SourceFile]]:
    """Cut files, in order, into runs of about `BATCH_BYTES`. A larger file goes alone."""
    cut: list[list[SourceFile]] = []
    room = 0
    for file in files:
        packing = _PACKING if file.name.lower().endswith(_PACKED) else 1
        weight = max(file.size * packing, _LEAST_BYTES)
        if weight > room:
            cut.append([])
            room = BATCH_BYTES
        cut[-1].append(file)
        room -= weight
    return cut


def load(files: Sequence[SourceFile]) -> list[tuple[str, bytes]]:
    """Return each file's name and content. One that is refused already comes as `Unreadable`."""
    with ExitStack() as opened:
        archives: dict[tuple[object, ...], ZipFile] = {}

        def content(path: str, members: Sequence[int]) -> bytes:
            if not members:
                with open_path(path) as stream:
                    return stream.read()
            if (key := (path, *members[:-1])) not in archives:
                outer = (
                    content(path, members[:-1])
                    if members[1:]
                    else opened.enter_context(open_path(path))
                )
                archives[key] = zips.open_zip(outer)
            return zips.unpack(archives[key], archives[key].filelist[members[-1]])

        loaded = []
        for file in files:
            try:
                limits.check("it", file.size, limits.MAX_FILE_BYTES, "bytes")
                read = content(file.path, file.members) if file.size else b""
                loaded.append((file.name, Unreadable(read, file.refused) if file.refused else read))
            except (BadInput, FileNotFoundError, PermissionError) as error:
                loaded.append((file.name, Unreadable(b"", file.refused or str(error))))
        return loaded
