"""Whether a new version becomes the champion."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from rockcore import schema
from rockcore.analysis.drift import Incumbent
from rockcore.arrays import Floats, Ints
from rockcore.formatting import listed
from rockcore.study.snapshot import Snapshot

_MEAN_LEVEL = 0.1
_WORSE_BY = 1.05
# Strict, since a candidate is judged by models that saw only four fifths of its rows.
_WORSE_LEVEL = 0.01


class Verdict(NamedTuple):
    published: bool
    reason: str


def judge(
    summary: dict[str, Any], held_out: pd.DataFrame, snapshot: Snapshot, incumbent: Incumbent | None
) -> Verdict:
    """`summary` and `held_out` are the candidate's summary and `predictions` table."""
    rmse = {row["family"]: row["rmse"] for row in summary["leaderboard"]}
    against_mean = (
        f"its held-out error is {rmse['blend']:.4g} against {rmse['mean']:.4g} for "
        "guessing the mean"
    )
    if summary["beats_mean_p"] >= _MEAN_LEVEL:
        return Verdict(
            False,
            "It does not clearly beat the mean: "
            f"{against_mean} (p = {summary['beats_mean_p']:.2f}).",
        )
    if incumbent is None:
        return Verdict(True, f"It beats the mean: {against_mean}.")
    if (before := incumbent.snapshot.roles.target) != snapshot.roles.target:
        change = f"It predicts {snapshot.roles.target} in place of {before}"
        return Verdict(True, f"{change}, and it beats the mean: {against_mean}.")

    twins, squares = incumbent.twins(snapshot), held_out["squared_error"].to_numpy()
    rivals = {}
    # Errors under different groupings answer different questions.
    if incumbent.snapshot.roles.grouped_by == snapshot.roles.grouped_by:
        known = incumbent.held_out["squared_error"].to_numpy()[twins]
        rivals["the rows it was trained on"] = np.where(twins >= 0, known, np.nan)
    if incumbent.answers(snapshot):
        live = np.full(len(twins), np.nan)
        live[twins < 0] = incumbent.model.predict(snapshot.rows[twins < 0])
        rivals["newer rows"] = (live - snapshot.y) ** 2
    for rows, rival in rivals.items():
        both = ~np.isnan(rival + squares)
        if clearly_worse(squares[both], rival[both], snapshot.groups[both]):
            newer = listed(snapshot.rows[schema.CAMPAIGN][twins < 0].unique(), 6)
            return Verdict(
                False,
                f"It is clearly worse than version {incumbent.number} on {rows}: an error of "
                f"{squares[both].mean() ** 0.5:.4g} against {rival[both].mean() ** 0.5:.4g}."
                + f" The newer rows are from {newer}; `withdraw` takes a campaign out."
                * bool(newer),
            )
    return Verdict(
        True,
        f"It beats the mean and is not clearly worse than version {incumbent.number}: "
        f"{against_mean}.",
    )


def clearly_worse(squares: Floats, rival_squares: Floats, groups: Ints) -> bool:
    """RMSE over 5% higher, and by more than the groups scatter."""
    labels, numbers = np.unique(groups, return_inverse=True)
    if len(labels) < 2 or squares.sum() <= _WORSE_BY**2 * rival_squares.sum():
        return False
    # Roots, so that one wild group neither decides nor hides the difference.
    losses = np.sqrt(np.bincount(numbers, squares)) - np.sqrt(np.bincount(numbers, rival_squares))
    return bool(
        np.ptp(losses) == 0
        or stats.ttest_1samp(losses, 0, alternative="greater").pvalue < _WORSE_LEVEL
    )
