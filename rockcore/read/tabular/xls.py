"""What the records of an old .xls workbook show, and its values do not.

The file is a small file system, by Microsoft's [MS-CFB], with one stream of records, by [MS-XLS].
"""

import struct
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from rockcore.common.arrays import Ints
from rockcore.read.tabular.hidden_cells import HiddenCells, refuse_if_mostly_empty

_FONT, _STYLE, _SHEET, _ROW, _COLUMNS = 0x31, 0xE0, 0x85, 0x208, 0x7D
_START, _END, _PASSWORD = 0x809, 0x0A, 0x2F
# These start with a row, a column and a style. A run of numbers has a style for each.
_RUN_OF_NUMBERS = 0xBD
_CELLS = {0x06, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E, _RUN_OF_NUMBERS}
_IS_STRUCK, _IS_HIDDEN_ROW, _IS_HIDDEN_COLUMN = 0x08, 0x20, 0x01
_LAST_COLUMN = 255
_SMALL_STREAM_BYTES, _SMALL_SECTOR_BYTES, _ENTRY_BYTES = 4096, 64, 128


def inspect_xls(name: str, content: bytes) -> dict[str, HiddenCells]:
    """Return what is hidden or struck out, by sheet. Refuse a sheet that a far cell makes huge."""
    sheets = {}
    # If the file is damaged, calamine says how.
    with suppress(struct.error, LookupError, UnicodeError):
        stream = _workbook_stream(content)
        starts, struck_styles = _sheets_and_struck_styles(stream)
        for start, end in zip(order := sorted(starts), [*order[1:], None], strict=False):
            sheets[starts[start]] = _inspect_sheet(name, stream[start:end], struck_styles)
    return sheets


def _sheets_and_struck_styles(stream: bytes) -> tuple[dict[int, str], set[int]]:
    """Return the sheets' titles by where their records start, and the styles that strike out."""
    titles, is_struck, fonts = {}, [], []
    for kind, body in _records(stream):
        if kind == _FONT:
            is_struck.append(bool(body[2] & _IS_STRUCK))
        elif kind == _STYLE:
            fonts.append(int.from_bytes(body[:2], "little"))
        elif kind == _SHEET:
            start, is_wide = struct.unpack_from("<I3xB", body)
            titles[start] = body[8:].decode("utf-16-le" if is_wide == 1 else "latin-1")
    is_struck.insert(4, False)  # no font has this number
    return titles, {at for at, font in enumerate(fonts) if any(is_struck[font : font + 1])}


def _inspect_sheet(name: str, stream: bytes, struck_styles: set[int]) -> HiddenCells:
    hidden, rows, columns, cells = HiddenCells(), 0, 0, 0
    for kind, body in _records(stream):
        if kind in _CELLS:
            row, column, *after = struct.unpack_from(f"<3H{len(body[6:]) // 2}H", body)
            styles = after[:-1:3] if kind == _RUN_OF_NUMBERS else after[:1]
            rows, columns = max(rows, row + 1), max(columns, column + len(styles))
            cells += len(styles)
            if not struck_styles.isdisjoint(styles):
                hidden.struck_rows.add(row)
        elif kind == _ROW and body[12] & _IS_HIDDEN_ROW:
            hidden.hidden_rows.add(int.from_bytes(body[:2], "little"))
        elif kind == _COLUMNS and body[8] & _IS_HIDDEN_COLUMN:
            first, last = struct.unpack_from("<2H", body)
            hidden.hidden_columns.update(range(first, min(last, _LAST_COLUMN) + 1))
    refuse_if_mostly_empty(name, rows, columns, cells)
    return hidden


def _records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the kind and body of each record of a sheet, or of the part before all the sheets."""
    at = 0
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<2H", stream, at)
        if kind in (_END, _PASSWORD) or (kind == _START and at):  # a chart starts within its sheet
            return
        yield kind, stream[at + 4 : at + 4 + size]
        at += 4 + size


def _workbook_stream(content: bytes) -> bytes:
    """Return the workbook's records, put together from the sectors of the file."""
    shift, directory_start, small_table_start, more = struct.unpack_from("<30xH16xI8xI4xI", content)
    size = 4096 if shift == 12 else 512
    sectors = _split(content[size:], size)
    # The table of each sector's next lies in sectors, which the header starts to list.
    listing, seen = content[76:512], set()
    while more < len(sectors) and more not in seen:
        seen.add(more)
        listing += sectors[more][:-4]
        more = int.from_bytes(sectors[more][-4:], "little")
    listed = _numbers(listing)[: len(sectors)]
    table = _numbers(b"".join(sectors[at] for at in listed[listed < len(sectors)]))
    root, *entries = _split(_chain(sectors, table, directory_start), _ENTRY_BYTES) or [b""]
    places = {
        entry[:64].decode("utf-16-le", "ignore").partition("\0")[0].lower(): entry[116:124]
        for entry in entries
    }
    start, length = struct.unpack("<2I", places.get("workbook") or places["book"])
    if length < _SMALL_STREAM_BYTES:
        small = _chain(sectors, table, int.from_bytes(root[116:120], "little"))
        table = _numbers(_chain(sectors, table, small_table_start))
        sectors = _split(small, _SMALL_SECTOR_BYTES)
    return _chain(sectors, table, start)[:length]


def _split(content: bytes, size: int) -> list[bytes]:
    return [content[at : at + size] for at in range(0, len(content), size)]


def _numbers(content: bytes) -> Ints:
    return np.frombuffer(content, "<u4", len(content) // 4).astype(np.int64)


def _chain(sectors: list[bytes], table: Ints, at: int) -> bytes:
    """Join the sector `at` and those that `table` says follow it, none of them twice."""
    found: dict[int, bytes] = {}
    while at < len(sectors) and at not in found:
        found[at] = sectors[at]
        at = int(table[at])
    return b"".join(found.values())
