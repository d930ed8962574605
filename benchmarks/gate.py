"""How often the gate is right about a campaign of 36 rows, sound or spoiled.

Usage: python -m benchmarks.gate [CHAMPIONS]

Each champion, at quick effort with 10 repeats, meets new campaigns of each kind. A spoiled one
should be held; a sound one should be let in and its version published.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.rock_tables import real_tables
from benchmarks.timing import print_table
from rockcore.analysis.drift import Incumbent
from rockcore.analysis.evaluation import evaluate
from rockcore.analysis.final_fit import FINAL, final_model
from rockcore.analysis.gate import Candidate, judge
from rockcore.analysis.repeats import BLEND
from rockcore.analysis.screening import Judge
from rockcore.common import schema
from rockcore.common.schema import FOLDS
from rockcore.learn.splits import Split
from rockcore.simulate import lab
from rockcore.study.cross_validation import families_of, fit_block
from rockcore.study.definition import Study
from rockcore.study.selection import take_snapshot
from rockcore.study.snapshot import Snapshot
from rockcore.study.summary import Headline, Results, RunSummary
from tests.study.examples import score_splits

ROWS = 36
STUDY = Study(name="gate", table="gate", target="y", group="group", effort="quick", repeats=10)


def snapshot_of(*campaigns: pd.DataFrame) -> Snapshot:
    rows = pd.concat(
        [each.assign(**{schema.CAMPAIGN: str(at)}) for at, each in enumerate(campaigns)],
        ignore_index=True,
    )
    rows = rows.assign(**{schema.FILE: "", schema.LINE: rows.index, schema.ROW_ID: rows.index})
    return take_snapshot(rows, STUDY, [])


def outcomes_of(snapshot: Snapshot, splits: list[Split]) -> dict[Split, dict]:
    fits = {name: fit_block(snapshot, STUDY, name, splits) for name in families_of(snapshot, STUDY)}
    return {
        split: {family: each[at] for family, each in fits.items()}
        for at, split in enumerate(splits)
    }


def run(snapshot: Snapshot) -> tuple[Results, Incumbent]:
    splits = [*(Split("repeat", number) for number in range(STUDY.repeats)), FINAL]
    outcomes = outcomes_of(snapshot, splits)
    model = final_model(snapshot, STUDY, outcomes.pop(FINAL))
    results = evaluate(snapshot, STUDY, score_splits(snapshot, STUDY, outcomes))
    headline = Headline(**results.summary["headline"])
    return results, Incumbent(1, model, snapshot, results.tables["predictions"], headline)


def first_losses(snapshot: Snapshot) -> np.ndarray:
    outcomes = outcomes_of(snapshot, [Split("repeat", number) for number in range(FOLDS)])
    losses = np.full(len(snapshot.y), np.nan)
    for held_out in (each.held_out for each in score_splits(snapshot, STUDY, outcomes)):
        losses[held_out.rows] = snapshot.problem.loss(
            snapshot.y[held_out.rows], held_out.predicted[BLEND]
        )
    return losses


def is_published(snapshot: Snapshot, champion: Incumbent) -> bool:
    results = run(snapshot)[0]
    study = STUDY.model_dump() | {"inputs": snapshot.roles.inputs}
    unread = dict.fromkeys(
        ("campaigns", "likely_leaks", "failed", "snapshot", "tables", "code", "libraries")
    )
    summary = RunSummary.of(results.summary | unread | {"study": study})
    held_out = results.tables["predictions"]
    candidate = Candidate(summary, snapshot, held_out, pd.DataFrame(), True, True)
    return judge(
        candidate, champion, lambda dealt: (first_losses(snapshot), first_losses(dealt))
    ).published


def sites(count: int) -> Iterator[tuple[str, pd.DataFrame, dict[str, pd.DataFrame]]]:
    """A table's name, rows to train a champion on, and sound campaigns by kind."""

    def simulated(rows: int, seed: int, new_rock: bool = False) -> pd.DataFrame:
        return lab.cores(rows, seed, new_rock=new_rock).rename(
            columns={"hole": "group", "ucs_mpa": "y"}
        )

    for seed in range(count):
        new = {"sound": simulated(ROWS, 1000 + seed), "new rock": simulated(ROWS, seed, True)}
        yield "simulated cores", simulated(150, seed), new
    for name, table in real_tables().items():
        table = table.drop(columns="fold").rename(columns={table.columns[-1]: "y"})
        for seed in range(count // 3):
            order = np.random.default_rng(seed).permutation(table["group"].max() + 1)[
                table["group"]
            ]
            table = table.iloc[np.argsort(order, kind="stable")]
            starts = np.flatnonzero(table["group"] != table["group"].shift())
            cut = starts[starts >= ROWS][0]
            # Some tables' groups are too few and large to split.
            if (known := table[cut:][:300])["group"].nunique() >= 2 * FOLDS:
                yield name, known, {"sound": table[:cut]}


def main(count: int) -> None:
    right = defaultdict(list)
    for seed, (name, known, campaigns) in enumerate(sites(count)):
        champion, sound = run(snapshot_of(known))[1], campaigns["sound"]
        spoiled = {
            "ten times too large": sound.assign(y=10 * sound["y"]),
            "shuffled": sound.assign(y=np.random.default_rng(seed).permutation(sound["y"])),
        }
        for kind, rows in (campaigns | spoiled).items():
            snapshot = snapshot_of(known, rows)
            new = np.arange(len(snapshot.y)) >= len(known)
            is_held = bool(Judge(champion, snapshot).fault(new, ~new))
            if kind in spoiled or is_held:
                right[name, kind].append(is_held == (kind in spoiled))
            else:
                right[name, kind].append(is_published(snapshot, champion))
    kinds = dict.fromkeys(kind for _, kind in right)
    print_table(
        {"table": name}
        | {
            kind: f"{sum(each)} of {len(each)}" if (each := right.get((name, kind))) else ""
            for kind in kinds
        }
        for name in dict.fromkeys(name for name, _ in right)
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
