"""Checking a request to train before anything is written, and settling what it leaves open."""

import hashlib
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd

from rockcore.columns.matching import find_column, find_columns
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.pipeline.ingest.arrivals import Arrival
from rockcore.pipeline.ingest.commit import Landed, propose
from rockcore.pipeline.ingest.request import Delivery
from rockcore.pipeline.train.definitions import Definition
from rockcore.pipeline.train.study_rows import rows_of
from rockcore.pipeline.train.validation import validation_file, validation_rows
from rockcore.store.catalog import EVERYTHING, Catalog, Scope
from rockcore.store.objects import Store
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.study.selection import settle_roles
from rockcore.study.slipped_rows import refuse_slips
from rockcore.study.snapshot import Roles
from rockcore.tables.conventions import conventions_of
from rockcore.tables.stored import KeptJoin, Tables

_USUAL_TABLES = ("cores", "rounds", "sdf", "df", *schema.GROUND)


class Trial(NamedTuple):
    """A study with its table and sites, its columns' roles, and its counts of rows and groups."""

    study: Study
    roles: Roles
    rows: int
    groups: int
    joins: list[KeptJoin]


def check_study(
    store: Store, study: Study, arrivals: list[Arrival]
) -> tuple[Study, list[KeptJoin]]:
    """Return a study with its table and sites, as `try_study` settles them, and any join made."""
    trial = try_study(store, study, arrivals)
    return trial.study, trial.joins


def try_study(store: Store, study: Study, arrivals: list[Arrival]) -> Trial:
    """Return what a study would use, or raise `BadInput`. Nothing is written.

    The study is tried on the tables that the store would have with the arrivals, which were read
    into memory.
    """
    catalog, landed = Catalog(store), []
    for arrival in arrivals:
        change = propose(catalog, arrival)
        if change.landed.withdrawn:
            raise BadInput(
                f"Campaign {arrival.campaign.name!r} is withdrawn. Restore it, or name another "
                "with --campaign."
            )
        if change.questions:
            raise BadInput(f"{change.questions[0]} Do that with `ingest`, and then train again.")
        if change.event:
            catalog.assume(change.event, change.objects)
        landed.append(change.landed)
    if arrivals:
        _refuse_named_files(landed, arrivals[0].delivery)
    return _tried(catalog, study, landed)


def _refuse_named_files(landed: list[Landed], delivery: Delivery) -> None:
    """A bad file among a folder's is left out. One that was named itself stops the run."""
    refused = {name: why for landing in landed for name, why in landing.refused.items()}
    named = {PurePath(path).name for path in delivery.paths}
    nothing_read = all(file.refused for landing in landed for file in landing.files)
    for name, why in refused.items():
        if nothing_read or PurePath(name).name in named:
            raise BadInput(why)


def _tried(catalog: Catalog, study: Study, landed: list[Landed]) -> Trial:
    # As in the run itself, files that a user trains on by name are taken alone.
    scope = replace(scope_of(landed), since=catalog.length) if landed else EVERYTHING
    tables = Tables(catalog, scope)
    study = _settled(tables, study, landed)
    rows = rows_of(tables, study)[0]
    roles, groups = settle_roles(rows, study)
    # A study that is started again on the store's rows holds their slips, as a retrain does.
    if landed or not History(catalog.store, study.name).versions:
        refuse_slips(rows, study, roles)
    else:
        find_columns(study.trust, schema.own_columns(rows))
    if study.validation:
        conventions = conventions_of(catalog, study.table, rows)
        validation_rows(study.validation, validation_file(study.validation), roles, conventions)
    return Trial(study, roles, len(groups), groups.nunique(), tables.joins())


def _settled(tables: Tables, study: Study, landed: list[Landed]) -> Study:
    wanted = "" if study.compare and study.table == "samples" else study.table
    table = wanted or _table_with_target(tables, study, landed)
    changes: dict[str, object] = {"table": table}
    if table not in schema.DATASETS:
        changes |= {"compare": [], "logs_only": False}
    if landed and table in schema.BUILT_IN and "site" not in map(str.casefold, study.filter):
        sites = {
            site
            for kind in schema.BUT_SAMPLES
            for site in tables.records(kind).get("site", pd.Series()).unique()
        }
        changes["filter"] = study.filter | {"site": sorted(sites - {""} or sites)}
    return study.model_copy(update=changes)


def _table_with_target(tables: Tables, study: Study, landed: list[Landed]) -> str:
    plain, own_table = (
        tables.catalog.plain_tables(tables.scope),
        schema.plain_table_name(study.name),
    )
    if landed:
        plain = {
            file.table: plain[file.table]
            for landing in landed
            for file in landing.files
            if file.is_plain
        }
    having = [name for name, columns in plain.items() if _has(columns, study.measured_target())]
    if own_table in having or len(having) == 1:
        return own_table if own_table in having else having[0]
    if having:
        raise BadInput(
            f"Tables {', '.join(having)} all have {study.target!r}. Choose one with --table."
        )
    seen = [column for columns in plain.values() for column in columns]
    for name in ("sdf", *_USUAL_TABLES) if study.compare else _USUAL_TABLES:
        columns = schema.own_columns(tables.read(name).dropna(axis=1, how="all"))
        if _has(columns, study.measured_target()):
            return name
        seen += columns
    if not seen:
        raise BadInput(
            f"The store {tables.catalog.store.url} has no tables. Name the files to train on."
        )
    find_column(study.measured_target(), seen)
    raise BadInput(f"No table has {study.target!r}. Name one with --table.")


def _has(columns: list[str], target: str) -> bool:
    try:
        return bool(find_column(target, columns))
    except BadInput:
        return False


def define(store: Store, study: Study, landed: list[Landed]) -> str:
    """Store a checked study, and return its key."""
    sha256 = ""
    if study.validation:
        content = validation_file(study.validation)
        sha256 = hashlib.sha256(content).hexdigest()
        store.put(f"originals/{sha256}", content)
        study = study.model_copy(update={"validation": PurePath(study.validation).name})
    return Definition(study, scope_of(landed), sha256).save(store)


def scope_of(landed: list[Landed]) -> Scope:
    """Return the scope of these files and all that lands later; with none, of whole tables."""
    if not landed:
        return EVERYTHING
    origin = {
        landing.campaign: sorted({file.label for file in landing.files if not file.refused})
        for landing in landed
    }
    return Scope(min(landing.catalog for landing in landed), origin)
