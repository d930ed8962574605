"""The rules by which a new file's records repeat, update or add to a table's rows.

docs/campaigns.md gives them in words. Nothing here picks between two readings that the ids leave
open: those come back as questions.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.arrays import Ints, Mask
from rockcore.rows.cells import changed_cells
from rockcore.rows.known import Cells, FileKey, Identity, Keys, KnownRecords
from rockcore.rows.pairs import BLASTHOLE_TABLES, Pairs, find_pairs, occurrences

# So many repeats show a file to be a copy, even where its rows have too few columns to tell.
_CONVINCING_REPEATS = 5
_NEARLY_ALL = 0.8


class Choice(StrEnum):
    """What a sender says of a file: that it corrects rows, that it adds rows, or nothing."""

    NONE = ""
    REPLACE = "replace"
    ADD = "add"


@dataclass(frozen=True)
class Likeness:
    """How a file compares with an earlier one of its name. Those of several tables add up.

    Attributes
    ----------
    rows, earlier_rows
        How many records each has.
    shared
        The records that are of one row, by their ids or in all columns but one.
    probably_shared
        Those, and the ones that stand in the same place and agree in a single measurement.
    alike
        Those that have the same incomplete ids, or the same measurements under other ids.
    """

    rows: int = 0
    earlier_rows: int = 0
    shared: int = 0
    probably_shared: int = 0
    alike: int = 0

    def __add__(self, other: "Likeness") -> "Likeness":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Likeness(*map(sum, pairs))

    @property
    def is_revision(self) -> bool:
        """Whether half the rows of the shorter file are in both."""
        return 2 * self.probably_shared >= max(min(self.rows, self.earlier_rows), 1)

    @property
    def seems_redone(self) -> bool:
        """Whether nearly every earlier row has its like, as if all were worked out afresh."""
        return self.alike >= max(_NEARLY_ALL * self.earlier_rows, 1)

    @property
    def is_unrelated(self) -> bool:
        """Whether nothing suggests that either is a version of the other."""
        return not (self.is_revision or self.shared or self.seems_redone)


@dataclass
class Match:
    """What a file's records are of.

    Attributes
    ----------
    identity
        Each record's row, and when its cells were asserted.
    undecided
        Files whose rows it may correct or may add to. Unless the sender chose, it adds.
    kept_apart
        Files with the same ids for what seem to be other things.
    updates
        For each record that changes another file's: its line, the column, the file and its line.
    repeats
        How many of its records say nothing but what another file does.
    """

    identity: Identity
    undecided: list[FileKey] = field(default_factory=list)
    kept_apart: list[FileKey] = field(default_factory=list)
    updates: list[tuple[int, str, FileKey, int]] = field(default_factory=list)
    repeats: int = 0


def compare_versions(new: Cells, known: KnownRecords, earlier: FileKey) -> Likeness:
    """Return how a file compares with one that was sent under its name."""
    number = known.files[earlier]
    pairs = find_pairs(new, known, [number], thorough=True)
    sure, probable = _shared(pairs)
    renamed = pairs.other_ids & (pairs.differ == 0) & (pairs.agree >= 2)
    rescaled = pairs.in_place & pairs.one_change
    earlier_rows = int((known.file == number).sum())
    alike = pairs.same_place | (renamed & (earlier_rows > 2))
    alike |= rescaled & (rescaled.sum() == earlier_rows == len(new.lines))
    counts = (len(_one_to_one(pairs, chosen)) for chosen in (sure, sure | probable, alike))
    return Likeness(len(new.lines), earlier_rows, *counts)


def _shared(pairs: Pairs) -> tuple[Mask, Mask]:
    """Return the pairs of two versions of a file that surely, and that probably, are of one row."""
    by_id = pairs.full_id & ~(pairs.other_rock & (pairs.differ > 1))
    sure = pairs.repeats | by_id | (pairs.one_change & (pairs.agree >= 2))
    return sure, pairs.one_change & pairs.in_place & (pairs.agree >= 1)


def match(
    new: Cells,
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
        The earlier versions of the file, whose place it takes.
    choice
        What the sender says where the ids cannot decide.
    withdrawn
        The campaigns whose rows raise no question. They are matched, since they may be restored.
    """
    own = [known.files[key] for key in revised if key in known.files]
    # For each record: the known one whose unchanged cells it carries on, and any one of its row.
    previous = np.full(len(new.lines), -1)
    if own:
        pairs = find_pairs(new, known, own, thorough=True)
        sure, probable = _shared(pairs)
        pairs = pairs[_one_to_one(pairs, sure | probable | pairs.same_id)]
        pairs = pairs[_first(known.row[pairs.old])]
        previous[pairs.new] = pairs.old
    partner = previous.copy()

    pairs = find_pairs(new, known, [*set(known.files.values()) - set(own)], thorough=False)
    if not len(pairs.new):
        return Match(_identity(new, known, partner, previous))
    counts = np.array([key[0] not in withdrawn for key in known.keys])[pairs.file]
    verdict = _judge(pairs, new, known, previous)
    is_free = (previous[pairs.new] < 0) & ~np.isin(
        known.row[pairs.old], known.row[previous[previous >= 0]]
    )
    linked, undecided = verdict.linked & is_free, verdict.undecided & is_free & counts
    if choice == Choice.REPLACE:
        linked |= undecided | (verdict.apart & is_free & counts & ~pairs.other_rock)
    else:
        tied = _tied(pairs, linked, known)
        linked, undecided = linked & ~tied, undecided | (tied & counts)
    chosen = _one_to_one(pairs, linked, known.row[pairs.old])
    partner[pairs.new[chosen]] = pairs.old[chosen]
    of_its_row = (partner[pairs.new] >= 0) & (known.row[partner[pairs.new]] == known.row[pairs.old])
    if choice != Choice.REPLACE:
        copied = of_its_row & is_free & (pairs.file == verdict.original)
        previous[pairs.new[copied]] = pairs.old[copied]

    def files_of(which: Mask) -> list[FileKey]:
        unlinked = which & (partner[pairs.new] < 0)
        return [known.keys[number] for number in np.unique(pairs.file[unlinked])]

    found = Match(_identity(new, known, partner, previous))
    if choice == Choice.NONE:
        found.undecided = files_of(undecided)
        found.kept_apart = files_of(verdict.apart & is_free & counts & pairs.full_id)
    found.updates = _updates(new, known, pairs[of_its_row & counts], found.identity)
    found.repeats = len(np.unique(pairs.new[of_its_row & counts & pairs.repeats]))
    return found


