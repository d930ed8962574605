"""What a study's first screen says of a version: its error, its rival, and which bound to use."""

from typing import Any, NamedTuple

import pandas as pd

from rockcore.columns.effects import controls
from rockcore.common.formatting import figure, listed, percent
from rockcore.ground.design_values import unsafe_tail
from rockcore.report.blocks import NEW_SITE, amount, label
from rockcore.report.metrics import problem_of
from rockcore.report.text import describe_field, is_about_ranking
from rockcore.study.history import Version
from rockcore.study.summary import Headline, RunSummary

# A title, a figure, and the words below it.
Fact = tuple[str, str, str]

# What an engineer would do without a model, by its name in a leaderboard.
_RULES = {
    "previous": "repeating the previous round",
    "moving_average": "a moving average of the latest rounds",
    "textbook_factor": "the textbook factor times Is50",
    "site_factor": "this site's factor times Is50",
    "rate_factor": "static strength times a rate factor",
    "square_root_law": "the square-root law of scaled distance",
    "cube_root_law": "the cube-root law of scaled distance",
    "free_law": "the law of distance and charge with free exponents",
    "power_law": "the site law",
    "kuz_ram": "the Kuz-Ram law",
    "free_kuz_ram": "the Kuz-Ram law with free exponents",
}
_LEAST_COVERAGE, _WORSE_ON_NEW_ROWS = 0.85, 1.25
_CLEARLY_LESS, _NO_SKILL_P = 0.95, 0.1
_MOST_INPUTS = 6


class BoundUse(NamedTuple):
    """The bound that is safe to act on (`lower`, `upper` or ""), and the words to say so in."""

    side: str
    verb: str
    caution: str = ""


def first_screen(
    summary: RunSummary, version: Version, predictions: pd.DataFrame, importance: pd.DataFrame
) -> dict[str, Any]:
    """Return the values of the template `first_screen.html`, all but the version's standing.

    `predictions` and `importance` are the run's tables of those names.
    """
    headline, target = summary.headline, summary.target
    held_out = scored_rows(predictions, headline)
    rows = f"{summary.rows:,} {'simulated rows' if summary.simulated else 'rows'}"
    unseen = "rounds" if headline.protocol == "ahead" else "groups"
    facts = [_error(summary), _rival(summary)]
    if "lower" in held_out:
        width = amount((held_out["upper"] - held_out["lower"]).mean(), target)
        facts += [
            _design_value(summary, held_out),
            (
                "The 90% interval covered",
                percent(headline.coverage),
                f"and was {width} wide on average",
            ),
        ]
    else:
        accuracy = (held_out["predicted"] == held_out["measured"]).mean()
        size = held_out["plausible"].str.count(r"\|").mean() + 1
        facts = [
            ("The likeliest class was right", percent(accuracy), "of the time"),
            *facts,
            (
                "Design with",
                "the plausible set",
                f"It had {size:.1f} classes on average, and covered {percent(headline.coverage)}.",
            ),
        ]
    return {
        "lead": f"From {rows} of {listed(summary.campaigns, 4)}, grouped by "
        f"{summary.grouped_by} ({summary.groups:,} groups). Every score is for {unseen} "
        "that the model had not seen.",
        "facts": facts,
        "matter": main_inputs(importance),
        "cautions": [*_evidence_against(summary, version), NEW_SITE],
    }


def error_in_words(summary: RunSummary) -> str:
    """Return a version's headline error beside that of the best simple rule."""
    rule, theirs = _best_rule(summary)
    ours, rivals = (_as_error(error, summary) for error in (summary.headline.error, theirs))
    return f"{ours}, against {rivals} for {rule}"


def scored_rows(predictions: pd.DataFrame, headline: Headline) -> pd.DataFrame:
    """Return the held-out predictions that the headline is the score of."""
    if headline.protocol != "ahead":
        return predictions
    ahead = predictions.filter(regex="_ahead$").rename(columns=lambda name: name[: -len("_ahead")])
    return predictions[["measured"]].join(ahead).dropna(subset="predicted")


def main_inputs(importance: pd.DataFrame) -> list[tuple[str, float]]:
    """Return the labels of the inputs that matter most, each with its share in percent."""
    top = importance[~importance["is_set"]].dropna(subset="share_pct")[:_MOST_INPUTS]
    return [
        (label(name, with_unit=False), share)
        for name, share in zip(top["input"], top["share_pct"], strict=True)
    ]


