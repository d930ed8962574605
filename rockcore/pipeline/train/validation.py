"""The separate file that a version is scored on."""

import pandas as pd

from rockcore.columns.censoring import censoring_of, limit_columns
from rockcore.columns.derived import source_columns, with_derived
from rockcore.columns.fillers import without_fillers
from rockcore.columns.matching import align_columns
from rockcore.columns.names import is_limit_column
from rockcore.common.errors import BadInput
from rockcore.read.sources import gather, load
from rockcore.read.tabular.conventions import NO_CONVENTIONS, Conventions
from rockcore.read.tabular.table import read_table
from rockcore.study.snapshot import Roles


def validation_file(path: str) -> bytes:
    """Return the bytes of the one file that a path names."""
    files = gather([path])[0].files
    if len(files) > 1:
        raise BadInput(f"{path} holds several files. Name one table to validate on.")
    return bytes(load(files)[0][1])


def validation_rows(
    name: str, content: bytes, roles: Roles, conventions: Conventions = NO_CONVENTIONS
) -> pd.DataFrame:
    """Return a file's rows that have a target, read as the study's own rows are."""
    read, used = read_table(name, content, None, conventions), [*roles.inputs, roles.target]
    for column_name, column in conventions.columns_of(read.unclear).items():
        if column in used or (roles.ordering and column in roles.ordering.columns):
            raise BadInput(read.unclear[column_name])
    table = without_fillers(read.rows)[0]
    rows = align_columns(table, source_columns(used, roles.derived), name)
    rows = with_derived(rows, roles.derived, name, used)
    measured = rows[roles.target]
    if measured.isna().all() or not (roles.classes or measured.dtype.kind in "fi"):
        expected = "the mapped classes" if roles.classes else "the measured values, as numbers"
        raise BadInput(f"{name}, column {roles.target!r}: expected {expected}.")
    # The drilling indices and the forecaster read these too, where they are given.
    optional = [*roles.index_needs, *(roles.ordering.columns if roles.ordering else [])]
    optional = [column for column in dict.fromkeys(optional) if column not in rows]
    rows = rows.join(align_columns(table, optional, name, required=False).filter(optional))
    rows = rows.join(table[limit_columns(filter(is_limit_column, table.columns), roles.target)])
    is_known = rows[roles.target].notna() | (censoring_of(rows, roles.target).side != 0)
    return rows[is_known].reset_index(drop=True)
