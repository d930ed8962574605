"""Which campaigns and Parquet parts the store holds, folded from its ledger."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from rockcore.errors import unknown
from rockcore.names import digest
from rockcore.store.ledger import Event, Ledger
from rockcore.store.objects import Store


@dataclass
class Part:
    """A Parquet object with the rows that some files gave to one table.

    Attributes
    ----------
    files
        How many files have rows in it.
    columns
        Of a plain table.
    superseded
        The files whose rows no longer count.
    """

    key: str
    table: str
    campaign: str
    landing: int
    files: int
    columns: list[str] = field(default_factory=list)
    superseded: list[str] = field(default_factory=list)


@dataclass
class CampaignState:
    """Attributes
    ----------
    file_lists
        One object for each landing, in order.
    restored_at, forecast_at
        The numbers of its latest `restore` event, and of the last event that champions scored.
    """

    name: str
    landed: str = ""
    file_lists: list[str] = field(default_factory=list)
    files: int = 0
    rows: Counter[str] = field(default_factory=Counter)
    refused: dict[str, str] = field(default_factory=dict)
    mapping: dict[str, Any] | None = None
    withdrawn: bool = False
    restored_at: int = 0
    forecast_at: int = 0


@dataclass(frozen=True)
class Scope:
    """The rows of the files in `origin`, by campaign, and all that landed after event `since`."""

    since: int = 0
    origin: dict[str, list[str]] = field(default_factory=dict)


EVERYTHING = Scope()


class Catalog:
    """The store after its first `length` events; by default all."""

    def __init__(self, store: Store, length: int | None = None) -> None:
        self.store, self.ledger = store, Ledger(store, "catalog")
        self.length = 0
        self.campaigns: dict[str, CampaignState] = {}
        self._parts: dict[str, Part] = {}
        self.catch_up(length)

    def catch_up(self, length: int | None = None) -> None:
        for event in self.ledger.events[self.length : length]:
            self._apply(event)
            self.length = event["number"]

    def _apply(self, event: Event) -> None:
        campaign = self.campaigns.setdefault(event["campaign"], CampaignState(event["campaign"]))
        if event["kind"] == "withdraw":
            campaign.withdrawn = True
        elif event["kind"] == "restore":
            campaign.withdrawn, campaign.restored_at = False, event["number"]
        elif event["kind"] == "forecast":
            campaign.forecast_at = event["through"]
        elif event["kind"] == "land":
            campaign.landed, campaign.mapping = event["time"], event["mapping"]
            campaign.file_lists.append(event["file_list"])
            campaign.files += event["files_added"]
            campaign.rows.update(event["rows_added"])
            campaign.refused = event["refused"]
            for key, files in event["superseded"].items():
                self._parts[key].superseded += files
                if len(self._parts[key].superseded) >= self._parts[key].files:
                    del self._parts[key]
        for part in event.get("parts", []):
            self._parts[part["key"]] = Part(**part, campaign=campaign.name, landing=event["number"])

    def campaign(self, name: str) -> CampaignState:
        if name not in self.campaigns:
            raise unknown("campaign", name, self.campaigns)
        return self.campaigns[name]

    def parts(self, table: str | None = None, scope: Scope = EVERYTHING) -> list[Part]:
        """Of campaigns that are not withdrawn, in the order they landed."""
        return [
            part
            for part in self._parts.values()
            if table in (None, part.table)
            and not self.campaigns[part.campaign].withdrawn
            and (part.landing > scope.since or part.campaign in scope.origin)
        ]

    def plain_tables(self, scope: Scope = EVERYTHING) -> dict[str, list[str]]:
        """The columns of each."""
        tables: dict[str, dict[str, None]] = {}
        for part in self.parts(scope=scope):
            if part.columns:
                tables.setdefault(part.table, {}).update(dict.fromkeys(part.columns))
        return {name: list(columns) for name, columns in tables.items()}

    def fingerprint(self, tables: tuple[str, ...], scope: Scope) -> str:
        """Changes whenever the rows of these stored tables may have."""
        return digest([(p.key, p.superseded) for name in tables for p in self.parts(name, scope)])

    def has_lifted(self, hold: Event) -> bool:
        """Whether the campaign was restored after a study held it."""
        return self.campaigns[hold["campaign"]].restored_at > hold["catalog"]

    def withdraw(self, name: str) -> bool:
        """Take a campaign's rows out of every table. False if it was out already."""

        def decide() -> Event | None:
            self.catch_up()
            return None if self.campaign(name).withdrawn else {"kind": "withdraw", "campaign": name}

        return self.ledger.append(decide) is not None

    def restore(self, name: str) -> None:
        """Undo `withdraw`, and lift every study's hold on the campaign."""
        self.campaign(name)
        self.ledger.append(lambda: {"kind": "restore", "campaign": name})
