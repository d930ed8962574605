"""Writing files out, and tables a part at a time."""

import io
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetWriter

from rockcore.common.errors import BadInput

_SHEET_ROWS = 1_048_576
_BATCH_ROWS = 65_536
# A spreadsheet runs text that starts so, unless it is a number or only dashes.
_FORMULA = r"^\s*[-=+@]"
_HARMLESS = r"^\s*([-+]?[\d.,]+([eE][-+]?\d+)?|-+)\s*$"


def write_table(chunks: Iterable[pd.DataFrame], out: Path | None) -> None:
    """Write frames with the same columns as one table: to a file, or as CSV to stdout.

    The suffix of `out` gives the format. It is replaced only once all is written.
    """
    if out is None:
        sys.stdout.flush()
        _write_text(_tables(chunks), sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    if (write := _WRITERS.get(out.suffix.lower())) is None:
        raise BadInput(f"{out}: the name must end in one of {', '.join(_WRITERS)}.")
    with replacing(out) as file:
        write(_tables(chunks), file)


def write_file(content: bytes, out: Path) -> Path:
    """Write a whole file, such as a page, and return its path."""
    with replacing(out) as file:
        file.write(content)
    return out


@contextmanager
def replacing(out: Path) -> Iterator[BinaryIO]:
    """Open a file to write, which takes the place of `out` only once all is written."""
    target = out.resolve()
    partial_file = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}")
    if target.is_dir():
        raise BadInput(f"{out} is a folder. Name a file.")
    try:
        file = partial_file.open("xb")
    except OSError as error:
        raise BadInput(f"{out} cannot be written: {error.strerror}.") from error
    try:
        with file:
            yield file
        partial_file.replace(target)
    finally:
        partial_file.unlink(missing_ok=True)


def as_csv(rows: pd.DataFrame) -> str:
    """Return a table as CSV text."""
    file = io.BytesIO()
    _write_text(_tables([rows]), file, ",")
    return file.getvalue().decode()


def _tables(chunks: Iterable[pd.DataFrame]) -> Iterator[pa.Table]:
    """Arrow tables of bounded length; an empty frame still gives its columns."""
    for chunk in chunks:
        columns = [_as_array(values) for _, values in chunk.items()]
        table = pa.table(columns, names=[str(name) for name in chunk.columns])
        for start in range(0, max(len(table), 1), _BATCH_ROWS):
            yield table.slice(start, _BATCH_ROWS)


def _as_array(values: pd.Series) -> pa.Array:
    """A column of both numbers and text, as of forecasts by several studies, becomes text."""
    if values.dtype == object and pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer"):
        values = values.astype("str")
    return pa.array(values, from_pandas=True)


def _write_text(tables: Iterator[pa.Table], file: BinaryIO, separator: str) -> None:
    """Arrow's own writer quotes every text, which scripts and people then have to see past."""
    for number, table in enumerate(tables):
        if number == 0:
            names = _cells(pa.array(table.column_names, pa.string()), separator)
            file.write(f"{separator.join(names.to_pylist())}\n".encode())
        if len(table):
            cells = [_cells(column.combine_chunks(), separator) for column in table.columns]
            gap = '""' if len(cells) == 1 else ""  # a blank line would be no row
            rows = pc.binary_join_element_wise(
                *cells, separator, null_handling="replace", null_replacement=gap
            )
            lines = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")
            file.write(lines[0].as_buffer())
            file.write(b"\n")


def _cells(values: pa.Array, separator: str) -> pa.Array:
    kind = values.type
    if pa.types.is_boolean(kind):
        return pc.if_else(values, "True", "False")
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(values.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return values.cast(pa.string())
    encoded = values.cast(pa.string()).dictionary_encode()
    text = encoded.dictionary
    runs = pc.and_not(
        *(pc.match_substring_regex(text, pattern) for pattern in (_FORMULA, _HARMLESS))
    )
    text = pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    # Quoting semicolons too keeps a cell whole where a spreadsheet splits on them.
    text = pc.if_else(pc.match_substring_regex(text, f'[{separator};\t"\r\n]'), quoted, text)
    return text.take(encoded.indices)


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:

    first = next(tables, pa.table({}))
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_workbook(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        if not isinstance(value, str):
            return value.replace(tzinfo=None) if getattr(value, "tzinfo", None) else value
        if (number := _exact_number(value)) is not None:
            return number
        return as_text_cell(WriteOnlyCell(sheet), value)

    # A sheet is short enough to hold, and so one too long is refused before the slow part.
    parts, rows = [], 1
    for table in tables:
        parts.append(table)
        if (rows := rows + len(table)) > _SHEET_ROWS:
            raise BadInput(f"A sheet holds {_SHEET_ROWS:,} rows at most. Write .csv or .parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for number, table in enumerate(parts):
        names = [table.column_names] if number == 0 else []
        columns = (column.to_pylist() for column in table.columns)
        for row in chain(names, zip(*columns, strict=True)):
            sheet.append([cell(value) for value in row])
    book.save(file)


def as_text_cell(cell: Any, text: str) -> Any:
    """Put text in a workbook's cell, so that it is no formula even if it starts with =."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    cell.value = ILLEGAL_CHARACTERS_RE.sub("\ufffd", text)
    cell.data_type = "s"
    return cell


def _exact_number(text: str) -> float | None:
    """The number in a text that loses nothing as one, as 61.5 does and 007 does not."""
    try:
        number = float(text)
    except ValueError:
        return None
    same = text in (repr(number), repr(number).removesuffix(".0"))
    return number if same and abs(number) < 1e15 else None


_WRITERS: dict[str, Callable[[Iterator[pa.Table], BinaryIO], None]] = {
    ".csv": partial(_write_text, separator=","),
    ".tsv": partial(_write_text, separator="\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
