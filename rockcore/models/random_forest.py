"""Breiman's random forest."""

import numpy as np

from rockcore.arrays import Ints
from rockcore.models.forest import Forest


class RandomForestRegressor(Forest):
    """Trees with the best splits, each on a bootstrap sample of the groups."""

    splitter = "best"

    def __init__(
        self,
        trees: int = 100,
        leaf_rows: int = 3,
        input_share: float = 0.5,
        random_state: int | None = None,
    ) -> None:
        self.trees = trees
        self.leaf_rows = leaf_rows
        self.input_share = input_share
        self.random_state = random_state

    @staticmethod
    def draw_groups(groups: int, trees: int, rng: np.random.Generator) -> Ints:
        return rng.multinomial(groups, np.full(groups, 1 / groups), size=trees).T
