"""A user's table as built-in records, such as samples, rounds or cores."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rockcore.columns.catalogue import Meaning, column_of, common_names, meaning
from rockcore.columns.fillers import filler_mask
from rockcore.columns.matching import find_column
from rockcore.columns.names import LESS_THAN, MORE_THAN, REPEAT, bare, convertible, limit_column
from rockcore.columns.quantities import Kind
from rockcore.columns.units import convert, split_unit
from rockcore.common import schema
from rockcore.common.arrays import Floats
from rockcore.common.errors import BadInput, unknown
from rockcore.common.frames import as_frame
from rockcore.read.clock import DAY_S
from rockcore.read.mapping import MAPPING_FILE, Mapping, Rule
from rockcore.read.tabular.cells import Column
from rockcore.read.tabular.dates import from_serial, read_clock
from rockcore.read.tabular.grid import RejectedRow
from rockcore.read.tabular.numbers import decimal_mark
from rockcore.read.tabular.table import FileTable
from rockcore.rows.cells import as_typed

# The column that a file must have. A row must have it too, but for a specimen that was not broken.
_REQUIRED = {
    "samples": "depth_m", "holes": "hole", "rounds": "round", "cores": "ucs_mpa",
    "point_loads": "is50_mpa", "strata": "top_m", "core_runs": "top_m",
}  # fmt: skip
_RESTART_SHARE = 0.3

# For each built-in column, the file's column name and its unit.
Sources = dict[str, tuple[str, str | None]]


def to_records(table: FileTable, kind: str, name: str, mapping: Mapping | None = None) -> FileTable:
    """Give a table's columns their built-in names and units, and keep its other columns.

    `kind` is one of `schema.RECORDS`, and `name` the file's path in its campaign, by which the
    `mapping` knows it. `table` is not changed.

    In the result, site, round and hole are text, and "" where unknown. A log without a hole is
    named after its file, and a round without an id after its chainage. Rows that cannot be true are
    rejected.
    """
    rule = mapping.for_file(name) if mapping else Rule()
    by_name = {str(column_name): values for column_name, values in table.rows.items()}
    lines = by_name.pop(schema.LINE).to_numpy()
    try:
        sources = _sources(tuple(by_name), kind, tuple(rule.columns.items()))
    except BadInput as error:
        raise BadInput(f"{name} does not fit {MAPPING_FILE}. {error}") from error
    result = replace(table, notes=[*table.notes], unread=[*table.unread], unclear={**table.unclear})
    records = _Records(name, kind, result, by_name, lines)
    records.take(sources)
    records.fill(rule.constants)
    records.complete()
    result.rows = records.frame({column_name for column_name, _ in sources.values()})
    _reject_impossible(result, table.rows, kind, name)
    if kind == "samples":
        _refuse_restarts(result.rows, name)
    return result


@lru_cache(maxsize=256)
def _sources(
    column_names: tuple[str, ...],
    kind: str,
    declared: tuple[tuple[str, tuple[str, str | None]], ...],
) -> Sources:
    """Return where each built-in column comes from: by the mapping, or else by its names."""
    sources: Sources = {}
    for written, (column, unit) in declared:
        column_name = find_column(written, column_names)
        if column not in schema.COLUMNS[kind]:
            raise unknown(f"column of {kind}", column, schema.COLUMNS[kind])
        sources[column] = column_name, unit or split_unit(column_name)[1]
    used = {column_name for column_name, _ in sources.values()}
    # A column's own name goes before another column's common name.
    for own_name in (True, False):
        for column in [column for column in schema.COLUMNS[kind] if column not in sources]:
            for column_name in common_names(column, column_names):
                fits = not own_name or bare(column_name) == bare(column)
                if fits and column_name not in used and convertible(column_name, column):
                    whole_unit = column_name if bare(column_name) in ("kgm3", "rpm") else None
                    sources[column] = column_name, split_unit(column_name)[1] or whole_unit
                    used.add(column_name)
                    break
    # Exports that turn underscores into spaces hide a unit such as m/s: "Vp M S".
    for column_name in (column_name for column_name in column_names if column_name not in used):
        if (column := column_name.casefold().replace(" ", "_")) in schema.COLUMNS[kind]:
            sources.setdefault(column, (column_name, split_unit(column)[1]))
    return sources


@dataclass
class _Records:
    """The built-in columns of one file, as they are made.

    Attributes
    ----------
    table
        Takes the notes.
    as_sent
        The file's columns by name.
    """

    name: str
    kind: str
    table: FileTable
    as_sent: dict[str, pd.Series]
    lines: np.ndarray
    built_in: dict[str, Any] = field(default_factory=dict)

    def take(self, sources: Sources) -> None:
        """Convert the file's columns to the built-in ones that they stand for."""
        for column, (column_name, unit) in sources.items():
            found = meaning(column)
            if found.kind == Kind.DATE:
                self.built_in[column] = self._dates(column_name, column, unit)
            elif found.unit or found.limits:
                self.built_in[column] = self._numbers(column_name, column, unit)
            else:
                self.built_in[column] = self._as_text(column_name).text()
        if assumed := [
            f"{column_name!r} as {column}"
            for column, (column_name, unit) in sources.items()
            if not unit and split_unit(column)[1]
        ]:
            self.table.notes.append(f"{self.name}: no unit is given, so read {', '.join(assumed)}.")

    def fill(self, constants: dict[str, str]) -> None:
        """Put the mapping's values where the rows give none."""
        for column, text in constants.items():
            if column == "heading":  # which is a column of the file's own, under any name
                column_name = column_of(column, self.as_sent) or column
                given = self.as_sent.get(column_name, self._repeated(text))
                self.as_sent[column_name] = as_typed(given).fillna(text)
            elif column in schema.COLUMNS[self.kind]:
                constant = _constant(column, text)
                values = self.built_in.get(column, [None] * len(self.lines))
                self.built_in[column] = pd.Series(values, dtype=constant.dtype).fillna(constant[0])

    def complete(self) -> None:
        """Add the ids and dates that follow from the rest, or refuse the file."""
        columns = self.built_in
        if self.kind == "rounds" and "round" not in columns and "chainage_m" in columns:
            chainages = pa.array(columns["chainage_m"], from_pandas=True)
            columns["round"] = pd.Series(chainages.cast("string"))
        if (required := _REQUIRED[self.kind]) not in columns:
            raise BadInput(
                f"{self.name} has no column for {required}, which {self.kind} need; its columns "
                f"are {', '.join(list(self.as_sent)[:40])}. Rename one to {required}, or map it in "
                f"{MAPPING_FILE}."
            )
        if self.kind == "samples":
            columns.setdefault("hole", self._repeated(PurePosixPath(self.name).stem))
            if "time" in columns and (days := common_names("date", self.as_sent)):
                day = np.asarray(self._dates(days[0], "date", None))
                since = np.asarray(columns["time"]) - np.datetime64(0, "us")
                dated = (since < np.timedelta64(1, "D")) & ~np.isnat(day)
                columns["time"] = np.where(dated, day.astype("M8[D]") + since, columns["time"])
        for key in schema.HOLE_KEY:
            if key in columns:
                ids = pd.Series(columns[key], dtype="str").fillna("")
                # Whole ids come out of some programs as 12.0.
                whole = ids.iloc[0].endswith(".0") and ids.str.fullmatch(r"(\d+\.0)?").all()
                columns[key] = ids.str.removesuffix(".0") if whole else ids
            elif key in schema.COLUMNS[self.kind]:
                columns[key] = self._repeated("")

    def frame(self, used: set[str]) -> pd.DataFrame:
        """Return the built-in columns in order, and then the file's own but for those `used`."""
        known = schema.COLUMNS[self.kind]
        columns = {column: self.built_in[column] for column in known if column in self.built_in}
        for column_name, values in self.as_sent.items():
            if column_name not in used:
                columns[f"{column_name}{REPEAT}2" if column_name in known else column_name] = values
        return as_frame(columns | {schema.LINE: self.lines})

    def _repeated(self, text: str) -> pd.Series:
        return pd.Series(pa.repeat(text, len(self.lines)), dtype="str")

    def _as_text(self, column_name: str) -> Column:
        cells = pa.array(self.as_sent[column_name]).cast(pa.string())
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        return Column(self.name, column_name, cells, self.lines)

    def _dates(self, column_name: str, column: str, pattern: str | None) -> Any:
        if self.as_sent[column_name].dtype.kind == "M":
            return self.as_sent[column_name]
        source = self._as_text(column_name)
        source.convention = self.table.conventions.of_dates(column)
        dates = _times(source, self.as_sent[column_name], column, pattern)
        self.table.list_unread(source)
        return dates

    def _numbers(self, column_name: str, column: str, unit: str | None) -> Floats:
        """Return a column in the built-in one's unit. Its limit columns are converted with it."""
        quantity, wanted = split_unit(column)
        if self.as_sent[column_name].dtype.kind in "if":
            values = self.as_sent[column_name].to_numpy(float)
            source = Column(self.name, column_name, pa.nulls(0), self.lines)
        else:
            source = self._as_text(column_name)
            values = source.numbers(decimal_mark([source.cells]), unit or wanted)
            limits = self.table.limit_columns(column_name, self.lines, source)
            self.as_sent |= {name: pd.Series(limit) for name, limit in limits.items()}

        def converted(numbers: Floats) -> Floats:
            try:
                return convert(numbers, unit, wanted) if unit and wanted else numbers
            except BadInput as error:
                raise BadInput(f"{source.place}: {error}") from error

        for side in (LESS_THAN, MORE_THAN):
            if (name := limit_column(column_name, side)) in self.as_sent:
                parsed = pd.to_numeric(self.as_sent.pop(name), errors="coerce").to_numpy(float)
                self.as_sent[limit_column(column, side)] = pd.Series(converted(parsed))
        result, found = converted(values), meaning(column)
        # A log's impossible readings stay, for the cleaning to flag.
        if self.kind != "samples" and (impossible := _outside_limits(result, found)).any():
            fillers = filler_mask(f"{quantity} ({unit})" if unit else column, values)
            if column != _REQUIRED[self.kind] and found.kind != Kind.POSITION:
                fillers |= values <= 0  # such as -1, or a density of 0
            source.note_fillers(values, fillers & impossible)
            result = np.where(fillers & impossible, np.nan, result)
        self.table.list_unread(source)
        return result


