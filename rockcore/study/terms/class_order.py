"""Where a class that arrives later belongs in the order that the user gave."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from rockcore.learn.class_names import class_key

_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
# The ways of counting classes: the pattern of a step and its subclass, and the step's number.
_COUNTS: dict[str, Callable[[str], float]] = {
    r"((?:^-)?\d+(?:\.\d+)?)([a-z]?)": float,
    rf"({'|'.join(sorted(_ROMAN, key=len, reverse=True))})([a-e1-9]?)": _ROMAN.index,
    r"([a-z])(\d?)": ord,
}
_JOINER = r"(?:[/\\~–—-]|to)"
_MOST_STEPS_BEYOND = 3  # further out, as 99 or X is, a code more likely means "not mapped"


class _Code(NamedTuple):
    """`Class IVb` as its wording, which is `class` before and nothing after, a step and `b`."""

    wording: tuple[str, str]
    step: float
    subclass: str


def place_classes(known: Sequence[str], new: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the order with each new class whose name shows its place, and the other new ones.

    Examples
    --------
    >>> place_classes(["II", "III", "IV"], ["II/III", "V", "fault"])
    (['II', 'II/III', 'III', 'IV', 'V'], ['fault'])
    """
    order, left = list(known), list(new)
    while left:
        places = (
            (name, place)
            for rule in (_place_by_code, _place_between_parts)
            for name in left
            if (place := rule(_key(name), [*map(_key, order)])) is not None
        )
        if not (found := next(places, None)):
            break
        name, place = found
        order.insert(place, name)
        left.remove(name)
    return order, left


def _key(name: str) -> str:
    return class_key(unicodedata.normalize("NFKC", name))  # Ⅳ is one character


def _place_between_parts(new: str, order: list[str]) -> int | None:
    """Place a class that is named after two neighbours, as `fair to poor` is."""
    for place, pair in enumerate(pairwise(map(re.escape, order)), 1):
        if any(re.fullmatch(_JOINER.join(parts), new) for parts in (pair, pair[::-1])):
            return place
    return None


def _place_by_code(new: str, order: list[str]) -> int | None:
    """Place a class that is counted as the others are, if they rise or fall by that count."""
    for count in _COUNTS:
        if not (code := _code(new, count)):
            continue
        codes = {place: _code(name, count) for place, name in enumerate(order)}
        alike = {at: each for at, each in codes.items() if each and each.wording == code.wording}
        rising = sorted(set(alike.values()))
        if len(rising) < 2 or code in rising or list(alike.values()) not in (rising, rising[::-1]):
            continue
        widest = max(1, *(later.step - earlier.step for earlier, later in pairwise(rising)))
        if min(abs(code.step - each.step) for each in rising) > _MOST_STEPS_BEYOND * widest:
            continue
        is_rising = list(alike.values()) == rising
        before = [at for at, each in alike.items() if (each < code) == is_rising]
        place = max(before, default=-1) + 1
        # A class with no code may lie in the same gap, on either side of the new one.
        if place == min(alike.keys() - before, default=len(order)):
            return place
    return None


def _code(name: str, count: str) -> _Code | None:
    """Read a name by one way of counting. `II/III` is half a step after `II`."""
    before, after = r"(\D*?)", r"([^\x00-\x7f]*)"
    if found := re.fullmatch(rf"{before}{count}{after}{_JOINER}\1?{count}{after}", name):
        first, second = _COUNTS[count](found[2]), _COUNTS[count](found[5])
        if abs(first - second) == 1:
            return _Code((found[1], found[7]), (first + second) / 2, "")
    elif found := re.fullmatch(before + count + after, name):
        return _Code((found[1], found[4]), _COUNTS[count](found[2]), found[3])
    return None
