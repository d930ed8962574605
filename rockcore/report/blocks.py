"""What a page is made of. Figures are Plotly's JSON, written directly, which takes no time."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd

from rockcore.columns.units import split_unit
from rockcore.common.formatting import figure

Trace = dict[str, Any]
MOST_POINTS = 2_000
NEW_SITE = "The interval holds for rock like that in the data. Nothing is promised at a new site."

# Okabe and Ito's colours, and scales that differ in lightness, for colour-blind readers.
BLUE, ORANGE, GREEN, RED, SKY, PURPLE, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#56B4E9",
    "#CC79A7",
    "#6b7280",
)
COLOURS = [BLUE, ORANGE, GREEN, RED, SKY, PURPLE, "#000000", GREY]
BAND = "rgba(0,114,178,0.18)"
DISTRUSTED: dict[str, Any] = {"color": ORANGE, "size": 9, "symbol": "circle-open", "opacity": 1}
RISING = "Viridis"
DIVERGING = [[0, "#b35806"], [0.5, "#f7f7f7"], [1, "#2166ac"]]


@dataclass
class Figure:
    """A plot with its title and a sentence on how to read it.

    Attributes
    ----------
    traces, layout
        Plotly's JSON. Strings in them are plain text, and a newline breaks a line.
    is_half
        Whether it takes half the width of a wide page.
    view
        In place of traces, the name of a view of the section's `Tunnel`.
    choices
        In place of traces, several sets of them by name, for the reader to choose from.
    least_width_px
        On a narrower screen it scrolls sideways, and its panels do not stack.
    """

    title: str
    how_to_read: str
    traces: list[Trace]
    layout: dict[str, Any]
    height_px: int = 340
    is_half: bool = False
    view: str = ""
    choices: dict[str, list[Trace]] = field(default_factory=dict)
    least_width_px: int = 0


@dataclass
class Table:
    """A table of which the first `shown` rows and `most_columns` are drawn. Its CSV has all."""

    title: str
    how_to_read: str
    rows: pd.DataFrame
    is_half: bool = False
    shown: int = 40
    most_columns: int | None = None

    def __bool__(self) -> bool:
        return len(self.rows) > 0

    @property
    def drawn(self) -> pd.DataFrame:
        """The rows and columns that the page shows."""
        return self.rows.iloc[: self.shown, : self.most_columns]


@dataclass
class Tunnel:
    """Values along holes, as `tunnel.tunnel_views` packs them. It shows as the views' controls."""

    data: dict[str, Any]


Block = Figure | Table | Tunnel | None


@dataclass
class Section:
    """A titled part of a page, which skips None and empty tables. A folded one opens on a click."""

    title: str
    blocks: Sequence[Block]
    sentences: list[str] = field(default_factory=list)
    is_folded: bool = False


@dataclass
class Panel:
    """One of several plots in a figure, with its axes' settings."""

    traces: list[Trace]
    x: dict[str, Any]
    y: dict[str, Any]


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """Return the settings of an axis."""
    return {
        "title": {"text": title, "standoff": 6},
        "automargin": True,
        "zeroline": False,
        "gridcolor": "#e9ecef",
        **settings,
    }


def names_axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """Return the settings of an axis of categories, with every one labelled."""
    return axis(title, type="category", dtick=1, **settings)


def axes(x: str, y: str, **layout: Any) -> dict[str, Any]:
    """Return a layout with two titled axes."""
    return {"xaxis": axis(x), "yaxis": axis(y), **layout}


