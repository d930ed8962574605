"""Scoring the champion's recipe again, in a new version's folds, so that the gate can compare."""

from dataclasses import replace

import numpy as np

from rockcore.analysis.gate import Candidate, in_folds_of, why_unrelated, why_unsound
from rockcore.analysis.repeats import BLEND
from rockcore.common.arrays import Floats
from rockcore.common.schema import FOLDS
from rockcore.pipeline.train.fit import fit, load_results, score
from rockcore.pipeline.train.jobs import Plan
from rockcore.pipeline.train.plan import first_repeats
from rockcore.pipeline.train.screen import load_incumbent
from rockcore.store.catalog import Catalog
from rockcore.study.history import History
from rockcore.study.runs import Run
from rockcore.study.snapshot import Snapshot


def load_candidate(plan: Plan, history: History, run: Run) -> Candidate:
    """Load what the gate reads of a finished run."""
    tables = run.table("predictions"), run.table("importance")
    return Candidate(run.summary, run.snapshot, *tables, not plan.is_new, bool(history.champion))


def plan_rematch(plan: Plan, run: Run) -> Plan | None:
    """List the champion's fits that the gate will ask for, so that workers can make them first."""
    history = History(plan.store, plan.study.name)
    if history.champion is None or history.versions[-1].run == run.name:
        return None
    incumbent = load_incumbent(history, Catalog(plan.store), run.snapshot)
    candidate = load_candidate(plan, history, run)
    if incumbent is None or why_unrelated(candidate, incumbent) or why_unsound(candidate):
        return None
    dealt = in_folds_of(candidate, incumbent)
    return _champion_plan(plan, history, run, dealt) if dealt else None


def rematch(plan: Plan, history: History, run: Run, dealt: Snapshot) -> tuple[Floats, Floats]:
    """Return the held-out losses of a run and of the champion, by row, in the same folds.

    Fits that are not stored are made here, as when another champion came in the meantime.
    """
    candidate = first_repeats(plan, run.summary.study, run.snapshot)
    return (
        _held_out_losses(candidate, run.summary.failed),
        _held_out_losses(_champion_plan(plan, history, run, dealt), {}),
    )


def _champion_plan(plan: Plan, history: History, run: Run, dealt: Snapshot) -> Plan:
    champion = history.run_of(history.version()).summary
    study = champion.study.model_copy(update={"seed": run.summary.study.seed})
    planned = first_repeats(plan, study, dealt)
    return replace(planned, fits=[job for job in planned.fits if job.family not in champion.failed])


def _held_out_losses(plan: Plan, failed: dict[str, str]) -> Floats:
    waiting = [job for job in plan.fits if not (job.is_done or job.family in failed)]
    failed = failed | {job.family: why for job in waiting if (why := fit(job)[job.family])}
    snapshot = plan.datasets[0].snapshot
    losses = np.full(len(snapshot.y), np.nan)
    for dataset, splits in plan.blocks:
        score(job := plan.score_job(dataset, splits, failed))
        for held_out in (
            split.held_out for split in load_results([job])[0] if split.number < FOLDS
        ):
            losses[held_out.rows] = snapshot.problem.loss(
                snapshot.y[held_out.rows], held_out.predicted[BLEND]
            )
    return losses
