"""Indices, zones and places, on simulated logs whose rock is known."""

import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.zones import score, simulate
from rockcore.drilling.columns import (
    COLLAR,
    FEED,
    FLOW,
    FLUSH,
    FRACTURING,
    HARDNESS,
    PERCUSSION,
    RATE,
    ROTATION,
    TOE,
    WATER,
)
from rockcore.drilling.findings import baseline_notes, findings
from rockcore.drilling.interpretation import Interpreter
from rockcore.drilling.joined import Joined
from rockcore.simulate.rounds import Conditions, simulate_round
from tests.drilling.examples import landed, log, read


def logs_of(round_="1", holes=12, rows=40, **columns):
    """A round of even rock, with no times to contradict a rate that a test changes."""
    each = [log(str(hole), round_, rows=rows, **columns) for hole in range(1, holes + 1)]
    return pd.concat(each, ignore_index=True).drop(columns="time")


def interpreted(*logs, holes=()):
    return Interpreter(Joined({"samples": landed(logs), "holes": landed(holes)}))


def between(samples, top_m, base_m, holes=None):
    inside = samples["depth_m"].between(top_m, base_m)
    return inside & samples["hole"].astype(int).isin(holes) if holes else inside


def test_planted_zones_are_found_and_few_others():
    records, planted = simulate(8, 30, 80, 21, Conditions("planted", True, sample_m=0.05))
    scored, false = score(Interpreter(Joined(records)).zones_table(), planted)
    assert len(scored) > 50
    assert scored["found"].mean() >= 0.9
    assert len(false) <= 8 * 30 / 20


def test_the_drillers_changes_make_no_zone():
    records, _ = simulate(4, 30, 45, 22, Conditions("even", True))
    assert Interpreter(Joined(records)).zones_table().empty


@pytest.mark.parametrize(("setting", "reading", "exponent"), [
    (PERCUSSION, RATE, 1.3), (FEED, RATE, 0.9), (FEED, RATE, 0.0), (FLOW, FLUSH, 2.0),
])  # fmt: skip
def test_a_change_of_setting_in_every_hole_leaves_the_indices_level(setting, reading, exponent):
    samples = logs_of()
    factor = np.where(is_changed := between(samples, 2.0, 3.2), 1.35, 1.0)
    samples[setting] *= factor
    samples[reading] *= factor**exponent
    logs = interpreted(samples)
    means = logs.values[[HARDNESS, FRACTURING, WATER]].groupby(is_changed).mean()
    assert means.diff().iloc[1].abs().max() < 0.5  # left in, it would be up to 6
    assert logs.zones.empty


def test_less_flushing_where_some_holes_turn_wet_does_not_make_the_rest_wet():
    samples = logs_of(holes=24)
    samples.loc[between(samples, 2.4, 9), [FLOW, FLUSH]] *= [0.87, 0.87**1.9]
    samples.loc[between(samples, 2.4, 3.2, range(1, 13)), FLUSH] *= 1.25
    assert (interpreted(samples).zones["from_m"] > 2).all()


def test_a_rig_that_eases_off_in_weak_rock_does_not_hide_it():
    samples = logs_of()
    samples.loc[between(samples, 2.0, 3.0), [RATE, FEED]] *= [1.4, 0.75]
    zones = interpreted(samples).zones_table()
    assert (
        zones[["kind", "from_m", "to_m", "holes"]].values.tolist()
        == [["weak", 1.95, 3.05, 12]] * 12
    )


