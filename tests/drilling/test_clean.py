from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rockcore import read_table
from rockcore.drilling import clean
from rockcore.drilling.clean import flag_samples
from rockcore.drilling.columns import FEED, FLUSH, LOGGED_RATE, PERCUSSION, RATE, ROTATION
from rockcore.drilling.log_notes import log_notes
from rockcore.read.files import read_files
from tests.drilling.examples import landed, log


def flagged(samples):
    flag = flag_samples(samples)["flag"]
    return flag[flag != ""].to_dict()


def spoiled(where, column, value, **options):
    samples = log(**options)
    samples.loc[where, column] = value
    return samples


def test_a_short_hole_loses_only_its_first_sample():
    assert flagged(log(first_m=0.1)) == {0: clean.COLLARING}


def test_collaring_lasts_until_percussion_settles():
    samples = spoiled(range(4), PERCUSSION, [60, 90, 100, 120], first_m=0.1)
    assert flagged(samples) == dict.fromkeys(range(4), clean.COLLARING)


@pytest.mark.parametrize(
    ("column", "value"),
    [(FEED, -1), (FEED, 9999), (RATE, np.inf), ("depth_m", -0.1), ("depth_m", np.nan)],
)
def test_impossible_values(column, value):
    assert flagged(spoiled(4, column, value)) == {4: clean.IMPOSSIBLE}


@pytest.mark.parametrize("depth_m", [0.8, 0.65, 25.0])
def test_a_bad_depth_costs_one_sample(depth_m):
    assert flagged(spoiled(4, "depth_m", depth_m)) == {4: clean.NOT_ADVANCING}


@pytest.mark.parametrize("sign", ["rate", "pause", "dip", "event"])
def test_a_stop_takes_a_tenth_of_a_metre_on_either_side(sign):
    samples = log(rows=60, step_m=0.02, event=None)
    if sign == "pause":
        samples.loc[30:, "time"] += pd.Timedelta(seconds=40)
    else:
        column, value = {"rate": (RATE, 0), "dip": (PERCUSSION, 20)}.get(sign, ("event", "stop"))
        samples.loc[30, column] = value
    assert flagged(samples) == dict.fromkeys(range(26, 35), clean.STOP)


def test_the_noise_of_a_hammer_that_is_off_is_no_stop():
    assert flagged(log(**{PERCUSSION: [1.3, 0, 2.5, 1.3, 0, 1.3, 6.2, 0, 1.3, 2.5, 1.3]})) == {}


def test_only_gaps_that_cannot_be_interpolated_are_flagged():
    assert flagged(spoiled([3, 4], FEED, np.nan)) == {}
    assert flagged(spoiled([3, 4, 5], FEED, np.nan)) == dict.fromkeys([3, 4, 5], clean.GAP)
    assert flagged(spoiled(slice(None), FEED, np.nan)) == {}
    assert flagged(log(rows=20).drop(range(8, 14))) == {14: clean.GAP}


def test_a_stuck_sensor_is_told_from_a_coarse_or_steady_one():
    stuck = spoiled(range(3, 9), ROTATION, 44.0)
    assert flagged(stuck) == dict.fromkeys(range(3, 9), clean.STUCK)
    assert flagged(log(**{FLUSH: [16, 16, 17, 17, 17, 17, 17, 17, 16, 16, 15]})) == {}
    assert flagged(log(**{FLUSH: 16.0})) == {}
    assert flagged(log(rows=70, **{FLUSH: np.repeat([16, 17, 16, 15, 16], [3, 4, 55, 4, 4])})) == {}


@pytest.mark.parametrize("step_m", [0.1, 0.02])
@pytest.mark.parametrize("factor", [30, 10, 0.1])
def test_a_rate_in_the_wrong_unit_is_taken_from_depth_and_time(factor, step_m):
    samples = log(rows=40, step_m=step_m)
    samples.loc[20:, "time"] += pd.Timedelta(90, "s")
    found = clean.flag_samples(landed([samples.assign(**{RATE: samples[RATE] * factor})]))
    assert set(found["flag"]) == {"", clean.STOP}
    assert found[RATE].to_numpy() == pytest.approx(samples[RATE].to_numpy(), rel=0.06)
    assert found[LOGGED_RATE].tolist() == (samples[RATE] * factor).tolist()
    assert "taken from depth and time in round 1, hole 1" in log_notes(found)[0]


def test_a_rate_that_is_out_by_no_steady_factor_is_flagged():
    samples = log(rows=39)
    samples[RATE] /= np.repeat([8, 40, 300], 13)
    assert flagged(samples) == dict.fromkeys(range(39), clean.WRONG_RATE)


def test_a_gauge_may_read_a_little_below_zero():
    thrust = [0.4, -0.015, 1.2, -0.3, 2.0, -25, 2.2, 2.5, 2.1, 2.4, 2.6]
    assert flagged(log(thrust_kn=thrust)) == {5: clean.IMPOSSIBLE}


