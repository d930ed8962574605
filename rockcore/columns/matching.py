"""Finding the columns that a user or a model means among a table's headings."""

from collections.abc import Iterable, Sequence
from itertools import product

import pandas as pd

from rockcore.columns.catalogue import common_names, synonym
from rockcore.columns.headings import REPEAT, bare, convertible, differing_units, loose
from rockcore.columns.units import convert
from rockcore.errors import BadInput, Unknown, unknown


def find_column(name: str, columns: Iterable[str]) -> str:
    """The column that a user means, whatever its case, spacing and unit.

    Examples
    --------
    >>> find_column("ucs", ["Hole", "UCS (MPa)"])
    'UCS (MPa)'
    """
    columns = list(columns)
    if name in columns:
        return name
    found = [each for each in columns if loose(each) == loose(name)]
    # Under a heading that spans a mean and a deviation, the heading alone means the mean.
    for suffix in ("", "μ", "mean"):
        found = found or [each for each in columns if bare(each) == bare(name) + suffix]
    found = found or [each for each in columns if synonym(each) == synonym(name)]
    if len(found) > 1:
        raise BadInput(f"{name!r} could be {' or '.join(map(repr, found))}. Give the full name.")
    if not found:
        raise unknown("column", name, columns)
    return found[0]


def find_columns(names: Iterable[str], columns: Iterable[str]) -> list[str]:
    """The columns that a list means, though it may have been split at a heading's own commas.

    Examples
    --------
    >>> find_columns(["anfo", "kg", "date"], ["anfo,kg", "Date"])
    ['anfo,kg', 'Date']
    """
    columns = list(columns)
    found, missing = [], []
    for name in rejoined(names, columns):
        try:
            found.append(find_column(name, columns))
        except Unknown:
            missing.append(name)
    if missing:
        raise unknown("column", missing[0], columns, missing[1:])
    return found


def rejoined(pieces: Iterable[str], texts: Iterable[str]) -> list[str]:
    """The pieces, with any run of them that spells one of the texts joined at its commas."""
    with_commas = {tuple(map(loose, text.split(","))): text for text in texts if "," in text}
    most = max(map(len, with_commas), default=0)
    rest, joined = list(pieces), []
    while rest:
        runs = (tuple(map(loose, rest[:count])) for count in range(most, 1, -1))
        run = next((each for each in runs if each in with_commas), None)
        joined.append(with_commas[run] if run else rest[0])
        rest = rest[len(run) if run else 1 :]
    return joined


def align_columns(
    frame: pd.DataFrame, wanted: Sequence[str], source: str, required: bool = True
) -> pd.DataFrame:
    """Rename and convert a frame's columns to the `wanted` ones.

    Parameters
    ----------
    source
        What to call the frame in messages.
    required
        If true, give the wanted columns alone, in order, and refuse a frame that lacks one. If
        false, give all the frame's columns, with those that match renamed.
    """
    given = frame.columns.tolist()
    if given == list(wanted):
        return frame
    if len(set(given)) < len(given):
        twice = next(each for each in given if given.count(each) > 1)
        raise BadInput(f"{source} has two columns {twice!r}. Rename or drop one.")
    labels = {str(label): label for label in given}
    found = {
        name: labels[own] for name, own in match_headings(labels, wanted, source, required).items()
    }
    renamed = {own: name for name, own in found.items() if own != name}
    if required:
        frame = frame[[found[name] for name in wanted]]
    if renamed:
        frame = frame.rename(columns=renamed)
    for own, name in renamed.items():
        if units := differing_units(str(own), name):
            try:
                frame[name] = convert(frame[name].astype(float), *units)
            except (TypeError, ValueError) as error:
                raise BadInput(f"{source}, column {own!r}: expected numbers ({error}).") from error
    return frame


def matching_headings(headings: Iterable[str], wanted: Sequence[str]) -> dict[str, str]:
    """The heading for each of the wanted columns that has one."""
    found = match_headings(map(str, headings), wanted, "", required=False)
    return {name: found[name] for name in wanted if name in found}


def match_headings(
    headings: Iterable[str], wanted: Sequence[str], source: str, required: bool
) -> dict[str, str]:
    """The heading for each wanted name. The closest matches are made first, and each only once."""
    given = dict.fromkeys(headings)
    found = {name: name for name in wanted if name in given}
    free = [heading for heading in given if heading not in found]
    for key in (loose, bare, None, synonym) if required else (loose, bare, synonym):
        for name in [name for name in wanted if name not in found] if free else ():
            alike = [own for own in free if key(own) == key(name)] if key else None
            alike = common_names(name, free) if alike is None else alike
            fitting = [own for own in alike if key is loose or convertible(own, name)]
            if len(fitting) == 1 or (fitting and key is None):
                found[name] = fitting[0]
                free.remove(fitting[0])
            elif required and fitting:
                raise _twice(source, name, fitting)
    if required and (missing := [name for name in wanted if name not in found]):
        raise _missing(source, missing, free or list(given))
    for name in wanted if required else ():
        if (again := f"{found[name]}{REPEAT}2") in free:
            raise _twice(source, name, [found[name], again])
    return found


def _twice(source: str, name: str, headings: list[str]) -> BadInput:
    either = " or ".join(map(repr, headings))
    return BadInput(f"{source}: the input {name!r} could be {either}. Rename or drop one.")


def _missing(source: str, names: list[str], headings: list[str]) -> BadInput:
    for name, own in product(names, headings):
        if bare(own) == bare(name) and not convertible(own, name):
            return BadInput(
                f"{source}, column {own!r}: its unit does not convert to that of the input "
                f"{name!r}. Correct the heading."
            )
    error = unknown("column", names[0], headings, names[1:])
    error.args = (f"{source} lacks an input of the model. {error}",)
    return error
