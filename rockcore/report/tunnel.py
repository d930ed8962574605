"""The views of values along holes: faces, logs, and the tunnel unrolled, in plan and in section.

There are too many faces and logs to draw in advance, so the page carries the values, packed, and
`page.tunnel.js` draws what the reader picks.
"""

import base64
import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.drilling import columns
from rockcore.drilling.layout import PLACE, SLOPE
from rockcore.drilling.log_arrays import starts, step
from rockcore.drilling.zones import KINDS
from rockcore.report.blocks import Block, Figure, Tunnel, label

# Beyond these, neighbouring samples are averaged, which keeps a page small and quick.
_MOST_BYTES, _MOST_IN_A_HOLE = 6_000_000, 2_000
_BYTES_A_HOLE = 20
# Up to this many values are kept to 16 bits, and more to 8.
_MOST_FINE_VALUES = 1_500_000
_LOOKING = "as seen looking in the direction of drive"


@dataclass(frozen=True)
class Measure:
    """A value for each sample.

    Attributes
    ----------
    colours, limits, ends
        Its colour scale, the values at the ends of that, and what they mean. One with no colours
        is drawn only in the log of a hole.
    """

    name: str
    values: Floats
    colours: tuple[str, ...] = ()
    limits: tuple[float, float] = (0.0, 1.0)
    ends: tuple[str, str] = ("", "")


def index_measures(indices: pd.DataFrame) -> list[Measure]:
    """Return the indices on ColorBrewer's colour-blind safe scales, with limits that never move."""
    scales = {
        columns.HARDNESS: (
            ("#b35806", "#f1a340", "#f7f7f7", "#67a9cf", "#2166ac"),
            (-5, 5),
            ("weaker", "harder"),
        ),
        columns.FRACTURING: (
            ("#fcfbfd", "#dadaeb", "#9e9ac8", "#6a51a3", "#3f007d"),
            (1, 4),
            ("whole", "fractured"),
        ),
        columns.WATER: (
            ("#f7fcfd", "#ccece6", "#66c2a4", "#238b45", "#00441b"),
            (0, 2.5),
            ("dry", "wet"),
        ),
    }
    return [
        Measure(label(name), indices[name].to_numpy(), *scale) for name, scale in scales.items()
    ]


def predicted_measure(target: str, predicted: pd.Series) -> Measure:
    """Return predictions on one Viridis scale for the whole page."""
    low, high = predicted.quantile([0.01, 0.99])
    viridis = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
    limits = (low, high if high > low else low + 1)
    return Measure(f"predicted {label(target)}", predicted.to_numpy(float), viridis, limits)


def tunnel_views(
    holes: pd.DataFrame,
    hole: Ints,
    depth_m: Floats,
    measures: list[Measure],
    zones: pd.DataFrame | None = None,
) -> list[Block]:
    """Return the controls and the views that the holes' positions allow, open at the latest round.

    Parameters
    ----------
    holes
        Their ids and `order`, and the columns of `layout.lay_out`.
    hole, depth_m
        Each sample's row in `holes`, and its depth. A hole's samples are together and by depth.
        A lone sample stands for its whole hole, and is halfway down it.
    measures
        What to draw.
    zones
        Their `hole`, `from_m`, `to_m` and `kind`.
    """
    measures = [measure for measure in measures if np.isfinite(measure.values).any()]
    if not any(measure.colours for measure in measures):
        return []
    by_round = holes.groupby(["site", "round"])
    rounds = by_round.agg(
        order=("order", "max"),
        is_drive=("is_drive", "first"),
        has_chainage=("has_chainage", "first"),
    )
    number = rounds["order"].rank(method="first").to_numpy(int)[by_round.ngroup()] - 1
    rounds = rounds.sort_values("order").reset_index()
    points, every = _points(hole, depth_m, measures)
    bits = 16 if points.size <= _MOST_FINE_VALUES else 8
    spacing = pd.Series(step(points["depth_m"].to_numpy(), points["hole"].to_numpy()))
    spacing = (
        spacing.groupby(points["hole"]).median().fillna(2 * points.groupby("hole")["depth_m"].max())
    )
    zones = pd.DataFrame(columns=["hole", "from_m", "to_m", "kind"]) if zones is None else zones
    data = {
        "rounds": rounds[["site", "round", "is_drive", "has_chainage"]].to_dict("records"),
        "names": _deflated(json.dumps(holes["hole"].tolist()).encode()),
        "kinds": KINDS,
        "holes": {
            "round": _packed(number, 0),
            "points": _packed(np.bincount(points["hole"]), 0),
            "spacing_m": _packed(spacing, 16),
            "along_m": _packed(holes["along_m"], 32),
            **{name: _packed(holes[name], 16) for name in (*PLACE[1:], *SLOPE, "contour_deg")},
        },
        "depth_mm": _packed(points["depth_m"] * 1000, 0),
        "zones": {
            "hole": _packed(zones["hole"], 0),
            "kind": _packed(zones["kind"].map(KINDS.index), 0),
            **{f"{end}_mm": _packed(zones[f"{end}_m"] * 1000, 0) for end in ("from", "to")},
        },
        "measures": [
            vars(measure) | {"values": _packed(points[nth], bits)}
            for nth, measure in enumerate(measures)
        ],
    }
    latest = rounds["round"].iloc[-1]
    averaged = f" Each point is the mean of up to {every} samples." if every > 1 else ""
    figures = _figures(holes, f"round {latest}" if latest else "the site", averaged, len(zones) > 0)
    if len(hole) == len(holes):  # one value for each hole makes no log
        figures = [figure for figure in figures if figure.view not in ("strips", "log")]
    return [Tunnel(data), *figures] if figures else []


