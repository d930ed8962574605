"""Encoding cells as floats that are equal where the cells say the same, and reading their turns."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rockcore.columns.catalogue import Meaning, meaning
from rockcore.columns.censoring import censoring_of, limit_columns
from rockcore.columns.names import is_limit_column
from rockcore.columns.quantities import Kind
from rockcore.common import schema
from rockcore.common.arrays import Floats, Mask
from rockcore.rows.keys import folded, place_keys

Turns = NDArray[np.int32]

# Texts are hashed into the floats above this, which no measurement reaches.
_TEXT = 2.0**200
_BITS_IGNORED = 12  # of a float's 52, so that a converted unit does not make another number
_ODD = np.uint64(0x9E3779B97F4A7C15)
_THINGS = ("site", "heading", "round", "hole", "specimen", "core", "batch", "source", "group")
_MOST_NUMBERED = 9  # headings that are called 1, 2 and so on
_ID_QUANTITIES = {
    "depth_m": "depth", "top_m": "depth", "direction": "direction", "heading": "heading",
}  # fmt: skip


@lru_cache(maxsize=8192)
def id_role(name: str) -> str:
    """Return what a column tells rows apart by, such as `hole` or `depth`; empty if it is no id."""
    found = meaning(name)
    return found.id_of if found.id_of in _THINGS else _ID_QUANTITIES.get(found.quantity, "")


@lru_cache(maxsize=8192)
def is_measured(name: str) -> bool:
    """Return whether a column may hold measurements: it is of no id, class or remark."""
    return not id_role(name) and meaning(name).kind not in (Kind.ID, Kind.CLASS, Kind.REMARK)


def is_label(name: str, cells: Floats) -> bool:
    """Return whether a column of unknown meaning may name headings: it has texts or digits."""
    if meaning(name) != Meaning():
        return False
    cells = cells[~np.isnan(cells)]
    return bool(is_text(cells).any() or np.isin(cells, range(_MOST_NUMBERED + 1)).all())


def cell_columns(column_names: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each of a file's columns, the stored columns that make up its cells.

    Those are the column itself and, if it has cells such as `<25`, the columns of their limits.
    """
    of_files = schema.own_columns(column_names)
    has_limits = any(map(is_limit_column, of_files))
    cells = {
        name: [name, *(limit_columns(of_files, name) if has_limits else ())]
        for name in of_files
        if not is_limit_column(name)
    }
    claimed = {column for columns in cells.values() for column in columns}
    return cells | {name: [name] for name in of_files if name not in claimed}


def encode(frame: pd.DataFrame, name: str) -> Floats:
    """Return a column as floats, with NaN for its gaps and for a column that the frame lacks.

    `4`, `4.0` and the text "4" are equal, and so are the ids `BH-01` and `bh1`.
    """
    if name not in frame:
        return np.full(len(frame), np.nan)
    column = frame[name]
    if column.dtype.kind == "M":
        stamps = column.dt.tz_localize(None).to_numpy("M8[us]")
        values = np.where(np.isnat(stamps), np.nan, stamps.astype(np.int64))
    elif column.dtype.kind in "fiub":
        values = column.to_numpy(float, na_value=np.nan)
        values = values if id_role(name) in _THINGS else _rounded(values)
    else:
        values = _encode_texts(column, is_id=id_role(name) in _THINGS)
    if np.isnan(values).any() and any(map(is_limit_column, frame.columns)):
        limit, side = censoring_of(frame, name)
        censored = _as_text(
            pd.util.hash_array(_rounded(limit)) + (side > 0).astype(np.uint64) * 4096
        )
        values = np.where(side != 0, censored, values)
    return np.where(np.isnan(values), np.nan, values + 0.0)  # one bit pattern for gaps, one for 0


def hashed(values: Floats, salt: int) -> NDArray[np.uint64]:
    """Return a hash of each encoded cell. With a `salt` for each column, they can be added up."""
    bits = np.ascontiguousarray(values).view(np.uint64) + np.uint64(salt)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * _ODD
    return bits ^ (bits >> np.uint64(29))


def is_text(values: Floats) -> Mask:
    """Return which encoded cells are texts."""
    return values >= _TEXT


