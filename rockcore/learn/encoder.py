"""From input values, with their gaps, skew and text, to the scaled matrix that families see."""

from dataclasses import dataclass

import numpy as np

from rockcore.arrays import Floats, Ints
from rockcore.learn.imputation import GapFiller
from rockcore.models.scaling import Scaler, ScalerName
from rockcore.packing import stored

_MOST_LEVELS = 16
_LEAST_ROWS_A_LEVEL = 2
_LEAST_GAP_SHARE = 0.05
_LEAST_SKEW = 0.8
_MOST_ROWS_FOR_SKEW = 10_000
_KNEES = np.array([0.1, 0.3, 1.0, 3.0])  # as multiples of a column's typical value
_FARTHEST = 1e3  # spreads from the mean; keeps absurd inputs from overflowing a model


@stored
@dataclass(frozen=True)
class Encoder:
    """Works on `Inputs.read`'s matrix.

    Attributes
    ----------
    measured
        Columns of numbers that vary in the training rows.
    knees
        For each of those, 0, or where asinh(x / knee) turns from linear to logarithmic. Rock laws
        are often power laws, which that makes nearly linear, and it is defined at zero.
    gappy
        Columns where the fact of a gap is an input too.
    level_columns, level_numbers
        The text values that get an input of their own.
    """

    measured: Ints
    knees: Floats
    standardiser: Scaler
    filler: GapFiller
    scaler: Scaler
    gappy: Ints
    level_columns: Ints
    level_numbers: Floats

    @classmethod
    def fit(
        cls,
        values: Floats,
        is_text: list[bool],
        scaler: ScalerName = "zscore",
        straighten: bool = True,
    ) -> "Encoder":
        varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
        measured = np.flatnonzero(varies & ~np.array(is_text, np.bool_))
        knees = np.array([_choose_knee(values[:, column]) * straighten for column in measured])
        numbers = _straighten(values[:, measured], knees)
        standardiser = Scaler(np.nanmean(numbers, axis=0), np.nanstd(numbers, axis=0))
        z = standardiser.apply(numbers)
        filler = GapFiller.fit(z)

        gap_share = np.isnan(z).mean(axis=0)
        # Columns that are always missing together need one input between them.
        patterns = {
            np.isnan(values[:, column]).tobytes(): column
            for column in measured[gap_share >= _LEAST_GAP_SHARE]
        }
        levels = [
            (column, number)
            for column in np.flatnonzero(is_text)
            for number in range(_MOST_LEVELS)
            if _LEAST_ROWS_A_LEVEL <= (values[:, column] == number).sum() < len(values)
        ]
        # Z-scores stay as they are: rescaling the filled columns would stretch the sparse ones.
        same = Scaler(np.zeros(len(measured)), np.ones(len(measured)))
        return cls(
            measured,
            knees,
            standardiser,
            filler,
            same if scaler == "zscore" else Scaler.fit(filler.fill(z), scaler),
            np.array(list(patterns.values()), np.int64),
            np.array([column for column, _ in levels], np.int64),
            np.array([number for _, number in levels], np.float64),
        )

    def standardise(self, values: Floats) -> Floats:
        """The measured columns as z-scores, with their gaps filled."""
        z = self.standardiser.apply(_straighten(values[:, self.measured], self.knees))
        return self.filler.fill(z.clip(-_FARTHEST, _FARTHEST))

    def encode(self, values: Floats) -> Floats:
        parts = (
            self.scaler.apply(self.standardise(values)),
            np.isnan(values[:, self.gappy]),
            values[:, self.level_columns] == self.level_numbers,
        )
        x = np.concatenate(parts, axis=1)
        return np.ascontiguousarray(x) if x.shape[1] else np.zeros((len(values), 1))


def _straighten(numbers: Floats, knees: Floats) -> Floats:
    bent = knees > 0
    numbers = numbers.copy()
    numbers[:, bent] = np.arcsinh(numbers[:, bent] / knees[bent])
    return numbers


def _choose_knee(column: Floats) -> float:
    """The knee that leaves least skew, for a column that is never negative and has a long tail."""
    column = column[~np.isnan(column)]
    lowest, column = column.min(), column[:: -(-len(column) // _MOST_ROWS_FOR_SKEW)]
    if lowest < 0 or _skews(column[:, None])[0] < _LEAST_SKEW:
        return 0.0
    knees = _KNEES * np.median(column[column > 0])
    return float(knees[np.abs(_skews(np.arcsinh(column[:, None] / knees))).argmin()])


def _skews(columns: Floats) -> Floats:
    z = Scaler.fit(columns).apply(columns)
    return (z * z * z).mean(axis=0)
