"""From a table and a study to a snapshot: choose the rows, the inputs and the groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.columns import roles as plain_roles
from rockcore.columns.censoring import censoring_of, is_limit_column, limit_columns
from rockcore.columns.fillers import without_fillers
from rockcore.columns.matching import differing_units, find_column
from rockcore.drilling import columns as made
from rockcore.drilling.ids import match_key, place_key
from rockcore.drilling.indices import DrillIndices, fit_columns
from rockcore.drilling.roles import default_inputs
from rockcore.drilling.tables import dataset_columns, place_columns
from rockcore.errors import BadInput
from rockcore.formatting import listed
from rockcore.learn.inputs import as_numbers, is_numeric, rock_type_column
from rockcore.schema import own_columns
from rockcore.study.collinear import collinear_sets
from rockcore.study.definition import Study
from rockcore.study.groups import choose_groups, face_progress
from rockcore.study.snapshot import GROUP, GROUP_NAME, LABEL, PROGRESS, Roles, Snapshot

LEAST_ROWS = 10
LEAST_UNCENSORED_ROWS = 5
MOST_ROWS = 2_000_000
MOST_INPUTS = 500


def study_rows(table: pd.DataFrame, study: Study) -> tuple[pd.DataFrame, list[str]]:
    """The rows that pass the study's filter and have a target, and a note on the others."""
    if table.empty:
        raise BadInput(f"Table {study.table!r} has no rows for study {study.name!r}.")
    target = find_column(study.target, own_columns(table))
    if units := differing_units(target, study.target):
        raise BadInput(f"Table {study.table!r} has {target!r} in {units[0]}, not {units[1]}.")
    if not is_numeric(table[target]) or table[target].dtype.kind == "M":
        word = table[table[target].notna()].iloc[0]
        raise BadInput(
            f"{word[schema.FILE]}, line {word[schema.LINE]}: the target {target!r} holds text "
            f"such as {str(word[target])!r}. Only numbers can be predicted."
        )
    count, notes = len(table), []
    for column, wanted in study.filter.items():
        values, kept = filtered(table, column, wanted)
        if not kept.any():
            raise BadInput(
                f"No row has {column} {' or '.join(map(repr, wanted))}. "
                f"There are: {listed(map(str, values.dropna().unique()), 20)}."
            )
        absent = [
            each
            for each in wanted
            if not filtered(values.drop_duplicates().to_frame(), column, [each])[1].any()
        ]
        if absent and values.name != "site":  # a study's sites are listed for it
            notes.append(f"No row has {column} {' or '.join(map(repr, absent))}.")
        table = table[kept]
    if len(table) < count:
        notes.append(f"{count - len(table):,} rows do not pass the filter.")
    if study.table == "samples" and (flagged := table["flag"].astype("str") != "").any():
        notes.append(f"{flagged.sum():,} flagged samples are left out.")
        table = table[~flagged]
    if study.table not in ("samples", *schema.DATASETS):  # logs are cleaned as they land
        table, told = without_fillers(table)
        notes += told
    if (censored := censoring_of(table, target).side != 0).any():
        notes.append(
            f"{censored.sum():,} rows give only a limit for {target}, and are learned as bounds. "
            "They are scored against plausible values beyond the limit, and are not in the "
            "descriptive statistics."
        )
    if (unmeasured := np.isnan(as_numbers(table[target])) & ~censored).any():
        notes.append(f"{unmeasured.sum():,} rows have no {target} and are left out.")
    return table[~unmeasured].reset_index(drop=True), notes


def filtered(table: pd.DataFrame, column: str, wanted: list[str]) -> tuple[pd.Series, pd.Series]:
    """A column, and where it has one of the wanted values, however either is spelled."""
    values = table[find_column(column, own_columns(table))]
    key = place_key if values.name in schema.HOLE_KEY else match_key
    return values, key(values).isin(key(pd.Series(wanted)))


def choose_roles(rows: pd.DataFrame, study: Study) -> tuple[Roles, pd.Series]:
    """The columns' parts, and each row's group. Raises BadInput unless `study_rows` can answer."""
    target = find_column(study.target, own_columns(rows))
    study = study.model_copy(update={"target": target})
    if not LEAST_ROWS <= len(rows) <= MOST_ROWS:
        raise BadInput(
            f"Too {'few' if len(rows) < LEAST_ROWS else 'many'} rows: {len(rows):,} have a value "
            f"of {target!r}, and a study takes {LEAST_ROWS} to {MOST_ROWS:,}."
        )
    if (measured := rows[target].count()) < LEAST_UNCENSORED_ROWS:
        raise BadInput(
            f"Only {measured} rows have a measured {target!r}, and the rest give a limit. A study "
            f"needs at least {LEAST_UNCENSORED_ROWS} measured values."
        )
    if rows[target].nunique() == 1:
        raise BadInput(
            f"The target {target!r} is constant, {rows[target][0]} in every row: "
            "there is nothing to predict."
        )

    inputs, left = _choose_inputs(rows, study)
    labels, grouped_by = choose_groups(rows, inputs, study)
    if grouped_by in rows and not (study.inputs or grouped_by == target):
        inputs, left[grouped_by] = [name for name in inputs if name != grouped_by], "the group"
    if not 0 < len(inputs) <= MOST_INPUTS:
        reasons = "; ".join(f"{name} ({why})" for name, why in list(left.items())[:20])
        raise BadInput(
            f"A study takes 1 to {MOST_INPUTS} inputs, and there are {len(inputs)}. Choose them "
            f"with --inputs. Left out: {reasons or 'nothing'}."
        )

    return Roles(study.table, target, inputs, left, grouped_by), labels


