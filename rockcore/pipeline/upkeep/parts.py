"""Rebuilding a part, by landing its originals again on the store as it was before them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from rockcore.common import schema
from rockcore.common.names import digest
from rockcore.pipeline.ingest.commit import Change, propose
from rockcore.pipeline.ingest.conventions import by_conventions
from rockcore.pipeline.ingest.incoming import IncomingCampaign, from_originals
from rockcore.pipeline.ingest.stage import read_batch
from rockcore.pipeline.upkeep.audit import FROM_BACKUP, CannotRebuild, Rebuilt
from rockcore.pipeline.upkeep.row_ids import with_stored_rows
from rockcore.store.catalog import Catalog
from rockcore.store.checksums import is_as_named
from rockcore.store.encoding import to_sealed_parquet
from rockcore.store.files import LandedFile, decode_file_list
from rockcore.store.ledger import Event
from rockcore.store.objects import Store
from rockcore.store.parts import decode_part, encode_part, table_of
from rockcore.tables.stored import CachedRecords

_EXACTLY = "It is rebuilt from its originals, byte for byte."


def fitted_to(key: str, content: bytes) -> bytes:
    """Return a part as it can be stored under a key: sealed, unless the key is its hash."""
    return content if is_as_named(key, content) else to_sealed_parquet(decode_part(content))


def rebuild_part(store: Store, event: Event, entry: dict[str, Any]) -> Rebuilt:
    """Rebuild the part of one of a landing's entries.

    Where today's readers and rules give other bytes than it had, it keeps its key and gets a seal.
    """
    key, table = entry["key"], entry["table"]
    files = store.read(event["file_list"], decode_file_list)
    if entry["columns"] and table in schema.BUILT_IN:  # a later release took its table's name
        table = schema.plain_table_name(table)
        files = [replace(file, table=table) if key in file.parts else file for file in files]
    owners = [file for file in files if key in file.parts or table == schema.REPLACED]
    if unknown := [file.name for file in owners if not file.sha256]:
        raise CannotRebuild(f"The original of {unknown[0]} is not known. {FROM_BACKUP}")
    before = Catalog(store, event["number"] - 1)
    incoming = _by_conventions(before, _read_again(before, event, owners))
    objects = {key: part for staged in incoming.staged for key, part in staged.unwritten.items()}
    if key in objects:
        return Rebuilt(objects[key], _EXACTLY)

    read = _files_read(incoming)
    if event["format"] == 1:
        records = _in_format_1(incoming, owners, table, _records_of(owners, read, table, objects))
    elif all(_needs_no_matching(key, file, read) for file in owners):
        records = _records_of(owners, read, table, objects)
    else:
        # Files that landed together were matched with each other, whichever part they are in.
        together = [
            file
            for file in files
            if file in owners or (table in file.rows and store.is_sound(f"originals/{file.sha256}"))
        ]
        changes = []
        for change in _possible_changes(before, event, entry, _read_again(before, event, together)):
            if key in change.objects:
                return Rebuilt(change.objects[key], _EXACTLY)
            changes.append(change)
        records = _most_like(changes, owners, table)
        records = with_stored_rows(store, event["number"], key, table, records)
    if is_as_named(key, content := encode_part(table, records, len(owners))[1]):
        return Rebuilt(content, _EXACTLY)
    how = "It is rebuilt as this release reads its originals."
    had = sum(file.rows.get(entry["table"], 0) for file in owners)
    if had != len(records) and table not in ("holes", schema.REPLACED):
        how += f" Its records were {had:,}, and are now {len(records):,}."
    return Rebuilt(fitted_to(key, content), how)


def _read_again(before: Catalog, event: Event, files: list[LandedFile]) -> IncomingCampaign:
    """Read each file by itself, with what its sender said of its dates."""
    for file in files:
        before.store.read(f"originals/{file.sha256}", len)
    incoming = from_originals(before, event["number"], files)
    batches = [replace(batch, date_order=event.get("date_order", "")) for batch in incoming.batches]
    return replace(incoming, batches=batches, staged=[read_batch(batch) for batch in batches])


def _by_conventions(before: Catalog, incoming: IncomingCampaign) -> IncomingCampaign:
    """Return files read by their tables' conventions, or say why they cannot be read now."""
    incoming, unclear = by_conventions(CachedRecords(before), incoming)
    refused = [file.refused for file in _files_read(incoming) if file.refused]
    if reasons := [*refused, *(question for _, question in unclear)]:
        raise CannotRebuild(f"This release cannot read its original. {reasons[0]} {FROM_BACKUP}")
    return incoming