def _encode_texts(column: pd.Series, is_id: bool) -> Floats:
    typed = column if column.dtype == "str" else column.astype("str")
    encoded = pa.table({"texts": pa.array(typed.array)})[0].combine_chunks().dictionary_encode()
    texts = (place_keys if is_id else folded)(encoded.dictionary)
    number = r"^\d{1,15}(\.\d*[1-9])?$" if is_id else r"^-?\d{1,15}(\.\d+)?$"
    is_number = np.asarray(pc.match_substring_regex(texts, number))
    distinct = np.asarray(texts, object)
    values = _as_text(pd.util.hash_array(distinct, categorize=False))
    numbers = distinct[is_number].astype(float)
    values[is_number] = numbers if is_id else _rounded(numbers)
    values[distinct == ""] = np.nan
    return np.append(values, np.nan)[np.asarray(encoded.indices.fill_null(-1))]


def _as_text(hashes: np.ndarray) -> Floats:
    """Return hashes of texts as floats that no measurement equals."""
    return _TEXT * (1 + (hashes >> np.uint64(12)) / 2.0**52)


def _rounded(values: Floats) -> Floats:
    mantissa, exponent = np.frexp(values)
    steps = 2.0 ** (53 - _BITS_IGNORED)
    return np.ldexp(np.rint(mantissa * steps) / steps, exponent)


def differ_beyond_rounding(one: Floats, other: Floats) -> Mask:
    """Return where both numbers are known, and neither is the other rounded."""
    halves = 0.5 * 10.0 ** -np.arange(4).reshape(-1, *[1] * one.ndim)
    steps = np.stack([one, other])[:, None] / (2 * halves)
    is_round = (np.abs(steps - np.rint(steps)) < 1e-6).any(axis=0)
    return np.abs(one - other) > np.where(is_round, halves, 0).max(axis=0) + 1e-9


def asserted_at(records: pd.DataFrame, columns: Sequence[str]) -> Turns:
    """Return the turn at which each cell was asserted, as rows × columns. The latest is believed.

    That is the record's `schema.SINCE`, unless its `schema.CHANGED` gives the cell another.
    """
    since = records[schema.SINCE].to_numpy(np.int32)
    turns = np.repeat(since[:, None], len(columns), axis=1)
    if schema.CHANGED in records:
        codes, texts = pd.factorize(records[schema.CHANGED])
        changes = [json.loads(text) for text in texts]
        for at, name in enumerate(columns):
            if any(name in change for change in changes):
                changed_at = np.array([*(change.get(name, np.nan) for change in changes), np.nan])[
                    codes
                ]
                turns[:, at] = np.where(np.isnan(changed_at), since, changed_at)
    return turns


def changed_cells(turns: Turns, since: Turns, columns: Sequence[str]) -> pd.Series:
    """Return each record's `schema.CHANGED`, for storing. This is the reverse of `asserted_at`.

    `turns` is records × `columns`. The cells whose turn is not their record's `since` are written
    as JSON, such as `{"ucs_mpa": 7}`. A record with none gets a gap.
    """
    changed = np.full(len(since), None)
    if (rows := (turns != since[:, None]).any(axis=1)).any():
        kinds, kind = np.unique(np.c_[since, turns][rows], axis=0, return_inverse=True)
        texts = [
            json.dumps(
                {name: at for name, at in zip(columns, cell_turns, strict=True) if at != first}
            )
            for first, *cell_turns in kinds.tolist()
        ]
        changed[rows] = np.array(texts, object)[kind]
    return pd.Series(changed, dtype="str")


def rename_changed(changed: pd.Series, names: dict[str, str]) -> pd.Series:
    """Return a `schema.CHANGED` column for columns that have been renamed."""
    renamed = {
        text: json.dumps({names.get(name, name): at for name, at in json.loads(text).items()})
        for text in changed.dropna().unique()
    }
    return changed.map(renamed).astype("str")


def cell_texts(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return a column as a person would type it, with "" for a gap."""
    if name not in frame:
        return pd.Series("", frame.index, dtype="str")
    texts = as_typed(frame[name]).fillna("")
    if any(map(is_limit_column, frame.columns)):
        limit, side = censoring_of(frame, name)
        signs = pd.Series(np.where(side < 0, "<", ">"), frame.index, dtype="str")
        texts = texts.mask(side != 0, signs + as_typed(pd.Series(limit, frame.index)))
    return texts


def as_typed(column: pd.Series) -> pd.Series:
    """Return a column as text, with whole numbers as `4` and not `4.0`. Gaps stay gaps."""
    return column.astype("str").str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
