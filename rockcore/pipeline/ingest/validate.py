"""The second step of a landing: decide what each file does to its tables. Nothing is written."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress

import pandas as pd

from rockcore.common import advice, schema
from rockcore.drilling.records import is_listed
from rockcore.pipeline.ingest import destination, notes
from rockcore.pipeline.ingest.destination import Undecided
from rockcore.pipeline.ingest.incoming import IncomingCampaign
from rockcore.pipeline.ingest.revisions import FileRecords, revised_files
from rockcore.pipeline.ingest.stage import Staged
from rockcore.read.tabular.detect import TABLE_FORMATS
from rockcore.rows import merge
from rockcore.rows.cells import rename_changed
from rockcore.rows.encoded import EncodedFile, FileKey, Identity, KnownRecords
from rockcore.rows.matching import Choice, Match, match, with_identity
from rockcore.rows.plain_tables import under_column_names
from rockcore.rows.rereading import match_reread
from rockcore.rows.revisions import Likeness, compare_files, files_alike
from rockcore.store.files import LandedFile, current_files
from rockcore.tables.stored import CachedRecords


@dataclass
class Accepted:
    """A file that will land.

    Attributes
    ----------
    file
        With its table and label decided.
    staged_label
        The label that it has in the parts that were staged.
    revised
        The files whose place it takes.
    records
        By table, its records that are in no part yet, with their rows.
    replaced
        What it changes or drops of the revised files, as rows of the table `replaced`.
    """

    file: LandedFile
    staged_label: str
    revised: list[LandedFile]
    records: dict[str, pd.DataFrame] = field(default_factory=dict)
    replaced: list[pd.DataFrame] = field(default_factory=list)


@dataclass
class Verdicts:
    """What will become of each of a campaign's incoming files.

    Attributes
    ----------
    waiting
        Each file that must wait, and why.
    units
        By table and column name, the units that the sender gave.
    """

    accepted: list[Accepted] = field(default_factory=list)
    unchanged: list[LandedFile] = field(default_factory=list)
    refused: list[LandedFile] = field(default_factory=list)
    waiting: list[tuple[LandedFile, str]] = field(default_factory=list)
    units: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def validate(stored: CachedRecords, incoming: IncomingCampaign) -> Verdicts:
    """Compare incoming files, one after another, with the store and with those before them."""
    validator = _Validator(stored, incoming)
    for staged in incoming.staged:
        validator.verdicts.unchanged += staged.unchanged
        validator.verdicts.notes += staged.notes
        records = _BatchRecords(staged)
        for file in staged.fresh:
            validator.judge(replace(file, parts=[*file.parts]), records.of(file))
    return validator.verdicts


@dataclass(frozen=True)
class _Sent:
    """A file's records for one table: as it gave them, under the table's header, and encoded."""

    as_sent: pd.DataFrame
    aligned: pd.DataFrame
    cells: EncodedFile

    def with_rows(self, key: FileKey, identity: Identity) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the records with their rows: under the table's header, and under their own."""
        where = dict(zip(schema.SOURCE_FILE, key, strict=True))
        aligned = with_identity(self.aligned.assign(**where), self.cells, identity)
        if self.as_sent is self.aligned:
            return aligned, aligned
        column_names = dict(zip(self.aligned.columns, self.as_sent.columns, strict=True))
        changed = rename_changed(aligned[schema.CHANGED], column_names)
        return aligned, self.as_sent.join([aligned[[*where, schema.ROW, schema.SINCE]], changed])


class _BatchRecords:
    """Splits a batch's records by file. They are encoded together, which is far quicker."""

    def __init__(self, staged: Staged) -> None:
        self.plain = staged.plain
        self.kinds = {
            kind: (records, EncodedFile.of(records), records.groupby(schema.FILE).indices)
            for kind, records in staged.records.items()
        }

    def of(self, file: LandedFile) -> dict[str, _Sent] | pd.DataFrame:
        """Return a plain file's records, or else those for each built-in table."""
        if file.is_plain:
            return self.plain[file.name]
        return {
            kind: _Sent(
                of_file := records.iloc[places[file.name]], of_file, cells.take(places[file.name])
            )
            for kind, (records, cells, places) in self.kinds.items()
            if file.name in places
        }


class _Table:
    """A stored table, with withdrawn campaigns' records too, as files are added to it."""

    def __init__(self, stored: CachedRecords, name: str) -> None:
        self.name = name
        if name in schema.RECORDS:
            records = stored.built_in(name)
            self.records = records[is_listed(records)] if name == "holes" else records
        else:
            self.records = stored.plain(name).records
        self.known = KnownRecords(name, self.records)
        self.columns = schema.own_columns(self.records)
        # How many of the files that count have each set of column names.
        self.layouts = stored.catalog.layouts(name)

    def add(self, key: FileKey, sent: _Sent, identity: Identity) -> None:
        """Count a file's records from now on."""
        self.known.add(key, sent.cells, identity)
        self.layouts[tuple(schema.own_columns(sent.as_sent))] += 1
        self.columns = list(dict.fromkeys([*self.columns, *schema.own_columns(sent.aligned)]))

    def remove(self, key: FileKey) -> pd.DataFrame:
        """Stop counting a stored file, and return its records."""
        self.known.remove(key)
        return self.records.iloc[self._places.get(key, [])]

    @cached_property
    def _places(self) -> dict[FileKey, list[int]]:
        """Where each stored file's records are."""
        return self.records.groupby(schema.SOURCE_FILE).indices if len(self.records) else {}


