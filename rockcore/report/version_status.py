"""Where a version stands today. That changes after its report is drawn, so it is kept apart."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rockcore.common.formatting import listed
from rockcore.store.catalog import Catalog
from rockcore.study.history import History

if TYPE_CHECKING:
    from rockcore.report.live import LiveFigures

_MOST_HOLDS = 5


@dataclass(frozen=True)
class VersionStatus:
    """Whether to use a version, and what has happened since it was made.

    Attributes
    ----------
    verdict, reason
        Whether to use it, in a sentence, and why.
    news
        Holds, withdrawals and later refusals that bear on it.
    left_out
        The campaigns that `restore` would let into the study.
    live
        How it, or the study under it, has done on rows that were measured later.
    """

    is_champion: bool
    verdict: str
    reason: str
    news: list[str]
    left_out: list[str]
    live: "LiveFigures | None" = None

    @classmethod
    def of(
        cls,
        history: History,
        number: int,
        catalog: Catalog,
        learned_from: Collection[str],
        live: "LiveFigures | None" = None,
    ) -> "VersionStatus":
        """Describe version `number`, which was trained on the campaigns `learned_from`."""
        is_champion, latest = number == history.champion, history.versions[-1]
        withdrawn = [name for name, state in catalog.campaigns.items() if state.withdrawn]
        held = history.standing_holds(catalog)
        news = []
        if gone := [name for name in withdrawn if name in learned_from]:
            news.append(f"It learned from {listed(gone, 4)}, withdrawn since.")
        if is_champion or number == latest.number:
            news += list(held.values())[:_MOST_HOLDS]
            if history.resting:
                news.append(f"The study rests until its rows change. {history.resting}")
        if is_champion and (refusal := open_refusal(history)):
            news.append(refusal)
        return cls(is_champion, *verdict_on(history, number), news, [*held, *withdrawn], live)


def verdict_on(history: History, number: int) -> tuple[str, str]:
    """Return whether to use a version, and why."""
    made, chosen = history.version(number), history.chosen_by(number)
    if number == history.champion:
        assert chosen
        verdict = f"Use version {number}: it is the champion."
        if chosen["kind"] == "version":
            return verdict, f"It was published on {made.time[:10]}. {made.reason}"
        how = "A person promoted it" if chosen["kind"] == "promote" else "A rollback returned to it"
        gate = "" if made.published else f" The gate had refused it: {made.reason}"
        return verdict, f"{how} on {chosen['time'][:10]}: {_sentence(chosen['reason'])}{gate}"
    if not (ended := history.deposed_by(number)):
        return f"Do not use version {number}: it was not published.", made.reason
    day = ended["time"][:10]
    if ended["kind"] == "rollback":
        return f"Do not use version {number}: it was rolled back on {day}.", _sentence(
            ended["reason"]
        )
    return (
        f"Version {number} is no longer the champion.",
        f"Version {ended['version']} took its place on {day}.",
    )


def warning_on(history: History, number: int) -> str:
    """Return what to tell someone who predicts with a version; nothing if it is the champion."""
    if number == history.champion:
        return ""
    if history.deposed_by(number):
        return " ".join(verdict_on(history, number))
    reason = history.version(number).reason
    return f"Version {number} was refused, and is not the champion. {reason}"


def open_refusal(history: History) -> str:
    """Return why the latest version was refused, unless a person has chosen a champion since."""
    latest = history.versions[-1]
    chosen = history.champion and history.chosen_by(history.champion)
    if chosen and chosen["number"] >= latest.event_number:
        return ""
    return f"Version {latest.number} was refused. {latest.reason}"


def _sentence(reason: str) -> str:
    return reason if reason.endswith((".", "!", "?")) else f"{reason}."
