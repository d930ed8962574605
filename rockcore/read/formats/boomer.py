r"""Epiroc Boomer text logs. The layout is unconfirmed: no real file has been seen.

A log is some labelled fields and then a table, which is found by its `HD` and `PR` columns::

    Hole number
    12
    Hole type
    4
    Date and time at rockcontact
    2024/03/18 07:41:05
    Boom
    2
    Section number * 1000
    555000
    x\ty\tz\tmm
    -2150\t3400\t0
    Rig serial number
    8999123400
    HD mm\tPR dm/min\tHP bar\tFP bar\tDP bar\tRS r/min\tRP bar\tWF l/min\tWP bar\tTime
    100\t21.5\t180\t65\t55\t230\t58\t110\t18\t07:41:08

A value stands under its label, or beside it after a tab, colon or equals sign. Fields come in any
order, and those not shown are ignored, but for `Site` (or `Project`) and `Round` (or `Round
number`). Without a round, the section number in metres names it ("555", "559.5"); it is also the
hole's chainage. x, y and z are the collar, taken as they stand. Columns come in any order, split by
tabs, semicolons, commas or spaces, with their units in the header or on the next line. `Time` is
the clock, or the time since rock contact. One file may hold several logs, one after another.
"""

import math
import re
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read import clock
from rockcore.read.formats import logs
from rockcore.read.formats.logs import Channel, Contents, Log

_COLUMNS = {
    "hd": (logs.DEPTH, "mm"),
    "pr": (logs.RATE, "dm/min"),
    "hp": (logs.PERCUSSION, "bar"),
    "fp": (logs.FEED, "bar"),
    "dp": (logs.DAMPER, "bar"),
    "rs": (logs.SPEED, "r/min"),
    "rp": (logs.ROTATION, "bar"),
    "wf": (logs.FLOW, "l/min"),
    "wp": (logs.FLUSH, "bar"),
    "time": (logs.TIME, ""),
}
_KNOWN = {code: name for code, (name, _) in _COLUMNS.items()}
# A label is known by its letters and digits alone.
_FIELDS = {
    "holenumber": "hole",
    "holetype": "hole_type",
    "dateandtimeatrockcontact": "started",
    "boom": "boom",
    "sectionnumber1000": "section",
    "xyzmm": "collar",
    "rigserialnumber": "rig",
    "site": "site",
    "project": "site",
    "round": "round",
    "roundnumber": "round",
}
_BESIDE = re.compile(r"([A-Za-z][^\t:=]*)[\t:=]\s*(.*)")
_CELL = re.compile(r"([^\s\[(]*)[\s\[(]*(.*?)[\])]?")


def recognises(head: str) -> bool:
    """Return whether a file has the header or fields of a Boomer's log."""
    fields = set()
    for line in head.splitlines():
        if _is_header(line):
            # Without a log's fields above it, a table with columns of its own is somebody's CSV.
            labels = {label.lower() for label, _ in _split(line)[1]}
            return "hole" in fields or labels <= _COLUMNS.keys()
        fields.add(_field(line)[0] if line[:1].isalpha() else "")
    return {"hole", "started"} <= fields


@lru_cache(maxsize=4096)
def _has_codes(line: str) -> bool:
    return {"hd", "pr"} <= set(re.findall("[a-z]+", line.lower()))


def _is_header(line: str) -> bool:
    return ("HD" in line or "hd" in line or "Hd" in line) and _has_codes(line)


@lru_cache(maxsize=4096)
def _field(line: str) -> tuple[str, str | None]:
    """The field that a line labels, if any, and its value if that stands beside the label."""
    if name := _FIELDS.get(re.sub(r"[\W_]+", "", line).lower()):
        return name, None
    if (match := _BESIDE.match(line.strip())) and (name := _field(match[1])[0]):
        return name, match[2]
    return "", None


@lru_cache(maxsize=64)
def _split(header: str) -> tuple[str | None, list[tuple[str, str]]]:
    """A header's separator, and its labels with their units."""
    separator = next((separator for separator in "\t;," if separator in header.strip()), None)
    if separator:
        cells = header.rstrip(separator + " \r").split(separator)
    else:  # a unit is told from the next label by its bracket or its small first letter
        cells = re.split(r"\s+(?=[A-Z]|(?:" + "|".join(_COLUMNS) + r")\b)", header.strip())
    matches = [_CELL.fullmatch(cell.strip(' "\r')) for cell in cells]
    return separator, [(match[1], match[2]) for match in matches if match]