class _Validator:
    """Judges files in turn. One that is accepted counts for those that follow it."""

    def __init__(self, stored: CachedRecords, incoming: IncomingCampaign) -> None:
        catalog = stored.catalog
        self.catalog, self.incoming, self.campaign = catalog, incoming, incoming.campaign.name
        self.choice = Choice.REPLACE if incoming.request.replace else Choice.NONE
        self.choice = Choice.ADD if incoming.request.add else self.choice
        self.verdicts = Verdicts()
        self.stored, self.tables = stored, dict[str, _Table]()
        self.withdrawn = catalog.withdrawn - {self.campaign}
        self.namesakes: dict[tuple[object, ...], list[LandedFile]] = defaultdict(list)
        self.table_of_bytes: dict[str, str] = {}
        fresh = [file for staged in incoming.staged for file in staged.fresh]
        names, hashes = {file.name for file in fresh}, {file.sha256 for file in fresh}
        for file in current_files(catalog, self.campaign).values():
            if file.name in names:
                self.namesakes[file.name, file.sheet, file.slot[1]].append(file)
            if file.sha256 in hashes and file.is_plain:
                self.table_of_bytes[file.sha256] = file.table
        parts = [part for staged in incoming.staged for part in staged.parts]
        unwritten = {
            key: content for staged in incoming.staged for key, content in staged.unwritten.items()
        }
        self.records = FileRecords(catalog, parts, unwritten)

    def table(self, name: str) -> _Table:
        if name not in self.tables:
            self.tables[name] = _Table(self.stored, name)
        return self.tables[name]

    def judge(self, file: LandedFile, records: dict[str, _Sent] | pd.DataFrame) -> None:
        """Add a file to the verdicts."""
        if file.refused:
            self.verdicts.refused.append(file)
            return
        file.folder = self.incoming.folder
        try:
            if isinstance(records, pd.DataFrame) and not file.table:
                file.table = self._plain_table(file, schema.own_columns(records))
                file.rows = {table or file.table: count for table, count in file.rows.items()}
            namesakes = self.namesakes[file.name, file.sheet, file.slot[1]]
            if same := self._landed_already(file, namesakes):
                self.verdicts.unchanged.append(same)
            else:
                self._accept(file, records, namesakes)
        except Undecided as question:
            self.verdicts.waiting.append((file, str(question)))

    def _plain_table(self, file: LandedFile, column_names: list[str]) -> str:
        if not self.incoming.request.unattended:
            return destination.table_of_own_name(file.name)
        known = self.table_of_bytes.get(file.sha256)
        return known or destination.fitting_table(self.catalog, file.name, column_names)

    def _landed_already(self, file: LandedFile, namesakes: list[LandedFile]) -> LandedFile | None:
        """Return the stored file that is this very one, if a retry or another writer landed it."""
        same = next((namesake for namesake in namesakes if namesake.reading == file.reading), None)
        if not same or (self.incoming.rereads and same.reader < file.reader):
            return None
        may_replace = self.incoming.request.replace and (len(namesakes) > 1 or same.is_apart)
        return None if may_replace else same

    def _accept(
        self,
        file: LandedFile,
        records: dict[str, _Sent] | pd.DataFrame,
        namesakes: list[LandedFile],
    ) -> None:
        """Accept a file, or raise `Undecided` and leave everything as it was."""
        sent = self._of_plain(file, records) if isinstance(records, pd.DataFrame) else records
        revised = revised_files(file, namesakes, self.choice, partial(self._compare, file, sent))
        units = self.catalog.units.get(file.table, {}) | self.verdicts.units.get(file.table, {})
        differences = []
        if isinstance(records, pd.DataFrame) and not self.incoming.rereads:
            other_files = self.table(file.table).layouts - self._layouts(revised)
            columns, stated = destination.table_columns(other_files), self.incoming.request.units
            if tuple(column_names := schema.own_columns(records)) not in self._layouts(revised):
                differences = notes.column_differences(file, column_names, columns)
            in_units = destination.in_table_units(
                records, file.name, file.table, columns, stated, units
            )
            sent = sent if in_units is records else self._of_plain(file, in_units)
        matches = {
            name: self._match(file, name, of_table, revised) for name, of_table in sent.items()
        }
        if undecided := [key for found in matches.values() for key in found.undecided]:
            raise Undecided(
                f"{file.name} has other values for rows that look like those of "
                f"{notes.files_named(undecided)}, and its ids and places do not show whether they "
                f"are the same. {advice.REPLACE_OR_ADD_ROWS}"
            )

        accepted = Accepted(file, file.label, revised)
        for earlier in revised:
            if _has_logs(earlier) and earlier.sha256 != file.sha256:
                accepted.replaced += self.records.replaced_logs(file, earlier)
        next_number = max((namesake.number for namesake in namesakes), default=0) + 1
        file.number = min((namesake.number for namesake in revised), default=next_number)
        file.revises = [namesake.label for namesake in revised]
        file.folder = file.folder or next((namesake.folder for namesake in namesakes), "")
        file.is_apart = any(found.kept_apart for found in matches.values())
        self._take_place(accepted, sent, matches)
        self.verdicts.accepted.append(accepted)
        self.verdicts.notes += differences + notes.of_file(file, namesakes, matches)
        self.verdicts.notes += notes.of_dropped(file, accepted.replaced)
        if units:
            self.verdicts.units[file.table] = units

    def _of_plain(self, file: LandedFile, records: pd.DataFrame) -> dict[str, _Sent]:
        as_sent = records[[*schema.own_columns(records), schema.LINE]]
        aligned = under_column_names(as_sent, self.table(file.table).columns)
        return {file.table: _Sent(as_sent, aligned, EncodedFile.of(aligned))}

    def _layouts(self, files: list[LandedFile]) -> Counter[tuple[str, ...]]:
        """Count the sets of column names that some stored files have."""
        parts = (self.catalog.part(key) for file in files for key in file.parts)
        return Counter(tuple(part.columns) for part in parts if part.columns)

    def _compare(
        self, file: LandedFile, sent: dict[str, _Sent], namesakes: list[LandedFile]
    ) -> list[tuple[LandedFile, Likeness]]:
        """Return how a file compares with those of some earlier ones that it may be related to."""
        if _has_logs(file):
            return [(earlier, self.records.compare_logs(file, earlier)) for earlier in namesakes]
        if len(namesakes) > 1:  # a daily export has thousands, so they are first sifted together
            keys, alike = [(self.campaign, earlier.label) for earlier in namesakes], set[FileKey]()
            for name, of_table in sent.items():
                known = self.table(name).known
                numbers = [known.files[key] for key in keys if key in known.files]
                alike |= files_alike(of_table.cells, known, numbers)
            namesakes = list(compress(namesakes, (key in alike for key in keys)))
        return [(earlier, self._likeness(sent, earlier)) for earlier in namesakes]

    def _likeness(self, sent: dict[str, _Sent], earlier: LandedFile) -> Likeness:
        key, total = (self.campaign, earlier.label), Likeness()
        for name, of_table in sent.items():
            if key in (known := self.table(name).known).files:
                total += compare_files(of_table.cells, known, key)
        return total

    def _match(self, file: LandedFile, name: str, sent: _Sent, revised: list[LandedFile]) -> Match:
        known = self.table(name).known
        keys = [(self.campaign, namesake.label) for namesake in revised]
        if self.incoming.rereads or self.incoming.brings_back:
            return match_reread(sent.cells, known, next(iter(keys), None))
        for earlier in revised if self.choice == Choice.REPLACE else ():
            if earlier.is_apart and earlier.sha256 == file.sha256:  # so it is matched afresh
                known.remove((self.campaign, earlier.label))
        return match(sent.cells, known, keys, self.choice, self.withdrawn)

    def _take_place(
        self, accepted: Accepted, sent: dict[str, _Sent], matches: dict[str, Match]
    ) -> None:
        """Put a file's records in their tables for the revised files', and list what changes."""
        key, after = (self.campaign, accepted.file.label), {}
        for name, of_table in sent.items():
            after[name], accepted.records[name] = of_table.with_rows(key, matches[name].identity)
        for earlier in (namesake for namesake in accepted.revised if not _has_logs(namesake)):
            kinds = [kind for kind in schema.RECORDS if kind in earlier.rows]
            for table in map(self.table, [earlier.table] if earlier.is_plain else kinds):
                before = table.remove((self.campaign, earlier.label))
                table.layouts -= self._layouts([earlier])
                if self.incoming.rereads and (again := after.get(table.name)) is not None:
                    # A record that is parted from another heading's row is moved, not dropped.
                    is_moved = ~before[schema.ROW].isin(again[schema.ROW])
                    before = before[~(is_moved & before[schema.LINE].isin(again[schema.LINE]))]
                accepted.replaced += merge.revised(table.name, before, after.get(table.name))
        for name, of_table in sent.items():
            self.table(name).add(key, of_table, matches[name].identity)


def _has_logs(file: LandedFile) -> bool:
    """Whether a file is of logs or plans, which join by their ids and have no rows to match."""
    return "samples" in file.rows or ("holes" in file.rows and file.format not in TABLE_FORMATS)
