"""Give the records of each round one name, where two of a site's rounds share a number.

The joins then go by that name. The first round to have a number keeps it as its name, so its row
ids do not change when another heading or another year's numbering lands.
"""

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.frames import numbers, texts, times
from rockcore.rows.keys import place_key, shown_ids
from rockcore.rows.merge import merge
from rockcore.rows.rounds import heading_columns, identify_rounds, name_rounds, read_places

_PLACING = ["heading", "date", "chainage_m"]
_COLUMNS = {name: name for name in (*schema.HOLE_KEY, "specimen", *_PLACING)}


def headings(records: pd.DataFrame) -> pd.Series:
    """Return each record's heading, whatever its file called that column; or else ""."""
    found = pd.Series("", records.index, dtype="str")
    for name in heading_columns(records):
        found = found.mask(found == "", shown_ids(texts(records, name)))
    return found


def with_names(records: dict[str, pd.DataFrame]) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Return aligned records with each round's name as its `round`.

    Also return the number of each round that has another name than its number.
    """
    frames = {kind: _placing(frame) for kind, frame in records.items() if len(frame)}
    if not frames:
        return records, {}
    rows = _placed(frames)
    places = read_places(rows, _COLUMNS).assign(**rows[["kind", "batch", "is_later"]])
    names = name_rounds(identify_rounds(places), rows["round"], rows["heading"])
    if not (is_renamed := names != rows["round"]).any():
        return records, {}
    ends = np.cumsum([len(frame) for frame in frames.values()])
    named = {
        kind: records[kind].assign(round=names.array[end - len(frame) : end])
        for (kind, frame), end in zip(frames.items(), ends, strict=True)
    }
    return records | named, dict(zip(names[is_renamed], rows["round"][is_renamed], strict=True))


def _placing(records: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that say which round each record is of, as they have been corrected."""
    if heading_columns(records):
        records = records.assign(heading=headings(records).replace("", None))
    else:
        records = records.drop(columns="heading", errors="ignore")
    placing = records.filter([*_COLUMNS, "started", "log_id", "source", schema.CAMPAIGN])
    if schema.ROW in records:
        row = records[schema.ROW]
        if (is_shared := row.duplicated(keep=False) & (row != 0)).any():
            rows = merge(records[is_shared]).set_index(schema.ROW).loc[row[is_shared]]
            for name in placing.columns.intersection([*_PLACING, "started"]):
                placing.loc[is_shared, name] = rows[name].array
    return placing


def _placed(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return what the records of all kinds say of their rounds, one kind after another."""
    rows = pd.concat(frames.values(), ignore_index=True)
    table = np.repeat([*frames], [len(frame) for frame in frames.values()])
    source, log_id = texts(rows, "source"), texts(rows, "log_id")
    places = pd.DataFrame(
        {
            "heading": texts(rows, "heading").replace("", None),
            "date": times(rows, "started").fillna(times(rows, "date")),
            "chainage_m": numbers(rows, "chainage_m"),
        }
    )
    # A log's samples and its record as a hole each know something of its place.
    places = places.groupby(log_id).transform("first").where(log_id != "", places, axis=0)
    placed = places.assign(
        **{name: texts(rows, name) for name in (*schema.HOLE_KEY, "specimen")},
        kind=source.mask(source == "", np.where(table == "samples", "log", table)),
        batch=rows[schema.CAMPAIGN],
        is_later=table == "cores",
    )
    return placed.assign(heading=placed["heading"].mask(_is_part_of_a_face(placed)).fillna(""))


def _is_part_of_a_face(rows: pd.DataFrame) -> pd.Series:
    """Return the rows whose heading is really a part of the face, such as the crown or a wall.

    A column called `section` may be either. It names parts if a round has several, no hole of a
    round is in two, and no record of a whole round names them.
    """
    is_named = (rows["round"] != "") & (rows["hole"] != "") & rows["heading"].notna()
    if not is_named.any():
        return is_named
    holes = rows[is_named]
    heading = place_key(holes["heading"])
    per_round, per_hole = (
        heading.groupby([holes[name] for name in ("kind", *key)]).transform("nunique")
        for key in (schema.HOLE_KEY[:2], schema.HOLE_KEY)
    )
    is_named_elsewhere = heading.isin(place_key(rows["heading"][rows["hole"] == ""]))
    shows_headings = ((per_hole > 1) | is_named_elsewhere).groupby(holes["kind"]).transform("any")
    return ((per_round > 1) & ~shows_headings).reindex(rows.index, fill_value=False)
