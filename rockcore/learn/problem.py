"""What kind of thing is predicted, and all that follows from it.

The recipe, the repeats, the gate and the report ask a `Problem` for whatever depends on the kind
of target, so none of them asks whether it is a number or a class. They pass three arrays about:

y
    The measured target, one float a row.
predicted
    One entry a row: a number, or a probability for each class.
bounds
    One entry a row: the two ends of an interval, or whether each class is in the row's set.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from rockcore.arrays import Floats, Ints, Mask
from rockcore.errors import BadInput
from rockcore.learn import metrics
from rockcore.learn.blend import blend_weights
from rockcore.learn.forecaster import Forecaster, Pass
from rockcore.learn.inputs import as_numbers
from rockcore.learn.target import Scale, TargetScale
from rockcore.learn.timeline import Records
from rockcore.models import CORRELATIONS, FAMILIES, find_family
from rockcore.models.folds import deal_folds
from rockcore.packing import stored

if TYPE_CHECKING:
    from rockcore.learn.recipe import Training
    from rockcore.learn.settings import Recipe
    from rockcore.models.family import BaseFamily


class Problem(ABC):
    """A kind of target: its loss, families, blend, calibration, metrics and output columns.

    Attributes
    ----------
    error_name, error_label
        The metric that ranks models, as a key in tables and as it reads in a sentence.
    skill_name
        The metric that is 1 for perfect predictions and 0 for those of the family `mean`.
    main_metrics
        The few that are given for each kind of split.
    pooled_metrics
        Metrics that mean little on one fold, which may hold a single rock.
    baseline_label, bounds_label
        What the `mean` family guesses, and what bounds are called, as they read in a sentence.
    """

    error_name: ClassVar[str]
    error_label: ClassVar[str]
    skill_name: ClassVar[str]
    main_metrics: ClassVar[tuple[str, ...]]
    pooled_metrics: ClassVar[tuple[str, ...]]
    baseline_label: ClassVar[str]
    bounds_label: ClassVar[str]

    @abstractmethod
    def read(self, column: pd.Series) -> Floats:
        """Return a column of measured targets as `y`, with NaN for a gap."""

    @abstractmethod
    def shown(self, y: Floats) -> Any:
        """Return `y` as a user knows it: the inverse of `read`."""

    @abstractmethod
    def best_guess(self, predicted: Floats) -> Any:
        """Return the one value that each prediction comes to, as a user knows it."""

    @abstractmethod
    def loss(self, y: Floats, predicted: Floats) -> Floats:
        """Return each row's squared error."""

    @abstractmethod
    def error(self, losses: Floats) -> float:
        """Return the ranking metric of rows with these losses. Lower is better."""

    @abstractmethod
    def metrics(self, y: Floats, predicted: Floats) -> dict[str, float]:
        """Return the leaderboard's metrics, with NaN for one that is undefined."""

    @abstractmethod
    def covered(self, y: Floats, bounds: np.ndarray) -> Mask:
        """Return whether each row's bounds hold its measured target."""

    @abstractmethod
    def bounds_metrics(self, y: Floats, bounds: np.ndarray, confidence: float) -> dict[str, float]:
        """Return the `coverage` of the bounds, and measures of their size."""

    @abstractmethod
    def columns(self, predicted: Floats, bounds: np.ndarray) -> dict[str, Any]:
        """Return the columns that a user is given, starting with `predicted`."""

    @abstractmethod
    def family_names(self, recipe: "Recipe") -> list[str]:
        """Return the baseline `mean`, and then the other families that a recipe fits."""

    @abstractmethod
    def find_family(self, name: str) -> "type[BaseFamily]":
        """Return a family's class. Raises BadInput, saying why, if it does not suit the target."""

    @abstractmethod
    def inner_folds(self, y: Floats, groups: Ints, count: int, rng: np.random.Generator) -> Ints:
        """Return each row's fold. No group spans two."""

    @abstractmethod
    def target_scale(self, y: Floats, power: float) -> Scale:
        """Return the way from `y` to what a family fits, and from its output to `predicted`."""

    @abstractmethod
    def blend_weights(self, out_of_fold: Floats, y: Floats, groups: Ints) -> Floats:
        """Return weights that sum to one, for out-of-fold predictions as members × rows."""

    @abstractmethod
    def calibrate(self, training: "Training", blended: Floats, masked: Floats | None) -> Any:
        """Return what gives bounds `around` a prediction, from the blend's out-of-fold ones.

        `masked` has its predictions for `training.masked_copies.x`, unless no row that is to be
        predicted has an unknown input.
        """

    def fit_forecaster(
        self, records: Records, ahead: Sequence[Pass] = (), rule: str | None = None
    ) -> Forecaster:
        """Return what predicts a row from earlier rounds too. See `Forecaster.fit`."""
        return Forecaster.fit(records, ahead, rule)

    def calibrated(self, blended: Floats, calibration: Any) -> Floats:
        """Return the final predictions for a blend's, given the result of `calibrate`."""
        return blended

    def strata(self, y: Floats) -> Ints | None:
        """Return what each fold should have its share of, if anything."""
        return None

    @property
    def outputs(self) -> list[str]:
        """The names of a prediction's parts. A number has one part, with no name."""
        return [""]


