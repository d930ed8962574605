"""Extremely randomised trees."""

from dataclasses import dataclass

import numpy as np

from rockcore.arrays import Ints
from rockcore.models.forest import Forest

_FOLDS = 5


@dataclass(eq=False, repr=False)
class ExtraTreesRegressor(Forest):
    """Trees with random cuts. Each leaves out a fifth of the groups, in shuffled rounds."""

    splitter = "random"

    trees: int = 100
    leaf_rows: int = 2
    input_share: float = 1.0
    random_state: int | None = None

    @staticmethod
    def draw_groups(groups: int, trees: int, rng: np.random.Generator) -> Ints:
        if groups == 1:
            return np.ones((1, trees), np.int64)
        rounds = np.tile(np.arange(groups)[:, None] % _FOLDS, -(-trees // _FOLDS))
        folds = np.repeat(rng.permuted(rounds, axis=0), _FOLDS, axis=1)[:, :trees]
        return (folds != np.arange(trees) % _FOLDS).astype(np.int64)
