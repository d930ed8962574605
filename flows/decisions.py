"""An operator's decisions, as forms."""

from prefect.runtime import flow_run

from rockcore.flows.base import rock_flow
from rockcore.pipeline import decide
from rockcore.pipeline.results import Decision
from rockcore.store.objects import Store
from rockcore.tasks.runner import PrefectRunner


@rock_flow("promote", lambda form: f"{form['name']} {form['version']}")
def promote(name: str, version: int, reason: str = "", by: str = "") -> Decision:
    """Make a version the champion, whatever the gate said.

    Args:
        name: The study.
        version: The version's number.
        reason: Why, for the study's history.
        by: Your name, for the history.
    """
    return _announce(decide.promote(Store(), name, version, reason, by))


@rock_flow("rollback", lambda form: form["name"])
def rollback(name: str, reason: str = "", from_version: int = 0, by: str = "") -> Decision:
    """Return to the champion before this one. A repeat changes nothing.

    Args:
        name: The study.
        reason: Why, for the study's history.
        from_version: The champion to undo. Needed only to go further back after a rollback.
        by: Your name, for the history.
    """
    if from_version:
        return _announce(decide.rollback(Store(), name, reason, from_version, by))
    return _announce(decide.rollback_once(Store(), name, reason, flow_run.scheduled_start_time, by))


@rock_flow("withdraw", lambda form: form["campaign"])
def withdraw(campaign: str, reason: str = "", by: str = "") -> Decision:
    """Take a campaign's rows out of every table, and retrain without them. Nothing is deleted.

    Args:
        campaign: The campaign's name.
        reason: Why, for the store's history.
        by: Your name, for the history.
    """
    return _announce(decide.withdraw(Store(), campaign, reason, by))


@rock_flow("restore", lambda form: form["campaign"])
def restore(campaign: str, reason: str = "", by: str = "") -> Decision:
    """Let a withdrawn or held campaign in, and retrain with it.

    Args:
        campaign: The campaign's name.
        reason: Why, for the store's history.
        by: Your name, for the history.
    """
    return _announce(decide.restore(Store(), campaign, reason, by))


def _announce(decision: Decision) -> Decision:
    PrefectRunner(Store()).notify(decision)
    return decision
