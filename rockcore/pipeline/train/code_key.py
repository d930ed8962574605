"""Which code made a result."""

from functools import cache
from importlib.metadata import distributions, version
from importlib.resources import files
from pathlib import Path

from rockcore.common.names import digest

# Listing what cannot change a number keeps a new or renamed package in the key.
_NO_NUMBERS = {"cli", "deployments", "flows", "report", "simulate", "tasks", "web"}
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "optuna", "torch", "lightgbm", "numba")


@cache
def library_versions() -> dict[str, str]:
    """Return the releases of rockcore and of the libraries that it fits with."""
    return {"rockcore": version("rockcore")} | {
        name: found.version for name in _LIBRARIES for found in distributions(name=name)
    }


@cache
def code_key() -> str:
    """Return a key that changes with any source or library that a number could depend on."""
    root = Path(str(files("rockcore")))
    sources = sorted(
        path for path in root.rglob("*.py") if path.relative_to(root).parts[0] not in _NO_NUMBERS
    )
    sources += sorted(root.glob("columns/glossaries/*.toml"))  # they choose inputs and groups
    return digest(library_versions(), *(path.read_bytes() for path in sources))
