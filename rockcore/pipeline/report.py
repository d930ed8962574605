"""A version's page."""

from rockcore.report.run_page import run_page
from rockcore.store.history import History
from rockcore.store.objects import Store
from rockcore.store.runs import Run, report_key


def write_report(store: Store, name: str, version: int) -> None:
    if not store.exists(key := report_key(name, version)):
        store.put(key, draw_report(History(store, name), version))


def draw_report(history: History, version: int) -> bytes:
    run = Run(history.store, history.name, history.version(version)["run"])
    return run_page(history.name, history.versions[:version], run)
