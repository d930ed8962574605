"""What a format's reader hands over, and the steps that readers of logs share.

A campaign is thousands of logs of a dozen rows, so nothing here builds a DataFrame: a log is one
array in the file's own units, and `stacking` converts a whole batch at once.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rockcore.columns import units
from rockcore.columns.names import units_convert
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read import limits
from rockcore.read.text import decode

DEPTH, TIME = "depth_m", "time"
RATE, PERCUSSION, FEED, DAMPER, SPEED, ROTATION, FLOW, FLUSH = schema.CHANNELS
THRUST, TORQUE = "thrust_kn", "torque_n_m"
# The unit that each reading is converted to.
UNITS = {
    DEPTH: "m", RATE: "m/min", SPEED: "rpm", FLOW: "l/min", THRUST: "kN", TORQUE: "N.m",
    **dict.fromkeys((PERCUSSION, FEED, DAMPER, ROTATION, FLUSH), "bar"),
}  # fmt: skip
COLLAR = ("collar_x_m", "collar_y_m", "collar_z_m")
TOE = ("toe_x_m", "toe_y_m", "toe_z_m")
# What `event` says of a sample. Several are joined by ", ".
ROD_CHANGE, STOP, TOP_OF_ROCK = "rod change", "stop", "top of rock"
MAX_CHANNELS = 200
# A log is parsed whole, which takes about ten times its size.
MAX_LOG_BYTES = 64 * 1024**2

_FEWEST_DEAD, _MOST_TRIED = 3, 200  # rows
_NOT_MEASURED = {"", "-", "nan", "na", "n/a", "null"}
_SWITCHES = {"false": 0.0, "true": 1.0}


class Channel(NamedTuple):
    """A column of `samples`, and what to multiply the file's values by."""

    name: str
    factor: float = 1.0


@dataclass(slots=True)
class Log:
    """One pass down one hole.

    Attributes
    ----------
    hole
        Its record in `holes`, by column. Times, here and in `values`, are `clock` seconds.
    values
        A row for each sample and a column for each channel, in the file's units.
    events
        What the file marks, by row of `values`.
    """

    hole: dict[str, Any]
    channels: tuple[Channel, ...]
    values: np.ndarray
    lines: Sequence[int]
    events: dict[int, str] = field(default_factory=dict)


@dataclass(slots=True)
class Contents:
    """What one file holds. A record is a dict by column; a rejection is line, why, text."""

    logs: list[Log] = field(default_factory=list)
    holes: list[dict[str, Any]] = field(default_factory=list)
    # Cores and the tables of a ground investigation, by kind.
    records: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    rejected: list[tuple[int, str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def text_of(content: bytes) -> str:
    """Return a text file's content, with every kind of line ending as a newline."""
    return decode(content).replace("\r\n", "\n").replace("\r", "\n")


def _cleaned(label: str, unit: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label) + " " + unit.replace("%", "pct")
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold())) or "channel"


def name_channels(
    declared: Iterable[tuple[str, str]], known: Mapping[str, str]
) -> tuple[Channel, ...]:
    """Name a file's columns, given as (label, unit), by a format's table of lower-case labels.

    Where two labels mean one reading, the earlier in `known` has it. Any other column keeps its
    own label and unit as its name, and so does a thrust or torque in another kind of
    unit, such as a share of the rig's rating.
    """
    return _name_channels(tuple(declared), tuple(known.items()))


@lru_cache(maxsize=256)
def _name_channels(
    declared: tuple[tuple[str, str], ...], known: tuple[tuple[str, str], ...]
) -> tuple[Channel, ...]:
    limits.check("it", len(declared), MAX_CHANNELS, "channels")
    labels = [label.casefold() for label, _ in declared]
    places = {name: labels.index(label) for label, name in reversed(known) if label in labels}
    for load in (THRUST, TORQUE):
        if load in places and not units_convert(declared[places[load]][1] or "?", UNITS[load]):
            del places[load]
    if DEPTH not in places:
        names = ", ".join(label for label, _ in declared)
        raise BadInput(f"none of its channels ({names}) is depth.")
    meanings = {place: name for name, place in places.items()}
    taken = set(schema.COLUMNS["samples"])
    channels = []
    for place, (label, unit) in enumerate(declared):
        if name := meanings.get(place):
            factor = 1.0 if name == TIME else unit_factor(label, unit, UNITS[name])
            channels.append(Channel(name, factor))
            continue
        name = _cleaned(label, unit)
        while name in taken:
            name += "_2"
        taken.add(name)
        channels.append(Channel(name))
    return tuple(channels)


def unit_factor(label: str, unit: str, wanted: str) -> float:
    """Return what turns a file's unit into ours. A unit that does not convert refuses the file."""
    try:
        return units.factor(unit, wanted)
    except BadInput as error:
        raise BadInput(
            f"{label} is in {unit!r}, which does not convert to {wanted}. Correct the unit."
        ) from error


