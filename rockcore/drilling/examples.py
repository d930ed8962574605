"""Choosing a few holes to draw as examples, and naming a hole in a sentence."""

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.frames import texts
from rockcore.drilling import columns
from rockcore.drilling.ids import HOLE
from rockcore.rows.rounds import with_round_names

TRACE_COLUMNS = [*HOLE, schema.ROUND_NAME, "depth_m", "flag", *columns.KNOWN_CHANNELS]


def some_logs(samples: pd.DataFrame, cores: pd.DataFrame) -> pd.DataFrame:
    """The samples of two holes to draw: with cores if there are any, and else the longest."""
    kept, cores = with_round_names(samples.filter(TRACE_COLUMNS)), with_round_names(cores)
    return pd.concat(
        [rows for _, rows in chosen_holes(kept, cores, 2)] or [kept], ignore_index=True
    )


def hole_name(round_: str, hole: str) -> str:
    """Name a hole as it reads in a sentence."""
    return f"round {round_}, hole {hole}" if round_ else f"hole {hole}"


def chosen_holes(
    rows: pd.DataFrame, cores: pd.DataFrame, count: int
) -> list[tuple[str, pd.DataFrame]]:
    """Return the names and rows of `count` holes: those with cores first, then the longest."""
    if rows.empty or "depth_m" not in rows:
        return []
    by_hole = rows.groupby(HOLE, sort=False)
    sizes = by_hole.size()
    cored = sizes.index.isin(list(zip(*(texts(cores, name) for name in HOLE), strict=True)))
    chosen = sizes.index[np.lexsort((-sizes.to_numpy(), ~cored))[:count]]
    number = by_hole.ngroup().to_numpy()
    return [
        (hole_name(*key[1:]), rows[number == sizes.index.get_loc(key)].sort_values("depth_m"))
        for key in chosen
    ]
