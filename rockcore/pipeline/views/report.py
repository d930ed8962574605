"""A version's page, kept true to where the version stands today."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rockcore.common.errors import Damaged
from rockcore.pipeline.views.kept_pages import keep_page, self_contained
from rockcore.report.version_status import VersionStatus
from rockcore.store.catalog import Catalog
from rockcore.store.disk import Unwritable
from rockcore.store.objects import Store
from rockcore.study.history import History
from rockcore.study.runs import report_key

if TYPE_CHECKING:
    from rockcore.pipeline.track.record import TrackRecord


def current_report(history: History, version: int) -> bytes:
    """Return a version's page: the stored one with today's verdict, or else one drawn afresh."""
    return _updated(history, version, _stored(history, version))


def write_report(store: Store, name: str, version: int) -> None:
    """Store a version's page, and bring those of the study's other recent versions up to date."""
    refresh_reports(History(store, name), version)


def refresh_reports(history: History, needed: int | None = None) -> None:
    """Update the stored pages that the latest run or decision may have outdated.

    Only a champion's page and the latest version's speak of later events, so these and their
    forerunners are all that can be stale. The page of version `needed` is drawn if it is absent.
    """
    recent = {event["version"] for event in history.successions[-2:]}
    recent |= {version.number for version in history.versions[-2:]}
    for version in sorted(recent - {needed}):
        with suppress(Damaged):  # a damaged version must not stop a decision about another
            if stored := _stored(history, version):
                _store_updated(history, version, stored)
    if needed:
        _store_updated(history, needed, _stored(history, needed))


def refresh_live_figures(history: History, record: "TrackRecord") -> None:
    """Put a study's track record, as it has just been read, into its champion's stored page."""
    from rockcore.report.page import with_standing

    number = history.version().number
    if page := with_standing(_stored(history, number), _standing(history, number, record)):
        history.store.put(report_key(history.name, number), page)


def _store_updated(history: History, version: int, stored: bytes) -> None:
    page = _updated(history, version, stored)
    keep_page(history.store, report_key(history.name, version), page, stored)


def report_file(store: Store, name: str, version: int | None, out: Path | None) -> Path:
    """Return a file on this machine with a version's page: `out`, or else the store's own."""
    history = History.of(store, name)
    number = history.shown(version).number
    if store.is_local and not out:
        with suppress(Unwritable):
            refresh_reports(history, number)
            return Path(store.where(report_key(name, number)))
    from rockcore.common.write import write_file

    path = out or Path(tempfile.mkdtemp()) / f"{name}.html"
    return write_file(current_report(history, number), path)


def _stored(history: History, version: int) -> bytes:
    """Return the stored page, or nothing if it is absent or cut short: it can be drawn again."""
    try:
        page = history.store.get(report_key(history.name, version))
    except FileNotFoundError:
        return b""
    return page if page.rstrip().endswith(b"</html>") else b""


def _standing(history: History, version: int, record: "TrackRecord | None" = None) -> VersionStatus:
    from rockcore.pipeline.track.monitor import live_figures, record_for_pages

    catalog, summary = Catalog(history.store), history.run_of(history.version(version)).summary
    live = live_figures(history, version, record or record_for_pages(history, catalog))
    return VersionStatus.of(history, version, catalog, summary.campaigns, live)


def _updated(history: History, version: int, stored: bytes) -> bytes:
    from rockcore.report.page import with_standing

    run, standing = history.run_of(history.version(version)), _standing(history, version)
    if page := with_standing(self_contained(stored), standing):
        return page
    from rockcore.report.run_page import run_page  # a stored page opens without its libraries

    return run_page(history.name, history.versions[:version], run, standing)
