"""What a process remembers of its stores, so that it need not read the same objects again."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")
_ALL: list["Memory[Any]"] = []


class Memory(Generic[Value]):
    """The values that were used last, up to a total `size_of` of `most`. Threads may share it.

    A value is shared by all who recall it, so none may change it.
    """

    def __init__(self, most: int, size_of: Callable[[Value], int] = lambda _: 1) -> None:
        self._most, self._size_of, self._lock = most, size_of, threading.Lock()
        self._values: dict[Hashable, tuple[Value, int]] = {}
        _ALL.append(self)

    def recall(self, key: Hashable) -> Value | None:
        """Return the value that was kept under a key, if it still is."""
        with self._lock:
            if key not in self._values:
                return None
            self._values[key] = self._values.pop(key)
            return self._values[key][0]

    def keep(self, key: Hashable, value: Value) -> None:
        """Keep a value, and forget the oldest until all fit."""
        with self._lock:
            self._values.pop(key, None)
            if (size := self._size_of(value)) <= self._most:
                self._values[key] = value, size
            while sum(size for _, size in self._values.values()) > self._most:
                del self._values[next(iter(self._values))]

    def keys(self) -> list[Any]:
        """Return the keys of what is kept."""
        with self._lock:
            return list(self._values)

    def clear(self) -> None:
        """Forget every value."""
        with self._lock:
            self._values.clear()


def forget_all() -> None:
    """Know no more of any store than a new process does."""
    for memory in _ALL:
        memory.clear()
