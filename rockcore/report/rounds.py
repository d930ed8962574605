"""The wording of a round's answer, for pages and commands. A site acts round by round."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.common.formatting import figure, percent
from rockcore.learn.problem import Problem
from rockcore.report.blocks import Table, amount, in_unit, label, unit_of
from rockcore.report.drilling import is_of_whole_round
from rockcore.report.first_screen import Fact, bound_use
from rockcore.study.by_round import mean_answers
from rockcore.study.champion import Champion
from rockcore.study.questions import NO_QUESTIONS, P_ABOVE, Questions

DO_NOT_TRUST = " Do not trust it: it is out of domain."
_MOST_FACTS, _MOST_SHOWN = 4, 200
_LEAST_CHANCE_SHOWN = 0.001  # a smaller one rests on the tail's assumed shape alone


def round_lines(
    rows: pd.DataFrame, problem: Problem, champion: Champion | None = None
) -> pd.DataFrame:
    """Return `mean_answers` for the rows that have a prediction and name a round, if any."""
    if not column_of("round", rows.columns) or (rows := rows[rows["predicted"].notna()]).empty:
        return pd.DataFrame()
    return mean_answers(rows, problem, champion).drop(index="", errors="ignore")


def round_facts(
    lines: pd.DataFrame, target: str, confidence: float, questions: Questions = NO_QUESTIONS
) -> list[Fact]:
    """Return the title, answer and bounds of each of the last few of `round_lines`."""
    facts = []
    for title, line in lines.tail(_MOST_FACTS).iterrows():
        value, words = answer(line, target, confidence, questions)
        if line["distrusted"] == line["rows"]:
            words += DO_NOT_TRUST
        elif line["distrusted"]:
            words += f" Out of domain: {line['distrusted']:,} of its {line['rows']:,} rows."
        facts.append((str(title), value, words))
    return facts


def round_sentences(rows: pd.DataFrame, champion: Champion, confidence: float) -> list[str]:
    """Return `round_facts` as sentences for a terminal, for the rounds that have several rows."""
    if (lines := round_lines(rows, champion.model.problem, champion)).empty:
        return []
    lines = lines[lines["rows"] > 1].tail(_MOST_FACTS)
    facts = round_facts(lines, champion.target, confidence, champion.questions)
    return [
        f"{title}: {champion.target} is {value}, as the mean of {count:,} rows. {words}"
        for (title, value, words), count in zip(facts, lines["rows"], strict=True)
    ]


def answer(row: pd.Series, target: str, confidence: float, questions: Questions) -> tuple[str, str]:
    """Return a row's or a round's prediction as text, and sentences on its bounds."""
    if isinstance(likeliest := row["predicted"], str):
        plausible, chance = row["plausible"].replace("|", ", "), percent(row["probability"])
        return likeliest, f"Plausible: {plausible}. The probability of {likeliest} is {chance}."
    interval = f"{figure(row['lower'], 3)} to {amount(row['upper'], target)}"
    words = f"{percent(confidence)} interval: {interval}."
    use = bound_use(target)
    if use.side:
        sure, way = percent((1 + confidence) / 2), "less" if use.side == "lower" else "more"
        words += f" {use.verb} {amount(row[use.side], target)}: it is {sure} sure to be no {way}."
    words += use.caution
    words += "".join(f" {title}: {value}." for title, value in asked_facts(row, target, questions))
    return amount(row["predicted"], target), words


def asked_facts(
    row: pd.Series | Mapping[str, Any], target: str, questions: Questions
) -> list[tuple[str, str]]:
    """Return a title and a value for each quantile and chance that was asked of a row."""
    facts = [
        (f"{100 * level:g}% quantile", amount(row[name], target))
        for level, name in zip(questions.levels, questions.quantile_columns, strict=True)
    ]
    if questions.limit is not None and P_ABOVE in row:
        facts.append(
            (f"Chance of more than {_limit(target, questions.limit)}", _chance(row[P_ABOVE]))
        )
    return facts


def what_is_asked(target: str, questions: Questions) -> str:
    """Say what the column `p_above` is, if there is one."""
    if questions.limit is None:
        return ""
    return f" “{label(P_ABOVE)}” is the chance of more than {_limit(target, questions.limit)}."


def _limit(target: str, limit: float) -> str:
    return f"{limit:,g} {unit_of(target)}".strip()


def _chance(chance: float) -> str:
    if chance < _LEAST_CHANCE_SHOWN:
        return f"under {percent(_LEAST_CHANCE_SHOWN)}"
    return (
        f"over {percent(1 - _LEAST_CHANCE_SHOWN)}"
        if chance > 1 - _LEAST_CHANCE_SHOWN
        else f"{chance:.1%}"
    )


def rounds_table(
    lines: pd.DataFrame, target: str, confidence: float, questions: Questions
) -> Table:
    """Return the table of `round_lines`."""
    names = {name: in_unit(name, target) for name in ("predicted", "lower", "upper")}
    shown = lines.reset_index(drop=True).drop(columns="in_domain")
    return Table(
        "By round",
        f"Each round with its {percent(confidence)} bounds.{what_is_asked(target, questions)} "
        f"{what_a_row_is(lines, target)}",
        shown.rename(columns=names | {"distrusted": "out of domain"}),
        shown=_MOST_SHOWN,
    )


def what_a_row_is(lines: pd.DataFrame, target: str) -> str:
    """Say how a round's answer comes from its rows, if it has several."""
    if lines.empty or lines["rows"].max() == 1:
        return ""
    if is_of_whole_round(target):
        return (
            f"Each hole's or sample's row estimates the whole round's "
            f"{label(target, with_unit=False)}, not its own share, so do not add them up. "
            "A round's answer is their mean."
        )
    return "A round's answer is the mean over its holes or samples, which differ among themselves."
