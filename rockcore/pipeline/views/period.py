"""A week or a month of a site, for its manager: what was driven, forecast, met and decided."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd

from rockcore.analysis.track_record import PERIOD_FORMATS, days_of, rule_of
from rockcore.common.errors import BadInput
from rockcore.common.frames import times
from rockcore.common.write import write_file
from rockcore.drilling.joined import Joined
from rockcore.drilling.progress import rounds_driven
from rockcore.pipeline.track.monitor import by_row
from rockcore.pipeline.track.record import track_record
from rockcore.pipeline.views.interpret import zones_so_far
from rockcore.report.period_page import StudyInPeriod, period_page, period_sentences
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.history import History
from rockcore.tables.stored import Tables

_FREQUENCIES = {"week": "W-SUN", "month": "M"}
_DECISION_COLUMNS = ["time", "study", "decision", "subject", "by", "reason"]


@dataclass(frozen=True, repr=False)
class PeriodSummary:
    """What happened on a site in a week or a month.

    Attributes
    ----------
    period : str
        Such as `2024-W03` or `2024-01`.
    first_day, last_day : date
        Both are of the period.
    rounds : DataFrame
        Each round of those days, with its `chainage_m` and `advance_m`.
    zones : DataFrame
        Each zone that their logs show.
    held : DataFrame
        Each campaign that a study holds today, and why.
    decisions : DataFrame
        Each publication, refusal, hold and decision by hand, with who made it. The site's latest
        period also has those made since.
    notes : list of str
        What the figures leave out.
    """

    period: str
    first_day: date
    last_day: date
    rounds: pd.DataFrame
    zones: pd.DataFrame
    held: pd.DataFrame
    decisions: pd.DataFrame
    notes: list[str]
    _studies: list[StudyInPeriod] = field(default_factory=list)

    @property
    def forecasts(self) -> dict[str, pd.DataFrame]:
        """By study, each row that was measured in the period beside its forecast."""
        return {study.name: study.rows for study in self._studies}

    def page(self) -> bytes:
        """Return it as one HTML file, which prints and needs no network."""
        tables = self.rounds, self._studies, self.zones, self.held, self.decisions
        return period_page(self._title, *tables, self.notes)

    def write_page(self, out: str | Path) -> Path:
        """Save the page.

        Parameters
        ----------
        out : path
            An .html file, which is returned.
        """
        return write_file(self.page(), Path(out))

    @property
    def _title(self) -> str:
        if "W" not in self.period:
            return f"{self.first_day:%B %Y}"
        return f"Week {self.period}, {self.first_day} to {self.last_day}"

    def __str__(self) -> str:
        tables = self.rounds, self._studies, self.zones, self.held, self.decisions
        return "\n".join([self._title, *period_sentences(*tables)])

    __repr__ = __str__


def summarise_period(store: Store, period: str = "week") -> PeriodSummary:
    """Sum up a `period`, such as `2024-W03` or `2024-01`; or the latest `week` or `month`."""
    kind, day = _read_period(period)
    catalog, histories = Catalog(store), History.of_all(store)
    rounds = _rounds(catalog)
    records = {history.name: track_record(history, catalog) for history in histories}
    latest = _work_days(rounds, records).max()
    span = pd.Period(day or (latest if pd.notna(latest) else _today()), _FREQUENCIES[kind])

    def is_within(days: pd.Series) -> pd.Series:
        return days.between(span.start_time, span.end_time)

    studies = [
        _study(history, lines[is_within(days_of(lines))])
        for history, lines in zip(histories, records.values(), strict=True)
        if history.champion
    ]
    zones, decisions = zones_so_far(catalog), _decisions(catalog, histories)
    is_latest = span.start_time <= latest <= span.end_time
    is_shown = decisions["time"] >= span.start_time if is_latest else is_within(decisions["time"])
    held = [
        (history.name, campaign, why)
        for history in histories
        for campaign, why in history.standing_holds(catalog).items()
    ]
    return PeriodSummary(
        f"{span.start_time:{PERIOD_FORMATS[kind]}}",
        span.start_time.date(),
        span.end_time.date(),
        rounds[is_within(rounds["date"])].reset_index(drop=True),
        zones[is_within(zones["date"])].reset_index(drop=True),
        pd.DataFrame(held, columns=["study", "campaign", "reason"]),
        decisions[is_shown].reset_index(drop=True),
        list(_notes(rounds, zones, histories)),
        studies,
    )


def list_periods(store: Store) -> dict[str, list[str]]:
    """Name each `week` and `month` with a round, a measured row or a decision, latest first."""
    catalog, histories = Catalog(store), History.of_all(store)
    records = {history.name: track_record(history, catalog) for history in histories}
    days = pd.concat(
        [_work_days(_rounds(catalog), records), _decisions(catalog, histories)["time"]]
    )
    days = days.dt.normalize().drop_duplicates().sort_values(ascending=False)
    return {kind: list(days.dt.strftime(form).unique()) for kind, form in PERIOD_FORMATS.items()}


def _read_period(text: str) -> tuple[str, date | None]:
    """Return whether a period is a week or a month, and its first day unless it is the latest."""
    if (word := text.strip().lower()) in _FREQUENCIES:
        return word, None
    if named := re.fullmatch(r"([12]\d{3})(-?w|-)(\d\d?)", word):
        year, number = int(named[1]), int(named[3])
        with suppress(ValueError):  # there is no such week or month
            if "w" in word:
                return "week", date.fromisocalendar(year, number, 1)
            return "month", date(year, number, 1)
    raise BadInput(
        f"{text[:40]!r} is no period. Give a week such as 2024-W03, a month such as 2024-01, "
        "or the word week or month for the latest."
    )


def _today() -> pd.Timestamp:
    return pd.Timestamp(datetime.now(UTC).date())


def _work_days(rounds: pd.DataFrame, records: dict[str, pd.DataFrame]) -> pd.Series:
    """Return the days of rounds and of measured rows. One in the future is a slip of the pen."""
    days = pd.concat([rounds["date"], *map(days_of, records.values())]).dropna()
    return days[days < _today() + pd.Timedelta(days=2)]


def _rounds(catalog: Catalog) -> pd.DataFrame:
    """Return the rounds of every table. One that has only been drilled is dated by its logs."""
    tables = Tables(catalog)
    joined = Joined({kind: tables.records(kind) for kind in ("holes", "rounds")})
    rounds = joined.with_numbers(joined.rounds)
    return rounds_driven([rounds, *map(tables.read, catalog.plain_tables())])


def _study(history: History, lines: pd.DataFrame) -> StudyInPeriod:
    version = history.version()
    summary = history.run_of(version).summary
    rows = by_row(lines, version.classes_ordered)
    return StudyInPeriod(history.name, version, summary, rule_of(summary), lines, rows)


def _decisions(catalog: Catalog, histories: list[History]) -> pd.DataFrame:
    """Return all that was decided of campaigns and of versions, oldest first."""
    found = [
        event | {"decision": event["kind"], "subject": f"campaign {event['campaign']}"}
        for event in catalog.ledger.events
        if event["kind"] in ("withdraw", "restore")
    ]
    found += [
        each | {"study": history.name, "subject": each["version"] and f"version {each['version']}"}
        for history in histories
        for each in history.decisions
    ]
    table = pd.DataFrame(found, columns=_DECISION_COLUMNS).fillna("").astype("str")
    return table.assign(time=times(table, "time")).sort_values("time", kind="stable")


def _notes(rounds: pd.DataFrame, zones: pd.DataFrame, histories: list[History]) -> Iterator[str]:
    is_simulated = any(history.shown().simulated for history in histories)
    if is_simulated or rounds["site"].str.startswith("simulated").any():
        yield "The data are simulated."
    for things, lines in (("Rounds", rounds), ("Zones", zones)):
        if undated := lines["date"].isna().sum():
            yield f"{things} that have no date, and so are in no period: {undated:,}."
    for history in histories:
        if not history.champion:
            yield f"Study {history.name} has no champion, and makes no forecasts."
