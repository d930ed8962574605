"""Whether a new row is like the rows that a model was trained on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask, row_blocks
from rockcore.common.packing import stored
from rockcore.learn.encoder import LEAST_ROWS_A_LEVEL, Encoder
from rockcore.learn.inputs import UNSEEN, Inputs
from rockcore.models.predictors.kernel import squared_distances

_MOST_ANCHORS = 1_000
_BLOCK_ROWS = 256
_UNIT_SLIP = 30.0  # this far out of range, a wrong unit is likelier than odd rock
_USUAL_GAPS = 0.98  # the share of training rows whose number of gaps counts as usual
_MARGIN = 3.0  # standard errors of a rock type's mean, beyond its range
_PRIOR_ROWS = 3.0  # a rock type's scatter counts against this many rows of the others'


@stored
@dataclass(frozen=True)
class RockRanges:
    """The numeric inputs of each rock type, as rock types × inputs. NaN where none was measured.

    Attributes
    ----------
    rows
        Each rock type's training rows.
    lowest, highest
        The range met in training.
    floor, ceiling
        The range accepted. A few rows span less than their rock does, so it is wider for those.
    """

    rows: Ints
    lowest: Floats
    highest: Floats
    floor: Floats
    ceiling: Floats

    @classmethod
    def fit(cls, numbers: Floats, rocks: Ints, count: int) -> "RockRanges":
        """Summarise `numbers` by `rocks`, which run from 0 to `count` - 1, or are -1 if unknown."""
        # Rock properties scatter in proportion to their size.
        in_logs = np.fmin.reduce(numbers) > 0
        scaled = np.log(numbers, where=in_logs, out=numbers.copy())

        def by_rock(values: Floats, statistic: str) -> Floats:
            summary = pd.DataFrame(values).groupby(rocks).agg(statistic)
            return summary.reindex(range(count)).to_numpy(np.float64, copy=True)

        measured = np.maximum(np.nan_to_num(by_rock(scaled, "count")), 1)
        squares = np.nan_to_num(by_rock(scaled, "var")) * (measured - 1)
        pooled = squares.sum(axis=0) / np.maximum((measured - 1).sum(axis=0), 1)
        variances = (squares + _PRIOR_ROWS * pooled) / (measured - 1 + _PRIOR_ROWS)
        margins = _MARGIN * np.sqrt(variances / measured)
        lowest, highest = by_rock(numbers, "min"), by_rock(numbers, "max")
        factors, steps = np.exp(np.where(in_logs, margins, 0)), np.where(in_logs, 0, margins)
        rows = np.bincount(rocks[rocks >= 0], minlength=count)
        return cls(rows, lowest, highest, lowest / factors - steps, highest * factors + steps)


@stored
@dataclass(frozen=True)
class Domain:
    """The rows that a model's predictions can be trusted for.

    Attributes
    ----------
    lowest, highest
        Each numeric input's range.
    anchors, reach
        Standardised training rows, and the squared distance from them beyond which a row is far.
    most_gaps
        The most inputs that a row may lack: under half, or as many as is usual in training.
    rock_ranges, anchor_rocks
        Where an input is the rock type, the ranges within each type, and each anchor's type.
    """

    lowest: Floats
    highest: Floats
    anchors: Floats
    reach: float
    most_gaps: int | None = None
    rock_ranges: RockRanges | None = None
    anchor_rocks: Ints | None = None

    @classmethod
    def fit(cls, values: Floats, inputs: Inputs, encoder: Encoder, groups: Ints) -> "Domain":
        """Describe training rows, given as `inputs.read` gives them, and the group of each."""
        numbers, rocks = values[:, : len(inputs.numeric)], inputs.rock_numbers(values)
        step = -(-len(values) // _MOST_ANCHORS)
        first_of_each_rock = np.unique(rocks, return_index=True)[1][:_MOST_ANCHORS]
        rows = np.union1d(np.arange(0, len(values), step), first_of_each_rock)
        anchors = encoder.standardise(values[rows])
        reach = _usual_reach(anchors, rocks[rows], groups[rows])
        # No training row is far, though it be no anchor.
        for block in row_blocks(len(values)) if step > 1 else ():
            z = encoder.standardise(values[block])
            squares = _nearest_in_rock(z, rocks[block], anchors, rocks[rows])[1]
            reach = max(reach, 1.001 * squares.max())
        gaps = np.isnan(values[:, : len(inputs.names)]).sum(axis=1)
        usual_gaps = int(np.quantile(gaps, _USUAL_GAPS, method="lower"))
        rock_count = len(inputs.levels.get(inputs.rock_type, []))
        return cls(
            np.fmin.reduce(numbers),
            np.fmax.reduce(numbers),
            anchors,
            float(reach),
            max((len(inputs.names) - 1) // 2, usual_gaps),
            RockRanges.fit(numbers, rocks, rock_count) if rock_count else None,
            rocks[rows] if rock_count else None,
        )

    def judge(self, values: Floats, inputs: Inputs, encoder: Encoder) -> tuple[Mask, np.ndarray]:
        """Return `in_domain` and `note` for the rows of `inputs.read`."""
        gaps = np.isnan(values[:, : len(inputs.names)])
        empty = np.asarray(gaps.all(axis=1))
        in_domain, notes = ~empty, np.full(len(values), "", object)
        for rows, note in self._faults(values, inputs, encoder):
            in_domain[rows] = False
            notes[rows] += "; " + note
        too_few = np.zeros(len(values), np.bool_)
        if self.most_gaps is not None:
            too_few = gaps.sum(axis=1) > self.most_gaps
        far, names = self._far(values, inputs, encoder, in_domain & ~too_few)
        notes[far] += "; far from every training row, most of all in " + names
        notes[too_few] += "; more inputs are missing than is usual in training"
        for column, name in enumerate(inputs.names):
            notes[gaps[:, column]] += f"; {name} is missing"
        notes[empty] = "; every input is missing"
        return in_domain & ~far & ~too_few, np.array([note[2:] for note in notes], object)

    def _faults(
        self, values: Floats, inputs: Inputs, encoder: Encoder
    ) -> Iterator[tuple[Mask | Ints, str]]:
        """Yield the rows with a value unlike any in training, and what to say of them."""
        count = len(inputs.numeric)
        numbers = values[:, :count]
        outside = (numbers < self.lowest) | (numbers > self.highest)
        for column in np.flatnonzero(outside.any(axis=0)).tolist():
            low, high, column_values = self.lowest[column], self.highest[column], numbers[:, column]
            note = f"{inputs.numeric[column]} is outside the training range, {low:g} to {high:g}"
            slipped = (low >= 0) & (
                (column_values > _UNIT_SLIP * high) | (_UNIT_SLIP * column_values < low)
            )
            yield outside[:, column] & ~slipped, note
            yield outside[:, column] & slipped, f"{note}: check its unit"
        for column, name in enumerate(inputs.levels, count):
            yield values[:, column] == UNSEEN, f"{name} has a value not met in training"
        if self.rock_ranges is None:
            return
        ranges, rocks = self.rock_ranges, inputs.rock_numbers(values)
        encoded = len(encoder.indicators_of(inputs.names.index(inputs.rock_type)))
        for rock in np.unique(rocks[rocks >= 0]):
            rows, name = np.flatnonzero(rocks == rock), inputs.levels[inputs.rock_type][rock]
            if ranges.rows[rock] < LEAST_ROWS_A_LEVEL or rock >= max(encoded, 1):
                yield rows, f"{name} is in only {ranges.rows[rock]:,} of the training rows"
                continue
            beyond = (numbers[rows] < ranges.floor[rock]) | (numbers[rows] > ranges.ceiling[rock])
            beyond &= ~outside[rows]
            for column in np.flatnonzero(beyond.any(axis=0)).tolist():
                span = f"{ranges.lowest[rock, column]:g} to {ranges.highest[rock, column]:g}"
                note = f"{inputs.numeric[column]} is outside the training range for {name}, {span}"
                yield rows[beyond[:, column]], note

    def _far(
        self, values: Floats, inputs: Inputs, encoder: Encoder, candidates: Mask
    ) -> tuple[Mask, np.ndarray]:
        """Return which candidates are far from every anchor, and the input that each strays in."""
        z = encoder.standardise(values)
        if self.anchor_rocks is None:
            nearest, squares = _nearest(z, self.anchors)
        else:
            rocks = inputs.rock_numbers(values)
            nearest, squares = _nearest_in_rock(z, rocks, self.anchors, self.anchor_rocks)
        is_input = encoder.measured < len(inputs.numeric)  # and no drilling index
        far = candidates & (squares > self.reach)
        if not far.any():
            return far, np.empty(0, object)
        strays = np.abs(z[far] - self.anchors[nearest[far]])[:, is_input].argmax(axis=1)
        return far, np.array(inputs.names, object)[encoder.measured[is_input][strays]]


def _usual_reach(anchors: Floats, rocks: Ints, groups: Ints) -> float:
    """Return a squared distance well past that from most anchors to their rock in another group."""
    squares = squared_distances(anchors, anchors)
    squares[groups[:, None] == groups] = np.inf
    to_any = squares.min(axis=1)
    squares[(rocks[:, None] >= 0) & (rocks[:, None] != rocks)] = np.inf
    to_own_rock = squares.min(axis=1)
    nearest = np.where(np.isfinite(to_own_rock), to_own_rock, to_any)
    return max(1.5**2 * float(np.quantile(nearest, 0.95, method="lower")), 0.25)


def _nearest_in_rock(
    z: Floats, rocks: Ints, anchors: Floats, anchor_rocks: Ints
) -> tuple[Ints, Floats]:
    """Return `_nearest` among the anchors of each row's rock type, or among all if it has none."""
    nearest, squares = np.empty(len(z), np.int64), np.empty(len(z))
    for rock in np.unique(rocks):
        rows, candidates = rocks == rock, np.flatnonzero(anchor_rocks == rock)
        if rock < 0 or not len(candidates):
            candidates = np.arange(len(anchors))
        among_own, squares[rows] = _nearest(z[rows], anchors[candidates])
        nearest[rows] = candidates[among_own]
    return nearest, squares


def _nearest(z: Floats, anchors: Floats) -> tuple[Ints, Floats]:
    """Return each row's nearest anchor, and the squared distance to it."""
    nearest = np.empty(len(z), np.int64)
    halves = 0.5 * np.einsum("ij,ij->i", anchors, anchors)
    for start in range(0, len(z), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        nearest[rows] = (z[rows] @ anchors.T - halves).argmax(axis=1)
    return nearest, ((z - anchors[nearest]) ** 2).sum(axis=1)
