"""What was driven and what was met: a line for each round, and one for each zone."""

from collections.abc import Iterable

import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.columns.units import convert, split_unit
from rockcore.common.frames import numbers, texts, times
from rockcore.drilling.interpretation import Interpreter
from rockcore.rows.keys import place_key, shown_ids
from rockcore.rows.rounds import number_rounds, round_columns

_IDS = ["site", "heading", "round"]
ZONE_COLUMNS = ["date", "drive", "round", "kind", "holes", "from_m", "to_m", "measured_as"]


def rounds_driven(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return the ids, `date`, `chainage_m` and `advance_m` of each round in some tables, once.

    A round's advance is its pull where that was recorded, and otherwise its length.
    """
    found = _rounds_of(pd.DataFrame())
    # Of two tables that name a round, the one that says how far it went is believed.
    for rounds in sorted(map(_rounds_of, tables), key=lambda each: each["advance_m"].isna().all()):
        found = pd.concat([found, rounds[~_are_among(rounds, found)]], ignore_index=True)
    return found.sort_values("date", kind="stable", ignore_index=True)


def _rounds_of(rows: pd.DataFrame) -> pd.DataFrame:
    columns = round_columns(rows)
    lines = pd.DataFrame(
        {
            **{name: shown_ids(texts(rows, columns.get(name, ""))) for name in _IDS},
            "date": times(rows, columns.get("date", "")),
            "chainage_m": numbers(rows, columns.get("chainage_m", "")),
            "advance_m": _metres(rows, "pull_m").fillna(_metres(rows, "advance_m")),
        }
    )
    is_named = lines["round"] != ""
    # A blast record with no number is a round too, where it says how far it went.
    unnamed = lines[~is_named & lines["advance_m"].notna() & ("hole" not in columns)]
    if not is_named.any():
        return unnamed
    named = lines[is_named].groupby(number_rounds(rows[is_named], columns)).first()
    return pd.concat([named, unnamed], ignore_index=True)


def _metres(rows: pd.DataFrame, quantity: str) -> pd.Series:
    column = column_of(quantity, rows) or ""
    unit = split_unit(column)[1] or "m"
    # A pull may be given in percent, which says nothing of the metres.
    return convert(numbers(rows, column), unit, "m") if unit != "%" else numbers(rows, "")


def _are_among(rounds: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    """Return which rounds have another's number, unless a day, site or heading tells them apart."""
    ours, theirs = (
        side[_IDS].apply(place_key).assign(day=texts(side, "date").str[:10])
        for side in (rounds, others)
    )
    pairs = ours[ours["round"] != ""].reset_index().merge(theirs, on="round", suffixes=("", "_too"))
    for name in ("site", "heading", "day"):
        one, other = pairs[name], pairs[f"{name}_too"]
        pairs = pairs[(one == other) | (one == "") | (other == "")]
    return rounds.index.to_series().isin(pairs["index"])


def zones_met(logs: Interpreter) -> pd.DataFrame:
    """Return the `ZONE_COLUMNS` of each zone, once however many neighbouring holes met it.

    It is dated as its round is, or else as its holes were drilled. Its ends are `measured_as` a
    chainage, or else as a depth in the holes.
    """
    zones = logs.zones
    holes = logs.joined.with_numbers(logs.holes).iloc[zones["hole"]].set_axis(zones.index)
    along, has_chainage = zones[["from_along_m", "to_along_m"]], holes["has_chainage"]
    lines = zones.assign(
        date=times(holes, "date").fillna(times(holes, "started")),
        drive=holes["drive"],
        round=holes["round"],
        from_m=along.min(axis=1).where(has_chainage, zones["from_m"]),
        to_m=along.max(axis=1).where(has_chainage, zones["to_m"]),
        measured_as=has_chainage.map({True: "chainage", False: "depth"}),
    )
    how = dict.fromkeys(ZONE_COLUMNS, "first") | {"from_m": "min", "to_m": "max"}
    return lines.groupby("feature").agg(how).reset_index(drop=True)
