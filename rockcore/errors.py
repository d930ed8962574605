"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class RockcoreError(Exception):
    """A failure whose message says all there is to say, so no traceback is shown."""


class BadInput(RockcoreError, ValueError):
    """The user's file, option or name is at fault: never retried, and exit code 2."""


def unknown(what: str, name: str, known: Iterable[str]) -> BadInput:
    """Refuse a name, suggesting the nearest known one or else listing them."""
    names = {str(candidate).casefold(): str(candidate) for candidate in known}
    wanted = name.casefold()
    nearest = get_close_matches(wanted, names, n=1) or [each for each in names if wanted in each]
    if nearest:
        hint = f"Did you mean {names[nearest[0]]!r}?"
    elif names:
        hint = f"Choose from: {', '.join(list(names.values())[:40])}."
    else:
        hint = "There are none yet."
    return BadInput(f"There is no {what} {name!r}. {hint}")
