"""A study's track record as users are given it: by row or by period, and as its pages' figures."""

from typing import NamedTuple

import pandas as pd

from rockcore.analysis.track_record import SCORES, periods_of, scores_by
from rockcore.common import schema
from rockcore.common.errors import BadInput, Damaged
from rockcore.common.wording import Option, Sentence
from rockcore.pipeline.track.lines import ID
from rockcore.pipeline.track.record import TrackRecord, read_record
from rockcore.report.live import LiveFigures, held_sentence
from rockcore.report.metrics import problem_of
from rockcore.store.catalog import Catalog
from rockcore.study.champion import beside
from rockcore.study.history import History

PERIODS = ("campaign", "week", "month")
# A page does not wait for a long backlog, such as that of a store of an earlier release.
_MOST_STEPS_FOR_A_PAGE = 20


class Monitored(NamedTuple):
    """The table of `monitor`, and what its reader must know of it."""

    rows: pd.DataFrame
    notes: list[str]


def monitor(history: History, by: str) -> Monitored:
    """Return a study's track record by `row`, or its scores by one of `PERIODS`."""
    if by not in ("row", *PERIODS):
        fault = "{} is {!r}; it takes row, campaign, week or month."
        raise BadInput(Sentence(fault, Option("by"), by))
    record, version = read_record(history), history.shown()
    if isinstance(record.fault, Damaged | OSError):
        raise record.fault
    lines = record.lines
    notes = [*filter(None, [held_sentence(lines, version, are_counted=True), _lag(record)])]
    if by == "row":
        return Monitored(by_row(lines, version.classes_ordered), notes)
    if lines.empty:
        return Monitored(pd.DataFrame(columns=["period", *SCORES]), notes)
    table = scores_by(lines, periods_of(lines, by), problem_of(version))
    table = table if by == "campaign" else table.sort_index()
    table["drifted"] = table["drifted"].map(", ".join).astype("str")
    return Monitored(table.reset_index(names="period"), notes)


def by_row(lines: pd.DataFrame, has_ordered_classes: bool) -> pd.DataFrame:
    """Return lines of a track record as users are given them, under their table's own ids."""
    ids = lines.filter(regex=f"^{ID}").rename(columns=lambda name: name.removeprefix(ID))
    ids = ids.loc[:, (ids.notna() & (ids != "")).any()]
    ids = ids.rename(columns={schema.FILE: "file", schema.LINE: "line"})
    results = lines.reindex(columns=["measured", "predicted", "lower", "upper", "version"])
    if "plausible" in lines:
        results["plausible"] = lines["plausible"]
        if has_ordered_classes:
            classes = lines["plausible"].str.split("|")
            results = results.assign(lower=classes.str[0], upper=classes.str[-1])
    return beside(ids, results)


def record_for_pages(history: History, catalog: Catalog) -> TrackRecord:
    """Return a study's record as far as it can be had at once."""
    return read_record(history, catalog, _MOST_STEPS_FOR_A_PAGE)


def live_figures(history: History, number: int, record: TrackRecord) -> LiveFigures | None:
    """Return what a version's pages lead with, if the record has anything to say of it."""
    version, lines = history.version(number), record.lines
    is_champion = number == history.champion
    if not is_champion:
        lines = lines[lines["version"] == number]
    if lines.empty and not (is_champion and _lag(record)):
        return None
    return LiveFigures.of(
        lines, version, history.run_of(version).summary, is_champion, _lag(record)
    )


def _lag(record: TrackRecord) -> str:
    if record.fault:
        return f"The track record is not up to date. {record.fault}"
    if not record.behind:
        return ""
    return (
        f"The track record lacks the last {record.behind:,} landings. `rockcore monitor` adds them."
    )
