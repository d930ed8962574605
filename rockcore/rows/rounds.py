"""Which rows are of one round: those with one site, heading and number, in one series of numbers.

Joins, groups, order, forecasts and pages all ask `identify_rounds`. docs/campaigns.md gives its
rules in words.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import column_of, meaning
from rockcore.common import schema
from rockcore.common.arrays import Ints
from rockcore.common.frames import is_numeric, numbers, starts_of_runs, texts
from rockcore.rows.keys import place_key
from rockcore.rows.series import FAR_M, UNKNOWN, find_series

# What `identify_rounds` gives. Rows that agree in all four are of one round.
IDENTITY = ["site", "heading", "series", "round"]
_IDS = ("site", "heading", "round", "hole", "specimen")
_OPTIONAL = {"kind": "", "batch": "", "is_later": False}
_DRILLED_DAYS = 2  # from a round's drilling to its record


def heading_columns(frame: pd.DataFrame) -> list[str]:
    """List the columns that name a heading. One with fractions is a bearing or a chainage."""
    named = (name for name in frame if meaning(str(name)).quantity == "heading")
    return [name for name in named if frame[name].dtype.kind != "f" or not (frame[name] % 1).any()]


def round_columns(frame: pd.DataFrame) -> dict[str, str]:
    """Return the columns that say which round a row is of, by their names and types."""
    found = {name: column_of(name, frame) for name in (*_IDS, "chainage_m")}
    found["heading"] = next(iter(heading_columns(frame)), None)
    dates = [name for name, column in frame.items() if column.dtype.kind == "M"]
    found["date"] = column_of("date", dates) or column_of("started", dates)
    return {place: name for place, name in found.items() if name}


def read_places(rows: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Return what `identify_rounds` needs to know of some rows.

    Parameters
    ----------
    rows
        Any of the columns may be absent.
    columns
        Their `site`, `heading`, `round`, `hole`, `specimen`, `date` and `chainage_m`.

    Returns
    -------
    DataFrame
        The five ids as keys, the `day` as a number, and `chainage_m`.
    """
    none = texts(rows, "")
    places = {
        name: place_key(rows[columns[name]]) if columns.get(name, "") in rows else none
        for name in _IDS
    }
    date, chainage = (rows.get(columns.get(name, "")) for name in ("date", "chainage_m"))
    day = chainage_m = np.full(len(rows), np.nan)
    if date is not None and date.dtype.kind == "M":
        days = date.array.tz_localize(None).to_numpy().astype("M8[D]")
        day = (days - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    if chainage is not None and is_numeric(chainage):
        chainage_m = numbers(rows, columns["chainage_m"]).to_numpy()
    return pd.DataFrame({**places, "day": day, "chainage_m": chainage_m})


def identify_rounds(places: pd.DataFrame) -> pd.DataFrame:
    """Return each row's `IDENTITY`.

    A series counts from 0 in each heading. It is `UNKNOWN` for a row that fits several.

    Parameters
    ----------
    places
        As `read_places` gives them. Records of several kinds may also have their `kind`, the
        `batch` that they came in, and `is_later` where their date is only some time after their
        round's, as a lab test's is.

    Examples
    --------
    >>> days = pd.to_datetime(["2025-12-29", "2025-12-30", "2025-12-31", "2026-01-02"])
    >>> blasts = pd.DataFrame({"Round": [1, 2, 3, 1], "Date": days})
    >>> identify_rounds(read_places(blasts, round_columns(blasts)))["series"].tolist()
    [0, 0, 0, 1]
    """
    heading = _plain_headings(places)
    ids = pd.DataFrame(
        {
            "site": places["site"],
            "heading": places["heading"] if heading is None else heading,
            "series": 0,
            "round": places["round"],
        }
    )
    if heading is not None:
        return ids
    in_round = (places["round"] != "").to_numpy()
    rows = places.assign(**{name: places.get(name, usual) for name, usual in _OPTIONAL.items()})
    rows = rows.loc[in_round, [*_IDS, "day", "chainage_m", *_OPTIONAL]]
    is_first = starts_of_runs(rows)  # a log's rows are placed once
    rows = rows[is_first].reset_index(drop=True)
    rows["series"] = find_series(rows)
    _place_the_undated(rows)
    _lend_headings(rows)
    for name in ("heading", "series"):
        ids.loc[in_round, name] = rows[name].array.take(is_first.cumsum() - 1)
    return ids


def number_rounds(rows: pd.DataFrame, columns: Mapping[str, str]) -> Ints:
    """Number the rounds of some rows from 0, as they first appear. See `read_places`."""
    read = rows.filter(dict.fromkeys([*columns.values(), schema.ROUND_NAME]))
    is_first = starts_of_runs(read)
    ids = identify_rounds(read_places(read[is_first], columns))
    ids["name"] = texts(read[is_first], schema.ROUND_NAME)
    return ids.groupby([*ids], sort=False).ngroup().to_numpy()[is_first.cumsum() - 1]


def name_rounds(ids: pd.DataFrame, numbers: pd.Series, headings: pd.Series) -> pd.Series:
    """Return names that tell a site's rounds apart. The first to have a number is called by that.

    Parameters
    ----------
    ids
        As `identify_rounds` gives them.
    numbers, headings
        Each row's round and heading, as they were typed.

    Examples
    --------
    >>> ids = pd.DataFrame({"site": "", "heading": [*"nsn"], "series": [0, 0, 1], "round": "7"})
    >>> name_rounds(ids, ids["round"], pd.Series(["North", "South", "North"])).tolist()
    ['7', '7 (South)', '7 #2']
    """
    if not ids["series"].any() and ids["heading"].nunique() == 1:
        return numbers
    rounds = ids[ids["round"] != ""].drop_duplicates()
    rounds = rounds[rounds.duplicated(["site", "round"], keep=False)]
    if rounds.empty:
        return numbers
    spelled = headings.mask(headings == "").groupby(ids["heading"]).first().fillna("no heading")
    first_heading = rounds.groupby(["site", "round"])["heading"].transform("first")
    nth = rounds.groupby(["site", "round", "heading"]).cumcount() + 1
    rounds["suffix"] = (" (" + rounds["heading"].map(spelled) + ")").where(
        rounds["heading"] != first_heading, ""
    ) + (" #" + nth.astype("str")).where(nth > 1, "")
    return numbers + ids.merge(rounds, how="left")["suffix"].fillna("").array


def with_round_names(table: pd.DataFrame) -> pd.DataFrame:
    """Return a built-in table with each round's name for its number, so that they can be joined."""
    if schema.ROUND_NAME not in table:
        return table
    return table.assign(round=table[schema.ROUND_NAME].astype("str").fillna(table["round"]))


def _plain_headings(places: pd.DataFrame) -> pd.Series | None:
    """Return each row's heading if no number can be of two rounds, and otherwise None.

    This is the quick way, which serves most sites: each number has one heading and one chainage,
    and its records of each kind have one day. A row with no heading takes that of its number.
    """
    (site, _), (number, _), (kind, kinds) = (
        pd.factorize(places.get(name, places["site"])) for name in ("site", "round", "kind")
    )
    in_round = (places["round"] != "").to_numpy()
    number = pd.factorize(site * len(places) + number)[0]
    heading, names = pd.factorize(places["heading"])
    named = np.where(np.asarray(names == "")[heading], np.nan, heading)
    for group, values, most in (
        (number * len(kinds) + kind, places["day"].mask(places.get("is_later", ~in_round)), 0),
        (number, places["chainage_m"], FAR_M),
        (number, named, 0),
    ):
        values, lowest = np.asarray(values), np.full(group.max(initial=0) + 1, np.nan)
        np.fmin.at(lowest, group, values)
        if (in_round & (values - lowest[group] > most)).any():
            return None
    lent = np.where(in_round & ~np.isnan(lowest[number]), lowest[number], heading)
    return pd.Series(names.array.take(lent.astype(int)), places.index)


def _place_the_undated(rows: pd.DataFrame) -> None:
    """Fill in, in `rows`, each `UNKNOWN` series where just one round of that number fits."""
    is_unknown = rows["series"] == UNKNOWN
    if not is_unknown.any():
        return
    pairs = _with_rounds(rows[is_unknown], rows[~is_unknown], ["site", "heading", "round"])
    rows.loc[is_unknown & ~rows.index.isin(pairs["asker"]), "series"] = 0
    begun = pairs["their_day"].where(pairs["their_day"] <= pairs["day"])
    is_last_begun = begun == begun.groupby(pairs["asker"]).transform("max")
    found = _only_fit(pairs, [pairs["apart_m"] <= FAR_M, is_last_begun, pairs["shares_batch"]])
    rows.loc[found["asker"], "series"] = found["their_series"].to_numpy()


def _lend_headings(rows: pd.DataFrame) -> None:
    """Fill in, in `rows`, the heading of those with none, as a rig's logs, where just one fits."""
    unnamed = rows["heading"] == ""
    if unnamed.all() or not unnamed.any():
        return
    own_round = rows[unnamed].groupby([*IDENTITY, "batch"]).ngroup()
    asking = rows[unnamed].set_axis(own_round)
    asking[["day", "chainage_m"]] = (
        asking[["day", "chainage_m"]].groupby(level=0).transform("median")
    )
    pairs = _with_rounds(asking, rows[~unnamed], ["site", "round"])
    # Where each number is of one heading, a log's date and chainage are trusted less than its id.
    named = rows[~unnamed].drop_duplicates(["site", "heading", "round"])
    shares_numbers = pairs["site"].isin(named["site"][named.duplicated(["site", "round"])])
    apart_days = (pairs["day"] - pairs["their_day"]).abs()
    is_elsewhere = (pairs["apart_m"] > FAR_M) | ((apart_days > _DRILLED_DAYS) & ~pairs["is_later"])
    is_barred = is_elsewhere & (shares_numbers | pairs["shares_kind"])
    is_barred = is_barred.groupby([pairs["asker"], pairs["their_round"]]).transform("any")
    tests = [pairs["apart_m"] <= FAR_M, apart_days <= _DRILLED_DAYS, pairs["shares_batch"]]
    found = _only_fit(pairs[~is_barred], [test[~is_barred] for test in tests]).set_index("asker")
    lent = own_round[own_round.isin(found.index)]
    for name in ("heading", "series"):
        rows.loc[lent.index, name] = found[f"their_{name}"][lent].array


def _with_rounds(asking: pd.DataFrame, others: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Pair each of `asking` with each round in `others` that has the same `key` columns.

    A pair has the asking row's index as `asker`, its columns, the round's as `their_…`, how far
    apart the two are, and whether they share their kind of record and their batch.
    """
    by_round = others.groupby(IDENTITY)
    theirs = others[key].assign(
        their_round=by_round.ngroup(),
        their_day=by_round["day"].transform("min"),
        their_chainage_m=by_round["chainage_m"].transform("median"),
        **{f"their_{name}": others[name] for name in ("heading", "series", "kind", "batch")},
    )
    ours = asking[[*key, "day", "chainage_m", "kind", "batch", "is_later"]]
    pairs = (
        ours.reset_index(names="asker").drop_duplicates().merge(theirs.drop_duplicates(), on=key)
    )
    return pairs.assign(
        apart_m=(pairs["chainage_m"] - pairs["their_chainage_m"]).abs(),
        shares_kind=pairs["kind"] == pairs["their_kind"],
        shares_batch=pairs["batch"] == pairs["their_batch"],
    )


def _only_fit(pairs: pd.DataFrame, tests: Iterable[pd.Series]) -> pd.DataFrame:
    """Return the pairs, from `_with_rounds`, of the askers that are left with a single round.

    Each test in turn drops an asker's pairs that fail it, unless all of them do.
    """
    is_left = pd.Series(True, pairs.index)
    for passes in tests:
        is_left &= passes | ~(passes & is_left).groupby(pairs["asker"]).transform("any")
    left = pairs[is_left].drop_duplicates(["asker", "their_round"])
    return left.drop_duplicates("asker", keep=False)
