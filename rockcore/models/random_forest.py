"""Breiman's random forest."""

from dataclasses import dataclass

import numpy as np

from rockcore.arrays import Ints
from rockcore.models.forest import Forest


@dataclass(eq=False, repr=False)
class RandomForestRegressor(Forest):
    """Trees with the best splits, each on a bootstrap sample of the groups."""

    splitter = "best"

    trees: int = 100
    leaf_rows: int = 3
    input_share: float = 0.5
    random_state: int | None = None

    @staticmethod
    def draw_groups(groups: int, trees: int, rng: np.random.Generator) -> Ints:
        return rng.multinomial(groups, np.full(groups, 1 / groups), size=trees).T
