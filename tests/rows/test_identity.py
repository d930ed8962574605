"""No row is lost, doubled or brought back on a guess, in a plain table or a built-in one."""

import shlex
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from rockcore import BadInput, read_table
from rockcore.pipeline.ingest import stage
from rockcore.simulate import lab

CORES = pytest.mark.parametrize("table", ["cores", "lab"])
ROUNDS = pytest.mark.parametrize("table", ["rounds", "lab"])


def column(project, table, name):
    rows = project.table(table)
    return rows[next(each for each in rows if each.lower().startswith(name))].tolist()


def replaced(project, *columns, reason=None):
    listed = project.table("replaced")
    listed = listed[listed["reason"] == reason] if reason else listed
    return listed[list(columns)].to_numpy().tolist()


@CORES
def test_two_quarries_with_one_numbering_keep_their_cores(project, cases, table):
    for name in "ab":
        project.ingest(cases / f"two-quarries/quarry-{name}.csv", table=table)
    assert sorted(column(project, table, "ucs")) == [28, 31, 35, 175, 182, 190]
    assert len(read_table(cases / "two-quarries", "cores")) == 6


@CORES
def test_a_correction_finds_its_own_quarry(project, send, table):
    one = lab.cores(12).drop(columns="rock_type")
    other = lab.cores(12, seed=1).assign(**one[["hole", "specimen", "depth_m"]])[list(one)]
    corrected = other.assign(ucs_mpa=other["ucs_mpa"] + 1)
    rounded = one.round({"ucs_mpa": 0, "porosity_pct": 1, "is50_mpa": 1})
    for name, rows in {"rounded": rounded, "one": one, "other": other, "new": corrected}.items():
        assert not send(f"{name}.csv", rows, table).waiting
    expected = sorted([*one["ucs_mpa"], *corrected["ucs_mpa"]])
    assert sorted(column(project, table, "ucs")) == pytest.approx(expected)
    # With its ids alone, a correction could be of either.
    assert send(
        "which.csv", one[["hole", "specimen", "depth_m"]][:1].assign(ucs_mpa=7), table
    ).waiting


@CORES
def test_a_full_id_updates_whatever_changes_unless_the_rock_does(project, send, table):
    head = "site,hole,depth_m,specimen,rock_type,ucs_mpa,is50_mpa "
    send("a.csv", head + "P,BH-01,2,1,granite,182,8 P,BH-01,4,2,granite,175,7", table)
    send(
        "b.csv", head + "P,bh1,2,1,Granite,82,4 P,bh1,4,2,shale,30,1 Q,BH-01,2,1,granite,9,1", table
    )
    assert sorted(column(project, table, "ucs")) == [9, 30, 82, 175]
    assert replaced(
        project, "column", "value", "new_value", "file", "line", "by_file", "by_line"
    ) == [
        ["ucs_mpa", "182", "82", "a.csv", 2, "b.csv", 2],
        ["is50_mpa", "8", "4", "a.csv", 2, "b.csv", 2],
    ]


@pytest.mark.parametrize("table", ["holes", "lab"])
def test_two_blasts_that_name_no_round_keep_their_holes(project, send, cases, table):
    project.ingest(sorted((cases / "two-blasts").iterdir()), table=table)
    assert len(project.table(table)) == 6
    # One hole that happens to be like the last blast's is still another hole.
    send("blast-19.csv", "Hole,Length_m,Charge_kg 1,8.0,31 2,8.1,39 3,9.5,30", table)
    assert len(project.table(table)) == 9
    assert project.table(table)["_row_id"].is_unique


@ROUNDS
def test_an_id_that_lacks_its_site_updates_nothing_until_the_sender_says_so(project, send, table):
    send("north.csv", "site,round,explosives_kg north,1,410 north,2,240", table)
    assert "--replace" in send("fix.csv", "round,explosives_kg 2,420", table).notes[-1]
    assert sorted(column(project, table, "explosives")) == [240, 410, 420]
    send("fix.csv", "round,explosives_kg 2,420", table, replace=True)
    assert column(project, table, "explosives") == [410, 420]


@pytest.mark.parametrize(("choice", "kept"), [("replace", [50, 60]), ("add", [50, 60, 240, 410])])
@ROUNDS
def test_a_file_that_could_be_another_tunnel_waits_for_the_choice(
    project, send, table, choice, kept
):
    send("a.csv", "round,explosives_kg 1,410 2,240", table)
    question = send("b.csv", "round,explosives_kg 1,50 2,60", table).waiting["b.csv"]
    assert all(word in question for word in ("a.csv", "--replace", "--add"))
    assert project.campaigns()["status"].tolist() == ["current", "waiting"]
    assert column(project, table, "explosives") == [410, 240]
    project.ingest("b.csv", table=table, **{choice: True})
    assert sorted(column(project, table, "explosives")) == kept
    assert project.campaigns()["status"].tolist() == ["current", "current"]


