"""Commands by which an operator chooses the champion and the campaigns that count."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rockcore.cli.options import Location, StudyName, open_store
from rockcore.cli.output import say

if TYPE_CHECKING:
    from collections.abc import Callable

    from rockcore.pipeline.results import Decision

Campaign = Annotated[str, Argument(help="The campaign.")]
Reason = Annotated[str, Option(help="Why, for the history.")]


def promote(
    name: StudyName,
    version: Annotated[int, Argument(help="The version.")],
    reason: Reason = "",
    store: Location = None,
) -> None:
    """Make a version the champion, whatever the gate said."""
    from rockcore.pipeline import decide

    _decide(decide.promote, store, name, version, reason)


def rollback(name: StudyName, reason: Reason = "", store: Location = None) -> None:
    """Return to the champion before this one."""
    from rockcore.pipeline import decide

    _decide(decide.rollback, store, name, reason)


def withdraw(campaign: Campaign, reason: Reason = "", store: Location = None) -> None:
    """Take a campaign's rows out of every table. Nothing is deleted."""
    from rockcore.pipeline import decide

    _decide(decide.withdraw, store, campaign, reason)


def restore(campaign: Campaign, reason: Reason = "", store: Location = None) -> None:
    """Let a withdrawn or held campaign in."""
    from rockcore.pipeline import decide

    _decide(decide.restore, store, campaign, reason)


def _decide(action: "Callable[..., Decision]", location: str | None, *arguments: object) -> None:
    from rockcore.cli.session import announce

    decision = action(store := open_store(location), *arguments)
    say([decision.message])
    if decision.changed:
        announce(action.__name__, store, decision)
