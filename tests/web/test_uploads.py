"""What an upload may cost the server, and which campaign it lands in."""

import io
import re
import time
import zipfile
from pathlib import Path
from uuid import uuid4

import pytest
from starlette.testclient import TestClient

from rockcore import Project
from rockcore.web import reader_process
from rockcore.web.reader_process import TooLarge, in_reader_process
from rockcore.web.service import create_service

NAMESAKES = Path(__file__).parents[1] / "cases/rows/upload-namesake"
EAST, WEST = ((NAMESAKES / side / "cores.csv").read_text() for side in ("east", "west"))


class Browser:
    """Queues the runs that the pages start, so that a test chooses when they land."""

    def __init__(self, folder):
        self.project, self.queue = Project(folder, workers=1), []
        self.client = TestClient(create_service(self.project.store, runs=self))

    def start(self, flow, **parameters):
        self.queue.append(parameters)
        return uuid4()

    def send(self, content, name="cores.csv"):
        return self.client.post("/upload", files={"files": (name, content)})

    def land(self, preview, **fields):
        fields["campaign"] = re.search('name="campaign" value="(.*?)"', preview.text)[1]
        self.client.post(f"{preview.url.path}/land", data=fields, follow_redirects=False)

    def run_queue(self):
        while self.queue:
            run = self.queue.pop(0)
            path = self.project.store.where(run["path"])
            self.project.ingest(path, campaign=run["campaign"], table=run["table"] or None)


@pytest.mark.parametrize("table", ["cores", ""])
def test_a_namesake_revises_nothing_though_both_were_sent_before_either_landed(tmp_path, table):
    browser = Browser(tmp_path)
    east, west = browser.send(EAST), browser.send(WEST)
    for preview in (east, west, west, east):
        browser.land(preview, table=table)
    assert [run["campaign"] for run in browser.queue] == ["cores", "cores-2", "cores-2", "cores"]
    browser.run_queue()
    assert len(browser.project.table(table or "cores_table")) == 18


def test_a_file_revises_the_campaign_that_its_sender_chooses_and_no_other(tmp_path):
    browser = Browser(tmp_path)
    browser.project.ingest(NAMESAKES / "east/cores.csv", table="cores")
    assert 'name="revises"' not in browser.send(EAST).text
    browser.land(browser.send(WEST), table="cores")
    browser.run_queue()
    preview = browser.send(WEST.replace("BH1,1,120,9.0\n", "").replace("144", "150"))
    assert re.findall('<option value="(cores.*?)">cores', preview.text) == ["cores-2", "cores"]
    browser.land(preview, table="cores", revises="cores-2")
    browser.run_queue()
    strengths = sorted(browser.project.table("cores")["ucs_mpa"])
    assert strengths == [*range(40, 65, 3), *range(123, 142, 3), 150]


@pytest.mark.parametrize("name", ["big.zip", "big.xlsx"])
def test_what_unpacks_past_the_limit_is_not_read_and_can_still_land(tmp_path, name):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "a,b\n")
        archive.filelist[0].file_size = 201 * 2**20
    browser = Browser(tmp_path)
    preview = browser.send(packed.getvalue(), name)
    proposal = browser.client.get(f"{preview.url.path}/study?target=b")
    for shown, action in ((preview, "land"), (proposal, "train")):
        assert "201 MiB when unpacked" in shown.text and f'/{action}"' in shown.text
    browser.land(preview)
    assert browser.queue[0]["campaign"] == "big"


def test_a_reading_is_ended_at_each_limit_and_the_next_is_served(monkeypatch):
    monkeypatch.setattr(reader_process, "MAX_MEMORY_BYTES", 2**20)
    with pytest.raises(TooLarge, match="1 MiB of memory"):
        in_reader_process(time.sleep, 20)
    monkeypatch.undo()
    monkeypatch.setattr(reader_process, "MAX_SECONDS", 0.2)
    with pytest.raises(TooLarge, match=r"0\.2 seconds"):
        in_reader_process(time.sleep, 20)
    monkeypatch.undo()
    assert in_reader_process(abs, -1) == 1
