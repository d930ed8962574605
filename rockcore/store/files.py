"""What the store knows of each file that landed."""

import json
from dataclasses import dataclass, field

from rockcore import schema
from rockcore.store.catalog import Catalog


@dataclass
class LandedFile:
    """One reading of one file. Its bytes are at `originals/<sha256>`.

    Attributes
    ----------
    rule
        A key for what the mapping said of it.
    parts
        The Parquet objects that hold its rows.
    folder
        A key for where it came from, if its campaign was named after that.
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

    @property
    def label(self) -> str:
        """As its rows name it."""
        return f"{self.name} [{self.sheet}]" if self.sheet else self.name

    @property
    def is_plain(self) -> bool:
        return not self.refused and self.table not in schema.RECORDS

    @property
    def slot(self) -> tuple[str, str]:
        """A later file with the same slot supersedes it. Plain tables do not touch each other."""
        return self.label, self.table if self.is_plain else ""

    @property
    def reading(self) -> tuple[str, str, str]:
        return self.sha256, self.rule, self.table


def current_files(catalog: Catalog, campaign: str) -> dict[tuple[str, str], LandedFile]:
    """By slot. A refused file never displaces one that was read."""
    keys = catalog.campaigns[campaign].file_lists if campaign in catalog.campaigns else []
    lists = (json.loads(content)["files"] for content in catalog.store.get_many(keys))
    files = (LandedFile(**each) for listed in lists for each in listed)
    return {file.slot: file for file in files if not file.refused}
