"""What a sheet holds between its rows of data: subheadings, footnotes, totals and more headers."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.names import bare
from rockcore.columns.units import factor, known_unit, split_unit
from rockcore.common.arrays import Ints, Mask
from rockcore.common.errors import BadInput
from rockcore.read.tabular.fill_down import FillDown
from rockcore.read.tabular.grid import Grid, is_empty, may_hold_words
from rockcore.read.tabular.header import UNNAMED, lone_unit, tidy
from rockcore.read.tabular.numbers import NOT_MEASURED, decimal_mark, is_gap, matches
from rockcore.read.tabular.summaries import summary_rows

FOOTNOTE_PATTERN = r"(?s)(\*+|#+|†|‡)[ -]*[a-z]{2,} .*|```.*|(notes?|sources?|remarks?) ?[:.].*"
# Why a row is no data, as `rejected` gives it.
FOOTNOTE = "a footnote"
SUBHEADING = "a subheading or footnote"
SUMMARY = "a total or other summary"
STRAY = "a lone cell in a column with no name"
HEADER = "the header again"
_FEW = 30  # spellings, which are quicker to compare one by one than to search with Arrow


@dataclass
class Layout:
    """Follows the layout of one file through its parts.

    Attributes
    ----------
    mark : str or None
        The file's decimal mark, as `numbers.decimal_mark` gives it.
    units : dict of int to str
        By position, the unit of each column for which a later header has changed it.
    """

    mark: str | None = ""
    units: dict[int, str] = field(default_factory=dict)
    fill_down: FillDown = field(default_factory=FillDown)

    def resolve(self, grid: Grid, labels: Collection[str] = ()) -> dict[int, str]:
        """Make each row of data stand by itself, and find the rows that are not data.

        Cells that mean "as above" are filled in, and numbers below a second header get its unit.

        Parameters
        ----------
        grid : Grid
            The next part of the file. Its cells are changed in place, and no row is dropped.
        labels : collection of str
            Columns in which a word alone in its row is data, such as a hole with no results.

        Returns
        -------
        dict of int to str
            By position, why each row that is not empty is no data.
        """
        if grid.is_typed or not len(grid.lines):
            return {}
        if self.mark == "":
            self.mark = decimal_mark(grid.columns, grid.separator, grid.names)
        filled = grid.filled()
        headers = _header_rows(grid)
        reasons = _lone_words(grid, filled, labels) | dict.fromkeys(headers, HEADER)
        is_data = filled > 0
        is_data[list(reasons)] = False
        summaries = summary_rows(grid, is_data, self.mark)
        reasons |= dict.fromkeys(summaries, SUMMARY)
        is_data[summaries] = False
        subheadings = [row for row, reason in reasons.items() if reason == SUBHEADING]
        self.fill_down.fill(grid, is_data, subheadings)
        self._write_units(grid, headers, is_data)
        return reasons

    def _write_units(self, grid: Grid, headers: dict[int, dict[int, str]], is_data: Mask) -> None:
        """Write a changed unit after each number, which is then converted like any typed unit."""
        changes = {at: {0: unit} for at, unit in self.units.items()}
        for row, units in headers.items():
            for at, unit in units.items():
                if unit != self.units.get(at, in_name := split_unit(grid.names[at])[1]):
                    self._check_unit(grid, row, at, unit)
                    self.units[at] = unit
                    changes.setdefault(at, {})[row] = "" if unit == in_name else unit
        for at, starts in changes.items():
            section = np.searchsorted(list(starts), np.arange(len(is_data)), "right")
            units = pa.array(["", *starts.values()]).take(section)
            cells = pc.utf8_trim_whitespace(grid.columns[at])
            is_number = is_data & matches(cells, r"[^\pL]*\d(e[+-]?\d+)?")
            with_unit = pc.utf8_rtrim(pc.binary_join_element_wise(cells, units, " "), " ")
            grid.columns[at] = pc.if_else(is_number, with_unit, cells)

    def _check_unit(self, grid: Grid, row: int, at: int, unit: str) -> None:
        place = f"{grid.source}, line {grid.lines[row]}, column {grid.names[at]!r}"
        in_name = split_unit(grid.names[at])[1]
        try:
            if not in_name:
                raise BadInput("The first header gives no known unit. Add it there.")
            factor(unit, in_name)
        except BadInput as error:
            raise BadInput(
                f"{place}: a second header changes the unit to {unit}. {error}"
            ) from None
        if unit != in_name and at not in self.units:
            grid.notes.append(f"{place}: the rows below are converted from {unit} to {in_name}.")


def _lone_words(grid: Grid, filled: Ints, labels: Collection[str]) -> dict[int, str]:
    """Return the rows that hold nothing but a subheading, a footnote or a stray cell."""
    lone = np.flatnonzero(filled == 1)
    if not len(lone):
        return {}
    # Where most rows hold one cell, or there are only two columns, one cell is a row of data.
    sparse = len(grid.names) < 3 or 2 * len(lone) > np.count_nonzero(filled)
    reasons: dict[int, str] = {}
    for at, (name, cells) in enumerate(zip(grid.names, grid.columns, strict=True)):
        alone = pc.utf8_trim_whitespace(cells.take(lone))
        if not sparse and name not in labels:
            words = matches(alone, r"(?s).*\pL\pL.*") & ~matches(alone, NOT_MEASURED)
            reasons |= dict.fromkeys(lone[words].tolist(), SUBHEADING)
        if name.startswith(UNNAMED) and at and pc.count(cells) == pc.count(alone):
            reasons |= dict.fromkeys(lone[~is_empty(alone)].tolist(), STRAY)
        reasons |= dict.fromkeys(lone[matches(alone, FOOTNOTE_PATTERN)].tolist(), FOOTNOTE)
    return reasons


def _header_rows(grid: Grid) -> dict[int, dict[int, str]]:
    """Return the rows that repeat the header or a line of it, with the units that each gives."""
    # To look in every column is slow. Any such row has a word in a first or a measured one.
    searched = {next((at for at, cell in enumerate(row) if cell), 0) for row in grid.header}
    searched |= {at for at, name in enumerate(grid.names) if split_unit(name)[1]}
    candidates = np.zeros(len(grid.lines), bool)
    for at in searched:
        if may_hold_words(cells := grid.columns[at]):
            words = cells.unique().drop_null()
            if len(words) > _FEW:
                words = words.filter(matches(words, _name_pattern(grid, at)))
            found = [
                cell for cell in words.to_pylist() if _unit_restated(grid, at, cell) is not None
            ]
            if found:
                candidates |= pc.is_in(cells, pa.array(found)).to_numpy(zero_copy_only=False)
    rows = np.flatnonzero(candidates)
    headers = {}
    for row, texts in zip(rows.tolist(), grid.texts(rows) if len(rows) else [], strict=True):
        units = {
            at: _unit_restated(grid, at, cell)
            for at, cell in enumerate(texts)
            if not is_gap(lone_unit(cell) or cell.strip())
        }
        # A hole that is called Hole, and has no results, is no header.
        enough = len(units) >= min(2, len(texts)) or any(units.values())
        if enough and None not in units.values():
            headers[row] = {at: unit for at, unit in units.items() if unit}
    return headers


def _name_pattern(grid: Grid, at: int) -> str:
    """Return a pattern for the cells of a column that are worth comparing with its name."""
    if split_unit(grid.names[at])[1]:
        return r"(?s)\s*[^\d\s<>~.,+-].*"
    first_words = [re.escape(row[at].split()[0]) for row in grid.header if row[at]]
    return rf"(?s)[\s\x{{feff}}]*({'|'.join(first_words)})(\W*|\W*[^\W\d].*)"


def _unit_restated(grid: Grid, at: int, cell: str) -> str | None:
    """Return the unit, or "", of a cell that repeats its column's name; None for other cells."""
    cell, name = tidy(cell), grid.names[at]
    written = [row[at] for row in grid.header if row[at]]
    if cell.casefold() in map(str.casefold, written):
        is_top = cell.casefold() == written[0].casefold()  # where N is a name, and no unit
        return split_unit(cell)[1] or ("" if is_top else known_unit(lone_unit(cell)) or "")
    if (unit := lone_unit(cell)) and (split_unit(name)[1] or len(cell) > 1):
        return known_unit(unit) or unit
    unit = split_unit(cell)[1] or ""
    return unit if bare(cell) in map(bare, [name, *written]) else None
