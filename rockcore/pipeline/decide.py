"""An operator's decisions: which version is the champion, and which campaigns count."""

from rockcore.pipeline.results import Decision
from rockcore.store.catalog import Catalog
from rockcore.store.history import History
from rockcore.store.objects import Store


def promote(store: Store, name: str, version: int, reason: str = "") -> Decision:
    """Make a version the champion, whatever the gate said."""
    changed = History.of(store, name).promote(version, reason)
    message = f"Version {version} is {'now' if changed else 'already'} the champion of {name}."
    return Decision("version.promoted", name, message, changed)


def rollback(store: Store, name: str, reason: str = "") -> Decision:
    """Return to the champion before this one."""
    version = History.of(store, name).rollback(reason)
    return Decision("version.promoted", name, f"Version {version} is the champion of {name} again.")


def withdraw(store: Store, campaign: str) -> Decision:
    """Take a campaign's rows out of every table."""
    changed = Catalog(store).withdraw(campaign)
    state = "withdrawn. A retrain gives models without it" if changed else "withdrawn already"
    return Decision("campaign.withdrawn", campaign, f"Campaign {campaign} is {state}.", changed)


def restore(store: Store, campaign: str) -> Decision:
    """Let a withdrawn or held campaign in."""
    Catalog(store).restore(campaign)
    message = f"Campaign {campaign} is restored. A retrain gives models with it."
    return Decision("campaign.restored", campaign, message)
