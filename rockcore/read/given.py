"""A DataFrame that a user gives, whose numbers may be text since one of its cells was `-`."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from rockcore.errors import BadInput
from rockcore.read.align import align_columns, matching_headings
from rockcore.read.cells import Column
from rockcore.read.numbers import decimal_mark
from rockcore.read.units import split_unit

_MOST_CODES = 10  # with no more distinct values, numbers kept as text are meant as classes


def with_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """For training: text that a file's reader would take for measurements is made numbers."""
    found = {}
    for name in _texts(frame):
        column = _column(frame, name)
        if frame[name].nunique() > _MOST_CODES:
            values = column.typed(decimal_mark([column.cells]))
            if values.dtype.kind == "f":
                found[name] = values
                if len(column.unread):
                    told = f"{column.at(column.unread[0])} is not a number"
                    warnings.warn(
                        f"{told}; {len(column.unread)} such cells are gaps.", stacklevel=3
                    )
    return frame.assign(**found) if found else frame


def aligned_inputs(
    frame: pd.DataFrame, wanted: Sequence[str], numeric: Sequence[str]
) -> pd.DataFrame:
    """For predicting: the `wanted` columns in their units. The `numeric` must be numbers."""
    texts = _texts(frame)
    for name in matching_headings(texts, numeric).values() if texts else ():
        column = _column(frame, name)
        values = column.numbers(decimal_mark([column.cells]), split_unit(name)[1])
        if len(column.unread):
            raise BadInput(f"{column.at(column.unread[0])} is not a plain number.")
        frame = frame.assign(**{name: values})
    return align_columns(frame, wanted, "X")


def _texts(frame: pd.DataFrame) -> list[str]:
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
