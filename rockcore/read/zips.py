"""Zip members, read into memory and never past the size that they state."""

import io
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from rockcore.common.errors import BadInput
from rockcore.read import limits, text

# zipfile reports damage in all these ways, and a password as a RuntimeError.
_DAMAGE = (BadZipFile, EOFError, OSError, OverflowError, RuntimeError, ValueError, zlib.error)
_HAS_UTF8_NAME = 0x800


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadInput(f"the zip is cut short or damaged ({error}). Make it again.") from None


def open_zip(file: IO[bytes] | bytes) -> ZipFile:
    """Open a zip, or raise `BadInput` if it is damaged."""
    with _refusing_damage():
        archive = ZipFile(io.BytesIO(file) if isinstance(file, bytes) else file)
    _decode_names(archive)
    return archive


def _decode_names(archive: ZipFile) -> None:
    """Mend the names that are not marked as UTF-8, which zipfile takes for code page 437."""
    names = {
        member: member.filename.encode("cp437")
        for member in archive.filelist
        if not (member.filename.isascii() or member.flag_bits & _HAS_UTF8_NAME)
        and member.filename == member.orig_filename  # else an extra field gave the name
    }
    if names:
        encoding = text.encoding_of_zip_names(names.values())
        for member, name in names.items():
            member.filename = name.decode(encoding, "backslashreplace")


def check_size(name: str, archive: ZipFile, max_bytes: int, counted: Counter[str]) -> None:
    """Refuse a zip by its directory, together with those that are `counted` already."""
    counted.update(
        bytes=sum(member.file_size for member in archive.filelist), files=len(archive.filelist)
    )
    limits.check(name, counted["bytes"], max_bytes, "bytes when unpacked")
    limits.check(name, counted["files"], limits.MAX_ZIP_FILES, "files")


def unpack(archive: ZipFile, member: ZipInfo, max_bytes: int = limits.MAX_FILE_BYTES) -> bytes:
    """Return a member's bytes, or raise `BadInput` if it is too large, locked or damaged."""
    limits.check("it", member.file_size, max_bytes, "bytes when unpacked")
    if member.flag_bits & 1:
        raise BadInput("it needs a password. Zip it again without one.")
    # Only these two can be stopped at a size: zipfile inflates the others whole.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise BadInput("it is not packed with deflate. Zip it again with the default method.")
    with _refusing_damage(), archive.open(member) as file:
        return file.read(member.file_size + 1)
