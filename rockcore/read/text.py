"""Bytes to text."""

import re
from collections.abc import Iterable

from rockcore.common.errors import BadInput

_UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_EAST_ASIAN = ("gb18030", "big5hkscs", "cp932", "cp949")
_WINDOWS = ("cp874", *(f"cp{page}" for page in range(1250, 1258)))
# Windows saves text in one set of code pages, and the names in a zip in another.
_OF_FILES = (*_UNICODE, *_WINDOWS, *_EAST_ASIAN, "latin-1", "koi8-r")
_OF_ZIP_NAMES = ("utf-8", "cp850", "cp852", "cp857", "cp866", *_EAST_ASIAN)
_WORD = re.compile(rb"[@-\xff]+")
# Without a few English words, the lone ³ of g/cm³ is as likely to be a Polish ł.
# With many, they outweigh the header of a short Turkish file.
_ENGLISH = b"the depth of"


def decode(content: bytes, name: str = "The file", encoding: str = "") -> str:
    """Read text without its byte-order mark, or refuse it by `name`."""
    try:
        return content.decode(encoding or encoding_of(content)).removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise BadInput(f"{name} is not text in one encoding. Save it as UTF-8.") from None


def encoding_of(content: bytes) -> str:
    """The likeliest encoding of a file's text."""
    if b"\0" in content[:4096].rstrip(b"\0"):  # UTF-16 cannot be cut into words
        return _detect(content, _OF_FILES)
    if content.isascii():
        return "ascii"
    # chardet's models are of prose, not of tables, so it is shown each word once and no numbers.
    words = dict.fromkeys(_WORD.findall(content))
    return _detect(b"\n".join([_ENGLISH, *words, b""]), _OF_FILES)


def encoding_of_zip_names(names: Iterable[bytes]) -> str:
    """The likeliest encoding of the names in one zip."""
    return _detect(b" ".join(names), _OF_ZIP_NAMES)


def _detect(sample: bytes, encodings: tuple[str, ...]) -> str:
    import chardet  # slow to load, and most files are ASCII

    found = chardet.detect(
        sample,
        max_bytes=len(sample),
        include_encodings=encodings,
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"
