"""A published model, ready to predict."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rockcore.columns.derived import source_columns, with_derived
from rockcore.columns.fillers import without_fillers
from rockcore.columns.matching import align_columns, matching_names
from rockcore.common.arrays import Floats, Mask
from rockcore.common.errors import BadInput
from rockcore.drilling.columns import KNOWN_CHANNELS, OTHER_CHANNEL
from rockcore.learn.bounds.distribution import Distribution
from rockcore.learn.model import Model
from rockcore.read.tabular.conventions import NO_CONVENTIONS, Conventions
from rockcore.read.tabular.dataframe import typed_like, with_dates, with_lines, with_numbers
from rockcore.rows.rounds import heading_columns
from rockcore.study.held_ground import HeldGround
from rockcore.study.known_rounds import KnownRounds, NamedForecast
from rockcore.study.questions import NO_QUESTIONS, Questions
from rockcore.study.terms.constants import departures


@dataclass(frozen=True)
class Champion:
    """A version of a study, as `load_champion` gives it.

    Columns are found by name, in any order and letter case, and their units are converted.

    Attributes
    ----------
    study, version, table, target : str or int
        What it is.
    window : int
        The samples in each sliding window of the table `ddf`.
    is_simulated : bool
        Whether it learned from simulated data.
    model : Model
        What predicts from the inputs alone.
    derived : dict of str to str
        The formulas of the study's derived columns.
    known : KnownRounds or None
        In an ordered study, the measured rounds that it forecasts from.
    as_of : int or None
        In an ordered study, how many of the store's events it knows.
    held : list of HeldGround
        The ground of the campaigns that are held.
    warning : str
        Why it is not the study's champion. Empty if it is.
    conventions : Conventions
        The columns of dates that it reads, and how their table writes dates and chainages.
    questions : Questions
        What `assess` answers beyond the interval. See `asked`.
    """

    study: str
    version: int
    table: str
    target: str
    window: int
    is_simulated: bool
    model: Model
    derived: dict[str, str] = field(default_factory=dict)
    known: KnownRounds | None = None
    as_of: int | None = None
    held: list[HeldGround] = field(default_factory=list)
    warning: str = ""
    conventions: Conventions = NO_CONVENTIONS
    questions: Questions = NO_QUESTIONS

    @property
    def inputs(self) -> list[str]:
        """The columns that it must be given. A derived input is worked out from these."""
        return source_columns(self.model.features.inputs.names, self.derived)

    @property
    def numeric_inputs(self) -> list[str]:
        """Those of the inputs that hold numbers."""
        return [name for name in self.inputs if name not in self.model.features.inputs.levels]

    @property
    def optional_inputs(self) -> list[str]:
        """Further columns that the drilling indices read where they are given."""
        indices = self.model.features.indices
        return [name for name in indices.needs if name not in self.inputs] if indices else []

    @property
    def table_for_logs(self) -> str:
        """The table that logs are made into for this model. Empty if it reads no logs."""
        if not any(
            name.startswith((*KNOWN_CHANNELS, OTHER_CHANNEL, "corr_")) for name in self.inputs
        ):
            return ""
        return "df" if self.table == "cores" else self.table

    def asked(self, questions: Questions) -> "Champion":
        """Return the same version, whose `assess` and `assess_table` answer these too."""
        if questions:
            self._check_has_number()
        return replace(self, questions=questions)

    def assess_table(
        self, rows: pd.DataFrame, confidence: float = 0.9, context: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Assess rows that have the inputs' own names and units. An absent one was not recorded.

        `context` has the rows' ids, order and measured targets. By default they are read from
        `rows`.
        """
        return self._assess(
            self.table_inputs(rows), rows if context is None else context, confidence
        )

    def distribution_of_table(self, rows: pd.DataFrame, context: pd.DataFrame) -> Distribution:
        """Return the predictive distributions of rows that are as for `assess_table`."""
        return self._distribution(self.table_inputs(rows), context)

    def table_inputs(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return what the model reads of rows that are as for `assess_table`."""
        return self._with_derived(rows.reindex(columns=self.inputs + self.optional_inputs))

    @property
    def classes(self) -> list[str]:
        """The target's classes, in the order of `predict_proba`'s columns. Empty for a number."""
        return [name for name in self.model.problem.outputs if name]

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Return each row's predicted number, or its likeliest class.

        Parameters
        ----------
        X : DataFrame
            The inputs. In an ordered study, each row also uses the measured targets of earlier
            rounds, in the store or in `X`, so far as `X` has the columns that order it.
        """
        return np.asarray(self.model.problem.best_guess(self._predicted(X)))

    def predict_interval(self, X: pd.DataFrame, confidence: float = 0.9) -> Floats:
        """Return lower and upper bounds of a number, as rows × 2.

        Parameters
        ----------
        X : DataFrame
            As for `predict`.
        confidence : float, default 0.9
            How often the interval should hold.
        """
        if self.classes:
            raise BadInput(f"Study {self.study!r} predicts a class: use `predict_set`.")
        return self._bounds(X, confidence)

    def predict_quantiles(self, X: pd.DataFrame, levels: ArrayLike) -> Floats:
        """Return the value that each row stays under with each chance, as rows × levels.

        Parameters
        ----------
        X : DataFrame
            As for `predict`.
        levels : list of float
            Chances between 0 and 1. The 90% interval runs from 0.05 to 0.95.
        """
        return self.distribution(X).quantiles(levels)

    def predict_exceedance(self, X: pd.DataFrame, limit: ArrayLike) -> Floats:
        """Return each row's chance that the target is more than a limit.

        Parameters
        ----------
        X : DataFrame
            As for `predict`.
        limit : float, or array of shape (rows,)
            In the target's unit: one limit, or one for each row.
        """
        return self.distribution(X).exceedance(limit)

    def distribution(self, X: pd.DataFrame) -> Distribution:
        """Return the rows' predictive distributions, to ask several things of at one cost.

        Parameters
        ----------
        X : DataFrame
            As for `predict`.
        """
        self._check_has_number()
        return self._distribution(self.aligned(X), pd.DataFrame(X))

    def predict_proba(self, X: pd.DataFrame) -> Floats:
        """Return each row's probability of each of `classes`.

        Parameters
        ----------
        X : DataFrame
            As for `predict`.
        """
        self._check_has_classes()
        return self._predicted(X)

    def predict_set(self, X: pd.DataFrame, confidence: float = 0.9) -> Mask:
        """Return whether each of `classes` is plausible for each row.

        Parameters
        ----------
        X, confidence
            As for `predict_interval`.
        """
        self._check_has_classes()
        return self._bounds(X, confidence)

    def assess(self, X: pd.DataFrame, confidence: float = 0.9) -> pd.DataFrame:
        """Return each row's `predicted`, its bounds or set, `in_domain` and `note`.

        Parameters
        ----------
        X, confidence
            As for `predict_interval`.
        """
        return self._assess(self.aligned(X), pd.DataFrame(X), confidence)

    def _check_has_classes(self) -> None:
        if not self.classes:
            raise BadInput(f"Study {self.study!r} predicts a number: use `predict_interval`.")

    def _check_has_number(self) -> None:
        if self.classes:
            raise BadInput(
                f"Study {self.study!r} predicts a class, which has no quantiles and no chance of "
                "passing a limit. Use the probability of each class."
            )

    def _distribution(self, inputs: pd.DataFrame, context: pd.DataFrame) -> Distribution:
        if not self.known:
            return self.model.distribution(inputs)
        distribution = self._forecast(inputs, context, 0.9).forecast.distribution
        assert distribution is not None
        return distribution

    def _predicted(self, X: pd.DataFrame) -> Floats:
        inputs = self.aligned(X)
        if self.known:
            return self._forecast(inputs, pd.DataFrame(X), 0.9).forecast.predicted
        return self.model.predict(inputs)

    def _bounds(self, X: pd.DataFrame, confidence: float) -> np.ndarray:
        inputs = self.aligned(X)
        if self.known:
            return self._forecast(inputs, pd.DataFrame(X), confidence).forecast.bounds
        return self.model.predict_interval(inputs, confidence)

    def _assess(
        self, inputs: pd.DataFrame, context: pd.DataFrame, confidence: float
    ) -> pd.DataFrame:
        assessed = self.model.assess(inputs, confidence)
        if self.known:
            forecast, notes = self._forecast(inputs, context, confidence)
            columns = self.model.problem.columns(forecast.predicted, forecast.bounds)
            assessed = assessed.assign(**columns, note=_joined(assessed["note"], notes))
        if self.questions:
            answers = self.questions.of_rows(self._distribution(inputs, context), confidence)
            last = assessed[["in_domain", "note"]]
            parts = assessed.drop(columns=last.columns), pd.DataFrame(answers, last.index), last
            assessed = pd.concat(parts, axis=1)
        in_held_ground = (
            (ground.contains(typed_like(context, ground.ids), inputs), ground.note)
            for ground in self.held
        )
        for rows, note in (*departures(self.model.constants, context), *in_held_ground):
            if rows.any():
                assessed["in_domain"] &= ~rows
                assessed["note"] = _joined(assessed["note"], np.where(rows, note, ""))
        return assessed

    def _forecast(
        self, inputs: pd.DataFrame, context: pd.DataFrame, confidence: float
    ) -> NamedForecast:
        assert self.known
        rows = placing_columns(context, self.known, self.conventions)
        if self.target in self.derived:
            parts = source_columns([self.target], self.derived)
            rows = with_derived(
                rows.reindex(columns=rows.columns.union(parts)), self.derived, "X", [self.target]
            )
        y = self.model.problem.read(rows.reindex(columns=[self.target])[self.target])
        return self.known.forecast(rows, y, inputs, confidence)

    def aligned(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return the inputs under their own names and in their own units, derived ones included.

        Parameters
        ----------
        X : DataFrame
            As for `predict`.
        """
        frame = with_lines(X if isinstance(X, pd.DataFrame) else pd.DataFrame(X))
        wanted = [*self.inputs, *matching_names(frame.columns, self.optional_inputs)]
        frame = with_dates(frame, self.conventions)
        frame = with_numbers(frame, self.numeric_inputs, conventions=self.conventions)
        # Fillers go first, since -999 in another unit is no longer known for one.
        inputs = frame.filter(matching_names(frame.columns, wanted).values())
        if inputs.columns.is_unique and (cleaned := without_fillers(inputs))[1]:
            frame = frame.assign(**cleaned[0])
        return self._with_derived(align_columns(frame, wanted, "X"))

    def _with_derived(self, rows: pd.DataFrame) -> pd.DataFrame:
        return with_derived(rows, self.derived, "X", self.model.features.inputs.names)


def _joined(notes: pd.Series, more: np.ndarray) -> pd.Series:
    return (notes + "; " + pd.Series(more, notes.index, "str")).str.strip("; ")


def placing_columns(
    rows: pd.DataFrame, known: KnownRounds, conventions: Conventions
) -> pd.DataFrame:
    """Return the columns that place a user's rows among known rounds, and give their targets."""
    heading = known.past.ordering.heading
    if heading not in rows and heading in heading_columns(known.example):
        rows = rows.rename(columns=dict.fromkeys(heading_columns(rows)[:1], heading))
    return without_fillers(typed_like(with_lines(rows), known.example, conventions))[0]


def beside(rows: pd.DataFrame, assessed: pd.DataFrame) -> pd.DataFrame:
    """Return rows beside their results. A user's column of a result's name gets a suffix."""
    renamed = {}
    for name in assessed.columns.intersection(rows.columns):
        renamed[name] = f"{name}_given"
        while renamed[name] in rows:  # the rows are an earlier prediction of a prediction
            renamed[name] += "_given"
    return rows.rename(columns=renamed).join(assessed)
