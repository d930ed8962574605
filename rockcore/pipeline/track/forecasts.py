"""What a version says of measured rows that it has not seen, and what the rule says of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rockcore.analysis.drift import Incumbent, input_ranks
from rockcore.analysis.track_record import rule_of
from rockcore.common import schema
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.learn.forecasting.timeline import Forecast
from rockcore.pipeline.predict.versions import in_order_of_values
from rockcore.study.evidence import numbered, pieces_of
from rockcore.study.known_rounds import KnownRounds
from rockcore.study.runs import Run
from rockcore.study.snapshot import Snapshot

RULE_SHARE = "rule_p_"  # before a class, in the column of the rule's probability of it


@dataclass(frozen=True)
class UnseenRows:
    """A version's `run`, and the study's `measured` rows. Methods take positions among those."""

    run: Run
    measured: Snapshot

    @cached_property
    def mask(self) -> Mask:
        """Which rows it has not learned.

        Where a round's rows all share one measurement, as its holes share its overbreak, a late row
        of a round that it learned is no test of it either.
        """
        run, y = self.run, pd.Series(self.measured.recorded)
        incumbent = Incumbent(0, run.model, run.snapshot, pd.DataFrame(), run.summary.headline)
        is_learned = incumbent.has_learned(self.measured)
        is_late = ~is_learned & np.isin(self.groups, self.groups[is_learned])
        if is_late.any():
            by_group = y[is_learned].groupby(self.groups[is_learned])
            if by_group.size().median() > 1 and by_group.nunique().max() == 1:
                is_learned |= is_late
        return ~is_learned

    @cached_property
    def groups(self) -> Ints:
        """Number the sets of rows that are one piece of evidence: rounds, holes, or else groups."""
        if self._known:
            return self._known.rounds.timeline.round_of_row
        rows, roles = self.measured.rows, self.measured.roles
        places, grouping = roles.places, roles.grouping
        if {"round", "hole"} & set(places) or not grouping or grouping.column == places.get("site"):
            return pieces_of(self.measured)
        names = replace(grouping, joined=[]).labels(rows, places, roles.inputs, roles.target)
        return numbered(names)

    def in_order(self, rows: Ints) -> Ints:
        """Put rows in the order in which their rounds were driven, if the study is ordered."""
        if not self._known:
            return rows
        rounds = self.groups[rows]
        return rows[np.lexsort((rounds, self._known.rounds.progress[rounds]))]

    def forecasts(self, rows: Ints) -> pd.DataFrame:
        """Forecast rows by the version and by the rule, each from the rounds before its own."""
        model, ahead = self.run.model, self._ahead(rows)
        assessed = model.assess(self.measured.rows.iloc[rows], schema.FORECAST_CONFIDENCE)
        if ahead:
            assessed = assessed.assign(**model.problem.columns(ahead.predicted, ahead.bounds))
        return assessed.drop(columns="note").set_axis(rows).join(self._of_rule(rows, ahead))

    def rule(self, rows: Ints, unknown: Mask) -> pd.DataFrame:
        """Forecast rows by the rule alone, as if the `unknown` rows had not been measured."""
        return self._of_rule(rows, self._ahead(rows, unknown))

    def _ahead(self, rows: Ints, unknown: Mask | None = None) -> Forecast | None:
        return self._known.forecast_own(rows, unknown) if self._known else None

    def _of_rule(self, rows: Ints, ahead: Forecast | None) -> pd.DataFrame:
        problem = self.run.model.problem
        if ahead:
            guesses = ahead.rules[rule_of(self.run.summary)]
        else:
            guesses = self._mean[None].repeat(len(rows), axis=0)
        columns: dict[str, Any] = {"rule": problem.best_guess(guesses)}
        if guesses.ndim > 1:
            columns |= dict(zip((RULE_SHARE + c for c in problem.outputs), guesses.T, strict=True))
        return pd.DataFrame(columns, rows)

    def drift(self, rows: Ints) -> pd.DataFrame:
        """Say where rows' inputs lie among the training rows'."""
        of_rows = self.measured.rows.iloc[rows]
        return input_ranks(self.run.model, self.run.snapshot, of_rows).set_axis(rows)

    @cached_property
    def _mean(self) -> Floats:
        """The training rows' mean, or their classes' shares."""
        y, classes = self.run.snapshot.y, self.run.snapshot.roles.classes
        return np.mean(y[:, None] == np.arange(len(classes)), axis=0) if classes else y.mean()

    @cached_property
    def _known(self) -> KnownRounds | None:
        if not (past := self.run.past):
            return None
        past = in_order_of_values(past, self.measured)
        return past.knowing(self.run.model, self.measured, thin=False)
