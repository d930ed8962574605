"""Trying a request to train before anything is written, and settling what it leaves open."""

import hashlib
from dataclasses import replace
from pathlib import PurePath
from tempfile import TemporaryDirectory

import pandas as pd

from rockcore import schema
from rockcore.columns.matching import find_column
from rockcore.errors import BadInput
from rockcore.pipeline.ingest.arrivals import Arrival, land, list_arrivals
from rockcore.pipeline.ingest.commit import Landed
from rockcore.pipeline.ingest.request import Delivery
from rockcore.pipeline.ingest.stage import copy_staged, keep_originals, stage
from rockcore.pipeline.runner import LocalRunner, step
from rockcore.pipeline.study_rows import rows_of
from rockcore.pipeline.validation import validation_file, validation_rows
from rockcore.store.catalog import EVERYTHING, Catalog, Scope
from rockcore.store.definitions import Definition
from rockcore.store.objects import Store
from rockcore.store.tables import Tables
from rockcore.study.definition import Study
from rockcore.study.selection import settle_roles

_USUAL_TABLES = ("cores", "rounds", "sdf", "df")


def rehearse(store: Store, study: Study, delivery: Delivery | None) -> tuple[Study, list[Arrival]]:
    """The study with its table and sites, or BadInput.

    Files land in a scratch store first. If all is well they are left staged, and not read again.
    """
    if delivery is None:
        return _tried(store, study, []), []
    arrivals, campaigns = list_arrivals(store, delivery), Catalog(store).campaigns
    for name in (each.campaign.name for each in arrivals):
        if name in campaigns and campaigns[name].withdrawn:
            raise BadInput(
                f"Campaign {name!r} is withdrawn. Restore it, or name another with --campaign."
            )
    with TemporaryDirectory(prefix="rockcore-") as folder:
        scratch = Store(folder)
        trials = [_staged_afresh(scratch, each) for each in arrivals]
        _refuse_named_files(landed := land(scratch, trials), delivery)
        study = _tried(scratch, study, landed)
        for arrival, trial in zip(arrivals, trials, strict=True):
            arrival.staged[:] = [
                # Files that the store has already must not land a second time.
                stage(store, batch)
                if any(batch.known.values())
                else copy_staged(staged, scratch, store)
                for batch, staged in zip(arrival.batches, trial.staged, strict=True)
            ]
    return study, arrivals


def _staged_afresh(scratch: Store, arrival: Arrival) -> Arrival:
    batches = [replace(batch, known={}) for batch in arrival.batches]
    with LocalRunner() as runner:
        steps = [step("read", stage, scratch, batch) for batch in batches]
        return replace(arrival, staged=runner.map("Reading", steps))


def _refuse_named_files(landed: list[Landed], delivery: Delivery) -> None:
    """A bad file among a folder's is left out. One that was named itself stops the run."""
    refused = {name: why for each in landed for name, why in each.refused.items()}
    named = {PurePath(path).name for path in delivery.paths}
    nothing_read = all(file.refused for each in landed for file in each.files)
    for name, why in refused.items():
        if nothing_read or PurePath(name).name in named:
            raise BadInput(why)


def _tried(store: Store, study: Study, landed: list[Landed]) -> Study:
    tables = Tables(Catalog(store), scope_of(landed))
    study = _settled(tables, study, landed)
    roles, _ = settle_roles(rows_of(tables, study)[0], study)
    if study.validation:
        validation_rows(study.validation, validation_file(study.validation), roles)
    return study


def _settled(tables: Tables, study: Study, landed: list[Landed]) -> Study:
    wanted = "" if study.compare and study.table == "samples" else study.table
    table = wanted or _table_with_target(tables, study, landed)
    changes: dict[str, object] = {"table": table}
    if table not in schema.DATASETS:
        changes |= {"compare": [], "logs_only": False}
    if landed and table in schema.BUILT_IN and "site" not in map(str.casefold, study.filter):
        sites = {
            site
            for kind in schema.RECORDS
            for site in tables.records(kind).get("site", pd.Series()).unique()
        }
        changes["filter"] = study.filter | {"site": sorted(sites - {""} or sites)}
    return study.model_copy(update=changes)


def _table_with_target(tables: Tables, study: Study, landed: list[Landed]) -> str:
    plain, own = tables.catalog.plain_tables(tables.scope), schema.plain_table_name(study.name)
    if landed:
        plain = {
            file.table: plain[file.table] for each in landed for file in each.files if file.is_plain
        }
    having = [name for name, columns in plain.items() if _has(columns, study.measured_target())]
    if own in having or len(having) == 1:
        return own if own in having else having[0]
    if having:
        raise BadInput(
            f"Tables {', '.join(having)} all have {study.target!r}. Choose one with --table."
        )
    seen = [column for columns in plain.values() for column in columns]
    for name in ("sdf",) * bool(study.compare) + _USUAL_TABLES:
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
    """Store a rehearsed study, and give its key."""
    sha256 = ""
    if study.validation:
        content = validation_file(study.validation)
        keep_originals(store, {(sha256 := hashlib.sha256(content).hexdigest()): content})
        study = study.model_copy(update={"validation": PurePath(study.validation).name})
    return Definition(study, scope_of(landed), sha256).save(store)


def scope_of(landed: list[Landed]) -> Scope:
    """Those files and whatever lands after them; with none, whole tables."""
    if not landed:
        return EVERYTHING
    origin = {
        each.campaign: sorted({file.label for file in each.files if not file.refused})
        for each in landed
    }
    return Scope(min(each.catalog for each in landed), origin)
