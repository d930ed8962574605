"""Reading a study's track record, and taking in what has landed since it was written.

A row's forecast follows from the store and the champion as they stood when it was first measured.
So a landing and whoever catches up after a crash, or after an upgrade, write the same lines.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from rockcore.analysis.track_record import NO_LINES
from rockcore.common import schema
from rockcore.common.errors import Damaged
from rockcore.common.names import digest
from rockcore.pipeline.track.lines import HELD, Moment
from rockcore.pipeline.track.stored import StoredRecord, record_folder
from rockcore.store.catalog import Catalog, Part
from rockcore.store.ledger import Event
from rockcore.store.parts import table_of
from rockcore.study.history import History, Version

_STEPS_BETWEEN_SAVES = 50
_OF_SPECIMENS = ("cores", *schema.GROUND)


@dataclass(frozen=True)
class TrackRecord:
    """A study's `lines`, as `track_record` describes them.

    They lack the last `behind` landings and decisions, for the reason in `fault` if there is one.
    It `is_changed` if this reading took any in.
    """

    lines: pd.DataFrame
    behind: int = 0
    fault: Exception | None = None
    is_changed: bool = False


def track_record(history: History, catalog: Catalog | None = None) -> pd.DataFrame:
    """Return a line for each row that was measured after the study had a champion, oldest first.

    Withdrawn rows have none. A landing that cannot be forecast adds none, and raises nothing.

    Returns
    -------
    DataFrame
        `_row_id`, `date`, and `id:NAME` for each id column
            Which row it is.
        `campaign`, `landing`, `landed`
            The campaign that first gave its target, and the number and time of that event.
        `group`
            Is shared by the rows of one round or, in a study with no rounds, one hole.
        `held`
            Whether the study leaves it out.
        `measured`
            The target as it now stands.
        `version`, `predicted` with its bounds, `in_domain`, `rule`
            The forecast, and that of the rule which the version is set against.
        `loss`, `rule_loss`, `usual_loss`, `miss`, `covered`
            The two forecasts' squared errors, and the version's mean one in training; how much too
            high the forecast was; and whether its 90% bounds held.
    """
    return read_record(history, catalog).lines


def read_record(
    history: History, catalog: Catalog | None = None, most_steps: int | None = None
) -> TrackRecord:
    """Return the record of the champion's question, after taking in at most `most_steps` events."""
    if not history.champion:
        return TrackRecord(NO_LINES)
    store, catalog = history.store, catalog or Catalog(history.store)
    history = History(store, history.name)  # the caller's may be older than the landings
    folder = record_folder(history, version := history.version())
    try:
        record = StoredRecord.load(store, folder)
    except Damaged:
        record = StoredRecord(store, folder)
    if record.through > catalog.length:  # another process has seen more
        catalog = Catalog(store)
    first = history.version(history.successions[0]["version"])
    events = catalog.ledger.events[record.through or first.events_seen(catalog) : catalog.length]
    due = [event for event in events if _may_change(event, version, catalog)]
    behind, fault = _catch_up(record, history, catalog, due, most_steps)
    if record.lines.empty:
        return TrackRecord(NO_LINES, behind, fault)
    lines = record.lines.assign(held=record.lines["status"] == HELD)
    lines = lines[lines["held"] | (lines["status"] == "")].reset_index(drop=True)
    return TrackRecord(lines, behind, fault, behind < len(due))


def _may_change(event: Event, version: Version, catalog: Catalog) -> bool:
    """Return whether an event of the catalog may change the rows of a version's table."""
    if event["kind"] not in ("land", "reread"):
        return event["kind"] in ("withdraw", "restore")
    table = catalog.table_named(version.table)
    sources = {table, version.table}
    if table in schema.BUILT_IN:
        # Logs only add to a specimen's inputs, and joining them all would be slow.
        sources = set(_OF_SPECIMENS if table in _OF_SPECIMENS else schema.RECORDS)
    keys = [*event["superseded"], *(part["key"] for part in event["parts"])]
    return not sources.isdisjoint(map(table_of, keys))


def _catch_up(
    record: StoredRecord,
    history: History,
    catalog: Catalog,
    due: list[Event],
    most_steps: int | None,
) -> tuple[int, Exception | None]:
    """Take in events, and then today's holds. Return how many events are left, and any fault."""
    run_of = lru_cache(2)(lambda number: history.run_of(history.version(number)))
    fault: Exception | None = None
    left, unsaved = len(due), 0

    def take_in(then: History, seen: Catalog) -> None:
        nonlocal unsaved
        if then.champion and record_folder(then, version := then.version()) == record.folder:
            forecasts = _forecasts_made(catalog, seen) if version.table in schema.BUILT_IN else []
            moment = Moment(then, seen, version, run_of(version.number), forecasts)
            record.add(moment.changes(record.lines))
        record.through, record.holds, unsaved = seen.length, _holds_key(then, seen), unsaved + 1

    seen = None
    for done, event in enumerate(due[:most_steps], 1):
        try:
            if seen:
                seen.catch_up(event["number"])
            else:
                seen = Catalog(catalog.store, event["number"])
            take_in(history.before(event), seen)
            fault, left = None, len(due) - done
        except OSError as error:  # an outage passes, so nothing is skipped for it
            fault = error
            break
        except Exception as error:  # its rows are forecast at the next event that can be
            fault = error
        if done % _STEPS_BETWEEN_SAVES == 0:
            _save(record)
    if not left and len(record.lines) and record.holds != _holds_key(history, catalog):
        try:
            take_in(history, catalog)
        except Exception as error:
            fault = error
    if unsaved:
        _save(record)
    return left, fault


def _save(record: StoredRecord) -> None:
    with suppress(OSError):  # a store that cannot be written to is still read
        record.save()


def _holds_key(history: History, catalog: Catalog) -> str:
    """Return a key that changes when the rows that a champion is shown do, though none landed."""
    definition = history.champion and history.definition_of(history.version())
    return digest(definition, len(history.holds), sorted(history.standing_holds(catalog)))


def _forecasts_made(catalog: Catalog, then: Catalog) -> list[Part]:
    """List the parts of `predictions` that were made of an earlier catalog's logs."""
    events = catalog.ledger.events
    return [
        part
        for part in catalog.parts(schema.PREDICTIONS, withdrawn=True)
        if events[part.landing - 1]["through"] <= then.length
        and part.campaign not in then.withdrawn
    ]
