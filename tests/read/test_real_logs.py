"""The public sample logs give the values worked out for them in their own units."""

import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.read.files import read_files
from rockcore.read.formats.logs import COLLAR, FEED, RATE, THRUST, TOE
from tests.read.rig_files import read_one

FT, PSI = 0.3048, 0.0689476
SIMBA_LOG = "MWPCC_0042_PR01_TH_P20H1_260303_0304.xml"


@pytest.fixture
def real(shared_data):
    return lambda name: read_one((shared_data / "mwd" / name).read_bytes())


@pytest.mark.parametrize(
    ("name", "hole", "rows", "depths", "means", "rod_changes"),
    [
        (SIMBA_LOG, "1", 120, (0.024, 2.457), {RATE: (1.1262, 1), FEED: (37.8530, 1)}, 0),
        ("59650240611100849D.bor", "TEST HOLE 1", 54, (0, 1.83 * FT),
         {RATE: (2.0264, FT), FEED: (269.2721, PSI)}, 0),
        ("50000240718143044D.bor", "BH2", 1203, (7.71, 20),
         {RATE: (14.5302, 1 / 60), FEED: (53.2964, 1)}, 7),
        ("50001180101070101D.bor", "SP1", 976, (0, 15),
         {RATE: (110.5127, 1 / 60), FEED: (71.5683, 1)}, 8),
        ("orginal_3_11_B-2.guh", "B-2", 523, (0, 5.58),
         {RATE: (4.6979, 0.01), FEED: (37.1453, 1)}, 0),
        ("BHID_BS-06.guh", "BS-06", 3070, (0.91, 14.68),
         {RATE: (2.8912, 0.01), FEED: (19.0098, 1)}, 0),
        ("BHID_B-2.guh", "B-2", 255, (0, 0), {RATE: (0, 0.01), FEED: (93.4706, 1)}, 0),
        ("diggs_mwd_59650240611100849D.xml", "TEST HOLE 1", 54, (0, 1.83 * FT),
         {RATE: (2.0264, FT)}, 0),
        ("mwd_diggs_B-2.xml", "B-2", 523, (0, 5.58), {RATE: (4.6979, 0.01)}, 0),
        ("srs-test-1.jb3", "4", 664, (0.025, 16.6),
         {THRUST: (9.9350, 1), RATE: (124.2648, 0.06)}, 0),
        ("srs-test-2.jbt", "23AW42", 445, (0.025, 11.125),
         {THRUST: (3.8248, 1), RATE: (15.4825, 0.06)}, 0),
        ("srs-test-4.jb2", "23AW141", 221, (0.025, 5.525),
         {THRUST: (3.7551, 1), RATE: (119.5928, 0.06)}, 0),
    ],
)  # fmt: skip
def test_logs(real, name, hole, rows, depths, means, rod_changes):
    records, report = real(name)
    samples = records["samples"]
    assert report.rows == {"samples": rows, "holes": 1}
    assert set(samples["hole"]) == {hole}
    assert samples["depth_m"].iloc[[0, -1]].tolist() == pytest.approx(depths, abs=0.001)
    for channel, (mean, factor) in means.items():
        assert samples[channel].mean() / factor == pytest.approx(mean, abs=0.001)
    assert (samples["event"] == "rod change").sum() == rod_changes


def test_simba_log(real):
    records, report = real(SIMBA_LOG)
    samples = records["samples"]
    pressures = [f"{name}_pressure_bar" for name in ("percussion", "damper", "rotation", "flush")]
    expected = [139.4691, 95.4663, 56.6895, 6.0231]
    assert samples[pressures].mean().tolist() == pytest.approx(expected, abs=0.001)
    assert samples["depth_m"][samples[RATE] == 0].tolist() == [0.024, 0.211, 0.386, 0.794, 1.874]
    ends = samples["time"].iloc[[0, -1]].astype("str").tolist()
    assert ends == ["2026-03-03 02:56:15", "2026-03-03 03:02:18"]
    assert report.notes == []


def test_simba_report(real):
    records, report = real("DQPCC_0042_PR01_TH_P20_260303_2113.xml")
    holes = records["holes"]
    assert (len(holes), (holes["status"] == "Fail").sum(), report.notes) == (25, 6, [])
    assert holes["length_m"].sum() == pytest.approx(533.127, abs=0.001)
    (hole,) = holes.merge(real(SIMBA_LOG)[0]["holes"][list(schema.HOLE_KEY)]).to_dict("records")
    expected = [377017.843, 6958928.844, 270.777, 377019.384, 6958927.761, 269.200]
    assert [hole[name] for name in COLLAR + TOE] == pytest.approx(expected, abs=0.001)


def test_plan(real):
    holes = real("S5_346_514_first4.xml")[0]["holes"]
    assert holes["source"].tolist() == ["plan"] * 4
    expected = [478449.240, 6772629.650, 358.700, 352.840]
    assert holes.loc[0, [*COLLAR, "toe_z_m"]].tolist() == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(
    ("original", "converted"),
    [
        ("59650240611100849D.bor", "diggs_mwd_59650240611100849D.xml"),
        ("orginal_3_11_B-2.guh", "mwd_diggs_B-2.xml"),
    ],
)
def test_a_log_agrees_with_its_makers_conversion_to_diggs(real, original, converted):
    columns = ["depth_m", *schema.CHANNELS]
    ours, theirs = (real(name)[0]["samples"][columns] for name in (original, converted))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-5)


def test_a_table_by_round_is_plain(shared_data):
    content = (shared_data / "mwd" / "hansen_rounds_first5.csv").read_bytes()
    table = read_files([("rounds.csv", content)]).plain["rounds.csv"]
    assert table.drop(columns=[schema.FILE, schema.LINE]).shape == (5, 55)
    assert table["PenetrNormMean"].mean() == pytest.approx(-2.5132, abs=0.001)
