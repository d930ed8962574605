"""Giving each record of a new file its row, by the rules in `revisions` and `rules`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from zlib import crc32

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Ints, Mask
from rockcore.rows.cells import changed_cells, hashed
from rockcore.rows.encoded import EncodedFile, FileKey, Identity, Keys, KnownRecords
from rockcore.rows.pairs import Pairs, find_pairs, is_first, occurrences, one_to_one
from rockcore.rows.revisions import previous_records
from rockcore.rows.rules import rule_on


class Choice(StrEnum):
    """What a sender says of a file: that it corrects rows, that it adds rows, or nothing."""

    NONE = ""
    REPLACE = "replace"
    ADD = "add"


@dataclass
class Match:
    """The rows that a file's records were given, and what its sender should be told of them.

    Attributes
    ----------
    identity
        Each record's row, and when its cells were asserted.
    undecided
        The files whose rows it may correct or may add to. If there are any, it must wait.
    kept_apart
        The files that have the same ids for what seem to be other things.
    updates
        For each record that overrules another: its line, the column, and the other's file and line.
    repeats
        How many of its records only repeat another file's.
    parted
        For a file that is read again: how many records left a row of another heading or place.
    """

    identity: Identity
    undecided: list[FileKey] = field(default_factory=list)
    kept_apart: list[FileKey] = field(default_factory=list)
    updates: list[tuple[int, str, FileKey, int]] = field(default_factory=list)
    repeats: int = 0
    parted: int = 0


def match(
    new: EncodedFile,
    known: KnownRecords,
    revised: Collection[FileKey] = (),
    choice: Choice = Choice.NONE,
    withdrawn: Collection[str] = (),
) -> Match:
    """Give each of a file's records its row.

    Parameters
    ----------
    new, known
        The file, and the table that it joins.
    revised
        The earlier files of its name, whose place it takes.
    choice
        What the sender says where the ids cannot decide.
    withdrawn
        The campaigns whose rows raise no question. They are matched, since they may be restored.
    """
    earlier_files = [known.files[key] for key in revised if key in known.files]
    # Each has a known record for each new one, or -1. `previous` is the record that it revises or
    # copies, whose turns its unchanged cells keep. `partner` is a record of the row that it joins.
    previous = previous_records(new, known, earlier_files)
    partner = previous.copy()

    pairs = find_pairs(
        new, known, [*set(known.files.values()) - set(earlier_files)], thorough=False
    )
    if not len(pairs.new):
        return Match(_identity(new, known, partner, previous))
    is_live = np.array([key[0] not in withdrawn for key in known.keys])[pairs.file]
    rulings = rule_on(pairs, new, known, previous)
    # A pair is free if the revised files have settled neither its new record nor its known row.
    revised_rows = known.row[previous[previous >= 0]]
    is_free = (previous[pairs.new] < 0) & ~np.isin(known.row[pairs.old], revised_rows)
    linked, undecided = rulings.linked & is_free, rulings.undecided & is_free & is_live
    if choice == Choice.REPLACE:
        linked |= undecided | (rulings.apart & is_free & is_live & ~pairs.other_rock)
    else:
        tied = _tied(pairs, linked, known)
        linked, undecided = linked & ~tied, undecided | (tied & is_live)
    chosen = one_to_one(pairs, linked, known.row[pairs.old])
    partner[pairs.new[chosen]] = pairs.old[chosen]
    of_its_row = (partner[pairs.new] >= 0) & (known.row[partner[pairs.new]] == known.row[pairs.old])
    if choice != Choice.REPLACE:
        # A copy of an old file must not undo corrections that came since, so it keeps the turns.
        copied = rulings.copied[(of_its_row & is_free)[rulings.copied]][::-1]
        copied = copied[is_first(pairs.new[copied])]
        previous[pairs.new[copied]] = pairs.old[copied]

    def files_of(which: Mask) -> list[FileKey]:
        unlinked = which & (partner[pairs.new] < 0)
        return [known.keys[number] for number in np.unique(pairs.file[unlinked])]

    found = Match(_identity(new, known, partner, previous))
    if choice == Choice.NONE:
        found.undecided = files_of(undecided)
        found.kept_apart = files_of(rulings.apart & is_free & is_live & pairs.full_id)
    found.updates = _updates(new, known, pairs[of_its_row & is_live], found.identity)
    found.repeats = len(np.unique(pairs.new[of_its_row & is_live & pairs.repeats]))
    return found


def _tied(pairs: Pairs, linked: Mask, known: KnownRecords) -> Mask:
    """Return the `linked` pairs whose new record would update any of several rows equally well."""
    least = np.full(pairs.new.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(least, pairs.new[linked], pairs.differ[linked])
    is_best = linked & pairs.full_id & (pairs.differ == least[pairs.new])
    is_known = np.isin(pairs.new, pairs.new[is_best & (pairs.differ == 0) & ~pairs.fills])
    best = np.flatnonzero(is_best & ~is_known)
    best = best[is_first(known.row[pairs.old[best]] + pairs.new[best].astype(np.uint64))]
    return linked & (np.bincount(pairs.new[best], minlength=len(least)) > 1)[pairs.new]


def _identity(new: EncodedFile, known: KnownRecords, partner: Ints, previous: Ints) -> Identity:
    """Return each new record's row, and the turn of each of its cells.

    A record takes the row of its `partner`, or else a new one. A cell that is the same in its
    `previous` record keeps that one's turn, and any other gets this file's. Both arrays have a
    known record for each new one, or -1.
    """
    row = new_rows(new, known.row)
    row[partner >= 0] = known.row[partner[partner >= 0]]
    since = np.full(len(row), known.turn + 1, np.int32)
    continued = np.flatnonzero(previous >= 0)
    since[continued] = known.since[previous[continued]]
    turns = np.full(new.values.shape, known.turn + 1, np.int32)
    for at, name in enumerate(new.columns) if len(continued) else ():
        values = new.values[continued, at]
        turns[continued[np.isnan(values)], at] = since[continued[np.isnan(values)]]
        if name in known.values:
            same = continued[values == known.values[name][previous[continued]]]
            turns[same, at] = known.turns[name][previous[same]]
    return Identity(row, since, turns)


def new_rows(new: EncodedFile, taken: Keys) -> Keys:
    """Return ids for new rows. They come from the cells, so the order of landing changes none."""
    rows = np.zeros(len(new.lines), np.uint64)
    for name, values in zip(new.columns, new.values.T, strict=True):
        rows += np.where(np.isnan(values), np.uint64(0), hashed(values, crc32(name.encode())))
    rows = pd.util.hash_array(rows + occurrences(rows)[0].astype(np.uint64))
    while len(clashing := _among(rows, taken)):
        rows[clashing] = pd.util.hash_array(rows[clashing] + np.uint64(len(taken)))
    return rows


def _among(unique: Keys, others: Keys) -> Ints:
    """Return the positions in `unique` of the keys that `others` has too."""
    found = pd.Index(unique).get_indexer(others)
    return np.unique(found[found >= 0])


def _updates(
    new: EncodedFile, known: KnownRecords, pairs: Pairs, identity: Identity
) -> list[tuple[int, str, FileKey, int]]:
    """Return `Match.updates`: the first cell in which each record overrules its row's latest."""
    latest = np.argsort(-pairs.file, kind="stable")
    pairs = pairs[latest[is_first(pairs.new[latest])]]
    pairs = pairs[np.flatnonzero(pairs.differ)[np.argsort(pairs.new[pairs.differ > 0])]]
    ours, theirs = new.values[pairs.new], known.take(pairs.old, new.columns)
    overrules = (np.abs(ours - theirs) > 0) & (identity.turns[pairs.new] > known.turn)
    return [
        (
            int(new.lines[record]),
            new.columns[cells.argmax()],
            known.keys[file],
            int(known.line[old]),
        )
        for record, old, file, cells in zip(
            pairs.new, pairs.old, pairs.file, overrules, strict=True
        )
        if cells.any()
    ]


def with_identity(frame: pd.DataFrame, cells: EncodedFile, identity: Identity) -> pd.DataFrame:
    """Return a file's records with `schema.ROW`, `SINCE` and `CHANGED`, as they are stored."""
    changed = changed_cells(identity.turns, identity.since, cells.columns)
    columns = {schema.ROW: identity.row, schema.SINCE: identity.since}
    return frame.assign(**columns, **{schema.CHANGED: changed.array})


def identify(table: str, records: pd.DataFrame) -> pd.DataFrame:
    """Return records that are in no store, with the rows that landing them in order would give."""
    known, cells = KnownRecords(table), EncodedFile.of(records)
    files = []
    for key, of_file in records.groupby(schema.SOURCE_FILE, sort=False).indices.items():
        identity = match(new := cells.take(of_file), known).identity
        known.add(key, new, identity)
        files.append(with_identity(records.iloc[of_file], new, identity))
    return pd.concat(files).sort_index()
