"""The champion set against a newer snapshot: which rows it knows, and how the rest differ."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.columns.matching import align_columns, matching_names
from rockcore.columns.names import differing_units
from rockcore.common import schema
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.frames import as_frame, is_numeric
from rockcore.common.sample_size import effective_rows
from rockcore.learn.forecasting.timeline import Forecast
from rockcore.learn.inputs import UNSEEN
from rockcore.learn.model import Model
from rockcore.rows.pairs import occurrences
from rockcore.study.known_rounds import KnownRounds, PastRounds
from rockcore.study.snapshot import LABEL, Snapshot, row_hashes
from rockcore.study.summary import Headline

_LEAST_SHIFT = 0.35  # Kolmogorov-Smirnov distance
_DRIFT_LEVEL, _ANY_DRIFT_LEVEL = 0.01, 0.05  # for one input, and for all of them together
_NEW_SHARE = 0.1
_RANK = "rank:"  # before an input's name, in a track record
_LACKING, _MET, _NEW = -1.0, 2.0, 3.0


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
        """Whether both predict the same thing, however it is named."""
        ours, theirs = self.snapshot.roles, snapshot.roles
        return (
            bool(matching_names([theirs.target], [ours.target]))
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

    def matches(self, snapshot: Snapshot, unchanged: bool = False) -> Ints:
        """For each row, the training row that it is, or −1 if it is new or has another target.

        If they must be `unchanged`, a row whose inputs were corrected is new too.
        """
        aligned, inputs = self._as_trained(snapshot)
        compared = [self.snapshot.roles.target, *(inputs if unchanged else [])]
        return self._agreeing(aligned, inputs, compared)

    def has_learned(self, snapshot: Snapshot) -> Mask:
        """Which rows are among its training rows, whatever has been corrected since."""
        return self._same_rows(*self._as_trained(snapshot)) >= 0

    def usual_losses(self, snapshot: Snapshot) -> Floats:
        """Its held-out loss on each row that it knows with the same inputs, whatever the target."""
        aligned, inputs = self._as_trained(snapshot)
        known = self._agreeing(aligned, inputs, inputs)
        return np.where(known >= 0, self.held_out["squared_error"].to_numpy()[known], np.nan)

    def is_within(self, snapshot: Snapshot) -> bool:
        """Whether the snapshot has all its training rows, unchanged."""
        found = self.matches(snapshot, unchanged=True)
        return len(np.unique(found[found >= 0])) == len(self.snapshot.rows)

    def _as_trained(self, snapshot: Snapshot) -> tuple[pd.DataFrame, list[str]]:
        """A snapshot's rows under the champion's column names, and the inputs that both have."""
        old, new = self.snapshot.roles, snapshot.roles
        aligned = align_columns(snapshot.rows[new.inputs], old.inputs, new.table, required=False)
        inputs = [name for name in old.inputs if name in aligned]
        ids = snapshot.rows.filter([LABEL, schema.ROW_ID, *old.places.values()])
        ids = ids.drop(columns=[old.target, *inputs], errors="ignore")
        return aligned.assign(**{old.target: snapshot.rows[new.target]}, **ids), inputs

    def _agreeing(self, aligned: pd.DataFrame, inputs: list[str], columns: list[str]) -> Ints:
        """The training row that each row is, if the two agree in some columns; or else −1."""
        same = self._same_rows(aligned, inputs)
        trained = row_hashes(self.snapshot.rows, columns)
        return np.where(trained[same] == row_hashes(aligned, columns), same, -1)

    def _same_rows(self, aligned: pd.DataFrame, inputs: list[str]) -> Ints:
        """The training row that each row is, whatever has been corrected since; or else −1.

        Ids decide, since many blasts are charged alike. Places and values only find a training row
        whose id has gone, as when the study has moved to another table, or `reread` has parted it.
        """
        target, trained = self.snapshot.roles.target, self.snapshot.rows
        values = [target, *inputs]
        # Stretches are cut afresh as rounds are added, so they place no row.
        named = self.snapshot.roles.places
        places = [name for thing, name in named.items() if thing != "stretch"] or [LABEL]
        keys = [[schema.ROW_ID, target], [*values, *places], [schema.ROW_ID], [*values, LABEL]]
        keys += [*([values] if inputs else []), [target, LABEL], [LABEL, *inputs]]
        same, is_taken = np.full(len(aligned), -1), np.zeros(len(trained), np.bool_)
        for key in (key for key in keys if set(key) <= set(trained) & set(aligned)):
            asking, free = np.flatnonzero(same < 0), np.flatnonzero(~is_taken)
            if not (len(asking) and len(free)):
                break
            ours, theirs = (
                row_hashes(rows.filter(set(key)).iloc[at], key)
                for rows, at in ((aligned, asking), (trained, free))
            )
            same[asking] = np.append(free, -1)[_partners(ours, theirs)]
            is_taken[free] = np.isin(theirs, ours)
        return same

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
        known = self.known_rounds(snapshot)
        return known.forecast_own(rows) if known else None

    def known_rounds(self, snapshot: Snapshot) -> KnownRounds | None:
        """All a snapshot's rows, for it to forecast from. None if unordered."""
        if not (self.past and set(self.past.ordering.columns) <= set(snapshot.rows)):
            return None
        return self.past.knowing(self.model, snapshot, thin=False)