def _figures(holes: pd.DataFrame, latest: str, averaged: str, has_zones: bool) -> list[Figure]:
    def view(name: str, title: str, how: str, height_px: int) -> Figure:
        return Figure(title, how, [], {}, height_px, view=name)

    is_placed = holes["across_m"].notna()
    is_drive = holes["is_drive"].any()
    rings = " A heavy ring marks a hole that met a zone." if has_zones else ""
    bars = " Bars mark zones." if has_zones else ""
    zoom = "Drag to zoom in, and double-click to zoom out."
    figures = [
        view(
            "strips",
            f"The holes of {latest}",
            f"Side by side, by depth.{bars} Click one for its log.",
            340,
        ),
        view("log", "The log of a hole", f"Gaps are samples that were flagged.{averaged}", 440),
    ]
    if (is_placed & holes["is_drive"]).any():
        how = f"Each hole's mean at its collar, {_LOOKING}.{rings}"
        figures.insert(0, view("face", f"The face of {latest}", how, 480))
        how = f"The contour holes, laid flat about the crown. Walls are {_LOOKING}. {zoom}"
        figures.append(view("unrolled", "The tunnel unrolled", how, 300))
    if is_placed.any():
        straight = ", with the tunnel drawn straight" if is_drive else ""
        figures.append(
            view(
                "plan",
                "Plan",
                f"The mean of all holes, from above{straight}.",
                260 if is_drive else 400,
            )
        )
    if (holes["up_m"] + holes["up_per_m"]).notna().any():
        figures.append(
            view(
                "section",
                "Long section",
                "The mean of all holes, from the side.",
                240 if is_drive else 340,
            )
        )
    return figures


def _points(hole: Ints, depth_m: Floats, measures: list[Measure]) -> tuple[pd.DataFrame, int]:
    """Average neighbouring samples until they fit on a page. Also return the most in one point."""
    counts = np.bincount(hole)
    room = max(_MOST_BYTES - _BYTES_A_HOLE * len(counts), _MOST_BYTES // 4) // (len(measures) + 2)
    every = np.maximum(-(-len(hole) // room), -(-counts // _MOST_IN_A_HOLE))
    points = pd.DataFrame(dict(enumerate(measure.values for measure in measures))).assign(
        depth_m=depth_m
    )
    if every.max() == 1:
        return points.assign(hole=hole), 1
    nth = np.arange(len(hole)) - np.searchsorted(hole, hole)
    begins = starts(hole) | (nth % every[hole] == 0)
    points = points.groupby(np.cumsum(begins) - 1).mean()
    return points.assign(hole=hole[begins]), int(every.max())


def _packed(values: Any, bits: int) -> dict[str, Any]:
    """Pack numbers in so many bits across their range, or with 0 as whole numbers.

    The highest code stands for a gap.
    """
    values = np.asarray(values, float)
    known = values[np.isfinite(values)]
    low, gap, unit = (known.min() if len(known) else 0.0), 2 ** (bits or 32) - 1, 1.0
    if bits and len(known):
        # A spike must not take the few codes of 8 bits from all the other values.
        low, high = np.quantile(known, [1e-4, 1 - 1e-4]) if bits == 8 else (low, known.max())
        unit = (high - low) / (gap - 1) or 1.0
    codes = np.where(np.isfinite(values), np.round((values - low) / unit).clip(0, gap - 1), gap)
    content = codes.astype(f"<u{(bits or 32) // 8}").tobytes()
    return {"bits": bits or 32, "low": float(low), "unit": float(unit), "codes": _deflated(content)}


def _deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 3)).decode()
