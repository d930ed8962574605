"""What tasks pass to each other: references into the store, never rows."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from rockcore.common.errors import RockcoreError
from rockcore.common.names import digest
from rockcore.learn.splits import Split
from rockcore.pipeline.train.code_key import code_key
from rockcore.store.catalog import Scope
from rockcore.store.objects import Store
from rockcore.study.blocks import LONG_ROWS
from rockcore.study.definition import Study
from rockcore.study.runs import Run, load_snapshot
from rockcore.study.snapshot import LABEL, Columns, Roles, Snapshot
from rockcore.study.summary import Results


@dataclass(frozen=True)
class Dataset:
    """A stored snapshot, and the study as it applies to that snapshot's table."""

    store: Store
    name: str
    study: Study
    code: str
    rows: int

    @property
    def is_long(self) -> bool:
        """Whether a split takes much time to prepare, and the rows much memory to keep."""
        return self.rows > LONG_ROWS

    @property
    def snapshot(self) -> Snapshot:
        return self._load()

    @property
    def snapshot_to_fit(self) -> Snapshot:
        """The snapshot, which may lack the columns that fits and scores do not read."""
        return self._load(Roles.fitted_columns, compact=True)

    @property
    def snapshot_to_explain(self) -> Snapshot:
        """`snapshot_to_fit`, with the rows' labels."""
        return self._load(lambda roles, names: [*roles.fitted_columns(names), LABEL], compact=True)

    @property
    def snapshot_to_evaluate(self) -> Snapshot:
        """The snapshot, which may lack the columns that the tables of scores do not read."""
        return self._load(Roles.evaluated_columns)

    def _load(self, columns: Columns | None = None, compact: bool = False) -> Snapshot:
        if self.code != code_key():
            raise RockcoreError(
                "A worker has other releases of rockcore or its libraries than the flow has. "
                "Install the same on all."
            )
        if self.is_long:
            return load_snapshot(self.store, self.name, columns, compact)
        return _cached_snapshot(self.store.url, self.name)


@lru_cache(maxsize=2)
def _cached_snapshot(store: str, name: str) -> Snapshot:
    return load_snapshot(Store(store), name)


@dataclass(frozen=True)
class FitJob:
    """One family on a block of splits. Its outcomes go to `key`."""

    dataset: Dataset
    family: str
    splits: list[Split]
    key: str
    is_done: bool

    @property
    def name(self) -> str:
        return f"{self.family} on {self.dataset.study.table}, {spelled(self.splits)}"


@dataclass(frozen=True)
class ScoreJob:
    """The blend on a block of splits, from all the `fits` that have any of them."""

    dataset: Dataset
    splits: list[Split]
    fits: list[FitJob]

    @property
    def name(self) -> str:
        return f"{self.dataset.study.table}, {spelled(self.splits)}"

    @property
    def key(self) -> str:
        name = digest([fit.key for fit in self.fits], spelled(self.splits))
        return f"{self.fits[0].key.rpartition('/')[0]}/scores-{name}.safetensors"


@dataclass(frozen=True)
class SplitJob:
    """The `fits` that one split of a long table waits for, and then its `scores`, if it has any."""

    fits: list[FitJob]
    scores: ScoreJob | None

    @property
    def name(self) -> str:
        return f"every family on {self.fits[0].dataset.study.table}, {spelled(self.fits[0].splits)}"


@dataclass(frozen=True)
class Plan:
    """What a run is to do: its snapshots, the fits that it needs, and the `blocks` to score.

    Attributes
    ----------
    definition, is_new
        The key of the study's definition, and whether this run makes it the current one.
    catalog, scope, sources
        How many of the catalog's events the run saw, the files it draws on, and a key for them.
    data
        A key for the rows and the study, but not the code.
    is_done
        The same run was finished before, so no fit is needed even if `fits/` was deleted.
    datasets
        The study's own first, then those that it is compared on. Empty if there is nothing to do.
    held
        Why each campaign that is left out is.
    resting, deferred
        Why the rows cannot answer the study, or why they are not yet worth a fit; if so.
    """

    store: Store
    study: Study
    definition: str
    is_new: bool
    catalog: int
    scope: Scope
    sources: str
    held: dict[str, str]
    resting: str
    deferred: str = ""
    data: str = ""
    code: str = ""
    campaigns: list[str] = field(default_factory=list)
    is_done: bool = False
    datasets: list[Dataset] = field(default_factory=list)
    fits: list[FitJob] = field(default_factory=list)
    blocks: list[tuple[Dataset, list[Split]]] = field(default_factory=list)

    def __str__(self) -> str:
        if not self.datasets:
            return f"Study {self.study.name} needs no fit. {self.resting or self.deferred}".strip()
        waiting = sum(not (self.is_done or job.is_done) for job in self.fits)
        families = dict.fromkeys(job.family for job in self.fits)
        return (
            f"Study {self.study.name}: {', '.join(families)} on table "
            f"{self.study.table}, {self.study.repeats} repeats. Of {len(self.fits):,} fitting "
            f"tasks, {waiting:,} are to be computed and the rest reused."
        )

    def run_without(self, failed: dict[str, str]) -> Run:
        """Return the run that this plan makes, with the `failed` families left out."""
        names = [dataset.name for dataset in self.datasets]
        return Run(self.store, self.study.name, digest(self.data, self.code, names, sorted(failed)))

    def score_job(self, dataset: Dataset, splits: list[Split], failed: dict[str, str]) -> ScoreJob:
        fits = [
            fit
            for fit in self.fits
            if fit.dataset.name == dataset.name
            and fit.family not in failed
            and set(fit.splits) & set(splits)
        ]
        return ScoreJob(dataset, splits, fits)

    def left_to_fit(self) -> list[FitJob | SplitJob]:
        """List the fits to compute, the dearest first, so that no worker is left a long tail."""
        jobs = [job for job in reversed(self.fits) if not (self.is_done or job.is_done)]
        by_split = defaultdict(list)
        for job in (job for job in jobs if job.dataset.is_long):
            by_split[job.dataset.name, *job.splits].append(job)
        scores = {
            (dataset.name, *splits): self.score_job(dataset, splits, {})
            for dataset, splits in self.blocks
            if dataset.is_long
        }
        together = [SplitJob(fits, scores.get(split)) for split, fits in by_split.items()]
        return [*together, *(job for job in jobs if not job.dataset.is_long)]


@dataclass(frozen=True)
class Saved:
    """Part of a run's summary, and the names of the tables that are stored already."""

    summary: dict[str, Any]
    tables: list[str]

    @classmethod
    def of(cls, run: Run, results: Results) -> "Saved":
        return cls(results.summary, run.put_tables(results.tables))


def spelled(splits: list[Split]) -> str:
    """Name a block of splits, such as "repeat 1-5"."""
    first, last = splits[0], splits[-1]
    kind = first.kind.replace("_", "-")
    if kind == "final":
        return kind
    through = "" if last == first else f"-{last.number + 1}"
    return f"{kind} {first.number + 1}{through}"
