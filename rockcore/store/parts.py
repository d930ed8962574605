"""The Parquet parts of a table: writing them so that they open together, and reading them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rockcore.common import schema
from rockcore.common.errors import Damaged
from rockcore.common.names import digest
from rockcore.store.catalog import EVERYTHING, Catalog, Part, Scope

_PARTS_AT_ONCE = 64
_SMALL_BYTES, _MOST_SMALL_PARTS = 16 * 2**10, 4096
# So few parts are fetched and checked each time, even if they are remembered.
_FEW_PARTS = 32
# By a hash of the content, which is also a part's name, so no entry can be stale.
_small_parts: dict[str, pa.Table] = {}
_STAMP, _TEXT = "timestamp[us]", "large_string"
_NUMBERS = ("double", "float", "int64", "int32", "uint64")


@dataclass(frozen=True)
class NewPart:
    """A part that no event lists yet.

    Attributes
    ----------
    files
        How many files have records in it.
    columns
        Of a plain table.
    types
        The Arrow type of each of its columns.
    """

    key: str
    table: str
    files: int
    columns: list[str]
    types: dict[str, str]

    def listed(self, **more: Any) -> dict[str, Any]:
        """Return its entry in an event, with any other fields of `Part` that are set."""
        entry = {"key": self.key, "table": self.table, "files": self.files, "columns": self.columns}
        return entry | {name: value for name, value in more.items() if value}


def encode_part(table: str, records: pd.DataFrame, files: int) -> tuple[NewPart, bytes]:
    """Return a part and its content. A user's column that is empty has no type, so it fits any."""
    arrow = pa.Table.from_pandas(records, preserve_index=False).replace_schema_metadata()
    of_files = schema.own_columns(records)
    for name in of_files if table in schema.RECORDS or table not in schema.BUILT_IN else ():
        if name not in schema.COLUMNS.get(table, ()) and arrow[name].null_count == len(arrow):
            arrow = arrow.set_column(arrow.column_names.index(name), name, pa.nulls(len(arrow)))
    key = f"tables/{table}/{digest(content := arrow_to_parquet(arrow))}.parquet"
    columns = [] if table in schema.BUILT_IN else of_files
    return NewPart(key, table, files, columns, _types(arrow.schema)), content


def widen_tables(
    catalog: Catalog, parts: Iterable[NewPart]
) -> tuple[dict[str, dict[str, str]], dict[str, bytes]]:
    """Return the `column_types` of the catalog's next event, and the objects to write before it.

    Programs that open a folder of Parquet files take the columns and types of the first by name.
    So each table has a part with no rows, named to come first, whose columns hold those of all the
    others. A new one is written whenever a part brings another column or type.
    """
    widened: dict[str, dict[str, str]] = {}
    for part in parts:
        if part.table not in widened:
            known = catalog.column_types.get(part.table)
            widened[part.table] = dict(known or _types_in_format_1(catalog, part.table))
        _widen(widened[part.table], part.types)
    widened = {
        name: types for name, types in widened.items() if types != catalog.column_types.get(name)
    }
    objects = {}
    for table, types in widened.items():
        content = empty_part(types)
        objects[f"{first_part(table, catalog.length + 1)}{digest(content)[:8]}.parquet"] = content
    return widened, objects


def table_of(key: str) -> str:
    """Return the table that a part's key puts it in."""
    return key.split("/")[1]


def first_part(table: str, event: int) -> str:
    """Return how the key begins of the empty part that an event wrote for a table."""
    return f"tables/{table}/0-columns-{10_000_000 - event}-"


def empty_part(types: dict[str, str]) -> bytes:
    """Return a part with columns of these types, and no rows."""
    columns = pa.schema({name: pa.type_for_alias(alias) for name, alias in types.items()})
    return arrow_to_parquet(columns.empty_table())


def _types_in_format_1(catalog: Catalog, table: str) -> dict[str, str]:
    types: dict[str, str] = {}
    for name in catalog.store.names(f"tables/{table}") if catalog.format_1_length else ():
        with suppress(Damaged):  # whoever needs its rows is told
            _widen(types, catalog.store.read(f"tables/{table}/{name}", types_of))
    return types


