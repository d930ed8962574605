"""Whether a file revises an earlier one of its name, and which record each of its own revises."""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Ints, Mask
from rockcore.rows.encoded import EncodedFile, FileKey, KnownRecords
from rockcore.rows.pairs import Pairs, find_pairs, is_first, one_to_one
from rockcore.rows.places import judge_places
from rockcore.rows.rules import NEARLY_ALL

# With no id, so many rows must agree in all but their dates before those are taken as corrected.
_LEAST_REDATED = 3


@dataclass(frozen=True)
class Likeness:
    """How a file compares with an earlier one of its name. Those of several tables add up.

    Attributes
    ----------
    rows, earlier_rows
        How many records each has.
    shared
        How many are surely in both: they have one full id, or agree in all columns but one.
    probably_shared
        That count, with the records that are `Pairs.in_place`, differ in one cell and agree in only
        one measurement.
    alike
        How many have the same ids whatever their values, or the same values under other ids.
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
        """Whether nearly every earlier row is `alike`, as if all had been worked out afresh."""
        return self.alike >= max(NEARLY_ALL * self.earlier_rows, 1)

    @property
    def is_unrelated(self) -> bool:
        """Whether nothing suggests that either is a revision of the other."""
        return not (self.is_revision or self.shared or self.seems_redone)


def compare_files(new: EncodedFile, known: KnownRecords, earlier: FileKey) -> Likeness:
    """Return how a file compares with one that was sent under its name."""
    number = known.files[earlier]
    pairs = find_pairs(new, known, [number], thorough=True)
    moves = judge_places(pairs, new, known)
    is_redated = moves.corrected & (pairs.full_id | (moves.corrected.sum() >= _LEAST_REDATED))
    stays = is_redated | ~(moves.elsewhere | moves.doubtful | moves.corrected)
    sure, probable = (shared & stays for shared in _shared(pairs))
    renamed, rescaled = _reworked(pairs)
    earlier_rows = int((known.file == number).sum())
    alike = pairs.same_place | (rescaled & (rescaled.sum() == earlier_rows == len(new.lines)))
    alike = (alike & ~moves.elsewhere) | (renamed & (earlier_rows > 2))
    counts = (len(one_to_one(pairs, chosen)) for chosen in (sure, sure | probable, alike))
    return Likeness(len(new.lines), earlier_rows, *counts)


def files_alike(new: EncodedFile, known: KnownRecords, files: list[int]) -> set[FileKey]:
    """Return those of some known files that `compare_files` may find related to a new one."""
    pairs = find_pairs(new, known, files, thorough=True)
    is_alike = np.any([*_shared(pairs), *_reworked(pairs), pairs.same_place], axis=0)
    return {known.keys[number] for number in np.unique(pairs.file[is_alike])}


def _reworked(pairs: Pairs) -> tuple[Mask, Mask]:
    """Return which pairs have the same values under other ids, and which one value changed."""
    renamed = pairs.other_ids & (pairs.differ == 0) & (pairs.agree >= 2)
    return renamed, pairs.in_place & pairs.one_change


def _shared(pairs: Pairs) -> tuple[Mask, Mask]:
    """Return which pairs of a file and its namesake surely, and which probably, are of one row."""
    # A numbering that starts afresh each day names other things under the same ids.
    is_other = pairs.other_rock | (pairs.has_specimen & ~pairs.has_hole & (pairs.agree == 0))
    by_id = pairs.full_id & ~(is_other & (pairs.differ > 1))
    sure = pairs.repeats | by_id | (pairs.one_change & (pairs.agree >= 2))
    return sure, pairs.one_change & pairs.in_place & (pairs.agree >= 1)


def previous_records(new: EncodedFile, known: KnownRecords, revised: list[int]) -> Ints:
    """Return, for each new record, the one in the `revised` files that it revises, or -1."""
    previous = np.full(len(new.lines), -1)
    if revised:
        pairs = find_pairs(new, known, revised, thorough=True)
        sure, probable = _shared(pairs)
        is_elsewhere = judge_places(pairs, new, known).elsewhere
        pairs = pairs[one_to_one(pairs, (sure | probable | pairs.same_id) & ~is_elsewhere)]
        pairs = pairs[is_first(known.row[pairs.old])]
        previous[pairs.new] = pairs.old
    return previous
