"""Forests for classes.

A regression tree on the classes' indicators splits just as Gini's criterion does, and its leaves
hold their shares, so the forests for numbers grow these too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rockcore.models.family import BaseFamily, Fit, Job, Variant
from rockcore.models.regressors.extra_trees import ExtraTreesRegressor
from rockcore.models.regressors.forest import Forest
from rockcore.models.regressors.random_forest import RandomForestRegressor


@dataclass(eq=False, repr=False)
class ExtraTreesClassifier(BaseFamily):
    """Trees with random cuts, both fully grown and smoothed. Each sees `tree_rows` at most."""

    space: ClassVar = Forest.space
    variants = (Variant(), Variant(settings={"trees": 50, "leaf_rows": 3, "input_share": 1.0}))
    more_variants = (Variant(settings={"trees": 200}),)

    trees: int = 90
    leaf_rows: int = 1
    input_share: float = 0.5
    tree_rows: int = 2_500

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return ExtraTreesRegressor.cross_fit(jobs)


@dataclass(eq=False, repr=False)
class RandomForestClassifier(BaseFamily):
    """Trees with the best splits, each on a bootstrap sample of the groups."""

    space: ClassVar = Forest.space
    trials = 2

    trees: int = 45
    leaf_rows: int = 2
    input_share: float = 0.35
    tree_rows: int = 2_000

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return RandomForestRegressor.cross_fit(jobs)
