"""A study's versions, champions and held campaigns, folded from its ledger."""

import re
from copy import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from rockcore.common.errors import BadInput, RockcoreError, unknown
from rockcore.common.names import is_name
from rockcore.store.catalog import Catalog
from rockcore.store.encoding import to_record
from rockcore.store.ledger import Event, Ledger
from rockcore.store.objects import Store
from rockcore.study.runs import Run

_NUMBER_SCORES = ("rmse", "r2")
_CLASS_SCORES = ("rps", "brier", "accuracy", "balanced_accuracy")
# Who makes each kind of decision. A person's is signed in its event, since format 3.
_DECIDERS = {
    "version": "the gate",
    "hold": "the screen",
    "let_in": "the screen",
    "set_aside": "a repair",
    "lost": "a repair",
}


def study_names(store: Store) -> list[str]:
    """List the studies that have a version. A run that died before its first leaves a folder."""
    return [name for name in store.names("studies") if store.names(f"studies/{name}/history")]


def last_reported_version(store: Store, name: str) -> int:
    """Return the highest version of a study that has a report, or 0."""
    pages = map(re.compile(r"v(\d+)\.html").fullmatch, store.names(f"studies/{name}/reports"))
    return max((int(page[1]) for page in pages if page), default=0)


@dataclass(frozen=True)
class Version:
    """A numbered run of a study, as the ledger has it: enough to list it without opening the run.

    Attributes
    ----------
    number, event_number
        Its place among the study's versions, and in the ledger. Both count from 1.
    run, attempt
        The name of its run, and the `Runner.attempt` that recorded it.
    scores
        Its main held-out scores. With classes, `rmse` and `r2` are None and others follow.
    published, reason
        Whether the gate made it the champion, and why.
    field
        How the champion before it did on the rows that were new, if any were.
    definition, proposed
        The key of a new definition that it brought into force, or of one that the gate refused.
    sources, catalog
        The key of the files that it drew on, and how many of the catalog's events it saw. A
        version with a `proposed` definition records neither.
    """

    number: int
    event_number: int
    time: str
    run: str
    attempt: str
    table: str
    target: str
    window: int
    rows: int
    simulated: bool
    derived: dict[str, str]
    classes: list[str]
    classes_ordered: bool
    scores: dict[str, float | None]
    coverage: float
    published: bool
    reason: str
    field: dict[str, Any] | None
    definition: str | None = None
    proposed: str | None = None
    sources: str | None = None
    catalog: int | None = None

    @classmethod
    def of(cls, event: Event) -> "Version":
        """Read a `version` event, of any release. That of 0.2.0 has no classes and no formulas."""
        event = {"derived": {}, "classes": [], "classes_ordered": False} | event
        scores = {name: event.get(name) for name in _NUMBER_SCORES}
        if event["classes"]:
            scores |= {name: event[name] for name in _CLASS_SCORES if name in event}
        numbers = {"number": event["version"], "event_number": event["number"]}
        return to_record(cls, event, scores=scores, **numbers)

    def events_seen(self, catalog: Catalog) -> int:
        """Return how many of the catalog's events it may have learned from."""
        if self.catalog is None:
            return sum(event["time"] <= self.time for event in catalog.ledger.events)
        return self.catalog

    def describe_scores(self) -> dict[str, Any]:
        """Return its scores and any classes, as `models --json` gives them."""
        if not self.classes:
            return self.scores
        classes = {"classes": self.classes, "classes_ordered": self.classes_ordered}
        return dict.fromkeys(_NUMBER_SCORES) | classes | self.scores


