"""What is kept of each split: its blend, its searches, and the scores of every family."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rockcore.analysis.sensitivity import probe_scores
from rockcore.common.arrays import Floats, Ints
from rockcore.common.packing import stored
from rockcore.common.schema import FOLDS
from rockcore.learn.bounds.distribution import PINBALL_LEVELS
from rockcore.learn.forecasting.free_inputs import FreeInputs
from rockcore.learn.forecasting.timeline import Forecast, Observations
from rockcore.learn.problem import Problem, mean_by, weighted_sum
from rockcore.learn.recipe import blend_and_calibrate
from rockcore.learn.splits import Split
from rockcore.study.cross_validation import Fold, Outcome
from rockcore.study.snapshot import Snapshot

BLEND = "blend"
CONFIDENCE = 0.9
CURVES = ("loss_curve", "validation_curve")
Outcomes = Mapping[Split, Mapping[str, Outcome]]
Rows = list[dict[str, Any]]


@stored
@dataclass(frozen=True)
class HeldOut:
    """What each leaderboard row predicted for some held-out rows, and the blend's bounds.

    For a number, `quantiles` has the blend's at `PINBALL_LEVELS`.
    """

    rows: Ints
    predicted: dict[str, Floats]
    bounds: np.ndarray
    quantiles: Floats | None = None

    def with_forecast(self, forecast: Forecast) -> "HeldOut":
        """Put a forecast of the snapshot's rows in the blend's place, and add its rules."""
        held_out = forecast.of_rows(self.rows)
        distribution = held_out.distribution
        return HeldOut(
            self.rows,
            self.predicted | held_out.rules | {BLEND: held_out.predicted},
            held_out.bounds,
            None if distribution is None else distribution.quantiles(PINBALL_LEVELS),
        )

    @classmethod
    def pooled(cls, splits: list["Scored"]) -> "HeldOut":
        """Join the held-out rows of several splits, end to end."""
        parts = [split.held_out for split in splits]
        predicted = {
            name: np.concatenate([part.predicted[name] for part in parts])
            for name in parts[0].predicted
        }
        rows, bounds = (
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.bounds for part in parts]),
        )
        quantiles = [part.quantiles for part in parts if part.quantiles is not None]
        return cls(
            rows,
            predicted,
            bounds,
            np.concatenate(quantiles) if len(quantiles) == len(parts) else None,
        )


@stored
@dataclass(frozen=True)
class FromInputs:
    """A split's predictions from the inputs alone: out-of-fold for the rows it trained on.

    `inputs` is what `free_inputs` reads of the same rows. See `Observations`.
    """

    rows: Ints
    predicted: Floats
    bounds: np.ndarray
    inputs: Floats | None = None
    free_inputs: FreeInputs | None = None
    follows_law: bool = False

    def as_observations(self, snapshot: Snapshot) -> Observations:
        """Lay them along a snapshot's timeline. Rows that the split leaves out are unmeasured."""
        place = np.full(len(snapshot.y), -1)
        place[self.rows] = np.arange(len(self.rows))
        y = np.where(place >= 0, snapshot.recorded, np.nan)
        inputs = None if self.inputs is None else self.inputs[place]
        answers = self.predicted[place], self.bounds[place], inputs
        return Observations(snapshot.timeline, y, *answers, follows_law=self.follows_law)


@stored
@dataclass(frozen=True)
class Scored:
    """All that is kept of a split. `tables` has its rows of the run's tables, by name.

    The splits ahead of the face and the final one of an ordered study keep `from_inputs`, since
    each is forecast only once those before it are.
    """

    kind: str
    number: int
    held_out: HeldOut
    weights: dict[str, float]
    tables: dict[str, Rows]
    from_inputs: FromInputs | None = None


def score_fold(fold: Fold, fits: Mapping[str, Outcome]) -> Scored:
    """Blend the families' predictions on a split as `assemble` would, and bound and score them."""
    split, problem = fold.split, fold.snapshot.problem
    parts = {
        part: np.array([getattr(outcome, part) for outcome in fits.values()])
        for part in ("out_of_fold", "held_out", "trained", "probed", "masked")
    }
    masked = parts["masked"] if parts["masked"].size else None
    weights, intervals = blend_and_calibrate(
        fold.training, list(fits), parts["out_of_fold"], masked
    )
    blended = {
        part: intervals.calibrated(weighted_sum(weights, rows)) for part, rows in parts.items()
    }
    blend = Outcome(**blended, trials=[], details={}, member=None)
    board = {**fits, BLEND: blend}
    predicted = {name: outcome.held_out for name, outcome in board.items()}
    tables = _repeat_rows(fold, board) | search_rows(split, fits) if split.kind == "repeat" else {}
    shares = dict(zip(fits, weights.tolist(), strict=True))
    bounds = intervals.around(blend.held_out, fold.held_out_x, CONFIDENCE, fold.held_out_unknown)
    quantiles = None
    if not fold.snapshot.roles.classes:
        found = intervals.distribution(blend.held_out, fold.held_out_x, fold.held_out_unknown)
        quantiles = found.quantiles(PINBALL_LEVELS)
    held_out = HeldOut(fold.held_out, predicted, bounds, quantiles)
    if not fold.snapshot.roles.ordering:
        return Scored(split.kind, split.number, held_out, shares, tables)

    free_inputs = FreeInputs.fit(fold.training.features, fold.training.x)
    from_inputs = FromInputs(
        np.concatenate([fold.trained, fold.held_out]),
        np.concatenate([blend.out_of_fold, blend.held_out]),
        np.concatenate([intervals.around_training(blend.out_of_fold, fold.training.x), bounds]),
        np.concatenate([free_inputs.read(x) for x in (fold.training.x, fold.held_out_x)]),
        free_inputs,
        follows_law=fold.training.features.law is not None,
    )
    if split.kind in ("ahead", "final"):
        return Scored(split.kind, split.number, held_out, shares, tables, from_inputs)
    observed = from_inputs.as_observations(fold.snapshot)
    forecaster = problem.fit_forecaster(observed.without(fold.held_out), rule="")
    forecast = forecaster.forecast(observed, CONFIDENCE)
    if tables:
        rules = forecast.of_rows(fold.trained[fold.scored]).rules
        tables["scores"] += [
            _training_scores(fold, name, predicted) for name, predicted in rules.items()
        ]
    return Scored(split.kind, split.number, held_out.with_forecast(forecast), shares, tables)


