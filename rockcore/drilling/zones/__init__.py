"""Weak, hard, fractured and wet intervals: where a hole differs from the rock around it."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.drilling.baselines import Adjusted
from rockcore.drilling.trends import slope_errors
from rockcore.drilling.zones.cells import Cells
from rockcore.drilling.zones.features import confirm
from rockcore.drilling.zones.fractures import fractures
from rockcore.drilling.zones.shifts import Signal, shifts

KINDS = ("weak", "hard", "fractured", "wet")
# The least change that counts, in the logarithm of the rate and of the flush pressure.
_LEAST_CHANGE = (0.12, 0.06)
_CANDIDATE = {"hole": int, "kind": "str"} | dict.fromkeys(
    ("from_m", "to_m", "cells", "contrast", "margin", "evidence"), float
)


def find_zones(
    adjusted: Adjusted,
    log_rotation: Floats,
    depth_m: Floats,
    hole: Ints,
    holes: pd.DataFrame,
    neighbours: pd.DataFrame,
) -> pd.DataFrame:
    """Find the zones of each hole, from its own round and those before it.

    Parameters
    ----------
    adjusted
        The sound samples, with each hole's together and by depth.
    log_rotation, depth_m, hole
        Each sample's log of rotation pressure or torque, its depth, and its row in `holes`.
    holes
        Their `site`, `round`, `rig`, `stage` and `length_m`.
    neighbours
        Pairs of holes of a round, both ways round: `hole`, `other` and `distance_m`.

    Returns
    -------
    DataFrame
        `hole`, `from_m`, `to_m`, `kind`, `contrast` in steps of the kind's index, and `feature`,
        a number that zones share when they run on from hole to neighbouring hole.
    """

    def signal(cells: Cells, values: Floats, nth: int) -> Signal:
        noise = cells.noise(values)
        errors = (errors[:, nth, 1:] for errors in slope_errors(adjusted.slopes))
        return Signal(values, noise, cells.segments(values / noise), _LEAST_CHANGE[nth], *errors)

    cells = Cells.of(adjusted, log_rotation, depth_m, hole, holes)
    found = [pd.DataFrame(columns=list(_CANDIDATE)).astype(_CANDIDATE)]
    if drilled := cells[np.isfinite(cells.rate)]:
        rate = signal(drilled, drilled.rate, 0)
        zones = shifts(drilled, rate, holes, neighbours)
        kind = np.where(zones["contrast"] > 0, "weak", "hard")
        found.append(zones.assign(kind=kind, contrast=-zones["contrast"]))
        found.append(fractures(drilled, rate.noise, rate.segment, holes, neighbours))
    if flushed := cells[np.isfinite(cells.pressure)]:
        zones = shifts(flushed, signal(flushed, flushed.pressure, 1), holes, neighbours)
        found.append(zones[zones["contrast"] > 0].assign(kind="wet"))
    return confirm(pd.concat(found, ignore_index=True), neighbours)
