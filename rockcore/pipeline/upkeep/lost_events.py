"""Working out the catalog's lost events, from the file lists and parts that no event lists."""

import json
import math
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from typing import Any

import pandas as pd
from scipy.optimize import linear_sum_assignment

from rockcore.common import schema
from rockcore.common.errors import Damaged
from rockcore.pipeline.ingest.commit import file_changes
from rockcore.pipeline.upkeep.manifests import Manifests
from rockcore.read.mapping import Mapping
from rockcore.rows.encoded import KnownRecords
from rockcore.store.catalog import Catalog
from rockcore.store.files import LandedFile, current_files
from rockcore.store.ledger import Event
from rockcore.store.objects import Store
from rockcore.store.parts import NewPart, decode_part, table_of, types_of, widen_tables

_UNKNOWN = (
    "Nothing shows what it was: a withdrawal, a restoration, or a file that waited or was refused. "
    "Look at `rockcore campaigns`, and withdraw, restore or send again what is missing."
)


@dataclass(frozen=True)
class _Trace:
    """An object that no event lists: a file list with its files, or else a part of forecasts."""

    key: str
    written: float
    files: list[LandedFile]


def close_gaps(catalog: Manifests) -> None:
    """Give each gap the landing or forecast that is left without an event, or else a stand-in."""
    by_gap = _paired(catalog, _traces(catalog)) if catalog.gaps and catalog.audit.repairs else {}
    for number in list(catalog.gaps):
        catalog.fill(number, partial(_event, catalog, number, by_gap.get(number)))
    for trace in _traces(catalog) if not catalog.gaps else ():
        if trace.files:
            catalog.audit.result.notes.append(
                f"No event lists {trace.key}, which describes {trace.files[0].name}. Its landing "
                "was interrupted or its manifest is lost: if its rows are missing, send it again."
            )


def _traces(catalog: Manifests) -> list[_Trace]:
    """List, oldest first, what was written for events that are lost or were never committed."""
    store, audit = catalog.store, catalog.audit
    listed = [event["file_list"] for event in catalog.of_kind("land", "reread")]
    unlisted = sorted({f"files/{name}" for name in store.names("files")} - set(listed))
    landed = set(map(_what_landed, audit.files_in(listed))) if unlisted else set()
    traces = []
    for key in unlisted:
        files = list(audit.files_in([key]))
        # A writer that was killed or lost a race leaves a list too, and its files land later.
        if any(_what_landed(file) not in landed for file in files):
            traces.append(_Trace(key, store.last_written(key), files))
    forecasts = _unlisted_parts(catalog, schema.PREDICTIONS)
    traces += [_Trace(key, store.last_written(key), []) for key in forecasts]
    return sorted(traces, key=lambda trace: trace.written)


def _what_landed(file: LandedFile) -> tuple[object, ...]:
    return file.label, file.reading, file.reader, file.folder, *file.parts


def _unlisted_parts(catalog: Manifests, table: str) -> list[str]:
    """List a table's sound parts that no event lists. One with a dash has only its columns."""
    listed = {entry["key"] for event in catalog.events.values() for entry in event.get("parts", [])}
    keys = (
        f"tables/{table}/{name}"
        for name in catalog.store.names(f"tables/{table}")
        if "-" not in name
    )
    return [key for key in keys if key not in listed and catalog.store.is_sound(key)]


def _paired(catalog: Manifests, traces: list[_Trace]) -> dict[int, _Trace]:
    """Give each gap the trace that fits it best.

    A table's records are numbered by turn, the order in which their files landed, so they show the
    order of its landings. When a trace was written counts for less: copying a store may change it.
    """
    store, gaps = catalog.store, list(catalog.gaps)
    turns = [_turns(store, [key for file in each.files for key in file.parts]) for each in traces]
    known = {
        event["number"]: _turns(store, [entry["key"] for entry in event["parts"]])
        for event in catalog.of_kind("land")
    }
    times = {n: datetime.fromisoformat(e["time"]).timestamp() for n, e in catalog.events.items()}

    def misfit(gap_at: int, trace_at: int) -> float:
        gap, trace = gaps[gap_at], traces[trace_at]
        out_of_turn = sum(
            turn < theirs[table] if number < gap else turn > theirs[table]
            for table, turn in turns[trace_at].items()
            for number, theirs in known.items()
            if table in theirs
        )
        start = max((time for number, time in times.items() if number < gap), default=-math.inf)
        end = min((time for number, time in times.items() if number > gap), default=math.inf)
        distance_s = max(start - trace.written, trace.written - end - 1, 0)
        # From the most weighty: a landing before forecasts, turns, time, and the order of writing.
        weighed = 1e13 * (not trace.files) + 1e10 * min(out_of_turn, 999) + distance_s
        return weighed + 1e-2 * (gap_at - trace_at) ** 2

    misfits = [[misfit(g, t) for t in range(len(traces))] for g in range(len(gaps))]
    chosen = dict(zip(*linear_sum_assignment(misfits), strict=True))
    # Neighbouring gaps fit alike, so the traces of one table are put in the order of their turns.
    for table in sorted({table for of_trace in turns for table in of_trace}):
        places = [place for place, at in chosen.items() if table in turns[at]]
        in_turn = sorted((chosen[place] for place in places), key=lambda at: turns[at][table])
        chosen.update(zip(places, in_turn, strict=True))
    return {gaps[place]: traces[at] for place, at in chosen.items()}


