"""Each split's blend, and the scores of every family over the splits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rockcore.analysis import metrics, rate_factor
from rockcore.arrays import Floats
from rockcore.learn.blend import blend_weights
from rockcore.learn.calibration import calibrate
from rockcore.learn.splits import FOLDS, Split
from rockcore.study.definition import Study
from rockcore.study.protocol import Fold, Outcome
from rockcore.study.snapshot import Snapshot

BLEND = "blend"
CONFIDENCE = 0.9
Outcomes = Mapping[Split, Mapping[str, Outcome]]


@dataclass(frozen=True)
class Blended:
    """A split with the outcome of each leaderboard row, and the blend's held-out intervals."""

    fold: Fold
    outcomes: dict[str, Outcome]
    weights: dict[str, float]
    bounds: Floats


def blend_splits(snapshot: Snapshot, study: Study, outcomes: Outcomes) -> Iterator[Blended]:
    """The recipe's last step, as `assemble` takes it, on predictions in place of members."""
    columns = study.rate_factor and rate_factor.find_columns(snapshot, study.rate_factor)
    for split, of_families in outcomes.items():
        if split.kind == "final":
            continue
        fold = Fold.of(snapshot, split, study)
        training = fold.training
        parts = {
            part: np.array([getattr(outcome, part) for outcome in of_families.values()])
            for part in ("out_of_fold", "held", "trained", "probed")
        }
        weights = blend_weights(parts["out_of_fold"], training.y)
        blend = Outcome(**{part: weights @ rows for part, rows in parts.items()}, trials=[], details={}, member=None)
        intervals = calibrate(training.x, training.y, blend.out_of_fold, training.groups, training.seed)
        rows = {**of_families, BLEND: blend}
        if columns:
            baseline = rate_factor.predict_by_rate_factor(snapshot, columns, fold.trained)
            trained = baseline[fold.trained][fold.scored]
            rows[rate_factor.NAME] = replace(blend, held=baseline[fold.held], trained=trained, probed=np.empty(0))
        bounds = intervals.around(blend.held, fold.held_x, CONFIDENCE)
        yield Blended(fold, rows, dict(zip(of_families, weights.tolist(), strict=True)), bounds)


@dataclass(frozen=True)
class HeldOut:
    """What a split predicted for its held-out rows."""

    split: Split
    rows: np.ndarray
    predicted: dict[str, Floats]
    bounds: Floats

    @classmethod
    def of(cls, blended: Blended) -> "HeldOut":
        predicted = {name: outcome.held for name, outcome in blended.outcomes.items()}
        return cls(blended.fold.split, blended.fold.held, predicted, blended.bounds)

    @classmethod
    def pooled(cls, parts: list["HeldOut"]) -> "HeldOut":
        predicted = {name: np.concatenate([part.predicted[name] for part in parts]) for name in parts[0].predicted}
        rows, bounds = np.concatenate([part.rows for part in parts]), np.concatenate([part.bounds for part in parts])
        return cls(parts[0].split, rows, predicted, bounds)


def training_scores(blended: Blended) -> list[dict[str, object]]:
    fold = blended.fold
    y = fold.training.y[fold.scored]
    return [
        {"family": name, "repeat": fold.split.number, "rows": "training", **metrics.measure(y, outcome.trained)}
        for name, outcome in blended.outcomes.items()
    ]


def held_out_scores(repeats: list[HeldOut], y: Floats) -> list[dict[str, object]]:
    """A row for each family and repeat. R² and r² are those of the repeat's round of five."""
    rows: list[dict[str, object]] = []
    for start in range(0, len(repeats), FOLDS):
        round_ = HeldOut.pooled(repeats[start : start + FOLDS])
        for name, predicted in round_.predicted.items():
            of_round = metrics.measure(y[round_.rows], predicted)
            for repeat in repeats[start : start + FOLDS]:
                scores = metrics.measure(y[repeat.rows], repeat.predicted[name])
                scores |= {metric: of_round[metric] for metric in metrics.POOLED}
                rows.append({"family": name, "repeat": repeat.split.number, "rows": "held_out", **scores})
    return rows


def summarise_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Mean, standard deviation and median over the repeats, by family, rows and metric."""
    long = scores.drop(columns="repeat").melt(["family", "rows"], var_name="metric")
    grouped = long.groupby(["family", "rows", "metric"], sort=False)["value"]
    return grouped.agg(mean="mean", sd="std", median="median").reset_index()


def by_row(repeats: HeldOut, y: Floats) -> pd.DataFrame:
    """Each row's mean held-out predictions and bounds, and the blend's mean squared error."""
    columns = {
        **{f"by_{name}": values for name, values in repeats.predicted.items() if name != BLEND},
        "predicted": repeats.predicted[BLEND],
        "lower": repeats.bounds[:, 0],
        "upper": repeats.bounds[:, 1],
        "squared_error": (repeats.predicted[BLEND] - y[repeats.rows]) ** 2,
    }
    return pd.DataFrame(columns).groupby(repeats.rows).mean().reindex(range(len(y)))
