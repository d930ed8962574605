"""Column names as text: their words, units and prefixes, however they were typed."""

import re
import unicodedata
from functools import lru_cache

from rockcore.columns.quantities import STATISTICS
from rockcore.columns.units import factor, split_unit
from rockcore.common.errors import BadInput

# Numbers the second of two columns with one name, as in "Depth #2".
REPEAT = " #"
# The sides of a censored result, such as `<25`. See `censoring.py`.
LESS_THAN, MORE_THAN = -1, 1
_PREFIXES = {LESS_THAN: "less than: ", MORE_THAN: "more than: "}


@lru_cache(maxsize=8192)
def loose(name: str) -> str:
    """A column name without its letter case, spacing and punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    parts = re.split(r"(?<=\d)[.,_](?=\d)", folded)  # a 1.5 mm sieve is not a 15 mm one
    return ".".join(re.sub(r"[\W_]+", "", part) for part in parts) or folded


def bare(name: str) -> str:
    """A column name as `loose` gives it, and also without its unit or date pattern."""
    return loose(stem(name))


def stem(name: str) -> str:
    """A column name without its unit or date pattern."""
    return split_unit(re.sub(r"(?i)[(\[]([dmy]{2,4}[-./]?){3}.*", "", name))[0]


def words(name: str, digits: bool = False) -> list[str]:
    """The words of a column name, in lower case and without its unit; or its digits, by default.

    Examples
    --------
    >>> words("HoleID 2"), words("Failure load (kN)")
    (['hole', 'id'], ['failure', 'load'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_unit(name)[0])
    return re.findall(r"[^\W_]+" if digits else r"[^\W\d_]+", spaced.casefold())


def without_statistics(name: str) -> str:
    """A bare column name without the words that make it a mean, a spread or a transform."""
    parts = re.findall(r"[^\W_]+", split_unit(name)[0].casefold())
    return "".join(word for word in parts if word.removesuffix("10") not in STATISTICS)


def convertible(name: str, wanted: str) -> bool:
    """Whether the units in two column names are of one kind, as far as they give any."""
    return units_convert(split_unit(name)[1], split_unit(wanted)[1])


def units_convert(unit: str | None, wanted: str | None) -> bool:
    """Whether two units are of one kind. One that is not given fits any."""
    try:
        return not unit or not wanted or bool(factor(unit, wanted))
    except BadInput:
        return False


def differing_units(name: str, wanted: str) -> tuple[str, str] | None:
    """The units to convert between, if the column names give two that differ."""
    from_unit, to_unit = split_unit(name)[1], split_unit(wanted)[1]
    # Names that differ only in case or punctuation have one unit, but for `(%)` and `(-)`.
    differ = loose(name) != loose(wanted) or {from_unit, to_unit} == {"%", "fraction"}
    if from_unit and to_unit and from_unit != to_unit and differ:
        return from_unit, to_unit
    return None


def limit_column(name: str, side: int) -> str:
    """Return the name of the column that holds another column's limits on one side.

    Examples
    --------
    >>> limit_column("UCS (MPa)", LESS_THAN)
    'less than: UCS (MPa)'
    """
    return _PREFIXES[side] + name


def split_limit_column(name: str) -> tuple[str, int]:
    """Return the column that a limit column belongs to, and its side; 0 for any other column."""
    for side, prefix in _PREFIXES.items():
        if name.startswith(prefix):
            return name.removeprefix(prefix), side
    return name, 0


def is_limit_column(name: object) -> bool:
    """Return whether a column holds limits, which makes it no input, group or id."""
    return isinstance(name, str) and split_limit_column(name)[1] != 0


def symbol_of(name: str) -> str:
    """A column in a formula: without a unit in brackets, and bracketed if it is several words."""
    symbol = split_unit(name)[0] if name.rstrip().endswith((")", "]")) else name
    return symbol if symbol.isidentifier() else f"[{symbol}]"
