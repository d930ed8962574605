"""The four formats of site-investigation rigs."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.read.formats.logs import COLLAR
from tests.read.rig_files import bor, diggs, guh, read_one, refusal, sgf, zipped

CASES = Path(__file__).parents[1] / "cases/formats"


def test_bor_units_events_and_holdback():
    records, report = read_one(bor())
    samples = records["samples"]
    assert samples["depth_m"].tolist() == pytest.approx([0.3048, 2.1 * 0.3048], rel=1e-12)
    assert samples["penetration_rate_m_min"].tolist() == pytest.approx([0.5, 1.5])
    assert samples["holdback_bar"].tolist() == [5, 7]
    assert samples["percussion_pressure_bar"].isna().all()
    assert samples["event"].fillna("").tolist() == ["", "rod change"]
    assert samples["time"][1] == pd.Timestamp("2024-07-18 14:31")
    assert records["holes"]["rod_length_m"][0] == pytest.approx(1.524)
    assert report.rows == {"samples": 2, "holes": 1, "rejected": 1}


@pytest.mark.parametrize("content", [bor(cut=-4), bor(cut=40), bor()[:-30]])
def test_a_cut_bor_is_refused(content):
    assert "cut short" in refusal(content)


def test_guh_depth_is_positive_down_and_the_shaft_is_not_the_bit():
    samples = read_one(guh())[0]["samples"]
    assert samples["depth_m"].tolist() == [0, 0.03]
    columns = ["penetration_rate_m_min", "flush_flow_l_min", "rotation_shaft_rpm"]
    assert samples.loc[1, columns].tolist() == pytest.approx([0.05, 4, 511])
    assert samples["rotation_speed_rpm"].isna().all()
    assert samples.loc[0, ["site", "hole"]].tolist() == ["quay", "B-7"]


@pytest.mark.parametrize(
    ("day", "expected", "noted"),
    [
        ("03.11.2023", "2023-11-03", 1),
        ("13.11.2023", "2023-11-13", 0),
        ("11.13.2023", "2023-11-13", 0),
    ],
)
def test_guh_dates(day, expected, noted):
    records, report = read_one(guh(day))
    assert records["holes"]["started"][0] == pd.Timestamp(f"{expected} 12:30:56")
    assert len(report.notes) == noted


@pytest.mark.parametrize("end", [30, 100, -8])
def test_a_cut_guh_is_refused(end):
    assert "cut short" in refusal(guh()[:end])


def test_diggs_follows_indices_references_and_null_values():
    records, _ = read_one(diggs())
    samples = records["samples"]
    assert samples["hole"].tolist() == ["B", "B"]
    np.testing.assert_allclose(samples["penetration_rate_m_min"], [1, np.nan])
    assert samples["event"].fillna("").tolist() == ["", "rod change"]
    assert records["holes"].loc[0, list(COLLAR)].tolist() == [7, 50, 3]


@pytest.mark.parametrize("bad", ["0.5,x,0", "9999,60,0"])
def test_diggs_times_stay_with_their_rows_when_one_is_rejected(bad):
    records, _ = read_one(diggs(f"{bad}\n1.0,30,0"))
    assert records["samples"]["time"].tolist() == [pd.Timestamp("2024-01-02 10:00:09")]
    assert records["rejected"][[schema.LINE, "text"]].to_numpy().tolist() == [[2, bad]]


def test_diggs_with_too_few_times_is_refused():
    assert "1 times for 2 rows" in refusal(diggs(times="2024-01-02T10:00:00"))


def test_sgf_codes_vary_by_row():
    records, _ = read_one(sgf())
    samples = records["samples"]
    columns = ["thrust_kn", "penetration_rate_m_min", "torque_n_m", "percussion_pressure_bar"]
    assert samples.loc[0, columns].tolist() == pytest.approx([2.5, 0.6, 200, 120])
    np.testing.assert_equal(samples["sgf_aq"].to_numpy(), [np.nan, 1, np.nan])
    assert samples["event"].fillna("").tolist() == ["", "", "stop"]
    hole = records["holes"].iloc[0]
    assert hole[["collar_x_m", "collar_y_m"]].tolist() == [150, 6500]
    assert hole["started"] == pd.Timestamp("2023-07-27 15:01:41")


def samples_of(path):
    return read_one((CASES / path).read_bytes())[0]["samples"]


def test_diggs_codes_may_be_in_the_code_space():
    log, control = (samples_of(f"diggs-codes/{name}.xml") for name in ("log", "control"))
    pd.testing.assert_frame_equal(log, control)
    assert log["feed_pressure_bar"].tolist() == [40, 42, 41]


@pytest.mark.parametrize(
    ("code", "unit", "column", "value"),
    [
        ("hammering_pressure", "MPa", "percussion_pressure_bar", 600),
        ("crowd_downward_thrust", "daN", "thrust_kn", 0.6),
        ("torque", "kN.m", "torque_n_m", 60_000),
        ("torque", "%", "torque_pct", 60),
    ],
)
def test_diggs_hammer_thrust_and_torque(code, unit, column, value):
    content = diggs().replace(b"penetration_rate", code.encode()).replace(b"m/h", unit.encode())
    assert read_one(content)[0]["samples"][column][0] == pytest.approx(value)


@pytest.mark.filterwarnings("error")
def test_a_bor_of_an_impossible_version_is_refused():
    archive = zipfile.ZipFile(io.BytesIO(bor()))
    members = {name: archive.read(name) for name in archive.namelist()}
    members["data.nc"] = b"CDF\x80" + members["data.nc"][4:]
    assert "damaged" in refusal(zipped(members))


def test_bor_thrust_and_torque():
    samples = read_one(bor(more=[("TPAF", "daN", [1, 2, 3]), ("TQAT", "kN.m", [1, 2, 3])]))[0]
    assert samples["samples"].loc[0, ["thrust_kn", "torque_n_m"]].tolist() == [0.01, 1000]


def test_sgf_may_have_old_mac_line_ends():
    assert read_one(sgf().replace(b"\n", b"\r"))[1].rows == {"samples": 3, "holes": 1}


def test_sgf_clock_times_date_the_samples():
    samples = samples_of("sgf-clock/t7.tot")
    assert samples["time"].tolist() == [pd.Timestamp(f"2024-05-06 09:15:0{s}.25") for s in range(5)]


@pytest.mark.parametrize(
    "clocks",
    [("23:59:59", "0:00:01"), ("235959", "000001"), ("20240506235959", "20240507000001000")],
)
def test_sgf_clocks_pass_midnight(clocks):
    text = "$\nHD=20240506,HI=2350,HM=24\n#\nD=1,AK={}\nD=2,AK={}\n".format(*clocks)
    times = read_one(text.encode())[0]["samples"]["time"]
    assert times.astype(str).tolist() == ["2024-05-06 23:59:59", "2024-05-07 00:00:01"]


@pytest.mark.parametrize("method", [25, 26, 43])
def test_sgf_rate_follows_from_the_drilling_time(method):
    text = f"$\nHM={method}\n#\nD=0.2,C=10,ZZ=on\nD=0.4,C=40,ZZ=1\nD=0.6,C=0,ZZ=1\n"
    rates = read_one(text.encode())[0]["samples"]["penetration_rate_m_min"]
    np.testing.assert_allclose(rates, [1.2, 0.3, np.nan])


@pytest.mark.parametrize(
    ("method", "comments", "event"),
    [(71, "K=80,K=72", "top of rock"), (25, "K=43,K=94", "top of rock, stop"), (71, "K=43", "")],
)
def test_sgf_keeps_the_drillers_top_of_rock(method, comments, event):
    samples = read_one(sgf(method=method).replace(b"AQ=1", comments.encode()))[0]["samples"]
    assert samples["event"].fillna("")[1] == event


def test_sgf_soundings_stay_apart_and_a_cone_test_is_not_a_drill_log():
    records, report = read_one(sgf() + sgf("cone", method=7) + sgf("24B"))
    assert records["holes"]["hole"].tolist() == ["23A", "24B"]
    assert report.rows == {"samples": 6, "holes": 2, "rejected": 3}
    assert "HM=7" in refusal(sgf(method=7))


@pytest.mark.parametrize("end", [b"HM=71", b"D=0.075,A=3,B", b"D=0.050,B=", b"D=0.050,B=2"])
def test_a_cut_sgf_is_refused(end):
    assert "cut short" in refusal(sgf()[: sgf().index(end) + len(end)])
