"""The wording of a round's answer, for pages and commands. A site acts round by round."""

import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.common.formatting import figure, percent
from rockcore.learn.problem import Problem
from rockcore.report.blocks import Table, amount, in_unit, label
from rockcore.report.drilling import is_of_whole_round
from rockcore.report.first_screen import Fact, design_side
from rockcore.study.by_round import mean_answers
from rockcore.study.champion import Champion

DO_NOT_TRUST = " Do not trust it: it is out of domain."
_MOST_FACTS, _MOST_SHOWN = 4, 200


def round_lines(
    rows: pd.DataFrame, problem: Problem, champion: Champion | None = None
) -> pd.DataFrame:
    """Return `mean_answers` for the rows that have a prediction and name a round, if any."""
    if not column_of("round", rows.columns) or (rows := rows[rows["predicted"].notna()]).empty:
        return pd.DataFrame()
    return mean_answers(rows, problem, champion).drop(index="", errors="ignore")


def round_facts(lines: pd.DataFrame, target: str, confidence: float) -> list[Fact]:
    """Return the title, answer and bounds of each of the last few of `round_lines`."""
    facts = []
    for title, line in lines.tail(_MOST_FACTS).iterrows():
        value, words = answer(line, target, confidence)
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
    facts = round_facts(lines, champion.target, confidence)
    return [
        f"{title}: {champion.target} is {value}, as the mean of {count:,} rows. {words}"
        for (title, value, words), count in zip(facts, lines["rows"], strict=True)
    ]


def answer(row: pd.Series, target: str, confidence: float) -> tuple[str, str]:
    """Return a row's or a round's prediction as text, and sentences on its bounds."""
    if isinstance(likeliest := row["predicted"], str):
        plausible, chance = row["plausible"].replace("|", ", "), percent(row["probability"])
        return likeliest, f"Plausible: {plausible}. The probability of {likeliest} is {chance}."
    interval = f"{figure(row['lower'], 3)} to {amount(row['upper'], target)}"
    words = f"{percent(confidence)} interval: {interval}."
    if side := design_side(target):
        words += f" Design with {amount(row[side], target)}."
    return amount(row["predicted"], target), words


def rounds_table(lines: pd.DataFrame, target: str, confidence: float) -> Table:
    """Return the table of `round_lines`."""
    names = {name: in_unit(name, target) for name in ("predicted", "lower", "upper")}
    shown = lines.reset_index(drop=True).drop(columns="in_domain")
    return Table(
        "By round",
        f"Each round with its {percent(confidence)} bounds. {what_a_row_is(lines, target)}",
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
