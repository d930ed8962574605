"""Forecasting a number from a model's prediction and the measured targets of earlier rounds.

A candidate forecast is some share of the model's prediction, plus a moving average of what that
share has missed by. The candidates run from the model alone to a plain moving average. Each is
weighted by its own recent errors, so the past gets the weight that it has earned, and the weights
follow the ground as the face advances.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask, thinning
from rockcore.common.packing import stored
from rockcore.learn.bounds.intervals import (
    conformal_reach,
    lower_limits,
    target_floor,
)
from rockcore.learn.forecasting.base import (
    AGES,
    MOVING_AVERAGE,
    PREVIOUS,
    RULE_LABELS,
    Backtest,
    BaseForecaster,
)
from rockcore.learn.forecasting.timeline import (
    NO_RECORD,
    Forecast,
    Observations,
    discounted_sums,
    moving_averages,
    one_round_later,
)

# Stored forecasters have a loss for each candidate, so these four are part of the store's format.
_SMOOTHINGS = np.array([1.0, 0.6, 0.35, 0.2, 0.1, 0.04])  # the weight of the newest round
_CANDIDATES = [(1.0, 0.0, 0), *product((0.0, 0.35, 0.7, 1.0), (0.5, 1.0), range(len(_SMOOTHINGS)))]
_MODEL_SHARE, _LEVEL_SHARE, _SMOOTHING = map(np.array, zip(*_CANDIDATES, strict=True))
_MEMORY_ROUNDS, _PRIOR_ROUNDS, _SHARPNESS = 25, 5, 16

_RULE_SMOOTHINGS = np.array([0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05])
_SIZE_MEMORY_ROUNDS, _SIZE_PRIOR_ROUNDS = 6, 1
# The ground ahead is not a fresh draw of the ground behind. With no margin, 90% intervals hold for
# 90% on average, and for under 85% on one sequence in five.
_MARGIN = 1.12
_LEAST_ROUNDS, _MOST_ROWS = 8, 4_000
_TIE, _CLEARLY_WORSE = 1.02, 1.05


class _State(NamedTuple):
    """What is known after each measured round. A last row, for `NO_RECORD`, knows nothing.

    The next forecast is `offset + slope × prediction`, and errs by about `size` times the
    half-width of the model's interval.
    """

    rounds: Ints
    offset: Floats
    slope: Floats
    size: Floats
    rules: dict[str, Floats]


class _Trial(NamedTuple):
    """Forecasts of some measured rows, as ages × rows, with NaN where no record is that old."""

    misses: Floats  # of the model alone
    corrections: Floats
    sizes: Floats
    blind_scores: Floats
    rounds: Ints


@stored
@dataclass(frozen=True)
class Forecaster(BaseForecaster):
    """The forecaster of a number, with intervals that widen as its last record ages.

    Attributes
    ----------
    mean, floor
        The training targets' mean, and the least that a lower bound may be.
    losses
        Each candidate's mean squared error in training, which is where its weight starts from.
    smoothing
        The weight of the newest round in the rule `moving_average`, tuned in training.
    size
        The mean error in training, over the half-width of the model's interval.
    scores, rounds
        Errors one round ahead over their expected size, sorted; and how many rounds they are from.
    fading, growth
        For the first few of `AGES`: the share of the correction that still helps, and how much
        wider the interval must be.
    blind_growth
        The same for a row with no earlier record.
    """

    mean: float
    floor: float
    losses: Floats
    smoothing: float
    rule: str = ""
    size: float = 1.0
    scores: Floats = field(default_factory=lambda: np.ones(1))
    rounds: int = 1
    fading: Floats = field(default_factory=lambda: np.ones(1))
    growth: Floats = field(default_factory=lambda: np.ones(1))
    blind_growth: float = 1.0

    @classmethod
    def fit(
        cls,
        observed: Observations,
        ahead: Sequence[Backtest["Forecaster"]] = (),
        rule: str | None = None,
    ) -> "Forecaster":
        """Learn from the training rows. See `Problem.fit_forecaster`."""
        # Only measured rows are read, so the others are dropped at once.
        observed = observed.of_rows(observed.measured)
        ahead = [
            (earlier, its_records.of_rows(its_records.measured), scored[its_records.measured])
            for earlier, its_records, scored in ahead
        ]
        rounds, y = observed.round_means(observed.y)
        sequence, mean = observed.timeline.sequence[rounds], float(y.mean())
        losses = _run_candidates(observed, mean)[1].mean(axis=0)
        averages = one_round_later(moving_averages(y, sequence, _RULE_SMOOTHINGS), sequence, mean)
        smoothing = _RULE_SMOOTHINGS[np.square(averages - y[:, None]).sum(axis=0).argmin()]
        fitted = cls(mean, target_floor(observed.y), losses, float(smoothing))

        if rule is None:
            rule = _unbeaten_rule([(fitted, observed, observed.measured), *ahead])
        fitted = replace(fitted, rule=rule)
        misses = np.abs(observed.y - fitted.forecast(observed).predicted) / _half_widths(observed)
        fitted = replace(fitted, size=float(misses.mean()) or 1.0)
        trials = [
            replace(forecaster, rule=rule)._try(its_records, scored)
            for forecaster, its_records, scored in [(fitted, observed, observed.measured), *ahead]
        ]
        return fitted._calibrated(trials)

    def _forecast(self, observed: Observations, confidence: float, lag: int) -> Forecast:
        state, (at, last_round, age) = self._track(observed), observed.latest(lag)
        fading, size = self._aged(observed, state, at, age)
        corrections = _corrections(observed, state, at)
        predicted = observed.predicted + fading * corrections
        if self.floor >= 0:
            predicted = np.maximum(predicted, 0.0)
        reach = _MARGIN * conformal_reach(self.scores, 1 - confidence, self.rounds / 2)
        half = reach * size * _half_widths(observed)
        # The level may return to the model's or stay where it was, so the bounds allow for both.
        faded = (self.fading[0] - fading) * corrections
        lower, upper = predicted - half + faded.clip(max=0), predicted + half + faded.clip(min=0)
        bounds = np.column_stack([np.maximum(lower, lower_limits(predicted, self.floor)), upper])
        rules = {name: values[at] for name, values in state.rules.items()}
        return Forecast(predicted, bounds, rules, last_round, age)

    def _aged(
        self, observed: Observations, state: _State, at: Ints, age: Floats
    ) -> tuple[Floats, Floats]:
        """Return the share of each row's correction that holds at its age, and its error's size.

        Each is what training found, or more where the latest rounds have shown more.
        """
        sequence, misses = observed.timeline.sequence[state.rounds], observed.y - observed.predicted

        def recent_sums(values: Floats) -> Floats:
            means = observed.round_means(values)[1]
            return discounted_sums(means, sequence, 1 - 1 / _MEMORY_ROUNDS).T

        age = np.where(at != NO_RECORD, age, 1.0)
        fadings, sizes = [np.full(len(state.size), self.fading[0])], [state.size]
        for number in range(1, len(self.growth)):
            if AGES[number - 1] >= age.max(initial=1.0):
                break
            earlier = observed.latest(AGES[number])[0]
            corrections = _corrections(observed, state, earlier)
            products = np.column_stack([corrections * misses, corrections**2])
            useful, total = recent_sums(products)
            recent = np.append((useful / (total + 1e-300)).clip(0, 1), 0.0)
            fadings.append(np.minimum(np.maximum(recent, self.fading[number]), fadings[-1]))
            errors = np.abs(misses - fadings[-1][earlier] * corrections) / _half_widths(observed)
            is_tried = earlier != NO_RECORD
            total, count = recent_sums(np.column_stack([errors * is_tried, is_tried]))
            recent = np.append(total / (count + _SIZE_PRIOR_ROUNDS), 0.0)
            sizes.append(np.max([recent, self.growth[number] * state.size, sizes[-1]], axis=0))

        # Ages double from one column to the next.
        place, oldest = np.log2(age), len(sizes) - 1
        below = np.minimum(place.astype(int), oldest)
        above, between = np.minimum(below + 1, oldest), place % 1
        fading, size = (
            (1 - between) * table[below, at] + between * table[above, at]
            for table in (np.array(fadings), np.array(sizes))
        )
        # Past the oldest age that was tried, the error keeps growing by the same power of age.
        power = np.log2(sizes[-1] / sizes[0])[at] / max(oldest, 1)
        size *= 2 ** (np.minimum(power, 0.5) * np.maximum(place - oldest, 0.0))
        return fading, np.where(at == NO_RECORD, self.blind_growth * size, size)

    def _track(self, observed: Observations) -> _State:
        """Go through the measured rounds in order, weighing the candidates by their errors."""
        rounds, y = observed.round_means(observed.y)
        sequence = observed.timeline.sequence[rounds]
        average = moving_averages(y, sequence, np.array([self.smoothing]))[:, 0]
        rules = {PREVIOUS: y, MOVING_AVERAGE: average}
        if self.rule:
            offset, slope = rules[self.rule], np.zeros(len(y))
        else:
            offsets, losses = _run_candidates(observed, self.mean)
            losses = discounted_sums(losses, sequence, 1 - 1 / _MEMORY_ROUNDS)
            losses += _PRIOR_ROUNDS * self.losses + 1e-300
            weights = (losses.min(axis=1, keepdims=True) / losses) ** _SHARPNESS
            weights /= weights.sum(axis=1, keepdims=True)
            offset, slope = (weights * offsets).sum(axis=1), weights @ _MODEL_SHARE
        rules = {name: np.append(values, self.mean) for name, values in rules.items()}
        state = _State(rounds, np.append(offset, 0.0), np.append(slope, 1.0), np.empty(0), rules)

        at = observed.latest()[0]
        misses = np.abs(observed.y - observed.predicted - _corrections(observed, state, at))
        sizes = observed.round_means(misses / _half_widths(observed))[1]
        recent = np.column_stack([sizes, np.ones(len(sizes))])
        total, count = discounted_sums(recent, sequence, 1 - 1 / _SIZE_MEMORY_ROUNDS).T
        size = (total + _SIZE_PRIOR_ROUNDS * self.size) / (count + _SIZE_PRIOR_ROUNDS)
        return state._replace(size=np.append(size, self.size))

    def _try(self, observed: Observations, scored: Mask) -> _Trial:
        """Forecast a sample of the `scored` rows, with records as old as each of `AGES`."""
        timeline, state = observed.timeline, self._track(observed)
        rows = np.flatnonzero(scored)
        rows = rows[thinning(len(rows), _MOST_ROWS)]
        sample = observed.of_rows(rows)
        rounds, misses = sample.timeline.round_of_row, sample.y - sample.predicted
        at = np.array([timeline.latest(state.rounds, age)[rounds] for age in AGES])
        sizes = np.where(at == NO_RECORD, np.nan, state.size[at] * _half_widths(sample))
        blind_scores = np.abs(misses) / (self.size * _half_widths(sample))
        return _Trial(misses, _corrections(sample, state, at), sizes, blind_scores, rounds)

    def _calibrated(self, trials: list[_Trial]) -> "Forecaster":
        """Fit the intervals to whichever erred more: the training rows, or the rows ahead."""
        pooled = _joined(trials)
        is_tried = [len(np.unique(pooled.rounds[~np.isnan(row)])) for row in pooled.sizes]
        ages = sum(count >= _LEAST_ROUNDS for count in is_tried)
        if not ages:  # the sequences are too short to learn from, so the model stands alone
            scores, rounds = np.sort(pooled.blind_scores), len(np.unique(pooled.rounds))
            return replace(self, scores=scores, rounds=rounds, fading=np.zeros(1))

        fading = np.ones(ages)
        if not self.rule:
            corrections = pooled.corrections[1:ages]
            useful = corrections @ pooled.misses / (np.square(corrections).sum(axis=1) + 1e-300)
            # In hindsight any level returns to the mean, so only half of that fading is believed.
            fading[1:] = np.minimum.accumulate((1 + useful.clip(0, 1)) / 2)

        def scores_of(trial: _Trial) -> list[Floats]:
            errors = trial.misses - fading[:, None] * trial.corrections[:ages]
            return [*np.abs(errors) / trial.sizes[:ages], trial.blind_scores]

        scores = scores_of(pooled)[0]
        sources = [trials[0], *([_joined(trials[1:])] if trials[1:] else [])]
        typical = np.max(
            [[_usual_score(row) for row in scores_of(source)] for source in sources], axis=0
        )
        growth = np.maximum.accumulate(np.maximum(typical / (_usual_score(scores) or 1.0), 1.0))
        return replace(
            self,
            scores=np.sort(scores[~np.isnan(scores)]) * growth[0],
            rounds=is_tried[0],
            fading=fading,
            growth=growth[:-1] / growth[0],
            blind_growth=float(growth[-1] / growth[0]),
        )


def _run_candidates(observed: Observations, mean: float) -> tuple[Floats, Floats]:
    """Return each candidate's offset and squared error, as measured rounds × candidates.

    The offset is what it adds to its share of the next round's prediction.
    """
    rounds, y = observed.round_means(observed.y)
    sequence = observed.timeline.sequence[rounds]
    predicted = observed.round_means(observed.predicted)[1]
    measured, expected = (
        moving_averages(values - mean, sequence, _SMOOTHINGS)[:, _SMOOTHING]
        for values in (y, predicted)
    )
    offsets = (1 - _MODEL_SHARE) * mean + _LEVEL_SHARE * (measured - _MODEL_SHARE * expected)
    earlier = one_round_later(offsets, sequence, (1 - _MODEL_SHARE) * mean)
    return offsets, np.square(earlier + _MODEL_SHARE * predicted[:, None] - y[:, None])


def _corrections(observed: Observations, state: _State, at: Ints) -> Floats:
    """Return what each row's forecast adds to its prediction, given its place in `state`."""
    return state.offset[at] + (state.slope[at] - 1) * observed.predicted


