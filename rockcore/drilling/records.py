"""One row for each round, hole and specimen, out of the records of logs, plans and tables."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rockcore.common import schema
from rockcore.common.arrays import Ints
from rockcore.common.frames import numbers, texts, times
from rockcore.common.schema import NTH, ROW, SINCE, SOURCE_FILE, own_columns
from rockcore.drilling.ids import HOLE, ROUND, row_ids
from rockcore.rows.cells import differ_beyond_rounding
from rockcore.rows.matching import identify
from rockcore.rows.merge import merge

_IDENTITY = [ROW, SINCE, schema.CHANGED, NTH]


def is_listed(holes: pd.DataFrame) -> pd.Series:
    """Return which records of holes are lines of a table, and not from a rig's log or plan."""
    return texts(holes, "source").isin(["table", ""])


def with_rows(kind: str, records: pd.DataFrame) -> pd.DataFrame:
    """Return records with `schema.ROW`. Stored ones have it, and others are matched now."""
    if kind not in schema.RECORDS or kind == "samples" or ROW in records or records.empty:
        return records
    records = records.reset_index(drop=True)
    listed = is_listed(records) if kind == "holes" else pd.Series(True, records.index)
    parts = [without_rows(records[~listed])] if not listed.all() else []
    if listed.any():
        parts.append(identify(kind, records[listed]))
    return pd.concat(parts).sort_index()


def without_rows(holes: pd.DataFrame) -> pd.DataFrame:
    """Return the records of logs or plans, marked as having no rows: they join by their ids."""
    return holes.assign(**{ROW: np.uint64(0), SINCE: np.int32(0)})


