"""The tables of some files or, where no file is named, those of the store."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.pipeline.ingest.inspect import Inspection
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.tables.built_in import BuiltIn
from rockcore.tables.stored import Tables


@dataclass(frozen=True)
class Source:
    """Tables by name, wherever they come from.

    Attributes
    ----------
    plain
        The names of the plain tables. Among files, each plain file is one.
    files
        What was read, unless the tables are the store's.
    catalog
        The store's, if the tables are.
    notes, refused
        What was set aside or assumed in reading the files, and why any could not be read.
    """

    built_in: BuiltIn
    read: Callable[[str], pd.DataFrame]
    plain: list[str]
    files: Inspection | None = None
    catalog: Catalog | None = None
    notes: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    @classmethod
    def of_files(cls, paths: Sequence[str], table: str | None, sheet: str | None) -> "Source":
        """Read files as `ingest` would, with CSV, Excel and Parquet files sent to `table`."""
        read = Inspection(paths, table, sheet)
        read.check_any_was_read()
        plain = [name for name in read.tables() if name not in schema.BUILT_IN]
        return cls(read.built_in, read.rows, plain, read, notes=read.notes, refused=read.refused)

    @classmethod
    def of_store(cls, store: Store) -> "Source":
        """Take the tables of a store, which must hold something."""
        if not (catalog := Catalog(store)).length:
            raise BadInput(f"Nothing has landed in the store {store.url}. Name some files.")
        tables = Tables(catalog)
        return cls(tables.built_in, tables.read, list(catalog.plain_tables()), catalog=catalog)

    def has(self, kind: str) -> bool:
        """Return whether there is any record of a built-in kind."""
        return not self.built_in.records(kind).empty

    def stacked(self, names: Sequence[str]) -> pd.DataFrame:
        """Return one table, or several plain files as one, with each row's file and line."""
        if self.files and len(names) > 1:
            return self.files.plain_rows(names)
        (name,) = names
        return self.files.traced_rows(name) if self.files else self.read(name)
