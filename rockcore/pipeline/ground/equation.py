"""A version's equation: fitted again on its rows, since a blend may have given it no weight."""

import numpy as np
from scipy.special import stdtrit

from rockcore.columns.catalogue import meaning
from rockcore.common.arrays import Floats, Mask
from rockcore.common.errors import BadInput
from rockcore.ground.equation import (
    CONFIDENCE,
    OTHER,
    Entry,
    EquationResult,
    Estimate,
    RockEquation,
    RockFactor,
    Spread,
    Term,
    WeakBeds,
    formula_of,
)
from rockcore.learn import correlations
from rockcore.learn.problem import Regression
from rockcore.learn.recipe import Training
from rockcore.learn.splits import Split
from rockcore.models.regressors.correlations import site_factors
from rockcore.models.solvers.equation_fitting import FittedEquation, Rows, fit_equation
from rockcore.study.cross_validation import Fold, fit_block
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.study.snapshot import Snapshot
from rockcore.study.summary import RunSummary

_QUANTILE = (1 + CONFIDENCE) / 2
_LEAST_HOLES = 3


def equation_of(history: History, version: int | None = None) -> EquationResult:
    """Return the equation of a study's version: by default the champion, or else the latest."""
    event = history.shown(version)
    run = history.run_of(event)
    snapshot, study = run.snapshot, run.summary.study
    if not isinstance(snapshot.problem, Regression):
        raise BadInput(f"Study {history.name!r} predicts classes, which have no equation.")
    training, target = Fold.of(snapshot, Split("final"), study).training, snapshot.roles.target
    names, rows = training.features.measured_names, _rows(training)
    by, levels = _levels(training)
    fitted = fit_equation(rows)
    terms = _terms(fitted, names)
    is50 = correlations.point_load_input(target, names)
    scored = ["equation", *(["site_factor", "textbook_factor"] if is50 else [])]
    return EquationResult(
        study=history.name,
        version=event.number,
        target=target,
        unit=meaning(target).unit or "",
        form=fitted.equation.form if terms else "constant",
        formula=formula_of(target, "k", terms),
        is_product=fitted.equation.is_product,
        by=by,
        n=int(fitted.used.sum()),
        groups=len(np.unique(rows.groups[fitted.used])),
        terms=terms,
        rocks=_rocks(fitted, rows, levels, target, terms),
        factors=_factors(rows, names.index(is50), levels, is50, target) if is50 else [],
        rmse=_held_out_errors(run.summary, snapshot, study, scored),
        spread=_spread(fitted, rows),
        weak_beds=_weak_beds(training, len(levels)),
        simulated=event.simulated,
    )


def _rows(training: Training) -> Rows:
    units = correlations.units_of(training.features)
    measured = training.values[:, training.features.encoder.measured]
    numbers = np.where(np.isnan(measured), units.numbers(training.x), measured)
    return Rows(
        numbers, np.isnan(measured), units.indicators(training.x), training.y, training.groups
    )


def _levels(training: Training) -> tuple[str, list[str]]:
    """The text input that the equation has levels for, and their names, that of the rest last."""
    features = training.features
    if by := correlations.levels_by(features.inputs):
        of_input = features.encoder.level_columns == features.names.index(by)
        if names := [
            features.inputs.levels[by][int(at)] for at in features.encoder.level_numbers[of_input]
        ]:
            return by, [*names, OTHER]
    return "", ["all"]


def _members(rows: Rows) -> list[Mask]:
    """The rows of each rock type, and last all of them."""
    return [*(rows.rocks == 1).T, np.ones(len(rows.y), np.bool_)]


def _terms(fitted: FittedEquation, names: list[str]) -> list[Term]:
    equation, terms = fitted.equation, []
    for at, (column, slope) in enumerate(
        zip(equation.columns, equation.slopes.tolist(), strict=True)
    ):
        reach = float(stdtrit(fitted.degrees, _QUANTILE) * fitted.covariance[at + 1, at + 1] ** 0.5)
        limits = (None, None) if equation.form == "proportional" else (slope - reach, slope + reach)
        enters: Entry = "exponential" if equation.is_product else "linear"
        if equation.floors[at]:
            enters = "power"
        name = names[column]
        terms.append(Term(name, meaning(name).unit or "", enters, Estimate(slope, *limits)))
    return terms


