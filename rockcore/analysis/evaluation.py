"""From the scored splits to a run's leaderboard, tests and score tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from rockcore.analysis import comparison
from rockcore.analysis.ahead_of_face import beats_ahead_p
from rockcore.analysis.class_scores import score_classes
from rockcore.analysis.describe import LEAK_R2
from rockcore.analysis.quantile_scores import score_quantiles
from rockcore.analysis.repeats import (
    BLEND,
    CONFIDENCE,
    HeldOut,
    Scored,
    by_row,
    held_out_scores,
    summarise_scores,
)
from rockcore.analysis.rock_changes import score_changes
from rockcore.analysis.rock_types import score_rock_types
from rockcore.analysis.target_change import target_change
from rockcore.common import schema
from rockcore.common.arrays import Floats
from rockcore.learn.correlations import SOURCES
from rockcore.learn.forecasting.base import MOVING_AVERAGE, PREVIOUS
from rockcore.learn.problem import Problem
from rockcore.models import LAWS
from rockcore.study.definition import Study
from rockcore.study.snapshot import GROUP_NAME, LABEL, Snapshot
from rockcore.study.summary import Headline, Results

_LEAST_SKILL = 0.1
_CLEAR_GAIN = 0.85
_LAWFUL_R2 = 0.9


def evaluate(snapshot: Snapshot, study: Study, splits: list[Scored]) -> Results:
    """Return a run's headline, leaderboard, tests and tables of scores."""
    by_kind: dict[str, list[Scored]] = defaultdict(list)
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for split in splits:
        by_kind[split.kind].append(split)
        for name, added in split.tables.items():
            rows[name] += added

    y, problem = snapshot.y, snapshot.problem
    metric = problem.error_name
    scores = pd.DataFrame(held_out_scores(by_kind["repeat"], y, problem) + rows.pop("scores"))
    held_out = scores[scores["rows"] == "held_out"]
    errors = held_out.pivot(index="repeat", columns="family", values=metric)
    errors = errors[errors.mean().sort_values(kind="stable").index]
    leaderboard = _family_means(held_out).loc[errors.columns]
    leaderboard = leaderboard.assign(
        **{f"{metric}_sd": errors.std()},
        mean_rank=errors.rank(axis=1).mean(),
        weight=pd.DataFrame([split.weights for split in by_kind["repeat"]]).mean(),
    ).reset_index()
    pairs = comparison.pairwise(errors)
    pooled = {kind: HeldOut.pooled(parts) for kind, parts in by_kind.items()}
    beats_mean_p = comparison.corrected_t_test((errors["mean"] - errors[BLEND]).to_numpy())[1]
    if ahead := pooled.get("ahead"):
        # The splits ahead of the face share no row, so they are scored as one.
        by_kind["ahead"] = [replace(by_kind["ahead"][0], held_out=ahead)]
        of_families = _family_means(pd.DataFrame(held_out_scores(by_kind["ahead"], y, problem)))
        leaderboard[f"{metric}_ahead"] = leaderboard["family"].map(of_families[metric])
        # The rounds ahead are few, so they must pass a test of their own only if the gain is slim.
        if of_families.at[BLEND, metric] > _CLEAR_GAIN * of_families.at["mean", metric]:
            beats_mean_p = max(beats_mean_p, beats_ahead_p(snapshot, ahead, "mean"))
    protocols = {
        "grouped" if kind == "repeat" else kind: _protocol_scores(parts, y, problem)
        for kind, parts in by_kind.items()
    }
    grouped, main = protocols["grouped"], protocols[protocol := "ahead" if ahead else "grouped"]
    headline = Headline(metric, main[metric], main[f"{metric}_of_mean"], main["coverage"], protocol)

    summary = {
        **asdict(snapshot.roles),
        "rows": len(y),
        "groups": int(snapshot.groups.max()) + 1,
        "repeats": study.repeats,
        "metrics": list(problem.main_metrics) if snapshot.roles.classes else study.metrics,
        "headline": asdict(headline),
        "leaderboard": [
            {**row, f"{metric}_by_repeat": errors[row["family"]].tolist()}
            for row in leaderboard.to_dict("records")
        ],
        "friedman": comparison.friedman(errors),
        "ties": comparison.ties_with_best(errors.drop(columns=BLEND), pairs),
        "beats_mean_p": beats_mean_p,
        "protocols": protocols,
        "cautions": _cautions(grouped, pooled["repeat"], snapshot, leaderboard.to_dict("records")),
        "notes": snapshot.roles.notes + _baseline_notes(study, list(errors)),
    }
    tables = {
        "leaderboard": leaderboard,
        "scores": scores,
        "score_spread": summarise_scores(scores),
        "protocols": pd.DataFrame([{"protocol": name, **row} for name, row in protocols.items()]),
        "pairwise": pairs,
        "predictions": _predictions(snapshot, pooled),
        **{name: pd.DataFrame(table_rows) for name, table_rows in rows.items()},
    }
    if study.compare and snapshot.roles.classes:
        summary["notes"].append("The drilling datasets are compared only for a number.")
    results = Results(summary, tables)
    for more in (
        score_rock_types(snapshot, pooled["repeat"]),
        score_classes(snapshot, pooled["repeat"]),
        score_quantiles(snapshot, ahead or pooled["repeat"]),
        *([score_changes(snapshot, ahead)] if ahead else []),
    ):
        summary["cautions"] += more.summary.pop("cautions", [])
        results.update(more)
    return results


