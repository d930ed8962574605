"""The inputs that a forecaster reads for itself, beside the model's prediction."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats, Ints, by_blocks, thinning
from rockcore.common.packing import stored
from rockcore.learn.features import Features

_MOST_AXES, _MOST_CELLS, _MOST_ROWS = 16, 2_000_000, 5_000
_FARTHEST = 6.0  # standard deviations


@stored
@dataclass(frozen=True)
class FreeInputs:
    """The encoded inputs that have no known sign, as a few numbers for each row.

    An input with a known sign is left to the model, which obeys it.

    Attributes
    ----------
    columns, centres, deviations
        The encoded columns, and what standardises them.
    axes
        Columns × principal axes. A wide or very long table keeps only the first few.
    """

    columns: Ints
    centres: Floats
    deviations: Floats
    axes: Floats

    @classmethod
    def fit(cls, features: Features, x: Floats) -> "FreeInputs":
        """Find the axes of the encoded training rows. No target is read."""
        columns = np.flatnonzero(features.x_directions == 0)
        sample = x[thinning(len(x), _MOST_ROWS)][:, columns]
        centres, deviations = sample.mean(axis=0), sample.std(axis=0)
        # An indicator stays 0 or 1, or a rare level would count as a wild value.
        deviations[(columns >= len(features.encoder.measured)) | (deviations == 0)] = 1.0
        z = (sample - centres) / deviations
        axes = np.linalg.eigh(z.T @ z)[1][:, ::-1][:, : min(_MOST_AXES, _MOST_CELLS // len(x))]
        return cls(columns, centres, deviations, axes / np.sqrt(max(len(columns), 1)))

    def read(self, x: Floats) -> Floats:
        """Return encoded rows along the axes."""

        def along_axes(rows: slice) -> Floats:
            z = (x[rows][:, self.columns] - self.centres) / self.deviations
            return z.clip(-_FARTHEST, _FARTHEST) @ self.axes

        return by_blocks(along_axes, len(x))
