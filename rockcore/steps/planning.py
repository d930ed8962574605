"""Take a snapshot of a study's rows, and list the fits that it needs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.errors import BadInput
from rockcore.learn.recipe import family_settings
from rockcore.learn.settings import Recipe
from rockcore.names import digest
from rockcore.steps.code import code_key
from rockcore.steps.holding import rows_under, screen
from rockcore.steps.plans import Dataset, FitJob, Plan, spelled
from rockcore.steps.sources import sources_key
from rockcore.store.catalog import Catalog
from rockcore.store.definitions import Definition
from rockcore.store.history import History
from rockcore.store.objects import Store
from rockcore.store.runs import snapshot_key
from rockcore.store.tables import Tables
from rockcore.study.blocks import in_blocks, planned_splits
from rockcore.study.choosing import study_rows, take_snapshot
from rockcore.study.definition import Study
from rockcore.study.snapshot import Snapshot


def plan_run(store: Store, name: str, new_definition: str | None = None) -> Plan:
    """For a new definition or, in a retrain, for the study's current one."""
    catalog, history = Catalog(store), History(store, name)
    key = new_definition or history.latest("definition")
    definition = Definition.load(store, key)
    study, tables = definition.study, Tables(catalog, definition.scope)
    rows, notes = study_rows(tables.read(study.table, study.window), study)

    held: dict[str, str] = {}

    def without_held() -> pd.DataFrame:
        kept = np.ones(len(rows), np.bool_)
        for hold in history.holds:
            if (
                hold["under"] == key
                and not catalog.has_lifted(hold)
                and (under := rows_under(hold, rows, catalog)).any()
            ):
                kept &= ~under
                held[hold["campaign"]] = hold["reason"]
        return rows[kept].reset_index(drop=True)

    snapshot, newly_held = None, []
    try:
        snapshot = take_snapshot(without_held(), study, notes)
        # Files that a user trains on by name are taken as they are.
        if not (new_definition and definition.scope.origin) and (
            newly_held := screen(history, catalog, key, snapshot)
        ):
            snapshot = None
            snapshot = take_snapshot(without_held(), study, notes)
    except BadInput:
        if not held:  # otherwise too little is left without them, and the champion stays
            raise
    sources = sources_key(catalog, definition, history)
    plan = Plan(store, study, key, bool(new_definition), catalog.length, sources, held, newly_held)
    if snapshot is None:
        return plan
    data = digest(snapshot.key, study.model_dump(), definition.validation_sha256)
    if not new_definition and data == history.versions[-1]["data"]:
        return plan

    plan = replace(plan, data=data, code=code_key(), campaigns=_campaigns(snapshot, tables))
    _add_dataset(plan, study, snapshot)
    for table in (each for each in study.compare if each != study.table):
        other = study.model_copy(update={"table": table})
        theirs, _ = study_rows(tables.read(table, study.window), other)
        # All datasets hold out the same stretches only if they have the same holes.
        holes = pd.MultiIndex.from_frame(theirs[list(schema.HOLE_KEY)])
        ours = pd.MultiIndex.from_frame(
            snapshot.rows.reindex(columns=schema.HOLE_KEY, fill_value="")
        )
        _add_dataset(
            plan, other, take_snapshot(theirs[holes.isin(ours)].reset_index(drop=True), other, [])
        )
    order = study.family_names()
    plan.fits.sort(key=lambda fit: order.index(fit.family))
    return replace(plan, is_done=plan.run({}).is_finished)


def _add_dataset(plan: Plan, study: Study, snapshot: Snapshot) -> None:
    content = snapshot.to_parquet()
    dataset = Dataset(plan.store, digest(content), study, plan.code)
    if not plan.store.exists(snapshot_key(dataset.name)):
        plan.store.put(snapshot_key(dataset.name), content)
    splits = planned_splits(snapshot, study, repeats_only=bool(plan.datasets))
    folder = f"fits/{digest(snapshot.key, snapshot.roles.collinear, plan.code)}"
    done = set(plan.store.names(folder))
    shared = study.model_dump(include=set(Recipe.model_fields) - {"families", "trials", "settings"})
    for family in study.family_names():
        recipe = [
            shared,
            family_settings(family, study),
            study.settings.get(family),
            study.trials.get(family),
        ]
        for block in in_blocks(splits, len(snapshot.y), family):
            name = f"{family}-{digest(recipe, spelled(block))}.safetensors"
            plan.fits.append(FitJob(dataset, family, block, f"{folder}/{name}", name in done))
    plan.datasets.append(dataset)
    scored = [split for split in splits if split.kind != "final"]
    plan.blocks.extend((dataset, block) for block in in_blocks(scored, len(snapshot.y)))


def _campaigns(snapshot: Snapshot, tables: Tables) -> list[str]:
    """Those of the rows, and of any record that may have been joined to them."""
    names = set(snapshot.rows[schema.CAMPAIGN].unique())
    if snapshot.roles.table in schema.BUILT_IN:
        sites = ["", *snapshot.rows.get("site", pd.Series()).unique()]
        for records in map(tables.records, schema.RECORDS):
            if len(records):
                names |= set(records.loc[records["site"].isin(sites), schema.CAMPAIGN].unique())
    return sorted(names)
