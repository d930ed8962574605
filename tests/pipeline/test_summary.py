"""The summary of a week or a month."""

import getpass

import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

from rockcore import Project, read_table
from rockcore.common.errors import BadInput
from rockcore.drilling.progress import rounds_driven
from rockcore.simulate.tunnel import write_campaign
from rockcore.web.service import create_service


def simulated_blasts(days):
    """Two headings with the same round numbers, each blasted once a day from Monday 1 January."""
    day, rng = np.arange(2 * days) // 2, np.random.default_rng(0)
    area_m2 = rng.uniform(40, 90, len(day))
    return pd.DataFrame(
        {
            "Heading": ["North", "South"] * days,
            "Round": day + 1,
            "Date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "Area (m2)": area_m2.round(1),
            "Advance (ft)": [10.0, 5.0] * days,
            "Explosives (kg)": (3 * area_m2 + rng.normal(0, 8, len(day))).round(),
        }
    )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, blasts = tmp_path_factory.mktemp("site"), simulated_blasts(45)
    site = Project(folder / "store", workers=1)
    for name, rows in {"a": blasts[:70], "b": blasts[70:84], "c": blasts[84:]}.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
        site.ingest(folder / f"{name}.csv", table="blasts")
        if name == "a":
            options = {"families": "linear", "repeats": 5}
            site.train(table="blasts", target="Explosives (kg)", name="charge", **options)
    site.withdraw("c", "Wrong <b>sheet", by="The shift boss")
    site.restore("c")
    return site


def test_a_week_counts_each_headings_rounds_and_metres(site):
    week = site.summary("2024-w6")
    assert (week.period, str(week.first_day), str(week.last_day)) == (
        "2024-W06",
        "2024-02-05",
        "2024-02-11",
    )
    assert week.rounds["heading"].value_counts().to_dict() == {"North": 7, "South": 7}
    assert "Advance: 32.0 m" in str(week)  # 105 feet
    assert len(site.summary("2024-01").rounds) == 62 and site.summary("2023-12").rounds.empty


def test_its_forecasts_are_those_of_the_track_record(site):
    week, by_week = site.summary("2024-W06"), site.monitor("charge", by="week").set_index("period")
    rows = week.forecasts["charge"]
    error_kg = np.sqrt(np.square(rows["predicted"] - rows["measured"]).mean())
    assert len(rows) == 14 and error_kg == pytest.approx(by_week["error"]["2024-W06"])
    assert f"an error of {error_kg:.3g} kg" in str(week)


def test_the_latest_period_has_the_decisions_since_and_who_made_them(site):
    latest = site.summary()
    assert latest.period == "2024-W07" and site.summary("month").period == "2024-02"
    assert set(zip(latest.decisions["decision"], latest.decisions["by"], strict=True)) == {
        ("publish", "the gate"),
        ("withdraw", "The shift boss"),
        ("restore", getpass.getuser()),
    }
    assert site.summary("2024-W06").decisions.empty
    assert b"Wrong &lt;b&gt;sheet" in latest.page()


def test_the_pages_and_the_command_give_it(site, rockcore):
    client = TestClient(create_service(site.store))
    assert 'href="/summary/2024-W06"' in client.get("/summary").text
    assert client.get("/summary/2024-02").content == site.summary("2024-02").page()
    assert "by The shift boss" in rockcore(f"summary --out week.html --store {site.store.url}").out


@pytest.mark.parametrize("period", ["2024-13", "2024-W54", "last week", "0001-01"])
def test_a_bad_period_is_refused(project, period):
    with pytest.raises(BadInput, match="is no period"):
        project.summary(period)


def test_an_empty_store_has_an_empty_week(project):
    assert "Rounds: 0." in str(project.summary(out="week.html"))


def test_logs_alone_give_rounds_and_zones_and_records_add_the_metres(project):
    shape = {"holes_per_round": 12, "samples_per_hole": 45, "seed": 1}
    write_campaign("logs", 25, 4, records=False, **shape)
    project.ingest("logs")
    month, zones = project.summary("month"), project.interpret().zones
    assert len(month.rounds) == 4 and "Advance: not recorded" in str(month)
    assert month.zones["holes"].sum() == len(zones.drop_duplicates(["round", "hole", "kind"])) > 0
    pd.testing.assert_frame_equal(project.summary("month").zones, month.zones)
    write_campaign("all", 25, 4, **shape)
    project.ingest("all")
    advance_m = read_table("all", "rounds")["advance_m"].sum()
    assert project.summary("month").rounds["advance_m"].sum() == pytest.approx(advance_m)


def test_a_round_in_two_tables_counts_once():
    blasts = simulated_blasts(3)
    readings = blasts[["Round", "Date"]].assign(ppv_mm_s=2.0)
    other_tunnel = blasts.assign(Heading=["East", "West"] * 3)
    assert len(rounds_driven([readings, blasts])) == 6
    assert len(rounds_driven([blasts, other_tunnel])) == 12
