"""A track record in words: what a champion's pages lead with, once rows have been measured."""

from dataclasses import dataclass

import pandas as pd

from rockcore.analysis.track_record import latest, poor_spell, rule_of, scores
from rockcore.common.formatting import figure, listed, percent
from rockcore.report.blocks import amount
from rockcore.report.first_screen import Fact, rule_in_words
from rockcore.report.metrics import problem_of
from rockcore.study.history import Version
from rockcore.study.summary import RunSummary


@dataclass(frozen=True)
class LiveFigures:
    """How the forecasts of the latest measured rows did.

    Attributes
    ----------
    facts, in_words
        The figures, and the error alone in a phrase. Both are empty if every row is held.
    alarm
        Why the forecasts are clearly poor, if they are.
    notes
        What the figures leave out, or do not show.
    """

    facts: list[Fact]
    in_words: str
    alarm: str
    notes: list[str]

    @classmethod
    def of(
        cls, lines: pd.DataFrame, version: Version, summary: RunSummary, is_champion: bool, lag: str
    ) -> "LiveFigures":
        """Describe some lines of a track record for a version's page. `lag` says what they lack."""
        notes = [*filter(None, [held_sentence(lines, version, are_counted=False), lag])]
        if (counted := lines[~lines["held"]]).empty:
            return cls([], "", "", notes)
        lines, problem = latest(counted), problem_of(version)
        live, rule = scores(lines, problem), rule_in_words(rule_of(summary), summary)
        error, rule_error = (
            in_target_unit(live[name], version) for name in ("error", "rule_error")
        )
        is_all = len(lines) == len(counted)
        rows = f"{'' if is_all else 'the last '}{_rows(lines)}"
        facts = [
            (f"Live error ({problem.error_label})", error, f"on {rows}"),
            ("The rule's live error", rule_error, f"for {rule}"),
            ("The 90% bounds covered", percent(live["coverage"]), "of those rows"),
        ]
        if not version.classes:
            way = "high" if live["bias"] > 0 else "low"
            facts.append(
                ("Bias", in_target_unit(abs(live["bias"]), version), f"too {way} on average")
            )
        own = lines[lines["version"] == version.number]
        if len(own) < len(lines):
            of_own = (
                f"{len(own):,} of them, {_result(own, version)}" if len(own) else "none of them"
            )
            whose = "Each row was forecast by the champion of its day."
            notes.insert(0, f"{whose} Version {version.number} forecast {of_own}.")
        if not is_all:
            notes.append(f"In all: {_rows(counted)}, {_result(counted, version)}.")
        if live["drifted"]:
            notes.append(f"Inputs that drifted: {listed(live['drifted'], 6)}.")
        spell = poor_spell(counted) if is_champion else None
        in_words = f"{error} live on {rows}, against {rule_error} for {rule}"
        return cls(facts, in_words, spell.sentence if spell else "", notes)


def held_sentence(lines: pd.DataFrame, version: Version, are_counted: bool) -> str:
    """Say how the held rows among some lines did, and whether the figures count them."""
    if (held := lines[lines["held"]]).empty:
        return ""
    campaigns = listed(held["campaign"].unique(), 4)
    said = f"Held: {_rows(held)} of {campaigns}, {_result(held, version)}."
    if not are_counted:
        return f"{said} The live figures leave held rows out."
    if (others := lines[~lines["held"]]).empty:
        return said
    return f"{said} They are counted here. Not held: {_rows(others)}, {_result(others, version)}."


def _rows(lines: pd.DataFrame) -> str:
    return "1 new row" if len(lines) == 1 else f"{len(lines):,} new rows"


def _result(lines: pd.DataFrame, version: Version) -> str:
    error = in_target_unit(problem_of(version).error(lines["loss"].to_numpy()), version)
    return (
        f"with an error of {error}, and 90% bounds that covered {percent(lines['covered'].mean())}"
    )


def in_target_unit(value: float, version: Version) -> str:
    """Return an error or a bias to three digits, with the target's unit if it has one."""
    return figure(value, 3) if version.classes else amount(value, version.target)
