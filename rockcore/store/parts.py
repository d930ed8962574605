"""The Parquet parts of a table: writing them so that they open together, and reading them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rockcore.common import schema
from rockcore.common.errors import Damaged
from rockcore.common.frames import concat_in_order
from rockcore.common.names import digest
from rockcore.store.catalog import EVERYTHING, Catalog, Part, Scope
from rockcore.store.files import save_file_lists
from rockcore.store.layouts import as_mixed, frames_by_layout, mixed_name
from rockcore.store.ledger import Event
from rockcore.store.packs import Fetched, Pack, Packer, Span, stacked

_PARTS_AT_ONCE = 64
_STAMP, _TEXT = "timestamp[us]", "large_string"
_FILE, _LOG_ID = mixed_name(schema.FILE, _TEXT), mixed_name("log_id", _TEXT)
_UNPACKED = "samples"  # they are most of a store, and are read a few landings at a time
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


def _fetch(catalog: Catalog, keys: list[str]) -> list[Fetched]:
    """Return parts as mixed tables, but for damaged ones whose campaigns are withdrawn by now."""
    fetched = []
    for start in range(0, len(keys), _PARTS_AT_ONCE):
        some = keys[start : start + _PARTS_AT_ONCE]
        while some:
            try:
                contents = zip(some, catalog.get_many(some), strict=True)
                fetched += [Fetched(k, as_mixed(decode_part(c)), len(c)) for k, c in contents]
                break
            except Damaged as damage:
                if catalog.part(damage.key).campaign not in Catalog(catalog.store).withdrawn:
                    raise
                some.remove(damage.key)
    return fetched


def _packer(catalog: Catalog, table: str) -> Packer:
    return Packer(catalog, f"tables/{table}", f"tables/{table}", partial(_fetch, catalog))


def save_packs(catalog: Catalog, event: Event | None) -> None:
    """After an event is committed, store again those packs of what it added that are due."""
    if not event:
        return
    catalog.catch_up()
    for table in {table_of(part["key"]) for part in event.get("parts", [])} - {_UNPACKED}:
        _packer(catalog, table).save([part.key for part in catalog.parts(table, withdrawn=True)])
    if "file_list" in event:
        save_file_lists(catalog, event["campaign"])


def _pack_of(catalog: Catalog, parts: list[Part]) -> Pack:
    """Return a pack that has some parts of one table."""
    keys = [part.key for part in parts]
    if not parts or parts[0].table == _UNPACKED:
        return Pack().plus(_fetch(catalog, keys))
    return _packer(catalog, parts[0].table).read(keys)


def _counting(pack: Pack, parts: list[Part], scope: Scope) -> pa.Table:
    """Return, as a mixed table, the records of some of a pack's parts that count."""

    def counts_whole(part: Part) -> bool:
        return not (part.relabelled or part.superseded or part.landing <= scope.since)

    pieces = []
    for is_whole, run in groupby(parts, counts_whole):
        if is_whole:
            pieces.append(pack.take([part.key for part in run]))
        else:
            pieces += [_of_its_files(pack.take([part.key]), part, scope) for part in run]
    return stacked(pieces)


def _of_its_files(records: pa.Table, part: Part, scope: Scope) -> pa.Table:
    """Return the records of those of a part's files that count, under their present labels."""
    if not len(records):
        return records
    if part.relabelled:
        labels = pa.array(records[_FILE].to_pandas().replace(part.relabelled))
        at = records.column_names.index(_FILE)
        records = records.set_column(at, _FILE, pa.chunked_array(labels))
    if part.superseded:
        records = records.filter(~pc.field(_FILE).isin(part.superseded))
    if part.landing <= scope.since:
        records = records.filter(pc.field(_FILE).isin(scope.origin[part.campaign]))
    return records


def read_by_layout(
    catalog: Catalog, parts: list[Part], scope: Scope = EVERYTHING
) -> list[pd.DataFrame]:
    """Return the records that count in some parts of a table, as `frames_by_layout` gives them."""
    return frames_by_layout(_counting(_pack_of(catalog, parts), parts, scope))


def read_table(catalog: Catalog, parts: list[Part], scope: Scope = EVERYTHING) -> pd.DataFrame:
    """Return the records that count in some parts of a table, in the order of the parts."""
    return concat_in_order(read_by_layout(catalog, parts, scope) or [pd.DataFrame()])


def read_logs(catalog: Catalog, scope: Scope, log_ids: list[str]) -> list[pd.DataFrame]:
    """Return some logs' samples by layout, reading only the landings that brought those logs."""
    wanted = pa.array(log_ids, pa.large_string())
    holes = _pack_of(catalog, parts := catalog.parts("holes", scope))
    if _LOG_ID not in holes.rows.schema.names:
        return []
    found = np.flatnonzero(pc.is_in(holes.rows[_LOG_ID], wanted))
    spans = [holes.spans.get(part.key) or Span(0, 0, 0) for part in parts]
    starts, stops = (np.searchsorted(found, [span[end] for span in spans]) for end in (0, 1))
    landings = {parts[at].landing for at in np.flatnonzero(starts < stops)}
    parts = [part for part in catalog.parts("samples", scope) if part.landing in landings]
    pieces = []
    for start in range(0, len(parts), _PARTS_AT_ONCE):
        some = parts[start : start + _PARTS_AT_ONCE]
        if len(samples := _counting(_pack_of(catalog, some), some, scope)):
            pieces.append(samples.filter(pc.is_in(samples[_LOG_ID], wanted)))
    return frames_by_layout(stacked(pieces))