def types_of(content: bytes) -> dict[str, str]:
    """Return the Arrow type of each column of a part."""
    return _types(pq.read_schema(pa.BufferReader(content)))


def _widen(types: dict[str, str], others: dict[str, str]) -> None:
    for name, other in others.items():
        both = {types.get(name, "null"), other} - {"null"}
        if len(both) > 1:
            types[name] = "double" if both.issubset(_NUMBERS) else _TEXT
        else:
            types[name] = both.pop() if both else "null"


def _types(arrow: pa.Schema) -> dict[str, str]:
    """Return the name of each column's type, or of the nearest that can hold it."""
    names = {field.name: str(field.type) for field in arrow}
    return {
        column: name
        if name in ("null", "bool", *_NUMBERS)
        else _STAMP
        if "timestamp" in name
        else _TEXT
        for column, name in names.items()
    }


def arrow_to_parquet(arrow: pa.Table) -> bytes:
    """Return an Arrow table as Parquet, with no seal."""
    sink = pa.BufferOutputStream()
    pq.write_table(arrow, sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def decode_part(content: bytes) -> pa.Table:
    """Return all the records of a part."""
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)


def _fetch(catalog: Catalog, parts: list[Part], from_memory: bool) -> list[pa.Table | None]:
    """Return parts' records; or None for a damaged one whose campaign is withdrawn by now."""
    found = {
        part.key: _small_parts.get(part.key.rpartition("/")[2]) if from_memory else None
        for part in parts
    }
    missing = [key for key, records in found.items() if records is None]
    while missing:
        try:
            found.update(zip(missing, map(_remembered, catalog.get_many(missing)), strict=True))
            break
        except Damaged as damage:
            campaign = next(part.campaign for part in parts if part.key == damage.key)
            if not Catalog(catalog.store).campaigns[campaign].withdrawn:
                raise
            missing.remove(damage.key)
    return [found[part.key] for part in parts]


def _remembered(content: bytes) -> pa.Table:
    """Decode a part, and remember it if it is small: every landing reads its whole table."""
    if len(content) > 2 * _SMALL_BYTES:
        return decode_part(content)
    if (records := _small_parts.get(name := f"{digest(content)}.parquet")) is None:
        records = decode_part(content)
        if len(_small_parts) >= _MOST_SMALL_PARTS:
            _small_parts.clear()
        if records.nbytes <= _SMALL_BYTES:
            _small_parts[name] = records
    return records


def current_records(
    catalog: Catalog, parts: list[Part], scope: Scope = EVERYTHING
) -> Iterator[tuple[Part, pa.Table]]:
    """Yield each part that has records which count, and those records."""
    for start in range(0, len(parts), _PARTS_AT_ONCE):
        some = parts[start : start + _PARTS_AT_ONCE]
        for part, records in zip(some, _fetch(catalog, some, len(parts) > _FEW_PARTS), strict=True):
            if records is None:
                continue
            if part.relabelled:
                labels = records[schema.FILE].to_pandas().replace(part.relabelled)
                at = records.column_names.index(schema.FILE)
                records = records.set_column(at, schema.FILE, pa.chunked_array(pa.array(labels)))
            if part.superseded:
                records = records.filter(~pc.field(schema.FILE).isin(part.superseded))
            if part.landing <= scope.since:
                records = records.filter(pc.field(schema.FILE).isin(scope.origin[part.campaign]))
            if len(records):
                yield part, records


def as_frames(tables: Iterable[pa.Table]) -> list[pd.DataFrame]:
    """Return a frame for each run of neighbours with the same columns."""
    alike = groupby(tables, lambda table: table.schema)
    return [pa.concat_tables(same).to_pandas() for _, same in alike]


def read_parts(
    catalog: Catalog, parts: list[Part], scope: Scope = EVERYTHING
) -> list[pd.DataFrame]:
    """Return the records that count in some parts, as `as_frames` gives them."""
    return as_frames(records for _, records in current_records(catalog, parts, scope))
