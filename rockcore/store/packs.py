"""Many small objects as one, so that reading them all costs about as much as reading a few.

A pack holds the decoded content of some objects under their keys. Those keys are hashes of the
content, so no pack is ever out of date: at worst it lacks an object, which is then fetched. Each
pack has one place under `CACHE`, where any writer may put a fuller one. None is ever needed.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from rockcore.common.errors import Damaged
from rockcore.store.catalog import Catalog
from rockcore.store.checksums import BLANK, sealed
from rockcore.store.memory import Memory

CACHE = "cache"
# So few objects are fetched and checked each time. A pack is stored again when it lacks as many.
FEW = 32
_SMALL_BYTES = 64 * 2**10
_MOST_CHUNKS = 16


class Span(NamedTuple):
    """Where an object's rows are in a pack, and the size of the object."""

    start: int
    stop: int
    size_bytes: int


class Fetched(NamedTuple):
    """An object as it was read from the store."""

    key: str
    rows: pa.Table
    size_bytes: int


@dataclass(frozen=True)
class Pack:
    """The rows of some objects, end to end.

    Attributes
    ----------
    spans
        By key, where each object's rows are; or None for one that is too large to be packed.
    unsaved
        How many of the objects the stored pack lacks.
    """

    rows: pa.Table = field(default_factory=lambda: pa.table({}))
    spans: dict[str, Span | None] = field(default_factory=dict)
    unsaved: int = 0

    def plus(self, objects: Sequence[Fetched], too_large: Sequence[str] = ()) -> "Pack":
        """Return a pack that has some more objects, and knows of some that are too large."""
        spans, start = self.spans | dict.fromkeys(too_large), len(self.rows)
        for key, rows, size_bytes in objects:
            spans[key] = Span(start, start := start + len(rows), size_bytes)
        rows = stacked([self.rows, *(found.rows for found in objects)])
        return Pack(rows, spans, self.unsaved + len(objects) + len(too_large))

    def take(self, keys: Iterable[str]) -> pa.Table:
        """Return the rows of those of some objects that it has, in that order."""
        runs = [[0, 0]]
        for span in filter(None, map(self.spans.get, keys)):
            if span.start == runs[-1][1]:
                runs[-1][1] = span.stop
            else:
                runs.append([span.start, span.stop])
        return pa.concat_tables(self.rows.slice(start, stop - start) for start, stop in runs)

    def only(self, keys: Sequence[str]) -> "Pack":
        """Return a pack of no other objects than these, as it is to be stored."""
        spans, start = dict[str, Span | None](), 0
        for key in (key for key in dict.fromkeys(keys) if key in self.spans):
            if span := self.spans[key]:
                span = Span(start, start := start + span.stop - span.start, span.size_bytes)
            spans[key] = span
        return Pack(self.take(spans).combine_chunks(), spans)

    def encode(self) -> bytes:
        """Return it as a checksum and a line of JSON, and then an Arrow stream."""
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_stream(sink, self.rows.schema, options=options) as stream:
            stream.write_table(self.rows)
        return sealed(f"{BLANK}{json.dumps(self.spans)}\n".encode() + sink.getvalue().to_pybytes())

    @classmethod
    def decode(cls, content: bytes) -> "Pack":
        """Return the pack that `encode` wrote."""
        spans, _, stream = content[len(BLANK) :].partition(b"\n")
        found = {key: span and Span(*span) for key, span in json.loads(spans).items()}
        return cls(pa.ipc.open_stream(stream).read_all(), found)


_remembered = Memory[Pack](256 * 2**20, lambda pack: pack.rows.get_total_buffer_size() + 2**20)


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """Return tables end to end. A column that one of them lacks has gaps there."""
    return pa.concat_tables(tables or [pa.table({})], promote_options="default")


@dataclass(frozen=True)
class Packer:
    """Reads objects of one folder through their pack, and keeps that up to date.

    Attributes
    ----------
    name
        The pack's, within `CACHE`.
    fetch
        Reads objects from the store. It may leave out those that are not needed.
    """

    catalog: Catalog
    name: str
    folder: str
    fetch: Callable[[list[str]], list[Fetched]]

    @property
    def key(self) -> str:
        """Where the pack is stored."""
        return f"{CACHE}/{self.name}.pack"

    def read(self, keys: list[str]) -> Pack:
        """Return a pack that has these objects, whatever their size. Nothing is written."""
        if len(keys) <= FEW:
            return Pack().plus(self.fetch(keys))
        pack, unwritten = self._latest(), self.catalog.unwritten
        lacking = [key for key in keys if not pack.spans.get(key) or key in unwritten]
        if not (fetched := self.fetch(lacking)):
            return pack
        pack = self._remember(pack, [found for found in fetched if found.key not in unwritten])
        rest = [
            found for found in fetched if not pack.spans.get(found.key) or found.key in unwritten
        ]
        return pack.plus(rest) if rest else pack

    def save(self, keys: list[str]) -> None:
        """Store a pack of these objects and no others, if the stored one lacks more than a few."""
        if len(keys) <= FEW:
            return
        with suppress(OSError, Damaged):  # it is only a cache, and readers name any damage
            pack = self._latest()
            lacking = [key for key in keys if key not in pack.spans]
            if pack.unsaved + len(lacking) >= FEW:
                for start in range(0, len(lacking), FEW):  # large ones need not all be in memory
                    pack = self._remember(pack, self.fetch(lacking[start : start + FEW]))
                pack = pack.only(keys)
                _remembered.keep((self.catalog.store.url, self.name), pack)
                self.catalog.store.put_many({self.key: pack.encode()}, flush=False)

    def _remember(self, pack: Pack, fetched: list[Fetched]) -> Pack:
        """Return a pack with the small ones among some objects, and keep it in memory."""
        new = [found for found in fetched if found.key not in pack.spans]
        small = [found for found in new if found.size_bytes <= _SMALL_BYTES]
        pack = pack.plus(small, [found.key for found in new if found.size_bytes > _SMALL_BYTES])
        if pack.rows.columns and pack.rows[0].num_chunks > _MOST_CHUNKS:
            pack = Pack(pack.rows.combine_chunks(), pack.spans, pack.unsaved)
        _remembered.keep((self.catalog.store.url, self.name), pack)
        return pack

    def _latest(self) -> Pack:
        """Return the pack that this process remembers, or else the stored one."""
        store = self.catalog.store
        if pack := _remembered.recall((store.url, self.name)):
            return pack
        try:
            pack = store.read(self.key, Pack.decode)
        except Damaged:  # or never written
            return Pack()
        # A pack must not hide that an object is lost or cut short, so those are fetched and named.
        listed = store.entries(self.folder).items()
        sizes = {f"{self.folder}/{name}": stamp[0] for name, stamp in listed if stamp}
        spans = {
            key: span
            for key, span in pack.spans.items()
            if not span or span.size_bytes == sizes.get(key)
        }
        _remembered.keep((store.url, self.name), pack := Pack(pack.rows, spans))
        return pack
