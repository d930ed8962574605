"""An operator's decisions: which version is the champion, and which campaigns count."""

from rockcore.pipeline.report import refresh_reports
from rockcore.pipeline.results import Decision
from rockcore.store.catalog import Catalog
from rockcore.store.history import History, study_names
from rockcore.store.objects import Store


def promote(store: Store, name: str, version: int, reason: str = "") -> Decision:
    """Make a version the champion, whatever the gate said."""
    history = History.of(store, name)
    changed = history.promote(version, reason)
    refresh_reports(history)
    message = f"Version {version} is {'now' if changed else 'already'} the champion of {name}."
    return Decision("version.promoted", name, message, changed)


def rollback(store: Store, name: str, reason: str = "") -> Decision:
    """Return to the champion before this one."""
    history = History.of(store, name)
    version = history.rollback(reason)
    refresh_reports(history)
    return Decision("version.promoted", name, f"Version {version} is the champion of {name} again.")


def withdraw(store: Store, campaign: str, reason: str = "") -> Decision:
    """Take a campaign's rows out of every table."""
    catalog = Catalog(store)
    changed = catalog.withdraw(campaign, reason)
    for name in study_names(store):
        refresh_reports(History(store, name))
    state = "withdrawn. A retrain gives models without it" if changed else "withdrawn already"
    message = f"Campaign {campaign} is {state}."
    return Decision("campaign.withdrawn", campaign, message, changed, catalog.has_logs)


def restore(store: Store, campaign: str, reason: str = "") -> Decision:
    """Let a withdrawn or held campaign in."""
    catalog, histories = Catalog(store), [History(store, name) for name in study_names(store)]
    is_held = any(campaign in history.standing_holds(catalog) for history in histories)
    if changed := catalog.campaign(campaign).withdrawn or is_held:
        catalog.restore(campaign, reason)
        for history in histories:
            refresh_reports(history)
    state = (
        "restored. A retrain gives models with it"
        if changed
        else "neither withdrawn nor held, so nothing has changed"
    )
    message = f"Campaign {campaign} is {state}."
    return Decision("campaign.restored", campaign, message, changed, catalog.has_logs)
