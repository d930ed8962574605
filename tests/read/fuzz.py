"""Coverage-guided fuzzing of each parser. It needs `pip install atheris`.

Usage: python -m tests.read.fuzz FOLDER SECONDS [PARSER...]

A fault is anything but rows or a refusal with a reason. The first input of each is kept in FOLDER.
"""

import asyncio
import io
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
import pandas as pd
from starlette.exceptions import HTTPException
from starlette.requests import Request

with atheris.instrument_imports(include=["rockcore"]):
    from rockcore.columns import derived
    from rockcore.common.errors import BadInput
    from rockcore.drilling.clean import flag_samples
    from rockcore.read import files as formats
    from rockcore.read.mapping import Mapping
    from rockcore.read.sources import gather, load
    from rockcore.read.tabular import workbook, xls  # noqa: F401
    from rockcore.read.tabular.prediction import read_for_prediction
    from rockcore.store.encoding import to_parquet
    from rockcore.store.objects import Store
    from rockcore.study.definition import compose
    from rockcore.web import uploads

from tests.columns.test_derived import value_by_precedence
from tests.read import rig_files
from tests.read.rig_files import zipped

SLOW_S = 3
CASES = Path(__file__).parents[1] / "cases"
TABLES = [
    b"Lab results\n\nHole;Depth [m];UCS (MPa);Date;Rock\nA;1,5;1.234,5;31.01.2024;Granite\n"
    b'B;2,5;<0,5;01.02.2024;"gra\nnite"\nTotal;4;;;\n* not measured\n',
    b"round,hole,depth,ROP,time,ucs\n-,-,mm,m/h,hh:mm,kPa\n1,A,100,90,07:41:08,5e4\n"
    b"1,A,200,n/a,07:41:12,12 MPa\n",
    b"sep=|\nround|chainage|date (dd/mm/yyyy)|ucs|depth\n7|1+250.5|3 Jan 24|12%|45321\n",
    b"hole,depth,ucs\n,m,MPa\nA,1,50\n,2,70\nA Mean,1.5,60\nSouth,,\nhole,depth,ucs\n,ft,ksi\n"
    b"B,3,>9\nB,5,7\n\n,4,8\n",
]
MAPPING = (
    b'site = "a"\n[files."*"]\ntable = "cores"\nconstants = { date = 2024-01-01, x_m = 3 }\n'
    b'[files."*".columns]\nucs = { column = "ucs_mpa", unit = "kPa" }\nhole = "hole"\n'
)
STUDY = (
    b'files = ["a"]\ntarget = "u"\npreset = "core-ucs"\nfamilies = "svr"\nrepeats = 3\n'
    b"[filter]\nsite = [1]\n[trials]\nsvr = 4\n[settings.svr]\nC = 1\n"
    b'[columns]\nu = "a / `b,c` ^ 2"\n[meanings]\na = "hole"\n'
)
FORMULAS = [b"(a + `wg,kg`) / 2e-1 - -b ^ 2 ** .5", b"(1 / (a - 1.5)) ^ 0 * b"]
PART = b'--b\r\nContent-Disposition: form-data; name="files"; filename="%s"\r\n\r\n1\r\n'
FORM = PART % b"week 3/a.csv" + PART % "lab\\\\ö.xlsx".encode() + b"--b--\r\n"
SCRATCH = tempfile.TemporaryDirectory()


def read(content, table=None, mapping=None):
    reading = formats.read_files([("file", content)], table, mapping)
    (report,) = reading.files
    assert "reader failed" not in report.refused, report.refused[:60]
    for kind, rows in (reading.records | reading.plain).items():
        assert len(rows) == report.rows[kind if kind in reading.records else report.table]
        to_parquet(flag_samples(rows) if kind == "samples" else rows)


def read_as(format_):
    def run(content):
        if formats.recognise("file", content) == format_:
            read(content)

    return run


def predict(content):
    for own, inputs in read_for_prediction("f", io.BytesIO(content), ["ucs_mpa", "depth_m"], []):
        assert len(own) == len(inputs)


def inspect_old_workbook(content):
    xls.inspect_xls("file", content)


def calculate(content):
    """Compare a formula's value with that of a parser which shares no code with ours."""
    formula = derived.parse(text := content.decode(errors="replace"))
    values = {name: 1.5 - place for place, name in enumerate(formula.names)}
    (found,) = formula.evaluate({name: np.array([value]) for name, value in values.items()})
    np.testing.assert_allclose(found, value_by_precedence(text, values), rtol=1e-6)


