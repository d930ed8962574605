"""Take a study's rows, and list the fits that they need. Planning decides nothing."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput, Damaged
from rockcore.common.names import digest
from rockcore.common.schema import FOLDS
from rockcore.learn.recipe import family_settings
from rockcore.learn.settings import Recipe
from rockcore.learn.splits import Split
from rockcore.models import FAMILY_NAMES, RULES
from rockcore.pipeline.train.code_key import code_key
from rockcore.pipeline.train.definitions import Definition, sources_key
from rockcore.pipeline.train.jobs import Dataset, FitJob, Plan, spelled
from rockcore.pipeline.train.screen import Screened, Selection
from rockcore.pipeline.train.study_rows import rows_of
from rockcore.pipeline.train.worth import why_deferred
from rockcore.rows.rounds import with_round_names
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.blocks import in_blocks, planned_splits
from rockcore.study.cross_validation import families_of
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.study.runs import snapshot_key
from rockcore.study.selection import take_snapshot
from rockcore.study.snapshot import FOLD, Snapshot
from rockcore.study.terms.settle import Terms
from rockcore.tables.stored import KeptJoin, Tables


def select_rows(
    store: Store, name: str, new_definition: str | None = None, join: KeptJoin | None = None
) -> Selection:
    """Take a study's rows: for a new definition or, in a retrain, for its current one."""
    catalog, history = Catalog(store), History(store, name)
    key = new_definition or history.latest("definition")
    definition = Definition.load(store, key)
    study, scope = definition.study, definition.scope
    # Files that a user trains on by name are taken as they are, and alone.
    if by_name := bool(new_definition and scope.origin):
        scope = replace(scope, since=catalog.length)
    tables = Tables(catalog, scope)
    if join:
        tables.take_join(join)
    terms = None if by_name else _latest_terms(history, study)
    # A study that is started again keeps only the names and units that its users know.
    column_names = terms.column_names if terms else None
    if terms and not new_definition:
        study = study.model_copy(update={"target": terms.roles.target})
    else:
        terms = None
    selection = Selection(history, tables, study, key, bool(new_definition), by_name, terms)
    try:
        rows, notes = rows_of(tables, study, terms, column_names)
    except BadInput as error:
        return replace(selection, resting=selection.why_resting(error))
    return replace(selection, rows=rows, notes=notes)


def plan_run(selection: Selection, screened: Screened, may_defer: bool = False) -> Plan:
    """Store the snapshot of the rows that passed the screen, and list the fits that it needs.

    If it `may_defer`, it lists none unless the rows have changed enough to be worth them.
    """
    history, tables, study = selection.history, selection.tables, selection.study
    store, snapshot, held = history.store, screened.snapshot, screened.held
    key, definition = selection.definition, Definition.load(store, selection.definition)
    sources = sources_key(tables.catalog, history, key, study.table, tables.scope)
    idle = Plan(
        store, study, key, selection.is_new, tables.catalog.length, tables.scope, sources, held,
        screened.resting,
    )  # fmt: skip
    if snapshot is None or (not selection.is_new and _is_latest(history, definition, snapshot)):
        return idle
    if may_defer and (why := why_deferred(selection, snapshot)):
        return replace(idle, deferred=why)

    settings = definition.study.model_dump(exclude_defaults=True)
    data = digest(snapshot.key, settings, definition.validation_sha256)
    datasets, fits, blocks = [], list[FitJob](), []
    for variant, taken in [(study, snapshot), *_compared(tables, study, snapshot)]:
        datasets.append(dataset := _stored(store, variant, taken))
        splits = planned_splits(taken, variant, repeats_only=variant is not study)
        fits += _fits(dataset, taken, splits)
        # The final fits of an ordered study are blended too, for its forecaster to learn from.
        scored = [split for split in splits if split.kind != "final" or taken.roles.ordering]
        blocks += [(dataset, block) for block in in_blocks(scored, len(taken.y))]
    order = [*FAMILY_NAMES, *RULES]
    fits.sort(key=lambda fit: order.index(fit.family))
    plan = replace(
        idle, data=data, code=code_key(), campaigns=_campaigns(snapshot, tables, held),
        datasets=datasets, fits=fits, blocks=blocks,
    )  # fmt: skip
    return replace(plan, is_done=plan.run_without({}).is_finished)


