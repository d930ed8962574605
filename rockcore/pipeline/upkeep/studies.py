"""Checking a study's history and runs. A model cannot be rebuilt, so its version is set aside."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product

from rockcore.common.errors import Damaged
from rockcore.pipeline.predict.versions import load_version
from rockcore.pipeline.track.stored import StoredRecord, head_key
from rockcore.pipeline.train.definitions import Definition
from rockcore.pipeline.train.publish import version_fields
from rockcore.pipeline.upkeep.audit import FROM_BACKUP, Audit, CannotRebuild, Rebuilt
from rockcore.pipeline.upkeep.manifests import Manifests
from rockcore.store.catalog import EVERYTHING, Catalog, Scope
from rockcore.store.files import current_files
from rockcore.store.ledger import Event
from rockcore.store.objects import Store
from rockcore.study.history import History, Version, last_reported_version
from rockcore.study.runs import Run, decode_summary, snapshot_key

_UNKNOWN = (
    "Nothing shows what it was: a promotion, a rollback, a hold or a run that changed nothing. "
    "Look at the champion in `rockcore models`, and promote another if it is not the right one."
)
_REBUILT = (
    "It is rebuilt from its run, but whether it was published is not known. "
    "If it should be the champion, promote it."
)


def check_study(audit: Audit, name: str) -> None:
    """Check all that a study's history refers to."""
    reported = last_reported_version(audit.store, name)

    def least_length(events: dict[int, Event]) -> int:
        versions = [event for event in events.values() if event["kind"] == "version"]
        last = versions[-1] if versions else {"number": 0, "version": 0}
        return last["number"] + reported - last["version"]

    history = Manifests(audit, f"studies/{name}/history", least_length)
    for number in list(history.gaps):
        history.fill(number, partial(_lost_event, history, name, number, reported))
    for event in history.events.values():
        if key := event.get("definition") or event.get("proposed"):
            _check_definition(audit, name, key, event)
    for hold in history.of_kind("hold"):
        for key, fault in audit.faults([hold["rows"]]).items():
            what = f"It says which rows of campaign {hold['campaign']!r} study {name!r} holds."
            audit.report(
                key, fault, f"{what} Copy it back from a backup, or withdraw the campaign."
            )
    for event in history.of_kind("version"):
        _check_version(audit, name, Version.of(event))
    for question in audit.store.names(folder := f"studies/{name}/track"):
        _check_track_record(audit, name, f"{folder}/{question}")


def _check_track_record(audit: Audit, name: str, folder: str) -> None:
    """A record follows from the landings and the versions, so a damaged one is begun again."""

    def begun_again() -> Rebuilt:
        content = StoredRecord(audit.store, folder).encode_head()
        if key != head_key(folder):
            audit.store.put(head_key(folder), content)
        return Rebuilt(content, "The record is made again, by the champion of each landing.")

    try:
        audit.result.checked += len(StoredRecord.load(audit.store, folder).pages) + 1
    except Damaged as damage:
        what = f"It is part of the track record of study {name!r}."
        audit.mend(key := damage.key, damage.fault, what, begun_again)


def _check_definition(audit: Audit, name: str, key: str, event: Event) -> None:
    for fault in audit.faults([key], json.loads).values():
        rebuild = partial(_rebuild_definition, audit.store, name, key, event)
        audit.mend(key, fault, f"It has settings of study {name!r}.", rebuild)
    with suppress(Damaged):
        sha256 = Definition.load(audit.store, key).validation_sha256
        for original, fault in audit.faults([f"originals/{sha256}"] if sha256 else []).items():
            what = f"It is the validation file of study {name!r}."
            audit.report(original, fault, f"{what} Copy that file there, under this name.")


