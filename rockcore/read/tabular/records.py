"""A user's table as built-in records: samples, holes, rounds or cores."""

from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rockcore import schema
from rockcore.columns.censoring import LESS_THAN, MORE_THAN, limit_column
from rockcore.columns.matching import REPEAT, bare, common_names, convertible, find_column
from rockcore.columns.units import convert, split_unit
from rockcore.errors import BadInput, unknown
from rockcore.frames import as_frame
from rockcore.read.clock import DAY_S
from rockcore.read.mapping import MAPPING_FILE, Mapping, Rule
from rockcore.read.tabular.cells import Column
from rockcore.read.tabular.dates import from_serial, read_clock
from rockcore.read.tabular.numbers import decimal_mark
from rockcore.read.tabular.table import Table

# The column that a file must have. A row must have it too, but for a core that was not crushed.
_REQUIRED = {
    "samples": "depth_m", "holes": "hole", "rounds": "round", "cores": "ucs_mpa",
    "point_loads": "is50_mpa", "strata": "top_m", "core_runs": "top_m",
}  # fmt: skip
_DATES = ("time", "date", "started")
_RESTART_SHARE = 0.3
# What is physically possible, not what is usual.
PHYSICAL_LIMITS = {
    "ucs_mpa": (0, 600), "is50_mpa": (0, 40), "vp_m_s": (100, 9000),
    "bulk_density_g_cm3": (0.3, 8), "dry_density_g_cm3": (0.3, 8),
    "porosity_pct": (0, 100), "water_content_pct": (0, 300),
    "depth_m": (0, 13_000), "depth_to_m": (0, 13_000), "length_m": (0, 13_000),
    "bit_diameter_mm": (0, 2000), "rod_length_m": (0, 30), "area_m2": (0, 5000),
    "advance_m": (0, 100), "planned_volume_m3": (0, 1e7), "excavated_volume_m3": (0, 1e7),
    "explosives_kg": (0, 1e7), "powder_factor_kg_m3": (0, 50),
}  # fmt: skip

# For each built-in column, the file's heading and its unit.
Sources = dict[str, tuple[str, str | None]]


def to_records(table: Table, kind: str, name: str, mapping: Mapping | None = None) -> Table:
    """Give a table's columns their built-in names and units, and keep its other columns.

    Site, round and hole are text, and "" where unknown. A log without a hole is named after its
    file, and a round without an id after its chainage.
    """
    rule = mapping.for_file(name) if mapping else Rule()
    given = {str(heading): values for heading, values in table.rows.items()}
    lines = given.pop(schema.LINE).to_numpy()
    result = replace(table, notes=[*table.notes], unread=[*table.unread])
    try:
        sources = _sources(tuple(given), kind, tuple(rule.columns.items()))
    except BadInput as error:
        raise BadInput(f"{name} does not fit {MAPPING_FILE}. {error}") from error
    built = {
        column: _convert(result, name, given[heading], lines, column, unit, given)
        for column, (heading, unit) in sources.items()
    }
    for column, (heading, unit) in sources.items():
        for side in (LESS_THAN, MORE_THAN):
            if split_unit(column)[1] and (own := limit_column(heading, side)) in given:
                limits = _convert(result, name, given.pop(own), lines, column, unit)
                given[limit_column(column, side)] = limits
    if guessed := [
        f"{heading!r} as {column}"
        for column, (heading, unit) in sources.items()
        if not unit and split_unit(column)[1]
    ]:
        result.notes.append(f"{name}: no unit is given, so read {', '.join(guessed)}.")
    for column, value in rule.constants.items():
        if column in schema.COLUMNS[kind]:
            constant = _constant(column, value)
            built[column] = pd.Series(built.get(column, [None] * len(lines)), dtype=constant.dtype)
            built[column] = built[column].fillna(constant.iloc[0])
    _complete(result, built, given, kind, name, lines)

    used = {heading for heading, _ in sources.values()}
    others = {
        heading + f"{REPEAT}2" * (heading in schema.COLUMNS[kind]): values
        for heading, values in given.items()
        if heading not in used
    }
    known = {column: built[column] for column in schema.COLUMNS[kind] if column in built}
    result.rows = as_frame(known | others | {schema.LINE: lines})
    _reject(result, table.rows, kind, name)
    if kind == "samples":
        _refuse_restarts(result.rows, name)
    return result


@lru_cache(maxsize=256)
def _sources(
    headings: tuple[str, ...],
    kind: str,
    declared: tuple[tuple[str, tuple[str, str | None]], ...],
) -> Sources:
    sources: Sources = {}
    for written, (column, unit) in declared:
        heading = find_column(written, headings)
        if column not in schema.COLUMNS[kind]:
            raise unknown(f"column of {kind}", column, schema.COLUMNS[kind])
        sources[column] = heading, unit or split_unit(heading)[1]
    used = {heading for heading, _ in sources.values()}
    # A column's own name goes before another column's common name.
    for own_name in (True, False):
        for column in [each for each in schema.COLUMNS[kind] if each not in sources]:
            for heading in common_names(column, headings):
                fits = not own_name or bare(heading) == bare(column)
                if fits and heading not in used and convertible(heading, column):
                    whole_unit = heading if bare(heading) in ("kgm3", "rpm") else None
                    sources[column] = heading, split_unit(heading)[1] or whole_unit
                    used.add(heading)
                    break
    return sources


