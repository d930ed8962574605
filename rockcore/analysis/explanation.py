"""What a run's rows look like, and what its model makes of each input."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rockcore.analysis import describe, sensitivity
from rockcore.columns.censoring import censoring_of
from rockcore.common.arrays import Floats
from rockcore.common.formatting import listed
from rockcore.learn.censored import impute_censored
from rockcore.learn.features import Features
from rockcore.learn.model import Model
from rockcore.learn.signs import contradictions
from rockcore.models.scaling import Scaler
from rockcore.study.known_rounds import KnownRounds
from rockcore.study.snapshot import LABEL, Snapshot
from rockcore.study.summary import Results

_FEW_GROUPS = 20
_SHAPLEY_PREDICTIONS = 60_000
_SHAPLEY_ROWS, _BACKGROUND_ROWS, _CURVE_ROWS, _MOST_CURVES = (20, 150), 8, 40, 12


def explain(snapshot: Snapshot, model: Model, seed: int) -> Results:
    """Describe a run's rows, and find what its model makes of each input."""
    features = model.features
    values = features.read(snapshot.rows)
    rng = np.random.default_rng(seed)

    def predict(altered: Floats) -> Floats:
        return model.predict_encoded(features.encoder.encode(altered))

    shapley = _shapley_table(snapshot, features, values, predict, rng, seed)
    importance = _importance(shapley, snapshot.roles.collinear)
    names = importance.loc[~importance["is_set"], "input"][:_MOST_CURVES].tolist()
    sample = values[rng.permutation(len(values))[:_CURVE_ROWS]]
    response = pd.concat(_response_curves(model, names, values, sample, predict), ignore_index=True)
    described, leaks = _describe(snapshot)
    if features.law:  # its inputs may well explain the target, and so may a scaled distance
        leaks = [
            name for name in leaks if name in {*features.measured_names} - {*features.law.inputs}
        ]
    tables = {**described, "shapley": shapley, "importance": importance, "response": response}
    # A number's prediction has one part, which needs no name.
    for name in ("shapley", "response") if len(model.problem.outputs) == 1 else ():
        tables[name] = tables[name].drop(columns="class")
    cautions = [*contradictions(features.signs, snapshot.roles.target), *_cautions(snapshot, leaks)]
    return Results({"likely_leaks": leaks, "cautions": cautions}, tables)


