"""Which code made a result."""

from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

import rockcore
from rockcore.names import digest

_PACKAGES = ("analysis", "columns", "drilling", "learn", "models", "pipeline", "study")
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "optuna", "torch", "lightgbm", "numba")


@cache
def library_versions() -> dict[str, str]:
    return {"rockcore": version("rockcore")} | {
        name: found.version for name in _LIBRARIES for found in distributions(name=name)
    }


@cache
def code_key() -> str:
    """Changes with any source or library that a number could depend on."""
    root = Path(rockcore.__file__).parent
    sources = sorted(path for name in _PACKAGES for path in (root / name).rglob("*.py"))
    return digest(library_versions(), *(path.read_bytes() for path in sources))