def _turns(store: Store, parts: list[str]) -> dict[str, int]:
    """Return, by table, the latest turn at which some parts assert a cell."""
    turns: dict[str, int] = {}
    for key in dict.fromkeys(parts):
        if (table := table_of(key)) != "samples":
            with suppress(Damaged):
                records = store.read(key, decode_part).to_pandas()
                if schema.SINCE in records and (turn := KnownRecords(table, records).turn):
                    turns[table] = max(turn, turns.get(table, 0))
    return turns


def _event(catalog: Manifests, number: int, trace: _Trace | None) -> tuple[Event, str]:
    """Return the event for a gap, and a sentence that says what it is."""
    if trace is None:
        return {"kind": "lost", "reason": _UNKNOWN}, _UNKNOWN
    before = Catalog(catalog.store, events=catalog.before(number))
    if trace.files:
        event = _landing(catalog, before, trace)
        what = "a landing"
    else:
        part, records = _read_part(catalog.store, trace.key, is_plain=False)
        event = {"kind": "forecast", "campaign": records[schema.CAMPAIGN].iloc[0]}
        event |= {"through": number - 1, "parts": [part.listed()]}
        what = "the forecasts"
    return event, f"It is rebuilt as {what} of campaign {event['campaign']!r}."


def _read_part(store: Store, key: str, is_plain: bool) -> tuple[NewPart, pd.DataFrame]:
    content = store.read(key, bytes)
    records = decode_part(content).to_pandas()
    files = records[schema.FILE].nunique() if schema.FILE in records else 1
    columns = schema.own_columns(records) if is_plain else []
    return NewPart(key, table_of(key), files, columns, types_of(content)), records


def _landing(catalog: Manifests, before: Catalog, trace: _Trace) -> Event:
    """Return the event that lists a file list, as `commit.propose` made it."""
    store, listing = catalog.store, catalog.store.read(trace.key, json.loads)
    is_format_1, campaign = listing["format"] == 1, ""
    parts: list[tuple[NewPart, dict[str, Any]]] = []
    for key in dict.fromkeys(key for file in trace.files for key in file.parts):
        owners = [file for file in trace.files if key in file.parts]
        is_plain = owners[0].is_plain or (is_format_1 and owners[0].table not in schema.DRILLING)
        is_plain &= table_of(key) != schema.REJECTED
        part, records = _read_part(store, key, is_plain)
        campaign, stored = records[schema.CAMPAIGN].iloc[0], set(records[schema.FILE])
        # Logs are written before their files are numbered, and with those of files that then wait.
        renamed = {
            file.label.rpartition(" #")[0]: file.label
            for file in owners
            if file.label not in stored
        }
        left_out = sorted(stored - {file.label for file in owners} - set(renamed))
        parts.append((part, {"relabelled": renamed, "superseded": left_out}))
    for key in _unlisted_parts(catalog, schema.REPLACED):
        part, records = _read_part(store, key, is_plain=False)
        by = set(records[["by_campaign", "by_file"]].itertuples(index=False, name=None))
        if by <= {(campaign, file.label) for file in trace.files}:
            parts.append((part, {}))
            break

    current = current_files(before, campaign)
    slots = (
        (label, file.slot[1])
        for file in trace.files
        for label in ([file.label] if is_format_1 else file.revises)
    )
    revised = [current[slot] for slot in slots if slot in current]
    earlier = {file.reading: file.reader for file in revised}
    is_reread = all(earlier.get(file.reading, math.inf) < file.reader for file in trace.files)
    landing = before.part(revised[0].parts[0]).landing if is_reread else 0
    state = before.campaigns.get(campaign)
    sent = {entry["name"]: entry["refused"] for entry in listing["files"]}
    refused = (state.refused if state else {}) | sent
    return {
        "format": listing["format"],
        "kind": "reread" if is_reread else "land",
        "campaign": campaign,
        "mapping": state.mapping if state else asdict(Mapping()),
        "file_list": trace.key,
        **file_changes(trace.files, revised),
        "refused": {name: why for name, why in refused.items() if why},
        "parts": [part.listed(landing=landing, **more) for part, more in parts],
        "column_types": {} if is_format_1 else widen_tables(before, (p for p, _ in parts))[0],
    }
