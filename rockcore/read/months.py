"""The words of dates in every language that dateparser knows."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
_COMMON_LANGUAGES = 40
_WORD = r"\d+|(?:[^\W\d_]|[\u0900-\u0e4f])+"  # the vowel signs of South Asia are no letters to `re`


class _Vocabulary(NamedTuple):
    """For each name of a month, its number by language, 0 being the commonest; and other words."""

    months: dict[str, dict[int, int]]
    others: set[str]


def words_in(text: str) -> list[str]:
    """Return a text's numbers and words, in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i").replace("ʼ", "'"))
    return re.findall(_WORD, re.sub("[\u0300-\u036f\u064b-\u065f]", "", letters))


@cache
def _vocabulary() -> _Vocabulary:
    from dateparser.languages.loader import default_loader

    months: dict[str, dict[int, int]] = defaultdict(dict)
    others = {"kl", "klo", "ore", "alle", "as", "gada"}  # "at" and "of the year", which it lacks
    for language, locale in enumerate(default_loader.get_locales()):
        for number, month in enumerate(_MONTHS, 1):
            for name in locale.info.get(month, ()):
                if len(words := words_in(name)) == 1:
                    months[words[0]].setdefault(language, number)
        for key in (*_WEEKDAYS, "skip", "pertain", "year", "month", "day"):
            words = words_in(" ".join(locale.info.get(key, ())))
            # A lone letter after a date is more likely a shift than a Polish year.
            others.update(w for w in words if len(w) > 1 or not w.isascii() or key == "skip")
    for number, numeral in enumerate(_ROMAN, 1):
        months[numeral] = {0: number}
    return _Vocabulary(dict(months), others)


def is_filler(word: str) -> bool:
    """Return whether a word adds nothing to a date, as a weekday or "of" does."""
    return word in _vocabulary().others


def month_among(words: Sequence[str]) -> str:
    """Return the word that names a month in the commonest language, or else ""."""
    months = _vocabulary().months
    named = [word for word in reversed(words) if word in months]
    return min(named, key=lambda word: (is_filler(word), min(months[word])), default="")


def month_numbers(names: Iterable[str], notes: list[str]) -> dict[str, int]:
    """Return the number of each of a column's months, in the language that knows the most of them.

    Of several such, the commonest is taken, with a note if another common one disagrees.
    """
    meanings = {name: _vocabulary().months[name] for name in names}
    known = Counter(language for of_name in meanings.values() for language in of_name)
    numbers = {}
    for name, of_name in meanings.items():
        best = min(of_name, key=lambda language: (-known[language], language))
        numbers[name] = of_name[best]
        if any(
            other < _COMMON_LANGUAGES and known[other] == known[best] and number != of_name[best]
            for other, number in of_name.items()
        ):
            notes.append(f"{name!r} is another month in some languages; read as {numbers[name]}.")
    return numbers