@stored
@dataclass(frozen=True)
class Regression(Problem):
    """The target is a number."""

    error_name = "rmse"
    error_label = "RMSE"
    skill_name = "r2"
    main_metrics = ("rmse", "mae", "r2")
    pooled_metrics = ("r2", "squared_correlation")
    baseline_label = "the mean"
    bounds_label = "interval"

    def read(self, column: pd.Series) -> Floats:
        return as_numbers(column)

    def shown(self, y: Floats) -> Any:
        return y

    def best_guess(self, predicted: Floats) -> Any:
        return predicted

    def loss(self, y: Floats, predicted: Floats) -> Floats:
        return (predicted - y) ** 2

    def error(self, losses: Floats) -> float:
        return float(np.mean(losses) ** 0.5)

    def metrics(self, y: Floats, predicted: Floats) -> dict[str, float]:
        return metrics.measure(y, predicted)

    def covered(self, y: Floats, bounds: np.ndarray) -> Mask:
        return metrics.covered(y, bounds)

    def bounds_metrics(self, y: Floats, bounds: np.ndarray, confidence: float) -> dict[str, float]:
        return {
            "coverage": float(self.covered(y, bounds).mean()),
            "interval_width": float(np.diff(bounds).mean()),
            "interval_score": metrics.interval_score(y, bounds, confidence),
        }

    def columns(self, predicted: Floats, bounds: np.ndarray) -> dict[str, Any]:
        return {"predicted": predicted, "lower": bounds[:, 0], "upper": bounds[:, 1]}

    def family_names(self, recipe: "Recipe") -> list[str]:
        return recipe.family_names()

    def find_family(self, name: str) -> "type[BaseFamily]":
        if name not in FAMILIES | CORRELATIONS:
            raise BadInput("it predicts classes, and the target is a number")
        return find_family(name)

    def inner_folds(self, y: Floats, groups: Ints, count: int, rng: np.random.Generator) -> Ints:
        return deal_folds(groups, count, rng)

    def target_scale(self, y: Floats, power: float) -> Scale:
        return TargetScale.fit(y, power)

    def blend_weights(self, out_of_fold: Floats, y: Floats, groups: Ints) -> Floats:
        return blend_weights(out_of_fold, y)

    def calibrate(self, training: "Training", blended: Floats, masked: Floats | None) -> Any:
        from rockcore.learn.calibration import calibrate  # predicting needs no scikit-learn

        return calibrate(training, blended, masked)


REGRESSION = Regression()


def weighted_sum(weights: Floats, predictions: Floats) -> Floats:
    """Blend predictions of either shape, stacked along the first axis."""
    return (weights @ predictions.reshape(len(weights), -1)).reshape(predictions.shape[1:])