def _level_variances(fitted: FittedEquation) -> tuple[Floats, Floats]:
    """Each rock's variance of its level, and the level's covariances with the slopes."""
    count, rocks = len(fitted.equation.slopes), len(fitted.equation.offsets)
    picks = np.zeros((rocks + 1, len(fitted.covariance)))
    picks[:, 0], picks[:-1, 1 + count :] = 1.0, np.eye(rocks)
    with_all = picks @ fitted.covariance
    variances = (with_all * picks).sum(axis=1)
    variances[-1] += fitted.new_rock_variance
    return variances, with_all[:, 1 : 1 + count]


def _rocks(
    fitted: FittedEquation, rows: Rows, levels: list[str], target: str, terms: list[Term]
) -> list[RockEquation]:
    equation, rocks = fitted.equation, []
    reaches = stdtrit(fitted.degrees, _QUANTILE) * _level_variances(fitted)[0] ** 0.5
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


def _spread(fitted: FittedEquation, rows: Rows) -> Spread:
    """Complete the square, so that a rock's variance is least at a centre of its own."""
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
        float(stdtrit(fitted.degrees, _QUANTILE)),
        least.tolist(),
        centres.tolist(),
        covariance.tolist(),
        fitted.smear,
        float(rows.y.min() / 2) if is_positive_sum else None,
    )


def _weak_beds(training: Training, rocks: int) -> WeakBeds | None:
    if not (ceiling := training.ceiling):
        return None
    ratio, lowest = (
        np.broadcast_to(limit, rocks).tolist() for limit in (ceiling.ratio, ceiling.lowest)
    )
    return WeakBeds(training.features.measured_names[ceiling.column], ratio, lowest, ceiling.least)


def _factors(
    rows: Rows, column: int, levels: list[str], is50: str, target: str
) -> list[RockFactor]:
    """The factors with no unit, and limits that allow for the pairs of one hole erring together."""
    pooled, by_rock = site_factors(rows, column)
    ratio, factors = correlations.unit_ratio(is50, target), []
    paired = ~rows.is_gap[:, column] & (rows.numbers[:, column] > 0) & (rows.y > 0)
    names = [*levels[:-1], "all"]
    for name, in_rock, factor in zip(
        names, _members(rows), [*by_rock.tolist(), pooled], strict=True
    ):
        pairs = rows.on(in_rock & paired)
        x, holes = pairs.numbers[:, column], len(np.unique(pairs.groups))
        estimate = Estimate(factor / ratio, None, None)
        if holes >= _LEAST_HOLES:
            pulls = np.bincount(pairs.groups, x * (pairs.y - factor * x))
            error = np.sqrt(pulls @ pulls * holes / (holes - 1)) / (x @ x)
            spread = float(np.exp(stdtrit(holes - 1, _QUANTILE) * error / factor))
            estimate = Estimate(factor / ratio, factor / ratio / spread, factor / ratio * spread)
        if len(x):
            factors.append(RockFactor(name, len(x), estimate))
    return factors


def _held_out_errors(
    summary: RunSummary, snapshot: Snapshot, study: Study, families: list[str]
) -> dict[str, float]:
    """The leaderboard's errors. A family that is not on it is scored now, on the same splits."""
    board = {row["family"]: row["rmse"] for row in summary.leaderboard}
    splits, problem = [Split("repeat", at) for at in range(study.repeats)], snapshot.problem
    for family in (name for name in families if name not in board):
        outcomes = fit_block(snapshot, study, family, splits)
        errors = [
            problem.error(
                problem.loss(snapshot.y[Fold.of(snapshot, split, study).held], outcome.held)
            )
            for split, outcome in zip(splits, outcomes, strict=True)
        ]
        board[family] = float(np.mean(errors))
    return {"champion": board["blend"], **{name: board[name] for name in [*families, "mean"]}}
