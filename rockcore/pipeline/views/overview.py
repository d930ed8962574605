"""A site at a glance: what needs attention, the latest forecast, and each study in a line."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import Damaged
from rockcore.drilling.ids import ROUND
from rockcore.pipeline.track.monitor import live_figures, record_for_pages
from rockcore.report.first_screen import Fact, error_in_words
from rockcore.report.metrics import problem_of
from rockcore.report.rounds import round_facts, round_lines
from rockcore.report.version_status import open_refusal
from rockcore.rows.rounds import heading_columns
from rockcore.store.catalog import Catalog, WaitingFile
from rockcore.store.encoding import from_parquet
from rockcore.store.objects import Store
from rockcore.study.history import History, Version
from rockcore.tables.stored import with_one_predicted

_LANDINGS_BETWEEN = 10


@dataclass(frozen=True)
class StudyLine:
    """`shown` is a study's champion, or else its latest version. `trouble` may be empty."""

    name: str
    shown: Version
    champion: int | None
    error: str
    trouble: str


@dataclass(frozen=True)
class LatestAnswer:
    """What one study's champion said of the latest round when its logs landed."""

    study: str
    version: Version
    facts: list[Fact]


@dataclass(frozen=True)
class Overview:
    """The home page's facts. Each list has the latest first.

    Attributes
    ----------
    held
        Each held campaign, the study that holds it, and why.
    refused_files
        Each unread file's campaign, and why it was not read.
    """

    studies: list[StudyLine]
    forecasts: list[LatestAnswer]
    held: list[tuple[str, str, str]]
    waiting: list[WaitingFile]
    refused_files: list[tuple[str, str]]

    @property
    def needs_attention(self) -> bool:
        """Whether anything waits for a person."""
        troubles = any(study.trouble for study in self.studies)
        return bool(self.held or self.waiting or self.refused_files or troubles)


def overview(store: Store) -> Overview:
    """Describe a store, from its ledgers and one summary for each study."""
    catalog = Catalog(store)
    histories = {history.name: history for history in History.of_all(store) if history.versions}
    current = {name: state for name, state in catalog.campaigns.items() if not state.withdrawn}
    return Overview(
        studies=[_study_line(history, catalog) for history in histories.values()],
        forecasts=_latest_forecasts(catalog, histories),
        held=[
            (campaign, name, why)
            for name, history in histories.items()
            for campaign, why in reversed(history.standing_holds(catalog).items())
        ],
        waiting=[file for file in reversed(catalog.waiting.values()) if file.campaign in current],
        refused_files=[
            (name, why) for name in reversed(current) for why in current[name].refused.values()
        ],
    )


def _study_line(history: History, catalog: Catalog) -> StudyLine:
    shown = history.shown()
    resting = f"It rests until its rows change. {history.resting}" if history.resting else ""
    trouble = resting or open_refusal(history)
    try:
        error = error_in_words(history.run_of(shown).summary)
        if live := live_figures(history, shown.number, record_for_pages(history, catalog)):
            error = f"{live.in_words}. In training: {error}" if live.in_words else error
            trouble = f"{live.alarm} {trouble}".strip()
    except Damaged as damage:  # the other studies are still of use
        error, trouble = "", str(damage)
    return StudyLine(history.name, shown, history.champion, error, trouble)


def _latest_forecasts(catalog: Catalog, histories: dict[str, History]) -> list[LatestAnswer]:
    read = cache(lambda part_key: catalog.store.read(part_key, from_parquet))

    def landings() -> Iterator[pd.DataFrame]:
        found = (read(part.key) for part in reversed(catalog.parts(schema.PREDICTIONS)))
        return filter(len, found)  # a repair leaves an empty part for forecasts that were lost

    if (last := next(landings(), None)) is None:
        return []
    forecasts = []
    for (name, number), _ in last.groupby(["study", "version"], sort=False):
        version = histories[name].version(int(number))
        rows = _last_round(
            rows[(rows["study"] == name) & (rows["version"] == number)] for rows in landings()
        )
        lines = round_lines(rows, problem_of(version))
        if facts := round_facts(lines, version.target, schema.FORECAST_CONFIDENCE):
            forecasts.append(LatestAnswer(name, version, facts))
    return forecasts


def _last_round(landings: Iterator[pd.DataFrame]) -> pd.DataFrame:
    """Return the latest forecast of each row of the last round, from landings latest first.

    A round's logs may land one at a time, and between another heading's. So the search goes back
    until a few landings in a row have none of them.
    """
    last = next(landings)
    wanted = last.reindex(columns=[*ROUND, *heading_columns(last), schema.ROUND_NAME])
    wanted = wanted.astype("str").fillna("").iloc[-1]
    found, missed = [], 0
    for rows in chain([last], landings):
        ids = rows.reindex(columns=wanted.index).astype("str").fillna("")
        is_of_round = (ids == wanted).all(axis=1)
        found += [rows[is_of_round]] if is_of_round.any() else []
        if (missed := 0 if is_of_round.any() else missed + 1) == _LANDINGS_BETWEEN:
            break
    rows = pd.concat(found, ignore_index=True).drop_duplicates(schema.ROW_ID)
    return with_one_predicted(rows).infer_objects().astype({"in_domain": bool})
