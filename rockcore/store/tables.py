"""A table's current rows, from the parts that the catalog lists."""

from functools import partial
from itertools import groupby

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rockcore import schema
from rockcore.columns.catalogue import is_id
from rockcore.columns.matching import align_columns
from rockcore.drilling.tables import TABLES, BuiltIn
from rockcore.errors import unknown
from rockcore.read.stacking import stack
from rockcore.schema import CONTENT, WHERE_FROM, own_columns
from rockcore.store.catalog import EVERYTHING, Catalog, Part, Scope

_PARTS_AT_ONCE = 64
FORECAST = ["study", "version", "time", "table", "target"]


class Tables:
    """The tables within a scope. Each kind of record is fetched once, however many need it."""

    def __init__(self, catalog: Catalog, scope: Scope = EVERYTHING) -> None:
        self.catalog, self.scope = catalog, scope
        self.built_in = BuiltIn(partial(read_records, catalog, scope))
        self.records = self.built_in.records

    def read(self, name: str, window: int = 5) -> pd.DataFrame:
        if name in TABLES:
            return self.built_in.read(name, window)
        if name == schema.REJECTED:
            return self.records(name).reindex(columns=[*WHERE_FROM, "reason", "text"])
        frames = read_parts(self.catalog, self.catalog.parts(name, self.scope), self.scope)
        if name == schema.PREDICTIONS:
            return (
                self._with_measured(pd.concat(frames, ignore_index=True))
                if frames
                else pd.DataFrame(columns=FORECAST)
            )
        if not frames:
            raise unknown("table", name, [*self.catalog.plain_tables(self.scope), *schema.BUILT_IN])
        return _stack_plain(frames)

    def _with_measured(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        """Beside each forecast, what has been measured since."""
        measured = pd.Series(float("nan"), forecasts.index)
        for (table, target), own in forecasts.groupby(["table", "target"]):
            if target in (rows := self.read(table)):
                measured[own.index] = own[schema.ROW_ID].map(
                    rows.groupby(schema.ROW_ID)[target].first()
                )
        last = [
            "predicted",
            "lower",
            "upper",
            "measured",
            "in_domain",
            "note",
            schema.CAMPAIGN,
            schema.ROW_ID,
        ]
        return forecasts.assign(measured=measured)[
            [*forecasts.columns.drop(last, errors="ignore"), *last]
        ]


def read_records(catalog: Catalog, scope: Scope, kind: str) -> pd.DataFrame:
    frames = read_parts(catalog, catalog.parts(kind, scope), scope)
    # Later records are believed, so one that is sent again speaks from its latest place.
    return _once(stack(frames, kind), "max") if frames else pd.DataFrame()


def read_parts(
    catalog: Catalog, parts: list[Part], scope: Scope = EVERYTHING
) -> list[pd.DataFrame]:
    """Neighbouring parts with the same columns come as one frame."""
    tables = []
    for start in range(0, len(parts), _PARTS_AT_ONCE):
        some = parts[start : start + _PARTS_AT_ONCE]
        contents = catalog.store.get_many([part.key for part in some])
        tables += [
            _current(part, content, scope) for part, content in zip(some, contents, strict=True)
        ]
    alike = groupby((each for each in tables if len(each)), lambda each: each.schema)
    return [pa.concat_tables(same).to_pandas() for _, same in alike]


def _current(part: Part, content: bytes, scope: Scope) -> pa.Table:
    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    if part.superseded:
        table = table.filter(~pc.field(schema.FILE).isin(part.superseded))
    if part.landing <= scope.since:
        table = table.filter(pc.field(schema.FILE).isin(scope.origin[part.campaign]))
    return table


def _once(rows: pd.DataFrame, which: str = "min") -> pd.DataFrame:
    """Of files with the same content, only the first counts, or with "max" the last."""
    if CONTENT not in rows:
        return rows
    file = rows.groupby(schema.SOURCE_FILE, sort=False).ngroup()
    counting = file.groupby(rows[CONTENT]).transform(which)
    return rows[file == counting].drop(columns=CONTENT).reset_index(drop=True)


def _stack_plain(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Later files take the first one's spelling and unit of a column."""
    columns: dict[str, None] = {}
    for at, frame in enumerate(frames):
        own = align_columns(
            frame[own_columns(frame)], list(columns), frame[schema.FILE][0], required=False
        )
        columns |= dict.fromkeys(own)
        frames[at] = own.dropna(axis=1, how="all").join(frame[[*WHERE_FROM, CONTENT]])
    rows = _once(pd.concat(frames, ignore_index=True)).reindex(columns=[*columns, *WHERE_FROM])
    mixed = {name: _one_type(rows[name]) for name in columns if rows[name].dtype == object}
    ids = pd.util.hash_pandas_object(rows[WHERE_FROM], index=False)
    return rows.assign(**mixed, **{schema.ROW_ID: ids})


def _one_type(column: pd.Series) -> pd.Series:
    """For a column of numbers in one file and words in another. A few words are gaps."""
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.count() > column.count() / 2 and not is_id(str(column.name)):
        return numbers.astype(float)
    return column.astype("str").str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
