"""Which plain table a file joins, and whether its units are known to fit that table's."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.columns.censoring import limit_columns
from rockcore.columns.matching import matching_names
from rockcore.columns.names import is_limit_column, limit_column, loose, split_limit_column
from rockcore.columns.units import factor, split_unit
from rockcore.common import advice, schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.rows.plain_tables import converted, renamed_columns
from rockcore.store.catalog import Catalog


class Undecided(Exception):
    """A file must wait. The message names it, says what is not known, and gives the choices."""


def table_of_own_name(file_name: str) -> str:
    """Return the table for a plain file whose sender named none: that of the file's own name."""
    return schema.plain_table_name(PurePosixPath(file_name).stem)


def fitting_table(catalog: Catalog, file_name: str, column_names: Sequence[str]) -> str:
    """Return the one plain table that has a file whose columns are all among these."""
    tables = list(catalog.plain_tables())
    fitting = [
        table
        for table in tables
        if any(_fits(column_names, columns) for columns in catalog.layouts(table))
    ]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise Undecided(
            f"{file_name} has the columns of the tables {listed(fitting)}. {advice.WHICH_TABLE}"
        )
    tables += schema.RECORDS
    raise Undecided(
        f"{file_name} has the columns of no plain table. {advice.NEW_TABLE} "
        f"one of {listed(tables, 20)}."
    )


def _fits(column_names: Sequence[str], columns: Sequence[str]) -> bool:
    needed = [name for name in columns if not is_limit_column(name)]
    return len(matching_names(column_names, needed)) == len(needed)


def table_columns(layouts: Iterable[Sequence[str]]) -> list[str]:
    """Return the column names of a table whose files have these, in the order they landed."""
    columns: dict[str, None] = {}
    for column_names in layouts:
        names = renamed_columns(column_names, list(columns))
        columns |= dict.fromkeys(names.get(name, name) for name in column_names)
    return list(columns)


def in_table_units(
    records: pd.DataFrame,
    file_name: str,
    table: str,
    columns: Sequence[str],
    stated: Mapping[str, str],
    remembered: dict[str, str],
) -> pd.DataFrame:
    """Return a file's records, converted where only it or only the table gives a column's unit.

    A column with no unit is taken in the table's unit, if that is the usual one for its quantity.

    Parameters
    ----------
    records, file_name
        The file.
    table, columns
        The table's name and its column names.
    stated
        The units that the sender gives for columns whose names have none.
    remembered
        The units of the table's columns that earlier senders gave. It gains those given now.
    """
    stated, unknown = {loose(column_name): unit for column_name, unit in stated.items()}, []
    without_unit = [
        column_name for column_name in schema.own_columns(records) if not split_unit(column_name)[1]
    ]
    for file_column, name in renamed_columns(schema.own_columns(records), columns).items():
        own_unit, unit = split_unit(file_column)[1], split_unit(name)[1]
        if (
            is_limit_column(file_column)
            or bool(own_unit) == bool(unit)
            or loose(file_column) == loose(name)
        ):
            continue
        if own_unit and (unit := stated.get(loose(name)) or remembered.get(name)):
            remembered[name] = unit
        elif own_unit:
            unknown.append((file_column, name, name))
            continue
        elif not (own_unit := stated.get(loose(file_column))):
            if split_unit(meaning(name).quantity)[1] not in (None, unit):
                unknown.append((file_column, name, file_column))
            continue
        records = _converted(records, file_column, name, own_unit, str(unit), file_name)
    names = renamed_columns(schema.own_columns(records), columns)
    for file_column in (
        column_name for column_name in schema.own_columns(records) if loose(column_name) in stated
    ):
        name, own_unit = names.get(file_column, file_column), stated[loose(file_column)]
        if file_column in without_unit and not split_unit(name)[1]:  # neither side names one
            unit = remembered.setdefault(name, own_unit)
            records = _converted(records, file_column, file_column, own_unit, unit, file_name)
    if unknown:
        pairs = listed(
            f"{column_name!r} where table {table} has {name!r}" for column_name, name, *_ in unknown
        )
        remedy = advice.give_units([bare for *_, bare in unknown])
        raise Undecided(f"{file_name} has {pairs}, so the units may differ. {remedy}")
    return records


def _converted(
    records: pd.DataFrame, column_name: str, name: str, from_unit: str, to_unit: str, file_name: str
) -> pd.DataFrame:
    """Return records with a column and its limits in another unit, named as in the table."""
    try:
        factor(from_unit, to_unit)
    except BadInput as error:
        raise Undecided(f"{file_name}, column {column_name!r}: {error}") from None
    limits = limit_columns(records.columns, column_name)
    names = {column_name: name} | {
        limit: limit_column(name, split_limit_column(limit)[1]) for limit in limits
    }
    changes = {column: converted(records[column], from_unit, to_unit) for column in names}
    return records.assign(**changes).rename(columns=names)
