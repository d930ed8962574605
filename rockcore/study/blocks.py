"""A run's splits, cut into blocks that each make a task. The number of workers plays no part."""

from itertools import groupby

import numpy as np

from rockcore.common.schema import FOLDS
from rockcore.learn.splits import AHEAD_STEPS, Split
from rockcore.models import RULES
from rockcore.study.definition import Study
from rockcore.study.snapshot import Snapshot
from rockcore.study.terms.groups import IDENTICAL

LONG_ROWS = 50_000  # from here on every block is one split, whatever its family
# Rows × splits of a task that lasts about a second: long beside its overhead, short beside a run.
_ROWS_A_BLOCK = 1_500
# How many times quicker than a searched family each of these is fitted.
_CLOSED_FORMS = {"mean": 30, "linear": 30, "equation": 10, **dict.fromkeys(RULES, 30)}


def planned_splits(snapshot: Snapshot, study: Study, repeats_only: bool = False) -> list[Split]:
    """List the repeats, and then any row-wise splits, those ahead of the face and the final fit."""
    splits = [Split("repeat", number) for number in range(study.repeats)]
    if repeats_only:
        return splits
    # Where nearly every row is its own group, the repeats are row-wise already.
    most_groups = (0.9 if snapshot.roles.grouped_by == IDENTICAL else 1) * len(snapshot.y)
    if snapshot.groups.max() + 1 < most_groups:
        # A fifth of a long table is rows enough to show what ignoring the groups would claim.
        count = 1 if len(snapshot.y) > LONG_ROWS else FOLDS
        splits += [Split("row_wise", number) for number in range(count)]
    ahead = [Split("ahead", number) for number in range(AHEAD_STEPS)]
    return [*splits, *(split for split in ahead if _can_fit(snapshot, split)), Split("final")]


def in_blocks(splits: list[Split], rows: int, family: str = "") -> list[list[Split]]:
    """Cut splits into blocks of one kind: larger for fewer rows, and for a cheap family."""
    cheapness = _CLOSED_FORMS.get(family, 1)
    size = int(np.clip(cheapness * _ROWS_A_BLOCK // rows, 1, cheapness * FOLDS))
    kinds = [list(same) for _, same in groupby(splits, lambda split: split.kind)]
    return [kind[start : start + size] for kind in kinds for start in range(0, len(kind), size)]


def _can_fit(snapshot: Snapshot, split: Split) -> bool:
    trained, held_out = snapshot.sides(split, 0)
    return bool(held_out.any()) and len(np.unique(snapshot.groups[trained])) >= 3
