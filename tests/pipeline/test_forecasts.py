"""An ordered study, from training to forecasts, on simulated blast records."""

import shutil

import numpy as np
import pandas as pd
import pytest

from rockcore import Project, load_champion
from rockcore.common.errors import Damaged

STUDY = {"target": "explosives_kg", "name": "charge", "families": "linear", "repeats": 5}


def blasts(rounds=160, seed=0):
    """Two faces are worked in turn. Each has a level of its own, which wanders."""
    rng = np.random.default_rng(seed)
    number, face = np.arange(rounds), np.arange(rounds) % 2
    levels = rng.normal(0, 5, (2, rounds)).cumsum(axis=1)[face, number // 2]
    advance = rng.uniform(2, 5, rounds).round(1)
    return pd.DataFrame(
        {
            "round": [f"R{each + 1}" for each in number],
            "date": pd.Timestamp("2024-03-13") + pd.to_timedelta(number // 2, "D"),
            "part": np.array(["crown", "invert"])[face],
            "advance_m": advance,
            "explosives_kg": (200 + 30 * advance + levels + rng.normal(0, 3, rounds)).round(1),
        }
    )


BLASTS = blasts()
EARLY, LATE = BLASTS[:100], BLASTS[100:]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    EARLY.to_csv(folder / "early.csv", index=False)
    site = Project(folder / "rockcore-store", workers=1)
    return folder, site.train(folder / "early.csv", **STUDY)


@pytest.fixture
def site(trained, project, tmp_path):
    shutil.copytree(trained[0], tmp_path, dirs_exist_ok=True)
    return project


def test_the_headline_is_the_score_ahead_beside_the_engineers_rules(trained, site):
    run, rows = trained[1], site.table("predictions", study="charge")
    ahead, board = run.protocols["ahead"], run.leaderboard.set_index("family")
    assert run.published
    assert site.models()["rmse"][0] == ahead["rmse"] == board.at["blend", "rmse_ahead"]
    assert f"{ahead['rmse']:.4g}" in run.reason
    scored = rows["predicted_ahead"].notna()
    errors = (rows["predicted_ahead"] - rows["measured"])[scored]
    assert ahead["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    previous = EARLY.groupby("part")["explosives_kg"].diff()[scored]
    assert ahead["rmse_of_previous"] == pytest.approx(np.sqrt(np.mean(previous**2)))
    assert board.at["blend", "rmse"] < 0.5 * board.loc[["moving_average", "previous"], "rmse"].min()
    by_age = site.table("ahead_by_age", study="charge")
    assert by_age["rmse"][0] == pytest.approx(ahead["rmse"])
    assert by_age["interval_width"].is_monotonic_increasing


def test_a_held_out_rounds_target_changes_no_score_of_it_or_before_it(site):
    spoiled = EARLY.assign(explosives_kg=EARLY["explosives_kg"] + 80 * (EARLY.index == 78))
    spoiled.to_csv("spoiled.csv", index=False)
    site.train("spoiled.csv", **STUDY | {"name": "spoiled"})
    before, after = (site.table("predictions", study=name) for name in ("charge", "spoiled"))
    columns = ["predicted_ahead", "lower_ahead", "upper_ahead"]
    pd.testing.assert_frame_equal(before[columns][:79], after[columns][:79])
    assert before["predicted"][78] == after["predicted"][78]
    assert after["predicted_ahead"][80] > before["predicted_ahead"][80] + 10


def test_each_row_of_a_file_uses_the_earlier_ones_however_it_is_saved(site):
    LATE.to_csv("late.csv", index=False)
    rows = site.predict("charge", "late.csv")
    assert np.sqrt(np.mean((rows["predicted"] - rows["explosives_kg"]) ** 2)) < 9
    assert rows["explosives_kg"].between(rows["lower"], rows["upper"]).mean() >= 0.85
    assert rows["note"][2].endswith("last record: round R101, 1 back")

    retyped = LATE[::-1].assign(date=LATE["date"].dt.strftime("%d.%m.%Y")).rename(columns=str.upper)
    retyped.to_csv("retyped.csv", index=False, sep=";", decimal=",")
    for other in (site.predict("charge", "retyped.csv")[::-1], site.predict("charge", LATE)):
        assert other["predicted"].to_numpy() == pytest.approx(rows["predicted"])
    whole = site.predict("charge", BLASTS.drop(columns="date"))
    assert whole["predicted"][100:].to_numpy() == pytest.approx(rows["predicted"])

    changed = LATE.assign(explosives_kg=LATE["explosives_kg"] + 50 * (LATE.index == 130))
    moved = (
        site.predict("charge", changed)["predicted"].to_numpy()
        != site.predict("charge", LATE)["predicted"]
    )
    assert moved[moved].index.tolist()[:2] == [132, 134]


def test_landed_records_are_used_with_no_retrain_and_the_old_forecast_can_be_had_again(site):
    unmeasured = LATE[40:].drop(columns="explosives_kg")
    before, stale = site.champion("charge"), site.predict("charge", unmeasured)
    assert stale["note"][140].endswith("last record: round R99, 21 back")
    LATE[:40].to_csv("week.csv", index=False)
    site.ingest("week.csv", table="charge")
    fresh = site.predict("charge", unmeasured)
    assert fresh["predicted"][140] == pytest.approx(site.predict("charge", LATE)["predicted"][140])
    widths = [(rows["upper"] - rows["lower"])[140] for rows in (fresh, stale)]
    assert widths[1] > 1.5 * widths[0]
    again = load_champion("charge", as_of=before.as_of).predict(unmeasured)
    assert again == pytest.approx(stale["predicted"])
    site.withdraw("week")
    assert site.predict("charge", unmeasured).equals(stale)


def test_a_slip_of_ten_reaches_no_forecast_and_is_held(site):
    next_round = LATE[10:12].drop(columns="explosives_kg")
    before = site.predict("charge", next_round)["predicted"]
    LATE[:10].assign(explosives_kg=10 * LATE["explosives_kg"]).to_csv("slip.csv", index=False)
    site.ingest("slip.csv", table="charge")
    assert site.predict("charge", next_round)["predicted"].equals(before)
    assert list(site.retrain("charge").held) == ["slip"]


def test_a_level_that_moves_on_is_not_held_and_the_champion_is_judged_as_it_is_used(site):
    moved = LATE.assign(explosives_kg=LATE["explosives_kg"] + 2.0 * np.arange(len(LATE)))
    live = site.predict("charge", moved)
    moved.to_csv("late.csv", index=False)
    site.ingest("late.csv", table="charge")
    run = site.retrain("charge")
    assert (run.held, run.published, run.rows) == ({}, True, 160)
    errors = live["predicted"] - live["explosives_kg"]
    assert run.field["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_a_rule_that_nothing_beats_is_published_under_its_name(project):
    rng = np.random.default_rng(0)
    rows = {"step": range(150), "advance_m": rng.uniform(2, 5, 150)}
    walk = pd.DataFrame(rows).assign(explosives_kg=300 + rng.normal(0, 8, 150).cumsum())
    walk.to_csv("walk.csv", index=False)
    run = project.train("walk.csv", order="step", **STUDY)
    assert (run.published, run.rule) == (True, "previous")
    assert "previous round" in run.reason
    predicted = project.predict("charge", pd.DataFrame({"step": [150], "advance_m": [3.0]}))
    assert predicted["predicted"][0] == pytest.approx(walk["explosives_kg"].iloc[-1])


def test_a_slipped_decimal_in_the_file_is_no_record_to_forecast_from(site):
    slipped, unmeasured = (
        site.predict("charge", LATE[:4].assign(explosives_kg=[value, None, None, None]))
        for value in (3012.0, np.nan)
    )
    columns = ["predicted", "lower", "upper", "note"]
    pd.testing.assert_frame_equal(slipped[columns], unmeasured[columns])


def test_predictions_of_predictions_keep_every_column(site):
    rows = LATE[:2]
    for _ in range(3):
        rows = site.predict("charge", rows)
    assert rows.columns.is_unique and "predicted_given_given" in rows


def test_with_no_order_the_past_is_not_used(site):
    run = site.train("early.csv", order="none", **STUDY | {"name": "static"})
    assert "ahead" not in run.protocols
    assert "previous" not in set(run.leaderboard["family"])


def test_a_tunnel_driven_against_its_chainage_is_ordered_by_round(project):
    EARLY.drop(columns="date").assign(chainage_m=900 - 4 * EARLY.index).to_csv("b.csv", index=False)
    project.train("b.csv", **STUDY)
    rows = project.predict("charge", LATE[:1].assign(chainage_m=500))
    assert rows["note"][100].endswith("last record: round R99, 1 back")


@pytest.mark.parametrize("table", [None, "rounds"])
def test_a_chainage_that_falls_is_followed_under_the_sites_own_column_names(project, table):
    rows = BLASTS[::2].drop(columns=["round", "date", "part"]).reset_index(drop=True)
    rows = rows.assign(Chainage=900 - 4 * rows.index).rename(columns={"explosives_kg": "Charge"})
    rows[:50].to_csv("b.csv", index=False)
    project.train("b.csv", table=table, **STUDY | {"target": "Charge"})
    notes = project.predict("charge", rows[50:])["note"]
    assert notes[50].endswith(" 704, 1 back")
    assert notes[79].endswith(" 588, 1 back")


def test_a_row_with_no_place_is_the_next_round_though_no_round_has_an_id(project):
    EARLY[::2].drop(columns=["round", "part"]).to_csv("b.csv", index=False)
    project.train("b.csv", **STUDY)
    dated, undated = (
        project.predict("charge", LATE[:1][columns])
        for columns in (["date", "advance_m"], ["advance_m"])
    )
    assert undated["note"][100].endswith("last record: date 2024-05-01, 1 back")
    assert undated["predicted"].equals(dated["predicted"])


def test_a_validation_file_is_forecast_as_any_other_is(site):
    LATE.to_csv("late.csv", index=False)
    run = site.train("early.csv", validation="late.csv", **STUDY | {"name": "checked"})
    rows = site.predict("checked", LATE)
    errors = rows["predicted"] - rows["explosives_kg"]
    assert run.validation["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_a_lost_forecaster_is_damage_though_the_version_follows_no_rule(trained, site, tmp_path):
    assert trained[1].rule == ""
    next(tmp_path.rglob("forecaster.safetensors")).unlink()
    assert not site.verify().is_sound
    with pytest.raises(Damaged, match="forecaster"):
        site.champion("charge")
