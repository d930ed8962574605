"""Checking a request to train before anything is written, and settling what it leaves open."""

import hashlib
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd

from rockcore.columns.matching import find_columns, tables_with, the_table_with
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.wording import Option, Sentence
from rockcore.pipeline.ingest.commit import Committed, propose
from rockcore.pipeline.ingest.incoming import IncomingCampaign
from rockcore.pipeline.ingest.request import IngestRequest
from rockcore.pipeline.train.definitions import Definition
from rockcore.pipeline.train.study_rows import rows_of
from rockcore.pipeline.train.validation import validation_file, validation_rows
from rockcore.store.catalog import EVERYTHING, Catalog, Scope
from rockcore.store.objects import Store
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.study.slipped_rows import refuse_slips
from rockcore.study.snapshot import Roles
from rockcore.study.terms.settle import settle_terms
from rockcore.tables.conventions import conventions_of
from rockcore.tables.stored import KeptJoin, Tables

_USUAL_TABLES = ("cores", "rounds", "sdf", "df", *schema.GROUND)


class CheckedStudy(NamedTuple):
    """A study with its table and sites, its columns' roles, and its counts of rows and groups."""

    study: Study
    roles: Roles
    rows: int
    groups: int
    join: KeptJoin | None


def check_study(store: Store, study: Study, campaigns: list[IncomingCampaign]) -> CheckedStudy:
    """Find a study's table and settle its terms, or raise `BadInput`. Nothing is written.

    The study is tried on the tables that the store would have with the new files, which were read
    into memory. The page shows the result as its proposal.
    """
    catalog, committed = Catalog(store), []
    for incoming in campaigns:
        change = propose(catalog, incoming)
        if change.committed.withdrawn:
            raise BadInput(
                f"Campaign {incoming.campaign.name!r} is withdrawn.",
                Sentence("Restore it, or name another with {}.", Option("campaign")),
            )
        if change.questions:
            raise BadInput(f"{change.questions[0]} Do that with `ingest`, and then train again.")
        if change.event:
            catalog.assume(change.event, change.objects)
        committed.append(change.committed)
    if campaigns:
        _refuse_named_files(committed, campaigns[0].request)

    # As in the run itself, files that a user trains on by name are taken alone.
    scope = replace(scope_of(committed), since=catalog.length) if committed else EVERYTHING
    tables = Tables(catalog, scope)
    study = _with_table(tables, study, committed)
    rows = rows_of(tables, study)[0]
    roles, groups = settle_terms(rows, study)
    # A study that is started again on the store's rows holds their slips, as a retrain does.
    if committed or not History(store, study.name).versions:
        refuse_slips(rows, study, roles)
    else:
        find_columns(study.trust, schema.own_columns(rows))
    if study.validation:
        conventions = conventions_of(catalog, study.table, rows)
        validation_rows(study.validation, validation_file(study.validation), roles, conventions)
    return CheckedStudy(study, roles, len(groups), groups.nunique(), tables.keep_join())


def _refuse_named_files(committed: list[Committed], request: IngestRequest) -> None:
    """A bad file among a folder's is left out. One that was named itself stops the run."""
    refused = {name: why for landing in committed for name, why in landing.refused.items()}
    named = {PurePath(path).name for path in request.paths}
    nothing_read = all(file.refused for landing in committed for file in landing.files)
    for name, why in refused.items():
        if nothing_read or PurePath(name).name in named:
            raise BadInput(why)


def _with_table(tables: Tables, study: Study, committed: list[Committed]) -> Study:
    """Fill in a study's table and, if it starts from files of built-in tables, their sites."""
    wanted = "" if study.compare and study.table == "samples" else study.table
    table = wanted or _default_table(tables, study, committed)
    changes: dict[str, object] = {"table": table}
    if table not in schema.DATASETS:
        changes |= {"compare": [], "logs_only": False}
    if committed and table in schema.BUILT_IN and "site" not in map(str.casefold, study.filter):
        sites = {
            site
            for kind in schema.BUT_SAMPLES
            for site in tables.records(kind).get("site", pd.Series()).unique()
        }
        changes["filter"] = study.filter | {"site": sorted(sites - {""} or sites)}
    return study.model_copy(update=changes)


def _default_table(tables: Tables, study: Study, committed: list[Committed]) -> str:
    """The plain table that has the target, above all the study's own; or else a built-in one."""
    target, columns = study.measured_target(), dict(tables.catalog.plain_tables(tables.scope))
    if committed:
        files = [file for landing in committed for file in landing.files if file.is_plain]
        columns = {file.table: columns[file.table] for file in files}
    having = tables_with(target, columns)
    if (own_table := schema.plain_table_name(study.name)) in having:
        return own_table
    if not having:
        for name in ("sdf", *_USUAL_TABLES) if study.compare else _USUAL_TABLES:
            columns[name] = schema.own_columns(tables.read(name).dropna(axis=1, how="all"))
            if tables_with(target, columns):
                break
    if not any(columns.values()):
        raise BadInput(
            f"The store {tables.catalog.store.url} has no tables. Name the files to train on."
        )
    return the_table_with(target, columns)


def define(store: Store, study: Study, committed: list[Committed]) -> str:
    """Store a checked study, and return its key."""
    sha256 = ""
    if study.validation:
        content = validation_file(study.validation)
        sha256 = hashlib.sha256(content).hexdigest()
        store.put(f"originals/{sha256}", content)
        study = study.model_copy(update={"validation": PurePath(study.validation).name})
    return Definition(study, scope_of(committed), sha256).save(store)


def scope_of(committed: list[Committed]) -> Scope:
    """Return the scope of these files and all that lands later; with none, of whole tables."""
    if not committed:
        return EVERYTHING
    origin = {
        landing.campaign: sorted({file.label for file in landing.files if not file.refused})
        for landing in committed
    }
    return Scope(min(landing.catalog for landing in committed), origin)
