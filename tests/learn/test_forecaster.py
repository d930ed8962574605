"""Forecasts from earlier rounds, on simulated sequences."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rockcore.common.packing import pack, unpack
from rockcore.learn.forecasting.filter_loop import Settings, run_filters
from rockcore.learn.forecasting.forecaster import Forecaster
from rockcore.learn.forecasting.timeline import Answers, Observations, Timeline, moving_averages

TRAINED = 300
LEVELS = [0.001, 0.05, 0.3, 0.5, 0.7, 0.95, 0.999]


def records_of(y, predicted, sequence=None, holes=1, inputs=None):
    rounds = len(y) // holes
    sequence = np.zeros(rounds, int) if sequence is None else sequence
    timeline = Timeline(np.arange(len(y)) // holes, sequence, np.full(rounds, np.nan))
    return Observations(timeline, y, predicted, predicted[:, None] + [-2.0, 2.0], inputs)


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
    inputs = np.random.default_rng(seed).normal(size=(len(y), 2))
    observed = records_of(y, explained, sequence, holes, inputs)._replace(is_new=round_of_row > 9)
    forecaster = Forecaster.fit(observed, rule=["", "moving_average"][seed % 2])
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


def test_the_filter_is_the_gaussian_process_of_its_model():
    rng = np.random.default_rng(0)
    z, y = np.column_stack([np.ones((40, 2)), rng.normal(size=(40, 3))]), rng.normal(size=40)
    usual, persistence = np.array([0, 0, 9.0, 0, 0]), np.array([0.9, 0.5, 0.99, 0.98, 0.97])
    variances = np.array([3, 0.5, 0.01, 2, 1])
    settings = Settings(usual[None], variances[None], persistence, np.array([np.inf]), np.zeros(1))
    y, turns = y + z @ usual, np.arange(40)
    errors, _ = run_filters(y, z, np.arange(41), turns == 0, settings, np.empty((0, 1, 1)))

    kept = persistence ** np.abs(turns[:, None] - turns)[..., None]
    covariance = (z[:, None] * z * variances * kept).sum(axis=2) + np.eye(40)
    root = np.linalg.cholesky(covariance)
    assert errors.ravel() == pytest.approx(np.diag(root) * np.linalg.solve(root, y - z @ usual))


def with_an_unknown_effect(seed=0, rounds=600):
    """After training, an input begins to matter that the model takes no notice of."""
    y, explained = drifting(seed, rounds=rounds)
    inputs = np.random.default_rng(seed + 1).normal(size=(rounds, 3))
    y += 4 * inputs[:, 0] * (np.arange(rounds) >= TRAINED)
    return records_of(y, explained, inputs=inputs)._replace(is_new=np.arange(rounds) >= TRAINED)


def test_an_effect_that_the_model_never_saw_is_learned_with_no_retrain():
    observed = with_an_unknown_effect()
    with_inputs, without = (
        forecast_after_training(each)[1] for each in (observed, observed._replace(inputs=None))
    )
    assert rmse(observed.y, with_inputs.predicted) < 0.4 * rmse(observed.y, without.predicted)


def test_an_effect_between_rounds_is_not_taken_to_hold_between_a_rounds_holes():
    rng = np.random.default_rng(0)
    hardness = rng.normal(size=150).repeat(6)
    y, inputs = 3 * hardness + rng.normal(size=150).repeat(6), hardness + rng.normal(0, 2, 900)
    observed = records_of(y, 0.6 * inputs, holes=6, inputs=inputs[:, None])
    forecast = forecast_after_training(observed)[1]
    between = 1.8 * inputs  # the best line through the rounds' means
    assert rmse(y, forecast.predicted) < 0.8 * rmse(y, between)


def test_a_rule_gives_way_once_new_rounds_show_the_candidates_to_be_better():
    observed = with_an_unknown_effect()
    forecaster = Forecaster.fit(observed.without(observed.is_new), rule="moving_average")
    forecast = forecaster.forecast(observed)
    by_rule = forecast.rules["moving_average"]
    assert forecast.follows_rule[1 : TRAINED + 2].all()
    assert not forecast.follows_rule[TRAINED + 15 :].any()
    assert forecast.predicted[1:TRAINED] == pytest.approx(by_rule[1:TRAINED])
    assert rmse(observed.y, forecast.predicted) < 0.5 * rmse(observed.y, by_rule)


@pytest.mark.parametrize("seed", range(20))
def test_no_version_is_far_worse_ahead_than_a_rule(seed):
    rng = np.random.default_rng(seed)
    y, explained = drifting(seed, step=rng.uniform(0, 4), rounds=80)
    lay_ahead, out_of_fold = np.arange(80) >= 60, records_of(y, (y + explained) / 2)
    ahead = records_of(y, out_of_fold.predicted + lay_ahead * rng.normal(0, rng.uniform(0, 9), 80))
    shorter = Forecaster.fit(out_of_fold.without(lay_ahead), rule="")
    rule = Forecaster.fit(out_of_fold, [(shorter, ahead, lay_ahead)]).rule
    forecast = shorter.forecast(ahead._replace(is_new=lay_ahead))
    errors = {
        name: np.linalg.norm((guess - y)[lay_ahead])
        for name, guess in (forecast.rules | {"": forecast.predicted}).items()
    }
    assert errors[rule] <= 1.08 * min(errors.values())


def charges(seed):
    rng = np.random.default_rng(seed)
    usual = rng.uniform(160, 240, TRAINED + 20)
    return usual, usual * rng.lognormal(0, 0.04, len(usual))


@pytest.mark.parametrize("factor", [0.6, 1.6, 2.5])
@pytest.mark.parametrize("seen", [0, 2])
def test_a_lasting_change_is_followed_from_the_fifth_round(factor, seen):
    start = TRAINED - seen  # so many rounds after the change are in training
    factors = np.where(np.arange(TRAINED + 20) >= start, factor, 1.0)
    misses = []
    for usual, y in map(charges, range(5)):
        forecast = forecast_after_training(records_of(y * factors, usual))[1]
        misses += [*(forecast.predicted / (usual * factors) - 1)[start + 4 :]]
    assert np.mean(np.abs(misses) > 0.15) < (0.01 if factor == 1.6 else 0.1)


def test_one_wild_round_is_soon_forgotten():
    usual, y = charges(0)
    y[TRAINED + 2] *= 2.5
    forecast = forecast_after_training(records_of(y, usual))[1]
    assert forecast.predicted[TRAINED + 4 :] == pytest.approx(usual[TRAINED + 4 :], rel=0.1)


def test_quantiles_are_calibrated_and_skewed_where_the_errors_are():
    rng = np.random.default_rng(0)
    usual = rng.lognormal(3, 0.5, 2500)
    y = usual * rng.lognormal(-0.125, 0.5, len(usual))
    observed = records_of(y, usual)
    forecaster = unpack(pack(Forecaster.fit(observed.without(np.arange(len(y)) >= TRAINED))))
    forecast = forecaster.forecast(observed).of_rows(np.arange(TRAINED, len(y)))
    low, middle, high = forecast.distribution.quantiles([0.05, 0.5, 0.95]).T
    assert forecast.bounds == pytest.approx(np.column_stack([low, high]))
    assert 0.03 < np.mean(y[TRAINED:] > high) < 0.07
    assert 0.03 < np.mean(y[TRAINED:] < low) < 0.07
    assert np.median((high - middle) / (middle - low)) > 1.5
    assert forecast.distribution.exceedance(high) == pytest.approx(0.05, abs=1e-6)


@given(st.integers(0, 999), st.booleans(), st.sampled_from([1, 3, 20]))
def test_every_quantile_rises_with_the_models_prediction_and_bounds(seed, follows_law, lag):
    rng = np.random.default_rng(seed)
    usual = rng.lognormal(2, 0.5, 60)
    y = usual ** rng.uniform(-1, 1.5) * np.exp(rng.normal(0, 0.2, 60).cumsum())
    observed = records_of(y, usual, inputs=rng.normal(size=(60, 2)))
    observed = observed._replace(follows_law=follows_law, is_new=np.arange(60) >= 40)
    outlook = Forecaster.fit(observed.without(observed.is_new)).outlook(observed, lag)
    # The model's lower bound, prediction and upper bound each rise, at a pace of their own.
    low, middle, high = np.sort(rng.lognormal(-1, 2, (3, 12)).cumsum(axis=1), axis=0)
    quantiles = np.array(
        [
            outlook.forecast(
                Answers(np.full(60, predicted), np.tile(bounds, (60, 1)), observed.inputs)
            ).distribution.quantiles(LEVELS)
            for predicted, *bounds in zip(middle, low, high, strict=True)
        ]
    )
    assert (np.diff(quantiles, axis=0) >= -1e-9 * quantiles[1:]).all()
    assert (np.diff(quantiles, axis=2) >= 0).all()


def test_under_a_law_the_forecast_keeps_its_proportions_far_beyond_the_records():
    usual, y = charges(0)
    observed = records_of(1.3 * y, usual)._replace(follows_law=True)
    outlook = Forecaster.fit(observed).outlook(observed)
    near, far = (
        outlook.forecast(Answers(usual * by, observed.bounds * by, observed.answers.inputs))
        for by in (1.0, 0.01)
    )
    assert near.predicted[20:] == pytest.approx(1.3 * usual[20:], rel=0.08)
    assert far.predicted == pytest.approx(0.01 * near.predicted)
    assert far.bounds == pytest.approx(0.01 * near.bounds)


def test_rounds_long_past_are_not_read_and_are_not_missed():
    observed = with_an_unknown_effect(rounds=2500)
    forecaster, whole = forecast_after_training(observed)
    assert observed.bearing_on(last := np.array([2499])).sum() == 1001
    assert forecaster.forecast_rows(observed, last).bounds == pytest.approx(whole.bounds[last])


def test_a_rule_is_followed_after_a_handful_of_rounds():
    observed = records_of(*drifting(rounds=6))
    forecast = Forecaster.fit(observed, rule="previous").forecast(observed)
    assert forecast.predicted[1:] == pytest.approx(observed.y[:-1])


def test_bounds_stay_of_the_targets_size_when_it_first_moves_after_being_constant():
    y = np.append(np.full(45, 5.0), np.random.default_rng(0).normal(5, 1, 15))
    observed, lay_ahead = records_of(y, np.full(60, 5.0)), np.arange(60) >= 45
    shorter = Forecaster.fit(observed.without(lay_ahead))
    forecast = Forecaster.fit(observed, [(shorter, observed, lay_ahead)]).forecast(observed)
    assert 2 < np.ptp(forecast.bounds[-1]) < 20
