"""Gradient-boosted trees for classes, grown by LightGBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rockcore.models.family import BaseFamily, Fit, Job, Variant
from rockcore.models.predictors import Bag
from rockcore.models.predictors.probabilities import Softmax, softmax
from rockcore.models.regressors.boosting import BoostingRegressor, boost_folds, mean_of

_ITERATIONS_A_CHECK = 6


@dataclass(eq=False, repr=False)
class BoostingClassifier(BaseFamily):
    """Each iteration adds a tree for each class. The inner folds' error decides when to stop."""

    space: ClassVar = BoostingRegressor.space
    more_variants = (Variant(settings={"random_cuts": False, "leaves": 6, "rate": 0.1}),)

    trees: int = 120
    rate: float = 0.2
    leaves: int = 10
    leaf_rows: int = 5
    input_share: float = 0.5
    random_cuts: bool = True

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [_fit(job) for job in jobs]


def _fit(job: Job) -> Fit:
    texts, details, out_of_fold = boost_folds(job, _ITERATIONS_A_CHECK, softmax)
    # Scores are not averaged, since a fold that lacks a class would then rule it out.
    return Fit(Bag([_as_softmax(text, job.y.shape[1]) for text in texts]), details, out_of_fold)


def _as_softmax(model_text: str, classes: int) -> Softmax:
    """Split LightGBM's text by class. Each iteration in it has a tree for each class in turn."""
    trees = model_text.split("\nTree=")[1:]
    return Softmax([mean_of(["\n".join(trees[at::classes])]) for at in range(classes)])
