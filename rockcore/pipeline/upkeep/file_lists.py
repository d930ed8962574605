"""Rebuilding a landing's file list: its parts name the files, and their records the originals."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import PurePosixPath
from typing import NamedTuple

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import Damaged
from rockcore.common.names import digest
from rockcore.pipeline.ingest.incoming import stored_mapping
from rockcore.pipeline.ingest.stage import READER
from rockcore.pipeline.upkeep.audit import Rebuilt
from rockcore.pipeline.upkeep.manifests import Manifests
from rockcore.read.files import read_files
from rockcore.read.mapping import Mapping
from rockcore.read.tabular.conventions import Conventions
from rockcore.store.encoding import to_sealed_json
from rockcore.store.files import LandedFile
from rockcore.store.ledger import Event
from rockcore.store.objects import Store
from rockcore.store.parts import decode_part

_LABEL = re.compile(r"(?P<name>.*?)(?: \[(?P<sheet>[^][]*)\])?(?: #(?P<number>\d+))?", re.DOTALL)


class _Fingerprinted(NamedTuple):
    """A file, with fingerprints of its main records that do not depend on the columns' names.

    Attributes
    ----------
    numbers
        Of its lines and numbers, which must be those of its original.
    columns
        Of each column's cells. Readers may spell some otherwise, so these only settle a tie.
    """

    file: LandedFile
    numbers: str
    columns: set[str]

    @classmethod
    def of(cls, file: LandedFile, records: pd.DataFrame) -> "_Fingerprinted":
        own = records[[*schema.own_columns(records), schema.LINE]]
        sums = own.select_dtypes("number").astype(float).abs().sum()
        numbers = digest(len(own), sorted(f"{total:.6g}" for total in sums if total))
        hashes = (pd.util.hash_pandas_object(cells, index=False) for _, cells in own.items())
        return cls(file, numbers, {digest(column.to_numpy().tobytes()) for column in hashes})


def rebuild_file_list(catalog: Manifests, event: Event) -> Rebuilt:
    """Rebuild the list of the files whose records a landing's parts hold."""
    store, mapping = catalog.store, stored_mapping(event["mapping"])
    in_parts = _files_in_parts(store, event, mapping)
    landings = catalog.of_kind("land", "reread")
    others = list(catalog.audit.files_in(other["file_list"] for other in landings))
    # Another landing's file may have had the same bytes: a namesake, or a table as long.
    names = {file.name for file, *_ in in_parts}
    lengths = {sum(file.rows.values()) for file, *_ in in_parts if "samples" not in file.rows}
    originals = set(store.names("originals")) - {file.sha256 for file in others}
    originals |= {
        file.sha256
        for file in others
        if file.sha256 and (file.name in names or sum(file.rows.values()) in lengths)
    }

    orders = {entry["key"]: entry.get("date_order") or "" for entry in event["parts"]}
    readings: dict[tuple[object, ...], dict[str, list[_Fingerprinted]]] = {}
    files = []
    for file, numbers, columns in in_parts:
        date_order = orders[file.parts[0]]
        way = (PurePosixPath(file.name).suffix, file.rule, file.table, file.sheet, date_order)
        if way not in readings:
            readings[way] = _read_as(store, sorted(originals), file, mapping, date_order)
        if alike := readings[way].get(numbers):
            found = max(alike, key=lambda original: len(original.columns & columns)).file
            file = replace(file, sha256=found.sha256, format=found.format, reader=0)
        files.append(file)
    how = "It is rebuilt from the landing's parts and originals."
    if unfound := [file.name for file in files if not file.sha256]:
        how += f" No original was found for {len(unfound):,} of its files, such as {unfound[0]}."
    return Rebuilt(to_sealed_json({"format": event["format"], "files": [*map(vars, files)]}), how)


def _files_in_parts(store: Store, event: Event, mapping: Mapping) -> list[_Fingerprinted]:
    """List a landing's files, with all that its parts show of each: all but its original."""
    revised: dict[tuple[str, str | None], dict[str, None]] = defaultdict(dict)
    for label in (label for labels in event["superseded"].values() for label in labels):
        revised[_split_label(label)[:2]][label] = None
    files: dict[tuple[str, str], _Fingerprinted] = {}
    order = {table: at for at, table in enumerate([*schema.RECORDS, schema.REJECTED])}
    entries = [entry for entry in event["parts"] if entry["table"] != schema.REPLACED]
    for entry in sorted(entries, key=lambda entry: order.get(entry["table"], 0)):
        table, records = entry["table"], store.read(entry["key"], decode_part).to_pandas()
        for label, of_file in records.groupby(schema.FILE, sort=False):
            label = entry.get("relabelled", {}).get(label, label)
            if label in entry.get("superseded", ()):
                continue
            name, sheet, number = _split_label(label)
            # Until its original is found, there is nothing for `reread` to read.
            file = LandedFile(
                name, "", digest(vars(mapping.for_file(name))), "csv" if entry["columns"] else "",
                table, sheet, number=number, revises=list(revised[name, sheet]), reader=READER,
            )  # fmt: skip
            slot = (label, table if entry["columns"] else "")
            if table == schema.REJECTED:  # these come last, and may be a plain file's
                slot = next((known for known in files if known[0] == label), slot)
            file = files.setdefault(slot, _Fingerprinted.of(file, of_file)).file
            file.rows[table] = file.rows.get(table, 0) + len(of_file)
            file.parts.append(entry["key"])
    return list(files.values())


def _split_label(label: str) -> tuple[str, str | None, int]:
    """Return the name, sheet and number in a file's label."""
    found = _LABEL.fullmatch(label)
    assert found
    return found["name"], found["sheet"], int(found["number"] or 1)


def _read_as(
    store: Store, originals: list[str], file: LandedFile, mapping: Mapping, date_order: str
) -> dict[str, list[_Fingerprinted]]:
    """Read each original in the way that `file` was read, and return them by their `numbers`."""
    found, conventions = defaultdict(list), {file.name: Conventions(stated_order=date_order)}
    for sha256 in originals:
        with suppress(Damaged):
            content = store.read(f"originals/{sha256}", bytes)
            reading = read_files(
                [(file.name, content)], file.table, mapping, file.sheet, conventions
            )
            records = reading.plain.get(file.name, reading.records.get(file.table))
            if records is not None:
                read = replace(file, **asdict(reading.files[0]), sha256=sha256)
                original = _Fingerprinted.of(read, records)
                found[original.numbers].append(original)
    return found