def test_depth_rig_boom_and_bit_are_taken_out_and_weak_rock_is_not():
    rounds = [logs_of(str(n), rig=rig) for n, rig in enumerate("AABBAB", 1)]
    for samples, rock in zip(rounds, [1, 1, 1, 1, 1, 1.5], strict=True):
        hole = samples["hole"].astype(int)
        samples["boom"], samples["bit_diameter_mm"] = (hole % 2).astype(str), 48 + 54 * (hole < 3)
        samples[RATE] *= rock * np.exp(-0.05 * samples["depth_m"]) * (1 + 0.2 * (hole % 2))
        samples[RATE] *= np.where(samples["rig"] == "B", 0.7, 1) * np.where(hole < 3, 0.4, 1)
    rounds.insert(5, rounds[3].assign(round="5b", log_id=rounds[3]["log_id"] + "b"))
    logs = interpreted(*rounds)
    expected = [0] * 6 + [-10 * np.log(1.5)]
    assert logs.rounds[HARDNESS].tolist() == pytest.approx(expected, abs=0.3)
    even = logs.indices_table().query("round != '6'")
    for by in ("hole", even["depth_m"].round()):
        assert even.groupby(by)[HARDNESS].mean().abs().max() < 0.4
    assert logs.zones.empty
    assert logs.rounds["change"].tolist() == [""] * 6 + ["weaker"]
    assert findings(logs)[0].sentence == (
        "The rock changes at round 6 of north: it is weaker than in the rounds before."
    )


def test_earlier_rounds_keep_their_values_as_later_and_late_ones_land():
    records, _ = simulate(7, 12, 40, 3, Conditions("planted", True))
    samples = records["samples"]
    is_early = samples["round"].isin(["R0002", "R0003", "R0004"])
    before = Interpreter(Joined(records | {"samples": samples[is_early]}))
    both = pd.concat([samples[is_early], samples[~is_early].assign(_campaign="later")])
    after = Interpreter(Joined(records | {"samples": both}))
    for table in (Interpreter.indices_table, Interpreter.zones_table):
        kept = table(after).query("_campaign != 'later'").reset_index(drop=True)
        assert len(kept)
        pd.testing.assert_frame_equal(kept, table(before))
    assert after.rounds["round"].iloc[-1] == "R0007"


def test_a_faint_zone_counts_only_when_neighbours_share_it():
    def zones_in(holes):
        samples = logs_of(holes=16)
        inside = between(samples, 2.0, 2.9, holes)
        samples.loc[inside, RATE] *= (
            1.145 * 3.0 / samples[inside].groupby("hole")[RATE].transform("mean")
        )
        return set(interpreted(samples).zones_table()["hole"])

    assert zones_in([8]) == set()
    assert "8" in zones_in(range(5, 12))


def test_a_thin_bed_is_not_also_called_fractured():
    samples = logs_of()
    samples.loc[inside := between(samples, 2.0, 2.4), RATE] *= 2
    logs = interpreted(samples)
    assert logs.zones["kind"].tolist() == ["weak"] * 12
    assert logs.values[FRACTURING][inside].mean() < 2.5


def test_a_zone_that_fills_most_of_a_round_is_set_against_the_round_before():
    second = logs_of("2")
    second.loc[between(second, 1.9, 9), RATE] *= 1.5
    zones = interpreted(logs_of("1"), second).zones_table()
    assert zones[["round", "kind", "from_m"]].values.tolist() == [["2", "weak", 1.85]] * 12


def test_a_round_with_no_calm_rock_is_fractured_throughout():
    broken = logs_of("2")
    broken[[RATE, ROTATION]] *= np.random.default_rng(0).lognormal(0, 0.18, (len(broken), 2))
    zones = interpreted(logs_of("1"), broken).zones_table().query("kind == 'fractured'")
    assert set(zones["round"]) == {"2"}
    assert (zones["to_m"] - zones["from_m"]).sum() > 0.9 * 12 * 3.9


def test_holes_that_are_weak_from_end_to_end_count_only_side_by_side():
    samples = logs_of(holes=24)
    samples.loc[between(samples, 0, 9, [2, 15, 16, 17, 18]), RATE] *= 1.5
    assert interpreted(samples).zones_table()["hole"].tolist() == ["15", "16", "17", "18"]


def test_one_rotary_hole_has_zones_and_says_that_it_rests_on_little():
    samples = logs_of("", holes=1, rows=200).drop(columns=PERCUSSION)
    samples[RATE] *= np.exp(-0.02 * samples["depth_m"]) * np.where(between(samples, 8, 9), 0.6, 1)
    logs = interpreted(samples)
    assert logs.zones_table()[["kind", "from_m", "to_m"]].values.tolist() == [["hard", 7.95, 9.05]]
    assert " m deep, in hole 1." in findings(logs)[0].sentence
    assert "rests on little" in baseline_notes(logs)[0]
    assert logs.values[HARDNESS].corr(samples["depth_m"]) > 0.5


