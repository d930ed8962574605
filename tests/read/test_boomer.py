import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.read.files import read_files
from rockcore.read.formats.logs import COLLAR
from tests.read.rig_files import BOOMER_HEADER, BOOMER_ROWS, boomer, read_one, refusal


def samples_of(content):
    return read_one(content)[0]["samples"].drop(columns=schema.LINE)


def test_fields_and_units():
    records, _ = read_one(boomer())
    hole, sample = records["holes"].iloc[0], records["samples"].iloc[1]
    names = ["round", "hole", "hole_type", "boom", "rig", "source"]
    assert hole[names].tolist() == ["559.5", "12", "4", "2", "8999", "log"]
    assert hole[["chainage_m", *COLLAR]].tolist() == [559.5, -2.15, 3.4, 0]
    assert hole["started"] == pd.Timestamp("2024-03-18 07:41:05")
    columns = ["depth_m", "penetration_rate_m_min", "percussion_pressure_bar"]
    assert sample[columns].tolist() == pytest.approx([0.2, 1.7, 155])
    assert sample["time"] == pd.Timestamp("2024-03-18 07:41:12")
    assert sample["log_id"] == hole["log_id"]


@pytest.mark.parametrize(
    "content",
    [
        boomer([row.replace("\t", ";") for row in BOOMER_ROWS], BOOMER_HEADER.replace("\t", ";")),
        boomer([row.replace("\t", ",") for row in BOOMER_ROWS], BOOMER_HEADER.replace("\t", ",")),
        boomer([row.replace("\t", "  ") for row in BOOMER_ROWS], BOOMER_HEADER.replace("\t", " ")),
        boomer(header="HD [mm]\tPR (dm/min)\tHP [bar]\tFP [bar]\tTime [hh:mm:ss]"),
        boomer(header="hd\tpr\thp\tfp\ttime"),
        boomer(["cm\tm/min\tbar\tbar\t", "10\t1,5\t150\t40\t7:41:08\t", "",
                "20\t1,7\t155\t41\t7:41:12"], "HD\tPR\tHP\tFP\tTime"),
        boomer(["100\t15\t150\t40\t00:00:03", "200\t17\t155\t41\t00:00:07"]),
        boomer(started="18.03.2024 07:41:05"),
        boomer(started="3/18/2024 7:41:05 AM"),
        boomer().replace(b"number\n12", b"number: 12").replace(b"Boom\n", b"BOOM = "),
        b"[GENERAL DATA]\n" + boomer().replace(b"HD mm", b"\n[MWD DATA]\nHD mm"),
        boomer().replace(b"\n", b"\r"),
        boomer().rstrip(),
    ],
)  # fmt: skip
def test_other_spellings_give_the_same_samples(content):
    pd.testing.assert_frame_equal(samples_of(content), samples_of(boomer()))


@pytest.mark.parametrize("first", ["23:59:59", "00:00:01"])
def test_a_hole_drilled_over_midnight(first):
    rows = [f"100\t15\t150\t40\t{first}", "200\t17\t155\t41\t00:00:04"]
    times = samples_of(boomer(rows, started="2024/03/18 23:59:57"))["time"]
    assert times[1] == pd.Timestamp("2024-03-19 00:00:04")
    assert times.is_monotonic_increasing


def test_the_round_is_a_field_or_the_section_or_the_folder():
    files = [
        ("R7/a.txt", b"Round\n31\nSite\nNorth\n" + boomer()),
        ("R7/b.txt", boomer(section="555000")),
        ("logs/R7/c.txt", boomer(section="")),
    ]
    holes = read_files(files).records["holes"]
    assert holes["round"].tolist() == ["31", "555", "R7"]
    assert holes["site"].tolist() == ["North", "", ""]


def test_logs_one_after_another_stay_apart():
    records, _ = read_one(boomer() + boomer().replace(b"number\n12", b"number\n13"))
    assert records["samples"]["hole"].tolist() == ["12", "12", "13", "13"]
    assert "rejected" not in records


def test_a_header_repeated_within_a_table_leaves_one_log():
    repeated = boomer([BOOMER_ROWS[0], BOOMER_HEADER, BOOMER_ROWS[1]])
    pd.testing.assert_frame_equal(samples_of(repeated), samples_of(boomer()))


def test_a_bad_row_is_rejected_but_a_cut_file_is_refused():
    records, _ = read_one(boomer([BOOMER_ROWS[0], "150\t1", BOOMER_ROWS[1]]))
    assert records["rejected"][[schema.LINE, "text"]].to_numpy().tolist() == [[19, "150\t1"]]
    for cut in (3, 5, 12):
        assert "cut short at line 19" in refusal(boomer()[:-cut])
    assert "no samples" in refusal(boomer([]))
    assert "cut short" in refusal(boomer()[:150])


def test_a_table_that_only_shares_the_headers_is_not_taken_for_a_log():
    reading = read_files([("lab.csv", b"HD,PR,UCS\n1,2,3\n4,5,6\n")])
    assert reading.plain["lab.csv"]["UCS"].tolist() == [3, 6]