def _family_means(held_out: pd.DataFrame) -> pd.DataFrame:
    return held_out.drop(columns=["repeat", "rows"]).groupby("family").mean()


def _protocol_scores(splits: list[Scored], y: Floats, problem: Problem) -> dict[str, float]:
    """The blend's scores on one kind of split, taken just as the leaderboard takes them."""
    means = _family_means(pd.DataFrame(held_out_scores(splits, y, problem)))
    held_out, metric = HeldOut.pooled(splits), problem.error_name
    return {
        **{name: float(means.at[BLEND, name]) for name in problem.main_metrics},
        **{
            f"{metric}_of_{rule}": float(means.at[rule, metric])
            for rule in ("mean", PREVIOUS, MOVING_AVERAGE)
            if rule in means.index
        },
        **problem.bounds_metrics(y[held_out.rows], held_out.bounds, CONFIDENCE),
    }


def _predictions(snapshot: Snapshot, pooled: dict[str, HeldOut]) -> pd.DataFrame:
    """Each row's held-out predictions, in the snapshot's order."""
    y, problem = snapshot.y, snapshot.problem
    names = {LABEL: "label", GROUP_NAME: "group", schema.CAMPAIGN: "campaign"}
    table = snapshot.rows[list(names)].rename(columns=names)
    table["measured"] = problem.shown(snapshot.recorded)
    if snapshot.censored.any():
        table["censored"] = pd.Series(snapshot.censored).map({-1: "<", 0: "", 1: ">"})
    table = table.join(by_row(pooled["repeat"], y, problem))
    if "ahead" in pooled:
        ahead = by_row(pooled["ahead"], y, problem)
        table = table.join(ahead.drop(columns=ahead.filter(regex="^by_")).add_suffix("_ahead"))
    return table


def is_lawful(leaderboard: Sequence[Mapping[Any, Any]]) -> bool:
    """Whether a physical law explains nearly all of a target, so that a high score is no leak."""
    return any(row["family"] in LAWS and (row.get("r2") or 0) >= _LAWFUL_R2 for row in leaderboard)


def _cautions(
    grouped: dict[str, float],
    held_out: HeldOut,
    snapshot: Snapshot,
    leaderboard: Sequence[Mapping[Any, Any]],
) -> list[str]:
    problem, cautions = snapshot.problem, []
    pooled = problem.error(problem.loss(snapshot.y[held_out.rows], held_out.predicted[BLEND]))
    # A mean of the repeats' errors flatters when a few groups are much worse than the rest.
    if pooled > 1.1 * grouped[problem.error_name] > 0:
        cautions.append(
            "The error differs much between groups: over all held-out rows together, it is "
            f"{pooled / grouped[problem.error_name] - 1:.0%} above its mean over the repeats."
        )
    if grouped[problem.skill_name] < _LEAST_SKILL:
        cautions.append(
            f"The inputs explain little: guessing {problem.baseline_label} is nearly as good."
        )
    if grouped[problem.skill_name] >= LEAK_R2 and not is_lawful(leaderboard):
        cautions.append(
            "Rock is seldom this predictable. Check that no input is computed from the target, "
            "or known only once it is."
        )
    if change := target_change(snapshot):
        cautions.append(change)
    return cautions


def _baseline_notes(study: Study, leaderboard: list[str]) -> list[str]:
    """Say what each correlation or law on a leaderboard is, and whether it heads it."""
    notes = [f"{name} is {SOURCES[name]}." for name in SOURCES if name in leaderboard]
    if leaderboard[0] in SOURCES:
        notes.append(f"No model beats the plain rule {leaderboard[0]}, so it may be all you need.")
    if not (wanted := study.rate_factor) or "rate_factor" in leaderboard:
        return notes
    return [
        *notes,
        "There is no rate-factor baseline: "
        f"no single input is named like {wanted.static_strength!r} "
        f"and {wanted.strain_rate!r}. Name them under [rate_factor] in a study file.",
    ]
