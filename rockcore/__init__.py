"""Honest models of rock strength, charge and overbreak."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rockcore.learn.regressor import RockRegressor
    from rockcore.store.champion import load_champion

__all__ = ["RockRegressor", "load_champion"]
_HOMES = {"RockRegressor": "rockcore.learn.regressor", "load_champion": "rockcore.store.champion"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts at once.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
