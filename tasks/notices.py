"""What a run tells operators: artifacts to read, and events for automations to act on."""

import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.events import emit_event

from rockcore.common.names import digest
from rockcore.pipeline.results import Decision, Landing, StudyFailure, TrainResult
from rockcore.report.text import describe_data, describe_field, leaderboard_rows
from rockcore.store.objects import Store
from rockcore.study.runs import report_key

_MOST_REFUSED_SHOWN = 50
# Marks the campaign events of a store that has had drill logs, so that no other is interpreted.
HAS_LOGS = {"rockcore.logs": "yes"}


def resource_id(store: Store) -> str:
    """Return the id by which events and automations know a store."""
    return f"rockcore.store.{digest(store.url)}"


def emit(event: str, store: Store, subject: str, message: str, has_logs: bool = False) -> None:
    """Send the event `rockcore.EVENT` about `subject`, which is a campaign or a study."""
    resource = {"prefect.resource.id": resource_id(store), "prefect.resource.name": subject}
    if has_logs:
        resource |= HAS_LOGS
    emit_event(f"rockcore.{event}", resource, payload={"subject": subject, "message": message})


def link(label: str, route: str, place: str) -> str:
    """Markdown that leads to the HTTP service where one runs, and else says where the file is."""
    service = os.environ.get("ROCKCORE_SERVICE_URL")
    return f"[{label}]({service}/{quote(route)})" if service else f"{label}: {as_markdown(place)}"


def as_markdown(text: str) -> str:
    """Escape text, so that users' names stay text."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def show_text(key: str, title: str, sentences: Iterable[str], last: str = "") -> None:
    """Make an artifact of some sentences, and of `last`, which is Markdown already."""
    create_markdown_artifact(
        "\n\n".join([*map(as_markdown, sentences), last]), _key(key), as_markdown(title)
    )


def show_table(key: str, title: str, rows: list[dict[str, Any]]) -> None:
    """Make an artifact of a table."""
    create_table_artifact(rows, _key(key), as_markdown(title))


def announce(notice: object, store: Store, is_repeat: bool) -> None:
    """Log one of the pipeline's notices, and make its artifacts and events.

    If it `is_repeat`, an earlier try may have made the change, so that is announced though this try
    found nothing to do.
    """
    if isinstance(notice, StudyFailure):
        emit("run.failed", store, notice.study, str(notice.error))
    elif isinstance(notice, Landing):
        _announce_landing(store, notice, is_repeat)
    elif isinstance(notice, TrainResult):
        _announce_run(store, notice)
    elif isinstance(notice, Decision):
        show_text(f"decision-{notice.subject}", notice.subject, [notice.message])
        if notice.changed or is_repeat:
            emit(notice.event, store, notice.subject, notice.message, notice.has_logs)
    get_run_logger().info("%s", notice)


def _announce_landing(store: Store, landing: Landing, is_repeat: bool) -> None:
    campaign, sentences = landing.campaign, landing.sentences
    refused = list(landing.refused.values())[:_MOST_REFUSED_SHOWN]
    waiting = list(landing.waiting.values())[:_MOST_REFUSED_SHOWN]
    show_text(f"data-quality-{campaign}", f"Campaign {campaign}", [*sentences, *refused, *waiting])
    if landing.new_files or (is_repeat and len(landing.problems) < landing.files):
        emit("campaign.landed", store, campaign, " ".join(sentences), landing.has_logs)
    if refused:
        emit("file.refused", store, campaign, " ".join(refused))
    if waiting:
        emit("file.waiting", store, campaign, " ".join(waiting))
    for study, why in landing.alarms.items():
        emit("forecasts.poor", store, study, why)
    if landing.faults:
        emit("run.failed", store, campaign, " ".join(landing.faults))


def _announce_run(store: Store, result: TrainResult) -> None:
    name, version, run = result.study, result.version, result.summary
    report = link("Open the report", f"models/{name}/reports/{version}", result.report)
    if result.champion:
        stored = store.where(report_key(name, result.champion))
        champion = link(f"The champion, version {result.champion}", f"studies/{name}", stored)
        report = f"{champion}\n\n{report}"
    title = f"{name}, version {version}: {result.verdict}"
    show_text(f"verdict-{name}", title, [result.reason], report)
    show_table(f"leaderboard-{name}", f"Held-out scores of {name}", leaderboard_rows(run))
    show_text(f"data-quality-{name}", f"The data of {name}", describe_data(run) + result.cautions)
    drift = describe_field(result.field) or ["No champion has met new rows in this run."]
    show_text(f"drift-{name}", f"Drift in {name}", drift)
    if result.is_new:
        emit(f"version.{result.verdict}", store, name, f"Version {version}: {result.reason}")
    elif result.resting:
        emit("study.resting", store, name, result.reason)
    if result.field and result.field["drifted"]:
        emit("drift.found", store, name, " ".join(drift))


def _key(text: str) -> str:
    """Prefect allows lower-case letters, digits and dashes."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
