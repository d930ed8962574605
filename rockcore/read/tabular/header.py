"""Finding a table's header among titles, and naming its columns."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from statistics import median_low

from rockcore.columns.catalogue import is_id
from rockcore.columns.names import REPEAT
from rockcore.columns.units import known_unit, split_unit
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read import limits
from rockcore.read.tabular.numbers import is_gap, looks_numeric

HEAD_ROWS = 100
UNNAMED = "unnamed"
_MATHS = re.compile("[\U0001d400-\U0001d7ff]")

Row = list[str]


@dataclass
class Header:
    """The rows that name the columns: `start` up to, but not including, `end`."""

    start: int
    end: int
    rows: list[Row]
    names: list[str]
    notes: list[str]


def find_header(name: str, head: list[Row]) -> Header:
    """Find the header: the row with the most words, up to the first full row of data.

    Rows above and below join it if they hold units, span several columns or continue its names.

    `head` has the first rows of the file `name`, at most `HEAD_ROWS`.
    """
    filled = [[cell for cell in row if cell.strip()] for row in head]
    if not any(filled):
        raise BadInput(f"{name} is empty. Save or export it again.")
    limits.check(name, max(map(len, head)), limits.MAX_COLUMNS, "columns")
    sizes = [len(cells) for cells in filled if cells]
    half = max(sizes) // 2 + 1
    usual = max(median_low(sizes[len(sizes) // 2 :]), half)
    scores: list[tuple[int, bool]] = []
    for row, cells in zip(head, filled, strict=True):
        kinds = _kinds(row)
        remark = bool(cells) and re.match(r"# |.*:\s*$", cells[0]) and len(cells) < max(sizes)
        scores.append((-1 if remark else kinds.count("w"), len(cells) >= half))
        if len(cells) >= usual and "n" in kinds and not remark and max(scores)[1]:
            break
    start = scores.index(max(scores))
    end = start + 1
    main, below = head[start], next((r for r in head[end:] if any(map(str.strip, r))), [])
    pairs = set(zip(_kinds(main), _kinds(below), strict=False))
    if "n" in _kinds(main) and not pairs & {("w", "n"), (" ", "n")}:
        raise BadInput(
            f"{name} has no header: its first row, {', '.join(main)[:80]!r}, holds numbers. "
            "Add a row of column names above it."
        )
    if start and _is_above(head[start - 1], main):
        start -= 1
    if end < len(head) and (_is_below(main, head[end]) or _continues(head[end], head[end + 1 :])):
        end += 1
        if end < len(head) and _is_units(head[end]):
            end += 1
    rows = [[tidy(cell) for cell in row] for row in head[start:end]]
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    title = tidy(" ".join(cell for cells in filled[:start] for cell in cells))
    notes = [f"{name}: passed over {title[:200]!r} above the header."] if title else []
    return Header(start, end, rows, unique_names(_join(rows)), notes)


def tidy(column_name: str) -> str:
    """Return a column name on one line."""
    return " ".join(unicodedata.normalize("NFC", column_name).replace("\ufeff", "").split())


def unique_names(column_names: list[str]) -> list[str]:
    """Name the columns that have no name, and number those that repeat one."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for at, column_name in enumerate(column_names):
        if not column_name or re.fullmatch(r"Unnamed: \d+|__index_level_\d+__", column_name):
            column_name = f"{UNNAMED} {at + 1}"
        name = column_name = (
            column_name.lstrip("_") if column_name in schema.PROVENANCE else column_name
        )
        while name in names:
            seen[column_name] += 1
            name = f"{column_name}{REPEAT}{seen[column_name] + 1}"
        names[name] = None
    return list(names)


def _kinds(row: Row) -> str:
    """Return a letter for each cell: n for a number, w for a word, a space for a gap."""
    cells = [cell.strip() for cell in row]
    return "".join(" " if is_gap(cell) else "n" if looks_numeric(cell) else "w" for cell in cells)


