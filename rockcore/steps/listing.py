"""What a store holds, from its ledgers alone."""

from typing import Any

from rockcore.store.catalog import Catalog
from rockcore.store.history import History, study_names
from rockcore.store.objects import Store


def list_studies(store: Store) -> list[dict[str, Any]]:
    """The scores are the champion's, or else the latest version's."""
    histories = (History(store, name) for name in study_names(store))
    return [
        {
            "study": each.name,
            **{key: each.shown()[key] for key in ("target", "table")},
            "champion": each.champion,
            "versions": len(each.versions),
            **{key: each.shown()[key] for key in ("rows", "rmse", "r2")},
        }
        for each in histories
    ]


def list_campaigns(store: Store) -> list[dict[str, Any]]:
    catalog = Catalog(store)
    held: dict[str, dict[str, str]] = {name: {} for name in catalog.campaigns}
    for history in (History(store, name) for name in study_names(store)):
        standing = history.held
        for hold in history.holds:
            if hold["campaign"] in standing and not catalog.has_lifted(hold):
                held[hold["campaign"]][history.name] = hold["reason"]
    return [
        {
            "campaign": name,
            "status": "withdrawn" if each.withdrawn else "held" if held[name] else "current",
            "landed": each.landed,
            "files": each.files,
            "rows": dict(+each.rows),
            "held": held[name],
            "refused": each.refused,
        }
        for name, each in catalog.campaigns.items()
    ]
