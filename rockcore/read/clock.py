"""Times in logs, as seconds since 1970 on the rig's own clock: any zone is dropped."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

DAY_S = 86_400
LONGEST_LOG_S = 1e9
_EPOCH = datetime(1970, 1, 1)
_DATE = re.compile(r"(\d{1,4})[-./](\d{1,2})[-./](\d{1,4})(?:[T\s]+(.+))?")
_YEAR_LAST = re.compile(r"\s*(\d{1,2})[-./](\d{1,2})[-./]\d{4}")
_TIME = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*([ap]m)?", re.IGNORECASE)


@lru_cache(maxsize=DAY_S)
def time_of_day(text: str) -> float:
    """Seconds from `h:mm` or `h:mm:ss`, with or without am and pm."""
    if not (match := _TIME.fullmatch(text.strip())):
        raise ValueError(text)
    hours, minutes, seconds, half = match.groups()
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    return hour * 3600 + int(minutes) * 60 + float(seconds or 0)


def moment(text: str, month_first: bool = False) -> float:
    """Seconds from a date, with or without a time; the year comes first or last, in full."""
    try:
        when = datetime.fromisoformat(text)
        return ((when.replace(tzinfo=None) if when.tzinfo else when) - _EPOCH).total_seconds()
    except ValueError:
        if not (match := _DATE.fullmatch(text.strip())):
            raise
    year, month, day, time = match.groups()
    if len(year) < 4:
        year, month, day = (day, year, month) if month_first else (day, month, year)
    if len(year) < 4:
        raise ValueError(text)
    midnight = datetime(int(year), int(month), int(day)) - _EPOCH
    return midnight.total_seconds() + (time_of_day(time) if time else 0)


def is_month_first(dates: Iterable[str], notes: list[str]) -> bool:
    """Whether a file's dates can only be month first. A note says so if they could be either."""
    matches = [match for date in dates if (match := _YEAR_LAST.match(date))]
    if any(int(match[1]) > 12 for match in matches):
        return False
    if any(int(match[2]) > 12 for match in matches):
        return True
    if unsure := [match[0] for match in matches if int(match[1]) != int(match[2])]:
        notes.append(f"The date {unsure[0].strip()} could be either way round; read as day first.")
    return False


def header_moment(label: str, text: str | None, notes: list[str]) -> float:
    """A time outside the table of samples: NaN if absent, and with a note if garbled."""
    if text and (text := text.strip()):
        try:
            return moment(text, not text[:4].isdigit() and is_month_first([text], notes))
        except ValueError:
            notes.append(f"{label} is {text!r:.60}, which is not a date, so it is left empty.")
    return float("nan")
