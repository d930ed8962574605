"""What the store knows of each file that landed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from rockcore.common import schema
from rockcore.common.names import digest
from rockcore.store.catalog import Catalog
from rockcore.store.memory import Memory
from rockcore.store.packs import FEW, Fetched, Packer

# A later file with the same slot takes the place of an earlier one: its label and plain table.
Slot = tuple[str, str]


@dataclass
class LandedFile:
    """One reading of one file. Its bytes are at `originals/<sha256>`.

    Attributes
    ----------
    rule
        A key for what the mapping said of it.
    parts
        The Parquet objects that hold its records.
    folder
        A key for where it came from, if its campaign was named after that.
    number
        Counts the files of one name that add to each other, as a daily export's do.
    revises
        The labels of the files whose place it took.
    is_apart
        Whether its rows were kept beside another file's that have the same ids.
    reader
        The `stage.READER` that read it.
    """

    name: str
    sha256: str
    rule: str
    format: str = ""
    table: str = ""
    sheet: str | None = None
    rows: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    refused: str = ""
    parts: list[str] = field(default_factory=list)
    folder: str = ""
    number: int = 1
    revises: list[str] = field(default_factory=list)
    is_apart: bool = False
    reader: int = 0

    @property
    def label(self) -> str:
        """The name by which its rows know it, such as `lab.xlsx [north] #2`."""
        sheet = f" [{self.sheet}]" if self.sheet else ""
        number = f" #{self.number}" if self.number > 1 else ""
        return self.name + sheet + number

    @property
    def is_plain(self) -> bool:
        """Whether it was read as a plain table."""
        return not self.refused and self.table not in schema.RECORDS

    @property
    def slot(self) -> Slot:
        """Its place in its campaign. One file may be in several plain tables."""
        return self.label, self.table if self.is_plain else ""

    @property
    def reading(self) -> tuple[str, str, str]:
        """What is the same for two files only if they give the same records."""
        return self.sha256, self.rule, self.table


def decode_file_list(content: bytes) -> list[LandedFile]:
    """Return the files of a landing that were read."""
    return [LandedFile(**entry) for entry in json.loads(content)["files"] if not entry["refused"]]


# By store and campaign: the keys of some file lists, and the files that count after them.
_remembered = Memory[tuple[list[str], dict[Slot, LandedFile]]](
    200_000, lambda kept: len(kept[0]) + len(kept[1])
)


def _packer(catalog: Catalog, campaign: str) -> Packer:
    def fetch(keys: list[str]) -> list[Fetched]:
        return [
            Fetched(key, pa.table({"json": pa.array([content], pa.large_binary())}), len(content))
            for key, content in zip(keys, catalog.get_many(keys), strict=True)
        ]

    return Packer(catalog, f"files/{digest(campaign)}", "files", fetch)


def _file_lists(catalog: Catalog, campaign: str) -> dict[int, str]:
    return catalog.campaigns[campaign].file_lists if campaign in catalog.campaigns else {}


def save_file_lists(catalog: Catalog, campaign: str) -> None:
    """Store the pack of a campaign's file lists again, if that is due."""
    _packer(catalog, campaign).save(list(_file_lists(catalog, campaign).values()))


def listed_files(catalog: Catalog, campaign: str, skip: int = 0) -> Iterator[LandedFile]:
    """Yield every reading of a campaign's files that was not refused, in the order they landed.

    The files of its first `skip` landings are left out.
    """
    lists = _file_lists(catalog, campaign)
    if not (keys := list(lists.values())[skip:]):
        return
    contents = _packer(catalog, campaign).read(keys).take(keys)["json"].to_pylist()
    for number, content in zip(list(lists)[skip:], contents, strict=True):
        for file in decode_file_list(content):
            if number <= catalog.format_1_length:
                file.table = catalog.table_named(file.table)
            yield file


def current_files(catalog: Catalog, campaign: str) -> dict[Slot, LandedFile]:
    """Return a campaign's files that count. A refused file never displaces one that was read.

    The files may be shared with other callers, and must not be changed.
    """
    keys, place = list(_file_lists(catalog, campaign).values()), (catalog.store.url, campaign)
    folded, current = _remembered.recall(place) or ([], {})
    if keys[: len(folded)] != folded:
        folded, current = [], {}
    current = current.copy()
    for file in listed_files(catalog, campaign, skip=len(folded)):
        for label in file.revises:
            current.pop((label, file.slot[1]), None)
        current[file.slot] = file
    if len(keys) > FEW and not catalog.unwritten:
        _remembered.keep(place, (keys, current.copy()))
    return current
