"""An operator's decisions, as forms in the Prefect UI."""

from rockcore.flows.defining import rock_flow
from rockcore.store.catalog import Catalog
from rockcore.store.history import History
from rockcore.store.objects import Store
from rockcore.tasks.notices import emit, show_text


@rock_flow("promote", lambda given: f"{given['name']} {given['version']}")
def promote(name: str, version: int, reason: str = "") -> None:
    """Make a version the champion, whatever the gate said.

    Args:
        name: The study.
        version: The version's number.
        reason: Why, for the study's history.
    """
    History.of(Store(), name).promote(version, reason)
    _tell("version.promoted", name, f"Version {version} is the champion of {name}.")


@rock_flow("rollback", lambda given: given["name"])
def rollback(name: str, reason: str = "") -> None:
    """Return to the champion before this one.

    Args:
        name: The study.
        reason: Why, for the study's history.
    """
    version = History.of(Store(), name).rollback(reason)
    _tell("version.promoted", name, f"Version {version} is the champion of {name} again.")


@rock_flow("withdraw", lambda given: given["campaign"])
def withdraw(campaign: str) -> None:
    """Take a campaign's rows out of every table, and retrain without them. Nothing is deleted.

    Args:
        campaign: The campaign's name.
    """
    Catalog(Store()).withdraw(campaign)
    _tell("campaign.withdrawn", campaign, f"Campaign {campaign} is withdrawn.")


@rock_flow("restore", lambda given: given["campaign"])
def restore(campaign: str) -> None:
    """Let a withdrawn or held campaign in, and retrain with it.

    Args:
        campaign: The campaign's name.
    """
    Catalog(Store()).restore(campaign)
    _tell("campaign.restored", campaign, f"Campaign {campaign} is restored.")


def _tell(event: str, subject: str, sentence: str) -> None:
    show_text(f"decision-{subject}", subject, [sentence])
    emit(event, Store(), subject, sentence)