def _training_scores(fold: Fold, family: str, predicted: Floats) -> dict[str, Any]:
    scores = fold.snapshot.problem.metrics(fold.training.y[fold.scored], predicted)
    return {"family": family, "repeat": fold.split.number, "rows": "training", **scores}


def _repeat_rows(fold: Fold, board: Mapping[str, Outcome]) -> dict[str, Rows]:
    problem, held_out_y = fold.snapshot.problem, fold.snapshot.y[fold.held_out]
    scores: Rows = []
    sensitivity: Rows = []
    for name, outcome in board.items():
        place = {"family": name, "repeat": fold.split.number}
        scores.append(_training_scores(fold, name, outcome.trained))
        if name != "mean" and len(outcome.probed):
            sensitivity += [
                place | row
                for row in probe_scores(fold.probes, outcome.probed, held_out_y, problem)
            ]
    return {"scores": scores, "sensitivity": sensitivity}


def held_out_scores(repeats: list[Scored], y: Floats, problem: Problem) -> Rows:
    """Return a row of scores for each family and repeat.

    Five repeats in turn hold out every row once. A pooled metric, such as R², is of all five.
    """
    rows: Rows = []
    for start in range(0, len(repeats), FOLDS):
        five = HeldOut.pooled(repeats[start : start + FOLDS])
        for name, predicted in five.predicted.items():
            of_five = problem.metrics(y[five.rows], predicted)
            # Each fold's mean leans away from its held-out rows, which is no correlation.
            if name == "mean" and "squared_correlation" in of_five:
                of_five["squared_correlation"] = np.nan
            for repeat in repeats[start : start + FOLDS]:
                scores = problem.metrics(y[repeat.held_out.rows], repeat.held_out.predicted[name])
                scores |= {metric: of_five[metric] for metric in problem.pooled_metrics}
                rows.append({"family": name, "repeat": repeat.number, "rows": "held_out", **scores})
    return rows


def summarise_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Mean, standard deviation and median over the repeats, by family, rows and metric."""
    long = scores.drop(columns="repeat").melt(["family", "rows"], var_name="metric")
    grouped = long.groupby(["family", "rows", "metric"], sort=False)["value"]
    return grouped.agg(mean="mean", sd="std", median="median").reset_index()


def by_row(held_out: HeldOut, y: Floats, problem: Problem) -> pd.DataFrame:
    """Return each row's mean held-out predictions and bounds, and the blend's mean loss."""
    rows, mean = np.unique(held_out.rows), partial(mean_by, held_out.rows)
    columns = {
        **{
            f"by_{name}": problem.best_guess(mean(predicted))
            for name, predicted in held_out.predicted.items()
            if name != BLEND
        },
        **problem.columns(mean(held_out.predicted[BLEND]), mean(held_out.bounds)),
        "squared_error": mean(problem.loss(y[held_out.rows], held_out.predicted[BLEND])),
    }
    return pd.DataFrame(columns, rows).reindex(range(len(y)))


def search_rows(split: Split, fits: Mapping[str, Outcome]) -> dict[str, Rows]:
    """Return the rows of the tables `trials` and `settings` for each family's search on a split."""
    trials, chosen = [], []
    for name, outcome in fits.items():
        place = {"family": name} | ({"repeat": split.number} if split.kind == "repeat" else {})
        trials += [
            {**place, "trial": number, **_error_of(trial), "settings": _spelled(trial["settings"])}
            for number, trial in enumerate(outcome.trials)
        ]
        settings = {
            key: value for key, value in outcome.details.items() if key not in (*CURVES, "note")
        }
        chosen.append({**place, "settings": _spelled(settings)})
    return {"trials": trials, "settings": chosen}


def _error_of(trial: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in trial.items() if name != "settings"}


def _spelled(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in settings.items()
    )
