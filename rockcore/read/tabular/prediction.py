"""New rows under the names and in the units that a model was trained on."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rockcore.columns.catalogue import meaning
from rockcore.columns.fillers import filler_mask
from rockcore.columns.matching import match_names
from rockcore.columns.names import differing_units
from rockcore.columns.quantities import Kind
from rockcore.columns.units import convert, split_unit
from rockcore.common.arrays import Mask
from rockcore.common.errors import BadInput
from rockcore.read.tabular.cells import Column
from rockcore.read.tabular.chainages import lines_named
from rockcore.read.tabular.conventions import NO_CONVENTIONS, Conventions
from rockcore.read.tabular.detect import read_grids
from rockcore.read.tabular.grid import Grid
from rockcore.read.tabular.header import UNNAMED
from rockcore.read.tabular.layout import SUMMARY, Layout
from rockcore.read.tabular.numbers import matches
from rockcore.read.tabular.table import no_data_error, ragged_error, rejected_note


def read_for_prediction(
    name: str,
    file: BinaryIO,
    numeric: Sequence[str],
    text: Sequence[str],
    sheet: str | None = None,
    notes: list[str] | None = None,
    conventions: Conventions = NO_CONVENTIONS,
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Read a file a part at a time, with a row for each row given.

    So that results can be pasted back beside the file, an empty row, a subheading or a total keeps
    its place. Only footnotes and runs of empty rows below the table are left out.

    Parameters
    ----------
    name : str
        The file's name, for messages.
    file : binary file
        A CSV, Excel, Parquet or LAS file.
    numeric, text : sequence of str
        The model's inputs of each kind.
    sheet : str, optional
        The sheet of a workbook.
    notes : list of str, optional
        Is given a sentence for whatever was passed over, such as a footnote or another sheet.
    conventions : Conventions, optional
        Those of the study's table.

    Yields
    ------
    as_given : pandas.DataFrame
        The file's columns. Those of CSV and Excel files are text, as it was written.
    inputs : pandas.DataFrame
        The inputs, in the model's names and units; and any of the table's columns of dates.
    """
    notes = [] if notes is None else notes
    layout, count = Layout(), 0
    for grid, following in pairwise(chain(read_grids(name, file, sheet), [None])):
        assert grid is not None
        lines = _lines(grid, text)
        wanted = [key for key in (*numeric, *text) if key not in lines]
        column_names = match_names(grid.names, wanted, name, required=True)
        if grid.ragged:
            raise ragged_error(name, grid.ragged[0])
        reasons = layout.resolve(grid, set(grid.names) - {column_names[key] for key in numeric})
        if following is None and not grid.is_typed:
            _drop_footer(grid, reasons)
        notes += grid.notes
        if not len(grid.lines):
            continue
        dated = {
            key: column_name for column_name, key in conventions.columns_of(grid.names).items()
        }
        columns = _input_columns(grid, dated | column_names, numeric, reasons)
        inputs = {
            key: _numbers(columns[key], key, layout.mark, conventions)
            for key in dict.fromkeys([*numeric, *dated])
        }
        inputs |= {key: columns[key].text() for key in text if key not in lines}
        inputs |= {key: names[: len(grid.lines)] for key, names in lines.items()}
        notes += [note for column in columns.values() for note in column.notes]
        is_whole_file = not count and following is None
        as_given = {
            column_name: cells.to_pandas()
            for column_name, cells in zip(grid.names, grid.columns, strict=True)
            if not (is_whole_file and UNNAMED in column_name and cells.null_count == len(cells))
        }
        yield pd.DataFrame(as_given), pd.DataFrame(inputs, pd.RangeIndex(len(grid.lines)))
        count += len(grid.lines)
    if not count:
        raise no_data_error(name)


def _lines(grid: Grid, text: Sequence[str]) -> dict[str, pd.Series]:
    """Return the input that a file gives in the prefixes of its chainages, if there is one."""
    return {
        key: names
        for column_name, cells in zip(grid.names, grid.columns, strict=True)
        for key, names in lines_named(cells, column_name, grid.names).items()
        if key in text
    }


def _drop_footer(grid: Grid, reasons: dict[int, str]) -> None:
    """Drop what lies below the last row with data, unless that is a single empty row."""
    has_data = grid.filled() > 0
    has_data[[row for row, reason in reasons.items() if reason != SUMMARY]] = False
    end = np.flatnonzero(has_data).max(initial=-1) + 1
    footnotes = {row: reasons.pop(row) for row in list(reasons) if row >= end}
    if footnotes:
        grid.notes.append(rejected_note(grid.source, grid.rejected(footnotes)))
    if footnotes or len(has_data) - end > 1:
        grid.keep(np.arange(len(has_data)) < end)


def _input_columns(
    grid: Grid, column_names: dict[str, str], numeric: Sequence[str], reasons: dict[int, str]
) -> dict[str, Column]:
    """Return each input's cells, without the words of rows that are no data."""
    columns = {}
    for key, column_name in column_names.items():
        cells = grid.columns[grid.names.index(column_name)]
        if reasons:
            is_blanked: Mask = np.zeros(len(cells), bool)
            is_blanked[[row for row, reason in reasons.items() if reason != SUMMARY]] = True
            if key in numeric:
                is_blanked[list(reasons)] |= matches(cells.take(list(reasons)), r"(?s)\s*\pL.*")
            cells = pc.if_else(is_blanked, None, cells)
        columns[key] = Column(grid.source, column_name, cells, grid.lines)
    return columns


def _numbers(column: Column, wanted: str, mark: str | None, conventions: Conventions) -> np.ndarray:
    """Return a column as the input `wanted`, refusing a cell that is no plain number."""
    column.convention, own_unit = conventions.of_dates(wanted), split_unit(column.name)[1]
    column.table_digits = conventions.chainage_digits
    if wanted in conventions.last_dates:
        return column.dates_to_predict()
    values = column.numbers(mark, own_unit or split_unit(wanted)[1])
    if len(column.unread) and meaning(wanted).kind == Kind.DATE and not split_unit(wanted)[1]:
        values = column.dates_to_predict()
    if len(rows := column.not_plain()):
        raise BadInput(
            f"{column.at(rows[0])} is not a plain number. "
            "Correct it, or leave the cell empty if nothing was measured."
        )
    if values.dtype.kind == "f":
        fillers = filler_mask(column.name if own_unit else wanted, values)
        column.note_fillers(values, fillers)
        values = np.where(fillers, np.nan, values) if fillers.any() else values
    units = differing_units(column.name, wanted)
    return convert(values, *units) if units else values
