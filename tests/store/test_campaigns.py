import shutil

import pandas as pd
import pytest

from rockcore.pipeline.ingest.incoming import list_incoming
from rockcore.pipeline.ingest.request import IngestRequest
from rockcore.pipeline.ingest.run import land
from rockcore.pipeline.ingest.stage import stage
from rockcore.pipeline.runner import LocalRunner
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.tables.stored import Tables


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def ingest(store, *paths, **where):
    campaigns = list_incoming(store, IngestRequest(paths=list(map(str, paths)), **where))
    return [land(LocalRunner(1), store, incoming)[0] for incoming in campaigns]


def table(store, name):
    return Tables(Catalog(store)).read(name)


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
    assert len(Catalog(store).parts("samples")) == 2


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
    (incoming,) = list_incoming(store, IngestRequest(paths=[str(tmp_path / "week")]))
    stage(store, incoming.batches[0])
    assert table(store, "samples").empty
    ingest(store, tmp_path / "week")
    assert len(table(store, "samples")) == 3 * 12


def saved(folder, name, rows):
    (path := folder / name).parent.mkdir(exist_ok=True)
    rows.to_csv(path, index=False)
    return path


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
