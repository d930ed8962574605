"""Excel workbooks, old and new."""

import re
import warnings
from functools import reduce
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rockcore.errors import BadInput, unknown
from rockcore.read import limits, zips
from rockcore.read.tabular.grid import Grid, text_columns
from rockcore.read.tabular.header import HEAD_ROWS, find_header
from rockcore.read.tabular.numbers import AMBIGUOUS

# A row or cell beyond row 9,999 or column Z, unless it is only formatted.
_FAR = re.compile(
    rb"""<(?:\w+:)?(?:c|row)\s(?:[^<>]*?\s)?r\s*=\s*["'](?=[A-Za-z]{2}|[A-Za-z]?\d{5})"""
    rb"([A-Za-z]{0,9})(\d{1,18})[^<>]*(?<!/)>(?=\s*<(?:\w+:)?(?:[vif]|c(?![^<>]*\sr\s*=)))"
)
_SHARED, _LONG_TEXT_BYTES = "xl/sharedStrings.xml", 200
_REPEAT = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})""")
_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*0\s?%')

Cells = list[list[Any]]


def sheet_grid(name: str, file: BinaryIO, sheet: str | None) -> Grid:
    """Read the named sheet, or else the first that is more than a cover note."""
    try:
        has_percent = file.read(2) == b"PK" and _inspect(name, file)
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
        if has_percent:
            _show_percent(file, chosen, sheets[chosen][0])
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


def _inspect(name: str, file: BinaryIO) -> bool:
    """Refuse a workbook that is too large, and say whether it shows any cell as a percentage.

    A sheet is loaded as a full rectangle, so one far cell can ask for all the memory.
    """
    with ZipFile(file) as archive:
        limits.check_zip(name, archive, limits.MAX_WORKBOOK_UNPACKED_BYTES)
        if "xl/workbook.xml" not in archive.namelist():
            raise BadInput(f"{name} is not an Excel workbook. Save it as .xlsx or CSV.")
        has_percent, shared = False, _shared_sizes(archive)
        for member in archive.infolist():
            if member.filename == "xl/styles.xml":
                formats = re.sub(
                    rb"(?s)<cellStyleXfs.*</cellStyleXfs>", b"", zips.unpack(archive, member)
                )
                has_percent = bool(_PERCENT_STYLE.search(formats))
            elif "sheet" in member.filename.lower():
                _check_sheet(name, zips.unpack(archive, member), shared)
    return has_percent


def _shared_sizes(archive: ZipFile) -> dict[int, int]:
    """The bytes of each long text that is stored once, by the number that cells repeat it by."""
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
    columns = max(reduce(lambda n, at: 26 * n + at - 64, each, 0) for each in letters)
    limits.check_shape(name, rows, columns, limits.MAX_SHEET_CELLS)
    if shared:
        repeated = sum(shared.get(int(found[1]), 0) for found in _REPEAT.finditer(xml))
        limits.check(name, repeated, limits.MAX_WORKBOOK_UNPACKED_BYTES, "bytes of text")


def _show_percent(file: BinaryIO, title: str, cells: Cells) -> None:
    """A cell that shows 12.6% holds 0.126, and only its format tells. Write it as it is shown."""
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):
        sheet = load_workbook(file, read_only=True, data_only=True)[title]
        shown = sheet.iter_rows(1, len(cells), 1, len(cells[0]))
        for row, formatted in zip(cells, shown, strict=False):
            for at, (value, cell) in enumerate(zip(row, formatted, strict=True)):
                if type(value) in (int, float) and re.search(r"0\s?%", cell.number_format or ""):
                    row[at] = _text(float(f"{100 * value:.14g}"), True) + "%"


def _load(name: str, file: BinaryIO, sheet: str | None) -> dict[str, tuple[Cells, Any]]:
    """The cells and merged ranges of the named sheet, or of all visible ones."""
    book = CalamineWorkbook.from_filelike(file)
    found = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        titles = [each.name for each in found if each.visible == SheetVisibleEnum.Visible]
    else:
        titles = [each.name for each in found if each.name.casefold() == sheet.casefold()]
        if not titles:
            raise BadInput(f"{name}: {unknown('sheet', sheet, (each.name for each in found))}")
    loaded = {title: book.get_sheet_by_name(title, load_merged_cells=True) for title in titles}
    return {
        title: (each.to_python(skip_empty_area=False), each.merged_cell_ranges or [])
        for title, each in loaded.items()
    }


def _grid(name: str, values: Cells, merged: Any) -> Grid:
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
    for (first, column), (last, _) in merged:  # one hole or rock type written beside many rows
        if first in rows and column < len(rows[first]):
            for at in range(first + 1, min(last + 1, len(values))):
                if at in rows:
                    rows[at][column] = rows[first][column]
    columns = text_columns(list(rows.values()), len(header.names))
    grid = Grid("excel", header.names, columns, np.array(list(rows), int) + 1, header.rows)
    grid.notes = header.notes
    grid.keep(grid.filled() > 0)
    return grid


def _text(cell: Any, commas: bool) -> str:
    text = str(cell)
    if isinstance(cell, float):
        return text + "0" if commas and re.fullmatch(AMBIGUOUS, text) else text.removesuffix(".0")
    return text
