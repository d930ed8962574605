"""Hatlapa `.guh` logs: `[HEADER]`, `[PARAMETER]`, `[DATA]` and perhaps `[FOOTER]`."""

import re
from functools import partial

import numpy as np

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read import clock
from rockcore.read.formats import logs
from rockcore.read.formats.logs import Contents, Log

# RotationShaft is before the gearbox, so it is not the bit's speed.
_KNOWN = {
    "datum": logs.TIME,
    "depth": logs.DEPTH,
    "rateofpenetration": logs.RATE,
    "pressurepulldown": logs.FEED,
    "rotationtool": logs.SPEED,
    "pressureflush": logs.FLUSH,
    "flow": logs.FLOW,
    "fow": logs.FLOW,
}
_SECTION = re.compile(r"\s*\[([A-Z]+)\]")


def recognises(head: str) -> bool:
    """Return whether a file starts with [HEADER]."""
    return head.lstrip().startswith("[HEADER]")


def read(content: bytes) -> Contents:
    """Return the file's one log."""
    text, found = logs.text_of(content), Contents()
    sections: dict[str, dict[int, str]] = {}
    section: dict[int, str] = {}
    for line, row in enumerate(text.split("\n"), start=1):
        if match := _SECTION.match(row):
            if match[1] in sections:
                raise BadInput(f"line {line} opens a second [{match[1]}]. Keep one log a file.")
            section = sections[match[1]] = {}
        elif row.strip():
            section[line] = row
    parameters = [row.split(";") for row in sections.get("PARAMETER", {}).values()]
    if len(parameters) != 2 or len(parameters[0]) != len(parameters[1]) or "DATA" not in sections:
        raise BadInput("it is cut short or damaged: expected names, units and then [DATA].")
    channels = logs.name_channels(
        [(label.strip(), unit.strip(" -")) for label, unit in zip(*parameters, strict=True)], _KNOWN
    )
    rows = list(sections["DATA"].values())
    read_time = partial(clock.moment, month_first=clock.is_month_first(rows, found.notes))
    values, lines = logs.read_rows(found, channels, rows, list(sections["DATA"]), ";", read_time)
    logs.refuse_if_cut(found, text)
    depth = values[:, logs.place_of(channels, logs.DEPTH)]
    np.subtract(0, depth, out=depth)  # the logger counts downward from zero
    pairs = (row.partition("=") for row in sections.get("HEADER", {}).values())
    fields = {key.strip(): value.strip() or None for key, _, value in pairs}
    hole = {
        "site": fields.get("JobName") or fields.get("Area"),
        "hole": fields.get("BoreholeID"),
        "rig": fields.get("Equipment") or fields.get("SerCPU"),
        schema.LINE: 1,
    }
    found.logs.append(Log(hole, channels, values, lines))
    return found
