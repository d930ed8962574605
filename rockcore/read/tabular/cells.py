"""What a column holds: numbers, dates, ids or labels."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.units import split_unit
from rockcore.errors import BadInput
from rockcore.read.tabular import dates, numbers

_THINGS = "(bore|drill)? ?hole|bh|well|sample|specimen|core|test|round|face|ring|blast|site|rig"
_ID = re.compile(
    rf"(({_THINGS}|experiment|serial) ?)?(no?|nr|num|number|name|ref|id|code)?|.* (id|code)"
)
_MEASURES = ("N", "n", "NO")  # a blow count and a gas
_MAX_LABELS = 1000
_HEAD = 50


@dataclass
class Column:
    """One column of a file, and where to point when one of its cells is at fault."""

    source: str
    name: str
    cells: pa.Array
    lines: np.ndarray
    unread: np.ndarray = field(default_factory=lambda: np.array([], int))
    notes: list[str] = field(default_factory=list)
    limits: dict[int, np.ndarray] = field(default_factory=dict)

    def censored(self) -> np.ndarray:
        """Return the positions of cells such as `<25`, once the column is read as numbers."""
        return np.flatnonzero(np.any([~np.isnan(each) for each in self.limits.values()], axis=0))

    def not_plain(self) -> np.ndarray:
        """Return the positions of the cells that are unread or censored."""
        return np.union1d(self.unread, self.censored())

    def at(self, row: int) -> str:
        """The start of a message about one cell."""
        text = str(self.cells[int(row)]).strip()[:80]
        return f"{self.source}, line {self.lines[row]}, column {self.name!r}: {text!r}"

    def typed(self, mark: str | None) -> np.ndarray | pd.Series:
        """The values; cells that do not fit the rest become gaps and are listed in `unread`."""
        if pa.types.is_timestamp(self.cells.type):
            return self.cells.to_numpy(zero_copy_only=False)
        if not pa.types.is_string(self.cells.type):
            whole = pa.types.is_int64(self.cells.type) and not self.cells.null_count
            return self.cells.to_numpy() if whole else self.numbers(".")
        unit = split_unit(self.name)[1]
        if unit is None and (ids := self._ids()) is not None:
            return ids
        values = numbers.plain_numbers(self.cells, mark)
        if values is None:
            sample = Counter(numbers.sample(self.cells))
            seen = Counter({cell: n for cell, n in sample.items() if not numbers.is_gap(cell)})
            dated = sum(n for cell, n in seen.items() if dates.looks_like_date(cell, self.name))
            if 2 * dated > seen.total():
                return self._dates_or_text()
            numeric = sum(n for cell, n in seen.items() if numbers.looks_numeric(cell))
            # Classes such as 1, 2, 3a, 3b are labels; a unit says that numbers were meant.
            if numeric < seen.total() * (0.3 if unit else 0.7) and not self._few_words(seen):
                return self._labels()
            values = self.numbers(mark, unit)
        serial = dates.from_serial(values) if dates.DAY_NAME.search(self.name) else None
        return self._whole(values) if serial is None else serial

    def measurements(self, mark: str | None) -> np.ndarray | None:
        """The values, if they are all plain numbers, and neither ids nor dates."""
        if 2 * self.cells.null_count > len(self.cells) or _is_id(self.name):
            return None
        if numbers.plain_numbers(self.cells[:_HEAD], mark) is None:
            return None
        trial = replace(self, notes=[])
        values = trial.typed(mark)
        plain = not len(trial.not_plain()) and not trial.notes and values.dtype.kind in "if"
        return np.asarray(values) if plain else None

    def numbers(self, mark: str | None, unit: str | None = None) -> np.ndarray:
        """The column as floats."""
        read = numbers.read_numbers(self.cells, mark, unit)
        # A slip among clear numbers is only a gap; a column that hangs on the reading is refused.
        if 5 * len(read.unclear) > len(self.cells) - self.cells.null_count:
            raise BadInput(
                f"{self.at(read.unclear[0])} could have a decimal mark or a thousands separator. "
                "Save the numbers with a decimal point and no thousands separators."
            )
        self.unread, self.limits = read.unread, read.limits
        if len(read.thousands):
            value = read.values[read.thousands[0]]
            self.notes.append(
                f"{self.at(read.thousands[0])} is read as {value:g}, by its neighbours."
            )
        return read.values

    def dates(self, pattern: str = "") -> np.ndarray:
        """The column as dates, read by a pattern such as dd/mm/yyyy if one is given."""
        self.cells = self.cells.cast(pa.string())
        try:
            values = dates.read_dates(self.cells, pattern or self.name)
        except dates.UnclearDates as unclear:
            raise BadInput(
                f"{self.at(unclear.args[0])} could have the day or the month first. Write dates "
                "as 2024-01-31, or add (dd/mm/yyyy) or (mm/dd/yyyy) to the heading."
            ) from None
        gaps = np.flatnonzero(np.isnat(values))
        cells = pc.utf8_trim_whitespace(self.cells.take(gaps).fill_null(""))
        self.unread = gaps[~numbers.matches(cells, numbers.NOT_MEASURED)]
        return values

    def text(self) -> pd.Series:
        """The column as trimmed text, with gaps for dashes and the like."""
        encoded = self.cells.cast(pa.string()).dictionary_encode()
        words = pc.utf8_trim_whitespace(encoded.dictionary)
        if not pc.all(pc.string_is_ascii(words), min_count=0).as_py():
            words = pa.array([unicodedata.normalize("NFC", word) for word in words.to_pylist()])
        words = pc.replace_substring_regex(words, "^'([-=+@])", r"\1")  # as exports guard formulas
        words = pc.if_else(numbers.matches(words, numbers.GAP), None, words)
        return pd.Series(words.take(encoded.indices), dtype="str")

    def _ids(self) -> np.ndarray | pd.Series | None:
        """Ids keep their text, unless they are whole numbers that lose nothing as such."""
        if _is_id(self.name):
            if self.cells.null_count or not numbers.matches(self.cells, r"0|[1-9]\d{0,17}").all():
                return self.text()
            return self.cells.cast(pa.int64()).to_numpy()
        head = [cell or "0" for cell in self.cells[:_HEAD].to_pylist()]
        padded = all(map(str.isdecimal, head)) and any(re.match(r"0\d", cell) for cell in head)
        return self.text() if padded else None

    def _few_words(self, seen: Counter[str]) -> bool:
        """Whether measurements with decimals are at least half of the cells."""
        measured = [n for cell, n in seen.items() if re.fullmatch(r"[<>-]?\d+([.,]\d+)?", cell)]
        decimals = any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in seen)
        return 2 * sum(measured) >= seen.total() and (decimals or len(measured) > 10)

    def _dates_or_text(self) -> np.ndarray | pd.Series:
        try:
            return self.dates()
        except BadInput as unclear:
            self.notes.append(f"{unclear} Until then the column is text.")
            return self.text()

    def _labels(self) -> pd.Series:
        """Text in which Granite, granite and GRANITE. are one label; codes keep their case."""
        text = self.text()
        counts = text.value_counts()
        usual: dict[str, str] = {}
        changes = {}
        for label in counts.index.tolist() if len(counts) <= _MAX_LABELS else ():
            key = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
            if re.search(r"[^\W\d]{4}", key) and usual.setdefault(key, label) != label:
                changes[label] = usual[key]
        if not changes:
            return text
        read_as = ", ".join(f"{old!r} as {new!r}" for old, new in list(changes.items())[:10])
        self.notes.append(f"{self.source}, column {self.name!r}: read {read_as}.")
        return text.replace(changes)

    def _whole(self, values: np.ndarray) -> np.ndarray:
        """Integers, if that is how the column is written."""
        first = self.cells[0].as_py() if len(values) else None
        if not first or re.search(r"[.,]\d{1,2}$|[eE]|^0?[.,]", first):
            return values
        return whole_if_all(values)


def whole_if_all(values: np.ndarray) -> np.ndarray:
    """The values as integers, if they all are."""
    whole = (np.abs(values) < 2**53) & (values == np.rint(values))
    return values.astype(np.int64) if whole.all() else values


@lru_cache(maxsize=4096)
def _is_id(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()
    return bool(words and _ID.fullmatch(words)) and name not in _MEASURES