def match_reread(new: Cells, known: KnownRecords, file: FileKey) -> Match:
    """Give rows to the records of a file that is read again, which asserts nothing afresh.

    A record keeps the row and the turns of the one that its line gave before. Any other is as old
    as the file, so it overrules no later one.
    """
    rows = match(new, known, [file], Choice.ADD).identity.row
    own = np.flatnonzero(known.file == known.files.get(file, -1))
    lines = (
        np.c_[each, occurrences(each)[0]] @ [1 << 20, 1] for each in (known.line[own], new.lines)
    )
    found = pd.Index(next(lines)).get_indexer(next(lines))
    kept, before = np.flatnonzero(found >= 0), own[found[found >= 0]]
    # A new record must not keep a row that the matching gave it and a line now claims.
    rows = np.where(np.isin(rows, known.row[before]), _new_rows(new, known.row), rows)
    since = np.full(len(rows), known.since[own].min() if len(own) else 0, np.int32)
    rows[kept], since[kept] = known.row[before], known.since[before]
    turns = np.repeat(since[:, None], len(new.columns), axis=1)
    for at, name in enumerate(new.columns):
        if name in known.turns:
            turns[kept, at] = known.turns[name][before]
    return Match(Identity(rows, since, turns))


@dataclass(frozen=True)
class _Verdict:
    """Which pairs are of one row, may be, and are not; and the file that the new one copies."""

    linked: Mask
    undecided: Mask
    apart: Mask
    original: int


