"""Cells to dates. Day and month are never guessed."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.catalogue import meaning
from rockcore.columns.quantities import Kind

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[aApP][mM])? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_PART = rf"\d{{1,4}}|(?i:{'|'.join(_MONTHS)})[a-zA-Z]*"
_DATE = (
    rf"^(?P<a>{_PART})[-./ ]+(?P<b>{_PART})[-./, ]+(?P<c>\d{{1,4}})\.?"
    rf"(?:[T, ]+(?P<clock>{_CLOCK}))?$"
)
# Spreadsheets count days from here; these counts are the years 1954 to 2119.
_SERIAL_ORIGIN, _SERIAL_DAYS = "1899-12-30", (20_000, 80_000)


class UnclearDates(ValueError):
    """Day and month could be either way round."""


def looks_like_date(cell: str, header: str) -> bool:
    """Return whether a cell is a date; without a full year, 1.2.10 needs a header that says so."""
    return bool(
        re.match(_DATE, cell)
        and (re.search(r"\d{4}|[a-zA-Z]{3}", cell) or meaning(header).kind == Kind.DATE)
    )


def from_serial(values: np.ndarray) -> np.ndarray | None:
    """Return the dates in a spreadsheet's day counts or in numbers such as 20240131, or None."""
    days = values[~np.isnan(values)]
    if len(days) and _SERIAL_DAYS[0] <= days.min() and days.max() <= _SERIAL_DAYS[1]:
        dates = pd.to_datetime(values, unit="D", origin=_SERIAL_ORIGIN)
        return dates.round("s").as_unit("us").to_numpy()
    if len(days) and days.min() > 19e6 and days.max() < 22e6:
        read = _from_digits(np.nan_to_num(values))
        return read if np.isnat(read).sum() == len(values) - len(days) else None
    return None


def _from_digits(yyyymmdd: np.ndarray) -> np.ndarray:
    digits = pd.Series(yyyymmdd.astype(int)).astype("str")
    return pd.to_datetime(digits, format="%Y%m%d", errors="coerce").dt.as_unit("us").to_numpy()


def read_dates(cells: pa.Array, header: str) -> np.ndarray:
    """Return dates and times, NaT where a cell is neither; times with a zone become UTC.

    The order of day and month comes from a pattern in the header, such as dd/mm/yyyy, or else
    from the dates that can be read only one way.
    """
    try:
        cells[:8].cast(pa.timestamp("us"))
        return cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        found = pc.extract_regex(pc.utf8_trim_whitespace(cells), _DATE).flatten()
    (a, a_named), (b, b_named), (c, _) = (_numbers(part) for part in found[:3])
    hint = "".join(re.findall(r"(?<![a-z])([dmy])\1+(?![a-z])", header.lower()))[:3]
    year_first = (a > 31) | (hint == "ymd")
    either = ~year_first & ~a_named & ~b_named
    day_first, month_first = (either & (a > 12)).any(), (either & (b > 12)).any()
    if hint in ("dmy", "mdy"):
        month_first = hint == "mdy"
    elif day_first == month_first and (unclear := either & (a != b) & (a <= 12) & (b <= 12)).any():
        raise UnclearDates(int(unclear.argmax()))
    swapped = a_named | (either & (b > 12 if day_first and not hint else month_first))
    year = np.where(year_first, a, c)
    year = np.where(year < 100, year + np.where(year < 70, 2000, 1900), year)
    month = np.where(swapped, a, b)
    day = np.where(year_first, c, np.where(swapped, b, a))
    valid = (year >= 1000) & (month <= 12) & (day <= 31)
    days = _from_digits(np.where(valid, year * 10_000 + month * 100 + day, 0))
    return days + read_clock(found[3])


def read_clock(cells: pa.Array) -> np.ndarray:
    """Return times of day as the time since midnight; an empty text is midnight."""
    encoded = cells.fill_null("gap").dictionary_encode()
    clocks = encoded.dictionary.to_pandas().replace("", "00:00").str.replace(",", ".")
    clocks = clocks.where(clocks.str.fullmatch(_CLOCK))
    times = pd.to_datetime("1970-01-01 " + clocks, format="mixed", errors="coerce", utc=True)
    since = (times.dt.tz_localize(None) - pd.Timestamp(0)).dt.as_unit("us")
    return since.to_numpy()[encoded.indices.to_numpy()]


def _numbers(part: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return one part of each date as a number, and whether it was a month's name."""
    month = pc.index_in(pc.utf8_lower(pc.utf8_slice_codeunits(part, 0, 3)), pa.array(_MONTHS))
    digits = pc.if_else(month.is_valid(), pc.add(month, 1).cast(pa.string()), part)
    return (
        digits.cast(pa.float64()).to_numpy(zero_copy_only=False),
        month.is_valid().to_numpy(zero_copy_only=False),
    )
