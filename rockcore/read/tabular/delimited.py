"""CSV and its relatives, a block of lines at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from rockcore.common.errors import BadInput
from rockcore.read import limits
from rockcore.read.formats import xml
from rockcore.read.tabular.grid import Grid, RejectedRow, text_columns
from rockcore.read.tabular.header import HEAD_ROWS, Header, find_header
from rockcore.read.tabular.layout import FOOTNOTE_PATTERN
from rockcore.read.text import decode, encoding_of

BLOCK_BYTES = 4 * 1024**2
_HEAD_BYTES = 256 * 1024
# On a tie the earlier wins, as commas also turn up inside numbers and column names.
_SEPARATORS = "\t;,|"
_NOT_A_TABLE = re.compile(rb'\s*(<[?!]|%PDF|[{\[]\s*["{]|\{\\rtf)')
_FOOTNOTE = re.compile(FOOTNOTE_PATTERN, re.IGNORECASE)
_CONTROLS = bytes([*range(1, 9), *range(14, 26), *range(28, 32)])


def csv_grids(name: str, file: BinaryIO) -> Iterator[Grid]:
    """Yield the rows of the delimited text file `name`, in parts of bounded size."""
    blocks = _blocks(name, file)
    first = next(blocks, b"")
    head = first[:_HEAD_BYTES].decode(errors="ignore").split("\n", 4 * HEAD_ROWS)
    head = [text + "\n" for text in head[: max(len(head) - 1, 1)]]
    if declared := re.fullmatch(r'"?sep=([^"\n])"?\W*', head[0]):
        head[0] = "\n"
    try:
        separator = declared[1] if declared else _separator(head)
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    except (csv.Error, ValueError) as error:
        raise BadInput(f"{name} is not a table: {error}.") from error
    header = find_header(name, [row for row, _ in rows])
    line = 1 + rows[header.end - 1][1]
    body = [*first.split(b"\n", line - 1), b""][line - 1]
    _check_length(name, file, len(header.names))
    notes = header.notes
    for block in chain([body], blocks):
        count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        limits.check_shape(name, line + count, len(header.names))
        grid = _parse(name, block, range(line, line + count), separator, header)
        grid = grid or _parse_irregular(name, block, line, separator, header)
        grid.notes, notes = notes, []
        yield grid
        line += count


def _blocks(name: str, file: BinaryIO) -> Iterator[bytes]:
    """Yield the file as UTF-8 with plain line ends, cut between rows."""
    start = file.read(4096)
    file.seek(0)
    if b"\0" in start:  # UTF-16 cannot be cut at a byte
        wide = encoding_of(start)
        _refuse_unless_table(name, start.decode(wide, "replace").encode())
        file = io.BytesIO(decode(file.read(), name, wide).encode())
    else:
        _refuse_unless_table(name, start)
    encoding = ""  # settled by the first block that shows it, so that a word has one spelling
    while block := file.read(BLOCK_BYTES):
        parts = [block, _rest_of_line(name, file)]
        quotes = sum(part.count(b'"') for part in parts if b'"' in part)
        # An odd quote is a line break within a cell, or an inch sign. Only at the file's end
        # may a block end in a blank line, since it is then taken for no row.
        while (quotes % 2 or parts[-1].isspace()) and len(parts) < 1000:
            parts.append(_rest_of_line(name, file))
            quotes += parts[-1].count(b'"')
        block = b"".join(parts)
        if not block.isascii():
            encoding = encoding or encoding_of(block)
            block = decode(block, name, encoding).encode()
        if b"\r" in block:
            block = block.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        block = (block.replace(b"\0", b"") if b"\0" in block else block).removesuffix(b"\x1a")
        yield block if block.endswith(b"\n") else block + b"\n"


def _rest_of_line(name: str, file: BinaryIO) -> bytes:
    rest = file.readline(limits.MAX_LINE_BYTES)
    if len(rest) < limits.MAX_LINE_BYTES:
        return rest
    if b"\r" not in rest:
        most = limits.MAX_LINE_BYTES >> 20
        raise BadInput(f"{name} has a line of over {most} MiB, which is the limit. Is it a table?")
    end = rest.index(b"\r") + 1  # old Macs end their lines so
    file.seek(end - len(rest), io.SEEK_CUR)
    return rest[:end]


def _check_length(name: str, file: BinaryIO, columns: int) -> None:
    """Refuse a file of too many lines, which are far quicker to count than to read."""
    place, size = file.tell(), file.seek(0, io.SEEK_END)
    if size > min(limits.MAX_ROWS, limits.MAX_CELLS // columns):
        file.seek(0)
        lines = sum(part.count(b"\n") for part in iter(partial(file.read, BLOCK_BYTES), b""))
        limits.check_shape(name, lines, columns)
    file.seek(place)


def _refuse_unless_table(name: str, start: bytes) -> None:
    controls = len(start) - len(start.translate(None, _CONTROLS))
    is_markup = bool(xml.root_name(start.decode(errors="ignore")))
    if is_markup or _NOT_A_TABLE.match(start) or 50 * controls > len(start):
        raise BadInput(f"{name} is not a table. Save it as CSV, Excel or Parquet.")


def _separator(head: list[str]) -> str:
    """Return the separator that splits the most rows alike."""

    def rows_alike(separator: str) -> int:
        if not any(separator in line for line in head):
            return 0
        rows = islice(csv.reader(head, delimiter=separator, skipinitialspace=True), HEAD_ROWS)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    return max(_SEPARATORS, key=rows_alike)


def _parse(name: str, block: bytes, lines: range, separator: str, header: Header) -> Grid | None:
    """Parse with Arrow, if each line is a row of the header's width."""
    if b'"' in block and f'{separator} "'.encode() in block:
        return None
    keys = [str(at) for at in range(len(header.names))]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(block) + 1),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=["", " "],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except (pa.ArrowInvalid, ValueError):
        return None
    blank_at_end = len(block[-1024:]) - len(block[-1024:].rstrip(b"\n")) - 1
    if len(table) != len(lines) - blank_at_end:
        return None
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table
    ]
    numbers = np.arange(len(table)) + lines.start
    return Grid(name, "csv", header.names, columns, numbers, header.rows, separator)