def first_repeats(plan: Plan, study: Study, snapshot: Snapshot) -> Plan:
    """List the fits and scores of a study's first five repeats, in the blocks that a run has."""
    dataset, splits = _stored(plan.store, study, snapshot), planned_splits(snapshot, study, True)
    if FOLD in snapshot.rows:  # a few rows may leave a fold empty
        splits = [Split("repeat", int(number)) for number in sorted(snapshot.rows[FOLD].unique())]
    fits = list(_fits(dataset, snapshot, splits))
    blocks = [block for block in in_blocks(splits, len(snapshot.y)) if block[0].number < FOLDS]
    last = blocks[-1][-1].number
    return replace(
        plan, study=study, is_done=False, datasets=[dataset],
        fits=[job for job in fits if job.splits[0].number <= last],
        blocks=[(dataset, block) for block in blocks],
    )  # fmt: skip


def _is_latest(history: History, definition: Definition, snapshot: Snapshot) -> bool:
    """Whether the latest version was made of these rows and settings, by whichever release."""
    if history.is_set_aside((latest := history.latest_followed).number):
        return False
    earlier = Definition.load(history.store, history.definition_of(latest))
    run = history.run_of(latest)
    return definition.asks_the_same(earlier) and run.snapshot.key == snapshot.key


def _latest_terms(history: History, study: Study) -> Terms | None:
    """The terms of the study's latest run, if that was of the same table."""
    if not history.versions or (latest := history.latest_followed).table != study.table:
        return None
    try:
        return Terms.of(history.run_of(latest).snapshot)
    except Damaged:
        if not history.is_set_aside(latest.number):
            raise
        return None


def _compared(tables: Tables, study: Study, snapshot: Snapshot) -> Iterator[tuple[Study, Snapshot]]:
    """Yield the study and snapshot of each other dataset that the study is compared on.

    Each is cut to the study's own holes, so that all hold out the same stretches.
    """
    if snapshot.roles.classes:  # the comparison is of errors in a number
        return
    for table in (name for name in study.compare if name != study.table):
        other = study.model_copy(update={"table": table})
        rows, _ = rows_of(tables, other)
        ours, theirs = (
            pd.MultiIndex.from_frame(side.reindex(columns=schema.HOLE_KEY, fill_value=""))
            for side in map(with_round_names, (snapshot.rows, rows))
        )
        yield other, take_snapshot(rows[theirs.isin(ours)].reset_index(drop=True), other, [])


def _stored(store: Store, study: Study, snapshot: Snapshot) -> Dataset:
    content = snapshot.to_parquet()
    dataset = Dataset(store, digest(content), study, code_key(), len(snapshot.rows))
    if not store.is_sound(snapshot_key(dataset.name)):
        store.put(snapshot_key(dataset.name), content)
    return dataset


def _fits(dataset: Dataset, snapshot: Snapshot, splits: list[Split]) -> Iterator[FitJob]:
    study = dataset.study
    folder = f"fits/{digest(snapshot.key, snapshot.roles.collinear, dataset.code)}"
    done = set(dataset.store.names(folder))
    for_all_families = set(Recipe.model_fields) - {"families", "trials", "settings"}
    shared = study.model_dump(include=for_all_families, exclude_defaults=True)
    for family in families_of(snapshot, study):
        if family in study.settings:  # refuses a mistyped one before anything is fitted
            family_settings(family, study, snapshot.problem)
        of_family = [study.settings.get(family), study.trials.get(family)]
        for block in in_blocks(splits, len(snapshot.y), family):
            name = f"{family}-{digest(shared, of_family, spelled(block))}.safetensors"
            yield FitJob(dataset, family, block, f"{folder}/{name}", name in done)


def _campaigns(snapshot: Snapshot, tables: Tables, held: dict[str, str]) -> list[str]:
    """List the campaigns of a snapshot's rows, and of any record that may be joined to them."""
    joined = set()
    if snapshot.roles.table in schema.BUILT_IN:
        sites = ["", *snapshot.rows.get("site", pd.Series()).unique()]
        for records in map(tables.records, schema.BUT_SAMPLES):
            if len(records):
                joined |= set(records.loc[records["site"].isin(sites), schema.CAMPAIGN].unique())
    of_rows = snapshot.rows.filter([schema.CAMPAIGN, schema.TARGET_FROM]).drop_duplicates()
    return sorted(joined - set(held) | set(of_rows.to_numpy().flat))
