"""What an engineer would use without a model: the usual correlations for strength.

Each reads the inputs at the positions in its setting `columns`. `learn.correlations` finds them.
"""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.models.family import Job
from rockcore.models.predictors.formulas import Equation, Formula, RateLaw
from rockcore.models.regressors.equation import FormulaFamily
from rockcore.models.solvers.equation_fitting import UnscaledRows

TEXTBOOK_FACTOR = 24.0
_PRIOR_ROWS = 3.0  # a rock type's own factor counts against this many rows of the pooled one
_LEAST_IS50 = 1e-6
_EXPONENTS = (0.1, 0.2, 1 / 3, 0.5, 2 / 3, 1.0)


@dataclass(eq=False, repr=False)
class Correlation(FormulaFamily):
    """Base of the correlations.

    Parameters
    ----------
    columns : tuple of int
        The positions of its inputs among the numbers.
    ratio : float
        What turns the first input's unit into the target's.
    random_state : int, optional
        Unused, since nothing is drawn at random.
    """

    columns: tuple[int, ...] = ()
    ratio: float = 1.0
    random_state: int | None = None

    @classmethod
    def fit_formula(cls, rows: UnscaledRows, job: Job) -> Formula:
        if columns := list(job.settings["columns"]):
            rule = cls.fit_rule(rows, columns, job.settings["ratio"])
            if job.directions is None or _obeys(rule, job.directions[columns]):
                return rule
        # An input never varies, and so is not among the numbers, or the rule breaks its sign.
        none, offsets = np.empty(0), np.zeros(rows.rocks.shape[1])
        return Equation("constant", none.astype(np.int64), none, none, rows.y.mean(), offsets)

    @classmethod
    def fit_rule(cls, rows: UnscaledRows, columns: list[int], ratio: float) -> Formula:
        raise NotImplementedError


class TextbookFactor(Correlation):
    """UCS is 24 times Is50. Nothing is fitted."""

    @classmethod
    def fit_rule(cls, rows: UnscaledRows, columns: list[int], ratio: float) -> Formula:
        return _proportional(columns[0], TEXTBOOK_FACTOR * ratio, np.ones(rows.rocks.shape[1]))


class SiteFactor(Correlation):
    """UCS is a factor times Is50, with a factor fitted for each rock type."""

    @classmethod
    def fit_rule(cls, rows: UnscaledRows, columns: list[int], ratio: float) -> Formula:
        (column,) = columns
        pooled, by_rock = site_factors(rows, column)
        return _proportional(column, pooled, by_rock / pooled)


class RateFactor(Correlation):
    """Dynamic strength is the static strength times a factor that grows with the strain rate."""

    @classmethod
    def fit_rule(cls, rows: UnscaledRows, columns: list[int], ratio: float) -> Formula:
        measured = rows.measured(columns)
        rows = rows.on(measured) if measured.any() else rows
        static, rate = rows.numbers[:, columns].T
        laws = []
        for exponent in _EXPONENTS:
            design = np.column_stack([static, static * np.maximum(rate, 0.0) ** exponent])
            constant, factor = np.linalg.lstsq(design, rows.y)[0].tolist()
            laws.append(RateLaw(columns[0], columns[1], constant, factor, exponent))
        return min(laws, key=lambda law: np.square(law.predict(rows.numbers, rate) - rows.y).sum())


def site_factors(rows: UnscaledRows, column: int) -> tuple[float, Floats]:
    """Return the slope of the target on one input through the origin: pooled, and by rock type.

    Only measured values count. A rock's factor is drawn toward the pooled one, the more so the
    fewer its rows.
    """
    measured = ~rows.is_gap[:, column] & (rows.numbers[:, column] > 0) & (rows.y > 0)
    x, y, rocks = rows.numbers[measured, column], rows.y[measured], rows.rocks[measured] == 1
    if not len(x):
        return TEXTBOOK_FACTOR, np.full(rocks.shape[1], TEXTBOOK_FACTOR)
    pooled, counts = float(x @ y / (x @ x)), rocks.sum(axis=0)
    by_rock = np.divide(
        (x * y) @ rocks, (x * x) @ rocks, out=np.ones(len(counts)), where=counts > 0
    )
    return pooled, pooled * (by_rock / pooled) ** (counts / (counts + _PRIOR_ROWS))


def _obeys(rule: Formula, directions: Ints) -> bool:
    """Whether a rule keeps to its inputs' directions. A sound one rises with each of them."""
    is_sound = not isinstance(rule, RateLaw) or min(rule.constant, rule.factor) >= 0
    return not directions.any() or (is_sound and bool((directions >= 0).all()))


def _proportional(column: int, factor: float, rock_ratios: Floats) -> Equation:
    columns, floors = np.array([column]), np.array([_LEAST_IS50])
    level = float(np.log(factor))
    return Equation("proportional", columns, np.ones(1), floors, level, np.log(rock_ratios))