def _judge(pairs: Pairs, new: Cells, known: KnownRecords, previous: Ints) -> _Verdict:
    """Judge the pairs, each in the light of all those between the same two files."""

    def count(which: Mask) -> Ints:
        """For each pair, how many of the pairs with its file are among these."""
        return np.bincount(pairs.file[which], minlength=len(known.keys))[pairs.file]

    rows, their_rows = len(new.lines), np.bincount(known.file)[pairs.file]
    repeats, with_id = count(pairs.repeats), count(pairs.same_id)
    changed = pairs.same_id & (pairs.differ > 0)

    # A copy of a file, such as next week's sheet, may correct one cell of a row that has no id.
    is_copy = (repeats >= 2) & (2 * repeats >= np.minimum(rows, their_rows))
    is_repeated = np.isin(pairs.old, pairs.old[pairs.repeats])
    is_repeat = np.isin(
        pairs.file * rows + pairs.new, (pairs.file * rows + pairs.new)[pairs.repeats]
    )
    edited = pairs.one_change & ~is_repeated & ~is_repeat
    close, placed = edited & (pairs.agree >= 2), edited & pairs.in_place
    convincing = (repeats >= _CONVINCING_REPEATS) & (repeats >= _NEARLY_ALL * their_rows)
    linked = pairs.repeats | (is_copy & (close | (placed & convincing)))
    undecided = is_copy & placed
    # A whole column that differs is a correction, or else a second series of like tests.
    undecided |= close & (2 * count(close) > np.maximum(np.minimum(rows, their_rows), 2))

    # Holes are numbered afresh in each blast, and many are drilled and charged alike.
    lacks_round = pairs.same_id & ~pairs.full_id
    apart = lacks_round & (2 * count(changed) > with_id) & ~close
    if known.table in BLASTHOLE_TABLES:
        is_in_question = lacks_round & (count(changed) > 0)
        undecided = (undecided & ~is_in_question) | (is_in_question & is_copy)
        apart |= is_in_question & ~is_copy
        linked &= ~is_in_question

    # Two specimens may be cut at one depth. So one with no name is known by its other values, or
    # by coming in a file that holds nothing but a few of the other's rows.
    is_borne_out = (pairs.differ_much <= np.minimum(pairs.agree, 1)) | (pairs.agree > pairs.differ)
    only_corrects = len(np.unique(pairs.new[pairs.same_id])) == rows
    is_unnamed = ~pairs.has_specimen & (known.table in ("cores", "point_loads"))
    is_unnamed &= ~is_borne_out & ~(only_corrects & (with_id < their_rows))
    by_id = pairs.full_id & ~pairs.other_rock & ~pairs.one_sided & ~is_unnamed
    is_open = pairs.full_id & is_unnamed & only_corrects & ~pairs.other_rock & (pairs.differ == 1)
    undecided |= is_open
    apart |= pairs.full_id & ~by_id & ~linked & ~is_open
    linked |= by_id & pairs.has_site

    # With no site on either side, the other file may be of another site with the same numbering.
    siteless = pairs.full_id & ~pairs.has_site
    is_one_site = 2 * count(siteless & is_borne_out & ~pairs.other_rock) >= with_id
    is_far = 2 * count(siteless & (pairs.other_rock | (pairs.differ_much > 1))) > with_id
    is_excerpt = (with_id < their_rows) | (their_rows == 1)
    is_correction = is_excerpt & np.where(
        pairs.has_hole, only_corrects & ~is_far, ~is_far | (only_corrects & (rows == 1))
    )
    is_other_site = is_far & ~is_correction & ~(is_excerpt & only_corrects)
    # What was decided of the file's earlier version holds for the rows that it gains.
    had_row = pairs.same_id & (previous[pairs.new] >= 0)
    was_linked = count(had_row & (known.row[previous[pairs.new]] == known.row[pairs.old]))
    is_settled = count(had_row) > 0
    is_one_site = np.where(
        is_settled, 2 * was_linked >= count(had_row), is_one_site | is_correction
    )
    is_other_site = ~is_one_site & (is_settled | is_other_site)
    linked |= by_id & siteless & is_one_site
    undecided |= by_id & siteless
    apart |= siteless & is_other_site

    # A correction of a round that has two blasts does not say which it means.
    may_correct = pairs.complete & ~pairs.same_id & (pairs.differ > 0) & ~pairs.other_rock
    undecided |= may_correct & (count(pairs.complete) == rows) & (rows < their_rows)

    # A correction may lack what sets a row apart, such as its rock, so all its records are asked.
    link = known.row[pairs.old] + pairs.new.astype(np.uint64)
    is_barred = apart | (np.isin(link, link[apart]) & ~pairs.repeats & ~is_copy)
    copies = np.flatnonzero((repeats >= 2) & (2 * repeats >= their_rows))
    best = copies[np.lexsort((pairs.file[copies], repeats[copies]))[-1:]]
    original = int(pairs.file[best[0]]) if len(best) else -1
    return _Verdict(linked & ~is_barred, undecided & ~linked & ~is_barred, apart, original)


