"""A track record over time, as the study's page draws it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.analysis.track_record import periods_of, scores_by
from rockcore.common.schema import FORECAST_CONFIDENCE
from rockcore.report.blocks import BLUE, GREY, in_unit, shortened
from rockcore.report.metrics import metric_title, problem_of
from rockcore.study.history import Version
from rockcore.web.axis import Axis

_MOST_PERIODS = 60
_LEAST_PERIODS, _MOST_LABELS, _LONGEST_LABEL = 3, 5, 18
# Each plot's area within an SVG of 880 by 150.
_LEFT, _RIGHT, _TOP, _BOTTOM = 84, 820, 26, 126


@dataclass(frozen=True)
class Plot:
    """One measure by period, in the coordinates of its SVG.

    Attributes
    ----------
    lines
        The name, colour and points of each.
    y_ticks
        The place and the text of each.
    aim
        Where the value to aim at lies.
    """

    title: str
    lines: list[tuple[str, str, list[tuple[float, float]]]]
    y_ticks: list[tuple[float, str]]
    aim: float


@dataclass(frozen=True)
class TrackChart:
    """The latest periods of a track record.

    Attributes
    ----------
    by, count
        What a period is, and how many the whole record has.
    periods
        Each one's `period`, its scores, and its place `x`.
    x_ticks
        The place and the text of a few of them.
    """

    by: str
    count: int
    periods: list[dict[str, object]]
    x_ticks: list[tuple[float, str]]
    plots: list[Plot]


def track_chart(lines: pd.DataFrame, version: Version, by: str = "") -> TrackChart | None:
    """Draw the lines that are not held. By default, `by` is the period that suits their span."""
    if (lines := lines[~lines["held"]]).empty:
        return None
    periods = periods_of(lines, by := by or _suited_period(lines))
    names = periods.unique() if by == "campaign" else np.sort(periods.unique())
    is_shown, problem = periods.isin(shown := names[-_MOST_PERIODS:]), problem_of(version)
    table = scores_by(lines[is_shown], periods[is_shown], problem).loc[shown]
    table["x"] = np.linspace(_LEFT, _RIGHT, 2 * len(table) + 1)[1::2].round(1)

    def plot(title: str, aim: float, *curves: tuple[str, str, pd.Series]) -> Plot:
        values = np.concatenate([[aim], *(values for _, _, values in curves)])
        margin = 0.08 * np.nanmax(np.abs(values - aim)) or 1.0
        ends = [values.min() - margin * (values.min() != 0), values.max() + margin]
        y = Axis(np.array(ends), _BOTTOM, _TOP)
        drawn = [
            (name, colour, list(zip(table["x"], map(y.place, values), strict=True)))
            for name, colour, values in curves
        ]
        return Plot(title, drawn, y.ticks(), y.place(aim))

    error = metric_title(problem.error_name, problem, version.target)
    errors = ("forecast", BLUE, table["error"]), ("rule", GREY, table["rule_error"])
    covered = "", BLUE, 100 * table["coverage"]
    plots = [plot(error, 0, *errors), plot("Covered (%)", 100 * FORECAST_CONFIDENCE, covered)]
    if table["bias"].notna().all():
        bias = "Bias (classes)" if version.classes else in_unit("Bias", version.target)
        plots.append(plot(bias, 0, ("", BLUE, table["bias"])))
    labelled = table.iloc[:: -(-len(table) // _MOST_LABELS)]
    x_ticks = list(zip(labelled["x"], shortened(list(labelled.index), _LONGEST_LABEL), strict=True))
    rows = table.reset_index(names="period").to_dict("records")
    return TrackChart(by, len(names), rows, x_ticks, plots)


def _suited_period(lines: pd.DataFrame) -> str:
    weeks = periods_of(lines, "week").nunique()
    return "month" if weeks > _MOST_PERIODS else "week" if weeks >= _LEAST_PERIODS else "campaign"
