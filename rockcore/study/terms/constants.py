"""Columns that are no inputs because they never varied. A model holds only for their values."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rockcore.columns.fillers import without_fillers
from rockcore.columns.matching import matching_names
from rockcore.common.arrays import Mask
from rockcore.common.formatting import listed
from rockcore.learn.inputs import UNSEEN, Inputs
from rockcore.learn.model import Constants
from rockcore.read.tabular.dataframe import typed_like

_ROUNDING = 0.01  # 3.94 ft is 1.2 m


def constants_of(rows: pd.DataFrame, left: dict[str, str]) -> Constants:
    """Return what the rows hold in each column that was `left` out as constant.

    That is its least and greatest number, or its texts: later campaigns may have brought others.
    """
    columns = rows.filter([name for name, why in left.items() if why == "constant"])
    columns = columns.dropna(axis=1, how="all").select_dtypes(exclude=["datetime", "datetimetz"])
    inputs = Inputs.of(columns)
    ranges = {
        name: [float(columns[name].min()), float(columns[name].max())] for name in inputs.numeric
    }
    return {**ranges, **inputs.levels}


def now_varied(constants: Constants) -> list[str]:
    """Return a note on the columns that later campaigns have given other values, if any."""
    if not (names := [name for name, values in constants.items() if len(set(values)) > 1]):
        return []
    return [
        "Columns that were constant when the study started now vary, and are not used until "
        f"`train` runs again: {listed(names)}."
    ]


def departures(constants: Constants, rows: pd.DataFrame) -> Iterator[tuple[Mask, str]]:
    """Yield the rows that give another value for a constant, and a note. A gap gives none."""
    if not constants:
        return
    example = pd.DataFrame({name: values[:1] for name, values in constants.items()})[:0]
    # Fillers go before units are converted, since -999 in another unit is no longer known for one.
    column_names = matching_names(rows.columns, list(constants), by_common_names=True)
    given = typed_like(rows, example[list(column_names)].rename(columns=column_names))
    for name, column in typed_like(without_fillers(given)[0], example).items():
        values = constants[name := str(name)]
        if isinstance(values[0], str):
            differs = Inputs([], {name: values}).read(column.to_frame())[:, 0] == UNSEEN
            known = listed(values)
        else:
            numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
            nearest = numbers.clip(*values)
            differs = np.abs(numbers - nearest) > _ROUNDING * np.abs(nearest)
            known = " to ".join(dict.fromkeys(f"{value:g}" for value in values))
        yield differs, f"{name} was always {known} in training"
