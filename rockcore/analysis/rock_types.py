"""Counts, errors and coverage by rock type, which an average over all rows can hide."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from rockcore.analysis.repeats import BLEND, CONFIDENCE, HeldOut
from rockcore.common.formatting import listed, percent
from rockcore.learn.inputs import Inputs
from rockcore.study.snapshot import Snapshot
from rockcore.study.summary import Results

_UNKNOWN = "(not given)"
_FEW_ROWS = 10
_LEAST_COVERAGE, _SIGNIFICANCE = 0.8, 0.05


def score_rock_types(snapshot: Snapshot, held_out: HeldOut) -> Results:
    """Return the `rock_types` table, commonest rock first, and cautions on the doubtful ones.

    They are of the `held_out` predictions of all the repeats, and empty if no rock is named.
    """
    if not (column := snapshot.roles.rock_type):
        return Results({}, {})
    inputs, problem = Inputs.of(snapshot.rows[[column]]), snapshot.problem
    names = [*inputs.levels[column], _UNKNOWN]
    rocks = inputs.rock_numbers(inputs.read(snapshot.rows)) % len(names)
    records = []
    for rock in np.unique(rocks):
        scored = rocks[held_out.rows] == rock
        record = {
            "rock_type": names[rock],
            "rows": int((rocks == rock).sum()),
            "groups": len(np.unique(snapshot.groups[rocks == rock])),
            problem.error_name: np.nan,
            "coverage": np.nan,
        }
        if scored.any():  # fewer than five repeats do not hold out every row
            y = snapshot.y[held_out.rows[scored]]
            losses = problem.loss(y, held_out.predicted[BLEND][scored])
            record[problem.error_name] = problem.error(losses)
            record |= problem.bounds_metrics(y, held_out.bounds[scored], CONFIDENCE)
        records.append(record)
    table = pd.DataFrame(records)
    cautions = _cautions(table[table["rock_type"] != _UNKNOWN], problem.bounds_label)
    return Results({"rock_types": records, "cautions": cautions}, {"rock_types": table})


def _cautions(table: pd.DataFrame, bounds_label: str) -> list[str]:
    cautions = []
    chance = bdtr(np.ceil(table["coverage"] * table["rows"]), table["rows"], CONFIDENCE)
    if len(short := table[(table["coverage"] < _LEAST_COVERAGE) & (chance < _SIGNIFICANCE)]):
        shares = (f"{percent(row.coverage)} in {row.rock_type}" for row in short.itertuples())
        cautions.append(f"The {CONFIDENCE:.0%} {bounds_label} covered only {listed(shares, 5)}.")
    if len(few := table[table["rows"] < _FEW_ROWS]):
        counts = (f"{row.rock_type} ({row.rows})" for row in few.itertuples())
        cautions.append(
            f"These rock types have under {_FEW_ROWS} rows, so what is predicted for them rests "
            f"largely on the others: {listed(counts, 5)}."
        )
    return cautions
