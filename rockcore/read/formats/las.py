"""LAS well logs, as plain tables: a `well` column, and a column for each curve."""

import io
import logging
import re
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from rockcore.errors import BadInput
from rockcore.read import limits
from rockcore.read.formats import logs
from rockcore.read.tabular.grid import Grid
from rockcore.read.tabular.header import unique_names

if TYPE_CHECKING:
    import lasio

_OPENING = re.compile(rb"(?:[^\n\r!-~]*+(?:#[^\n\r]*+)?[\n\r])*+[^\n\r!-~]*+~V", re.IGNORECASE)
_DATA_SECTION = re.compile(r"~(A|Log_Data)", re.IGNORECASE)
# In narrow columns a minus sign may follow the last value without a space.
_VALUE = re.compile(r'"[^"]*"|-?[\d.]+(?=-\d+\.)|\S+')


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
    # lasio takes a time that grows with the square of this.
    limits.check(name, start, 5 * logs.MAX_CHANNELS, "lines in its header")
    end = next((at for at in range(start + 1, len(lines)) if lines[at][:1] == "~"), len(lines))
    data = {at + 1: line for at in range(start + 1, end) if (line := lines[at])[:1] not in "#"}
    header = _parse(name, lines[:start], ignore_data=True)
    limits.check(name, len(header.curves), logs.MAX_CHANNELS, "curves")
    first_lines = _first_lines(name, header, data)
    if not first_lines:
        raise BadInput(f"{name} has no rows of data below ~A. Check the export.")
    las = _parse(name, [*lines[: start + 1], *data.values()])
    if any(len(curve.data) != len(first_lines) for curve in las.curves):
        raise BadInput(f"{name}: its rows of data do not fit its curves. Export it again.")
    well = _item(las.well, "WELL") or _item(las.well, "UWI") or PurePosixPath(name).stem
    headings = [_heading(curve, is_index=at == 0) for at, curve in enumerate(las.curves)]
    columns = [_cells(curve.data, _item(las.well, "NULL")) for curve in las.curves]
    return Grid(
        "las",
        unique_names(["well", *headings]),
        [pa.repeat(well, len(first_lines)), *columns],
        np.array(first_lines),
    )


def _parse(name: str, lines: list[str], ignore_data: bool = False) -> "lasio.LASFile":
    import lasio

    logging.getLogger("lasio").setLevel(logging.ERROR)  # its warnings are about its own engines
    try:
        # Given a string, lasio would open it as a path or a URL.
        return lasio.read(
            io.StringIO("\n".join(lines)),
            ignore_data=ignore_data,
            mnemonic_case="preserve",
            engine="normal",
        )
    except MemoryError:
        raise
    except Exception as error:  # lasio fails on damage in many ways
        detail = str(error).strip().rpartition("\n")[2]
        raise BadInput(f"{name} is a damaged LAS file ({detail:.120}). Export it again.") from error


def _item(section: "lasio.SectionItems", mnemonic: str) -> str:
    return next(
        (str(item.value).strip() for item in section if item.mnemonic.upper() == mnemonic), ""
    )


def _first_lines(name: str, header: "lasio.LASFile", data: dict[int, str]) -> list[int]:
    """Return the line on which each row starts. lasio would shift the values after a short row."""
    width = len(header.curves)
    is_wrapped = _item(header.version, "WRAP").upper() == "YES"
    separator = {"COMMA": ",", "TAB": "\t"}.get(_item(header.version, "DLM").upper())
    starts, count = [], 0
    for line, text in data.items():
        if not count:
            starts.append(line)
        values = text.split(separator)
        count += len(values if separator or len(values) == width else _VALUE.findall(text))
        if count > width or (count < width and not is_wrapped):
            break
        count %= width
    if count:
        raise BadInput(
            f"{name}, line {starts[-1]}: {count} values, where ~Curve lists {width}. "
            "The file may be cut short; copy it again."
        )
    return starts


def _heading(curve: "lasio.CurveItem", is_index: bool) -> str:
    unit = curve.unit.strip("_- ")
    if is_index and unit.upper() == "F":  # of other curves it may be Fahrenheit
        unit = "FT"
    return f"{curve.original_mnemonic} ({unit})" if unit else curve.original_mnemonic


def _cells(values: np.ndarray, null: str) -> pa.Array:
    """Return a curve with nulls for gaps, which lasio leaves in the index and among words."""
    if values.dtype.kind == "f":
        is_null = values == pd.to_numeric(null, errors="coerce")
        return pa.array(values, mask=~np.isfinite(values) | is_null)
    return pa.array(values.tolist(), pa.string(), mask=values == null)
