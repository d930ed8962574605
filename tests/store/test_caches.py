"""Packs and what a process remembers spare reading, and change nothing that is read."""

import random
import shutil
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest

from rockcore import Project
from rockcore.common.errors import BadInput, Damaged
from rockcore.pipeline.upkeep import manifests
from rockcore.store import files, ledger, packs
from rockcore.store.catalog import Catalog
from rockcore.store.disk import Unwritable
from rockcore.store.files import current_files
from rockcore.store.memory import Memory, forget_all
from rockcore.store.objects import Store
from rockcore.store.parts import read_by_layout
from rockcore.tables.stored import Tables
from tests.store.damage import WAYS, assert_same, damage

FEW, PAGE = 3, 10


def set_few(monkeypatch, few):
    for module in (packs, files):
        monkeypatch.setattr(module, "FEW", few)


@pytest.fixture(autouse=True)
def small_packs(monkeypatch):
    set_few(monkeypatch, FEW)
    for module in (ledger, manifests):
        monkeypatch.setattr(module, "PAGE", PAGE)


@contextmanager
def uncached():
    """Read every object itself, as a new process does in a small store."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        set_few(monkeypatch, float("inf"))
        forget_all()
        yield
    forget_all()


def blast(number, **cells):
    day = pd.Timestamp("2025-01-13") + pd.Timedelta(days=number)
    usual = {"round": number, "date": f"{day:%Y-%m-%d}", "explosives_kg": 300.5 + number}
    return usual | {"advance_m": 4 + number % 3 / 2, "vibration": 7 + number / 8} | cells


def land(project, name, rows, table="blasts", **options):
    pd.DataFrame(rows).to_csv(name, index=False)
    with warnings.catch_warnings(action="ignore"):
        return project.ingest(name, table=table, **options)[0]


def live_one_day(project, rng, number, table):
    """Land, revise, correct, withdraw or restore; files differ in their gaps, types and columns."""
    earlier, odd = rng.randint(1, number), rng.choice([{}, {}, {"advance_m": None}, {"crew": "A"}])
    odd = rng.choice([odd, odd, {"vibration": "n.m."}])
    campaign = rng.choice(["site", "site", "site", None])
    with suppress(BadInput):  # a file may wait, and a campaign may not exist
        match rng.choice(["new"] * 6 + ["revise", "correct", "withdraw", "restore"]):
            case "new":
                name = rng.choice([f"{number}.csv", "daily.csv"])
                land(project, name, [blast(number, **odd)], table, campaign=campaign)
            case "revise":
                rows = [blast(earlier, explosives_kg=number), blast(number)]
                land(project, f"{earlier}.csv", rows, table, campaign=campaign)
            case "correct":
                land(project, f"{number}.csv", [blast(earlier, explosives_kg=number)], table)
            case decision:
                getattr(project, decision)(rng.choice(list(project.campaigns()["campaign"])))


def contents(store, table, length):
    catalog = Catalog(store, length)
    found = {"replaced": Tables(catalog).read("replaced")}
    if catalog.parts(table):
        found[table] = Tables(catalog).read(table)
    return found | {"files": pd.DataFrame(map(vars, current_files(catalog, "site").values()))}


@pytest.mark.parametrize(("seed", "table"), [(0, "blasts"), (1, "rounds"), (2, "blasts")])
def test_reads_agree_with_and_without_caches(project, seed, table):
    rng, store, seen = random.Random(seed), project.store, {}
    land(project, "0.csv", [blast(0)], table, campaign="site")
    for number in range(1, 25):
        live_one_day(project, rng, number, table)
        if rng.random() < 0.2:
            forget_all()
        if rng.random() < 0.2 and (keys := sorted(store.stamps(packs.CACHE))):
            damage(store, rng.choice(keys), rng.choice(list(WAYS)))
        if number % 8 == 0:
            length = Catalog(store).length
            for as_of in (length, rng.randint(1, length)):
                seen[as_of] = contents(store, table, as_of)
    assert store.stamps(packs.CACHE) and project.verify().is_sound
    with uncached():
        for length, found in seen.items():
            assert_same(found, contents(store, table, length))


@pytest.fixture
def reads(monkeypatch):
    """The keys of the objects that are fetched."""
    keys, get_many = [], Store.get_many
    monkeypatch.setattr(Store, "get_many", lambda *asked: keys.extend(asked[1]) or get_many(*asked))
    return keys


@pytest.fixture
def site(project):
    for number in range(2 * FEW + 1):
        land(project, f"{number}.csv", [blast(number)], campaign="site")
    return project


@pytest.mark.parametrize(("table", "campaign"), [("blasts", None), ("rounds", "site")])
def test_a_late_landing_fetches_no_more_than_an_early_one(project, reads, table, campaign):
    counts = []
    for number in range(34):
        if number % 30 == 2:
            forget_all()
        reads.clear()
        land(project, f"{number}.csv", [blast(number)], table, campaign=campaign)
        counts.append(sum("/page-" not in key for key in reads))
    assert counts[32] <= counts[2] + 2 * FEW  # a new process: the packs, and what they lack
    assert sum(counts[20:32]) <= sum(counts[8:20]) <= 12 * 5


@pytest.mark.parametrize("way", ["missing", "cut"])
@pytest.mark.parametrize("folder", ["tables/blasts", "files"])
def test_a_pack_does_not_hide_a_lost_object(site, folder, way):
    catalog, expected = Catalog(site.store), site.table("blasts")
    first = catalog.campaign("site").file_lists[1], catalog.parts("blasts")[0].key
    damage(site.store, key := next(key for key in first if key.startswith(folder)), way)
    forget_all()
    with pytest.raises(Damaged, match=key):
        land(site, "next.csv", [blast(50)], campaign="site")
    assert list(site.verify(repair=True).repaired) == [key]
    pd.testing.assert_frame_equal(site.table("blasts"), expected)


def test_verify_reads_the_objects_and_not_their_pack(site):
    damage(site.store, key := Catalog(site.store).parts("blasts")[0].key, "altered")
    assert list(site.verify().damaged) == [key]


def test_a_lost_pack_is_made_again_by_a_landing_and_by_no_reader(site):
    keys = site.store.stamps(packs.CACHE).keys()
    site.store.delete(packs.CACHE)
    forget_all()
    assert len(site.table("blasts")) == 2 * FEW + 1 and not site.store.stamps(packs.CACHE)
    land(site, "next.csv", [blast(50)], campaign="site")
    assert len(keys) == 2 and site.store.stamps(packs.CACHE).keys() == keys


def test_a_landing_stands_if_its_packs_do_not_fit(project, monkeypatch):
    put_many = Store.put_many

    def without_room(store, objects, flush=True):
        if any(key.startswith(packs.CACHE) for key in objects):
            raise Unwritable("The disk is full.")
        put_many(store, objects, flush)

    monkeypatch.setattr(Store, "put_many", without_room)
    for number in range(2 * FEW):
        assert land(project, f"{number}.csv", [blast(number)]).new_files == 1
    assert len(project.table("blasts")) == 2 * FEW


def test_a_store_that_is_put_back_from_a_backup_is_read_as_it_is(site):
    shutil.copytree(site.store.url, "backup")
    land(site, "lost.csv", [blast(50)], campaign="site")
    assert site.table("blasts")["round"].max() == 50
    land(Project("backup"), "other.csv", [blast(40)], campaign="site")
    shutil.rmtree(site.store.url)
    Path("backup").rename(site.store.url)
    assert site.table("blasts")["round"].max() == 40
    assert list(current_files(Catalog(site.store), "site"))[-1] == ("other.csv", "blasts")


def test_a_catalog_is_not_changed_by_those_that_go_on_from_it(site):
    before = Catalog(site.store)
    state = repr((before.campaigns, before.parts()))
    land(site, "0.csv", [blast(0, explosives_kg=1)], campaign="site")
    site.withdraw("site")
    assert Catalog(site.store).withdrawn == {"site"}
    for catalog in (before, Catalog(site.store, before.length)):
        assert repr((catalog.campaigns, catalog.parts())) == state


def test_files_that_differ_only_in_gaps_and_whole_numbers_share_a_frame(project):
    cells = [4, None, 4.5, 4, 3]
    for number, advance_m in enumerate(cells):
        odd = {"crew": "A"} if number == 3 else {}
        land(project, f"{number}.csv", [blast(number, advance_m=advance_m, **odd)])
    catalog = Catalog(project.store)
    frames = read_by_layout(catalog, catalog.parts("blasts"))
    assert [list(frame.index) for frame in frames] == [[0, 1, 2, 4], [3]]
    assert project.table("blasts")["advance_m"].equals(pd.Series(cells, dtype=float))


def test_a_memory_forgets_what_was_used_longest_ago():
    memory = Memory(5, len)
    for key in "ab":
        memory.keep(key, "xx")
    memory.recall("a")
    memory.keep("c", "xx")
    memory.keep("d", "too large")
    assert [memory.recall(key) for key in "abcd"] == ["xx", None, "xx", None]
