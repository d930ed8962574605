"""The profile down each hole of a ground investigation: strata, tests and predictions."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from rockcore.columns.matching import align_columns
from rockcore.common.arrays import Floats, Ints
from rockcore.common.frames import numbers, texts
from rockcore.ground.tables import rows_by_hole
from rockcore.report.blocks import (
    BLUE,
    GREY,
    RED,
    Figure,
    Section,
    Trace,
    axis,
    interval_bars,
    label,
    points,
)
from rockcore.report.design_values import design_section
from rockcore.tables.built_in import BuiltIn

MOST_HOLES = 1_000
_ROCK_COLOURS = ("#f3d9a4", "#a9c7b4", "#b9b3d6", "#a8cfe8", "#e5b0a0", "#d3dc9b", "#dcb6cf")
_OTHER_ROCK, _SOIL = "#c9c2b8", "#eef0f2"
_SYMBOLS = {"axial": "triangle-down", "diametral": "triangle-right", "other": "square"}
_DOMAINS = ((0.0, 0.14), (0.17, 0.29), (0.33, 0.56), (0.6, 1.0))
Columns = dict[str, np.ndarray]


def profile_sections(
    profile: pd.DataFrame, tables: BuiltIn, target: str, confidence: float
) -> list[Section]:
    """Return the sections that draw any hole, and that give the values to design with.

    `profile` is what `predict_profile` made of the `tables`, with intervals of that `confidence`.
    """
    parts = {name: tables.read(name) for name in ("strata", "core_runs", "cores")}
    parts["cores"] = align_columns(parts["cores"], [target], "cores", required=False)
    # Predictions for the cores themselves infer nothing that was not measured.
    inferred = profile if numbers(profile, target).isna().any() else None
    return [
        Section("Profile", [_figure(profile, parts, target, confidence)]),
        design_section(target, parts["cores"], inferred, confidence),
    ]


def _figure(
    profile: pd.DataFrame, parts: dict[str, pd.DataFrame], target: str, confidence: float
) -> Figure | None:
    """A figure with a choice of hole, which starts on the one with most tests in logged rock."""
    holes = list(rows_by_hole(profile, profile))
    if not holes:
        return None
    in_rock = (texts(profile, "rock_type") != "").to_numpy()
    holes.sort(key=lambda pair: (-in_rock[pair[0]].sum(), -len(pair[0])))
    offered = holes[:1] + sorted(holes[1:MOST_HOLES], key=lambda pair: pair[0][0])
    columns = {name: _as_arrays(rows) for name, rows in {**parts, "profile": profile}.items()}
    found = {
        name: {in_hole[0]: theirs for in_hole, theirs in rows_by_hole(profile, rows)}
        for name, rows in parts.items()
    }
    common = texts(parts["strata"], "rock_type").replace("", None).value_counts().index
    colours = dict(zip(common, _ROCK_COLOURS, strict=False))
    site, hole = (texts(profile, name).to_numpy() for name in ("site", "hole"))
    has_sites, choices = len(set(site)) > 1, {}
    for in_hole, _ in offered:
        rows = {name: found[name].get(in_hole[0], in_hole[:0]) for name in parts} | {
            "profile": in_hole
        }
        of_hole = {name: _taken(columns[name], at) for name, at in rows.items()}
        name = f"{site[in_hole[0]]}, {hole[in_hole[0]]}" if has_sites else hole[in_hole[0]]
        choices[name] = [
            *_logs(of_hole["strata"], of_hole["core_runs"], colours),
            *_point_loads(of_hole["profile"]),
            *_strengths(of_hole["profile"], of_hole["cores"], target, confidence),
        ]
    how = (
        f"Each prediction with its {confidence:.0%} interval, beside the tests that it comes from. "
        "Hover for a stratum's description, or for why a prediction is out of domain."
    )
    if len(holes) > MOST_HOLES:
        how += f" The {MOST_HOLES:,} holes with most tests are offered, of {len(holes):,}."
    return Figure("Down the hole", how, [], _layout(target), 680, choices=choices)


def _as_arrays(rows: pd.DataFrame) -> Columns:
    return {
        str(name): (texts(rows, str(name)) if column.dtype.kind == "O" else column).to_numpy()
        for name, column in rows.items()
    }


def _taken(columns: Columns, rows: Ints) -> Columns:
    """Some rows of each column. A column that the table lacks is all gaps."""
    taken = {name: values[rows] for name, values in columns.items()}
    return defaultdict(lambda: np.full(len(rows), np.nan), taken)


def _layout(target: str) -> dict[str, Any]:
    settings: list[dict[str, Any]] = [
        axis("strata", range=[0, 1], showticklabels=False, showgrid=False, fixedrange=True),
        axis("RQD (%)", range=[0, 100], dtick=50),
        axis("Is50 (MPa)", rangemode="tozero"),
        axis(label(target), rangemode="tozero"),
    ]
    axes = {
        f"xaxis{number if number > 1 else ''}": setting | {"domain": domain, "anchor": "y"}
        for number, (setting, domain) in enumerate(zip(settings, _DOMAINS, strict=True), 1)
    }
    return axes | {"yaxis": axis("depth (m)", autorange="reversed"), "barmode": "overlay"}


def _intervals(rows: Columns, lengths: Floats, colours: Any) -> Trace:
    """Bars that each reach from a top to a base."""
    top, base = rows["top_m"].astype(float), rows["base_m"].astype(float)
    return {
        "type": "bar",
        "orientation": "h",
        "x": lengths,
        "y": (top + base) / 2,
        "width": base - top,
        "marker": {"color": colours, "line": {"color": "#ffffff", "width": 0.7}},
        "showlegend": False,
    }


def _logs(strata: Columns, runs: Columns, colours: dict[str, str]) -> list[Trace]:
    rocks = [rock if isinstance(rock, str) else "" for rock in strata["rock_type"]]
    shades = [colours.get(rock, _OTHER_ROCK) if rock else _SOIL for rock in rocks]
    described = [
        _wrapped(description if isinstance(description, str) else "")
        for description in strata["description"]
    ]
    named = {"text": rocks, "hovertext": described, "hoverinfo": "text", "textangle": 0}
    inside = {"textposition": "inside", "insidetextanchor": "middle"}
    return [
        _intervals(strata, np.ones(len(rocks)), shades) | named | inside,
        _intervals(runs, runs["rqd_pct"], "#b8c2cc") | {"xaxis": "x2", "hoverinfo": "x"},
    ]


def _wrapped(text: str) -> str:
    """The start of a text, in short lines."""
    words = text[:200].split()
    return "\n".join(" ".join(words[at : at + 8]) for at in range(0, len(words), 8))


def _point_loads(profile: Columns) -> list[Trace]:
    direction = profile["direction"]
    kinds = {name: direction == name for name in ("axial", "diametral")}
    kinds["other"] = ~(kinds["axial"] | kinds["diametral"])
    return [
        points(
            profile["is50_mpa"][is_kind], profile["depth_m"][is_kind], None, f"{name} point load",
            color=GREY, size=8, symbol=_SYMBOLS[name],
        ) | {"xaxis": "x3"}
        for name, is_kind in kinds.items()
        if is_kind.any()
    ]  # fmt: skip


def _strengths(profile: Columns, cores: Columns, target: str, confidence: float) -> list[Trace]:
    inside, traces = profile["in_domain"].astype(bool), list[Trace]()
    kinds = (
        (inside, f"predicted, with {confidence:.0%} interval", "circle"),
        (~inside, "out of domain", "circle-open"),
    )
    for is_kind, name, symbol in kinds:
        drawn = _taken(profile, np.flatnonzero(is_kind))
        notes = [note.replace("; ", "\n") for note in drawn["note"]]
        style = {"color": BLUE, "size": 7, "symbol": symbol, "opacity": 1}
        trace = points(drawn["predicted"], drawn["depth_m"], notes, name, **style)
        traces.append(trace | {"error_x": interval_bars(drawn, "rgba(0,114,178,0.3)", 1.5)})
    style = {"color": RED, "size": 10, "symbol": "diamond", "opacity": 1}
    traces.append(points(cores[target], cores["depth_m"], None, "measured", **style))
    return [trace | {"xaxis": "x4"} for trace in traces if np.isfinite(trace["x"]).any()]
