"""The first step of a landing: read a batch of files. Nothing that it gives is visible yet."""

import hashlib
from dataclasses import asdict, dataclass, field, replace

import pandas as pd

from rockcore.common import schema
from rockcore.common.names import digest
from rockcore.drilling.clean import flag_samples
from rockcore.drilling.log_notes import log_notes
from rockcore.drilling.records import is_listed, without_rows
from rockcore.read.files import read_files
from rockcore.read.mapping import Mapping
from rockcore.read.results import FileDates, Reading
from rockcore.read.sources import SourceFile, load
from rockcore.read.tabular.conventions import Conventions
from rockcore.read.tabular.detect import TABLE_FORMATS
from rockcore.store.files import LandedFile
from rockcore.store.objects import Store
from rockcore.store.parts import NewPart, encode_part

# Raised whenever the readers come to take more from a file, so that `reread` knows what is stale.
READER = 2
_MOST_FLUSHED = 20


@dataclass(frozen=True)
class Batch:
    """Files that one task reads.

    Attributes
    ----------
    known
        By name, the campaign's stored files. One that comes again unchanged is not read.
    untouched
        The names of the files that have landed, and have not been written since.
    date_order
        The order of day and month that the sender gives.
    """

    campaign: str
    files: list[SourceFile]
    mapping: Mapping
    table: str | None
    sheet: str | None
    known: dict[str, list[LandedFile]] = field(default_factory=dict)
    untouched: set[str] = field(default_factory=set)
    date_order: str = ""


@dataclass
class Staged:
    """What a batch of files holds.

    Logs are many and large, so they are Parquet already. Other records wait in memory to be
    compared with their tables.

    Attributes
    ----------
    fresh, unchanged
        The files that were read, and the earlier readings of those that did not need to be.
    parts
        The Parquet parts of the logs, the plans and the rejected lines.
    records
        By built-in table, the other records of all the files.
    plain
        By name, the records of each plain file.
    dates
        By name, how the dates of each table file were read.
    chainage_digits
        By name, how many digits were taken to follow the plus, in each file that has chainages.
    flags, notes
        How many samples were flagged, by reason, and what that does to whole holes.
    unwritten
        The parts and originals that are not in the store yet.
    unrecognised
        Files of no known format, which are kept only if something else lands with them.
    """

    fresh: list[LandedFile] = field(default_factory=list)
    unchanged: list[LandedFile] = field(default_factory=list)
    parts: list[NewPart] = field(default_factory=list)
    records: dict[str, pd.DataFrame] = field(default_factory=dict)
    plain: dict[str, pd.DataFrame] = field(default_factory=dict)
    dates: dict[str, FileDates] = field(default_factory=dict)
    chainage_digits: dict[str, int] = field(default_factory=dict)
    flags: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unwritten: dict[str, bytes] = field(default_factory=dict)
    unrecognised: list[SourceFile] = field(default_factory=list)


def stage(store: Store, batch: Batch) -> Staged:
    """Read a batch, and write its originals and logs, so that they need not stay in memory."""
    staged = read_batch(batch)
    write_objects(store, staged.unwritten)
    return replace(staged, unwritten={})


def write_objects(store: Store, objects: dict[str, bytes]) -> None:
    """Write objects. Waiting for the disk would be too slow for thousands of originals."""
    originals = {key: content for key, content in objects.items() if key.startswith("originals/")}
    store.put_many(originals, flush=len(originals) <= _MOST_FLUSHED)
    store.put_many({key: content for key, content in objects.items() if key not in originals})


def read_batch(batch: Batch, conventions: dict[str, Conventions] | None = None) -> Staged:
    """Read the files of a batch that are not in the store as they are. Nothing is written.

    `conventions` has, by a file's name, those of the table that it joins.
    """
    staged, contents, files, sources = Staged(), {}, {}, []
    for source in batch.files:
        if source.name in batch.untouched and (earlier := _earlier_reading(batch, source.name)):
            staged.unchanged.append(earlier)
        else:
            sources.append(source)
    for name, content in load(sources):
        sha256 = hashlib.sha256(content).hexdigest()
        if earlier := _earlier_reading(batch, name, sha256):
            staged.unchanged.append(earlier)
        else:
            contents[name] = content
            files[name] = LandedFile(name, sha256, _rule_key(batch, name), reader=READER)
    stated = dict.fromkeys(contents, Conventions(stated_order=batch.date_order))
    reading = read_files(
        list(contents.items()),
        batch.table,
        batch.mapping,
        batch.sheet,
        stated | (conventions or {}),
    )
    for report in reading.files:
        sheet = batch.sheet if report.format == "excel" else None
        files[report.name] = file = replace(files[report.name], **asdict(report), sheet=sheet)
        if file.format:
            staged.unwritten[f"originals/{file.sha256}"] = bytes(contents.pop(file.name))
    staged.unrecognised = [source for source in sources if source.name in contents]
    staged.fresh, staged.plain, staged.dates = list(files.values()), reading.plain, reading.dates
    staged.chainage_digits = reading.chainage_digits
    _sort_records(staged, reading, files, batch.campaign)
    return staged


def _rule_key(batch: Batch, name: str) -> str:
    """Return a hash of the mapping's rule and the date order by which a file is read."""
    return digest(vars(batch.mapping.for_file(name)), *filter(None, [batch.date_order]))


def _earlier_reading(batch: Batch, name: str, sha256: str = "") -> LandedFile | None:
    """Return the stored file of this name that was read as this batch would read it, if any.

    It has the same mapping, table and sheet; and the same bytes, if `sha256` is given.
    """
    for earlier in batch.known.get(name, []):
        if sha256 in ("", earlier.sha256) and earlier.rule == _rule_key(batch, name):
            table = batch.mapping.for_file(name).table or batch.table
            asked = (table, batch.sheet if earlier.format == "excel" else None)
            if earlier.format not in TABLE_FORMATS or asked == (earlier.table, earlier.sheet):
                return earlier
    return None


def _sort_records(
    staged: Staged, reading: Reading, files: dict[str, LandedFile], campaign: str
) -> None:
    """Put a reading's records into `staged`.

    Logs, plans and rejected lines are matched with no rows, so they become Parquet parts at once.
    The others stay frames, to be compared with their tables.
    """
    for kind, records in reading.records.items():
        if kind == "samples":
            records = flag_samples(records)
            staged.notes = log_notes(records)
            flags = records["flag"].value_counts().drop("", errors="ignore")
            staged.flags = {str(flag): int(count) for flag, count in flags.items() if count}
        elif kind == "holes":
            if (listed := is_listed(records)).any():
                staged.records[kind] = records[listed]
            records = without_rows(records[~listed])
        elif kind != schema.REJECTED:
            staged.records[kind] = records
            continue
        if len(records):
            codes, names = records[schema.FILE].factorize()
            labels = pd.array([files[name].label for name in names], "str").take(codes)
            records = records.assign(**{schema.FILE: labels, schema.CAMPAIGN: campaign})
            part, content = encode_part(kind, records, len(names))
            staged.unwritten[part.key] = content
            staged.parts.append(part)
            for name in names:
                files[name].parts.append(part.key)
