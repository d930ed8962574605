"""Whether anything that a study draws on has changed, judged from the ledgers alone."""

from rockcore.common import schema
from rockcore.common.names import digest
from rockcore.pipeline.train.definitions import Definition
from rockcore.store.catalog import Catalog, Scope
from rockcore.store.objects import Store
from rockcore.study.history import History, study_names


def sources_key(
    catalog: Catalog, history: History, definition_key: str, table: str, scope: Scope
) -> str:
    """Return a key that changes with a study's definition, its table's files or a lifted hold.

    The definition counts by the key that it was stored under, which no later release alters.
    """
    table = catalog.table_named(table)
    stored = schema.RECORDS if table in schema.BUILT_IN else (table,)
    lifted = [hold.number for hold in history.holds if hold.is_lifted(catalog)]
    return digest(definition_key, catalog.fingerprint(stored, scope), lifted)


def changed_studies(store: Store, name: str | None = None) -> list[str]:
    """List the studies whose sources changed since their last run: of all, or of that one."""
    catalog, changed = Catalog(store), []
    for study_name in [name] if name else study_names(store):
        history = History.of(store, study_name)
        definition = Definition.load(store, key := history.latest("definition"))
        sources = sources_key(catalog, history, key, definition.study.table, definition.scope)
        if sources != history.latest("sources"):
            changed.append(study_name)
    return changed
