"""Runs of neighbouring rows, for tables whose neighbours are near copies but name no group."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.learn.inputs import Inputs

# A pair is near if it is within this share of the distance between two rows drawn at random.
_NEAR = 0.4
# Neighbours are near copies if this much more of them than of random pairs are near.
_LEAST_EXCESS = 0.3
_JUMP = 0.7
_LEAST_RUNS = 10
_LEAST_ROWS = 20


def are_near_copies(rows: pd.DataFrame) -> bool:
    """Whether each row is far more like the next than like others of its class.

    `rows` has the inputs and the target, in the order that the rows were recorded.
    """
    if len(rows) < _LEAST_ROWS:
        return False
    steps, random = _distances(rows)
    near = _NEAR * np.median(random)
    return bool((steps < near).mean() - (random < near).mean() >= _LEAST_EXCESS)


def runs_of_neighbours(rows: pd.DataFrame) -> Ints:
    """Number the runs, cutting where the values jump, and a long run at its largest step."""
    steps, random = _distances(rows)
    jumps = np.flatnonzero(steps > _JUMP * np.median(random)) + 1
    longest = max(1.5 * len(rows) / _LEAST_RUNS, 3)
    starts = np.zeros(len(rows), np.bool_)
    runs = list(zip([0, *jumps], [*jumps, len(rows)], strict=True))
    while runs:
        start, end = runs.pop()
        starts[start] = True
        if end - start > longest:
            margin = (end - start) // 4
            cut = start + margin + int(steps[start + margin - 1 : end - margin].argmax())
            runs += [(start, cut), (cut, end)]
    return np.cumsum(starts) - 1


def _distances(rows: pd.DataFrame) -> tuple[Floats, Floats]:
    """From each row to the next, and to a random row of its class, in ranks of the numbers."""
    inputs = Inputs.of(rows)
    values = pd.DataFrame(inputs.read(rows))
    ranks = values.iloc[:, : len(inputs.numeric)].rank(pct=True).to_numpy()
    classes = values.iloc[:, len(inputs.numeric) :].assign(all=0)
    classes = classes.groupby(list(classes), dropna=False).ngroup().to_numpy()
    shuffled = np.lexsort((np.random.default_rng(0).random(len(rows)), classes))

    def between_neighbours(ranks: Floats) -> Floats:
        return pd.DataFrame(np.abs(np.diff(ranks, axis=0))).mean(axis=1).fillna(1.0).to_numpy()

    return between_neighbours(ranks), between_neighbours(ranks[shuffled])
