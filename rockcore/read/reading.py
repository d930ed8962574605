"""What reading gives."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass
class FileReport:
    """What became of one file.

    Attributes
    ----------
    rows
        Rows by kind of record, `rejected` included, so that they add up to the rows read.
    refused
        Why nothing could be read, naming the file; empty if it was read.
    """

    name: str
    format: str = ""
    rows: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    refused: str = ""


@dataclass
class Reading:
    """The rows of one or more files.

    Attributes
    ----------
    records
        Rows by kind: one of `schema.RECORDS`, `rejected` (with `reason` and `text`), or a plain
        table's name. Every frame has the columns `schema.FILE` and `schema.LINE`.
    """

    records: dict[str, pd.DataFrame]
    files: list[FileReport]
