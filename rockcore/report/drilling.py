"""A study's predictions along the hole, along the tunnel and across the face."""

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.columns.quantities import Stage
from rockcore.common import schema
from rockcore.common.arrays import thinning
from rockcore.common.frames import numbers, texts
from rockcore.drilling import columns, layout
from rockcore.drilling.examples import chosen_holes, hole_name
from rockcore.drilling.ids import ROUND, in_order
from rockcore.report.blocks import (
    BLUE,
    DISTRUSTED,
    RED,
    Block,
    Figure,
    Panel,
    Trace,
    Tunnel,
    axis,
    band,
    label,
    line,
    points,
    side_by_side,
    thinned,
)
from rockcore.report.tunnel import predicted_measure, tunnel_views
from rockcore.rows.rounds import with_round_names

_HOLES_SHOWN, _MOST_IN_A_HOLE, _MOST_SITES = 4, 500, 4
_FEWEST_ON_A_FACE = 3
_KEY = list(schema.HOLE_KEY)


def drilling_views(
    placed: pd.DataFrame, logs: pd.DataFrame, cores: pd.DataFrame, target: str, confidence: float
) -> list[Block]:
    """Draw predictions in their places.

    `placed` has rows' ids and positions, `predicted`, `lower`, `upper`, and perhaps `measured`.
    `logs` has the samples of a few holes, and `cores` the specimens to mark.
    """
    placed, logs, cores = map(with_round_names, (placed.dropna(subset="predicted"), logs, cores))
    placed = placed.assign(
        **{name: texts(placed, name) for name in _KEY}, measured=numbers(placed, "measured")
    )
    cores = cores if target in cores else cores[:0]
    cores = cores.assign(
        **{name: texts(cores, name) for name in _KEY}, measured=numbers(cores, target)
    )
    interval = f"{confidence:.0%} interval"
    return [
        *(_traces(name, rows) for name, rows in chosen_holes(logs, cores, 2)),
        _along_holes(placed, cores, target, interval),
        *(
            along_tunnel(str(site), rows, cores[cores["site"] == site], target, interval)
            for site, rows in list(placed.groupby("site"))[:_MOST_SITES]
        ),
        # Colouring each hole by its estimate of the round's total would read as its own share.
        *([] if is_of_whole_round(target) else _in_the_tunnel(placed, target)),
    ]


def is_of_whole_round(target: str) -> bool:
    """Return whether a target, such as the charge, belongs to a round and not to a hole."""
    return meaning(target).known in (Stage.CHARGING, Stage.BLAST)


