"""The section on a study's versions, and how each champion did on the rows that came after it."""

from collections.abc import Sequence

import pandas as pd

from rockcore.common.formatting import percent
from rockcore.learn.problem import Problem
from rockcore.report.blocks import (
    GREY,
    ORANGE,
    Figure,
    Panel,
    Section,
    Table,
    axis,
    line,
    points,
    side_by_side,
)
from rockcore.report.metrics import metric_title
from rockcore.study.history import Version

_MOST_VERSIONS = 200


def history_section(versions: Sequence[Version], target: str, problem: Problem) -> Section:
    """Show each version's scores and verdict, and each champion's on later campaigns."""
    versions, error = versions[-_MOST_VERSIONS:], problem.error_name
    held_out = pd.DataFrame(
        [vars(version) | version.scores | {"version": version.number} for version in versions],
        columns=["version", "time", "rows", error, "coverage", "published", "reason"],
    )
    live = pd.DataFrame(
        [
            {"campaign": name, "version": version.field["champion"], **scores}
            for version in versions
            if version.field
            for name, scores in version.field["campaigns"].items()
        ],
        columns=["campaign", "version", "rows", error, "coverage", "in_domain"],
    )
    titles = {
        error: metric_title(error, problem, target),
        "coverage": f"{problem.bounds_label} covered",
        "in_domain": "in domain",
    }
    decided = held_out.assign(
        time=held_out["time"].str[:10].str.replace("-", "\u2011"),
        published=held_out["published"].map({True: "passed", False: "refused"}),
        coverage=held_out["coverage"].map(percent),
    )
    blocks = [
        _by_version(held_out, live, error, titles) if len(held_out) > 1 else None,
        Table(
            "Champions on new campaigns",
            "Each campaign as the champion of its day predicted it, before learning from it.",
            live[::-1].rename(columns=titles),
        ),
        Table(
            "Versions",
            "Each version's held-out scores and the gate's decision, the latest first.",
            decided[::-1].rename(columns=titles | {"published": "gate"}),
        ),
    ]
    return Section("History", blocks)


def _by_version(
    held_out: pd.DataFrame, live: pd.DataFrame, error: str, titles: dict[str, str]
) -> Figure | None:
    def panel(column: str, title: str, scale: int, has_legend: bool) -> Panel:
        traces = [
            line(held_out["version"], scale * held_out[column], "held out" if has_legend else "")
            | {"mode": "lines+markers"},
            points(
                live["version"],
                scale * live[column],
                live["campaign"],
                "on a new campaign" if has_legend else "",
                color=ORANGE,
                size=9,
                symbol="diamond",
                opacity=1,
            ),
        ]
        return Panel(
            traces,
            axis("version", dtick=max(len(held_out) // 8, 1)),
            axis(title, rangemode="tozero"),
        )

    panels = [
        panel(error, titles[error], 1, True),
        panel("coverage", f"{titles['coverage']} (%)", 100, False),
    ]
    panels[1].traces.append(
        line(held_out["version"].iloc[[0, -1]], [90, 90], colour=GREY, dash="dash", width=1)
    )
    how = "Diamonds well above the error line mean that the rock changed faster than the model."
    return side_by_side("Error and coverage by version", how, panels, 2, 300)