def bound_use(target: str) -> BoundUse:
    """Return what a bound is good for: a target may be a control, a harm or a strength."""
    tail = unsafe_tail(target)
    if controls([target]):
        if tail == "high":  # explosives, of which too little in stock stops the round
            return BoundUse("upper", "Stock for", " That is not a charge to load.")
        return BoundUse("", "Expect", " It forecasts what the crew will choose, and is no advice.")
    if tail == "high":
        return BoundUse("upper", "Allow for")
    return BoundUse("lower" if tail else "", "Design with")


def _as_error(value: float, summary: RunSummary) -> str:
    return amount(value, summary.target) if summary.headline.metric == "rmse" else figure(value, 3)


def _error(summary: RunSummary) -> Fact:
    how = "Ahead of the face" if summary.headline.protocol == "ahead" else "On held-out groups"
    title = f"Typical error ({problem_of(summary).error_label})"
    return title, _as_error(summary.headline.error, summary), how


def _best_rule(summary: RunSummary) -> tuple[str, float]:
    """Return the simple rule with the least error, in words, and that error."""
    headline = summary.headline
    column = f"{headline.metric}_ahead" if headline.protocol == "ahead" else headline.metric
    errors = {
        row["family"]: row[column]
        for row in summary.leaderboard
        if row["family"] in _RULES and row.get(column) is not None
    } | {"mean": headline.baseline_error}
    rule = min(errors, key=errors.__getitem__)
    return rule_in_words(rule, summary), errors[rule]


def rule_in_words(rule: str, summary: RunSummary) -> str:
    """Return a rule of a run's leaderboard as it reads after "for"."""
    return f"guessing {problem_of(summary).baseline_label}" if rule == "mean" else _RULES[rule]


def _rival(summary: RunSummary) -> Fact:
    rule, theirs = _best_rule(summary)
    ours, error = summary.headline.error, _as_error(theirs, summary)
    if ours < _CLEARLY_LESS * theirs and summary.beats_mean_p < _NO_SKILL_P:
        gain = percent(1 - ours / theirs)
        return "The rule that it beats", error, f"for {rule}. The model errs {gain} less."
    return "The best simple rule", error, f"for {rule}. The model is not clearly better."


def _design_value(summary: RunSummary, held_out: pd.DataFrame) -> Fact:
    target, measured = summary.target, held_out["measured"]
    side, verb, caution = bound_use(target)
    if summary.beats_mean_p >= _NO_SKILL_P:
        low, high = measured.quantile([0.05, 0.95])
        value, words = {
            "lower": (amount(low, target), "5% of the results were below this"),
            "upper": (amount(high, target), "5% of the results were above this"),
            "": (f"{figure(low, 3)} to {amount(high, target)}", "90% of the results were within"),
        }[side]
        return f"{verb} the results", value, f"{words}.{caution} The model adds nothing."
    if not side:
        reach = amount((held_out["upper"] - held_out["lower"]).mean() / 2, target)
        return verb, "the 90% interval", f"on average {reach} either side of a prediction.{caution}"
    sign, way = (-1, "below") if side == "lower" else (1, "above")
    reach = amount(sign * (held_out[side] - held_out["predicted"]).mean(), target)
    beyond = percent((sign * (measured - held_out[side]) > 0).mean())
    words = (
        f"on average {reach} {way} a prediction. It should hold for 95%, and {beyond} of the "
        f"results were {way} it.{caution}"
    )
    return verb, f"the {side} bound", words


def _evidence_against(summary: RunSummary, version: Version) -> list[str]:
    headline = summary.headline
    evidence = [caution for caution in summary.cautions if not is_about_ranking(caution)]
    # Cautions that earlier releases stored say "held for".
    is_said = any(" covered " in caution or " held for " in caution for caution in evidence)
    if headline.coverage < _LEAST_COVERAGE and not is_said:
        evidence.append(f"The 90% bounds covered only {percent(headline.coverage)} of the rows.")
    if (field := version.field) and (
        field["drifted"]
        or field["coverage"] < _LEAST_COVERAGE
        or field[headline.metric] > _WORSE_ON_NEW_ROWS * field[f"usual_{headline.metric}"]
    ):
        evidence.append(" ".join(describe_field(field)))
    return evidence
