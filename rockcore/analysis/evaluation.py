"""From the scored splits to a run's leaderboard, tests and score tables."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.analysis import comparison, rate_factor
from rockcore.analysis.describe import LEAK_R2
from rockcore.analysis.repeats import (
    BLEND,
    CONFIDENCE,
    HeldOut,
    Scored,
    by_row,
    held_out_scores,
    summarise_scores,
)
from rockcore.analysis.results import Results
from rockcore.learn import metrics
from rockcore.study.definition import Study
from rockcore.study.snapshot import GROUP_NAME, LABEL, Snapshot

_LEAST_R2 = 0.1


def evaluate(snapshot: Snapshot, study: Study, splits: list[Scored]) -> Results:
    held: dict[str, list[Scored]] = defaultdict(list)
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for split in splits:
        held[split.kind].append(split)
        for name, added in split.tables.items():
            rows[name] += added
    weights = [split.weights for split in held["repeat"]]

    y = snapshot.y
    scores = pd.DataFrame(held_out_scores(held["repeat"], y) + rows.pop("scores"))
    held_out = scores[scores["rows"] == "held_out"]
    errors = held_out.pivot(index="repeat", columns="family", values="rmse")
    errors = errors[errors.mean().sort_values(kind="stable").index]
    leaderboard = (
        held_out.drop(columns=["repeat", "rows"]).groupby("family").mean().loc[errors.columns]
    )
    leaderboard = leaderboard.assign(
        rmse_sd=errors.std(),
        mean_rank=errors.rank(axis=1).mean(),
        weight=pd.DataFrame(weights).mean(),
    ).reset_index()
    pairs = comparison.pairwise(errors)
    pooled = {kind: HeldOut.pooled(parts) for kind, parts in held.items()}
    protocols = pd.DataFrame([_pooled_scores(kind, each, y) for kind, each in pooled.items()])

    summary = {
        **asdict(snapshot.roles),
        "rows": len(y),
        "groups": int(snapshot.groups.max()) + 1,
        "repeats": study.repeats,
        "leaderboard": [
            {**row, "rmse_by_repeat": errors[row["family"]].tolist()}
            for row in leaderboard.to_dict("records")
        ],
        "friedman": comparison.friedman(errors),
        "ties": comparison.ties_with_best(errors.drop(columns=BLEND), pairs),
        "beats_mean_p": comparison.corrected_t_test((errors["mean"] - errors[BLEND]).to_numpy())[1],
        "protocols": protocols.set_index("protocol").to_dict("index"),
        "cautions": _cautions(errors[BLEND].mean(), protocols.iloc[0]),
        "notes": snapshot.roles.notes + _baseline_notes(study, list(errors)),
    }
    tables = {
        "leaderboard": leaderboard,
        "scores": scores,
        "score_spread": summarise_scores(scores),
        "protocols": protocols,
        "pairwise": pairs,
        "predictions": _predictions(snapshot, pooled),
        **{name: pd.DataFrame(each) for name, each in rows.items()},
    }
    return Results(summary, tables)


def _pooled_scores(kind: str, held: HeldOut, y: np.ndarray) -> dict[str, object]:
    measured = y[held.rows]
    scores = metrics.measure(measured, held.predicted[BLEND])
    return {
        "protocol": "grouped" if kind == "repeat" else kind,
        **{name: scores[name] for name in ("rmse", "mae", "r2")},
        "rmse_of_mean": metrics.measure(measured, held.predicted["mean"])["rmse"],
        "coverage": float(metrics.covered(measured, held.bounds).mean()),
        "interval_width": float(np.diff(held.bounds).mean()),
        "interval_score": metrics.interval_score(measured, held.bounds, CONFIDENCE),
    }


def _predictions(snapshot: Snapshot, pooled: dict[str, HeldOut]) -> pd.DataFrame:
    """In the snapshot's order."""
    names = {LABEL: "label", GROUP_NAME: "group", schema.CAMPAIGN: "campaign"}
    table = snapshot.rows[list(names)].rename(columns=names).assign(measured=snapshot.y)
    table = table.join(by_row(pooled["repeat"], snapshot.y))
    if "ahead" in pooled:
        table["predicted_ahead"] = by_row(pooled["ahead"], snapshot.y)["predicted"]
    return table


def _cautions(mean_rmse: float, pooled: pd.Series) -> list[str]:
    cautions = []
    # A mean of the repeats' errors flatters when a few groups are much worse than the rest.
    if pooled["rmse"] > 1.1 * mean_rmse:
        cautions.append(
            "The error differs much between groups: over all held-out rows together, "
            f"the RMSE is {pooled['rmse']:.4g}."
        )
    if pooled["r2"] < _LEAST_R2:
        cautions.append(
            "The inputs explain little: the mean of the target is nearly as good a guess."
        )
    if pooled["r2"] >= LEAK_R2:
        cautions.append(
            "Rock is seldom this predictable. Check that no input is computed from the target, "
            "or known only once it is."
        )
    return cautions


def _baseline_notes(study: Study, leaderboard: list[str]) -> list[str]:
    if not (wanted := study.rate_factor) or rate_factor.NAME in leaderboard:
        return []
    return [
        "There is no rate-factor baseline: "
        f"no single input is named like {wanted.static_strength!r} "
        f"and {wanted.strain_rate!r}. Name them under [rate_factor] in a study file."
    ]
