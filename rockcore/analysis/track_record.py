"""What a track record comes to: its scores by period, and whether it has become clearly poor.

Each function takes `lines`, as `pipeline.track.record.track_record` gives them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rockcore.analysis.drift import Incumbent, describe_drift, drifted_inputs
from rockcore.common import schema
from rockcore.common.arrays import Floats, Mask
from rockcore.common.formatting import percent
from rockcore.learn.forecasting.base import MOVING_AVERAGE, RULE_LABELS
from rockcore.learn.problem import Problem
from rockcore.study.snapshot import GROUP, Snapshot
from rockcore.study.summary import RunSummary

NO_LINES = pd.DataFrame(
    {
        **dict.fromkeys((schema.ROW_ID, "group"), np.empty(0, np.uint64)),
        **dict.fromkeys(("landing", "version"), np.empty(0, np.int64)),
        **dict.fromkeys(("date", "landed"), np.empty(0, "datetime64[us]")),
        **dict.fromkeys(("held", "covered", "in_domain"), np.empty(0, np.bool_)),
        **dict.fromkeys(("measured", "predicted", "lower", "upper", "rule"), np.empty(0)),
        **dict.fromkeys(("loss", "rule_loss", "usual_loss", "miss"), np.empty(0)),
        "campaign": pd.array([], "str"),
    }
)
PERIOD_FORMATS = {"week": "%G-W%V", "month": "%Y-%m"}
SCORES = ["rows", "error", "rule_error", "bias", "coverage", "drifted"]
_LATEST_GROUPS = 100

# A spell begins when the evidence reaches this, in natural logarithms. It is never let grow much
# further, so that a few good rounds end the spell however long it has lasted.
_ALARM, _MOST_EVIDENCE = 5.0, 7.0
_FAULTS = {"covered": "", "usual_loss": "the usual", "rule_loss": "the rule's"}
_MEANS = ["covered", "loss", "rule_loss", "usual_loss"]
_STAKES = np.array([0.55, 0.4, 0.5])
_TOLERATED_MISSES, _TOLERATED_OVER_RULE = 0.15, 1.2
_TOLERATED_LOSS, _LARGEST_LOSS = 2.0, 25.0  # over the usual loss
_TINY = 1e-30


def rule_of(summary: RunSummary) -> str:
    """Name the rule that a version is set against: the best one ahead of the face, or `mean`."""
    if summary.rule is None:
        return "mean"
    ahead, metric = summary.protocols.get("ahead", {}), summary.headline.metric
    errors = {rule: ahead[key] for rule in RULE_LABELS if (key := f"{metric}_of_{rule}") in ahead}
    return summary.rule or min(errors, key=errors.__getitem__, default=MOVING_AVERAGE)


def latest(lines: pd.DataFrame) -> pd.DataFrame:
    """Return the lines from which live figures are taken: those of the last hundred groups."""
    groups = lines["group"].unique()
    return lines[lines["group"].isin(groups[-_LATEST_GROUPS:])]


def days_of(lines: pd.DataFrame) -> pd.Series:
    """Return each line's day: its row's own, or else that of its landing."""
    return lines["date"].fillna(lines["landed"]).dt.normalize()


def periods_of(lines: pd.DataFrame, by: str) -> pd.Series:
    """Name each line's `campaign`, ISO `week` or `month`."""
    if by == "campaign":
        return lines["campaign"]
    codes, days = pd.factorize(days_of(lines))
    names = days.strftime(PERIOD_FORMATS[by])
    return pd.Series(names[codes], lines.index)


def scores_by(lines: pd.DataFrame, periods: pd.Series, problem: Problem) -> pd.DataFrame:
    """Return the `SCORES` of each period, in the order of their first lines.

    `bias` is the mean of the forecast less the measurement; for ordered classes, in steps.
    `drifted` lists the inputs that moved away from those of training.
    """
    grouped = lines.groupby(periods, sort=False)
    means = grouped[["loss", "rule_loss", "miss", "covered"]].mean()
    drifted = drifted_inputs(lines, periods)
    columns = [
        grouped.size(),
        *([problem.error(loss) for loss in means[name]] for name in ("loss", "rule_loss")),
        means["miss"],
        means["covered"],
        [drifted.get(period, []) for period in means.index],
    ]
    return pd.DataFrame(dict(zip(SCORES, columns, strict=True)), means.index)


def scores(lines: pd.DataFrame, problem: Problem) -> dict[str, Any]:
    """Return the `SCORES` of some lines taken together. There must be at least one."""
    return scores_by(lines, pd.Series(0, lines.index), problem).to_dict("records")[0]