def _convert(
    table: Table,
    name: str,
    values: pd.Series,
    lines: np.ndarray,
    column: str,
    unit: str | None,
    given: dict[str, Any] | None = None,
) -> Any:
    """One column in the type and unit of a built-in one."""
    wanted = split_unit(column)[1]
    is_number = bool(wanted) or column == "fracture_index"
    if is_number and values.dtype.kind in "if":
        read = values.to_numpy(float)
    elif column in _DATES and values.dtype.kind == "M" and not unit:
        return values
    else:
        cells = pa.array(values).cast(pa.string())
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        source = Column(name, str(values.name), cells, lines)
        if is_number:
            read = source.numbers(decimal_mark([cells]), unit or wanted)
            if given is not None:
                limits = table.limit_columns(source.name, lines, source)
                given |= {heading: pd.Series(each) for heading, each in limits.items()}
        elif column in _DATES:
            read = _times(source, values, column, unit)
        else:
            return source.text()
        table.list_unread(source)
    try:
        return convert(read, unit, wanted) if unit and wanted else read
    except BadInput as error:
        raise BadInput(f"{name}, column {values.name!r}: {error}") from error


def _times(source: Column, values: pd.Series, column: str, unit: str | None) -> np.ndarray:
    """A log's seconds or times of day are counted from 1970, which marks them as undated."""
    if values.dtype.kind == "M":
        return values.to_numpy()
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


def _constant(column: str, value: str) -> pd.Series:
    dtype = float if split_unit(column)[1] else "M8[us]" if column in _DATES else "str"
    try:
        return pd.Series([datetime.fromisoformat(value) if column in _DATES else value]).astype(
            dtype
        )
    except (TypeError, ValueError):
        raise BadInput(f"{MAPPING_FILE}: {value!r} is no value for {column}.") from None


def _complete(
    table: Table,
    built: dict[str, Any],
    given: dict[str, pd.Series],
    kind: str,
    name: str,
    lines: np.ndarray,
) -> None:
    """Fill in the ids and dates that follow from the rest, or refuse the file."""
    if kind == "rounds" and "round" not in built and "chainage_m" in built:
        built["round"] = pd.Series(pa.array(built["chainage_m"], from_pandas=True).cast("string"))
    if (required := _REQUIRED[kind]) not in built:
        raise BadInput(
            f"{name} has no column for {required}, which {kind} need; its columns are "
            f"{', '.join(list(given)[:40])}. Rename one to {required}, or map it in {MAPPING_FILE}."
        )
    if kind == "samples":
        built.setdefault("hole", _same(PurePosixPath(name).stem, len(lines)))
        if "time" in built and (days := common_names("date", given)):
            day = np.asarray(_convert(table, name, given[days[0]], lines, "date", None))
            since = np.asarray(built["time"]) - np.datetime64(0, "us")
            dated = (since < np.timedelta64(1, "D")) & ~np.isnat(day)
            built["time"] = np.where(dated, day.astype("M8[D]") + since, built["time"])
    for key in schema.HOLE_KEY:
        if key in built:
            ids = pd.Series(built[key], dtype="str").fillna("")
            # Whole ids come out of some programs as 12.0.
            whole = ids.iloc[0].endswith(".0") and ids.str.fullmatch(r"(\d+\.0)?").all()
            built[key] = ids.str.removesuffix(".0") if whole else ids
        elif key in schema.COLUMNS[kind]:
            built[key] = _same("", len(lines))


def _same(text: str, rows: int) -> pd.Series:
    return pd.Series(pa.repeat(text, rows), dtype="str")


def _reject(table: Table, original: pd.DataFrame, kind: str, name: str) -> None:
    """Set aside the rows that lack their key or cannot be true."""
    rows, reasons = table.rows, dict[np.intp, str]()
    # A log's impossible readings stay, for the cleaning to flag.
    for column, (low, high) in PHYSICAL_LIMITS.items() if kind != "samples" else ():
        if column in rows and column in schema.COLUMNS[kind]:
            values = rows[column].to_numpy()
            outside = {
                at: f"{column} is {values[at]:g}, expected {low:g} to {high:g}"
                for at in np.flatnonzero((values < low) | (values > high))
            }
            if len(outside) > max(2, rows[column].count() / 2):
                at, reason = next(iter(outside.items()))
                raise BadInput(
                    f"{name}, line {rows[schema.LINE].iloc[at]}: {reason}, and most rows are as "
                    f"far out. Give the column's unit in its heading or in {MAPPING_FILE}."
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
        table.reject(name, list(zip(lines, map(reasons.__getitem__, places), texts, strict=True)))
        table.rows = rows.drop(index=places).reset_index(drop=True)


def _refuse_restarts(rows: pd.DataFrame, name: str) -> None:
    """Logs that start again under one id are other holes, whose column has not been recognised."""
    depth, key = rows["depth_m"], list(schema.HOLE_KEY)
    if not (depth < _RESTART_SHARE * depth.shift()).any():
        return
    by_hole = depth.groupby([rows[each] for each in key], sort=False)
    above = by_hole.shift()
    restarts = rows[(depth < _RESTART_SHARE * above) & (above >= 0.5)]
    # Rows in no order fall often, a few holes are drilled twice, and a log may be pasted twice.
    if len(restarts) < max(2, by_hole.ngroups / 2) or (depth < above).mean() > 0.25:
        return
    if not rows.drop(columns=schema.LINE).duplicated()[restarts.index].all():
        first = restarts.iloc[0]
        raise BadInput(
            f"{name}, line {first[schema.LINE]}: the depth starts again within a hole, as it does "
            f"{len(restarts):,} times. Head the columns that tell the logs apart `round` and "
            f"`hole`, or map them in {MAPPING_FILE}."
        )
