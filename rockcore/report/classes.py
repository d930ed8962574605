"""The views of a target that is a class."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rockcore.common.arrays import thinning
from rockcore.common.formatting import percent
from rockcore.report.blocks import (
    BLUE,
    COLOURS,
    GREY,
    Figure,
    Panel,
    Table,
    axes,
    axis,
    bars,
    boxes,
    label,
    line,
    names_axis,
    points,
    ranked,
    side_by_side,
    thinned,
)

# Okabe and Ito's colours, and then Tol's.
_COLOURS = [*COLOURS, "#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499"]
_MOST_SITES, _MOST_PLACES = 8, 600


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """Return the colour that each class has in every figure."""
    return {name: _COLOURS[at % len(_COLOURS)] for at, name in enumerate(classes)}


def class_score_views(tables: Mapping[str, pd.DataFrame]) -> list[Figure | Table]:
    """Return the confusion matrix, each class's scores, the calibration and the sets' sizes."""
    sizes = tables["set_sizes"]
    names = [
        f"{row.classes} {'class' if row.classes == 1 else 'classes'}, "
        f"covered {percent(row.coverage)}"
        for row in sizes.itertuples()
    ]
    return [
        _confusion_matrix(tables["confusion"]),
        Table(
            "Precision and recall of each class",
            "Precision is the share of a class's predictions that were right, and recall the share "
            "of its rows that were found. The mean of the recalls is the balanced accuracy.",
            tables["classes"].round(2).rename(columns={"coverage": "set covered"}),
            shown=len(tables["classes"]),
        ),
        _calibration(tables["calibration"]),
        ranked(
            "Set sizes",
            "How many classes the 90% set had, and how often such sets covered the true one.",
            [bars(names, 100 * sizes["share"])],
            "held-out rows (%)",
            max(len(sizes), 10),
        ),
    ]


def _confusion_matrix(table: pd.DataFrame) -> Figure:
    counts, classes = table.iloc[:, 1:].to_numpy(), table.iloc[:, 0].tolist()
    trace = {
        "type": "heatmap",
        "z": counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9),
        "text": [[f"{count:,.0f}" if count >= 0.5 else "" for count in row] for row in counts],
        "texttemplate": "%{text}",
        "hovertext": [[f"{one}, predicted as {other}" for other in classes] for one in classes],
        "hoverinfo": "text+z",
        "colorscale": [[0, "#ffffff"], [1, BLUE]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
    }
    ticks = {"tickvals": list(range(len(classes))), "ticktext": classes, "showgrid": False}
    layout = {
        "xaxis": axis("predicted", **ticks, tickangle=-35),
        "yaxis": axis("mapped", **ticks, autorange="reversed"),
    }
    how = (
        "Held-out rows, averaged over the repeats. Those on the diagonal are right; "
        "the darker a cell, the more of its mapped class it holds."
    )
    return Figure("Confusion matrix", how, [trace], layout, min(220 + 32 * len(classes), 900))


def _calibration(table: pd.DataFrame) -> Figure:
    cases = [f"{count:,.0f} cases" for count in table["cases"]]
    size = np.clip(3 * np.log1p(table["cases"]), 4, 18)
    traces = [
        line([0, 1], [0, 1], colour=GREY, dash="dash", width=1),
        points(table["probability"], table["observed"], cases, size=size, opacity=0.9),
    ]
    layout = axes("stated probability", "share that came true")
    how = (
        "On the dashed line, a class given 70% is true 70% of the time; "
        "small points rest on few rows."
    )
    return Figure("Calibration", how, traces, layout, 370, is_half=True)


def changes_table(table: pd.DataFrame) -> Table:
    """Return how soon each of the leaderboard's rows caught a change of class."""
    titles = {
        "caught_at_once": "caught in their first round",
        "caught": "caught before the next",
        "delay_rounds": "mean delay (rounds)",
        "steady_rounds": "rounds with no change",
        "false_alarms": "false alarms",
    }
    how = "Ahead of the face. The blend knows the earlier rounds, and a family only the inputs."
    ranked_rows = table[table["family"] != "mean"].sort_values("false_alarms", kind="stable")
    return Table("Changes of class", how, ranked_rows.round(2).rename(columns=titles))


def inputs_by_class(
    numbers: pd.DataFrame, measured: pd.Series, classes: Sequence[str], cut_note: str
) -> Figure | None:
    """Return a box plot of each column of `numbers` in each class."""
    rows, note = thinned(numbers, 1_500)
    present = [name for name in classes if (measured[rows.index] == name).any()]
    panels = [
        Panel(
            [boxes({class_: rows[name][measured[rows.index] == class_] for class_ in present})],
            axis(label(name, 24)),
            names_axis(autorange="reversed", showticklabels=at % 3 == 0),
        )
        for at, name in enumerate(numbers)
    ]
    how = f"An input tells apart the classes whose boxes do not overlap.{cut_note}{note}"
    return side_by_side("Each input by class", how, panels, 3, 90 + 22 * len(present), 60)


