"""Which rows came before which: the rounds of each site or heading, in order."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.learn.bounds.distribution import Distribution

NO_RECORD = -1
ROUNDS_RECALLED = 1_000  # of a sequence; every forecaster has long forgotten older ones


@dataclass(frozen=True)
class Timeline:
    """Rows gathered into rounds, which are numbered sequence by sequence, in order.

    Rows of one round never inform each other, and neither do rounds of different sequences.

    Attributes
    ----------
    round_of_row : numpy.ndarray
        Each row's round.
    sequence : numpy.ndarray
        Each round's site or heading.
    clock : numpy.ndarray
        Each round's place in its sequence, in usual steps, or NaN. It shows how many rounds lie
        between two, where those between are not among the rows.
    """

    round_of_row: Ints
    sequence: Ints
    clock: Floats

    def round_means(self, values: Floats, rows: Mask) -> tuple[Ints, Floats]:
        """Return the rounds that have any of `rows`, and the mean of their `values` in each."""
        taken = slice(None) if rows.all() else rows  # which copies nothing
        row_rounds = self.round_of_row[taken]
        rounds = np.flatnonzero(counts := np.bincount(row_rounds))
        columns = values.T if values.ndim > 1 else [values]
        means = [
            np.bincount(row_rounds, column[taken])[rounds] / counts[rounds] for column in columns
        ]
        return rounds, np.column_stack(means) if values.ndim > 1 else means[0]

    def thinned(self, most_rows: int) -> Ints:
        """Return evenly spaced rows of each round: about `most_rows` in all, and one at least."""
        nth = pd.Series(self.round_of_row).groupby(self.round_of_row).cumcount().to_numpy()
        return np.flatnonzero(nth % -(-len(nth) // most_rows) == 0)

    def sampled(self, most_rows: int) -> Ints:
        """Return evenly spaced rows of each round, and `most_rows` of each at most."""
        order, counts = np.argsort(self.round_of_row, kind="stable"), np.bincount(self.round_of_row)
        rounds = self.round_of_row[order]
        nth = np.arange(len(order)) - (counts.cumsum() - counts)[rounds]
        return order[nth % -(-counts[rounds] // most_rows) == 0]

    def latest(self, known: Ints, lag: int = 1) -> Ints:
        """For each round, find the last of the `known` that is at least `lag` rounds before it.

        The result indexes `known`, which is sorted, or is `NO_RECORD`.
        """
        rounds = np.arange(len(self.sequence))
        found = np.searchsorted(known, rounds - lag, side="right") - 1
        sequence = np.append(self.sequence[known], NO_RECORD)[found]
        return np.where(sequence == self.sequence, found, NO_RECORD)

    def ages(self, earlier: Ints) -> Floats:
        """Return how many rounds back each round's `earlier` one lies; infinity for `NO_RECORD`."""
        by_count = np.arange(len(earlier)) - earlier
        by_clock = np.floor(self.clock - self.clock[earlier] + 1e-9)
        return np.where(earlier == NO_RECORD, np.inf, np.fmax(by_count, by_clock))


class Answers(NamedTuple):
    """What a model makes of some rows' inputs. `Observations` describes the fields."""

    predicted: Floats
    bounds: np.ndarray
    inputs: Floats


class Terms(NamedTuple):
    """A forecast for after each round: `offset + slope × prediction + effects · inputs`."""

    offset: Floats
    slope: Floats
    effects: Floats