@dataclass(frozen=True)
class Hold:
    """Some rows of a campaign that a study leaves out.

    Attributes
    ----------
    number
        That of its event in the study's ledger.
    rows, columns
        The key of the stored hashes of those rows, and the columns that were hashed.
    catalog, under
        How many events the catalog had then, and the key of the definition that holds the rows.
    may_be_ground
        Whether it ends when later campaigns agree with it. A slip of unit never does.
    let_in_at
        How many events the catalog had when that happened, if it has.
    """

    number: int
    campaign: str
    reason: str
    rows: str
    columns: list[str]
    catalog: int
    under: str
    may_be_ground: bool
    let_in_at: int | None

    @classmethod
    def of(cls, event: Event, let_in_at: int | None) -> "Hold":
        """Read a `hold` event, of any release. Before format 3, only its reason tells its kind."""
        event = {"may_be_ground": ": neither the champion nor" in event["reason"]} | event
        return to_record(cls, event, let_in_at=let_in_at)

    def is_lifted(self, catalog: Catalog) -> bool:
        """Return whether it was let in or restored since, or that catalog lacks its campaign."""
        if self.let_in_at is not None and self.let_in_at <= catalog.length:
            return True
        campaign = catalog.campaigns.get(self.campaign)
        return not campaign or campaign.restored_at > self.catalog