def _partners(ours: np.ndarray, theirs: np.ndarray) -> Ints:
    """Pair the n-th of our equal keys with the n-th of theirs, or their last; or else give −1."""
    order = np.argsort(theirs, kind="stable")
    first, end = (np.searchsorted(theirs[order], ours, side) for side in ("left", "right"))
    return np.where(first < end, order[np.minimum(first + occurrences(ours)[0], end - 1)], -1)


def input_ranks(model: Model, trained: Snapshot, rows: pd.DataFrame) -> pd.DataFrame:
    """Say where each input of some new rows lies among a model's training rows.

    A number gets the share of the training values that are below it, with ties broken by lot, so
    the shares of rows like those are spread evenly from 0 to 1. A text gets `_MET` or `_NEW`, and a
    gap in what was mostly measured `_LACKING`. Ranks under different versions can be pooled.
    """
    inputs = model.features.inputs
    before, after = inputs.read(trained.rows), inputs.read(rows)
    lots = pd.util.hash_array(rows[schema.ROW_ID].to_numpy()) / 2.0**64
    ranks = {}
    for name, old, new in zip(inputs.names, before.T, after.T, strict=True):
        if name in inputs.levels:
            rank = np.select([np.isnan(new), new == UNSEEN], [np.nan, _NEW], _MET)
        else:
            known = np.sort(old[~np.isnan(old)])
            below, up_to = (np.searchsorted(known, new, side) for side in ("left", "right"))
            rank = (below + lots * (up_to - below)) / (len(known) or np.nan)
            rank[np.isnan(new)] = _LACKING if len(known) > len(old) / 2 else np.nan
        ranks[_RANK + name] = rank.astype(np.float32)
    return as_frame(ranks).assign(trained_rows=effective_rows(trained.groups))


def drifted_inputs(lines: pd.DataFrame, periods: pd.Series) -> dict[Hashable, list[str]]:
    """Name the inputs that drifted in each period of a track record that has any.

    A number has if its ranks fail the Kolmogorov-Smirnov test, or if it is no longer measured. A
    text has if over a tenth of the rows have a new value.
    """
    period, labels = pd.factorize(periods)
    rows, columns = np.bincount(period), [name for name in lines if name.startswith(_RANK)]
    groups = lines["group"].groupby(period).nunique().to_numpy()
    trained = np.bincount(period, lines["trained_rows"]) / rows
    evidence = 1 / (1 / np.sqrt(rows * groups) + 1 / trained)
    level = min(_DRIFT_LEVEL, _ANY_DRIFT_LEVEL / len(columns))
    least_shift = np.maximum(np.sqrt(np.log(2 / level) / 2 / evidence), _LEAST_SHIFT)
    drifted = defaultdict(list)
    for column in columns:
        ranks = lines[column].to_numpy(np.float64)
        new, met, lacking = (np.bincount(period, ranks == code) for code in (_NEW, _MET, _LACKING))
        has_drifted = (new > _NEW_SHARE * (new + met)) | (lacking == rows)
        for at in np.flatnonzero(has_drifted | (_shifts(ranks, period) >= least_shift)):
            drifted[labels[at]].append(column.removeprefix(_RANK))
    return drifted


def _shifts(ranks: Floats, period: Ints) -> Floats:
    """Return how far each period's ranks are from an even spread, as Kolmogorov's distance."""
    shifts, is_rank = np.zeros(period.max() + 1), (ranks >= 0) & (ranks <= 1)
    order = np.lexsort((ranks[is_rank], period[is_rank]))
    ranks, period = ranks[is_rank][order], period[is_rank][order]
    count, below = np.bincount(period)[period], np.arange(len(period)) - period.searchsorted(period)
    np.maximum.at(shifts, period, np.maximum(ranks - below / count, (below + 1) / count - ranks))
    return shifts


def describe_drift(incumbent: Incumbent, rows: pd.DataFrame, names: list[str]) -> dict[str, str]:
    """Say how each of some inputs differs, in some new rows, from the champion's training rows."""
    inputs = incumbent.model.features.inputs
    before, after = inputs.read(incumbent.snapshot.rows), inputs.read(rows)
    described = {}
    for name, *sides in zip(inputs.names, before.T, after.T, strict=True):
        old, new = (values[~np.isnan(values)] for values in sides)
        if name not in names or not len(old):
            continue
        if not len(new):
            described[name] = "no longer measured"
        elif name in inputs.levels:
            described[name] = f"{(new == UNSEEN).mean():.0%} of the rows have a new value"
        else:
            # A setting that mostly has one value drifts with its median unmoved.
            middle = np.mean if np.median(old) == np.median(new) else np.median
            described[name] = f"{middle.__name__} {middle(old):.4g} to {middle(new):.4g}"
    return described
