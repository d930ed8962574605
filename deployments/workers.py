"""Telling at once whether a worker on this machine is alive, without waiting for heartbeats.

Each worker has a folder under rockcore's home, and holds a lock in it. The system frees the lock
when the process ends, however it ends. Unlike a process id, it cannot come to mean another process.
"""

import os
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from rockcore.deployments.settings import prefect_home

NAME_PREFIX = "rockcore-"
# Tells a run's process which worker started it.
NAME_VARIABLE = "ROCKCORE_WORKER_NAME"


def new_name() -> str:
    """Return a name that no other worker has had."""
    return NAME_PREFIX + os.urandom(8).hex()


def life_lock(name: str) -> FileLock:
    """Return the lock that the named worker holds for as long as it lives."""
    _folder(name).mkdir(parents=True, exist_ok=True)
    return FileLock(_folder(name) / "alive.lock")


def is_local(name: str) -> bool:
    """Return whether the named worker was started from this home, and is not yet forgotten."""
    return name.startswith(NAME_PREFIX) and _folder(name).is_dir()


def is_alive(name: str) -> bool:
    """Return whether the named worker is local, and its process still runs."""
    if not is_local(name):
        return False
    try:
        with life_lock(name).acquire(blocking=False):
            return False
    except Timeout:
        return True


def forget(name: str) -> None:
    """Remove the folder of a worker that has ended."""
    shutil.rmtree(_folder(name), ignore_errors=True)


def _folder(name: str) -> Path:
    return prefect_home() / "workers" / Path(name).name
