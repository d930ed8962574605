"""Columns of cells to dates, by the rules of `read.clock`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.catalogue import meaning
from rockcore.columns.quantities import Kind
from rockcore.read import clock
from rockcore.read.clock import DAY_FIRST, MONTH_FIRST, YEAR_FIRST, Day

# Spreadsheets count days from here; these counts are the years 1954 to 2119.
_SERIAL_ORIGIN, _SERIAL_DAYS = "1899-12-30", (20_000, 80_000)
# The two readings of a date are at least 27 days apart, so only one can be this near a third.
_LONGEST_PAUSE = timedelta(days=7)
# 24-05-01 and 24-05-02 are a day apart with the year first, and a year apart with it last.
_SHORT_DATE, _TIMES_CLOSER = re.compile(r"\d\d[-./]\d\d?[-./]\d\d?"), 10
# Without a column name that says so, a date has its year in full or is like 3-May-24 or May 3, 24.
_SURELY_A_DATE = r"(?<!\d)(19|2[01])\d\d(?!\d)|^\d+\W*[^\W\d]{3,}\W*\d|^[^\W\d]{3,}\.? \d|\d[月월]"


class DateConvention(NamedTuple):
    """The part of a table's `Conventions` that says how to read one column's dates."""

    stated_order: str = ""
    orders: tuple[str, ...] = ()
    last_date: pd.Timestamp | None = None
    is_for_prediction: bool = False


class Dates(NamedTuple):
    """A column read as dates.

    Attributes
    ----------
    values
        NaT where a cell is no date.
    order
        The order of its parts in which it was read. Empty if its spelling needs none.
    """

    values: np.ndarray
    order: str = ""
    notes: Sequence[str] = ()


class UnclearOrder(ValueError):
    """Day and month could be either way around.

    It gives the position of the first such cell; and then, if the column shows both orders, that
    of the first cell in each.
    """


def looks_like_date(cell: str, header: str) -> bool:
    """Return whether a cell is a date; without a full year, 1.2.10 needs a header that says so."""
    if len(cell) > clock.LONGEST_DATE or not (found := re.match(clock.DAY_AND_TIME, cell)):
        return False
    may_be = meaning(header).kind == Kind.DATE or re.search(_SURELY_A_DATE, cell)
    return bool(may_be and clock.read_days([found["day"]], [])[0])


def from_serial(values: np.ndarray) -> np.ndarray | None:
    """Return the dates in a spreadsheet's day counts or in numbers such as 20240131, or None."""
    days = values[~np.isnan(values)]
    if len(days) and _SERIAL_DAYS[0] <= days.min() and days.max() <= _SERIAL_DAYS[1]:
        dates = pd.to_datetime(values, unit="D", origin=_SERIAL_ORIGIN)
        return dates.round("s").as_unit("us").to_numpy()
    if len(days) and days.min() > 19e6 and days.max() < 22e6:
        digits = pd.Series(np.nan_to_num(values).astype(int)).astype("str")
        read = pd.to_datetime(digits, format="%Y%m%d", errors="coerce").dt.as_unit("us").to_numpy()
        return read if np.isnat(read).sum() == len(values) - len(days) else None
    return None


def read_dates(cells: pa.Array, header: str, convention: DateConvention) -> Dates:
    """Return the dates and times in a column of text.

    The order of day and month comes from a pattern in the header, such as dd/mm/yyyy, or from the
    sender; or else from the dates that can be read only one way; or else from the table.
    """
    with suppress(pa.ArrowInvalid):
        cells[:8].cast(pa.timestamp("us"))  # a cast that fails is slow on many cells
        return Dates(cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False))
    encoded = cells.fill_null("").dictionary_encode()
    spellings, codes = encoded.dictionary, encoded.indices.to_numpy()
    if not pc.all(pc.string_is_ascii(spellings), min_count=0).as_py():
        spellings = pc.utf8_normalize(spellings, "NFKC")
    spellings = pc.utf8_trim_whitespace(spellings)
    day_texts, times = _days_and_times(spellings)
    day_texts = day_texts.fill_null("").dictionary_encode()
    day_of_spelling, notes = day_texts.indices.to_numpy(), list[str]()

    order = clock.stated_order(header) or convention.stated_order
    texts = day_texts.dictionary.to_pylist()
    short = list(filter(_SHORT_DATE.fullmatch, texts))
    year_first = bool(short) and (
        order == YEAR_FIRST if order else _has_year_first(short, convention)
    )
    if year_first and YEAR_FIRST not in (order, *convention.orders):
        notes.append(f"read {short[0]} with the year first.")
    days = clock.read_days(texts, notes, year_first or order == YEAR_FIRST)
    if order in ("", YEAR_FIRST) and not (order := _order(days, convention)):
        _refuse_unclear(days, day_of_spelling[codes])
    midnights = np.array([day and day.midnight(order) for day in days], "M8[us]")
    values = midnights[day_of_spelling] + read_clock(times)

    # A spreadsheet leaves a date as its count of days where the cell has lost its format.
    counts = pc.match_substring_regex(spellings, r"^(\d{5}(\.\d+)?|\d{8})$")
    if (read := from_serial(spellings.filter(counts).cast(pa.float64()).to_numpy())) is not None:
        values[counts.to_numpy(zero_copy_only=False)] = read
    needs_order = any(day and not day.is_fixed for day in days)
    return Dates(values[codes], YEAR_FIRST if year_first else order if needs_order else "", notes)


