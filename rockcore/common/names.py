"""Names of studies and tables, which are also folders in the store."""

import hashlib
import json
import re
from typing import Any

from rockcore.common.errors import BadInput

_LONGEST = 60


def is_name(text: str) -> bool:
    """Return whether a text can name a study or a table."""
    return bool(re.fullmatch(rf"\w([\w .-]{{0,{_LONGEST - 2}}}\w)?", text))


def checked_name(name: str, what: str) -> str:
    """Return a name, or raise `BadInput` with one that would do."""
    if not is_name(name):
        raise BadInput(
            f"{name!r} cannot name a {what}: use up to {_LONGEST} letters, digits, dots, dashes "
            f"and underscores, such as {as_name(name)!r}."
        )
    return name


def as_name(text: str) -> str:
    """Return the name that is nearest to a text."""
    return re.sub(r"[^\w.-]+", "_", text)[:_LONGEST].strip("_.-") or "unnamed"


def digest(*parts: Any) -> str:
    """Return a short key for JSON values or bytes."""
    total = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        total.update(len(content).to_bytes(8) + content)
    return total.hexdigest()[:24]
