"""Forecasting a class from a model's probabilities and the mapped classes of earlier rounds.

It is Bayes' rule. The prior mixes the last round's class, the classes of the rounds before it,
and the classes' shares. The evidence is how far the model's probabilities depart from those
shares, raised to a power. The mixture and the power are fitted for each age of the last record,
so the past and the inputs each get the weight that they have earned. Since the ground
changes, the forecast also leans toward more doubtful candidates while they are doing better.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask, thinning
from rockcore.common.packing import stored
from rockcore.learn.bounds.prediction_sets import PredictionSets, plausibility, scores_of_truth
from rockcore.learn.forecasting.base import AGES, MOVING_AVERAGE, PREVIOUS, Backtest, BaseForecaster
from rockcore.learn.forecasting.timeline import (
    NO_RECORD,
    Forecast,
    Observations,
    discounted_sums,
    one_round_later,
)
from rockcore.models.predictors.probabilities import softmax

# Stored forecasters have a weight for each memory, so these are part of the store's format.
_SMOOTHINGS = (1.0, 0.3, 0.05)  # the weight of the newest round
_BLIND = np.array([0.0, 0.0, 0.0, 1.0, 1.0])  # those weights, the shares', and the power

# The candidates: shares of the fitted power, and how far the mixture is moved to an even one.
_POWER_SHARES, _EVEN_SHARES = (1.0, 0.7, 0.35, 0.0), (0.0, 0.5)
_FIRST_TRUST = np.outer([0.3, 0.4, 0.2, 0.1], [0.8, 0.2]).ravel()
_MEMORY_ROUNDS, _LEARNING_RATE, _SPARE_MISSES = 40, 1.5, 0.5
_THRESHOLDS = np.append(0.0, np.geomspace(0.002, 1.0, 30))

_RULE_SMOOTHINGS = (0.8, 0.6, 0.4, 0.2, 0.1)
_LEAST_ROUNDS, _MOST_ROWS = 15, 1_500
_PRIOR_SD = 2.5  # of each weight's logarithm
_POWER_SD = 0.4


class _Cases(NamedTuple):
    """Rows to forecast, each with its class `y` and its round.

    `memories` is what the prior mixes, as rows × memories × classes, and `evidence` the logarithm
    of the model's probabilities over the shares. `band` is the place in `AGES` of the last record.
    """

    memories: Floats
    evidence: Floats
    y: Floats
    rounds: Ints
    band: Ints
    is_ahead: Mask

    def on(self, rows: Mask | Ints) -> "_Cases":
        return _Cases._make(array[rows] for array in self)

    def posterior(self, weights: Floats) -> Floats:
        """Return probabilities, by one row of a forecaster's `weights` or one for each case."""
        prior = (weights[..., :-1, None] * self.memories).sum(axis=1)
        return softmax(np.log(prior) + weights[..., -1:] * self.evidence)


