"""A week or a month of a site, as a page to print and as a few sentences."""

from dataclasses import dataclass

import pandas as pd

from rockcore.analysis.track_record import scores
from rockcore.common.formatting import counted, percent
from rockcore.report.blocks import (
    BLUE,
    RED,
    Figure,
    Section,
    Table,
    axes,
    interval_bars,
    label,
    points,
)
from rockcore.report.first_screen import rule_in_words
from rockcore.report.live import held_sentence, in_target_unit
from rockcore.report.metrics import problem_of
from rockcore.report.page import render
from rockcore.study.history import Version
from rockcore.study.summary import RunSummary

_MOST_DECISIONS, _MOST_ZONES, _MOST_DRAWN = 200, 15, 400
_NOBODY = "not recorded"


@dataclass(frozen=True)
class StudyInPeriod:
    """A study's champion, the rule that it is set against, and a period of its track record.

    `lines` are as `track_record` gives them, and `rows` as `monitor` does.
    """

    name: str
    version: Version
    summary: RunSummary
    rule: str
    lines: pd.DataFrame
    rows: pd.DataFrame

    @property
    def sentence(self) -> str:
        """How its forecasts did."""
        held = held_sentence(self.lines, self.version, are_counted=False)
        if (lines := self.lines[~self.lines["held"]]).empty:
            return f"{self.name}: {held or 'nothing was measured.'}"
        live = scores(lines, problem_of(self.version))
        error, rule_error = (
            in_target_unit(live[name], self.version) for name in ("error", "rule_error")
        )
        return (
            f"{self.name}: rows measured, {len(lines):,}. The forecasts had an error of {error}, "
            f"against {rule_error} for {rule_in_words(self.rule, self.summary)}. Their 90% bounds "
            f"covered {percent(live['coverage'])}. {held}"
        ).strip()


def period_sentences(
    rounds: pd.DataFrame,
    studies: list[StudyInPeriod],
    zones: pd.DataFrame,
    held: pd.DataFrame,
    decisions: pd.DataFrame,
) -> list[str]:
    """Say what a period came to, with a line for each decision that a person made."""
    facts = _facts(rounds, zones, held, decisions)
    by_hand = decisions[decisions["decision"].isin(["promote", "rollback", "withdraw", "restore"])]
    return [
        *(f"{name}: {value}{beside and f' ({beside})'}." for name, value, beside in facts),
        *(
            " ".join(
                f"{each.time:%Y-%m-%d}, by {each.by or _NOBODY}: {each.decision} {each.study} "
                f"{each.subject}. {each.reason}".split()
            )
            for each in by_hand.itertuples()
        ),
        *(study.sentence for study in studies),
    ]


def period_page(
    title: str,
    rounds: pd.DataFrame,
    studies: list[StudyInPeriod],
    zones: pd.DataFrame,
    held: pd.DataFrame,
    decisions: pd.DataFrame,
    notes: list[str],
) -> bytes:
    """Draw a period. The tables are those of a `PeriodSummary`."""
    decisions = decisions.assign(
        time=decisions["time"].dt.strftime("%Y-%m-%d %H:%M"),
        by=decisions["by"].replace("", _NOBODY),
    )
    zones = zones.assign(date=zones["date"].dt.strftime("%Y-%m-%d"))
    sections = [
        Section("Progress", [Table("By heading", "", _by_heading(rounds))]),
        Section(
            "Forecasts against outcomes",
            [_forecasts(study) for study in studies if len(study.lines)],
            [study.sentence for study in studies],
        ),
        Section(
            "Zones",
            [_table("Zones met", "The widest come first.", _widest_first(zones), _MOST_ZONES)],
        ),
        Section(
            "Holds and decisions",
            [
                _table("Held today", "These rows are left out until they are settled.", held),
                _table("Decisions", "Times are in UTC.", decisions),
            ],
        ),
    ]
    return render(title, sections, facts=_facts(rounds, zones, held, decisions), cautions=notes)


def _facts(
    rounds: pd.DataFrame, zones: pd.DataFrame, held: pd.DataFrame, decisions: pd.DataFrame
) -> list[tuple[str, str, str]]:
    def kinds(column: pd.Series) -> str:
        return counted(column.value_counts().to_dict()) if len(column) else ""

    measured = rounds["advance_m"].count()
    advance = f"{rounds['advance_m'].sum():,.1f} m" if measured or rounds.empty else "not recorded"
    return [
        ("Rounds", f"{len(rounds):,}", ""),
        (
            "Advance",
            advance,
            f"of {measured:,} of the rounds" if 0 < measured < len(rounds) else "",
        ),
        ("Zones met", f"{len(zones):,}", kinds(zones["kind"])),
        ("Decisions", f"{len(decisions):,}", kinds(decisions["decision"])),
        ("Campaigns held today", f"{held['campaign'].nunique():,}", ""),
    ]


def _by_heading(rounds: pd.DataFrame) -> pd.DataFrame:
    grouped = rounds.groupby(["site", "heading"])
    table = pd.DataFrame(
        {
            "rounds": grouped.size(),
            "advance (m)": grouped["advance_m"].sum(min_count=1),
            "first round": grouped["round"].first(),
            "last round": grouped["round"].last(),
            "from chainage (m)": grouped["chainage_m"].first().map(_metres),
            "to chainage (m)": grouped["chainage_m"].last().map(_metres),
        }
    ).reset_index()
    return _filled(table)


def _widest_first(zones: pd.DataFrame) -> pd.DataFrame:
    ends = {name: zones[name].map(_metres) for name in ("from_m", "to_m")}
    return zones.assign(**ends).sort_values("holes", ascending=False, kind="stable")


def _metres(value: float) -> str:
    """A chainage needs its decimals, however many figures it has."""
    return f"{value:,.1f}" if pd.notna(value) else ""


def _table(title: str, how_to_read: str, rows: pd.DataFrame, shown: int = _MOST_DECISIONS) -> Table:
    return Table(title, how_to_read, _filled(rows).rename(columns=label), shown=shown)


def _filled(rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out the columns that say nothing."""
    return rows.loc[:, (rows.notna() & (rows != "")).any()]


def _forecasts(study: StudyInPeriod) -> Figure | Table:
    title = f"{study.name}: {label(study.version.target)}"
    if study.version.classes:
        counts = pd.crosstab(study.lines["measured"], study.lines["predicted"])
        how = "A line for each class that was found, and a column for each that was forecast."
        return Table(title, how, counts.reset_index(names="found"))
    lines, each = study.lines, "row"
    if len(lines) > _MOST_DRAWN or lines["group"].nunique() * 2 <= len(lines):
        values = ["predicted", "lower", "upper", "measured"]
        lines, each = lines.groupby("group", sort=False)[values].mean(), "round or hole"
    lines = lines[-_MOST_DRAWN:]
    turns = list(range(1, len(lines) + 1))
    forecast = points(turns, lines["predicted"], name="forecast", color=BLUE)
    traces = [
        forecast | {"error_y": interval_bars(lines, BLUE, 1.0)},
        points(turns, lines["measured"], name="measured", color=RED, symbol="diamond", opacity=1),
    ]
    how = "Each forecast was made without its outcome. The bars are its 90% bounds."
    return Figure(
        title, how, traces, axes(f"Each {each}, as measured", label(study.version.target)), 260
    )
