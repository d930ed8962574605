"""A model's training rows, and copies with inputs blanked that show what it loses to a gap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.learn.encoder import Encoder
from rockcore.learn.features import Features

_COPIES = 1_000
_MOST_SOURCES = 500


@dataclass(frozen=True)
class MaskedCopies:
    """Training rows with anything from one input to all of them blanked at random.

    Attributes
    ----------
    rows
        The training row that each copy was made from.
    unknown
        Each copy's unknown inputs.
    x
        What a model is asked to predict: the encoded copies, and then their sources whole.
    """

    rows: Ints
    unknown: Mask
    x: Floats

    @classmethod
    def make(cls, values: Floats, encoder: Encoder, seed: int) -> "MaskedCopies":
        """Copy the rows of `values` in turn, in a shuffled order."""
        rng = np.random.default_rng(seed)
        sources, width = rng.permutation(len(values))[:_MOST_SOURCES], values.shape[1]
        rows = np.resize(sources, _COPIES)
        # Most real rows lack only a few inputs, so small counts are drawn more often.
        counts = 1 + (width * rng.random((_COPIES, 1)) ** 1.5).astype(np.int64)
        blanked = rng.permuted(np.arange(width) < counts, axis=1)
        copies = np.where(blanked, np.nan, values[rows])
        x = encoder.encode(np.concatenate([copies, values[sources]]))
        return cls(rows, encoder.unknown(copies), x)

    def split(self, predicted: Floats) -> tuple[Floats, Floats]:
        """Return each copy's prediction and its source's, from the predictions for `x`."""
        of_copies, of_sources = np.split(predicted, [len(self.rows)])
        return of_copies, of_sources[np.arange(len(self.rows)) % len(of_sources)]


@dataclass(frozen=True)
class TrainingRows:
    """Rows as `features` reads them (`values`) and encodes them (`x`), with targets and groups."""

    features: Features
    values: Floats
    x: Floats
    y: Floats
    groups: Ints
    seed: int

    @cached_property
    def masked_copies(self) -> MaskedCopies:
        """Copies of the rows with inputs blanked, on which bounds for rows with gaps are fitted."""
        return MaskedCopies.make(self.values, self.features.encoder, self.seed)
