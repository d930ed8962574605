"""The workbook's sheet that states the equation, whose numbers the other sheets read."""

from collections.abc import Iterator, Sequence

from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter as letter
from openpyxl.worksheet.worksheet import Worksheet

from rockcore.common.write import as_text_cell
from rockcore.ground.equation import EquationResult

BOLD = Font(bold=True)
TO_FILL = PatternFill("solid", start_color="FFF9DB")
WARNING = Font(color="B42318", bold=True)
Value = str | float | None


def write_row(sheet: Worksheet, row: int, values: Sequence[Value], is_header: bool = False) -> None:
    """Write values as they are: a name that looks like a formula stays text."""
    for column, value in enumerate(values, 1):
        cell = sheet.cell(row, column)
        if isinstance(value, str):
            as_text_cell(cell, value)
        else:
            cell.value = value
        if is_header:
            cell.font, cell.alignment = BOLD, Alignment(wrap_text=True, vertical="top")
            sheet.column_dimensions[letter(column)].width = 18


class Coefficients:
    """The sheet that states the equation, and the addresses of its numbers."""

    def __init__(self, sheet: Worksheet, equation: EquationResult) -> None:
        self.sheet, self.row = sheet, 1
        spread, terms = equation.spread, equation.terms
        for line in [*equation.headlines(), *equation.sentences()]:
            self._add([line])
            if line in equation.warnings:
                sheet.cell(self.row - 1, 1).font = WARNING
        sheet["A1"].font = Font(bold=True, size=13)

        by_rock = [dict(_of_rock(equation, at)) for at in range(len(equation.rocks))]
        self.keys = [key for key, _ in _of_rock(equation, 0)]
        self.first_rock = self._add_table(self.keys, [list(row.values()) for row in by_rock])
        self.last_rock = self.row - 1
        self.first_term = self._add_table(
            ["input", "enters as", "coefficient", "90% lower", "90% upper"]
            + [f"covariance with term {at + 1}" for at in range(len(terms))],
            [
                [term.input, term.enters, *vars(term.coefficient).values(), *covariances]
                for term, covariances in zip(terms, spread.covariance, strict=True)
            ],
        )
        least_is50 = equation.weak_beds.least if equation.weak_beds else None
        row = self._add_table(
            ["Student's t", "log of mean over median", "least prediction", "least Is50"],
            [[spread.t, spread.smear, spread.least, least_is50]],
        )
        self.t, self.smear, self.least, self.least_is50 = (
            _at(column, row) for column in range(1, 5)
        )
        if equation.factors:
            self.row += 1
            self._add([equation.factor_sentence()])
            self._add_table(
                [equation.by or "rows", "pairs", "UCS / Is50", "90% lower", "90% upper"],
                [[rock.name, rock.n, *vars(rock.factor).values()] for rock in equation.factors],
            )

    def _add(self, values: Sequence[Value], is_header: bool = False) -> None:
        write_row(self.sheet, self.row, values, is_header)
        self.row += 1

    def _add_table(self, header: Sequence[str], rows: Sequence[Sequence[Value]]) -> int:
        """Add a table below an empty line, and return the number of its first row of values."""
        self.row += 1
        self._add(header, is_header=True)
        for values in rows:
            self._add(values)
        return self.row - len(rows)

    def column(self, key: str) -> str:
        """Return the range of one column of the rocks' table."""
        name = letter(self.keys.index(key) + 1)
        return f"Equation!${name}${self.first_rock}:${name}${self.last_rock}"

    def slope(self, term: int) -> str:
        return _at(3, self.first_term + term)

    def covariance(self, one: int, other: int) -> str:
        return _at(6 + other, self.first_term + one)


def _at(column: int, row: int) -> str:
    return f"Equation!${letter(column)}${row}"


def _of_rock(equation: EquationResult, at: int) -> Iterator[tuple[str, Value]]:
    """Yield the name and value of each column in one row of the rocks' table."""
    rock = equation.rocks[at]
    yield "name", rock.name
    yield from {"n": rock.n, "k": rock.coefficient.value}.items()
    yield from {"90% lower": rock.coefficient.lower, "90% upper": rock.coefficient.upper}.items()
    for term in equation.terms:
        low, high = rock.ranges.get(term.input, (None, None))
        yield from {f"lowest {term.input}": low, f"highest {term.input}": high}.items()
    yield "variance", equation.spread.variance[at]
    for number, centre in enumerate(equation.spread.centres[at], 1):
        yield f"centre of term {number}", centre
    if weak := equation.weak_beds:
        yield from {"weak below Is50": weak.lowest[at], "weak beds' ratio": weak.ratio[at]}.items()
