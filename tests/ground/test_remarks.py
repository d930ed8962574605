"""What an AGS file says in words and codes: invalid tests, planes, grids and rocks."""

from pathlib import Path

import pandas as pd
import pytest

from rockcore import read_table
from rockcore.ground.descriptions import rock_type
from rockcore.ground.tables import direction_of, reads_low
from tests.read.test_ags import groups

CASES = Path(__file__).parents[1] / "cases/ground"


def test_a_point_load_that_a_remark_calls_invalid_is_not_paired():
    assert read_table(CASES / "invalid_remark.ags")["is50_mpa"].tolist() == [2.4]


@pytest.mark.parametrize(
    ("remark", "is_invalid"),
    [
        ("INVALID", True),
        ("Not a valid failure", True),
        ("Non-valid break", True),
        ("Test rejected", True),
        ("Valid", False),
        ("Not invalid", False),
        ("Void in the specimen", False),
    ],
)
def test_remarks_on_point_loads_and_cores(remark, is_invalid):
    records = groups(
        "GROUP|RPLT", "HEADING|LOCA_ID|SPEC_DPTH|RPLT_PLSI|RPLT_DEV", f"DATA|B|1|2|{remark}",
        "GROUP|RUCS", "HEADING|LOCA_ID|SPEC_DPTH|RUCS_UCS|RUCS_REM",
        "DATA|B|1|50|", f"DATA|B|2|5|{remark}",
    )  # fmt: skip
    assert ("flag" in records["point_loads"].dropna(axis=1)) == is_invalid
    assert records["cores"]["ucs_mpa"].tolist() == ([50] if is_invalid else [50, 5])
    assert ("rejected" in records) == is_invalid


def test_an_index_that_is_not_corrected_for_size_is_listed():
    assert read_table(CASES / "only_is.ags").attrs["notes"][-1].count("not corrected for size") == 3
    assert read_table(CASES / "only_is.ags", "rejected")["line"].tolist() == [17, 18, 19]


def test_loads_across_and_along_the_planes_are_kept_apart():
    assert read_table(CASES / "planes.ags")["is50_mpa"].tolist() == [3]
    directions = read_table(CASES / "planes.ags", "point_loads")["direction"]
    assert directions.nunique() == 4
    assert reads_low(directions).tolist() == [False, True, False, True]
    assert not reads_low(pd.Series(["diametral", "along planes"])).any()


@pytest.mark.parametrize(
    ("written", "direction"),
    [
        ("L+A", "axial along planes"),
        ("AL", "axial along planes"),
        ("Axial, parallel to foliation", "axial along planes"),
        ("Axial (parallel to core axis)", "axial"),
        ("D/P", "diametral across planes"),
    ],
)
def test_a_direction_in_codes_or_words_keeps_its_meaning_when_read_again(written, direction):
    assert direction_of(written) == direction_of(direction) == direction


def test_a_local_grid_places_a_core_but_is_not_mixed_with_the_national_one():
    place = read_table(CASES / "local_grid.ags").loc[0, ["x_m", "y_m", "z_m"]]
    assert place.tolist() == pytest.approx([565.2, 421.1, 101.4])
    cores = groups(
        "GROUP|LOCA", "HEADING|LOCA_ID|LOCA_NATE|LOCA_NATN|LOCA_LOCX|LOCA_LOCY",
        "DATA|A|312000|678000|10|20", "DATA|B|||15|25",
        "GROUP|RUCS", "HEADING|LOCA_ID|SPEC_DPTH|RUCS_UCS", "DATA|A|1|50", "DATA|B|1|60",
    )["cores"]  # fmt: skip
    assert cores["x_m"].fillna(-1).tolist() == [312_000, -1]


@pytest.mark.parametrize(
    ("description", "rock"),
    [
        ("MUDSTONES and SILTSTONES with sandstone bands", "mudstone"),
        ("Grey mudstones with SANDSTONE bands", "mudstone"),
        ("Sandstone bands in grey shale", "shale"),
        ("COAL MEASURES: grey SILTSTONE", "siltstone"),
        ("Black COAL", "coal"),
        ("Conglomeratic SANDSTONE clasts gravel sized of shale", "sandstone"),
        ("VOID (old coal workings)", None),
        ("NO RECOVERY (possible sandstone)", None),
        ("Old coal workings", None),
        ("Cavity in limestone", None),
        ("No recovery. Driller reports broken ground with coal", None),
        ("MADE GROUND of sandstone cobbles", None),
    ],
)
def test_the_main_rock_of_a_description(description, rock):
    assert rock_type(description) == rock
