"""A new file's records and a table's known ones, as arrays of floats that are quick to compare."""

from copy import copy
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rockcore.common import schema
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.frames import codes_of
from rockcore.rows.cells import Turns, asserted_at, cell_columns, encode, id_role

Keys = NDArray[np.uint64]
# A file is known by its campaign and its label, such as `lab.csv` or `lab.csv #2`.
FileKey = tuple[str, str]


def file_numbers(records: pd.DataFrame) -> Ints:
    """Return the number of each record's file, counting files from 0 as they first come."""
    return codes_of(records[name] for name in schema.SOURCE_FILE)


@dataclass(frozen=True)
class EncodedFile:
    """The records of one file, without the columns that it leaves empty.

    Attributes
    ----------
    values
        Records × columns, as `cells.encode` gives them.
    lines
        Each record's line in the file.
    dates
        The columns that hold dates.
    """

    columns: list[str]
    values: Floats
    lines: Ints
    dates: frozenset[str] = frozenset()

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "EncodedFile":
        """Encode a frame of records. If it holds several files, `take` gives each one's."""
        columns = list(cell_columns(frame.columns))
        values = np.empty((len(frame), len(columns)))
        for at, name in enumerate(columns):
            values[:, at] = encode(frame, name)
        dates = frozenset(name for name in columns if frame[name].dtype.kind == "M")
        return cls(columns, values, frame[schema.LINE].to_numpy(np.int64), dates).take(slice(None))

    def take(self, rows: Ints | slice) -> "EncodedFile":
        """Return some of the records, without the columns that those leave empty."""
        values = self.values[rows]
        filled = np.flatnonzero(~np.isnan(values).all(axis=0))
        columns = [self.columns[at] for at in filled]
        values = values if columns == self.columns else values[:, filled]
        return EncodedFile(columns, values, self.lines[rows], self.dates)


@dataclass(frozen=True)
class Identity:
    """The row that each of a file's records is of, and when its cells were asserted.

    Attributes
    ----------
    row
        The `schema.ROW` of each record.
    since
        The turn at which the record first came.
    turns
        Records × the file's columns: the turn at which each cell was last changed.
    """

    row: Keys
    since: Turns
    turns: Turns


class KnownRecords:
    """The encoded records of a table, to which new files are added as they are matched.

    A record is referred to by its position in the arrays, and a file by its position in `keys`.

    Parameters
    ----------
    table
        Its name.
    records
        Those that the store holds, in the order they landed, with withdrawn campaigns' too.

    Attributes
    ----------
    turn
        The table's latest turn. The next file has the one after it.
    keys, files
        Every file that was added; and the number of each that no revision has replaced.
    filled
        By column: whether each file has any cell there.
    file, row, since, line
        For each record: its file's number, its row's id, the turn at which it came, and its line.
    values, turns
        By column: each record's encoded cell, and the turn at which it was asserted.
    """

    def __init__(self, table: str, records: pd.DataFrame | None = None) -> None:
        self.table, self.turn = table, 0
        self.keys: list[FileKey] = []
        self.files: dict[FileKey, int] = {}
        self.filled: dict[str, Mask] = {}
        self.file, self.line = np.empty(0, np.int64), np.empty(0, np.int64)
        self.row, self.since = np.empty(0, np.uint64), np.empty(0, np.int32)
        self.values: dict[str, Floats] = {}
        self.turns: dict[str, Turns] = {}
        if records is not None and len(records):
            cells = EncodedFile.of(records)
            file = file_numbers(records)
            firsts = records[schema.SOURCE_FILE].take(np.unique(file, return_index=True)[1])
            keys = zip(*(firsts[name].to_numpy() for name in firsts), strict=True)
            row, since = records[schema.ROW].to_numpy(), records[schema.SINCE].to_numpy(np.int32)
            identity = Identity(row, since, asserted_at(records, cells.columns))
            self._extend(list(keys), file, cells, identity)

    def add(self, key: FileKey, cells: EncodedFile, identity: Identity) -> None:
        """Count a file's records from now on."""
        self._extend([key], np.zeros(len(cells.lines), np.int64), cells, identity)

    def remove(self, key: FileKey) -> None:
        """Stop counting a file that has been revised. Its records stay, so no position changes."""
        self.files.pop(key, None)

    def of_files(self, numbers: list[int]) -> Mask:
        """Return which records are of these files."""
        chosen = np.zeros(len(self.keys), np.bool_)
        chosen[numbers] = True
        return chosen[self.file]

    def only(self, chosen: Mask) -> "KnownRecords":
        """Return a table of some of the records, for comparing and not for adding to."""
        table = copy(self)
        for name in ("file", "line", "row", "since"):
            setattr(table, name, getattr(self, name)[chosen])
        table.values = {name: values[chosen] for name, values in self.values.items()}
        table.turns = {name: turns[chosen] for name, turns in self.turns.items()}
        return table

    def take(self, records: Ints, columns: list[str]) -> Floats:
        """Return some records' cells, as records × columns."""
        taken = np.full((len(records), len(columns)), np.nan)
        for at, name in enumerate(columns):
            if name in self.values:
                taken[:, at] = self.values[name][records]
        return taken

    def has_ids(self, role: str) -> list[str]:
        """Return the columns that hold ids of one kind."""
        return [name for name in self.values if id_role(name) == role]

    def _extend(
        self, keys: list[FileKey], file: Ints, cells: EncodedFile, identity: Identity
    ) -> None:
        """Append the records of some files. `file` has each record's position in `keys`."""
        before, first = len(self.file), len(self.keys)
        self.files.update(zip(keys, count(first)))
        self.keys += keys
        self.file, self.line = np.r_[self.file, first + file], np.r_[self.line, cells.lines]
        self.row, self.since = np.r_[self.row, identity.row], np.r_[self.since, identity.since]
        self.turn = max(self.turn, identity.since.max(initial=0), identity.turns.max(initial=0))
        for name in cells.columns:
            if name not in self.values:
                self.values[name] = np.full(before, np.nan)
                self.turns[name] = self.since[:before]
                self.filled[name] = np.zeros(first, np.bool_)
        places = {name: at for at, name in enumerate(cells.columns)}
        for name in self.values:
            at = places.get(name)
            values = np.full(len(file), np.nan) if at is None else cells.values[:, at]
            turns = identity.since if at is None else identity.turns[:, at]
            self.values[name] = np.concatenate([self.values[name], values])
            self.turns[name] = np.concatenate([self.turns[name], turns])
            filled = np.bincount(file, ~np.isnan(values), len(keys)) > 0
            self.filled[name] = np.concatenate([self.filled[name], filled])
