"""Pairs of a new record and a known one that may be of one row, found by hashing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import meaning, meanings_by_name
from rockcore.columns.quantities import SHAKING
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.frames import codes_of
from rockcore.rows.cells import (
    differ_beyond_rounding,
    hashed,
    id_role,
    is_label,
    is_measured,
    is_text,
)
from rockcore.rows.encoded import EncodedFile, Keys, KnownRecords

# The holes of these tables are numbered afresh in each round.
BLASTHOLE_TABLES = ("holes", "samples")
_PLACING = ("round", "hole", "specimen", "depth")
_PLACES = ("chainage_m", "seismograph", "blast_distance_m")
_RECORDS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Pairs:
    """Pairs of a new record and a known one, and what the two have in common.

    Every attribute has an entry for each pair.

    Attributes
    ----------
    new, old, file
        The position of the new record in its file, that of the known one in its table, and the
        number of the known one's file.
    in_place
        Their ids agree, and both are the first (or second, and so on) with those ids in their
        files. In files with no ids, both are the first (or second) record.
    same_place
        They are `in_place`, and their ids include a round, hole, specimen or depth.
    same_id
        They have the `same_place`, and no other record of either file has those ids.
    complete
        They have the `same_place`, and its ids are of a kind that names one thing at a site: a
        round, a hole of a round, a depth or specimen of a hole, or a specimen by a name that is
        not a bare number.
    full_id
        They are `complete` and have the `same_id`.
    has_site, has_hole, has_specimen
        Both have that id, and it agrees.
    one_sided
        One has a site or a round, and the other has none.
    other_ids, other_rock
        They have different ids, or rock types. Two seismographs count as different ids.
    fills
        The new one has a cell that the known one lacks.
    differ, differ_much
        How many cells, ids aside, are filled in both and differ: at all, and by more than rounding.
    agree
        How many measurements are equal, of those that vary in the new file.
    repeats
        Nothing differs, and they share enough to be one row.
    """

    new: Ints
    old: Ints
    file: Ints
    in_place: Mask
    same_place: Mask
    same_id: Mask
    complete: Mask
    full_id: Mask
    has_site: Mask
    has_hole: Mask
    has_specimen: Mask
    one_sided: Mask
    other_ids: Mask
    other_rock: Mask
    fills: Mask
    differ: Ints
    differ_much: Ints
    agree: Ints
    repeats: Mask

    def __getitem__(self, chosen: Mask | Ints) -> "Pairs":
        return Pairs(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def one_change(self) -> Mask:
        """They have the same ids, and agree in all other columns but one."""
        return (self.differ == 1) & ~self.other_ids


def find_pairs(new: EncodedFile, known: KnownRecords, files: list[int], thorough: bool) -> Pairs:
    """Pair a file's records with those of some known files.

    A known record takes part in a few pairs at most, so the cost is linear.

    Parameters
    ----------
    new, known
        The file, and the table.
    files
        The numbers of the known files.
    thorough
        Whether to seek records that have moved and changed in one column, even in a file that
        shows no other likeness to the new one.
    """
    none = np.empty(0, np.int64)
    found = [(none, none, none, none)]
    if columns := [name for name in new.columns if name in known.filled]:
        # Files that fill the same columns have one layout, and are compared in those columns.
        layout = codes_of(np.packbits([*known.filled.values()], axis=0))
        shares = np.zeros((layout.max() + 1, len(columns)), np.bool_)
        shares[layout] = np.transpose([known.filled[name] for name in columns])
        layout = layout[known.file]
        is_wanted = known.of_files(files) & (shares.sum(axis=1) > 0)[layout]
        at_once = 1 + _RECORDS_AT_ONCE // len(new.lines)
        for first in range(0, len(shares), at_once):
            if len(records := np.flatnonzero(is_wanted & (layout // at_once == first // at_once))):
                shared = dict(zip(columns, shares[first : first + at_once].T, strict=True))
                candidates = _candidates(
                    new, known, records, layout[records] - first, shared, thorough
                )
                for ours, theirs, rank in candidates:
                    found.append(
                        (ours % len(new.lines), records[theirs], rank, layout[records[theirs]])
                    )
    *paired, layout = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
    ours, theirs, rank = (array[np.argsort(layout, kind="stable")] for array in paired)
    # A pair may be found twice. Those found by their ids come first, and are the ones kept.
    once = ~pd.Index(ours * len(known.file) + theirs).duplicated()
    return _compare(new, known, ours[once], theirs[once], rank[once])


# How two records were paired: by their cells, by their ids, or by ids that no others have.
_BY_VALUES, _IN_PLACE, _ALONE = range(3)


def _candidates(
    new: EncodedFile,
    known: KnownRecords,
    records: Ints,
    layout: Ints,
    shared: dict[str, Mask],
    thorough: bool,
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Yield arrays of new records, of the known ones paired with them, and of how they were.

    Two records are paired if they have the same ids, or the same cells, or the same cells in all
    columns but one. `layout` has that of each of the known `records`, and `shared` says by column
    which layouts have it. The new records are laid out once for each layout, and positions are in
    that list and in `records`.
    """
    layouts, file = np.arange(len(next(iter(shared.values())))), known.file[records]
    ours, theirs = dict[str, Keys](), dict[str, Keys]()
    for at, (name, has_it) in enumerate(shared.items()):
        cells = hashed(new.values[:, new.columns.index(name)], at)
        ours[name] = (has_it[:, None] * cells).ravel()
        theirs[name] = hashed(known.values[name][records], at) * has_it[layout]
    salts = hashed(layouts.astype(float), len(shared))  # no pair is of two layouts

    def totals(names: Iterable[str]) -> tuple[Keys, Keys]:
        return (
            sum((ours[name] for name in names), np.repeat(salts, len(new.lines))),
            sum((theirs[name] for name in names), salts[layout]),
        )

    ids = [name for name in shared if id_role(name)]
    placed, place, alone = _join(*totals(ids), file)
    has_round = np.any([shared[name] for name in ids if id_role(name) == "round"], axis=0)
    if (has_round_twice := has_round & np.isin(layouts, layout[place[~alone]])).any():
        # Where a file has a round's number twice, its place or a label says which it is.
        found = meanings_by_name(shared)
        for name in shared:
            is_place = name in new.dates or found[name].quantity in _PLACES
            if not (is_place or is_label(name, known.values[name])):
                continue
            dated, date, is_alone = _join(*totals([*ids, name]), file)
            is_alone &= (has_round_twice & shared[name])[layout[date]]
            yield dated[is_alone], date[is_alone], np.full(is_alone.sum(), _ALONE)
    yield placed, place, np.where(alone, _ALONE, _IN_PLACE)
    our_total, their_total = totals(shared)
    equal, duplicate, _ = _join(our_total, their_total, file)
    yield equal, duplicate, np.full(len(equal), _BY_VALUES)

    changes = sum(ours[name][placed] != theirs[name][place] for name in shared)
    is_alike = np.isin(file, np.r_[file[duplicate], file[place][changes == 1]]) | thorough
    is_alike[duplicate] = False
    if (is_alike := is_alike & (np.sum([*shared.values()], axis=0) > 2)[layout]).any():
        for name in shared:
            rest = np.flatnonzero(is_alike & shared[name][layout])
            but_one = their_total[rest] - theirs[name][rest]
            near, other, alone = _join(our_total - ours[name], but_one, file[rest])
            yield near[alone], rest[other[alone]], np.full(alone.sum(), _BY_VALUES)


