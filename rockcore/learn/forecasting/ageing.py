"""How a correction fades, and its error grows, as the last record ages."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask, thinning
from rockcore.learn.forecasting.base import AGES
from rockcore.learn.forecasting.outlook import State
from rockcore.learn.forecasting.scatter import BaseScatter
from rockcore.learn.forecasting.timeline import NO_RECORD, Observations, discounted_sums

_MEMORY_ROUNDS, _PRIOR_ROUNDS = 25, 1
_LEAST_ROUNDS, _MOST_ROWS = 8, 4_000
_LARGEST_SCORE = 15.0  # after rounds that were all alike, any error is endless times the usual


class Trial(NamedTuple):
    """Forecasts of some measured rows, with records as old as each of `AGES` and then with none.

    `corrections` and `sizes` are ages × rows. A size is NaN where no record is that old.
    """

    sample: Observations
    scatter: BaseScatter
    corrections: Floats
    sizes: Floats

    @classmethod
    def of(
        cls, observed: Observations, scored: Mask, state: State, scatter: BaseScatter
    ) -> "Trial":
        """Try a sample of the `scored` rows."""
        rows = np.flatnonzero(scored)
        sample = observed.of_rows(rows[thinning(len(rows), _MOST_ROWS)])
        rounds = sample.timeline.round_of_row
        at = [observed.timeline.latest(state.rounds, age)[rounds] for age in AGES]
        sizes = [np.where(places == NO_RECORD, np.nan, state.size[places]) for places in at]
        corrections = [state.corrections(sample.answers, places) for places in at]
        sizes.append(np.full(len(rounds), state.size[NO_RECORD]))
        return cls(
            sample, scatter, np.array([*corrections, np.zeros(len(rounds))]), np.array(sizes)
        )

    def scores(self, fading: Floats) -> Floats:
        """Return errors over their expected size: at the ages of `fading`, and with no record."""
        ages = [*range(len(fading)), -1]
        forecasts = self.sample.predicted + np.append(fading, 0)[:, None] * self.corrections[ages]
        scores = self.scatter.errors(self.sample, forecasts) / self.sizes[ages]
        return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)


class Ageing(NamedTuple):
    """What an old record has shown itself to be worth. `Forecaster` describes the fields."""

    fading: Floats
    growth: Floats
    blind_growth: float

    @classmethod
    def fit(cls, trials: Sequence[Trial], is_rule: bool) -> tuple["Ageing", Floats, int]:
        """Fit to whichever erred more: the first trial, of the training rows, or those ahead.

        Also returns the scores with a fresh record, and how many rounds they are from.
        """
        rounds = np.concatenate([trial.sample.timeline.round_of_row for trial in trials])
        sizes = np.hstack([trial.sizes for trial in trials])
        tried = [len(np.unique(rounds[~np.isnan(row)])) for row in sizes]
        ages = sum(count >= _LEAST_ROUNDS for count in tried[:-1])
        if is_rule and tried[0]:  # a rule is followed, however few rounds have tried it
            ages = max(ages, 1)
        fading = np.ones(ages)
        if ages and not is_rule:
            corrections = np.hstack([trial.corrections[1:ages] for trial in trials])
            misses = np.concatenate([trial.sample.y - trial.sample.predicted for trial in trials])
            useful = corrections @ misses / (np.square(corrections).sum(axis=1) + 1e-300)
            # In hindsight any level returns to the mean, so only half of that fading is believed.
            fading[1:] = np.minimum.accumulate((1 + useful.clip(0, 1)) / 2)

        pooled = np.hstack([trial.scores(fading) for trial in trials])
        scores = pooled[0][~np.isnan(pooled[0])]
        if not ages:  # the sequences are too short to learn from, so the model stands alone
            return cls(np.zeros(1), np.ones(1), 1.0), scores, tried[-1]
        sources = np.split(pooled, [len(trials[0].sample.y)], axis=1)
        typical = np.max([[_usual_score(row) for row in source] for source in sources], axis=0)
        growth = np.maximum.accumulate(np.maximum(typical / (_usual_score(scores) or 1.0), 1.0))
        by_age, blind = growth[:-1] / growth[0], float(growth[-1] / growth[0])
        return cls(fading, by_age, blind), scores * growth[0], tried[0]

    def aged(
        self, observed: Observations, state: State, scatter: BaseScatter, at: Ints, age: Floats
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
            corrections = state.corrections(observed.answers, earlier)
            products = np.column_stack([corrections * misses, corrections**2])
            useful, total = recent_sums(products)
            recent = np.append((useful / (total + 1e-300)).clip(0, 1), 0.0)
            fadings.append(np.minimum(np.maximum(recent, self.fading[number]), fadings[-1]))
            forecasts = observed.predicted + fadings[-1][earlier] * corrections
            errors, is_tried = np.abs(scatter.errors(observed, forecasts)), earlier != NO_RECORD
            total, count = recent_sums(np.column_stack([errors * is_tried, is_tried]))
            recent = np.append(total / (count + _PRIOR_ROUNDS), 0.0)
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


def _usual_score(scores: Floats) -> float:
    """Return the mean absolute score, or 0 where there are too few to tell."""
    scores = scores[~np.isnan(scores)]
    return float(np.abs(scores).mean()) if len(scores) >= _LEAST_ROUNDS else 0.0