def number(text: str) -> float:
    """Return a cell's finite value, or NaN where nothing was measured; else raise ValueError."""
    try:
        value = float(text)
    except ValueError:
        word = text.strip().casefold()
        if word in _NOT_MEASURED:
            return math.nan
        value = _SWITCHES[word] if word in _SWITCHES else float(word.replace(",", "."))
    if math.isinf(value):
        raise ValueError(text)
    return value


def header_number(label: str, text: str | None) -> float:
    """Return a number outside the samples: NaN if it is absent. A garbled one refuses the file."""
    try:
        return number(text or "")
    except ValueError:
        raise BadInput(f"{label} is {text!r:.60}, expected a number.") from None


def read_row(
    cells: Sequence[str],
    channels: Sequence[Channel],
    dead: Collection[str] = (),
    read_time: Callable[[str], float] = number,
) -> list[float]:
    """Return one sample's values, or raise a ValueError that says why it is rejected.

    In a `dead` channel, what is no number is a gap.
    """
    if len(cells) != len(channels):
        raise ValueError(f"{len(cells)} values, expected {len(channels)}")
    row = []
    for cell, (name, _) in zip(cells, channels, strict=True):
        try:
            is_time = name == TIME and cell.strip() not in _NOT_MEASURED
            row.append(read_time(cell) if is_time else number(cell))
        except ValueError:
            if name not in dead:
                expected = "a time" if name == TIME else "a number"
                raise ValueError(f"{name} is {cell!r:.60}, expected {expected}") from None
            row.append(math.nan)
        if name == DEPTH and math.isnan(row[-1]):
            raise ValueError("no depth")
    return row


def dead_channels(
    rows: Iterable[Sequence[str]], channels: Sequence[Channel], notes: list[str]
) -> set[str]:
    """Return the channels that mostly hold no number but a word, such as `ERR`, and note them."""
    whole = [cells for cells in rows if len(cells) >= len(channels)]
    dead = set()
    for (name, _), cells in zip(channels, zip(*whole, strict=False), strict=False):
        words = [] if name in (DEPTH, TIME) else [cell for cell in cells if not is_number(cell)]
        if len(words) >= max(len(whole) / 2, _FEWEST_DEAD):
            dead.add(name)
            notes.append(f"{name} is mostly no number, such as {words[0]!r:.40}. Left as gaps.")
    return dead


def is_number(cell: str) -> bool:
    """Return whether `number` reads a cell."""
    try:
        number(cell)
    except ValueError:
        return False
    return True


@lru_cache(maxsize=256)
def place_of(channels: tuple[Channel, ...], name: str) -> int | None:
    """Return the column of a log's values that holds a channel."""
    return next((place for place, channel in enumerate(channels) if channel.name == name), None)


def read_rows(
    found: Contents,
    channels: tuple[Channel, ...],
    rows: Sequence[str],
    lines: Sequence[int],
    separator: str | None = None,
    read_time: Callable[[str], float] = number,
) -> tuple[np.ndarray, Sequence[int]]:
    """Return the values and lines of the rows that can be read, and reject the others in `found`.

    Blank rows are skipped. A `separator` of None is any white space.
    """
    clock = place_of(channels, TIME)
    if rows and rows[0].strip():
        try:
            values = np.loadtxt(
                rows,
                delimiter=separator,
                comments=None,
                ndmin=2,
                converters=None if clock is None else {clock: read_time},
            )
        except (ValueError, TypeError):
            pass  # the loop below finds which rows are at fault
        else:
            if values.shape == (len(rows), len(channels)) and np.isfinite(values).all():
                return values, lines
    values = np.empty((len(rows), len(channels)))
    kept: list[int] = []
    tried = rows[:: len(rows) // _MOST_TRIED + 1]
    dead = dead_channels((row.split(separator) for row in tried), channels, found.notes)
    for row, line in zip(rows, lines, strict=True):
        cells = row.split(separator)
        if not "".join(cells).strip():
            continue
        while len(cells) > len(channels) and not cells[-1].strip():
            cells.pop()
        try:
            values[len(kept)] = read_row(cells, channels, dead, read_time)
            kept.append(line)
        except ValueError as error:
            found.rejected.append((line, str(error), row))
    return values[: len(kept)], kept


def refuse_if_cut(found: Contents, text: str) -> None:
    """Refuse a text log whose last line is both unfinished and unreadable."""
    if found.rejected and found.rejected[-1][0] == text.count("\n") + 1:
        line, reason, _ = found.rejected[-1]
        raise BadInput(f"it is cut short at line {line} ({reason}). Copy it from the rig again.")
