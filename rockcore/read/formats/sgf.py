"""SGF soundings: `$` opens a header, `#` its rows, and every line is `code=value` pairs."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read import clock
from rockcore.read.formats import logs
from rockcore.read.formats.logs import Channel, Contents, Log

_CODES = {
    "D": (logs.DEPTH, "m"),
    "A": (logs.THRUST, "kN"),
    "B": (logs.RATE, "mm/s"),
    "V": (logs.TORQUE, "kN.m"),
    "R": (logs.SPEED, "rpm"),
    "P": (logs.ROTATION, "MPa"),
    "AZ": (logs.PERCUSSION, "MPa"),
    "SP": (logs.PERCUSSION, "MPa"),
    "I": (logs.FLUSH, "MPa"),
    "J": (logs.FLOW, "l/min"),
}
_KNOWN = {f"sgf {code}".lower(): name for code, (name, _) in _CODES.items()}
_COMMENT, _REMARK, _CLOCKS = "K", "T", ("AK", "DatumTid")
_STEP_OF_C_MM = 200  # C is the seconds that this takes
# The methods that drill. Others, such as cone tests, give the codes other meanings.
_NORWEGIAN = {"23", "24", "25", "26"}  # rotary pressure, total and rock control soundings
_DRILLED = {*_NORWEGIAN, "12", "41", "42", "43", "71", "72", "73"}  # soil-rock, and percussion
_EVENTS = {"80": logs.TOP_OF_ROCK} | {str(code): logs.STOP for code in range(90, 100)}
_NORWEGIAN_EVENTS = _EVENTS | {"43": logs.TOP_OF_ROCK}  # in Sweden, 43 is fissured rock
_OPENING = re.compile(r"\s*\$[ \t]*[\r\n]\s*\w+=")
# A remark may hold commas, so only one before the next code ends a value.
_PAIR_END = re.compile(r",\s*(?=[A-Za-z%]\w*=|%)")
_CLOCK = re.compile(
    r"(\d{8}|\d{4}-\d\d-\d\d)?[T ]?(\d\d?):?([0-5]\d):?([0-5]\d)(?:[.,]?(\d{1,3}))?"
)

Numbered = list[tuple[int, str]]


def recognises(head: str) -> bool:
    """Return whether a file starts with a sounding's header."""
    return bool(_OPENING.match(head))


def read(content: bytes) -> Contents:
    """Return a log for each drilled sounding. The rows of other methods are rejected."""
    text, found = logs.text_of(content), Contents()
    for line, header, rows in _soundings(text):
        if header.get("HM") in _DRILLED:
            found.logs.append(_log(line, header, rows, found))
        else:
            reason = f"method HM={header.get('HM', '')} is not a drilled sounding"
            found.rejected += [(number, reason, row) for number, row in rows]
    if found.logs:
        above, last = (
            _pairs(row).keys() - {_COMMENT, _REMARK} for row in text.rsplit("\n", 2)[-2:]
        )
        if "D" in last and last < above:
            found.rejected.append((text.count("\n") + 1, "fewer values than the row above", ""))
        logs.refuse_if_cut(found, text)
    return found


def _pairs(row: str) -> dict[str, str]:
    """Return a line's values by code. A row may have several comments, which are joined."""
    values: dict[str, str] = {}
    for pair in _PAIR_END.split(row.rstrip(",")):
        code, _, value = pair.partition("=")
        if value := value.strip():
            is_another = code == _COMMENT and code in values
            values[code] = f"{values[code]} {value}" if is_another else value
    return values


def _soundings(text: str) -> Iterator[tuple[int, dict[str, str], Numbered]]:
    """Yield each sounding's first line, header and rows."""
    opened, in_rows = 0, False
    header: dict[str, str] = {}
    rows: Numbered = []
    for line, row in enumerate(map(str.strip, text.split("\n")), start=1):
        if row == "$":
            if opened:
                yield opened, header, rows
            opened, in_rows, header, rows = line, False, {}, []
        elif row in ("#", "#$"):
            in_rows = True
        elif in_rows and row and row != "\x1a":
            rows.append((line, row))
        elif not in_rows:
            header |= _pairs(row)
    if not in_rows:
        raise BadInput(f"it is cut short: the sounding at line {opened} has no # before its rows.")
    yield opened, header, rows


