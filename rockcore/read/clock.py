"""Dates and times as they are written, in logs and tables alike.

A time is that of the site's own clock, so any zone is dropped. Which of day and month comes first
is what the file shows, or else the convention of its table or format. It is never guessed.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from rockcore.read import months

DAY_S = 86_400
LONGEST_LOG_S = 1e9
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"
LONGEST_DATE = 100  # characters
_EPOCH = datetime(1970, 1, 1)
_YEARS = range(1000, 2400)
_AM, _PM = r"a\.? ?m\.?|上午|午前|오전", r"p\.? ?m\.?|下午|午後|오후"
_TIME = re.compile(
    rf"(?:(?P<before>{_AM}|{_PM}) ?)?(?P<hours>\d{{1,2}})(?:[:.]| ?[h時时点시] ?)"
    r"(?P<minutes>[0-5]\d|\d(?=[分분]))[分분]?(?:(?:[:.]|(?<=[分분]) ?)"
    rf"(?P<seconds>[0-5]\d(?:[.,]\d+)?)[秒초]?)? ?(?P<after>{_AM}|{_PM})?"
    r" ?(?:Z|UTC|[A-Z]{2,3}T|Uhr|h|hr?s)? ?(?:[+-]\d\d?(?::?\d\d)?)?",
    re.IGNORECASE,
)
# Parts a day from its time. Arrow runs it too, so it has nothing that only Python knows.
DAY_AND_TIME = (
    r"^(?P<day>.*?\d\D*?)(?P<time>(?:[上下]午|午[前後]|오[전후])? ?\d\d?(?::| ?[h時时点시] ?)\d.*"
    r"| \d\d?\.\d\d(?:\.\d\d)?(?: \D*)?)?$"
)
_DAY_AND_TIME = re.compile(DAY_AND_TIME)
_LEADING_DAY = re.compile(r"\s*\d+[-./]\d+[-./]\d+")


class Day(NamedTuple):
    """A day as it is written. Unless it `is_fixed`, its day and month may be the other way."""

    year: int
    day: int
    month: int
    is_fixed: bool

    @property
    def shows(self) -> str:
        """The order of day and month that alone can read it, if its spelling leaves that open."""
        if self.is_fixed or (self.day > 12) == (self.month > 12):
            return ""
        return DAY_FIRST if self.day > 12 else MONTH_FIRST

    @property
    def is_unclear(self) -> bool:
        """Whether it is one day with the day first, and another with the month first."""
        return not self.is_fixed and self.day != self.month and max(self.day, self.month) <= 12

    def midnight(self, order: str) -> datetime | None:
        """Return when it starts, or None if there is no such day in that order."""
        is_swapped = not self.is_fixed and (order or self.shows) == MONTH_FIRST
        month, day = (self.day, self.month) if is_swapped else (self.month, self.day)
        try:
            return datetime(self.year, month, day)
        except ValueError:
            return None


def stated_order(pattern: str) -> str:
    """Return the order that a pattern gives, in a column name or by itself; or else "".

    Examples
    --------
    >>> stated_order("Date (mm/dd/yyyy)"), stated_order("Datum TT.MM.JJJJ"), stated_order("Size mm")
    ('mdy', 'dmy', '')
    """
    parts = re.findall(r"(?<![a-z])([dmyatjg])\1+(?![a-z])", pattern.lower())[:3]
    if len(parts) < 2 or "m" not in parts[:2]:
        return ""
    if parts[0] == "m":
        return MONTH_FIRST if parts[1] == "d" else ""
    return YEAR_FIRST if parts[0] in "ya" or parts[2:] == ["t"] else DAY_FIRST


def read_days(texts: Sequence[str], notes: list[str], year_first: bool = False) -> list[Day | None]:
    """Return the day that each text of one column spells, or None.

    With `year_first`, a year of two digits comes first, and otherwise last.
    """
    spelled = [_spelled(text) for text in texts]
    names = {found[1] for found in spelled if found and found[1]}
    numbers = {name: int(name) for name in names if name.isdecimal()}
    numbers |= months.month_numbers(sorted(names - set(numbers)), notes)
    return [
        found and _day(found[0], numbers.get(found[1]), year_first or "年" in text or "년" in text)
        for text, found in zip(texts, spelled, strict=True)
    ]


def _spelled(text: str) -> tuple[list[str], str] | None:
    """Return a day's three numbers, or its two and the name of its month."""
    if len(text) > LONGEST_DATE or re.match(r"(?i)[a-z]{1,3}-?\d+-\d+-", text):  # a specimen's name
        return None
    if found := re.fullmatch(r"(\d\d?)-(\d\d?)[月월]-(\d+)", text):  # as Excel writes 3-May-25
        return [found[1], found[3]], found[2]
    parts = months.words_in(re.sub(r"(?<=\d) ?([年月日号년월일]|T$)", " ", text))
    numbers = [part for part in parts if part.isdecimal()]
    words = [part for part in parts if not part.isdecimal()]
    lengths = sorted(map(len, numbers))
    if len(numbers) not in (2, 3) or lengths[-2] > 2 or lengths[-1] not in (2, 4):
        return None
    if len(numbers) == 2 and not words:
        return None
    if len(numbers) == 3:
        return (numbers, "") if all(map(months.is_filler, words)) else None
    # A weekday may be spelled like a month, as the Spanish "mar" is, but it stands further out.
    between = parts[parts.index(numbers[0]) : len(parts) - parts[::-1].index(numbers[1])]
    month = months.month_among([word for word in between if len(word) > 2 and word in words])
    month = month or months.month_among(words)
    is_date = month and all(len(w) < 3 or w == month or months.is_filler(w) for w in words)
    return (numbers, month) if is_date else None


