"""Bytes to text."""

from charset_normalizer import from_bytes

from rockcore.errors import BadInput

# With every code page to choose from, a lone degree sign is taken for Cyrillic or Chinese.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]


def decode(content: bytes) -> str:
    """Read UTF-8, UTF-16 or Windows-1252 text, without its byte-order mark."""
    best = from_bytes(
        content, steps=2, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False
    ).best()
    if best is None:
        raise BadInput("The file is not text. Save it as UTF-8.")
    return str(best)
