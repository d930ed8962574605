"""Whether a new version becomes the champion. The gate claims only comparisons that it made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.analysis.comparison import paired_p
from rockcore.analysis.drift import Incumbent
from rockcore.analysis.evaluation import is_lawful
from rockcore.common import advice, schema
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.formatting import listed
from rockcore.common.schema import FOLDS
from rockcore.learn.forecasting.base import MOVING_AVERAGE, RULE_LABELS
from rockcore.learn.problem import CLEAR_FACTOR
from rockcore.learn.splits import AHEAD_STEPS, Split
from rockcore.study.snapshot import FOLD, Snapshot
from rockcore.study.summary import RunSummary

_MEAN_LEVEL = 0.1
_WORSE_BY = 1.05
# Strict, since on newer rows a candidate is judged by models that saw four fifths of its rows.
_WORSE_LEVEL = 0.01
_AHEAD, _NEWER = "squared_error_ahead", "the newer rows"
_NAMED_SHARE_PCT, _MOST_NAMED = 90, 6
# A validation file contradicts the score if its mean loss is this many times the held-out one,
# and so large that this share of samples of held-out groups stay below it.
_CONTRADICTING_LOSS, _CONTRADICTING_LEVEL = 2.0, 0.99
_SAMPLES, _MOST_SAMPLED_GROUPS = 2_000, 500


class Verdict(NamedTuple):
    """The gate's decision. `is_unrelated` says that the version is of other rows altogether."""

    published: bool
    reason: str
    is_unrelated: bool = False


@dataclass(frozen=True)
class Candidate:
    """A run that asks to be published.

    Attributes
    ----------
    summary, snapshot
        The run's.
    held_out, importance
        Its tables `predictions` and `importance`.
    is_retrain
        Whether it only adds rows to a study, as against starting it again.
    has_champion
        Whether the study has one, even if that is no yardstick.
    """

    summary: RunSummary
    snapshot: Snapshot
    held_out: pd.DataFrame
    importance: pd.DataFrame
    is_retrain: bool
    has_champion: bool


# Runs the candidate's recipe on its own rows, and the champion's on the snapshot that is passed,
# each on the first five folds. Returns each one's held-out loss by row, NaN where there is none.
Rematch = Callable[[Snapshot], tuple[Floats, Floats]]


def judge(candidate: Candidate, incumbent: Incumbent | None, rematch: Rematch) -> Verdict:
    """Decide on a version: first by itself, and then beside the champion."""
    if incumbent and (unrelated := why_unrelated(candidate, incumbent)):
        return Verdict(False, _cannot_compare(incumbent, unrelated), is_unrelated=True)
    if unsound := why_unsound(candidate):
        return Verdict(False, unsound)
    if incumbent is None:
        is_proven = candidate.summary.beats_mean_p < _MEAN_LEVEL
        return Verdict(True, _standing(candidate) + " It is the best there is." * (not is_proven))

    snapshot, compared = candidate.snapshot, []
    for rows, (ours, theirs) in _paired_losses(candidate, incumbent, rematch).items():
        if not (both := ~np.isnan(ours + theirs)).any():
            continue
        ours, theirs, groups = ours[both], theirs[both], snapshot.groups[both]
        error, rival_error = map(snapshot.problem.error, (ours, theirs))
        against = f"version {incumbent.number} on {rows}: an error of {error:.4g} against"
        against += f" {rival_error:.4g}."
        if clearly_worse(ours, theirs, groups):
            is_new = incumbent.matches(snapshot) < 0
            if newer := listed(snapshot.rows[schema.CAMPAIGN][is_new].unique(), 6):
                against += f" The newer rows are from {newer}; `withdraw` takes a campaign out."
            return Verdict(False, f"It is clearly worse than {against}")
        if rows == _NEWER and error > rival_error and _turns_to_rule(candidate, incumbent):
            rule = RULE_LABELS[candidate.summary.rule or ""]
            return Verdict(False, f"It is {rule}, which has done worse than {against}")
        if len(np.unique(groups)) > 1:
            compared.append(f"{both.sum():,} {rows.removeprefix('the ')}")
    if compared:
        beside = f"It is not clearly worse than version {incumbent.number} on "
        return Verdict(True, f"{_standing(candidate)} {beside}{' or on '.join(compared)}.")
    if not candidate.is_retrain:
        return Verdict(False, _cannot_compare(incumbent, "too few rows suit both"))
    beside = f"Too few rows suit both to compare it with version {incumbent.number}"
    return Verdict(True, f"{_standing(candidate)} {beside}, whose recipe it runs on today's rows.")


