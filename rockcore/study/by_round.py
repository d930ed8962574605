"""One answer for each round, from the predictions for its holes or samples."""

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.errors import BadInput
from rockcore.learn.problem import REGRESSION, Problem, mean_by

_MOST_ROUNDS_SAID = 5


def answers_by_round(predictions: pd.DataFrame, problem: Problem = REGRESSION) -> pd.DataFrame:
    """Return each round's mean prediction and bounds, and whether all its rows are in domain.

    The mean of some rows errs by no more than they do on average, so the mean of their bounds
    holds at least as often as theirs do. A class is plausible if it is for half of the rows.
    """
    if not (round_ := column_of("round", predictions.columns)):
        raise BadInput("These rows name no round, so there is no answer by round.")
    keys = [name for name in (column_of("site", predictions.columns), round_) if name]
    by_round = predictions.groupby(keys, sort=False, dropna=False)
    counts, is_predicted = (
        by_round["predicted"].count(),
        predictions["predicted"].notna().to_numpy(),
    )
    rounds = by_round.ngroup().to_numpy()[is_predicted]
    means = (mean_by(rounds, values[is_predicted]) for values in problem.from_columns(predictions))
    answers = pd.DataFrame(problem.columns(*means), np.unique(rounds))
    answers = answers.reindex(range(len(counts))).set_axis(counts.index)
    answers.insert(0, "rows", counts)
    notes = by_round["note"].agg(_shared_notes)
    return answers.assign(in_domain=by_round["in_domain"].all(), note=notes).reset_index()


def describe_rounds(
    predictions: pd.DataFrame, target: str, confidence: float, problem: Problem = REGRESSION
) -> list[str]:
    """Return a sentence for each of the last few rounds that have several rows."""
    if "predicted" not in predictions or not column_of("round", predictions.columns):
        return []
    answers = answers_by_round(predictions, problem)
    answers = answers[answers["rows"] > 1].tail(_MOST_ROUNDS_SAID)
    names = answers[column_of("round", predictions.columns)]
    return [
        f"Round {name}: {target} is {problem.spell(row, confidence)}, "
        f"as the mean of {row['rows']:,} rows."
        for name, (_, row) in zip(names, answers.iterrows(), strict=True)
        if pd.notna(name) and name != ""
    ]


def _shared_notes(notes: pd.Series) -> str:
    """Return what is said of every row of a round, and how many rows have more."""
    parts = [str(note).split("; ") for note in notes.fillna("").unique()]
    shared = [part for part in parts[0] if part and all(part in other for other in parts)]
    others = int((notes.fillna("") != "; ".join(shared)).sum())
    return "; ".join(
        [*shared, *([f"{others:,} of its rows have notes of their own"] if others else [])]
    )
