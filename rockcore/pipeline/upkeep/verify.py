"""The order of a check: the catalog and what its events list, and then each study."""

import json
from functools import partial

from rockcore.common import schema
from rockcore.common.errors import BadInput, Damaged
from rockcore.common.names import digest
from rockcore.common.wording import Option, Sentence
from rockcore.pipeline.upkeep.audit import FROM_BACKUP, Audit, Rebuilt, Verification
from rockcore.pipeline.upkeep.file_lists import rebuild_file_list
from rockcore.pipeline.upkeep.lost_events import close_gaps
from rockcore.pipeline.upkeep.manifests import Manifests
from rockcore.pipeline.upkeep.parts import fitted_to, rebuild_part
from rockcore.pipeline.upkeep.studies import check_study
from rockcore.store.catalog import Catalog, WaitingFile, events_seen_by_studies
from rockcore.store.checksums import is_intact
from rockcore.store.ledger import Event
from rockcore.store.memory import forget_all
from rockcore.store.objects import Store
from rockcore.store.parts import empty_part, first_part


def verify(store: Store, repair: bool = False) -> Verification:
    """Read all that a store refers to, and with `repair` rebuild what can be. Caches are left."""
    if not any(map(store.names, ("catalog", "studies", "files"))):
        raise BadInput(
            f"There is no store at {store.url}.", Sentence("Name one with {}.", Option("store"))
        )
    result = latest = _one_pass(store, repair)
    while latest.damaged and (latest.repaired or latest.lost):  # one repair may allow another
        latest = _one_pass(store, repair)
        result.damaged, result.notes = latest.damaged, latest.notes
        result.repaired |= latest.repaired
        result.lost |= latest.lost
    if result.repaired or result.lost:
        forget_all()  # a rebuilt object may differ from the one that this process read
    return result


def _one_pass(store: Store, repair: bool) -> Verification:
    audit = Audit(store, repair)
    catalog = Manifests(audit, "catalog", lambda _: events_seen_by_studies(store))
    close_gaps(catalog)
    for event in catalog.events.values():
        if "file_list" in event:
            _check_files(catalog, event)
        _check_parts(audit, event)
        if event["kind"] == "lost":
            audit.result.notes.append(f"Event {event['number']} is lost. {event['reason']}")
    _check_first_parts(catalog)
    if not catalog.gaps:
        _check_waiting(catalog)
    for name in store.names("studies"):
        check_study(audit, name)
    return audit.result


def _check_files(catalog: Manifests, event: Event) -> None:
    """Check a landing's file list and originals."""
    audit, campaign = catalog.audit, event["campaign"]
    for key, fault in audit.faults([event["file_list"]], json.loads).items():
        what = f"It lists the files of a landing of campaign {campaign!r}."
        audit.mend(key, fault, what, partial(rebuild_file_list, catalog, event))
    files = audit.files_in([event["file_list"]])
    names = {f"originals/{file.sha256}": file.name for file in files if file.sha256}
    for key, fault in audit.faults(names).items():
        what = f"It is the original of {names[key]} in campaign {campaign!r}."
        audit.report(key, fault, f"{what} Copy that file there, under this name.")


def _check_parts(audit: Audit, event: Event) -> None:
    entries = {entry["key"]: entry for entry in event.get("parts", [])}
    for key, fault in audit.faults(entries).items():
        table = entries[key]["table"]
        what = f"It has rows of table {table!r} from campaign {event['campaign']!r}."
        if table == schema.PREDICTIONS:
            audit.mend(key, fault, what, partial(_no_forecasts, key))
        else:
            rebuild = partial(rebuild_part, audit.store, event, entries[key])
            if not audit.mend(key, fault, what, rebuild) and audit.repairs:
                audit.result.damaged[key] += " Meanwhile, `withdraw` lets the other campaigns work."


def _no_forecasts(key: str) -> Rebuilt:
    content = fitted_to(key, empty_part({schema.CAMPAIGN: "large_string"}))
    return Rebuilt(content, "Forecasts cannot be made again without hindsight.", is_stand_in=True)


def _check_first_parts(catalog: Manifests) -> None:
    """Check the empty part that gives each table its columns in other programs."""
    audit = catalog.audit
    for event in catalog.events.values():
        for table, types in event.get("column_types", {}).items():
            content, start = empty_part(types), first_part(table, event["number"])
            stored = (f"tables/{table}/{name}" for name in audit.store.names(f"tables/{table}"))
            keys = [key for key in stored if key.startswith(start)]
            keys = keys or [f"{start}{digest(content)[:8]}.parquet"]
            for key, fault in audit.faults(keys).items():
                rebuilt = partial(Rebuilt, fitted_to(key, content), "It is written again.")
                audit.mend(key, fault, f"It has the columns of table {table!r}.", rebuilt)


def _check_waiting(catalog: Manifests) -> None:
    """A file that waits is kept twice, so either can stand in for the other."""
    audit, store = catalog.audit, catalog.store
    try:
        waiting = Catalog(store, events=list(catalog.events.values())).waiting
    except Damaged as damage:
        audit.report(damage.key, damage.fault, FROM_BACKUP)
        return
    for file in waiting.values():
        what = f"It is {file.name}, which waits in campaign {file.campaign!r}."
        copy, original = f"{file.place}/{file.name}", f"originals/{file.sha256}"
        faults = audit.faults([original])
        if not _holds(store, copy, file):
            faults[copy] = "is cut short or altered" if store.exists(copy) else "is missing"
        for key, fault in faults.items():
            audit.mend(key, fault, what, partial(_other_copy, store, file))


def _holds(store: Store, key: str, file: WaitingFile) -> bool:
    return store.exists(key) and is_intact(f"originals/{file.sha256}", store.get(key))


def _other_copy(store: Store, file: WaitingFile) -> Rebuilt:
    is_sound = _holds(store, copy := f"{file.place}/{file.name}", file)
    content = store.get(copy) if is_sound else store.read(f"originals/{file.sha256}", bytes)
    return Rebuilt(content, "It is put back from its other copy.")
