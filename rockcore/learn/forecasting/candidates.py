"""The candidate forecasts of a number, and the weight that each has earned.

Some are a share of the model's prediction, plus a moving average of what that share has missed
by. They run from the model alone to the last round alone. The others are the `Filters`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.common.packing import stored
from rockcore.learn.forecasting.filters import Filters
from rockcore.learn.forecasting.timeline import (
    Observations,
    Terms,
    discounted_sums,
    moving_averages,
    one_round_later,
)

# Stored forecasters have a loss for each candidate, so these are part of the store's format.
_SMOOTHINGS = np.array([1.0, 0.6, 0.35, 0.2, 0.1, 0.04])  # the weight of the newest round
_AVERAGES = [(1.0, 0.0, 0), *product((0.0, 0.35, 0.7, 1.0), (0.5, 1.0), range(len(_SMOOTHINGS)))]
_MOST_OPTIMISM, _MOST_VOTES, _FEW_ROUNDS, _MANY_ROUNDS = 1e3, 60.0, 10, 100
_WILDEST, _USUAL_SMOOTHING = 6.0, np.array([0.05])  # no round counts for more than six usual ones


class _Weighing(NamedTuple):
    """How losses turn into weights.

    Attributes
    ----------
    memory_rounds, prior_rounds
        How long a loss lasts, and how many rounds the training loss counts for.
    sharpness
        A weight falls with the loss to this power.
    """

    memory_rounds: int
    prior_rounds: int
    sharpness: int


_WITH_FILTERS, _WITHOUT_FILTERS = _Weighing(15, 2, 7), _Weighing(25, 5, 16)


@stored
@dataclass(frozen=True)
class Trust:
    """What the candidates' losses do not show by themselves.

    Attributes
    ----------
    optimism
        By what factor each candidate's losses on training rounds understate its losses ahead.
        An out-of-fold prediction has seen the ground on both sides of its round.
    model_votes
        How many candidates the model alone counts for. Where the past tells nothing, the many
        others would otherwise outvote it by chance.
    """

    optimism: Floats = field(default_factory=lambda: np.ones(1))
    model_votes: float = 1.0

    @classmethod
    def fit(cls, trained: Floats, ahead: Floats, as_trained: Floats) -> "Trust":
        """Learn from losses, as rounds × candidates.

        They are of all `trained` rounds, of those that lay `ahead` of shorter pasts, and of the
        same rounds `as_trained`. Few rounds are believed only in part.
        """
        ratios = np.maximum(ahead.sum(axis=0) / (as_trained.sum(axis=0) + 1e-300), 1.0)
        optimism = np.minimum(ratios, _MOST_OPTIMISM) ** (len(ahead) / (len(ahead) + _FEW_ROUNDS))
        totals = (ahead if len(ahead) else trained).sum(axis=0)
        merit = (totals.min() / (totals[0] + 1e-300)) ** 2
        votes = _MOST_VOTES ** (merit * len(trained) / (len(trained) + _MANY_ROUNDS))
        return cls(optimism, float(votes))


class Candidates(NamedTuple):
    """The candidates, once they have been run along some measured rounds.

    Attributes
    ----------
    losses
        Rounds × candidates: the squared error of each round's forecast.
    blended
        Takes weights of that shape, and gives the terms that forecast the round after each.
    """

    losses: Floats
    blended: Callable[[Floats], Terms]
    sequence: Ints
    weighing: _Weighing

    @classmethod
    def run(cls, observed: Observations, mean: float, filters: Filters | None) -> "Candidates":
        """Forecast each measured round. A forecaster of release 0.3.0 has no `filters`."""
        if filters is None:
            return _moving_averages(observed, mean, _AVERAGES)
        scaled = filters.scaled(observed)
        settings = [each for each in _AVERAGES if each[0] == 1 or not filters.follows_law]
        averages = _moving_averages(scaled, filters.centre, settings)
        losses, blended = filters.run(scaled)

        def both_blended(weights: Floats) -> Terms:
            first = averages.blended(weights[:, : len(settings)])
            second = blended(weights[:, len(settings) :])
            return Terms(first.offset + second.offset, first.slope + second.slope, second.effects)

        losses = _tamed(np.hstack([averages.losses, losses]), averages.sequence)
        return cls(losses, both_blended, averages.sequence, _WITH_FILTERS)

    def weighed(self, training_losses: Floats, trust: Trust, new_shares: Floats) -> Terms:
        """Blend the candidates after each round, by their recent losses and those of training."""
        memory_rounds, prior_rounds, sharpness = self.weighing
        losses = self.losses * (trust.optimism + np.outer(new_shares, 1 - trust.optimism))
        losses = discounted_sums(losses, self.sequence, 1 - 1 / memory_rounds)
        losses += prior_rounds * trust.optimism * training_losses + 1e-300
        weights = (losses.min(axis=1, keepdims=True) / losses) ** sharpness
        weights[:, 0] *= trust.model_votes
        return self.blended(weights / weights.sum(axis=1, keepdims=True))


def _moving_averages(
    observed: Observations, mean: float, settings: list[tuple[float, float, int]]
) -> Candidates:
    model_share, level_share, smoothing = map(np.array, zip(*settings, strict=True))
    rounds, y = observed.round_means(observed.y)
    sequence = observed.timeline.sequence[rounds]
    predicted = observed.round_means(observed.predicted)[1]
    measured, expected = (
        moving_averages(values - mean, sequence, _SMOOTHINGS)[:, smoothing]
        for values in (y, predicted)
    )
    offsets = (1 - model_share) * mean + level_share * (measured - model_share * expected)
    earlier = one_round_later(offsets, sequence, (1 - model_share) * mean)

    def blended(weights: Floats) -> Terms:
        return Terms((weights * offsets).sum(axis=1), weights @ model_share, np.empty((len(y), 0)))

    losses = np.square(earlier + model_share * predicted[:, None] - y[:, None])
    return Candidates(losses, blended, sequence, _WITHOUT_FILTERS)


def _tamed(losses: Floats, sequence: Ints) -> Floats:
    """Scale down the losses of a wild round, which would otherwise set the weights for long."""
    sizes = losses.mean(axis=1)
    usual = one_round_later(moving_averages(sizes, sequence, _USUAL_SMOOTHING), sequence, np.inf)
    usual[usual == 0] = np.inf
    return losses / (1 + sizes[:, None] / (_WILDEST * usual))
