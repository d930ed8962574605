"""An equation as a workbook of live formulas, for a colleague who has only a spreadsheet."""

import math
from itertools import product
from pathlib import Path

from openpyxl import Workbook
from openpyxl.formatting.rule import FormulaRule
from openpyxl.utils import get_column_letter as letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from rockcore.common.arrays import Floats
from rockcore.common.errors import BadInput
from rockcore.common.write import as_text_cell, replacing
from rockcore.ground.equation import EquationResult
from rockcore.ground.equation_sheet import TO_FILL, WARNING, Coefficients, write_row
from rockcore.ground.law_sheets import add_law_sheets

ROWS = 300
IN_RANGE = "in range"
_LEAST_TESTS = 3
_LOGS = {"power": "LN", "log10": "LOG10"}


def write_workbook(equation: EquationResult, out: Path, records: Floats | None = None) -> None:
    """Write the sheets `Calculator`, to type specimens into, and `Equation`, which it reads.

    A site's law adds `Largest charge`, and a chart of its `records`: its inputs and the reading.
    """
    if out.suffix.lower() != ".xlsx":
        raise BadInput(f"{out}: the name must end in .xlsx.")
    book = Workbook()
    calculator = book.worksheets[0]
    calculator.title = "Calculator"
    numbers = Coefficients(book.create_sheet("Equation"), equation)
    _fill_calculator(calculator, equation, numbers)
    if equation.law and records is not None:
        add_law_sheets(book, equation.law, numbers, records)
    with replacing(out) as file:
        book.save(file)


def _fill_calculator(sheet: Worksheet, equation: EquationResult, numbers: Coefficients) -> None:
    inputs = [term.input for term in equation.terms]
    if equation.weak_beds and equation.weak_beds.input not in inputs:
        inputs.append(equation.weak_beds.input)
    typed = [equation.by or ("blast" if equation.law else "specimen"), *inputs]
    middle, upper = ("median", "95% line") if equation.law else ("predicted", "upper (90%)")
    results = [f"{middle} {equation.target}", "lower (90%)", upper, "range check"]
    working = ["rock's row", "sum", "half-width", "fitted"]
    working += [f"term {at + 1}" for at in range(len(equation.terms))]
    write_row(sheet, 1, [*typed, *results, *working], is_header=True)
    check = letter(len(typed) + len(results))
    sheet.column_dimensions[check].width = 30
    first_working, last = len(typed) + len(results) + 1, len(typed + results + working)
    sheet.column_dimensions.group(letter(first_working), letter(last), hidden=True)
    sheet.freeze_panes = "A2"
    for row, warning in enumerate(equation.warnings, 1):
        as_text_cell(sheet.cell(row, last + 1), warning)
        sheet.cell(row, last + 1).font = WARNING

    examples = [rock for rock in equation.rocks[:-1] if rock.n >= _LEAST_TESTS][:5]
    for row, rock in enumerate(examples or equation.rocks[-1:], 2):
        middles = [float(f"{math.fsum(span) / 2:.3g}") for span in rock.ranges.values()]
        write_row(sheet, row, [rock.name if equation.by else "example", *middles])
    for row in range(2, ROWS + 2):
        for column in range(1, len(typed) + 1):
            sheet.cell(row, column).fill = TO_FILL
        cells = [f"{letter(column)}{row}" for column in range(1, last + 1)]
        for column, formula in enumerate(
            _formulas(equation, numbers, inputs, cells), len(typed) + 1
        ):
            sheet.cell(row, column, f"={formula}").number_format = _number_format(equation)
    sheet.conditional_formatting.add(
        f"{check}2:{check}{ROWS + 1}", FormulaRule([f'{check}2<>"{IN_RANGE}"'], font=WARNING)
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
    equation: EquationResult, numbers: Coefficients, inputs: list[str], cells: list[str]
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
    usable += [f"{typed[term.input]}>0" for term in equation.terms if term.enters in _LOGS]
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
            if_filled(f"{_LOGS[term.enters]}({cell})" if term.enters in _LOGS else cell)
            for term, cell in zip(equation.terms, needed, strict=True)
        ),
    ]
