"""What release 0.2.0 merged stays as it was, and today's files carry on from it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.store.catalog import EVERYTHING, Catalog

TABLES = ("cores", "holes", "rounds", "lab", "grades", "strata", "unmatched")


@pytest.fixture(autouse=True)
def released(project):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "store-1-records.zip", ".")


def assert_as_released(project, tables):
    for table in tables:
        before, now = pd.read_parquet(f"{table}.parquet"), project.table(table)
        pd.testing.assert_frame_equal(now.set_axis(before.columns, axis=1), before, obj=table)


def charges(project):
    return project.table("rounds").groupby("round")["explosives_kg"].sum().to_dict()


def test_rows_and_their_ids_are_as_they_were_whatever_else_lands(project, send):
    found = Catalog(project.store).fingerprint((*schema.RECORDS, "lab"), EVERYTHING)
    assert found == Path("fingerprint").read_text()
    assert_as_released(project, TABLES)
    send("new.csv", "round,explosives_kg 20,1", "rounds")
    project.withdraw("new")
    assert_as_released(project, TABLES)
    project.restore("rounds-gone")
    assert (charges(project)["3"], charges(project)["9"]) == (999, 99)
    project.withdraw("lab-cores-week1")  # its copy stands in for it
    assert len(project.table("lab")) == 180


def test_an_old_running_sheet_is_revised_without_undoing_an_old_correction(project, send, cases):
    before, ids = charges(project), set(project.table("rounds")["_row_id"])
    sheet = (cases / "running-sheet/blasts.csv").read_text() + "4,2026-01-04,400"
    assert send("blasts.csv", sheet, "rounds", campaign="rounds-blasts").replaced == {"rounds": 3}
    assert charges(project) == before | {"2": 420, "4": 400}
    assert ids < set(project.table("rounds")["_row_id"])
    assert len(pd.read_parquet(Path(project.store.url, "tables/rounds"))) > len(ids)


def test_a_plain_table_whose_name_is_now_built_in_still_takes_files(project, cases):
    project.ingest(cases / "namesakes/feb/cores.csv", table="strata")
    assert len(project.table("strata")) == len(project.table("strata_table")) == 60


def test_files_that_are_read_again_gain_the_new_tables_and_keep_their_corrections(project, send):
    cores = project.table("cores")
    logged = cores[cores["_file"] == "contact.ags"].iloc[:1]
    send(
        "retest.csv",
        logged.filter([*schema.HOLE_KEY, "depth_m", "specimen"]).assign(ucs_mpa=99),
        "cores",
        replace=True,
    )
    before = {table: project.table(table) for table in ("cores", "rounds", "lab")}
    assert 99 in before["cores"]["ucs_mpa"].tolist() and len(before["cores"]) == len(cores)
    assert project.table("point_loads").empty
    project.reread()
    assert len(project.table("point_loads")) > 0
    for table, value in (("cores", "ucs_mpa"), ("rounds", "explosives_kg"), ("lab", "ucs_mpa")):
        values = (
            each.set_index("_row_id")[value] for each in (before[table], project.table(table))
        )
        kept, now = values
        assert now[kept.index].tolist() == kept.tolist()
        assert len(now) == len(kept) + (table == "cores")  # the twin that was dropped unsaid
    assert project.reread() == []
