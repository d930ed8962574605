"""Each search's trials and chosen settings, as rows of tables."""

from collections.abc import Mapping
from typing import Any

from rockcore.learn.splits import Split
from rockcore.study.cross_validation import Outcome

CURVES = ("loss_curve", "validation_curve")


def search_rows(split: Split, fits: Mapping[str, Outcome]) -> dict[str, list[dict[str, Any]]]:
    """Return the rows of the tables `trials` and `settings` for one split."""
    trials, chosen = [], []
    for name, outcome in fits.items():
        place = {"family": name} | ({"repeat": split.number} if split.kind == "repeat" else {})
        trials += [
            {**place, "trial": number, **_error_of(trial), "settings": _spelled(trial["settings"])}
            for number, trial in enumerate(outcome.trials)
        ]
        settings = {
            key: value for key, value in outcome.details.items() if key not in (*CURVES, "note")
        }
        chosen.append({**place, "settings": _spelled(settings)})
    return {"trials": trials, "settings": chosen}


def _error_of(trial: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in trial.items() if name != "settings"}


def _spelled(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in settings.items()
    )
