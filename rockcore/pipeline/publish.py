"""Make a run a version, and let the gate decide whether it is the champion."""

from typing import Any

import numpy as np

from rockcore.analysis.drift import field_record
from rockcore.analysis.gate import Verdict, judge
from rockcore.pipeline.jobs import Plan
from rockcore.pipeline.screen import load_incumbent
from rockcore.store.catalog import Catalog
from rockcore.store.history import History
from rockcore.store.ledger import Event
from rockcore.store.runs import Run
from rockcore.study.snapshot import Snapshot, row_hashes


def publish(plan: Plan, run: Run | None, attempt: str) -> Event | None:
    """Return the new version, if there is one. A second try of `attempt` finds the first's."""
    history = History(plan.store, plan.study.name)
    seen: dict[str, Any] = {"sources": plan.sources, "held": plan.held, "catalog": plan.catalog}

    def own() -> Event | None:
        return next((each for each in history.versions if each["attempt"] == attempt), None)

    def decide() -> Event | None:
        if own():
            return None
        current = history.latest("definition")
        # A retrain that a new definition or a retrain on newer rows overtook has nothing to add.
        if not plan.is_new and (
            current != plan.definition or history.latest("catalog") > plan.catalog
        ):
            return None
        defining = {"definition": plan.definition} if current != plan.definition else {}
        if run is None or (history.versions and history.versions[-1]["run"] == run.name):
            is_recorded = history.latest("sources") == plan.sources and not defining
            return (
                None
                if is_recorded or not history.versions
                else {"kind": "checked", "resting": plan.resting, **seen, **defining}
            )
        incumbent = load_incumbent(history, Catalog(plan.store), run.snapshot)
        summary = run.summary
        verdict = judge(summary, run.table("predictions"), run.snapshot, incumbent)
        if not plan.is_new and (undone := _rolled_back_version(history, run.snapshot)):
            verdict = Verdict(
                False, f"Its rows are those of version {undone}, which was rolled back."
            )
        blend = next(row for row in summary["leaderboard"] if row["family"] == "blend")
        return {
            "kind": "version",
            "version": len(history.versions) + 1,
            "run": run.name,
            "attempt": attempt,
            "data": plan.data,
            **{name: summary[name] for name in ("table", "target", "rows", "simulated")},
            **{name: blend[name] for name in ("rmse", "r2")},
            "coverage": summary["protocols"]["grouped"]["coverage"],
            "derived": summary["derived"],
            "window": plan.study.window,
            **verdict._asdict(),
            "field": incumbent and field_record(incumbent, run.snapshot),
            **seen,
            **defining,
        }

    history.ledger.append(decide)
    return own()


def _rolled_back_version(history: History, snapshot: Snapshot) -> int | None:
    """Find a version that was made of the same rows and rolled back.

    The rows themselves are compared, since a key may change from one release to the next.
    """
    for version in history.rolled_back():
        earlier = Run(history.store, history.name, version["run"]).snapshot
        columns = [earlier.roles.target, *earlier.roles.inputs]
        ours, theirs = (np.sort(row_hashes(each.rows, columns)) for each in (snapshot, earlier))
        if np.array_equal(ours, theirs):
            return version["version"]
    return None
