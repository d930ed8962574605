"""Stretches of neighbouring rounds, which share rock and so are held out together."""

import numpy as np
import pandas as pd

from rockcore.common.frames import numbers, texts, times
from rockcore.common.schema import FOLDS
from rockcore.rows.keys import counting_order
from rockcore.rows.rounds import (
    IDENTITY,
    identify_rounds,
    number_rounds,
    read_places,
    round_columns,
)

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
        by id. A site with no chainage at all is cut in that order, and there two headings' rounds
        of one number stay together, since a bench or a twin tube has the same rock.
    counted
        Which rounds set the length of a stretch, such as those with logs. A site that has none of
        them goes by all its rounds, as does every site by default.
    """
    ids = identify_rounds(read_places(rounds, round_columns(rounds)))
    table = pd.DataFrame(
        {
            "site": texts(rounds, "site"),
            "date": times(rounds, "date"),
            "series": ids["series"],
            "blast": ids.groupby(IDENTITY).cumcount(),
            "round": counting_order(texts(rounds, "round")),
            "along": numbers(rounds, "chainage_m"),
            "counted": True if counted is None else counted,
        }
    ).sort_values(["site", "series", "round"])
    labels = pd.Series("", index=rounds.index, dtype="str")
    for site, at_site in table.groupby("site"):
        at_site = at_site.assign(date=at_site["date"].ffill().bfill()).sort_values(
            ["date", "series", "round"]
        )
        along = at_site["along"].ffill().bfill().to_numpy()
        if np.isnan(along).all():
            along = at_site.groupby(["series", "round", "blast"], sort=False).ngroup().to_numpy()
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
    """Label rows, under the built-in tables' column names, with their rounds' stretches."""
    places = {name: texts(rows, name) for name in ("site", "heading", "round")}
    places |= {"chainage_m": numbers(rows, "chainage_m"), "date": times(rows, "date")}
    of_row = number_rounds(rows, round_columns(rows))
    rounds = pd.DataFrame(places).groupby(of_row).min()
    return pd.Series(stretches(rounds).to_numpy()[of_row], rows.index)