def fill(first: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Add another frame's columns, row for row; where both have one, it only fills the gaps."""
    other, shared = other.set_axis(first.index), other.columns.intersection(first.columns)
    filled = {
        name: first[name].combine_first(other[name]) if first[name].notna().any() else other[name]
        for name in shared
        if first[name].hasnans
    }
    return pd.concat([first.assign(**filled), other.drop(columns=shared)], axis=1)


def look_up(rows: pd.DataFrame, records: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """The columns of each row's record, but for its key and provenance."""
    records = records.drop(columns=list(schema.PROVENANCE), errors="ignore")
    return rows[key].merge(records, on=key, how="left").drop(columns=key)


def join_by_place(aligned: pd.DataFrame, typed: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Return blast or hole records, with rows settled where aligning gave several the same ids.

    Rows that only complete each other get one `schema.ROW`. Otherwise they stay apart, and a row
    whose site or round was filled in by `ids.align` loses it again, so that it does not compete
    with the row whose file names it.

    Parameters
    ----------
    aligned, typed
        The records with their ids aligned, and as their files gave them.
    key
        `ROUND` or `HOLE`.
    """
    if aligned.empty:
        return aligned
    placed = aligned[aligned[ROW] != 0]
    placed = placed[placed.groupby(key)[ROW].transform("nunique") > 1]
    if placed.empty:
        return aligned
    rows = merge(placed)
    by_place, cells = (
        rows.groupby(key),
        [name for name in own_columns(rows) if name not in (*HOLE, "source", "log_id")],
    )
    is_disjoint = (by_place[cells].transform("count") <= 1).all(axis=1) if cells else True
    is_consistent = (by_place[cells].transform("nunique") <= 1).all(axis=1) if cells else True
    in_one_file = (by_place[SOURCE_FILE].transform("nunique") == 1).all(axis=1)
    is_new = by_place[SINCE].transform("max").to_numpy() >= 0  # format 1 had its own rules
    is_one = np.where(in_one_file, is_consistent & (rows["round"] != ""), is_disjoint & is_new)
    at = pd.Index(rows[ROW]).get_indexer(placed[ROW])
    aligned = aligned.copy()
    aligned.loc[placed.index[is_one[at]], ROW] = (
        by_place[ROW].transform("first").to_numpy()[at][is_one[at]]
    )
    rivals = placed[(is_new & ~is_one)[at]]
    for name in key[:-1]:
        has_own = (texts(typed, name)[rivals.index] != "").groupby(rivals[ROW]).transform("any")
        is_lent = ~has_own & has_own.groupby([rivals[name] for name in key]).transform("any")
        aligned.loc[rivals.index[is_lent], name] = ""
    return aligned


def merge_records(records: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each specimen, test or stratum, with its `schema.ROW_ID`."""
    rows = _merged(records)
    return rows.assign(**{schema.ROW_ID: rows[ROW]}).drop(columns=_IDENTITY, errors="ignore")


def _merged(records: pd.DataFrame) -> pd.DataFrame:
    return without_rows(records) if records.empty else merge(records)


def merge_rounds(rounds: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each blast. `blast` counts those that share a round, from 1."""
    blasts = _merged(rounds.assign(date=times(rounds, "date")))
    if NTH in rounds:
        blasts[NTH] = blasts[ROW].map(rounds.groupby(ROW)[NTH].max())
    order = [name for name in (NTH, SINCE, "date") if name in blasts]
    blast = (
        blasts.sort_values(order, kind="stable").groupby(ROUND).cumcount().sort_index().to_numpy()
        + 1
    )
    has_round = blasts["round"] != ""
    ids = np.where(has_round, blast_ids(blasts, blast), blasts[ROW])
    blasts = blasts.assign(blast=np.where(has_round, blast, 1), **{schema.ROW_ID: ids})
    # In an order that does not depend on that of landing.
    blasts = blasts.iloc[np.lexsort((blast, row_ids(blasts, ROUND)))].reset_index(drop=True)
    return _with_overbreak(blasts.drop(columns=_IDENTITY, errors="ignore"))


def blast_ids(rounds: pd.DataFrame, blast: Ints) -> NDArray[np.uint64]:
    """The row ids that `merge_rounds` gives to the blasts of these rounds."""
    return row_ids(rounds, [], row_ids(rounds, ROUND), blast)


def split_holes(holes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the records of holes with ids of their own; and apart, rows whose ids are shared.

    The second, such as hole 1 of two blasts that name no round, can be joined to no log.
    """
    if holes.empty:
        return holes, holes.assign(**{schema.ROW_ID: np.uint64(0)})
    listed = merge_records(holes[holes[ROW] != 0]).assign(source="table")
    is_shared = listed.duplicated(HOLE, keep=False)
    others = holes[holes[ROW] == 0].drop(columns=_IDENTITY, errors="ignore")
    described = [
        part for part in (others, listed[~is_shared].drop(columns=schema.ROW_ID)) if len(part)
    ]
    return pd.concat(described or [others], ignore_index=True), _with_overbreak(listed[is_shared])


def merge_holes(holes: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each hole.

    Each cell is from the most trusted of `schema.HOLE_SOURCES` that fills it, and then from the
    latest record.
    """
    source = texts(holes, "source").replace("", "table")
    belief = pd.Categorical(source, schema.HOLE_SOURCES).codes
    ordered = holes.assign(source=source).iloc[np.argsort(belief, kind="stable")]
    merged = ordered.drop(columns="log_id", errors="ignore").groupby(HOLE, as_index=False).last()
    return _with_overbreak(merged).assign(**{schema.ROW_ID: row_ids(merged, HOLE)})


def overruled_holes(holes: pd.DataFrame) -> pd.DataFrame:
    """Return the records of holes that a later line of their file overruled. Only format 1 did."""
    if holes.empty:
        return holes
    listed, line = holes[holes[SINCE] < 0], [*SOURCE_FILE, ROW]
    listed = listed.drop_duplicates(own_columns(listed), keep="last")
    listed = listed[listed.duplicated(line, keep=False)]
    contradicted = (listed.groupby(line)[own_columns(listed)].transform("nunique") > 1).any(axis=1)
    return listed[contradicted & listed.duplicated(line, keep="last")]


def overruled_rounds(rounds: pd.DataFrame, merged: pd.DataFrame) -> pd.DataFrame:
    """Return the blast records with a number that a later file has changed."""
    single = merged[(merged["round"] != "") & ~merged.duplicated(ROUND, keep=False)]
    recorded = rounds[own_columns(rounds)].select_dtypes("number")
    kept = look_up(rounds, single, ROUND).reindex(columns=recorded.columns).to_numpy(float)
    return rounds[differ_beyond_rounding(recorded.to_numpy(float), kept).any(axis=1)]


def _with_overbreak(records: pd.DataFrame) -> pd.DataFrame:
    if not {"excavated_volume_m3", "planned_volume_m3"} <= set(records):
        return records
    over = numbers(records, "excavated_volume_m3") - numbers(records, "planned_volume_m3")
    return records.assign(overbreak_m3=numbers(records, "overbreak_m3").fillna(over))
