"""The built-in tables, made from raw records whenever they are read."""

from collections.abc import Callable
from functools import cached_property

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import unknown
from rockcore.drilling.interpretation import Interpreter
from rockcore.drilling.joined import Joined
from rockcore.drilling.tables import arranged, make_table
from rockcore.ground.tables import Ground

TABLES = (*schema.RECORDS, *schema.DERIVED)


class BuiltIn:
    """The tables of some records, which are fetched and joined once however many are read.

    `load` gives all raw records of a kind in the order they landed, with samples flagged.
    """

    def __init__(self, load: Callable[[str], pd.DataFrame]) -> None:
        self._load, self._loaded = load, dict[str, pd.DataFrame]()

    def records(self, kind: str) -> pd.DataFrame:
        """Return the raw records of a kind."""
        if kind not in self._loaded:
            self._loaded[kind] = self._load(kind)
        return self._loaded[kind]

    @cached_property
    def joined(self) -> Joined:
        """The logs, joined to the records of holes, rounds and cores."""
        raw = {kind: self.records(kind) for kind in schema.DRILLING}
        del self._loaded["samples"]  # they are large, and the join keeps what it needs of them
        return Joined(raw)

    @cached_property
    def ground(self) -> Ground:
        """The tables of a ground investigation."""
        return Ground(self.records)

    @cached_property
    def interpreter(self) -> Interpreter:
        """The logs' indices and zones."""
        return Interpreter(self.joined)

    def read(self, name: str, window: int = 5) -> pd.DataFrame:
        """Make the table called `name`. `window` is the samples in each of DDF's windows."""
        if name not in TABLES:
            raise unknown("table", name, TABLES)
        if name == "indices":
            return self.joined.with_numbers(self.interpreter.indices_table())
        if name == "zones":
            return self.joined.with_numbers(self.interpreter.zones_table())
        if name in schema.GROUND:
            return arranged(name, getattr(self.ground, name))
        joined = self._joined_for(name)
        table = joined.with_numbers(make_table(name, joined, window))
        return arranged(name, self.ground.join_cores(table) if name == "cores" else table)

    def _joined_for(self, table: str) -> Joined:
        """Return the joins that a table needs. Samples are most of a store, and may be spared."""
        if table == "holes":
            return Joined({kind: self.records(kind) for kind in ("holes", "rounds")})
        return Joined({}) if table == "cores" and self.records(table).empty else self.joined