def field_scores(
    lines: pd.DataFrame, incumbent: Incumbent, snapshot: Snapshot
) -> dict[str, Any] | None:
    """Return a version's `field`: the track record of its rows that the champion has not seen."""
    if lines.empty or not incumbent.answers(snapshot):
        return None
    rows, problem = snapshot.rows, snapshot.problem
    rows = rows[~incumbent.has_learned(snapshot)].drop_duplicates(schema.ROW_ID)
    groups = rows.set_index(schema.ROW_ID)[GROUP]
    if (lines := lines[lines[schema.ROW_ID].isin(groups.index)]).empty:
        return None

    def of(part: pd.DataFrame) -> dict[str, Any]:
        return {
            "rows": len(part),
            problem.error_name: problem.error(part["loss"].to_numpy()),
            "coverage": float(part["covered"].mean()),
            "in_domain": float(part["in_domain"].mean()),
        }

    drifted = scores(lines.assign(group=lines[schema.ROW_ID].map(groups)), problem)["drifted"]
    return {
        "champion": incumbent.number,
        **of(lines),
        f"usual_{problem.error_name}": incumbent.headline.error,
        "campaigns": {name: of(part) for name, part in lines.groupby("campaign")},
        "drifted": describe_drift(incumbent, rows, drifted),
    }


@dataclass(frozen=True)
class Spell:
    """A run of clearly poor forecasts that has not ended.

    Attributes
    ----------
    since
        The landing at which it became clear.
    why
        What is poor, and on how many rows, as it reads after a colon.
    """

    since: int
    why: str

    @property
    def sentence(self) -> str:
        """What to tell an operator."""
        return f"Its forecasts have become clearly poor: {self.why}."


def poor_spell(lines: pd.DataFrame) -> Spell | None:
    """Return the spell that the latest lines are in, if any. Held rows are no evidence."""
    if (lines := lines[~lines["held"]]).empty:
        return None
    grouped = lines.groupby("group", sort=False)
    means = grouped[_MEANS].mean()
    gains = evidence(means)
    # Nothing matters before the last group at which no sum, even with no ceiling, was above zero.
    sums = np.cumsum(np.vstack([np.zeros(gains.shape[1]), gains]), axis=0)
    first = np.flatnonzero((sums == np.minimum.accumulate(sums)).all(axis=1))[-1]
    is_poor, starts = spells(gains[first:])
    if not is_poor[-1:].any():
        return None
    faults = [
        _describe(fault, lines[lines["group"].isin(means.index[first + start :])])
        for fault, start, is_found in zip(_FAULTS, starts, is_poor[-1], strict=True)
        if is_found
    ]
    began = first + np.flatnonzero(~np.append(False, is_poor.any(axis=1)))[-1]
    return Spell(int(grouped["landing"].first().iloc[began]), "; ".join(faults))


def evidence(means: pd.DataFrame) -> Floats:
    """Weigh each group, given the means of its lines, as groups × `_FAULTS`.

    Each is the logarithm of what a bet on that fault returns. While the forecasts are tolerable no
    bet gains on average, however alike a group's rows are, and no one group can raise an alarm.
    """
    covered, loss, rule_loss, usual = (means[name].to_numpy(np.float64) for name in _MEANS)
    usual = usual + _TINY
    misses = (1 - covered) / _TOLERATED_MISSES - 1
    excess = np.minimum(loss / usual, _LARGEST_LOSS) / _TOLERATED_LOSS - 1
    behind = ((loss - _TOLERATED_OVER_RULE * rule_loss) / (3 * usual)).clip(-1, 1)
    return np.log1p(np.column_stack([misses, excess, behind]) * _STAKES)


def spells(gains: Floats) -> tuple[Mask, list[int]]:
    """Add up each column of `evidence`, never going below zero, as in Page's cumulative sum.

    Returns whether each group is in a spell of each fault, and where each sum last left zero.
    """
    in_spell, starts = np.zeros(gains.shape, np.bool_), []
    for fault, column in enumerate(gains.T):
        total, is_poor, start = 0.0, False, 0
        for at, gain in enumerate(column.tolist()):
            total = min(total + gain, _MOST_EVIDENCE)
            if total <= 0:
                total, is_poor, start = 0.0, False, at + 1
            is_poor = in_spell[at, fault] = is_poor or total >= _ALARM
        starts.append(start)
    return in_spell, starts


def _describe(fault: str, lines: pd.DataFrame) -> str:
    rows = f"the last {len(lines):,} rows"
    if fault == "covered":
        return f"the 90% bounds covered {percent(lines['covered'].mean())} of {rows}"
    ratio = lines["loss"].mean() / (lines[fault].mean() + _TINY)
    ratio = ratio if "plausible" in lines else ratio**0.5  # a class's error is its mean loss
    times = f"{ratio:.1f}" if ratio < 1000 else "over 1,000"
    return f"the error was {times} times {_FAULTS[fault]} on {rows}"
