"""One answer for each round, from the predictions for its holes or samples."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.common.arrays import Ints
from rockcore.common.errors import BadInput
from rockcore.common.frames import texts
from rockcore.learn.problem import Problem, mean_by
from rockcore.read.tabular.conventions import NO_CONVENTIONS, Conventions
from rockcore.read.tabular.dataframe import typed_like
from rockcore.rows.keys import place_key
from rockcore.rows.rounds import number_rounds, round_columns
from rockcore.study.champion import Champion, placing_columns

_TYPES = {"date": "datetime64[us]", "chainage_m": "float64"}


class PredictedRounds(NamedTuple):
    """The rounds that some predicted rows are of.

    Attributes
    ----------
    of_row
        Each row's round, numbered from 0 as they first appear.
    ids
        A line for each round, under the rows' own column names: its site, heading and number, and
        its date or chainage if another round has all three.
    titles
        What a sentence calls each, such as `Round 41, North`. Empty for rows that name no round.
    """

    of_row: Ints
    ids: pd.DataFrame
    titles: pd.Series


def find_rounds(rows: pd.DataFrame, champion: Champion | None = None) -> PredictedRounds:
    """Return which round each row is of. An ordered champion parts them as its forecasts do."""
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
    titles = "Round " + _spelled(firsts, columns["round"])
    for detail in (
        _spelled(firsts, columns.get("heading", "")),
        _spelled(firsts, when).where(is_used_again, ""),
    ):
        titles += (", " + detail).where(detail != "", "")
    ids = firsts[[*shown, when] if when and is_used_again.any() else shown]
    return PredictedRounds(of_row, ids, titles.where(keys[columns["round"]] != "", ""))


def answers_by_round(predictions: pd.DataFrame, champion: Champion) -> pd.DataFrame:
    """Return a line for each round of a champion's predictions. See `mean_answers`."""
    return mean_answers(predictions, find_rounds(predictions, champion), champion.model.problem)


def mean_answers(
    predictions: pd.DataFrame, rounds: PredictedRounds, problem: Problem
) -> pd.DataFrame:
    """Return each round's mean prediction and bounds, and whether all its rows are in domain.

    The mean of some rows errs by no more than they do on average, so the mean of their bounds
    holds at least as often as theirs do. A class is plausible if it is for half of the rows.
    """
    by_round, is_predicted = predictions.groupby(rounds.of_row), predictions["predicted"].notna()
    answered = rounds.of_row[is_predicted]
    means = (
        mean_by(answered, values[is_predicted]) for values in problem.from_columns(predictions)
    )
    answers = pd.DataFrame(problem.columns(*means), np.unique(answered))
    return (
        rounds.ids.assign(rows=by_round["predicted"].count())
        .join(answers)
        .assign(in_domain=by_round["in_domain"].all(), note=by_round["note"].agg(_shared_notes))
    )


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


def _spelled(rows: pd.DataFrame, column: str) -> pd.Series:
    return texts(rows, column).str.strip().str.removesuffix(".0")


def _shared_notes(notes: pd.Series) -> str:
    """Return what is said of every row of a round, and how many rows have more."""
    parts = [str(note).split("; ") for note in notes.fillna("").unique()]
    shared = [part for part in parts[0] if part and all(part in other for other in parts)]
    others = int((notes.fillna("") != "; ".join(shared)).sum())
    return "; ".join(
        [*shared, *([f"{others:,} of its rows have notes of their own"] if others else [])]
    )