def side_by_side(
    title: str,
    how_to_read: str,
    panels: Sequence[Panel],
    columns: int,
    row_px: int = 220,
    gap_px: int = 70,
    **layout: Any,
) -> Figure | None:
    """Arrange panels, if there are any, in a grid of at most `columns` columns, as one figure."""
    if not panels:
        return None
    columns = min(columns, max(len(panels), 2))
    rows, traces = -(-len(panels) // columns), []
    layout["grid"] = {
        "rows": rows,
        "columns": columns,
        "pattern": "independent",
        "xgap": gap_px * columns / 850,
        "ygap": gap_px / row_px,
    }
    for number, panel in enumerate(panels, 1):
        suffix = str(number) if number > 1 else ""
        layout |= {f"xaxis{suffix}": panel.x, f"yaxis{suffix}": panel.y}
        traces += [trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"} for trace in panel.traces]
    # A matrix leaves some panels empty, and means nothing if they are stacked.
    least_px = 0 if all(panel.y.get("visible", True) for panel in panels) else 140 * columns
    height_px = max(rows * row_px + 20, 260)
    return Figure(title, how_to_read, traces, layout, height_px, least_width_px=min(least_px, 900))


def points(x: Any, y: Any, labels: Any = None, name: str = "", **marker: Any) -> Trace:
    """Return a scatter trace, whose `labels` show on hover."""
    marker = {"color": BLUE, "size": 6 if len(x) < 400 else 4, "opacity": 0.7} | marker
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "text": labels,
        "hoverinfo": "text+x+y",
        "marker": marker,
        **_named(name),
    }


def line(x: Any, y: Any, name: str = "", colour: str = BLUE, **style: Any) -> Trace:
    """Return a line trace."""
    return {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "line": {"color": colour, "width": 1.8} | style,
        **_named(name),
    }


def band(along: Any, lower: Any, upper: Any, name: str = "", is_upright: bool = False) -> Trace:
    """Return a shaded band between two curves. An upright one runs along the y axis."""
    outline = np.r_[along, np.asarray(along)[::-1]], np.r_[lower, np.asarray(upper)[::-1]]
    x, y = outline[::-1] if is_upright else outline
    return line(x, y, name, width=0) | {"fill": "toself", "fillcolor": BAND, "hoverinfo": "skip"}


def interval_bars(rows: Any, colour: str, thickness: float) -> dict[str, Any]:
    """Return a trace's error bars, from the columns `predicted`, `lower` and `upper`."""
    return {
        "array": rows["upper"] - rows["predicted"],
        "arrayminus": rows["predicted"] - rows["lower"],
        "color": colour,
        "thickness": thickness,
        "width": 0,
    }


def bars(names: Any, values: Any, spread: Any = None, name: str = "", colour: Any = BLUE) -> Trace:
    """Return a trace of horizontal bars, with error bars if there is a `spread`."""
    errors = (
        {} if spread is None else {"error_x": {"array": spread, "color": GREY, "thickness": 1.2}}
    )
    return {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": distinct(names),  # Plotly would stack the bars of one name
        "marker": {"color": colour},
        **errors,
        **_named(name),
    }


def ranked(
    title: str,
    how_to_read: str,
    traces: list[Trace],
    x: str,
    count: int,
    is_half: bool = True,
    **layout: Any,
) -> Figure:
    """Return a figure with `count` names down its side, the first on top."""
    layout |= {"xaxis": axis(x), "yaxis": names_axis(autorange="reversed")}
    return Figure(title, how_to_read, traces, layout, 110 + 26 * count, is_half)


def boxes(by_name: dict[str, Any], name: str = "", colour: str = BLUE) -> Trace:
    """Return a trace with a horizontal box plot for each name."""
    names = np.repeat(list(by_name), [len(values) for values in by_name.values()])
    style = {"marker": {"color": colour, "size": 3}, "line": {"width": 1.3}, "offsetgroup": name}
    return {
        "type": "box",
        "orientation": "h",
        "x": np.concatenate(list(by_name.values())),
        "y": names,
        **style,
        **_named(name),
    }


def heatmap(
    title: str, how_to_read: str, matrix: pd.DataFrame, is_half: bool = True, **style: Any
) -> Figure:
    """Return a figure of a square matrix, by default of correlations."""
    names = distinct(label(str(name), 22, with_unit=False) for name in matrix.columns)
    count = len(matrix)
    places = list(range(count))
    hover = [[f"{row}\n{column}" for column in matrix.columns] for row in matrix.columns]
    style = {"colorscale": DIVERGING, "zmin": -1, "zmax": 1, "colorbar": {"thickness": 10}} | style
    trace = {
        "type": "heatmap",
        "z": matrix.to_numpy(float),
        "hovertext": hover,
        "hoverinfo": "text+z",
        **style,
    }
    is_half = is_half and count <= 8
    if count <= (8 if is_half else 18):
        trace |= {"texttemplate": "%{z:.2f}", "textfont": {"size": 10}}
    ticks: dict[str, Any] = {"tickvals": places, "ticktext": names, "showgrid": False}
    layout = {"xaxis": axis(**ticks, tickangle=-40), "yaxis": axis(**ticks, autorange="reversed")}
    height_px = 380 if is_half else min(200 + 26 * count, 760)
    least_px = min(130 + 36 * count, 900)
    return Figure(title, how_to_read, [trace], layout, height_px, is_half, least_width_px=least_px)


def _named(name: str) -> Trace:
    return {"name": name, "showlegend": bool(name), "legendgroup": name}


def unit_of(column: str) -> str:
    """Return the unit of a column or of a channel's statistic, or "" if its name gives none."""
    if column.startswith("corr_"):
        return ""
    channel = re.sub(r"_(min|max|mean|median|std)$", "", column)
    unit = split_unit(column)[1] or split_unit(channel)[1] or ""
    return unit.replace("2", "²").replace("3", "³")


def label(column: str, longest: int = 40, with_unit: bool = True) -> str:
    """Turn a column's name into words: `bulk_density_g_cm3` is "bulk density (g/cm³)"."""
    stem, unit = split_unit(column)
    if column.startswith("corr_"):
        stem, unit = (
            " ~ ".join(
                re.sub(r"(\w{4})\w* ?", r"\1 ", label(channel, with_unit=False)).strip()
                for channel in column[5:].split("__")
            ),
            None,
        )
    elif not unit and (
        statistic := re.fullmatch(r"(.+)_(min|max|mean|median|std|skew|kurt)", column)
    ):
        stem = f"{split_unit(statistic[1])[0]}, {statistic[2]}"
    stem = re.sub(r"\bucs\b", "UCS", stem.replace("_", " "))
    if len(stem) > longest:
        stem = f"{stem[: longest - 8]}…{stem[-7:]}"
    return f"{stem} ({unit_of(column)})" if with_unit and unit_of(column) else stem


def distinct(names: Iterable[object]) -> list[str]:
    """Return labels that all differ, by numbering those that would be drawn alike.

    Examples
    --------
    >>> distinct(["granite", "gneiss", "granite"])
    ['granite (1)', 'gneiss', 'granite (2)']
    """
    labels = [str(name)[:200] for name in names]
    counts, seen = Counter(labels), Counter[str]()
    for at, name in enumerate(labels):
        while counts[name] > 1 and labels[at] in counts:
            seen[name] += 1
            labels[at] = f"{name} ({seen[name]})"
    return labels


def shortened(texts: Sequence[str], longest: int) -> list[str]:
    """Shorten texts to `longest` letters, keeping the part that tells each from the nearest other.

    Examples
    --------
    >>> shortened([f"Fine-grained, weathered {rock} with veins" for rock in ("tuff", "slate")], 26)
    ['Fine-grain…tuff with veins', 'Fine-grain…slate with vei…']
    """
    head, labels = longest * 2 // 5, []
    for text in texts:
        starts = (commonprefix([text, other]) for other in texts if other != text)  # noqa: RUF071
        shared = max(map(len, starts), default=0)
        if len(text) <= longest:
            labels.append(text)
        elif shared < longest - 4:
            labels.append(f"{text[: longest - 1]}…")
        else:
            start = max(text.rfind(" ", 0, shared + 1) + 1, shared - 6)
            rest, room = text[start:], longest - head - 1
            labels.append(f"{text[:head]}…{rest if len(rest) <= room else rest[: room - 1] + '…'}")
    return distinct(labels)


def amount(value: float, column: str) -> str:
    """Return a value of a column to three digits, with its unit."""
    return f"{figure(value, 3)} {unit_of(column)}".strip()


def in_unit(what: str, column: str) -> str:
    """Add a column's unit, if it has one, to a title."""
    return f"{what} ({unit_of(column)})" if unit_of(column) else what


def thinned(rows: pd.DataFrame, most: int = MOST_POINTS) -> tuple[pd.DataFrame, str]:
    """Return at most `most` rows, and a sentence that says so if there were more."""
    if len(rows) <= most:
        return rows, ""
    kept = np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))
    return rows.iloc[kept], f" A random {most:,} of the {len(rows):,} rows are drawn."