def _parse_irregular(name: str, block: bytes, first: int, separator: str, header: Header) -> Grid:
    """Parse row by row, to keep count of lines among blank, broken and ragged ones."""
    width = len(header.names)
    cells = max(block.count(b"\n") * width, block.count(separator.encode()))
    limits.check(name, cells, limits.MAX_SHEET_CELLS, f"cells in uneven rows from line {first}")
    reader = csv.reader(
        io.StringIO(block.decode().rstrip("\n")),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    found, line = [], first
    try:
        for row in reader:
            if len(row) != width and _FOOTNOTE.fullmatch(text := separator.join(row)):
                found.append((line, [text]))
            elif len(row) > 1 or "".join(row).strip() or width == 1:
                found.append((line, row))
            line = first + reader.line_num
    except csv.Error as error:
        raise BadInput(
            f"{name}, line {line}: a quotation mark is out of place ({error}). Close or remove it."
        ) from error
    # Some programs leave out empty cells at a row's end; a rare short row has lost a cell.
    trimmed = 5 * sum(1 < len(row) < width for _, row in found) > max(len(found), 5)
    rows, lines = [], []
    ragged: list[RejectedRow] = []
    for line, row in found:
        if "".join(row[width:]).strip() or (1 < len(row) < width and not trimmed and any(row)):
            reason = f"{len(row)} cells where the header has {width}"
            ragged.append(RejectedRow(line, reason, separator.join(row)))
        else:
            rows.append((row + [""] * width)[:width] if len(row) != width else row)
            lines.append(line)
    columns, numbers = text_columns(rows, width), np.array(lines, int)
    return Grid(name, "csv", header.names, columns, numbers, header.rows, separator, ragged)
