"""The records, logs and cores that found no partner, and why."""

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.frames import numbers, texts
from rockcore.common.schema import WHERE_FROM
from rockcore.drilling.columns import POSITION
from rockcore.drilling.ids import HOLE, ROUND, row_ids
from rockcore.drilling.joined import Joined
from rockcore.drilling.logs import FEWEST_SAMPLES
from rockcore.drilling.pairing import FURTHEST_M
from rockcore.drilling.records import is_listed, overruled_holes, overruled_rounds
from rockcore.rows.keys import match_key


def _among(rows: pd.DataFrame, others: pd.DataFrame, key: list[str]) -> np.ndarray:
    """Return which of `rows` have the `key` ids of any of `others`."""
    return np.isin(row_ids(rows, key), row_ids(others, key))


def _listed(kind: str, rows: pd.DataFrame, reasons: dict[str, object]) -> pd.DataFrame:
    """Return the rows for which a reason holds, each with the first that does."""
    holds = [np.broadcast_to(np.asarray(applies, bool), len(rows)) for applies in reasons.values()]
    listed = pd.DataFrame(
        {
            "kind": kind,
            **{name: texts(rows, name) for name in HOLE},
            "depth_m": numbers(rows, "depth_m"),
            "reason": np.select(holds, list(reasons), ""),
            **{name: rows[name] for name in WHERE_FROM},
        }
    )
    listed[schema.ROW_ID] = row_ids(listed, ["kind"], rows[schema.ROW_ID])
    return listed[listed["reason"] != ""]


def unmatched(joined: Joined) -> pd.DataFrame:
    """Return the table `unmatched`."""
    logged = joined.logged.assign(**{schema.ROW_ID: row_ids(joined.logged, HOLE)})
    blasts, cores, raw = joined.blasts, joined.cores, joined.raw["holes"]
    recorded = raw[is_listed(raw)]
    cored = joined.sound["_hole"].to_numpy()[joined.pairs["sample"]]
    holes = joined.holes
    holes = holes[~_among(holes, logged, HOLE)]
    overruled, updated = (
        rows.assign(**{schema.ROW_ID: row_ids(rows, key, rows[schema.FILE], rows[schema.LINE])})
        for rows, key in (
            (overruled_holes(raw), HOLE),
            (overruled_rounds(joined.raw["rounds"], blasts), ROUND),
        )
    )

    def elsewhere(rows: pd.DataFrame, missing: str, shared: str) -> pd.Series:
        return (rows[missing] == "") & match_key(rows[shared]).isin(match_key(logged[shared]))

    no_log = ~_among(blasts, logged, ROUND)
    several = "its round has several blast records: give each its own round id"
    no_record = ~(
        _among(logged, blasts[blasts["_joins"]], ROUND)
        | _among(logged, recorded, HOLE)
        | logged.index.isin(cored)
    )
    unpaired = ~cores.index.isin(joined.pairs["core"])
    placed = np.isfinite([numbers(cores, axis) for axis in POSITION]).all(axis=0)
    parts = [
        _listed("round", blasts, {
            "it names no round": blasts["round"] == "",
            several: ~blasts["_joins"],
            "it names no site, and several have this round":
                no_log & elsewhere(blasts, "site", "round"),
            "logs have its number, but not its heading, date or chainage":
                no_log & _among(joined.with_numbers(blasts), joined.with_numbers(logged), ROUND),
            "no log of this round": no_log,
        }),
        _listed("round", updated, {"a later file gives this round other values": True}),
        _listed("hole", holes, {
            "it names no round, and several have this hole": elsewhere(holes, "round", "hole"),
            "no log of this hole": True,
        }),
        _listed("hole", joined.shared_holes, {
            "several records have its ids: give each its round, or correct one": True,
        }),
        _listed("hole", overruled, {"a later line of its file gives this hole other values": True}),
        _listed("log", logged, {
            f"fewer than {FEWEST_SAMPLES} sound samples": logged["samples"] < FEWEST_SAMPLES,
            several: no_record & (logged["round"] != "") & _among(logged, blasts, ROUND),
            "no record of its round or hole, and no core": no_record,
        }),
        _listed("core", cores, {
            f"no sound sample within {FURTHEST_M:g} m": unpaired & placed,
            "no sound sample at this depth of its hole": unpaired & _among(cores, logged, HOLE),
            "it names no round, and only rounds have this hole":
                unpaired & elsewhere(cores, "round", "hole"),
            "no log of its hole, and no position": unpaired,
        }),
    ]  # fmt: skip
    return pd.concat(parts, ignore_index=True)
