"""The groups of an AGS3 or AGS4 file, which is quoted CSV with a table to each group."""

import csv
import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from rockcore.columns.catalogue import meaning
from rockcore.columns.units import known_unit
from rockcore.common.errors import BadInput
from rockcore.read.formats import logs
from rockcore.read.formats.logs import Contents

GROUP = re.compile(r'\n[ \t]*"?(?:\*\*\??|GROUP"?, ?"?)([A-Z0-9]{3,4})\b"?,*[ \t]*(?=\n|\Z)')
_ROW_START = re.compile(r'\n(?="[^,\n])')
_GRAVITY_M_S2 = 9.80665
_LARGEST = 1e15
# Where a file gives no unit. Any other column's unit in the dictionary is also ours.
_USUAL_UNITS = {"ROCK_E": "MPa"}


@dataclass(slots=True)
class Row:
    """One record. Its filled cells and their units go by column name.

    Attributes
    ----------
    repeats : list of tuple
        The column name, cell and unit of each further filled cell under a repeated name.
    """

    line: int
    cells: dict[str, str]
    units: dict[str, str]
    repeats: list[tuple[str, str, str]]

    @property
    def hole(self) -> str:
        return self.first_text("HOLE_ID", "LOCA_ID")

    def first_text(self, *column_names: str) -> str:
        """Return the cell under the first of these column names to have one, or ""."""
        for column_name in column_names:
            if column_name in self.cells:
                return self.cells[column_name]
        return ""

    def first_number(self, column_names: Iterable[str], unit: str = "") -> float:
        """Return the number under the first of these column names to have a cell."""
        return self.number(next(filter(self.cells.__contains__, column_names), ""), unit)

    def number(self, column_name: str, unit: str = "") -> float:
        """Return a cell in `unit`; NaN if it is empty, no number, or contradicted by a repeat."""
        if column_name not in self.cells:
            return math.nan
        value = in_unit(column_name, self.cells[column_name], self.units[column_name], unit)
        if not self.repeats:
            return value
        repeated = (in_unit(*repeat, unit) for repeat in self.repeats if repeat[0] == column_name)
        return value if all(math.isclose(value, other) for other in repeated) else math.nan

    def measurement(self, column_name: str, column: str, unit: str) -> float:
        """Return a filled cell as a possible value of a built-in column, or raise ValueError."""
        value, cell = (
            self.number(column_name, unit),
            f"{column_name} is {self.cells[column_name]!r:.40}",
        )
        low, high = meaning(column).limits or (-math.inf, math.inf)
        if low <= value <= high:
            return value
        if not math.isnan(value):
            raise ValueError(f"{cell}, expected {low:g} to {high:g} {unit}")
        if any(repeat[0] == column_name for repeat in self.repeats):
            raise ValueError(f"{column_name} is given twice, with different values")
        raise ValueError(f"{cell}, not a measured value")

    def reject(self, reason: str, found: Contents) -> None:
        cells = [*self.cells.values(), *(cell for _, cell, _ in self.repeats)]
        found.rejected.append((self.line, reason, ",".join(cells)))


@lru_cache(maxsize=4096)  # depths come again and again
def in_unit(column_name: str, cell: str, own_unit: str, unit: str) -> float:
    """Return a cell's number converted from its own unit, or NaN if it is not a number."""
    try:
        value = logs.number(cell)
    except ValueError:
        return math.nan
    if abs(value) > _LARGEST:
        return math.nan
    if unit == "g/cm3" and (recognised := known_unit(own_unit)) != "lb/ft3":
        if recognised == "kN/m3":
            return value / _GRAVITY_M_S2
        # Labs mix up kg/m3 and Mg/m3, and no rock leaves the choice in doubt.
        return value / 1000 if value > 100 else value
    own_unit = own_unit or _USUAL_UNITS.get(column_name, unit)
    if not unit or own_unit == unit or math.isnan(value):
        return value
    return float(f"{value * logs.unit_factor(column_name, own_unit, unit):.15g}")


