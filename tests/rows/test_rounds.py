"""A round is one thing: its site, heading and number, in one series of numbers."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rockcore import read_table
from rockcore.rows import places, rules
from rockcore.rows.rounds import number_rounds, round_columns
from rockcore.simulate.tunnel import write_campaign

QUICK = {"repeats": 2, "families": "linear"}
TABLES = pytest.mark.parametrize("table", ["rounds", "blasts"])
SHEETS = pytest.mark.parametrize("names", [("north", "south"), ("2025", "2026")], ids="-".join)


def sheets(cases, names):
    return [pd.read_csv(cases / "two-headings" / f"{name}.csv") for name in names]


def charges(rows):
    return sorted(zip(rows["round"].astype(int), rows["explosives_kg"], strict=True))


def test_the_manual_lists_the_cases_in_their_order():
    manual = (Path(__file__).parents[2] / "docs" / "campaigns.md").read_text()
    listed = re.findall(r"^\| \d+ \| (.+?) \|", manual, re.MULTILINE)
    assert listed == [*places.CASES, *rules.CASES]


@TABLES
@SHEETS
@pytest.mark.parametrize("second_name", ["b.csv", "a.csv"])
def test_another_heading_or_year_is_kept_and_corrected_apart(
    project, send, cases, table, names, second_name
):
    first, second = sheets(cases, names)
    send("a.csv", first, table)
    send(second_name, second, table)
    first.loc[3, "explosives_kg"] = 304
    assert not send("fix.csv", first[3:4], table).waiting
    assert charges(project.table(table)) == charges(pd.concat([first, second]))

    unplaced = send("which.csv", second[["site", "round"]][:1].assign(explosives_kg=1), table)
    assert "--replace" in unplaced.waiting["which.csv"]


@TABLES
def test_corrected_dates_are_corrections_unless_the_whole_file_moves(project, send, cases, table):
    rows, next_year = sheets(cases, ("2025", "2026"))
    send("a.csv", rows, table)
    send("one.csv", rows[4:5].assign(date="2025-01-06"), table)
    assert project.table(table)["date"][4] == pd.Timestamp("2025-01-06")
    assert send("all.csv", rows.assign(date=next_year["date"]), table).waiting
    assert len(project.table(table)) == 30


@st.composite
def drives(draw):
    """Holes of one or two headings whose numbers may start again, with each one's true round."""
    rounds = []
    for heading in ("North", "South")[: draw(st.integers(1, 2))]:
        lengths = draw(st.lists(st.integers(12, 30), min_size=1, max_size=3))
        numbers = np.concatenate([np.arange(1, length + 1) for length in lengths])
        numbers = numbers[: len(numbers) - draw(st.integers(0, 11))]
        days = np.arange(len(numbers)) * draw(st.sampled_from([0.5, 1, 3]))
        dates = pd.Timestamp("2025-11-01") + pd.to_timedelta(days, "D")
        rounds.append(pd.DataFrame({"heading": heading, "round": numbers, "date": dates}))
    rounds = pd.concat(rounds, ignore_index=True).reset_index(names="truth")
    holes = rounds.merge(pd.DataFrame({"hole": range(draw(st.integers(1, 3)))}), how="cross")
    return holes.sample(frac=1, random_state=draw(st.integers(0, 9)))


@given(drives())
def test_rounds_are_found_in_any_order_of_rows(holes):
    found = number_rounds(holes, round_columns(holes.drop(columns="truth")))
    assert found.tolist() == pd.factorize(holes["truth"])[0].tolist()


def test_a_late_test_or_a_second_blast_starts_no_series():
    days = pd.date_range("2025-01-01", periods=31)
    rows = pd.DataFrame({"round": [*range(1, 21), 2, *range(21, 31)], "date": days})
    assert len(set(number_rounds(rows, round_columns(rows)))) == 30


