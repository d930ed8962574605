"""Extremely randomised trees."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Ints
from rockcore.models.family import Variant
from rockcore.models.regressors.forest import Forest

_FOLDS = 5


@dataclass(eq=False, repr=False)
class ExtraTreesRegressor(Forest):
    """Trees with random cuts. Each leaves out a fifth of the groups, dealt afresh every five trees.

    Parameters
    ----------
    trees : int
        The number of trees.
    leaf_rows : int
        The fewest rows in a leaf.
    input_share : float
        The share of the inputs that each split may choose from.
    random_state : int or None
        Decides every random draw.
    """

    random_cuts = True
    variants = (*Forest.variants, Variant(settings={"trees": 30}, sees_gaps=True))

    trees: int = 100
    leaf_rows: int = 2
    input_share: float = 1.0
    random_state: int | None = None

    @staticmethod
    def draw_groups(groups: int, trees: int, rng: np.random.Generator) -> Ints:
        if groups == 1:
            return np.ones((1, trees), np.int64)
        deals = np.tile(np.arange(groups)[:, None] % _FOLDS, -(-trees // _FOLDS))
        folds = np.repeat(rng.permuted(deals, axis=0), _FOLDS, axis=1)[:, :trees]
        return (folds != np.arange(trees) % _FOLDS).astype(np.int64)
