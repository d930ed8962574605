"""A study's track record, as rows land, are corrected and are withdrawn."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore import BadInput, Project
from rockcore.pipeline.ingest import run as landing
from rockcore.pipeline.track import stored
from rockcore.pipeline.track.forecasts import UnseenRows
from rockcore.pipeline.track.record import track_record
from rockcore.pipeline.views.overview import overview
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.study.history import History

QUICK = {"families": "linear", "repeats": 5}
SIZE = {"holes_per_round": 3, "samples_per_hole": 12}
FORECAST = ["predicted", "lower", "upper"]
NEW = lab.cores(36, seed=1)


def blasts(rounds=90):
    rng = np.random.default_rng(0)
    advance, level = rng.uniform(2, 5, rounds).round(1), rng.normal(0, 4, rounds).cumsum()
    return pd.DataFrame(
        {
            "Blast No": np.arange(rounds) + 1,
            "Date": pd.date_range("2024-01-01", periods=rounds),
            "advance_m": advance,
            "charge_kg": (200 + 30 * advance + level + rng.normal(0, 3, rounds)).round(1),
        }
    )


BLASTS = blasts()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    site = Project(folder / "rockcore-store", workers=1)
    for name, rows, target in (
        ("ucs", lab.cores(120), "ucs_mpa"),
        ("charge", BLASTS[:60], "charge_kg"),
    ):
        rows.to_csv(folder / f"{name}.csv", index=False)
        assert site.train(folder / f"{name}.csv", target=target, name=name, **QUICK).published
    return folder


@pytest.fixture
def site(trained, project, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    return project


def send(site, name, rows, table="ucs", **options):
    rows.to_csv(f"{name}.csv", index=False)
    return site.ingest(f"{name}.csv", table=table, **options)[0]


def rms(errors):
    return pytest.approx(np.sqrt(np.mean(np.square(errors))))


def test_each_new_row_gets_the_forecast_of_the_champion_of_its_day(site, rockcore):
    assert "No new row" in (answer := rockcore("monitor ucs")).err
    assert answer.out == "period,rows,error,rule_error,bias,coverage,drifted\n"
    expected = []
    for seed, decide in enumerate((site.retrain, site.rollback, site.models), 1):
        expected.append(site.predict("ucs", rows := lab.cores(18, seed=seed)))
        send(site, f"week{seed}", rows)
        decide("ucs")
    expected, rows = pd.concat(expected, ignore_index=True), rockcore("monitor ucs --by row").rows
    assert list(rows) == ["hole", "specimen", "depth_m", "measured", *FORECAST, "version"]
    assert rows["version"].tolist() == [1] * 18 + [2] * 18 + [1] * 18
    assert rows[FORECAST].to_numpy() == pytest.approx(expected[FORECAST].to_numpy())

    first, measured = site.monitor("ucs").iloc[0], expected["ucs_mpa"][:18]
    assert first.to_dict() == {
        "period": "week1",
        "rows": 18,
        "error": rms(expected["predicted"][:18] - measured),
        "rule_error": rms(lab.cores(120)["ucs_mpa"].mean() - measured),
        "bias": pytest.approx((expected["predicted"][:18] - measured).mean()),
        "coverage": measured.between(expected["lower"][:18], expected["upper"][:18]).mean(),
        "drifted": first["drifted"],
    }
    assert "--by" in rockcore("monitor ucs --by year", code=2).err
    with pytest.raises(BadInput, match="no study"):
        site.monitor("nothing")


def test_a_correction_changes_what_was_measured_and_a_withdrawal_can_be_undone(project):
    ids = ["hole", "specimen", "depth_m"]  # without which only its file knows a row
    send(project, "first", lab.cores(120).drop(columns=ids))
    project.train(table="ucs", target="ucs_mpa", name="ucs", **QUICK)
    send(project, "new", new := NEW.drop(columns=ids))
    before = project.monitor("ucs", "row")
    project.retrain("ucs")
    send(project, "new", new.assign(ucs_mpa=new["ucs_mpa"] + 7 * (new.index == 3)))
    after = project.monitor("ucs", "row")
    assert (after["measured"] - before["measured"]).to_numpy() == pytest.approx(
        7 * (new.index == 3)
    )
    assert after.drop(columns="measured").equals(before.drop(columns="measured"))
    project.withdraw("new")
    assert project.monitor("ucs", "row").empty
    project.restore("new")
    assert project.monitor("ucs", "row").equals(after)


def test_a_round_is_forecast_from_the_rounds_before_it_that_had_landed(site):
    week, late = BLASTS[60:80].drop(index=65), BLASTS[65:66]
    expected = [site.predict("charge", week)]
    send(site, "week", week[::-1], "charge")
    expected.append(site.predict("charge", late.drop(columns="charge_kg")))
    send(site, "late", late, "charge")
    rows = site.monitor("charge", "row")
    assert rows["Blast No"].astype(int).tolist() == [*week["Blast No"], 66]
    assert rows[FORECAST].to_numpy() == pytest.approx(pd.concat(expected)[FORECAST].to_numpy())
    months = site.monitor("charge", "month")
    assert months[["period", "rows"]].to_numpy().tolist() == [["2024-03", 20]]
    assert site.monitor("charge", "week")["period"].tolist() == [
        f"2024-W{n:02}" for n in range(9, 13)
    ]


def test_a_record_that_is_caught_up_is_the_one_that_was_kept(site, monkeypatch, tmp_path):
    monkeypatch.setattr(stored, "PAGE_LINES", 8)
    killed = Project(shutil.copytree("rockcore-store", "killed"), workers=1)
    for project in (site, killed):
        if project is killed:
            monkeypatch.setattr(landing, "_tracked", lambda runner, store, landed: landed)
        send(project, "a", BLASTS[70:80], "charge")
        send(project, "b", BLASTS[60:70], "charge")
        send(project, "a", BLASTS[70:80].eval("charge_kg = charge_kg + 5"), "charge")
        assert project.retrain("charge").published
        send(project, "c", BLASTS[80:], "charge")
    kept = site.monitor("charge", "row")
    assert kept["version"].tolist() == [1] * 20 + [2] * 10
    pd.testing.assert_frame_equal(killed.monitor("charge", "row"), kept)

    for page in tmp_path.glob("killed/studies/charge/track/*/*.parquet"):
        if page.stem != "head":
            page.write_bytes(page.read_bytes()[:-9])
    assert not killed.verify().is_sound
    assert killed.verify(repair=True).is_sound
    pd.testing.assert_frame_equal(killed.monitor("charge", "row"), kept)


def test_a_fault_in_forecasting_fails_no_landing_and_loses_no_forecast(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(UnseenRows, "forecasts", lambda *_: 1 / 0)
        landed = send(site, "new", NEW)
        assert landed.rows == {"ucs": 36}
        assert "The track record of ucs is not up to date" in str(landed)
    assert len(site.monitor("ucs", "row")) == 36


def test_poor_forecasts_are_told_of_once_and_held_rows_are_named(site):
    assert not send(site, "sound", NEW).alarms
    slipped = lab.cores(60, seed=2).eval("ucs_mpa = 10 * ucs_mpa")
    alarms = [
        send(site, name, rows).alarms for name, rows in (("a", slipped[:30]), ("b", slipped[30:]))
    ]
    assert [list(each) for each in alarms] == [["ucs"], []]
    assert "the 90% bounds covered" in alarms[0]["ucs"]
    (line,) = (line for line in overview(site.store).studies if line.name == "ucs")
    assert "clearly poor" in line.trouble
    assert "live on 96 new rows" in line.error
    stored_report = Path(site.store.where("studies/ucs/reports/v1.html"))
    assert "clearly poor" in stored_report.read_text()

    assert set(site.retrain("ucs").held) == {"a", "b"}
    with pytest.warns(UserWarning, match="Held: 60 new rows of a, b.*Not held: 36 new rows"):
        assert site.monitor("ucs")["coverage"].tolist()[1:] == [0, 0]
    page = site.report("ucs").read_text()
    assert "clearly poor" not in page
    assert "on 36 new rows" in page
    assert "bounds that covered 0%. The live figures leave held rows out" in page


def test_new_rock_is_named_as_drift(site):
    send(site, "usual", lab.cores(120, seed=3))
    send(site, "basalt", lab.cores(36, seed=1, new_rock=True))
    usual, basalt = site.monitor("ucs")["drifted"]
    assert usual == ""
    assert {"rock_type", "bulk_density_g_cm3"} <= set(basalt.split(", "))


def test_rows_that_train_lands_are_forecast_and_earlier_ones_stay(site):
    send(site, "new", NEW)
    lab.cores(90, seed=2).to_csv("more.csv", index=False)
    if not site.train("more.csv", target="ucs_mpa", name="ucs", **QUICK).published:
        site.promote("ucs", 2)
    assert site.monitor("ucs")[["period", "rows"]].to_numpy().tolist() == [
        ["new", 36],
        ["more", 90],
    ]
    assert set(site.monitor("ucs", "row")["version"]) == {1}


def test_classes_are_scored_by_their_probabilities(project):
    rows = lab.cores(150).assign(grade=lambda t: np.where(t.pop("ucs_mpa") > 90, "strong", "weak"))
    send(project, "first", rows[:120])
    project.train(table="ucs", target="grade", name="grade", **QUICK)
    new = rows[120:].assign(grade=["rotten", *rows["grade"][121:]])
    expected = project.predict("grade", new)
    send(project, "new", new)
    by_row, (scores,) = project.monitor("grade", "row"), project.monitor("grade").itertuples()
    assert by_row["measured"].tolist() == new["grade"].tolist()
    assert by_row["predicted"].tolist() == expected["predicted"].tolist()
    shares = expected.filter(regex="^p_").rename(columns=lambda name: name[2:])
    errors = shares.sub(pd.get_dummies(new["grade"], dtype=float), fill_value=0)
    assert scores.error == pytest.approx((errors**2).sum(axis=1).mean())
    assert scores.error < scores.rule_error


@pytest.mark.parametrize("table", ["rounds", "sdf"])
def test_the_forecast_stored_with_the_logs_is_the_one_that_counts(project, table, monkeypatch):
    if table == "sdf":  # as in a long tunnel, whose learned rounds are taken from the snapshot
        monkeypatch.setattr("rockcore.pipeline.predict.current_rows._FEW_LOGS", 0)
    write_campaign("first", 1, 24, **SIZE)
    study = QUICK | {"target": "explosives_kg", "name": "kg", "repeats": 2}
    project.promote("kg", project.train("first", table=table, **study).version)
    files = write_campaign("next", 25, 3, **SIZE)
    logs = [path for path in files if path.name.startswith("MW")]
    records = [path for path in files if path.suffix == ".csv"]
    for some in (logs[:1], logs[1:6]):
        project.ingest(some, campaign="logs")
    assert project.monitor("kg").empty
    project.ingest(records, campaign="records")
    project.ingest(logs[6:], campaign="late")

    made = project.table("predictions").drop_duplicates("row_id", keep="last")
    rows = project.monitor("kg", "row")
    assert len(rows) == (3 if table == "rounds" else 9)
    for column in ("round", "measured", *FORECAST):
        assert rows[column].tolist() == made[column].tolist()
    lines = track_record(History(project.store, "kg"))
    # Neither the forecast of the second round nor the rule's knew the first round's record.
    assert lines.groupby("id:round")["rule"].first().nunique() == 2
    if table == "sdf":
        project.promote("kg", project.retrain("kg").version)
        write_campaign("last", 28, 1, **SIZE)
        project.ingest("last")
        assert project.monitor("kg", "row")[: len(rows)].equals(rows)


def test_a_late_hole_of_a_learned_round_is_no_test_of_a_target_that_its_holes_share(project):
    rows = BLASTS.loc[BLASTS.index.repeat(3)].assign(hole=["A", "B", "C"] * len(BLASTS))
    send(project, "first", rows[:179])
    project.train(table="ucs", target="charge_kg", name="charge", **QUICK)
    send(project, "late", rows[179:183])
    assert project.monitor("charge", "row")["Blast No"].astype(int).tolist() == [61] * 3
