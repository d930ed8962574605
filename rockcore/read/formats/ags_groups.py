"""The groups of an AGS3 or AGS4 file, which is quoted CSV with a table to each group."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from rockcore.errors import BadInput
from rockcore.read.formats.logs import Contents

GROUP = re.compile(r'\n[ \t]*"?(?:\*\*\??|GROUP"?, ?"?)([A-Z0-9]{3,4})\b"?,*[ \t]*(?=\n|\Z)')
_ROW_START = re.compile(r'\n(?="[^,\n])')


@dataclass(slots=True)
class Row:
    """One record. Its cells and their units go by heading."""

    line: int
    cells: dict[str, str]
    units: dict[str, str]

    @property
    def text(self) -> str:
        return ",".join(self.cells.values())


def read_groups(text: str, wanted: Collection[str], found: Contents) -> dict[str, list[Row]]:
    """The rows of the wanted groups. Those that cannot be read are rejected in `found`."""
    text = "\n" + text
    if not (openings := list(GROUP.finditer(text))):
        raise BadInput("it has no AGS group that can be read. Save it as UTF-8.")
    groups: dict[str, list[Row]] = {name: [] for name in wanted}
    line = counted = 0
    for opening, end in zip(
        openings, [*(each.start() for each in openings[1:]), None], strict=True
    ):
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
        rows = piece.split("\n")
        reader, read = csv.reader([f"{row.rstrip()}\n" for row in rows], skipinitialspace=True), 0
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield line + read, cells
                read = reader.line_num
        except csv.Error as error:
            raise BadInput(f"line {line + read} cannot be read ({error}).") from None
        line += len(rows)


def _as_version_4(records: Iterator[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Join AGS3's continued lines, and start each with AGS4's word for what it is."""
    joined: list[tuple[int, list[str]]] = []
    width = 0
    for line, cells in records:
        above = joined[-1][1] if joined else [""]
        if cells[0].startswith("*"):
            headings = [cell.lstrip("*?") for cell in cells if cell]
            if above[0] == "HEADING":
                above += headings
            else:
                joined.append((line, above := ["HEADING", *headings]))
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
    headings: list[str] = []
    units: dict[str, str] = {}
    for line, (kind, *cells) in _as_version_4(records) if version_3 else records:
        while len(cells) > len(headings) and kind != "HEADING" and not cells[-1]:
            cells.pop()
        if kind == "HEADING":
            units = units if cells == headings else {}
            headings = cells
        elif kind == "UNIT":
            units = dict(zip(headings, cells, strict=False))
        elif kind != "TYPE":
            try:
                yield Row(line, _by_heading(kind, headings, cells), units)
            except ValueError as error:
                found.rejected.append((line, str(error), ",".join(cells)))


def _by_heading(kind: str, headings: list[str], cells: list[str]) -> dict[str, str]:
    if kind != "DATA":
        raise ValueError(f"it starts with {kind!r:.40}, and is no row of its group")
    if len(cells) != len(headings):
        raise ValueError(f"{len(cells)} values, expected {len(headings)}")
    named: dict[str, str] = {}
    for heading, cell in zip(headings, map(str.strip, cells), strict=True):
        if cell and named.setdefault(heading, cell) != cell:
            raise ValueError(f"{heading} is given twice, with different values")
    return named
