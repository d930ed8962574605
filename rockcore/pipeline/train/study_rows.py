"""A study's rows, from the store's tables."""

import pandas as pd

from rockcore.columns.matching import align_columns, find_column, matching_names
from rockcore.columns.names import differing_units
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.drilling.records import overruled_rounds
from rockcore.drilling.value_campaigns import campaigns_giving
from rockcore.study.definition import Study
from rockcore.study.selection import study_rows
from rockcore.study.terms.settle import Terms
from rockcore.tables.stored import Tables


def rows_of(
    tables: Tables, study: Study, terms: Terms | None = None, column_names: list[str] | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Read a study's table, and return the rows that it can use, with notes on the others.

    In a retrain, `terms` are those that the study started with. `column_names` are the names and
    units to give a plain table's columns: by default, those of `terms`. The table has those of its
    first file, which a correction or a withdrawal may change.
    """
    table = tables.read(study.table, study.window)
    if study.table not in schema.BUILT_IN:
        column_names = terms.column_names if terms else column_names or []
        return study_rows(_renamed(table, study, column_names), study, terms)
    if study.table in schema.DATASETS:
        _refuse_if_unjoined(tables, table, study.measured_target())
    rows, notes = study_rows(table, study, terms)
    if study.table in (*schema.DATASETS, "rounds"):
        joined = tables.built_in.joined
        target = find_column(study.measured_target(), schema.own_columns(rows))
        rows = rows.assign(**{schema.TARGET_FROM: campaigns_giving(target, rows, joined)})
        if count := len(overruled_rounds(joined.raw["rounds"], joined.blasts)):
            notes.append(
                f"Later files give other values for {count:,} blast records, and are believed. If "
                "they are of another tunnel, give each its site; `export unmatched` lists them."
            )
    return rows, notes


def _renamed(table: pd.DataFrame, study: Study, column_names: list[str]) -> pd.DataFrame:
    """Rename and convert a plain table's columns to these, and its target to the unit asked for."""
    if table.empty:
        return table
    aligned = align_columns(
        table[schema.own_columns(table)], column_names, study.table, required=False
    )
    is_derived = study.target in study.columns
    if not is_derived and differing_units(find_column(study.target, aligned), study.target):
        aligned = align_columns(aligned, [study.target], study.table, required=False)
    return aligned.join(table[list(schema.PROVENANCE)])


def _refuse_if_unjoined(tables: Tables, table: pd.DataFrame, target: str) -> None:
    if table.empty or matching_names(table.columns, [target]):
        return
    for kind in ("rounds", "cores", "holes"):
        if matching_names(tables.records(kind).dropna(axis=1, how="all"), [target]):
            raise BadInput(
                f"No record of {kind} with {target!r} joins a log. Their sites, rounds or "
                "holes differ; `rockcore inspect FILES --table unmatched --csv` says how."
            )
