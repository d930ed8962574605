"""A table's current rows, from the parts that the catalog lists."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import unknown
from rockcore.common.schema import WHERE_FROM, own_columns
from rockcore.drilling.joined import Joined
from rockcore.drilling.records import is_listed
from rockcore.read.stacking import stack
from rockcore.read.tabular.dataframe import typed_alike
from rockcore.rows import merge
from rockcore.rows.plain_tables import Stacked, stack_plain
from rockcore.store.catalog import EVERYTHING, Catalog, Part, Scope
from rockcore.store.parts import read_by_layout, read_logs, read_table
from rockcore.tables.built_in import TABLES, BuiltIn
from rockcore.tables.conventions import date_orders
from rockcore.tables.format1 import format_1_of

PREDICTED_CLASS = "predicted_class"  # as it is stored; it is read as part of `predicted`
BOUNDS_COLUMNS = "^(lower|upper|probability|plausible|cautious|p_.*)$"
FORECAST = ["study", "version", "time", "table", "target"]


class StoredRecords:
    """Reads the records within a scope, each with the row that it is of.

    Parameters
    ----------
    catalog, scope
        The store at one moment, and the files to take from it.
    withdrawn
        Whether to take those of withdrawn campaigns too.
    """

    def __init__(
        self, catalog: Catalog, scope: Scope = EVERYTHING, withdrawn: bool = False
    ) -> None:
        self.catalog, self.scope, self.withdrawn = catalog, scope, withdrawn

    def built_in(self, kind: str) -> pd.DataFrame:
        """Return the records of one of `schema.RECORDS`, or the rejected lines."""
        frames = self._frames(kind)
        return stack(frames, kind) if frames else pd.DataFrame()

    def plain(self, table: str) -> Stacked:
        """Return the records of a plain table, under the column names of its first file."""
        return stack_plain(self._frames(table))

    def read(self, parts: list[Part]) -> list[pd.DataFrame]:
        """Return the records of some parts as they were stored, in a frame for each layout."""
        return read_by_layout(self.catalog, parts, self.scope)

    def _frames(self, table: str) -> list[pd.DataFrame]:
        parts, frames = self.catalog.parts(table, self.scope, self.withdrawn), list[pd.DataFrame]()
        for is_of_format_1, alike in groupby(parts, attrgetter("is_of_format_1")):
            found = self.read(list(alike))
            if start := max((frame.index[-1] + 1 for frame in frames if len(frame)), default=0):
                found = [frame.set_axis(frame.index + start) for frame in found]
            if is_of_format_1 and table not in ("samples", schema.REJECTED):
                found = [format_1_of(self.catalog).with_rows(table, frame) for frame in found]
            frames += found
        return typed_alike(frames, lambda: date_orders(self.catalog, table))


class CachedRecords(StoredRecords):
    """A store's records, withdrawn ones too, kept once read for the steps of one landing."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog, withdrawn=True)
        self._read: dict[tuple[str, ...], list[pd.DataFrame]] = {}

    def read(self, parts: list[Part]) -> list[pd.DataFrame]:
        """Return the records of some parts, which are read only the first time."""
        if (keys := tuple(part.key for part in parts)) not in self._read:
            self._read[keys] = super().read(parts)
        return self._read[keys]


@dataclass
class KeptJoin:
    """The logs as a check joined them to their records, so that its run need not join them again.

    The join is of the files in `scope`, when the catalog had `length` events. It is large, so
    `joined` becomes None once the run has taken it. It is None too if the check made no join.
    """

    length: int
    scope: Scope
    joined: Joined | None


