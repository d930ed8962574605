"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class RockcoreError(Exception):
    """A failure whose message says all there is to say, so no traceback is shown."""


class BadInput(RockcoreError, ValueError):
    """The user's file, option or name is at fault: never retried, and exit code 2."""


class Damaged(RockcoreError):
    """An object of the store is lost or altered: never retried, and exit code 1."""

    key = fault = ""


class Unknown(BadInput):
    """A name that is none of the `known` ones."""

    known: tuple[str, ...] = ()


def unknown(what: str, name: str, known: Iterable[str], others: Iterable[str] = ()) -> Unknown:
    """Refuse a name, suggesting the nearest known one or else listing them.

    `others` are further names that are not known either, so that all can be mended at once.
    """
    names = {str(candidate).casefold(): str(candidate) for candidate in known}
    wanted = name.casefold()
    nearest = get_close_matches(wanted, names, n=1) or [key for key in names if wanted in key]
    if nearest:
        hint = f"Did you mean {names[nearest[0]]!r}?"
    elif names:
        hint = f"Choose from: {', '.join(list(names.values())[:40])}."
    else:
        hint = "There are none yet."
    if also := ", ".join(map(repr, list(others)[:40])):
        hint += f" Also missing: {also}."
    error = Unknown(f"There is no {what} {name!r}. {hint}")
    error.known = tuple(names.values())
    return error