def _days_and_times(spellings: pa.Array) -> list[pa.Array]:
    """Return the day and the time in each text. A plain split is quicker for a log's stamps."""
    is_plain = pc.match_substring_regex(spellings, r"^\d+[-./]\d+[-./]\d+ \d\d?:[\d:.]+$")
    if pc.all(is_plain).as_py():
        parts = pc.split_pattern(spellings, " ")
        return [pc.list_element(parts, 0), pc.list_element(parts, 1)]
    return list(pc.extract_regex(spellings, clock.DAY_AND_TIME).flatten())


def _has_year_first(texts: list[str], convention: DateConvention) -> bool:
    """Return whether dates such as 24-05-13 start with their year.

    They do if that puts them much closer together, and do not if it puts them much further apart.
    Otherwise they are as their table has them.
    """
    known = [] if convention.orders or convention.last_date is None else [convention.last_date]
    readings = []
    for year_first in (True, False):
        days = (day.midnight("") for day in clock.read_days(texts, [], year_first) if day)
        readings.append(np.array([*known, *filter(None, days)], "M8[D]").astype(int))
    first, last = readings
    if len(first) < len(last):  # 12-13-24 cannot
        return False
    if len(last) > 1:
        step_first, step_last = (np.median(np.abs(np.diff(days))) + 1 for days in readings)
        if max(step_first, step_last) > _TIMES_CLOSER * min(step_first, step_last):
            return bool(step_first < step_last)
    return convention.orders[:1] == (YEAR_FIRST,)


def _refuse_unclear(days: list[Day | None], day_of_cell: np.ndarray) -> None:
    """Raise `UnclearOrder` if any day could be either way around."""
    kinds = np.array([("unclear" if day.is_unclear else day.shows) if day else "" for day in days])
    if "unclear" in kinds:
        found = [kind for kind in ("unclear", DAY_FIRST, MONTH_FIRST) if kind in kinds]
        raise UnclearOrder(*(int((kinds == kind)[day_of_cell].argmax()) for kind in found))


def _order(days: list[Day | None], convention: DateConvention) -> str:
    """Return the order that a column's days show, or else the table's; or "" if that is open."""
    if shown := clock.shown_orders(days):
        return shown.pop() if len(shown) == 1 else ""
    if len(orders := [order for order in convention.orders if order != YEAR_FIRST]) == 1:
        return orders[0]
    # One date that would carry on from the table's last may yet be a late record, by chance.
    unclear = {day for day in days if day and day.is_unclear}
    least = 1 if orders or convention.is_for_prediction else 2
    if convention.last_date is not None and len(unclear) >= least:
        last = convention.last_date.to_pydatetime().replace(tzinfo=None)
        fitting = [order for order in (DAY_FIRST, MONTH_FIRST) if _carry_on(unclear, order, last)]
        if len(fitting) == 1:
            return fitting[0]
    return next(iter(orders), "")


def _carry_on(days: set[Day], order: str, last: datetime) -> bool:
    """Return whether days in this order follow a table's last date and each other closely."""
    dates = sorted([last, *filter(None, (day.midnight(order) for day in days))])
    return all(later - earlier <= _LONGEST_PAUSE for earlier, later in pairwise(dates))


def read_clock(cells: pa.Array) -> np.ndarray:
    """Return times of day as the time since midnight; an empty text is midnight."""
    encoded = cells.fill_null("gap").dictionary_encode()
    # A log has a time for each second of the day, so the usual spelling is read all at once.
    usual = pc.extract_regex(encoded.dictionary, r"^ ?(?P<h>\d\d?):(?P<m>[0-5]\d):(?P<s>[0-5]\d)$")
    parts = [part.cast(pa.float64()).to_numpy(zero_copy_only=False) for part in usual.flatten()]
    seconds = np.dot([3600, 60, 1], parts)
    others = np.flatnonzero(np.isnan(seconds))
    for at, text in zip(others, encoded.dictionary.take(others).to_pylist(), strict=True):
        with suppress(ValueError):
            seconds[at] = clock.time_of_day(text or "0:00")
    seconds[seconds > clock.DAY_S] = np.nan
    return np.round(seconds * 1e6).astype("m8[us]")[encoded.indices.to_numpy()]
