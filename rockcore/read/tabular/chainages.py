"""Chainages such as `DK12+800` and `Sta. 9+40`: their numbers, and the lines that they name."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.catalogue import column_of, meaning
from rockcore.columns.quantities import Kind
from rockcore.common.arrays import Floats

# Arrow runs this too, so it has nothing that only Python knows.
_CHAINAGE = (
    r"^(?P<minus>[-−–]?)"
    r"(?P<prefix>[^\d\s<>~≤≥=(+.:,−–-]{1,10}(?:\d[Kk]|-?[A-Z]?[Kk]| [A-Za-z]{1,3})?|)[.: ]*"
    r"(?:(?P<sign>[-−–]?)(?P<whole>\d{1,5}) ?[+＋]|0(?P<before_zero>[-−–])) ?"
    r"(?P<rest>\d{1,3})(?:[.,](?P<fraction>\d+))?(?: ?m)?$"
)
# Words for "chainage", which name no line.
_NO_LINE = r"CH|CHA|CHAINAGE|ST|STA|STN|STATION|KM|PK|PR|PEL|PROG|EST|KP|NO|ПК|КМ"
# A chainage with no plus, as in `Ch 1234.5`. Only a column of positions has these.
_PLAIN_CHAINAGE = r"(?i)^ch[.: ]*(-?\d[\d.,]*)(?: ?m)?$"
_HEAD_ROWS = 50


def is_chainage(cell: str, column_name: str = "") -> bool:
    """Return whether a cell is written as a chainage; `9+40` is one only under a name that fits."""
    if not (found := re.match(_CHAINAGE, cell)):
        return bool(re.match(_PLAIN_CHAINAGE, cell)) and meaning(column_name).kind == Kind.POSITION
    least = _least_digits(column_name, bool(found["prefix"]))
    if found["before_zero"]:  # elsewhere, 0-20 is a range
        return least == 1 and found["rest"].startswith("0")
    return len(found["rest"]) >= least


def _least_digits(column_name: str, has_prefix: bool) -> int:
    """Without a prefix or a column named as a position, 20+15 may be a sum."""
    if meaning(column_name).kind == Kind.POSITION or re.search(
        rf"\b({_NO_LINE})\b", column_name.upper()
    ):
        return 1
    return 2 if has_prefix else 3


def without_prefix(cells: pa.Array, column_name: str) -> pa.Array:
    """Return a column's cells, with each chainage such as `Ch 1234.5` cut down to its number."""
    if meaning(column_name).kind != Kind.POSITION:
        return cells
    return pc.replace_substring_regex(cells, _PLAIN_CHAINAGE, r"\1")


def read_chainages(cells: pa.Array, column_name: str, table_digits: int = 0) -> tuple[Floats, int]:
    """Read the chainages that are written with a plus. Among them, `0-020` is -20.

    What stands before the plus counts thousands if any cell has three digits after it, or a prefix
    for kilometres. Otherwise the column is read as its table's chainages were, with `table_digits`
    after the plus. With no such table, two digits show stations, which count hundreds.

    Returns
    -------
    values : numpy.ndarray
        Each cell's number, or NaN if it is no such chainage.
    digits : int
        How many were taken to follow the plus: 3 or 2, or 0 if there is no chainage.

    Examples
    --------
    >>> read_chainages(pa.array(["K0+120.5", "9+40", "n/a"]), "Chainage")[0].tolist()
    [120.5, 9040.0, nan]
    >>> read_chainages(pa.array(["Sta. 9+40", "10+05.5"]), "Station")[0].tolist()
    [940.0, 1005.5]
    >>> read_chainages(pa.array(["1+20"]), "Chainage", table_digits=3)
    (array([1020.]), 3)
    """
    values = np.full(len(cells), np.nan)
    found = pc.extract_regex(cells, _CHAINAGE)
    minus, prefix, sign, whole, before_zero, rest, fraction = found.drop_null().flatten()
    in_kilometres = pc.any(pc.match_substring_regex(prefix, r"(?i)^km$|^([^p].*)?k$")).as_py()
    written = pc.max(pc.utf8_length(rest)).as_py()
    has_prefix, has_plus = (pc.any(pc.not_equal(part, "")).as_py() for part in (prefix, whole))
    if not has_plus or written < _least_digits(column_name, has_prefix):
        return values, 0
    digits = 3 if written == 3 or in_kilometres else table_digits or (2 if written == 2 else 3)
    is_negative = pc.not_equal(pc.binary_join_element_wise(minus, sign, before_zero, ""), "")
    sign, rest = pc.if_else(is_negative, "-", ""), pc.utf8_lpad(rest, digits, "0")
    numbers = pc.binary_join_element_wise(sign, whole, rest, ".", fraction, "")
    values[found.is_valid().to_numpy(zero_copy_only=False)] = numbers.cast(pa.float64())
    return values, digits


def lines_named(
    cells: pa.Array, column_name: str, column_names: Collection[str]
) -> dict[str, pd.Series]:
    """Return a column for the lines or tubes that chainages name, as `ZK` does, if they name any.

    It is called `heading`, or `alignment` if one of the file's `column_names` means that already.
    It has a gap for the main line, whose kilometres are marked `K`, or else `DK`.
    """
    head = cells[:_HEAD_ROWS].drop_null().to_pylist() if pa.types.is_string(cells.type) else []
    if 2 * sum(is_chainage(cell.strip(), column_name) for cell in head) <= len(head):
        return {}
    prefixes = pc.extract_regex(pc.utf8_trim_whitespace(cells), _CHAINAGE).flatten()[1]
    names = pd.Series(pc.utf8_upper(prefixes), dtype="str")
    names = names.str.replace(rf"(^| )({_NO_LINE})( |$)", "", regex=True)
    main_line = "DK" if "K" not in names.unique() else "K"
    names = names.mask(names.isin(["", main_line]))
    column = "alignment" if column_of("heading", column_names) else "heading"
    return {} if names.isna().all() or column in column_names else {column: names}