def _half_widths(observed: Observations) -> Floats:
    return np.maximum(np.diff(observed.bounds)[:, 0] / 2, 1e-12)


def _unbeaten_rule(backtests: Sequence[Backtest[Forecaster]]) -> str:
    """Name the rule that the candidates do not beat, or return "".

    A tie goes to the rule unless the inputs have skill of their own, which the candidates
    will use as soon as it helps.
    """
    losses = []
    for forecaster, observed, rows in backtests:
        forecast = replace(forecaster, rule="").forecast(observed)
        rows = rows & (forecast.last_round != NO_RECORD)
        guesses = {"candidates": forecast.predicted, "inputs": observed.predicted, **forecast.rules}
        guesses["mean"] = np.full(len(rows), forecaster.mean)
        losses.append(
            {name: np.square(guess - observed.y)[rows].sum() for name, guess in guesses.items()}
        )
    overall, ahead = (
        {name: np.sqrt(sum(guesses[name] for guesses in some)) for name in losses[0]}
        for some in (losses, losses[1:])
    )
    rule = min(RULE_LABELS, key=overall.__getitem__)
    has_skill = _CLEARLY_WORSE * overall["inputs"] < overall["mean"]
    is_unbeaten = overall["candidates"] > overall[rule] * (_TIE if has_skill else 1 / _TIE)
    is_worse_ahead = ahead["candidates"] > _CLEARLY_WORSE * ahead[rule]
    return rule if (is_unbeaten or is_worse_ahead) and overall[rule] < overall["mean"] else ""


def _joined(trials: list[_Trial]) -> _Trial:
    return _Trial(*(np.concatenate(parts, axis=-1) for parts in zip(*trials, strict=True)))


def _usual_score(scores: Floats) -> float:
    """Return the mean score, or 0 where there are too few to tell."""
    scores = scores[~np.isnan(scores)]
    return float(scores.mean()) if len(scores) >= _LEAST_ROUNDS else 0.0
