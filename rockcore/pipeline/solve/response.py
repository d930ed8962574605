"""How one study answers for the cases, as the control is varied."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rockcore.analysis.design.effects import Effect
from rockcore.analysis.design.measurement import Measurement
from rockcore.columns.derived import source_columns
from rockcore.columns.matching import matching_names
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.learn.bounds.distribution import Distribution
from rockcore.models.predictors.laws import LEAST_SHARE
from rockcore.pipeline.solve.cases import StudyRows, runs
from rockcore.pipeline.solve.limits import Limit
from rockcore.study.champion import Champion, placing_columns

_FARTHEST = 20.0  # a law is followed to this multiple of the greatest recorded value
_MEDIAN = np.array([[0.5]])


@dataclass(frozen=True, eq=False)
class Response:
    """A study with its limits and rows. Values of the control are in the unit of the answers.

    Attributes
    ----------
    fitted_slope
        The model's counterpart of the effect's measured slope.
    factor
        What a value is multiplied by, to be in the study's unit.
    """

    champion: Champion
    limits: list[Limit]
    effect: Effect
    fitted_slope: float
    factor: float
    rows: StudyRows

    @property
    def has_law(self) -> bool:
        return self.effect.law_inputs is not None

    @property
    def directions(self) -> list[int]:
        """For each limit, whether the chance of breaking it is known to rise or fall, or 0."""
        return [self.effect.direction * (1 if limit.is_upper else -1) for limit in self.limits]

    @property
    def highest(self) -> float:
        """The greatest value in the records."""
        return self._measured.highest / self.factor

    def searched(self) -> tuple[Floats, Floats]:
        """Return the least and the greatest value that the study can answer for, in each case."""
        least, greatest = self._measured.covered(self._usual)
        if self.has_law:
            least = np.full_like(least, LEAST_SHARE * max(self._measured.lowest, 0.0))
            greatest = np.full_like(greatest, _FARTHEST * self._measured.highest)
        return least / self.factor, greatest / self.factor

    def refusals(self) -> np.ndarray:
        """Return why the effect is not known for each case, or ""."""
        why = np.where(self.rows.counts == 0, "it has no sound rows here", "").astype(object)
        cases = np.flatnonzero(self.rows.counts)
        usual = self._measured.control_axis.value(self._usual[cases]) / self.factor
        in_domain, notes = self.assess(cases, usual)
        is_refused = in_domain < (0.0 if self.has_law else 0.5)
        for ground in self.champion.held:
            is_refused |= np.array([ground.note in note for note in notes], np.bool_)
        why[cases[is_refused]] = "the records cover no such rows; " + notes[is_refused]
        for name in self.effect.law_inputs or ():
            is_unusable = ~(self.rows.inputs[name].astype(float) > 0).to_numpy()
            why[self.rows.means(is_unusable) > 0] = f"the law needs {name}, as a number above 0"
        return why

    def assess(self, cases: Ints, values: Floats) -> tuple[Floats, np.ndarray]:
        """Return the share of each case's rows that is in domain, and the note of its worst."""
        inputs, context, count = self._tried(cases, values)
        assessed = self.champion.assess_table(inputs, context=context)[:count]
        by_case = assessed.groupby(np.arange(len(cases)).repeat(self.rows.counts[cases]))
        worst = by_case["in_domain"].idxmin().to_numpy(np.int64)
        # The user did not type the control, so its unit cannot have slipped.
        slip = rf"({re.escape(self.effect.control)} is outside [^;]*): check its unit"
        notes = assessed["note"].iloc[worst].str.replace(slip, r"\1", regex=True)
        return by_case["in_domain"].mean().to_numpy(), notes.to_numpy(object, copy=True)

    def chances(self, cases: Ints, values: Floats) -> Floats:
        """Return the chance of breaking each limit, as cases × limits.

        It is the champion's own chance, or a greater one. A model may give a control less than its
        measured effect, since other inputs stand in for it, and that effect is itself in doubt.
        Both matter more, the further the control is from its usual value.
        """
        distribution, measured = self._distribution(cases, values), self._measured
        departures = measured.control_axis.place(values * self.factor) - self._usual[cases]
        doubt = 0.0 if self.has_law else measured.standard_error
        columns = []
        for limit in self.limits:
            above = distribution.exceedance(limit.value)
            if doubt or self._shortfalls.any():
                moves = ((self._shortfalls[cases] + off) * departures for off in {-doubt, doubt})
                limits = (measured.target_axis.moved(limit.value, -move) for move in moves)
                corrected = np.mean([distribution.exceedance(each) for each in limits], axis=0)
                above = (np.maximum if limit.is_upper else np.minimum)(above, corrected)
            columns.append(above if limit.is_upper else 1 - above)
        return np.column_stack(columns)

    @property
    def _measured(self) -> Measurement:
        assert self.effect.measured
        return self.effect.measured

    @cached_property
    def _usual(self) -> Floats:
        """Where on its axis the control usually lay, under each case's conditions."""
        inputs = self.effect.with_indices(self.champion.table_inputs(self.rows.inputs))
        return self.rows.means(self._measured.usual(inputs))

    @cached_property
    def _shortfalls(self) -> Floats:
        """By how much the champion's slope falls short of the effect's, in each case.

        A forecast may follow the earlier rounds more than the inputs, and a model fills a gap from
        the control itself. Either flattens a case's own slope.
        """
        measured, rows = self._measured, self.rows
        slope = self.fitted_slope if self.has_law else measured.slope
        shortfalls = np.full(rows.cases, slope - self.fitted_slope)
        conditions = rows.inputs[self.champion.inputs].drop(columns=self.effect.moving)
        has_gaps: Mask = rows.means(conditions.isna().any(axis=1).to_numpy(float)) > 0
        has_gaps &= not self.has_law
        cases = np.flatnonzero((has_gaps | bool(self.champion.known)) & (rows.counts > 0))
        if not len(cases):
            return shortfalls
        twice = np.tile(cases, 2)
        values = np.concatenate(measured.covered(self._usual[cases]))
        steps = np.diff(measured.control_axis.place(values).reshape(2, -1), axis=0)[0]

        def slopes(as_forecast: bool) -> Floats:
            medians = self._distribution(twice, values / self.factor, as_forecast).at(_MEDIAN)
            places = measured.target_axis.place(medians).reshape(2, -1)
            return np.asarray((places[1] - places[0]) / np.maximum(steps, 1e-300))

        unflattened = np.where(has_gaps[cases], self.fitted_slope, slopes(as_forecast=False))
        shortfalls[cases] += unflattened - slopes(as_forecast=True)
        return shortfalls

    def _distribution(self, cases: Ints, values: Floats, as_forecast: bool = True) -> Distribution:
        """Return each case's distribution. A round's quantiles are the means of its rows'."""
        inputs, context, count = self._tried(cases, values)
        if as_forecast:
            of_rows = self.champion.distribution_of_table(inputs, context).of_rows(slice(count))
        else:
            of_rows = self.champion.model.distribution(self.champion.table_inputs(inputs[:count]))
        if count == len(cases):
            return of_rows

        def mean_quantiles(levels: Floats, starts: Ints, counts: Ints) -> Floats:
            sizes = counts[:, 0]
            own = levels if len(levels) == 1 else levels.repeat(sizes, axis=0)
            quantiles = of_rows.of_rows(runs(starts[:, 0], sizes)).at(own)
            return np.asarray(np.add.reduceat(quantiles, sizes.cumsum() - sizes) / counts)

        counts = self.rows.counts[cases]
        return Distribution(mean_quantiles, (counts.cumsum() - counts, counts))

    def _tried(self, cases: Ints, values: Floats) -> tuple[pd.DataFrame, pd.DataFrame, int]:
        """Return the inputs and context of the cases' rows at these values, and their number.

        In an ordered study the rows follow once more as they were given. Only those keep their
        measured targets, so that a round informs later ones by the charge that it really had.
        """
        rows, known = self.rows.rows_of(cases), self.champion.known
        values = values.repeat(self.rows.counts[cases]) * self.factor
        inputs = self.effect.set_to(self.rows.inputs.iloc[rows], values)
        if not known:
            context = self.rows.context.iloc[rows]
            return inputs.reset_index(drop=True), context.reset_index(drop=True), len(rows)
        measured = source_columns([self.champion.target], self.champion.derived)
        blank = [name for name in measured if name not in known.past.ordering.columns]
        context = self._placed.iloc[rows].drop(columns=blank, errors="ignore")
        return (
            pd.concat([inputs, self.rows.inputs], ignore_index=True),
            pd.concat([context, self._placed], ignore_index=True),
            len(rows),
        )

    @cached_property
    def _placed(self) -> pd.DataFrame:
        """The context, with what places a row and gives its target under the study's own names."""
        known, context = self.champion.known, self.rows.context
        assert known
        placed = placing_columns(context, known, self.champion.conventions)
        spelled = matching_names(context.columns, list(placed), by_common_names=True).values()
        return context.drop(columns=list(spelled)).assign(**placed)
