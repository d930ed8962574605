"""A study's rows, from the store's tables."""

from collections.abc import Sequence

import pandas as pd

from rockcore import schema
from rockcore.drilling.origins import traced
from rockcore.read.align import align_columns, differing_units, find_column
from rockcore.store.tables import Tables
from rockcore.study.choosing import study_rows
from rockcore.study.definition import Study


def rows_of(
    tables: Tables, study: Study, known: Sequence[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """The rows that can answer it, and notes on the others.

    Parameters
    ----------
    known
        The columns of its earlier runs. A plain table is headed as its first file is, which a
        correction or a withdrawal may change; the study keeps its names and units.
    """
    table = tables.read(study.table, study.window)
    if study.table not in schema.BUILT_IN:
        own = align_columns(table[schema.own_columns(table)], known, study.table, required=False)
        if differing_units(find_column(study.target, own), study.target):
            own = align_columns(own, [study.target], study.table, required=False)
        table = own.join(table[list(schema.PROVENANCE)])
    rows, notes = study_rows(table, study)
    if study.table in (*schema.DATASETS, "rounds"):
        target = find_column(study.target, schema.own_columns(rows))
        rows = traced(rows, tables.built_in.joined, target)
    return rows, notes
