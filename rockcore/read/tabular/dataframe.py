"""A DataFrame that a user gives, whose numbers may be text since one of its cells was `-`."""

import warnings
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from rockcore.columns.matching import align_columns, matching_headings
from rockcore.columns.units import split_unit
from rockcore.errors import BadInput
from rockcore.read.tabular.cells import Column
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
    frame: pd.DataFrame, names: Sequence[str], lenient: Collection[str] = ()
) -> pd.DataFrame:
    """Return a frame in which some columns are numbers, however they were spelled.

    Parameters
    ----------
    frame : pandas.DataFrame
        The rows, which are not changed.
    names : sequence of str
        The columns that should be numbers. Headings that mean the same are found too.
    lenient : collection of str
        Those of them in which a word is a gap, with a warning. In the others it is refused.
    """
    texts = _text_columns(frame)
    for wanted, name in matching_headings(texts, names).items() if texts else ():
        column = _column(frame, name)
        values = _numbers(column)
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


def typed_like(frame: pd.DataFrame, example: pd.DataFrame) -> pd.DataFrame:
    """Return those of an example's columns that a frame has, under its names, units and types.

    A cell that cannot be read as its type is a gap, and so is a whole column of unclear dates.
    """
    headings = frame.columns if frame.columns.is_unique else []
    found = matching_headings(headings, list(example), by_common_names=True)
    columns, texts = {}, _text_columns(frame.filter(found.values()))
    for wanted, name in found.items():
        kind, columns[name] = example[wanted].dtype.kind, frame[name]
        if kind == "M" and frame[name].dtype.kind != "M":
            columns[name] = _read_or_gaps(frame, name, Column.dates, np.datetime64("NaT", "us"))
        elif kind in "fiu" and name in texts:
            columns[name] = _read_or_gaps(frame, name, _numbers, np.nan)
    typed = pd.DataFrame(columns, frame.index)
    return align_columns(typed, list(found), "X")


def _numbers(column: Column) -> np.ndarray:
    return column.numbers(decimal_mark([column.cells]), split_unit(column.name)[1])


def _read_or_gaps(
    frame: pd.DataFrame, name: str, read: Callable[[Column], np.ndarray], gap: object
) -> np.ndarray:
    try:
        return read(_column(frame, name))
    except BadInput:
        return np.full(len(frame), gap)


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
