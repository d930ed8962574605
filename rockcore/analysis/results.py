"""What each part of the analysis gives."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass
class Results:
    """`summary` holds JSON values, and `tables` what can be exported and drawn."""

    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    def update(self, other: "Results") -> None:
        self.summary |= other.summary
        self.tables |= other.tables
