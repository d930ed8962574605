"""Input past each limit is refused, and awkward input below them is read, under caps."""

import io
import os
import resource
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.processes import start
from tests.read import rig_files
from tests.read.rig_files import boomer, iredes, iredes_hole, iredes_log, zipped

SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"


def inspect_under_caps(folder):
    """Without the limits, these would take gigabytes or hours."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**29,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    process = start("inspect", folder, cwd=folder, preexec_fn=cap)
    return *process.communicate(), process.returncode


def workbook(rows, text=b"x"):
    pd.DataFrame({"a": ["x"], "b": [1]}).to_excel(
        file := io.BytesIO(), index=False, engine="xlsxwriter"
    )
    archive = zipfile.ZipFile(file)
    members = {name: archive.read(name) for name in archive.namelist()}
    members[SHEET] = members[SHEET].replace(b"</sheetData>", rows + b"</sheetData>")
    members[STRINGS] = members[STRINGS].replace(b">x<", b">" + text + b"<")
    return zipped(members)


def parquet(column):
    pq.write_table(pa.table({"a": column}), file := io.BytesIO())
    return file.getvalue()


def declaring(size):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "a,b\n")
        archive.filelist[0].file_size = size
    return file.getvalue()


def test_input_past_a_limit_is_refused_by_name(tmp_path):
    repeats = b'<row r="%d"><c r="A%d" t="s"><v>2</v></c></row>'
    far = b'<row r="%d"><c r="BAA%d"><v>1</v></c></row>'
    files = {
        "bytes.csv": (b"a,b\n", "2,147,483,649 bytes"),
        "rows.csv": (b"a\n" + b"1\n" * 50_000_001, "50,000,002 rows"),
        "columns.csv": (b"c," * 2000 + b"c\n", "2,001 columns"),
        "cells.csv": (
            b"c," * 1999 + b"c\n" + (b"1," * 1999 + b"1\n") * 99 + b"1\n" * 300_000,
            "cells",
        ),
        "line.csv": (b"a,b\n1," + b"x" * 2**24, "a line of over 4 MiB"),
        "far.xlsx": (workbook(b"".join(far % (n, n) for n in range(999_900, 10**6))), "cells"),
        "text.xlsx": (
            workbook(b"".join(repeats % (row, row) for row in range(3, 9000)), b"x" * 10**6),
            "bytes of text",
        ),
        "rows.parquet": (parquet(pa.nulls(50_000_001, pa.int8())), "50,000,001 rows"),
        "text.parquet": (
            parquet(pa.DictionaryArray.from_arrays(np.zeros(10**5, "i4"), ["x" * 10**5])),
            "bytes of text",
        ),
        "size.zip": (declaring(2**32 + 1), "when unpacked"),
        "deep.zip": (zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({})})})}), "3 deep"),
        "size.xml": (iredes_log() + b" " * 2**26, "67,108,864"),
        "deep.xml": (iredes("DRMWD", "<a>" * 10**5 + "</a>" * 10**5), "past a limit"),
        "channels.sgf": (
            rig_files.sgf() + b"".join(b"D=1,X%d=1\n" % n for n in range(999)),
            "channels",
        ),
        "tests.ags": (rig_files.ags4(*["DATA|BH1|10.0|9|1.5|"] * 5_000), "rock tests"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    os.truncate(tmp_path / "bytes.csv", 2**31 + 1)
    _, errors, code = inspect_under_caps(tmp_path)
    assert (code, len(errors.splitlines())) == (2, len(files)), errors
    for (name, (_, why)), line in zip(sorted(files.items()), errors.splitlines(), strict=True):
        assert line.startswith(f"Refused: {name.removesuffix('.zip')}") and why in line
        (tmp_path / name).unlink()


def test_awkward_input_below_the_limits_is_read_in_step_with_its_size(tmp_path):
    page = f"{rig_files.BOOMER_HEADER}\n{rig_files.BOOMER_ROWS[0]}\n".encode()
    files = {
        "pages.txt": boomer() + page * 50_000,
        "holes.xml": iredes(
            "DRPQual", f"<HoleQualityData>{iredes_hole() * 20_000}</HoleQualityData>"
        ),
        "mac.csv": b"a,b\r" + b"1.5,2.5\r" * 1_500_000,
        "wide.csv": b"a," * 199 + b"a\n" + (b"1," * 199 + b"1\n") * 9,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    out, errors, code = inspect_under_caps(tmp_path)
    assert (code, errors) == (0, "")
    for rows in ("samples 50,002", "holes 20,000", "plain 1,500,000", "plain 9"):
        assert rows in out
