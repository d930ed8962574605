import pytest

from rockcore.common import schema
from rockcore.read.files import read_files
from tests.read.rig_files import ags3, ags4, quoted, read_one, refusal


def groups(*lines):
    """The records of an AGS4 file of project P1, whose cells are given between bars."""
    return read_one(quoted("GROUP|PROJ", "HEADING|PROJ_ID", "DATA|P1", *lines).encode())[0]


def test_a_core_has_its_own_results_and_the_properties_measured_near_it():
    records, _ = read_one(ags4())
    (core,) = records["cores"].to_dict("records")
    assert (core["site"], core["hole"], core["ucs_mpa"]) == ("P1", "BH1", 52)
    assert (core["water_content_pct"], core["bulk_density_g_cm3"]) == (1.5, 2.65)
    assert (core["x_m"], core["y_m"], core["z_m"]) == (100, 200, 20)
    assert records["point_loads"]["is50_mpa"].tolist() == [1, 2, 6, 9, 9]
    assert records["strata"][["top_m", "base_m", "rock_type"]].values.tolist() == [
        [0, 20, "sandstone"]
    ]


def test_modulus_tensile_strength_and_velocity_but_none_from_across_a_contact():
    cores = groups(
        "GROUP|GEOL", "HEADING|LOCA_ID|GEOL_TOP|GEOL_BASE", "DATA|B|0|10", "DATA|B|10|20",
        "GROUP|RUCS", "HEADING|LOCA_ID|SPEC_DPTH|RUCS_UCS|RUCS_E|RUCS_ETAN", "UNIT||m|MPa|MPa|GPa",
        "DATA|B|9.8|20|4500|", "DATA|B|10.1|150||70",
        "GROUP|LDYN", "HEADING|LOCA_ID|SPEC_DPTH|LDYN_PWAV", "UNIT||m|km/s", "DATA|B|10.2|5.9",
        "GROUP|RTEN", "HEADING|LOCA_ID|SPEC_DPTH|RTEN_TENS", "DATA|B|9.9|2.1",
    )["cores"]  # fmt: skip
    measured = cores[["young_modulus_gpa", "vp_m_s", "tensile_strength_mpa"]].fillna(0)
    assert measured.values.tolist() == [[4.5, 0, 2.1], [70, 5900, 0]]


def test_point_loads_have_a_direction_and_the_files_own_mark_of_an_invalid_failure():
    loads = groups(
        "GROUP|ABBR", "HEADING|ABBR_HDNG|ABBR_CODE|ABBR_DESC", "DATA|RPLT_PLTF|X|Invalid failure",
        "GROUP|RPLT", "HEADING|LOCA_ID|SPEC_DPTH|RPLT_PLSI|RPLT_PLTF",
        "DATA|B|1|1|A+P", "DATA|B|1|2|D+L+X", "DATA|B|1|3|L+I", "DATA|B|1|4|U",
    )["point_loads"][["direction", "flag"]].fillna("")  # fmt: skip
    assert loads["direction"].tolist() == ["axial", "diametral", "lump", ""]
    assert loads["flag"].tolist() == ["", "invalid failure", "", ""]


def test_a_run_has_the_fracture_index_of_its_counted_zones_and_its_broken_share():
    records = groups(
        "GROUP|CORE", "HEADING|LOCA_ID|CORE_TOP|CORE_BASE|CORE_PREC|CORE_SREC|CORE_RQD",
        "DATA|B|10|12|95|80|55", "DATA|B|12|13|100||", "DATA|B|15|14|100||",
        "GROUP|FRAC", "HEADING|LOCA_ID|FRAC_FROM|FRAC_TO|FRAC_FI",
        "DATA|B|9|11|4", "DATA|B|11|11.5|10", "DATA|B|11.5|11.8|NI", "DATA|B|11.8|12|>25",
    )  # fmt: skip
    columns = ["recovery_pct", "solid_recovery_pct", "rqd_pct", "fracture_index", "non_intact_pct"]
    runs = records["core_runs"][columns]
    assert runs.iloc[0].tolist() == [95, 80, 55, 6, 25]
    assert runs.iloc[1].count() == 1
    assert "above its top" in records["rejected"]["reason"][0]


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        (["0|30|90|-30"], [20 * 0.75**0.5, 0, 110]),
        (["0|30|0|0"], [0, 20, 100]),
        (["10|30|90|30", "0|10||90"], [10 * 0.75**0.5, 0, 85]),
        (["0|30|45|"], [0, 0, 80]),
    ],
    ids=["rising", "level", "two sections", "no inclination"],
)
def test_inclination_is_downward_from_horizontal_for_each_section(sections, expected):
    core = groups(
        "GROUP|LOCA", "HEADING|LOCA_ID|LOCA_NATE|LOCA_NATN|LOCA_GL", "DATA|B|0|0|100",
        "GROUP|HORN", "HEADING|LOCA_ID|HORN_TOP|HORN_BASE|HORN_ORNT|HORN_INCL",
        *(f"DATA|B|{section}" for section in sections),
        "GROUP|RUCS", "HEADING|LOCA_ID|SPEC_DPTH|RUCS_UCS", "DATA|B|20|50",
    )["cores"].iloc[0]  # fmt: skip
    assert core[["x_m", "y_m", "z_m"]].tolist() == pytest.approx(expected, abs=1e-9)