def _join(ours: Keys, theirs: Keys, file: Ints) -> tuple[Ints, Ints, Mask]:
    """Pair new records with known ones by their keys: first with first, second with second.

    That is done for each known file, which `file` gives for each of `theirs`. Returns the positions
    in `ours` and in `theirs`, and whether both are alone with that key in their files.
    """
    codes, keys = pd.factorize(ours)
    their_codes = pd.Index(keys).get_indexer(theirs)
    found = np.flatnonzero(their_codes >= 0)
    their_codes = their_codes[found]
    nth, their_count = occurrences(file[found] * len(keys) + their_codes)
    count = np.bincount(codes)
    start, kept = np.cumsum(count) - count, nth < count[their_codes]
    matching = np.argsort(codes, kind="stable")[(start[their_codes] + nth)[kept]]
    return matching, found[kept], ((their_count == 1) & (count[their_codes] == 1))[kept]


def pairs_of(new: EncodedFile, known: KnownRecords, ours: Ints, theirs: Ints) -> Pairs:
    """Compare the new records `ours`, one for one, with the known `theirs`, as if of one id."""
    pairs = _compare(new, known, ours, theirs, np.full(len(ours), _ALONE))
    return replace(pairs, same_place=np.ones(len(ours), np.bool_))


def occurrences(keys: np.ndarray) -> tuple[Ints, Ints]:
    """Return, for each key, how many equal ones come before it and how many there are in all."""
    codes = pd.factorize(keys)[0]
    count, nth = np.bincount(codes), np.empty(len(codes), np.int64)
    order = np.argsort(codes, kind="stable")
    nth[order] = np.arange(len(codes)) - (np.cumsum(count) - count)[codes[order]]
    return nth, count[codes]


