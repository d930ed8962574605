"""Derived columns: arithmetic on other columns. A formula is parsed, and never run as code."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rockcore.columns.matching import align_columns, find_column
from rockcore.columns.names import differing_units
from rockcore.common.arrays import Floats
from rockcore.common.errors import BadInput
from rockcore.common.frames import is_numeric

MOST_COLUMNS = 100
MOST_CHARACTERS = 2_000
MOST_OPERATORS = 200
MOST_NESTING = 20

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>[^\W\d]\w*|`[^`]+`)"
    r"|(?P<sign>\*\*|[-+*/^()−×·÷])|(?P<other>\S)"
)
_SIGNS = {"^": "**", "−": "-", "×": "*", "·": "*", "÷": "/"}
_OPERATIONS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
}
_ALLOWED = "A formula has numbers, columns, + - * / ^ and brackets. Put odd names in `backticks`."


@dataclass(frozen=True)
class Expression:
    """A derived column's formula, parsed.

    Attributes
    ----------
    operands
        Its numbers and its columns' names, in order.
    tree
        Its operations, on names that are `_` and a place in `operands`.
    """

    operands: tuple[str | float, ...]
    tree: ast.expr

    @property
    def names(self) -> list[str]:
        """The columns that it reads."""
        return list(dict.fromkeys(operand for operand in self.operands if isinstance(operand, str)))

    def evaluate(self, columns: Mapping[str, Floats]) -> Floats:
        """Its value in each row: a gap where a column has one, or the result is not finite."""

        def value(node: ast.expr) -> Any:
            if isinstance(node, ast.BinOp):
                left, right = value(node.left), value(node.right)
                result = _OPERATIONS[type(node.op)](left, right)
                if isinstance(node.op, ast.Pow):  # NumPy takes a gap ^ 0, and 1 ^ a gap, for 1
                    result = np.where(np.isnan(left) | np.isnan(right), np.nan, result)
            elif isinstance(node, ast.UnaryOp):
                result = _OPERATIONS[type(node.op)](value(node.operand))
            else:
                operand = self.operands[int(ast.unparse(node)[1:])]
                result = columns[operand] if isinstance(operand, str) else operand
            return np.where(np.isfinite(result), result, np.nan)

        with np.errstate(all="ignore"):
            return np.asarray(value(self.tree))


@lru_cache(maxsize=256)
def parse(text: str) -> Expression:
    """Parse a formula, or raise BadInput.

    Examples
    --------
    >>> formula = parse("(`wg,kg` + anfo) / 2")
    >>> formula.evaluate({"wg,kg": np.array([1.0]), "anfo": np.array([4.0])})
    array([2.5])
    """
    operands: list[str | float] = []
    pieces, depth = [], 0
    for token in _TOKEN.finditer(text):
        if token["other"]:
            raise BadInput(f"{token[0]!r} is not arithmetic. {_ALLOWED}")
        if token["sign"]:
            pieces.append(_SIGNS.get(token[0], token[0]))
            depth += (token[0] == "(") - (token[0] == ")")
            if depth > MOST_NESTING:
                raise BadInput(f"A formula has at most {MOST_NESTING} levels of brackets.")
        else:
            pieces.append(f"_{len(operands)}")
            operands.append(float(token[0]) if token["number"] else token[0].strip("`"))
    if sum(piece in ("+", "-", "*", "/", "**") for piece in pieces) > MOST_OPERATORS:
        raise BadInput(f"A formula has at most {MOST_OPERATORS} operators.")
    try:
        tree = ast.parse(" ".join(pieces), mode="eval").body
    except SyntaxError:
        raise BadInput(f"{text!r:.80} is not arithmetic. {_ALLOWED}") from None
    allowed = (ast.BinOp, ast.UnaryOp, ast.Name, ast.Load, *_OPERATIONS)
    if not all(isinstance(node, allowed) for node in ast.walk(tree)):
        raise BadInput(f"{text!r:.80} is not arithmetic. {_ALLOWED}")
    formula = Expression(tuple(operands), tree)
    if not formula.names:
        raise BadInput(f"{text!r:.80} names no column.")
    return formula


def check_formulas(formulas: Mapping[str, str]) -> None:
    """Raise BadInput unless every formula parses, and reads only derived columns above it."""
    if len(formulas) > MOST_COLUMNS:
        raise BadInput(f"A study has at most {MOST_COLUMNS} derived columns.")
    for position, (name, text) in enumerate(formulas.items()):
        try:
            if not name.strip() or name.startswith("_"):
                raise BadInput("A name cannot be empty or start with an underscore.")
            # As it was typed: `with_exact_names` may make it longer.
            if len(text) > MOST_CHARACTERS:
                raise BadInput(f"A formula has at most {MOST_CHARACTERS:,} characters.")
            if later := set(parse(text).names) & set(list(formulas)[position:]):
                raise BadInput(f"It reads {min(later)!r}, which is not defined above it.")
        except BadInput as error:
            raise BadInput(f"Derived column {name!r}: {error}") from None


def with_exact_names(formulas: Mapping[str, str], column_names: Iterable[str]) -> dict[str, str]:
    """Return the formulas with the table's own column names, which fixes their units.

    A name that asks for another unit than the table's is kept, and converted when it is read.
    """
    known, exact = list(column_names), {}

    def as_named(token: re.Match[str]) -> str:
        if not token["name"]:
            return token[0]
        column_name = find_column(written := token[0].strip("`"), known)
        return (
            token[0]
            if "`" in column_name or differing_units(column_name, written)
            else f"`{column_name}`"
        )

    for name, text in formulas.items():
        try:
            if name in known:
                raise BadInput("The table has a column of that name. Choose another.")
            exact[name] = _TOKEN.sub(as_named, text)
        except BadInput as error:
            raise BadInput(f"Derived column {name!r}: {error}") from None
        known.append(name)
    return exact


def ingredients(names: Iterable[str], formulas: Mapping[str, str]) -> list[str]:
    """These columns, and all that they are worked out from, however indirectly."""
    found = dict.fromkeys(names)
    for name in reversed(list(formulas)):
        if name in found:
            found |= dict.fromkeys(parse(formulas[name]).names)
    return list(found)


def direction_in(name: str, source: str, formulas: Mapping[str, str]) -> int:
    """1 if a column rises with one of its `ingredients`, -1 if it falls, and 0 if that is not sure.

    Measured columns are taken to be positive.

    Examples
    --------
    >>> [direction_in("sd", source, {"sd": "r / q ^ (1/2)"}) for source in ("r", "q")]
    [1, -1]
    >>> direction_in("off", "q", {"off": "(q - 50) ^ 2"})
    0
    """
    moves: dict[str, _Move] = {}
    for column in [*source_columns([name], formulas), *formulas]:
        move = _move(parse(formulas[column]), moves) if column in formulas else _Move(set())
        moves[column] = move._replace(ways={1}) if column == source else move
    return sum(moves[name].ways)


class _Move(NamedTuple):
    """The ways, of 1 and -1, that a term may go as a column rises, and its value if it is fixed."""

    ways: set[int]
    is_positive: bool = True
    number: float | None = None

    def times(self, sign: float) -> set[int]:
        return {way if sign > 0 else -way for way in self.ways}


def _move(formula: Expression, columns: Mapping[str, _Move]) -> _Move:
    def of(node: ast.expr) -> _Move:
        terms = [of(term) for term in ast.iter_child_nodes(node) if isinstance(term, ast.expr)]
        if not terms:
            operand = formula.operands[int(ast.unparse(node)[1:])]
            if isinstance(operand, str):
                return columns.get(operand, _Move(set()))
            return _Move(set(), operand > 0, operand)
        assert isinstance(node, ast.BinOp | ast.UnaryOp)
        left, right, operation = terms[0], terms[-1], type(node.op)
        if all(term.number is not None for term in terms):
            with np.errstate(all="ignore"):
                number = float(_OPERATIONS[operation](*(term.number for term in terms)))
            return _Move(set(), number > 0, number)
        is_positive = left.is_positive and right.is_positive
        if operation in (ast.Add, ast.UAdd):
            return _Move(left.ways | right.ways, is_positive)
        if operation in (ast.Sub, ast.USub):
            return _Move((left.ways if len(terms) > 1 else set()) | right.times(-1), False)
        if operation is ast.Pow and left.is_positive and right.number is not None:
            return _Move(left.times(right.number))
        if operation is not ast.Pow and is_positive:
            return _Move(left.ways | right.times(1 if operation is ast.Mult else -1))
        return _Move({1, -1} if left.ways or right.ways else set(), False)

    return of(formula.tree)


def source_columns(names: Iterable[str], formulas: Mapping[str, str]) -> list[str]:
    """The columns that a file must have, to give these."""
    return [name for name in ingredients(names, formulas) if name not in formulas]


def with_derived(
    frame: pd.DataFrame,
    formulas: Mapping[str, str],
    source: str,
    wanted: Iterable[str] | None = None,
) -> pd.DataFrame:
    """The frame with its derived columns worked out.

    `formulas` are by name, in the order that they are worked out, and find their columns in any
    spelling and unit. With `wanted`, only what those columns need is worked out. `source` is what
    to call the frame in messages.
    """
    needed = ingredients(formulas if wanted is None else wanted, formulas)
    for name in (name for name in formulas if name in needed):
        formula = parse(formulas[name])
        operands = align_columns(frame, formula.names, source)
        for column_name, column in operands.items():
            if not is_numeric(column) or column.dtype.kind == "M":
                raise BadInput(f"{source}, column {column_name!r}: {name!r} needs numbers in it.")
        values = {
            str(key): operand.to_numpy(float, na_value=np.nan) for key, operand in operands.items()
        }
        frame = frame.assign(**{name: formula.evaluate(values)})
    return frame
