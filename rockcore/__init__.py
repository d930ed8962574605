"""Honest models of rock strength, charge and overbreak."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rockcore.common.errors import BadInput
    from rockcore.learn.estimators import RockClassifier, RockRegressor
    from rockcore.pipeline.ingest.inspect import read_table
    from rockcore.pipeline.predict.versions import load_champion
    from rockcore.project import Project

__all__ = ["BadInput", "Project", "RockClassifier", "RockRegressor", "load_champion", "read_table"]
_HOMES = {
    "BadInput": "rockcore.common.errors",
    "Project": "rockcore.project",
    "RockClassifier": "rockcore.learn.estimators",
    "RockRegressor": "rockcore.learn.estimators",
    "load_champion": "rockcore.pipeline.predict.versions",
    "read_table": "rockcore.pipeline.ingest.inspect",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts at once.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
