"""Make a run a version, and let the gate decide whether it is the champion."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rockcore.analysis.drift import live_scores
from rockcore.analysis.gate import Verdict, judge
from rockcore.common import schema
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
    seen: dict[str, Any] = {"sources": plan.sources, "held": plan.held, "catalog": plan.catalog}

    unrelated: list[tuple[str, pd.DataFrame]] = []

    def already_made() -> Version | None:
        return next((version for version in history.versions if version.attempt == attempt), None)

    def decide() -> Event | None:
        unrelated.clear()
        if already_made():
            return None
        current = history.latest("definition")
        # A retrain that a new definition or a retrain on newer rows overtook has nothing to add.
        if not plan.is_new and (
            current != plan.definition or history.latest("catalog") > plan.catalog
        ):
            return None
        defining = {"definition": plan.definition} if current != plan.definition else {}
        is_made = bool(run and history.versions and history.versions[-1].run == run.name)
        if is_made and history.versions[-1] != history.latest_followed:
            return None  # a definition that was refused is refused still
        if run is None or is_made:
            is_recorded = history.latest("sources") == plan.sources and not defining
            return (
                None
                if is_recorded or not history.versions
                else {"kind": "checked", "resting": plan.resting, **seen, **defining}
            )
        incumbent = load_incumbent(history, Catalog(plan.store), run.snapshot)
        verdict = judge(load_candidate(plan, run), incumbent, partial(rematch, plan, history, run))
        if not plan.is_new and (undone := _rolled_back_version(history, run.snapshot)):
            verdict = Verdict(
                False, f"Its rows are those of version {undone}, which was rolled back."
            )
        if defining and history.champion and not verdict.published:
            standing = {
                "proposed": plan.definition,
                "held": history.held,
                "resting": history.resting,
            }
        else:
            standing = seen | defining
        if incumbent and verdict.is_unrelated:
            unrelated.extend(_files_to_keep_out(plan, run.snapshot, incumbent.snapshot))
        if unrelated:
            verdict = verdict._replace(reason=f"{verdict.reason} {_KEPT_OUT}")
        return {
            "kind": "version",
            "version": len(history.versions) + 1,
            "run": run.name,
            "attempt": attempt,
            "data": plan.data,
            **version_fields(run),
            "published": verdict.published,
            "reason": verdict.reason,
            "field": incumbent and live_scores(incumbent, run.snapshot),
            **standing,
        }

    history.ledger.append(decide)
    for campaign, files in dict(unrelated).items():
        reason = (
            f"Campaign {campaign!r} is held: it was trained on as another table. "
            "`restore` adds it to this study."
        )
        hold_rows(
            history, Catalog(plan.store), history.latest("definition"), campaign, files, reason
        )
    return already_made()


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
) -> list[tuple[str, pd.DataFrame]]:
    """By campaign, the files that an unrelated run landed in the champion's own table."""
    if refused.roles.table != champion.roles.table or not plan.scope.origin:
        return []
    known = set(champion.rows[schema.SOURCE_FILE].itertuples(index=False))
    files = refused.rows[schema.SOURCE_FILE].drop_duplicates()
    files = files[[file not in known for file in files.itertuples(index=False)]]
    return [
        (name, of_campaign[[schema.FILE]])
        for name, of_campaign in files.groupby(schema.CAMPAIGN, observed=True)
    ]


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