def _times(source: Column, values: pd.Series, column: str, unit: str | None) -> np.ndarray:
    """Return dates. A log's seconds or times of day count from 1970, which marks them undated."""
    if values.dtype.kind in "if" and column != "time":
        if (days := from_serial(values.to_numpy(float))) is not None:
            return days
    elif values.dtype.kind in "if":
        counted = values.to_numpy(float)
        # No rig logs every few milliseconds: these are a spreadsheet's fractions of a day.
        steps = np.diff(np.unique(counted[np.isfinite(counted)]))
        if not unit and len(steps) and np.median(steps) < 0.005:
            if (days := from_serial(counted)) is not None:
                return days
            if np.nanmax(counted) < 1:
                counted = np.round(counted * DAY_S)
        since = convert(counted, unit or "s", "us")
        return np.where(np.abs(since) < 1e17, since, np.nan).round().astype("M8[us]")
    dates = source.dates(unit or "")
    if column == "time" and np.isnat(dates).all():
        dates = np.datetime64(0, "us") + read_clock(source.cells)
        source.unread = source.unread[np.isnat(dates[source.unread])]
    return dates


def _constant(column: str, text: str) -> pd.Series:
    """Return a value from the mapping, in the type of its column."""
    found = meaning(column)
    try:
        if found.kind == Kind.DATE:
            return pd.Series([datetime.fromisoformat(text)]).astype("M8[us]")
        return pd.Series([text]).astype(float if found.unit or found.limits else "str")
    except (TypeError, ValueError):
        raise BadInput(f"{MAPPING_FILE}: {text!r} is no value for {column}.") from None