class Observations(NamedTuple):
    """What a forecaster is given for each row of a timeline.

    Attributes
    ----------
    y
        The measured target, or NaN.
    predicted, bounds
        The prediction from the inputs alone and its 90% bounds, made without the row's own target.
    inputs
        The inputs as `FreeInputs` reads them, if the forecaster is to use them.
    is_new
        Whether the model was trained without the row. By default no row is new.
    follows_law
        Whether the model follows a law, whose scatter is a factor.
    """

    timeline: Timeline
    y: Floats
    predicted: Floats
    bounds: np.ndarray
    inputs: Floats | None = None
    is_new: Mask | None = None
    follows_law: bool = False

    @property
    def answers(self) -> Answers:
        """The rows without their targets and their order."""
        inputs = np.empty((len(self.y), 0)) if self.inputs is None else self.inputs
        return Answers(self.predicted, self.bounds, inputs)

    @property
    def measured(self) -> Mask:
        """Which rows have a measured target."""
        return ~np.isnan(self.y)

    def round_means(self, values: Floats) -> tuple[Ints, Floats]:
        """Return the measured rounds, and the mean of their measured rows' `values` in each."""
        return self.timeline.round_means(values, self.measured)

    @property
    def new_shares(self) -> Floats:
        """For each measured round, the share of its rows that are new to the model."""
        is_new = np.zeros(len(self.y)) if self.is_new is None else self.is_new.astype(np.float64)
        return self.round_means(is_new)[1]

    def latest(self, lag: int = 1) -> tuple[Ints, Ints, Floats]:
        """Find each row's last measured round that lies at least `lag` rounds back.

        Returns its place among the measured rounds, its number, and its age in rounds. Where there
        is none, they are `NO_RECORD`, `NO_RECORD` and infinity.
        """
        timeline, of_row = self.timeline, self.timeline.round_of_row
        measured = np.flatnonzero(np.bincount(of_row[self.measured]))
        place = timeline.latest(measured, lag)
        last_round = np.append(measured, NO_RECORD)[place]
        return place[of_row], last_round[of_row], timeline.ages(last_round)[of_row]

    def of_rows(self, rows: Mask | Ints) -> "Observations":
        """Return the observations of some of the rows, on the same rounds."""
        timeline = replace(self.timeline, round_of_row=self.timeline.round_of_row[rows])
        inputs = None if self.inputs is None else self.inputs[rows]
        is_new = None if self.is_new is None else self.is_new[rows]
        taken = self.y[rows], self.predicted[rows], self.bounds[rows]
        return Observations(timeline, *taken, inputs, is_new, self.follows_law)

    def bearing_on(self, rows: Ints) -> Mask:
        """Mark these rows, and the measured ones that are recent enough to matter to them."""
        timeline, rounds = self.timeline, self.timeline.round_of_row
        turn = np.cumsum(np.bincount(rounds[self.measured], minlength=len(timeline.sequence)) > 0)
        earliest = np.full(timeline.sequence.max(initial=0) + 1, np.inf)
        np.minimum.at(earliest, timeline.sequence[rounds[rows]], turn[rounds[rows]])
        is_recent = turn >= earliest[timeline.sequence] - ROUNDS_RECALLED
        is_read = self.measured & is_recent[rounds]
        is_read[rows] = True
        return is_read

    def without(self, rows: Mask | Ints) -> "Observations":
        """Return the same observations, with the targets of these rows unknown."""
        y = self.y.copy()
        y[rows] = np.nan
        return self._replace(y=y)


class Forecast(NamedTuple):
    """What a forecaster makes of each row, from its inputs and the rounds before its own.

    Attributes
    ----------
    predicted, bounds
        In the form of the problem's.
    rules
        What an engineer's own rules would predict: `previous` and `moving_average`.
    last_round, age
        The last measured round that was used, or `NO_RECORD`, and how many rounds back it lies.
    follows_rule
        Whether the forecast is that of the forecaster's rule.
    distribution
        For a number, the predictive distribution of which `bounds` is the interval.
    """

    predicted: Floats
    bounds: np.ndarray
    rules: dict[str, Floats]
    last_round: Ints
    age: Floats
    follows_rule: Mask
    distribution: Distribution | None = None

    def of_rows(self, rows: Mask | Ints) -> "Forecast":
        """Return the forecast of some of the rows."""
        rules = {name: values[rows] for name, values in self.rules.items()}
        return Forecast(
            self.predicted[rows],
            self.bounds[rows],
            rules,
            self.last_round[rows],
            self.age[rows],
            self.follows_rule[rows],
            None if self.distribution is None else self.distribution.of_rows(rows),
        )


def discounted_sums(values: Floats, sequence: Ints, decay: Floats | float) -> Floats:
    """Add up each sequence's rows so far, with the sum multiplied by `decay` at each row.

    `values` is rows × columns, and `decay` one number or one for each column. Doubling the reach
    of every sum at once takes a few passes over the array, where a loop would take one a row.

    Examples
    --------
    >>> discounted_sums(np.ones((4, 1)), np.array([0, 0, 0, 1]), 0.5).ravel().tolist()
    [1.0, 1.5, 1.75, 1.0]
    """
    sums, decay, reach = values.astype(np.float64), np.asarray(decay, np.float64), 1
    while reach < len(sums) and decay.max() > 1e-17:
        is_same = (sequence[reach:] == sequence[:-reach])[:, None]
        carried = decay * sums[:-reach]
        sums[reach:] += carried if is_same.all() else np.where(is_same, carried, 0.0)
        decay, reach = decay**2, 2 * reach
    return sums


def moving_averages(values: Floats, sequence: Ints, smoothings: Floats) -> Floats:
    """Return each sequence's exponentially weighted means so far, as rows × `smoothings`."""
    spread = np.repeat(values[:, None], len(smoothings), axis=1)
    weights = discounted_sums(np.ones_like(spread), sequence, 1 - smoothings)
    return discounted_sums(spread, sequence, 1 - smoothings) / weights


def one_round_later(state: Floats, sequence: Ints, first: Floats | float) -> Floats:
    """Return each row's state as it stood before that row; `first` where a sequence starts."""
    earlier = np.roll(state, 1, axis=0)
    earlier[np.diff(sequence, prepend=NO_RECORD) != 0] = first
    return earlier
