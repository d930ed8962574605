"""Censored results, such as `<25` and `>250`, which give a limit in place of a value.

Such a cell is a gap in its own column. Its limit stands in a numeric *limit column*, named
`less than: COLUMN` or `more than: COLUMN`. That name still ends in the unit, so limit columns
are stored, matched between files and converted like any others.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.columns.matching import matching_names
from rockcore.columns.names import (
    LESS_THAN,
    differing_units,
    is_limit_column,
    limit_column,
    split_limit_column,
)
from rockcore.columns.quantities import SHAKING
from rockcore.columns.units import convert
from rockcore.common.arrays import Floats, Ints
from rockcore.common.frames import is_numeric


class Censoring(NamedTuple):
    """Which rows of a column are censored, and at what limit.

    Attributes
    ----------
    limit : numpy.ndarray
        The limit in the column's unit, and NaN in a row that is not censored.
    side : numpy.ndarray
        `LESS_THAN` (-1), `MORE_THAN` (1), or 0 in a row that is not censored.
    """

    limit: Floats
    side: Ints


def limit_columns(names: Iterable[str], column: str) -> list[str]:
    """Return which of a table's columns hold the limits of `column`, even if it was renamed."""
    names = list(names)
    owners = {name: split_limit_column(name)[0] for name in names if is_limit_column(name)}
    return [
        name
        for name, owner in owners.items()
        if owner == column or (owner not in names and matching_names([owner], [column]))
    ]


def censoring_of(frame: pd.DataFrame, column: str) -> Censoring:
    """Return each row's limit and side in a column. A row with a measured value is not censored.

    Examples
    --------
    >>> frame = pd.DataFrame({"ucs_mpa": [40, None], "less than: UCS (kPa)": [None, 25000]})
    >>> censoring_of(frame, "ucs_mpa")
    Censoring(limit=array([nan, 25.]), side=array([ 0, -1]))
    """
    limit, side = np.full(len(frame), np.nan), np.zeros(len(frame), np.int64)
    is_gap = frame[column].isna().to_numpy()
    for name in limit_columns(frame.columns, column):
        owner, own_side = split_limit_column(name)
        values = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
        if units := differing_units(owner, column):
            values = convert(values, *units)
        rows = is_gap & ~np.isnan(values)
        limit[rows], side[rows] = values[rows], own_side
    return Censoring(limit, side)


def with_silent_readings(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return a table in which a seismograph's 0 is what it means: less than the least recorded.

    Examples
    --------
    >>> with_silent_readings(pd.DataFrame({"PPV": [0, 0.6, 4]}), "PPV")
       PPV  less than: PPV
    0  NaN             0.6
    1  0.6             NaN
    2  4.0             NaN
    """
    readings = frame[column]
    if meaning(column).quantity not in SHAKING or not is_numeric(readings):
        return frame
    if not ((is_silent := readings == 0).any() and (readings > 0).any()):
        return frame
    name = limit_column(column, LESS_THAN)
    limits = frame.get(name, pd.Series(np.nan, frame.index))
    least = readings[readings > 0].min()
    return frame.assign(**{column: readings.mask(is_silent), name: limits.mask(is_silent, least)})
