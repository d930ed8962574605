"""An equation as a workbook of live formulas, for a colleague who has only a spreadsheet."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from openpyxl import Workbook
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter as letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from rockcore.common.errors import BadInput
from rockcore.common.write import as_text_cell, replacing
from rockcore.ground.equation import EquationResult

ROWS = 300
IN_RANGE = "in range"
_LEAST_TESTS = 3
_BOLD = Font(bold=True)
_TO_FILL = PatternFill("solid", start_color="FFF9DB")
_WARNING = Font(color="B42318", bold=True)
Value = str | float | None


def write_workbook(equation: EquationResult, out: Path) -> None:
    """Write the sheets `Calculator`, to type specimens into, and `Equation`, which it reads."""
    if out.suffix.lower() != ".xlsx":
        raise BadInput(f"{out}: the name must end in .xlsx.")
    book = Workbook()
    calculator = book.worksheets[0]
    calculator.title = "Calculator"
    _fill_calculator(calculator, equation, _Coefficients(book.create_sheet("Equation"), equation))
    with replacing(out) as file:
        book.save(file)


def _append(sheet: Worksheet, row: int, values: Sequence[Value], is_header: bool = False) -> None:
    """Write values as they are: a name that looks like a formula stays text."""
    for column, value in enumerate(values, 1):
        cell = sheet.cell(row, column)
        if isinstance(value, str):
            as_text_cell(cell, value)
        else:
            cell.value = value
        if is_header:
            cell.font, cell.alignment = _BOLD, Alignment(wrap_text=True, vertical="top")
            sheet.column_dimensions[letter(column)].width = 18


class _Coefficients:
    """The sheet that states the equation, and the addresses of its numbers."""

    def __init__(self, sheet: Worksheet, equation: EquationResult) -> None:
        self.sheet, self.row = sheet, 1
        spread, terms = equation.spread, equation.terms
        for line in [equation.formula, *equation.sentences()]:
            self._add([line])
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
        _append(self.sheet, self.row, values, is_header)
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


def _fill_calculator(sheet: Worksheet, equation: EquationResult, numbers: _Coefficients) -> None:
    inputs = [term.input for term in equation.terms]
    if equation.weak_beds and equation.weak_beds.input not in inputs:
        inputs.append(equation.weak_beds.input)
    typed = [equation.by or "specimen", *inputs]
    results = [f"predicted {equation.target}", "lower (90%)", "upper (90%)", "range check"]
    working = ["rock's row", "sum", "half-width", "fitted"]
    working += [f"term {at + 1}" for at in range(len(equation.terms))]
    _append(sheet, 1, [*typed, *results, *working], is_header=True)
    check = letter(len(typed) + len(results))
    sheet.column_dimensions[check].width = 30
    first_working, last = len(typed) + len(results) + 1, len(typed + results + working)
    sheet.column_dimensions.group(letter(first_working), letter(last), hidden=True)
    sheet.freeze_panes = "A2"

    examples = [rock for rock in equation.rocks[:-1] if rock.n >= _LEAST_TESTS][:5]
    for row, rock in enumerate(examples or equation.rocks[-1:], 2):
        middles = [float(f"{math.fsum(span) / 2:.3g}") for span in rock.ranges.values()]
        _append(sheet, row, [rock.name if equation.by else "example", *middles])
    for row in range(2, ROWS + 2):
        for column in range(1, len(typed) + 1):
            sheet.cell(row, column).fill = _TO_FILL
        cells = [f"{letter(column)}{row}" for column in range(1, last + 1)]
        for column, formula in enumerate(
            _formulas(equation, numbers, inputs, cells), len(typed) + 1
        ):
            sheet.cell(row, column, f"={formula}").number_format = _number_format(equation)
    sheet.conditional_formatting.add(
        f"{check}2:{check}{ROWS + 1}", FormulaRule([f'{check}2<>"{IN_RANGE}"'], font=_WARNING)
    )
    if equation.by:
        choices = DataValidation("list", formula1=numbers.column("name"), allow_blank=True)
        choices.add(f"A2:A{ROWS + 1}")
        sheet.add_data_validation(choices)


def _number_format(equation: EquationResult) -> str:
    """Enough decimals to show the target's usual error to two digits."""
    decimals = min(max(1 - math.floor(math.log10(equation.rmse["equation"] or 1)), 1), 8)
    return "0." + "0" * decimals


