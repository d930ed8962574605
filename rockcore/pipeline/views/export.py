"""Tables as they leave the store."""

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.history import History
from rockcore.study.runs import Run
from rockcore.tables.stored import Tables


def stored_table(store: Store, name: str) -> pd.DataFrame:
    """Return a table's current rows."""
    if not (catalog := Catalog(store)).length:
        raise BadInput(f"Nothing has landed in the store {store.url}.")
    return plainly_named(name, Tables(catalog).read(name))


def results_table(store: Store, study: str, version: int | None, name: str) -> pd.DataFrame:
    """Return a table of a version's results."""
    return plainly_named(
        name, Run(store, study, History.of(store, study).shown(version).run).table(name)
    )


def plainly_named(table: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Drop the underscores of provenance, in a table that has none of a user's columns."""
    if table not in (schema.REJECTED, schema.PREDICTIONS, "unmatched"):
        return rows
    return rows.rename(columns={name: name[1:] for name in schema.PROVENANCE})
