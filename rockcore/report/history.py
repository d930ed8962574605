"""The section on a study's versions, and how each champion did on the rows that came after it."""

from collections.abc import Sequence

import pandas as pd

from rockcore.report.blocks import (
    GREY,
    ORANGE,
    Figure,
    Panel,
    Section,
    Table,
    axis,
    in_unit,
    line,
    points,
    side_by_side,
)
from rockcore.store.ledger import Event

_MOST_VERSIONS = 200


def history_section(versions: Sequence[Event], target: str) -> Section:
    versions = versions[-_MOST_VERSIONS:]
    own = pd.DataFrame(versions)[
        ["version", "time", "rows", "rmse", "coverage", "published", "reason"]
    ]
    live = pd.DataFrame(
        [
            {"campaign": name, "version": each["field"]["champion"], **scores}
            for each in versions
            if each["field"]
            for name, scores in each["field"]["campaigns"].items()
        ],
        columns=["campaign", "version", "rows", "rmse", "coverage", "in_domain"],
    )
    headings = {
        "rmse": in_unit("RMSE", target),
        "coverage": "interval held",
        "in_domain": "in domain",
    }
    decided = own.assign(
        time=own["time"].str[:10].str.replace("-", "\u2011"),
        published=own["published"].map({True: "yes", False: "no"}),
    )
    blocks = [
        _by_version(own, live, target) if len(own) > 1 else None,
        Table(
            "Champions on new campaigns",
            "Each campaign as the champion of its day predicted it, before learning from it.",
            live[::-1].rename(columns=headings),
        )
        if len(live)
        else None,
        Table(
            "Versions",
            "Each version's held-out scores and the gate's decision, the latest first.",
            decided[::-1].rename(columns=headings),
        ),
    ]
    return Section("History", blocks)


def _by_version(own: pd.DataFrame, live: pd.DataFrame, target: str) -> Figure:
    def panel(column: str, heading: str, times: int, is_named: bool) -> Panel:
        traces = [
            line(own["version"], times * own[column], "held out" * is_named)
            | {"mode": "lines+markers"},
            points(
                live["version"],
                times * live[column],
                live["campaign"],
                "on a new campaign" * is_named,
                color=ORANGE,
                size=9,
                symbol="diamond",
                opacity=1,
            ),
        ]
        return Panel(
            traces, axis("version", dtick=max(len(own) // 8, 1)), axis(heading, rangemode="tozero")
        )

    panels = [
        panel("rmse", in_unit("RMSE", target), 1, True),
        panel("coverage", "interval held (%)", 100, False),
    ]
    panels[1].traces.append(
        line(own["version"].iloc[[0, -1]], [90, 90], colour=GREY, dash="dash", width=1)
    )
    how = "Diamonds well above the error line mean that the rock changed faster than the model."
    return side_by_side("Error and coverage by version", how, panels, 2, 300)
