"""Breiman's random forest."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Ints
from rockcore.models.regressors.forest import Forest


@dataclass(eq=False, repr=False)
class RandomForestRegressor(Forest):
    """Trees with the best splits, each on a bootstrap sample of the groups.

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

    random_cuts = False

    trees: int = 100
    leaf_rows: int = 5
    input_share: float = 0.35
    random_state: int | None = None

    @staticmethod
    def draw_groups(groups: int, trees: int, rng: np.random.Generator) -> Ints:
        return rng.multinomial(groups, np.full(groups, 1 / groups), size=trees).T
