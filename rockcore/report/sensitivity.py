"""The section on which inputs the model relies on."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rockcore.learn.problem import Problem
from rockcore.report.blocks import (
    BLUE,
    ORANGE,
    RISING,
    Figure,
    Panel,
    Section,
    Table,
    axis,
    band,
    bars,
    in_unit,
    label,
    line,
    points,
    ranked,
    shortened,
    side_by_side,
)
from rockcore.report.classes import class_effects, class_responses
from rockcore.report.metrics import metric_title

_MOST_INPUTS = 12


def sensitivity_section(
    target: str,
    tables: Mapping[str, pd.DataFrame],
    levels: list[str],
    problem: Problem,
    warnings: Mapping[str, str],
) -> Section:
    """Show which inputs the model relies on. `levels` names the inputs that are text.

    `warnings` has a sentence for each control whose curve is not its effect.
    """
    of_blend = tables["sensitivity"].query("family == 'blend'")
    importance = tables["importance"]
    names = importance.loc[~importance["is_set"], "input"].tolist()[:_MOST_INPUTS]
    sets = importance.loc[importance["is_set"], "input"].tolist()
    by_family = tables["sensitivity"].pivot_table("contribution_pct", "input", "family")
    shapley, response = tables["shapley"], tables["response"]
    if "class" in shapley:
        classes = problem.outputs
        effects = [class_effects(shapley, names, classes), class_responses(response, classes)]
    else:
        by_level = response.query("level != ''").groupby("input", sort=False)
        effects = [
            _beeswarm(shapley, names, levels, target),
            _responses(response.query("level == ''"), target, warnings),
            *(_by_level(str(name), rows, target) for name, rows in by_level),
        ]
    blocks = [
        _bars_with_spread(
            "Partial-derivative contributions",
            "Each input's share of the model's slopes, ± its spread over the repeats.",
            of_blend,
            "contribution_pct",
            "contribution (%)",
            sets,
        ),
        _bars_with_spread(
            "Permutation importance",
            "How much the held-out error grows without the input; "
            "orange bars are collinear inputs taken together.",
            of_blend,
            f"{problem.error_name}_rise",
            f"rise in {metric_title(problem.error_name, problem, target)}",
            sets,
        ),
        *effects,
        Table(
            "Shapley importance",
            "The mean size of each input's effect on a prediction; a + joins collinear inputs.",
            importance.drop(columns="is_set").set_axis(
                ["input", in_unit("mean effect", target), "share (%)"], axis=1
            ),
        ),
        Table(
            "Contributions by family",
            "Partial-derivative contributions in %; trust those that the families agree on.",
            by_family.round(1).reset_index(),
        ),
    ]
    return Section("Sensitivity", blocks)


def _bars_with_spread(
    title: str, how: str, of_blend: pd.DataFrame, column: str, axis_title: str, sets: list[str]
) -> Figure | None:
    spread = (
        of_blend.groupby("input")[column]
        .agg(["mean", "std"])
        .dropna(subset="mean")
        .nlargest(_MOST_INPUTS, "mean")
    )
    if spread.empty:
        return None
    names = [
        f"{at + 1}. {_set_label(name) if name in sets else label(name, 28, with_unit=False)}"
        for at, name in enumerate(spread.index)
    ]
    trace = bars(
        names, spread["mean"], spread["std"], colour=np.where(spread.index.isin(sets), ORANGE, BLUE)
    )
    return ranked(
        title,
        how,
        [trace | {"hovertext": spread.index, "hoverinfo": "text+x"}],
        axis_title,
        len(names),
    )


def _set_label(name: str) -> str:
    first, *others = name.split(" + ")
    return f"{label(first, 20, with_unit=False)} + {len(others)} more"


def _beeswarm(shapley: pd.DataFrame, names: list[str], levels: list[str], target: str) -> Figure:
    rows = shapley[shapley["input"].isin(names)]
    place = rows["input"].map({name: at for at, name in enumerate(names)})
    # Points with about the same effect are fanned out to either side.
    cell = (rows["shapley"] / (np.ptp(rows["shapley"]) or 1) * 80).round()
    nth = rows.groupby([place, cell]).cumcount()
    offset = (nth + 1) // 2 * (-1.0) ** nth
    offset *= np.minimum(0.4 / offset.abs().groupby(place).transform("max").clip(lower=1), 0.09)
    height = rows.groupby("input")["value"].rank(pct=True).mask(rows["input"].isin(levels))
    colourbar = {
        "thickness": 10,
        "tickvals": [0.02, 0.98],
        "ticktext": ["low", "high"],
        "title": {"text": "input"},
    }
    known = height.notna()
    traces = [
        points(
            rows["shapley"][~known],
            (place + offset)[~known],
            rows["label"][~known],
            color="#9aa5b1",
            size=5,
        ),
        points(
            rows["shapley"][known],
            (place + offset)[known],
            rows["label"][known],
            color=height[known],
            colorscale=RISING,
            cmin=0,
            cmax=1,
            colorbar=colourbar,
            size=5,
            opacity=0.9,
        ),
    ]
    layout = {
        "xaxis": axis(in_unit("effect on the prediction", target), zeroline=True),
        "yaxis": axis(
            tickvals=list(range(len(names))),
            ticktext=[label(name, with_unit=False) for name in names],
            autorange="reversed",
        ),
    }
    how = (
        "Each point is a row: yellow to the right means that high values raise the prediction; "
        "grey is text or a gap."
    )
    return Figure(
        "Shapley values",
        how,
        [trace | {"hoverinfo": "text+x"} for trace in traces],
        layout,
        120 + 38 * len(names),
    )


def _responses(response: pd.DataFrame, target: str, warnings: Mapping[str, str]) -> Figure | None:
    span = [response["low"].min(), response["high"].max()]
    panels = [
        Panel(
            [
                band(rows["value"], rows["low"], rows["high"]),
                line(rows["value"], rows["predicted"]),
            ],
            axis(label(str(name), 24) + ("\n(effect not known)" if name in warnings else "")),
            axis("" if at % 4 else label(target, 20), range=span),
        )
        for at, (name, rows) in enumerate(response.groupby("input", sort=False))
    ]
    how = "The mean prediction as one input is varied; the band holds eight in ten of the rows."
    return side_by_side("Response curves", " ".join([how, *warnings.values()]), panels, 4, 220)


def _by_level(name: str, rows: pd.DataFrame, target: str) -> Figure:
    levels = shortened(rows["level"].tolist(), 26)
    how = "The mean prediction if every row had this value."
    return ranked(
        f"Response to {label(name)}",
        how,
        [bars(levels, rows["predicted"])],
        label(target),
        len(rows),
    )
