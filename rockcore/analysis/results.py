"""What each part of the analysis gives."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass
class Results:
    """Some fields of a `RunSummary`, as JSON values, and some of the run's tables, by name."""

    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    def update(self, other: "Results") -> None:
        self.summary |= other.summary
        self.tables |= other.tables
