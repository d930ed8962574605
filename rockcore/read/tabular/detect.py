"""Telling CSV, Excel, Parquet and LAS apart by content."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile, read_metadata

from rockcore.common.errors import BadInput
from rockcore.read import limits
from rockcore.read.formats import las, logs
from rockcore.read.tabular.delimited import csv_grids
from rockcore.read.tabular.grid import Grid
from rockcore.read.tabular.header import tidy, unique_names

TABLE_FORMATS = ("csv", "excel", "parquet", "las")
_WORKBOOK_MARKS, _PARQUET_MARK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1"
# How the files start that may hold far more than their size.
PACKED_MARKS = (*_WORKBOOK_MARKS, _PARQUET_MARK)
_GEF = re.compile(rb"\W*#\s*GEFID\s*=", re.IGNORECASE)
_HEAD_BYTES = 64 * 1024
_BATCH_CELLS = 1_000_000


def read_grids(name: str, file: BinaryIO, sheet: str | None) -> Iterator[Grid]:
    """Yield the cells of a CSV, Excel, Parquet or LAS file from its start, in one part or more.

    `name` is for messages. Formats other than workbooks ignore `sheet`.
    """
    limits.check(name, file.seek(0, os.SEEK_END), limits.MAX_FILE_BYTES, "bytes")
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    magic = head[:4]
    file.seek(0)
    if magic in _WORKBOOK_MARKS:
        from rockcore.read.tabular.workbook import sheet_grid

        yield sheet_grid(name, file, sheet)
    elif magic == _PARQUET_MARK:
        try:
            yield from _parquet_grids(name, file)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise BadInput(f"{name} is a damaged Parquet file ({error}). Send it again.") from error
    elif las.recognises(head):
        yield las.las_grid(name, file.read(logs.MAX_LOG_BYTES + 1))
    elif _GEF.match(head.replace(b"\0", b"")):
        raise BadInput(
            f"{name} is a GEF file (Geotechnical Exchange Format), which is not read. "
            "Export its table as CSV."
        )
    else:
        yield from csv_grids(name, file)


def _parquet_grids(name: str, file: BinaryIO) -> Iterator[Grid]:
    """Yield the parts of a Parquet file. It has no lines, so its rows are numbered from 1."""
    metadata = read_metadata(file)
    # Text is stored once and repeated by number, so it is measured before it is spelled out.
    texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
    parquet = ParquetFile(file, read_dictionary=texts, pre_buffer=False, buffer_size=1024**2)
    schema = parquet.schema_arrow
    limits.check_shape(name, metadata.num_rows, len(schema))
    unpacked = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    limits.check(name, unpacked, limits.MAX_UNPACKED_BYTES, "bytes when unpacked")
    names = unique_names([tidy(column_name) for column_name in schema.names])
    batches = parquet.iter_batches(_BATCH_CELLS // max(len(names), 1), use_threads=False)
    line, unpacked = 1, 0
    for batch in batches if metadata.num_rows else [pa.RecordBatch.from_pylist([], schema)]:
        batch.validate(full=True)
        unpacked += sum(map(_text_bytes, batch.columns))
        limits.check(name, unpacked, limits.MAX_FILE_BYTES - 1, "bytes of text")
        columns = [_plain_type(name, *pair) for pair in zip(names, batch.columns, strict=True)]
        yield Grid(name, "parquet", names, columns, np.arange(line, line + len(batch)))
        line += len(batch)


def _text_bytes(cells: pa.Array) -> int:
    if not pa.types.is_dictionary(cells.type) or pa.types.is_primitive(cells.type.value_type):
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0


def _plain_type(name: str, column_name: str, cells: pa.Array) -> pa.Array:
    """Return a Parquet column as integers, floats, times or text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kind = cells.type
    if pa.types.is_nested(kind):
        raise BadInput(f"{name}, column {column_name!r}: holds {kind}. Give one value a cell.")
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return cells.cast(pa.int64())
    if pa.types.is_floating(kind) or pa.types.is_null(kind) or kind == pa.uint64():
        return cells.cast(pa.float64(), safe=False)
    if pa.types.is_decimal(kind):
        return cells.cast(pa.string()).cast(pa.float64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_boolean(kind):
        return pa.array(["False", "True"]).take(cells.cast(pa.int8()))
    return cells.cast(pa.string())
