"""A run's summary: the record in its `summary.json`, and the parts that it is made of."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rockcore.store.encoding import to_record

if TYPE_CHECKING:
    import pandas as pd

    from rockcore.study.definition import Study


@dataclass(frozen=True)
class Headline:
    """The one error that stands for a version, wherever it is printed.

    It is the score ahead of the face where there is one, and else the leaderboard's `blend` row.

    Attributes
    ----------
    metric
        The problem's `error_name`: `rmse` or `brier`.
    error, baseline_error
        That metric for the version, and for the family `mean`.
    coverage
        The share of rows that the 90% bounds covered.
    protocol
        The key of the summary's `protocols` that these come from.
    """

    metric: str
    error: float
    baseline_error: float
    coverage: float
    protocol: str = "grouped"


@dataclass(frozen=True)
class RunSummary:
    """A run's terms, scores and provenance. A field that is None does not apply to the run.

    `Roles` describes the terms, and `TrainResult` the fields that users see. These are the rest.

    Attributes
    ----------
    beats_mean_p
        The p-value of the test that the version beats guessing the mean.
    likely_leaks
        The inputs that reproduce the target alone.
    settings
        The study's options, which `study` gives as an object.
    snapshot, tables
        The names of the stored rows that it learned from, and of its tables of results.
    code, libraries
        A hash of the source that made it, and each library's version.
    """

    # What it learned from
    table: str
    target: str
    inputs: list[str]
    left: dict[str, str]
    grouped_by: str
    rows: int
    groups: int
    simulated: bool
    campaigns: list[str]
    # How it scored
    repeats: int
    metrics: list[str]
    headline: Headline
    leaderboard: list[dict[str, Any]]
    protocols: dict[str, dict[str, float]]
    friedman: dict[str, float | None]
    ties: str
    beats_mean_p: float
    likely_leaks: list[str]
    cautions: list[str]
    notes: list[str]
    failed: dict[str, str]
    # How it was made
    settings: dict[str, Any]
    snapshot: str
    tables: list[str]
    code: str
    libraries: dict[str, str]
    fitting_tasks: int = 0
    # What only some studies have
    derived: dict[str, str] = field(default_factory=dict)
    classes: list[str] | None = None
    classes_ordered: bool | None = None
    class_scores: list[dict[str, Any]] | None = None
    quantile_scores: list[dict[str, float]] | None = None
    rule: str | None = None
    ahead_by_age: list[dict[str, float]] | None = None
    rock_changes: dict[str, float] | None = None
    rock_types: list[dict[str, Any]] | None = None
    datasets: dict[str, dict[str, float]] | None = None
    validation: dict[str, Any] | None = None

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "RunSummary":
        """Read a stored summary, of any release. That of 0.2.0 has no headline and no metrics."""
        if "headline" in stored:
            headline = Headline(**stored["headline"])
        else:
            rmse = {row["family"]: row["rmse"] for row in stored["leaderboard"]}
            coverage = stored["protocols"]["grouped"]["coverage"]
            headline = Headline("rmse", rmse["blend"], rmse["mean"], coverage)
        metrics = stored.get("metrics") or stored["study"]["metrics"]
        return to_record(cls, stored, headline=headline, metrics=metrics, settings=stored["study"])

    @cached_property
    def study(self) -> "Study":
        from rockcore.study.definition import Study  # pydantic is slow to import

        return Study(**self.settings)


@dataclass
class Results:
    """What one analysis adds to a run: fields of its summary, as JSON values, and its tables."""

    summary: dict[str, Any]
    tables: dict[str, "pd.DataFrame"]

    def update(self, other: "Results") -> None:
        self.summary |= other.summary
        self.tables |= other.tables
