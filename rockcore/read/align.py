"""New rows under the names and in the units that a model was trained on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import BinaryIO

import numpy as np
import pandas as pd

from rockcore.errors import BadInput, unknown
from rockcore.read.cells import Column
from rockcore.read.dates import DATE_NAME
from rockcore.read.ditto import Ditto
from rockcore.read.files import read_grids
from rockcore.read.grid import Grid, set_aside
from rockcore.read.header import REPEAT, UNNAMED
from rockcore.read.names import bare, common_names, convertible, loose, synonym
from rockcore.read.numbers import decimal_mark
from rockcore.read.table import aside_note, misfit, no_data
from rockcore.read.units import convert, split_unit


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
    found = {name: labels[own] for name, own in _match(labels, wanted, source, required).items()}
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
    found = _match(map(str, headings), wanted, "", required=False)
    return {name: found[name] for name in wanted if name in found}


def read_for_prediction(
    name: str,
    file: BinaryIO,
    numeric: Sequence[str],
    text: Sequence[str],
    sheet: str | None = None,
    notes: list[str] | None = None,
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Read a file a part at a time, with a row for each of its rows of data.

    Parameters
    ----------
    notes
        Is given a sentence for whatever was passed over, such as a footnote or another sheet.

    Yields
    ------
    own
        The file's columns. Those of CSV and Excel files are text, as it was written.
    inputs
        The `numeric` and `text` inputs, in the model's names and units.
    """
    rows, mark, told = 0, None, [] if notes is None else notes
    ditto = Ditto()
    for grid, following in pairwise(chain(read_grids(name, file, sheet), [None])):
        assert grid is not None
        found = _match(grid.names, [*numeric, *text], name, required=True)
        _keep_data(name, grid, found, numeric, last=following is None)
        ditto.fill(name, grid)
        told += grid.notes
        if not len(grid.lines):
            continue
        mark = mark if rows and mark == "," else decimal_mark(grid.columns)
        cells = dict(zip(grid.names, grid.columns, strict=True))
        columns = {key: Column(name, own, cells[own], grid.lines) for key, own in found.items()}
        inputs = {key: _numbers(columns[key], key, mark) for key in numeric}
        inputs |= {key: columns[key].text() for key in text}
        told += [note for column in columns.values() for note in column.notes]
        own = {
            heading: each.to_pandas()
            for heading, each in cells.items()
            if rows or following or each.null_count < len(each) or UNNAMED not in heading
        }
        yield pd.DataFrame(own), pd.DataFrame(inputs, pd.RangeIndex(len(grid.lines)))
        rows += len(grid.lines)
    if not rows:
        raise no_data(name)


def _keep_data(
    name: str, grid: Grid, found: dict[str, str], numeric: Sequence[str], last: bool
) -> None:
    """Leave out what is no row of data; a row with an id and no inputs is one."""
    if grid.misfits:
        raise misfit(name, grid.misfits[0])
    if grid.format == "parquet":
        return
    if aside := set_aside(grid, labels=set(grid.names) - {found[key] for key in numeric}):
        grid.notes.append(aside_note(name, aside))
    keep = grid.filled() > 0
    # In a file of inputs alone, ",," is a row of gaps, unless it is a run left below the data.
    if len(grid.names) == len(found):
        end = np.flatnonzero(keep).max(initial=-1) + 1
        keep[: end if last and len(keep) - end > 1 else None] = True
    grid.keep(keep)


def _numbers(column: Column, wanted: str, mark: str | None) -> np.ndarray:
    values = column.numbers(mark, split_unit(column.name)[1] or split_unit(wanted)[1])
    if len(column.unread) and DATE_NAME.search(wanted) and not split_unit(wanted)[1]:
        values = column.dates()
    if len(column.unread):
        raise BadInput(
            f"{column.at(column.unread[0])} is not a plain number. "
            "Correct it, or leave the cell empty if nothing was measured."
        )
    units = differing_units(column.name, wanted)
    return convert(values, *units) if units else values


def differing_units(own: str, wanted: str) -> tuple[str, str] | None:
    """The units to convert between, if the headings give two that differ."""
    given, unit = split_unit(own)[1], split_unit(wanted)[1]
    return (
        (given, unit) if given and unit and given != unit and loose(own) != loose(wanted) else None
    )


def _match(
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
    for name in wanted if required else ():
        if name not in found:
            raise _missing(source, name, free or list(given))
        if (again := f"{found[name]}{REPEAT}2") in free:
            raise _twice(source, name, [found[name], again])
    return found


def _twice(source: str, name: str, headings: list[str]) -> BadInput:
    either = " or ".join(map(repr, headings))
    return BadInput(f"{source}: the input {name!r} could be {either}. Rename or drop one.")


def _missing(source: str, name: str, headings: list[str]) -> BadInput:
    for own in headings:
        if bare(own) == bare(name) and not convertible(own, name):
            return BadInput(
                f"{source}, column {own!r}: its unit does not convert to that of the input "
                f"{name!r}. Correct the heading."
            )
    return BadInput(f"{source} lacks an input of the model. {unknown('column', name, headings)}")
