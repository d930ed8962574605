"""New rows under the names and in the units that a model was trained on."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import BinaryIO

import numpy as np
import pandas as pd

from rockcore.columns.matching import differing_units, match_headings
from rockcore.columns.units import convert, split_unit
from rockcore.errors import BadInput
from rockcore.read.tabular.cells import Column
from rockcore.read.tabular.dates import DATE_NAME
from rockcore.read.tabular.detect import read_grids
from rockcore.read.tabular.fill_down import Ditto
from rockcore.read.tabular.grid import Grid, set_aside
from rockcore.read.tabular.header import UNNAMED
from rockcore.read.tabular.numbers import decimal_mark
from rockcore.read.tabular.table import aside_note, misfit, no_data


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
        found = match_headings(grid.names, [*numeric, *text], name, required=True)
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
    if len(column.not_plain()) and DATE_NAME.search(wanted) and not split_unit(wanted)[1]:
        values = column.dates()
    if len(column.not_plain()):
        raise BadInput(
            f"{column.at(column.not_plain()[0])} is not a plain number. "
            "Correct it, or leave the cell empty if nothing was measured."
        )
    units = differing_units(column.name, wanted)
    return convert(values, *units) if units else values