@stored
@dataclass(frozen=True)
class ClassForecaster(BaseForecaster):
    """The forecaster of a class, which gives probabilities and sets.

    Attributes
    ----------
    shares
        The classes' shares of the training rows, with none at zero.
    smoothing
        The weight of the newest round in the rule `moving_average`, tuned in training.
    weights, sets
        For each of the first few `AGES`, and then for a row with no record or an older one: the
        memories' weights and the evidence's power, and the sets.
    rule
        `MOVING_AVERAGE` if its probabilities take the place of the forecast's, or "". The sets are
        the same either way. The last round's class is no probability, so it is never followed.
    """

    shares: Floats
    smoothing: float
    weights: Floats = field(default_factory=lambda: _BLIND[None])
    sets: list[PredictionSets] = field(default_factory=list)
    rule: str = ""

    @classmethod
    def fit(
        cls, observed: Observations, ahead: Sequence[Backtest["ClassForecaster"]], is_ordered: bool
    ) -> "ClassForecaster":
        """Learn from the training rows. See `Problem.fit_forecaster`."""
        counts = _indicators(observed)[observed.measured].sum(axis=0) + 1
        fitted = cls(counts / counts.sum(), _tuned_smoothing(observed))
        parts = [
            forecaster._cases(source, lag, rows, is_ahead=forecaster is not fitted)
            for forecaster, source, rows in [(fitted, observed, observed.measured), *ahead]
            for lag in (*AGES, len(source.y))  # the last leaves no record at all
        ]
        cases = _Cases(*map(np.concatenate, zip(*parts, strict=True)))
        weights, sets = [], []
        for band in range(len(AGES)):
            in_band = cases.on(cases.band == band)
            if len(np.unique(in_band.rounds)) < _LEAST_ROUNDS:
                break
            weights.append(_fit_weights(in_band))
            sets.append(_fit_sets(in_band, weights[-1], is_ordered))
        sets.append(_fit_sets(cases.on(cases.band == len(AGES)), _BLIND, is_ordered))
        return replace(fitted, weights=np.array([*weights, _BLIND]), sets=sets)

    def _forecast(self, observed: Observations, confidence: float, lag: int) -> Forecast:
        at, last_round, age = observed.latest(lag)
        by_band = np.array([sets.least(confidence) for sets in self.sets])
        cases, (trust, recent_least) = self._cases(observed, lag), self._track(observed, confidence)
        band = self._band(cases)
        predicted = np.einsum("rk,krc->rc", trust[at], self._candidates(cases))
        least = np.minimum(by_band[band], recent_least[at])
        bounds = plausibility(predicted, self.sets[0].is_ordered) >= least[:, None]
        if confidence >= 0.9:  # where the model stands alone, its own sets allow for gaps
            bounds |= (band == len(self.sets) - 1)[:, None] & (observed.bounds > 0)
        average = self._memories(observed, [self.smoothing])[at, 0]
        rules = {PREVIOUS: cases.memories[:, 0], MOVING_AVERAGE: average}
        follows_rule = (at != NO_RECORD) & bool(self.rule)
        predicted[follows_rule] = average[follows_rule]
        return Forecast(predicted, bounds, rules, last_round, age, follows_rule)

    def _band(self, cases: _Cases) -> Ints:
        return np.minimum(cases.band, len(self.sets) - 1)

    def _candidates(self, cases: _Cases) -> Floats:
        """Return the fitted forecast, and ones that trust the model or the last round less."""
        weights = self.weights[self._band(cases)]
        mixture, power = weights[:, :-1], weights[:, -1:]
        return np.array(
            [
                cases.posterior(np.hstack([mixture + even_share * (0.25 - mixture), share * power]))
                for share, even_share in product(_POWER_SHARES, _EVEN_SHARES)
            ]
        )

    def _track(self, observed: Observations, confidence: float) -> tuple[Floats, Floats]:
        """Follow the ground as the face advances, by how the latest rounds were forecast.

        Returns, after each mapped round and last for `NO_RECORD`, each candidate's weight, and
        the threshold that the sets of the latest rounds have needed.
        """
        timeline, cases = observed.timeline, self._cases(observed, 1)

        def recent(values: Floats) -> Floats:
            rounds, means = observed.round_means(values)
            sums = discounted_sums(means, timeline.sequence[rounds], 1 - 1 / _MEMORY_ROUNDS)
            return np.vstack([sums, np.zeros(sums.shape[1])])

        candidates, truth = self._candidates(cases), _indicators(observed)
        losses = recent(np.square(candidates - truth).sum(axis=2).T)
        trust = softmax(np.log(_FIRST_TRUST) - _LEARNING_RATE * losses)
        trust[-1] = np.arange(len(_FIRST_TRUST)) == 0
        predicted = np.einsum("rk,krc->rc", trust[observed.latest()[0]], candidates)

        scores = (plausibility(predicted, self.sets[0].is_ordered) * truth).sum(axis=1)
        # No threshold would have caught a class that the model does not know.
        counts = recent(truth.any(axis=1, keepdims=True) & (scores[:, None] < _THRESHOLDS))
        allowed = (1 - confidence) * recent(np.ones((len(scores), 1))) + _SPARE_MISSES
        return trust, _THRESHOLDS[(counts <= allowed).sum(axis=1) - 1]

    def _cases(
        self, observed: Observations, lag: int, rows: Mask | None = None, is_ahead: bool = False
    ) -> _Cases:
        """Return every row, or a sample of `rows`, with no record fewer than `lag` rounds old."""
        taken = np.arange(len(observed.y))
        if rows is not None:
            taken = taken[rows][thinning(rows.sum(), _MOST_ROWS)]
        at, _, age = observed.latest(lag)
        return _Cases(
            self._memories(observed, _SMOOTHINGS)[at[taken]],
            np.log(observed.predicted[taken] / self.shares),
            observed.y[taken],
            observed.timeline.round_of_row[taken],
            np.searchsorted(AGES, age[taken]),
            np.full(len(taken), is_ahead),
        )

    def _memories(self, observed: Observations, smoothings: Sequence[float]) -> Floats:
        """Return moving averages and the shares, after each round and last for `NO_RECORD`."""
        rounds, mapped = observed.round_means(_indicators(observed))
        mapped += (1 - mapped.sum(axis=1, keepdims=True)) * self.shares  # for a class that is new
        memories = np.tile(self.shares, (len(rounds) + 1, len(smoothings) + 1, 1))
        for number, smoothing in enumerate(smoothings):
            memories[:-1, number] = _averages(mapped, observed.timeline.sequence[rounds], smoothing)
        return memories.clip(0)


