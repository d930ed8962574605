"""A site's law in the workbook: the largest charge at each distance, and the chart of readings."""

import math

import numpy as np
from openpyxl import Workbook
from openpyxl.chart import Reference, ScatterChart, Series
from openpyxl.chart.axis import NumericAxis
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter as letter
from openpyxl.worksheet.worksheet import Worksheet

from rockcore.common.arrays import Floats, thinning
from rockcore.ground.equation_sheet import BOLD, TO_FILL, Coefficients, write_row
from rockcore.ground.site_law import BEYOND, DIGITS, WHOSE_CHOICE, SiteLaw

LIMITS_ROW = 5
_SPARE_DISTANCES, _MOST_READINGS = 10, 5_000
_READINGS, _MEDIAN, _LINE_95 = "0072B2", "000000", "D55E00"


def add_law_sheets(book: Workbook, law: SiteLaw, numbers: Coefficients, records: Floats) -> None:
    """Add `Readings` and, first, `Largest charge`, as far as the law has them."""
    if not law.scaled_range:
        return
    line = _Line(law, numbers)
    _fill_readings(book.create_sheet("Readings"), law, line, records)
    if law.charges:
        _fill_charges(book.create_sheet("Largest charge", 0), law, line)
        book["Calculator"].sheet_view.tabSelected = False


class _Line:
    """Formulas on the sheet `Equation`, where the law is a sum of logarithms."""

    def __init__(self, law: SiteLaw, numbers: Coefficients) -> None:
        self.law, self.numbers = law, numbers
        k, variance = (f"INDEX({numbers.column(key)},1)" for key in ("k", "variance"))
        self.median = k if law.in_decibels else f"LN({k})"
        self.upper = f"({self.median}+{numbers.t}*SQRT({variance}))"

    def scaled(self, cells: list[str]) -> str:
        """Return the scaled distance, given the cells of the inputs."""
        return f"{cells[0]}/{cells[1]}^{self.root}" if len(cells) > 1 else cells[0]

    @property
    def root(self) -> str:
        return f"(-{self.numbers.slope(1)}/{self.numbers.slope(0)})"

    def at(self, level: str, scaled: str) -> str:
        """Return the reading on the line with a `level`, which is `median` or `upper`."""
        if self.law.in_decibels:
            return f"{level}+{self.numbers.slope(0)}*LOG10({scaled})"
        return f"EXP({level})*{scaled}^{self.numbers.slope(0)}"

    def scaled_at(self, limit: str) -> str:
        """Return the scaled distance at which the 95% line meets a limit."""
        if self.law.in_decibels:
            return f"10^(({limit}-{self.upper})/{self.numbers.slope(0)})"
        return f"EXP((LN({limit})-{self.upper})/{self.numbers.slope(0)})"


def _fill_charges(sheet: Worksheet, law: SiteLaw, line: _Line) -> None:
    """Give each limit a column of charges, and one that says which are beyond the records."""
    assert law.scaled_range
    write_row(sheet, 1, [law.table_title])
    write_row(sheet, 2, [f"95% line: {law.formula(law.k_95)}. Read the sheet Equation beside it."])
    write_row(sheet, 3, [f"Type your limits and distances into the shaded cells. {WHOSE_CHOICE}"])
    write_row(sheet, LIMITS_ROW, [f"limit on {law.target}"], is_header=True)
    write_row(sheet, LIMITS_ROW + 1, ["least scaled distance"], is_header=True)
    headers = [law.inputs[0], *[law.inputs[1], ""] * len(law.limits)]
    write_row(sheet, LIMITS_ROW + 2, headers, is_header=True)
    sheet["A1"].font, sheet.column_dimensions["A"].width = Font(bold=True, size=13), 28
    distances = [*dict.fromkeys(each.distance for each in law.charges), *[None] * _SPARE_DISTANCES]
    for row, distance in enumerate(distances, LIMITS_ROW + 3):
        sheet.cell(row, 1, distance).fill = TO_FILL
    for column, value in zip(range(2, len(headers), 2), law.limits, strict=True):
        cell = sheet.cell(LIMITS_ROW, column, value)
        cell.fill, cell.font = TO_FILL, BOLD
        limit, scaled = (f"{letter(column)}${LIMITS_ROW + down}" for down in (0, 1))
        least = sheet.cell(LIMITS_ROW + 1, column, _if_positive([limit], line.scaled_at(limit)))
        least.number_format = "0.0"
        for row in range(LIMITS_ROW + 3, LIMITS_ROW + 3 + len(distances)):
            place, charge = f"$A{row}", f"{letter(column)}{row}"
            exact = f"({place}/{scaled})^(1/{line.root})"
            rounded = f"ROUNDDOWN({exact},{DIGITS - 1}-INT(LOG10({exact})))"
            sheet.cell(row, column, _if_positive([place, scaled], rounded))
            spans = zip(
                (place, charge, scaled), [*law.ranges.values(), law.scaled_range], strict=True
            )
            outside = ",".join(f"{each}<{low!r},{each}>{high!r}" for each, (low, high) in spans)
            check = _if_positive([charge], f'IF(OR({outside}),"{BEYOND}","")')
            sheet.cell(row, column + 1, check).font = Font(color="B42318", size=9)


