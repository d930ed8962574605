"""The order in which the face reached a study's rows."""

import numpy as np
import pandas as pd

from rockcore.arrays import Floats, Ints
from rockcore.drilling.columns import texts
from rockcore.drilling.ids import counting_order
from rockcore.frames import is_numeric
from rockcore.learn.inputs import as_numbers
from rockcore.schema import FOLDS
from rockcore.study.groups import Places


def default_order(rows: pd.DataFrame, places: Places, groups: Ints) -> str:
    """The date, or else the chainage or the round, if it tells enough groups apart; or empty.

    Time is preferred, since a tunnel may be driven against its chainage.
    """
    for name in filter(None, map(places.get, ("date", "chainage_m", "round"))):
        if pd.Series(order_values(rows[name])).groupby(groups).mean().nunique() >= FOLDS:
            return name
    return ""


def order_values(column: pd.Series) -> Floats:
    """Numbers that rise with a column, and NaN for its gaps. Round R9 comes before R10."""
    if is_numeric(column):
        return as_numbers(column)
    ids = column.astype("str").fillna("")
    return counting_order(ids).where(ids != "").to_numpy(float)


def face_progress(rows: pd.DataFrame, order: str, places: Places, groups: Ints) -> Floats:
    """For each row, the share of its site's groups reached by then. NaN if there is no order."""
    if order not in rows:
        return np.full(len(rows), np.nan)
    table = pd.DataFrame(
        {"at": order_values(rows[order]), "site": texts(rows, places.get("site", ""))}
    )
    reached = table.groupby(groups).agg({"at": "mean", "site": "first"})
    return reached.groupby("site")["at"].rank(method="max", pct=True).to_numpy()[groups]
