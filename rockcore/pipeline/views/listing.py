"""What a store holds: its studies, their latest runs, and its campaigns."""

from dataclasses import asdict
from typing import Any

from rockcore.common.errors import BadInput
from rockcore.pipeline.results import TrainResult
from rockcore.store.catalog import CampaignState, Catalog
from rockcore.store.encoding import to_record
from rockcore.store.objects import Store
from rockcore.study.history import History, Version
from rockcore.study.runs import report_key


def list_studies(store: Store) -> list[dict[str, Any]]:
    """Describe each study. The scores are its champion's, or else the latest version's."""
    return [_describe_study(history) for history in History.of_all(store) if history.versions]


def _describe_study(history: History) -> dict[str, Any]:
    shown = history.shown()
    return {
        "study": history.name,
        "target": shown.target,
        "table": shown.table,
        "champion": history.champion,
        "versions": len(history.versions),
        "rows": shown.rows,
        **shown.describe_scores(),
        "resting": history.resting,
    }


def describe_run(
    history: History,
    made: Version | None = None,
    computed: int = 0,
    reused: int = 0,
    run_name: str | None = None,
) -> TrainResult:
    """Return the result of a `train` or `retrain`, which `computed` and `reused` so many fits.

    It is of the version that was `made`. If none was, it is of the latest version if that came
    from `run_name`, and else of the version that retrains follow.
    """
    import pandas as pd  # which listing does without

    if not history.versions:
        raise BadInput(" ".join(hold.reason for hold in history.holds))
    store, latest = history.store, history.versions[-1]
    version = made or (latest if run_name == latest.run else history.latest_followed)
    summary = history.run_of(version).summary
    return to_record(
        TrainResult,
        vars(summary),
        summary=summary,
        headline=asdict(summary.headline),
        leaderboard=pd.DataFrame(summary.leaderboard),
        study=history.name,
        run=version.run,
        version=version.number,
        is_new=bool(made),
        published=bool(made and made.published),
        champion=history.champion,
        reason=" ".join(
            [*history.held.values(), made.reason if made else _why_idle(history, version)]
        ),
        held=history.held,
        resting=history.resting,
        deferred=history.deferred,
        field=made.field if made else None,
        report=store.where(report_key(history.name, version.number)),
        tasks={"computed": computed, "reused": reused},
        ingested=[],
    )


def _why_idle(history: History, latest: Version) -> str:
    champion = f"The champion is still version {history.champion}."
    standing = champion if history.champion else latest.reason
    if history.resting:
        return f"The study rests until its rows change. {history.resting} {standing}"
    if history.deferred:
        return f"{history.deferred} {standing}"
    nothing = "Nothing else" if history.held else "Nothing"
    return f"{nothing} has changed since version {latest.number}. {standing}"


def list_campaigns(store: Store) -> list[dict[str, Any]]:
    """Describe each campaign: its rows, and whether it is current, waiting, held or withdrawn."""
    catalog = Catalog(store)
    held: dict[str, dict[str, str]] = {name: {} for name in catalog.campaigns}
    for history in History.of_all(store):
        for campaign, why in history.standing_holds(catalog).items():
            held[campaign][history.name] = why
    waiting: dict[str, list[dict[str, str]]] = {name: [] for name in catalog.campaigns}
    for file in catalog.waiting.values():
        waiting[file.campaign].append({"file": file.name, "question": file.describe(store)})
    return [
        {
            "campaign": name,
            "status": _status(state, bool(held[name]), bool(waiting[name])),
            "landed": state.landed,
            "files": state.files,
            "rows": dict(+state.rows),
            "held": held[name],
            "refused": state.refused,
            "waiting": waiting[name],
        }
        for name, state in catalog.campaigns.items()
    ]


def _status(campaign: CampaignState, is_held: bool, has_waiting_files: bool) -> str:
    if campaign.withdrawn:
        return "withdrawn"
    if is_held:
        return "held"
    return "waiting" if has_waiting_files else "current"
