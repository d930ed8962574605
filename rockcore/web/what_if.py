"""Predicting from typed values, and how the prediction moves as one of them does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.read.tabular.dataframe import with_numbers
from rockcore.report.blocks import COLOURS, label
from rockcore.study.champion import Champion
from rockcore.web.axis import Axis

_STEPS = 41
# An input may be called `version` or `vary`, so the fields of inputs have a prefix.
_INPUT = "in:"
# The plot's area within an SVG of 480 by 280.
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 468, 10, 236


@dataclass(frozen=True)
class Field:
    """An input to type: text has the `levels` met in training, and a number their `span`."""

    name: str
    levels: list[str]
    span: tuple[float, float] | None


@dataclass(frozen=True)
class Curve:
    """A what-if plot, in the coordinates of its SVG.

    Attributes
    ----------
    lines
        The name, colour and points of the prediction, or of each class's probability.
    band, untrusted
        The outline of the interval, and the points that are out of domain.
    x_ticks, y_ticks
        The place and the text of each.
    typed
        Where the typed value lies, if there is one.
    """

    x_title: str
    y_title: str
    lines: list[tuple[str, str, str]]
    band: str
    untrusted: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    typed: float | None


def fields(champion: Champion) -> list[Field]:
    """Return a field for each column that a user supplies."""
    inputs, domain = champion.model.features.inputs, champion.model.domain
    spans = {
        name: (float(low), float(high))
        for name, low, high in zip(inputs.numeric, domain.lowest, domain.highest, strict=True)
        if low < high
    }
    return [Field(name, inputs.levels.get(name, []), spans.get(name)) for name in champion.inputs]


def typed_values(query: Mapping[str, str]) -> dict[str, str]:
    """Return what a form's fields of inputs hold, by input."""
    return {key.removeprefix(_INPUT): query[key] for key in query if key.startswith(_INPUT)}


def typed_row(champion: Champion, values: Mapping[str, str]) -> pd.DataFrame:
    """Return typed values as a row to predict, which needs at least one."""
    row = as_row(champion.inputs, champion.numeric_inputs, values)
    if row.isna().all(axis=None):
        raise BadInput("Type a value for at least one input.")
    return row


def as_row(names: Sequence[str], numeric: Sequence[str], values: Mapping[str, str]) -> pd.DataFrame:
    """Return typed values as a row. Numbers are read as in a file, and an empty field is a gap."""
    row = pd.DataFrame([{name: values.get(name, "").strip() or None for name in names}])
    wrong = []
    for name in numeric:
        try:
            row = with_numbers(row, [name]).astype({name: float})
        except BadInput:
            wrong.append(f"{label(name)} ({values[name][:40]!r})")
    if wrong:
        raise BadInput(f"These fields need a plain number: {listed(wrong)}.")
    return row


def what_if(champion: Champion, row: pd.DataFrame, varied: Field) -> Curve:
    """Vary one input over its span in training, with the others as they are in `row`."""
    assert varied.span
    typed = float(row[varied.name].iloc[0])
    along = np.linspace(np.fmin(varied.span[0], typed), np.fmax(varied.span[1], typed), _STEPS)
    rows = row.loc[row.index.repeat(_STEPS)].reset_index(drop=True).assign(**{varied.name: along})
    assessed = champion.assess(rows)
    if has_interval := "lower" in assessed and assessed["lower"].dtype.kind == "f":
        curves, shown = assessed[["predicted"]], assessed[["lower", "upper"]].to_numpy()
    else:
        curves = assessed.filter(regex="^p_").rename(columns=lambda name: name[2:])
        shown = np.array([0.0, 1.0])
    x, y = Axis(along, _LEFT, _RIGHT), Axis(shown, _BOTTOM, _TOP)

    def outline(xs: Floats, ys: Floats) -> str:
        return " ".join(f"{x.place(a)},{y.place(b)}" for a, b in zip(xs, ys, strict=True))

    untrusted = ~assessed["in_domain"].to_numpy()
    return Curve(
        x_title=label(varied.name),
        y_title=label(champion.target) if has_interval else "probability",
        lines=[
            (str(name), colour, outline(along, values.to_numpy()))
            for (name, values), colour in zip(curves.items(), cycle(COLOURS))
        ],
        band=outline(np.r_[along, along[::-1]], np.r_[shown[:, 0], shown[::-1, 1]])
        if has_interval
        else "",
        untrusted=[
            (x.place(a), y.place(b))
            for a, b in zip(along[untrusted], curves.max(axis=1)[untrusted], strict=True)
        ],
        x_ticks=x.ticks(),
        y_ticks=y.ticks(),
        typed=None if np.isnan(typed) else x.place(typed),
    )
