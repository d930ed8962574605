"""Errors as someone at a form should read them: of fields and files, not of options and paths."""

import re
from collections.abc import Collection

from rockcore.common.errors import BadInput, Unknown
from rockcore.common.formatting import listed
from rockcore.store.objects import Store

_MOST_CHOICES = 60
_OPTION = re.compile(r"(?<![\w'\"-])--([a-z]+)\b(?![-'\"])")
_FIELD_OF_OPTION = {"unit": "units", "filter": "site"}
_COMMAND = re.compile(r" A copy is kept, .*")
# The folder that keeps one upload apart from the others means nothing to its sender.
_UPLOAD = re.compile(r"uploads[/\\][0-9a-f]{24}[/\\]")


def for_form(error: Exception | str, fields: Collection[str] = (), folder: str = "") -> str:
    """Reword an error for a form.

    Parameters
    ----------
    error : Exception or str
        The error, or its message.
    fields : collection of str
        The form's fields. An option of one of these names is called a field.
    folder : str, optional
        A place on the server, which is taken off the front of paths.

    Examples
    --------
    >>> for_form("/srv/store/a.csv has two tables. Choose with --table.", ["table"], "/srv/store")
    'a.csv has two tables. Choose with the field “table”.'
    """
    message = str(error)
    if isinstance(error, Unknown) and error.known and "Choose from" not in message:
        message += f" Choose from: {listed(error.known, _MOST_CHOICES)}."
    message = _COMMAND.sub(" Answer this on the site's home page.", message)
    if folder:
        message = re.sub(rf"{re.escape(folder)}[/\\]| {re.escape(folder)}\b(?![/\\])", "", message)

    def as_field(option: re.Match[str]) -> str:
        field = _FIELD_OF_OPTION.get(option[1], option[1])
        return f"the field “{field}”" if field in fields else f"the command's option “{option[1]}”"

    return _OPTION.sub(as_field, _UPLOAD.sub("", message))


def path_in(store: Store, path: str) -> str:
    """Return where a form's `path` lies, or refuse it and list the files that are there."""
    path = path.replace("\\", "/").rstrip("/")
    if store.exists(path) or store.names(path):
        return store.where(path)
    folder = path.rpartition("/")[0]
    for place in ([folder] if folder else []) + ["uploads", "inbox"]:
        if names := store.names(place):
            choices = listed((f"{place}/{name}" for name in names), _MOST_CHOICES)
            raise BadInput(
                f"The field “path” names {path!r}, which is not there. There are: {choices}."
            )
    raise BadInput(
        f"The field “path” names {path!r}, which is not in the store. Put the file under uploads/ "
        "there, or send it on the site's pages."
    )
