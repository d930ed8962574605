"""The records of parts with different columns and types, in one Arrow table and out of it again.

In a *mixed* table each column's name begins with its type, so `double ucs_mpa` and `large_string
ucs_mpa` stand side by side. Each record also has its part's *layout*: its columns, in order.
"""

import json
from collections import defaultdict
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from rockcore.common.frames import PLACE

_LAYOUT, _EMPTY = "layout", "null"
# The name and type of each column.
Layout = tuple[tuple[str, str], ...]


def mixed_name(name: str, kind: object) -> str:
    """Return what a mixed table calls a column of some Arrow type."""
    return f"{kind} {name}"


def as_mixed(records: pa.Table) -> pa.Table:
    """Return a part's records as a mixed table. No cell is copied."""
    layout = list(zip(records.column_names, map(str, records.schema.types), strict=True))
    zeros, names = np.zeros(len(records), np.int32), pa.array([json.dumps(layout)])
    columns = {_LAYOUT: pa.DictionaryArray.from_arrays(zeros, names, safe=False)}
    for (name, kind), column in zip(layout, records.columns, strict=True):
        if kind != _EMPTY:
            columns[mixed_name(name, kind)] = column
    return pa.table(columns)


def frames_by_layout(mixed: pa.Table) -> list[pd.DataFrame]:
    """Return a frame for each layout, in the order that they first come.

    Each is indexed by `PLACE`: where its records are among all. Files whose empty cells or whole
    numbers alone set them apart share a frame, so that there are few however many files there are.
    """
    if not len(mixed):
        return []
    layouts = mixed[_LAYOUT].combine_chunks()
    if len(layouts.dictionary) == 1:
        codes, used = np.empty(0, np.int32), np.zeros(1, np.int32)
    else:
        used = pd.unique(codes := layouts.indices.to_numpy())
    groups = _grouped(tuple(layouts.dictionary.take(used).to_pylist()))
    frames = []
    for layout, members in groups.items():
        places, rows = pd.RangeIndex(len(mixed), name=PLACE), mixed
        if len(groups) > 1:
            chosen = np.isin(codes, used[members])
            places, rows = places[chosen], mixed.filter(chosen)
        frame = pa.table({name: _column(rows, name, kind) for name, kind in layout}).to_pandas()
        frame.index = places
        frames.append(frame)
    return frames


@lru_cache(maxsize=64)
def _grouped(encoded: tuple[str, ...]) -> dict[Layout, list[int]]:
    """Return, for the layout of each frame, the positions of the layouts that it takes in."""
    layouts, kinds = [json.loads(layout) for layout in encoded], defaultdict[str, set[str]](set)
    for name, kind in {tuple(column) for layout in layouts for column in layout}:
        kinds[name] |= {kind} - {_EMPTY}
    # A column that is text here and numbers there is left to whoever knows what it means.
    common = {name: found.pop() for name, found in kinds.items() if len(found) == 1}
    common |= {name: "double" for name, found in kinds.items() if found == {"int64", "double"}}
    groups = defaultdict(list)
    for position, layout in enumerate(layouts):
        groups[tuple((name, common.get(name, kind)) for name, kind in layout)].append(position)
    return dict(groups)


def _column(rows: pa.Table, name: str, kind: str) -> pa.ChunkedArray | pa.Array:
    """Return a column of a mixed table in one type."""
    if kind == _EMPTY:
        return pa.nulls(len(rows))
    column, whole = rows[mixed_name(name, kind)], mixed_name(name, "int64")
    if kind == "double" and column.null_count and whole in rows.schema.names:
        return column.fill_null(rows[whole].cast(pa.float64(), safe=False))
    return column
