"""Loading a study's stored versions, to predict with."""

from pathlib import Path

from rockcore.store.history import History
from rockcore.store.objects import Store
from rockcore.store.runs import Run
from rockcore.study.champion import Champion


def load_version(history: History, version: int | None = None) -> Champion:
    """Load one version of a study; by default its champion."""
    event = history.version(version)
    model = Run(history.store, history.name, event["run"]).model
    fields = {key: event[key] for key in ("version", "table", "target", "window")}
    fields |= {"is_simulated": event["simulated"], "derived": event.get("derived", {})}
    return Champion(history.name, **fields, model=model)


def load_champion(
    name: str, store: str | Path | None = None, version: int | None = None
) -> Champion:
    """Load a study's champion, or another of its versions.

    Parameters
    ----------
    store
        A folder or `s3://` prefix. By default `ROCKCORE_STORE`, or else `./rockcore-store`.
    """
    return load_version(History.of(Store(store).checked(), name), version)
