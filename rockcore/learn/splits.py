"""Which rows each repeat holds out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.schema import FOLDS
from rockcore.learn.inputs import Inputs
from rockcore.models.folds import stratified_folds

Kind = Literal["repeat", "row_wise", "ahead", "final"]
_KINDS: tuple[Kind, ...] = ("repeat", "row_wise", "ahead", "final")
AHEAD_CUTS = (0.55, 0.7, 0.85, 1.0)
AHEAD_STEPS = len(AHEAD_CUTS) - 1


@dataclass(frozen=True)
class Split:
    """One fit of the whole recipe.

    Attributes
    ----------
    kind
        `repeat` holds out a fifth of the groups; five in a row hold out every row once.
        `row_wise` does so with rows, to show what ignoring the groups would have claimed.
        `ahead` trains on the past and holds out what came next. `final` trains on all rows.
    """

    kind: Kind
    number: int = 0

    def seed(self, study_seed: int) -> int:
        """Return the seed of this split's fits."""
        if self.kind == "final":
            return study_seed
        entropy = [study_seed, _KINDS.index(self.kind), self.number]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    def rows(
        self, groups: Ints, progress: Floats, study_seed: int, strata: Ints | None = None
    ) -> tuple[Mask, Mask]:
        """Return the training rows and the held-out rows.

        `progress` runs from 0 to 1 with the face. Each fold gets its share of any `strata`.
        """
        if self.kind == "final":
            return np.ones(len(groups), np.bool_), np.zeros(len(groups), np.bool_)
        if self.kind == "ahead":
            past = progress <= AHEAD_CUTS[self.number]
            return past, ~past & (progress <= AHEAD_CUTS[self.number + 1])
        units = groups if self.kind == "repeat" else np.arange(len(groups))
        # Group sizes play no part, so that tables of the same rounds get the same folds.
        rng = np.random.default_rng([study_seed, self.number // FOLDS])
        if strata is None:
            folds = rng.permutation(units.max() + 1)[units] % FOLDS
        else:
            folds = stratified_folds(units, strata, FOLDS, rng)
        held_out = folds == self.number % FOLDS
        return ~held_out, held_out


def identical_rows(frame: pd.DataFrame) -> Ints:
    """Number the rows so that those with the same inputs share a number."""
    values = pd.DataFrame(Inputs.of(frame).read(frame) + 0.0)  # adding makes −0 equal 0
    return pd.factorize(pd.util.hash_pandas_object(values, index=False))[0].astype(np.int64)
