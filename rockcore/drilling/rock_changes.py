"""Changes of rock from round to round along a drive."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.drilling.changepoints import partition
from rockcore.drilling.columns import FRACTURING, HARDNESS, WATER
from rockcore.drilling.indices import INDEX_STEP
from rockcore.drilling.log_arrays import by_group, starts, step

_PENALTY = 12.0  # what `partition` charges for each change
# For the logarithms of hardness, fracturing and water: the least scatter to assume between the
# rounds of one rock, and the least change that is reported.
_LEAST_SCATTER = np.array([0.04, 0.1, 0.02])
_LEAST_CHANGE = np.array([0.12, 0.3, 0.06])
# What the rock becomes when each signal falls, and when it rises.
_WORDS = (("weaker", "harder"), ("less fractured", "more fractured"), ("drier", "wetter"))


def rock_changes(rounds: pd.DataFrame, site: Ints) -> pd.Series:
    """Say how the rock changes at each round where it does.

    Parameters
    ----------
    rounds
        Each round's median indices, by site and then in order along the drive.
    site
        Each round's site.

    Returns
    -------
    Series
        Words such as "weaker and wetter", indexed as the first rounds in the new rock are.
    """
    logs = np.column_stack(
        [INDEX_STEP * rounds[HARDNESS], np.log(rounds[FRACTURING]), INDEX_STEP * rounds[WATER]]
    )
    logs = pd.DataFrame(logs).groupby(site).ffill().groupby(site).bfill().fillna(0).to_numpy()
    scatter = np.column_stack([_scatter(index, site) for index in logs.T])
    begins = partition(logs / np.fmax(scatter, _LEAST_SCATTER), site, _PENALTY)
    levels = pd.DataFrame(logs).groupby(np.cumsum(begins)).mean()
    changes = levels.diff().to_numpy()[~starts(site)[begins]]
    words = [
        " and ".join(
            pair[int(change > 0)]
            for pair, change, least in zip(_WORDS, row, _LEAST_CHANGE, strict=True)
            if abs(change) >= least
        )
        for row in changes
    ]
    described = pd.Series(words, rounds.index[begins & ~starts(site)], dtype="str")
    return described[described != ""]


def _scatter(values: Floats, site: Ints) -> Floats:
    """Return the scatter between a site's rounds, or NaN if it has too few to tell."""
    steps = np.abs(step(values, site))
    # The median of |a - b| is 0.954 standard deviations.
    return np.where(
        by_group(steps, site, "count") >= 8, by_group(steps, site, "median") / 0.954, np.nan
    )
