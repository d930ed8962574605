"""From the outcomes of all fits to a run's model, summary and score tables."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.analysis import comparison, metrics, rate_factor
from rockcore.analysis.repeats import (
    BLEND,
    CONFIDENCE,
    Blended,
    HeldOut,
    Outcomes,
    blend_splits,
    by_row,
    held_out_scores,
    summarise_scores,
    training_scores,
)
from rockcore.analysis.sensitivity import probe_scores
from rockcore.learn.model import Model
from rockcore.learn.recipe import assemble
from rockcore.learn.splits import Split
from rockcore.study.definition import Study
from rockcore.study.protocol import Fold, Outcome
from rockcore.study.snapshot import GROUP_NAME, LABEL, Snapshot

FINAL = Split("final")
_CURVES = ("loss_curve", "validation_curve")


@dataclass
class Results:
    """`summary` holds JSON values, and `tables` what can be exported and drawn."""

    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    def update(self, other: "Results") -> None:
        self.summary |= other.summary
        self.tables |= other.tables


def final_model(snapshot: Snapshot, study: Study, outcomes: Outcomes) -> Model:
    fits = outcomes[FINAL].values()
    members = [outcome.member for outcome in fits if outcome.member]
    out_of_fold = np.array([outcome.out_of_fold for outcome in fits])
    return assemble(Fold.of(snapshot, FINAL, study).training, members, out_of_fold)


def evaluate(snapshot: Snapshot, study: Study, outcomes: Outcomes) -> Results:
    held: dict[str, list[HeldOut]] = defaultdict(list)
    trained, probed, weights = [], [], []
    for blended in blend_splits(snapshot, study, outcomes):
        held[blended.fold.split.kind].append(HeldOut.of(blended))
        if blended.fold.split.kind == "repeat":
            trained += training_scores(blended)
            probed += _probe_rows(blended)
            weights.append(blended.weights)

    y = snapshot.y
    scores = pd.DataFrame(held_out_scores(held["repeat"], y) + trained)
    held_out = scores[scores["rows"] == "held_out"]
    errors = held_out.pivot(index="repeat", columns="family", values="rmse")
    errors = errors[errors.mean().sort_values(kind="stable").index]
    leaderboard = held_out.drop(columns=["repeat", "rows"]).groupby("family").mean().loc[errors.columns]
    leaderboard = leaderboard.assign(
        rmse_sd=errors.std(), mean_rank=errors.rank(axis=1).mean(), weight=pd.DataFrame(weights).mean()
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
            {**row, "rmse_by_repeat": errors[row["family"]].tolist()} for row in leaderboard.to_dict("records")
        ],
        "friedman": comparison.friedman(errors),
        "ties": comparison.ties_with_best(errors.drop(columns=BLEND), pairs),
        "beats_mean_p": comparison.corrected_t_test((errors["mean"] - errors[BLEND]).to_numpy())[1],
        "protocols": protocols.set_index("protocol").to_dict("index"),
        "notes": snapshot.roles.notes + _family_notes(study, outcomes, list(errors)),
    }
    tables = {
        "leaderboard": leaderboard,
        "scores": scores,
        "score_spread": summarise_scores(scores),
        "protocols": protocols,
        "pairwise": pairs,
        "predictions": _predictions(snapshot, pooled),
        "sensitivity": pd.DataFrame(probed),
        **_search_tables(outcomes),
    }
    return Results(summary, tables)


def _probe_rows(blended: Blended) -> list[dict[str, object]]:
    fold = blended.fold
    return [
        {"family": name, "repeat": fold.split.number, **row}
        for name, outcome in blended.outcomes.items()
        if name != "mean" and len(outcome.probed)
        for row in probe_scores(fold.probes, outcome.probed, fold.snapshot.y[fold.held])
    ]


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


def _family_notes(study: Study, outcomes: Outcomes, rows: list[str]) -> list[str]:
    final: dict[str, Outcome] = dict(outcomes.get(FINAL, {}))
    notes = [f"{name}: {each.details['note'].rstrip('.')}." for name, each in final.items() if "note" in each.details]
    if study.rate_factor and rate_factor.NAME not in rows:
        wanted = study.rate_factor
        notes.append(
            f"There is no rate-factor baseline: no single input is named like {wanted.static_strength!r} "
            f"and {wanted.strain_rate!r}. Name them under [rate_factor] in a study file."
        )
    return notes


def _search_tables(outcomes: Outcomes) -> dict[str, pd.DataFrame]:
    """Every trial, each search's chosen settings, and the final fits' loss curves."""
    trials, chosen, curves = [], [], []
    for split, of_families in outcomes.items():
        for name, outcome in of_families.items():
            place = {"family": name, "split": split.kind, "repeat": split.number}
            trials += [
                {**place, "trial": number, "rmse": trial["rmse"], "settings": _spelled(trial["settings"])}
                for number, trial in enumerate(outcome.trials)
            ]
            settings = {key: value for key, value in outcome.details.items() if key not in (*_CURVES, "note")}
            chosen.append({**place, "settings": _spelled(settings)})
            curves += [
                {"family": name, "curve": curve, "step": step, "loss": loss}
                for curve in (_CURVES if split == FINAL else ())
                for step, loss in enumerate(outcome.details.get(curve, []))
            ]
    return {
        "trials": pd.DataFrame(trials),
        "settings": pd.DataFrame(chosen),
        "curves": pd.DataFrame(curves, columns=["family", "curve", "step", "loss"]),
    }


def _spelled(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}" for name, value in settings.items()
    )
