"""Gradient-boosted trees for classes, grown by LightGBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rockcore.models.boosting import BoostingRegressor, boost_folds, mean_of
from rockcore.models.family import BaseFamily, Fit, Job, Variant
from rockcore.models.predictors.probabilities import Softmax, softmax

_ROUNDS_A_CHECK = 6


@dataclass(eq=False, repr=False)
class BoostingClassifier(BaseFamily):
    """A tree for each class in each round. The inner folds' error decides how many rounds."""

    space: ClassVar = BoostingRegressor.space
    trials = 1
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
    texts, details, out_of_fold = boost_folds(job, _ROUNDS_A_CHECK, softmax)
    # A model's text lists its trees round by round, and class by class within a round.
    trees, count = [text.split("\nTree=")[1:] for text in texts], job.y.shape[1]
    scores = [mean_of(["\n".join(own[at::count]) for own in trees]) for at in range(count)]
    return Fit(Softmax(list(scores)), details, out_of_fold)
