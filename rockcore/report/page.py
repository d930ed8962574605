"""From sections to HTML."""

import html
import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, Template

from rockcore.formatting import figure
from rockcore.report.blocks import Figure, Section, Table, Tunnel
from rockcore.write import as_csv

_ROWS_SAVED = 1_000


def render(title: str, sections: list[Section], **first_screen: Any) -> bytes:
    """Render a page that needs no network.

    Parameters
    ----------
    title : str
        The page's heading.
    sections : list of Section
        Those with no blocks are left out.
    **first_screen
        What the template shows above them: `lead`, `verdict`, `facts`, `cautions` and so on.
    """
    sections = [each for each in sections if any(each.blocks)]
    figures = [
        block
        for each in sections
        for block in each.blocks
        if isinstance(block, Figure) and not block.view
    ]
    specs = [
        _as_json({"data": each.traces, "layout": each.layout, "choices": [*each.choices.values()]})
        for each in figures
    ]
    page = _template().render(
        title=title,
        sections=sections,
        figures=_script_json(specs),
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        css=_resource("page.css"),
        js=_resource("page.tunnel.js") + _resource("page.js"),
        **first_screen,
    )
    return page.encode()


def _script_json(value: Any) -> str:
    """Return JSON that cannot end the script element which holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _resource(name: str) -> str:
    return (files("rockcore.report") / name).read_text("utf-8")


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.tests["tunnel"] = lambda block: isinstance(block, Tunnel)
    environment.filters["script_json"] = _script_json
    environment.filters |= {"cells": _cells, "csv": lambda rows: as_csv(rows[:_ROWS_SAVED])}
    environment.globals |= {"rows_saved": _ROWS_SAVED}
    return environment.from_string(_resource("page.html"))


def _cells(rows: pd.DataFrame) -> list[list[tuple[str, bool]]]:
    """Return each cell's text, and whether it is a number."""

    def cell(value: object) -> tuple[str, bool]:
        if isinstance(value, float):
            return figure(value), True
        return (f"{value:,}", True) if isinstance(value, int) else (str(value)[:300], False)

    return [[cell(value) for value in row] for row in rows.astype(object).to_numpy()]


def _as_json(value: Any) -> Any:
    """Convert to JSON values. Plotly reads tags in any string, so all are escaped."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, str):
        return html.escape(value[:300], quote=False).replace("\n", "<br>")
    if isinstance(value, float):
        return float(f"{value:.6g}") if np.isfinite(value) else None
    return value