def test_a_namesake_from_another_folder_is_another_file(project, send, cases):
    for month in ("jan", "feb", "feb", "jan"):
        project.ingest(cases / f"namesakes/{month}/cores.csv", table="lab")
    assert project.campaigns()["campaign"].tolist() == ["cores", "feb-cores"]
    assert len(project.table("lab")) == 60
    revised = pd.read_csv(cases / "namesakes/jan/cores.csv")[1:]
    assert send("mail/cores.csv", revised, campaign="cores").replaced == {"lab": 30}
    assert replaced(project, "reason", "ids", "line") == [["dropped", "hole=BH-1; from_m=1", 2]]


@ROUNDS
def test_a_running_sheet_does_not_undo_a_correction(project, send, cases, table):
    sheet = (cases / "running-sheet/blasts.csv").read_text()
    send("blasts.csv", sheet, table)
    project.ingest(cases / "running-sheet/correction.csv", table=table)
    ids = project.table(table).set_index("round")["_row_id"]
    for name, more in (("blasts.csv", "4,2026-01-04,400"), ("copy.csv", "5,2026-01-05,390")):
        send(name, sheet := f"{sheet} {more}", table)
        rows = project.table(table).set_index("round").sort_index()
        assert rows["explosives_kg"].tolist()[:4] == [410, 420, 395, 400]
        assert rows["_row_id"][:3].tolist() == ids.tolist()
        assert rows["_file"].iloc[1] == "correction.csv"
    project.withdraw("correction")
    assert 240 in column(project, table, "explosives")
    project.restore("correction")
    send("copy.csv", sheet.replace("240", "430"), table)
    assert sorted(column(project, table, "explosives")) == [390, 395, 400, 410, 430]


@CORES
def test_dated_copies_count_once_and_correct(project, cases, table):
    for week in (1, 2):
        project.ingest(cases / f"dated-copies/cores-week{week}.csv", table=table)
    expected = sorted(pd.read_csv(cases / "dated-copies/cores-week2.csv")["ucs_mpa"])
    assert sorted(column(project, table, "ucs")) == expected
    assert replaced(project, "value", "new_value", "line", "by_line", reason="updated") == [
        ["17", "55.3", 6, 6]
    ]
    project.ingest(shutil.copy(cases / "dated-copies/cores-week1.csv", "old.csv"), table=table)
    assert sorted(column(project, table, "ucs")) == expected


@CORES
def test_results_that_come_later_fill_their_rows(project, send, table):
    rows = lab.cores(24)[["hole", "porosity_pct", "bulk_density_g_cm3", "vp_m_s", "ucs_mpa"]]
    send("week1.csv", rows[:12].assign(vp_m_s=None, ucs_mpa=rows["ucs_mpa"][:6]), table)
    send("week2.csv", rows, table)
    assert sorted(column(project, table, "ucs")) == sorted(rows["ucs_mpa"])


@CORES
def test_two_rows_of_one_file_are_two_tests(project, cases, table):
    assert len(read_table(cases / "identical-cores/lab.csv", table)) == 4
    for name in ("a.csv", "b.csv"):
        project.ingest(shutil.copy(cases / "identical-cores/lab.csv", name), table=table)
        assert len(project.table(table)) == 4


@CORES
def test_a_result_may_be_corrected_to_a_limit(project, send, table):
    head = "site,hole,depth_m,specimen,ucs_mpa "
    send("a.csv", head + "P,A,1,1,30 P,A,2,2,40 P,A,3,3,50", table)
    send("b.csv", head + "P,A,1,1,<25 P,A,2,2,41 P,A,3,3,50", table)
    first = project.table(table).iloc[0]
    assert (pd.isna(first["ucs_mpa"]), first["less than: ucs_mpa"]) == (True, 25)
    assert ["30", "<25"] in replaced(project, "value", "new_value")


@CORES
def test_a_file_of_the_same_name_adds_revises_or_waits(project, send, table):
    rows = lab.cores(36)[["hole", "bulk_density_g_cm3", "water_content_pct", "ucs_mpa"]]
    send("lab.csv", rows[:12], table)
    assert "--replace" in send("lab.csv", rows[12:24], table).notes[0]
    assert send("lab.csv", rows[:12], table).new_files == 0
    halved = rows[12:24].assign(ucs_mpa=rows["ucs_mpa"] / 2)
    assert send("lab.csv", halved, table).replaced == {table: 12}
    assert sorted(column(project, table, "ucs")) == sorted(
        [*rows["ucs_mpa"][:12], *halved["ucs_mpa"]]
    )
    assert "shares only 1 of" in send("lab.csv", rows[23:], table).waiting["lab.csv"]
    assert send("lab.csv", rows[:12].assign(ucs_mpa=1, water_content_pct=2), table).waiting
    assert len(project.table(table)) == 24
    send("lab.csv", rows[30:], table, replace=True)
    assert sorted(column(project, table, "ucs")) == sorted(rows["ucs_mpa"][30:])


