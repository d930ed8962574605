"""Clearing what a store can make again. No record, decision, forecast or version is touched."""

import re
import time
from dataclasses import dataclass, field

from rockcore.common.errors import Damaged
from rockcore.pipeline.views.report import refresh_reports
from rockcore.store.objects import Listing, Store
from rockcore.study.history import History, last_reported_version
from rockcore.study.runs import Run, report_key, snapshot_key

# What no run has taken up or added to for this long is of a run that died.
_ABANDONED_S = 7 * 24 * 3600
# What a folder store writes before it gives an object its name.
_UNFINISHED = re.compile(r".*/\.[0-9a-f]{16}")


@dataclass(frozen=True)
class Pruning:
    """What `prune` removed, or with `dry_run` would remove.

    Attributes
    ----------
    removed : dict of str to dict of str to int
        By kind, such as "fits", the size in bytes of each object.
    dry_run : bool
        Whether the objects were only listed.
    """

    removed: dict[str, dict[str, int]] = field(default_factory=dict)
    dry_run: bool = False

    @property
    def freed_bytes(self) -> int:
        """The size of all the objects together."""
        return sum(sum(sizes.values()) for sizes in self.removed.values())

    @property
    def summary(self) -> str:
        """The outcome in a few words."""
        if not self.removed:
            return "found nothing to clear"
        return f"{'would free' if self.dry_run else 'freed'} {_megabytes(self.freed_bytes)}"

    def __str__(self) -> str:
        lines = [
            f"{kind.capitalize()}: {len(sizes):,}, of {_megabytes(sum(sizes.values()))}."
            for kind, sizes in self.removed.items()
        ]
        return "\n".join([*lines, f"Pruning {self.summary}."])


def prune(store: Store, dry_run: bool = False) -> Pruning:
    """Remove caches and the leavings of dead runs.

    Nothing refers to any of them but a run that is going, which makes a missing fit again. So
    they can go in any order, and at any time.
    """
    histories = History.of_all(store)
    found = {
        "fits": _finished_fits(store, histories),
        "reports": {key: page for each in histories for key, page in _old_reports(each).items()},
        "leftovers": _leftovers(store),
    }
    removed = {
        kind: {key: stored.size_bytes for key, stored in listing.items()}
        for kind, listing in found.items()
        if listing
    }
    if not dry_run:
        store.delete_many([key for sizes in removed.values() for key in sizes])
        for history in histories:  # an earlier release put a copy of Plotly in each
            refresh_reports(history)
    return Pruning(removed, dry_run)


def _finished_fits(store: Store, histories: list[History]) -> Listing:
    """List the fits from before the latest version. Later ones may be of a run that is going."""
    ends = [
        store.last_written(history.ledger.keys.manifest(version.event_number))
        for history in histories
        for version in history.versions[-1:]
    ]
    ended = max([*ends, time.time() - _ABANDONED_S])
    return {key: fit for key, fit in store.listing("fits").items() if fit.written_s <= ended}


def _old_reports(history: History) -> Listing:
    """List a study's pages, but for the champion's and the latest one."""
    store, name = history.store, history.name
    listing = store.listing(f"studies/{name}/reports")
    # The last page also shows how long the history of an earlier release's store must be.
    kept = {history.champion, len(history.versions), last_reported_version(store, name)}
    old = {report_key(name, each.number) for each in history.versions if each.number not in kept}
    return {key: page for key, page in listing.items() if key in old}


def _leftovers(store: Store) -> Listing:
    """List what dead runs and writers left long ago, and the old snapshots that no run names."""
    found, snapshots = _unfinished_files(store), store.listing("snapshots")
    for study in store.names("studies"):
        versions = {version.run for version in History(store, study).versions}
        for name in versions.union(store.names(f"studies/{study}/runs")):
            run = Run(store, study, name)
            try:
                snapshots.pop(snapshot_key(run.summary.snapshot), None)
            except Damaged:
                if name in versions or store.exists(run.summary_key):
                    snapshots = {}  # any of them may be this run's
                else:
                    found |= store.listing(run.folder)
    abandoned = time.time() - _ABANDONED_S
    return {key: each for key, each in (found | snapshots).items() if each.written_s < abandoned}


def _unfinished_files(store: Store) -> Listing:
    # What lies in the inbox is the user's, whatever it is called. S3 has no unfinished objects.
    folders = ("cache", "catalog", "files", "originals", "studies", "tables") * store.is_local
    listed = (each for folder in folders for each in store.listing(folder).items())
    return {key: stored for key, stored in listed if _UNFINISHED.fullmatch(key)}


def _megabytes(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.1f} MB"
