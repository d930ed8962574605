import pandas as pd
import pytest

from rockcore import schema
from rockcore.read.files import read_files
from tests.read.rig_files import ags3, ags4, read_one, refusal


def test_a_core_has_its_own_results_and_those_measured_near_it():
    (core,) = read_one(ags4())[0]["cores"].to_dict("records")
    assert (core["site"], core["hole"], core["rock_type"]) == ("P1", "BH1", "sandstone")
    assert core["ucs_mpa"] == pytest.approx(52)
    assert core["is50_mpa"] == 2  # of 1, 2 and 6; the others are too far, or in another hole
    assert (core["water_content_pct"], core["bulk_density_g_cm3"]) == (1.5, 2.65)
    assert (core["x_m"], core["y_m"], core["z_m"]) == (100, 200, 20)


def test_version_3_with_continued_lines_and_an_inclined_hole():
    core = read_one(ags3())[0]["cores"].iloc[0]
    columns = ["ucs_mpa", "bulk_density_g_cm3", "x_m", "y_m", "z_m"]
    assert core[columns].tolist() == pytest.approx([81.5, 2.9, 100 + 75**0.5, 200, 25])
    assert core["rock_type"] == "dolerite"


def test_censored_values_are_never_numbers():
    records, report = read_one(ags4("DATA|BH1|15|>250000|1|", "DATA|BH1|16|9000|<0.1|"))
    assert records["cores"]["depth_m"].tolist() == [10, 16]
    assert pd.isna(records["cores"]["water_content_pct"][1])
    assert "RUCS_UCS is '>250000'" in records["rejected"]["reason"][0]
    assert "Line 32: RUCS_MC is '<0.1'" in report.notes[0]
    censored_load = ags4().replace(b'"11.0","6"', b'"11.0","<6"')
    assert read_one(censored_load)[0]["cores"]["is50_mpa"][0] == 1.5


def test_line_breaks_repeated_headings_and_short_rows():
    records, _ = read_one(
        ags4(
            "DATA|BH1|12|1000||split\r\nat 60°",
            "DATA|BH1|13",
            "HEADING|LOCA_ID|SPEC_DPTH|RUCS_UCS|RUCS_UCS",
            "UNIT||m|MPa|MPa",
            "DATA|BH1|14|7|7",
            "DATA|BH1|15|7|8",
        )
    )
    assert records["cores"]["ucs_mpa"].tolist() == pytest.approx([52, 1, 7])
    assert records["cores"][schema.LINE].tolist() == [30, 31, 36]
    assert records["rejected"][schema.LINE].tolist() == [33, 37]


def test_a_stray_quote_does_not_swallow_the_next_specimen():
    content = ags4('DATA|BH1|12|1000||core of 4"', "DATA|BH1|13|2000||")
    records, report = read_one(content)
    assert 13 in records["cores"]["depth_m"].tolist()
    assert sum(report.rows.values()) == 3


@pytest.mark.parametrize("cut", [3, 5, 8, 14])
def test_a_cut_file_is_refused(cut):
    assert "cut short at line 30" in refusal(ags4()[:-cut])


def test_a_file_may_end_without_a_line_break():
    assert len(read_one(ags4().rstrip())[0]["cores"]) == 1


def test_investigations_keep_their_holes_apart():
    cores = read_files([("a", ags4()), ("b", ags4(project="P2"))]).records["cores"]
    assert len(cores.groupby(list(schema.HOLE_KEY))) == 2


@pytest.mark.parametrize(
    ("name", "count", "mean", "point_loads"),
    [
        ("forth-south-2008", 144, 54.238, "1,455"),
        ("forth-south-2009", 50, 41.658, "985"),
        ("forth-south-2010", 43, 48.265, "628"),
        ("forth-north-2009", 64, 58.102, "548"),
        ("woolwich", 35, 2.792, "84"),
        ("causeway-20-0183", 6, 18.007, "13"),
    ],
)
def test_real_files(shared_data, name, count, mean, point_loads):
    records, report = read_one((shared_data / "ags" / f"{name}.ags").read_bytes())
    cores = records["cores"]
    assert len(cores) == count
    assert cores["ucs_mpa"].mean() == pytest.approx(mean, abs=0.001)
    assert report.notes[-1].endswith(f"Point-load results: {point_loads}.")
    assert cores["bulk_density_g_cm3"].dropna().between(1.5, 3.3).all()


def test_real_pairing_agrees_with_the_benchmark_table(shared_data):
    files = [(path.name, path.read_bytes()) for path in shared_data.glob("ags/forth-*.ags")]
    cores = read_files(files).records["cores"]
    expected = pd.read_csv(shared_data / "benchmark/forth.csv")
    assert len(cores.groupby(["site", "hole"])) == expected["group"].nunique()
    # That table goes by the top of the sample, which is the specimen's depth only in the south.
    south = cores[cores[schema.FILE].str.contains("south")]
    paired = south.merge(expected, on=["depth_m", "ucs_mpa"], suffixes=("", "_expected"))
    assert len(paired) == len(south) == 237
    for column in ("is50_mpa", "water_content_pct", "bulk_density_g_cm3"):
        given = paired.dropna(subset=f"{column}_expected")
        assert given[column].tolist() == pytest.approx(given[f"{column}_expected"].tolist())


def test_a_stray_byte_that_hides_every_group_gives_a_reason():
    assert "no AGS group" in refusal(b'"**PROJ\x8d"\n')