def class_effects(shapley: pd.DataFrame, names: list[str], classes: Sequence[str]) -> Figure:
    """Return the mean size of each input's Shapley value for each class's probability."""
    sizes = shapley["shapley"].abs().groupby([shapley["class"], shapley["input"]]).mean()
    shown = [f"{at + 1}. {label(name, 28, with_unit=False)}" for at, name in enumerate(names)]
    traces = [
        bars(shown, sizes[name][names], name=name, colour=colour)
        for name, colour in class_colours(classes).items()
    ]
    how = "How far each input moves the probability of each class, on average."
    title = "mean change in probability"
    return ranked("Shapley values", how, traces, title, len(names) + 2, False, barmode="stack")


def class_responses(response: pd.DataFrame, classes: Sequence[str]) -> Figure | None:
    """Return each class's mean probability as each input is varied."""
    colours, panels = class_colours(classes), list[Panel]()
    for name, rows in response.groupby("input", sort=False):
        is_text = (rows["level"] != "").any()
        traces = [
            line(
                of_class["level" if is_text else "value"],
                of_class["predicted"],
                str(class_),
                colours[class_],
            )
            | {"showlegend": not panels, "mode": "markers" if is_text else "lines"}
            | {"marker": {"color": colours[class_]}}
            for class_, of_class in rows.groupby("class", sort=False)
        ]
        x = (names_axis if is_text else axis)(label(str(name), 24))
        panels.append(
            Panel(traces, x, axis("" if len(panels) % 4 else "probability", range=[0, 1]))
        )
    how = "The mean probability of each class as one input is varied."
    return side_by_side("Response curves", how, panels, 4, 220)


def classes_along(
    rows: pd.DataFrame, classes: Sequence[str], position: pd.Series, site: pd.Series
) -> Figure | None:
    """Return the predicted classes along each site, beside the mapped ones where they are known.

    `rows` has a `p_` column for each class, and perhaps `measured`. `position` is each row's place
    along the tunnel or hole that `site` names. Rows at one place are drawn as one.
    """
    chances = rows[[f"p_{name}" for name in classes]].set_axis(list(classes), axis=1).dropna()
    if position[chances.index].nunique() < 2:
        return None
    keys = [site[chances.index].rename("site"), position[chances.index].rename("position")]
    strips = {"predicted": chances.groupby(keys).mean()}
    if "measured" in rows:
        mapped = pd.get_dummies(rows["measured"][chances.index])
        strips = {"mapped": mapped.groupby(keys).mean(), **strips}
    places = pd.DataFrame({name: strip.idxmax(axis=1) for name, strip in strips.items()})
    counts = places.groupby("site").size()
    sites = counts[counts > 1].nlargest(_MOST_SITES).index.sort_values()
    panels, named = [], set()
    for name in sites:
        at_site, traces = places.loc[name], []
        at_site = at_site[thinning(len(at_site), _MOST_PLACES)].melt(ignore_index=False)
        for class_, colour in class_colours(classes).items():
            if len(marks := at_site[at_site["value"] == class_]):
                style = {"symbol": "square", "size": 11, "opacity": 1, "color": colour}
                trace = points(marks.index, marks["variable"], marks["value"], class_, **style)
                traces.append(trace | {"showlegend": class_ not in named})
                named.add(class_)
        title = ": ".join(filter(None, [str(name), label(str(position.name))]))
        strip_axis = names_axis(categoryarray=list(strips), range=[len(strips) - 0.3, -0.7])
        panels.append(Panel(traces, axis(title, tickformat=",~f"), strip_axis))
    how = "The likeliest class at each place"
    how += ", by models that never saw it, under the mapped one." if "measured" in rows else "."
    if len(counts) > len(sites):
        how += f" The {len(sites)} longest of {len(counts)} are drawn."
    return side_by_side("Classes along the tunnel", how, panels, 1, 120, 55)


def probabilities_by_row(rows: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """Return each row's probabilities as a stacked bar."""
    rows, note = thinned(rows, 300)
    traces = [
        bars(rows[f"p_{name}"], rows.index + 1, name=name, colour=colour) | {"orientation": "v"}
        for name, colour in class_colours(classes).items()
    ]
    layout = {
        "xaxis": axis("row", type="category", nticks=20),
        "yaxis": axis("probability", range=[0, 1]),
        "barmode": "stack",
    }
    return Figure("Row by row", f"Each row's probability of each class.{note}", traces, layout)
