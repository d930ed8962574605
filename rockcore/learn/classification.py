"""The problems whose target is a class, in no order or in a given one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.errors import BadInput
from rockcore.common.packing import stored
from rockcore.common.sample_size import effective_rows
from rockcore.learn.bounds.base import Bounds
from rockcore.learn.bounds.prediction_sets import fit_sets
from rockcore.learn.class_names import class_key, class_name, number_classes
from rockcore.learn.features import TrainingRows
from rockcore.learn.forecasting.base import MOVING_AVERAGE, Backtest, BaseForecaster
from rockcore.learn.forecasting.class_forecaster import ClassForecaster
from rockcore.learn.forecasting.timeline import Observations
from rockcore.learn.problem import REGRESSION, Backtests, ErrorSizes, Problem
from rockcore.learn.target import Scale
from rockcore.models import CLASSIFIERS, find_classifier

if TYPE_CHECKING:
    from rockcore.learn.settings import Recipe
    from rockcore.models.family import BaseFamily

MOST_CLASSES = 50
_LEAST_FAMILIAR_ROWS = 5
_LEAST_PROBABILITY = 0.001  # in the log loss, so that one surprise does not decide it
_NEGLIGIBLE_SHARE = 0.05  # of the error of guessing the classes' shares
_SHARPNESS, _PRIOR_ROWS, _LEAST_WEIGHT = 9.0, 50.0, 0.02

_QUICK = ("linear", "ordinal", "discriminant", "extra_trees", "gaussian_process")


@stored
@dataclass(frozen=True)
class Indicators:
    """The `Scale` of classes: a family fits an indicator of each, and gives probabilities."""

    classes: int

    def apply(self, y: Floats) -> Floats:
        return (y[:, None] == np.arange(self.classes)).astype(np.float64)

    def undo(self, scaled: Floats) -> Floats:
        return scaled

    def tuned(self, out_of_fold: Floats, y: Floats) -> "Indicators":
        return self


@stored
@dataclass(frozen=True)
class Classification(Problem):
    """The target is one of `classes`. `y` is its place there, or −1 for a class not among them."""

    error_name = "brier"
    error_label = "Brier score"
    skill_name = "skill"
    main_metrics: ClassVar[tuple[str, ...]] = (
        "brier", "log_loss", "accuracy", "balanced_accuracy", "skill",
    )  # fmt: skip
    pooled_metrics = ("balanced_accuracy", "skill")
    has_unit = False
    baseline_label = "the classes' shares"
    bounds_label = "set"
    is_ordered: ClassVar[bool] = False

    classes: list[str]

    @property
    def outputs(self) -> list[str]:
        return self.classes

    def read(self, column: pd.Series) -> Floats:
        return number_classes(column, self.classes)

    def shown(self, y: Floats) -> Any:
        names = pd.array([*self.classes, None], "str")
        return names.take(np.nan_to_num(y, nan=-1).astype(np.int64))

    def best_guess(self, predicted: Floats) -> Any:
        return self.shown(predicted.argmax(axis=1))

    def errors(self, y: Floats, predicted: Floats) -> Floats:
        """Return the errors whose squares add up to each row's loss, along the last axis."""
        return predicted - self._indicators(y)

    def loss(self, y: Floats, predicted: Floats) -> Floats:
        # A class that the model does not know had a probability of zero.
        return np.square(self.errors(y, predicted)).sum(axis=1) + (y < 0)

    def error(self, losses: Floats) -> float:
        return float(np.mean(losses))

    def metrics(self, y: Floats, predicted: Floats) -> dict[str, float]:
        indicators, is_right = self._indicators(y), predicted.argmax(axis=1) == y
        of_truth = np.maximum((predicted * indicators).sum(axis=1), _LEAST_PROBABILITY)
        _, own_class, counts = np.unique(y, return_inverse=True, return_counts=True)
        of_shares = self.loss(y, indicators.mean(axis=0, keepdims=True)).mean()
        return {
            "brier": float(np.mean(np.square(predicted - indicators).sum(axis=1) + (y < 0))),
            "log_loss": float(-np.log(of_truth).mean()),
            "accuracy": float(is_right.mean()),
            "balanced_accuracy": float(np.mean(np.bincount(own_class, is_right) / counts)),
            "skill": float(1 - self.loss(y, predicted).mean() / of_shares) if of_shares else np.nan,
        }

    def covered(self, y: Floats, bounds: np.ndarray) -> Mask:
        return (self._indicators(y) * bounds).sum(axis=1) > 0

    def bounds_metrics(self, y: Floats, bounds: np.ndarray, confidence: float) -> dict[str, float]:
        sizes = bounds.sum(axis=1)
        return {"coverage": float(self.covered(y, bounds).mean()), "set_size": float(sizes.mean())}

    def columns(self, predicted: Floats, bounds: np.ndarray) -> dict[str, Any]:
        sets = self._sets(predicted, bounds)
        # Each distinct set is spelled once.
        keys = sets @ (1 << np.arange(len(self.classes), dtype=np.int64))
        _, first, of_row = np.unique(keys, return_index=True, return_inverse=True)
        spelled = [
            "|".join(np.compress(is_plausible, self.classes)) for is_plausible in sets[first]
        ]
        return {
            "predicted": self.best_guess(predicted),
            "probability": predicted.max(axis=1),
            "plausible": pd.array(spelled, "str").take(of_row),
            **self._more_columns(sets),
            **{
                f"p_{name}": probabilities
                for name, probabilities in zip(self.classes, predicted.T, strict=True)
            },
        }

    def from_columns(self, table: pd.DataFrame) -> tuple[Floats, np.ndarray]:
        spelled = "|" + table["plausible"].fillna("") + "|"
        sets = [spelled.str.contains(f"|{name}|", regex=False) for name in self.classes]
        return table[[f"p_{name}" for name in self.classes]].to_numpy(), np.column_stack(sets)

    def is_given_away(self, skill: float, leaks: Sequence[str]) -> bool:
        # Some rocks can be told apart without fail, so skill alone is no sign of a leak.
        return bool(leaks)

    def loses_to_rule(self, error: float, rule_error: float, baseline_error: float) -> bool:
        # In steady rock the last class never errs, and any doubt at all is many times worse.
        is_material = error - rule_error > _NEGLIGIBLE_SHARE * baseline_error
        return is_material and super().loses_to_rule(error, rule_error, baseline_error)

    def is_familiar(self, y: Floats, trained_y: Floats) -> Mask:
        codes, counts = np.unique(trained_y, return_counts=True)
        return np.isin(y, codes[counts >= _LEAST_FAMILIAR_ROWS])

    def error_sizes(self, y: Floats, best_guess: np.ndarray, losses: Floats) -> ErrorSizes:
        """Each class has its usual loss. A floor keeps a few misses from looking like a fault."""
        indicators = self._indicators(y)
        floor = 0.5 * self.loss(y, indicators.mean(axis=0, keepdims=True)).mean()
        usual = (losses @ indicators + losses.mean()) / (indicators.sum(axis=0) + 1) + floor
        return lambda y, predicted, losses: (losses + floor) / usual[y.astype(np.int64)]

    def fit_forecaster(
        self, observed: Observations, ahead: Backtests = (), rule: str | None = None
    ) -> BaseForecaster:
        backtests = cast("list[Backtest[ClassForecaster]]", ahead)
        if rule is None:
            rule = MOVING_AVERAGE if ahead and self._lost_to_moving_average(backtests) else ""
        return replace(ClassForecaster.fit(observed, backtests, self.is_ordered), rule=rule)

    def _lost_to_moving_average(self, backtests: Sequence[Backtest[ClassForecaster]]) -> bool:
        losses = []
        for forecaster, observed, scored in backtests:
            forecast = forecaster.forecast(observed).of_rows(scored)
            shares = np.broadcast_to(forecaster.shares, forecast.predicted.shape)
            guesses = forecast.predicted, forecast.rules[MOVING_AVERAGE], shares
            losses.append([self.loss(observed.y[scored], guess) for guess in guesses])
        return self.loses_to_rule(*map(self.error, np.hstack(losses)))

    def family_names(self, recipe: "Recipe") -> list[str]:
        suited = [name for name in CLASSIFIERS if self.is_ordered or name != "ordinal"]
        quick = [name for name in suited if name in _QUICK]
        return recipe.family_names(suited, {"quick": quick, "standard": suited, "thorough": suited})

    def find_family(self, name: str) -> "type[BaseFamily]":
        if name not in CLASSIFIERS:
            raise BadInput(
                "it predicts numbers, and the target is a class. The families for classes are "
                + ", ".join(CLASSIFIERS)
            )
        if name == "ordinal" and not self.is_ordered:
            raise BadInput("it needs the order of the classes")
        return find_classifier(name)

    def strata(self, y: Floats) -> Ints | None:
        return y.astype(np.int64)

    def target_scale(self, y: Floats, power: float) -> Scale:
        return Indicators(len(self.classes))

    def blend_weights(self, out_of_fold: Floats, y: Floats, groups: Ints) -> Floats:
        """Soft weights, moved toward the best mixture as far as the independent rows allow."""
        from scipy.optimize import nnls  # predicting needs no SciPy

        count = len(out_of_fold)
        errors = self.errors(y, out_of_fold).reshape(count, -1)
        products = errors @ errors.T / len(y) + 1e-3 * np.eye(count)
        products /= products.diagonal().min()
        soft = products.diagonal() ** -_SHARPNESS
        pull = _PRIOR_ROWS / effective_rows(groups)
        # Least squares for w'·products·w + pull·|w − soft|², and a heavy row for a sum of one.
        design = [np.linalg.cholesky(products).T, pull**0.5 * np.eye(count), np.full(count, 1e3)]
        wanted = np.r_[np.zeros(count), pull**0.5 * soft / soft.sum(), 1e3]
        weights = nnls(np.vstack(design), wanted)[0]
        weights[weights < min(_LEAST_WEIGHT, weights.max())] = 0.0
        return weights / weights.sum()

    def calibrate(self, training: TrainingRows, blended: Floats, masked: Floats | None) -> Bounds:
        return fit_sets(training, blended, masked, self.loss, self.is_ordered)

    def _indicators(self, y: Floats) -> Floats:
        return Indicators(len(self.classes)).apply(y)

    def _sets(self, predicted: Floats, bounds: np.ndarray) -> Mask:
        """Sets from `bounds`, which may be a mean of several repeats' sets."""
        sets = bounds >= 0.5
        sets[np.arange(len(sets)), predicted.argmax(axis=1)] = True
        return sets

    def _more_columns(self, sets: Mask) -> dict[str, Any]:
        return {}


