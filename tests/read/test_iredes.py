import zlib

import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.read.files import read_files
from rockcore.read.formats.logs import COLLAR, TOE
from tests.read.rig_files import (
    PARAMETERS,
    iredes,
    iredes_hole,
    iredes_log,
    iredes_report,
    read_one,
    refusal,
)

PLAN = iredes(
    "DRPPlan",
    "<IR:PlanId>R1</IR:PlanId><IR:Project>Inbox(Site)</IR:Project>"
    f"<DrillPlan>{iredes_hole()}\n{iredes_hole('U3', start=('x', 0, 0))}</DrillPlan>",
)


def test_order_and_units_come_from_the_file():
    parameters = (
        ("FP", "FeedPressure", "MPa"),
        ("PR", "PenetrRate", "dm/min"),
        ("LT", "LengthTag", "mm"),
        ("OT", "OilTemp", "C"),
    )
    records, _ = read_one(iredes_log(["4 15 100 61"], parameters))
    row = records["samples"].iloc[0]
    columns = ["depth_m", "penetration_rate_m_min", "feed_pressure_bar", "oil_temp_c"]
    assert row[columns].tolist() == pytest.approx([0.1, 1.5, 40, 61])
    assert row["time"] == pd.Timestamp("2025-05-06 08:00")


def test_a_unit_that_does_not_convert_refuses_the_file():
    parameters = (*PARAMETERS[:3], ("FP", "FeedPressure", "kg"))
    assert "FeedPressure is in 'kg'" in refusal(iredes_log(parameters=parameters))


def test_unreadable_rows_are_rejected_by_line_and_the_counts_add_up():
    rows = ["0.1 1 2 3", "0.2 1 2", "0.3 fast 2 3", "NaN 1 2 3", "0.5 1 inf 3", "0,6 NaN 2 3", ""]
    records, report = read_one(iredes_log(rows))
    assert records["samples"]["depth_m"].tolist() == [0.1, 0.6]
    assert records["samples"][schema.LINE].tolist() == [5, 10]
    assert records["rejected"][schema.LINE].tolist() == [6, 7, 8, 9, 11]
    assert "'fast'" in records["rejected"]["reason"][1]
    assert report.rows == {"samples": 2, "holes": 1, "rejected": 5}


def test_log_report_and_plan_name_the_same_hole():
    files = [("a", iredes_log()), ("b", iredes_report()), ("c", PLAN)]
    holes = read_files(files).records["holes"]
    assert sorted(holes["source"]) == ["as_drilled", "log", "plan"]
    assert holes[list(schema.HOLE_KEY)].drop_duplicates().to_numpy().tolist() == [["", "R1", "U2"]]


def test_a_report_is_in_site_coordinates_and_a_failed_hole_is_as_long_as_was_drilled():
    hole = read_one(iredes_report())[0]["holes"].iloc[0]
    assert hole[list(COLLAR + TOE)].tolist() == [301, 5000, 20, 301, 4996, 23]
    assert (hole["status"], hole["length_m"]) == ("Fail", 0.6)
    assert pd.isna(hole["bit_diameter_mm"])
    assert read_one(iredes_report("<Hstatus>Fail</Hstatus>"))[0]["holes"]["length_m"].isna().all()


def test_a_garbled_hole_is_rejected_and_the_rest_of_the_plan_is_read():
    records, report = read_one(PLAN)
    assert records["holes"]["length_m"].tolist() == [5]
    assert report.rows == {"holes": 1, "rejected": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_not_expanded(tmp_path, encoding):
    (tmp_path / "other.txt").write_text("expanded")
    for value in ('"expanded"', f'SYSTEM "{(tmp_path / "other.txt").as_uri()}"'):
        text = iredes_log(hole="&id;").decode().replace("UTF-8", encoding)
        text = text.replace("?>", f"?><!DOCTYPE DRMWD [<!ENTITY id {value}>]>")
        assert "DOCTYPE" in refusal(text.encode(encoding))


def test_a_wrong_checksum_is_noted_but_line_endings_do_not_count():
    blank = iredes_log().replace(b"</DRMWD>", b"<IR:ChkSum>0</IR:ChkSum></DRMWD>")
    checksum = zlib.crc32(blank.replace(b"\n", b"\r\n"))
    signed = blank.replace(b"ChkSum>0<", b"ChkSum>%08X<" % checksum)
    assert read_one(signed)[1].notes == []
    assert "checksum" in read_one(signed.replace(b"155", b"156"))[1].notes[0]
