"""An operator's decisions: which version is the champion, and which campaigns count."""

import getpass
from datetime import datetime

from rockcore.pipeline.results import Decision
from rockcore.pipeline.views.report import refresh_reports
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.history import History


def signature(name: str) -> str:
    """Return who decides at a terminal or in Python: the name given, or else the user's login."""
    try:
        return name.strip() or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""


def promote(store: Store, name: str, version: int, reason: str = "", by: str = "") -> Decision:
    """Make a version the champion, whatever the gate said."""
    history = History.of(store, name)
    changed = history.promote(version, reason, by)
    refresh_reports(history)
    message = f"Version {version} is {'now' if changed else 'already'} the champion of {name}."
    return Decision("version.promoted", name, message, changed)


def rollback(
    store: Store, name: str, reason: str = "", from_version: int | None = None, by: str = ""
) -> Decision:
    """Return to the champion before this one; with `from_version`, only if that is the champion."""
    history = History.of(store, name)
    if from_version is not None:
        history.version(from_version)
    version = history.rollback(reason, from_version, by)
    refresh_reports(history)
    if version:
        message = f"Version {version} is the champion of {name} again."
    else:
        champion = f"version {history.champion} is" if history.champion else "it has none"
        message = (
            f"Version {from_version} is not the champion of {name}: {champion}. "
            "So nothing has changed."
        )
    return Decision("version.promoted", name, message, bool(version))


def rollback_once(
    store: Store, name: str, reason: str, asked_at: datetime, by: str = ""
) -> Decision:
    """Roll back for a request that names no version, and may be a repeat or have waited long.

    It undoes only a publication or a promotion that came before `asked_at`.
    """
    history = History.of(store, name)
    if not (champion := history.champion):
        return rollback(store, name, reason)  # which says that there is nothing to return to
    chosen = history.successions[-1]
    if chosen["kind"] == "rollback":
        how = "by a rollback already"
    elif datetime.fromisoformat(chosen["time"]) > asked_at:
        how = "after this rollback was asked for"
    else:
        return rollback(store, name, reason, champion, by)
    refresh_reports(history)  # an earlier try may have died before this
    message = f"Version {champion} became the champion of {name} {how}, so nothing has changed."
    if history.earlier_champion:
        message += f" To undo it, set the field “from_version” to {champion}."
    return Decision("version.promoted", name, message, changed=False)


def withdraw(store: Store, campaign: str, reason: str = "", by: str = "") -> Decision:
    """Take a campaign's rows out of every table."""
    catalog = Catalog(store)
    changed = catalog.withdraw(campaign, reason, by)
    for history in History.of_all(store):
        refresh_reports(history)
    state = "withdrawn. A retrain gives models without it" if changed else "withdrawn already"
    message = f"Campaign {campaign} is {state}."
    return Decision("campaign.withdrawn", campaign, message, changed, catalog.has_logs)


def restore(store: Store, campaign: str, reason: str = "", by: str = "") -> Decision:
    """Let a withdrawn or held campaign in."""
    catalog, histories = Catalog(store), History.of_all(store)
    is_held = any(campaign in history.standing_holds(catalog) for history in histories)
    is_out = catalog.campaign(campaign).withdrawn or is_held
    if changed := is_out and catalog.restore(campaign, reason, by):
        for history in histories:
            refresh_reports(history)
    state = (
        "restored. A retrain gives models with it"
        if changed
        else "neither withdrawn nor held, so nothing has changed"
    )
    message = f"Campaign {campaign} is {state}."
    return Decision("campaign.restored", campaign, message, changed, catalog.has_logs)
