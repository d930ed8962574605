"""Make the ids in logs and records agree, so that joins can compare them as they stand."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rockcore.common import schema
from rockcore.common.arrays import Ints
from rockcore.common.frames import numbers, texts
from rockcore.rows.keys import counting_order, match_key, place_key

HOLE = list(schema.HOLE_KEY)
ROUND = HOLE[:2]
# A log may land more than once, and each time is a *copy*. The records of one copy share these.
COPY = ["log_id", schema.CAMPAIGN, schema.FILE, *HOLE]


def copy_numbers(records: pd.DataFrame) -> Ints:
    """Return the number of each record's copy of a log, from 0, as they first appear."""
    keys = [name for name in COPY if name in records]
    if not keys:
        return np.zeros(len(records), np.int64)
    return records.groupby(keys, dropna=False, sort=False).ngroup().to_numpy()


def row_ids(frame: pd.DataFrame, ids: Sequence[str], *others: object) -> NDArray[np.uint64]:
    """A number for each row from its ids, however they are spelled, and any other key."""
    parts = [match_key(frame[name]) for name in ids] + list(others)
    key = pd.DataFrame(dict(enumerate(parts)), index=frame.index)
    return pd.util.hash_pandas_object(key, index=False).to_numpy()


def in_order(frame: pd.DataFrame, ids: Sequence[str], then: Sequence[str] = ()) -> pd.DataFrame:
    """Sort by ids as a person would count them, then by other columns."""
    key = frame[list(then)].assign(**{name: counting_order(frame[name]) for name in ids})
    return frame.loc[key.sort_values([*ids, *then]).index].reset_index(drop=True)


def align(records: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return records, by kind, with one spelling of each site, round and hole.

    A log's spelling is preferred to a record's. A missing site or round is filled in where only one
    would fit.
    """
    named: list[pd.DataFrame] = []
    codes = []
    for kind, frame in records.items():
        ids = pd.DataFrame({name: texts(frame, name).str.strip() for name in HOLE})
        if kind == "rounds":
            ids["hole"] = ""
        ids["logged"] = kind == "samples" or (texts(frame, "source") == "log")
        groups = ids.groupby([*HOLE, "logged"], sort=False)
        codes.append(groups.ngroup().to_numpy() + sum(len(part) for part in named))
        distinct = ids.assign(chainage_m=numbers(frame, "chainage_m"))[groups.cumcount() == 0]
        named.append(distinct.assign(kind=kind))
    spelled = pd.concat(named, ignore_index=True)
    keys = spelled.assign(**{name: place_key(spelled[name]) for name in HOLE})
    as_typed = keys[HOLE].copy()
    for fill in (_rounds_by_chainage, _rounds_by_hole, _sites):
        fill(keys)

    preferred = spelled.sort_values(["logged", *HOLE], ascending=[False, True, True, True]).index
    for depth, name in enumerate(HOLE, 1):
        spelling = spelled[name].where(as_typed[name] == keys[name])[preferred]
        spelled[name] = spelling.groupby([keys[wider] for wider in HOLE[:depth]]).transform("first")
    return {
        kind: frame.assign(
            **{
                name: spelled[name].array.take(rows)
                for name in (ROUND if kind == "rounds" else HOLE)
            }
        )
        for (kind, frame), rows in zip(records.items(), codes, strict=True)
    }


def _only_fit(rows: pd.DataFrame, places: pd.DataFrame, on: str) -> pd.DataFrame:
    """Return a site and round for each of `rows` that shares the column `on` with just one place.

    A place at another site does not count. The result has the index of the rows that found one.
    """
    if rows.empty:
        return rows
    asking = rows[["site", on]].reset_index()
    places = places[[*ROUND, on]].drop_duplicates()
    # Two places to a site are enough to show that there is no single one.
    pairs = asking.merge(places.groupby(["site", on]).head(2), on=on, suffixes=("_own", ""))
    pairs = pairs[
        (pairs["site"] == pairs["site_own"]) | (pairs[["site", "site_own"]] == "").any(axis=1)
    ]
    return pairs.drop_duplicates("index", keep=False).set_index("index")


def _rounds_by_chainage(keys: pd.DataFrame) -> None:
    """Where a log's round is really its chainage, give it the round of the record there."""
    records = keys[(keys["kind"] == "rounds") & (keys["round"] != "")].dropna(subset="chainage_m")
    logs = keys[keys["logged"] & keys["chainage_m"].notna()]
    by_section = logs["round"][numbers(logs, "round") == logs["chainage_m"]]
    asking = keys[keys["round"].isin(by_section[~by_section.isin(records["round"])])]
    found = _only_fit(asking.assign(chainage_m=numbers(asking, "round")), records, "chainage_m")
    keys.loc[found.index, "round"] = found["round"]


def _rounds_by_hole(keys: pd.DataFrame) -> None:
    """A hole's record with no round takes the round of the only logged hole of that id."""
    asking = (keys["kind"] == "holes") & ~keys["logged"] & (keys["round"] == "")
    found = _only_fit(keys[asking], keys[keys["logged"]], "hole")
    keys.loc[found.index, "round"] = found["round"]


def _sites(keys: pd.DataFrame) -> None:
    """Rows with no site take the only site that has their round or, outside rounds, their hole.

    Logs with no site never join logs that have one: they may be another tunnel's.
    """
    in_round, has_site = keys["round"] != "", keys["site"] != ""
    if has_site.all() or not has_site.any():
        return
    place = keys.assign(
        named=keys["site"].where(has_site),
        logged_here=keys["logged"] & has_site,
        logged_nowhere=keys["logged"] & ~has_site,
    ).groupby(["round", keys["hole"].where(~in_round, "")])
    here, nowhere = (place[name].transform("any") for name in ("logged_here", "logged_nowhere"))
    joins = np.where(in_round, ~(here & nowhere), here != nowhere)
    adopts = ~has_site & joins & (place["named"].transform("nunique") == 1)
    keys.loc[adopts, "site"] = place["named"].transform("first")[adopts]
