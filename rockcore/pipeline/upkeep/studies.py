"""Checking a study's history and runs. A model cannot be rebuilt, so its version is set aside."""

import json
from contextlib import suppress
from functools import partial

from rockcore.analysis.headline import Headline
from rockcore.errors import Damaged
from rockcore.pipeline.definitions import Definition
from rockcore.pipeline.upkeep.audit import FROM_BACKUP, Audit, CannotRebuild
from rockcore.pipeline.upkeep.manifests import Manifests
from rockcore.pipeline.versions import load_version
from rockcore.store.history import History, last_reported_version
from rockcore.store.ledger import Event
from rockcore.study.definition import Study
from rockcore.study.runs import Run, snapshot_key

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
    events = history.events.values()
    definitions = (event.get(field) for event in events for field in ("definition", "proposed"))
    for key in dict.fromkeys(filter(None, definitions)):
        _check_definition(audit, name, key)
    for hold in history.of_kind("hold"):
        for key, fault in audit.faults([hold["rows"]]).items():
            what = f"It says which rows of campaign {hold['campaign']!r} study {name!r} holds."
            audit.report(
                key, fault, f"{what} Copy it back from a backup, or withdraw the campaign."
            )
    for version in history.of_kind("version"):
        _check_version(audit, name, version)


def _check_definition(audit: Audit, name: str, key: str) -> None:
    for fault in audit.faults([key], json.loads).values():
        advice = "Copy it back from a backup, or `train` the study again."
        audit.report(key, fault, f"It has settings of study {name!r}. {advice}")
    with suppress(Damaged):
        sha256 = Definition.load(audit.store, key).validation_sha256
        for original, fault in audit.faults([f"originals/{sha256}"] if sha256 else []).items():
            what = f"It is the validation file of study {name!r}."
            audit.report(original, fault, f"{what} Copy that file there, under this name.")


def _check_version(audit: Audit, name: str, version: Event) -> None:
    run, number = Run(audit.store, name, version["run"]), version["version"]
    faults = audit.faults([f"{run.folder}/summary.json"], json.loads)
    with suppress(Damaged):
        faults |= audit.faults([snapshot_key(run.summary["snapshot"])])
        for key, decode in run.objects().items():
            faults |= audit.faults([key], decode)
    for key, fault in faults.items():
        what = f"It belongs to version {number} of study {name!r}, and cannot be rebuilt."
        audit.report(key, fault, f"{what} {FROM_BACKUP}")
    # Versions may share an object, which is reported once.
    needed = [f"{run.folder}/summary.json"]
    with suppress(Damaged):
        needed += [snapshot_key(run.summary["snapshot"]), *run.objects()]
    if audit.repairs and (lost := [key for key in needed if key in audit.result.damaged]):
        with suppress(Damaged):  # the history has a gap still
            _set_aside(audit, History(audit.store, name), number, lost[0])


def _set_aside(audit: Audit, history: History, number: int, key: str) -> None:
    try:
        can_predict = bool(load_version(history, number))
    except Damaged:
        can_predict = False
    history.set_aside(number, f"{key} is damaged.", can_predict)
    champion = f"version {history.champion}" if history.champion else "none"
    audit.result.notes.append(
        f"Version {number} of study {history.name!r} is set aside: no new version is compared "
        f"with it. The champion is {champion}. `rockcore retrain` goes on without it."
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
    summary, headline = run.summary, Headline.of(run.summary)
    event: Event = {
        "kind": "version",
        "version": version,
        "run": run.name,
        **dict.fromkeys(("attempt", "data"), ""),
        **{key: summary[key] for key in ("table", "target", "rows", "simulated")},
        **{
            key: summary[key] for key in ("classes", "classes_ordered", "derived") if key in summary
        },
        **{
            key: summary["protocols"][headline.protocol].get(key)
            for key in run.snapshot.problem.main_metrics
        },
        "coverage": headline.coverage,
        "window": summary["study"]["window"],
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
    study = Study(**run.summary["study"]).model_dump(exclude={"target"})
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
