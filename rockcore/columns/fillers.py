"""Numbers such as -999, which loggers and labs write where nothing was measured."""

import numpy as np
import pandas as pd

from rockcore import schema

_NINES = (99.0, 99.9, 999.0, 999.25, 999.9, 999.99, 9999.0, 99999.0, 999999.0)
_FAR = 5.0


def without_fillers(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Make gaps of those that are far beyond a column's other values, or alone negative."""
    gaps, notes = {}, []
    for name, column in rows[schema.own_columns(rows)].select_dtypes("number").items():
        values = column.to_numpy(float, na_value=np.nan)
        if not {abs(np.fmin.reduce(values)), np.fmax.reduce(values)} & set(_NINES):
            continue
        suspect = np.isin(np.abs(values), _NINES) & ((values < 0) | (values > 100))
        others = values[~suspect & ~np.isnan(values)]
        if len(np.unique(others)) < 2:
            continue
        is_far = np.abs(values) > _FAR * np.abs(others).max()
        if (fillers := suspect & (is_far | ((values < 0) & (others.min() >= 0)))).any():
            gaps[str(name)], first = column.mask(fillers), rows.iloc[fillers.argmax()]
            notes.append(
                f"{name}: {first[name]:g} is taken as not measured in {fillers.sum():,} rows, "
                f"such as {first[schema.FILE]}, line {first[schema.LINE]}."
            )
    return rows.assign(**gaps), notes
