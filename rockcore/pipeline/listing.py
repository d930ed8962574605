"""What a store holds, from its ledgers alone."""

from typing import Any

from rockcore.store.catalog import Catalog
from rockcore.store.history import History, study_names
from rockcore.store.objects import Store


def list_studies(store: Store) -> list[dict[str, Any]]:
    """The scores are the champion's, or else the latest version's."""
    return [_describe_study(History(store, name)) for name in study_names(store)]


def _describe_study(history: History) -> dict[str, Any]:
    shown = history.shown()
    return {
        "study": history.name,
        **{key: shown[key] for key in ("target", "table")},
        "champion": history.champion,
        "versions": len(history.versions),
        **{key: shown[key] for key in ("rows", "rmse", "r2")},
    }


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
