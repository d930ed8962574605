import json
import struct
import zipfile
from dataclasses import asdict

import fsspec
import pytest

from rockcore.common.errors import BadInput
from rockcore.read import limits
from rockcore.read.files import read_files
from rockcore.read.sources import BATCH_BYTES, MAX_LOOSE_FILES, SourceFile, batches, gather, load
from tests.read.rig_files import bor, iredes_log, zipped

FILES = {"R1/1.xml": iredes_log(), "R2/1.xml": iredes_log(hole="9"), "bh.bor": bor()}
LITTER = {".DS_Store": b"x", "__MACOSX/R1/._1.xml": b"x", "R1/~$lab.xlsx": b"x", ".git/HEAD": b"x"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return str(folder)


def contents(*paths, campaign=None):
    return {each.name: dict(load(each.files)) for each in gather(list(map(str, paths)), campaign)}


def refusals(path):
    (campaign,) = gather([str(path)])
    return {report.name: report.refused for report in read_files(load(campaign.files)).files}


@pytest.mark.parametrize("top", ["", "march/", "./march/", "march\\"])
def test_a_folder_and_its_zip_give_the_same_campaign(tmp_path, top):
    packed = zipped({top + name: content for name, content in (FILES | LITTER).items()})
    write(tmp_path, {"march.zip": packed})
    folder = write(tmp_path / "march", FILES | LITTER)
    assert contents(folder) == contents(tmp_path / "march.zip") == {"march": FILES}


def test_a_lone_round_keeps_its_folder_so_that_the_next_does_not_displace_it(tmp_path):
    write(tmp_path, {"week1.zip": zipped({"R1/1.xml": b"a"})})
    assert contents(tmp_path / "week1.zip") == {"week1": {"R1/1.xml": b"a"}}


def test_loose_files_are_campaigns_unless_one_is_named(tmp_path):
    write(tmp_path, {"a/lab.csv": b"1", "b/lab.csv": b"2", "c/bh.zip": bor()})
    a, b, c = tmp_path / "a/lab.csv", tmp_path / "b/lab.csv", tmp_path / "c/bh.zip"
    assert contents(a, c) == {"lab": {"lab.csv": b"1"}, "bh": {"bh.zip": c.read_bytes()}}
    assert list(contents(a, b, c, a, campaign="all")["all"]) == ["a/lab.csv", "b/lab.csv", "bh.zip"]


def test_many_loose_files_of_a_folder_are_that_folder(tmp_path):
    logs = {f"{n}.xml": iredes_log(hole=n) for n in range(MAX_LOOSE_FILES + 1)}
    extras = {"rockcore.toml": b'site = "North"', "Thumbs.db": b"x"}
    write(tmp_path, {"lab.csv": b"1"})
    folder = write(tmp_path / "march", logs | extras)
    paths = sorted(f"{folder}/{name}" for name in logs)
    assert gather(paths) == gather([*paths, *(f"{folder}/{name}" for name in extras)])
    assert gather(paths) == gather([folder])
    assert list(contents(*paths, tmp_path / "lab.csv")) == ["march", "lab"]
    few = gather([*paths[:3], f"{folder}/rockcore.toml"])
    assert [(each.name, each.mapping.site) for each in few] == [
        (name, "North") for name in ("0", "1", "10")
    ]
    assert len(gather(paths[1:])) == MAX_LOOSE_FILES


def test_folders_of_one_name_keep_as_much_path_as_tells_them_apart(tmp_path):
    paths = [write(tmp_path / site / "logs", {"1.xml": site.encode()}) for site in "ab"]
    assert contents(*paths) == {"logs": {"a/logs/1.xml": b"a", "b/logs/1.xml": b"b"}}


def test_zips_within_are_opened_to_a_depth(tmp_path):
    packed = zipped({"log.xml": iredes_log()})
    for _ in range(limits.MAX_ZIP_NESTING):
        packed = zipped({"in.zip": packed, "log.xml": iredes_log()})
    refused = refusals(write(tmp_path, {"x/out.zip": packed}))
    assert [name for name, why in refused.items() if not why] == [
        "x/out/in/in/log.xml",
        "x/out/in/log.xml",
        "x/out/log.xml",
    ]
    assert "3 deep" in refused["x/out/in/in/in.zip"]


def test_member_names_stay_inside_and_nothing_is_written(tmp_path):
    packed = zipped({"../../up.csv": b"1", "/abs/x.csv": b"2", "up.csv": b"3"})
    write(tmp_path, {"in/c.zip": packed})
    files = contents(tmp_path / "in/c.zip")["c"]
    assert files == {"abs/x.csv": b"2", "up.csv": b"1", "up (2).csv": b"3"}
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "c.zip"]


