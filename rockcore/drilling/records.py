"""One row for each round, hole and specimen, out of records that repeat and update each other."""

from itertools import count, repeat

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rockcore import schema
from rockcore.arrays import Floats, Ints, Mask
from rockcore.drilling.columns import POSITION, numbers, texts, times
from rockcore.drilling.ids import HOLE, ROUND, match_key, row_ids
from rockcore.schema import SOURCE_FILE

_PLACING = ("depth_m", "depth_to_m", "chainage_m", *POSITION)


def fill(own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Add another frame's columns, row for row; where both have one, it only fills the gaps."""
    other, shared = other.set_axis(own.index), other.columns.intersection(own.columns)
    filled = {
        name: own[name].combine_first(other[name]) if own[name].notna().any() else other[name]
        for name in shared
        if own[name].hasnans
    }
    return pd.concat([own.assign(**filled), other.drop(columns=shared)], axis=1)


def look_up(rows: pd.DataFrame, records: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """The columns of each row's record, but for its key and provenance."""
    records = records.drop(columns=list(schema.PROVENANCE), errors="ignore")
    return rows[key].merge(records, on=key, how="left").drop(columns=key)


def merge_rounds(rounds: pd.DataFrame) -> pd.DataFrame:
    """One row a blast. `blast` counts those that one file lists under one round, from 1."""
    rounds = rounds.assign(date=times(rounds, "date"))
    key = np.where(rounds["round"] == "", _contents(rounds), row_ids(rounds, ROUND))
    merged = _update(rounds, key, ["date", schema.LINE])
    return _with_overbreak(merged.rename(columns={"_nth": "blast"}))


def blast_ids(rounds: pd.DataFrame, blast: Ints) -> NDArray[np.uint64]:
    """The row ids that `merge_rounds` gives to the blasts of these rounds."""
    return row_ids(rounds, [], row_ids(rounds, ROUND), blast)


def merge_holes(holes: pd.DataFrame) -> pd.DataFrame:
    """One row a hole, each column from the most believed and then the latest record to give it."""
    source = texts(holes, "source").replace("", "table")
    belief = pd.Categorical(source, schema.HOLE_SOURCES).codes
    ordered = holes.assign(source=source).iloc[np.argsort(belief, kind="stable")]
    merged = ordered.drop(columns="log_id", errors="ignore").groupby(HOLE, as_index=False).last()
    return _with_overbreak(merged).assign(**{schema.ROW_ID: row_ids(merged, HOLE)})


def overruled_holes(holes: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table of holes that a later line of the same file contradicts."""
    listed = holes[texts(holes, "source").isin(["table", ""])]
    listed = listed[~pd.Series(_contents(listed)).duplicated(keep="last").to_numpy()]
    return listed[
        _contradicted(listed, HOLE) & listed.duplicated([*SOURCE_FILE, *HOLE], keep="last")
    ]


def merge_cores(cores: pd.DataFrame) -> pd.DataFrame:
    """One row a specimen.

    A later record updates an earlier one of the same hole and depth, and the same specimen id
    or, with none, the same strength. Any other record is known by all its values.
    So is one that changes several measurements: it is from another place with the same numbering.
    """
    depth, specimen = numbers(cores, "depth_m"), match_key(texts(cores, "specimen"))
    strength = numbers(cores, "ucs_mpa").where(specimen == "")
    known = (cores["hole"] != "") & depth.notna() & ((specimen != "") | strength.notna())
    unknown = np.where(known, np.uint64(0), _contents(cores))
    key = row_ids(cores, HOLE, depth.fillna(-1), specimen, strength.fillna(-1), unknown)
    return _update(cores, _told_apart(cores, key), [schema.LINE]).drop(columns="_nth")


def _told_apart(cores: pd.DataFrame, key: NDArray[np.uint64]) -> NDArray[np.uint64]:
    rows = np.flatnonzero(pd.Series(key).duplicated(keep=False))
    repeated, key = cores.iloc[rows], key.copy()
    measured = repeated.drop(columns=[*_PLACING, *schema.PROVENANCE], errors="ignore")
    values, contents = measured.select_dtypes("number").to_numpy(float), _contents(repeated)
    files = repeated.groupby(SOURCE_FILE).ngroup().to_numpy()
    specimens: dict[int, dict[int, int]] = {}  # for a key, a record of each specimen by its own key
    for at, row in enumerate(rows):
        known = specimens.setdefault(key[row], {key[row]: at})
        alike = (
            own
            for own, other in known.items()
            if files[other] == files[at] or _differ(values[other], values[at]).sum() < 2
        )
        key[row] = next(alike, contents[at])
        known.setdefault(key[row], at)
    return key


def _differ(one: Floats, other: Floats) -> Mask:
    """Where both are known, and neither is the other rounded."""
    halves = 0.5 * 10.0 ** -np.arange(4).reshape(-1, *[1] * one.ndim)
    steps = np.stack([one, other])[:, None] / (2 * halves)
    is_round = (np.abs(steps - np.rint(steps)) < 1e-6).any(axis=0)
    return np.abs(one - other) > np.where(is_round, halves, 0).max(axis=0) + 1e-9


def overruled_rounds(rounds: pd.DataFrame, merged: pd.DataFrame) -> pd.DataFrame:
    """The blast records with a number that a later file has changed."""
    single = merged[(merged["round"] != "") & ~merged.duplicated(ROUND, keep=False)]
    given = rounds.drop(columns=list(schema.PROVENANCE), errors="ignore").select_dtypes("number")
    kept = look_up(rounds, single, ROUND).reindex(columns=given.columns).to_numpy(float)
    return rounds[_differ(given.to_numpy(float), kept).any(axis=1)]


def _with_overbreak(records: pd.DataFrame) -> pd.DataFrame:
    if not {"excavated_volume_m3", "planned_volume_m3"} <= set(records):
        return records
    over = numbers(records, "excavated_volume_m3") - numbers(records, "planned_volume_m3")
    return records.assign(overbreak_m3=numbers(records, "overbreak_m3").fillna(over))


def _contents(records: pd.DataFrame) -> NDArray[np.uint64]:
    """A fingerprint of each row's values, to which the order of columns and gaps add nothing."""
    total = np.zeros(len(records), np.uint64)
    for name in records.columns.difference(schema.PROVENANCE) if len(records) else ():
        values = records[name]
        if pd.api.types.is_numeric_dtype(values):
            values = values.astype(float)
        spelled = match_key(values) if name in HOLE else values.astype("str").fillna("")
        hashes = pd.util.hash_pandas_object(name + "=" + spelled, index=False).to_numpy()
        total += np.where(spelled != "", hashes, np.uint64(0))
    return total


def _contradicted(records: pd.DataFrame, key: list[str]) -> pd.Series:
    """The rows of a key to which one file gives two values of some column."""
    repeated = records[records.duplicated([*SOURCE_FILE, *key], keep=False)]
    if repeated.empty:
        return pd.Series(False, records.index)
    values = repeated.drop(columns=schema.LINE).groupby([*SOURCE_FILE, *key], dropna=False)
    return (values.transform("nunique") > 1).any(axis=1).reindex(records.index, fill_value=False)


def _update(records: pd.DataFrame, key: NDArray[np.uint64], order: list[str]) -> pd.DataFrame:
    """Let later records of a key update earlier ones, column by column.

    Rows of one file that contradict each other are different things, numbered in `_nth` by
    `order`; another file's rows update them by that number.
    """
    records = records.assign(_key=key, _values=_contents(records))
    records = records.drop_duplicates([*SOURCE_FILE, "_values"])
    rivals = records[_contradicted(records.drop(columns="_values"), ["_key"])]
    records["_nth"] = [*map(_numbered(rivals, order).get, records["_values"], repeat(1))]
    merged = records.groupby(["_key", "_nth"], as_index=False).last()
    merged[schema.ROW_ID] = row_ids(merged, [], merged["_key"], merged["_nth"].astype(int))
    return merged.drop(columns=["_key", "_values"])


def _numbered(rivals: pd.DataFrame, order: list[str]) -> dict[int, int]:
    """The number of each of `_values`. A row sent again keeps it, whatever it is listed with."""
    listing = rivals.groupby([*SOURCE_FILE, "_key"], sort=False).ngroup()
    rivals = rivals.assign(_listing=listing).sort_values(["_listing", *order])
    numbered: dict[int, int] = {}
    for _, listed in rivals.groupby("_listing")["_values"]:
        # Of two rows that had one number, one must now take another.
        kept = {numbered[each]: each for each in listed if each in numbered}
        free = (nth for nth in count(1) if nth not in kept)
        numbered.update(zip(listed[~listed.isin(kept.values())], free, strict=False))
    return numbered
