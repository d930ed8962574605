"""A study as it is stored, and whether what it draws on has changed since its last run."""

import json
from dataclasses import dataclass
from typing import Any

from rockcore.common import schema
from rockcore.common.names import digest
from rockcore.store.catalog import EVERYTHING, Catalog, Scope
from rockcore.store.encoding import to_sealed_json
from rockcore.store.ledger import FORMAT
from rockcore.store.objects import Store
from rockcore.study.definition import Study
from rockcore.study.history import History, study_names


@dataclass(frozen=True)
class Definition:
    """A study's settings, the files that it draws on, and the hash of its validation file."""

    study: Study
    scope: Scope = EVERYTHING
    validation_sha256: str = ""

    def _fields(self, exclude_defaults: bool) -> dict[str, Any]:
        return {
            "study": self.study.model_dump(exclude_defaults=exclude_defaults),
            "scope": vars(self.scope),
            "validation_sha256": self.validation_sha256,
        }

    @property
    def key(self) -> str:
        """Its place in the store. Defaults are not hashed, so a new setting does not move it."""
        return f"studies/{self.study.name}/definitions/{digest(self._fields(True))}.json"

    def encode(self) -> bytes:
        """Return it as it is stored, with every setting."""
        return to_sealed_json({"format": FORMAT, **self._fields(False)})

    def save(self, store: Store) -> str:
        """Store it, and return its key."""
        if not store.is_sound(self.key, json.loads):
            store.put(self.key, self.encode())
        return self.key

    def asks_the_same(self, other: "Definition") -> bool:
        """Whether two definitions differ in nothing but the files that they draw on."""
        return (self.study, self.validation_sha256) == (other.study, other.validation_sha256)

    @classmethod
    def load(cls, store: Store, key: str) -> "Definition":
        saved = store.get_json(key)
        return cls(Study(**saved["study"]), Scope(**saved["scope"]), saved["validation_sha256"])

    @classmethod
    def current(cls, history: History) -> "Definition":
        return cls.load(history.store, history.latest("definition"))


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


def changed_studies(store: Store, name: str | None = None, force: bool = False) -> list[str]:
    """List the studies whose sources changed since their last run: of all, or of that one.

    With a `name` or with `force`, a study whose fit was deferred is listed too.
    """
    catalog, changed = Catalog(store), []
    for study_name in [name] if name else study_names(store):
        history = History.of(store, study_name)
        definition = Definition.load(store, key := history.latest("definition"))
        sources = sources_key(catalog, history, key, definition.study.table, definition.scope)
        if sources != history.latest("sources") or ((name or force) and history.deferred):
            changed.append(study_name)
    return changed
