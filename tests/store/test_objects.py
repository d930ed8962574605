import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rockcore.common.errors import BadInput, RockcoreError
from rockcore.pipeline.ingest.inbox import Inbox
from rockcore.store.encoding import to_json
from rockcore.store.ledger import Ledger
from rockcore.store.objects import Store


class StoreContract:
    """What a folder and an S3 prefix must both do."""

    def test_objects_come_back_as_they_were_put(self, store):
        objects = {"a/one": b"1", "a/two [x]*": b"22", "a/b/three": b"333"}
        store.put_many(objects)
        assert store.get_many(list(objects)) == list(objects.values())
        assert store.names("a") == ["b", "one", "two [x]*"]
        assert (store.names("absent"), store.exists("a"), store.exists("a/one")) == (
            [],
            False,
            True,
        )
        with pytest.raises(FileNotFoundError):
            store.get_many(["a/one", "a/absent"])

    def test_a_folder_has_an_age_and_is_deleted_alone(self, store):
        store.put_many({"a/b/one [x]*": b"1", "a/b/c/two": b"2", "a/b2/three": b"3"})
        assert store.last_written("a/b") == pytest.approx(time.time(), abs=60)
        store.delete("a/b")
        store.delete("a/b")
        assert list(store.stamps("a")) == ["a/b2/three"] and store.last_written("a/b") > time.time()

    def test_one_of_several_racing_creators_wins(self, store):
        with ThreadPoolExecutor(4) as pool:
            won = list(pool.map(lambda number: store.create("prize", b"%d" % number), range(4)))
        assert won.count(True) == 1
        assert store.get("prize") == b"%d" % won.index(True)

    def test_racing_writers_lose_no_event(self, store):
        def write(writer):
            ledger = Ledger(store, "events")
            return [
                ledger.append(lambda: {"kind": "note", "writer": writer})["number"]
                for _ in range(3)
            ]

        with ThreadPoolExecutor(3) as pool:
            numbers = list(pool.map(write, range(3)))
        events = Ledger(store, "events").events
        assert [
            [each["number"] for each in events if each["writer"] == writer] for writer in range(3)
        ] == numbers
        assert len(events) == 9

    def test_an_open_ledger_sees_later_events_across_pages(self, store):
        reader, writer = Ledger(store, "events"), Ledger(store, "events")
        for number in range(1, 104):
            writer.append(lambda: {"kind": "note"})
            if number in (1, 99, 103):
                reader.refresh()
                assert reader.events == writer.events
        assert Ledger(store, "events").events == writer.events

    def test_an_inbox_listing_changes_with_its_files_alone(self, store):
        inbox = Inbox(store)
        assert inbox.listings() == {}
        store.put_many({"inbox/week/a.csv": b"1", "inbox/week 2.zip": b"2"})
        before = inbox.listings()
        store.put_many({"inbox/week/.DS_Store": b"x", "inbox/week/b.csv.part": b"x"})
        assert inbox.listings() == before == inbox.listings("week") | inbox.listings("week 2.zip")
        store.put("inbox/week/a.csv", b"12")
        assert [inbox.listings()[name] == before[name] for name in ("week", "week 2.zip")] == [
            False,
            True,
        ]


class TestInAFolder(StoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        return Store(tmp_path / "store")


class TestOnADiskWithoutHardLinks(TestInAFolder):
    @pytest.fixture(autouse=True)
    def no_links(self, monkeypatch):
        def link(*_):
            raise PermissionError(errno.EPERM, "Operation not permitted")

        monkeypatch.setattr(os, "link", link)


@pytest.mark.parametrize(
    "key", ["../out", "/etc/hosts", "a/../../out", "a\\..\\..\\out", "", "a\0"]
)
def test_no_name_leads_outside_the_store(tmp_path, key):
    for use in (Store(tmp_path).get, Store(tmp_path).where):
        with pytest.raises(BadInput, match="not a place in the store"):
            use(key)


def test_a_later_format_is_refused(tmp_path):
    Store(tmp_path).put("events/00000/0000001.json", to_json({"format": 99, "number": 1}))
    with pytest.raises(RockcoreError, match="Upgrade rockcore"):
        Ledger(Store(tmp_path), "events")
