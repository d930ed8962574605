"""Making a frame of columns."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

_MOST_LOOSE_COLUMNS = 80


def as_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Without a copy, unless it is wide: pandas warns when a column joins a hundred loose ones."""
    return pd.DataFrame(columns, copy=len(columns) > _MOST_LOOSE_COLUMNS)


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds numbers or dates, whatever its dtype."""
    kinds = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
    return column.dtype.kind == "M" or pd.api.types.infer_dtype(column) in kinds
