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
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.errors import BadInput
from rockcore.common.packing import stored
from rockcore.learn.blend import blend_weights, family_weights
from rockcore.learn.bounds.base import Bounds
from rockcore.learn.bounds.scatter_fitting import fit_scatter
from rockcore.learn.features import TrainingRows
from rockcore.learn.forecasting.base import Backtest, BaseForecaster
from rockcore.learn.forecasting.forecaster import Forecaster
from rockcore.learn.forecasting.timeline import Observations
from rockcore.learn.inputs import as_numbers
from rockcore.learn.target import Scale, TargetScale
from rockcore.models import CORRELATIONS, FAMILIES, find_family

if TYPE_CHECKING:
    from rockcore.learn.settings import Recipe
    from rockcore.models.family import BaseFamily

# From rows' `y`, `predicted` and losses, each one's error over what is usual for such a row.
ErrorSizes = Callable[[Floats, np.ndarray, Floats], Floats]
Backtests = Sequence[Backtest[BaseForecaster]]
_TOO_GOOD_R2 = 0.99
CLEAR_FACTOR = 1.1  # between the errors of a version and a rule, so that no test is asked for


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
    has_unit
        Whether the target is measured, so that it can be off by a power of ten.
    baseline_label, bounds_label
        What the `mean` family guesses, and what bounds are called, as they read in a sentence.
    """

    error_name: ClassVar[str]
    error_label: ClassVar[str]
    skill_name: ClassVar[str]
    main_metrics: ClassVar[tuple[str, ...]]
    pooled_metrics: ClassVar[tuple[str, ...]]
    has_unit: ClassVar[bool]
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
    def from_columns(self, table: pd.DataFrame) -> tuple[Floats, np.ndarray]:
        """Return `predicted` and `bounds` from a table that has the output of `columns`."""

    @abstractmethod
    def is_given_away(self, skill: float, leaks: Sequence[str]) -> bool:
        """Return whether a held-out skill, with these likely leaks, is too good to be rock."""

    def loses_to_rule(self, error: float, rule_error: float, baseline_error: float) -> bool:
        """Return whether an error is clearly worse than that of a rule which needs no model."""
        return error > CLEAR_FACTOR * rule_error

    @abstractmethod
    def is_familiar(self, y: Floats, trained_y: Floats) -> Mask:
        """Return whether a model of `trained_y` can be expected to predict each target."""

    @abstractmethod
    def error_sizes(self, y: Floats, best_guess: np.ndarray, losses: Floats) -> ErrorSizes:
        """Learn from held-out rows which are the harder, so that new rows are judged fairly."""

    @abstractmethod
    def family_names(self, recipe: "Recipe") -> list[str]:
        """Return the baseline `mean`, and then the other families that a recipe fits."""

    @abstractmethod
    def find_family(self, name: str) -> "type[BaseFamily]":
        """Return a family's class. Raises BadInput, saying why, if it does not suit the target."""

    @abstractmethod
    def target_scale(self, y: Floats, power: float) -> Scale:
        """Return the way from `y` to what a family fits, and from its output to `predicted`."""

    @abstractmethod
    def blend_weights(self, out_of_fold: Floats, y: Floats, groups: Ints) -> Floats:
        """Return weights that sum to one, for out-of-fold predictions as members × rows."""

    def family_weights(
        self, families: Sequence[str], out_of_fold: Floats, y: Floats, groups: Ints
    ) -> Floats:
        """Return the weights of whole families, as `blend_weights` does for the fits of one."""
        return self.blend_weights(out_of_fold, y, groups)

    @abstractmethod
    def calibrate(self, training: TrainingRows, blended: Floats, masked: Floats | None) -> Bounds:
        """Fit bounds to the blend's out-of-fold predictions.

        `masked` has its predictions for `training.masked_copies.x`, unless no row that is to be
        predicted has an unknown input.
        """

    @abstractmethod
    def fit_forecaster(
        self, observed: Observations, ahead: Backtests = (), rule: str | None = None
    ) -> BaseForecaster:
        """Fit a forecaster to the training rows, each forecast from the rounds before it.

        Parameters
        ----------
        observed : Observations
            With out-of-fold predictions, and the targets of the training rows alone.
        ahead : list of Backtest
            Of forecasters that this method fitted on shorter pasts. Their models had seen no later
            round, so they show drift that out-of-fold predictions hide.
        rule : str, optional
            A rule to follow, or "" for none. By default one is followed if nothing beats it.
        """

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
    has_unit = True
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
        errors, spread = y - predicted, y - y.mean()
        swing = predicted - predicted.mean()
        mse = float(np.mean(errors**2))
        mape = 100 * float(np.mean(np.abs(errors / y))) if y.all() else np.nan
        varies = np.ptp(y) > 0
        return {
            "rmse": mse**0.5,
            "mse": mse,
            "mae": float(np.mean(np.abs(errors))),
            "mape": mape,
            "r2": 1 - mse / float(np.mean(spread**2)) if varies else np.nan,
            "squared_correlation": float(
                (spread @ swing) ** 2 / (spread @ spread) / (swing @ swing)
            )
            if varies and np.ptp(predicted) > 0
            else np.nan,
            "sdr": float(errors.std(ddof=1)) if len(y) > 1 else np.nan,
            "accuracy": 100 - mape,
        }

    def covered(self, y: Floats, bounds: np.ndarray) -> Mask:
        return (bounds[:, 0] <= y) & (y <= bounds[:, 1])

    def bounds_metrics(self, y: Floats, bounds: np.ndarray, confidence: float) -> dict[str, float]:
        lower, upper = bounds.T
        missed_by = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
        return {
            "coverage": float(self.covered(y, bounds).mean()),
            "interval_width": float(np.diff(bounds).mean()),
            # The width plus a penalty for misses (Gneiting and Raftery, 2007). Lower is better.
            "interval_score": float(np.mean(upper - lower + 2 / (1 - confidence) * missed_by)),
        }

    def columns(self, predicted: Floats, bounds: np.ndarray) -> dict[str, Any]:
        return {"predicted": predicted, "lower": bounds[:, 0], "upper": bounds[:, 1]}

    def from_columns(self, table: pd.DataFrame) -> tuple[Floats, np.ndarray]:
        return table["predicted"].to_numpy(), table[["lower", "upper"]].to_numpy()

    def is_given_away(self, skill: float, leaks: Sequence[str]) -> bool:
        return skill >= _TOO_GOOD_R2

    def is_familiar(self, y: Floats, trained_y: Floats) -> Mask:
        return np.ones(len(y), np.bool_)

    def error_sizes(self, y: Floats, best_guess: np.ndarray, losses: Floats) -> ErrorSizes:
        """Errors grow with the prediction: along a line, and then in proportion."""
        errors, highest = np.sqrt(losses), np.quantile(best_guess, 0.9)
        centre, level = best_guess.mean(), errors.mean() or 1e-12
        slope = max(np.cov(best_guess, errors)[0, 1] / (best_guess.var() or np.inf), 0.0)

        def sizes(y: Floats, predicted: np.ndarray, losses: Floats) -> Floats:
            on_line = level + slope * (np.minimum(predicted, highest) - centre)
            growth = np.maximum(predicted / highest, 1.0) if highest > 0 else 1.0
            return np.sqrt(losses) / (growth * np.maximum(on_line, 0.4 * level))

        return sizes

    def fit_forecaster(
        self, observed: Observations, ahead: Backtests = (), rule: str | None = None
    ) -> BaseForecaster:
        return Forecaster.fit(observed, cast("list[Backtest[Forecaster]]", ahead), rule)

    def family_names(self, recipe: "Recipe") -> list[str]:
        return recipe.family_names()

    def find_family(self, name: str) -> "type[BaseFamily]":
        if name not in FAMILIES | CORRELATIONS:
            raise BadInput("it predicts classes, and the target is a number")
        return find_family(name)

    def target_scale(self, y: Floats, power: float) -> Scale:
        return TargetScale.fit(y, power)

    def blend_weights(self, out_of_fold: Floats, y: Floats, groups: Ints) -> Floats:
        return blend_weights(out_of_fold, y)

    def family_weights(
        self, families: Sequence[str], out_of_fold: Floats, y: Floats, groups: Ints
    ) -> Floats:
        return family_weights(families, out_of_fold, y, groups)

    def calibrate(self, training: TrainingRows, blended: Floats, masked: Floats | None) -> Bounds:
        return fit_scatter(training, blended, masked)


REGRESSION = Regression()


def weighted_sum(weights: Floats, predictions: Floats) -> Floats:
    """Blend predictions of either shape, stacked along the first axis."""
    return (weights @ predictions.reshape(len(weights), -1)).reshape(predictions.shape[1:])


def mean_by(labels: Ints, values: np.ndarray) -> Floats:
    """Average predictions or bounds of either shape, over the rows of each label in turn."""
    means = pd.DataFrame(values).groupby(labels).mean().to_numpy()
    return means.reshape(len(means), *values.shape[1:])
