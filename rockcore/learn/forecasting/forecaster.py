"""Forecasting a number from a model's prediction and the measured targets of earlier rounds.

The forecast is a blend of `candidates`, each weighted by its own recent errors. So the past gets
the weight that it has earned, and the weights follow the ground as the face advances. `rules` says
when an engineer's rule takes their place, `ageing` what an old record is still worth, and
`scatter` how the outcome spreads around the forecast.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rockcore.common.arrays import Floats, Mask
from rockcore.common.packing import stored
from rockcore.learn.bounds.intervals import target_floor
from rockcore.learn.forecasting import rules
from rockcore.learn.forecasting.ageing import Ageing, Trial
from rockcore.learn.forecasting.base import Backtest, BaseForecaster
from rockcore.learn.forecasting.candidates import Candidates, Trust
from rockcore.learn.forecasting.filters import Filters
from rockcore.learn.forecasting.outlook import Outlook, State
from rockcore.learn.forecasting.scatter import BaseScatter, EvenScatter, SkewedScatter
from rockcore.learn.forecasting.timeline import NO_RECORD, Forecast, Observations, Terms


@stored
@dataclass(frozen=True)
class Forecaster(BaseForecaster):
    """The forecaster of a number, with a distribution that widens as its last record ages.

    Attributes
    ----------
    mean, floor
        The training targets' mean, and the least that a lower bound may be.
    losses
        Each candidate's mean squared error in training, which is where its weight starts from.
    smoothing
        The weight of the newest round in the rule `moving_average`, tuned in training.
    size
        The mean absolute error in training, on the scale of the scatter.
    scores, rounds
        What stands for `scatter` in a forecaster of release 0.3.0. See `EvenScatter`.
    fading, growth
        For the first few of `AGES`: the share of the correction that still helps, and how much
        wider the interval must be.
    blind_growth
        The same for a row with no earlier record.
    trust
        What corrects the weights that `losses` would give.
    filters, scatter
        The scale of the filters among its candidates, and the shape of its errors. A forecaster
        of release 0.3.0 has neither, and follows its rule for good.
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
    trust: Trust = field(default_factory=Trust)
    filters: Filters | None = None
    scatter: SkewedScatter | None = None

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
        mean = float(observed.round_means(observed.y)[1].mean())
        candidates = Candidates.run(observed, mean, filters := Filters.fit(observed))
        losses, smoothing = candidates.losses.mean(axis=0), rules.tuned_smoothing(observed)
        replays = [_Replay.of(backtest) for backtest in ahead]
        trust = _trust(observed, candidates, replays)
        floor = target_floor(observed.y)
        fitted = cls(mean, floor, losses, smoothing, trust=trust, filters=filters)

        blended = fitted._blend(observed, candidates)
        own = _Replay(fitted, observed, observed.measured, candidates.losses, blended)
        if rule is None:
            # A rule knows nothing of charge or distance, so a tie does not put it before a law.
            choice = "" if filters.follows_law else rules.preferred(_losses_behind(own, replays))
            rule = rules.upheld(choice, _losses_ahead(replays)) if replays else choice
        forecasts = _one_round_ahead(observed, _under_rule(own.blended, rule))
        scatter = SkewedScatter.fit(observed, forecasts, filters)
        size = float(np.abs(scatter.errors(observed, forecasts)).mean()) or 1e-12
        fitted = replace(fitted, rule=rule, size=size, scatter=scatter)

        trials = [replay.trial(rule) for replay in (own._replace(forecaster=fitted), *replays)]
        ageing, scores, rounds = Ageing.fit(trials, is_rule=bool(rule))
        return replace(fitted, scatter=scatter.shaped(scores, rounds), **ageing._asdict())

    def outlook(self, observed: Observations, lag: int = 1) -> Outlook:
        """Return what each row takes from the measured rounds at least `lag` before its own."""
        state, (at, last_round, age) = self._track(observed), observed.latest(lag)
        ageing = Ageing(self.fading, self.growth, self.blind_growth)
        share, size = ageing.aged(observed, state, self._scatter, at, age)
        return Outlook(
            state, self._scatter, self.floor, self.fading[0], at, last_round, age, share, size
        )

    def _forecast(self, observed: Observations, confidence: float, lag: int) -> Forecast:
        return self.outlook(observed, lag).forecast(observed.answers, confidence)

    @property
    def _scatter(self) -> BaseScatter:
        return self.scatter or EvenScatter(self.scores, self.rounds)

    def _track(self, observed: Observations) -> State:
        """Go through the measured rounds in order, and learn from each."""
        blended = self._blend(observed, Candidates.run(observed, self.mean, self.filters))
        state = _under_rule(blended, self.rule)
        if self.rule and self.filters:
            rivals = (_one_round_ahead(observed, each) for each in (state, blended))
            state.follows_rule[:NO_RECORD] = ~rules.is_overtaken(observed, *rivals)
        return self._sized(observed, state)

    def _blend(self, observed: Observations, candidates: Candidates) -> State:
        """Return the state by the candidates alone, with no sizes yet."""
        offset, slope, effects = candidates.weighed(self.losses, self.trust, observed.new_shares)
        effects = np.vstack([effects, np.zeros((1, effects.shape[1]))])
        return State(
            observed.round_means(observed.y)[0],
            Terms(np.append(offset, 0.0), np.append(slope, 1.0), effects),
            bool(self.filters and self.filters.follows_law),
            rules.by_rules(observed, self.smoothing, self.mean),
            rule="",
            follows_rule=np.zeros(len(effects), np.bool_),
            size=np.empty(0),
        )

    def _sized(self, observed: Observations, state: State) -> State:
        sizes = self._scatter.recent_sizes(observed, _one_round_ahead(observed, state), self.size)
        return state._replace(size=np.append(sizes, self.size))