def upload(content):
    """Take a form as the pages do. Each file that it names must lie in the upload's folder."""

    async def receive():
        return {"type": "http.request", "body": content}

    async def keep(store):
        headers = [(b"content-type", b"multipart/form-data; boundary=b")]
        request = Request({"type": "http", "headers": headers, "app": None}, receive)
        async with uploads.uploaded_form(request) as form:
            folder = uploads.keep(store, files := uploads.named_files(form))
        assert set(store.stamps("uploads")) == {f"uploads/{folder}/{path}" for path in files}
        uploads.path_of(store, folder)

    with tempfile.TemporaryDirectory() as folder, suppress(HTTPException):
        asyncio.run(keep(Store(folder)))


def saved(name, content):
    (path := Path(SCRATCH.name, name)).write_bytes(content)
    return path


def within(container, member):
    """Changing a zip's own bytes would seldom get past its checksums."""
    archive = zipfile.ZipFile(io.BytesIO(container))
    members = {name: archive.read(name) for name in archive.namelist()}
    return [members[member]], lambda content: read(zipped(members | {member: content}, 0))


def parsers():
    frame = pd.DataFrame({"hole": ["A", "B"], "ucs": [1.5, 2], "day": pd.Timestamp("2024-01-02")})
    frame.to_excel(sheet := io.BytesIO(), index=False)
    nested = zipped({"a/b.zip": zipped({"c.csv": TABLES[0]}, 0), "a/rockcore.toml": MAPPING}, 0)
    logs = {
        "iredes": [rig_files.iredes_log(), rig_files.iredes_report()],
        "diggs": [rig_files.diggs()],
        "guh": [rig_files.guh()],
        "sgf": [rig_files.sgf()],
        "ags": [rig_files.ags3(), rig_files.ags4(), *map(Path.read_bytes, CASES.glob("*/*.ags"))],
        "boomer": [rig_files.boomer()],
    }
    kinds = ("samples", "holes", "rounds", "cores")
    return {name: (seeds, read_as(name)) for name, seeds in logs.items()} | {
        "bor": within(rig_files.bor(), "data.nc"),
        "csv": (TABLES, read),
        "records": (TABLES, lambda content: read(content, kinds[len(content) % 4])),
        "las": ([path.read_bytes() for path in (CASES / "formats/las").iterdir()], read),
        "predict": (TABLES, predict),
        "excel": within(sheet.getvalue(), "xl/worksheets/sheet1.xml"),
        "xls": ([(CASES / "reading/hidden.xls").read_bytes()], inspect_old_workbook),
        "parquet": ([frame.to_parquet(compression=None)], read),
        "zip": ([nested], lambda content: load(gather([saved("a.zip", content)])[0].files)),
        "mapping": ([MAPPING], lambda content: read(TABLES[1], None, Mapping.parse("m", content))),
        "study": ([STUDY], lambda content: compose(saved("s.toml", content), None, {})),
        "formula": (FORMULAS, calculate),
        "upload": ([FORM], upload),
    }


def fuzz(folder, seconds, name):
    seeds, parse = parsers()[name]
    (corpus := folder / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    seen = set()

    def attempt(content):
        start = time.process_time()
        try:
            with suppress(BadInput), warnings.catch_warnings(action="error"):
                parse(content)
            assert time.process_time() - start < SLOW_S, "slow"
        except Exception as error:
            if (fault := repr(error)[:70]) not in seen:
                seen.add(fault)
                (folder / f"fault-{name}-{len(seen)}").write_bytes(content)
                print(f"fault-{name}-{len(seen)}", traceback.format_exc(-2), flush=True)

    limits = [f"-max_total_time={seconds}", "-timeout=120", "-rss_limit_mb=3000"]
    words = ["fuzz", str(corpus), *limits, f"-artifact_prefix={folder}/fault-{name}-"]
    atheris.Setup([*words, "-verbosity=0", "-print_final_stats=1"], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    folder, seconds, *names = sys.argv[1:]
    if len(names) == 1:
        fuzz(Path(folder), seconds, names[0])
    for name in names or parsers():  # libFuzzer ends its process
        print(name, flush=True)
        subprocess.run(
            [sys.executable, "-m", "tests.read.fuzz", folder, seconds, name], check=False
        )
