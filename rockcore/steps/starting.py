"""From what a user asked for to a stored study: which table, which files, which sites."""

import hashlib
from dataclasses import replace
from pathlib import PurePath
from tempfile import TemporaryDirectory

import pandas as pd

from rockcore import schema
from rockcore.errors import BadInput
from rockcore.read.align import align_columns, find_column
from rockcore.read.sources import gather, load
from rockcore.read.table import read_table
from rockcore.steps.delivery import Delivery
from rockcore.steps.ingesting import land, list_arrivals
from rockcore.store.catalog import EVERYTHING, Catalog, Scope
from rockcore.store.definitions import Definition
from rockcore.store.landing import Landed
from rockcore.store.objects import Store
from rockcore.store.staging import keep_originals
from rockcore.store.tables import Tables
from rockcore.study.choosing import study_rows, take_snapshot
from rockcore.study.definition import Study
from rockcore.study.snapshot import Roles

_USUAL_TABLES = ("cores", "rounds", "sdf", "df")


def define(store: Store, study: Study, landed: list[Landed]) -> str:
    """Store the study, drawing on exactly the files in `landed` or else on whole tables."""
    study, tables = _settled(store, study, landed)
    sha256 = ""
    if study.validation:
        content = _validation_file(study)
        keep_originals(store, {(sha256 := hashlib.sha256(content).hexdigest()): content})
        study = study.model_copy(update={"validation": PurePath(study.validation).name})
    return Definition(study, tables.scope, sha256).save(store)


def rehearse(store: Store, study: Study, delivery: Delivery | None) -> None:
    """Raise what is wrong with a request before anything is written, using a scratch store."""
    with TemporaryDirectory(prefix="rockcore-") as scratch:
        landed = []
        if delivery:
            arrivals, campaigns = list_arrivals(store, delivery), Catalog(store).campaigns
            for arrival in arrivals:
                name = arrival.campaign.name
                if name in campaigns and campaigns[name].withdrawn:
                    raise BadInput(
                        f"Campaign {name!r} is withdrawn. Restore it, "
                        "or name another with --campaign."
                    )
                arrival.batches[:] = [replace(batch, known={}) for batch in arrival.batches]
            store = Store(scratch)
            landed = land(store, arrivals)
            _refuse_named_files(landed, delivery)
        study, tables = _settled(store, study, landed)
        rows, notes = study_rows(tables.read(study.table, study.window), study)
        roles = take_snapshot(rows, study, notes).roles
    if study.validation:
        validation_rows(study.validation, _validation_file(study), roles)


def validation_rows(name: str, content: bytes, roles: Roles) -> pd.DataFrame:
    rows = align_columns(read_table(name, content).rows, [*roles.inputs, roles.target], name)
    if rows[roles.target].dtype.kind not in "fi" or rows[roles.target].isna().all():
        raise BadInput(
            f"{name}, column {roles.target!r}: expected the measured values, as numbers."
        )
    return rows.dropna(subset=roles.target).reset_index(drop=True)


def _validation_file(study: Study) -> bytes:
    files = gather([study.validation])[0].files
    if len(files) > 1:
        raise BadInput(f"{study.validation} holds several files. Name one table to validate on.")
    return bytes(load(files)[0][1])


def _refuse_named_files(landed: list[Landed], delivery: Delivery) -> None:
    """A bad file among a folder's is left out. One that was named itself stops the run."""
    refused = {name: why for each in landed for name, why in each.refused.items()}
    named = {PurePath(path).name for path in delivery.paths}
    nothing_read = all(file.refused for each in landed for file in each.files)
    for name, why in refused.items():
        if nothing_read or PurePath(name).name in named:
            raise BadInput(why)


def _settled(store: Store, study: Study, landed: list[Landed]) -> tuple[Study, Tables]:
    catalog, scope = Catalog(store), EVERYTHING
    if landed:
        origin = {
            each.campaign: sorted({f.label for f in each.files if not f.refused}) for each in landed
        }
        scope = Scope(catalog.length, origin)
    tables = Tables(catalog, scope)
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
    return study.model_copy(update=changes), tables


def _table_with_target(tables: Tables, study: Study, landed: list[Landed]) -> str:
    plain, own = tables.catalog.plain_tables(tables.scope), schema.plain_table_name(study.name)
    if landed:
        plain = {
            file.table: plain[file.table] for each in landed for file in each.files if file.is_plain
        }
    having = [name for name, columns in plain.items() if _has(columns, study.target)]
    if own in having or len(having) == 1:
        return own if own in having else having[0]
    if having:
        raise BadInput(
            f"Tables {', '.join(having)} all have {study.target!r}. Choose one with --table."
        )
    seen = [column for columns in plain.values() for column in columns]
    for name in ("sdf",) * bool(study.compare) + _USUAL_TABLES:
        columns = schema.own_columns(tables.read(name).dropna(axis=1, how="all"))
        if _has(columns, study.target):
            return name
        seen += columns
    if not seen:
        raise BadInput(
            f"The store {tables.catalog.store.url} has no tables. Name the files to train on."
        )
    find_column(study.target, seen)
    raise BadInput(f"No table has {study.target!r}. Name one with --table.")


def _has(columns: list[str], target: str) -> bool:
    try:
        return bool(find_column(target, columns))
    except BadInput:
        return False
