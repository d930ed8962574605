"""Choose and fit the simplest readable equation that some rows support.

Each rock type has a level of its own, as a random effect: the fewer its rows, the more it is drawn
toward the level of all rocks. Forms and terms are compared by the Bayesian information criterion,
which is a likelihood of the target itself, so that sums and products compete on equal terms.
"""

from dataclasses import dataclass, replace

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.sample_size import design_effect, effective_rows
from rockcore.models.predictors.formulas import Equation

MOST_TERMS = 3
_MOST_CANDIDATES, _MOST_ROWS = 24, 10_000
# An equation is fitted only on rows that have all its inputs, so it must keep enough of them.
_LEAST_ROWS, _LEAST_SHARE = 8, 0.25
_LEAST_POSITIVE_SHARE = 0.95  # a few zeros do not rule out a power of an input
# How many rows of its own a rock needs for them to count as much as the pooled level.
_PRIOR_ROWS = np.array([1e9, 100, 30, 10, 5, 2, 1, 0.3, 0.1, 0.01])
_EXPONENTIAL_PENALTY = 2.0  # a power law is the more usual, so it wins a near tie
_TINY = 1e-12


@dataclass(frozen=True)
class UnscaledRows:
    """Training rows in the columns' own units.

    Attributes
    ----------
    numbers, is_gap
        The numeric inputs with their gaps imputed, and where those were.
    rocks
        An indicator for each rock type. A row of no known type has no 1.
    """

    numbers: Floats
    is_gap: Mask
    rocks: Floats
    y: Floats
    groups: Ints

    def measured(self, columns: list[int]) -> Mask:
        """Return the rows that have no gap in some inputs."""
        return self.is_gap[:, columns].sum(axis=1) == 0

    def on(self, rows: Mask | Ints | slice) -> "UnscaledRows":
        return UnscaledRows(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True)
class FittedEquation:
    """An equation, and how sure it is.

    Attributes
    ----------
    used
        The rows that it was fitted on.
    scatter
        The standard deviation of a row about it: of logarithms, if it is a product.
    smear
        What a product's level holds above that of the median, so that it predicts the mean.
    covariance
        Of the level, the slopes and the rocks' offsets, in that order. It allows for rows of one
        group erring together.
    new_rock_variance
        What is added to the level's variance for a rock type that has no rows.
    degrees
        Of freedom, for Student's t.
    """

    equation: Equation
    used: Mask
    scatter: float
    smear: float
    covariance: Floats
    new_rock_variance: float
    degrees: float


@dataclass(frozen=True)
class _Choice:
    score: float
    form: str
    columns: list[int]
    logged: list[bool]
    prior_rows: float


def fit_equation(rows: UnscaledRows, directions: Ints | None = None) -> FittedEquation:
    """Fit the best equation in which no input's slope opposes its direction, of 1, -1 or 0."""
    candidates = _candidates(rows)
    while True:
        fitted = _fit_among(rows, candidates)
        columns, slopes = fitted.equation.columns, fitted.equation.slopes
        if directions is None or not (is_wrong := slopes * directions[columns] < 0).any():
            return fitted
        candidates = np.setdiff1d(candidates, columns[is_wrong])


def _fit_among(rows: UnscaledRows, candidates: Ints) -> FittedEquation:
    """Choose the inputs on all rows, and then the form on those where they were measured."""
    choice = _choose(rows, candidates)
    used = rows.measured(choice.columns)
    if not used.all():
        choice = _choose(rows.on(used), np.array(choice.columns))
        used = rows.measured(choice.columns)
    logged = np.array(choice.columns, np.int64)[choice.logged]
    used &= (rows.numbers[:, logged] > 0).all(axis=1)
    return _fit(rows, used, choice)


