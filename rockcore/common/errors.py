"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from rockcore.common import advice
from rockcore.common.wording import FrontEnd, Sentence, as_flag, as_parameter


class RockcoreError(Exception):
    """A failure whose message says all there is to say, so no traceback is shown.

    Its arguments are the message's parts: what is wrong, and then any remedies. A part that names
    an option is a `Sentence`. `str` gives the command's words, or Python's after `in_python`.
    """

    is_in_python = False

    def __str__(self) -> str:
        return worded(self, as_parameter if self.is_in_python else as_flag)


class BadInput(RockcoreError, ValueError):
    """The user's file, option or name is at fault: never retried, and exit code 2."""


class Damaged(RockcoreError):
    """An object of the store is lost or altered: never retried, and exit code 1."""

    key = fault = ""


class Unknown(BadInput):
    """A name that is none of the `known` ones."""

    known: tuple[str, ...] = ()


def worded(message: Exception | str, front_end: FrontEnd) -> str:
    """Return an error, a note or a reason for a front end, without the remedies that it lacks."""
    texts: list[str] = []
    for given in message.args if isinstance(message, RockcoreError) else [message]:
        text = ""
        for part in [given] if isinstance(given, Sentence) else advice.split(str(given)):
            if isinstance(part, str):
                text += part
            elif all(map(front_end, part.options)) or not (text or texts):
                text += part.worded(front_end)
            else:
                text = text.removesuffix(" ")
        texts.append(text)
    return " ".join(filter(None, texts))


@contextmanager
def in_python() -> Iterator[None]:
    """Decorate a function that users call, so that its errors name parameters and not flags."""
    try:
        yield
    except RockcoreError as error:
        error.is_in_python = True
        raise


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