def test_version_3_with_continued_lines_and_an_inclined_hole():
    core = read_one(ags3())[0]["cores"].iloc[0]
    columns = ["ucs_mpa", "bulk_density_g_cm3", "x_m", "y_m", "z_m"]
    assert core[columns].tolist() == pytest.approx([81.5, 2.9, 100 + 75**0.5, 200, 25])
    assert core["rock_type"] == "dolerite"


def test_censored_values_are_never_numbers():
    rows = ("DATA|BH1|15|>250000|1|", "DATA|BH1|16|9000|<0.1|", "DATA|BH1|17|broke|1|")
    records, report = read_one(ags4(*rows))
    cores = records["cores"].select_dtypes("number").fillna(0)
    assert cores["ucs_mpa"].tolist() == [52, 0, 9]
    assert cores["more than: ucs_mpa"].tolist() == [0, 250, 0]
    assert cores["water_content_pct"].tolist() == [1.5, 1, 0]
    assert "RUCS_UCS is 'broke'" in records["rejected"]["reason"][0]
    assert "Line 32: RUCS_MC is '<0.1'" in report.notes[0]
    loads = read_one(ags4().replace(b'"11.0","6"', b'"11.0","<6"'))[0]["point_loads"]
    assert loads[["is50_mpa", "less than: is50_mpa"]].fillna(0).values.tolist()[2] == [0, 6]


def test_a_filler_or_an_impossible_result_is_set_aside_with_its_line():
    content = ags4("DATA|BH1|15|9000|-999|").replace(b'"11.0","6"', b'"11.0","999"')
    records, report = read_one(content)
    assert records["point_loads"]["is50_mpa"].tolist() == [1, 2, 9, 9]
    assert records["rejected"]["reason"].tolist() == ["RPLT_PLSI is '999', expected 0 to 40 MPa"]
    assert records["cores"]["water_content_pct"].count() == 1
    assert report.notes[0].startswith("Line 31: RUCS_MC is '-999'")


def test_line_breaks_repeated_column_names_and_short_rows():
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
    assert read_one(content)[0]["cores"]["depth_m"].tolist() == [10, 12, 13]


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
        ("forth-south-2008", 144, 54.238, 1455),
        ("forth-south-2009", 50, 41.658, 985),
        ("forth-south-2010", 43, 48.265, 628),
        ("forth-north-2009", 64, 58.102, 548),
        ("woolwich", 35, 2.792, 84),
        ("causeway-20-0183", 6, 18.007, 13),
    ],
)
def test_real_files(shared_data, name, count, mean, point_loads):
    records, report = read_one((shared_data / "ags" / f"{name}.ags").read_bytes())
    cores = records["cores"]
    assert len(cores) == count
    assert cores["ucs_mpa"].mean() == pytest.approx(mean, abs=0.001)
    assert report.rows["point_loads"] == point_loads
    assert records["point_loads"]["direction"].notna().all()
    assert records["core_runs"]["rqd_pct"].dropna().between(0, 100).all()
    assert cores["young_modulus_gpa"].dropna().between(0.01, 100).all()
    assert cores["bulk_density_g_cm3"].dropna().between(1.5, 3.3).all()


def test_a_stray_byte_that_hides_every_group_gives_a_reason():
    assert "no AGS group" in refusal(b'"**PROJ\x8d"\n')