@lru_cache(maxsize=64)
def _channels(header: str, unit_line: str) -> tuple[Channel, ...]:
    separator, declared = _split(header)
    below = dict(enumerate(unit.strip(" []()\r") for unit in unit_line.split(separator)))
    return logs.name_channels(
        [
            (label, unit or below.get(place) or _COLUMNS.get(label.lower(), ("", ""))[1])
            for place, (label, unit) in enumerate(declared)
        ],
        _KNOWN,
    )


def read(content: bytes) -> Contents:
    """Return a log for each table of samples."""
    text, found = logs.text_of(content), Contents()
    lines = text.rstrip().split("\n")
    headers: list[int] = []
    places = [place for place, line in enumerate(lines) if _is_header(line)]
    for before, place in pairwise([0, *places]):
        is_same = headers and lines[headers[-1]] == lines[place]
        if is_same and not any(map(_opens_log, lines[before:place])):
            lines[place] = ""  # repeated within one table
        else:
            headers.append(place)
    if not headers:
        raise BadInput("it is cut short, or its table lacks the columns HD and PR.")
    start = 0
    for header, following in zip(headers, [*headers[1:], None], strict=True):
        end = len(lines)
        if following:
            labels = (at for at in range(header + 1, following) if _opens_log(lines[at]))
            end = next(labels, following)
        hole = _hole(lines[start:header], found) | {schema.LINE: start + 1}
        _read_table(lines, header, end, hole, found)
        start = end
    logs.refuse_if_cut(found, text)
    return found


def _opens_log(line: str) -> bool:
    return line.startswith("[") or bool(line[:1].isalpha() and _field(line)[0])


def _hole(header: list[str], found: Contents) -> dict[str, Any]:
    hole: dict[str, Any] = {}
    awaited = ""
    for line in header:
        name, value = _field(line) if line.lstrip()[:1].isalpha() else ("", None)
        if not name:
            name, value = awaited, line
        awaited = name if value is None else ""
        if name and value and (value := value.strip()):
            hole[name] = value
    hole["started"] = clock.header_moment("Rock contact", hole.get("started"), found.notes)
    if section := hole.pop("section", "").replace("_", ""):
        hole["chainage_m"] = metres = logs.header_number("the section number", section) / 1000
        if not math.isnan(metres):
            hole.setdefault("round", f"{metres:.12g}")
    if collar := hole.pop("collar", "").replace("_", "").replace(";", " ").split():
        if len(collar) < 3:
            raise BadInput(f"x, y and z are {' '.join(collar)!r:.60}, expected three numbers.")
        for name, value in zip(logs.COLLAR, collar, strict=False):
            hole[name] = logs.header_number("the collar", value.rstrip(",")) / 1000
    return hole


def _read_table(
    lines: list[str], header: int, end: int, hole: dict[str, Any], found: Contents
) -> None:
    top, unit_line = header + 1, ""
    if top < end and "/min" in lines[top]:
        top, unit_line = top + 1, lines[top]
    channels = _channels(lines[header], unit_line)
    rows = [line.replace("_", "") for line in lines[top:end]]
    values, kept = logs.read_rows(
        found, channels, rows, range(top + 1, end + 1), _split(lines[header])[0], clock.time_of_day
    )
    if kept and (place := logs.place_of(channels, logs.TIME)) is not None:
        _date(values[:, place], hole["started"])
    found.logs.append(Log(hole, channels, values, kept))


def _date(times: np.ndarray, started: float) -> None:
    """Turn times of day, or times since rock contact, into dates, in place."""
    if not times[-1] >= times[0]:  # past midnight, or with gaps
        known = ~np.isnan(times)
        if not known.any():
            return
        times[known] = np.unwrap(times[known], period=clock.DAY_S)
        first = float(times[known][0])
    else:
        first = float(times[0])
    if not math.isnan(started):
        half = clock.DAY_S / 2
        by_clock = (first - started + half) % clock.DAY_S - half
        # Of the two readings, the right one puts the first sample nearer to rock contact.
        times += started + (by_clock - first if abs(by_clock) <= max(first, 60) else 0)
