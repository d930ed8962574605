"""Commands by which an operator chooses the champion and the campaigns that count."""

from typing import Annotated

from typer import Argument, Option

from rockcore.cli.options import Location, StudyName, open_store
from rockcore.cli.output import say

Campaign = Annotated[str, Argument(help="The campaign.")]
Reason = Annotated[str, Option(help="Why, for the history.")]
By = Annotated[str, Option(help="Who decides. By default, your login name.")]


def promote(
    name: StudyName,
    version: Annotated[int, Argument(help="The version.")],
    reason: Reason = "",
    by: By = "",
    store: Location = None,
) -> None:
    """Make a version the champion, whatever the gate said."""
    _decide("promote", store, name, version, reason, by=by)


def rollback(name: StudyName, reason: Reason = "", by: By = "", store: Location = None) -> None:
    """Return to the champion before this one."""
    _decide("rollback", store, name, reason, by=by)


def withdraw(campaign: Campaign, reason: Reason = "", by: By = "", store: Location = None) -> None:
    """Take a campaign's rows out of every table. Nothing is deleted."""
    _decide("withdraw", store, campaign, reason, by=by)


def restore(campaign: Campaign, reason: Reason = "", by: By = "", store: Location = None) -> None:
    """Let a withdrawn or held campaign in."""
    _decide("restore", store, campaign, reason, by=by)


def _decide(action: str, location: str | None, *arguments: object, by: str) -> None:
    """Call the function of `pipeline.decide` that is named `action`, as its flow is."""
    from rockcore.cli.session import announce
    from rockcore.pipeline import decide

    store = open_store(location)
    decision = getattr(decide, action)(store, *arguments, by=decide.signature(by))
    say([decision.message])
    if decision.changed:
        announce(action, store, decision)
