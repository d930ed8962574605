"""Taking files from a browser: within limits, and to nowhere but their own folder."""

import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import PurePosixPath
from typing import BinaryIO

from fastapi import HTTPException, Request
from starlette.datastructures import FormData, UploadFile
from starlette.types import Message

from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.common.names import digest, is_name
from rockcore.read.sources import is_ignored
from rockcore.store.objects import Store

MAX_UPLOAD_BYTES = 200 * 2**20
MAX_UPLOAD_FILES = 5_000
LIMITS = f"{MAX_UPLOAD_BYTES >> 20} MiB and {MAX_UPLOAD_FILES:,} files"
KEPT_DAYS = 30
# The name that `keep` gives. Whatever else lies under uploads/ was put there by a user, and stays.
_OWN_FOLDER = re.compile(r"[0-9a-f]{24}")
_FORM_BYTES_A_FILE = 1_000
_LONGEST_NAME_BYTES, _LONGEST_PATH_BYTES = 200, 600
# Windows keeps these characters out of names, and a colon could name a drive.
_FORBIDDEN = re.compile(r'[\x00-\x1f:*?"<>|]')


def limited(request: Request, most_bytes: int, refusal: str) -> Request:
    """Return the request with a body that raises 413 as soon as it is longer than `most_bytes`."""
    size = 0

    async def receive() -> Message:
        nonlocal size
        if int(request.headers.get("content-length", 0)) <= most_bytes:
            message = await request.receive()
            if (size := size + len(message.get("body", b""))) <= most_bytes:
                return message
        raise HTTPException(413, refusal)

    return Request(request.scope, receive)


@asynccontextmanager
async def uploaded_form(request: Request) -> AsyncIterator[FormData]:
    """Read a form with files. They lie in temporary files until the `with` block ends."""
    refusal = f"An upload is {LIMITS} at most. Zip the files, send them in parts, or use the inbox."
    most_bytes = MAX_UPLOAD_BYTES + MAX_UPLOAD_FILES * _FORM_BYTES_A_FILE
    async with limited(request, most_bytes, refusal).form(max_files=MAX_UPLOAD_FILES) as form:
        yield form


def named_files(form: FormData) -> dict[str, BinaryIO]:
    """Return a form's files by their checked paths, without those that nobody means to send."""
    sent = [
        (_checked_path(file.filename), file.file)
        for _, file in form.multi_items()
        if isinstance(file, UploadFile) and file.filename
    ]
    sent = [(path, file) for path, file in sent if not any(map(is_ignored, path.split("/")))]
    if not sent:
        raise BadInput("No file was sent. Choose files or a folder, or drop them on the page.")
    # Some disks ignore letter case, and no disk lets a file and a folder share a name.
    folders = {str(up).casefold() for path, _ in sent for up in PurePosixPath(path).parents}
    counts = Counter(path.casefold() for path, _ in sent)
    if clashing := [path for path, count in counts.items() if count > 1 or path in folders]:
        raise BadInput(
            f"Two of the files have one name: {listed(clashing, 5)}. Send the folder that they "
            "lie in, or send them one at a time."
        )
    return dict(sent)


def keep(store: Store, files: dict[str, BinaryIO]) -> str:
    """Put files in a folder of their own under `uploads/`, and return its name.

    The name comes from the files, so those that are sent twice are kept once.
    """
    contents = {path: files[path].read() for path in sorted(files)}
    folder = digest(list(contents), *contents.values())
    store.put_many({f"uploads/{folder}/{path}": contents[path] for path in contents}, flush=False)
    return folder


def delete_old(store: Store) -> None:
    """Delete the uploads that were sent over `KEPT_DAYS` ago. What landed is in `originals/`."""
    with suppress(OSError):  # keys that may not delete can still upload
        for folder in filter(_OWN_FOLDER.fullmatch, store.names("uploads")):
            if time.time() - store.last_written(f"uploads/{folder}") > KEPT_DAYS * 24 * 3600:
                store.delete(f"uploads/{folder}")


def _checked_path(filename: str) -> str:
    parts = filename.replace("\\", "/").split("/")
    if (
        {"", ".", ".."} & set(parts)
        or _FORBIDDEN.search(filename)
        or len(filename.encode()) > _LONGEST_PATH_BYTES
        or any(len(part.encode()) > _LONGEST_NAME_BYTES for part in parts)
    ):
        raise BadInput(
            f"{filename[:80]!r} cannot name a file here. Give it a name of up to "
            f'{_LONGEST_NAME_BYTES} letters, without : * ? " < > or |, and send it again.'
        )
    return "/".join(parts)


def path_of(store: Store, upload: str) -> str:
    """Return the place to read an upload from: its one file or folder, or else all of it."""
    folder = f"uploads/{upload}"
    if not (is_name(upload) and (names := store.names(folder))):
        raise HTTPException(404, "There is no such upload. Send the files again.")
    return f"{folder}/{names[0]}" if len(names) == 1 else folder
