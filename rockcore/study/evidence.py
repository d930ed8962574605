"""Which of a study's rows are one piece of evidence. A round's rows all share its rock."""

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Ints
from rockcore.common.frames import texts
from rockcore.study.snapshot import Snapshot

LEAST_PIECES = 3  # one or two rounds or holes can be odd rock


def pieces_of(snapshot: Snapshot) -> Ints:
    """Number each row's round, or else its hole, or else the row itself."""
    if snapshot.roles.ordering:
        return snapshot.timeline.round_of_row
    rows, places = snapshot.rows, snapshot.roles.places
    if not (named := [places[thing] for thing in ("round", "hole") if places.get(thing) in rows]):
        return np.arange(len(rows))
    wider = [places.get("site", ""), places.get("heading", ""), schema.ROUND_NAME]
    names = texts(rows, named[0])
    full_names = names.str.cat([texts(rows, name) for name in wider], "/")
    return numbered(names.where(names == "", full_names))


def numbered(names: pd.Series) -> Ints:
    """Number rows by their names. One with no name stands alone."""
    return np.where(names == "", -1 - np.arange(len(names)), pd.factorize(names)[0])
