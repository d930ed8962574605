"""A version's equation: fitted again on its rows, since a blend may have given it no weight."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rockcore.analysis.design.effects import effect_warnings
from rockcore.analysis.site_law import LawOfRun, checked_limits
from rockcore.columns.catalogue import meaning
from rockcore.common.errors import BadInput
from rockcore.ground.equation import (
    OTHER,
    EquationResult,
    WeakBeds,
    formula_of,
)
from rockcore.ground.equation_statistics import (
    law_statistics,
    rock_equations,
    rock_factors,
    spread_of,
    terms_of,
)
from rockcore.ground.site_law import KUZ_RAM
from rockcore.learn import correlations
from rockcore.learn.problem import Regression
from rockcore.learn.recipe import Training
from rockcore.learn.splits import Split
from rockcore.models.solvers.equation_fitting import UnscaledRows, fit_equation
from rockcore.study.cross_validation import Fold, fit_block
from rockcore.study.history import History
from rockcore.study.runs import Run


def equation_of(
    history: History,
    version: int | None = None,
    limits: float | Sequence[float] | None = None,
    out: Path | None = None,
) -> EquationResult:
    """Return the equation of a study's version: by default the champion, or else the latest.

    Where its rows follow a law, that is the equation, and `limits` are for its table of charges.
    With `out`, it is also written as a workbook.
    """
    limits, event = checked_limits(limits), history.shown(version)
    run = history.run_of(event)
    if not isinstance(run.snapshot.problem, Regression):
        raise BadInput(f"Study {history.name!r} predicts classes, which have no equation.")
    training = Fold.of(run.snapshot, Split("final"), run.summary.study).training
    result = partial(
        EquationResult, history.name, event.number, run.summary.target, simulated=event.simulated
    )
    records = None
    if law := training.features.law:
        fitted = LawOfRun(law, run)
        equation, records = _site_law(result, fitted, limits), fitted.records
    elif limits:
        raise BadInput(
            f"Study {history.name!r} follows no law, so it has no table of charges for a limit. "
            "`solve` finds what meets one."
        )
    else:
        equation = _simplest(result, run, training)
    if out:
        from rockcore.ground.workbook import write_workbook  # openpyxl is slow to import

        write_workbook(equation, out, records)
    return equation


def _simplest(
    result: Callable[..., EquationResult], run: Run, training: Training
) -> EquationResult:
    """Fit the simplest equation that the rows support, and complete the `result` with it."""
    names, rows, target = training.features.measured_names, _rows(training), run.summary.target
    by, levels = _levels(training)
    fitted = fit_equation(rows, training.features.x_directions)
    terms = terms_of(fitted, names)
    scored, factors = ["equation"], []
    if is50 := correlations.point_load_input(target, names):
        scored += ["site_factor", "textbook_factor"]
        factors = rock_factors(
            rows, names.index(is50), levels, correlations.unit_ratio(is50, target)
        )
    return result(
        unit=meaning(target).unit or "",
        form=fitted.equation.form if terms else "constant",
        formula=formula_of(target, "k", terms),
        is_product=fitted.equation.is_product,
        by=by,
        n=int(fitted.used.sum()),
        groups=len(np.unique(rows.groups[fitted.used])),
        terms=terms,
        rocks=rock_equations(fitted, rows, levels, target, terms),
        factors=factors,
        rmse=_held_out_errors(run, scored),
        spread=spread_of(fitted, rows),
        weak_beds=_weak_beds(training, len(levels)),
        warnings=list(effect_warnings(run).values()),
    )


def _site_law(
    result: Callable[..., EquationResult], fitted: LawOfRun, limits: Sequence[float]
) -> EquationResult:
    """Complete the `result` with a law."""
    law, site = fitted.law, fitted.stated(limits)
    terms, whole_site, spread = law_statistics(law, site)
    rmse = _held_out_errors(fitted.run, [law.name])
    return result(
        unit=site.unit,
        form="Kuz-Ram" if law.name in KUZ_RAM else "site law",
        formula=whole_site.formula,
        is_product=not law.in_decibels,
        by="",
        n=law.rows,
        groups=fitted.groups,
        terms=terms,
        rocks=[whole_site],
        factors=[],
        rmse={"equation": rmse.pop(law.name), **rmse},
        spread=spread,
        weak_beds=None,
        warnings=fitted.warnings,
        law=site,
    )


def _rows(training: Training) -> UnscaledRows:
    """Return the training rows in their columns' own units, with gaps as the model fills them."""
    units = correlations.units_of(training.features)
    measured = training.values[:, training.features.encoder.measured]
    numbers = np.where(np.isnan(measured), units.numbers(training.x), measured)
    return UnscaledRows(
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


def _weak_beds(training: Training, rocks: int) -> WeakBeds | None:
    if not (ceiling := training.ceiling):
        return None
    ratio, lowest = (
        np.broadcast_to(limit, rocks).tolist() for limit in (ceiling.ratio, ceiling.lowest)
    )
    return WeakBeds(training.features.measured_names[ceiling.column], ratio, lowest, ceiling.least)


def _held_out_errors(run: Run, families: list[str]) -> dict[str, float]:
    """The leaderboard's errors. A family that is not on it is scored now, on the same splits."""
    snapshot, study = run.snapshot, run.summary.study
    board = {row["family"]: row["rmse"] for row in run.summary.leaderboard}
    splits, problem = [Split("repeat", at) for at in range(study.repeats)], snapshot.problem
    for family in (name for name in families if name not in board):
        outcomes = fit_block(snapshot, study, family, splits)
        errors = [
            problem.error(
                problem.loss(snapshot.y[Fold.of(snapshot, split, study).held_out], outcome.held_out)
            )
            for split, outcome in zip(splits, outcomes, strict=True)
        ]
        board[family] = float(np.mean(errors))
    return {"champion": board["blend"], **{name: board[name] for name in [*families, "mean"]}}
