"""The section on a run's rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rockcore.analysis.describe import numeric_part
from rockcore.report.blocks import (
    BLUE,
    Figure,
    Panel,
    Section,
    Table,
    axis,
    heatmap,
    label,
    line,
    points,
    side_by_side,
    thinned,
)
from rockcore.report.classes import inputs_by_class
from rockcore.study.snapshot import LABEL, Snapshot

_MOST_PANELS, _MOST_IN_MATRIX, _MOST_AXES, _MOST_IN_HEATMAP = 12, 5, 8, 30
_THIRDS = {"lowest": "#E69F00", "middle": "#b8bec6", "highest": BLUE}


def data_section(
    snapshot: Snapshot, tables: Mapping[str, pd.DataFrame], sentences: list[str]
) -> Section:
    """Describe a run's rows: their statistics, distributions and correlations."""
    roles = snapshot.roles
    target, described = roles.target, set(tables["describe"]["column"])
    by_importance = [name for name in tables["importance"]["input"] if name in described]
    inputs, of_target = by_importance[: _MOST_PANELS - 1], [target] if target in described else []
    cut_note = " The inputs that matter most are shown." if inputs != by_importance else ""
    numbers = numeric_part(snapshot.rows[inputs + of_target])
    numbers[LABEL] = snapshot.rows[LABEL].array
    column_title = "r with target" if of_target else "η with target"
    statistics = tables["describe"].rename(columns={"r_with_target": column_title})
    rejected = tables["rejected"].rename(columns=lambda name: name.lstrip("_"))
    set_aside = pd.DataFrame(list(roles.left.items()), columns=["column", "why it is no input"])
    against, parallel = None, None
    if inputs and of_target:
        against = _against_target(numbers, [*inputs, target], cut_note)
        parallel = _parallel(numbers, [*inputs[: _MOST_AXES - 1], target])
    elif inputs:
        measured = pd.Series(snapshot.problem.shown(snapshot.y))
        against = inputs_by_class(numbers[inputs], measured, roles.classes, cut_note)
    in_matrix = inputs[: _MOST_IN_MATRIX - 1] + of_target
    blocks = [
        Table(
            "Descriptive statistics", "Each numeric column, over the rows of the study.", statistics
        ),
        _histograms(numbers, inputs + of_target, cut_note),
        against,
        _scatter_matrix(numbers, in_matrix) if len(in_matrix) > 2 else None,
        *(
            _correlations(title, how, tables[name], by_importance + of_target)
            for name, title, how in (
                ("pearson", "Pearson correlation", "Near ±1, two columns lie on a straight line."),
                (
                    "kendall",
                    "Kendall correlation",
                    "Near ±1, two columns rise or fall together, along any curve.",
                ),
            )
            if len(in_matrix) > 1
        ),
        parallel,
        Table(
            "Columns set aside", "These columns are in the table but not in the model.", set_aside
        ),
        Table("Rows set aside", "These lines of the files could not be read as data.", rejected),
    ]
    return Section("Data", blocks, sentences)


def _histograms(numbers: pd.DataFrame, names: list[str], cut_note: str) -> Figure | None:
    panels = []
    for name in names:
        values = numbers[name].dropna()
        counts, edges = np.histogram(values, int(np.clip(len(values) ** 0.5, 5, 40)))
        bars = {
            "type": "bar",
            "x": (edges[1:] + edges[:-1]) / 2,
            "y": counts,
            "marker": {"color": BLUE},
            "hoverinfo": "x+y",
        }
        panels.append(Panel([bars], axis(label(name, 24)), axis("rows")))
    how = f"The model knows little where the bars are low.{cut_note}"
    return side_by_side("Histograms", how, panels, 4, 190, showlegend=False, bargap=0.05)


def _against_target(numbers: pd.DataFrame, names: list[str], cut_note: str) -> Figure | None:
    (rows, note), target = thinned(numbers, 600), names[-1]
    panels = [
        Panel(
            [points(rows[name], rows[target], rows[LABEL], size=4)],
            axis(label(name, 24)),
            axis("" if at % 4 else label(target, 20)),
        )
        for at, name in enumerate(names[:-1])
    ]
    how = f"A narrow band means that the input alone says much about the target.{cut_note}{note}"
    return side_by_side("Each input against the target", how, panels, 4, 210, 60)


def _scatter_matrix(numbers: pd.DataFrame, names: list[str]) -> Figure | None:
    rows, note = thinned(numbers, 400)
    panels = [
        Panel(
            [points(rows[x], rows[y], rows[LABEL], size=4)] if column <= row else [],
            axis(
                label(x, 24) if y == names[-1] else "",
                showticklabels=y == names[-1],
                visible=column <= row,
            ),
            axis("" if column else label(y, 18), showticklabels=column == 0, visible=column <= row),
        )
        for row, y in enumerate(names[1:])
        for column, x in enumerate(names[:-1])
    ]
    how = f"Inputs whose points lie along a line carry the same information.{note}"
    return side_by_side("Scatter matrix", how, panels, len(names) - 1, 170, 14)


def _correlations(title: str, how: str, table: pd.DataFrame, by_importance: list[str]) -> Figure:
    matrix = table.set_index("")
    wanted = {*by_importance[: _MOST_IN_HEATMAP - 1], by_importance[-1]}
    kept = [name for name in matrix if name in wanted]
    return heatmap(title, how, matrix.loc[kept, kept])


def _parallel(numbers: pd.DataFrame, names: list[str]) -> Figure:
    """Draw parallel coordinates from lines: Plotly's own need WebGL and do not save as SVG."""
    rows, note = thinned(numbers, 300)
    low, high = numbers[names].min(), numbers[names].max()
    scaled = ((rows[names] - low) / (high - low)).assign(_gap=np.nan)
    third = (3 * rows[names[-1]].rank(method="first") - 1) // len(rows)
    traces = []
    for number, (name, colour) in enumerate(_THIRDS.items()):
        in_third = scaled[third == number]
        trace = line(
            np.tile(np.arange(len(names) + 1), len(in_third)),
            in_third.to_numpy().ravel(),
            f"{name} third of the target",
            colour,
            width=1,
        )
        traces.append(
            trace
            | {
                "opacity": 0.6,
                "text": np.repeat(rows[LABEL][third == number], len(names) + 1),
                "hoverinfo": "text",
            }
        )
    ticks = [
        f"{label(name, 18, with_unit=False)}\n{low[name]:.4g} to {high[name]:.4g}" for name in names
    ]
    layout = {
        "xaxis": axis(
            tickvals=list(range(len(names))),
            ticktext=ticks,
            gridcolor="#52606d",
            range=[-0.3, len(names) - 0.7],
        ),
        "yaxis": axis(tickvals=[0, 1], ticktext=["least", "most"]),
    }
    return Figure(
        "Parallel coordinates",
        f"Each line is a row; an input tells where the colours part.{note}",
        traces,
        layout,
    )
