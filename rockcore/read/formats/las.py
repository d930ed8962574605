"""LAS well logs, as plain tables: a `well` column, and a column for each curve."""

import io
import logging
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.errors import BadInput
from rockcore.read import limits
from rockcore.read.formats import logs
from rockcore.read.tabular.grid import Grid
from rockcore.read.tabular.header import unique_names

if TYPE_CHECKING:
    import lasio

_OPENING = re.compile(rb"(?:[^\n\r!-~]*+(?:#[^\n\r]*+)?[\n\r])*+[^\n\r!-~]*+~V", re.IGNORECASE)
_DATA_SECTION = re.compile(r"~(A|Log_Data)", re.IGNORECASE)
_TITLE = re.compile(r"~\w*")
_CURVE_SECTION = re.compile(r"~(C(?!ORE)|LOG_DEF)")
_ITEMS = {"~V": ("VERS", "WRAP", "DLM"), "~W": ("WELL", "UWI", "NULL")}
_LONGEST_ITEM, _CHUNK_VALUES = 1_000, 100_000
# In narrow columns a minus sign may follow the last value without a space.
_VALUE = re.compile(r'"[^"]*"|-?[\d.]++(?=-\d+\.)|\S+')


def recognises(head: bytes) -> bool:
    """Return whether a file starts, after any comments, with the section ~Version."""
    return bool(_OPENING.match(head.replace(b"\0", b"")))


def las_grid(name: str, content: bytes) -> Grid:
    """Return the curves of the LAS file `name`, headed like `RHOB (G/CM3)`, with nulls as gaps."""
    limits.check(name, len(content), logs.MAX_LOG_BYTES, "bytes")
    lines = [line.strip("\x1a \t") for line in logs.text_of(content).split("\n")]
    start = next((at for at, line in enumerate(lines) if _DATA_SECTION.match(line)), None)
    if start is None:
        raise BadInput(f"{name} has no section ~A of data. It may be cut short; copy it again.")
    end = next((at for at in range(start + 1, len(lines)) if lines[at][:1] == "~"), len(lines))
    data = ((at + 1, line) for at in range(start + 1, end) if (line := lines[at])[:1] not in "#")
    header = _header(name, lines[:start])
    first_lines, values = _rows(name, header, data)
    if not first_lines:
        raise BadInput(f"{name} has no rows of data below ~A. Check the export.")
    well = _item(header.well, "WELL") or _item(header.well, "UWI") or PurePosixPath(name).stem
    headings = [_heading(curve, is_index=at == 0) for at, curve in enumerate(header.curves)]
    null, width = pd.to_numeric(_item(header.well, "NULL"), errors="coerce"), len(headings)
    columns = [_cells(values.take(np.arange(at, len(values), width)), null) for at in range(width)]
    return Grid(
        "las",
        unique_names(["well", *headings]),
        [pa.repeat(well, len(first_lines)), *columns],
        np.array(first_lines),
    )


def _header(name: str, lines: list[str]) -> "lasio.LASFile":
    """Parse the curves and `_ITEMS` alone: lasio's time grows with the cube of a name's repeats."""
    import lasio

    items: dict[str, dict[str, str]] = {section: {} for section in _ITEMS}
    curves, title = [], ""
    for line in lines:
        mnemonic = line.partition(".")[0].strip().upper()
        if opening := _TITLE.match(line):
            title = opening[0].upper()
        elif _CURVE_SECTION.match(title) and line[:1] not in "#":
            curves.append(line)
        elif mnemonic in _ITEMS.get(title[:2], ()):
            items[title[:2]].setdefault(mnemonic, line)
    if not curves:
        raise BadInput(f"{name} lists no curves in a section ~C. Export it again.")
    limits.check(name, len(curves), logs.MAX_CHANNELS, "curves")
    needed = ["~V", *items["~V"].values(), "~W", *items["~W"].values(), "~C", *curves]
    limits.check(name, max(map(len, needed)), _LONGEST_ITEM, "characters in a line of its header")
    logging.getLogger("lasio").setLevel(logging.ERROR)  # it warns of the data that it is not given
    try:
        # Given a string, lasio would open it as a path or a URL.
        text = io.StringIO("\n".join(needed))
        return lasio.read(text, ignore_data=True, mnemonic_case="preserve")
    except MemoryError:
        raise
    except Exception as error:  # lasio fails on damage in many ways
        detail = str(error).strip().rpartition("\n")[2]
        raise BadInput(f"{name} is a damaged LAS file ({detail:.120}). Export it again.") from error


def _item(section: "lasio.SectionItems", mnemonic: str) -> str:
    return next(
        (str(item.value).strip() for item in section if item.mnemonic.upper() == mnemonic), ""
    )


def _rows(
    name: str, header: "lasio.LASFile", data: Iterable[tuple[int, str]]
) -> tuple[list[int], pa.Array]:
    """Return the line on which each row starts, and all the values, row after row.

    lasio would shift the values after a short row, and give each the memory of the longest.
    """
    width = len(header.curves)
    is_wrapped = _item(header.version, "WRAP").upper() == "YES"
    separator = {"COMMA": ",", "TAB": "\t"}.get(_item(header.version, "DLM").upper())
    starts, count, chunks, chunk = [], 0, [], []
    for line, text in data:
        if not count:
            starts.append(line)
        values = text.split(separator)
        if not separator and (len(values) != width or '"' in text):
            values = _VALUE.findall(text)
        count += len(values)
        if count > width or (count < width and not is_wrapped):
            break
        count %= width
        chunk += values
        if len(chunk) > _CHUNK_VALUES:  # Arrow holds them in a fifth of the memory
            chunks.append(pa.array(chunk, pa.string()))
            chunk = []
    if count:
        raise BadInput(
            f"{name}, line {starts[-1]}: {count} values, where ~Curve lists {width}. "
            "The file may be cut short; copy it again."
        )
    return starts, pc.utf8_trim(pa.concat_arrays([*chunks, pa.array(chunk, pa.string())]), ' "')


def _heading(curve: "lasio.CurveItem", is_index: bool) -> str:
    unit = curve.unit.strip("_- ")
    if is_index and unit.upper() == "F":  # of other curves it may be Fahrenheit
        unit = "FT"
    return f"{curve.original_mnemonic} ({unit})" if unit else curve.original_mnemonic


def _cells(texts: pa.Array, null: float) -> pa.Array:
    """Return a curve as numbers, or else as text, with nulls for gaps."""
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    with_points = pc.replace_substring(texts, ",", ".")
    try:
        numbers = with_points.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        numbers = pd.to_numeric(with_points.to_pandas(), errors="coerce").to_numpy()
        return pc.if_else(numbers == null, None, texts)
    return pa.array(numbers, mask=~np.isfinite(numbers) | (numbers == null))
