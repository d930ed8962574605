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
_HEAD_ROWS = 50


def is_chainage(cell: str, column_name: str = "") -> bool:
    """Return whether a cell is written as a chainage; `9+40` is one only under a name that fits."""
    if not (found := re.match(_CHAINAGE, cell)):
        return False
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


def read_chainages(cells: pa.Array, column_name: str = "") -> Floats:
    """Return the number of each cell that is a chainage, and NaN for the others.

    What stands before the plus counts thousands. It counts hundreds in a column of stations, which
    has two digits after every plus and no prefix for kilometres. Among such cells, `0-020` is -20.

    Examples
    --------
    >>> read_chainages(pa.array(["K0+120.5", "9+40", "n/a"]), "Chainage").tolist()
    [120.5, 9040.0, nan]
    >>> read_chainages(pa.array(["Sta. 9+40", "10+05.5"]), "Station").tolist()
    [940.0, 1005.5]
    """
    values = np.full(len(cells), np.nan)
    found = pc.extract_regex(cells, _CHAINAGE)
    minus, prefix, sign, whole, before_zero, rest, fraction = found.drop_null().flatten()
    in_kilometres = pc.any(pc.match_substring_regex(prefix, r"(?i)^km$|^([^p].*)?k$")).as_py()
    digits = pc.max(pc.utf8_length(rest)).as_py()
    has_prefix, has_plus = (pc.any(pc.not_equal(part, "")).as_py() for part in (prefix, whole))
    if has_plus and digits >= _least_digits(column_name, has_prefix):
        is_negative = pc.not_equal(pc.binary_join_element_wise(minus, sign, before_zero, ""), "")
        sign = pc.if_else(is_negative, "-", "")
        rest = pc.utf8_lpad(rest, 2 if digits == 2 and not in_kilometres else 3, "0")
        numbers = pc.binary_join_element_wise(sign, whole, rest, ".", fraction, "")
        values[found.is_valid().to_numpy(zero_copy_only=False)] = numbers.cast(pa.float64())
    return values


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