def _files_read(incoming: IncomingCampaign) -> list[LandedFile]:
    return [file for staged in incoming.staged for file in staged.fresh]


def _keys_in(file: LandedFile, table: str) -> list[str]:
    return [key for key in file.parts if table_of(key) == table]


def _needs_no_matching(key: str, file: LandedFile, read: list[LandedFile]) -> bool:
    """Whether a part is one that reading a file gives at once. A file lists those parts first."""
    table, again = table_of(key), next(new for new in read if new.name == file.name)
    return key in _keys_in(file, table)[: len(_keys_in(again, table))]


def _possible_changes(
    before: Catalog, event: Event, entry: dict[str, Any], incoming: IncomingCampaign
) -> Iterator[Change]:
    """Yield what the landing does under each choice of its sender, which is not recorded."""
    units = event.get("units", {}).get(entry["table"], {})
    landing = max(part.get("landing", 0) for part in event["parts"])
    for adds, replaces in ((False, False), (True, False), (False, True)):
        request = replace(incoming.request, units=units, add=adds, replace=replaces)
        yield propose(before, replace(incoming, request=request, rereads=landing))
    if not landing:  # or `reread` brought back a file that had lost its place
        request = replace(incoming.request, add=True)
        yield propose(before, replace(incoming, request=request, rereads=0, brings_back=True))


def _most_like(changes: list[Change], owners: list[LandedFile], table: str) -> pd.DataFrame:
    """Return the records of the first change that does with the files what the landing did."""

    def likeness(change: Change) -> tuple[int, int]:
        revises = {file.name: file.revises for file in change.committed.fresh}
        landed = [file for file in owners if file.name in revises]
        return len(landed), sum(file.revises == revises[file.name] for file in landed)

    change = max(changes, key=likeness)
    if likeness(change)[0] < len(owners):
        raise CannotRebuild(f"This release does not land its originals. {FROM_BACKUP}")
    if table == schema.REPLACED:
        keys = [key for key in change.objects if key.startswith(f"tables/{table}/")]
        return _stacked(keys[:1], change.objects)
    last_parts = [
        replace(file, parts=_keys_in(file, table)[-1:]) for file in change.committed.fresh
    ]
    return _records_of(owners, last_parts, table, change.objects)


def _records_of(
    owners: list[LandedFile], read: list[LandedFile], table: str, objects: Mapping[str, bytes]
) -> pd.DataFrame:
    """Return the owners' records from the parts of their new readings, under their old labels."""
    old_labels = {file.name: file.label for file in owners}
    read = [file for file in read if file.name in old_labels]
    records = _stacked([key for file in read for key in _keys_in(file, table)], objects)
    labels = records[schema.FILE].map({file.label: old_labels[file.name] for file in read})
    return records.assign(**{schema.FILE: labels.astype("str")})[labels.notna()]


def _stacked(keys: list[str], objects: Mapping[str, bytes]) -> pd.DataFrame:
    frames = [decode_part(objects[key]).to_pandas() for key in dict.fromkeys(keys)]
    return pd.concat(frames or [pd.DataFrame({schema.FILE: [""]})[:0]], ignore_index=True)


def _in_format_1(
    incoming: IncomingCampaign, owners: list[LandedFile], table: str, in_parts: pd.DataFrame
) -> pd.DataFrame:
    """Return records as format 1 stored them: with no row ids, and a key for each file's content.

    `in_parts` has those that reading put into parts at once. `incoming` has the others.
    """
    frames, by_name = [in_parts], {file.name: file for file in owners}
    for staged in incoming.staged:
        of_kind = (
            staged.records[table].groupby(schema.FILE, sort=False)
            if table in staged.records
            else ()
        )
        for name, records in [*staged.plain.items(), *of_kind]:
            file, rule = by_name[str(name)], incoming.mapping.for_file(str(name))
            if name in staged.plain:
                own = records[schema.own_columns(records)]
                hashes = pd.util.hash_pandas_object(own, index=False).to_numpy()
                content = digest(list(own), hashes.tobytes())
            else:
                round_ = filter(None, [rule.constants.get("round")])
                content = digest(file.sha256, rule.sheet or file.sheet, *round_)
            added = {schema.FILE: file.label} | (
                {} if table == "holes" else {schema.CONTENT: content}
            )
            frames.append(records.assign(**added, **{schema.CAMPAIGN: incoming.campaign.name}))
    records = pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
    return records.drop(columns=[schema.ROW, schema.SINCE], errors="ignore")