def _compare(new: EncodedFile, known: KnownRecords, ours: Ints, theirs: Ints, rank: Ints) -> Pairs:
    """Return the `Pairs` of these records. Going one column at a time takes little memory."""

    def no() -> Mask:
        return np.zeros(len(ours), np.bool_)

    both = {role: no() for role in ("site", *_PLACING)}
    one_sided, other_ids, other_rock, is_named = (no() for _ in range(4))
    differ, differ_much, equal, measured, agree, only_ours, only_theirs = np.zeros(
        (7, len(ours)), int
    )
    for name in dict.fromkeys([*new.columns, *known.values]) if len(ours) else ():
        column = new.values[:, new.columns.index(name)] if name in new.columns else None
        our = np.full(len(ours), np.nan) if column is None else column[ours]
        their = known.take(theirs, [name])[:, 0]
        we_have, they_have, same = ~np.isnan(our), ~np.isnan(their), our == their
        other = we_have & they_have & ~same
        if role := id_role(name):
            other_ids |= other
            both.get(role, no())[same] = True
            one_sided |= (we_have != they_have) & (role in ("site", "round"))
            is_named |= same & is_text(our) & (role == "specimen")
            continue
        differ += other
        differ_much[other] += differ_beyond_rounding(our[other], their[other])
        equal += same
        only_ours += we_have & ~they_have
        only_theirs += they_have & ~we_have
        other_rock |= other & (meaning(name).quantity == "rock_type")
        if column is not None and is_measured(name):
            measured += (is_number := same & ~is_text(our))
            agree += is_number & (len(column) <= 2 or np.nanmin(column) < np.nanmax(column))

    other_ids |= _of_other_seismographs(new, known, ours, theirs)
    in_place = (rank >= _IN_PLACE) & ~other_ids
    same_place = in_place & np.any([both[role] for role in _PLACING], axis=0)
    same_id = same_place & (rank == _ALONE)
    in_hole = both["hole"] & (both["depth"] | both["specimen"])
    if known.table in BLASTHOLE_TABLES:
        complete = same_place & both["round"] & both["hole"]
    else:
        finer = any(known.has_ids(role) for role in ("hole", "specimen", "depth"))
        of_round = both["round"] & (both["hole"] | both["specimen"] | (not finer))
        complete = same_place & (in_hole | of_round | is_named)
    full_id = complete & same_id
    identical = (only_ours == 0) & (only_theirs == 0) & ((equal > 0) | same_place)
    overlap = (measured >= 2) | (same_id & (equal > 0))
    repeats = (differ == 0) & ~other_ids & (identical | full_id | overlap)
    return Pairs(
        ours, theirs, known.file[theirs], in_place, same_place, same_id, complete, full_id,
        both["site"], both["hole"], both["specimen"], one_sided, other_ids, other_rock,
        only_ours > 0, differ, differ_much, agree, repeats,
    )  # fmt: skip


def _of_other_seismographs(new: EncodedFile, known: KnownRecords, ours: Ints, theirs: Ints) -> Mask:
    """Return which pairs are the readings of two seismographs, whatever blast they are of.

    Where no name shows it, they are if they have other distances and no reading in common.
    """
    found = meanings_by_name(new.columns)

    def compared(*quantities: str) -> tuple[Mask, Mask, Floats]:
        at = [at for at, column in enumerate(found.values()) if column.quantity in quantities]
        our, their = new.values[:, at][ours], known.take(theirs, [new.columns[i] for i in at])
        return our == their, (our < their) | (our > their), our

    same_name, other_name, _ = compared("seismograph")
    _, other_distance, _ = compared("blast_distance_m")
    same_reading, _, readings = compared(*SHAKING)
    # Many are below the trigger level, and that shows nothing.
    shows_one = same_name.any(axis=1) | (same_reading & ~is_text(readings)).any(axis=1)
    return np.asarray(other_name.any(axis=1) | (other_distance.any(axis=1) & ~shows_one))


def one_to_one(pairs: Pairs, allowed: Mask, partners: np.ndarray | None = None) -> Ints:
    """Return the positions of `allowed` pairs, so chosen that no record or partner is in two.

    The pairs that differ least go first, and then those with the latest file. `partners` has a key
    for each pair's known side, such as its row. By default it is the known record.
    """
    partners = pairs.old if partners is None else partners
    order = np.lexsort((~pairs.in_place, -pairs.file, ~pairs.same_id, pairs.differ))
    left, chosen = order[allowed[order]], [order[:0]]
    while len(left):
        best = left[is_first(pairs.new[left])]
        chosen.append(best := best[is_first(partners[best])])
        left = left[
            ~np.isin(pairs.new[left], pairs.new[best]) & ~np.isin(partners[left], partners[best])
        ]
    return np.concatenate(chosen)


def is_first(keys: np.ndarray) -> Mask:
    """Return which keys are the first of their value."""
    return ~pd.Index(keys).duplicated()
