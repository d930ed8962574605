"""A damaged store says which object is damaged, and a repair gives back the same tables."""

import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from starlette.testclient import TestClient

from rockcore import Project
from rockcore.common.errors import Damaged, RockcoreError
from rockcore.pipeline.ingest import validate
from rockcore.rows import matching
from rockcore.rows.encoded import KnownRecords
from rockcore.rows.matching import match
from rockcore.store.catalog import Catalog
from rockcore.store.files import current_files
from rockcore.store.ledger import PAGE, Ledger, LedgerKeys
from rockcore.web.service import create_service
from tests.store.damage import (
    CORES,
    WAYS,
    as_released,
    assert_same,
    contents,
    damage,
    fill,
    part_of,
    send,
    send_round,
    tables,
)

CATALOG = LedgerKeys("catalog")
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="session")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    fill(project := Project(folder / "store", workers=1), folder)
    return SimpleNamespace(objects=contents(project.store), tables=tables(project))


@pytest.fixture
def site(project, sound):
    project.store.put_many(sound.objects, flush=False)
    return project


@pytest.fixture
def trained(project):
    """A store of 0.3.0, with the studies `ucs` and, of logs, `charge`."""
    shutil.unpack_archive(FIXTURES / "store-2.zip", ".")
    return project


class DamageContract:
    """What must hold in a folder and on S3."""

    @pytest.mark.parametrize("number", [2, 7], ids=["middle", "last"])
    def test_nothing_is_read_or_written_past_a_lost_manifest(self, site, sound, tmp_path, number):
        damage(site.store, key := CATALOG.manifest(number))
        before = contents(site.store)
        with pytest.raises(Damaged, match=f"{key} is missing"):
            site.table("lab")
        with pytest.raises(Damaged, match=key):
            send(site, tmp_path, "later.csv", CORES[20:22])
        assert list(site.verify().damaged) == [key]
        assert contents(site.store) == before

        assert list(site.verify(repair=True).repaired) == [key]
        assert contents(site.store) == sound.objects

    @pytest.mark.parametrize("numbers", [(2, 4, 5), (1, 2, 3, 4)])
    def test_landings_whose_manifests_had_no_copies_are_worked_out(self, site, sound, numbers):
        """The store is a copy, so its objects' times do not show the order of the landings."""
        as_released(site.store)
        for number in numbers:
            damage(site.store, CATALOG.manifest(number))
        with pytest.raises(Damaged, match=CATALOG.manifest(numbers[0])):
            site.table("lab")
        assert site.verify(repair=True).is_sound
        assert_same(tables(site), sound.tables)

    def test_a_part_that_is_cut_short_is_named_and_rebuilt(self, site, sound, tmp_path):
        damage(site.store, key := part_of(site, "R1", "rounds"), "cut")
        with pytest.raises(Damaged, match=f"{key} is cut short"):
            send_round(site, tmp_path, 2)
        assert "byte for byte" in site.verify(repair=True).repaired[key]
        assert site.store.get(key) == sound.objects[key]
        assert len(site.store.stamps("damaged")) == 1
        assert site.ingest(tmp_path / "R2")[0].rows["rounds"] == 1

    def test_what_cannot_be_rebuilt_is_said_and_can_be_withdrawn(self, site, tmp_path):
        damage(site.store, key := part_of(site, "R1", "rounds"))
        site.store.delete("originals")
        result = site.verify(repair=True)
        assert not result.is_sound and not result.repaired
        assert "cannot be rebuilt while originals/" in result.damaged[key]
        site.withdraw("R1")
        send_round(site, tmp_path, 2)
        assert site.table("rounds")["round"].tolist() == ["R0002"]


class TestInAFolder(DamageContract):
    pass


def test_every_object_is_checked(site, sound):
    assert site.verify().is_sound
    keys = [key for key in sound.objects if key.startswith(("tables/", "originals/"))]
    for key in keys:
        damage(site.store, key, "altered")
    assert site.verify().damaged.keys() == set(keys)


