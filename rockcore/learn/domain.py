"""Whether a new row is like the rows that a model was trained on."""

from dataclasses import dataclass

import numpy as np

from rockcore.arrays import Floats, Ints, Mask
from rockcore.learn.encoder import Encoder
from rockcore.learn.inputs import UNSEEN, Inputs
from rockcore.models.predictors.kernel import squared_distances
from rockcore.packing import stored

_MOST_ANCHORS = 1_000
_BLOCK_ROWS = 256
_UNIT_SLIP = 30.0  # this far out of range, a wrong unit is likelier than odd rock


@stored
@dataclass(frozen=True)
class Domain:
    """Attributes
    ----------
    lowest, highest
        Each numeric input's range.
    anchors, reach
        Standardised training rows, and the squared distance from them beyond which a row is far.
    """

    lowest: Floats
    highest: Floats
    anchors: Floats
    reach: float

    @classmethod
    def fit(cls, numbers: Floats, z: Floats, groups: Ints) -> "Domain":
        step = -(-len(z) // _MOST_ANCHORS)
        anchors = z[::step]
        to_other_groups = squared_distances(anchors, anchors)
        to_other_groups[groups[::step, None] == groups[::step]] = np.inf
        reach = max(1.5**2 * np.quantile(to_other_groups.min(axis=1), 0.95, method="lower"), 0.25)
        if step > 1:  # no training row is far, though it be no anchor
            reach = max(reach, 1.001 * _nearest(z, anchors)[1].max())
        return cls(np.fmin.reduce(numbers), np.fmax.reduce(numbers), anchors, float(reach))

    def judge(self, values: Floats, inputs: Inputs, encoder: Encoder) -> tuple[Mask, np.ndarray]:
        """`in_domain` and `note` for the rows of `inputs.read`."""
        names, count = inputs.names, len(inputs.numeric)
        numbers, gaps = values[:, :count], np.isnan(values[:, : len(names)])
        outside = (numbers < self.lowest) | (numbers > self.highest)
        unseen = values[:, count : len(names)] == UNSEEN
        empty = gaps.all(axis=1)
        plain = ~(outside.any(axis=1) | unseen.any(axis=1) | empty)
        z = encoder.standardise(values)
        nearest, squares = _nearest(z, self.anchors)
        far = plain & (squares > self.reach)

        notes = np.full(len(values), "", object)
        for column, name in enumerate(inputs.numeric):
            low, high, column_values = self.lowest[column], self.highest[column], numbers[:, column]
            note = f"; {name} is outside the training range, {low:g} to {high:g}"
            notes[outside[:, column]] += note
            if low >= 0:
                slipped = (column_values > _UNIT_SLIP * high) | (_UNIT_SLIP * column_values < low)
                notes[slipped] += ": check its unit"
        for column, name in enumerate(inputs.levels):
            notes[unseen[:, column]] += f"; {name} has a value not met in training"
        if far.any():
            given = encoder.measured < count
            strays = np.abs(z[far] - self.anchors[nearest[far]])[:, given].argmax(axis=1)
            stray_names = np.array(names, object)[encoder.measured[given][strays]]
            notes[far] += "; far from every training row, most of all in " + stray_names
        for column, name in enumerate(names):
            notes[gaps[:, column] & ~empty] += f"; {name} is missing"
        notes[empty] = "; every input is missing"
        return plain & ~far, np.array([note[2:] for note in notes], object)


def _nearest(z: Floats, anchors: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest anchor, and the squared distance to it."""
    nearest = np.empty(len(z), np.int64)
    halves = 0.5 * np.einsum("ij,ij->i", anchors, anchors)
    for start in range(0, len(z), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        nearest[rows] = (z[rows] @ anchors.T - halves).argmax(axis=1)
    return nearest, ((z - anchors[nearest]) ** 2).sum(axis=1)