def _candidates(rows: UnscaledRows) -> Ints:
    """The inputs worth trying: of very many, those most correlated with the target."""
    columns = np.arange(rows.numbers.shape[1])
    if len(columns) <= _MOST_CANDIDATES:
        return columns
    rows = rows.on(slice(None, None, -(-len(rows.y) // _MOST_ROWS)))
    centred = rows.numbers - rows.numbers.mean(axis=0)
    strength = np.abs(rows.y @ centred) / (centred.std(axis=0) + _TINY)
    return np.sort(np.argsort(-strength, kind="stable")[:_MOST_CANDIDATES])


def _choose(rows: UnscaledRows, columns: Ints) -> _Choice:
    """Add terms one at a time to a sum and to a product, and return the best form met."""
    rows = rows.on(slice(None, None, -(-len(rows.y) // _MOST_ROWS)))
    count, numbers, y = len(rows.y), rows.numbers[:, columns], rows.y
    measured, is_positive = ~rows.is_gap[:, columns], y.min() > 0
    positive = numbers > 0
    has_power = (positive & measured).sum(axis=0) >= _LEAST_POSITIVE_SHARE * measured.sum(axis=0)
    has_power &= (positive & measured).any(axis=0)
    least = np.where(positive & measured, numbers, np.inf).min(axis=0)[has_power]
    log_y = np.log(y) if is_positive else y
    table = np.column_stack([numbers, np.log(np.maximum(numbers[:, has_power], least)), y, log_y])
    input_of = np.concatenate([np.arange(len(columns)), np.flatnonzero(has_power)])
    is_log = np.arange(len(input_of)) >= len(columns)
    products, rock_penalty = _cross_products(table, rows.rocks)

    worth = effective_rows(rows.groups)
    term_penalty = max(np.log(worth), 2.0)

    def scores(squares: Floats, terms: int, is_product: bool) -> Floats:
        """For residual sums of squares as priors × candidates."""
        target = -1 if is_product else -2
        variance = np.maximum(squares, _TINY * (products[0, target, target] + _TINY)) / count
        fit = worth * (np.log(variance) + (2 * log_y.mean() if is_product else 0.0))
        return fit + rock_penalty[:, None] * worth / count + terms * term_penalty

    def best_of(found: Floats, form: str, terms: list[int]) -> _Choice:
        chosen = columns[input_of[terms]].tolist(), is_log[terms].tolist()
        return _Choice(float(found.min()), form, *chosen, float(_PRIOR_ROWS[found.argmin()]))

    least_rows = max(_LEAST_ROWS, _LEAST_SHARE * count)
    choices = [best_of(scores(products[:, -2, -2:-1], 0, False), "constant", [])]
    if is_positive:
        choices.append(best_of(scores(products[:, -1, -1:], 0, True), "exponential", []))
        for term in np.flatnonzero(
            is_log & (measured.sum(axis=0) >= least_rows)[input_of]
        ).tolist():
            squares = products[:, -1, -1] - 2 * products[:, term, -1] + products[:, term, term]
            # Which input it is counts for less than a coefficient does.
            choices.append(best_of(scores(squares[:, None], 0, True) + 1, "proportional", [term]))
    for is_product in (False, True) if is_positive else (False,):
        target, left, complete = (-1 if is_product else -2), products, np.ones(count, np.bool_)
        terms: list[int] = []
        open_ = np.ones(len(is_log), np.bool_) if is_product else ~is_log
        penalty = np.where(is_log, 0.0, _EXPONENTIAL_PENALTY if is_product else 0.0)
        for _ in range(MOST_TERMS):
            spread = np.diagonal(left, axis1=1, axis2=2)[:, :-2]
            open_ &= (spread > 1e-8 * np.diagonal(products[0])[:-2] + _TINY**2).all(axis=0)
            open_ &= (measured[complete].sum(axis=0) >= least_rows)[input_of]
            if not len(tried := np.flatnonzero(open_)):
                break
            explained = left[:, tried, target] ** 2 / spread[:, tried]
            found = scores(left[:, target, target, None] - explained, len(terms) + 1, is_product)
            found += penalty[tried] + penalty[terms].sum()
            best = found.min(axis=0).argmin()
            terms.append(term := int(tried[best]))
            form = "power law" if is_log[terms].any() else "exponential"
            choices.append(best_of(found[:, best], form if is_product else "linear", terms))
            left = _without(left, term)
            open_ &= input_of != input_of[term]
            complete = complete & measured[:, input_of[term]]
    return min(choices, key=lambda choice: choice.score)


def _cross_products(table: Floats, rocks: Floats) -> tuple[Floats, Floats]:
    """For each prior, the columns' cross products net of the levels, and the levels' penalty."""
    table = np.column_stack([np.ones(len(table)), table - table.mean(axis=0)])
    priors = _PRIOR_ROWS if rocks.shape[1] else _PRIOR_ROWS[:1]
    sums, counts = rocks.T @ table, rocks.sum(axis=0)
    products = table.T @ table - (sums.T / (counts + priors[:, None])[:, None]) @ sums
    penalty = np.log1p(counts / priors[:, None]).sum(axis=1) + np.log(
        products[:, 0, 0] / len(table)
    )
    return _without(products, 0)[:, 1:, 1:], penalty


def _without(products: Floats, column: int) -> Floats:
    """The cross products of what is left after regressing every column on one."""
    pivot = products[:, :, column]
    return products - pivot[:, :, None] * (pivot / pivot[:, column, None])[:, None, :]


def _fit(rows: UnscaledRows, used: Mask, choice: _Choice) -> FittedEquation:
    rows, columns = rows.on(used), np.array(choice.columns, np.int64)
    floors = np.where(choice.logged, rows.numbers[:, columns].min(axis=0) / 10, 0.0)
    equation = Equation(choice.form, columns, np.ones(len(columns)), floors, 0.0, np.empty(0))
    terms = equation.terms(rows.numbers)
    target = np.log(rows.y) if equation.is_product else rows.y
    is_free = choice.form != "proportional"
    if not is_free:
        target, terms = target - terms[:, 0], np.zeros_like(terms)

    centre, spread = terms.mean(axis=0), terms.std(axis=0) + (not is_free) + _TINY
    design = np.column_stack([np.ones(len(target)), (terms - centre) / spread, rows.rocks])
    slopes = slice(1, 1 + len(columns))
    penalty = np.full(design.shape[1], choice.prior_rows)
    penalty[0], penalty[slopes] = 0.0, _TINY if is_free else 1 / _TINY
    gram = design.T @ design
    inverse = np.linalg.inv(gram + np.diag(penalty))
    weights = inverse @ (design.T @ target)
    residuals = target - design @ weights
    degrees = max(len(target) - float(np.sum(inverse * gram)), 1.0)
    variance = float(residuals @ residuals) / degrees
    inflation = design_effect(residuals, rows.groups)

    unscale = np.eye(len(weights))
    unscale[slopes, slopes], unscale[0, slopes] = np.diag(1 / spread), -centre / spread
    weights = unscale @ weights
    # The exponential of a mean logarithm is the median. This makes it the mean.
    smear = np.log(np.exp(residuals).mean()) if equation.is_product else 0.0
    return FittedEquation(
        replace(
            equation,
            slopes=weights[slopes] if is_free else equation.slopes,
            level=float(weights[0] + smear),
            offsets=weights[slopes.stop :],
        ),
        used,
        variance**0.5,
        float(smear),
        variance * inflation * unscale @ inverse @ unscale.T,
        variance / choice.prior_rows,
        max(degrees / inflation, 1.0),
    )