def _log(opened: int, header: dict[str, str], rows: Numbered, found: Contents) -> Log:
    hole = _hole(header, found.notes) | {schema.LINE: opened}
    samples = [_pairs(row) for _, row in rows]
    _add_rates(samples)
    codes = _numeric_codes(samples, found.notes)
    channels = logs.name_channels(
        [(f"sgf {code}", _CODES.get(code, ("", ""))[1]) for code in codes], _KNOWN
    )
    meanings = _NORWEGIAN_EVENTS if header["HM"] in _NORWEGIAN else _EVENTS
    lines: list[int] = []
    values, clocks, events = [], [], {}
    cells = [[sample.get(code, "") for code in codes] for sample in samples]
    dead = logs.dead_channels(cells, channels, found.notes)
    for (line, row), sample, of_row in zip(rows, samples, cells, strict=True):
        try:
            values.append(logs.read_row(of_row, channels, dead))
        except ValueError as error:
            found.rejected.append((line, str(error), row))
            continue
        comments = re.findall(r"\d+", sample.get(_COMMENT, ""))
        if marks := [meanings[code] for code in comments if code in meanings]:
            events[len(lines)] = ", ".join(dict.fromkeys(marks))
        clocks.append(next((sample[code] for code in _CLOCKS if code in sample), ""))
        lines.append(line)
    table = np.array(values).reshape(-1, len(codes))
    if any(clocks):
        table = np.column_stack([table, _times(clocks, hole["started"])])
        channels = (*channels, Channel(logs.TIME))
    return Log(hole, channels, table, lines, events)


def _hole(header: dict[str, str], notes: list[str]) -> dict[str, Any]:
    date, time = header.get("HD") or header.get("KD"), header.get("HI")
    hole = {
        "site": header.get("HJ"),
        "hole": header.get("HK"),
        "rig": header.get("HC"),
        "started": clock.header_moment("HD", f"{date} {time}" if date and time else date, notes),
    }
    with suppress(ValueError):  # some rigs describe the bit here in words
        hole["bit_diameter_mm"] = logs.number(header.get("KronD", "")) or math.nan
    # Nordic grids have x north.
    for name, code in zip(logs.COLLAR, ("HY", "HX", "HZ"), strict=True):
        hole[name] = logs.header_number(code, header.get(code))
    return hole


def _add_rates(samples: list[dict[str, str]]) -> None:
    """Give the rate B to the rows that have only the drilling time C."""
    for sample in samples:
        if "B" not in sample and "C" in sample:
            with suppress(ValueError, ZeroDivisionError):
                sample["B"] = str(_STEP_OF_C_MM / logs.number(sample["C"]))


def _numeric_codes(samples: list[dict[str, str]], notes: list[str]) -> list[str]:
    """Return the codes that are channels. One of the rig's own that holds text costs no rows."""
    codes = dict.fromkeys(["D", *(code for sample in samples for code in sample)])
    for code in (_COMMENT, _REMARK, *_CLOCKS):
        codes.pop(code, None)
    others = {pair for sample in samples for pair in sample.items() if pair[0] not in _CODES}
    for code, value in sorted(others):
        if code in codes and not logs.is_number(value):
            del codes[code]
            notes.append(f"The code {code:.20} holds text such as {value!r:.40}; left out.")
    return list(codes)


def _times(clocks: list[str], started: float) -> np.ndarray:
    """Return times from clock readings, which lie on the day of the start unless they give one."""
    times = np.full(len(clocks), math.nan)
    latest = 0.0 if math.isnan(started) else started
    for row, text in enumerate(clocks):
        # Twelve digits end in minutes, which is too coarse to show a stop.
        if not (found := _CLOCK.fullmatch(text)):
            continue
        date, hours, minutes, seconds, fraction = found.groups("")
        with suppress(ValueError):
            day = clock.moment(date) if date else latest - latest % clock.DAY_S
            time = day + clock.time_of_day(f"{hours}:{minutes}:{seconds}.{fraction or 0}")
            is_past_midnight = not date and time < latest - clock.DAY_S / 2
            times[row] = latest = time + clock.DAY_S if is_past_midnight else time
    return times
