"""Excel workbooks, old and new."""

import re
import warnings
from dataclasses import dataclass
from functools import reduce
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from rockcore.errors import BadInput, unknown
from rockcore.read import limits, zips
from rockcore.read.tabular.cells import NO_RESULT
from rockcore.read.tabular.grid import Grid, text_columns
from rockcore.read.tabular.header import HEAD_ROWS, UNNAMED, find_header
from rockcore.read.tabular.numbers import AMBIGUOUS

# A row or cell beyond row 9,999 or column Z, unless it is only formatted.
_FAR = re.compile(
    rb"""<(?:\w+:)?(?:c|row)\s(?:[^<>]*?\s)?r\s*=\s*["'](?=[A-Za-z]{2}|[A-Za-z]?\d{5})"""
    rb"([A-Za-z]{0,9})(\d{1,18})[^<>]*(?<!/)>(?=\s*<(?:\w+:)?(?:[vif]|c(?![^<>]*\sr\s*=)))"
)
_SHARED, _LONG_TEXT_BYTES = "xl/sharedStrings.xml", 200
_REPEAT = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})""")
_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')
# In a number format, these are shown as they are: a % among them multiplies nothing.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_FORMULA_END = rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f(?:\s[^<>]*)?/>)\s*"
# A formula whose result is text, which may be empty, has t="str".
_NO_RESULT = re.compile(
    rb"<(?:\w+:)?c(?![^<>]*\st=.str)\s[^<>]*>\s*(?:<(?:\w+:)?f(?:\s[^<>]*)?>[^<>]*)?"
    + _FORMULA_END
    + rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v>\s*</|</(?:\w+:)?c>)"
)
_NONZERO_RESULT = re.compile(_FORMULA_END + rb"<(?:\w+:)?v>(?!0?<)")

Cells = list[list[Any]]
# The first and last (row, column) of each merged range.
Merged = list[tuple[tuple[int, int], tuple[int, int]]]


@dataclass
class _Hidden:
    """What a workbook's values do not show.

    Attributes
    ----------
    percentages
        Whether some cell may be formatted as a percentage.
    no_results
        The values that stand for a formula without a result; empty if every formula has one.
    """

    percentages: bool = False
    no_results: tuple[str | int, ...] = ()


def sheet_grid(name: str, file: BinaryIO, sheet: str | None) -> Grid:
    """Return the named sheet of the workbook `name`, or else the first that is no cover note."""
    try:
        hidden = _inspect(name, file) if file.read(2) == b"PK" else _Hidden()
        file.seek(0)
        sheets = _load(name, file, sheet)
        sizes = {
            title: sum(len(row) - row.count("") for row in rows)
            for title, (rows, _) in sheets.items()
        }
        if not any(sizes.values()):
            what = name if sheet is None else f"{name}: sheet {sheet!r}"
            raise BadInput(f"{what} is empty. Save or export it again.")
        chosen = next(title for title, size in sizes.items() if 5 * size >= max(sizes.values()))
        if hidden.percentages or hidden.no_results:
            _read_as_shown(file, chosen, sheets[chosen][0], hidden)
    except BadInput as error:
        raise error if str(error).startswith(name) else BadInput(f"{name}: {error}") from None
    except BaseException as error:
        # The readers fail on damage in many ways. A panic in the Rust one is no Exception, and
        # its class cannot be imported.
        is_damage = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if isinstance(error, MemoryError) or not is_damage:
            raise
        raise BadInput(
            f"{name} is damaged, locked by a password or no Excel workbook ({error}). "
            "Save it again."
        ) from error
    grid = _grid(name, *sheets[chosen])
    if others := [title for title, size in sizes.items() if size and title != chosen]:
        grid.notes.append(
            f"{name}: read sheet {chosen!r}, not {', '.join(map(repr, others))}. "
            "Choose another with --sheet."
        )
    return grid


def _inspect(name: str, file: BinaryIO) -> _Hidden:
    """Refuse a workbook that is too large, and find what its values will not show.

    A sheet is loaded as a full rectangle, so one far cell can ask for all the memory.
    """
    with ZipFile(file) as archive:
        limits.check_zip(name, archive, limits.MAX_WORKBOOK_UNPACKED_BYTES)
        if "xl/workbook.xml" not in archive.namelist():
            raise BadInput(f"{name} is not an Excel workbook. Save it as .xlsx or CSV.")
        hidden, shared = _Hidden(), _shared_sizes(archive)
        # Programs that cannot calculate write 0 for every result, and ask Excel to do it.
        asks = b'fullCalcOnLoad="1"' in zips.unpack(archive, archive.getinfo("xl/workbook.xml"))
        has_formulas = has_results = False
        for member in archive.infolist():
            if member.filename == "xl/styles.xml":
                formats = re.sub(
                    rb"(?s)<cellStyleXfs.*</cellStyleXfs>", b"", zips.unpack(archive, member)
                )
                hidden.percentages = bool(_PERCENT_STYLE.search(formats))
            elif "sheet" in member.filename.lower():
                _check_sheet(name, xml := zips.unpack(archive, member), shared)
                if b"f>" in xml:
                    has_formulas = True
                    has_results = has_results or bool(_NONZERO_RESULT.search(xml))
                    if _NO_RESULT.search(xml):
                        hidden.no_results = ("",)
    if asks and has_formulas and not has_results:
        hidden.no_results = ("", 0)
    return hidden


def _shared_sizes(archive: ZipFile) -> dict[int, int]:
    """Return the bytes of each long text that is stored once, by the number that cells cite."""
    if _SHARED not in archive.namelist():
        return {}
    strings = zips.unpack(archive, archive.getinfo(_SHARED))
    starts = [found.start() for found in re.finditer(rb"<(?:\w+:)?si[\s>/]", strings)]
    sizes = np.diff([*starts, len(strings)])
    return {int(at): int(sizes[at]) for at in np.flatnonzero(sizes > _LONG_TEXT_BYTES)}


def _check_sheet(name: str, xml: bytes, shared: dict[int, int]) -> None:
    rows, letters = 1, {b"Z"}
    for found in _FAR.finditer(xml):
        rows = max(rows, int(found[2]))
        letters.add(found[1].upper())
    columns = max(reduce(lambda n, at: 26 * n + at - 64, column, 0) for column in letters)
    limits.check_shape(name, rows, columns, limits.MAX_SHEET_CELLS)
    if shared:
        repeated = sum(shared.get(int(found[1]), 0) for found in _REPEAT.finditer(xml))
        limits.check(name, repeated, limits.MAX_WORKBOOK_UNPACKED_BYTES, "bytes of text")


def _read_as_shown(file: BinaryIO, title: str, cells: Cells, hidden: _Hidden) -> None:
    """Correct the cells of which calamine does not see enough, in place.

    A cell that shows 12.6% holds 0.126, and a formula that was never calculated seems empty or 0.
    """
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):
        sheet = load_workbook(file, read_only=True)[title]
        sheet.reset_dimensions()
        for row, formatted in zip(cells, sheet.iter_rows(1, len(cells)), strict=False):
            for at, cell in enumerate(formatted):
                value = row[at] if at < len(row) else ""
                if cell.data_type == "f" and value in hidden.no_results:
                    row += [""] * (at + 1 - len(row))
                    row[at] = NO_RESULT
                elif type(value) in (int, float) and "%" in _LITERAL.sub("", cell.number_format):
                    row[at] = _text(float(f"{100 * value:.14g}"), True) + "%"
    width = max(map(len, cells))
    for row in cells:
        row += [""] * (width - len(row))


def _load(name: str, file: BinaryIO, sheet: str | None) -> dict[str, tuple[Cells, Merged]]:
    """Return the cells and merged ranges of the named sheet, or of all visible ones."""
    book = CalamineWorkbook.from_filelike(file)
    found = [
        metadata for metadata in book.sheets_metadata if metadata.typ == SheetTypeEnum.WorkSheet
    ]
    if sheet is None:
        titles = [
            candidate.name for candidate in found if candidate.visible == SheetVisibleEnum.Visible
        ]
    else:
        titles = [
            candidate.name for candidate in found if candidate.name.casefold() == sheet.casefold()
        ]
        if not titles:
            raise BadInput(
                f"{name}: {unknown('sheet', sheet, (candidate.name for candidate in found))}"
            )
    loaded = {title: book.get_sheet_by_name(title, load_merged_cells=True) for title in titles}
    return {
        title: (
            worksheet.to_python(skip_empty_area=False, preserve_errors=True),
            worksheet.merged_cell_ranges or [],
        )
        for title, worksheet in loaded.items()
    }


def _grid(name: str, values: Cells, merged: Merged) -> Grid:
    filled = {at: row for at, row in enumerate(values) if row.count("") < len(row)}
    # Beside numbers typed as text with commas, a true 1.234 must not pass for a thousand.
    commas = any(
        isinstance(cell, str) and re.fullmatch(r"[-\d. ]+,\d+", cell)
        for row in filled.values()
        for cell in row
    )
    rows = {at: [_text(cell, commas) for cell in row] for at, row in filled.items()}
    top = min(rows)
    header = find_header(name, [rows.get(at, []) for at in range(top, top + HEAD_ROWS)])
    rows = {at: row for at, row in rows.items() if at >= top + header.end}
    _unmerge(rows, merged, header.names, range(top + header.start, top + header.end))
    # Empty rows between others stay, so that predictions line up with the sheet.
    numbers = np.arange(min(rows, default=0), max(rows, default=-1) + 1)
    places = pa.array(np.searchsorted(list(rows), numbers), mask=~np.isin(numbers, list(rows)))
    columns = [cells.take(places) for cells in text_columns(list(rows.values()), len(header.names))]
    return Grid("excel", header.names, columns, numbers + 1, header.rows, notes=header.notes)


def _unmerge(rows: dict[int, list[str]], merged: Merged, names: list[str], header: range) -> None:
    """Put the values of merged cells in each of their rows, and under their headings."""
    named = [not name.startswith(UNNAMED) for name in names]
    end = max(rows, default=0) + 1
    for (first, left), (last, right) in merged:
        if first in rows and left < len(names):
            columns = range(left, min(right + 1, len(names)))
            column = next((at for at in columns if named[at]), left)
            value, rows[first][left] = rows[first][left], ""
            for at in filter(rows.__contains__, range(first, min(last + 1, end))):
                rows[at][column] = value
    # A heading may span columns of which each row uses one. If it uses more, they stay apart.
    for (first, left), (_, right) in merged:
        others = range(left + 1, min(right + 1, len(names)))
        if first in header and others and not any(named[at] for at in others):
            spans = [row[left : others.stop] for row in rows.values()]
            if all(len(span) - span.count("") < 2 for span in spans):
                for row, span in zip(rows.values(), spans, strict=True):
                    row[left : others.stop] = ["".join(span)] + [""] * len(others)


def _text(cell: Any, commas: bool) -> str:
    """Return a value as text; beside decimal `commas`, 1.234 is 1.2340, which is no thousand."""
    text = cell.value if isinstance(cell, CellError) else str(cell)
    if isinstance(cell, float):
        return text + "0" if commas and re.fullmatch(AMBIGUOUS, text) else text.removesuffix(".0")
    return text