def read_groups(text: str, wanted: Collection[str], found: Contents) -> dict[str, list[Row]]:
    """The rows of the wanted groups. Those that cannot be read are rejected in `found`."""
    text = "\n" + text
    if not (openings := list(GROUP.finditer(text))):
        raise BadInput("it has no AGS group that can be read. Save it as UTF-8.")
    groups: dict[str, list[Row]] = {name: [] for name in wanted}
    line = counted = 0
    ends = [*(opening.start() for opening in openings[1:]), None]
    for opening, end in zip(openings, ends, strict=True):
        unfinished = end is None and not text.endswith("\n")
        if opening[1] not in wanted and not unfinished:
            continue
        line += text.count("\n", counted, opening.end())
        counted = opening.end()
        body, faults = text[counted:end], Contents()
        rows = list(_rows(_records(body, line), "*" in opening[0], faults))
        last = line + body.count("\n")
        misfit = any(at == last for at, _, _ in faults.rejected)
        if unfinished and (misfit or not rows or _ends_in_a_cell(body)):
            raise BadInput(f"it is cut short at line {last}. Ask for the whole file.")
        if opening[1] in wanted:
            groups[opening[1]] += rows
            found.rejected += faults.rejected
    return groups


def _ends_in_a_cell(body: str) -> bool:
    last = body.rpartition("\n")[2].rstrip()
    return last.endswith(('",', ',"')) or (last.count('"') % 2 == 1 and not last.endswith('"'))


def _records(body: str, line: int) -> Iterator[tuple[int, list[str]]]:
    # A remark may hold a line break, but a stray quote must not swallow the rows after it.
    for piece in _ROW_START.split(body):
        lines = [f"{line.rstrip()}\n" for line in piece.split("\n")]
        try:
            records = list(_as_csv(lines, strict=True))
        except csv.Error:
            records = _with_bare_quotes(lines, line)
        yield from ((line + at, cells) for at, cells in records if "".join(cells).strip())
        line += len(lines)


def _as_csv(lines: list[str], strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader, read = csv.reader(lines, skipinitialspace=True, strict=strict), 0
    for cells in reader:
        yield read, cells
        read = reader.line_num


def _with_bare_quotes(lines: list[str], line: int) -> list[tuple[int, list[str]]]:
    """Split a row whose cells hold quotes that are not doubled. Only `","` ends such a cell."""
    row = "".join(lines).strip()
    if row.startswith('"') and row.rstrip(",").endswith('"'):
        return [(0, re.split(r'" ?, ?"', row.rstrip(",")[1:-1]))]
    try:
        return list(_as_csv(lines, strict=False))
    except csv.Error as error:
        raise BadInput(f"line {line} cannot be read ({error}).") from None


def _as_version_4(records: Iterator[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Join AGS3's continued lines, and start each with AGS4's word for what it is."""
    joined: list[tuple[int, list[str]]] = []
    width = 0
    for line, cells in records:
        above = joined[-1][1] if joined else [""]
        if cells[0].startswith("*"):
            column_names = [cell.lstrip("*?") for cell in cells if cell]
            if above[0] == "HEADING":
                above += column_names
            else:
                joined.append((line, above := ["HEADING", *column_names]))
            width = len(above)
        elif cells[0] == "<UNITS>":
            joined.append((line, ["UNIT", "", *cells[1:]]))
        elif above[0] == "UNIT" and len(above) - 1 + len(cells) <= width:
            above[-1:] = cells  # a line that runs on ends in a comma, which reads as a cell
        elif cells[0] != "<CONT>":
            joined.append((line, ["DATA", *cells]))
        elif above[0] == "DATA" and len(cells) == len(above) - 1:
            above[2:] = map(str.__add__, above[2:], cells[1:])
        else:
            joined.append((line, cells))
    return joined


def _rows(
    records: Iterator[tuple[int, list[str]]], version_3: bool, found: Contents
) -> Iterator[Row]:
    column_names: list[str] = []
    units: list[str] = []
    for line, (kind, *cells) in _as_version_4(records) if version_3 else records:
        while len(cells) > len(column_names) and kind != "HEADING" and not cells[-1]:
            cells.pop()
        if kind == "HEADING":
            units = units if cells == column_names else [""] * len(cells)
            column_names = cells
        elif kind == "UNIT":
            units = cells + [""] * len(column_names)
        elif kind == "DATA" and len(cells) == len(column_names):
            yield _row(line, column_names, cells, units)
        elif kind == "DATA":
            reason = f"{len(cells)} values, expected {len(column_names)}"
            found.rejected.append((line, reason, ",".join(cells)))
        elif kind != "TYPE":
            reason = f"it starts with {kind!r:.40}, and is no row of its group"
            found.rejected.append((line, reason, ",".join(cells)))


def _row(line: int, column_names: list[str], cells: list[str], units: list[str]) -> Row:
    row = Row(line, {}, {}, [])
    for column_name, cell, unit in zip(column_names, map(str.strip, cells), units, strict=False):
        if cell and column_name in row.cells:
            row.repeats.append((column_name, cell, unit))
        elif cell:
            row.cells[column_name], row.units[column_name] = cell, unit
    return row
