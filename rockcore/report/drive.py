"""The rock and a model's errors along the tunnel, for any table that places its rows in one."""

from textwrap import fill

import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.common.frames import is_numeric, numbers, texts
from rockcore.report.blocks import (
    BLUE,
    GREY,
    ORANGE,
    Block,
    Figure,
    Panel,
    axis,
    band,
    in_unit,
    label,
    line,
    names_axis,
    points,
    shortened,
    side_by_side,
    thinned,
)
from rockcore.report.classes import classes_along
from rockcore.report.drilling import along_tunnel, round_or_face
from rockcore.rows.rounds import number_rounds, round_columns
from rockcore.study.snapshot import PROGRESS

_OF_THE_ROCK = ("rock_type", "q_value", "q_class", "rmr", "rmr_class", "gsi", "rqd_pct")
_MOST_SITES, _MOST_PANELS, _MOST_LEVELS = 4, 3, 8
_FEWEST_PLACES = 5


def drive_views(
    rows: pd.DataFrame,
    held_out: pd.DataFrame,
    target: str,
    classes: list[str],
    inputs: list[str],
    has_logs: bool,
) -> list[Block]:
    """Draw a study's rows by chainage, or else by round. Without either there is nothing to draw.

    `held_out` has the measured and predicted values of some of the `rows`, under their index.
    `classes` is empty for a number, and `inputs` has those that matter most first. If the study
    `has_logs`, their views draw the predictions already.
    """
    columns = round_columns(rows)
    chainage, round_, site = (columns.get(name, "") for name in ("chainage_m", "round", "site"))
    placed = pd.DataFrame({"site": texts(rows, site), "round": texts(rows, round_)})
    placed["nth_round"] = number_rounds(rows, columns)
    if chainage and numbers(rows, chainage).nunique() >= _FEWEST_PLACES:
        placed["chainage_m"], along = numbers(rows, chainage), label(chainage)
    elif round_ and placed["round"].nunique() >= _FEWEST_PLACES:
        in_order = placed.loc[numbers(rows, PROGRESS).sort_values(kind="stable").index]
        numbered = in_order.groupby("site")["nth_round"].transform(
            lambda at_site: at_site.factorize()[0] + 1
        )
        placed["chainage_m"], along = numbered.astype(float), "rounds, in order"
    else:
        return []
    rock = [
        name for quantity in _OF_THE_ROCK if (name := column_of(quantity, rows)) and name != target
    ]
    shown = [name for name in dict.fromkeys([*rock, *inputs]) if name in rows][:_MOST_PANELS]
    placed = placed.dropna(subset="chainage_m")
    views: list[Block] = []
    if classes:
        scored = held_out.reindex(placed.index)
        views.append(
            classes_along(scored, classes, placed["chainage_m"].rename(along), placed["site"])
        )
    else:
        placed = placed.join(held_out[["predicted", "lower", "upper"]])
        placed["measured"] = numbers(rows, target)
    for name, at_site in list(placed.groupby("site"))[:_MOST_SITES]:
        where = f": {name}" if name else ""
        if not (has_logs or classes):
            views.append(
                along_tunnel(str(name), at_site, at_site[:0], target, "90% interval", along)
            )
        if not classes:
            views.append(_errors(at_site, where, target, along))
        views.append(_rock(rows.loc[at_site.index, shown], at_site["chainage_m"], where, along))
    return views


def _errors(placed: pd.DataFrame, where: str, target: str, along: str) -> Figure | None:
    values = ["chainage_m", "measured", "predicted", "lower", "upper"]
    by_round = placed.groupby(round_or_face(placed))
    rounds = by_round[values].mean().set_axis(by_round["round"].first()).dropna()
    if rounds.empty:
        return None
    rounds, note = thinned(rounds.sort_values("chainage_m"))
    x = rounds["chainage_m"]
    error, lower, upper = (
        rounds[column] - rounds["predicted"] for column in ("measured", "lower", "upper")
    )
    is_within = error.between(lower, upper)
    traces = [
        band(x, lower, upper, "90% interval"),
        line(x.iloc[[0, -1]], [0, 0], colour=GREY, width=1),
        points(x[is_within], error[is_within], rounds.index[is_within], "within it"),
        points(
            x[~is_within],
            error[~is_within],
            rounds.index[~is_within],
            "outside it",
            color=ORANGE,
            size=9,
        ),
    ]
    return Figure(
        f"Errors along the tunnel{where}",
        "Above zero, more was measured than predicted. A run on one side marks ground that the "
        f"inputs do not tell of.{note}",
        traces,
        {"xaxis": axis(along), "yaxis": axis(in_unit("measured − predicted", target))},
        260,
    )


def _rock(columns: pd.DataFrame, places: pd.Series, where: str, along: str) -> Figure | None:
    panels: list[Panel] = []
    for name, values in columns.items():
        if is_numeric(values):
            by_place = numbers(columns, str(name)).groupby(places).mean().dropna()
            means = thinned(by_place.to_frame())[0]
            trace = points(means.index, means.iloc[:, 0], color=BLUE)
            y = axis(fill(label(str(name), 24), 16))
        else:
            levels = values.dropna().astype("str").value_counts().index[:_MOST_LEVELS].tolist()
            names = values.astype("str").map(dict(zip(levels, shortened(levels, 18), strict=True)))
            marks = thinned(pd.DataFrame({"x": places, "y": names}).dropna().drop_duplicates())[0]
            trace = points(marks["x"], marks["y"], symbol="square", opacity=1)
            y = names_axis(fill(label(str(name), 24), 16))
        if len(trace["x"]):
            panels.append(Panel([trace], axis(matches="x") if panels else axis(), y))
    if not panels:
        return None
    panels[-1].x["title"]["text"] = along
    how = "What was recorded of the rock, and the inputs that matter most."
    return side_by_side(f"The rock along the tunnel{where}", how, panels, 1, 150, 40)