def stating(size, packed):
    """A zip whose directory gives another unpacked size for every member."""
    head, *entries = packed.split(b"PK\x01\x02")
    entries = [entry[:20] + struct.pack("<I", size) + entry[24:] for entry in entries]
    return b"PK\x01\x02".join([head, *entries])


def test_bad_zips_and_members_are_refused_and_the_rest_is_read(tmp_path):
    log = {"a.xml": iredes_log()}
    files = {
        "cut.zip": zipped(log)[:-20],
        "huge.zip": stating(2**31 - 1, zipped(dict.fromkeys("abc", b"0"))),
        "lies.zip": stating(10, zipped({"a.csv": b"0" * 10**6})),
        "lzma.zip": zipped(log, zipfile.ZIP_LZMA),
        "good.zip": zipped(log),
    }
    refused = refusals(write(tmp_path, files))
    assert "cut short" in refused["cut.zip"]
    assert f"{limits.MAX_UNPACKED_BYTES:,}" in refused["huge.zip"]
    assert "damaged" in refused["lies/a.csv"]
    assert "deflate" in refused["lzma/a.xml"]
    assert refused["good/a.xml"] == ""
    assert contents(tmp_path / "cut.zip") == {"cut": {"cut.zip": files["cut.zip"]}}


def test_links_are_followed_but_not_round_in_circles(tmp_path):
    folder = tmp_path / "c"
    write(tmp_path, {"elsewhere/1.xml": iredes_log(), "c/2.xml": iredes_log()})
    for name, target in (("linked", "../elsewhere"), ("loop", "."), ("broken", "gone")):
        (folder / name).symlink_to(target)
    refused = refusals(folder)
    assert list(refused) == ["2.xml", "broken", "linked/1.xml"]
    assert "cannot be opened" in refused["broken"]


def test_a_file_that_goes_missing_is_refused(tmp_path):
    (campaign,) = gather([write(tmp_path, FILES)])
    (tmp_path / "bh.bor").unlink()
    assert [bool(each.refused) for each in read_files(load(campaign.files)).files] == [0, 0, 1]


def test_a_missing_path_or_an_empty_folder_is_bad_input(tmp_path):
    for path in (tmp_path / "nowhere", write(tmp_path, LITTER), "memory://nowhere"):
        with pytest.raises(BadInput, match=str(path)):
            gather([str(path)])


def test_urls_and_references_that_have_been_through_json(tmp_path):
    system, top = fsspec.url_to_fs(f"memory://{tmp_path.name}/march")
    system.pipe({f"{top}/a.csv": b"1", f"{top}/logs.zip": zipped(FILES), f"{top}/.hidden": b"2"})
    (campaign,) = gather([f"memory://{tmp_path.name}/march/"])
    files = [SourceFile(**json.loads(json.dumps(asdict(file)))) for file in campaign.files]
    assert campaign.name == "march"
    assert dict(load(files)) == {"a.csv": b"1"} | {f"logs/{k}": v for k, v in FILES.items()}


def test_the_mapping_is_the_campaigns_and_not_one_of_its_files(tmp_path):
    folder = write(tmp_path / "a", FILES | {"rockcore.toml": b'site = "North"'})
    for path in (folder, f"{folder}/bh.bor"):
        (campaign,) = gather([path])
        reading = read_files(load(campaign.files), mapping=campaign.mapping)
        assert set(reading.records["samples"]["site"]) == {"North"}
        assert not any(report.refused for report in reading.files)
    other = write(tmp_path / "b", FILES | {"rockcore.toml": b'site = "South"'})
    with pytest.raises(BadInput, match=r"different rockcore\.toml"):
        gather([folder, other], "both")
    assert "top of a campaign" in refusals(tmp_path)["a/rockcore.toml"]


def test_batches_are_few_and_bounded():
    small = [SourceFile(f"{n}.xml", 2500, "") for n in range(20_000)]
    files = [*small, SourceFile("big.csv", 3 * BATCH_BYTES, ""), SourceFile("last.xml", 1, "")]
    cut = batches(files)
    assert [file for batch in cut for file in batch] == files
    assert [sum(file.size for file in batch) <= BATCH_BYTES for batch in cut] == [1, 1, 0, 1]
