"""From a table's rows to the matrix that families see, in two steps.

`values` has a column for each input as it was measured, with NaN for a gap and a level's number
for text. `x` is that encoded: scaled, with its gaps filled and an indicator for each level.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.packing import stored
from rockcore.drilling.indices import DrillIndices
from rockcore.learn.encoder import Encoder
from rockcore.learn.inputs import Inputs
from rockcore.learn.settings import Recipe
from rockcore.learn.signs import Sign
from rockcore.models.predictors.laws import Law, LogLaw

_COPIES, _MOST_SOURCES = 1_000, 500


@stored
@dataclass(frozen=True)
class Features:
    """All that is learned about the inputs before any family sees them.

    Attributes
    ----------
    signs
        By input, what is known of its effect.
    directions
        By input, 1 where predictions never fall as it rises, and -1 where they never rise. These
        are the signs that are obeyed, and those that derived inputs take over from them.
    law
        The law that predictions follow, if there is one.
    """

    inputs: Inputs
    indices: DrillIndices | None
    encoder: Encoder
    signs: dict[str, Sign] = field(default_factory=dict)
    directions: dict[str, int] = field(default_factory=dict)
    law: Law | None = None

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        indices: DrillIndices | None,
        values: Floats,
        recipe: Recipe,
        logged: Collection[str] = (),
        unread: Collection[str] = (),
    ) -> "Features":
        """Learn the encoding of training `values`. See `Encoder.fit` for the named inputs."""
        names = value_names(inputs, indices)
        is_text = [name in inputs.levels for name in names]
        columns = (list(map(names.index, named)) for named in (logged, unread))
        return cls(
            inputs,
            indices,
            Encoder.fit(values, is_text, recipe.scaler, recipe.straighten, *columns),
        )

    def obeying(self, signs: dict[str, Sign], directions: dict[str, int]) -> "Features":
        """Return these features with their signs, and with no gap filled from a signed input."""
        signed = np.flatnonzero([name in directions for name in self.measured_names])
        encoder = replace(self.encoder, signed=signed)
        return replace(self, encoder=encoder, signs=signs, directions=directions)

    @property
    def names(self) -> list[str]:
        """The names of the columns of `values`."""
        return value_names(self.inputs, self.indices)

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

    @property
    def x_directions(self) -> Ints:
        """For each column of `x`, its direction, or 0 if no signed input ever moves it."""
        directions = np.zeros(self.encoder.width, np.int64)
        for column, name in enumerate(self.measured_names):
            directions[column] = self.directions.get(name, 0)
        return directions

    def beyond(self, x: Floats) -> Floats:
        """Return how far the law carries each row's logarithm past the training range, or 0."""
        if self.law is None:
            return np.zeros(len(x))
        law = self.log_law(self.law)
        return np.abs(self.law.beyond(law.units.numbers(x, law.columns))).sum(axis=1)

    def log_law(self, law: Law) -> LogLaw:
        """Return a law as a predictor from `x`."""
        return LogLaw(law, self.encoder.units(), list(map(self.measured_names.index, law.inputs)))

    def read(self, frame: pd.DataFrame) -> Floats:
        """Return the rows' `values`."""
        return read_values(frame, self.inputs, self.indices)

    def encode(self, frame: pd.DataFrame) -> Floats:
        """Return the rows' `x`."""
        return self.encoder.encode(self.read(frame))


def value_names(inputs: Inputs, indices: DrillIndices | None) -> list[str]:
    """Return the names of the columns that `read_values` gives."""
    return inputs.names + (indices.names if indices else [])


def read_values(frame: pd.DataFrame, inputs: Inputs, indices: DrillIndices | None) -> Floats:
    """Return a column for each input, and then one for each drilling index."""
    if indices is None:
        return inputs.read(frame)
    values = inputs.read(frame, spare_columns=len(indices.names))
    values[:, len(inputs.names) :] = indices.apply(frame)
    return values


@dataclass(frozen=True)
class MaskedCopies:
    """Training rows with one or more inputs blanked, which show what a model loses to a gap.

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

    @property
    def highest_possible(self) -> float:
        """What the target cannot pass, such as an RQD of 100, if that is known and was reached."""
        return np.inf

    @cached_property
    def masked_copies(self) -> MaskedCopies:
        """Copies of the rows with inputs blanked, on which bounds for rows with gaps are fitted."""
        return MaskedCopies.make(self.values, self.features.encoder, self.seed)
