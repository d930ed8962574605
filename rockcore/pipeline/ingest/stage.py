"""The first half of landing files: read them, and write Parquet that nothing refers to yet."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from rockcore import schema
from rockcore.columns.matching import matching_headings
from rockcore.drilling.clean import flag_samples
from rockcore.errors import BadInput
from rockcore.names import checked_name, digest
from rockcore.read.files import read_files
from rockcore.read.mapping import Mapping, Rule
from rockcore.read.results import Reading
from rockcore.read.sources import Campaign, SourceFile, batches, load
from rockcore.read.tabular.detect import TABLE_FORMATS
from rockcore.schema import CONTENT, own_columns
from rockcore.store.catalog import Catalog
from rockcore.store.encoding import to_parquet
from rockcore.store.files import LandedFile, current_files
from rockcore.store.objects import Store


@dataclass(frozen=True)
class Batch:
    """Files that one task reads.

    Attributes
    ----------
    known
        The campaign's earlier readings of these files, by name.
    joinable
        Plain tables, with their columns, that a file whose table nobody named may join.
    """

    campaign: str
    files: list[SourceFile]
    mapping: Mapping
    table: str | None
    sheet: str | None
    known: dict[str, list[LandedFile]]
    joinable: dict[str, list[str]]


@dataclass
class Staged:
    """`unrecognised` files are kept only once it is known that something else lands with them."""

    fresh: list[LandedFile] = field(default_factory=list)
    unchanged: list[LandedFile] = field(default_factory=list)
    parts: list[dict[str, Any]] = field(default_factory=list)
    flags: dict[str, int] = field(default_factory=dict)
    unrecognised: list[SourceFile] = field(default_factory=list)


def check_destination(table: str) -> None:
    if table not in schema.RECORDS and checked_name(table, "table").casefold() in schema.BUILT_IN:
        raise BadInput(
            f"Files cannot be sent to {table!r}. They go to {', '.join(schema.RECORDS)}, "
            "or to a plain table with a name of your own."
        )


def mapping_of(catalog: Catalog, campaign: Campaign) -> Mapping:
    """Its own, or else the one that it came with last time."""
    state = catalog.campaigns.get(campaign.name)
    if campaign.mapping or not (state and state.mapping):
        return campaign.mapping or Mapping()
    rules = {pattern: Rule(**rule) for pattern, rule in state.mapping["files"].items()}
    return replace(Mapping(**state.mapping), files=rules)


def plan_batches(
    catalog: Catalog,
    campaign: Campaign,
    table: str | None = None,
    sheet: str | None = None,
    join_alike: bool = False,
) -> list[Batch]:
    """Where neither table nor sheet is named, a file goes wherever its name went before."""
    mapping = mapping_of(catalog, campaign)
    for named in filter(None, [table, *(rule.table for rule in mapping.files.values())]):
        check_destination(named)
    known = defaultdict(list)
    for file in current_files(catalog, campaign.name).values():
        known[file.name].append(file)
    asked = defaultdict(list)
    for source in campaign.files:
        before = [each for each in known[source.name] if each.format in TABLE_FORMATS]
        if table or sheet or (before and mapping.for_file(source.name).table):
            before = []
        asks: list[tuple[str | None, str | None]] = [(each.table, each.sheet) for each in before]
        for ask in dict.fromkeys(asks or [(table, sheet)]):
            asked[ask].append(source)
    joinable = catalog.plain_tables() if join_alike else {}
    return [
        Batch(campaign.name, files, mapping, *ask, {f.name: known[f.name] for f in files}, joinable)
        for ask, sources in asked.items()
        for files in batches(sources)
    ]


def stage(store: Store, batch: Batch) -> Staged:
    staged, contents, files = Staged(), {}, {}
    for name, content in load(batch.files):
        rule = batch.mapping.for_file(name)
        file = LandedFile(name, hashlib.sha256(content).hexdigest(), digest(vars(rule)))
        for earlier in batch.known.get(name, []):
            asked = (rule.table or batch.table, batch.sheet if earlier.format == "excel" else None)
            alike = earlier.format not in TABLE_FORMATS or asked == (earlier.table, earlier.sheet)
            if alike and earlier.reading[:2] == file.reading[:2]:
                staged.unchanged.append(earlier)
                break
        else:
            contents[name], files[name] = content, file
    reading = read_files(list(contents.items()), batch.table, batch.mapping, batch.sheet)
    for report in reading.files:
        sheet = batch.sheet if report.format == "excel" else None
        files[report.name] = replace(files[report.name], **asdict(report), sheet=sheet)
    unrecognised = {name for name, file in files.items() if not file.format}
    staged.unrecognised = [source for source in batch.files if source.name in unrecognised]
    keep_originals(
        store, {files[name].sha256: contents.pop(name) for name in files.keys() - unrecognised}
    )

    if "samples" in reading.records:
        reading.records["samples"] = flag_samples(reading.records["samples"])
        flags = reading.records["samples"]["flag"].value_counts().drop("", errors="ignore")
        staged.flags = {str(flag): int(count) for flag, count in flags.items() if count}
    staged.fresh = [each for file in files.values() for each in _in_tables(file, reading, batch)]
    for table, rows, owners in _parts(reading, staged.fresh, batch.mapping):
        content = to_parquet(rows.assign(**{schema.CAMPAIGN: batch.campaign}))
        store.put(key := f"tables/{table}/{digest(content)}.parquet", content)
        own = [] if table in schema.BUILT_IN else own_columns(rows)
        staged.parts.append({"key": key, "table": table, "files": len(owners), "columns": own})
        for file in owners:
            file.parts.append(key)
    return staged


def copy_staged(staged: Staged, source: Store, store: Store) -> Staged:
    """Make what was staged in one store staged in another."""
    hashes = {file.sha256 for file in staged.fresh if file.format}
    keep_originals(store, {each: source.get(f"originals/{each}") for each in hashes})
    store.put_many({part["key"]: source.get(part["key"]) for part in staged.parts})
    return staged


def keep_originals(store: Store, contents: dict[str, bytes]) -> None:
    originals = {f"originals/{sha256}": bytes(content) for sha256, content in contents.items()}
    store.put_many(originals, flush=len(originals) <= 20)


def _in_tables(file: LandedFile, reading: Reading, batch: Batch) -> list[LandedFile]:
    """A plain file that nobody sent anywhere gets a table of its own name, or joins its like."""
    if file.table or file.refused:
        return [file]
    headings = own_columns(reading.plain[file.name])
    alike = [
        table
        for table, columns in batch.joinable.items()
        if len(matching_headings(headings, columns)) == len(columns)
    ]
    return [
        replace(
            file,
            table=table,
            rows={key or table: count for key, count in file.rows.items()},
            parts=[],
        )
        for table in alike or [schema.plain_table_name(PurePosixPath(file.name).stem)]
    ]


def _parts(
    reading: Reading, files: list[LandedFile], mapping: Mapping
) -> Iterator[tuple[str, pd.DataFrame, list[LandedFile]]]:
    """A table, rows for it, and the files that they are from. Like files share a part."""
    by_name = {file.name: file for file in files}
    for kind, rows in reading.records.items():
        codes, names = rows[schema.FILE].factorize()
        owners = [by_name[name] for name in names]
        added = {schema.FILE: [file.label for file in owners]}
        if kind not in ("samples", "holes"):  # logs and holes are told apart by their own ids
            added[CONTENT] = [_content(file, mapping.for_file(file.name)) for file in owners]
        yield (
            kind,
            rows.assign(
                **{name: pd.array(each, "str").take(codes) for name, each in added.items()}
            ),
            owners,
        )
    alike: dict[tuple[Any, ...], list[tuple[LandedFile, pd.DataFrame]]] = defaultdict(list)
    for file in (each for each in files if each.is_plain):
        rows = reading.plain[file.name]
        own = rows[own_columns(rows)]
        content = digest(
            list(own), pd.util.hash_pandas_object(own, index=False).to_numpy().tobytes()
        )
        rows = rows[[*own, schema.LINE]].assign(**{schema.FILE: file.label, CONTENT: content})
        alike[file.table, *zip(rows.columns, map(str, rows.dtypes), strict=True)].append(
            (file, rows)
        )
    for (table, *_), pairs in alike.items():
        yield (
            table,
            pd.concat([rows for _, rows in pairs], ignore_index=True),
            [file for file, _ in pairs],
        )


def _content(file: LandedFile, rule: Rule) -> str:
    """The same bytes say something else where a mapping picks their sheet or their round."""
    round_ = rule.constants.get("round")
    return digest(file.sha256, rule.sheet or file.sheet, *[round_] * bool(round_))
