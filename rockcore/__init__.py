"""Honest models of rock strength, charge and overbreak."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rockcore.learn.estimators import RockRegressor
    from rockcore.pipeline.versions import load_champion

__all__ = ["RockRegressor", "load_champion"]
_HOMES = {
    "RockRegressor": "rockcore.learn.estimators",
    "load_champion": "rockcore.pipeline.versions",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts at once.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
