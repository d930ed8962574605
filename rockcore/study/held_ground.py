"""The ground that a held campaign came from, where predictions are not to be trusted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.common.arrays import Mask
from rockcore.common.frames import texts
from rockcore.rows.keys import place_key
from rockcore.study.snapshot import Roles, row_hashes

INPUTS_HASH = "_inputs_hash"


@dataclass(frozen=True, eq=False)
class HeldGround:
    """The holes or rounds of a held campaign. Its odd values may be real, as in a fault zone.

    Attributes
    ----------
    ids
        The held rows' site, heading, round and hole, or else group, so far as the table has them.
    inputs, hashes
        The study's inputs and the held rows' hashes of them, for rows that come with no id.
    """

    campaign: str
    ids: pd.DataFrame
    inputs: list[str]
    hashes: np.ndarray

    @staticmethod
    def describe(rows: pd.DataFrame, roles: Roles) -> pd.DataFrame:
        """Return what is stored of held rows: their ids, narrowest last, and `INPUTS_HASH`."""
        named = [roles.places.get(place) for place in ("round", "hole")]
        if not any(named) and roles.grouping and roles.grouping.rule == "column":
            named = [roles.grouping.column]
        columns = [name for name in named if name and name in rows]
        if columns:
            wider = (roles.places.get(place, "") for place in ("site", "heading"))
            columns = [*(name for name in wider if name in rows), *columns]
        ids = pd.DataFrame({name: place_key(texts(rows, name)) for name in columns}, rows.index)
        return ids.assign(**{INPUTS_HASH: row_hashes(rows, roles.inputs)})

    @property
    def note(self) -> str:
        """Why a row in this ground is out of domain."""
        return f"the model cannot explain campaign {self.campaign!r} from here, which is held"

    def contains(self, ids: pd.DataFrame, inputs: pd.DataFrame) -> Mask:
        """Return which rows lie in this ground: by their `ids`, or else by identical `inputs`."""
        is_alike = np.isin(row_hashes(inputs, self.inputs), self.hashes)
        shared = [name for name in self.ids if name in ids]
        if not shared or shared[-1] != self.ids.columns[-1]:
            return is_alike
        ours = self.ids.loc[(self.ids[shared] != "").iloc[:, -2:].any(axis=1), shared]
        theirs = pd.DataFrame({name: place_key(texts(ids, name)) for name in shared})
        is_unnamed = (theirs[shared[-1]] == "").to_numpy()
        is_held = pd.MultiIndex.from_frame(theirs).isin(pd.MultiIndex.from_frame(ours))
        return is_held | (is_alike & is_unnamed)
