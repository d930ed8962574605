import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.drilling.columns import FEED, POSITION, RATE, VARIANCES
from rockcore.drilling.tables import dataset_columns, place_columns
from rockcore.tables.built_in import TABLES, BuiltIn
from tests.drilling.examples import log, table, values

LINE = {"collar_x_m": 10.0, "collar_y_m": 20.0, "collar_z_m": 5.0}
LINE |= {"toe_x_m": 13.0, "toe_y_m": 24.0, "toe_z_m": 5.0}


def blast(round="1", site="north", **columns):
    return {"site": site, "round": round, **columns}


def hole(hole="1", source="table", **columns):
    return blast(hole=hole, source=source, **columns)


def core(hole="1", depth_m=1.0, ucs_mpa=80.0, **columns):
    return blast(hole=hole, depth_m=depth_m, ucs_mpa=ucs_mpa, **columns)


def reasons(**files):
    listed = table("unmatched", **files)
    return list(zip(listed["kind"], listed["reason"], strict=True))


@pytest.mark.parametrize("name", TABLES)
def test_any_one_kind_of_record_or_none_is_enough(name):
    files = {"samples": [log()], "holes": [[hole()]], "rounds": [[blast()]], "cores": [[core()]]}
    loaded = []
    assert BuiltIn(lambda kind: loaded.append(kind) or pd.DataFrame()).read(name).empty
    assert ("samples" in loaded) == (name not in ("cores", "holes", *schema.GROUND))
    for kind in files:
        built = table(name, **{kind: files[kind]})
        assert tuple(built.columns[-4:]) == schema.PROVENANCE
        assert built[schema.ROW_ID].dtype == np.uint64
        assert built[schema.ROW_ID].is_unique


@pytest.mark.parametrize("name", TABLES)
def test_the_order_of_landing_changes_nothing(name):
    files = {
        "samples": [log(each, round) for round in ("10", "9") for each in ("2", "1")],
        "holes": [[hole(source="plan", **LINE)], [hole("3", explosives_kg=2.0)]],
        "rounds": [[blast("10", overbreak_m3=3.0)], [blast("9", chainage_m=50.0)], [blast("4")]],
        "cores": [[core(round="9")], [core("7")]],
    }
    backwards = {kind: given[::-1] for kind, given in files.items()}
    assert_frame_equal(values(table(name, **files)), values(table(name, **backwards)))


def test_an_unknown_table_is_refused():
    with pytest.raises(BadInput, match="Did you mean 'rounds'"):
        table("round")


def test_what_lands_twice_counts_once():
    once = {"samples": [log()], "rounds": [[blast(explosives_kg=50.0)]], "cores": [[core()]]}
    twice = {kind: given * 2 for kind, given in once.items()}
    twice["samples"].insert(0, log().assign(site=""))
    for name in ("samples", "rounds", "cores", "df"):
        assert_frame_equal(values(table(name, **twice)), values(table(name, **once)))


def test_row_ids_outlast_later_landings():
    later = {"samples": [log("0", "0"), log()], "rounds": [[blast("001", explosives_kg=5.0)]]}
    for name in ("samples", "df", "sdf", "ddf", "rounds"):
        before = table(name, samples=[log()])[schema.ROW_ID]
        assert before.isin(table(name, **later)[schema.ROW_ID]).all()


def test_a_later_record_updates_column_by_column():
    first = blast(explosives_kg=50.0, planned_volume_m3=100.0, excavated_volume_m3=104.0)
    [row] = table("rounds", rounds=[[first], [blast(excavated_volume_m3=109.0)]]).itertuples()
    assert (row.explosives_kg, row.overbreak_m3) == (50, 9)


def test_two_blasts_under_one_round_are_both_kept_and_neither_joined():
    both = [blast(explosives_kg=50.0), blast(explosives_kg=20.0)]
    files = {"samples": [log()], "rounds": [both, both[::-1], both[1:]]}
    rounds = table("rounds", **files)
    assert sorted(rounds["explosives_kg"].dropna()) == [20, 50]
    assert rounds[schema.ROW_ID].is_unique
    assert "explosives_kg" not in table("sdf", **files)
    assert [kind for kind, why in reasons(**files) if "several blast" in why] == [
        "round", "round", "log",
    ]  # fmt: skip


def test_a_corrected_list_of_blasts_updates_only_the_blast_that_changed():
    first, *others = (blast(explosives_kg=kg, area_m2=kg, advance_m=kg / 9) for kg in (50, 20, 30))
    lists = [[first, *others], [*others, first | {"explosives_kg": 55}]]
    assert table("rounds", rounds=lists)["explosives_kg"].tolist() == [55, 20, 30]


def test_two_rows_that_complete_each_other_are_one_blast():
    rounds = table("rounds", rounds=[[blast(explosives_kg=50.0), blast(area_m2=98.0)]])
    assert rounds[["explosives_kg", "area_m2"]].to_numpy().tolist() == [[50, 98]]


