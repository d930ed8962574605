import random

import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.read.files import FORMATS, read_files
from rockcore.read.mapping import Mapping
from tests.read import rig_files
from tests.read.rig_files import boomer, iredes_log, read_one, refusal

EXAMPLES = {
    "iredes": [iredes_log(), rig_files.iredes_report()],
    "diggs": [rig_files.diggs()],
    "bor": [rig_files.bor()],
    "guh": [rig_files.guh()],
    "sgf": [rig_files.sgf()],
    "ags": [rig_files.ags3(), rig_files.ags4()],
    "boomer": [boomer()],
}
EVERY = [(format_, content) for format_ in FORMATS for content in EXAMPLES[format_]]
every_format = pytest.mark.parametrize(("format_", "content"), EVERY, ids=[f for f, _ in EVERY])
CSV_LOG = b"hole,depth (m),penetration rate (m/min)\nA,0.1,1.5\nB,0.1,1.5\nA,0.2,1.7\n"


def ids(content, **options):
    return read_one(content, **options)[0]["samples"]["log_id"].tolist()


@every_format
def test_content_decides_the_format_and_types_never_vary(format_, content):
    records, report = read_one(content, "misnamed.csv", table="rounds")
    together = read_files([(str(n), each) for n, (_, each) in enumerate(EVERY)]).records
    assert report.format == format_
    assert report.rows == {kind: len(frame) for kind, frame in records.items()}
    for kind, frame in records.items():
        assert frame.dtypes.to_dict().items() <= together[kind].dtypes.to_dict().items()
        assert set(map(str, frame.dtypes)) <= {"str", "float64", "int64", "datetime64[us]"}
        assert set(schema.COLUMNS.get(kind, ())) - set(frame) <= {"flag"}
        alone = together[kind][together[kind][schema.FILE] == str(EVERY.index((format_, content)))]
        pd.testing.assert_frame_equal(
            alone[frame.columns].drop(columns=schema.FILE).reset_index(drop=True),
            frame.drop(columns=schema.FILE),
        )


@pytest.mark.parametrize("content", [iredes_log(), boomer(), rig_files.guh(), rig_files.sgf()])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_is_known_again_under_any_name_line_ending_or_encoding(content, encoding):
    text = content.decode("latin-1").replace("\n", "\r\n").replace(' encoding="UTF-8"', "")
    assert ids(text.encode(encoding), name="other/copy.txt") == ids(content)


def test_rig_hole_start_and_readings_each_make_another_log():
    log = iredes_log()
    others = [
        log.replace(b">77<", b">78<"),
        iredes_log(hole="U3"),
        iredes_log(day="2025-05-07"),
        log.replace(b" 155 ", b" 155.001 "),
    ]
    assert len({ids(each)[0] for each in [log, *others]}) == 5


def test_a_mapping_names_the_site_and_rig_but_does_not_make_another_log():
    mapping = Mapping(site="North", rig="L2")
    records, _ = read_one(iredes_log(), mapping=mapping)
    for kind in ("samples", "holes"):
        assert records[kind].loc[0, ["site", "rig"]].tolist() == ["North", "L2"]
    assert records["samples"]["log_id"].tolist() == ids(iredes_log())
    dated = b"hole,depth_m,time\nA,0.1,2024-01-02 10:00:00\n"
    records, _ = read_one(dated, table="samples", mapping=mapping)
    assert [records[kind]["rig"][0] for kind in ("samples", "holes")] == ["L2", "L2"]
    assert records["samples"]["log_id"].tolist() == ids(dated, table="samples")


def test_each_hole_of_a_csv_is_a_log():
    records, report = read_one(CSV_LOG, table="samples")
    a, b, again = records["samples"]["log_id"]
    assert a == again != b
    assert records["holes"][["hole", "log_id", "length_m"]].to_numpy().tolist() == [
        ["A", a, 0.2],
        ["B", b, 0.1],
    ]
    assert report.rows == {"samples": 3, "holes": 2}
    resent = b"Hole;Depth [mm];Penetration rate [dm/min]\r\nA;200;17\r\nA;100;15\r\n"
    assert ids(resent, table="samples") == [a, a]


def test_undated_logs_with_like_readings_in_two_rounds_are_two_logs():
    content = b"round,hole,depth_m,feed_pressure_bar\n1,A,0.1,40\n2,A,0.1,40\n"
    assert len(set(ids(content, table="samples"))) == 2


def test_exported_samples_are_the_same_log():
    samples = read_one(boomer())[0]["samples"].drop(columns=[schema.FILE, schema.LINE])
    assert ids(samples.to_csv(index=False).encode(), table="samples") == ids(boomer())


def test_plain_files_are_kept_apart_under_their_table():
    files = [("a.csv", b"x,y\n1,2\n"), ("b.csv", b"x,z\nq,3\n"), ("log", iredes_log())]
    for table, expected in ((None, ""), ("mine", "mine")):
        reading = read_files(files, table)
        assert [report.table for report in reading.files] == [expected, expected, "samples"]
        assert [frame["x"][0] for frame in reading.plain.values()] == [1, "q"]
        assert reading.plain["b.csv"][schema.FILE].tolist() == ["b.csv"]
        assert set(reading.records) == {"samples", "holes"}


def test_an_own_column_of_numbers_here_and_text_there_is_text():
    files = [
        (name, b"hole,depth_m,ucs_mpa,box\nA,1,50," + name.encode() + b"\n")
        for name in ("7", "top")
    ]
    assert read_files(files, "cores").records["cores"]["box"].tolist() == ["7", "top"]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        b"<html><p>a,b</p></html>",
        iredes_log()[:-30],
        b"Dear all\nSee you\n",
    ],
)
def test_a_bad_file_is_refused_by_name_and_the_others_are_read(content):
    assert "reader failed" not in refusal(content, "odd.dat")
    reading = read_files([("odd.dat", content), ("good", iredes_log())])
    assert set(reading.records["samples"][schema.FILE]) == {"good"}


def damage(content, chance):
    data = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        pieces = [b"", b"\n", b'"', b"\t", b",", b"-", b"1e999", b"nan", b"9" * 30, b"\0", b"\xff"]
        data[at : at + chance.choice([0, 1, 1, 4, 20, 9999])] = chance.choice(
            [*pieces, data[other : other + 40], bytes([chance.randrange(256)])]
        )
    return bytes(data)


@every_format
@pytest.mark.filterwarnings("error")
def test_damaged_files_are_read_or_refused_with_a_reason(format_, content):
    chance = random.Random(0)
    reading = read_files([(str(n), damage(content, chance)) for n in range(150)])
    assert [each.refused for each in reading.files if "reader failed" in each.refused] == []
    for kind, frame in reading.records.items():
        assert len(frame) == sum(each.rows.get(kind, 0) for each in reading.files)


def test_a_flat_log_whose_rounds_are_not_told_apart_is_refused():
    rows = pd.DataFrame(
        [
            (salve, hole, depth / 10, salve + depth)
            for salve in (1, 2)
            for hole in "AB"
            for depth in range(1, 13)
        ],
        columns=["Cycle", "hole", "depth_m", "feed_pressure_bar"],
    )
    (report,) = read_files([("log.csv", rows.to_csv(index=False).encode())], "samples").files
    assert "line 26: the depth starts again" in report.refused
    named = rows.rename(columns={"Cycle": "round"})
    for each in (named, named.sample(frac=1, random_state=0), pd.concat([named, named])):
        assert len(set(ids(each.to_csv(index=False).encode(), table="samples"))) == 4
