"""What a run tells operators: artifacts to read, and events for automations to act on."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.events import emit_event

from rockcore.names import digest
from rockcore.report.text import describe_data, describe_field, describe_landing, leaderboard_rows
from rockcore.store.objects import Store

_MOST_REFUSED_TOLD = 50


def resource_id(store: Store) -> str:
    return f"rockcore.store.{digest(store.url)}"


def emit(event: str, store: Store, subject: str, message: str) -> None:
    """`subject` is the campaign or the study."""
    resource = {"prefect.resource.id": resource_id(store), "prefect.resource.name": subject}
    emit_event(f"rockcore.{event}", resource, payload={"subject": subject, "message": message})


def link(label: str, route: str, place: str) -> str:
    """Markdown that leads to the HTTP service where one runs, and else says where the file is."""
    service = os.environ.get("ROCKCORE_SERVICE_URL")
    return f"[{label}]({service}/{quote(route)})" if service else f"{label}: {as_markdown(place)}"


def as_markdown(text: str) -> str:
    """Users' names stay text."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def show_text(key: str, title: str, sentences: Iterable[str], last: str = "") -> None:
    create_markdown_artifact(
        "\n\n".join([*map(as_markdown, sentences), last]), _key(key), as_markdown(title)
    )


def show_table(key: str, title: str, rows: list[dict[str, Any]]) -> None:
    create_table_artifact(rows, _key(key), as_markdown(title))


def tell_of_landing(store: Store, landed: Mapping[str, Any], has_changed: bool) -> None:
    campaign, sentences = landed["campaign"], describe_landing(landed)
    refused = list(landed["refused"].values())[:_MOST_REFUSED_TOLD]
    show_text(f"data-quality-{campaign}", f"Campaign {campaign}", [*sentences, *refused])
    if has_changed:
        emit("campaign.landed", store, campaign, " ".join(sentences))
    if refused:
        emit("file.refused", store, campaign, " ".join(refused))


def tell_of_run(store: Store, told: Mapping[str, Any], newly_held: list[str]) -> None:
    name, version = told["study"], told["version"]
    report = link("Open the report", f"models/{name}/reports/{version}", told["report"])
    verdict = "published" if told["published"] else "refused" if told["is_new"] else "unchanged"
    show_text(f"verdict-{name}", f"{name}, version {version}: {verdict}", [told["reason"]], report)
    show_table(f"leaderboard-{name}", f"Held-out scores of {name}", leaderboard_rows(told))
    show_text(f"data-quality-{name}", f"The data of {name}", describe_data(told) + told["cautions"])
    drift = describe_field(told["field"]) or ["No champion has met new rows in this run."]
    show_text(f"drift-{name}", f"Drift in {name}", drift)
    for campaign in newly_held:
        emit("campaign.held", store, campaign, told["held"].get(campaign, ""))
    if told["is_new"]:
        emit(f"version.{verdict}", store, name, f"Version {version}: {told['reason']}")
    if told["field"] and told["field"]["drifted"]:
        emit("drift.found", store, name, " ".join(drift))


def _key(text: str) -> str:
    """Prefect allows lower-case letters, digits and dashes."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
