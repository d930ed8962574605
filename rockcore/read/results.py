"""The result of reading files: their records by table, and a report on each file."""

from dataclasses import dataclass, field

import pandas as pd


class Unreadable(bytes):
    """As much as could be had of a file that will be refused, and why it will be."""

    reason: str

    def __new__(cls, content: bytes, reason: str = "") -> "Unreadable":
        unreadable = super().__new__(cls, content)
        unreadable.reason = reason
        return unreadable


@dataclass
class FileReport:
    """What became of one file.

    Attributes
    ----------
    table
        Where its rows go: one of `schema.RECORDS` or a plain table's name. Empty for a plain file
        whose table nobody named, and for a refused file.
    rows
        Rows by table, `rejected` included, so that they add up to the rows read. A log also gives
        one row of `holes`.
    refused
        Why nothing could be read, naming the file; empty if it was read.
    """

    name: str
    format: str = ""
    table: str = ""
    rows: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    refused: str = ""


@dataclass(frozen=True)
class FileDates:
    """How the dates of a table file were read.

    Attributes
    ----------
    order
        That of day and month, if their spelling needs one.
    unclear
        By column name, why a column of dates could not be read. A built-in column, which cannot
        stay text, has the key "", and its file is refused.
    """

    order: str = ""
    unclear: dict[str, str] = field(default_factory=dict)


@dataclass
class Reading:
    """The rows of one or more files.

    Attributes
    ----------
    records
        Rows by kind: one of `schema.RECORDS`, or `rejected` (with `reason` and `text`). A kind
        without rows is absent. Every frame has the columns `schema.FILE` and `schema.LINE`.
    plain
        The rows of each plain file by its name, with those two columns as well. They are not
        stacked, since they may differ in columns and types.
    dates
        By name, how the dates of each CSV, Excel or Parquet file were read.
    chainage_digits
        By name, how many digits were taken to follow the plus, in each file that has chainages.
    """

    records: dict[str, pd.DataFrame]
    files: list[FileReport]
    plain: dict[str, pd.DataFrame] = field(default_factory=dict)
    dates: dict[str, FileDates] = field(default_factory=dict)
    chainage_digits: dict[str, int] = field(default_factory=dict)
