"""Cells to numbers, however they were spelled."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.catalogue import meaning
from rockcore.columns.names import LESS_THAN, MORE_THAN
from rockcore.columns.quantities import SHAKING
from rockcore.columns.units import convert, known_unit
from rockcore.common.errors import BadInput
from rockcore.read.tabular.chainages import is_chainage, read_chainages, without_prefix

# "Not measured" in any column; the wider list holds for numbers, where "NA" is no rock type.
GAP = r"[-–—_*?/.]*|n/a|n\.a\.?|nan|nat|null|<na>|#[a-z/0]+[!?]|#n/a|#nv"
NOT_MEASURED = rf"{GAP}|na|none|n[./]?[dmt]\.?|missing|not (measured|tested|determined|available)"
# A seismograph that the blast did not set off.
NO_TRIGGER = r"(no|not|non|did not|below|under|<)\W?trig.*|n[./]?t\.?|dnt|no event"
# One mark before three digits may be a decimal mark or a thousands separator.
AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_STYLES = {
    mark: rf"[+-]?(([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d+)(\{mark}\d*)?|\{mark}\d+)"
    r"([eE][+-]?\d+)?"
    for mark, group in (".,", ",.")
}
_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_WITH_UNIT = re.compile(r"([+-]?[\d.,][\d.,'’ ]{0,40}(?:[eE][+-]?\d+)?) ?(\D.{0,20})?", re.ASCII)
# Meant as a measurement, though not a plain one: <0.5, ~12, (7), 250+, 3.2*.
_QUALIFIED = re.compile(
    r"([<>≤≥~≈=(]+|ca?\.|approx\.?|about)? ?[+-]?[\d.,]+ ?([)*?+-]+|[<>±].*| [a-zA-Z%/\d]+)?"
)
# Censored results, by side. Each pattern has one group for each way to write the limit.
_CENSORED = {
    LESS_THAN: re.compile(r"(?:<=?|=<|[≤⩽＜]|less than|below|under) ?(.+)", re.IGNORECASE),
    MORE_THAN: re.compile(
        r"(?:>=?|=>|[≥⩾＞]|(?:more|greater) than|above|over) ?(.+)|(\d[\d.,]*) ?\+", re.IGNORECASE
    ),
}
_SAMPLE = 500
_MOST_LISTS = 0.75  # of a column's cells; any more with a comma are decimals
_COMMA_TO_POINT = bytes.maketrans(b",", b".")


@dataclass
class Numbers:
    """A column read as numbers.

    Attributes
    ----------
    values
        NaN where a cell is empty, not measured or unread.
    unread
        The positions of cells that hold something other than a number.
    unclear
        Those of them that could be read in two ways, such as 1,234.
    thousands
        The positions of such cells that the file's other numbers show to be thousands.
    limits
        For each side on which some cell is censored, as `<25` is, each cell's limit or NaN.
    chainage_digits
        How many digits were taken to follow the plus of its chainages; 0 if it has none.
    """

    values: np.ndarray
    unread: np.ndarray
    unclear: np.ndarray
    thousands: np.ndarray
    limits: dict[int, np.ndarray] = field(default_factory=dict)
    chainage_digits: int = 0


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Return which cells are wholly the pattern, in any letter case."""
    found = pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True)
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def is_gap(cell: str) -> bool:
    """Return whether a cell is empty or says "not measured"."""
    return re.fullmatch(NOT_MEASURED, cell, re.IGNORECASE) is not None


def looks_numeric(cell: str, column_name: str = "") -> bool:
    """Return whether a cell was meant as a number, readable or not."""
    if _QUALIFIED.fullmatch(cell) or is_chainage(cell, column_name):
        return True
    if meaning(column_name).quantity in SHAKING and re.fullmatch(NO_TRIGGER, cell, re.IGNORECASE):
        return True
    digits, unit = _split(_split_limit(cell)[0])
    return bool(digits) and (not unit or known_unit(unit) is not None)


def sample(cells: pa.Array) -> list[str]:
    """Return some filled cells from all along a column."""
    filled = cells.drop_null()
    if len(filled) > _SAMPLE:
        filled = filled.take(np.random.default_rng(0).integers(len(filled), size=_SAMPLE))
    return [cell.strip() for cell in filled.to_pylist()]