def test_each_heading_has_its_own_answer_for_a_round(project, cases, rockcore):
    project.train(cases / "by-round/blasts.csv", target="explosives_kg", name="s", **QUICK)
    places = pd.MultiIndex.from_product([["North", "South"], [1, 2]], names=["heading", "hole"])
    rows = places.to_frame(index=False).assign(round=41, date="2025-02-10", x=0.0)
    rows.to_csv("next.csv", index=False)
    answers = rockcore("predict", "s", "next.csv", "--by-round", "--report", "page.html").rows
    assert answers[["heading", "round", "rows"]].to_numpy().tolist() == [
        ["North", 41, 2],
        ["South", 41, 2],
    ]
    assert answers["predicted"].tolist() == pytest.approx([262, 381], rel=0.025)
    assert "Round 41, South" in Path("page.html").read_text()


def test_a_new_years_round_is_forecast_from_the_day_before(project, cases):
    project.train(cases / "restart/holes.csv", target="explosives_kg", name="s", **QUICK)
    rows = pd.DataFrame({"round": 21, "hole": 1, "date": ["2026-01-21", "2025-12-12"], "x": 0.0})
    answers = project.predict("s", rows, by_round=True)
    assert answers["date"].tolist() == rows["date"].tolist()
    assert answers["predicted"][0] == pytest.approx(573, abs=12)


def test_a_row_with_no_heading_carries_on_the_one_at_its_chainage(project, cases):
    rows = pd.concat(sheets(cases, ("north", "south"))).rename(columns={"heading": "Drive"})
    rows.to_csv("both.csv", index=False)
    project.train("both.csv", target="explosives_kg", inputs=["area_m2"], name="s", **QUICK)
    new = pd.DataFrame({"round": 31, "date": "2025-01-31", "chainage_m": [250, 1050, 5000]})
    new["area_m2"] = 60
    answers = project.predict("s", new)
    assert answers["predicted"][:2].tolist() == pytest.approx([300, 500], abs=25)
    assert "no earlier record" in answers["note"][2]
    named = project.predict("s", new[2:].assign(heading="South"))
    assert named["predicted"].tolist() == pytest.approx([500], abs=25)


@pytest.mark.parametrize("logs_name_it", [True, False])
def test_logs_join_the_records_of_their_own_heading(project, logs_name_it):
    size = {"holes_per_round": 2, "samples_per_hole": 8}
    expected = {}
    for seed, heading in enumerate(("North", "South")):
        files = write_campaign(heading, 1, 4, seed=seed, **size)
        mapping = Path(heading, "rockcore.toml")
        blasts = read_table(record := next(path for path in files if "blasts" in path.name))
        if logs_name_it:
            mapping.write_text(f'heading = "{heading}"\n{mapping.read_text()}')
        else:  # only their campaigns tell the logs apart
            pd.read_csv(record).assign(heading=heading).to_csv(record, index=False)
        expected[heading] = blasts["explosives_kg"].tolist()
        project.ingest(heading)
    rounds, holes = project.table("rounds"), project.table("sdf")
    assert rounds.groupby("heading")["explosives_kg"].agg(list).to_dict() == expected
    assert rounds["holes"].tolist() == [2] * 8
    by_round = holes.groupby(["heading", "round"])["explosives_kg"].first()
    assert by_round.groupby("heading").agg(list).to_dict() == expected


def test_a_row_like_an_older_one_is_still_new(project):
    rng = np.random.default_rng(0)
    area_m2 = np.tile(np.arange(40, 120, 8), 6)
    rows = pd.DataFrame({"test": [f"T-{n}" for n in range(60)], "area_m2": area_m2})
    rows["explosives_kg"] = 2 * area_m2 + rng.integers(0, 3, 60)
    rows[:40].to_csv("first.csv", index=False)
    project.train("first.csv", target="explosives_kg", inputs=["area_m2"], name="s", **QUICK)
    later = rows[40:].assign(explosives_kg=rows["explosives_kg"] * np.repeat([1, 10], [45, 15]))
    later.to_csv("later.csv", index=False)
    project.ingest("later.csv", table="s")
    project.retrain("s")
    assert project.campaigns().set_index("campaign").loc["later", "held"]
    assert set(project.models("s")["rows"]) == {40}
