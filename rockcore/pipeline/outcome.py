"""What a run tells whoever started it: the object of `train --json`."""

from typing import Any

from rockcore.errors import BadInput
from rockcore.store.history import History
from rockcore.store.ledger import Event
from rockcore.store.objects import Store
from rockcore.store.runs import Run, report_key

_FROM_SUMMARY = (
    "table", "target", "rows", "groups", "grouped_by", "inputs", "left", "repeats", "leaderboard",
    "friedman", "ties", "protocols", "cautions", "notes", "failed",
)  # fmt: skip


def outcome(
    store: Store, name: str, made: Event | None = None, computed: int = 0, reused: int = 0
) -> dict[str, Any]:
    """Of the version that was `made`, or else of the latest."""
    history = History(store, name)
    if not history.versions:
        raise BadInput(" ".join(hold["reason"] for hold in history.holds))
    version, held = made or history.versions[-1], history.held
    summary = Run(store, name, version["run"]).summary
    reason = version["reason"]
    if not made:
        standing = (
            f"The champion is still version {history.champion}." if history.champion else reason
        )
        reason = (
            f"Nothing {'else ' * bool(held)}has changed since version "
            f"{version['version']}. {standing}"
        )
    return {
        "study": name,
        "run": version["run"],
        **{key: summary[key] for key in _FROM_SUMMARY},
        "metrics": summary["study"]["metrics"],
        "validation": summary.get("validation"),
        "datasets": summary.get("datasets"),
        "version": version["version"],
        "is_new": bool(made),
        "published": bool(made and made["published"]),
        "champion": history.champion,
        "reason": " ".join([*held.values(), reason]),
        "held": held,
        "field": made["field"] if made else None,
        "report": store.where(report_key(name, version["version"])),
        "tasks": {"computed": computed, "reused": reused},
    }
