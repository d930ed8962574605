"""Making and describing frames of columns."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rockcore.common.arrays import Ints, Mask
from rockcore.common.formatting import figure, listed

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_LOOSE_COLUMNS = 80
# Names the index of frames that share out a table's records: where each is among them all.
PLACE = "place"


def as_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Return columns as a frame. Only a wide one is copied, or pandas would warn of its pieces."""
    return pd.DataFrame(columns, copy=len(columns) > _MOST_LOOSE_COLUMNS)


def concat_in_order(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return frames as one: in the order of their `PLACE` if they have one, or else end to end."""
    rows = pd.concat(frames)
    return (rows.sort_index() if rows.index.name == PLACE else rows).reset_index(drop=True)


def cut_into_runs(frames: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Return frames that have a `PLACE` as runs of neighbouring records, in order."""
    runs = []
    for frame in frames:
        starts = [0, *np.flatnonzero(np.diff(frame.index) != 1) + 1]
        runs += [frame.iloc[start:stop] for start, stop in pairwise([*starts, len(frame)])]
    return sorted((run for run in runs if len(run)), key=lambda run: run.index[0])


def codes_of(columns: Iterable[Any]) -> Ints:
    """Number the rows of some columns from 0, as they first come. Equal rows have one number."""
    codes: Any = 0
    for column in columns:
        own, values = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own)[0]
    return codes


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds numbers or dates, whatever its dtype."""
    kinds = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
    return column.dtype.kind == "M" or pd.api.types.infer_dtype(column) in kinds


def numbers(frame: pd.DataFrame, column: str) -> pd.Series:
    """Return a column as floats, or all gaps if the frame lacks it."""
    if column not in frame:
        return pd.Series(float("nan"), index=frame.index, name=column)
    return pd.to_numeric(frame[column], errors="coerce").astype(float)


def texts(frame: pd.DataFrame, column: str) -> pd.Series:
    """Return a column as text, with "" for a gap or if the frame lacks it."""
    if column not in frame:
        return pd.Series("", index=frame.index, name=column, dtype="str")
    return frame[column].astype("str").fillna("")


def times(frame: pd.DataFrame, column: str) -> pd.Series:
    """Return a column as times without a zone, or all gaps if the frame lacks it."""
    values = frame[column] if column in frame else pd.Series(pd.NaT, index=frame.index)
    return pd.to_datetime(values, errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("us")


def describe_columns(rows: pd.DataFrame) -> list[dict[str, str]]:
    """Return each column's name and kind, its count of filled cells, and its values in brief."""
    described = []
    for name, column in rows.items():
        kind = {"f": "number", "i": "number", "M": "date"}.get(column.dtype.kind, "text")
        filled = column.dropna() if kind != "text" else column[column.fillna("") != ""]
        if filled.empty:
            values = ""
        elif kind == "number":
            low, high = (figure(end) for end in (filled.min(), filled.max()))
            values = f"{low} to {high}, mean {figure(filled.mean(), 5)}"
        elif kind == "date":
            values = f"{filled.min()} to {filled.max()}"
        else:
            values = listed((" ".join(str(value).split())[:40] for value in filled.unique()), 4)
        described.append(
            {"column": str(name), "kind": kind, "filled": f"{len(filled):,}", "values": values}
        )
    return described


def from_arrow(table: "pa.Table", ignore_metadata: bool = False) -> pd.DataFrame:
    """Return a table as a frame, without holding it twice. The table cannot be used again."""
    is_narrow = table.num_columns <= _MOST_LOOSE_COLUMNS
    return table.to_pandas(
        self_destruct=True, split_blocks=is_narrow, ignore_metadata=ignore_metadata
    )


def starts_of_runs(frame: pd.DataFrame) -> Mask:
    """Return which rows differ from the one before. A gap is like another gap."""
    is_first = np.arange(len(frame)) == 0
    for _, column in frame.items():
        is_first |= np.diff(column.factorize()[0], prepend=0) != 0
    return is_first
