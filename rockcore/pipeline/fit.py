"""The steps that are fanned out: fit a family on some splits, then blend and score them."""

from collections import defaultdict

from rockcore.analysis.repeats import Outcomes, score_splits
from rockcore.errors import RockcoreError
from rockcore.learn.splits import Split
from rockcore.packing import pack, unpack
from rockcore.pipeline.jobs import FitJob, ScoreJob
from rockcore.study.cross_validation import Outcome, fit_block


def fit(job: FitJob) -> str:
    """Fit a family on a block of splits and store its outcomes. Return why it failed, or ""."""
    dataset = job.dataset
    snapshot = dataset.snapshot
    try:
        outcomes = fit_block(snapshot, dataset.study, job.family, job.splits)
    except MemoryError:  # the numbers must not hang on the machine
        raise
    except Exception as error:  # one family's fault must not cost the others
        return str(error) if isinstance(error, RockcoreError) else f"it failed with {error!r:.300}"
    dataset.store.put(job.key, pack(outcomes))
    return ""


def load_outcomes(job: ScoreJob) -> Outcomes:
    """Load each family's outcome on each of a job's splits."""
    outcomes: dict[Split, dict[str, Outcome]] = defaultdict(dict)
    contents = job.dataset.store.get_many([each.key for each in job.fits])
    for each, content in zip(job.fits, contents, strict=True):
        for split, outcome in zip(each.splits, unpack(content), strict=True):
            outcomes[split][each.family] = outcome
    return {split: outcomes[split] for split in job.splits}


def score(job: ScoreJob) -> None:
    """Blend the families on a block of splits, and store the scores."""
    dataset = job.dataset
    if not dataset.store.exists(job.key):
        dataset.store.put(
            job.key, pack(score_splits(dataset.snapshot, dataset.study, load_outcomes(job)))
        )