@pytest.mark.parametrize(
    ("table", "first", "second"),
    [
        ("rounds", "round,date,area_m2 1,2026-01-01,98", "round,date,area_m2 1,2026-01-02,60"),
        (
            "holes",
            "hole,length_m,charge_kg 1,9,5 2,9,6 3,9,7",
            "hole,length_m,charge_kg 1,9,2 2,9,3 3,9,4",
        ),
        (
            "lab",
            "sample,is50_mpa,ucs_mpa S1,2,40 S2,3,60",
            "sample,is50_mpa,ucs_mpa S1,5,90 S2,4,80",
        ),
    ],
)
def test_a_daily_file_whose_numbering_starts_afresh_waits(send, table, first, second):
    send("day.csv", first, table)
    assert "--add" in send("day.csv", second, table).waiting["day.csv"]
    assert send("day.csv", second, table, add=True).replaced == {}


def test_records_that_complete_each_other_are_one_hole_and_chance_repeats_are_two_tests(
    project, send
):
    send("drilled.csv", "hole,length_m 1,4 2,5", "holes")
    send("charged.csv", "hole,explosives_kg 1,6 2,7", "holes")
    assert project.table("holes")[["length_m", "explosives_kg"]].to_numpy().tolist() == [
        [4, 6],
        [5, 7],
    ]
    send("a.csv", "rock,ucs_mpa shale,50 shale,60 shale,70")
    send("b.csv", "rock,ucs_mpa shale,60 shale,91 shale,92")
    assert len(project.table("lab")) == 6


def flat_log(hole, rows=6, rate=2, **more):
    depths = [0.1 * each for each in range(1, rows + 1)]
    readings = {"penetration_rate_m_min": [rate + each for each in depths]}
    return pd.DataFrame({"hole": hole, "depth_m": depths, **readings, **more})


def test_a_log_of_the_same_name_adds_grows_or_waits(project, send):
    send("log.csv", flat_log("A"), "samples")
    send("log.csv", flat_log("B"), "samples")
    send("log.csv", flat_log("B", rows=9), "samples")
    assert send("log.csv", flat_log("A", rate=3), "samples").waiting
    samples = project.table("samples")
    assert samples.groupby(["hole", "_file"]).size().to_dict() == {
        ("A", "log.csv"): 6,
        ("B", "log.csv #2"): 9,
    }
    assert replaced(project, "table", "ids", "by_file") == [["samples", "hole=B", "log.csv #2"]]


def test_in_the_inbox_a_file_joins_one_table_or_waits(project, drop, cases, monkeypatch):
    days = {day: (cases / f"daily-file/{day}/lab.csv").read_text() for day in ("mon", "tue")}
    assert "no plain table" in drop("lab.csv", days["mon"]).waiting["lab.csv"]
    for name, table in (("base", "north"), ("south", "south")):
        project.ingest(cases / f"daily-file/{name}.csv", table=table)
    assert "north, south" in drop("lab.csv", days["tue"]).waiting["lab.csv"]
    # Monday's file has been overwritten, and lands from its kept copy.
    for waiting in project.campaigns()["waiting"][0]:
        *_, path, _, campaign = shlex.split(waiting["question"].rpartition(": ")[2])
        project.ingest(path, campaign=campaign, table="north")
    assert (len(project.table("north")), len(project.table("south"))) == (60 + 2 * 15, 60)
    assert set(project.campaigns()["status"]) == {"current"}

    # Later files of the name go the same way, and one that is untouched is not opened again.
    assert drop("lab.csv", "hole,porosity_pct,is50_mpa,ucs_mpa X,1.5,2.5,50").rows == {"north": 1}
    opened, load = [], stage.load
    monkeypatch.setattr(stage, "load", lambda files: opened.extend(files) or load(files))
    drop("other.csv", "a,b 1,2")
    assert [file.name for file in opened] == ["other.csv"]


def test_words_after_numbers_are_kept_or_listed(project, send, cases):
    for month in ("jan", "feb"):
        project.ingest(cases / f"words-after-numbers/{month}.csv", table="lab")
    typed = [
        pd.read_csv(cases / f"words-after-numbers/{each}.csv", dtype=str) for each in ("jan", "feb")
    ]
    assert project.table("lab")["weathering"].tolist() == pd.concat(typed)["weathering"].tolist()
    send("mar.csv", "hole,is50_mpa,ucs_mpa Z,3.5,broken")
    assert project.table("lab")["ucs_mpa"].dtype == float
    assert replaced(project, "reason", "value", "file") == [["not a number", "broken", "mar.csv"]]


