"""A site at a glance: what needs attention, the latest forecast, and each study in a line."""

from dataclasses import dataclass

from rockcore.common import schema
from rockcore.common.errors import Damaged
from rockcore.report.first_screen import Fact, error_in_words
from rockcore.report.metrics import problem_of
from rockcore.report.rounds import round_facts, round_lines
from rockcore.report.version_status import open_refusal
from rockcore.store.catalog import Catalog, WaitingFile
from rockcore.store.encoding import from_parquet
from rockcore.store.objects import Store
from rockcore.study.history import History, Version
from rockcore.tables.stored import with_one_predicted

_CONFIDENCE = 0.9  # of the forecasts that a landing stores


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
        studies=[_study_line(history) for history in histories.values()],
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


def _study_line(history: History) -> StudyLine:
    shown = history.shown()
    resting = f"It rests until its rows change. {history.resting}" if history.resting else ""
    trouble = resting or open_refusal(history)
    try:
        error = error_in_words(history.run_of(shown).summary)
    except Damaged as damage:  # the other studies are still of use
        error, trouble = "", str(damage)
    return StudyLine(history.name, shown, history.champion, error, trouble)


def _latest_forecasts(catalog: Catalog, histories: dict[str, History]) -> list[LatestAnswer]:
    if not (parts := catalog.parts(schema.PREDICTIONS)):
        return []
    forecasts = []
    for name, rows in catalog.store.read(parts[-1].key, from_parquet).groupby("study", sort=False):
        version = histories[str(name)].version(int(rows["version"].iloc[0]))
        rows = with_one_predicted(rows).infer_objects().astype({"in_domain": bool})
        lines = round_lines(rows, problem_of(version))
        if facts := round_facts(lines.tail(1), version.target, _CONFIDENCE):
            forecasts.append(LatestAnswer(str(name), version, facts))
    return forecasts
