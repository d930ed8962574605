"""Compiling loops with numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that compiles a loop, and keeps the result on disk if it can."""

    def decorate(loop: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(loop)
        except RuntimeError:  # neither the install nor the user's cache folder can be written
            return njit(nogil=True, **options)(loop)

    return decorate
