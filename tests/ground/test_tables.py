from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.ground.descriptions import rock_type
from rockcore.ground.strata import Strata
from rockcore.read.files import read_files
from rockcore.read.mapping import Mapping, Rule
from rockcore.tables.built_in import BuiltIn

CASES = Path(__file__).parents[1] / "cases/ground"


def tables(files):
    """The built-in tables of named files. A CSV file goes to the table that it is named after."""
    mapping = Mapping(files={f"{kind}*.csv": Rule(kind) for kind in schema.RECORDS})
    reading = read_files(list(files.items()), mapping=mapping)
    assert [file.refused for file in reading.files if file.refused] == []
    records = {
        kind: rows.assign(**{schema.CAMPAIGN: "site"}) for kind, rows in reading.records.items()
    }
    return BuiltIn(lambda kind: records.get(kind, pd.DataFrame())).read


def case(name):
    return tables({name: (CASES / name).read_bytes()})


def test_a_core_takes_no_point_load_from_across_a_contact():
    (core,) = case("contact.ags")("cores").to_dict("records")
    assert (core["rock_type"], core["is50_mpa"]) == ("dolerite", 7.0)


def test_a_file_with_no_ucs_gives_its_point_loads():
    read = case("only_is50.ags")
    assert read("point_loads")["rock_type"].tolist() == ["mudstone", "mudstone", "dolerite"]
    assert read("cores").empty


@pytest.mark.parametrize(
    "name",
    ["repeated-heading/units.ags", "repeated-heading/remarks.ags", "bare-quotes/with-ucs.ags"],
)
def test_repeated_column_names_and_bare_quotes_lose_nothing(name):
    cores = case(name)("cores")[["site", "rock_type", "ucs_mpa"]]
    assert cores.values.tolist() == [["P1", "granite", 41.5], ["P1", "granite", 52.5]]


def test_a_file_of_strata_alone_is_read():
    strata = case("bare-quotes/no-ucs.ags")("strata")
    assert strata[["site", "rock_type"]].values.tolist() == [["P1", "granite"]]


def test_spreadsheets_fill_the_same_tables_and_directions_are_never_mixed():
    read = tables(
        {
            "cores.csv": b"Borehole,Depth (m),UCS (MPa)\nBH1,5,60\nBH1,8,70\nBH1,12,9\n",
            "point_loads.csv": b"hole,depth (m),Is50 (kPa),direction\nBH-01,4.5,3000,A\n"
            b"BH-01,5.5,5000,Axial\nBH-01,5.2,1000,D\nBH-01,8.1,1500,diametral\nBH-01,8.1,1500,D\n",
            "strata.csv": b"hole,top (m),base (m),description,stratum\n"
            b"bh 1,0,10,Strong SANDSTONE,Upper\nbh 1,10,20,Weak mudstone,Lower\n",
            "core_runs.csv": b"hole,top (m),base (m),RQD (%),fracture index\nBH1,9.5,11,40,12\n",
        }
    )
    columns = ["is50_mpa", "direction", "is50_axial_mpa", "is50_diametral_mpa", "stratum"]
    assert read("cores")[columns].astype(object).fillna(0).values.tolist() == [
        [4, "axial", 4, 1, "Upper"],
        [1.5, "diametral", 0, 1.5, "Upper"],
        [0, 0, 0, 0, "Lower"],
    ]
    assert len(read("point_loads")) == 5
    run = read("core_runs")[["rqd_pct", "fracture_index", "rock_type"]]
    assert run.values.tolist() == [[40, 12, "mudstone"]]


def test_a_hole_without_a_site_joins_neither_of_two_sites():
    cores = tables(
        {
            "cores.csv": b"hole,depth (m),ucs_mpa\nB1,5,60\nB2,5,60\n",
            "point_loads.csv": b"site,hole,depth (m),is50_mpa\nN,B1,5,1\nS,B1,5,9\nS,B2,5,3\n",
        }
    )("cores")
    assert cores["is50_mpa"].fillna(0).tolist() == [0, 3]


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("WHITE CHALK", "chalk"),
        ("COMPOSITE SAMPLE of grey SANDSTONE", "sandstone"),
        ("CALCITE veined METABASALT", "metabasalt"),
        ("Dark mudstone laminae in SILTSTONE", "siltstone"),
        ("Brown sandstone", "sandstone"),
        ("Sandy GRAVEL of sandstone", None),
        ("NO RECOVERY", None),
    ],
)
def test_rock_types(description, expected):
    assert rock_type(description) == expected


@pytest.mark.parametrize("seed", range(5))
def test_neighbours_and_strata_agree_with_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    contacts = np.sort(rng.choice(100, 12, replace=False)) / 10
    kept = rng.permutation(11)[:8]  # in any order, and with gaps
    top, base = contacts[kept], contacts[kept + 1]
    strata, (depths, others) = Strata(top, base), rng.integers(0, 100, (2, 60)) / 10 + 0.05
    found = zip(
        depths, strata.containing(depths), strata.neighbours(depths, others, 1), strict=True
    )
    for depth, stratum, near in found:
        assert stratum == next(iter(np.flatnonzero((top <= depth) & (depth < base))), -1)
        assert set(near) == {
            at
            for at, other in enumerate(others)
            if abs(other - depth) < 1.001
            and not any(min(depth, other) < each < max(depth, other) for each in [*top, *base])
        }


def test_a_contact_belongs_to_the_stratum_below_but_the_end_of_a_hole_to_the_last():
    strata = Strata(np.array([0.0, 10, 4]), np.array([10.0, 20, 5]))
    depths = np.array([0, 4.5, 5, 10, 20, 20.1, np.nan])
    assert strata.containing(depths).tolist() == [0, 2, 0, 1, 1, -1, -1]


def test_real_cores_have_the_median_of_the_axial_tests_of_their_stratum(shared_data):
    path = shared_data / "ags/forth-south-2010.ags"
    read = tables({path.name: path.read_bytes()})
    cores, loads, strata = read("cores"), read("point_loads"), read("strata")
    assert (len(cores), len(loads)) == (43, 628)
    for core in cores.dropna(subset="rock_type").itertuples():
        around = strata.query("hole == @core.hole and top_m <= @core.depth_m < base_m").iloc[0]
        inside = loads["depth_m"].between(around["top_m"], around["base_m"], inclusive="left")
        own = loads[inside & (loads["hole"] == core.hole)]
        near = own[(own["direction"] == "axial") & ((own["depth_m"] - core.depth_m).abs() < 1.001)]
        assert core.is50_axial_mpa == pytest.approx(near["is50_mpa"].median(), nan_ok=True)


@pytest.mark.parametrize("sound", ["", "OK", "valid ", "No"])
def test_a_spreadsheets_flags_part_sound_point_loads_from_invalid_ones(sound):
    loads = f"hole,depth_m,is50_mpa,flag\nA,1,2,{sound}\nA,1.2,0.1,broke along a joint\n"
    read = tables(
        {"cores.csv": b"hole,depth_m,ucs_mpa\nA,1,40\n", "point_loads.csv": loads.encode()}
    )
    assert read("cores")["is50_mpa"].tolist() == [2]
