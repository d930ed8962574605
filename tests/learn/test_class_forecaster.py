import numpy as np
import pytest

from rockcore.analysis.rock_changes import change_scores
from rockcore.common.packing import pack, unpack
from rockcore.learn.classification import Classification
from rockcore.learn.forecasting.timeline import Observations, Timeline
from rockcore.models.predictors.probabilities import softmax

PROBLEM = Classification(["a", "b", "c"])
ROUNDS = 900
PAST = np.arange(ROUNDS) < 500


def drive(stay, signal=1.0):
    """A Markov chain of rocks, and the exact posterior of a noisy measurement of each."""
    rng = np.random.default_rng(0)
    is_drawn = np.append(True, rng.random(ROUNDS - 1) > stay)
    y = rng.integers(3, size=ROUNDS)[np.maximum.accumulate(np.arange(ROUNDS) * is_drawn)]
    predicted = softmax(signal * (signal * np.eye(3)[y] + rng.normal(size=(ROUNDS, 3))))
    timeline = Timeline(np.arange(ROUNDS), np.zeros(ROUNDS, np.int64), np.full(ROUNDS, np.nan))
    return Observations(timeline, y.astype(float), predicted, predicted > 0.15)


@pytest.mark.parametrize(("stay", "signal"), [(0.85, 1.5), (0.85, 0.0), (0.0, 1.5)])
@pytest.mark.parametrize("lag", [1, 4])
def test_it_comes_near_the_exact_filter_and_its_sets_hold(stay, signal, lag):
    observed = drive(stay, signal)
    forecast = unpack(pack(PROBLEM.fit_forecaster(observed.without(~PAST)))).forecast(
        observed, lag=lag
    )
    last = np.eye(3)[np.roll(observed.y, lag).astype(int)]
    exact = softmax(np.log((stay**lag * last + (1 - stay**lag) / 3) * observed.predicted))
    ours, best = (
        PROBLEM.loss(observed.y, each)[~PAST].mean() for each in (forecast.predicted, exact)
    )
    assert ours < 1.06 * best
    assert PROBLEM.covered(observed.y, forecast.bounds)[~PAST].mean() > 0.85
    assert forecast.rules["previous"][lag:] == pytest.approx(last[lag:])


@pytest.mark.parametrize(("misleads", "rule"), [(False, ""), (True, "moving_average")])
def test_the_moving_average_is_followed_where_forecasts_ahead_were_clearly_worse(misleads, rule):
    observed, lay_ahead = drive(0.97, 2.0), np.arange(ROUNDS) >= ROUNDS - 12
    if misleads:  # in new ground the model is sure of the wrong rock
        observed.predicted[lay_ahead] = (
            0.001 + 0.997 * np.eye(3)[observed.y[lay_ahead].astype(int) - 1]
        )
    shorter = PROBLEM.fit_forecaster(observed.without(lay_ahead))
    forecaster = PROBLEM.fit_forecaster(observed, [(shorter, observed, lay_ahead)])
    forecast = unpack(pack(forecaster)).forecast(observed)
    assert forecaster.rule == rule
    assert forecast.follows_rule.tolist() == [False, *[misleads] * (ROUNDS - 1)]
    assert np.allclose(forecast.predicted[1:], forecast.rules["moving_average"][1:]) == misleads


def test_a_rounds_class_reaches_only_later_rounds():
    observed = drive(0.85)
    forecaster, changed = PROBLEM.fit_forecaster(observed.without(~PAST)), observed.y.copy()
    changed[700] = (changed[700] + 1) % 3
    before, after = (forecaster.forecast(observed._replace(y=y)) for y in (observed.y, changed))
    assert np.array_equal(before.predicted[:701], after.predicted[:701])
    assert after.predicted[701].argmax() == changed[700]


def test_changes_delays_and_false_alarms_are_counted_within_each_tunnel():
    mapped = np.array([0, 0, 1, 1, 1, 2, 0, 0, 2, 2])
    sequence = np.array([0, 0, 0, 0, 0, 0, 0, 0, 1, 1])
    guesses = np.array([0, 1, 0, 0, 1, 1, 0, 0, 0, 2])
    assert change_scores(mapped, sequence, np.arange(10), guesses) == {
        "changes": 3,
        "caught_at_once": 1,
        "caught": 2,
        "delay_rounds": 1.0,
        "steady_rounds": 5,
        "false_alarms": 2,
    }
