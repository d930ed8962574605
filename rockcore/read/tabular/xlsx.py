"""What the XML of an .xlsx file shows, and its values do not: its size, and how its cells look."""

import io
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np
from lxml import etree

from rockcore.common.arrays import Ints
from rockcore.common.errors import BadInput
from rockcore.read import limits, zips
from rockcore.read.formats.xml import Element
from rockcore.read.tabular.hidden_cells import HiddenCells, is_mostly_empty, refuse_if_mostly_empty

# A row or cell beyond row 9,999 or column Z, unless it is only formatted.
_FAR = re.compile(
    rb"""<(?:\w+:)?(?:c|row)\s(?:[^<>]*?\s)?r\s*=\s*["'](?=[A-Za-z]{2}|[A-Za-z]?\d{5})"""
    rb"([A-Za-z]{0,9})(\d{1,18})[^<>]*(?<!/)>(?=\s*<(?:\w+:)?(?:[vif]|c(?![^<>]*\sr\s*=)))"
)
_BOOK, _STYLES = "xl/workbook.xml", "xl/styles.xml"
_SHARED, _LONG_TEXT_BYTES = "xl/sharedStrings.xml", 200
_REPEAT = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})""")
_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')
_FORMULA_END = rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f(?:\s[^<>]*)?/>)\s*"
# A formula whose result is text, which may be empty, has t="str".
_NO_RESULT = re.compile(
    rb"<(?:\w+:)?c(?![^<>]*\st=.str)\s[^<>]*>\s*(?:<(?:\w+:)?f(?:\s[^<>]*)?>[^<>]*)?"
    + _FORMULA_END
    + rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v>\s*</|</(?:\w+:)?c>)"
)
_NONZERO_RESULT = re.compile(_FORMULA_END + rb"<(?:\w+:)?v>(?!0?<)")
_FILLED = re.compile(
    rb"""(?s)<(?:\w+:)?c\s(?:[^<>]*?\s)?r\s*=\s*["']([A-Z]{1,9})(\d{1,18})[^<>]*+(?<!/)>"""
    rb"(?!\s*</)(?:(?!<(?:\w+:)?c[\s>]).)*?</(?:\w+:)?c>"
)
_MAY_HIDE = re.compile(rb"""(?:hidden=["'][1t]|(?: ht| width)=["']0["'])""")
_STRIKE = re.compile(rb"""<(?:\w+:)?strike(?!\s+val=["'][0f])""")
_LARGE_CELLS = 200_000  # in a sheet's rectangle, before strays are looked for
# So few cells, beyond so many empty rows or columns, are no part of a table.
_MOST_STRAYS, _ROWS_APART, _COLUMNS_APART = 20, 1_000, 50


@dataclass
class Package:
    """A workbook that is safe to load.

    Attributes
    ----------
    file
        The workbook, without its stray cells.
    percentages
        Whether some cell may be formatted as a percentage.
    no_results
        The values that stand for a formula without a result; empty if every formula has one.
    strays
        By part of the zip, the cells that were taken out, such as `AB1048576`.
    """

    file: BinaryIO
    percentages: bool = False
    no_results: tuple[str | int, ...] = ()
    strays: dict[str, list[str]] = field(default_factory=dict)


def open_package(name: str, file: BinaryIO) -> Package:
    """Refuse a workbook that is too large, and find what its values will not show.

    A sheet is loaded as a full rectangle, so one far cell can ask for all the memory.
    """
    package, mended = Package(file), {}
    with ZipFile(file) as archive:
        zips.check_size(name, archive, limits.MAX_WORKBOOK_UNPACKED_BYTES, Counter())
        if _BOOK not in archive.namelist():
            raise BadInput(f"{name} is not an Excel workbook. Save it as .xlsx or CSV.")
        formats = re.sub(rb"(?s)<cellStyleXfs.*</cellStyleXfs>", b"", _part(archive, _STYLES))
        package.percentages, shared = bool(_PERCENT_STYLE.search(formats)), _shared_sizes(archive)
        has_formulas = has_results = False
        for part in (part for part in archive.namelist() if "sheet" in part.lower()):
            xml = _part(archive, part)
            if _may_have_strays(xml, extent := _extent(xml)):
                xml, package.strays[part] = _without_strays(xml)
                mended[part], extent = xml, _extent(xml)
            _check_sheet(name, xml, extent, shared)
            if b"f>" in xml:
                has_formulas = True
                has_results = has_results or bool(_NONZERO_RESULT.search(xml))
                if _NO_RESULT.search(xml):
                    package.no_results = ("",)
        # Programs that cannot calculate write 0 for every result, and ask Excel to do it.
        if has_formulas and not has_results and b'fullCalcOnLoad="1"' in _part(archive, _BOOK):
            package.no_results = ("", 0)
        if any(package.strays.values()):
            package.file = io.BytesIO()
            with ZipFile(package.file, "w") as copy:
                for part in dict.fromkeys(archive.namelist()):
                    copy.writestr(part, mended.get(part) or _part(archive, part))
    return package


def _part(archive: ZipFile, part: str) -> bytes:
    try:
        return zips.unpack(archive, archive.getinfo(part))
    except KeyError:
        return b""


def _shared_sizes(archive: ZipFile) -> dict[int, int]:
    """Return the bytes of each long text that is stored once, by the number that cells cite."""
    strings = _part(archive, _SHARED)
    starts = [found.start() for found in re.finditer(rb"<(?:\w+:)?si[\s>/]", strings)]
    sizes = np.diff([*starts, len(strings)])
    return {int(at): int(sizes[at]) for at in np.flatnonzero(sizes > _LONG_TEXT_BYTES)}


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters.upper(), 0)