def why_unsound(candidate: Candidate) -> str:
    """Why a version cannot be published, whatever the champion is. Empty if it can."""
    summary, problem = candidate.summary, candidate.snapshot.problem
    if _lacks_proof(candidate):
        return _standing(candidate)
    rules = {problem.baseline_label: summary.headline.baseline_error, **_rule_errors(summary)}
    rule = min(rules, key=rules.__getitem__)
    if problem.loses_to_rule(summary.headline.error, rules[rule], summary.headline.baseline_error):
        return f"It is clearly worse than {rule}: {_against_baseline(candidate)}."
    study, skill = summary.study, summary.protocols["grouped"][problem.skill_name]
    is_chosen = study.inputs or study.logs_only
    is_explained = is_lawful(summary.leaderboard) and not summary.likely_leaks
    if not (is_chosen or is_explained) and problem.is_given_away(skill, summary.likely_leaks):
        return (
            f"It is too good to be rock: held out, it explains {skill:.1%} of the variation in "
            f"{summary.target}. The answer is given away by {listed(_giveaways(candidate))}. "
            f"{advice.IGNORE_OR_CHOOSE}"
        )
    if validation := summary.validation:
        error = validation[problem.error_name]
        if error > _largest_plausible_error(candidate, validation["rows"]):
            return (
                f"The validation file contradicts the held-out score: its {validation['rows']:,} "
                f"rows have an error of {error:.4g} against {summary.headline.error:.4g}. "
                "Check its units, and whether its rock is among the rows that were trained on."
            )
    return ""


def _lacks_proof(candidate: Candidate) -> bool:
    """Whether nothing shows that a version is any use.

    A champion's retrain need not show it again, since the champion would only grow stale. Nor need
    one along a drive, where rounds are few, that is a rule or is well ahead of the mean.
    """
    summary, headline = candidate.summary, candidate.summary.headline
    if summary.beats_mean_p < _MEAN_LEVEL or (candidate.is_retrain and candidate.has_champion):
        return False
    if headline.protocol != "ahead" or headline.error >= headline.baseline_error:
        return True
    # Over few rounds of pure noise, the previous round too often beats the mean by luck.
    least = min(headline.error, _rule_errors(summary).get(RULE_LABELS[MOVING_AVERAGE], np.inf))
    return not summary.rule and CLEAR_FACTOR * least > headline.baseline_error


def _turns_to_rule(candidate: Candidate, incumbent: Incumbent) -> bool:
    """Whether a retrain is a rule that the champion is not. A rule gains nothing from new rows."""
    rule = candidate.summary.rule
    return bool(
        candidate.is_retrain and rule and incumbent.past and rule != incumbent.past.forecaster.rule
    )


def why_unrelated(candidate: Candidate, incumbent: Incumbent) -> str:
    """Why a study that is started again does not answer the champion's question. Or empty."""
    if candidate.is_retrain:
        return ""
    ours, theirs = candidate.snapshot, incumbent.snapshot
    if not incumbent.has_target_of(ours):
        return f"it predicts {ours.roles.target} in place of {theirs.roles.target}"
    matches = incumbent.matches(ours)
    shared = len(np.unique(matches[matches >= 0]))
    # A few rows may agree by chance.
    if shared < min(len(ours.y), len(theirs.y)) / 4:
        return f"they share {f'only {shared:,} rows' if shared else 'no row'}"
    return ""


