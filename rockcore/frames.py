"""Making a frame of columns."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

_MOST_LOOSE_COLUMNS = 80


def as_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Without a copy, unless it is wide: pandas warns when a column joins a hundred loose ones."""
    return pd.DataFrame(columns, copy=len(columns) > _MOST_LOOSE_COLUMNS)
