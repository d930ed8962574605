"""Excel workbooks, old and new."""

import re
import warnings
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from rockcore.common import advice
from rockcore.common.errors import BadInput, unknown
from rockcore.read.tabular.cells import NO_RESULT
from rockcore.read.tabular.grid import Grid, text_columns
from rockcore.read.tabular.header import HEAD_ROWS, UNNAMED, find_header
from rockcore.read.tabular.hidden_cells import HiddenCells
from rockcore.read.tabular.numbers import AMBIGUOUS
from rockcore.read.tabular.xls import inspect_xls
from rockcore.read.tabular.xlsx import Package, find_hidden_cells, open_package

# In a number format, these are shown as they are: a % among them multiplies nothing.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')

Cells = list[list[Any]]
# The first and last (row, column) of each merged range.
Merged = list[tuple[tuple[int, int], tuple[int, int]]]


def sheet_grid(name: str, file: BinaryIO, sheet: str | None) -> Grid:
    """Return the named sheet of the workbook `name`, or else the first that is no cover note."""
    try:
        is_xlsx = file.read(2) == b"PK"
        file.seek(0)
        of_xls = {} if is_xlsx else inspect_xls(name, file.read())
        package = open_package(name, file) if is_xlsx else Package(file)
        package.file.seek(0)
        sheets = _load(name, package.file, sheet)
        sizes = {
            title: sum(len(row) - row.count("") for row in rows)
            for title, (rows, _) in sheets.items()
        }
        if not any(sizes.values()):
            what = name if sheet is None else f"{name}: sheet {sheet!r}"
            raise BadInput(f"{what} is empty. Save or export it again.")
        chosen = next(title for title, size in sizes.items() if 5 * size >= max(sizes.values()))
        if package.percentages or package.no_results:
            _read_as_shown(package, chosen, sheets[chosen][0])
        hidden = (
            find_hidden_cells(package, chosen) if is_xlsx else of_xls.get(chosen, HiddenCells())
        )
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
    grid.notes += hidden.notes(grid)
    if others := [title for title, size in sizes.items() if size and title != chosen]:
        passed_over = ", ".join(map(repr, others))
        grid.notes.append(f"{name}: read sheet {chosen!r}, not {passed_over}. {advice.OTHER_SHEET}")
    return grid


def _read_as_shown(package: Package, title: str, cells: Cells) -> None:
    """Correct the cells of which calamine does not see enough, in place.

    A cell that shows 12.6% holds 0.126, and a formula that was never calculated seems empty or 0.
    """
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):
        sheet = load_workbook(package.file, read_only=True)[title]
        sheet.reset_dimensions()
        for row, formatted in zip(cells, sheet.iter_rows(1, len(cells)), strict=False):
            for at, cell in enumerate(formatted):
                value = row[at] if at < len(row) else ""
                if cell.data_type == "f" and value in package.no_results:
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
    found = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        titles = [each.name for each in found if each.visible == SheetVisibleEnum.Visible]
    elif not (titles := [each.name for each in found if each.name.casefold() == sheet.casefold()]):
        raise BadInput(f"{name}: {unknown('sheet', sheet, (each.name for each in found))}")
    sheets = {}
    for title in titles:
        worksheet = book.get_sheet_by_name(title, load_merged_cells=True)
        cells = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
        sheets[title] = cells, worksheet.merged_cell_ranges or []
    return sheets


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
    return Grid(name, "excel", header.names, columns, numbers + 1, header.rows, notes=header.notes)


def _unmerge(rows: dict[int, list[str]], merged: Merged, names: list[str], header: range) -> None:
    """Put the values of merged cells in each of their rows, and under their column names."""
    named = [not name.startswith(UNNAMED) for name in names]
    end = max(rows, default=0) + 1
    for (first, left), (last, right) in merged:
        if first in rows and left < len(names):
            columns = range(left, min(right + 1, len(names)))
            column = next((at for at in columns if named[at]), left)
            value, rows[first][left] = rows[first][left], ""
            for at in filter(rows.__contains__, range(first, min(last + 1, end))):
                rows[at][column] = value
    # A name may span columns of which each row uses one. If it uses more, they stay apart.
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