def in_folds_of(candidate: Candidate, incumbent: Incumbent) -> Snapshot | None:
    """The champion's rows, dealt into the candidate's first five folds.

    None if they share few, or if both are scored ahead of the face, which is then compared.
    """
    if _are_scored_ahead(candidate, incumbent):
        return None
    ours, theirs = candidate.snapshot, incumbent.snapshot
    matches, seed = incumbent.matches(ours), candidate.summary.study.seed
    shared = matches >= 0
    if len(np.unique(ours.groups[shared])) < FOLDS:
        return None
    folds = pd.Series(np.nan, range(len(theirs.y)))
    folds.iloc[matches[shared]] = _first_folds(ours, seed)[shared]
    # A row that only the champion has goes with its group, so that it gives away no held-out row.
    folds = folds.fillna(folds.groupby(theirs.groups).transform("first"))
    dealt = np.where(folds.isna(), theirs.groups % FOLDS, folds).astype(np.int64)
    if min(len(np.unique(theirs.groups[dealt != fold])) for fold in range(FOLDS)) < 3:
        return None
    if np.array_equal(dealt, _first_folds(theirs, seed)):
        return theirs  # whose fits are stored already
    return replace(theirs, rows=theirs.rows.assign(**{FOLD: dealt}))


def clearly_worse(losses: Floats, rival_losses: Floats, groups: Ints) -> bool:
    """Whether the root of the mean loss is over 5% higher, and by more than the groups scatter."""
    labels, numbers = np.unique(groups, return_inverse=True)
    if len(labels) < 2 or losses.sum() <= _WORSE_BY**2 * rival_losses.sum():
        return False
    # Roots, so that one wild group neither decides nor hides the difference.
    excess = np.sqrt(np.bincount(numbers, losses)) - np.sqrt(np.bincount(numbers, rival_losses))
    return paired_p(excess) < _WORSE_LEVEL


def _paired_losses(
    candidate: Candidate, incumbent: Incumbent, rematch: Rematch
) -> dict[str, tuple[Floats, Floats]]:
    """The candidate's and the champion's loss on each row, for each set of rows that suits both."""
    snapshot, pairs = candidate.snapshot, {}
    matches = incumbent.matches(snapshot)
    if dealt := in_folds_of(candidate, incumbent):
        ours, theirs = rematch(dealt)
        paired = np.where(matches >= 0, theirs[matches], np.nan)
        pairs["the shared rows, in the same folds"] = ours, paired
    if incumbent.answers(snapshot) and (new := matches < 0).any():
        live = np.full(len(new), np.nan)
        # The champion has learned a row whose target was only corrected, and that is no skill.
        live[new] = np.fmax(
            incumbent.check(snapshot, new)["loss"], incumbent.usual_losses(snapshot)[new]
        )
        live[_is_handicapped(candidate, matches >= 0)] = np.nan
        pairs[_NEWER] = _headline_losses(candidate.held_out), live
    if _are_scored_ahead(candidate, incumbent):
        ours, theirs = map(_headline_losses, (candidate.held_out, incumbent.held_out))
        paired = np.where(matches >= 0, theirs[matches], np.nan)
        pairs["the shared rows ahead of the face"] = ours, paired
    if len(pairs) > 1 and _NEWER in pairs and _is_new_ground(snapshot, incumbent, *pairs[_NEWER]):
        # Allowing for it costs something on the old rows, so all are judged together.
        newer = pairs.pop(_NEWER)
        for name in list(pairs):
            ours, theirs = np.where(matches < 0, newer, pairs.pop(name))
            pairs[f"{name}, together with the newer rows"] = ours, theirs
    return pairs


def _is_handicapped(candidate: Candidate, is_shared: Mask) -> Mask:
    """Which rows a retrain was scored on, ahead of the face, by a model older than the champion."""
    found = np.zeros_like(is_shared)
    if candidate.is_retrain and _AHEAD in candidate.held_out and not candidate.summary.rule:
        for number in range(AHEAD_STEPS):
            trained, held_out = candidate.snapshot.sides(Split("ahead", number), 0)
            found |= held_out & (trained.sum() < is_shared.sum())
    return found