def _day(numbers: list[str], month: int | None, year_first: bool) -> Day | None:
    year_first = (
        len(numbers[0]) == 4 or int(numbers[0]) > 31 or (year_first and len(numbers[-1]) < 4)
    )
    year, *rest = map(int, numbers if year_first else [numbers[-1], *numbers[:-1]])
    if year < 100:
        year += 2000 if year < 70 else 1900
    if year not in _YEARS or max(rest) > 31:
        return None
    if month is not None:
        return Day(year, rest[0], month, True)
    return Day(year, rest[1], rest[0], True) if year_first else Day(year, rest[0], rest[1], False)


def shown_orders(days: Iterable[Day | None]) -> set[str]:
    """Return the orders of day and month that some days show: none, one or both."""
    return {day.shows for day in days if day} - {""}


@lru_cache(maxsize=DAY_S)
def time_of_day(text: str) -> float:
    """Seconds from `h:mm` or `h:mm:ss`, with or without am and pm."""
    if not (match := _TIME.fullmatch(text.strip())):
        raise ValueError(text)
    hour = int(match["hours"])
    if half := match["before"] or match["after"]:
        hour = hour % 12 + 12 * bool(re.match(_PM, half, re.IGNORECASE))
    seconds = float((match["seconds"] or "0").replace(",", "."))
    return hour * 3600 + int(match["minutes"]) * 60 + seconds


@lru_cache(maxsize=1024)
def _day_of_log(text: str) -> Day | None:
    """Loggers differ on where a year of two digits stands, so it must be in full."""
    return read_days([text], [])[0] if re.search(r"\d{4}", text) else None


def moment(text: str, month_first: bool = False) -> float:
    """Seconds since 1970 from a log's date, with or without a time."""
    try:
        when = datetime.fromisoformat(text)
        return ((when.replace(tzinfo=None) if when.tzinfo else when) - _EPOCH).total_seconds()
    except ValueError:
        found = _DAY_AND_TIME.match(text.strip()[:LONGEST_DATE])
        if not (found and (day := _day_of_log(found["day"]))):
            raise
    if not (midnight := day.midnight(MONTH_FIRST if month_first else DAY_FIRST)):
        raise ValueError(text)
    return (midnight - _EPOCH).total_seconds() + time_of_day(found["time"] or "0:00")


def is_month_first(rows: Iterable[str], notes: list[str]) -> bool:
    """Whether the dates that start a log's rows show the month first. Rigs put the day first."""
    texts = dict.fromkeys(found[0] for row in rows if (found := _LEADING_DAY.match(row)))
    days = {text.strip(): _day_of_log(text) for text in texts}
    if shown := shown_orders(days.values()):
        return shown == {MONTH_FIRST}
    if unclear := [text for text, day in days.items() if day and day.is_unclear]:
        notes.append(f"The date {unclear[0]} could be either way around; read as day first.")
    return False


def header_moment(label: str, text: str | None, notes: list[str]) -> float:
    """A time outside the table of samples: NaN if absent, and with a note if garbled."""
    if text and (text := text.strip()):
        try:
            return moment(text, is_month_first([text], notes))
        except ValueError:
            notes.append(f"{label} is {text!r:.60}, which is not a date, so it is left empty.")
    return float("nan")