def test_a_probe_hole_is_reported_until_the_face_passes_its_zone():
    probe = logs_of(holes=1, rows=200, chainage_m=100.0).assign(hole="P1", log_id="probe")
    probe.loc[between(probe, 11, 12), FLUSH] *= 1.4
    rounds = [logs_of(str(n), chainage_m=100.0 + 4 * (n - 1)) for n in range(1, 6)]
    (found,) = findings(interpreted(probe, *rounds[:3]))
    assert (found.kind, found.round, found.from_m, found.to_m) == ("wet", "1", 2.95, 4.05)
    assert "ahead of the face of round 3 (chainage 11" in found.sentence
    assert findings(interpreted(probe, *rounds)) == []


@pytest.mark.parametrize("has_toes", [True, False])
@pytest.mark.parametrize("bearing_deg", [0, 35, 125, 180, 215, 305])
def test_faces_are_as_seen_in_the_direction_of_drive(bearing_deg, has_toes):
    conditions = Conditions("even", bearing_deg=bearing_deg)
    records, _ = simulate(2, 18, 10, 0, conditions)
    if not has_toes:
        records["holes"] = records["holes"].drop(columns=list(TOE))
    holes = Interpreter(Joined(records)).holes.query("round == 'R0002'")
    across, _, up = simulate_round(2, 18, 10, 0, conditions).drilled[:, 0].T
    assert holes["across_m"].to_numpy() == pytest.approx(across, abs=0.1)
    assert holes["up_m"].to_numpy() == pytest.approx(up - up.min(), abs=0.01)
    assert holes["along_m"].to_numpy() == pytest.approx(1.0, abs=0.1)
    # The first six are the contour, from the right wall over the crown to the left.
    assert (np.sign(holes["contour_deg"][:6]) == [1, 1, 1, -1, -1, -1]).all()


def test_a_zone_is_placed_on_the_face_and_along_a_falling_chainage():
    records, _ = simulate(2, 40, 40, 0, Conditions("even", bearing_deg=215))
    across, _, up = simulate_round(2, 40, 40, 0).planned[:, 0].T
    samples = records["samples"]
    upper_left = list(np.flatnonzero((across < -1) & (up > 4)) + 1)
    samples.loc[between(samples, 0.95, 2.05, upper_left) & (samples["round"] == "R0002"), RATE] *= (
        0.6
    )
    records["holes"]["chainage_m"] = records["holes"]["round"].map({"R0001": 504, "R0002": 500})
    (found,) = findings(Interpreter(Joined(records)))
    assert (found.kind, found.holes) == ("hard", len(upper_left))
    assert re.search(
        r"0.9 to 2.. m ahead of the face \(chainage 49[78].. to 499.1\), at the upper left",
        found.sentence,
    )


def test_vertical_holes_are_no_face():
    ends = [dict(zip([*COLLAR, *TOE], [3 * n, 0, 50, 3 * n, 0, 45], strict=True)) for n in range(6)]
    holes = [{"site": "north", "round": "1", "hole": str(n + 1), **at} for n, at in enumerate(ends)]
    laid = interpreted(logs_of(holes=6), holes=[holes]).holes
    assert not laid["is_drive"].any()
    assert laid[["along_m", "up_m", "up_per_m"]].values.tolist() == [
        [3 * n, 50, -1] for n in range(6)
    ]


def test_the_top_of_rock_that_a_driller_marked_begins_a_hard_zone(shared_data):
    logs = Interpreter(Joined(read(shared_data / "mwd" / "srs-test-2.jbt")))
    deepest = logs.zones_table().query("kind == 'hard'").iloc[-1]
    assert deepest["from_m"] == pytest.approx(8.125, abs=0.2)
    assert deepest["to_m"] > 11
