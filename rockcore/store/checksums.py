"""Knowing whether an object is as it was written.

Parts, file lists, snapshots, held rows and originals are named after their content. Any other
object is sealed: it holds a checksum of itself. Releases up to 0.3.0 sealed nothing.
"""

import hashlib
import re

from rockcore.common.names import digest

_MARK = b"rockcore-checksum-"
# Written where a format has room for a text, for `sealed` to fill in.
BLANK = _MARK.decode() + "0" * len(digest())
_NAMED_BY_DIGEST = re.compile(
    r"(?:tables/[^/]+|files|snapshots|studies/[^/]+/held)/(?:0-columns-\d+-)?([0-9a-f]{8,})\.\w+"
)


def sealed(content: bytes) -> bytes:
    """Return content with its checksum in place of its first `BLANK`."""
    return content.replace(BLANK.encode(), _MARK + digest(content).encode(), 1)


def is_as_named(key: str, content: bytes) -> bool | None:
    """Return whether a key is the hash of this content, or None if such keys are no hashes."""
    if key.startswith("originals/"):
        return key == f"originals/{hashlib.sha256(content).hexdigest()}"
    named = _NAMED_BY_DIGEST.fullmatch(key)
    return digest(content).startswith(named[1]) if named else None


def is_intact(key: str, content: bytes) -> bool:
    """Return whether content fits its key or its seal. What a repair rebuilt has only a seal."""
    if as_named := is_as_named(key, content):
        return True
    if (at := content.find(_MARK)) < 0:
        return as_named is None and bool(content)
    return content == sealed(content[:at] + BLANK.encode() + content[at + len(BLANK) :])
