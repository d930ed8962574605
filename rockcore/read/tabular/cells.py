"""What a column holds: numbers, dates, ids or labels."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.catalogue import meaning
from rockcore.columns.quantities import Kind
from rockcore.columns.units import split_unit
from rockcore.common.arrays import Ints, Mask
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.read.tabular import dates, numbers
from rockcore.read.tabular.dates import DateConvention
from rockcore.read.tabular.header import UNNAMED

# What a workbook's reader gives for a formula that was saved without its result.
NO_RESULT = "#UNSAVED!"
_FORMULA_ERROR = r"\s*(#[a-z/0]+[!?]|#n/a|#nv)\s*"
# Classes that are numbered, but not by numbers: 4a, 3-4, 2/3, 3+, IV.
_CLASS_CODE = re.compile(r"\d{1,2}( ?[a-f]\d?|[-/]\d{1,2}[a-f]?|[-+])|[ivx]{1,4}[a-f]?", re.I)
_WHOLE_ID = r"0|[1-9]\d{0,17}"
_SYMBOLS = ("Id", "NO")  # spelled like ids: a durability index and a gas
_MAX_LABELS = 1000
_HEAD_ROWS = 50


class UnclearDates(BadInput):
    """Nothing shows whether a column's dates have the day or the month first."""