def _is_new_ground(snapshot: Snapshot, incumbent: Incumbent, ours: Floats, theirs: Floats) -> bool:
    """Whether the newer rows have a new class, or several campaigns show the champion outdated."""
    y = snapshot.as_read_by(incumbent.model.problem, snapshot.y)
    if snapshot.roles.classes and not np.isin(y, incumbent.snapshot.y).all():
        return True
    both = ~np.isnan(ours + theirs)
    return snapshot.rows[schema.CAMPAIGN][both].nunique() > 1 and clearly_worse(
        theirs[both], ours[both], snapshot.groups[both]
    )


def _are_scored_ahead(candidate: Candidate, incumbent: Incumbent) -> bool:
    is_alike = candidate.snapshot.roles.order == incumbent.snapshot.roles.order
    return is_alike and _AHEAD in candidate.held_out and _AHEAD in incumbent.held_out


def _headline_losses(held_out: pd.DataFrame) -> Floats:
    """Each row's loss ahead of the face, in an ordered study; and else over the repeats."""
    return held_out[_AHEAD if _AHEAD in held_out else "squared_error"].to_numpy()


def _first_folds(snapshot: Snapshot, seed: int) -> Ints:
    held_out = [snapshot.sides(Split("repeat", number), seed)[1] for number in range(FOLDS)]
    return np.argmax(held_out, axis=0)


def _standing(candidate: Candidate) -> str:
    """Say how a version does beside the mean, and claim no more than its test showed."""
    baseline, p = candidate.snapshot.problem.baseline_label, candidate.summary.beats_mean_p
    if p < _MEAN_LEVEL:
        return f"It beats {baseline}: {_against_baseline(candidate)}."
    return f"It does not clearly beat {baseline} (p = {p:.2f}): {_against_baseline(candidate)}."


def _rule_errors(summary: RunSummary) -> dict[str, float]:
    """The error of each of an engineer's rules beside the headline, by its label."""
    scores, metric = summary.protocols[summary.headline.protocol], summary.headline.metric
    return {
        label: error
        for name, label in RULE_LABELS.items()
        if (error := scores.get(f"{metric}_of_{name}"))
    }


def _against_baseline(candidate: Candidate) -> str:
    summary, problem = candidate.summary, candidate.snapshot.problem
    headline = summary.headline
    error = "error ahead of the face" if headline.protocol == "ahead" else "held-out error"
    words = (
        f"its {error} is {headline.error:.4g} against {headline.baseline_error:.4g} for "
        f"guessing {problem.baseline_label}"
    )
    if rule := summary.rule:
        return f"{words}. Nothing beats {RULE_LABELS[rule]}, so the version is that rule"
    rules = (f"{error:.4g} for {label}" for label, error in _rule_errors(summary).items())
    return ", ".join([words, *rules])


def _cannot_compare(incumbent: Incumbent, why: str) -> str:
    return f"It cannot be compared with version {incumbent.number}: {why}. {advice.OWN_STUDY}"


def _giveaways(candidate: Candidate) -> list[str]:
    """The inputs that reproduce the target alone, or else the few that make up most of it."""
    if alone := candidate.summary.likely_leaks:
        return list(alone)
    shares = candidate.importance.query("not is_set").set_index("input")["share_pct"]
    return list(shares.index[shares.cumsum() - shares < _NAMED_SHARE_PCT][:_MOST_NAMED])


def _largest_plausible_error(candidate: Candidate, rows: int) -> float:
    """The error that so many new rows, from whole groups, would seldom pass."""
    losses = candidate.held_out["squared_error"]
    by_group = losses.groupby(candidate.snapshot.groups).agg(["sum", "count"]).query("count > 0")
    size = int(np.clip(round(rows / by_group["count"].mean()), 1, _MOST_SAMPLED_GROUPS))
    drawn = np.random.default_rng(0).integers(len(by_group), size=(_SAMPLES, size))
    sums, counts = (by_group[name].to_numpy()[drawn].sum(axis=1) for name in ("sum", "count"))
    seldom = np.quantile(sums / counts, _CONTRADICTING_LEVEL)
    limit = max(seldom, _CONTRADICTING_LOSS * losses.mean())
    return candidate.snapshot.problem.error(np.array([limit]))