def _indicators(observed: Observations) -> Floats:
    return (observed.y[:, None] == np.arange(observed.predicted.shape[1])).astype(np.float64)


def _averages(mapped: Floats, sequence: Ints, smoothing: float) -> Floats:
    sums = discounted_sums(mapped, sequence, 1 - smoothing)
    return sums / sums.sum(axis=1, keepdims=True)


def _tuned_smoothing(observed: Observations) -> float:
    rounds, mapped = observed.round_means(_indicators(observed))
    sequence = observed.timeline.sequence[rounds]

    def error(smoothing: float) -> float:
        earlier = one_round_later(_averages(mapped, sequence, smoothing), sequence, 0.0)
        return float(np.square(earlier - mapped).sum())

    return min(_RULE_SMOOTHINGS, key=error)


def _fit_weights(cases: _Cases) -> Floats:
    """Return the likeliest weights and power, counting each round once."""
    from scipy.optimize import minimize  # predicting needs no SciPy

    count = len(np.unique(cases.rounds))
    cases = cases.on(np.arange(len(cases.y))[thinning(len(cases.y), _MOST_ROWS)])
    truth = np.arange(len(cases.y)), cases.y.astype(np.int64)
    usual = np.array([0.0, 0.0, 0.0, 0.0, 0.8])
    precision = np.array([*[_PRIOR_SD] * 4, _POWER_SD]) ** -2.0 / count

    def objective(parameters: Floats) -> tuple[float, Floats]:
        mixture = softmax(parameters[:-1])
        prior, posterior = mixture @ cases.memories, cases.posterior(np.r_[mixture, parameters[-1]])
        by_logit = posterior.copy()
        by_logit[truth] -= 1
        by_memory = mixture * np.einsum("rc,rmc->m", by_logit / prior, cases.memories)
        slopes = np.append(by_memory, np.vdot(by_logit, cases.evidence)) / len(cases.y)
        pull = precision * (parameters - usual)
        return -np.log(posterior[truth]).mean() + pull @ (parameters - usual) / 2, slopes + pull

    limits = [(-6.0, 6.0)] * 4 + [(0.0, 1.5)]
    found = minimize(objective, usual, jac=True, method="L-BFGS-B", bounds=limits, tol=1e-5).x
    return np.append(softmax(found[:-1]), found[-1])


def _fit_sets(cases: _Cases, weights: Floats, is_ordered: bool) -> PredictionSets:
    """Fit sets to whichever erred more: all the cases, or those ahead of a shorter past."""
    sources = [cases]
    if len(np.unique(cases.rounds[cases.is_ahead])) >= _LEAST_ROUNDS:
        sources.append(cases.on(cases.is_ahead))
    levels = np.linspace(0, 1, 401)
    scores = [
        np.quantile(
            scores_of_truth(source.posterior(weights), source.y, is_ordered), levels, method="lower"
        )
        for source in sources
    ]
    # The ground ahead is not a fresh draw of the ground behind, so a round counts as half.
    return PredictionSets(1.0, np.min(scores, axis=0), len(np.unique(cases.rounds)) / 2, is_ordered)