@pytest.mark.parametrize(("logged", "typed"), [("12", "12.0"), ("R012", " r12 "), ("7", "007")])
def test_ids_match_however_they_are_typed(logged, typed):
    sdf = table("sdf", samples=[log(round=logged)], rounds=[[blast(typed, "NORTH", area_m2=9.0)]])
    assert sdf[["site", "round", "area_m2"]].to_numpy().tolist() == [["north", logged, 9]]


def test_different_numbers_stay_different():
    ids = ["1.05", "1.5", "10", "100", "1", "0"]
    assert len(table("rounds", rounds=[[blast(each)] for each in ids])) == len(ids)


def test_holes_of_one_id_are_not_merged_across_rounds_or_sites():
    places = [("north", "1"), ("north", "2"), ("south", "1")]
    sdf = table(
        "sdf",
        samples=[log("1", round, site) for site, round in places],
        rounds=[[blast(r, s, explosives_kg=float(n)) for n, (s, r) in enumerate(places)]],
    )
    assert sdf["explosives_kg"].tolist() == [0, 1, 2]


def test_a_record_with_no_site_joins_only_where_one_site_has_its_round():
    files = {
        "samples": [log(), log(round="2"), log(site="south")],
        "rounds": [[blast("1", "", area_m2=1.0), blast("2", "", area_m2=2.0)]],
    }
    assert table("sdf", **files)["area_m2"].fillna(0).tolist() == [0, 2, 0]
    assert ("round", "it names no site, and several have this round") in reasons(**files)


def test_logs_with_no_site_take_their_record_but_never_join_other_logs():
    record = [[blast(area_m2=1.0)]]
    assert table("sdf", samples=[log(site="")], rounds=record)["site"].tolist() == ["north"]
    assert table("sdf", samples=[log(site=""), log()], rounds=record)["site"].tolist() == [
        "",
        "north",
    ]


def test_a_round_known_by_its_section_joins_the_record_at_that_chainage():
    sdf = table(
        "sdf",
        samples=[log(round="555.5")],
        holes=[[hole(source="log", round="555.5", chainage_m=555.5)]],
        rounds=[[blast("41", chainage_m=555.5, explosives_kg=60.0)]],
    )
    assert sdf[["round", "explosives_kg"]].to_numpy().tolist() == [["41", 60]]


def test_a_holes_charge_is_never_mixed_with_its_rounds():
    files = {
        "samples": [log("1"), log("2"), log("3")],
        "holes": [[hole("1", explosives_kg=2.0), hole("2", round="", explosives_kg=3.0)]],
    }
    sdf = table("sdf", **files, rounds=[[blast(explosives_kg=60.0)]])
    assert sdf["explosives_kg"].fillna(0).tolist() == [2, 3, 0]
    assert sdf["round_explosives_kg"].tolist() == [60] * 3
    assert table("rounds", **files)["explosives_kg"].tolist() == [5]


def test_two_records_of_one_hole_are_both_kept_and_neither_joined():
    files = {"holes": [[hole(explosives_kg=2.0), hole(explosives_kg=3.0)]], "samples": [log()]}
    assert [kind for kind, why in reasons(**files) if "several records" in why] == ["hole"] * 2
    assert table("holes", **files)["explosives_kg"].dropna().tolist() == [2, 3]
    assert "explosives_kg" not in table("sdf", **files)


def test_samples_lie_along_the_hole_as_drilled_not_as_planned():
    plan = hole(source="plan", hole_type="Cut", **dict.fromkeys(LINE, 1.0))
    samples = table(
        "samples",
        samples=[log()],
        holes=[[hole(source="as_drilled", **LINE)], [plan]],
        rounds=[[blast(chainage_m=250.0)]],
    )
    at_one_metre = samples.set_index("depth_m").loc[1.0]
    assert at_one_metre[list(POSITION)].tolist() == pytest.approx([10.6, 20.8, 5])
    assert (at_one_metre["hole_type"], at_one_metre["chainage_m"]) == ("Cut", 250)
    assert place_columns("df", samples) == [*schema.HOLE_KEY, "depth_m", "chainage_m", *POSITION]


def test_cores_take_their_interval_or_the_nearest_hole():
    samples = log()
    beside = {"x_m": 10.6, "y_m": 20.8}
    cores = [
        core(depth_m=0.8, depth_to_m=1.0),
        core("C1", ucs_mpa=120.0, z_m=5.5, **beside),
        core("C2", z_m=9.0, **beside),
        core("C3", site="south", z_m=5.5, **beside),
    ]
    files = {"samples": [samples], "holes": [[hole(**LINE)]], "cores": [cores]}
    paired = table("cores", **files)
    rate = samples.set_index("depth_m")[RATE]
    assert paired[RATE][:2].tolist() == pytest.approx([rate[0.7:1.1].mean(), rate[0.9:1.1].mean()])
    assert paired["samples"].fillna(0).tolist() == [5, 3, 0, 0]
    assert paired["log_distance_m"][:2].tolist() == pytest.approx([0, 0.5])
    assert table("df", **files)["ucs_mpa"].dropna().tolist() == [80, 80, 100, 100, 100]
    assert table("sdf", **files)["ucs_mpa"].tolist() == [100]
    assert reasons(**files) == [("core", "no sound sample within 2 m")] * 2


