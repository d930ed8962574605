"""How a track record is stored: full pages that never change, and a head with the latest lines.

A landing replaces the head alone. Whichever of two writers wins, the head is true of the events
that it says it has taken in, and the next reader goes on from there.
"""

import json
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

from rockcore.common import schema
from rockcore.common.names import digest
from rockcore.store.encoding import to_json, to_sealed_parquet
from rockcore.store.objects import Store
from rockcore.store.parts import decode_part
from rockcore.study.history import History, Version

PAGE_LINES = 1_000
_PROGRESS = b"progress"


def record_folder(history: History, version: Version) -> str:
    """Return where a version's forecasts are kept. Versions of one question share a record."""
    question = (version.table, version.target, bool(version.classes), version.classes_ordered)
    return f"studies/{history.name}/track/{digest(*question)[:12]}"


def head_key(folder: str) -> str:
    """Return the key of the head of the record in a folder."""
    return f"{folder}/head.parquet"


@dataclass
class StoredRecord:
    """A record's lines, with those of rows that have left the study.

    Attributes
    ----------
    through
        How many of the catalog's events it has taken in.
    holds
        A key of the study's holds and definition, as they then stood.
    pages
        The keys of its full pages.
    lines, latest
        The last line of each row, in the order they were measured; and those that no page has.
    """

    store: Store
    folder: str
    through: int = 0
    holds: str = ""
    pages: list[str] = field(default_factory=list)
    lines: pd.DataFrame = field(default_factory=pd.DataFrame)
    latest: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def load(cls, store: Store, folder: str) -> "StoredRecord":
        """Read a record, which is empty if it has no head. Raises `Damaged`."""
        if not store.exists(head_key(folder)):
            return cls(store, folder)
        head = store.read(head_key(folder), decode_part)
        record = cls(store, folder, **json.loads(head.schema.metadata[_PROGRESS]))
        record.latest = head.to_pandas()
        pages = [page.to_pandas() for page in store.read_many(record.pages, decode_part)]
        record.lines = _last_of_each_row([*pages, record.latest])
        return record

    def add(self, lines: list[pd.DataFrame]) -> None:
        """Take in new lines, and new forms of earlier ones."""
        if any(map(len, lines)):
            self.lines = _last_of_each_row([self.lines, *lines])
            self.latest = _last_of_each_row([self.latest, *lines])

    def save(self) -> None:
        """Write the head, after a page if its lines fill one."""
        if len(self.latest) >= PAGE_LINES:
            if 2 * len(self.latest) > len(self.lines):  # the earlier pages are mostly outdated
                self.pages, self.latest = [], self.lines
            content = to_sealed_parquet(_as_arrow(self.latest))
            self.store.put(key := f"{self.folder}/{digest(content)}.parquet", content)
            self.pages, self.latest = [*self.pages, key], self.latest[:0]
        self.store.put(head_key(self.folder), self.encode_head())

    def encode_head(self) -> bytes:
        """Return the head as it is stored."""
        progress = to_json({"through": self.through, "holds": self.holds, "pages": self.pages})
        head = _as_arrow(self.latest).replace_schema_metadata({_PROGRESS: progress})
        return to_sealed_parquet(head)


def _last_of_each_row(frames: list[pd.DataFrame]) -> pd.DataFrame:
    if not (frames := [frame for frame in frames if len(frame)]):
        return pd.DataFrame()
    lines = pd.concat(frames, ignore_index=True)
    if lines[schema.ROW_ID].is_unique and lines["turn"].is_monotonic_increasing:
        return lines
    lines = lines.drop_duplicates(schema.ROW_ID, keep="last")
    return lines.sort_values("turn", ignore_index=True)


def _as_arrow(lines: pd.DataFrame) -> pa.Table:
    # An id may have been a number in one line and a text in the next.
    mixed = {name: "str" for name, dtype in lines.dtypes.items() if dtype == "object"}
    table = pa.Table.from_pandas(lines.astype(mixed) if mixed else lines, preserve_index=False)
    return table.replace_schema_metadata()