def _rebuild_definition(store: Store, name: str, key: str, event: Event) -> Rebuilt:
    """Its first run has its settings, and its key shows which files it drew on."""
    if "run" in event:
        summary, catalog = (
            Run(store, name, event["run"]).summary,
            Catalog(store, event.get("catalog")),
        )
        study = summary.study
        origin = {
            campaign: sorted({file.label for file in current_files(catalog, campaign).values()})
            for campaign in summary.campaigns
        }
        scopes = [EVERYTHING, *(Scope(since, origin) for since in range(catalog.length, 0, -1))]
        validations = store.names("originals") if study.validation else [""]
        for scope, sha256 in product(scopes, validations):
            if (definition := Definition(study, scope, sha256)).key == key:
                return Rebuilt(definition.encode(), "It is rebuilt from its first run.")
    raise CannotRebuild("Copy it back from a backup, or `train` the study again.")


def _check_version(audit: Audit, name: str, version: Version) -> None:
    run, number = Run(audit.store, name, version.run), version.number
    needed: dict[str, Callable[[bytes], object]] = {run.summary_key: decode_summary}
    with suppress(Damaged):
        needed |= {snapshot_key(run.summary.snapshot): len, **run.objects()}
    what = f"It belongs to version {number} of study {name!r}, and cannot be rebuilt."
    for key, decode in needed.items():
        for fault in audit.faults([key], decode).values():
            audit.report(key, fault, f"{what} {FROM_BACKUP} A repair sets its version aside.")
    if audit.repairs and audit.result.damaged:
        with suppress(Damaged):  # the history has a gap still
            history = History(audit.store, name)
            keys = [*needed, history.definition_of(version)]
            # Versions may share an object, which is reported once.
            if lost := [key for key in keys if key in audit.result.damaged]:
                _set_aside(audit, history, number, lost[0])


def _set_aside(audit: Audit, history: History, number: int, key: str) -> None:
    try:
        if load_version(history, number).table_for_logs:
            Definition.current(history)  # which says what rounds it forecasts
        can_predict = True
    except Damaged:
        can_predict = False
    history.set_aside(number, f"{key} is damaged.", can_predict)
    champion = f"version {history.champion}" if history.champion else "none"
    audit.result.notes.append(
        f"Version {number} of study {history.name!r} is set aside, so that landings and retrains "
        f"go on. The champion is {champion}."
    )


def _lost_event(history: Manifests, name: str, number: int, reported: int) -> tuple[Event, str]:
    """Return the version that the numbers of the others show to be missing, or a stand-in."""
    earlier, store = history.before(number), history.store
    version = sum(event["kind"] == "version" for event in earlier) + 1
    later = (event["version"] for event in history.of_kind("version") if event["number"] > number)
    if next(later, reported + 1) <= version:
        return {"kind": "lost", "reason": _UNKNOWN}, _UNKNOWN
    listed = {event["run"] for event in history.of_kind("version")}
    runs = (
        Run(store, name, run) for run in store.names(f"studies/{name}/runs") if run not in listed
    )
    if not (finished := [run for run in runs if run.is_finished]):
        raise CannotRebuild(f"It was version {version}, whose run is lost too. {FROM_BACKUP}")
    run = min(finished, key=lambda run: store.last_written(run.folder))
    event: Event = {
        "kind": "version",
        "version": version,
        "run": run.name,
        **dict.fromkeys(("attempt", "data"), ""),
        **version_fields(run),
        "published": False,
        "reason": f"Its manifest was lost. {_REBUILT}",
        "field": None,
        "sources": run.name,
        "held": {},
        "catalog": max((event.get("catalog", 1) for event in earlier), default=1),
    }
    return event | _definition(history, name, number, run), f"It was version {version}. {_REBUILT}"


def _definition(history: Manifests, name: str, number: int, run: Run) -> dict[str, str]:
    """Return the definition that a lost version brought into force, if it brought one."""
    store, folder = history.store, f"studies/{name}/definitions"
    earlier = [event["definition"] for event in history.before(number) if "definition" in event]
    # A run's study may name its target as the table spells it.
    study = run.summary.study.model_dump(exclude={"target"})
    fitting = [
        key
        for key in (f"{folder}/{file}" for file in store.names(folder))
        if Definition.load(store, key).study.model_dump(exclude={"target"}) == study
    ]
    if earlier and (earlier[-1] in fitting or not fitting):
        return {}
    if not fitting:
        raise CannotRebuild(f"The settings of its study are lost too. {FROM_BACKUP}")
    return {"definition": min(fitting, key=store.last_written)}
