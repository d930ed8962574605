"""From a table to a snapshot: the rows that a study takes, and the columns that its run needs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rockcore.columns.censoring import censoring_of, limit_columns, with_silent_readings
from rockcore.columns.derived import source_columns, with_derived, with_exact_names
from rockcore.columns.fillers import without_fillers
from rockcore.columns.matching import find_column, rejoined
from rockcore.columns.names import differing_units
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.common.frames import texts
from rockcore.common.schema import own_columns
from rockcore.drilling.tables import place_columns
from rockcore.learn.inputs import as_numbers, rock_type_column
from rockcore.rows.keys import match_key, place_key
from rockcore.study.definition import Study
from rockcore.study.snapshot import GROUP, GROUP_NAME, LABEL, PROGRESS, Snapshot
from rockcore.study.terms.classes import as_classes, has_classes
from rockcore.study.terms.constants import constants_of, now_varied
from rockcore.study.terms.groups import count_split_holes
from rockcore.study.terms.inputs import collinear_sets
from rockcore.study.terms.settle import Terms, settle_terms


def study_rows(
    table: pd.DataFrame, study: Study, terms: Terms | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The rows that pass the study's filter and have a target, and notes on the others.

    In a retrain, `terms` are those that the study started with.
    """
    if table.empty:
        raise BadInput(f"Table {study.table!r} has no rows for study {study.name!r}.")
    table, notes = terms.conform(table) if terms else (table, [])
    table = _filter_rows(table, study, notes, derived=False)
    if study.table == "samples" and (flagged := table["flag"].astype("str") != "").any():
        notes.append(f"{flagged.sum():,} flagged samples are left out.")
        table = table[~flagged]
    if study.table not in schema.OF_LOGS:  # logs are cleaned as they land
        table, filler_notes = without_fillers(table)
        notes += filler_notes
    formulas = terms.roles.derived if terms else with_exact_names(study.columns, own_columns(table))
    table = with_derived(table, formulas, f"Table {study.table!r}")
    table = _filter_rows(table, study, notes, derived=True)

    target = find_column(study.target, own_columns(table))
    if units := differing_units(target, study.target):
        raise BadInput(f"Table {study.table!r} has {target!r} in {units[0]}, not {units[1]}.")
    table = with_silent_readings(table, target)
    if has_classes(table, target, study, terms.roles if terms else None):
        table = table.assign(**{target: as_classes(table[target])})
        is_unmeasured = table[target].isna().to_numpy()
    else:
        is_unmeasured = np.isnan(as_numbers(table[target]))
    if (censored := censoring_of(table, target).side != 0).any():
        notes.append(
            f"{censored.sum():,} rows give only a limit for {target}, and are learned as bounds. "
            "They are scored against plausible values beyond the limit, and are not in the "
            "descriptive statistics."
        )
    if (unmeasured := is_unmeasured & ~censored).any():
        notes.append(f"{unmeasured.sum():,} rows have no {target} and are left out.")
    return table[~unmeasured].reset_index(drop=True), notes


def _filter_rows(
    table: pd.DataFrame, study: Study, notes: list[str], derived: bool
) -> pd.DataFrame:
    """The rows that pass the filters on the derived columns, or on the others. Adds to `notes`."""
    count = len(table)
    for column, wanted in study.filter.items():
        if (column in study.columns) != derived:
            continue
        values, kept = filtered(table, column, wanted)
        distinct = values.dropna().drop_duplicates()
        if not kept.any():
            raise BadInput(
                f"No row has {column} {' or '.join(map(repr, wanted))}. "
                f"There are: {listed(map(str, distinct), 20)}."
            )
        absent = [
            value
            for value in rejoined(wanted, distinct.astype("str"))
            if not filtered(distinct.to_frame(), column, [value])[1].any()
        ]
        if absent and values.name != "site":  # a study's sites are listed for it
            notes.append(f"No row has {column} {' or '.join(map(repr, absent))}.")
        table = table[kept]
    if len(table) < count:
        notes.append(f"{count - len(table):,} rows do not pass the filter.")
    return table


