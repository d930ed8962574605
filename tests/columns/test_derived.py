"""Derived columns are arithmetic, and nothing else."""

import random

import numpy as np
import pandas as pd
import pytest

from rockcore.columns.derived import check_formulas, parse, with_derived, with_exact_names
from rockcore.errors import BadInput

COLUMNS = {"a": np.array([1.5, -2.0, 0.0]), "wg,kg": np.array([4.0, 0.5, 3.0])}


def random_formula(rng, depth):
    """A formula with every bracket written, and its value by Python's own floats."""
    if depth == 0 or rng.random() < 0.2:
        number = rng.randint(1, 30) / 4
        return rng.choice([("a", 1.5), ("`wg,kg`", 4.0), (str(number), number)])
    (left, a), (right, b) = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    sign = rng.choice("+-*/")
    value = {"+": a + b, "-": a - b, "*": a * b, "/": a / b if b else np.nan}[sign]
    return f"({left} {sign} {right})", value


def test_random_formulas_give_what_plain_arithmetic_does():
    rng = random.Random(0)
    for _ in range(200):
        text, value = random_formula(rng, 4)
        assert parse(f"{text} + 0 * a").evaluate(COLUMNS)[0] == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * a ^ 2", [5.5, 9, 1]),
        ("-a ** 2 - 1e1", [-12.25, -14, -10]),
        ("1 / (1 / a)", [1.5, -2, np.nan]),
        ("a ^ 0.5", [1.5**0.5, np.nan, 0]),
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
        parse(text)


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