@pytest.mark.parametrize(("months", "factor"), [(("jan", "feb"), 1), (("feb", "jan"), 0.14504)])
def test_a_unit_that_only_one_side_gives_is_asked_for(project, cases, months, factor):
    first, second = (cases / f"unit-appears/{month}.csv" for month in months)
    project.ingest(first, table="lab")
    with pytest.raises(BadInput, match=r'units={"Depth": "UNIT", "UCS": "UNIT"}'):
        project.ingest(second, table="lab")
    project.ingest(second, table="lab", units={"ucs": "MPa", "Depth": "m"})
    expected = [120 * factor, 95 * factor] * 2
    assert column(project, "lab", "ucs") == pytest.approx(expected, rel=0.005)
    porosity = column(project, "lab", "porosity")
    assert porosity[:2] == pytest.approx(porosity[2:])


def test_a_waiting_file_may_be_mended_and_a_tables_unit_is_remembered(project, send):
    send("jan.csv", "Hole,Depth_m,UCS A,3,120")
    assert send("feb.csv", "Hole,Depth_m,UCS_kPa B,3,95000").waiting
    send("feb.csv", "Hole,Depth_m,UCS B,3,95")
    assert set(project.campaigns()["status"]) == {"current"}
    send("mar.csv", "Hole,Depth_m,UCS_kPa C,3,80000", units={"UCS": "MPa"})
    send("apr.csv", "Hole,Depth_m,UCS_GPa D,3,0.07")
    send("may.csv", "Hole,Depth_m,UCS E,3,600", units={"UCS": "bar"})
    assert column(project, "lab", "ucs") == pytest.approx([120, 95, 80, 70, 60])


def test_a_tables_parts_open_together_in_pandas_and_duckdb(project, send):
    for hole, note in (("A", None), ("B", 4), ("C", "wet"), ("D", None)):
        send(f"{hole}.csv", flat_log(hole, note=note), "samples")
        send(f"{hole}-lab.csv", flat_log(hole, note=note, **{f"of_{hole}": 1.5}))
        for table in ("samples", "lab"):
            folder = Path(project.store.url, "tables", table)
            parts = f"select * from read_parquet('{folder}/*.parquet', union_by_name = true)"
            for rows in (pd.read_parquet(folder), duckdb.sql(parts).df()):
                assert len(rows) == len(project.table(table))
                assert rows["note"].count() == 6 * len({"B", "C"} & set(rows["hole"]))
    assert pd.read_parquet(folder)[["of_A", "of_D"]].count().tolist() == [6, 6]


def test_a_bad_request_to_train_writes_nothing_and_a_good_one_reads_once(
    project, send, monkeypatch
):
    send("first.csv", lab.cores(30, seed=1).rename(columns={"vp_m_s": "vp"}), "old")
    lab.cores(60).to_csv("cores.csv", index=False)
    before = project.store.stamps("tables"), project.store.stamps("originals")
    for options, message in (({"target": "nope"}, "nope"), ({"name": "old"}, "units=")):
        with pytest.raises(BadInput, match=message):
            project.train("cores.csv", **{"target": "ucs_mpa"} | options)
    assert (project.store.stamps("tables"), project.store.stamps("originals")) == before
    assert len(project.campaigns()) == 1

    read, read_files = [], stage.read_files
    monkeypatch.setattr(
        stage, "read_files", lambda files, *more: read.extend(files) or read_files(files, *more)
    )
    quick = {"target": "ucs_mpa", "families": "linear", "repeats": 2}
    assert (project.train("cores.csv", **quick).rows, len(read)) == (60, 1)
    # Other rows under the same name add to the table, and the study takes only the file named.
    lab.cores(48, seed=2).to_csv("cores.csv", index=False)
    assert (project.train("cores.csv", **quick).rows, len(project.table("ucs_mpa"))) == (48, 108)


def test_a_revised_file_keeps_its_place_and_its_say_in_the_column_names(project, send):
    sheet = "Round,Advance(m),Charge(kg) 1,4.5,410 2,4.4,240 3,4.6,395"
    send("sheet.csv", sheet)
    send("fix.csv", "Round,Charge(t) 2,0.42")
    assert send("sheet.csv", f"{sheet} 4,4.5,400").notes == []
    rows = project.table("lab")
    assert list(rows)[:3] == ["Round", "Advance(m)", "Charge(kg)"]
    assert rows["Charge(kg)"].tolist() == [410, 420, 395, 400]


def test_a_revision_says_how_many_rows_it_drops(send):
    send("week.csv", "Round,Charge(kg) 1,410 2,420 3,395 4,400")
    (note,) = send("week.csv", "Round,Charge(kg) 2,420 3,395 4,400 5,390").notes
    assert note.startswith("week.csv leaves out 1 of the earlier file's records")
