"""Excel workbooks, old and new."""

import re
import zlib
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rockcore.errors import BadInput, unknown
from rockcore.read import limits
from rockcore.read.grid import Grid, text_columns
from rockcore.read.header import HEAD_ROWS, find_header
from rockcore.read.numbers import AMBIGUOUS

_CELL = rb'<(?:\w+:)?c r="([A-Z]{%s})(\d{%s})"[^>/]*>'


def sheet_grid(name: str, file: BinaryIO, sheet: str | None) -> Grid:
    """Read the named sheet, or else the first that is more than a cover note."""
    try:
        if file.read(2) == b"PK":
            _check_size(name, file)
        file.seek(0)
        sheets = _load(name, file, sheet)
    except BadInput:
        raise
    except BaseException as error:
        damage = CalamineError, BadZipFile, zlib.error, ValueError, EOFError, RuntimeError, OSError
        # A panic in the Rust reader is no Exception, and its class cannot be imported.
        if not isinstance(error, damage) and type(error).__name__ != "PanicException":
            raise
        raise BadInput(
            f"{name} is damaged, locked by a password or no Excel workbook ({error}). "
            "Save it again."
        ) from error
    sizes = {
        title: sum(len(row) - row.count("") for row in rows) for title, (rows, _) in sheets.items()
    }
    if not any(sizes.values()):
        raise BadInput(f"{name} is empty. Save or export it again.")
    chosen = next(title for title, size in sizes.items() if 5 * size >= max(sizes.values()))
    grid = _grid(name, *sheets[chosen])
    if others := [title for title, size in sizes.items() if size and title != chosen]:
        grid.notes.append(
            f"{name}: read sheet {chosen!r}, not {', '.join(map(repr, others))}. "
            "Choose another with --sheet."
        )
    return grid


def _check_size(name: str, file: BinaryIO) -> None:
    """A sheet is loaded as a full rectangle, so one far cell can ask for all the memory."""
    with ZipFile(file) as archive:
        limits.check_zip(name, archive, limits.MAX_WORKBOOK_UNPACKED_BYTES)
        if "xl/workbook.xml" not in archive.namelist():
            raise BadInput(f"{name} is not an Excel workbook. Save it as .xlsx or CSV.")
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]*\.xml", member):
                xml = archive.read(member)
                wide = {found[1] for found in re.finditer(_CELL % (b"2,3", b"1,9"), xml)}
                columns = max((int(letters, 36) for letters in wide), default=0)
                columns = sum(
                    (int(digit, 36) - 9) * 26**power
                    for power, digit in enumerate(reversed(np.base_repr(columns or 35, 36)))
                )
                long = re.finditer(_CELL % (b"1,3", b"5,12"), xml)
                rows = max((int(found[2]) for found in long), default=1)
                limits.check_shape(name, rows, columns, limits.MAX_SHEET_CELLS)


def _load(name: str, file: BinaryIO, sheet: str | None) -> dict[str, tuple[list[list[Any]], Any]]:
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


def _grid(name: str, values: list[list[Any]], merged: Any) -> Grid:
    # Beside numbers typed as text with commas, a true 1.234 must not pass for a thousand.
    commas = any(
        isinstance(cell, str) and re.fullmatch(r"[-\d. ]+,\d+", cell)
        for row in values
        for cell in row
    )
    rows = [[_text(cell, commas) for cell in row] for row in values]
    top = next((at for at, row in enumerate(rows) if any(row)), 0)
    header = find_header(name, rows[top : top + HEAD_ROWS])
    start = top + header.end
    for (first, column), (last, _) in merged:  # one hole or rock type written beside many rows
        if start <= first < len(rows) and column < len(rows[first]):
            for row in rows[first + 1 : last + 1]:
                row[column] = rows[first][column]
    columns = text_columns(rows[start:], len(header.names))
    grid = Grid("excel", header.names, columns, np.arange(start, len(rows)) + 1, header.rows)
    grid.notes = header.notes
    grid.keep(grid.filled() > 0)
    return grid


def _text(cell: Any, commas: bool) -> str:
    text = str(cell)
    if isinstance(cell, float):
        return text + "0" if commas and re.fullmatch(AMBIGUOUS, text) else text.removesuffix(".0")
    return text
