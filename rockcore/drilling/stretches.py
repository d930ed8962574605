"""Stretches of neighbouring rounds, which share rock and so are held out together."""

import numpy as np
import pandas as pd

from rockcore.drilling.columns import numbers, texts, times
from rockcore.drilling.ids import ROUND, counting_order
from rockcore.schema import FOLDS

STRETCH = "stretch of neighbouring rounds"
# Five rounds to a stretch where the site has enough, and more once it would pass 30 stretches.
_ROUNDS_A_STRETCH = 5
_MOST_STRETCHES = 30


def stretches(rounds: pd.DataFrame, counted: pd.Series | None = None) -> pd.Series:
    """Label each round with its stretch, numbered along the site.

    Parameters
    ----------
    rounds
        One row a round. One without a chainage lies with the round before it by date, or else
        by id; a site with no chainage at all is cut in that order.
    counted
        The rounds that there must be enough stretches of, at sites that have any such.
    """
    table = pd.DataFrame(
        {
            "site": texts(rounds, "site"),
            "date": times(rounds, "date"),
            "round": counting_order(texts(rounds, "round")),
            "along": numbers(rounds, "chainage_m"),
            "counted": True if counted is None else counted,
        }
    ).sort_values(["site", "round"])
    labels = pd.Series("", index=rounds.index, dtype="str")
    for site, at_site in table.groupby("site"):
        at_site = at_site.assign(date=at_site["date"].ffill().bfill()).sort_values(
            ["date", "round"]
        )
        along = at_site["along"].ffill().bfill().to_numpy()
        if np.isnan(along).all():
            along = np.arange(len(at_site))
        faces = np.unique(along[at_site["counted"]] if at_site["counted"].any() else along)
        longest = max(_ROUNDS_A_STRETCH, len(faces) // _MOST_STRETCHES)
        size = np.clip(len(faces) // FOLDS, 1, longest)
        # Rounds beyond the counted ones go on in stretches of the same size.
        beyond = np.unique(along[(along < faces[0]) | (along > faces[-1])])
        place = np.searchsorted(np.union1d(faces, beyond), along, side="right") - 1
        number = (place - (beyond < faces[0]).sum()) // size
        labels[at_site.index] = [f"{site} stretch {n}".strip() for n in number - number.min() + 1]
    return labels


def stretch_of_rows(rows: pd.DataFrame) -> pd.Series:
    """Label rows with their rounds' stretches, where many rows may share a round."""
    places = {name: texts(rows, name) for name in ROUND}
    places |= {"chainage_m": numbers(rows, "chainage_m"), "date": times(rows, "date")}
    rounds = pd.DataFrame(places).groupby(ROUND, as_index=False)
    return pd.Series(stretches(rounds.min()).to_numpy()[rounds.ngroup()], rows.index)