def decimal_mark(
    columns: Sequence[pa.Array], separator: str = "", column_names: Sequence[str] = ()
) -> str | None:
    """Return the decimal mark of a file.

    Parameters
    ----------
    columns : sequence of pyarrow.Array
        Its cells.
    separator : str
        What separates them, if it is a CSV file. Commas there speak for the point, and semicolons
        for the comma.
    column_names : sequence of str
        The columns' names, whose physical limits can decide between 4.520 and 4520.

    Returns
    -------
    str or None
        "." or ","; "" if no number shows it; None if the file uses both.
    """
    ids = {
        at
        for at, column_name in enumerate(column_names)
        if meaning(column_name).id_of not in ("", "row")
    }
    heads = {
        at: cells[:_SAMPLE]
        for at, cells in enumerate(columns)
        if cells.type == pa.string() and at not in ids  # specimen 1.2 has no decimals
    }
    if not heads:
        return ""
    cells = pa.concat_arrays(list(heads.values()))
    has_commas = pc.any(pc.match_substring(cells, ",")).as_py()
    if not has_commas and separator in (",", ""):
        return "."
    points, commas = _count_marks(pc.utf8_trim_whitespace(cells))
    if points and not commas:
        return "."
    heads = {at: pc.utf8_trim_whitespace(head) for at, head in heads.items()}
    if not commas:
        limits = {at: meaning(column_name).limits for at, column_name in enumerate(column_names)}
        return "," if any(_has_thousands(heads[at], limits.get(at)) for at in heads) else ""
    shown = {_mark_of_column(head, separator) for head in heads.values()}
    if shown >= {".", ","}:
        return None
    if points >= commas and ("." in shown or separator == ","):
        return "."
    return "," if "," in shown else _vote(points, commas)


def _mark_of_column(cells: pa.Array, separator: str) -> str:
    """Return the only decimal mark of a column, or ""; a few commas may be lists such as 6,8."""
    points, commas = _count_marks(cells)
    if commas and not points and not _has_lists(cells):
        # Where commas also part the cells, a number with one had to be quoted, as a list is.
        least_share = {";": 0.0, ",": _MOST_LISTS}.get(separator, 0.5)
        return "," if commas >= least_share * (len(cells) - cells.null_count) else ""
    return "." if points and not commas else ""


def _has_lists(cells: pa.Array) -> bool:
    """Return whether some cell is a list of numbers, such as 4,5,6, and can be no one number."""
    lists = cells.filter(matches(cells, r"[\d.]+((, ?[\d.]+){2,}|, [\d.]+)"))
    return not matches(lists, _STYLES["."]).all()


def _has_thousands(cells: pa.Array, limits: tuple[float, float] | None) -> bool:
    """Return whether a column's numbers such as 4.520 can only be thousands."""
    dotted = cells.filter(matches(cells, r"[1-9]\d{0,2}\.\d{3}")).cast(pa.float64()).to_numpy()
    if not len(dotted):
        return False
    if limits and dotted.max() < limits[0] and 1000 * dotted.max() <= limits[1]:
        return True
    if limits and 1000 * dotted.min() > limits[1]:
        return False
    whole = cells.filter(matches(cells, r"[1-8]\d\d|9[0-8]\d")).cast(pa.float64()).to_numpy()
    return bool(len(whole) and np.median(whole) > 10 * np.median(dotted))


def plain_numbers(cells: pa.Array, mark: str | None) -> np.ndarray | None:
    """Return the values at speed if all cells are finite numbers or empty, and otherwise None."""
    if pa.types.is_string(cells.type):
        if any(cell and cell != cell.strip() for cell in cells[:2].to_pylist()):
            cells = pc.utf8_trim_whitespace(cells)
        if mark not in (".", ""):
            gaps, offsets, text = cells.buffers()
            if b"." in (text := bytes(text or b"")):
                return None
            if mark:  # all cells at once, which is several times as fast as Arrow's replace
                buffers = [gaps, offsets, pa.py_buffer(text.translate(_COMMA_TO_POINT))]
                cells = pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)
    try:
        cells[:8].cast(pa.float64(), safe=False)  # a cast that fails is slow on many cells
        values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        return None
    return values if np.isfinite(values).sum() == len(cells) - cells.null_count else None