class _Replay(NamedTuple):
    """A forecaster's candidates, run along measured rows of which some are `scored`."""

    forecaster: Forecaster
    observed: Observations
    scored: Mask
    candidates_losses: Floats
    blended: State

    @classmethod
    def of(cls, backtest: Backtest[Forecaster]) -> "_Replay":
        forecaster, whole, scored = backtest
        observed = whole._replace(is_new=scored).of_rows(whole.measured)
        candidates = Candidates.run(observed, forecaster.mean, forecaster.filters)
        blended = forecaster._blend(observed, candidates)
        return cls(forecaster, observed, scored[whole.measured], candidates.losses, blended)

    def trial(self, rule: str) -> Trial:
        state = self.forecaster._sized(self.observed, _under_rule(self.blended, rule))
        return Trial.of(self.observed, self.scored, state, self.forecaster._scatter)

    def losses(self, rows: Mask) -> dict[str, Floats]:
        """Return each round's summed squared errors, of all that a rule is chosen by."""
        observed, at = self.observed, self.observed.latest()[0]
        corrections = self.blended.corrections(observed.answers, at)
        forecasts = observed.predicted + self.forecaster.fading[0] * corrections
        guesses = {name: values[at] for name, values in self.blended.rules.items()} | {
            rules.CANDIDATES: forecasts.clip(0) if self.forecaster.floor >= 0 else forecasts,
            rules.INPUTS: observed.predicted,
            rules.MEAN: np.full(len(at), self.forecaster.mean),
        }
        rounds = observed.timeline.round_of_row[rows]
        return {
            name: np.asarray(np.bincount(rounds, np.square(guess - observed.y)[rows]), np.float64)
            for name, guess in guesses.items()
        }


def _trust(observed: Observations, candidates: Candidates, replays: list[_Replay]) -> Trust:
    """Set the candidates' losses ahead of shorter pasts beside their own on the same rounds."""
    rounds, trained = observed.round_means(observed.y)[0], candidates.losses
    ahead, as_trained = [trained[:0]], [trained[:0]]
    for replay in replays:
        # A shorter past may have shown no law where this one does, and so had other candidates.
        if replay.candidates_losses.shape[1] == trained.shape[1]:
            is_ahead = (replay.observed.new_shares > 0) & np.isin(replay.blended.rounds, rounds)
            ahead.append(replay.candidates_losses[is_ahead])
            as_trained.append(trained[np.searchsorted(rounds, replay.blended.rounds[is_ahead])])
    return Trust.fit(trained, np.vstack(ahead), np.vstack(as_trained))


def _losses_behind(own: _Replay, replays: list[_Replay]) -> dict[str, Floats]:
    """Return the losses of the rounds that have a record, and that no backtest scores."""
    first, is_behind = (replays[0], ~replays[0].scored) if replays else (own, own.scored)
    return first.losses(is_behind & (first.observed.latest()[0] != NO_RECORD))


def _losses_ahead(replays: list[_Replay]) -> dict[str, Floats]:
    """Return the losses of the rounds that the backtests score."""
    parts = [replay.losses(replay.scored) for replay in replays]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _under_rule(blended: State, rule: str) -> State:
    """Return the state of a forecaster that follows a rule wherever it has a record."""
    follows_rule = np.append(np.full(len(blended.rounds), bool(rule)), False)
    return blended._replace(rule=rule, follows_rule=follows_rule)


def _one_round_ahead(observed: Observations, state: State) -> Floats:
    return observed.predicted + state.corrections(observed.answers, observed.latest()[0])
