"""Where a heading's round numbers are used again: from a later day, or at another chainage.

Two tests of one round must never be taken for two rounds, or each would inform the other. So a
number is split only where the same hole, or the round's own record, comes a second time.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.common.arrays import Ints
from rockcore.rows.keys import counting_order

UNKNOWN = -1
# Chainages within `SAME_M` are one face, and those over `FAR_M` apart are not of one round.
SAME_M, FAR_M = 1.0, 30.0
FAR_DAYS = 7
_ROUNDS_SINCE = 10  # after so many, a number that comes again is no second blast of its round
_DAYS_WATCHED = 2  # the working days in which the old count may go on


class _Day(NamedTuple):
    """A heading's rounds on one day.

    Attributes
    ----------
    counts
        The ranks of their numbers, in order.
    seen_on
        For each, the last day on which most of the same holes or records were seen, or NaN.
    """

    day: float
    counts: list[int]
    seen_on: list[float]


def find_series(places: pd.DataFrame) -> Ints:
    """Return each row's series of numbers within its heading, counted from 0.

    Takes `rounds.read_places`' columns with `kind` and `is_later`, for rows that name a round.
    Where a number may be of several series, a row that shows none is `UNKNOWN`.
    """
    # `drive` numbers the headings, `count` ranks the round numbers, and `part` numbers what a row
    # is of within its round: a hole, a specimen, or the round as a whole.
    rows = places[["day", "chainage_m", "kind"]].assign(
        drive=places.groupby(["site", "heading"]).ngroup(),
        count=counting_order(places["round"]),
        part=places.groupby(["kind", "hole", "specimen"]).ngroup(),
        is_whole=(places["hole"] == "") & (places["specimen"] == ""),
    )
    rows["day"] = rows["day"].mask(places["is_later"])
    by_day = _series_by_day(rows)
    by_chainage = _series_by_chainage(rows.assign(series=by_day))
    series = pd.Series(by_day * (by_chainage.max() + 1) + by_chainage, rows.index)
    series = series.mask((by_day == UNKNOWN) | (by_chainage == UNKNOWN))
    return (series.groupby(rows["drive"]).rank(method="dense").fillna(0) - 1).to_numpy(np.int64)


def _series_by_day(rows: pd.DataFrame) -> Ints:
    """Return how often each row's heading had restarted its numbers by the row's day."""
    series, visit = np.zeros(len(rows), np.int64), ["drive", "day", "count"]
    seen = rows.dropna(subset="day").drop_duplicates([*visit, "part"]).sort_values("day")
    if not (seen.groupby(["drive", "count"])["day"].nunique() > 1).any():
        return series
    visits = _last_seen(seen).reset_index()
    restarting = visits[visits["drive"].isin(visits["drive"][visits["seen_on"].notna()])]
    for drive, of_drive in restarting.groupby("drive"):
        days = [
            _Day(day, on_day["count"].tolist(), on_day["seen_on"].tolist())
            for day, on_day in of_drive.groupby("day")
        ]
        if any(found := _follow_numbering(days)):
            at = (rows["drive"] == drive).to_numpy()
            placed = rows[at].merge(of_drive[visit].assign(series=found), how="left", on=visit)
            series[at] = placed["series"].fillna(UNKNOWN)
    return series


def _last_seen(seen: pd.DataFrame) -> pd.Series:
    """Return, for each heading, day and round number, the earlier day on which it was last used.

    That is the day on which most of the same holes or records came before, unless at the same
    chainage. It is NaN if they had not.
    """
    number, place = ["drive", "count"], ["day", "chainage_m"]
    visits = seen.groupby([*number, "day"], as_index=False)["chainage_m"].median()
    any_part = visits.groupby(number)[place].shift().add_prefix("last_")
    last = seen[[*number, "day"]].merge(visits[[*number, "day"]].join(any_part), how="left")
    last = last.set_axis(seen.index)
    # Another kind of record may have a wrong clock or a wrong chainage, but hardly both.
    is_far = (seen["day"] - last["last_day"] > FAR_DAYS) & (
        (seen["chainage_m"] - last["last_chainage_m"]).abs() > FAR_M
    )
    # A row that names no hole, as one to be predicted may, repeats any of its kind.
    of_kind = seen.drop_duplicates([*number, "kind", "day"]).groupby([*number, "kind"])
    as_whole = of_kind[place].shift().reindex(seen.index)
    before = seen.groupby([*number, "part"])[place].shift().mask(seen["is_whole"], as_whole, axis=0)
    is_same_face = (seen["chainage_m"] - before["chainage_m"]).abs() <= SAME_M
    seen_on = before["day"].mask(is_same_face).fillna(last["last_day"].where(is_far))
    by_kind = seen_on.fillna(-np.inf).groupby([seen[name] for name in (*number, "day", "kind")])
    latest = by_kind.median().groupby(["drive", "day", "count"]).max()
    return latest.replace(-np.inf, np.nan).rename("seen_on")


def _follow_numbering(days: list[_Day]) -> list[int]:
    """Return the series of each number of each of a heading's days, as one flat list."""
    on_days: dict[int, list[int]] = {}
    for at, day in enumerate(days):
        for count in day.counts:
            on_days.setdefault(count, []).append(at)
    found: list[int] = []
    series, began, used = 0, days[0].day, set[int]()
    last: dict[int, tuple[float, int]] = {}  # each number's latest day, and its series then
    for at, day in enumerate(days):
        finishing = set()
        if day.seen_on[0] >= began and _starts_again(days, at, used, on_days[day.counts[0]]):
            finishing = _carrying_on(day, used)
            series, began, used = series + 1, day.day, set()
        for count, seen_on in zip(day.counts, day.seen_on, strict=True):
            last_day, own = last.get(count, (-np.inf, series))
            # The record of a round that was drilled just before a restart stays with its logs.
            if day.day - last_day > FAR_DAYS or seen_on == last_day:
                own = series - (count in finishing)
            if own == series:
                used.add(count)
            last[count] = day.day, own
            found.append(own)
    return found