def _extent(xml: bytes) -> tuple[int, int]:
    """Return a sheet's last row and column, where they are far."""
    rows, letters = 1, {b"Z"}
    for found in _FAR.finditer(xml):
        rows = max(rows, int(found[2]))
        letters.add(found[1])
    return rows, max(map(_column_number, letters))


def _cell_count(xml: bytes) -> int:
    return xml.count(b"c>")  # one that is only formatted has no closing tag


def _may_have_strays(xml: bytes, extent: tuple[int, int]) -> bool:
    rows, columns = extent
    is_large = rows * columns > _LARGE_CELLS or columns > limits.MAX_COLUMNS
    return is_large and is_mostly_empty(rows, columns, _cell_count(xml))


def _without_strays(xml: bytes) -> tuple[bytes, list[str]]:
    """Take out the few cells that lie far below or to the right of all others, and list them."""
    places = [(int(cell[2]), _column_number(cell[1])) for cell in _FILLED.finditer(xml)]
    if len(places) < 2:
        return xml, []
    rows, columns = np.transpose(places)
    last_row, last_column = _last_near(rows, _ROWS_APART), _last_near(columns, _COLUMNS_APART)
    strays = []

    def kept(cell: re.Match[bytes]) -> bytes:
        if int(cell[2]) <= last_row and _column_number(cell[1]) <= last_column:
            return cell[0]
        strays.append((cell[1] + cell[2]).decode())
        return b""

    return _FILLED.sub(kept, xml), strays


def _last_near(places: Ints, apart: int) -> int:
    """Return the last row or column before a wide gap that only a few cells lie beyond."""
    last = np.sort(places)[-min(_MOST_STRAYS, len(places) // 3) - 1 :]
    return int(last[np.append(np.diff(last) > apart, True)][0])


def _check_sheet(name: str, xml: bytes, extent: tuple[int, int], shared: dict[int, int]) -> None:
    refuse_if_mostly_empty(name, *extent, _cell_count(xml))
    limits.check_shape(name, *extent, limits.MAX_SHEET_CELLS)
    if shared:
        repeated = sum(shared.get(int(found[1]), 0) for found in _REPEAT.finditer(xml))
        limits.check(name, repeated, limits.MAX_WORKBOOK_UNPACKED_BYTES, "bytes of text")


def find_hidden_cells(package: Package, title: str) -> HiddenCells:
    """Return what is hidden, filtered out, struck out or stray in the sheet of this title."""
    with ZipFile(package.file) as archive:
        part = _part_of_sheet(archive, title)
        xml, styles, strings = (_part(archive, each) for each in (part, _STYLES, _SHARED))
    hidden = HiddenCells(strays=package.strays.get(part, []))
    struck_styles = _struck_styles(styles) if _STRIKE.search(styles) else set()
    struck_texts = _struck_texts(strings) if _STRIKE.search(strings) else set()
    may_be_struck = bool(struck_styles or struck_texts or b"strike" in xml)
    if not (may_be_struck or _MAY_HIDE.search(xml)):
        return hidden
    row = -1
    for element in _elements(xml, "{*}col", "{*}row"):
        is_hidden = _is_on(element.get("hidden")) or "0" in map(element.get, ("ht", "width"))
        if not element.tag.endswith("col"):
            row = int(element.get("r", row + 2)) - 1
            if is_hidden:
                hidden.hidden_rows.add(row)
            if may_be_struck and any(
                _is_struck(cell, struck_styles, struck_texts) for cell in element
            ):
                hidden.struck_rows.add(row)
        elif is_hidden:
            last = min(int(element.get("max", 0)), limits.MAX_COLUMNS)
            hidden.hidden_columns.update(range(max(int(element.get("min", 1)), 1) - 1, last))
    return hidden


def _part_of_sheet(archive: ZipFile, title: str) -> str:
    wanted = [
        value
        for sheet in _elements(_part(archive, _BOOK), "{*}sheet")
        for attribute, value in sheet.attrib.items()
        if sheet.get("name") == title and attribute.endswith("}id")
    ]
    for link in _elements(_part(archive, "xl/_rels/workbook.xml.rels"), "{*}Relationship"):
        if link.get("Id") in wanted:
            return posixpath.join("/xl", link.get("Target", "")).lstrip("/")
    return ""


def _elements(xml: bytes, *tags: str) -> Iterator[Element]:
    """Yield the elements of some tags, each forgotten when the next is asked for."""
    found = etree.iterparse(
        io.BytesIO(xml), tag=tags, resolve_entities=False, no_network=True, recover=True
    )
    for _, element in found:
        yield element
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


def _is_on(switch: str | None) -> bool:
    return switch in ("1", "true")


def _has_strike(element: Element) -> bool:
    return any(_is_on(strike.get("val", "1")) for strike in element.iter("{*}strike"))


def _struck_styles(styles: bytes) -> set[str]:
    """Return the numbers of the cell styles whose font is struck through."""
    fonts: set[str] = set()
    for listing in _elements(styles, "{*}fonts", "{*}cellXfs"):
        if listing.tag.endswith("cellXfs"):
            return {str(at) for at, style in enumerate(listing) if style.get("fontId") in fonts}
        fonts = {str(at) for at, font in enumerate(listing) if _has_strike(font)}
    return set()


def _struck_texts(strings: bytes) -> set[str]:
    """Return the numbers of the shared texts of which some part is struck through."""
    return {str(at) for at, text in enumerate(_elements(strings, "{*}si")) if _has_strike(text)}


def _is_struck(cell: Element, styles: set[str], texts: set[str]) -> bool:
    if cell.get("t") == "s" and cell.findtext("{*}v") in texts:
        return True
    return len(cell) > 0 and (cell.get("s", "0") in styles or _has_strike(cell))
