"""From a table's rows to the matrix that families see, in two steps.

`values` has a column for each input as it was measured, with NaN for a gap and a level's number
for text. `x` is that encoded: scaled, with its gaps filled and an indicator for each level.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.common.packing import stored
from rockcore.drilling.indices import DrillIndices
from rockcore.learn.encoder import Encoder
from rockcore.learn.inputs import Inputs


@stored
@dataclass(frozen=True)
class Features:
    """All that is learned about the inputs before any family sees them."""

    inputs: Inputs
    indices: DrillIndices | None
    encoder: Encoder

    @property
    def names(self) -> list[str]:
        """The names of the columns of `values`."""
        return self.inputs.names + (self.indices.names if self.indices else [])

    @property
    def measured_names(self) -> list[str]:
        """The names of the numbers that vary, which are the first columns of `x`."""
        names = self.names
        return [names[column] for column in self.encoder.measured]

    @property
    def rock_indicators(self) -> Ints:
        """The encoded columns that stand for rock types."""
        if not self.inputs.rock_type:
            return np.empty(0, np.int64)
        return self.encoder.indicators_of(self.names.index(self.inputs.rock_type))

    def read(self, frame: pd.DataFrame) -> Floats:
        """Return the rows' `values`."""
        return read_values(frame, self.inputs, self.indices)

    def encode(self, frame: pd.DataFrame) -> Floats:
        """Return the rows' `x`."""
        return self.encoder.encode(self.read(frame))


def read_values(frame: pd.DataFrame, inputs: Inputs, indices: DrillIndices | None) -> Floats:
    """Return a column for each input, and then one for each drilling index."""
    if indices is None:
        return inputs.read(frame)
    values = inputs.read(frame, spare_columns=len(indices.names))
    values[:, len(inputs.names) :] = indices.apply(frame)
    return values