def _if_positive(cells: list[str], formula: str) -> str:
    are_positive = ",".join(f"N({cell})>0" for cell in cells)
    return f'=IF(AND({are_positive}),{formula},"")'


def _fill_readings(sheet: Worksheet, law: SiteLaw, line: _Line, records: Floats) -> None:
    """List the readings by scaled distance, each with both lines, and chart them."""
    records, count = records[thinning(len(records), _MOST_READINGS)], len(law.inputs)
    scaled = law.scaled(records[:, :count])
    write_row(sheet, 1, [*law.inputs, law.scaled_title, law.target, "median", "95% line"], True)
    for row, (*inputs, reading) in enumerate(records[scaled.argsort()].tolist(), 2):
        write_row(sheet, row, [*inputs, None, reading])
        cells = [f"{letter(column)}{row}" for column in range(1, count + 2)]
        lines = (line.at(level, cells[-1]) for level in (line.median, line.upper))
        for right, formula in zip((1, 3, 4), (line.scaled(cells[:-1]), *lines), strict=True):
            sheet.cell(row, count + right, f"={formula}").number_format = "0.00#"
    sheet.freeze_panes = "A2"

    chart, last = ScatterChart(), len(records) + 1
    x = Reference(sheet, count + 1, 2, count + 1, last)
    for column, colour in enumerate((_READINGS, _MEDIAN, _LINE_95), count + 2):
        series = Series(Reference(sheet, column, 1, column, last), x, title_from_data=True)
        series.smooth, series.marker.symbol = False, "none"
        series.graphicalProperties.line.solidFill = colour
        if colour == _READINGS:
            series.graphicalProperties.line.solidFill = None
            series.graphicalProperties.line.noFill = True
            series.marker.symbol, series.marker.size = "circle", 4
            series.marker.graphicalProperties.solidFill = colour
        chart.series.append(series)
    shown = np.r_[records[:, -1], law.line(law.k_95, records[:, :count])]
    _set_axis(chart.x_axis, law.scaled_title, scaled, is_logarithmic=True)
    _set_axis(chart.y_axis, law.target, shown, is_logarithmic=not law.in_decibels)
    chart.height, chart.width, chart.legend.position = 12, 20, "b"
    sheet.add_chart(chart, f"{letter(count + 6)}2")


def _set_axis(axis: NumericAxis, title: str, values: Floats, is_logarithmic: bool) -> None:
    """Span the values by whole decades, or tens of decibels."""
    axis.title, axis.delete, axis.crosses, axis.number_format = title, False, "min", "General"
    if is_logarithmic:
        axis.scaling.logBase = 10
        axis.scaling.min = 10.0 ** math.floor(math.log10(values.min()))
        axis.scaling.max = 10.0 ** math.ceil(math.log10(values.max()))
    else:
        axis.scaling.min = 10 * math.floor(values.min() / 10)
