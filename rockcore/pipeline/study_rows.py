"""A study's rows, from the store's tables."""

from typing import NamedTuple

import pandas as pd

from rockcore import schema
from rockcore.columns.matching import align_columns, differing_units, find_column, matching_headings
from rockcore.drilling.origins import campaigns_giving
from rockcore.drilling.records import overruled_rounds
from rockcore.errors import BadInput
from rockcore.formatting import listed
from rockcore.store.tables import Tables
from rockcore.study.definition import Study
from rockcore.study.selection import study_rows


class Known(NamedTuple):
    """The columns of a study's last run, its target first, and whether this one may use no more.

    A plain table is headed as its first file is, which a correction or a withdrawal may change,
    and a later file may add columns. Those who predict count on the names, units and inputs.
    """

    columns: list[str]
    is_all: bool


def rows_of(
    tables: Tables, study: Study, known: Known | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The rows that can answer it, and notes on the others."""
    table = tables.read(study.table, study.window)
    if study.table not in schema.BUILT_IN:
        return _of_plain(table, study, known or Known([], False))
    if study.table in schema.DATASETS:
        _refuse_if_unjoined(tables, table, study)
    rows, notes = study_rows(table, study)
    if study.table in (*schema.DATASETS, "rounds"):
        joined = tables.built_in.joined
        target = find_column(study.target, schema.own_columns(rows))
        rows = rows.assign(**{schema.TARGET_FROM: campaigns_giving(target, rows, joined)})
        if count := len(overruled_rounds(joined.raw["rounds"], joined.blasts)):
            notes.append(
                f"Later files give other values for {count:,} blast records, and are believed. If "
                "they are of another tunnel, give each its site; `export unmatched` lists them."
            )
    return rows, notes


def _of_plain(table: pd.DataFrame, study: Study, known: Known) -> tuple[pd.DataFrame, list[str]]:
    own = align_columns(
        table[schema.own_columns(table)], known.columns, study.table, required=False
    )
    if differing_units(find_column(study.target, own), study.target):
        own = align_columns(own, [study.target], study.table, required=False)
    added = [name for name in own if known.is_all and name not in known.columns]
    rows, notes = study_rows(own.drop(columns=added).join(table[list(schema.PROVENANCE)]), study)
    told = (
        f"Columns that came after the study are not used until `train` runs again: {listed(added)}."
    )
    return rows, notes + [told] * bool(added)


def _refuse_if_unjoined(tables: Tables, table: pd.DataFrame, study: Study) -> None:
    if table.empty or matching_headings(table.columns, [study.target]):
        return
    for kind in ("rounds", "cores", "holes"):
        if matching_headings(tables.records(kind).dropna(axis=1, how="all"), [study.target]):
            raise BadInput(
                f"No record of {kind} with {study.target!r} joins a log. Their sites, rounds or "
                "holes differ; `rockcore inspect FILES --table unmatched --csv` says how."
            )
