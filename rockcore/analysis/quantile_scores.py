"""Whether a number's chances are calibrated: how often held-out rows passed each quantile."""

import numpy as np
import pandas as pd
import scipy  # which loads `stats` only when it is used

from rockcore.analysis.repeats import HeldOut
from rockcore.common.sample_size import independent_rows
from rockcore.learn.bounds.distribution import PINBALL_LEVELS, pinball_losses
from rockcore.learn.problem import mean_by
from rockcore.study.snapshot import Snapshot
from rockcore.study.summary import Results

_BY_LUCK = 0.99  # high, since several quantiles are judged at once


def score_quantiles(snapshot: Snapshot, held_out: HeldOut) -> Results:
    """Return `quantile_scores`, as a table and for the summary, unless the target is a class.

    Each `level` has the share of rows `above` its quantile, the `least` and the `most` that luck
    would explain if it were calibrated, and its `pinball_loss`.
    """
    if held_out.quantiles is None:
        return Results({}, {})
    misses = snapshot.y[held_out.rows, None] - held_out.quantiles
    # A tie counts as the level asks, so that a pile of zeros does not look like a fault.
    above = mean_by(held_out.rows, np.where(misses == 0, 1 - PINBALL_LEVELS, misses > 0))
    ranks, groups = above.mean(axis=1), snapshot.groups[np.unique(held_out.rows)]
    count = round(independent_rows(ranks - ranks.mean(), groups))
    least, most = scipy.stats.binom.interval(_BY_LUCK, count, 1 - PINBALL_LEVELS)
    table = pd.DataFrame(
        {
            "level": PINBALL_LEVELS,
            "above": above.mean(axis=0),
            "least": least / count,
            "most": most / count,
            "pinball_loss": pinball_losses(snapshot.y[held_out.rows], held_out.quantiles),
        }
    )
    return Results({"quantile_scores": table.to_dict("records")}, {"quantile_scores": table})
