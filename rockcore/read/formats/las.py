"""LAS well logs, as plain tables: a `well` column, and a column for each curve."""

import csv
import io
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.read import limits
from rockcore.read.formats import logs
from rockcore.read.tabular.grid import Grid
from rockcore.read.tabular.header import unique_names

if TYPE_CHECKING:
    import lasio

_OPENING = re.compile(rb"(?:[^\n\r!-~]*+(?:#[^\n\r]*+)?[\n\r])*+[^\n\r!-~]*+~V", re.IGNORECASE)
# A section's name, its number as in ~Core_Data[2], and after a bar the section of its columns.
_TITLE = re.compile(r"~\s*(\w*)(\[\d+\])?(?:[^|]*\|\s*(\w+)(\[\d+\])?)?")
_LOG, _DRILLING = "LOG_DATA", "DRILLING_DATA"
_ITEMS = {"~V": ("VERS", "WRAP", "DLM"), "~W": ("WELL", "UWI", "NULL")}
_LONGEST_ITEM, _CHUNK_VALUES = 1_000, 100_000
# In narrow columns a minus sign may follow the last value without a space.
_VALUE = re.compile(r'"[^"]*"|-?[\d.]++(?=-\d+\.)|\S+')


def recognises(head: bytes) -> bool:
    """Return whether a file starts, after any comments, with the section ~Version."""
    return bool(_OPENING.match(head.replace(b"\0", b"")))


@dataclass
class _Section:
    """The lines from a title, such as `~Curve`, to the next.

    Attributes
    ----------
    kind, number
        Its name as LAS 3.0 has it, such as LOG_DEFINITION, and any number, such as `[2]`.
    defined_by
        The kind and number of the section that its title gives for its columns.
    lines
        The places of its lines in the file, from 0.
    """

    title: str
    kind: str
    number: str
    defined_by: tuple[str, str] | None
    lines: range


def las_grid(name: str, content: bytes) -> Grid:
    """Return the curves of the LAS file `name`, named like `RHOB (G/CM3)`, with nulls as gaps."""
    limits.check(name, len(content), logs.MAX_LOG_BYTES, "bytes")
    # A tab at either end of a row may stand beside an empty cell.
    lines = [line.strip("\x1a ") for line in logs.text_of(content).split("\n")]
    sections = _sections(lines)
    tables = [section for section in sections if _holds_data(section)]
    if not tables:
        raise BadInput(f"{name} has no section ~A of data. It may be cut short; copy it again.")
    data, *others = sorted(tables, key=lambda table: (table.kind != _LOG, table.kind != _DRILLING))
    curves = [line for _, line in _filled(lines, _definition(name, data, sections))]
    items = _items(lines, sections)
    header = _header(name, items, curves)
    first_lines, values = _rows(name, header, _filled(lines, data))
    if not first_lines:
        raise BadInput(f"{name} has no rows of data below {data.title}. Check the export.")
    well = _well(header, items["~W"]) or PurePosixPath(name).stem
    column_names = [_column_name(curve, is_index=at == 0) for at, curve in enumerate(header.curves)]
    null, width = pd.to_numeric(_item(header.well, "NULL"), errors="coerce"), len(column_names)
    columns = [
        _cells(values.take(np.arange(at, len(values), width)), null, "{S" in curves[at].upper())
        for at in range(width)
    ]
    passed_over = listed(table.title for table in others)
    return Grid(
        name,
        "las",
        unique_names(["well", *column_names]),
        [pa.repeat(well, len(first_lines)), *columns],
        np.array(first_lines),
        notes=[f"{name}: read {data.title}, not {passed_over}."] if others else [],
    )


def _sections(lines: list[str]) -> list[_Section]:
    titles = [
        (at, found) for at, line in enumerate(lines) if (found := _TITLE.match(line.lstrip()))
    ]
    ends = [*(at for at, _ in titles[1:]), len(lines)]
    return [
        _Section(
            f"~{title[1]:.40}{title[2] or ''}",
            _kind(title[1]),
            title[2] or "",
            (_kind(title[3]), title[4] or "") if title[3] else None,
            range(at + 1, end),
        )
        for (at, title), end in zip(titles, ends, strict=False)
    ]


