"""The confidence limits of a fitted equation's coefficients, and the spread of a specimen.

`levels` always names the rock types that the equation has a level for, and last any other.
"""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import stdtrit

from rockcore.columns.catalogue import meaning
from rockcore.common.arrays import Floats, Mask
from rockcore.ground.equation import (
    Entry,
    Estimate,
    RockEquation,
    RockFactor,
    Spread,
    Term,
    formula_of,
)
from rockcore.ground.site_law import KUZ_RAM, SiteLaw
from rockcore.models.predictors.laws import Law
from rockcore.models.regressors.correlations import site_factors
from rockcore.models.solvers.equation_fitting import FittedEquation, UnscaledRows

_CONFIDENCE = 0.9
_LEAST_HOLES = 3


def terms_of(fitted: FittedEquation, names: list[str]) -> list[Term]:
    """Return each input that the equation uses, given the names of all the numeric ones."""
    equation, terms = fitted.equation, []
    for at, slope in enumerate(equation.slopes.tolist()):
        reach = float(_t(fitted.degrees) * fitted.covariance[at + 1, at + 1] ** 0.5)
        limits = (None, None) if equation.form == "proportional" else (slope - reach, slope + reach)
        enters: Entry = "exponential" if equation.is_product else "linear"
        if equation.floors[at]:
            enters = "power"
        name = names[equation.columns[at]]
        terms.append(Term(name, meaning(name).unit or "", enters, Estimate(slope, *limits)))
    return terms


def rock_equations(
    fitted: FittedEquation, rows: UnscaledRows, levels: list[str], target: str, terms: list[Term]
) -> list[RockEquation]:
    """Return each rock type's coefficient with its limits, its formula and its range."""
    equation, rocks = fitted.equation, []
    reaches = _t(fitted.degrees) * _level_variances(fitted)[0] ** 0.5
    sums = equation.level + np.append(equation.offsets, 0.0)
    for name, in_rock, level, reach in zip(levels, _members(rows), sums, reaches, strict=True):
        values = level + np.array([0.0, -reach, reach])
        coefficient = Estimate(*(np.exp(values) if equation.is_product else values).tolist())
        inputs = rows.numbers[in_rock & fitted.used][:, equation.columns]
        ranges = {
            term.input: (float(column.min()), float(column.max()))
            for term, column in zip(terms, inputs.T, strict=True)
            if len(column)
        }
        formula = formula_of(target, f"{coefficient.value:.4g}", terms)
        rocks.append(RockEquation(name, len(inputs), formula, coefficient, ranges))
    return rocks


def spread_of(fitted: FittedEquation, rows: UnscaledRows) -> Spread:
    """Return what gives a specimen's interval.

    The square is completed, so that each rock's variance is least at a centre of its own.
    """
    equation, count = fitted.equation, len(fitted.equation.slopes)
    variances, with_slopes = _level_variances(fitted)
    covariance = fitted.covariance[1 : 1 + count, 1 : 1 + count]
    centres = np.zeros_like(with_slopes)
    if equation.form == "proportional":
        covariance = np.zeros_like(covariance)
    elif count:
        sizes = np.diag(covariance) ** 0.5 + 1e-300  # slopes differ in size as their units do
        correlation = covariance / sizes / sizes[:, None]
        centres = -(with_slopes / sizes) @ np.linalg.pinv(correlation) / sizes
    least = np.maximum(variances + (centres * with_slopes).sum(axis=1), 0.0) + fitted.scatter**2
    is_positive_sum = not equation.is_product and rows.y.min() >= 0
    return Spread(
        _t(fitted.degrees),
        least.tolist(),
        centres.tolist(),
        covariance.tolist(),
        fitted.smear,
        float(rows.y.min() / 2) if is_positive_sum else None,
    )


def rock_factors(
    rows: UnscaledRows, column: int, levels: list[str], unit_ratio: float
) -> list[RockFactor]:
    """Return each rock's plain factor on the Is50 in `column`, and last that of all rocks.

    `unit_ratio` turns Is50's unit into the target's, so that the factors have none. Their limits
    allow for the pairs of one hole erring together.
    """
    pooled, by_rock = site_factors(rows, column)
    paired = ~rows.is_gap[:, column] & (rows.numbers[:, column] > 0) & (rows.y > 0)
    names, slopes, factors = [*levels[:-1], "all"], [*by_rock.tolist(), pooled], []
    for name, in_rock, slope in zip(names, _members(rows), slopes, strict=True):
        pairs, factor = rows.on(in_rock & paired), slope / unit_ratio
        x, holes = pairs.numbers[:, column], len(np.unique(pairs.groups))
        estimate = Estimate(factor, None, None)
        if holes >= _LEAST_HOLES:
            pulls = np.bincount(pairs.groups, x * (pairs.y - slope * x))
            error = np.sqrt(pulls @ pulls * holes / (holes - 1)) / (x @ x)
            spread = float(np.exp(_t(holes - 1) * error / slope))
            estimate = Estimate(factor, factor / spread, factor * spread)
        if len(x):
            factors.append(RockFactor(name, len(x), estimate))
    return factors


def law_statistics(law: Law, site: SiteLaw) -> tuple[list[Term], RockEquation, Spread]:
    """Return a law as any other equation is given, so that its upper limit is its 95% line."""
    t, count = _t(law.degrees), len(law.inputs)
    level, *exponents = np.r_[law.level, law.exponents][:, None] + t * np.sqrt(
        law.covariance.diagonal()
    )[:, None] * [0, -1, 1]
    # A power of a pressure is twenty times as many decibels for each decade.
    times, enters = (20, "log10") if law.in_decibels else (1, "power")
    terms = [
        Term(name, meaning(name).unit or "", cast(Entry, enters), Estimate(*(times * own).tolist()))
        for name, own in zip(law.inputs, exponents, strict=True)
    ]
    if law.name == KUZ_RAM[0]:  # its exponents are not fitted
        terms = [
            replace(term, coefficient=Estimate(term.coefficient.value, None, None))
            for term in terms
        ]
    k = Estimate(*law.from_log(level).tolist())
    margin = site.k_95 - site.k if law.in_decibels else float(np.log(site.k_95 / site.k))
    none = np.zeros((count, count)).tolist()
    spread = Spread(t, [(margin / t) ** 2], none[:1], none, 0.0, None)
    return terms, RockEquation("all", law.rows, site.formula(site.k), k, site.ranges), spread


def _t(degrees: float) -> float:
    return float(stdtrit(degrees, (1 + _CONFIDENCE) / 2))


def _members(rows: UnscaledRows) -> list[Mask]:
    """The rows of each rock type, and last all of them."""
    return [*(rows.rocks == 1).T, np.ones(len(rows.y), np.bool_)]


def _level_variances(fitted: FittedEquation) -> tuple[Floats, Floats]:
    """Each rock's variance of its level, and the level's covariances with the slopes."""
    count, rocks = len(fitted.equation.slopes), len(fitted.equation.offsets)
    picks = np.zeros((rocks + 1, len(fitted.covariance)))
    picks[:, 0], picks[:-1, 1 + count :] = 1.0, np.eye(rocks)
    with_all = picks @ fitted.covariance
    variances = (with_all * picks).sum(axis=1)
    variances[-1] += fitted.new_rock_variance
    return variances, with_all[:, 1 : 1 + count]
