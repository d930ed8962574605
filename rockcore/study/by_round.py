"""One answer for each round, from the predictions for its holes or samples."""

import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.errors import BadInput
from rockcore.formatting import figure

_MOST_ROUNDS_SAID = 5


def answers_by_round(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return each round's mean prediction and bounds, and whether all its rows are in domain.

    The mean of some rows errs by no more than they do on average, so the mean of their bounds
    holds at least as often as theirs do.
    """
    if not (round_ := column_of("round", predictions.columns)):
        raise BadInput("These rows name no round, so there is no answer by round.")
    keys = [name for name in (column_of("site", predictions.columns), round_) if name]
    by_round = predictions.groupby(keys, sort=False, dropna=False)
    answers = by_round[["predicted", "lower", "upper"]].mean()
    answers.insert(0, "rows", by_round["predicted"].count())
    notes = by_round["note"].agg(_shared_notes)
    return answers.assign(in_domain=by_round["in_domain"].all(), note=notes).reset_index()


def describe_rounds(predictions: pd.DataFrame, target: str, confidence: float) -> list[str]:
    """Return a sentence for each of the last few rounds that have several rows."""
    if "lower" not in predictions or not column_of("round", predictions.columns):
        return []
    answers = answers_by_round(predictions)
    answers = answers[answers["rows"] > 1].tail(_MOST_ROUNDS_SAID)
    names = answers[column_of("round", predictions.columns)]
    return [
        f"Round {name}: {target} is {figure(row.predicted)}, with a {confidence:.0%} interval of "
        f"{figure(row.lower)} to {figure(row.upper)}, as the mean of {row.rows:,} rows."
        for name, row in zip(names, answers.itertuples(), strict=True)
        if pd.notna(name) and name != ""
    ]


def _shared_notes(notes: pd.Series) -> str:
    """Return what is said of every row of a round, and how many rows have more."""
    parts = [str(note).split("; ") for note in notes.fillna("").unique()]
    shared = [part for part in parts[0] if part and all(part in each for each in parts)]
    others = int((notes.fillna("") != "; ".join(shared)).sum())
    return "; ".join(
        [*shared, *([f"{others:,} of its rows have notes of their own"] if others else [])]
    )
