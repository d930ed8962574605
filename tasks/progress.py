"""Waiting for fanned-out tasks, while telling the terminal and the Prefect UI how far they are."""

import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.futures import PrefectFuture, as_completed

# Is told the stage, and how many of how many tasks are done.
WATCHER: ContextVar[Callable[[str, int, int], None]] = ContextVar(
    "watcher", default=lambda *_: None
)
_ARTIFACT_EVERY_S = 2.0


def follow(stage: str, futures: Sequence[PrefectFuture[Any]]) -> None:
    if not futures:
        return
    WATCHER.get()(stage, 0, len(futures))
    artifact, told_at = create_progress_artifact(0, description=stage), time.monotonic()
    for done, _ in enumerate(as_completed(list(futures)), 1):
        WATCHER.get()(stage, done, len(futures))
        if done == len(futures) or time.monotonic() > told_at + _ARTIFACT_EVERY_S:
            update_progress_artifact(artifact, 100 * done / len(futures))  # type: ignore[arg-type]
            told_at = time.monotonic()