def _describe(snapshot: Snapshot) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables of statistics, and the inputs that give the target away."""
    roles = snapshot.roles
    numbers = describe.numeric_part(snapshot.rows[[*roles.inputs, roles.target]])
    if roles.target in numbers:
        with_target = numbers.corr()[roles.target]
        leaks = describe.likely_leaks(numbers, roles.target)
    else:
        with_target = describe.correlation_ratios(numbers, snapshot.y)
        leaks = describe.class_leaks(snapshot.rows[roles.inputs], snapshot.y)
    tables = {
        "describe": describe.describe(numbers, with_target),
        # The row names go in a first column with an empty name, which no input can have.
        "pearson": numbers.corr().reset_index(names=""),
        "kendall": describe.kendall(numbers, with_target).reset_index(names=""),
    }
    return tables, leaks


def _shapley_table(
    snapshot: Snapshot,
    features: Features,
    values: Floats,
    predict: sensitivity.Predict,
    rng: np.random.Generator,
    seed: int,
) -> pd.DataFrame:
    """A row for each sampled row of the snapshot, input, and part of the prediction."""
    count, outputs = len(features.names), snapshot.problem.outputs
    a_row = _BACKGROUND_ROWS * (2**count if count <= sensitivity.MOST_EXACT_INPUTS else 2 * count)
    rows = rng.permutation(len(values))[: np.clip(_SHAPLEY_PREDICTIONS // a_row, *_SHAPLEY_ROWS)]
    # Spread over the target's range, so that a few rows stand for all.
    spread = ((np.arange(_BACKGROUND_ROWS) + 0.5) / _BACKGROUND_ROWS * len(values)).astype(int)
    background = values[np.argsort(snapshot.y, kind="stable")[spread]]
    return pd.DataFrame(
        {
            "label": np.repeat(snapshot.rows[LABEL].iloc[rows].to_numpy(), count * len(outputs)),
            "input": np.tile(np.repeat(features.names, len(outputs)), len(rows)),
            "class": np.tile(outputs, len(rows) * count),
            "value": np.repeat(values[rows].ravel(), len(outputs)),
            "shapley": sensitivity.shapley(predict, values[rows], background, seed).ravel(),
        }
    )


def _importance(shapley: pd.DataFrame, collinear: list[list[str]]) -> pd.DataFrame:
    """The mean size of each input's Shapley values, and then of each collinear set's sum."""
    by_input = shapley.groupby("input", sort=False)["shapley"]
    shares = pd.DataFrame({name: of_input.to_numpy() for name, of_input in by_input})
    alone = shares.abs().mean().sort_values(ascending=False, kind="stable")
    together = {" + ".join(names): shares[names].sum(axis=1).abs().mean() for names in collinear}
    ranking = pd.concat([alone, pd.Series(together, dtype=float)]).rename_axis("input")
    return ranking.reset_index(name="mean_abs_shapley").assign(
        share_pct=100 * ranking.to_numpy() / (alone.sum() or np.nan),
        is_set=ranking.index.isin(together),
    )


def _response_curves(
    model: Model, names: list[str], values: Floats, sample: Floats, predict: sensitivity.Predict
) -> Iterator[pd.DataFrame]:
    features, outputs = model.features, model.problem.outputs
    for name in names:
        column, levels = features.names.index(name), features.inputs.levels.get(name, [])[:12]
        if levels:
            points = np.arange(len(levels), dtype=float)
        elif not len(points := sensitivity.curve_points(values[:, column])):
            continue
        yield sensitivity.response_curve(predict, sample, column, points).assign(
            input=name,
            level=np.repeat(levels, len(outputs)) if levels else "",
            **{"class": np.tile(outputs, len(points))},
        )


def _cautions(snapshot: Snapshot, leaks: list[str]) -> list[str]:
    roles, groups = snapshot.roles, snapshot.groups.max() + 1
    cautions = ["The data are simulated."] if roles.simulated else []
    if groups < _FEW_GROUPS:
        cautions.append(f"With only {groups} groups, the scores and intervals are approximate.")
    cautions += [
        f"{name} alone nearly reproduces the target, which is likely a leak. If it is not known "
        "beforehand, leave it out with --ignore."
        for name in leaks
    ]
    if sets := [listed(names, 4) for names in roles.collinear]:
        more = f"; and {len(sets) - 2} more sets" if len(sets) > 2 else ""
        cautions.append(
            "These inputs are nearly collinear, so trust their joint rank and not the order "
            f"among them: {'; '.join(sets[:2])}{more}."
        )
    return cautions


def validate(
    model: Model,
    members: dict[str, Floats],
    rows: pd.DataFrame,
    target: str,
    known: KnownRounds | None = None,
) -> Results:
    """Score the version, and each family's predictions in `members`, on a separate file.

    In an ordered study the version also uses the `known` rounds, and the file's earlier ones.
    """
    problem = model.problem
    y, (blend, bounds) = problem.read(rows[target]), model.predict_with_bounds(rows)
    if known:
        blend, bounds = known.forecast(rows, y, rows, 0.9).forecast[:2]
    assessed = model.assess(rows).assign(**problem.columns(blend, bounds))
    predicted = {"blend": blend, **members}
    limits, sides = censoring_of(rows, target)
    y = recorded = np.where(sides == 0, y, limits)
    if sides.any():  # a small file can fit no more than a line through the predictions
        x = predicted["blend"][:, None]
        y = impute_censored(Scaler.fit(x).apply(x), recorded, sides, seed=0)
    scores = pd.DataFrame(
        [{"family": name, **problem.metrics(y, values)} for name, values in predicted.items()]
    )
    summary = {
        "rows": len(y),
        **problem.metrics(y, predicted["blend"]),
        "coverage": float(problem.covered(y, bounds).mean()),
        "out_of_domain": int((~assessed["in_domain"]).sum()),
    }
    by_family = {f"by_{name}": problem.best_guess(values) for name, values in members.items()}
    tables = {
        "validation": scores,
        "validation_predictions": assessed.assign(measured=problem.shown(recorded), **by_family),
    }
    return Results({"validation": summary}, tables)