def filtered(table: pd.DataFrame, column: str, wanted: list[str]) -> tuple[pd.Series, pd.Series]:
    """A column, and where it has one of the wanted values, however either is spelled."""
    values = table[find_column(column, own_columns(table))]
    key = place_key if values.name in schema.HOLE_KEY else match_key
    wanted = rejoined(wanted, map(str, values.unique()))
    return values, key(values).isin(key(pd.Series(wanted)))


def take_snapshot(
    rows: pd.DataFrame, study: Study, notes: list[str], terms: Terms | None = None
) -> Snapshot:
    """Settle a study's terms, and return its rows with only the columns that a run needs.

    `rows` and `notes` are what `study_rows` gives for this study and these terms.
    """
    roles, labels = settle_terms(rows, study, terms)
    inputs, target, places, needs = roles.inputs, roles.target, roles.places, roles.index_needs
    groups = pd.factorize(labels, sort=True)[0].astype(np.int64)
    order, ordering = roles.order, roles.ordering
    rock_type = rock_type_column(rows[inputs]) or rock_type_column(
        rows[own_columns(rows)].drop(columns=target)
    )
    kept = [
        *(place_columns(study.table, rows) if study.table in schema.BUILT_IN else []),
        *places.values(), *inputs, *needs, order, rock_type, target,
        *source_columns([*inputs, target], roles.derived), *limit_columns(rows.columns, target),
        *schema.PROVENANCE, schema.TARGET_FROM,
    ]  # fmt: skip
    naming = [places[thing] for thing in ("round", "hole", "specimen") if places.get(thing) in rows]
    added = {
        GROUP: groups,
        GROUP_NAME: labels.astype("str"),
        PROGRESS: ordering.progress(rows) if ordering else np.nan,
        LABEL: _row_labels(rows, naming),
    }
    constants = constants_of(rows, roles.left)
    notes = [*notes, *roles.notes, *now_varied(constants)]
    if more := [name for name in needs if name not in (*inputs, *schema.HOLE_KEY)]:
        notes.append(f"The drilling indices also read {listed(more)}, where they are given.")
    if ordering:
        apart = f", apart for each {ordering.heading}" if ordering.heading else ""
        notes.append(f"Each row is predicted from the rounds before it by {order} too{apart}.")
        if ordering.falling:
            notes.append(f"Where {order} falls as the rounds go on, lower values are the later.")
    elif order:
        notes.append(f"Too few rounds follow each other by {order} to learn from earlier ones.")
    if study.group and (split := count_split_holes(rows, places, groups)):
        notes.append(
            f"With --group {study.group}, {split:,} holes have rows in several groups, so the "
            "score may be better than a new hole will get."
        )
    roles = replace(
        roles, collinear=collinear_sets(rows[inputs]), rock_type=rock_type,
        simulated=_is_simulated(rows), notes=notes, constants=constants,
    )  # fmt: skip
    columns = [name for name in dict.fromkeys(kept) if name in rows]
    return Snapshot(rows[columns].assign(**added), roles)


def _row_labels(rows: pd.DataFrame, naming: list[str]) -> pd.Series:
    labels = pd.Series("", rows.index, "str")
    for name in naming:
        values = texts(rows, name).str.removesuffix(".0")
        labels += (f"{name} " + values + ", ").where(values != "", "")
    place = rows[schema.FILE].astype("str") + ", line " + rows[schema.LINE].astype("str")
    return labels.str.removesuffix(", ").where(labels != "", place)


def _is_simulated(rows: pd.DataFrame) -> bool:
    names = (texts(rows, column).unique() for column in (schema.CAMPAIGN, schema.FILE, "site"))
    return any("simulated" in name.casefold() for distinct in names for name in distinct)