def _starts_again(days: list[_Day], at: int, used: set[int], on_days: list[int]) -> bool:
    """Return whether a day whose lowest number has been used begins a new series.

    Parameters
    ----------
    days, at
        A heading's days, and which of them is in question.
    used
        The numbers of the series so far.
    on_days
        The days on which that lowest number is found.
    """
    count = days[at].counts[0]
    later = sum(other > count for other in used)
    if not later:  # the same number day after day, as where a rig reports its drill plan
        return len(used) == 1 and len(on_days) >= max(3, len(days) / 3)
    is_near_the_start = later >= 2 * (len(used) - later - 1)
    has_moved_on = later >= _ROUNDS_SINCE or on_days[-1] - on_days[0] >= len(days) / 3
    # If the old count goes on, this was a late test or a second blast.
    if following := days[at + 1 : at + 1 + _DAYS_WATCHED]:
        goes_on = any(day.counts[-1] > max(used) and day.counts[0] > count for day in following)
    else:
        goes_on = bool(_carrying_on(days[at], used))
    return is_near_the_start and has_moved_on and not goes_on


def _carrying_on(day: _Day, used: set[int]) -> set[int]:
    """Return a day's numbers above all those `used`; none if the day has all those too."""
    return set() if used <= set(day.counts) else {n for n in day.counts if n > max(used)}


def _series_by_chainage(rows: pd.DataFrame) -> Ints:
    """Return which of its number's far-apart chainages each row is at, from 0, or `UNKNOWN`."""
    number, series = ["drive", "series", "count"], np.zeros(len(rows), np.int64)
    placed = rows.dropna(subset="chainage_m")
    by_part = placed.groupby([*number, "part"])["chainage_m"]
    anchors = placed[by_part.transform("max") - by_part.transform("min") > FAR_M]
    # Stations that every round has, such as those of vibration gauges, do not place a round.
    if anchors.empty or placed.groupby(["drive", "chainage_m"])["count"].nunique().median() > 2:
        return series
    anchors = anchors.sort_values([*number, "chainage_m"])
    place = (~(anchors.groupby(number)["chainage_m"].diff() <= FAR_M)).cumsum()
    first_row = anchors.index.to_series().groupby(place).transform("min")
    anchors["nth"] = first_row.groupby([anchors[name] for name in number]).rank(method="dense") - 1
    anchors = anchors[anchors.groupby(number)["nth"].transform("max") > 0]
    is_split = pd.MultiIndex.from_frame(rows[number]).isin(
        pd.MultiIndex.from_frame(anchors[number])
    )
    series[is_split] = UNKNOWN
    series[anchors.index] = anchors["nth"]
    return series
