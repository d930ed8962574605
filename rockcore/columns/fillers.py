"""Numbers such as -999, which loggers and labs write where nothing was measured."""

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import Meaning, meaning
from rockcore.columns.quantities import QUANTITIES, Kind
from rockcore.common import schema
from rockcore.common.arrays import Floats, Mask

_NINES = (99.0, 99.9, 99.99, 999.0, 999.25, 999.9, 999.99, 9999.0, 9999.9, 99999.0, 999999.0)
# These are ordinary values of any quantity that can be negative.
_SMALL = (-1.0, -9.0, -9.9, -9.99)
_FILLERS = np.array([*_NINES, *(-nines for nines in _NINES), *_SMALL])
# A filler that could be a true value is so many times the size of all the others.
_FAR = 3.0
_ENOUGH_TO_SHOW_A_RANGE = 8


def filler_mask(name: str, values: Floats) -> Mask:
    """Where a column holds a run of nines that stands for "not measured".

    Such a number is a filler if its quantity cannot take it, or if it stands apart from the
    column's other values. Alone, -999 and beyond are fillers in anything but a position.
    So are -1 and -9 in a measurement that is never negative.

    `name` gives the unit that the values are in, and a gap is NaN.

    Examples
    --------
    >>> filler_mask("UCS (MPa)", np.array([99.0, 999.0]))
    array([False,  True])
    """
    suspect = np.isin(values, _FILLERS)
    if not suspect.any() or (found := meaning(name)).kind == Kind.ID:
        return np.zeros(len(values), bool)
    others = values[~suspect & np.isfinite(values)]
    suspects, counts = np.unique(values[suspect], return_counts=True)
    fillers = [
        value
        for value, count in zip(suspects, counts, strict=True)
        if _is_filler(value, count, found, others)
    ]
    return np.isin(values, fillers)


def _is_filler(value: float, count: int, found: Meaning, others: Floats) -> bool:
    if value in _SMALL:
        is_never_negative = found.kind == Kind.MEASUREMENT and not (others < 0).any()
        return is_never_negative and _is_impossible(value, found, others)
    return _is_impossible(value, found, others) or _stands_apart(value, count, found, others)


def _is_impossible(value: float, found: Meaning, others: Floats) -> bool:
    if found.limits:
        return not found.limits[0] <= value <= found.limits[1]
    usual = QUANTITIES[found.quantity].limits if found.quantity else None
    if not usual:
        return False
    if value < 0 <= usual[0]:
        return True
    # The column name gives no unit, so the other values must show that it is the usual one.
    return bool(
        len(others) and usual[0] <= others.min() and 1.25 * others.max() <= usual[1] < value
    )


def _stands_apart(value: float, count: int, found: Meaning, others: Floats) -> bool:
    if 0 < value < 100:
        return False
    if len(np.unique(others)) < 2:
        return value <= -999 and found.kind != Kind.POSITION and not (others < value / _FAR).any()
    low, high = others.min(), others.max()
    if value < 0:
        return bool(low >= 0 or value < _FAR * low)
    if value > _FAR * max(high, -low):
        return True
    is_repeated = count > 1 and len(others) >= _ENOUGH_TO_SHOW_A_RANGE
    return bool(is_repeated and max(value - high, low - value) > (high - low) / 2)


def without_fillers(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The rows with gaps in place of fillers, and a note for each column that had any."""
    gaps, notes = {}, []
    for name, column in rows[schema.own_columns(rows)].select_dtypes("number").items():
        fillers = filler_mask(str(name), column.to_numpy(float, na_value=np.nan))
        if not fillers.any():
            continue
        gaps[str(name)], first = column.mask(fillers), rows.iloc[fillers.argmax()]
        note = f"{name}: {first[name]:g} is taken as not measured in {fillers.sum():,} rows"
        if schema.FILE in rows and schema.LINE in rows:
            note += f", such as {first[schema.FILE]}, line {first[schema.LINE]}"
        notes.append(f"{note}.")
    return rows.assign(**gaps), notes