@pytest.mark.parametrize("seed", range(4))
def test_a_repair_gives_back_the_same_tables(project, tmp_path, seed):
    """Files that add, correct and revise land at random. Then several objects are damaged."""
    rng, sent = random.Random(seed), {"0.csv": CORES[:5]}
    send(project, tmp_path, "0.csv", CORES[:5])
    for turn in range(1, 5):
        earlier, fresh = rng.choice(list(sent)), CORES[5 * turn : 5 * turn + 5]
        name, rows = rng.choice(
            [
                (f"{turn}.csv", fresh),
                (f"{turn}.csv", sent[earlier][:1].assign(ucs_mpa=100.5 + turn)),
                (earlier, pd.concat([sent[earlier][1:], fresh])),
            ]
        )
        send(project, tmp_path, name, rows, **{rng.choice(["replace", "add"]): True})
        sent[name] = rows
    expected = tables(project)
    # A file list and its parts are each rebuilt from the other.
    kinds = ("catalog/0", "tables/") if seed % 2 else ("catalog/0", "files/")
    keys = rng.sample([key for key in contents(project.store) if key.startswith(kinds)], 6)
    for key in keys:
        damage(project.store, key, rng.choice(list(WAYS)))
    result = project.verify(repair=True)
    assert result.is_sound and result.repaired.keys() == set(keys)
    assert_same(tables(project), expected)
    assert project.verify().is_sound


@pytest.mark.parametrize("folder", ["catalog", "files"])
def test_a_plain_file_with_rejected_lines_is_described_again(project, folder):
    Path("lab.csv").write_text("hole,ucs_mpa\nA,50\nB,60\nC,70\nMean,60\n")
    assert project.ingest("lab.csv")[0].rows["rejected"] == 1
    expected = tables(project)
    as_released(project.store)
    damage(project.store, *project.store.stamps(folder), "cut")
    assert project.verify(repair=True).is_sound
    assert_same(tables(project), expected)
    assert not project.ingest("lab.csv")[0].new_files


@pytest.mark.parametrize("rocks", [["granite", "gneiss"], ["gneiss", "granite"]])
def test_a_rebuilt_file_list_has_the_right_one_of_two_like_originals(project, tmp_path, rocks):
    for rock in rocks:
        send(project, tmp_path, "lab.csv", CORES[:4].assign(rock=["basalt"] * 3 + [rock]))
    expected = current_files(catalog := Catalog(project.store), "lab")["lab.csv", "lab"].sha256
    damage(project.store, catalog.campaign("lab").file_lists[2])
    assert project.verify(repair=True).is_sound
    assert current_files(catalog, "lab")["lab.csv", "lab"].sha256 == expected


def test_an_event_that_left_no_trace_is_reported_as_lost(site, tmp_path):
    send(site, tmp_path, "later.csv", CORES[20:22])
    as_released(site.store)
    damage(site.store, withdrawal := CATALOG.manifest(7))
    result = site.verify(repair=True)
    assert not result.is_sound and "a withdrawal" in result.lost[withdrawal]
    assert site.withdraw("wrong") and "Event 7 is lost" in site.verify().notes[0]


def test_a_page_and_its_manifests_stand_in_for_each_other(project):
    store = project.store
    for number in range(PAGE + 1):
        Ledger(store, "catalog").append(lambda n=number: {"kind": "withdraw", "campaign": str(n)})
    before = contents(store)
    damage(store, CATALOG.page(0), "cut")
    assert len(Ledger(store, "catalog").events) == PAGE + 1
    assert list(project.verify(repair=True).repaired) == [CATALOG.page(0)]
    damage(store, CATALOG.manifest(50))
    assert list(project.verify(repair=True).repaired) == [CATALOG.manifest(50)]
    assert contents(store) == before


@pytest.mark.parametrize("units", [{}, {"date": "mm/dd/yyyy"}], ids=["table's", "sender's"])
def test_a_rebuilt_part_has_its_dates_in_the_order_that_they_had(project, tmp_path, units):
    rounds = pd.DataFrame({"round": [1, 2], "date": ["13/01/2025", "14/01/2025"], "pull_m": 4.0})
    send(project, tmp_path, "a.csv", rounds, "rounds")
    later = rounds.assign(round=[3, 4], date=["02/03/2025", "03/04/2025"])
    send(project, tmp_path, "b.csv", later, "rounds", units=units)
    damage(project.store, key := part_of(project, "b", "rounds"))
    assert "byte for byte" in project.verify(repair=True).repaired[key]


