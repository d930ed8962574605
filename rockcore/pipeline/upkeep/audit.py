"""Reading a store's objects to find the damaged ones, and recording what becomes of each."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from rockcore.common.errors import Damaged, RockcoreError
from rockcore.common.names import digest
from rockcore.store.files import LandedFile, decode_file_list
from rockcore.store.objects import Store

_AT_ONCE = 32
FROM_BACKUP = "Copy it back from a backup."


@dataclass
class Verification:
    """What `verify` found and did.

    Attributes
    ----------
    checked : int
        How many objects were read.
    damaged : dict of str to str
        By key, what is wrong with each object that is damaged still, and what to do.
    repaired : dict of str to str
        By key, how each object was rebuilt.
    lost : dict of str to str
        By key, what is gone for good, although the store works without it.
    notes : list of str
        What is no damage, but should be known.
    """

    checked: int = 0
    damaged: dict[str, str] = field(default_factory=dict)
    repaired: dict[str, str] = field(default_factory=dict)
    lost: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        """Whether nothing is damaged, and this repair had to give nothing up."""
        return not (self.damaged or self.lost)

    def __str__(self) -> str:
        kinds = {"Repaired": self.repaired, "Lost": self.lost, "Damaged": self.damaged}
        lines = [f"{kind}: {key} {text}" for kind in kinds for key, text in kinds[kind].items()]
        counts = ", ".join(
            f"{len(found):,} {kind.lower()}" for kind, found in kinds.items() if found
        )
        verdict = " The store is sound." if self.is_sound else ""
        return "\n".join(
            [*lines, f"Checked {self.checked:,} objects{counts and ': '}{counts}.{verdict}"]
        )


class Rebuilt(NamedTuple):
    """An object's new content, and sentences on how it was made. A stand-in lacks the original."""

    content: bytes
    how: str
    is_stand_in: bool = False


class CannotRebuild(RockcoreError):
    """Says why an object cannot be rebuilt, and what to do."""


class Audit:
    """One pass over a store. Unless it `repairs`, it writes nothing."""

    def __init__(self, store: Store, repairs: bool) -> None:
        self.store, self.repairs, self.result = store, repairs, Verification()
        self._seen: set[str] = set()

    def faults(
        self, keys: Iterable[str], decode: Callable[[bytes], object] = len
    ) -> dict[str, str]:
        """Return the fault of each damaged object, among those that were not read before."""
        unseen = [key for key in dict.fromkeys(keys) if key not in self._seen]
        self._seen.update(unseen)
        self.result.checked += len(unseen)
        found = {}
        for start in range(0, len(unseen), _AT_ONCE):
            some = unseen[start : start + _AT_ONCE]
            while some:
                try:
                    self.store.read_many(some, decode)
                    break
                except Damaged as damage:
                    found[damage.key] = damage.fault
                    some.remove(damage.key)
        return found

    def files_in(self, file_lists: Iterable[str]) -> Iterator[LandedFile]:
        """Yield the files of some landings' file lists, passing over a list that is damaged."""
        for key in file_lists:
            with suppress(Damaged):
                yield from self.store.read(key, decode_file_list)

    def report(self, key: str, fault: str, advice: str) -> None:
        """Record damage that remains."""
        self.result.damaged[key] = f"{fault}. {advice}"

    def mend(self, key: str, fault: str, what: str, rebuild: Callable[[], Rebuilt]) -> bool:
        """Put a rebuilt object in a damaged one's place, and return whether that was done.

        `what` says in a sentence what the object is. What is left of it is kept under `damaged/`.
        """
        try:
            if not self.repairs:
                raise CannotRebuild("Run `rockcore verify --repair`.")
            content, how, is_stand_in = rebuild()
        except CannotRebuild as why:
            self.report(key, fault, f"{what} {why}")
            return False
        except Damaged as other:
            self.report(key, fault, f"{what} It cannot be rebuilt while {other.key} {other.fault}.")
            return False
        if not self.store.create(key, content):
            remains = self.store.get(key)
            self.store.put(f"damaged/{digest(remains)}/{key}.kept", remains)
            self.store.put(key, content)
        outcomes = self.result.lost if is_stand_in else self.result.repaired
        outcomes[key] = f"{fault.replace('is ', 'was ', 1)}. {what} {how}"
        return True