def test_specimens_are_lost_neither_to_each_other_nor_to_another_lab():
    twins = [core(ucs_mpa=80.0), core(ucs_mpa=90.0)]
    assert len(table("cores", cores=[twins[:1], twins[1:]])) == 2
    assert len(table("cores", cores=[[each | {"specimen": "A"} for each in twins]])) == 2
    unplaced = [[{"specimen": "1", "ucs_mpa": each}] for each in (80.0, 90.0)]
    assert len(table("cores", cores=unplaced)) == 2
    corrected = table("cores", cores=[[each | {"specimen": "A"}] for each in twins])
    assert corrected["ucs_mpa"].tolist() == [90]


def test_datasets_are_made_of_sound_samples_of_holes_that_have_five():
    samples = log()
    samples.loc[3, FEED], samples.loc[7, FEED] = -1, np.nan
    files = {"samples": [samples, log("2", rows=4)]}
    df, sdf = table("df", **files), table("sdf", **files)
    assert len(table("samples", **files)) == 15
    assert df["depth_m"].tolist() == samples["depth_m"].drop(3).tolist()
    assert df[FEED][6] == pytest.approx(samples[FEED][[6, 8]].mean())
    expected = df[dataset_columns("df")].agg(["min", "max", "mean"]).T.to_numpy().ravel()
    assert sdf[dataset_columns("sdf")].to_numpy()[0] == pytest.approx(expected)
    assert [len(dataset_columns(name)) for name in ("df", "sdf", "ddf")] == [8, 24, 28]
    assert ("log", "fewer than 5 sound samples") in reasons(**files)
    # No window of the moving variance reaches over the flagged sample.
    runs = [samples[RATE][:3], samples[RATE][4:]]
    moving = pd.concat([each.rolling(3, min_periods=2, center=True).var() for each in runs])
    assert df[VARIANCES[RATE]].tolist() == pytest.approx(moving.tolist())


@pytest.mark.parametrize("order", [1, -1])
def test_a_channel_may_be_empty_in_one_file_and_filled_in_the_next(order):
    logs = [log("1", **{FEED: np.nan}, holdback_bar=np.nan), log("2", holdback_bar=2.0)]
    sdf = table("sdf", samples=logs[::order])[[f"{FEED}_mean", "mwd_holdback_bar_mean"]]
    np.testing.assert_allclose(sdf, [[np.nan, np.nan], [logs[1][FEED].mean(), 2]])


def test_a_log_sampled_by_time_is_averaged_by_length():
    rate = np.repeat([0.6, 3.0], [50, 10])
    samples = log(rows=60, **{RATE: rate}, depth_m=1 + np.cumsum(rate / 60), time=pd.NaT)
    mean = table("sdf", samples=[samples.assign(**{RATE: rate + np.arange(60) % 2 / 1000})])
    assert mean[f"{RATE}_mean"][0] == pytest.approx((0.6 + 3.0) / 2, rel=0.03)


def test_rounds_have_the_statistics_of_their_logs():
    logs = [log("1", rig="A"), log("2", rig="A", first_m=0.1)]
    [row] = table("rounds", samples=logs, rounds=[[blast(area_m2=9.0)]]).to_dict("records")
    rate = pd.concat([logs[0][RATE], logs[1][RATE][1:]])
    for statistic in ("mean", "median", "std", "skew", "kurt"):
        assert row[f"{RATE}_{statistic}"] == pytest.approx(rate.agg(statistic))
    assert (row["holes"], row["samples"], row["rig"], row["area_m2"]) == (2, 21, "A", 9)
    assert row["flagged_share"] == pytest.approx(1 / 22)


def test_a_flat_table_of_logs_may_bring_its_own_target_and_channels():
    files = {"samples": [log(ucs_mpa=np.arange(11.0), explosives_kg=0.7, holdback_bar=2.0)]}
    df, sdf = table("df", **files), table("sdf", **files)
    assert df["ucs_mpa"].tolist() == list(range(11))
    assert sdf[["ucs_mpa", "explosives_kg", "mwd_holdback_bar_mean"]].to_numpy().tolist() == [
        [5, 0.7, 2]
    ]


def test_building_tables_imports_nothing_slow():
    script = (
        "import sys, rockcore.drilling.tables, rockcore.drilling.indices, rockcore.columns.roles,"
        "rockcore.drilling.quality; print({'sklearn', 'scipy', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
