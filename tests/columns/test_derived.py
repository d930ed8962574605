"""Derived columns are arithmetic, and nothing else."""

import math
import random
import re

import numpy as np
import pandas as pd
import pytest

from rockcore.columns.derived import check_formulas, parse, with_derived, with_exact_names
from rockcore.common.errors import BadInput

COLUMNS = {"a": np.array([1.5, -2.0, 0.0]), "wg,kg": np.array([4.0, 0.5, 3.0])}


def value_by_precedence(text, values):
    """A formula's value by recursive descent and Python's own floats. Any undefined step is NaN."""
    pattern = r"[0-9.]+(?:[eE][-+]?[0-9]+)?|`[^`]+`|\w+|\*\*|\S"
    tokens = re.findall(pattern, text)[::-1]
    tokens = [dict(zip("−×·÷", "-**/", strict=True)).get(token, token) for token in tokens]

    def take(*signs):
        return tokens.pop() if tokens and tokens[-1] in signs else None

    def finite(value):
        if not math.isfinite(value):
            raise ArithmeticError
        return value

    def total():
        value = product()
        while sign := take("+", "-"):
            value = finite(value + product() if sign == "+" else value - product())
        return value

    def product():
        value = power()
        while sign := take("*", "/"):
            value = finite(value * power() if sign == "*" else value / power())
        return value

    def power():
        if sign := take("+", "-"):
            return power() if sign == "+" else -power()
        if take("("):
            base, _ = total(), take(")")
        else:
            token = tokens.pop()
            base = finite(float(token)) if token[0] in "0123456789." else values[token.strip("`")]
        return math.pow(base, power()) if take("^", "**") else base

    try:
        return total()
    except (ArithmeticError, ValueError):
        return math.nan


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(["a", "`wg,kg`", "0", "1", str(rng.randint(1, 30) / 4)])
    left, right = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    return rng.choice(["{}", "({})", "-{}"]).format(f"{left} {rng.choice('+-*/^')} {right}")


def test_random_formulas_give_what_plain_arithmetic_does():
    rng, first_row = random.Random(0), {name: float(row[0]) for name, row in COLUMNS.items()}
    for _ in range(1000):
        text = f"{random_formula(rng, 3)} + 0 * a"
        expected = value_by_precedence(text, first_row)
        assert parse(text).evaluate(COLUMNS)[0] == pytest.approx(expected, nan_ok=True), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * a ^ 2", [5.5, 9, 1]),
        ("-a ** 2 - 1e1", [-12.25, -14, -10]),
        ("1 / (1 / a)", [1.5, -2, np.nan]),
        ("a ^ 0.5", [1.5**0.5, np.nan, 0]),
        ("(1 / a) ^ 0", [1, 1, np.nan]),
        ("6 − a × 4 ÷ 2", [3, 10, 6]),
        ("a + 9 ** 9 ** 9 ** 9", [np.nan] * 3),
    ],
)
def test_precedence_is_the_usual_and_what_is_not_finite_is_a_gap(text, expected):
    np.testing.assert_allclose(parse(text).evaluate(COLUMNS), expected)


@pytest.mark.parametrize(
    "text",
    [
        "open(a)", "a.real", "a[0]", "a if a else 1", "a # b", "a % 2", "a / / 2", "a < 1", "'a'",
        "a, a", "()", "", "1 + 2", "`a", "2a", "(" * 21 + "a" + ")" * 21, "-" * 201 + "a",
        "a" * 2001,
    ],
)  # fmt: skip
def test_anything_else_is_refused(text):
    with pytest.raises(BadInput):
        check_formulas({"x": text})


@pytest.mark.parametrize("sign", ["+", "^", "*-"])
def test_the_longest_formula_is_worked_out_however_long_its_columns_column_names(sign):
    formulas = {"x": sign.join(["length"] * (1 + 200 // len(sign)))}
    check_formulas(formulas)
    frame = pd.DataFrame({"L e n g t h (m)": [1.0]})
    worked = with_derived(frame, with_exact_names(formulas, frame), "f")
    assert worked["x"][0] == (201 if sign == "+" else 1)


def test_random_text_is_evaluated_or_refused_and_never_crashes():
    rng, pieces, evaluated = random.Random(1), [*"aa+-*/^()` .e12\n,_\0", "**", "`wg,kg`"], 0
    for _ in range(3000):
        try:
            formula = parse("".join(rng.choices(pieces, k=rng.randint(1, 9))))
        except BadInput:
            continue
        values = formula.evaluate(dict.fromkeys(formula.names, COLUMNS["a"]))
        evaluated += 1
        assert values.shape == (3,) and not np.isinf(values).any()
    assert evaluated > 100


def test_a_formula_keeps_the_units_that_it_started_with():
    formulas = with_exact_names({"half": "charge / 2", "again": "half"}, ["Charge (kg)"])
    worked = with_derived(pd.DataFrame({"charge [g]": [3000, None]}), formulas, "new.csv")
    np.testing.assert_equal(worked["again"].to_numpy(), [1.5, np.nan])


def test_a_bad_definition_is_named():
    with pytest.raises(BadInput, match="'a': It reads 'b', which is not defined above"):
        check_formulas({"a": "b + 1", "b": "a + 1"})
    with pytest.raises(BadInput, match=r"'x': There is no column 'anfoo'. Did you mean 'anfo'"):
        with_exact_names({"x": "anfoo * 2"}, ["anfo"])
    with pytest.raises(BadInput, match="column 'rock': 'x' needs numbers"):
        with_derived(pd.DataFrame({"rock": ["granite"]}), {"x": "rock * 2"}, "f")
