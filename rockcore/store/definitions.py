"""A study as it is stored: its settings, the files it draws on, and its validation file."""

from dataclasses import dataclass
from functools import cached_property

from rockcore.names import digest
from rockcore.store.catalog import EVERYTHING, Scope
from rockcore.store.encoding import to_json
from rockcore.store.history import History
from rockcore.store.ledger import FORMAT
from rockcore.store.objects import Store
from rockcore.study.definition import Study


@dataclass(frozen=True)
class Definition:
    study: Study
    scope: Scope = EVERYTHING
    validation_sha256: str = ""

    @cached_property
    def _content(self) -> bytes:
        fields = {"study": self.study.model_dump(), "scope": vars(self.scope)}
        return to_json({"format": FORMAT, **fields, "validation_sha256": self.validation_sha256})

    @property
    def key(self) -> str:
        return f"studies/{self.study.name}/definitions/{digest(self._content)}.json"

    def save(self, store: Store) -> str:
        if not store.exists(self.key):
            store.put(self.key, self._content)
        return self.key

    @classmethod
    def load(cls, store: Store, key: str) -> "Definition":
        saved = store.get_json(key)
        return cls(Study(**saved["study"]), Scope(**saved["scope"]), saved["validation_sha256"])

    @classmethod
    def current(cls, history: History) -> "Definition":
        return cls.load(history.store, history.latest("definition"))