def test_lost_holes_are_named_with_their_cause():
    logs = [log("1"), log("2", rows=3), log("10", depth_m=0.5), log("9", depth_m=0.5)]
    assert log_notes(clean.flag_samples(landed(logs))) == [
        "2 holes are lost, with fewer than 5 sound samples (most samples are flagged: duplicate "
        "or reversed depth): round 1, hole 9, round 1, hole 10.",
        "1 hole is lost, with fewer than 5 sound samples (too short): round 1, hole 2.",
    ]


def test_a_spike_is_kept_unless_the_clock_denies_it():
    assert flagged(spoiled(5, RATE, 8.0)) == {}
    assert flagged(spoiled(5, RATE, 0.1)) == {5: clean.WRONG_RATE}


def test_coarse_missing_or_reset_clocks_flag_nothing():
    samples = log(rows=80)
    reset = samples["time"].mask(samples.index > 40, samples["time"] - pd.Timedelta(days=1))
    for time in (samples["time"].dt.floor("min"), pd.NaT, samples["time"][0], reset):
        assert flagged(samples.assign(time=time)) == {}


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_neither_company_nor_order_changes_a_log(seed):
    rng = np.random.default_rng(seed)
    logs = [log(hole=str(n), rows=int(rng.integers(1, 25)), first_m=0.1) for n in range(3)]
    for samples in logs:
        for column in rng.choice([RATE, PERCUSSION, FEED], 3):
            at = rng.integers(len(samples))
            samples.loc[at : at + rng.integers(7), column] = rng.choice([0, -1, np.nan, 5])
    batch = landed([*logs, logs[0]])
    alone = [flag for each in [*logs, logs[0]] for flag in flag_samples(each)["flag"]]
    shuffled = batch.sample(frac=1, random_state=rng)
    assert flag_samples(shuffled)["flag"].sort_index().tolist() == alone


def test_a_large_batch_is_flagged_as_its_logs_are_alone():
    one = spoiled(slice(3, 8), ROTATION, 44.0, rows=33, first_m=0.1)
    batch = pd.concat([one] * 1600, ignore_index=True).assign(log_id=np.arange(33 * 1600) // 33)
    flag = flag_samples(batch.sample(frac=1, random_state=0))["flag"].sort_index()
    assert flag.tolist() == flag_samples(one)["flag"].tolist() * 1600


def real(shared_data, name):
    content = (shared_data / "mwd" / name).read_bytes()
    return flag_samples(read_files([(name, content)]).records["samples"])


def test_the_simba_log_starts_in_air_and_pauses_four_times(shared_data):
    flag = real(shared_data, "MWPCC_0042_PR01_TH_P20H1_260303_0304.xml").set_index("depth_m")[
        "flag"
    ]
    assert set(flag[:0.3]) == {clean.COLLARING}
    assert set(flag[[0.386, 0.794, 1.874]]) == {clean.STOP}
    assert set(flag[0.9:1.77]) == set(flag[2.0:]) == {""}


@pytest.mark.parametrize("name", ["orginal_3_11_B-2.guh", "BHID_BS-06.guh"])
def test_a_real_rate_labelled_in_cm_comes_out_as_feet(shared_data, name):
    sound = real(shared_data, name).query("flag == ''")
    assert len(sound) > 100
    assert (sound[RATE] / sound[LOGGED_RATE]).median() == pytest.approx(30.48, rel=0.05)


@pytest.mark.parametrize(
    "name",
    [
        "50000240718143044D.bor",
        "50001180101070101D.bor",
        "srs-test-1.jb3",
        "srs-test-2.jbt",
        "srs-test-4.jb2",
    ],
)
def test_most_of_a_real_log_is_sound(shared_data, name):
    assert (real(shared_data, name)["flag"] == "").mean() > 0.7


def test_a_clock_that_was_never_set_flags_the_same_samples():
    samples = log(first_m=0.1)
    unset = samples["time"].astype("datetime64[us]") - pd.DateOffset(years=1998)
    assert flagged(samples.assign(time=unset)) == flagged(samples)


@pytest.mark.parametrize(
    ("channel", "value"),
    [(PERCUSSION, 655.35), (FEED, -999), (ROTATION, 9999), (RATE, 0), (RATE, 655.35)],
)
def test_a_dead_gauge_costs_its_channel_and_no_sample(channel, value):
    healthy = flag_samples(log(rows=60))
    dead = flag_samples(log(rows=60, **{channel: value}))
    assert dead["flag"].tolist() == healthy["flag"].tolist()
    assert dead[channel].isna().all()
    assert f"The gauge of {channel} is dead" in log_notes(dead)[0]


def test_a_gauge_that_dies_keeps_its_earlier_readings():
    samples = flag_samples(spoiled(range(15, 60), FEED, 655.35, rows=60))
    assert samples[FEED].notna().tolist() == [True] * 15 + [False] * 45
    assert (samples["flag"] == "").all()


@pytest.mark.parametrize("reading", ["655.35", "ERR"])
def test_a_hole_with_a_dead_gauge_is_interpreted(reading, tmp_path):
    text = (Path(__file__).parents[1] / "cases/reading/dead-gauge.csv").read_text()
    (path := tmp_path / "log.csv").write_text(text.replace("655.35", reading))
    assert read_table(path, "indices")["hardness_index"].count() > 40
