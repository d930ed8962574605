"""SGF soundings: `$` opens a header, `#` its rows, and every line is `code=value` pairs."""

import re
from collections.abc import Iterator

import numpy as np

from rockcore import schema
from rockcore.errors import BadInput
from rockcore.read import clock
from rockcore.read.formats import logs
from rockcore.read.formats.logs import Contents, Log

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
# Soil-rock, total and rotary pressure soundings. Other methods give the codes other meanings.
_DRILLED = {"12", "23", "24", "41", "42", "71", "72", "73"}
_STOPS = {str(code) for code in range(90, 100)}
_OPENING = re.compile(r"\s*\$\s*\n\s*\w+=")
# A remark may hold commas, so only one before the next code ends a value.
_PAIR_END = re.compile(r",\s*(?=[A-Za-z%]\w*=|%)")

Numbered = list[tuple[int, str]]


def recognises(head: str) -> bool:
    return bool(_OPENING.match(head))


def read(content: bytes) -> Contents:
    text, found = logs.text_of(content), Contents()
    for line, header, rows in _soundings(text):
        if header.get("HM") in _DRILLED:
            found.logs.append(_log(line, header, rows, found))
        else:
            reason = f"method HM={header.get('HM', '')} is not a drilled sounding"
            found.rejected += [(number, reason, row) for number, row in rows]
    if found.logs:
        above, last = (_pairs(row).keys() - {"K", "T"} for row in text.rsplit("\n", 2)[-2:])
        if "D" in last and last < above:
            found.rejected.append((text.count("\n") + 1, "fewer values than the row above", ""))
        logs.refuse_if_cut(found, text)
    return found


def _pairs(row: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in _PAIR_END.split(row.rstrip(",")))
    return {code: value.strip() for code, _, value in pairs if value.strip()}


def _soundings(text: str) -> Iterator[tuple[int, dict[str, str], Numbered]]:
    """Each sounding's first line, header and rows."""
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
    samples = [_pairs(row) for _, row in rows]
    given = dict.fromkeys(["D", *(code for sample in samples for code in sample)])
    codes = [code for code in given if code not in ("K", "T")]
    channels = logs.name_channels(
        [(f"sgf {code}", _CODES.get(code, ("", ""))[1]) for code in codes], _KNOWN
    )
    lines: list[int] = []
    values, events = [], {}
    for (line, row), sample in zip(rows, samples, strict=True):
        try:
            values.append(logs.read_row([sample.get(code, "") for code in codes], channels))
        except ValueError as error:
            found.rejected.append((line, str(error), row))
            continue
        if sample.get("K") in _STOPS:
            events[len(lines)] = logs.STOP
        lines.append(line)
    date, time = header.get("HD") or header.get("KD"), header.get("HI")
    started = f"{date} {time}" if date and time else date
    hole = {
        "site": header.get("HJ"),
        "hole": header.get("HK"),
        "rig": header.get("HC"),
        "started": clock.header_moment("HD", started, found.notes),
        schema.LINE: opened,
    }
    # Nordic grids have x north.
    for name, code in zip(logs.COLLAR, ("HY", "HX", "HZ"), strict=True):
        hole[name] = logs.header_number(code, header.get(code))
    return Log(hole, channels, np.array(values).reshape(-1, len(codes)), lines, events)