def _tied(pairs: Pairs, linked: Mask, known: KnownRecords) -> Mask:
    """Return the links of the records that would update any of several rows equally well."""
    least = np.full(pairs.new.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(least, pairs.new[linked], pairs.differ[linked])
    best = np.flatnonzero(
        linked & pairs.full_id & (pairs.differ == least[pairs.new]) & (pairs.differ > 0)
    )
    best = best[_first(known.row[pairs.old[best]] + pairs.new[best].astype(np.uint64))]
    return linked & (np.bincount(pairs.new[best], minlength=len(least)) > 1)[pairs.new]


def _one_to_one(pairs: Pairs, allowed: Mask, partners: np.ndarray | None = None) -> Ints:
    """Choose pairs so that no record or partner is in two: the closest first, then the latest."""
    partners = pairs.old if partners is None else partners
    order = np.lexsort((~pairs.in_place, -pairs.file, ~pairs.same_id, pairs.differ))
    left, chosen = order[allowed[order]], [order[:0]]
    while len(left):
        best = left[_first(pairs.new[left])]
        chosen.append(best := best[_first(partners[best])])
        left = left[
            ~np.isin(pairs.new[left], pairs.new[best]) & ~np.isin(partners[left], partners[best])
        ]
    return np.concatenate(chosen)


def _first(keys: np.ndarray) -> Mask:
    return ~pd.Index(keys).duplicated()


def _identity(new: Cells, known: KnownRecords, partner: Ints, previous: Ints) -> Identity:
    """Return the partners' rows or new ones, and this turn for each cell that is not as it was."""
    row = _new_rows(new, known.row)
    row[partner >= 0] = known.row[partner[partner >= 0]]
    since = np.full(len(row), known.turn + 1, np.int32)
    carried = np.flatnonzero(previous >= 0)
    since[carried] = known.since[previous[carried]]
    turns = np.full(new.values.shape, known.turn + 1, np.int32)
    for at, name in enumerate(new.columns) if len(carried) else ():
        values = new.values[carried, at]
        turns[carried[np.isnan(values)], at] = since[carried[np.isnan(values)]]
        if name in known.values:
            same = carried[values == known.values[name][previous[carried]]]
            turns[same, at] = known.turns[name][previous[same]]
    return Identity(row, since, turns)


def _new_rows(new: Cells, taken: Keys) -> Keys:
    """Return ids for new rows. They come from the cells, so the order of landing changes none."""
    rows = np.zeros(len(new.lines), np.uint64)
    for name, values in zip(new.columns, new.values.T, strict=True):
        salted = values.copy().view(np.uint64) ^ pd.util.hash_array(np.array([name], object))
        rows += np.where(np.isnan(values), np.uint64(0), pd.util.hash_array(salted))
    rows = pd.util.hash_array(rows + occurrences(rows)[0].astype(np.uint64))
    while len(clashing := _among(rows, taken)):
        rows[clashing] = pd.util.hash_array(rows[clashing] + np.uint64(len(taken)))
    return rows


def _among(unique: Keys, others: Keys) -> Ints:
    found = pd.Index(unique).get_indexer(others)
    return np.unique(found[found >= 0])


def _updates(
    new: Cells, known: KnownRecords, pairs: Pairs, identity: Identity
) -> list[tuple[int, str, FileKey, int]]:
    """Return the first cell in which each record now overrules the latest record of its row."""
    latest = np.argsort(-pairs.file, kind="stable")
    pairs = pairs[latest[_first(pairs.new[latest])]]
    pairs = pairs[np.flatnonzero(pairs.differ)[np.argsort(pairs.new[pairs.differ > 0])]]
    ours, theirs = new.values[pairs.new], known.take(pairs.old, new.columns)
    overrules = (np.abs(ours - theirs) > 0) & (identity.turns[pairs.new] > known.turn)
    return [
        (int(new.lines[own]), new.columns[cells.argmax()], known.keys[file], int(known.line[old]))
        for own, old, file, cells in zip(pairs.new, pairs.old, pairs.file, overrules, strict=True)
        if cells.any()
    ]


def with_identity(frame: pd.DataFrame, cells: Cells, identity: Identity) -> pd.DataFrame:
    """Return a file's records with the columns by which the store remembers their rows."""
    changed = changed_cells(identity.turns, identity.since, cells.columns)
    columns = {schema.ROW: identity.row, schema.SINCE: identity.since}
    return frame.assign(**columns, **{schema.CHANGED: changed.array})


def identify(table: str, records: pd.DataFrame) -> pd.DataFrame:
    """Return records that are in no store, with the rows that landing them in order would give."""
    known, cells = KnownRecords(table), Cells.of(records)
    files = []
    for key, own in records.groupby(schema.SOURCE_FILE, sort=False).indices.items():
        identity = match(new := cells.take(own), known).identity
        known.add(key, new, identity)
        files.append(with_identity(records.iloc[own], new, identity))
    return pd.concat(files).sort_index()
