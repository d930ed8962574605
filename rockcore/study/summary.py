"""The one error that stands for a version, wherever it is printed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Headline:
    """A run's `summary["headline"]`.

    It is the score ahead of the face where there is one, and else the leaderboard's `blend` row.

    Attributes
    ----------
    metric
        The problem's `error_name`: `rmse` or `brier`.
    error, baseline_error
        That metric for the version, and for the family `mean`.
    coverage
        The share of rows that the 90% bounds held for.
    protocol
        The key of `summary["protocols"]` that these come from.
    """

    metric: str
    error: float
    baseline_error: float
    coverage: float
    protocol: str = "grouped"

    @classmethod
    def of(cls, summary: Mapping[str, Any]) -> "Headline":
        """Read it from a run's summary. One stored by 0.2.0 has it in its leaderboard."""
        if "headline" in summary:
            return cls(**summary["headline"])
        rmse = {row["family"]: row["rmse"] for row in summary["leaderboard"]}
        return cls("rmse", rmse["blend"], rmse["mean"], summary["protocols"]["grouped"]["coverage"])