def _kind(section_name: str) -> str:
    """Return a section's name in LAS 3.0. In earlier versions only the first letter counts."""
    kind = section_name.upper()
    if kind.endswith(("_DATA", "_DEFINITION", "_PARAMETER")) or kind.startswith("CORE"):
        return {"ASCII_DATA": _LOG, "CURVE_DEFINITION": "LOG_DEFINITION"}.get(kind, kind)
    return {"A": _LOG, "C": "LOG_DEFINITION"}.get(kind[:1], kind)


def _holds_data(section: _Section) -> bool:
    return section.kind.endswith("_DATA") or section.defined_by is not None


def _definition(name: str, data: _Section, sections: list[_Section]) -> _Section:
    """Return the section that lists the columns of a section of data."""
    own = data.kind.removesuffix("_DATA") + "_DEFINITION"
    by_title = {(each.kind, each.number): each for each in sections if each.lines[:1]}
    for title in (data.defined_by, (own, data.number), (own, "")):
        if title in by_title:
            return by_title[title]
    raise BadInput(f"{name} has no section that lists the curves of {data.title}. Export it again.")


def _filled(lines: list[str], section: _Section) -> Iterable[tuple[int, str]]:
    """Yield the number and text of a section's lines, but for blanks and comments."""
    return ((at + 1, lines[at]) for at in section.lines if lines[at].lstrip()[:1] not in "#")


def _items(lines: list[str], sections: list[_Section]) -> dict[str, dict[str, str]]:
    """Return the line of each of `_ITEMS` that the file has, by section and mnemonic."""
    items: dict[str, dict[str, str]] = {title: {} for title in _ITEMS}
    for section in sections:
        title = f"~{section.kind[:1]}"
        for _, line in _filled(lines, section) if title in _ITEMS else ():
            if (mnemonic := line.partition(".")[0].strip().upper()) in _ITEMS[title]:
                items[title].setdefault(mnemonic, line.strip())
    return items


def _header(name: str, items: dict[str, dict[str, str]], curves: list[str]) -> "lasio.LASFile":
    """Parse the curves and `_ITEMS` alone: lasio's time grows with the cube of a name's repeats."""
    import lasio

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


def _well(header: "lasio.LASFile", lines: dict[str, str]) -> str:
    """Return the well's name as it is written. lasio would make a number of 007."""
    from lasio.reader import read_header_line

    # Before version 2, the value follows the colon.
    part = "descr" if _item(header.version, "VERS").startswith("1") else "value"
    written = (lines[mnemonic] for mnemonic in ("WELL", "UWI") if mnemonic in lines)
    names = (read_header_line(line, section_name="Well")[part] for line in written)
    return next(filter(None, names), "")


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
        values = _values(text, separator, width)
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
    return starts, pc.utf8_trim(pa.concat_arrays([*chunks, pa.array(chunk, pa.string())]), ' \t"')


def _values(text: str, separator: str | None, width: int) -> list[str]:
    """Split a line of data. A value in quotes may hold the separator."""
    values = text.split(separator)
    if not separator:
        return values if len(values) == width and '"' not in text else _VALUE.findall(text)
    if '"' in text:
        with suppress(csv.Error):
            values = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    # Some writers pad a row with separators, at its end or at its start.
    start, end = 0, len(values)
    while end > width and not values[end - 1].strip():
        end -= 1
    while end - start > width and not values[start].strip():
        start += 1
    return values[start:end]


def _column_name(curve: "lasio.CurveItem", is_index: bool) -> str:
    unit = curve.unit.strip("_- ")
    if is_index and unit.upper() == "F":  # of other curves it may be Fahrenheit
        unit = "FT"
    return f"{curve.original_mnemonic} ({unit})" if unit else curve.original_mnemonic


def _cells(texts: pa.Array, null: float, is_text: bool) -> pa.Array:
    """Return a curve with nulls for gaps: as numbers, unless it has words or is declared text."""
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    with_points = pc.replace_substring(texts, ",", ".")
    if not is_text:
        with suppress(pa.ArrowInvalid):
            numbers = with_points.cast(pa.float64()).to_numpy(zero_copy_only=False)
            return pa.array(numbers, mask=~np.isfinite(numbers) | (numbers == null))
    numbers = pd.to_numeric(with_points.to_pandas(), errors="coerce").to_numpy()
    return pc.if_else(numbers == null, None, texts)