def _formulas(
    equation: EquationResult, numbers: _Coefficients, inputs: list[str], cells: list[str]
) -> list[str]:
    """Return one row's formulas, given the addresses of all its cells."""
    name, typed = cells[0], dict(zip(inputs, cells[1:], strict=False))
    predicted, _, _, _, index, total, half_width, fitted, *terms = cells[1 + len(inputs) :]
    needed = [typed[term.input] for term in equation.terms]

    def of_rock(key: str) -> str:
        return f"INDEX({numbers.column(key)},{index})"

    def if_filled(formula: str) -> str:
        return f'IF({index}="","",{formula})'

    usable = [f"ISNUMBER({cell})" for cell in needed] or [f'{name}<>""']
    usable += [f"{typed[term.input]}>0" for term in equation.terms if term.enters == "power"]
    others = len(equation.rocks)
    found = f'IFERROR(MATCH(TRIM({name}&""),{numbers.column("name")},0),{others})'
    level = f"LN({of_rock('k')})" if equation.is_product else of_rock("k")
    offsets = [f"({term}-{of_rock(f'centre of term {at + 1}')})" for at, term in enumerate(terms)]
    variance = [of_rock("variance")] + [
        f"{numbers.covariance(one, other)}*{offsets[one]}*{offsets[other]}"
        for one, other in product(range(len(terms)), repeat=2)
    ]

    mean, lower, upper = total, f"{total}-{half_width}", f"{total}+{half_width}"
    if equation.is_product:
        mean = f"EXP({total})"
        lower, upper = (f"EXP({end}-{numbers.smear})" for end in (lower, upper))
    elif equation.spread.least is not None:
        mean, upper = (f"MAX({formula},{numbers.least})" for formula in (mean, upper))
        lower = f"MAX({lower},MIN({numbers.least},{fitted}/10))"
    capped, checks = fitted, []
    if weak := equation.weak_beds:
        cell, lowest = typed[weak.input], of_rock("weak below Is50")
        is50 = f"MAX({cell},{numbers.least_is50})"
        ceiling = f"{of_rock('''weak beds' ratio''')}*{is50}/(1-{is50}/{lowest})"
        is_weak = f"IF(ISNUMBER({cell}),{is50}<{lowest},FALSE)"
        capped = f"IF({is_weak},MIN({fitted},{ceiling}),{fitted})"
        lower = f"({lower})*{predicted}/{fitted}"
        checks.append((f"{predicted}<{fitted}", "weak bed: below the range"))

    if equation.by:
        checks.append((f"{index}={others}", "type not fitted"))
    checks.append((f"{of_rock('n')}<{_LEAST_TESTS}", "too few tests"))
    for term in equation.terms:
        cell = typed[term.input]
        low, high = (of_rock(f"{end} {term.input}") for end in ("lowest", "highest"))
        checks.append((f"OR({cell}<{low},{cell}>{high})", "outside the range"))
    check = f'"{IN_RANGE}"'
    for condition, verdict in reversed(checks):
        check = f'IF({condition},"{verdict}",{check})'
    is_blank = f"COUNTA({name}:{cells[len(inputs)]})=0"

    return [
        *map(if_filled, (capped, lower, upper)),
        f'IF({index}="",IF({is_blank},"","an input is missing or not above 0"),{check})',
        f'IF(AND({",".join(usable)}),{found if equation.by else 1},"")',
        if_filled("+".join([level, *(f"{numbers.slope(at)}*{t}" for at, t in enumerate(terms))])),
        if_filled(f"{numbers.t}*SQRT({'+'.join(variance)})"),
        if_filled(mean),
        *(
            if_filled(f"LN({cell})" if term.enters == "power" else cell)
            for term, cell in zip(equation.terms, needed, strict=True)
        ),
    ]
