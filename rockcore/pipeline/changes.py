"""Whether anything that a study draws on has changed, told from the ledgers alone."""

from rockcore import schema
from rockcore.names import digest
from rockcore.store.catalog import Catalog, Scope
from rockcore.store.definitions import Definition
from rockcore.store.history import History, study_names
from rockcore.store.objects import Store


def sources_key(catalog: Catalog, definition: Definition, history: History, scope: Scope) -> str:
    table = definition.study.table
    stored = schema.RECORDS if table in schema.BUILT_IN else (table,)
    lifted = [hold["number"] for hold in history.holds if catalog.has_lifted(hold)]
    return digest(definition.key, catalog.fingerprint(stored, scope), lifted)


def families_of(store: Store, names: list[str]) -> list[str]:
    studies = (Definition.current(History(store, name)).study for name in names)
    return sorted({family for study in studies for family in study.family_names()})


def changed_studies(store: Store, name: str | None = None) -> list[str]:
    """Of all studies, or of that one."""
    catalog, changed = Catalog(store), []
    for each in [name] if name else study_names(store):
        history = History.of(store, each)
        definition = Definition.current(history)
        if sources_key(catalog, definition, history, definition.scope) != history.latest("sources"):
            changed.append(each)
    return changed