@dataclass
class Column:
    """One column of a file, and where to point when one of its cells is at fault.

    Attributes
    ----------
    source, name : str
        The file's name and the column's name.
    cells : pyarrow.Array
        The cells as they were written.
    lines : numpy.ndarray
        Each cell's line in the file.
    convention : DateConvention
        How its table reads dates.
    table_digits : int
        How many digits follow the plus in its table's chainages, if that is known.
    unread : numpy.ndarray
        After reading, the positions of cells that did not fit the rest and became gaps.
    notes : list of str
        After reading, sentences on cells that could have been read otherwise.
    limits : dict of int to numpy.ndarray
        After reading numbers, the limits of censored cells, as `numbers.Numbers` has them.
    date_order : str
        After reading dates, the order of day and month in which they were read, if they need one.
    unclear : str
        After reading, why it is still text, if it holds dates that could be either way around.
    chainage_digits : int
        After reading chainages, how many digits were taken to follow the plus.
    """

    source: str
    name: str
    cells: pa.Array
    lines: np.ndarray
    convention: DateConvention = field(default_factory=DateConvention)
    table_digits: int = 0
    unread: np.ndarray = field(default_factory=lambda: np.array([], int))
    notes: list[str] = field(default_factory=list)
    limits: dict[int, np.ndarray] = field(default_factory=dict)
    date_order: str = ""
    unclear: str = ""
    chainage_digits: int = 0

    @property
    def place(self) -> str:
        """The start of a message about the column."""
        return f"{self.source}, column {self.name!r}"

    def at(self, row: int) -> str:
        """Return the start of a message about one cell."""
        text = str(self.cells[int(row)]).strip()[:80]
        return f"{self.source}, line {self.lines[row]}, column {self.name!r}: {text!r}"

    def texts(self, rows: Ints) -> list[tuple[int, str]]:
        """Return the line and text of the cells at some positions."""
        cells = self.cells.take(rows).cast(pa.string()).to_pylist() if len(rows) else []
        return list(zip(self.lines[rows].tolist(), cells, strict=True))

    def censored(self) -> Ints:
        """Return the positions of cells such as `<25`, once the column is read as numbers."""
        return np.flatnonzero(
            np.any([~np.isnan(limits) for limits in self.limits.values()], axis=0)
        )

    def not_plain(self) -> Ints:
        """Return the positions of the cells that are unread or censored."""
        return np.union1d(self.unread, self.censored()) if self.limits else self.unread

    def typed(self, mark: str | None) -> np.ndarray | pd.Series:
        """Return the values in the type that most cells have, given the file's decimal mark."""
        if pa.types.is_timestamp(self.cells.type) or self.convention.last_date is not None:
            return self.dates_or_text()
        if not pa.types.is_string(self.cells.type):
            whole = pa.types.is_int64(self.cells.type) and not self.cells.null_count
            return self.cells.to_numpy() if whole else self.numbers(".")
        unit = split_unit(self.name)[1]
        if unit is None and (ids := self._ids()) is not None:
            return ids
        values = numbers.plain_numbers(self.cells, mark)
        if values is None:
            if self.holds_dates(seen := self._sample()):
                return self.dates_or_text()
            if _are_words(seen, self.name) or (not unit and self._holds_classes(seen)):
                if seen and meaning(self.name).quantity == "date":
                    self.notes.append(f"{self.place}: its cells are not dates, so it is text.")
                return self._labels()
            values = self.numbers(mark, unit)
        days = dates.from_serial(values) if meaning(self.name).quantity == "date" else None
        return self._whole(values) if days is None else days

    def measurements(self, mark: str | None) -> np.ndarray | None:
        """Return the values if they are all plain numbers, and no ids, classes or dates."""
        if 2 * self.cells.null_count > len(self.cells):
            return None
        if self._names_ids() or meaning(self.name).kind == Kind.CLASS:
            return None
        if numbers.plain_numbers(self.cells[:_HEAD_ROWS], mark) is None:
            return None
        trial = replace(self, notes=[])
        values = trial.typed(mark)
        plain = not len(trial.not_plain()) and not trial.notes and values.dtype.kind in "if"
        return np.asarray(values) if plain else None

    def numbers(self, mark: str | None, unit: str | None = None) -> np.ndarray:
        """Return the column as floats, converting to `unit` any cell that gives its own."""
        if (values := numbers.plain_numbers(self.cells, mark)) is not None:
            return values
        self._note_formula_errors()
        read = numbers.read_numbers(self.cells, mark, unit, self.name, self.table_digits)
        # A slip among clear numbers is only a gap; a column that hangs on the reading is refused.
        if 5 * len(read.unclear) > len(self.cells) - self.cells.null_count:
            raise BadInput(
                f"{self.at(read.unclear[0])} could have a decimal mark or a thousands separator. "
                "Save the numbers with a decimal point and no thousands separators."
            )
        self.unread, self.limits = read.unread, read.limits
        self.chainage_digits = read.chainage_digits
        if len(read.thousands):
            value = read.values[read.thousands[0]]
            self.notes.append(
                f"{self.at(read.thousands[0])} is read as {value:g}, by its neighbours."
            )
        return read.values

    def note_fillers(self, values: np.ndarray, fillers: Mask) -> None:
        """Say which of the column's numbers, such as -999, are taken for gaps."""
        if fillers.any():
            lines = listed(f"line {line}" for line in self.lines[fillers])
            first = values[fillers.argmax()]
            self.notes.append(f"{self.place}: {first:g} is taken as not measured, in {lines}.")

    def dates(self, pattern: str = "") -> np.ndarray:
        """Return the column as dates, read by a pattern such as dd/mm/yyyy if one is given."""
        if pa.types.is_timestamp(self.cells.type):
            return self.cells.to_numpy(zero_copy_only=False)
        self.cells = self.cells.cast(pa.string())
        try:
            read = dates.read_dates(self.cells, pattern or self.name, self.convention)
        except dates.UnclearOrder as unclear:
            row, *others = unclear.args
            both = " and ".join(f"line {self.lines[at]}" for at in others)
            why = f", since {both} differ in that" if others else ""
            raise UnclearDates(
                f"{self.at(row)} could have the day or the month first{why}. Write dates as "
                "2024-01-31, or add (dd/mm/yyyy) or (mm/dd/yyyy) to the column's name."
            ) from None
        values, self.date_order = read.values, read.order
        self.notes += [f"{self.place}: {note}" for note in read.notes]
        if len(gaps := np.flatnonzero(np.isnat(values))) > self.cells.null_count:
            self._note_formula_errors()
        cells = pc.utf8_trim_whitespace(self.cells.take(gaps).fill_null(""))
        self.unread = gaps[~numbers.matches(cells, numbers.NOT_MEASURED)]
        return values

    def holds_dates(self, seen: Counter[str] | None = None) -> bool:
        """Return whether most cells are dates that are written as text, going by a sample."""
        seen = self._sample() if seen is None else seen
        dated = sum(n for cell, n in seen.items() if dates.looks_like_date(cell, self.name))
        return 2 * dated > seen.total()

    def dates_or_text(self) -> np.ndarray | pd.Series:
        """Return the column as dates; or as text, with a note, if their order is unclear."""
        try:
            return self.dates()
        except UnclearDates as unclear:
            self.unclear = str(unclear)
            self.notes.append(f"{unclear} Until then the column is text.")
            return self.text()

    def dates_to_predict(self) -> np.ndarray:
        """Return the column as dates. A word is a gap, and a date that cannot be is refused."""
        values = self.dates()
        for row in self.unread:
            if re.search(r"\d\D+\d", str(self.cells[int(row)])):
                raise BadInput(f"{self.at(row)} is not a date. Correct it, or leave it empty.")
        self.unread = self.unread[:0]
        return values

    def text(self) -> pd.Series:
        """Return the column as trimmed text, with gaps for dashes and the like."""
        encoded = self.cells.cast(pa.string()).dictionary_encode()
        words = pc.utf8_trim_whitespace(encoded.dictionary)
        if not pc.all(pc.string_is_ascii(words), min_count=0).as_py():
            words = pa.array([unicodedata.normalize("NFC", word) for word in words.to_pylist()])
        words = pc.replace_substring_regex(words, "^'([-=+@])", r"\1")  # as exports guard formulas
        if (gaps := numbers.matches(words, numbers.GAP)).any():
            self._note_formula_errors()
            words = pc.if_else(gaps, None, words)
        return pd.Series(words.take(encoded.indices), dtype="str")

    def _note_formula_errors(self) -> None:
        """Say which gaps are failed formulas, and refuse a column that was never calculated."""
        if not pa.types.is_string(self.cells.type):
            return
        failed = self.texts(np.flatnonzero(numbers.matches(self.cells, _FORMULA_ERROR)))
        if unsaved := [line for line, text in failed if text == NO_RESULT]:
            message = (
                f"{self.place}: formulas were saved without their results, in "
                f"{listed(f'line {line}' for line in unsaved)}. Open the workbook in a spreadsheet "
                "program and save it again."
            )
            if len(unsaved) == len(self.cells) - self.cells.null_count:
                raise BadInput(message)
            self.notes.append(f"{message} Until then they are gaps.")
        if errors := [f"line {line} {text.strip()}" for line, text in failed if text != NO_RESULT]:
            self.notes.append(f"{self.place}: a formula failed in {listed(errors)}. Left as gaps.")

    def _names_ids(self) -> bool:
        is_named = not self.name.startswith(UNNAMED) and self.name not in _SYMBOLS
        return is_named and meaning(self.name).kind == Kind.ID

    def _ids(self) -> np.ndarray | pd.Series | None:
        """Return ids as text, unless they are whole numbers that lose nothing as such."""
        if self._names_ids():
            cells = self.cells
            if str(cells[0]).endswith(".0") and numbers.matches(cells.drop_null(), r"\d+\.0").all():
                self.cells = cells = pc.utf8_slice_codeunits(cells, 0, -2)  # as pandas writes 12
            if cells.null_count or not numbers.matches(cells[:1], _WHOLE_ID).all():
                return self.text()
            is_whole = numbers.matches(cells, _WHOLE_ID).all()
            return cells.cast(pa.int64()).to_numpy() if is_whole else self.text()
        head = [cell or "0" for cell in self.cells[:_HEAD_ROWS].to_pylist()]
        padded = all(map(str.isdecimal, head)) and any(re.match(r"0\d", cell) for cell in head)
        return self.text() if padded else None

    def _holds_classes(self, seen: Counter[str]) -> bool:
        """Return whether a column of mostly numbers holds classes, such as 1, 2, 3a and 3b."""
        is_class = meaning(self.name).kind == Kind.CLASS
        if not is_class and not all(re.fullmatch(r"1?\d|\D.*|\d+[^\d.,].*", cell) for cell in seen):
            return False
        spellings = pc.utf8_trim_whitespace(self.cells.drop_null().unique())
        others = spellings.filter(~numbers.matches(spellings, rf"[\d.,]+|{numbers.NOT_MEASURED}"))
        return len(others) > 0 and (is_class or all(map(_CLASS_CODE.fullmatch, others.to_pylist())))

    def _sample(self) -> Counter[str]:
        sample = Counter(numbers.sample(self.cells) if self.cells.type == pa.string() else ())
        return Counter({cell: n for cell, n in sample.items() if not numbers.is_gap(cell)})

    def _labels(self) -> pd.Series:
        """Return text in which Granite, granite and GRANITE. are one; codes keep their case."""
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
        self.notes.append(f"{self.place}: read {read_as}.")
        return text.replace(changes)

    def _whole(self, values: np.ndarray) -> np.ndarray:
        """Return the values as integers, if that is how the column is written."""
        first = self.cells[0].as_py() if len(values) else None
        if not first or re.search(r"[.,]\d{1,2}$|[eE]|^0?[.,]", first):
            return values
        return whole_if_all(values)


def whole_if_all(values: np.ndarray) -> np.ndarray:
    """Return the values as integers, if they all are."""
    whole = (np.abs(values) < 2**53) & (values == np.rint(values))
    return values.astype(np.int64) if whole.all() else values


def _are_words(seen: Counter[str], column_name: str) -> bool:
    """Return whether a sample of a column's cells has too few numbers for a measurement."""
    numeric = sum(n for cell, n in seen.items() if numbers.looks_numeric(cell, column_name))
    unit = split_unit(column_name)[1]
    if numeric >= seen.total() * (0.3 if unit else 0.7):  # a unit says that numbers were meant
        return False
    measured = [n for cell, n in seen.items() if re.fullmatch(r"[<>-]?\d+([.,]\d+)?", cell)]
    decimals = any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in seen)
    return 2 * sum(measured) < seen.total() or not (decimals or len(measured) > 10)
