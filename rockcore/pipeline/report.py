"""A version's page."""

import tempfile
from pathlib import Path

from rockcore.store.history import History
from rockcore.store.objects import Store
from rockcore.store.runs import Run, report_key


def write_report(store: Store, name: str, version: int) -> None:
    """Store a version's page, unless it is there."""
    if not store.exists(key := report_key(name, version)):
        store.put(key, draw_report(History(store, name), version))


def draw_report(history: History, version: int) -> bytes:
    """Draw a version's page from its stored results."""
    from rockcore.report.run_page import run_page  # a stored page opens without its libraries

    run = Run(history.store, history.name, history.version(version)["run"])
    return run_page(history.name, history.versions[:version], run)


def report_file(store: Store, name: str, version: int | None, out: Path | None) -> Path:
    """Return a file on this machine with a version's page: `out`, or else the store's own."""
    key = report_key(name, number := History.of(store, name).shown(version)["version"])
    write_report(store, name, number)
    if store.is_local and not out:
        return Path(store.where(key))
    path = out or Path(tempfile.mkdtemp()) / f"{name}.html"
    path.write_bytes(store.get(key))
    return path
