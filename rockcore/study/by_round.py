"""One answer for each round, from the predictions for its holes or samples."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.common.arrays import Ints
from rockcore.common.errors import BadInput
from rockcore.common.frames import texts
from rockcore.learn.problem import Problem, mean_by
from rockcore.read.tabular.conventions import NO_CONVENTIONS, Conventions
from rockcore.read.tabular.dataframe import typed_like
from rockcore.rows.keys import place_key, shown_ids
from rockcore.rows.rounds import number_rounds, round_columns
from rockcore.study.champion import Champion, placing_columns

_TYPES = {"date": "datetime64[us]", "chainage_m": "float64"}


def answers_by_round(predictions: pd.DataFrame, champion: Champion) -> pd.DataFrame:
    """Return `mean_answers` as users get them from `predict`."""
    answers = mean_answers(predictions, champion.model.problem, champion)
    return answers.drop(columns="distrusted").reset_index(drop=True)


def mean_answers(
    predictions: pd.DataFrame, problem: Problem, champion: Champion | None = None
) -> pd.DataFrame:
    """Return each round's ids, mean prediction and bounds, and its count of `distrusted` rows.

    The index has its title, such as `Round 41, North`, which is empty for rows that name no round.
    A round's quantiles, and so its bounds, are the means of its rows'. That is exact if they all
    err together, as they nearly do where the target is recorded once a round, and else too wide.
    The champion's `questions` are answered likewise. A class is plausible if it is for half of
    the rows.
    """
    of_row, ids, titles = find_rounds(predictions, champion)
    by_round, is_predicted = predictions.groupby(of_row), predictions["predicted"].notna()
    answered = of_row[is_predicted]
    means = (
        mean_by(answered, values[is_predicted]) for values in problem.from_columns(predictions)
    )
    answers = pd.DataFrame(problem.columns(*means), np.unique(answered))
    if champion and champion.questions:
        answers = answers.join(champion.questions.of_rounds(predictions[is_predicted], answered))
    return (
        ids.assign(rows=by_round["predicted"].count())
        .join(answers)
        .assign(in_domain=by_round["in_domain"].all(), note=by_round["note"].agg(_shared_notes))
        .assign(distrusted=by_round.size() - by_round["in_domain"].sum())
        .set_axis(titles)
    )


def find_rounds(
    rows: pd.DataFrame, champion: Champion | None
) -> tuple[Ints, pd.DataFrame, pd.Series]:
    """Number each row's round from 0, and return each round's ids and title too.

    An ordered champion parts rounds as its forecasts do. The ids are the site, heading and number,
    and the date or chainage if two rounds share all three.
    """
    columns = round_columns(rows)
    if "round" not in columns:
        raise BadInput("These rows name no round, so there is no answer by round.")
    known = champion.known if champion else None
    conventions = champion.conventions if champion else NO_CONVENTIONS
    ordering = known.past.ordering if known else None
    if ordering and ordering.heading in rows:
        columns.setdefault("heading", ordering.heading)
    if date := columns.get("date") or column_of("date", rows):
        columns["date"] = date
    of_row = number_rounds(_with_dates_and_chainages(rows, columns, conventions), columns)
    if known and ordering and ordering.round and not ordering.down_the_hole:
        in_forecast = known.rounds_of(placing_columns(rows, known, conventions))
        of_row = pd.MultiIndex.from_arrays([of_row, in_forecast]).factorize()[0]

    firsts = rows.iloc[np.unique(of_row, return_index=True)[1]].reset_index(drop=True)
    shown = [columns[place] for place in ("site", "heading", "round") if place in columns]
    keys = pd.DataFrame({name: place_key(texts(firsts, name)) for name in shown})
    is_used_again = keys.duplicated(keep=False)
    when = columns.get("date") or columns.get("chainage_m", "")
    titles = "Round " + shown_ids(texts(firsts, columns["round"]))
    for detail in (
        shown_ids(texts(firsts, columns.get("heading", ""))),
        shown_ids(texts(firsts, when)).where(is_used_again, ""),
    ):
        titles += (", " + detail).where(detail != "", "")
    ids = firsts[[*shown, when] if when and is_used_again.any() else shown]
    return of_row, ids, titles.where(keys[columns["round"]] != "", "")


def _with_dates_and_chainages(
    rows: pd.DataFrame, columns: Mapping[str, str], conventions: Conventions
) -> pd.DataFrame:
    """Read the dates and chainages that a file gave as text. Unclear dates then place nothing."""
    for place, dtype in _TYPES.items():
        if name := columns.get(place):
            with suppress(BadInput):
                example = pd.DataFrame({name: pd.Series(dtype=dtype)})
                rows = rows.assign(**typed_like(rows[[name]], example, conventions))
    return rows


def _shared_notes(notes: pd.Series) -> str:
    """Return what is said of every row of a round, and how many rows have more."""
    parts = [str(note).split("; ") for note in notes.fillna("").unique()]
    shared = [part for part in parts[0] if part and all(part in other for other in parts)]
    others = int((notes.fillna("") != "; ".join(shared)).sum())
    return "; ".join(
        [*shared, *([f"{others:,} of its rows have notes of their own"] if others else [])]
    )