def lone_unit(cell: str) -> str:
    """Return the unit, known or in brackets, that a cell holds alone; empty if it holds more."""
    bare = cell.strip().removeprefix("(").removeprefix("[").strip()
    if bare != cell.strip() and bare.endswith((")", "]")):
        return bare[:-1].strip()
    return bare if known_unit(bare) or re.fullmatch(r"(?i)([dmy]{2,4}[-./]?){3}", bare) else ""


def _is_units(row: Row) -> bool:
    kinds = _kinds(row)
    return "n" not in kinds and 2 * sum(bool(lone_unit(cell)) for cell in row) > kinds.count("w")


def _repeats(row: Row) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(set(cells)) < len(cells)


def _is_above(upper: Row, main: Row) -> bool:
    kinds = _kinds(upper)
    if "n" in kinds or "w" not in kinds[1:] or upper[0].strip().endswith(":"):
        return False
    pairs = set(zip(kinds, _kinds(main), strict=False))
    interlocks = ("w", " ") in pairs and (" ", "w") in pairs
    return _is_units(main) or interlocks or _repeats(main) or _is_wrapped(upper, main)


def _is_wrapped(upper: Row, main: Row) -> bool:
    """Return whether each cell above starts a name that ends below, as in Hole / size (mm)."""
    pairs = [(top.strip(), cell.strip()) for top, cell in zip(upper, main, strict=False)]
    # Where all column names are in lower case, that shows nothing.
    has_capitals = any(cell[:1].isupper() for top, cell in pairs if not top)
    return all(
        lone_unit(cell) or (has_capitals and cell[:1].islower()) for top, cell in pairs if top
    )


def _continues(lower: Row, data: list[Row]) -> bool:
    """Return whether a row is the header's second line: words above numbers, with some unit."""
    kinds = _kinds(lower)
    if "n" in kinds:
        return False
    below = [_kinds(row).ljust(len(lower)) for row in data[:10] if not _is_units(row)]
    numeric = {at for at in range(len(lower)) if any(row[at] == "n" for row in below)}
    words = [at for at, kind in enumerate(kinds) if kind == "w"]
    above_numbers = [lower[at] for at in words if at in numeric]
    has_unit = any(lone_unit(cell) or split_unit(cell)[1] for cell in above_numbers)
    if has_unit or (above_numbers and _is_units(data[0])):
        return len(words) > 1
    # Without a unit it could be a row of results such as broken, so it must have no id.
    has_id = any(at not in numeric and not is_id(lower[at].strip()) for at in words)
    return len(set(above_numbers)) > 1 and numeric <= set(words) and not has_id


def _is_below(main: Row, lower: Row) -> bool:
    kinds = _kinds(lower)
    spans = (" ", "w") in zip(_kinds(main)[1:], kinds[1:], strict=False) or (
        _repeats(main) and kinds.count("w") > 1
    )
    return _is_units(lower) or ("n" not in kinds and spans)


def _join(rows: list[Row]) -> list[str]:
    """Return a name for each column. One that spans several is written above the first."""
    column_names, spanning = [], ""
    for top, *lower in zip(*rows, strict=True):
        parts = [
            f"({unit})" if (unit := lone_unit(cell)) else cell
            for cell in lower
            if cell != top and not is_gap(lone_unit(cell) or cell)
        ]
        spanning = top or (spanning if parts else "")
        parts = [part for part in parts if not _gives_unit(spanning, part)]
        # Equation editors leave letters such as 𝜇, which nobody can type.
        column_name = " ".join([spanning, *parts]).strip()
        is_dash = bool(lower) and (lone_unit(lower[-1]) or lower[-1]) in ("-", "–")
        if is_dash and split_unit(f"{column_name} (-)")[1] == "fraction":
            column_name += " (-)"
        column_names.append(
            _MATHS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), column_name)
        )
    return column_names


def _gives_unit(column_name: str, part: str) -> bool:
    """Return whether a column name already gives the unit that is written below it."""
    unit = known_unit(lone_unit(part))
    return unit is not None and unit == split_unit(column_name)[1]
