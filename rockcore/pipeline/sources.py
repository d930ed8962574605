"""The tables of some files or, where no file is named, those of the store."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from rockcore import schema
from rockcore.built_in import BuiltIn
from rockcore.columns.matching import align_columns
from rockcore.errors import BadInput
from rockcore.pipeline.inspect import Inspection
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.store.tables import Tables


@dataclass(frozen=True)
class Source:
    """Tables by name, wherever they come from.

    Attributes
    ----------
    plain
        The names of the plain tables. Among files, each plain file is one.
    refused
        Why each file that could not be read was not.
    """

    built_in: BuiltIn
    read: Callable[[str], pd.DataFrame]
    plain: list[str]
    has_files: bool
    refused: list[str]

    @classmethod
    def of_files(cls, paths: Sequence[str], table: str | None, sheet: str | None) -> "Source":
        """Read files as `ingest` would, with CSV, Excel and Parquet files sent to `table`."""
        inspection = Inspection(paths, table, sheet)
        refused = [file.refused for file in inspection.files if file.refused]
        if len(refused) == len(inspection.files):
            raise BadInput(" ".join(refused[:3]))
        plain = [name for name in inspection.tables() if name not in schema.BUILT_IN]
        return cls(inspection.built_in, inspection.rows, plain, True, refused)

    @classmethod
    def of_store(cls, store: Store) -> "Source":
        if not (catalog := Catalog(store)).length:
            raise BadInput(f"Nothing has landed in the store {store.url}. Name some files.")
        tables = Tables(catalog)
        return cls(tables.built_in, tables.read, list(catalog.plain_tables()), False, [])

    def has(self, kind: str) -> bool:
        """Return whether there is any record of a built-in kind."""
        return not self.built_in.records(kind).empty

    def stacked(self, names: Sequence[str]) -> pd.DataFrame:
        """Return some tables end to end, under the first one's headings and units."""
        first, *others = (self.read(name) for name in names)
        aligned = [align_columns(each, list(first), "A file", required=False) for each in others]
        return pd.concat([first, *aligned], ignore_index=True)
