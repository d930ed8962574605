"""From input values, with their gaps, skew and text, to the scaled matrix that families see."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask, by_blocks, thinning
from rockcore.common.packing import stored
from rockcore.learn.imputation import GaussianImputer
from rockcore.learn.inputs import UNSEEN
from rockcore.models.predictors.formulas import UNSCALED, Units
from rockcore.models.scaling import Scaler, ScalerName

LEAST_ROWS_A_LEVEL = 3  # a text value with fewer training rows is hardly known
_MOST_LEVELS, _MOST_LEVEL_CELLS = (32, 500), 20_000_000  # of a column; fewer on a long table
_MOST_SINGLE_SHARE = 0.2  # of the rows; with more values met only once, the text is a label
_MOST_IMPUTER_LEVELS = 32
LEAST_GAP_SHARE = 0.05
_LEAST_SKEW = 0.8
_MOST_ROWS_FOR_SKEW, _MOST_ROWS_FOR_IMPUTER = 10_000, 2_000
_KNEES = np.array([0.1, 0.3, 1.0, 3.0])  # as multiples of a column's typical value
_LOGGED_KNEE = 0.01  # of a column's least value
_FARTHEST = 1e3  # spreads from the mean; keeps absurd inputs from overflowing a model


def _no_integers() -> Ints:
    return np.empty(0, np.int64)


@stored
@dataclass(frozen=True)
class Encoder:
    """Turns the matrix of `Inputs.read` into scaled numbers, gap flags and level indicators.

    No part of it has seen the target, so nothing leaks into the inner folds. A rare level borrows
    from the others because the families shrink the effects of indicators toward none.

    Attributes
    ----------
    measured
        Columns of numbers that vary in the training rows.
    knees
        For each of those, 0, or where asinh(x / knee) turns from linear to logarithmic. Rock laws
        are often power laws, which that makes nearly linear, and it is defined at zero.
    standardiser, imputer, scaler
        Applied to the numbers in that order.
    gappy
        Columns where the fact of a gap is an input too.
    level_columns, level_numbers, level_rows
        The text values that get an indicator, commonest first, and their training rows.
    training_rows
        The number of training rows.
    imputed_text
        Text columns that are seldom empty. There, a gap or a new value is imputed, as the likely
        share of each level.
    gap_flags
        For each measured column, the encoded column that flags its gaps, or -1.
    signed
        The measured columns that no gap is filled from. Predictions are to be monotone in them,
        and a filled gap that moved with them could undo that.
    """

    measured: Ints
    knees: Floats
    standardiser: Scaler
    imputer: GaussianImputer
    scaler: Scaler
    gappy: Ints
    level_columns: Ints
    level_numbers: Floats
    level_rows: Ints = field(default_factory=_no_integers)
    training_rows: int = 1
    imputed_text: Ints = field(default_factory=_no_integers)
    gap_flags: Ints = field(default_factory=_no_integers)
    signed: Ints = field(default_factory=_no_integers)

    @classmethod
    def fit(
        cls,
        values: Floats,
        is_text: list[bool],
        scaler: ScalerName = "zscore",
        straighten: bool = True,
        logged: Collection[int] = (),
        unread: Collection[int] = (),
    ) -> "Encoder":
        """Learn the encoding from training rows.

        `values` is rows × inputs, with NaN for a gap and a level's number for text. With
        `straighten`, long-tailed numbers are taken nearly as logarithms. The columns in `logged`
        always are, and those in `unread` are left out.
        """
        text = np.array(is_text, np.bool_)
        varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
        varies[list(unread)] = False
        measured = np.flatnonzero(varies & ~text)
        knees = np.array(
            [_choose_knee(values[:, column]) if straighten else 0.0 for column in measured]
        )
        centres, spreads = np.empty((2, len(measured)))
        for at, column in enumerate(measured):
            known = values[:, column][~np.isnan(values[:, column])]
            if column in logged:
                knees[at] = _LOGGED_KNEE * known.min()
            known = np.arcsinh(known / knees[at]) if knees[at] else known
            centres[at], spreads[at] = known.mean(), known.std()
        often_empty = np.isnan(values).mean(axis=0) >= LEAST_GAP_SHARE
        gappy, gap_flags = _choose_gap_flags(values, measured, often_empty)
        level_columns, level_numbers, level_rows = _choose_levels(values, np.flatnonzero(text))
        draft = cls(
            measured,
            knees,
            Scaler(centres, spreads),
            GaussianImputer(np.empty(0), np.empty((0, 0))),
            # Z-scores stay as they are: rescaling the filled columns would stretch the sparse ones.
            Scaler(np.zeros(len(measured)), np.ones(len(measured))),
            gappy,
            level_columns,
            level_numbers.astype(np.float64),
            level_rows,
            len(values),
            np.flatnonzero(text & ~often_empty),
            gap_flags,
        )
        sample = values[thinning(len(values), _MOST_ROWS_FOR_IMPUTER)]
        encoder = replace(draft, imputer=GaussianImputer.fit(draft._z_scores(sample)))
        if scaler == "zscore":
            return encoder
        return replace(encoder, scaler=Scaler.fit(encoder.standardise(values), scaler))

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return max(len(self.measured) + len(self.gappy) + len(self.level_columns), 1)

    def units(self) -> Units:
        """Return the way back from the encoded numbers to their columns' own units."""
        first, second = self.standardiser, self.scaler
        both = Scaler(first.undo(second.centre), first.spread * second.spread)
        return Units(both, self.knees, _no_integers(), UNSCALED)

    def standardise(self, values: Floats) -> Floats:
        """Return the measured columns as z-scores, with their gaps filled."""
        filled = by_blocks(lambda rows: self._filled(values[rows]), len(values))
        return filled[:, : len(self.measured)]

    def encode(self, values: Floats) -> Floats:
        """Return the finite matrix that families are fitted on and predict from."""
        return by_blocks(lambda rows: self._encoded(values[rows]), len(values))

    def _filled(self, values: Floats) -> Floats:
        z = self._z_scores(values)
        if len(self.signed) and (rows := np.isnan(z).any(axis=1)).any():
            gappy = z[rows]
            hidden = gappy.copy()
            hidden[:, self.signed] = np.nan
            z[rows] = np.where(np.isnan(gappy), self.imputer.fill(hidden), gappy)
        return self.imputer.fill(z)

    def _encoded(self, values: Floats) -> Floats:
        z, count = self._filled(values), len(self.measured)
        indicators = self._indicators(values, slice(None))
        if (unknown := np.isnan(indicators)).any():
            likely = np.tile(self.level_rows / self.training_rows, (len(values), 1))
            likely[:, : z.shape[1] - count] = self._level_scaler.undo(z[:, count:]).clip(0, 1)
            indicators[unknown] = likely[unknown]
        parts = self.scaler.apply(z[:, :count]), np.isnan(values[:, self.gappy]), indicators
        x = np.concatenate(parts, axis=1)
        return np.ascontiguousarray(x) if x.shape[1] else np.zeros((len(values), 1))

    def unknown(self, values: Floats) -> Mask:
        """Return the cells that say little or nothing: gaps, and new or very rare text."""
        unknown = np.isnan(values)
        common = np.flatnonzero(self.level_rows >= LEAST_ROWS_A_LEVEL)
        columns, numbers = self.level_columns[common], self.level_numbers[common]
        for column in np.unique(self.level_columns):
            unknown[:, column] = ~np.isin(values[:, column], numbers[columns == column])
        return unknown

    def indicators_of(self, column: int) -> Ints:
        """Return the encoded columns that stand for the levels of one text column."""
        return len(self.measured) + len(self.gappy) + np.flatnonzero(self.level_columns == column)

    @property
    def _level_scaler(self) -> Scaler:
        """Standardises the indicators that the imputer reads, which are the commonest."""
        shares = self.level_rows[:_MOST_IMPUTER_LEVELS] / self.training_rows
        return Scaler(shares, np.sqrt(shares * (1 - shares)))

    def _z_scores(self, values: Floats) -> Floats:
        """Return what the imputer works on, so that a gap is filled as for its own rock type."""
        z = self.standardiser.apply(_straighten(values[:, self.measured], self.knees))
        scaler = self._level_scaler
        levels = scaler.apply(self._indicators(values, slice(len(scaler.centre))))
        return np.concatenate([z.clip(-_FARTHEST, _FARTHEST), levels], axis=1)

    def _indicators(self, values: Floats, levels: slice) -> Floats:
        """Return 1 where a row has a level, 0 where not, and NaN where that is to be imputed."""
        columns = self.level_columns[levels]
        indicators = (values[:, columns] == self.level_numbers[levels]).astype(np.float64)
        for column in self.imputed_text:
            rows = np.isnan(values[:, column]) | (values[:, column] == UNSEEN)
            indicators[np.ix_(rows, columns == column)] = np.nan
        return indicators


