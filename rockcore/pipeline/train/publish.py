"""Make a run a version, and let the gate decide whether it is the champion."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rockcore.analysis.gate import Verdict, judge
from rockcore.analysis.track_record import field_scores
from rockcore.common import schema
from rockcore.pipeline.track.record import track_record
from rockcore.pipeline.train.holds import hold_rows
from rockcore.pipeline.train.jobs import Plan
from rockcore.pipeline.train.rematch import load_candidate, rematch
from rockcore.pipeline.train.screen import load_incumbent
from rockcore.store.catalog import Catalog
from rockcore.store.ledger import Event
from rockcore.study.history import History, Version
from rockcore.study.runs import Run
from rockcore.study.snapshot import Snapshot, row_hashes

_KEPT_OUT = "Its rows stay out of this study's retrains until their campaign is restored."


def publish(plan: Plan, run_name: str | None, attempt: str) -> Version | None:
    """Put a finished run to the gate, and return its version if it is a new one.

    With no `run_name` nothing was fitted, and the ledger only learns which files were seen.
    A second try of the same `attempt` finds the version that the first made.
    """
    history = History(plan.store, plan.study.name)
    run = Run(plan.store, history.name, run_name) if run_name else None
    unrelated: dict[str, pd.DataFrame] = {}

    def version_of_attempt() -> Version | None:
        return next((version for version in history.versions if version.attempt == attempt), None)

    def decide() -> Event | None:
        unrelated.clear()
        if version_of_attempt() or _is_overtaken(plan, history):
            return None
        if run is None:
            return _checked_event(plan, history)
        if history.versions and history.versions[-1].run == run.name:
            # The run is a version already. If its definition was refused, it is refused still.
            is_followed = history.versions[-1] == history.latest_followed
            return _checked_event(plan, history) if is_followed else None
        event, files = _version_event(plan, history, run, attempt)
        unrelated.update(files)
        return event

    history.ledger.append(decide)
    for campaign, files in unrelated.items():
        reason = (
            f"Campaign {campaign!r} is held: it was trained on as another table. "
            "`restore` adds it to this study."
        )
        hold_rows(
            history, Catalog(plan.store), history.latest("definition"), campaign, files, reason
        )
    return version_of_attempt()


def _is_overtaken(plan: Plan, history: History) -> bool:
    """Whether a new definition, or a retrain on newer rows, came while this retrain ran.

    One that deferred its own fit does not undo this one's.
    """
    if plan.is_new:
        return False
    is_only_screened = plan.datasets and history.deferred
    seen = history.latest_followed.catalog if is_only_screened else history.latest("catalog")
    return history.latest("definition") != plan.definition or (seen or 0) > plan.catalog


def _now_current(plan: Plan, history: History) -> dict[str, Any]:
    """Return the fields of an event by which the study takes up a plan's files and definition."""
    is_behind = not plan.is_new and history.latest("catalog") > plan.catalog
    held = history.held if is_behind else plan.held
    seen = {"sources": plan.sources, "held": held, "catalog": plan.catalog}
    is_defining = history.latest("definition") != plan.definition
    return seen | ({"definition": plan.definition} if is_defining else {})


def _checked_event(plan: Plan, history: History) -> Event | None:
    """Return the event that says a plan's files were seen and gave no version, if that is news."""
    current = _now_current(plan, history)
    is_recorded = (history.latest("sources"), history.deferred) == (plan.sources, plan.deferred)
    if (is_recorded and "definition" not in current) or not history.versions:
        return None
    return {"kind": "checked", "resting": plan.resting, "deferred": plan.deferred, **current}


def _version_event(
    plan: Plan, history: History, run: Run, attempt: str
) -> tuple[Event, dict[str, pd.DataFrame]]:
    """Judge a run. Return its event, and by campaign any files to keep out of later retrains."""
    incumbent = load_incumbent(history, Catalog(plan.store), run.snapshot)
    candidate = load_candidate(plan, history, run)
    verdict = judge(candidate, incumbent, partial(rematch, plan, history, run))
    if not plan.is_new and (undone := _rolled_back_version(history, run.snapshot)):
        verdict = Verdict(False, f"Its rows are those of version {undone}, which was rolled back.")
    current = _now_current(plan, history)
    if "definition" in current and history.champion and not verdict.published:
        # Retrains go on following the champion's definition.
        current = {"proposed": plan.definition, "held": history.held}
        current |= {"resting": history.resting, "deferred": history.deferred}
    unrelated = {}
    if incumbent and verdict.is_unrelated:
        unrelated = _files_to_keep_out(plan, run.snapshot, incumbent.snapshot)
    event = {
        "kind": "version",
        "version": len(history.versions) + 1,
        "run": run.name,
        "attempt": attempt,
        "data": plan.data,
        **version_fields(run),
        "published": verdict.published,
        "reason": f"{verdict.reason} {_KEPT_OUT}" if unrelated else verdict.reason,
        "field": incumbent and field_scores(track_record(history), incumbent, run.snapshot),
    }
    return event | current, unrelated


def version_fields(run: Run) -> dict[str, Any]:
    """Return what the ledger's event for a version repeats of its run's summary."""
    summary = run.summary
    scores = summary.protocols[summary.headline.protocol]
    return {
        "table": summary.table,
        "target": summary.target,
        "rows": summary.rows,
        "simulated": summary.simulated,
        **{name: scores.get(name) for name in run.snapshot.problem.main_metrics},
        "classes": run.snapshot.roles.classes,
        "classes_ordered": run.snapshot.roles.classes_ordered,
        "coverage": summary.headline.coverage,
        "derived": summary.derived,
        "window": summary.study.window,
    }


def _files_to_keep_out(
    plan: Plan, refused: Snapshot, champion: Snapshot
) -> dict[str, pd.DataFrame]:
    """By campaign, the files that an unrelated run landed in the champion's own table."""
    if refused.roles.table != champion.roles.table or not plan.scope.origin:
        return {}
    known = set(champion.rows[schema.SOURCE_FILE].itertuples(index=False))
    files = refused.rows[schema.SOURCE_FILE].drop_duplicates()
    files = files[[file not in known for file in files.itertuples(index=False)]]
    return {
        name: of_campaign[[schema.FILE]]
        for name, of_campaign in files.groupby(schema.CAMPAIGN, observed=True)
    }


def _rolled_back_version(history: History, snapshot: Snapshot) -> int | None:
    """Find a version that was made of the same rows and rolled back.

    The rows themselves are compared, since a key may change from one release to the next.
    """
    for version in history.rolled_back():
        earlier = history.run_of(version).snapshot
        columns = [earlier.roles.target, *earlier.roles.inputs]
        ours, theirs = (np.sort(row_hashes(side.rows, columns)) for side in (snapshot, earlier))
        if np.array_equal(ours, theirs):
            return version.number
    return None