class History:
    """A study's ledger, whose kinds of event are these.

    `version`
        A run's model, with the gate's `published` and `reason`.
    `checked`
        A run that found its version made already, too little to learn from (`resting`), or too
        little that is new (`deferred`).
    `promote`, `rollback`
        A person, `by`, chose `version`.
    `hold`
        Some `rows` of a `campaign` are left out, for a `reason`.
    `let_in`
        Later campaigns have borne out the rows of the event numbered `hold`.
    `set_aside`
        A repair found the run of a `version` damaged. Unless it `can_predict`, it is no champion.
    `lost`
        Stands in for an event that a repair could not work out.

    The first two also say what they saw: `sources` and, from `train`, a new `definition`. A study
    follows its champion's definition. So one that fails to replace a champion is only `proposed`,
    and `promote` and `rollback` bring their version's `definition` into force.
    """

    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name = store, name
        self.ledger = Ledger(store, f"studies/{name}/history", self._least_length)
        self._versions: list[Version] = []

    def _least_length(self) -> int:
        is_short = last_reported_version(self.store, self.name) > len(self.versions) > 0
        return len(self.ledger.events) + is_short

    @classmethod
    def of(cls, store: Store, name: str) -> "History":
        """Return the history of a study that must exist."""
        if not (is_name(name) and (history := cls(store, name)).versions):
            raise unknown("study", name, study_names(store))
        return history

    @classmethod
    def of_all(cls, store: Store) -> list["History"]:
        """Return the history of every study."""
        return [cls(store, name) for name in study_names(store)]

    def before(self, landing: Event) -> "History":
        """Return the history as it stood at an event of the catalog, once it had a champion.

        Times are whole seconds, so what happened in the same one counts as earlier, unless it
        says that it had seen that event.
        """
        events, first = self.ledger.events, self.successions[0]["number"]
        later = (
            at
            for at, event in enumerate(events[first:], first)
            if event["time"] > landing["time"] or event.get("catalog", 0) >= landing["number"]
        )
        earlier = copy(self)
        earlier.ledger = Ledger(
            self.store, self.ledger.keys.folder, events=events[: next(later, None)]
        )
        earlier._versions = [
            each for each in self.versions if each.event_number <= len(earlier.ledger.events)
        ]
        return earlier

    def _events(self, *kinds: str) -> list[Event]:
        return [event for event in self.ledger.events if event["kind"] in kinds]

    def latest(self, field: str) -> Any:
        """Return a field of the latest event that has it, or None."""
        return next(
            (event[field] for event in reversed(self.ledger.events) if event.get(field)), None
        )

    @property
    def versions(self) -> list[Version]:
        if len(events := self._events("version")) > len(self._versions):
            self._versions = [Version.of(event) for event in events]
        return self._versions

    def run_of(self, version: Version) -> Run:
        """Return the run that made a version."""
        return Run(self.store, self.name, version.run)

    @property
    def decisions(self) -> list[dict[str, Any]]:
        """Each thing that was decided, why, and by whom."""
        return [
            {
                "time": event["time"],
                "decision": ("publish" if event["published"] else "refuse")
                if "published" in event
                else event["kind"],
                "version": event.get("version"),
                "reason": event["reason"],
                "by": event.get("by", _DECIDERS.get(event["kind"], "")),
            }
            for event in self._events("promote", "rollback", *_DECIDERS)
        ]

    def _champions(self) -> tuple[list[int], list[int]]:
        """The champion last, after those that a rollback would return to; and those rolled back."""
        stack, undone = list[int](), list[int]()
        for event in self._events("version", "promote", "rollback", "set_aside"):
            if event["kind"] == "set_aside":
                stack = [n for n in stack if n != event["version"] or event["can_predict"]]
            elif event["kind"] == "rollback":
                undone += stack[-1:]
                # The event that it undid, or the one that it returned to, may have been lost.
                stack = (
                    stack[:-1]
                    if stack[-2:-1] == [event["version"]]
                    else [*stack[:-1], event["version"]]
                )
            elif event.get("published", True):
                stack.append(event["version"])
                undone = undone if event["kind"] == "promote" else []
        return stack, undone

    @property
    def champion(self) -> int | None:
        return next(reversed(self._champions()[0]), None)

    @property
    def earlier_champion(self) -> int | None:
        """The version that a rollback would return to."""
        return next(reversed(self._champions()[0][:-1]), None)

    @property
    def successions(self) -> list[Event]:
        """The events that each made their `version` the champion, in order."""
        choices = self._events("version", "promote", "rollback")
        return [event for event in choices if event.get("published", True)]

    def chosen_by(self, number: int) -> Event | None:
        """The latest event that made a version the champion."""
        return next((event for event in self.successions[::-1] if event["version"] == number), None)

    def deposed_by(self, number: int) -> Event | None:
        """The latest event that put another version in its place as the champion."""
        pairs = list(pairwise(self.successions))[::-1]
        return next((after for before, after in pairs if before["version"] == number), None)

    def is_set_aside(self, number: int) -> bool:
        """Whether a version's run was found damaged, and nobody has promoted it since."""
        events = self._events("set_aside", "promote")
        kinds = [event["kind"] for event in events if event["version"] == number]
        return kinds[-1:] == ["set_aside"]

    def rolled_back(self) -> list[Version]:
        """The versions that were rolled back since the gate last published."""
        stack, undone = self._champions()
        return [
            self.version(number)
            for number in undone
            if number not in stack and not self.is_set_aside(number)
        ]

    def definition_of(self, version: Version) -> str:
        """The key of the definition that a version was made under."""
        earlier = reversed(self.ledger.events[: version.event_number])
        in_force = (event["definition"] for event in earlier if event.get("definition"))
        return version.proposed or next(in_force)

    @property
    def latest_followed(self) -> Version:
        """The latest version of the definition in force: the one that a retrain follows on from."""
        for event in reversed(self._events("version", "promote", "rollback")):
            if event["kind"] == "version" and "proposed" not in event:
                return self.version(event["version"])
            if chosen := event.get("definition"):
                return [
                    version for version in self.versions if self.definition_of(version) == chosen
                ][-1]
        return self.versions[-1]

    def _choosing(self, kind: str, number: int, reason: str, by: str) -> Event:
        """The event that makes a version the champion by hand."""
        event = {"kind": kind, "version": number, "reason": reason, "by": by}
        definition = self.definition_of(self.version(number))
        is_in_force = definition == self.definition_of(self.latest_followed)
        return event if is_in_force else event | {"definition": definition}

    def version(self, number: int | None = None) -> Version:
        """Return a version: by default the champion's."""
        versions = self.versions
        if number is None and (number := self.champion) is None:
            if self.is_set_aside(len(versions)):
                raise RockcoreError(
                    f"Study {self.name!r} has no champion: version {len(versions)} is damaged. "
                    "`rockcore verify` says how, and `rockcore retrain` makes another."
                )
            raise BadInput(
                f"Study {self.name!r} has no champion. Version {len(versions)} was refused: "
                f"{versions[-1].reason} To use it anyway, name the version or promote it."
            )
        if not 1 <= number <= len(versions):
            raise BadInput(
                f"Study {self.name!r} has no version {number}; it has 1 to {len(versions)}."
            )
        return versions[number - 1]

    def shown(self, number: int | None = None) -> Version:
        """Return a version: by default the champion's, or else the latest one's."""
        return self.version((self.champion or len(self.versions)) if number is None else number)

    @property
    def holds(self) -> list[Hold]:
        let_in = {event["hold"]: event["catalog"] for event in self._events("let_in")}
        return [Hold.of(event, let_in.get(event["number"])) for event in self._events("hold")]

    @property
    def held(self) -> dict[str, str]:
        """Why the latest run left out each campaign that it did."""
        return self._last_run.get("held", {})

    @property
    def resting(self) -> str:
        """Why the latest run's rows could not answer the study; empty if they could."""
        return self._last_run.get("resting", "")

    @property
    def deferred(self) -> str:
        """Why the latest run made no fit although its rows had changed; empty if it did."""
        return self._last_run.get("deferred", "")

    @property
    def _last_run(self) -> Event:
        events = reversed(self.ledger.events)
        return next((event for event in events if event["kind"] in ("version", "checked")), {})

    @property
    def recent_holds(self) -> list[Hold]:
        """The holds that no run has finished after, so that nobody may have heard of them."""
        finished = self._last_run.get("number", 0)
        return [hold for hold in self.holds if hold.number > finished]

    @property
    def recently_let_in(self) -> dict[str, str]:
        """Why each campaign was let in that no run has finished after."""
        recent = self.ledger.events[self._last_run.get("number", 0) :]
        return {each["campaign"]: each["reason"] for each in recent if each["kind"] == "let_in"}

    def standing_holds(self, catalog: Catalog) -> dict[str, str]:
        """Return why each campaign is held, without those that were restored or withdrawn since."""
        catalog.ledger.expect(self.latest("catalog") or 0)
        campaigns = {*self.held, *(hold.campaign for hold in self.recent_holds)}
        return {
            hold.campaign: hold.reason
            for hold in self.holds
            if hold.campaign in campaigns
            and not (hold.is_lifted(catalog) or catalog.campaigns[hold.campaign].withdrawn)
        }

    def hold(self, campaign: str, reason: str, **what: Any) -> None:
        """Record that some rows of a campaign are left out."""
        self.ledger.append(lambda: {"kind": "hold", "campaign": campaign, "reason": reason, **what})

    def let_in(self, hold: Hold, reason: str, catalog: int) -> None:
        """Record, once, that a hold has ended because the ground has changed."""
        event = {"kind": "let_in", "campaign": hold.campaign, "hold": hold.number}
        event |= {"reason": reason, "catalog": catalog}
        self.ledger.append(lambda: event if hold in self.holds else None)

    def set_aside(self, number: int, reason: str, can_predict: bool) -> None:
        """Record, once, that a version's run is damaged. The next retrain then runs."""
        event = {"kind": "set_aside", "version": number, "can_predict": can_predict}
        event |= {"reason": reason, "sources": "damaged"}
        self.ledger.append(lambda: None if self.is_set_aside(number) else event)

    def promote(self, number: int, reason: str = "", by: str = "") -> bool:
        """Make a version the champion, whatever the gate said. False if it is already."""

        def decide() -> Event | None:
            if self.version(number).number == self.champion:
                return None
            return self._choosing("promote", number, reason or "Promoted by hand.", by)

        return self.ledger.append(decide) is not None

    def rollback(self, reason: str = "", undoing: int | None = None, by: str = "") -> int | None:
        """Return to the champion before this one, and give its number.

        If `undoing` names a version that is not the champion, change nothing and give None.
        """

        def decide() -> Event | None:
            if undoing not in (None, self.champion):
                return None
            if len(stack := self._champions()[0]) < 2:
                raise BadInput(f"Study {self.name!r} has no earlier champion to return to.")
            why = reason or f"Rolled back from version {stack[-1]} by hand."
            return self._choosing("rollback", stack[-2], why, by)

        event = self.ledger.append(decide)
        return event["version"] if event else None

    def describe(self) -> dict[str, Any]:
        """Return the object of `models NAME --json`."""
        versions = [
            {
                "version": version.number,
                "time": version.time,
                "run": version.run,
                "table": version.table,
                "target": version.target,
                "rows": version.rows,
                **version.describe_scores(),
                "coverage": version.coverage,
                "published": version.published,
                "reason": version.reason,
                "field": version.field,
            }
            for version in self.versions
        ]
        return {
            "study": self.name,
            "champion": self.champion,
            "versions": versions,
            "history": self.decisions,
        }
