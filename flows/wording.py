"""Messages as someone at a form should read them: of fields and files, not of flags and paths."""

import os
import posixpath
from collections.abc import Collection

from rockcore.common.advice import COPY_IS_KEPT
from rockcore.common.errors import BadInput, RockcoreError, Unknown, worded
from rockcore.common.formatting import listed
from rockcore.common.wording import Option
from rockcore.store.objects import Store

_MOST_CHOICES = 60
# The options of the home page's form for a file that waits. Two of them are choices of one field.
ANSWER_FIELDS = ("replace", "add", "table", "units")
_CHOICES = {"replace": "replace them", "add": "add to them"}


def for_form(
    message: RockcoreError | str,
    fields: Collection[str] = (),
    folder: str = "",
    path: str = "",
) -> str:
    """Word an error, a note or a reason for a form or a page.

    Parameters
    ----------
    message : RockcoreError or str
        What to word.
    fields : collection of str
        The options that the form has fields for. No other is offered.
    folder : str, optional
        A place on the server, such as the store, which is taken off the front of paths.
    path : str, optional
        Where in that folder the form's files lie. They are named from there.

    Examples
    --------
    >>> from rockcore.common.wording import Sentence
    >>> error = BadInput("It has two tables.", Sentence("Give {}.", Option("table", "cores")))
    >>> for_form(error, ["table"])
    'It has two tables. Give “cores” in the field “table”.'
    >>> for_form(error)
    'It has two tables.'
    """
    if COPY_IS_KEPT in str(message):
        fields = ANSWER_FIELDS

    def as_field(option: Option) -> str | None:
        if option.name not in fields:
            return None
        if fields == ANSWER_FIELDS and option.name in _CHOICES:
            return f"“{_CHOICES[option.name]}”"
        field = f"the field “{option.name}”"
        return f"“{'; '.join(option.typed())}” in {field}" if option.typed() else field

    lines = []
    for line in worded(message, as_field).split("\n"):
        question, is_kept, _command = line.partition(COPY_IS_KEPT)
        lines.append(f"{question}Answer this on the site's home page." if is_kept else line)
    text = "\n".join(lines)
    if isinstance(message, Unknown) and message.known and "Choose from" not in text:
        text += f" Choose from: {listed(message.known, _MOST_CHOICES)}."
    return _without_folders(text, folder, path) if folder else text


def _without_folders(text: str, folder: str, path: str) -> str:
    separator = "/" if "://" in folder else os.sep
    key = _key(folder, path)
    for inner in (key, posixpath.dirname(key), ""):
        text = text.replace(separator.join([folder, *filter(None, inner.split("/")), ""]), "")
    return text.replace(f"store {folder}", "store")


def _key(folder: str, path: str) -> str:
    """Return a path from the top of a folder. It may start with `./`, or with the folder itself."""
    top = folder.replace("\\", "/") + "/"
    return posixpath.normpath(path.replace("\\", "/").removeprefix(top))


def path_in(store: Store, path: str, field: str = "path") -> str:
    """Return where the path in a form's `field` lies, or refuse it and list the files there."""
    key = _key(store.url, path)
    try:
        if store.exists(key) or store.names(key):
            return store.where(key)
    except BadInput:
        raise BadInput(
            f"The field “{field}” names {path!r}, but a form reads only files inside the store, "
            "such as uploads/week-12. Put the file there, or send it on the site's pages."
        ) from None
    for place in filter(None, [posixpath.dirname(key), "uploads", "inbox"]):
        if names := store.names(place):
            choices = listed((f"{place}/{name}" for name in names), _MOST_CHOICES)
            raise BadInput(
                f"The field “{field}” names {key!r}, which is not there. There are: {choices}."
            )
    raise BadInput(
        f"The field “{field}” names {key!r}, which is not in the store. Put the file under "
        "uploads/ there, or send it on the site's pages."
    )
