"""From sections to HTML."""

import html
import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from rockcore.common.formatting import figure, percent
from rockcore.common.write import as_csv
from rockcore.report.blocks import Figure, Section, Table, Tunnel
from rockcore.report.version_status import VersionStatus

_LONGEST_CELL = 1_000
# Users' text is escaped, so only the template can write these.
_STANDING_STARTS, _STANDING_ENDS = b"<!--standing-->", b"<!--/standing-->"


def render(title: str, sections: list[Section], **first_screen: Any) -> bytes:
    """Render a page that needs no network.

    Sections with no blocks are left out. `first_screen` is what the template shows above them:
    `lead`, `verdict`, `facts`, `cautions` and so on.
    """
    sections = [section for section in sections if any(section.blocks)]
    figures = [
        block
        for section in sections
        for block in section.blocks
        if isinstance(block, Figure) and not block.view
    ]
    specs = [
        _as_json(
            {"data": figure.traces, "layout": figure.layout, "choices": [*figure.choices.values()]}
        )
        for figure in figures
    ]
    page = (
        environment()
        .get_template("page.html")
        .render(
            title=title,
            sections=sections,
            figures=_script_json(specs),
            plotly=plotly_script().decode(),
            css=resource("page.css"),
            js=resource("page.tunnel.js") + resource("page.js"),
            **first_screen,
        )
    )
    return page.encode()


def plotly_script() -> bytes:
    """Return the library that draws the charts."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_bytes()


def _script_json(value: Any) -> str:
    """Return JSON that cannot end the script element which holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def with_standing(page: bytes, standing: VersionStatus) -> bytes | None:
    """Return a version's page with its verdict replaced, or None if an old release drew it."""
    before, found, rest = page.partition(_STANDING_STARTS)
    if not found:
        return None
    verdict = environment().get_template("standing.html").render(standing=standing).encode()
    return before + verdict + rest.partition(_STANDING_ENDS)[2]


def resource(name: str) -> str:
    """Return the text of a style sheet or script of this package."""
    return (files("rockcore.report") / name).read_text("utf-8")


@cache
def environment() -> Environment:
    """Return the Jinja environment of the reports, which escapes every value."""
    loader = PackageLoader("rockcore.report", "")
    jinja = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    jinja.tests["table"] = lambda block: isinstance(block, Table)
    jinja.tests["tunnel"] = lambda block: isinstance(block, Tunnel)
    jinja.filters |= {
        "script_json": _script_json,
        "cells": _cells,
        "csv": as_csv,
        "percent": percent,
    }
    return jinja


def _cells(rows: pd.DataFrame) -> list[list[tuple[str, bool]]]:
    """Return each cell's text, and whether it is a number."""

    def cell(value: object) -> tuple[str, bool]:
        if isinstance(value, float):
            return figure(value), True
        if isinstance(value, int):
            return f"{value:,}", True
        return str(value)[:_LONGEST_CELL], bool(re.fullmatch(r"[\d.]+%", str(value)))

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
