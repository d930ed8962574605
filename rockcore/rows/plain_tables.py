"""Stacking the files of a plain table, which may spell, scale and type a column differently."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from rockcore.columns.catalogue import is_id, meaning
from rockcore.columns.matching import matching_names
from rockcore.columns.names import differing_units
from rockcore.columns.quantities import Kind
from rockcore.columns.units import convert
from rockcore.common import schema
from rockcore.common.frames import concat_in_order
from rockcore.rows.cells import as_typed, rename_changed
from rockcore.rows.encoded import file_numbers

# Words that name a thing or a class, such as 12A, BH-3, 2/3, IVb or C.
_CODE = r"\d+ ?[a-z]\d?|[a-z]{1,4}[- ]?\d+[a-z]?|\d\d?[-/]\d\d?|[ivx]{1,4}[a-f]?|[a-f]"
_HIGHEST_CLASS = 10
_FEW_WORDS = 0.25  # as a share of the count of numbers


class Stacked(NamedTuple):
    """The records of all the files of a plain table.

    Attributes
    ----------
    records
        With one name, unit and type for each column.
    words
        By column of numbers, the records that have a word there, which is a gap in `records`.
    """

    records: pd.DataFrame
    words: dict[str, pd.DataFrame]


def stack_plain(frames: Sequence[pd.DataFrame]) -> Stacked:
    """Stack files' records. Later files take the first one's spelling and unit of a column.

    A revision stands where the first file of its name did.
    """
    if not frames:
        return Stacked(pd.DataFrame(), {})
    columns: dict[str, None] = {}
    aligned = []
    for frame in sorted(frames, key=_earliest_turn):
        renamed = under_column_names(frame, list(columns))
        columns |= dict.fromkeys(schema.own_columns(renamed))
        aligned.append(renamed.dropna(axis=1, how="all"))  # an empty column has no say in the type
    records = concat_in_order(aligned)
    if not (turns := _first_turns(records)).is_monotonic_increasing:
        records = records.iloc[turns.argsort(kind="stable")].reset_index(drop=True)
    records = records.reindex(columns=[*columns, *records.columns.difference(list(columns))])
    is_format_1 = not any(schema.CHANGED in frame for frame in frames)
    typed, words = {}, {}
    for name in (name for name in columns if records[name].dtype == object):
        numbers = pd.to_numeric(records[name], errors="coerce").astype(float)
        is_word, filled = numbers.isna() & records[name].notna(), records[name].dropna()
        came_as_numbers = isinstance(filled.iloc[0], int | float)
        if (came_as_numbers and stays_numbers(name, numbers, records[name][is_word])) or (
            _holds_numbers(name, is_format_1) and numbers.count() > len(filled) / 2
        ):
            typed[name], words[name] = numbers, records[is_word]
        else:
            typed[name] = as_typed(records[name])
    return Stacked(records.assign(**typed), words)


def _earliest_turn(records: pd.DataFrame) -> int:
    """Return the turn at which the first of some records came; -1 for all of format 1."""
    return max(records[schema.SINCE].min(), -1) if schema.SINCE in records else 0


def _first_turns(records: pd.DataFrame) -> pd.Series:
    """Return for each record the turn at which its file first came; 0 if all are in turn."""
    if schema.SINCE not in records or records[schema.SINCE].is_monotonic_increasing:
        return pd.Series(0, records.index)
    return records[schema.SINCE].groupby(file_numbers(records)).transform("min").clip(lower=-1)


def stays_numbers(name: str, numbers: pd.Series, words: pd.Series) -> bool:
    """Return whether a column of `numbers` stays one when a later file has `words` in it.

    If so, the words are gaps. If the numbers were names all along, the column becomes text: ids
    such as 12 and 12A, or a few classes such as 2 and `III` or `fresh`.
    """
    if _holds_numbers(name, is_format_1=False):
        return True
    if meaning(name).kind in (Kind.ID, Kind.CLASS, Kind.REMARK):
        return False
    values, texts = numbers.dropna(), words.astype("str")
    if (values % 1 != 0).any():
        return True
    if texts.str.fullmatch(_CODE, case=False).any():
        return False
    return bool(values.max() > _HIGHEST_CLASS or len(texts) < _FEW_WORDS * len(values))


def _holds_numbers(name: str, is_format_1: bool) -> bool:
    """Return whether a column's name shows it to be of numbers, so that words in it are gaps.

    Format 1 took that to hold for every column but the ids.
    """
    found = meaning(name)
    is_measurement = found.kind in (Kind.MEASUREMENT, Kind.POSITION)
    return not is_id(name) if is_format_1 else is_measurement and bool(found.unit or found.quantity)


def renamed_columns(column_names: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Return the table's column for each of a file's names that is another spelling of one."""
    if list(column_names) == list(columns):
        return {}
    return {
        column_name: name
        for name, column_name in matching_names(column_names, columns).items()
        if column_name != name
    }


def under_column_names(frame: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Return a file's records under a table's column names and in its units. Other columns stay."""
    if not (names := renamed_columns(schema.own_columns(frame), columns)):
        return frame
    changes = {
        column_name: converted(frame[column_name], *units)
        for column_name, name in names.items()
        if (units := differing_units(column_name, name))
    }
    if schema.CHANGED in frame:
        changes[schema.CHANGED] = rename_changed(frame[schema.CHANGED], names)
    return frame.assign(**changes).rename(columns=names)


def converted(column: pd.Series, from_unit: str, to_unit: str) -> pd.Series:
    """Return a column in another unit. Words in it stay as they are."""
    numbers = convert(pd.to_numeric(column, errors="coerce").astype(float), from_unit, to_unit)
    is_word = numbers.isna() & column.notna()
    return numbers.astype(object).mask(is_word, column) if is_word.any() else numbers