def _outside_limits(values: Floats, found: Meaning) -> np.ndarray:
    low, high = found.limits or (-np.inf, np.inf)
    return (values < low) | (values > high)


def _reject_impossible(table: FileTable, original: pd.DataFrame, kind: str, name: str) -> None:
    """Set aside the rows that lack their key or cannot be true."""
    rows, reasons = table.rows, dict[np.intp, str]()
    for column in schema.COLUMNS[kind] if kind != "samples" else ():
        if column in rows and (limits := meaning(column).limits):
            values = rows[column].to_numpy()
            outside = {
                at: f"{column} is {values[at]:g}, expected {limits[0]:g} to {limits[1]:g}"
                for at in np.flatnonzero(_outside_limits(values, meaning(column)))
            }
            if len(outside) > max(2, rows[column].count() / 2):
                at, reason = next(iter(outside.items()))
                raise BadInput(
                    f"{name}, line {rows[schema.LINE].iloc[at]}: {reason}, and most rows are as "
                    f"far out. Give the column's unit in its name or in {MAPPING_FILE}."
                )
            reasons |= outside
    if kind not in ("cores", "point_loads"):
        key = rows[_REQUIRED[kind]]
        lacking = np.isnan(key.to_numpy()) if key.dtype.kind == "f" else key == ""
        reasons |= dict.fromkeys(np.flatnonzero(lacking), f"no {_REQUIRED[kind]}")
    if reasons:
        places = sorted(reasons)
        cells = original.iloc[places].drop(columns=schema.LINE).astype("str").fillna("")
        texts = map(", ".join, cells.itertuples(index=False))
        lines = rows[schema.LINE].iloc[places].tolist()
        table.reject(name, list(map(RejectedRow, lines, map(reasons.__getitem__, places), texts)))
        table.rows = rows.drop(index=places).reset_index(drop=True)


def _refuse_restarts(rows: pd.DataFrame, name: str) -> None:
    """Refuse logs that start again under one id: the column of their holes was not recognised."""
    depth, key = rows["depth_m"], [*schema.HOLE_KEY, *filter(None, [column_of("heading", rows)])]
    if not (depth < _RESTART_SHARE * depth.shift()).any():
        return
    by_hole = depth.groupby([rows[name] for name in key], sort=False, dropna=False)
    above = by_hole.shift()
    restarts = rows[(depth < _RESTART_SHARE * above) & (above >= 0.5)]
    # Rows in no order fall often, a few holes are drilled twice, and a log may be pasted twice.
    if len(restarts) < max(2, by_hole.ngroups / 2) or (depth < above).mean() > 0.25:
        return
    if not rows.drop(columns=schema.LINE).duplicated()[restarts.index].all():
        first = restarts.iloc[0]
        raise BadInput(
            f"{name}, line {first[schema.LINE]}: the depth starts again within a hole, as it does "
            f"{len(restarts):,} times. Name the columns that tell the logs apart `round` and "
            f"`hole`, or map them in {MAPPING_FILE}."
        )
