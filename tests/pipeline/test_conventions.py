"""A table keeps its types, units and order of day and month, as files land one at a time."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

from rockcore.common.errors import BadInput
from rockcore.pipeline.ingest import run
from rockcore.pipeline.ingest.request import IngestRequest
from rockcore.pipeline.runner import LocalRunner
from rockcore.read.files import read_files
from rockcore.read.mapping import Mapping
from rockcore.store.catalog import Catalog
from rockcore.tables import stored
from rockcore.web.service import create_service

TESTS = Path(__file__).parents[1]
MAY = TESTS / "cases/dates/early-month"
either_table = pytest.mark.parametrize("table", ["rounds", "blasts"])


def write(first_round, dates, folder="."):
    path = Path(folder, f"from-{first_round}.csv")
    lines = [f"{at},{date},{300 + at}" for at, date in enumerate(dates, first_round)]
    path.write_text("\n".join(["round,date,explosives_kg", *lines]))
    return path


def days(project, table):
    return project.table(table)["date"].dt.strftime("%y%m%d").fillna("").tolist()


def test_one_row_is_read_as_the_earlier_dates_show(project):
    for name in ("march", "today"):
        project.ingest(TESTS / f"cases/dates/one-row/{name}.csv", table="rounds")
    assert days(project, "rounds")[-2:] == ["250331", "250401"]


@either_table
@pytest.mark.parametrize(
    "files",
    [
        [["3/30/24", "3/31/24"], ["4/1/24"], ["13/04/2024"], ["4/2/24"]],
        [["24-03-30", "24-03-31"], ["24-04-01"], ["24-04-13"], ["24-04-02"]],
        [["30.03.2024", "31.03.2024"], ["01.04.2024"], ["13-abr-2024"], ["45384"]],
    ],
)
def test_a_file_follows_its_table_unless_it_shows_its_own_order(project, table, files):
    for at, dates in enumerate(files):
        project.ingest(write(10 * at + 1, dates), table=table)
    assert days(project, table) == ["240330", "240331", "240401", "240413", "240402"]


@either_table
def test_a_file_that_nothing_settles_waits_for_its_senders_word(project, table):
    project.ingest(write(1, ["2024-01-15"]), table=table)
    with pytest.raises(BadInput, match=r"line 2.*'03/04/2024'.*date=dd/mm/yyyy"):
        project.ingest(write(2, ["03/04/2024"]), table=table)
    assert days(project, table) == ["240115"]
    (copy,) = Catalog(project.store).waiting
    order = {"date": "mm/dd/yyyy"}
    project.ingest(project.store.where(copy), campaign="from-2", table=table, units=order)
    project.ingest(write(3, ["03/05/2024"]), table=table)
    assert days(project, table) == ["240115", "240304", "240305"]
    assert not Catalog(project.store).waiting


@either_table
def test_a_later_file_shows_the_order_of_one_that_is_sent_with_it(project, table):
    project.ingest([write(1, ["04/01/2024"]), write(2, ["04/13/2024"])], table=table)
    assert sorted(days(project, table)) == ["240401", "240413"]


def test_the_inbox_reads_a_file_by_the_table_that_it_fits(project):
    project.ingest(write(1, ["03/31/2024"]), table="blasts")
    (folder := Path(project.store.where("inbox/daily"))).mkdir(parents=True)
    write(2, ["04/01/2024"], folder)
    with LocalRunner(1) as runner:
        campaigns = run.list_and_read(
            runner, project.store, IngestRequest([str(folder)], unattended=True)
        )
        run.ingest(runner, project.store, campaigns)
    assert days(project, "blasts") == ["240331", "240401"]


def test_an_uploads_preview_reads_its_dates_as_its_table_will(project):
    for table in ("rounds", "blasts"):
        project.ingest(write(1, ["03/31/2024"]), campaign=table, table=table)
    client = TestClient(create_service(project.store))
    sent = {"files": ("today.csv", write(2, ["04/01/2024"]).read_bytes())}
    upload = client.post("/upload", files=sent).url.path
    for page in (upload, f"{upload}?table=rounds"):
        assert "2024-04-01" in client.get(page).text


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_file_changes_the_type_or_unit_of_the_rows_before_it(project):
    for at, text in enumerate(
        [
            "Id,When,Wear,UCS (MPa)\n1,30/03/2024,1.5,80\n2,31/03/2024,2.5,90",
            "Id,When,Wear,UCS (kPa)\n3,tbc,3.o,70000",
            "Id,When,Wear,UCS (MPa)\n4,,,",
            "Id,When,Wear,UCS (MPa)\n5,01/04/2024,4,broken",
        ]
    ):
        Path(f"{at}.csv").write_text(text)
        project.ingest(f"{at}.csv", table="lab")
    rows = project.table("lab")
    assert rows["When"].dt.day.fillna(0).tolist() == [30, 31, 0, 0, 1]
    np.testing.assert_array_equal(rows["Wear"], [1.5, 2.5, np.nan, np.nan, 4])
    np.testing.assert_allclose(rows["UCS (MPa)"], [80, 90, 70, np.nan, np.nan])


def test_every_way_to_predict_reads_dates_as_the_table_does(project):
    project.train(
        MAY / "history.csv", target="overbreak", name="overbreak", families="linear", repeats=3
    )
    for name in ("may-1-to-3", "may-4-to-16"):
        project.ingest(MAY / f"{name}.csv", table="overbreak")
    assert project.predict("overbreak", MAY / "next.csv")["note"][0].startswith(
        "last record: round 136,"
    )

    Path("new.csv").write_text(text := "Date,RQD\n03.05.2024,60\n")
    client, url = TestClient(create_service(project.store)), "/models/overbreak/predict"
    for answer in (
        project.predict("overbreak", "new.csv")["note"][0],
        project.predict("overbreak", pd.read_csv(io.StringIO(text)))["note"][0],
        client.post(url, content=text).text,
        client.post(url, json=[{"Date": "03.05.2024", "RQD": 60}]).text,
        client.post("/studies/overbreak/predict", files={"files": ("new.csv", text)}).text,
    ):
        assert "last record: round 122," in answer

    Path("new.csv").write_text(f"{text}31.02.2024,60\n")
    with pytest.raises(BadInput, match=r"new.csv, line 3, column 'Date': '31.02.2024' is not a"):
        project.predict("overbreak", "new.csv")


@pytest.mark.filterwarnings("ignore:Version 1 is no longer")
def test_dates_that_an_earlier_release_turned_to_text_are_dates_again(project):
    shutil.unpack_archive(TESTS / "fixtures/store-2-text-dates.zip", ".")
    expected = pd.date_range("2024-01-02", "2024-05-16").tolist()
    assert project.table("overbreak")["Date"].tolist() == expected
    for version in (1, 2):  # the second was trained on the text
        note = project.predict("overbreak", MAY / "next.csv", version=version)["note"][0]
        assert note in ("last record: round 136, 1 back", "last record: Date 2024-05-16, 1 back")

    Path("june.csv").write_text("Round,Date,RQD,Overbreak (m3)\n137,01.06.2024,60,17\n")
    project.ingest("june.csv", table="overbreak")
    project.reread()
    assert project.table("overbreak")["Date"].tolist() == [*expected, pd.Timestamp("2024-06-01")]


def test_a_mappings_heading_reaches_records_and_logs_and_keeps_their_holes_apart():
    mapping = Mapping.parse("rockcore.toml", b'heading = "North"')
    blasts = b"round,Drive,explosives_kg\n1,,300\n1,South,310\n"
    rounds = read_files([("blasts.csv", blasts)], "rounds", mapping).records["rounds"]
    assert rounds["Drive"].tolist() == ["North", "South"]

    lines = [
        f"{heading},1,{hole},{depth / 10},{40 + depth + len(heading)}"
        for heading in ("", "South")
        for hole in "AB"
        for depth in range(1, 13)
    ]
    log = "\n".join(["heading,round,hole,depth_m,feed_pressure_bar", *lines]).encode()
    holes = read_files([("log.csv", log)], "samples", mapping).records["holes"]
    assert holes["heading"].tolist() == ["North", "North", "South", "South"]


@pytest.mark.parametrize("table", ["rounds", "blasts"])
def test_a_landing_reads_its_table_once(project, tmp_path, monkeypatch, table):
    def land(day):
        path = tmp_path / f"day-{day}.csv"
        path.write_text(f"round,date,explosives_kg\n{day},2025-01-0{day},{300 + day}\n")
        project.ingest(path, table=table)

    land(1)
    read, read_by_layout = [], stored.read_by_layout

    def counting(catalog, wanted, *scope):
        read.extend(part.table for part in wanted)
        return read_by_layout(catalog, wanted, *scope)

    monkeypatch.setattr(stored, "read_by_layout", counting)
    land(2)
    assert read == [table]


def write_chainages(first_round, chainages):
    path = Path(f"from-{first_round}.csv")
    lines = [f"{at},{cell},{300 + at}" for at, cell in enumerate(chainages, first_round)]
    path.write_text("\n".join(["round,chainage_m,explosives_kg", *lines]))
    return path


@either_table
@pytest.mark.parametrize(
    ("first", "later", "metres"),
    [
        (["0+990", "1+005"], "1+20", [990, 1005, 1020]),
        (["9+85", "9+95"], "10+5", [985, 995, 1005]),
        (["Ch 990", "CH1005.5"], "Ch. 1020", [990, 1005.5, 1020]),
    ],
)
def test_a_short_file_has_its_tables_chainages(project, table, first, later, metres):
    project.ingest(write_chainages(1, first), table=table)
    project.ingest(write_chainages(3, [later]), table=table)
    assert project.table(table)["chainage_m"].tolist() == metres


def test_a_file_has_the_chainages_of_those_sent_with_it(project):
    files = [write_chainages(1, ["1+20"]), write_chainages(2, ["1+105"])]
    project.ingest(files, campaign="week", table="rounds")
    assert project.table("rounds")["chainage_m"].tolist() == [1020, 1105]


def test_a_chainage_to_predict_is_read_as_its_tables_were(project):
    history = write_chainages(1, [f"{at // 1000}+{at % 1000:03}" for at in range(860, 1020, 4)])
    settings = {"inputs": ["chainage_m"], "order": "none", "families": ["linear"], "repeats": 2}
    project.train(history, target="explosives_kg", name="charge", **settings)
    for rows in (write_chainages(41, ["1+20"]), pd.DataFrame({"chainage_m": ["1+20"]})):
        assert project.predict("charge", rows, version=1)["predicted"][0] == pytest.approx(
            341, abs=2
        )
