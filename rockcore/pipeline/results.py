"""What the pipeline returns, and tells operators of."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from rockcore.common.formatting import counted
from rockcore.store.encoding import plain
from rockcore.study.summary import RunSummary

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Landing:
    """What became of one campaign's files. `str` gives it in sentences.

    Attributes
    ----------
    campaign : str
        The campaign's name.
    files, new_files : int
        How many files were sent, and how many of them changed something.
    rows, replaced : dict of str to int
        By table, the rows that landed and those that they superseded.
    flagged : dict of str to int
        Samples that no model will learn from, by reason.
    refused : dict of str to str
        Why each file that could not be read was not.
    waiting : dict of str to str
        For each file that waits, what could not be decided and how to say it.
    notes : list of str
        What the sender may not expect.
    withdrawn : bool
        Whether the campaign is withdrawn, so that its rows do not count.
    forecasts : dict of str to int
        By study, how many new rows its champion forecast.
    has_logs : bool
        Whether the store has drill logs, whose interpretation the landing may change.
    alarms : dict of str to str
        By study, why its forecasts have just become clearly poor.
    faults : list of str
        What could not be forecast, and why. The files have landed all the same.
    """

    campaign: str
    files: int
    new_files: int
    rows: dict[str, int]
    replaced: dict[str, int]
    flagged: dict[str, int]
    refused: dict[str, str]
    waiting: dict[str, str]
    notes: list[str]
    withdrawn: bool
    forecasts: dict[str, int] = field(default_factory=dict)
    has_logs: bool = False
    alarms: dict[str, str] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    @property
    def sentences(self) -> list[str]:
        """What landed, in words."""
        news = f"{self.new_files:,} of {self.files:,} files are new. Rows: {counted(self.rows)}."
        if not self.new_files:
            news = "nothing has landed." if self.waiting else "nothing is new."
        said = [f"Campaign {self.campaign}: {news}"]
        if self.replaced:
            said.append(f"They revise files of their names, which had: {counted(self.replaced)}.")
        if self.flagged:
            said.append(f"Flagged samples: {counted(self.flagged)}.")
        if self.forecasts:
            said.append(f"Rows forecast by champions: {counted(self.forecasts)}.")
        if self.withdrawn:
            said.append("The campaign is withdrawn, so its rows count only once it is restored.")
        said += [f"Study {study}: {why}" for study, why in self.alarms.items()]
        return said + self.faults + self.notes

    @property
    def problems(self) -> list[str]:
        """A sentence for each file that was refused or waits."""
        refusals = [f"Refused: {why}" for why in self.refused.values()]
        return refusals + [f"Waiting: {question}" for question in self.waiting.values()]

    def to_dict(self) -> dict[str, Any]:
        """Return an object of `ingest --json`."""
        return {name: value for name, value in asdict(self).items() if name != "has_logs"}

    def __str__(self) -> str:
        return "\n".join(self.sentences)

    def __repr__(self) -> str:
        refused = f"; {len(self.refused):,} refused" if self.refused else ""
        waiting = f"; {len(self.waiting):,} waiting" if self.waiting else ""
        return (
            f"<Landing {self.campaign!r}: {self.new_files:,} of {self.files:,} files new; "
            f"rows: {counted(self.rows)}{refused}{waiting}>"
        )


@dataclass(frozen=True, eq=False)
class TrainResult:
    """A study's latest version, and what a `train` or `retrain` decided of it.

    The attributes, but for `summary`, are the keys of `train --json`.

    Attributes
    ----------
    study, run : str
        The study's name, and that of the run's folder in the store.
    version : int
        The version that this run made, or else the latest.
    is_new, published : bool
        Whether this run made that version, and whether the gate made it the champion.
    reason : str
        Why it did or did not.
    champion : int or None
        The champion's version after the run.
    leaderboard : DataFrame
        The held-out scores of each family, and of `blend`, which is the version.
    table, target, inputs, left, rows, groups, grouped_by, repeats, metrics
        What was used. `left` says why each other column was not.
    friedman, ties, protocols, validation, datasets
        The tests between families, and the pooled scores under each way of holding rows out.
    headline : dict
        The one `error` that stands for the version, its `metric`, `coverage` and `protocol`.
    rule : str or None
        In an ordered study, the baseline that the version is, if nothing beat it.
    ahead_by_age, rock_types : list of dict, or None
        The error and coverage by the age of the last record, and by rock type.
    classes, classes_ordered, class_scores, rock_changes
        For a target that is a class: its classes and whether they are in order, the precision and
        recall of each, and along a drive the changes of class that were caught.
    held : dict of str to str
        Why each campaign that was left out is.
    resting, deferred : str
        Why the study's rows give no new version: if they cannot, or are not yet worth a fit.
    field : dict or None
        The champion's error and coverage on the new rows, and what drifted.
    cautions, notes, failed
        What to beware of, what else to know, and why any family was left out.
    report : str
        Where the version's page is.
    tasks : dict of str to int
        How many fitting tasks were `computed` and `reused`.
    ingested : list of Landing
        What became of the files that `train` was given.
    summary : RunSummary
        The run's own record, from which the sentences about it are made.
    """

    study: str
    run: str
    table: str
    target: str
    rows: int
    groups: int
    grouped_by: str
    inputs: list[str]
    left: dict[str, str]
    repeats: int
    leaderboard: "pd.DataFrame"
    friedman: dict[str, float | None]
    ties: str
    protocols: dict[str, dict[str, float]]
    cautions: list[str]
    notes: list[str]
    failed: dict[str, str]
    metrics: list[str]
    validation: dict[str, Any] | None
    datasets: dict[str, dict[str, float]] | None
    headline: dict[str, Any]
    rule: str | None
    ahead_by_age: list[dict[str, float]] | None
    rock_types: list[dict[str, Any]] | None
    classes: list[str] | None
    classes_ordered: bool | None
    class_scores: list[dict[str, Any]] | None
    rock_changes: dict[str, float] | None
    version: int
    is_new: bool
    published: bool
    champion: int | None
    reason: str
    held: dict[str, str]
    resting: str
    deferred: str
    field: dict[str, Any] | None
    report: str
    tasks: dict[str, int]
    ingested: list[Landing]
    summary: RunSummary

    @property
    def verdict(self) -> Literal["published", "refused", "resting", "unchanged"]:
        """What the run came to, in a word."""
        if self.is_new:
            return "published" if self.published else "refused"
        return "resting" if self.resting else "unchanged"

    def to_dict(self) -> dict[str, Any]:
        """Return the object of `train --json`."""
        return {name: value for name, value in vars(self).items() if name != "summary"} | {
            "leaderboard": plain(self.leaderboard.to_dict("records")),
            "ingested": [landing.to_dict() for landing in self.ingested],
        }

    def __repr__(self) -> str:
        return (
            f"<TrainResult {self.study!r}, version {self.version}, {self.rows:,} rows: "
            f"{self.verdict}. {self.reason}>"
        )


@dataclass(frozen=True)
class Decision:
    """Something that a person or the screen decided. `str` gives its message.

    Attributes
    ----------
    event : str
        The event that announces it, after `rockcore.`, such as `campaign.withdrawn`.
    subject : str
        The campaign or study.
    message : str
        What now holds, in a sentence.
    changed : bool
        False if that was so already.
    has_logs : bool
        Whether it withdraws or restores a campaign in a store that has had drill logs.
    """

    event: str
    subject: str
    message: str
    changed: bool = True
    has_logs: bool = False

    def __str__(self) -> str:
        return self.message

    def __repr__(self) -> str:
        return f"<Decision: {self.message}>"


@dataclass(frozen=True)
class StudyFailure:
    """One study's error in a retrain that goes on with the others."""

    study: str
    error: Exception
