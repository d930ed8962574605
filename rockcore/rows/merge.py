"""A table's rows from its records, and a list of the values that no longer count."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Ints
from rockcore.rows.cells import asserted_at, cell_columns, cell_texts, encode, id_role

# The columns of the table `replaced`. The last three say where the value that now counts is from.
REPLACED_COLUMNS = (
    "table", "ids", "reason", "column", "value", "new_value", "campaign", "file", "line",
    "by_campaign", "by_file", "by_line",
)  # fmt: skip


def merge(records: pd.DataFrame, built_in: bool = True) -> pd.DataFrame:
    """Return a row for each `schema.ROW`, with the cells that were asserted last.

    Rows are in the order of their first records, and have the file and line of the last record to
    add or change a cell. `schema.SINCE` becomes the turn at which the row first came.

    Parameters
    ----------
    records
        With their rows, in the order they landed.
    built_in
        Whether they are of a built-in table. There a record of format 1 gives its row the file and
        line even if it only repeats another.
    """
    records = records.reset_index(drop=True)
    is_first = ~records.duplicated(schema.ROW)
    rows = records[is_first].drop(columns=schema.CHANGED, errors="ignore")
    if is_first.all():
        return rows
    shared = _Shared(records)
    at = shared.records.index[is_first[shared.records.index]]
    sources = dict.fromkeys(schema.WHERE_FROM, shared.source(built_in))
    sources[schema.SINCE] = shared.best(-shared.records[schema.SINCE].to_numpy(np.int64))
    for name, columns in shared.cells.items():
        # A hole keeps the spelling that it came with, like its other rows.
        source = shared.giver[name] if id_role(name) in schema.HOLE_KEY else shared.winner[name]
        sources |= dict.fromkeys(columns, source)
    taken = {}
    for name, source in sources.items():
        places = pd.Series(rows.index, rows.index)
        places[at] = shared.records.index[source]
        taken[name] = records[name].array.take(places.to_numpy())
    return rows.assign(**taken).reset_index(drop=True)


class _Shared:
    """The records of the rows that have several, and which of them gives each cell.

    Attributes
    ----------
    row
        The number of each record's row, from 0.
    winner, giver
        By column, a record for each row: the one that asserted the cell last, and so is believed;
        and the first that gave that same value.
    """

    def __init__(self, records: pd.DataFrame) -> None:
        self.records = records[records.duplicated(schema.ROW, keep=False)]
        self.row = pd.factorize(self.records[schema.ROW])[0]
        self.cells = cell_columns(records.columns)
        self.values = {name: encode(self.records, name) for name in self.cells}
        self.winner: dict[str, Ints] = {}
        self.giver: dict[str, Ints] = {}
        turns = asserted_at(self.records, list(self.cells)).astype(np.int64)
        # The turn at which each record last added or changed a cell of its row.
        self._news = np.full(len(self.row), np.iinfo(np.int32).min, np.int64)
        for (name, values), turn in zip(self.values.items(), turns.T, strict=True):
            never = np.iinfo(np.int32).min
            winner = self.best(np.where(np.isnan(values), never, turn))
            is_right = values == values[winner][self.row]
            giver = self.best(np.where(is_right, -turn, never), last=False)
            self.winner[name], self.giver[name] = winner, giver
            gives = giver[is_right[giver]]
            self._news[gives] = np.maximum(self._news[gives], turn[gives])

    def best(self, scores: Ints, last: bool = True) -> Ints:
        """Return each row's record with the highest score; of equal ones, the last or the first."""
        places = np.arange(len(scores))
        order = np.lexsort((places if last else -places, scores, self.row))
        return order[np.cumsum(np.bincount(self.row)) - 1]

    def source(self, built_in: bool) -> Ints:
        """Return the record that gives each row its file and line."""
        since = self.records[schema.SINCE].to_numpy(np.int64)
        is_format_1 = (since < 0) & built_in
        return self.best(np.where(is_format_1, np.maximum(since, self._news), self._news))


def overruled(table: str, records: pd.DataFrame) -> pd.DataFrame:
    """List the values that another record overrules, and the records that only repeat another."""
    records = records.reset_index(drop=True)
    if records.empty or records[schema.ROW].is_unique:
        return listing([])
    shared = _Shared(records)
    sharing, is_listed = shared.records, np.zeros(len(shared.row), np.bool_)
    found = []
    for name, values in shared.values.items():
        winner = shared.winner[name][shared.row]
        is_listed |= (loses := np.abs(values - values[winner]) > 0)
        found.append(entries(table, "updated", sharing[loses], sharing.iloc[winner[loses]], name))
    source = shared.source(table in schema.BUILT_IN)[shared.row]
    merged = ~is_listed & (source != np.arange(len(source)))
    found.append(entries(table, "counted once", sharing[merged], sharing.iloc[source[merged]]))
    return listing(found)


def revised(table: str, before: pd.DataFrame, after: pd.DataFrame | None) -> Iterator[pd.DataFrame]:
    """List the records of a file that its revision drops, and the values that it changes."""
    if after is None or before.empty:
        yield entries(table, "dropped", before)
        return
    after = after.drop_duplicates(schema.ROW, keep="last")
    found = pd.Index(after[schema.ROW]).get_indexer(before[schema.ROW])
    yield entries(table, "dropped", before[found < 0])
    before, after = before[found >= 0], after.iloc[found[found >= 0]]
    for name, columns in cell_columns(before.columns).items():
        # Most cells are as they were to the letter, and need not be encoded.
        old, new = (
            side.reindex(columns=columns).reset_index(drop=True) for side in (before, after)
        )
        rows = (old.notna() & (old != new)).any(axis=1).to_numpy()
        if rows.any():
            old, new = before[rows], after[rows]
            values = encode(old, name)
            changes = ~np.isnan(values) & (values != encode(new, name))
            yield entries(table, "revised", old[changes], new[changes], name)


def entries(
    table: str, reason: str, records: pd.DataFrame, by: pd.DataFrame | None = None, column: str = ""
) -> pd.DataFrame:
    """Return rows of the table `replaced`.

    Parameters
    ----------
    table, reason
        Where the records are, and why they no longer count.
    records, by
        The records, and row for row those that count in their place.
    column
        The cell that is replaced. By default the whole record is listed.
    """
    if records.empty:
        return pd.DataFrame()
    records, cells = records.reset_index(drop=True), list(cell_columns(records.columns))
    listed = {
        "table": table,
        "ids": _described(records, [name for name in cells if id_role(name)]),
        "reason": reason,
        "column": column,
        "value": cell_texts(records, column) if column else _described(records, cells),
        **{name[1:]: records[name] for name in schema.WHERE_FROM},
    }
    if by is not None:
        by = by.reset_index(drop=True)
        listed["new_value"] = cell_texts(by, column)
        listed |= {f"by{name}": by[name] for name in schema.WHERE_FROM if name in by}
    return pd.DataFrame(listed)


def listing(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Return entries as one table, with all its columns in their types."""
    listed = pd.concat([pd.DataFrame(), *parts], ignore_index=True).reindex(
        columns=REPLACED_COLUMNS
    )
    return listed.astype({name: "Int64" if "line" in name else "str" for name in listed})


def _described(records: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Return each record's filled cells as `hole=BH-1; depth_m=2`."""
    described = pd.Series("", records.index, dtype="str")
    for name in columns:
        texts = cell_texts(records, name)
        described += (f"{name}=" + texts + "; ").where(texts != "", "")
    return described.str.removesuffix("; ")
