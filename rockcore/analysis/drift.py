"""The champion set against a newer snapshot: which rows it knows, and how it does on the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy  # which loads `stats` only when it is used

from rockcore import schema
from rockcore.analysis.headline import Headline
from rockcore.arrays import Floats, Ints, Mask
from rockcore.columns.headings import differing_units
from rockcore.columns.matching import align_columns, matching_headings
from rockcore.frames import is_numeric
from rockcore.learn.inputs import UNSEEN
from rockcore.learn.model import Model
from rockcore.learn.timeline import Forecast
from rockcore.study.past import PastRounds
from rockcore.study.snapshot import LABEL, Snapshot, row_hashes

_LEAST_SHIFT = 0.35  # Kolmogorov-Smirnov distance
_DRIFT_LEVEL = 0.01


@dataclass(frozen=True)
class Incumbent:
    """The champion, its training rows, its `predictions` table for them, and its usual error."""

    number: int
    model: Model
    snapshot: Snapshot
    held_out: pd.DataFrame
    headline: Headline
    past: PastRounds | None = None

    def has_target_of(self, snapshot: Snapshot) -> bool:
        """Whether both predict the same thing, however it is headed."""
        ours, theirs = self.snapshot.roles, snapshot.roles
        return (
            bool(matching_headings([theirs.target], [ours.target]))
            and ours.derived.get(ours.target) == theirs.derived.get(theirs.target)
            and not differing_units(theirs.target, ours.target)
            and self.model.problem.error_name == snapshot.problem.error_name
        )

    def answers(self, snapshot: Snapshot) -> bool:
        """Whether it predicts the same target, from inputs that the snapshot has."""
        inputs, rows = self.model.features.inputs, snapshot.rows
        return (
            snapshot.roles.target == self.snapshot.roles.target
            and self.has_target_of(snapshot)
            and set(inputs.names) <= set(rows.columns)
            and all(is_numeric(rows[name]) for name in inputs.numeric)
        )

    def matches(self, snapshot: Snapshot, by_ids: bool = True) -> Ints:
        """For each row, the training row that it is, or −1 if it is new.

        Values decide first, so that a renamed file cannot pass for unseen rows. A row whose inputs
        were corrected, or joined to later logs, is known `by_ids` and its target.
        """
        target, (aligned, inputs) = self.snapshot.roles.target, self._as_trained(snapshot)
        matches = self._find(aligned, [target, *inputs]) if inputs else np.full(len(aligned), -1)
        if not by_ids:
            return matches
        # Ids may repeat, so they claim only the training rows that no values have.
        named = self._find(aligned, [target, LABEL])
        return np.where((matches >= 0) | np.isin(named, matches), matches, named)

    def usual_losses(self, snapshot: Snapshot) -> Floats:
        """Its held-out loss on each row that it knows by ids and inputs, whatever the target."""
        aligned, inputs = self._as_trained(snapshot)
        known = self._find(aligned, [LABEL, *inputs])
        return np.where(known >= 0, self.held_out["squared_error"].to_numpy()[known], np.nan)

    def _as_trained(self, snapshot: Snapshot) -> tuple[pd.DataFrame, list[str]]:
        """A snapshot's rows under the champion's headings, and the inputs that both have."""
        old, new = self.snapshot.roles, snapshot.roles
        aligned = align_columns(snapshot.rows[new.inputs], old.inputs, new.table, required=False)
        inputs = [name for name in old.inputs if name in aligned]
        added = {old.target: snapshot.rows[new.target], LABEL: snapshot.rows[LABEL]}
        return aligned.assign(**added), inputs

    def _find(self, aligned: pd.DataFrame, columns: list[str]) -> Ints:
        known, first = np.unique(row_hashes(self.snapshot.rows, columns), return_index=True)
        wanted = row_hashes(aligned, columns)
        at = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        return np.where(known[at] == wanted, first[at], -1)

    def is_within(self, snapshot: Snapshot) -> bool:
        """Whether the snapshot has all its training rows, unchanged."""
        columns = [self.snapshot.roles.target, *self.snapshot.roles.inputs]
        trained, current = (row_hashes(side.rows, columns) for side in (self.snapshot, snapshot))
        return bool(np.isin(trained, current).all())

    def check(self, snapshot: Snapshot, rows: Mask) -> pd.DataFrame:
        """Its live `loss`, `covered` and `in_domain` on some rows of a snapshot."""
        problem, y = snapshot.problem, snapshot.y[rows]
        checked = self.model.check(snapshot.rows[rows], pd.Series(problem.shown(y)))
        if forecast := self.forecast(snapshot, rows):
            y = snapshot.as_read_by(self.model.problem, y)
            checked["loss"] = self.model.problem.loss(y, forecast.predicted)
            checked["covered"] = self.model.problem.covered(y, forecast.bounds)
        return checked[["loss", "covered", "in_domain"]]

    def forecast(self, snapshot: Snapshot, rows: Mask) -> Forecast | None:
        """Its forecast of some rows, each from the snapshot's earlier rounds. None if unordered."""
        if not (self.past and set(self.past.ordering.columns) <= set(snapshot.rows)):
            return None
        return self.past.knowing(self.model, snapshot, thin=False).forecast_own().of_rows(rows)


def field_record(incumbent: Incumbent, snapshot: Snapshot) -> dict[str, Any] | None:
    """The champion's live error and coverage on the rows it has not seen, and what drifted."""
    if not (incumbent.answers(snapshot) and (new := incumbent.matches(snapshot) < 0).any()):
        return None
    rows, checked, problem = snapshot.rows[new], incumbent.check(snapshot, new), snapshot.problem

    def scores(part: pd.DataFrame) -> dict[str, Any]:
        return {
            "rows": len(part),
            problem.error_name: problem.error(part["loss"].to_numpy()),
            "coverage": float(part["covered"].mean()),
            "in_domain": float(part["in_domain"].mean()),
        }

    campaigns = checked.groupby(rows[schema.CAMPAIGN].astype("str"))
    return {
        "champion": incumbent.number,
        **scores(checked),
        f"usual_{problem.error_name}": incumbent.headline.error,
        "campaigns": {name: scores(part) for name, part in campaigns},
        "drifted": _drifted(incumbent, rows, snapshot.groups[new]),
    }


def _drifted(incumbent: Incumbent, rows: pd.DataFrame, groups: Ints) -> dict[str, str]:
    inputs = incumbent.model.features.inputs
    before, after = inputs.read(incumbent.snapshot.rows), inputs.read(rows)
    # A group's rows move together, so the evidence lies between their number and the rows'.
    evidence = [
        np.sqrt(len(labels) * len(np.unique(labels)))
        for labels in (incumbent.snapshot.groups, groups)
    ]
    drifted = {}
    for column, name in enumerate(inputs.names):
        old, new = _known(before[:, column]), _known(after[:, column])
        if name in inputs.levels:
            if len(new) and (share := (new == UNSEEN).mean()) > 0.1:
                drifted[name] = f"{share:.0%} of the rows have a new value"
        elif len(old) and len(new):
            shift = scipy.stats.ks_2samp(old, new, method="asymp").statistic
            p = scipy.stats.kstwobign.sf(shift * np.sqrt(np.prod(evidence) / np.sum(evidence)))
            if shift >= _LEAST_SHIFT and p < _DRIFT_LEVEL:
                drifted[name] = f"median {np.median(old):.4g} to {np.median(new):.4g}"
        elif len(old) > len(before) / 2:
            drifted[name] = "no longer measured"
    return drifted


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]
