"""Studies and their versions, kept between requests for as long as the store does not change."""

import threading
from functools import lru_cache

from fastapi import HTTPException

from rockcore.common.errors import BadInput
from rockcore.pipeline.predict.versions import load_version
from rockcore.store.ledger import Ledger
from rockcore.store.objects import Store
from rockcore.study.champion import Champion
from rockcore.study.history import History


class Champions:
    """Each request looks at the ledgers, so a new champion or record is used at once."""

    def __init__(self, store: Store) -> None:
        self.store, self._lock = store, threading.Lock()
        self._histories: dict[str, History] = {}
        self._catalog: Ledger | None = None
        self._load = lru_cache(maxsize=16)(
            lambda history, version, *_: load_version(history, version)
        )

    def history(self, name: str) -> History:
        """Return a study's history, or answer 404."""
        with self._lock:
            if name in self._histories:
                self._histories[name].ledger.refresh()
            else:
                try:
                    self._histories[name] = History.of(self.store, name)
                except BadInput as error:
                    raise HTTPException(404, str(error)) from None
            return self._histories[name]

    def get(self, name: str, version: int | None) -> Champion:
        """Return a version of a study; by default its champion."""
        history = self.history(name)
        with self._lock:
            self._catalog = self._catalog or Ledger(self.store, "catalog")
            self._catalog.refresh()
        lengths = len(history.ledger.events), len(self._catalog.events)
        return self._load(history, history.version(version).number, *lengths)
