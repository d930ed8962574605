"""A stored table's records, each with the row that it is of."""

from itertools import groupby

import pandas as pd

from rockcore.common import schema
from rockcore.read.stacking import stack
from rockcore.read.tabular.dataframe import typed_alike
from rockcore.rows.plain import Stacked, stack_plain
from rockcore.store.catalog import EVERYTHING, Catalog, Scope
from rockcore.store.parts import read_parts
from rockcore.tables.conventions import date_orders
from rockcore.tables.format1 import format_1_of


class StoredRecords:
    """Reads the records within a scope.

    Parameters
    ----------
    catalog, scope
        The store at one moment, and the files to take from it.
    withdrawn
        Whether to take those of withdrawn campaigns too.
    """

    def __init__(
        self, catalog: Catalog, scope: Scope = EVERYTHING, withdrawn: bool = False
    ) -> None:
        self.catalog, self.scope, self.withdrawn = catalog, scope, withdrawn

    def built_in(self, kind: str) -> pd.DataFrame:
        """Return the records of one of `schema.RECORDS`, or the rejected lines."""
        frames = self._frames(kind)
        return stack(frames, kind) if frames else pd.DataFrame()

    def plain(self, table: str) -> Stacked:
        """Return the records of a plain table, under the headings of its first file."""
        return stack_plain(self._frames(table))

    def _frames(self, table: str) -> list[pd.DataFrame]:
        parts, frames = self.catalog.parts(table, self.scope, self.withdrawn), []
        for format_, alike in groupby(parts, lambda part: part.format):
            found = read_parts(self.catalog, list(alike), self.scope)
            if format_ == 1 and table not in ("samples", schema.REJECTED):
                found = [format_1_of(self.catalog).with_rows(table, frame) for frame in found]
            frames += found
        return typed_alike(frames, lambda: date_orders(self.catalog, table))
