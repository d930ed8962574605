"""Which candidate zones count, alone or with their neighbours, and which are one feature."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Ints

# A zone that is seen alone needs this many times the contrast of one that neighbours share.
ALONE_CONTRAST = 1.25
# In standard errors.
_LEAST_EVIDENCE, _ALONE_EVIDENCE = 3.5, 5.0
FEWEST_WITNESSES = 2
_SHORTEST_M = 0.28


def confirm(candidates: pd.DataFrame, neighbours: pd.DataFrame) -> pd.DataFrame:
    """Keep the zones that are clear by themselves or that neighbours share, and number features.

    `candidates` has `Cells.intervals`' columns, `kind`, `contrast`, `evidence` in standard errors,
    and `margin`: the contrast as a multiple of the least that counts.
    """
    zones = candidates[
        (candidates["margin"] >= 1)
        & (candidates["evidence"] >= _LEAST_EVIDENCE)
        & (candidates["to_m"] - candidates["from_m"] >= _SHORTEST_M)
        & (candidates["cells"] > 1)
    ].sort_values(["hole", "from_m", "kind"], ignore_index=True)
    one, other = _links(zones, neighbours)
    witnesses = pd.Series(zones["hole"].to_numpy()[other]).groupby(one).nunique()
    is_clear = (zones["margin"] >= ALONE_CONTRAST) & (zones["evidence"] >= _ALONE_EVIDENCE)
    kept = (is_clear | (witnesses.reindex(zones.index) >= FEWEST_WITNESSES)).to_numpy()
    linked = kept[one] & kept[other]
    zones["feature"] = _components(len(zones), one[linked], other[linked])
    return zones[kept].drop(columns=["cells", "margin", "evidence"]).reset_index(drop=True)


def _links(zones: pd.DataFrame, neighbours: pd.DataFrame) -> tuple[Ints, Ints]:
    """Return the pairs of zones of one kind that are at like depths in neighbouring holes."""
    sides = zones[["hole", "kind", "from_m", "to_m"]].reset_index(names="zone")
    others = sides.rename(columns=lambda name: name if name == "kind" else f"other_{name}")
    pairs = sides.merge(neighbours, on="hole").merge(
        others, left_on=["other", "kind"], right_on=["other_hole", "kind"]
    )
    gap_m = np.maximum(pairs["from_m"] - pairs["other_to_m"], pairs["other_from_m"] - pairs["to_m"])
    # A plane that cuts the holes at a slant lies deeper in one than in the next.
    pairs = pairs[gap_m < 0.3 * pairs["distance_m"]]
    return pairs["zone"].to_numpy(), pairs["other_zone"].to_numpy()


def _components(count: int, one: Ints, other: Ints) -> Ints:
    if not len(one):
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(len(one)), (one, other)), (count, count)))[1]
