"""The steps that are fanned out: fit a family on some splits, then blend and score them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from rockcore.analysis.repeats import Outcomes, score_fold
from rockcore.common.errors import Damaged, RockcoreError
from rockcore.common.packing import unpack
from rockcore.learn.splits import Split
from rockcore.pipeline.train.jobs import FitJob, ScoreJob, SplitJob
from rockcore.store.encoding import to_sealed_tensors
from rockcore.study.cross_validation import Fold, Outcome, fit_folds
from rockcore.study.snapshot import Snapshot


def fit(job: FitJob | SplitJob) -> dict[str, str]:
    """Fit a job's families and store their outcomes. Return for each why it failed, or ""."""
    fits = job.fits if isinstance(job, SplitJob) else [job]
    snapshot = fits[0].dataset.snapshot_to_fit
    folds = cache(lambda: _prepared(snapshot, fits[0]))
    faults = {fit_job.family: _fit(fit_job, folds) for fit_job in fits}
    if isinstance(job, SplitJob) and job.scores:
        # The split is prepared, so it is scored now. If a family then fails on another split, the
        # run leaves that family out, and `score` scores this split again without it.
        sound = [fit_job for fit_job in job.scores.fits if not faults.get(fit_job.family)]
        if len(sound) > 1:  # the mean alone makes no run
            _score(replace(job.scores, fits=sound), folds())
    return faults


def score(job: ScoreJob) -> None:
    """Blend the families on a block of splits and store the scores, unless they are there."""
    if not job.dataset.store.exists(job.key):
        _score(job, _prepared(job.dataset.snapshot_to_fit, job))


def _prepared(snapshot: Snapshot, job: FitJob | ScoreJob) -> list[Fold]:
    return [Fold.of(snapshot, split, job.dataset.study) for split in job.splits]


def _fit(job: FitJob, folds: Callable[[], list[Fold]]) -> str:
    try:
        outcomes = fit_folds(folds(), job.dataset.study, job.family)
    except MemoryError:  # the numbers must not hang on the machine
        raise
    except Exception as error:  # one family's fault must not cost the others
        return str(error) if isinstance(error, RockcoreError) else f"it failed with {error!r:.300}"
    job.dataset.store.put(job.key, to_sealed_tensors(outcomes))
    return ""


def _score(job: ScoreJob, folds: list[Fold]) -> None:
    outcomes = load_outcomes(job)
    scored = [score_fold(fold, outcomes[fold.split]) for fold in folds]
    job.dataset.store.put(job.key, to_sealed_tensors(scored))


def load_results(jobs: Sequence[FitJob | ScoreJob]) -> list[Any]:
    """Load what some jobs stored. These are only a cache, so a damaged one is made again."""
    unrepeated = {job.key: job for job in jobs}
    while True:
        try:
            return jobs[0].dataset.store.read_many([job.key for job in jobs], unpack)
        except Damaged as damage:
            if not (job := unrepeated.pop(damage.key, None)):
                raise
        if isinstance(job, FitJob):
            fit(job)
        else:
            _score(job, _prepared(job.dataset.snapshot_to_fit, job))


def load_outcomes(job: ScoreJob) -> Outcomes:
    """Load each family's outcome on each of a job's splits."""
    outcomes: dict[Split, dict[str, Outcome]] = defaultdict(dict)
    for fit_job, fitted in zip(job.fits, load_results(job.fits), strict=True):
        for split, outcome in zip(fit_job.splits, fitted, strict=True):
            outcomes[split][fit_job.family] = outcome
    return {split: outcomes[split] for split in job.splits}
