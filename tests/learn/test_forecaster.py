"""Forecasts from earlier rounds, on simulated sequences."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rockcore.learn.forecasting.forecaster import Forecaster
from rockcore.learn.forecasting.timeline import Observations, Timeline, moving_averages

TRAINED = 300


def records_of(y, predicted, sequence=None, holes=1):
    rounds = len(y) // holes
    sequence = np.zeros(rounds, int) if sequence is None else sequence
    timeline = Timeline(np.arange(len(y)) // holes, sequence, np.full(rounds, np.nan))
    return Observations(timeline, y, predicted, predicted[:, None] + [-2.0, 2.0])


def forecast_after_training(observed, **options):
    forecaster = Forecaster.fit(observed.without(np.arange(len(observed.y)) >= TRAINED))
    return forecaster, forecaster.forecast(observed, **options)


def rmse(y, predicted):
    return np.sqrt(np.mean((y - predicted)[TRAINED:] ** 2))


def coverage(y, forecast):
    return ((forecast.bounds[:, 0] <= y) & (y <= forecast.bounds[:, 1]))[TRAINED:].mean()


def drifting(seed=0, step=0.3, rounds=1500):
    """What the inputs explain, plus a level that wanders, plus noise of deviation 1."""
    rng = np.random.default_rng(seed)
    explained = rng.normal(0, 3, rounds)
    return explained + rng.normal(0, step, rounds).cumsum() + rng.normal(0, 1, rounds), explained


@given(st.integers(0, 999), st.floats(0.02, 1.0))
def test_moving_averages_are_those_of_pandas(seed, smoothing):
    rng = np.random.default_rng(seed)
    values, sequence = rng.normal(size=70), np.sort(rng.integers(0, 4, 70))
    expected = pd.Series(values).groupby(sequence).ewm(alpha=smoothing).mean()
    found = moving_averages(values, sequence, np.array([smoothing]))[:, 0]
    assert found == pytest.approx(expected.to_numpy(), abs=1e-9)


def test_it_comes_near_the_kalman_filter_that_knows_the_truth():
    y, explained = drifting()
    _, forecast = forecast_after_training(records_of(y, explained))
    level_variance = (0.3**2 + np.sqrt(0.3**4 + 4 * 0.3**2)) / 2  # the filter's steady state
    assert rmse(y, forecast.predicted) == pytest.approx(np.sqrt(level_variance + 1), rel=0.06)
    assert 0.88 < coverage(y, forecast) < 0.97


def test_a_past_that_tells_nothing_gets_next_to_no_weight():
    y, explained = drifting(step=0.0)
    forecaster, forecast = forecast_after_training(records_of(y, explained))
    assert not forecaster.rule
    assert rmse(y, forecast.predicted) < 1.02 * rmse(y, explained)


def test_where_nothing_beats_a_rule_the_rule_is_used_and_named():
    rng = np.random.default_rng(0)
    y = rng.normal(0, 1, 600).cumsum()
    forecaster, forecast = forecast_after_training(records_of(y, rng.normal(0, 5, 600)))
    assert forecaster.rule == "previous"
    assert forecast.predicted[1:] == pytest.approx(y[:-1])


def test_the_interval_widens_as_the_last_record_ages_and_still_holds():
    y, explained = drifting()
    forecaster, fresh = forecast_after_training(observed := records_of(y, explained))
    stale = forecaster.forecast(observed, lag=32)
    assert np.diff(stale.bounds)[TRAINED:].mean() > 1.3 * np.diff(fresh.bounds)[TRAINED:].mean()
    assert coverage(y, stale) > 0.85
    blind = forecaster.forecast(observed.without(np.arange(len(y)) >= TRAINED))
    assert (np.diff(np.diff(blind.bounds)[TRAINED:, 0]) >= -1e-9).all()
    assert blind.age[TRAINED : TRAINED + 3].tolist() == [1, 2, 3]


@given(st.integers(0, 999), st.integers(0, 59), st.integers(1, 3))
def test_a_rounds_target_reaches_only_later_rounds_of_its_own_sequence(seed, changed, holes):
    y, explained = drifting(seed, rounds=60 * holes)
    sequence, round_of_row = np.arange(60) // 35, np.arange(60 * holes) // holes
    observed = records_of(y, explained, sequence, holes)
    forecaster = Forecaster.fit(observed)
    before = forecaster.forecast(observed)
    after = forecaster.forecast(observed._replace(y=y + 50 * (round_of_row == changed)))
    is_later = (round_of_row > changed) & (sequence[round_of_row] == sequence[changed])
    assert (before.predicted == after.predicted)[~is_later].all()
    assert (before.bounds == after.bounds)[~is_later].all()
    assert (before.rules["previous"] != after.rules["previous"]).sum() == min(is_later.sum(), holes)


def test_bounds_hold_on_a_random_walk_long_after_its_last_record():
    covered = []
    for seed in range(30):
        y, explained = drifting(seed, step=1.0, rounds=TRAINED + 40)
        level = (y - explained)[:TRAINED].mean()
        observed = records_of(y, explained + level).without(np.arange(len(y)) >= TRAINED)
        covered.append(coverage(y, Forecaster.fit(observed).forecast(observed)))
    assert np.mean(covered) >= 0.85


def test_bounds_hold_on_nearly_every_sequence_and_not_only_on_average():
    covered = []
    for seed in range(100):
        y, explained = drifting(seed, rounds=160)
        observed = records_of(y, explained)
        lower, upper = (
            Forecaster.fit(observed.without(np.arange(160) >= 60)).forecast(observed).bounds.T
        )
        covered.append(((lower <= y) & (y <= upper))[60:].mean())
    assert np.mean(np.array(covered) < 0.85) < 0.05
    assert 0.9 < np.mean(covered) < 0.94


def test_errors_that_show_only_ahead_of_the_face_widen_the_bounds():
    """Out-of-fold predictions have seen later rounds, so they err less than a forecast will."""
    y, explained = drifting(step=0.0)
    blind = explained + np.random.default_rng(1).normal(0, 2, len(y))
    rounds = np.arange(len(y))
    out_of_fold = records_of(y, explained).without(rounds >= TRAINED)
    shorter = Forecaster.fit(out_of_fold.without(rounds >= 200))
    lay_ahead = (rounds >= 200) & (rounds < TRAINED)
    of_shorter = records_of(y, np.where(lay_ahead, blind, explained)).without(rounds >= TRAINED)
    alone, warned = (
        Forecaster.fit(out_of_fold, ahead) for ahead in ([], [(shorter, of_shorter, lay_ahead)])
    )
    # With no newer record, only training can have shown how large the errors are.
    coming = records_of(out_of_fold.y, np.where(rounds < TRAINED, explained, blind))
    assert coverage(y, alone.forecast(coming)) < 0.8
    assert coverage(y, warned.forecast(coming)) > coverage(y, alone.forecast(coming)) + 0.05


def test_a_model_that_fails_ahead_of_the_face_gives_way_to_a_rule():
    y, explained = drifting(step=3.0, rounds=TRAINED)
    lay_ahead = np.arange(TRAINED) >= 260
    out_of_fold = records_of(y, y + np.random.default_rng(1).normal(0, 0.3, TRAINED))
    shorter = Forecaster.fit(out_of_fold.without(lay_ahead))
    lost = records_of(y, np.where(lay_ahead, y + 10 * explained, out_of_fold.predicted))
    assert Forecaster.fit(out_of_fold).rule == ""
    assert Forecaster.fit(out_of_fold, [(shorter, lost, lay_ahead)]).rule