def _every_few(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    step = thinning(len(rows), _MOST_IN_A_HOLE).step
    return rows[::step], f" One sample in {step} is drawn." if step > 1 else ""


def _traces(name: str, samples: pd.DataFrame) -> Figure | None:
    rows, note = _every_few(samples)
    flagged, panels = rows["flag"].astype("str") != "", list[Panel]()
    for channel in [
        channel for channel in columns.KNOWN_CHANNELS if numbers(rows, channel).notna().any()
    ]:
        traces = [
            line(rows[channel], rows["depth_m"], width=1.2),
            points(
                rows[channel][flagged],
                rows["depth_m"][flagged],
                rows["flag"][flagged],
                "" if panels else "flagged",
                color=RED,
                symbol="x",
            ),
        ]
        title = label(channel).replace(" ", "\n")
        depth = (
            axis("depth (m)", autorange="reversed")
            if not panels
            else axis(matches="y", showticklabels=False)
        )
        panels.append(Panel(traces, axis(title, nticks=3, tickangle=0), depth))
    how = f"Crosses mark flagged samples, which no model learns from; hover for the reason.{note}"
    return side_by_side(f"The log of {name}", how, panels, len(panels), 340, 16)


def _marks(rows: pd.DataFrame, along: str, name: str, is_upright: bool, **marker: object) -> Trace:
    rows = rows.dropna(subset="measured")
    names = [
        hole_name(*ids).removesuffix(", hole ")
        for ids in zip(rows["round"], texts(rows, "hole"), strict=True)
    ]
    both = (
        (rows["measured"], numbers(rows, along))
        if is_upright
        else (numbers(rows, along), rows["measured"])
    )
    return points(
        *both,
        names,
        name if len(rows) else "",
        **({"color": RED, "size": 8, "symbol": "diamond", "opacity": 0.9} | marker),
    )


def _distrusted(rows: pd.DataFrame, along: str, is_upright: bool) -> Trace:
    """Return rings on the predictions that are out of domain."""
    rows = thinned(rows[~rows["in_domain"]] if "in_domain" in rows else rows[:0])[0]
    return _marks(
        rows.assign(measured=rows["predicted"]), along, "out of domain", is_upright, **DISTRUSTED
    )


def _along_holes(
    placed: pd.DataFrame, cores: pd.DataFrame, target: str, interval: str
) -> Figure | None:
    panels, note = list[Panel](), ""
    for name, rows in chosen_holes(placed[numbers(placed, "depth_m").notna()], cores, _HOLES_SHOWN):
        in_hole = cores.merge(rows[_KEY][:1])
        shown, note = _every_few(rows)
        traces = [
            band(shown["depth_m"], shown["lower"], shown["upper"], interval, is_upright=True),
            line(shown["predicted"], shown["depth_m"], "predicted")
            | {"mode": "lines+markers", "marker": {"size": 3}},
            _distrusted(shown, "depth_m", True),
            _marks(in_hole, "depth_m", "cores", True)
            if len(in_hole)
            else _marks(shown, "depth_m", "measured", True, size=6),
        ]
        traces = [trace | {"showlegend": trace["showlegend"] and not panels} for trace in traces]
        panels.append(
            Panel(
                traces,
                axis(f"{label(target)}\n{name}"),
                axis("" if panels else "depth (m)", autorange="reversed"),
            )
        )
    how = f"The prediction and its interval by depth, in up to {_HOLES_SHOWN} holes.{note}"
    return side_by_side("Along the hole", how, panels, _HOLES_SHOWN, 380, 50)


def along_tunnel(
    site: str,
    placed: pd.DataFrame,
    cores: pd.DataFrame,
    target: str,
    interval: str,
    x_title: str = "chainage (m)",
) -> Figure | None:
    """Draw each round's mean prediction, and what was measured, against `chainage_m`."""
    placed = placed.assign(chainage_m=numbers(placed, "chainage_m")).dropna(subset="chainage_m")
    if placed["chainage_m"].nunique() < 2:
        return None
    values = ["chainage_m", "predicted", "lower", "upper", "measured"]
    rounds = placed.groupby(round_or_face(placed)).agg(
        dict.fromkeys(values, "mean") | {"round": "first"}
    )
    rounds, note = thinned(rounds.sort_values("chainage_m"))
    scored = rounds.dropna(subset="predicted")
    along = scored["chainage_m"]
    traces = [
        band(along, scored["lower"], scored["upper"], interval),
        line(along, scored["predicted"], "predicted", BLUE) | {"text": "round " + scored["round"]},
        _distrusted(placed, "chainage_m", False),
        _marks(thinned(cores)[0], "chainage_m", "cores", False)
        if len(cores)
        else _marks(rounds, "chainage_m", "measured", False, size=6),
    ]
    layout = {"xaxis": axis(x_title), "yaxis": axis(label(target))}
    return Figure(
        f"Along the tunnel: {site}" if site else "Along the tunnel",
        f"Each round's mean prediction and interval, with what was measured on top.{note}",
        traces,
        layout,
    )


def round_or_face(placed: pd.DataFrame) -> np.ndarray:
    """Return what sets each point along a tunnel apart: its round, or else its chainage."""
    if placed["round"].nunique() < 2:
        return placed["chainage_m"].to_numpy()
    return placed.get("nth_round", placed["round"]).to_numpy()


def _in_the_tunnel(placed: pd.DataFrame, target: str) -> list[Block]:
    """Return the views that an interpretation has, if the rows fill the faces of a tunnel."""
    rows = placed[(placed["round"] != "") & (placed["hole"] != "")]
    rows = in_order(rows.assign(depth_m=numbers(rows, "depth_m")), _KEY, ["depth_m"])
    holes = rows.drop_duplicates(_KEY, ignore_index=True)
    if not holes.groupby(ROUND).size().median() >= _FEWEST_ON_A_FACE:
        return []
    hole = rows.groupby(_KEY, sort=False).ngroup().to_numpy()
    holes["order"] = layout.drilling_order(holes, holes.groupby(ROUND).ngroup().to_numpy())
    holes = holes.assign(**layout.lay_out(holes, *layout.hole_lines(rows, hole, holes)))
    # A prediction for a whole hole lies halfway down it.
    lines = [
        numbers(rows, toe) - numbers(rows, collar)
        for toe, collar in zip(columns.TOE, columns.COLLAR, strict=True)
    ]
    depth_m = rows["depth_m"].fillna(pd.Series(np.linalg.norm(lines, axis=0) / 2)).fillna(0.5)
    measure = predicted_measure(target, rows["predicted"])
    views = tunnel_views(holes, hole, depth_m.to_numpy(), [measure])
    if "in_domain" in rows and not rows["in_domain"].all():
        for view in views:
            if isinstance(view, Tunnel):
                view.data["distrusted"] = np.unique(hole[~rows["in_domain"]]).tolist()
            elif isinstance(view, Figure) and view.view == "face":
                view.how_to_read += " A square has rows that are out of domain."
    return views
