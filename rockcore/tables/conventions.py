"""How a stored table's files write their dates and chainages."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import RockcoreError
from rockcore.read.tabular.cells import Column
from rockcore.read.tabular.conventions import Conventions, last_dates
from rockcore.read.tabular.detect import TABLE_FORMATS, read_grids
from rockcore.store.catalog import Catalog, Part
from rockcore.store.files import LandedFile, current_files
from rockcore.store.objects import Store

# A month of daily files shows the order, if any does.
_MOST_ORIGINALS = 31


def conventions_of(catalog: Catalog, table: str, rows: pd.DataFrame) -> Conventions:
    """Return how to read further rows of a study, which has these of a table."""
    # The tables that are made from logs have their dates and chainages from the rounds.
    source = "rounds" if table in (*schema.DERIVED, "samples") else table
    dates = last_dates(rows)
    orders = date_orders(catalog, source) if dates else ()
    return Conventions(orders, dates, chainage_digits=chainage_digits(catalog, source))


def chainage_digits(catalog: Catalog, table: str) -> int:
    """Return how many digits follow the plus in a table's first chainages, or 0 if it has none."""
    return next(filter(None, (part.chainage_digits for part in catalog.parts(table))), 0)


def date_orders(catalog: Catalog, table: str) -> tuple[str, ...]:
    """Return the orders in which a table's files were read. The first is the table's own.

    Earlier releases did not record it, so their files' originals are looked at.
    """
    parts = catalog.parts(table)
    unrecorded = _table_files(catalog, [part for part in parts if part.date_order is None])
    shown = (
        _order_in_original(catalog.store.url, file.name, file.sha256, file.sheet)
        for file in islice(unrecorded, _MOST_ORIGINALS)
    )
    orders = [next(filter(None, shown), ""), *(part.date_order for part in parts)]
    return tuple(dict.fromkeys(filter(None, orders)))


def _table_files(catalog: Catalog, parts: list[Part]) -> Iterator[LandedFile]:
    keys = {part.key for part in parts}
    for campaign in dict.fromkeys(part.campaign for part in parts):
        for file in current_files(catalog, campaign).values():
            if file.format in TABLE_FORMATS and keys.intersection(file.parts):
                yield file


@lru_cache(maxsize=1024)
def _order_in_original(url: str, name: str, sha256: str, sheet: str | None) -> str:
    with suppress(RockcoreError):  # a lost original shows nothing
        content = Store(url).read(f"originals/{sha256}", io.BytesIO)
        grid = next(read_grids(name, content, sheet))
        for column_name, cells in zip(grid.names, grid.columns, strict=True):
            if (column := Column(name, column_name, cells, grid.lines)).holds_dates():
                column.dates_or_text()
                if column.date_order:
                    return column.date_order
    return ""
