"""A study as it is stored: its settings, the files it draws on, and its validation file."""

import json
from dataclasses import dataclass
from typing import Any

from rockcore.common.names import digest
from rockcore.store.catalog import EVERYTHING, Scope
from rockcore.store.encoding import to_sealed_json
from rockcore.store.ledger import FORMAT
from rockcore.store.objects import Store
from rockcore.study.definition import Study
from rockcore.study.history import History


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
