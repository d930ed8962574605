"""What each metric is called on a page or in a sentence."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rockcore.common.formatting import figure
from rockcore.study.history import Version
from rockcore.study.summary import RunSummary

if TYPE_CHECKING:
    from rockcore.learn.problem import Problem

NUMBER_METRICS = {
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "mape": "MAPE, %",
    "r2": "R²",
    "squared_correlation": "r²",
    "sdr": "SDR",
    "accuracy": "accuracy, %",
}
CLASS_METRICS = {
    "rps": "RPS",
    "brier": "Brier score",
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "skill": "skill",
    "far_misses": "far misses",
}
_HEADLINE_DIGITS = {"rmse": 4, "r2": 3, "rps": 4, "brier": 4, "accuracy": 3}
_IN_TARGETS_UNIT = ("rmse", "mae", "sdr")


def problem_of(run: RunSummary | Version) -> "Problem":
    """Return the problem of a run or a version."""
    from rockcore.learn.classification import problem_with  # listing versions needs no pandas

    return problem_with(run.classes or [], bool(run.classes_ordered))


def metric_names(problem: "Problem") -> dict[str, str]:
    """Return the name of each of a problem's metrics, by its key."""
    return NUMBER_METRICS if problem.error_name in NUMBER_METRICS else CLASS_METRICS


def metric_title(metric: str, problem: "Problem", target: str) -> str:
    """Return a metric's name, with the target's unit if it is in that."""
    from rockcore.report.blocks import in_unit

    name = metric_names(problem)[metric]
    return in_unit(name, target) if metric in _IN_TARGETS_UNIT else name


def score_cells(versions: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    """Return each version's headline scores as text, under the titles that any of them has."""
    names = NUMBER_METRICS | CLASS_METRICS
    shown = [
        key for key in _HEADLINE_DIGITS if any(version.get(key) is not None for version in versions)
    ]
    return [
        {names[key]: figure(version.get(key), _HEADLINE_DIGITS[key]) for key in shown}
        for version in versions
    ]