@pytest.mark.parametrize("is_corrected_later", [False, True])
def test_a_record_keeps_its_row_though_the_rules_have_changed(
    project, tmp_path, monkeypatch, is_corrected_later
):
    """It landed as a new row, and today's rules would take it for a correction."""
    send(project, tmp_path, "first.csv", CORES[:6])

    def as_new_rows(new, known, *_):
        # With today's turn, the part differs from today's in its rows alone.
        (nothing := KnownRecords("lab")).turn = 0 if is_corrected_later else known.turn
        return match(new, nothing)

    with monkeypatch.context() as earlier_rules:
        earlier_rules.setattr(validate, "match", as_new_rows)
        send(project, tmp_path, "second.csv", CORES[:1].assign(ucs_mpa=77.7))
    if is_corrected_later:
        send(project, tmp_path, "copy.csv", CORES[:1].assign(ucs_mpa=77.7, moisture_pct=2.0))
    expected = project.table("lab")
    assert len(expected) == 7
    damage(project.store, part_of(project, "second"))
    assert project.verify(repair=True).is_sound
    pd.testing.assert_frame_equal(project.table("lab"), expected)


def test_a_snapshot_gives_records_their_rows_though_ids_are_made_otherwise(trained, monkeypatch):
    damage(trained.store, key := part_of(trained, "simulated-cores", "ucs"))
    monkeypatch.setattr(matching, "crc32", len)
    assert "byte for byte" in trained.verify(repair=True).repaired[key]


def test_the_command_prints_what_it_finds_and_exits_with_1_on_damage(site, rockcore):
    assert "The store is sound." in rockcore("verify").out
    damage(site.store, key := part_of(site, "second"), "cut")
    assert key in rockcore("export lab", code=1).err
    assert f"Damaged: {key}" in rockcore("verify", code=1).out
    assert f"Repaired: {key}" in rockcore("verify --repair").out
    assert "There is no store" in rockcore("verify --store absent", code=2).err


@pytest.mark.parametrize("name", ["store-1", "store-1-records", "store-2", "store-2-headings"])
def test_a_released_store_is_sound(project, name):
    shutil.unpack_archive(FIXTURES / f"{name}.zip", ".")
    before, result = contents(project.store), project.verify(repair=True)
    assert result.is_sound and not result.notes and result.checked >= len(before) - 1
    assert contents(project.store) == before


def test_a_store_of_the_first_format_is_repaired(project):
    shutil.unpack_archive(FIXTURES / "store-1-records.zip", ".")
    expected = project.table("lab")
    damage(project.store, part_of(project, "lab-cores-week1"), "cut")
    damage(project.store, CATALOG.manifest(3))
    assert len(project.verify(repair=True).repaired) == 2
    pd.testing.assert_frame_equal(project.table("lab"), expected)


def test_a_part_that_reread_brought_back_is_rebuilt(project):
    shutil.unpack_archive(FIXTURES / "store-2-headings.zip", ".")
    project.reread("namesakes-a")
    for part in Catalog(project.store).parts("namesakes"):
        if part.campaign == "namesakes-a":
            damage(project.store, part.key)
    repaired = project.verify(repair=True).repaired
    assert ["byte for byte" in how for how in repaired.values()] == [True, True]


def test_a_damaged_version_is_set_aside_and_the_rest_goes_on(trained, tmp_path):
    keys = [key for key in contents(trained.store) if key.startswith("studies/")]
    summary = next(key for key in keys if "/charge/" in key and key.endswith("summary.json"))
    definition = next(key for key in keys if "/ucs/definitions/" in key)
    damage(trained.store, summary, "cut")
    damage(trained.store, definition)
    client = TestClient(create_service(trained.store))
    assert summary in client.get("/").raise_for_status().text
    assert (answer := client.get("/studies/charge")).status_code == 503 and summary in answer.text

    result = trained.verify(repair=True)
    assert (list(result.damaged), list(result.repaired)) == ([summary], [definition])
    with pytest.raises(RockcoreError, match="version 1 is damaged"):
        trained.champion("charge")
    assert send_round(trained, tmp_path, 27).rows["rounds"] == 1


def test_pages_open_on_a_full_disk_and_a_write_says_why_it_failed(trained):
    resource = pytest.importorskip("resource")
    client, limits = (
        TestClient(create_service(trained.store)),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        for page in ("/", "/campaigns", "/studies/ucs", "/models/ucs/reports/1"):
            assert client.get(page).status_code == 200, page
        with pytest.raises(RockcoreError, match="Make room on its disk"):
            trained.withdraw("next")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert trained.verify().is_sound
