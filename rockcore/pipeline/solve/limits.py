"""Limits on studies, as people type them: `ppv<5`, `pull >= 3,2`, `3<pull<4`, `ppv<0.5 in/s`."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from rockcore.columns.units import convert, split_unit
from rockcore.common.errors import BadInput

MOST_LIMITS, _MOST_CHARACTERS = 12, 200
_COMPARISON = re.compile(r"(<=|=<|>=|=>|[<>≤≥⩽⩾])")
_AMOUNT = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?)\s*([^\d\s.,].*)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_HOW = "Write a study's name, < or >, and a number, such as ppv<5."


class Limit(NamedTuple):
    """The most that a study's target may be, or else the least. `unit` is None if none is typed."""

    study: str
    is_upper: bool
    value: float
    unit: str | None = None

    def __str__(self) -> str:
        return f"{self.study}{'<' if self.is_upper else '>'}{self.value:.10g}"

    def in_unit_of(self, target: str) -> "Limit":
        """Return the limit in the unit of its study's target."""
        if not self.unit:
            return self
        try:
            if not (unit := split_unit(target)[1]):
                raise BadInput(f"The column {target!r} names no unit, so give the number alone.")
            return Limit(self.study, self.is_upper, convert(self.value, self.unit, unit))
        except BadInput as error:
            raise BadInput(f"The limit {self} {self.unit}: {error}") from None


def read_limits(texts: Iterable[str] | str) -> list[Limit]:
    """Return the limits in some texts, or raise BadInput.

    Examples
    --------
    >>> [str(limit) for limit in read_limits(["ppv <= 5", "3,2 < pull < 4"])]
    ['ppv<5', 'pull>3.2', 'pull<4']
    """
    typed = [texts] if isinstance(texts, str) else list(texts)
    if not 0 < len(typed) <= MOST_LIMITS:
        raise BadInput(f"Give from 1 to {MOST_LIMITS} limits; got {len(typed):,}. {_HOW}")
    return [limit for text in typed for limit in _read(str(text))]


def tightest(limits: list[Limit]) -> list[Limit]:
    """Return the limits that count, of one study and in one unit: one on each side at most."""
    lower, upper = ([each for each in limits if each.is_upper == side] for side in (False, True))
    kept = sorted(lower)[-1:] + sorted(upper)[:1]
    if len(kept) == 2 and kept[0].value >= kept[1].value:
        raise BadInput(f"The limits {kept[0]} and {kept[1]} leave no room between them.")
    return kept


def _read(text: str) -> list[Limit]:
    plain = unicodedata.normalize("NFKC", text[:_MOST_CHARACTERS]).replace("−", "-")
    # Windows's prompt passes single quotes on.
    parts = [part.strip(" \t'\"") for part in _COMPARISON.split(plain)]
    if len(text) > _MOST_CHARACTERS or len(parts) not in (3, 5) or not all(parts):
        raise BadInput(f"{text!r:.80} is not a limit. {_HOW} In a shell, put it in quotes.")
    if len(parts) == 3 and _AMOUNT.fullmatch(parts[2]):
        parts = ["", "", *parts]
    before, first, study, second, after = [*parts, "", ""][:5]
    limits = []
    for amount, comparison, signs in ((before, first, ">≥⩾"), (after, second, "<≤⩽")):
        if not amount:
            continue
        if not (found := _AMOUNT.fullmatch(amount)):
            raise BadInput(f"{text!r} is not a limit. {_HOW}")
        if _THOUSANDS.fullmatch(number := found[1]):
            either = f"{number.replace(',', '')} or {number.replace(',', '.')}"
            raise BadInput(
                f"In the limit {text!r}, {number} could be {either}. Write one of those."
            )
        is_upper = any(sign in comparison for sign in signs)
        limits.append(Limit(study, is_upper, float(number.replace(",", ".")), found[2]))
    return limits