class Tables:
    """The tables within a scope. Each kind of record is fetched once, however many need it.

    Parameters
    ----------
    catalog, scope
        The store at one moment, and the files to take from it.
    """

    def __init__(self, catalog: Catalog, scope: Scope = EVERYTHING) -> None:
        self.catalog, self.scope = catalog, scope
        self._stored = StoredRecords(catalog, scope)
        self.built_in = BuiltIn(self._stored.built_in)

    def records(self, kind: str) -> pd.DataFrame:
        """Return the raw records of a kind."""
        return self.built_in.records(kind)

    def samples_of(self, log_ids: pd.Series) -> pd.DataFrame:
        """Return the samples of some logs, without reading the others."""
        frames = read_logs(self.catalog, self.scope, log_ids.unique().tolist())
        return stack(frames, "samples") if frames else pd.DataFrame()

    def with_records(self, **given: pd.DataFrame) -> "Tables":
        """Return the tables with other records in place of those of some kinds."""
        tables = Tables(self.catalog, self.scope)
        tables.built_in = BuiltIn(lambda kind: given[kind] if kind in given else self.records(kind))
        return tables

    def read(self, name: str, window: int = 5) -> pd.DataFrame:
        """Return a table. `window` is the samples in each of DDF's windows."""
        name = self.catalog.table_named(name)
        if name in TABLES:
            return self.built_in.read(name, window)
        if name == schema.REJECTED:
            return self.records(name).reindex(columns=[*WHERE_FROM, "reason", "text"])
        if name == schema.REPLACED:
            return merge.listing(list(self._replaced()))
        if name == schema.PREDICTIONS:
            forecasts = read_table(self.catalog, self.catalog.parts(name, self.scope), self.scope)
            if forecasts.empty:
                return pd.DataFrame(columns=FORECAST)
            return self._with_measured(forecasts)
        if (records := self._stored.plain(name).records).empty:
            raise unknown("table", name, [*self.catalog.plain_tables(self.scope), *schema.BUILT_IN])
        rows = merge.merge(records, built_in=False).rename(columns={schema.ROW: schema.ROW_ID})
        return rows[[*own_columns(rows), *schema.PROVENANCE]]

    def keep_join(self) -> KeptJoin:
        """Return the join of the logs for later use, without making one."""
        return KeptJoin(self.catalog.length, self.scope, vars(self.built_in).get("joined"))

    def take_join(self, kept: KeptJoin) -> None:
        """Take a kept join over, or drop it if it is not of these very records."""
        if kept.joined and (kept.length, kept.scope) == (self.catalog.length, self.scope):
            self.built_in.joined = kept.joined
        kept.joined = None

    def _replaced(self) -> Iterator[pd.DataFrame]:
        """Yield all that was read and does not count: revised, overruled or withdrawn."""
        catalog = self.catalog
        yield read_table(catalog, catalog.parts(schema.REPLACED, withdrawn=True))
        kinds = {kind: self.records(kind) for kind in schema.BUT_SAMPLES}
        if placed := {kind: kinds[kind] for kind in ("holes", "rounds") if len(kinds[kind])}:
            joined = Joined(placed)  # which may take two records of one round for one row
            kinds |= {kind: joined.raw[kind] for kind in placed}
        for kind, records in kinds.items():
            yield merge.overruled(kind, records[is_listed(records)] if kind == "holes" else records)
        for table in catalog.plain_tables():
            records, words = self._stored.plain(table)
            yield merge.overruled(table, records)
            for column, with_words in words.items():
                yield merge.entries(table, "not a number", with_words, column=column)
        for part in catalog.parts(withdrawn=True):
            is_of_records = part.columns or (
                part.table in schema.RECORDS and part.table != "samples"
            )
            if is_of_records and catalog.campaigns[part.campaign].withdrawn:
                yield merge.entries(part.table, "withdrawn", read_table(catalog, [part]))

    def _with_measured(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        """Beside each forecast, what has been measured since."""
        measured = pd.Series(float("nan"), forecasts.index, object)
        for (table, target), of_study in forecasts.groupby(["table", "target"]):
            if target in (rows := self.read(table)):
                measured[of_study.index] = of_study[schema.ROW_ID].map(
                    rows.groupby(schema.ROW_ID)[target].first()
                )
        forecasts = with_one_predicted(forecasts).assign(measured=measured).infer_objects()
        of_bounds = forecasts.filter(regex=BOUNDS_COLUMNS)
        last = ["predicted", *of_bounds, "measured", "in_domain", "note"]
        last += [schema.CAMPAIGN, schema.ROW_ID]
        return forecasts[[*forecasts.columns.drop(last), *last]]


def with_one_predicted(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Return stored forecasts with both numbers and classes under `predicted`."""
    if PREDICTED_CLASS not in forecasts:
        return forecasts
    classes = forecasts[PREDICTED_CLASS].astype(object)
    predicted = classes.fillna(forecasts.get("predicted", classes))
    return forecasts.drop(columns=PREDICTED_CLASS).assign(predicted=predicted)
