import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rockcore.pipeline.ingest.arrivals import land, list_arrivals
from rockcore.pipeline.ingest.request import Delivery
from rockcore.pipeline.ingest.stage import stage
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.store.tables import Tables


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def ingest(store, *paths, **where):
    return land(store, list_arrivals(store, Delivery(paths=list(map(str, paths)), **where)))


def table(store, name):
    return Tables(Catalog(store)).read(name)


steps = st.one_of(
    st.tuples(st.just("land"), st.sampled_from("AB"), st.sampled_from("xy"), st.integers(1, 3)),
    st.tuples(st.sampled_from(["withdraw", "restore"]), st.sampled_from("AB")),
)


@settings(max_examples=25)
@given(st.lists(steps, max_size=8))
def test_a_table_is_each_current_files_latest_content_once(tmp_path_factory, history):
    folder = tmp_path_factory.mktemp("history")
    store, files, withdrawn = Store(folder / "store"), {}, set()
    for kind, campaign, *more in [("land", "C", "z", 9), *history]:
        if kind == "land":
            name, files[campaign, more[0]] = more
            (folder / f"{name}.csv").write_text(f"value,other\n{more[1]},0.5\n")
            ingest(store, folder / f"{name}.csv", campaign=campaign, table="t")
        elif any(campaign == each for each, _ in files):
            getattr(Catalog(store), kind)(campaign)
            (withdrawn.add if kind == "withdraw" else withdrawn.discard)(campaign)
    expected = {value for (campaign, _), value in files.items() if campaign not in withdrawn}
    assert sorted(table(store, "t")["value"]) == sorted(expected)


def test_the_same_logs_count_once_under_any_name_and_a_second_landing_changes_nothing(
    store, tmp_path
):
    write_campaign(tmp_path / "week", 1, 2, holes_per_round=4)
    ingest(store, tmp_path / "week")
    before, objects = table(store, "samples"), store.stamps("catalog")
    assert ingest(store, tmp_path / "week")[0].fresh == []
    assert store.stamps("catalog") == objects
    ingest(store, shutil.make_archive(tmp_path / "copy", "zip", tmp_path / "week"))
    pd.testing.assert_frame_equal(table(store, "samples"), before)
    assert (len(before), len(table(store, "rounds"))) == (2 * 4 * 12, 2)
    assert len(store.names("tables/samples")) == 2


def test_records_and_logs_join_in_either_order(tmp_path):
    written = write_campaign(tmp_path / "all", 1, 3, holes_per_round=4)
    logs, records = (
        [path for path in written if path.suffix == suffix] for suffix in (".xml", ".csv")
    )
    tables = []
    for number, order in enumerate([(logs, records), (records, logs)]):
        for files in order:
            ingest(store := Store(tmp_path / f"store-{number}"), *files, campaign=files[0].suffix)
        tables.append(table(store, "sdf"))
    pd.testing.assert_frame_equal(*tables)
    assert tables[0]["explosives_kg"].notna().all()


@pytest.mark.parametrize("order", [("empty", "filled"), ("filled", "empty")])
def test_a_channel_may_be_empty_in_one_campaign(store, tmp_path, order):
    for name in order:
        lines = [
            f"{name},{depth / 10},2.{depth},{'' if name == 'empty' else 40 + depth}"
            for depth in range(1, 7)
        ]
        (tmp_path / f"{name}.csv").write_text(
            "\n".join(["hole,depth_m,penetration_rate_m_min,feed_pressure_bar", *lines])
        )
        ingest(store, tmp_path / f"{name}.csv", table="samples")
    assert table(store, "samples").groupby("hole")["feed_pressure_bar"].sum().to_dict() == {
        "empty": 0,
        "filled": 261,
    }


def test_a_refused_file_is_kept_and_never_displaces_its_good_self(store, tmp_path):
    log = next(
        path
        for path in write_campaign(tmp_path / "week", 1, 1, holes_per_round=3)
        if b"DRMWD" in path.read_bytes()
    )
    ingest(store, tmp_path / "week")
    log.write_bytes(cut := log.read_bytes()[:-300])
    (landed,) = ingest(store, tmp_path / "week")
    assert list(landed.refused) == [log.name]
    assert len(table(store, "samples")) == 3 * 12
    assert cut in store.get_many([f"originals/{name}" for name in store.names("originals")])


def test_a_writer_that_dies_before_its_manifest_leaves_nothing_visible(store, tmp_path):
    write_campaign(tmp_path / "week", 1, 1, holes_per_round=3)
    (arrival,) = list_arrivals(store, Delivery(paths=[str(tmp_path / "week")]))
    stage(store, arrival.batches[0])
    assert table(store, "samples").empty
    ingest(store, tmp_path / "week")
    assert len(table(store, "samples")) == 3 * 12


def saved(folder, name, rows):
    (path := folder / name).parent.mkdir(exist_ok=True)
    rows.to_csv(path, index=False)
    return path