def take_snapshot(rows: pd.DataFrame, study: Study, notes: list[str]) -> Snapshot:
    roles, labels = choose_roles(rows, study)
    inputs, target = roles.inputs, roles.target
    groups = pd.factorize(labels, sort=True)[0].astype(np.int64)
    progress, order = face_progress(rows[own_columns(rows)], groups)
    built_in = study.table in schema.BUILT_IN
    needs = _index_needs(rows, roles) if built_in and not (study.inputs or study.logs_only) else []
    places = place_columns(study.table, rows) if built_in else []
    naming = [name for name in (*schema.HOLE_KEY[1:], "specimen") if name in places]
    kept = [*places, *inputs, *needs, *filter(None, [order]), target, *schema.PROVENANCE]
    kept += [schema.TARGET_FROM] * (schema.TARGET_FROM in rows)
    rock_type = rock_type_column(rows[inputs]) or rock_type_column(
        rows[own_columns(rows)].drop(columns=target)
    )
    kept += [*limit_columns(rows.columns, target), *filter(None, [rock_type])]
    added = {
        GROUP: groups,
        GROUP_NAME: labels.astype("str"),
        PROGRESS: progress,
        LABEL: _row_labels(
            rows, naming if built_in else plain_roles.label_columns(rows[own_columns(rows)])
        ),
    }
    if more := [name for name in needs if name not in (*inputs, *schema.HOLE_KEY)]:
        notes = [*notes, f"The drilling indices also read {listed(more)}, where they are given."]
    roles = replace( roles, order=order, index_needs=needs, collinear=collinear_sets(rows[inputs]),
        simulated=_is_simulated(rows), notes=notes, rock_type=rock_type,
    )  # fmt: skip
    return Snapshot(rows[list(dict.fromkeys(kept))].assign(**added), roles)


def _choose_inputs(rows: pd.DataFrame, study: Study) -> tuple[list[str], dict[str, str]]:
    columns = own_columns(rows)
    others = [name for name in columns if name != study.target and not is_limit_column(name)]
    if study.inputs or study.logs_only:
        wanted = [
            find_column(name, columns) for name in study.inputs or dataset_columns(study.table)
        ]
        if study.target in wanted:
            raise BadInput(f"The target {study.target!r} cannot be an input as well.")
        left = {name: "not asked for" for name in others if name not in wanted}
    elif study.table in schema.BUILT_IN:
        left = default_inputs(study.table, study.target, columns)[1]
    else:
        left = {name: why for name in others if (why := plain_roles.why_left_out(rows[name]))}
        left |= {
            name: why for name in others if (why := plain_roles.why_a_leak(name, study.target))
        }
    left |= {find_column(name, columns): "ignored" for name in study.ignore}
    for name in others:
        column = rows[name]
        if (
            name not in left
            and column.nunique() < 2
            and (column.notna().all() or is_numeric(column) or column.isna().all())
        ):
            left[name] = "constant" if column.notna().any() else "empty"
    return [name for name in others if name not in left], left


def _index_needs(rows: pd.DataFrame, roles: Roles) -> list[str]:
    """Indices are made only from channels that are inputs themselves, so they bring in no leak."""
    barred = [roles.target, *(name for name, why in roles.left.items() if why == "ignored")]
    barred += [
        name
        for name, why in roles.left.items()
        if name.startswith(made.KNOWN_CHANNELS) and why != "constant"
    ]
    barred += [
        variance
        for channel, variance in made.VARIANCES.items()
        if not {channel, f"{channel}_mean"} & set(roles.inputs)
    ]
    allowed = rows.drop(columns=barred, errors="ignore")
    return fit_columns(allowed) if DrillIndices.fit(allowed) else []


def _row_labels(rows: pd.DataFrame, naming: list[str]) -> pd.Series:
    labels = pd.Series("", rows.index, "str")
    for name in naming:
        values = rows[name].astype("str").fillna("").str.removesuffix(".0")
        labels += (f"{name} " + values + ", ").where(values != "", "")
    place = rows[schema.FILE].astype("str") + ", line " + rows[schema.LINE].astype("str")
    return labels.str.removesuffix(", ").where(labels != "", place)


def _is_simulated(rows: pd.DataFrame) -> bool:
    names = [
        rows[name].astype("str").unique()
        for name in (schema.CAMPAIGN, schema.FILE, "site")
        if name in rows
    ]
    return any("simulated" in str(name).casefold() for distinct in names for name in distinct)
