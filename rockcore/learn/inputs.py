"""A table's inputs as arrays: numbers, and text as numbered levels."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import column_of
from rockcore.common.arrays import Floats, Ints
from rockcore.common.errors import BadInput
from rockcore.common.frames import is_numeric
from rockcore.common.packing import stored
from rockcore.learn.class_names import class_name

UNSEEN = -1.0
_EPOCH = pd.Timestamp(0, unit="s")


@stored
@dataclass(frozen=True)
class Inputs:
    """The columns a model reads.

    Attributes
    ----------
    levels
        For each text column, the values met in training, the most frequent first. Letter case and
        padding do not tell values apart, and `3.0` is `3`.
    rock_type
        The text column that names the rock, if there is one.
    """

    numeric: list[str]
    levels: dict[str, list[str]]
    rock_type: str = ""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Inputs":
        """Describe every column of a frame of training rows."""
        levels = {
            str(name): _levels(column) for name, column in frame.items() if not is_numeric(column)
        }
        numeric = [name for name in frame.columns if name not in levels]
        return cls(numeric, levels, rock_type_column(frame))

    @property
    def names(self) -> list[str]:
        """The numeric columns, and then the text columns."""
        return [*self.numeric, *self.levels]

    def read(self, frame: pd.DataFrame, spare_columns: int = 0) -> Floats:
        """Return a column for each name, and then any spare ones for the caller to fill.

        A gap is NaN, and text a level's number or `UNSEEN`.
        """
        values = np.empty((len(frame), len(self.names) + spare_columns), order="F")
        for position, name in enumerate(self.numeric):
            values[:, position] = as_numbers(frame[name])
        for position, (name, levels) in enumerate(self.levels.items(), len(self.numeric)):
            codes, distinct = frame[name].factorize()
            # An earlier release may have stored 3.0, or both it and 3. The commoner one stands.
            numbers = {_plain(level): number for number, level in [*enumerate(levels)][::-1]}
            known = [
                numbers.get(text, UNSEEN) if text else np.nan for text in map(_plain, distinct)
            ]
            values[:, position] = np.array([*known, np.nan])[codes]
        return values

    def rock_numbers(self, values: Floats) -> Ints:
        """Return the level of each row's rock type, or -1 where it is missing or new."""
        if not self.rock_type:
            return np.full(len(values), -1)
        return np.nan_to_num(values[:, self.names.index(self.rock_type)], nan=-1).astype(np.int64)


def rock_type_column(frame: pd.DataFrame) -> str:
    """Return the text column that names each row's rock, or else its stratum. Empty if none."""
    text = [str(name) for name, column in frame.items() if not is_numeric(column)]
    return column_of("rock_type", text) or column_of("stratum", text) or ""


def as_numbers(column: pd.Series) -> Floats:
    """Return a column as floats. Dates become days, and gaps and infinities NaN."""
    if column.dtype.kind == "M":
        column = (column.dt.tz_localize(None) - _EPOCH) / pd.Timedelta(days=1)
    try:
        values = column.to_numpy(np.float64, na_value=np.nan)
    except ValueError as error:
        raise BadInput(f"Column {column.name!r} must hold numbers: {error}.") from None
    return np.where(np.isfinite(values), values, np.nan)


def _plain(value: object) -> str:
    return class_name(value).casefold()


def _levels(column: pd.Series) -> list[str]:
    codes, distinct = column.factorize()
    counts: Counter[str] = Counter()
    for value, count in zip(distinct, np.bincount(codes[codes >= 0]).tolist(), strict=True):
        counts[_plain(value)] += count
    return sorted(filter(None, counts), key=lambda level: (-counts[level], level))
