"""A version's equation: fitted again on its rows, since a blend may have given it no weight."""

import numpy as np

from rockcore.columns.catalogue import meaning
from rockcore.common.errors import BadInput
from rockcore.ground.equation import (
    OTHER,
    EquationResult,
    WeakBeds,
    formula_of,
)
from rockcore.ground.equation_statistics import rock_equations, rock_factors, spread_of, terms_of
from rockcore.learn import correlations
from rockcore.learn.problem import Regression
from rockcore.learn.recipe import Training
from rockcore.learn.splits import Split
from rockcore.models.solvers.equation_fitting import UnscaledRows, fit_equation
from rockcore.study.cross_validation import Fold, fit_block
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.study.snapshot import Snapshot
from rockcore.study.summary import RunSummary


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
    fitted = fit_equation(rows, training.features.x_directions)
    terms = terms_of(fitted, names)
    scored, factors = ["equation"], []
    if is50 := correlations.point_load_input(target, names):
        scored += ["site_factor", "textbook_factor"]
        factors = rock_factors(
            rows, names.index(is50), levels, correlations.unit_ratio(is50, target)
        )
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
        rocks=rock_equations(fitted, rows, levels, target, terms),
        factors=factors,
        rmse=_held_out_errors(run.summary, snapshot, study, scored),
        spread=spread_of(fitted, rows),
        weak_beds=_weak_beds(training, len(levels)),
        simulated=event.simulated,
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
                problem.loss(snapshot.y[Fold.of(snapshot, split, study).held_out], outcome.held_out)
            )
            for split, outcome in zip(splits, outcomes, strict=True)
        ]
        board[family] = float(np.mean(errors))
    return {"champion": board["blend"], **{name: board[name] for name in [*families, "mean"]}}
