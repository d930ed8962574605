"""What one score hides: which classes are confused, and whether the probabilities come true."""

import numpy as np
import pandas as pd

from rockcore.analysis.repeats import BLEND, HeldOut
from rockcore.common.arrays import Floats, Ints
from rockcore.common.formatting import listed
from rockcore.common.schema import FOLDS
from rockcore.study.snapshot import Snapshot
from rockcore.study.summary import Results

_BINS = 10
_LEAST_COVERAGE = 0.6


def score_classes(snapshot: Snapshot, held_out: HeldOut) -> Results:
    """Return the tables `classes`, `confusion`, `calibration` and `set_sizes`, and cautions.

    They are of the `held_out` predictions of all the repeats, and are empty for a number.
    """
    if not (classes := snapshot.roles.classes):
        return Results({}, {})
    codes, count = snapshot.y.astype(np.int64), len(classes)
    y, predicted = codes[held_out.rows], held_out.predicted[BLEND]
    # A row counts once, however many repeats held it out.
    weights = 1 / np.bincount(held_out.rows)[held_out.rows]
    confusion = np.bincount(y * count + predicted.argmax(axis=1), weights, count**2)
    confusion = confusion.reshape(count, count)
    covered = snapshot.problem.covered(snapshot.y[held_out.rows], held_out.bounds)
    table = pd.DataFrame(
        {
            "class": classes,
            "rows": np.bincount(codes, minlength=count),
            "groups": [len(np.unique(snapshot.groups[codes == code])) for code in range(count)],
            "precision": _share(confusion.diagonal(), confusion.sum(axis=0)),
            "recall": _share(confusion.diagonal(), confusion.sum(axis=1)),
            "coverage": _share(np.bincount(y, weights * covered, count), confusion.sum(axis=1)),
        }
    )
    sizes = pd.DataFrame({"classes": held_out.bounds.sum(axis=1), "covered": covered})
    sizes = sizes.groupby("classes")["covered"].agg(share="size", coverage="mean").reset_index()
    tables = {
        "classes": table,
        "confusion": pd.DataFrame(confusion, classes, classes).reset_index(names=""),
        "calibration": _calibration(y, predicted, weights),
        "set_sizes": sizes.assign(share=sizes["share"] / len(y)),
    }
    return Results({"class_scores": table.to_dict("records"), "cautions": _cautions(table)}, tables)


def _share(part: np.ndarray, whole: np.ndarray) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)


def _calibration(y: Ints, predicted: Floats, weights: Floats) -> pd.DataFrame:
    """Every row's probability of every class, in bins, against how often that class was true."""
    is_true = y[:, None] == np.arange(predicted.shape[1])
    bins = np.minimum(predicted * _BINS, _BINS - 1).astype(np.int64).ravel()
    cases, stated, observed = (
        np.bincount(bins, (weights[:, None] * summed).ravel(), _BINS)
        for summed in (np.ones(predicted.shape), predicted, is_true)
    )
    table = {"probability": _share(stated, cases), "observed": _share(observed, cases)}
    return pd.DataFrame({**table, "cases": cases}).dropna(ignore_index=True)


def _cautions(table: pd.DataFrame) -> list[str]:
    cautions, table = [], table.set_index("class")
    if len(absent := table.index[table["rows"] == 0]):
        cautions.append(f"No row has these classes, so they cannot be predicted: {listed(absent)}.")
    if len(few := table["groups"][table["groups"].between(1, FOLDS - 1)]):
        counts = (f"{name} ({groups})" for name, groups in few.items())
        cautions.append(
            f"These classes lie in too few groups to score, under {FOLDS}: "
            f"{listed(counts, len(few))}. They are kept and learned, but may often be missed."
        )
    coverage = table["coverage"][table["groups"] >= FOLDS]
    if len(missed := coverage[coverage < _LEAST_COVERAGE]):
        shares = (f"{share:.0%} of {name}" for name, share in missed.items())
        cautions.append(
            f"The sets hold on average, not for each class. They covered {listed(shares, 5)}."
        )
    return cautions