def _choose_gap_flags(values: Floats, measured: Ints, often_empty: Mask) -> tuple[Ints, Ints]:
    """Return `Encoder.gappy` and `gap_flags`. Columns that are empty together share a flag."""
    gappy: list[int] = []
    flag_of_pattern: dict[bytes, int] = {}
    flags = np.full(len(measured), -1)
    for position in np.flatnonzero(often_empty[measured]):
        pattern = np.isnan(values[:, measured[position]]).tobytes()
        if pattern not in flag_of_pattern:
            flag_of_pattern[pattern] = len(measured) + len(gappy)
            gappy.append(measured[position])
        flags[position] = flag_of_pattern[pattern]
    return np.array(gappy, np.int64), flags


def _choose_levels(values: Floats, text_columns: Ints) -> Ints:
    """Return the column, number and row count of each level to encode, commonest first."""
    most = np.clip(_MOST_LEVEL_CELLS // len(values), *_MOST_LEVELS)
    levels = []
    for column in text_columns:
        numbers = values[:, column]
        counts = np.bincount(numbers[numbers >= 0].astype(np.int64))
        least = 2 if (counts == 1).sum() > _MOST_SINGLE_SHARE * len(values) else 1
        levels += [
            (column, number, count)
            for number, count in enumerate(counts[:most])
            if least <= count < len(values)
        ]
    levels.sort(key=lambda level: -level[2])
    return np.array(levels, np.int64).reshape(-1, 3).T


def _straighten(numbers: Floats, knees: Floats) -> Floats:
    bent = knees > 0
    numbers = numbers.copy()
    numbers[:, bent] = np.arcsinh(numbers[:, bent] / knees[bent])
    return numbers


def _choose_knee(column: Floats) -> float:
    """Return the knee that leaves least skew, or 0 unless the column has a long positive tail."""
    column = column[~np.isnan(column)]
    lowest, column = column.min(), column[thinning(len(column), _MOST_ROWS_FOR_SKEW)]
    if lowest < 0 or _skews(column[:, None])[0] < _LEAST_SKEW:
        return 0.0
    knees = _KNEES * np.median(column[column > 0])
    return float(knees[np.abs(_skews(np.arcsinh(column[:, None] / knees))).argmin()])


def _skews(columns: Floats) -> Floats:
    z = Scaler.fit(columns).apply(columns)
    return (z * z * z).mean(axis=0)