def read_numbers(
    cells: pa.Array,
    mark: str | None,
    unit: str | None,
    column_name: str = "",
    table_digits: int = 0,
) -> Numbers:
    """Read a column as numbers.

    Parameters
    ----------
    cells : pyarrow.Array
        The column.
    mark : str or None
        The file's decimal mark, as `decimal_mark` gives it.
    unit : str or None
        The column's unit. A cell that gives another, as `500 kPa` does, is converted.
    column_name : str
        The column's name, which says whether `9+40` can be a station.
    table_digits : int
        How many digits follow the plus in its table's chainages, if that is known.
    """
    values = plain_numbers(cells, mark)
    if values is not None:
        return Numbers(values, *np.empty((3, 0), int))
    encoded = pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("").dictionary_encode()
    spellings, codes = encoded.dictionary, encoded.indices.to_numpy()
    chainages, chainage_digits = read_chainages(spellings, column_name, table_digits)
    spellings = pc.if_else(np.isnan(chainages), without_prefix(spellings, column_name), "")
    sides = np.zeros(len(spellings), int)
    if (censored := matches(spellings, r"[^\d\pP].*\d.*|.*\+")).any():
        limits, sides[censored] = zip(
            *map(_split_limit, spellings.filter(censored).to_pylist()), strict=True
        )
        spellings = pc.replace_with_mask(spellings, censored, pa.array(limits, pa.string()))
    # Where the decimal mark is the point, 6,8 may as well be two numbers.
    only_points = mark == "." or _has_lists(spellings)
    voted = _vote(*_count_marks(spellings))
    if only_points:
        mark = "."
    elif voted != "":
        mark = voted
    two_ways = matches(spellings, AMBIGUOUS)
    gaps = matches(spellings, NOT_MEASURED) & (sides == 0)
    pointed = pc.replace_substring(spellings, ",", ".") if mark == "," else spellings
    plain = matches(pointed, _PLAIN) & ~two_ways
    values = chainages
    values[plain] = pointed.filter(plain).cast(pa.float64()).to_numpy()

    rest = np.flatnonzero(~plain & ~gaps)
    split = [_split(cell) for cell in spellings.take(rest).to_pylist()]
    typed_units = {known_unit(typed) for _, typed in split} - {None}
    if unit is None and len(typed_units) == 1 and not plain.any():
        unit = typed_units.pop()
    unclear = np.zeros(len(spellings), bool)
    for at, (digits, typed) in zip(rest, split, strict=True):
        readings = _readings(digits)
        if only_points and "." not in readings:
            continue
        if len(set(readings.values())) > 1:
            two_ways[at] = True
            unclear[at] = mark is None or (mark == "" and "," in digits)
            readings = {"": readings[mark or "."]}
        with suppress(BadInput):
            for value in readings.values():
                values[at] = convert(value, typed, unit or "") if typed else value
    # Among decimals below 100, a lone 1,234 is as likely a slip of the finger as a thousand.
    if voted and not (np.abs(values[~two_ways]) >= 100).any():
        unclear |= two_ways & (np.abs(values) >= 1000)
    values[unclear] = np.nan
    unread = ~np.isfinite(values) & ~gaps
    values[unread] = np.nan
    marked = unread, unclear, two_ways & (np.abs(values) >= 1000) & (sides == 0)
    sides[unread] = 0
    if meaning(column_name).quantity in SHAKING and (values > 0).any():
        # The trigger level is no higher than the least that was recorded.
        is_silent = matches(encoded.dictionary, NO_TRIGGER)
        values[is_silent], sides[is_silent] = values[values > 0].min(), LESS_THAN
        unread[is_silent] = False
    by_side = {
        side: np.where(sides == side, values, np.nan)[codes] for side in _CENSORED if side in sides
    }
    values[sides != 0] = np.nan
    not_read, unclear_rows, thousands = (np.flatnonzero(is_marked[codes]) for is_marked in marked)
    return Numbers(values[codes], not_read, unclear_rows, thousands, by_side, chainage_digits)


def _split_limit(cell: str) -> tuple[str, int]:
    """Return the limit of a censored result and its side, or else the cell and 0."""
    for side, pattern in _CENSORED.items():
        if found := pattern.fullmatch(cell):
            return "".join(found.groups("")), side
    return cell, 0


def _count_marks(cells: pa.Array) -> tuple[int, int]:
    """Return how many numbers can only have a decimal point, and how many only a comma."""
    point, comma = (matches(cells, _STYLES[mark]) for mark in ".,")
    return int((point & ~comma).sum()), int((comma & ~point).sum())


def _vote(points: int, commas: int) -> str | None:
    """Return the mark of nine numbers in ten: "" if there are none, and None if there is none."""
    if not points and not commas:
        return ""
    if points >= 9 * commas:
        return "."
    return "," if commas >= 9 * points else None


def _split(cell: str) -> tuple[str, str]:
    """Return a cell's digits and what follows them."""
    cell = re.sub("^[−–]", "-", unicodedata.normalize("NFKC", cell))
    found = _WITH_UNIT.fullmatch(cell)
    return (found[1].strip(), found[2] or "") if found else ("", "")


def _readings(digits: str) -> dict[str, float]:
    """Return the value under each decimal mark that the spelling allows."""
    return {
        mark: float(re.sub(rf"[^\d{mark}eE+-]", "", digits).replace(mark, "."))
        for mark, style in _STYLES.items()
        if re.fullmatch(style, digits)
    }
