"""Give the records of each round one name, where two of a site's rounds share a number.

The joins then go by that name. The first round to have a number keeps it as its name, so its row
ids do not change when another heading or another year's numbering lands.
"""

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.frames import numbers, texts, times
from rockcore.rows.keys import place_key
from rockcore.rows.merge import merge
from rockcore.rows.rounds import heading_columns, identify_rounds, name_rounds, read_places

_PLACING = ["heading", "date", "chainage_m"]
_COLUMNS = {name: name for name in (*schema.HOLE_KEY, "specimen", *_PLACING)}


def headings(records: pd.DataFrame) -> pd.Series:
    """Return each record's heading, whatever its file called that column; or else ""."""
    found = pd.Series("", records.index, dtype="str")
    for name in heading_columns(records):
        found = found.mask(found == "", texts(records, name).str.strip().str.removesuffix(".0"))
    return found


def with_names(records: dict[str, pd.DataFrame]) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Return aligned records with each round's name as its `round`.

    Also return the number of each round that has another name than its number.
    """
    in_rounds = {kind: frame[frame["round"] != ""] for kind, frame in records.items()}
    if not (placed := [_placed(kind, frame) for kind, frame in in_rounds.items() if len(frame)]):
        return records, {}
    rows = pd.concat(placed, ignore_index=True)
    # A log's samples and its record as a hole each know something of its place.
    of_log = rows["log_id"] != ""
    rows.loc[of_log, _PLACING] = rows[of_log].groupby("log_id")[_PLACING].transform("first")
    rows["heading"] = rows["heading"].mask(_is_part_of_a_face(rows)).fillna("")
    places = read_places(rows, _COLUMNS).join(rows[["kind", "batch", "is_later"]])
    names = name_rounds(identify_rounds(places), rows["round"], rows["heading"])
    if not (is_renamed := names != rows["round"]).any():
        return records, {}
    ends = np.cumsum([len(frame) for frame in in_rounds.values()])
    named = {}
    for (kind, frame), end in zip(in_rounds.items(), ends, strict=True):
        named[kind] = records[kind].copy()
        named[kind].loc[frame.index, "round"] = names.array[end - len(frame) : end]
    return named, dict(zip(names[is_renamed], rows["round"][is_renamed], strict=True))


def _placed(kind: str, records: pd.DataFrame) -> pd.DataFrame:
    """Return what each record says of its round. That of a corrected row is as corrected."""
    placed = pd.DataFrame(
        {
            **{name: texts(records, name) for name in (*schema.HOLE_KEY, "specimen", "log_id")},
            "heading": headings(records).replace("", None),
            "date": times(records, "started").fillna(times(records, "date")),
            "chainage_m": numbers(records, "chainage_m"),
            "kind": texts(records, "source").replace("", "log" if kind == "samples" else kind),
            "batch": records[schema.CAMPAIGN],
            "is_later": kind == "cores",
        }
    )
    if schema.ROW in records:
        listed = records[records[schema.ROW] != 0]
        if len(listed := listed[listed.duplicated(schema.ROW, keep=False)]):
            rows = merge(listed).set_index(schema.ROW).loc[listed[schema.ROW]]
            placed.loc[listed.index, _PLACING] = _placed(kind, rows.set_axis(listed.index))[
                _PLACING
            ]
    return placed


def _is_part_of_a_face(rows: pd.DataFrame) -> pd.Series:
    """Return where a `section` is the crown or a wall: each hole of a round is in one alone."""
    holes = rows[(rows["hole"] != "") & rows["heading"].notna()]
    heading = place_key(holes["heading"])
    per_round, per_hole = (
        heading.groupby([holes[name] for name in ("kind", *key)]).transform("nunique")
        for key in (schema.HOLE_KEY[:2], schema.HOLE_KEY)
    )
    is_named_elsewhere = heading.isin(place_key(rows["heading"][rows["hole"] == ""]))
    shows_headings = ((per_hole > 1) | is_named_elsewhere).groupby(holes["kind"]).transform("any")
    return ((per_round > 1) & ~shows_headings).reindex(rows.index, fill_value=False)
