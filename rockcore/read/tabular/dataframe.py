"""Reading the numbers and dates that a DataFrame holds as text, by the rules for files."""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from rockcore.columns.matching import align_columns, matching_names
from rockcore.columns.names import bare
from rockcore.columns.units import split_unit
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.frames import cut_into_runs
from rockcore.read.tabular.cells import Column
from rockcore.read.tabular.chainages import is_chainage, lines_named
from rockcore.read.tabular.conventions import NO_CONVENTIONS, Conventions, last_dates
from rockcore.read.tabular.dates import DateConvention
from rockcore.read.tabular.numbers import decimal_mark

_MOST_CODES = 10  # with no more distinct values, numbers kept as text are meant as classes


def typed_as_text(frame: pd.DataFrame) -> list[str]:
    """Return the columns of text that a file's reader would take for measurements."""
    columns = (
        _column(frame, name) for name in _text_columns(frame) if frame[name].nunique() > _MOST_CODES
    )
    return [
        column.name
        for column in columns
        if column.typed(decimal_mark([column.cells])).dtype.kind == "f"
    ]


def with_numbers(
    frame: pd.DataFrame,
    names: Sequence[str],
    lenient: Collection[str] = (),
    conventions: Conventions = NO_CONVENTIONS,
) -> pd.DataFrame:
    """Return a frame in which some columns are numbers, however they were spelled.

    Columns that mean the same as `names` are found too. A word is refused, but in a `lenient`
    column it is a gap, with a warning. `frame` is not changed.
    """
    texts = _text_columns(frame)
    for wanted, name in matching_names(texts, names).items() if texts else ():
        column = _column(frame, name)
        values = _numbers(column, conventions)
        if len(rows := column.not_plain()):
            message = f"{column.at(rows[0])} is not a plain number"
            if wanted not in lenient:
                raise BadInput(f"{message}.")
            warnings.warn(f"{message}; {len(rows)} such cells are gaps.", stacklevel=4)
        frame = frame.assign(**{name: values})
    return frame


def with_measurements(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame in which each column of text that holds only plain numbers has numbers."""
    columns = [_column(frame, name) for name in _text_columns(frame)]
    mark = decimal_mark([column.cells for column in columns])
    found = {column.name: column.measurements(mark) for column in columns}
    return frame.assign(**{name: values for name, values in found.items() if values is not None})


def with_dates(frame: pd.DataFrame, conventions: Conventions) -> pd.DataFrame:
    """Return rows to predict, with text read as dates wherever the study's table has dates."""
    for name, in_table in conventions.columns_of(_text_columns(frame)).items():
        frame = frame.assign(**{name: _dates(frame, name, conventions.of_dates(in_table))})
    return frame


def with_lines(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame with the column that a file's reader adds where chainages name their lines."""
    for name in _text_columns(frame):
        if is_chainage(str(next(iter(frame[name].dropna()), "")).strip(), name):
            lines = lines_named(_column(frame, name).cells, name, list(map(str, frame.columns)))
            return frame.assign(**{column: names.array for column, names in lines.items()})
    return frame


def typed_alike(
    frames: Sequence[pd.DataFrame], date_orders: Callable[[], tuple[str, ...]]
) -> list[pd.DataFrame]:
    """Return a table's records, with the dates and chainages that some files left as text read.

    A first file may not have shown the order of its dates, and earlier releases read fewer
    spellings. A file's column stays text unless other files have it typed, and all of it reads.

    `frames` have a `PLACE`. `date_orders` gives the table's orders of day and month.
    """
    if len(frames) < 2:
        return list(frames)
    kinds = {(bare(name), dtype.kind) for frame in frames for name, dtype in frame.dtypes.items()}
    dated = {name for name, kind in kinds if kind == "M"}
    numbered = {name for name, kind in kinds if kind in "fi"}

    def unread(frame: pd.DataFrame) -> list[str]:
        return [
            name
            for name in schema.own_columns(frame.columns[frame.dtypes == "str"])
            if bare(name) in dated
            or (bare(name) in numbered and any(_are_chainages(frame[name], name)))
        ]

    if not any(map(unread, frames)):
        return list(frames)
    typed, last = [], dict[str, pd.Timestamp]()
    for frame in cut_into_runs(frames):
        for name in unread(frame):
            if bare(name) in dated:
                column = _column(frame, name)
                column.convention = DateConvention("", date_orders(), last.get(bare(name)))
                values = column.dates_or_text()
                if not (column.unclear or len(column.unread)):
                    frame = frame.assign(**{name: values})
            elif all(_are_chainages(frame[name], name)):
                frame = with_lines(frame).assign(**{name: _numbers(_column(frame, name))})
        last |= {bare(name): date for name, date in last_dates(frame).items()}
        typed.append(frame)
    return typed


def _are_chainages(texts: pd.Series, name: str) -> Iterator[bool]:
    return (is_chainage(cell, name) for cell in texts.dropna().unique())


def typed_like(
    frame: pd.DataFrame, example: pd.DataFrame, conventions: Conventions = NO_CONVENTIONS
) -> pd.DataFrame:
    """Return those of an example's columns that a frame has, under its names, units and types.

    A word among dates or numbers is a gap. Dates are read by the `conventions` of the example's
    table, and refused if those leave them unclear.
    """
    column_names = frame.columns if frame.columns.is_unique else []
    found = matching_names(column_names, list(example), by_common_names=True)
    columns, texts = {}, _text_columns(frame.filter(found.values()))
    for wanted, name in found.items():
        kind, columns[name] = example[wanted].dtype.kind, frame[name]
        if kind == "M" and frame[name].dtype.kind != "M":
            columns[name] = _dates(frame, name, conventions.of_dates(wanted))
        elif kind in "fiu" and name in texts:
            columns[name] = np.full(len(frame), np.nan)
            with suppress(BadInput):
                columns[name] = _numbers(_column(frame, name), conventions)
    typed = pd.DataFrame(columns, frame.index)
    return align_columns(typed, list(found), "X")


def _dates(frame: pd.DataFrame, name: str, convention: DateConvention) -> np.ndarray:
    return replace(_column(frame, name), convention=convention).dates_to_predict()


def _numbers(column: Column, conventions: Conventions = NO_CONVENTIONS) -> np.ndarray:
    column.table_digits = conventions.chainage_digits
    return column.numbers(decimal_mark([column.cells]), split_unit(column.name)[1])


def _text_columns(frame: pd.DataFrame) -> list[str]:
    if not frame.columns.is_unique:
        return []
    return [
        name
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
        if isinstance(name, str)
        and dtype.kind == "O"
        and infer_dtype(frame[name]) in ("string", "mixed", "mixed-integer")
    ]


def _column(frame: pd.DataFrame, name: str) -> Column:
    cells = pa.array(frame[name].astype("str").to_numpy(object, na_value=None), pa.string())
    return Column("X", name, cells, np.arange(len(frame)) + 1)
