"""The champion set against a newer snapshot: which rows it knows, and how it does on the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from rockcore import schema
from rockcore.arrays import Floats, Ints
from rockcore.learn import metrics
from rockcore.learn.inputs import UNSEEN, is_numeric
from rockcore.learn.model import Model
from rockcore.study.snapshot import LABEL, Snapshot, row_hashes

_LEAST_SHIFT = 0.35  # Kolmogorov-Smirnov distance
_DRIFT_LEVEL = 0.01


@dataclass(frozen=True)
class Incumbent:
    """The champion, its training rows, and its held-out `predictions` table for them."""

    number: int
    model: Model
    snapshot: Snapshot
    held_out: pd.DataFrame

    def answers(self, snapshot: Snapshot) -> bool:
        """Whether it predicts the same target, from inputs that the snapshot has."""
        inputs, rows = self.model.features.inputs, snapshot.rows
        return (
            snapshot.roles.target == self.snapshot.roles.target
            and set(inputs.names) <= set(rows.columns)
            and all(is_numeric(rows[name]) for name in inputs.numeric)
        )

    def twins(self, snapshot: Snapshot, by_ids: bool = True) -> Ints:
        """For each row, the training row that it is, or −1 if it is new.

        Values decide first, so that a renamed file cannot pass for unseen rows. A row whose inputs
        were corrected, or joined to later logs, is known `by_ids` and its target.
        """
        old, twins = self.snapshot.roles, np.full(len(snapshot.y), -1)
        inputs = [name for name in old.inputs if name in snapshot.roles.inputs]
        for shared in ([LABEL], inputs) if by_ids else (inputs,):
            columns = [old.target, *shared]
            known, first = np.unique(row_hashes(self.snapshot.rows, columns), return_index=True)
            wanted = row_hashes(snapshot.rows, columns)
            at = np.searchsorted(known, wanted).clip(max=len(known) - 1)
            twins = np.where(known[at] == wanted, first[at], twins)
        return twins

    def is_within(self, snapshot: Snapshot) -> bool:
        """Whether the snapshot has all its training rows, unchanged."""
        columns = [self.snapshot.roles.target, *self.snapshot.roles.inputs]
        own, given = (row_hashes(each.rows, columns) for each in (self.snapshot, snapshot))
        return bool(np.isin(own, given).all())


def field_record(incumbent: Incumbent, snapshot: Snapshot) -> dict[str, Any] | None:
    """The champion's live error and coverage on the rows it has not seen, and what drifted."""
    new = incumbent.twins(snapshot) < 0
    if not (incumbent.answers(snapshot) and new.any()):
        return None
    rows, y = snapshot.rows[new], snapshot.y[new]
    assessed = incumbent.model.assess(rows)
    errors = pd.DataFrame(
        {
            "square": (assessed["predicted"] - y) ** 2,
            "covered": metrics.covered(y, assessed[["lower", "upper"]].to_numpy()),
            "in_domain": assessed["in_domain"],
        }
    )

    def scores(part: pd.DataFrame) -> dict[str, Any]:
        square, coverage, in_domain = part.mean().tolist()
        return {
            "rows": len(part),
            "rmse": square**0.5,
            "coverage": coverage,
            "in_domain": in_domain,
        }

    return {
        "champion": incumbent.number,
        **scores(errors),
        "usual_rmse": float(incumbent.held_out["squared_error"].mean() ** 0.5),
        "campaigns": {
            name: scores(part) for name, part in errors.groupby(rows[schema.CAMPAIGN].astype("str"))
        },
        "drifted": _drifted(incumbent, rows, snapshot.groups[new]),
    }


def _drifted(incumbent: Incumbent, rows: pd.DataFrame, groups: Ints) -> dict[str, str]:
    inputs = incumbent.model.features.inputs
    before, after = inputs.read(incumbent.snapshot.rows), inputs.read(rows)
    # A group's rows move together, so the evidence lies between their number and the rows'.
    evidence = [
        np.sqrt(len(each) * len(np.unique(each))) for each in (incumbent.snapshot.groups, groups)
    ]
    drifted = {}
    for column, name in enumerate(inputs.names):
        old, new = _known(before[:, column]), _known(after[:, column])
        if name in inputs.levels:
            if len(new) and (share := (new == UNSEEN).mean()) > 0.1:
                drifted[name] = f"{share:.0%} of the rows have a new value"
        elif len(old) and len(new):
            shift = stats.ks_2samp(old, new, method="asymp").statistic
            p = stats.kstwobign.sf(shift * np.sqrt(np.prod(evidence) / np.sum(evidence)))
            if shift >= _LEAST_SHIFT and p < _DRIFT_LEVEL:
                drifted[name] = f"median {np.median(old):.4g} to {np.median(new):.4g}"
        elif len(old) > len(before) / 2:
            drifted[name] = "no longer measured"
    return drifted


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]
