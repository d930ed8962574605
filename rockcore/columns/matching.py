"""Finding the columns that a user or a model means among those of a table."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product

import pandas as pd

from rockcore.columns.catalogue import common_names, meanings_by_name, synonym
from rockcore.columns.names import REPEAT, bare, convertible, differing_units, loose
from rockcore.columns.units import convert
from rockcore.common.errors import BadInput, Unknown, unknown
from rockcore.common.formatting import listed
from rockcore.common.wording import Option, Sentence

_NAME_A_TABLE = Sentence("Name one with {}.", Option("table"))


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
    found = [column for column in columns if loose(column) == loose(name)]
    # Under a name that spans a mean and a deviation, that name alone means the mean.
    for suffix in ("", "μ", "mean"):
        found = found or [column for column in columns if bare(column) == bare(name) + suffix]
    found = found or [column for column in columns if synonym(column) == synonym(name)]
    # A built-in table has its own name for what a file calls `Charge (kg)`.
    found = found or [column for column in columns if common_names(column, [name])]
    if len(found) > 1:
        raise BadInput(f"{name!r} could be {' or '.join(map(repr, found))}. Give the full name.")
    if not found:
        raise unknown("column", name, columns)
    return found[0]


def find_columns(names: Iterable[str], columns: Iterable[str]) -> list[str]:
    """Return `find_column` of each name, even if a name was split at its own commas.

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


def tables_with(name: str, columns: Mapping[str, Sequence[str]]) -> list[str]:
    """List the tables that have a column which a user may mean, given each table's `columns`."""

    def has(table: str) -> bool:
        try:
            return bool(find_column(name, columns[table]))
        except BadInput:
            return False

    return list(filter(has, columns))


def the_table_with(name: str, columns: Mapping[str, Sequence[str]]) -> str:
    """Return the one table that `tables_with` lists. Raises BadInput for none, or several."""
    if not (having := tables_with(name, columns)):
        # This says what is near the name, or which columns it could be.
        find_column(name, dict.fromkeys(chain.from_iterable(columns.values())))
        raise BadInput(f"No table has {name!r}.", _NAME_A_TABLE)
    if len(having) > 1:
        raise BadInput(f"Several tables have {name!r}: {listed(having)}.", _NAME_A_TABLE)
    return having[0]


def rejoined(pieces: Iterable[str], texts: Iterable[str]) -> list[str]:
    """Undo a split at commas, wherever neighbouring `pieces` spell one of the `texts`."""
    with_commas = {tuple(map(loose, text.split(","))): text for text in texts if "," in text}
    most = max(map(len, with_commas), default=0)
    rest, joined = list(pieces), []
    while rest:
        runs = (tuple(map(loose, rest[:count])) for count in range(most, 1, -1))
        run = next((run for run in runs if run in with_commas), None)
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
    originals = frame.columns.tolist()
    if originals == list(wanted):
        return frame
    if len(set(originals)) < len(originals):
        twice = next(column for column in originals if originals.count(column) > 1)
        raise BadInput(f"{source} has two columns {twice!r}. Rename or drop one.")
    labels = {str(label): label for label in originals}
    found = {
        name: labels[column]
        for name, column in match_names(labels, wanted, source, required).items()
    }
    renamed = {column: name for name, column in found.items() if column != name}
    if required:
        frame = frame[[found[name] for name in wanted]]
    if renamed:
        frame = frame.rename(columns=renamed)
    for original, name in renamed.items():
        if units := differing_units(str(original), name):
            try:
                frame[name] = convert(frame[name].astype(float), *units)
            except (TypeError, ValueError) as error:
                raise BadInput(
                    f"{source}, column {original!r}: expected numbers ({error})."
                ) from error
    return frame


def matching_names(
    column_names: Iterable[str], wanted: Sequence[str], by_common_names: bool = False
) -> dict[str, str]:
    """For each of the wanted columns that is among `column_names`, its name there.

    With `by_common_names`, a built-in column is also found under any name that ingest takes for it.
    """
    found = match_names(map(str, column_names), wanted, "", False, by_common_names)
    return {name: found[name] for name in wanted if name in found}


def match_names(
    column_names: Iterable[str],
    wanted: Sequence[str],
    source: str,
    required: bool,
    by_common_names: bool = False,
) -> dict[str, str]:
    """Return the table's column for each wanted name. The closest matches are made first."""
    unclaimed = dict.fromkeys(column_names)
    found = {name: name for name in wanted if name in unclaimed}
    free = [column for column in unclaimed if column not in found]
    for key in (
        (loose, bare, None, synonym) if required or by_common_names else (loose, bare, synonym)
    ):
        for name in [name for name in wanted if name not in found] if free else ():
            alike = [column for column in free if key(column) == key(name)] if key else None
            alike = common_names(name, free) if alike is None else alike
            fitting = [column for column in alike if key is loose or convertible(column, name)]
            if len(fitting) == 1 or (fitting and key is None):
                found[name] = fitting[0]
                free.remove(fitting[0])
            elif required and fitting:
                raise _twice(source, name, fitting)
    if required and len(found) < len(wanted):
        found |= _places_of_readings(free, wanted, found)
    if required and (missing := [name for name in wanted if name not in found]):
        raise _missing(source, missing, free or list(unclaimed))
    for name in wanted if required else ():
        if (again := f"{found[name]}{REPEAT}2") in free:
            raise _twice(source, name, [found[name], again])
    return found


def _places_of_readings(
    free: list[str], wanted: Sequence[str], found: Mapping[str, str]
) -> dict[str, str]:
    """Match a seismograph and its distance by their meaning, as `House` is to `Monitor`."""
    ours, theirs = (meanings_by_name([*names, "PPV"]) for names in (wanted, free))  # for company
    places = {"seismograph", "blast_distance_m"}
    named = {column.quantity for column in ours.values()}
    if len(named & {*places, "charge_per_delay_kg"}) < 2:  # a distance alone may be to anything
        return {}
    return {
        name: column
        for name, column in product(wanted, free)
        if name not in found and ours[name].quantity == theirs[column].quantity in places
    }


def _twice(source: str, name: str, column_names: list[str]) -> BadInput:
    either = " or ".join(map(repr, column_names))
    return BadInput(f"{source}: the input {name!r} could be {either}. Rename or drop one.")


def _missing(source: str, names: list[str], column_names: list[str]) -> BadInput:
    for name, column in product(names, column_names):
        if bare(column) == bare(name) and not convertible(column, name):
            return BadInput(
                f"{source}, column {column!r}: its unit does not convert to that of the input "
                f"{name!r}. Correct the column's name."
            )
    error = unknown("column", names[0], column_names, names[1:])
    error.args = (f"{source} lacks an input of the model. {error}",)
    return error