@stored
@dataclass(frozen=True)
class OrderedClassification(Classification):
    """`classes` run from the best ground to the worst, so a far miss costs more than a near one.

    The loss is Epstein's ranked probability score: the mean, over the boundaries between classes,
    of the squared error of the probability of lying below each.
    """

    error_name = "rps"
    error_label = "ranked probability score"
    main_metrics = ("rps", *Classification.main_metrics, "far_misses")
    is_ordered = True

    def errors(self, y: Floats, predicted: Floats) -> Floats:
        below = super().errors(y, predicted).cumsum(axis=-1)[..., :-1]
        return below / np.sqrt(len(self.classes) - 1)

    def loss(self, y: Floats, predicted: Floats) -> Floats:
        return np.where(y < 0, 1.0, super().loss(y, predicted))

    def metrics(self, y: Floats, predicted: Floats) -> dict[str, float]:
        is_far = (np.abs(predicted.argmax(axis=1) - y) > 1) | (y < 0)
        rps = self.error(self.loss(y, predicted))
        return {"rps": rps, **super().metrics(y, predicted), "far_misses": float(is_far.mean())}

    def _sets(self, predicted: Floats, bounds: np.ndarray) -> Mask:
        sets = super()._sets(predicted, bounds)
        return (sets.cumsum(axis=1) > 0) & (sets[:, ::-1].cumsum(axis=1) > 0)[:, ::-1]

    def _more_columns(self, sets: Mask) -> dict[str, Any]:
        return {"cautious": self.shown(len(self.classes) - 1 - sets[:, ::-1].argmax(axis=1))}


def classification_of(classes: Sequence[object], is_ordered: bool, what: str) -> Problem:
    """Return the problem with these classes. `what` names their column in a refusal."""
    names = [class_name(label) for label in classes]
    if len({class_key(name) for name in names} - {""}) < len(names):
        raise BadInput(f"The classes of {what} must differ, and not be blank: {', '.join(names)}.")
    if len(names) < 2:
        raise BadInput(f"{what} has one class or none, so there is nothing to tell apart.")
    if len(names) > MOST_CLASSES:
        raise BadInput(
            f"{what} has {len(names):,} different values, and there may be {MOST_CLASSES} classes "
            "at most. Merge the rare ones, or choose another target."
        )
    return problem_with(names, is_ordered)


def problem_with(classes: list[str], is_ordered: bool) -> Problem:
    """Return the problem of a target with these classes. One with none is a number."""
    if not classes:
        return REGRESSION
    return OrderedClassification(classes) if is_ordered else Classification(classes)