def test_a_namesake_from_another_folder_supersedes_only_if_it_is_a_version(store, tmp_path):
    january, february = lab.cores(30), lab.cores(12, seed=1)
    ingest(store, saved(tmp_path, "jan/cores.csv", january), table="t")
    for _ in range(2):
        (landed,) = ingest(store, saved(tmp_path, "feb/cores.csv", february), table="T")
        assert (landed.campaign, len(table(store, "t"))) == ("feb-cores", 42)
    ingest(store, saved(tmp_path, "jan/cores.csv", pd.concat([january, february])), table="t")
    assert ingest(store, tmp_path / "feb/cores.csv", table="t")[0].campaign == "feb-cores"
    ingest(store, saved(tmp_path, "jan/cores.csv", january), table="t")
    for rows in (
        january.assign(**1000 * january.select_dtypes("number")),
        1000 * january[::-2].select_dtypes("number"),
    ):
        (landed,) = ingest(store, saved(tmp_path, f"{len(rows)}/cores.csv", rows), table="t")
        assert (landed.campaign, landed.summary()["replaced"]) == ("cores", {"t": 30})
    ingest(
        store, saved(tmp_path, "mar/cores.csv", lab.cores(6, seed=2)), table="t", campaign="cores"
    )
    assert len(table(store, "t")) == 6 + 12


def test_logs_of_two_rounds_in_folders_of_one_name_are_both_kept(store, tmp_path):
    for number in (1, 2):
        folder = tmp_path / f"round-{number}" / "logs"
        write_campaign(folder, number, 1, holes_per_round=1, log_format="boomer", records=False)
        next(folder.iterdir()).rename(folder / "1.txt")
        ingest(store, folder)
    assert table(store, "samples")["round"].nunique() == 2


def test_a_landing_says_how_a_file_differs_from_its_table(store, tmp_path):
    ingest(store, saved(tmp_path, "a.csv", lab.cores(6)), table="t")
    other = lab.cores(6, seed=1).rename(columns={"ucs_mpa": "Strength", "rock_type": "Lithology"})
    (landed,) = ingest(store, saved(tmp_path, "b.csv", other), table="t")
    assert landed.summary()["notes"] == [
        "Beside table t, b.csv lacks 'ucs_mpa' and adds 'Strength' "
        "and has 'Lithology' for 'rock_type'."
    ]
    assert table(store, "t")["rock_type"].notna().all()


def test_one_workbook_gives_each_sheet_that_a_mapping_picks(store, tmp_path):
    (folder := tmp_path / "lab").mkdir()
    with pd.ExcelWriter(folder / "north.xlsx") as book:
        for seed, sheet in enumerate("NS"):
            lab.cores(6 + 6 * seed, seed).to_excel(book, sheet_name=sheet, index=False)
    shutil.copy(folder / "north.xlsx", folder / "south.xlsx")
    rules = '[files."north*"]\nsheet = "N"\n[files."south*"]\nsheet = "S"\n'
    (folder / "rockcore.toml").write_text(rules)
    ingest(store, folder, table="cores")
    assert len(table(store, "cores")) == 18


def test_two_quarries_with_one_numbering_keep_their_specimens(store, tmp_path):
    one = lab.cores(12)
    other = lab.cores(12, seed=1).assign(**one[["hole", "specimen", "depth_m"]])
    corrected = other.assign(ucs_mpa=other["ucs_mpa"] + 1)
    for name, rows in {
        "rounded": one.round({"ucs_mpa": 0, "porosity_pct": 1, "is50_mpa": 1}),
        "one": one,
        "other": other,
        "corrected": corrected,
    }.items():
        ingest(store, saved(tmp_path, f"{name}.csv", rows), table="cores")
    expected = sorted([*one["ucs_mpa"], *corrected["ucs_mpa"]])
    assert sorted(table(store, "cores")["ucs_mpa"]) == pytest.approx(expected)


def test_two_sites_folders_of_one_name_are_both_kept(store, tmp_path):
    for site, charge in (("north", 100), ("south", 50)):
        (folder := tmp_path / site / "week").mkdir(parents=True)
        (folder / "rockcore.toml").write_text(f'site = "{site}"\n[files."b_*"]\ntable = "rounds"\n')
        saved(folder, "b_1.csv", pd.DataFrame({"round": range(5), "explosives_kg": charge}))
        ingest(store, folder)
    assert table(store, "rounds")["explosives_kg"].sum() == 750
    (folder / "b_1.csv").rename(folder / "blasts.csv")
    assert "No file fits 'b_*'" in " ".join(ingest(store, folder)[0].summary()["notes"])


def test_the_latest_blast_record_is_believed_and_the_disagreement_is_told(store, tmp_path):
    for number, charge in enumerate([71, 99, 71, 99]):
        record = pd.DataFrame({"round": [1], "explosives_kg": [charge]})
        (landed,) = ingest(store, saved(tmp_path, f"{number}.csv", record), table="rounds")
        assert table(store, "rounds")["explosives_kg"].tolist() == [charge]
    assert "between 2.csv, line 2, and 3.csv, line 2" in landed.summary()["notes"][0]
