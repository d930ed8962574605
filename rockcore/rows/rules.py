"""The rules by which a new file's records repeat, update or stand beside other files'.

`CASES` are tried in order on each pair of a new record and a known one, and the first that fits
decides. docs/campaigns.md lists them under the same names. Where the ids leave two readings
open, the pair is undecided and the file waits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from rockcore.common.arrays import Ints, Mask
from rockcore.rows.encoded import EncodedFile, KnownRecords
from rockcore.rows.pairs import BLASTHOLE_TABLES, Pairs
from rockcore.rows.places import judge_places

NEARLY_ALL = 0.8
# So many repeats show a file to be a copy, even where its rows have too few columns to tell.
_CONVINCING_REPEATS = 5
# In these tables two specimens may be cut at one depth.
_SPECIMEN_TABLES = ("cores", "point_loads")


class Ruling(IntEnum):
    """What a pair of records is."""

    UNRELATED = 0
    ONE_ROW = 1
    UNDECIDED = 2
    TWO_ROWS = 3


class Facts:
    """What is known of some pairs, in the light of all the pairs between the same two files.

    Every array has an entry for each pair.

    Parameters
    ----------
    pairs, new, known
        The pairs, the new file and the table.
    previous
        For each new record, the known one that it revises, or -1.

    Attributes
    ----------
    their_rows, repeats, shared_ids
        How many records the known file has, and how many of them the new one repeats or names.
    is_copy
        The new file repeats half the rows of the shorter of the two.
    has_no_other_ids
        Whether the table has every id of the new file.
    """

    def __init__(self, pairs: Pairs, new: EncodedFile, known: KnownRecords, previous: Ints) -> None:
        self.pairs, self.rows, self.known, self.previous = pairs, len(new.lines), known, previous
        self.places = judge_places(pairs, new, known)
        self.their_rows = np.bincount(known.file)[pairs.file]
        self.shorter = np.minimum(self.rows, self.their_rows)
        self.repeats, self.shared_ids = self.count(pairs.repeats), self.count(pairs.same_id)
        self.is_copy = (self.repeats >= 2) & (2 * self.repeats >= self.shorter)
        self.has_no_other_ids = len(np.unique(pairs.new[pairs.same_id])) == self.rows

    def count(self, which: Mask) -> Ints:
        """Return, for each pair, how many pairs with the same known file are among `which`."""
        return np.bincount(self.pairs.file[which], minlength=len(self.known.keys))[self.pairs.file]

    def most(self, which: Mask) -> Mask:
        """Return, for each pair, whether most ids shared with its known file are among `which`."""
        return 2 * self.count(which) > self.shared_ids

    @cached_property
    def is_edited(self) -> Mask:
        """Some cell differs, and neither record is repeated in the other's file."""
        pairs = self.pairs
        with_file = pairs.file * self.rows + pairs.new
        is_taken = np.isin(pairs.old, pairs.old[pairs.repeats])
        is_taken |= np.isin(with_file, with_file[pairs.repeats])
        return (pairs.differ > 0) & ~pairs.other_ids & ~is_taken

    @cached_property
    def is_close(self) -> Mask:
        """It is edited, and more measurements agree than cells differ."""
        return self.is_edited & (self.pairs.agree >= 2) & (self.pairs.agree > self.pairs.differ)

    @cached_property
    def is_full_copy(self) -> Mask:
        """The new file repeats nearly all of the known one."""
        return self.repeats >= np.maximum(_CONVINCING_REPEATS, NEARLY_ALL * self.their_rows)

    @cached_property
    def is_copied(self) -> Mask:
        """The new file repeats half the known one, in two rows or more.

        One row is enough if most of the new file is known already, as in a sheet that gathers daily
        files.
        """
        known_already = np.union1d(
            self.pairs.new[self.pairs.repeats], np.flatnonzero(self.previous >= 0)
        )
        least = 1 if 2 * len(known_already) > self.rows > 1 else 2
        return (self.repeats >= least) & (2 * self.repeats >= self.their_rows)

    @cached_property
    def is_borne_out(self) -> Mask:
        """Their values suggest one row: more agree than differ, or hardly any differs much."""
        pairs = self.pairs
        return (pairs.differ_much <= np.minimum(pairs.agree, 1)) | (pairs.agree > pairs.differ)

    @cached_property
    def is_unnamed_specimen(self) -> Mask:
        """They are specimens of one depth, with nothing else to show that they are one.

        A file that holds nothing but a few of the other's rows would show that.
        """
        in_excerpt = self.has_no_other_ids & (self.shared_ids < self.their_rows)
        is_unnamed = self.pairs.full_id & ~self.pairs.has_specimen & ~self.is_borne_out
        return is_unnamed & ~in_excerpt & (self.known.table in _SPECIMEN_TABLES)

    @cached_property
    def site(self) -> Ints:
        """For files that name no site: whether they seem to be of one, as a `Ruling`.

        `ONE_ROW` if their values mostly agree, or the new one corrects a few of the other's rows;
        `TWO_ROWS` if they mostly differ; and otherwise `UNDECIDED`.
        """
        pairs = self.pairs
        siteless = pairs.full_id & ~pairs.has_site
        agreeing = self.count(siteless & self.is_borne_out & ~pairs.other_rock)
        mostly_differ = self.most(siteless & (pairs.other_rock | (pairs.differ_much > 1)))
        has_few_ids = (self.shared_ids < self.their_rows) | (self.their_rows == 1)
        is_excerpt = has_few_ids & self.has_no_other_ids
        # Every quarry has a first borehole, but a round's number is most often enough.
        corrects_holes = is_excerpt & ~mostly_differ
        corrects_rounds = (has_few_ids & ~mostly_differ) | (is_excerpt & (self.rows == 1))
        corrects = np.where(pairs.has_hole, corrects_holes, corrects_rounds)
        # What was decided for the file that this one revises holds for the rows that it adds.
        had_row = pairs.same_id & (self.previous[pairs.new] >= 0)
        had_it = had_row & (self.known.row[self.previous[pairs.new]] == self.known.row[pairs.old])
        is_settled, was_one = self.count(had_row) > 0, 2 * self.count(had_it) >= self.count(had_row)
        is_one = np.where(is_settled, was_one, (2 * agreeing >= self.shared_ids) | corrects)
        is_two = is_settled | (mostly_differ & ~is_excerpt)
        return np.select([is_one, is_two], [Ruling.ONE_ROW, Ruling.TWO_ROWS], Ruling.UNDECIDED)


def _another_place(facts: Facts) -> Mask:
    """Their headings, dates, chainages or positions show two things."""
    return facts.places.elsewhere


def _renumbered_blastholes(facts: Facts) -> Mask:
    """Blastholes that name no round, of which some differ. Many are drilled and charged alike."""
    pairs = facts.pairs
    any_differs = facts.count(pairs.same_id & (pairs.differ > 0)) > 0
    return pairs.same_id & ~pairs.full_id & any_differs & (facts.known.table in BLASTHOLE_TABLES)


def _copied_blastholes(facts: Facts) -> Mask:
    """Renumbered blastholes in a copy: a corrected sheet, or a blast like the last."""
    return _renumbered_blastholes(facts) & facts.is_copy


def _renumbered_rows(facts: Facts) -> Mask:
    """Their id is not full, and most rows with such an id differ."""
    pairs = facts.pairs
    mostly_differ = facts.most(pairs.same_id & (pairs.differ > 0))
    return pairs.same_id & ~pairs.full_id & mostly_differ & ~_like_an_edit(facts)


def _another_site(facts: Facts) -> Mask:
    """Neither file names a site, and they mostly differ in several columns."""
    return facts.pairs.full_id & ~facts.pairs.has_site & (facts.site == Ruling.TWO_ROWS)


def _repeat(facts: Facts) -> Mask:
    """Nothing differs. With no id, one equal measurement in unlike files is chance."""
    pairs = facts.pairs
    has_id = pairs.has_hole | pairs.has_specimen | pairs.same_place
    is_telling = has_id | (pairs.agree > 1) | facts.is_copy | (facts.repeats == facts.rows)
    return pairs.repeats & is_telling & ~facts.places.doubtful


def _edit_in_a_copy(facts: Facts) -> Mask:
    """A copy of a file, such as next week's sheet, changes a cell, or a few of many."""
    pairs = facts.pairs
    one_cell = facts.is_edited & pairs.in_place & pairs.one_change & facts.is_full_copy
    return facts.is_copy & (facts.is_close | one_cell) & ~facts.places.out_of_turn


def _another_rock_or_lacking_id(facts: Facts) -> Mask:
    """They name other rocks, or one lacks the site or round that the other has."""
    return facts.pairs.full_id & (facts.pairs.other_rock | facts.pairs.one_sided)


def _retested_specimens(facts: Facts) -> Mask:
    """Specimens with no id differ in one cell, in a file that has no others."""
    return facts.is_unnamed_specimen & facts.has_no_other_ids & (facts.pairs.differ == 1)


def _another_specimen(facts: Facts) -> Mask:
    """Any other specimens with no id that share only their depth."""
    return facts.is_unnamed_specimen


def _perhaps_another_place(facts: Facts) -> Mask:
    """They have one full id, and their places could be a correction or another thing.

    In a copy, the record that stands in the known one's stead corrects it.
    """
    is_in_its_stead = facts.is_full_copy & facts.is_edited & ~facts.places.out_of_turn
    return facts.pairs.full_id & facts.places.doubtful & ~is_in_its_stead


def _same_id(facts: Facts) -> Mask:
    """They have one full id and site, or the files' values show them to be of one site."""
    return facts.pairs.full_id & (facts.pairs.has_site | (facts.site == Ruling.ONE_ROW))


def _perhaps_another_site(facts: Facts) -> Mask:
    """They have one full id, and nothing shows whether they are of one site."""
    return facts.pairs.full_id


def _like_an_edit(facts: Facts) -> Mask:
    """A row of a copy differs much; or a whole column does, as a second series of tests would."""
    pairs = facts.pairs
    in_its_place = facts.is_copy & facts.is_edited & pairs.in_place
    is_whole_column = 2 * facts.count(facts.is_close) > np.maximum(facts.shorter, 2)
    return (in_its_place & (pairs.one_change | facts.is_full_copy)) | (
        facts.is_close & is_whole_column
    )


def _one_of_several(facts: Facts) -> Mask:
    """A short file has a round that the other has twice, and does not say which it means."""
    pairs = facts.pairs
    is_excerpt = (facts.count(pairs.complete) == facts.rows) & (facts.rows < facts.their_rows)
    has_news = (pairs.differ > 0) | pairs.fills
    return pairs.complete & ~pairs.same_id & has_news & ~pairs.other_rock & is_excerpt


CASES: dict[str, tuple[Callable[[Facts], Mask], Ruling]] = {
    "Another place": (_another_place, Ruling.TWO_ROWS),
    "Copied blastholes": (_copied_blastholes, Ruling.UNDECIDED),
    "Renumbered blastholes": (_renumbered_blastholes, Ruling.TWO_ROWS),
    "Renumbered rows": (_renumbered_rows, Ruling.TWO_ROWS),
    "Another site": (_another_site, Ruling.TWO_ROWS),
    "Repeat": (_repeat, Ruling.ONE_ROW),
    "Edit in a copy": (_edit_in_a_copy, Ruling.ONE_ROW),
    "Another rock, or a lacking id": (_another_rock_or_lacking_id, Ruling.TWO_ROWS),
    "Retested specimens": (_retested_specimens, Ruling.UNDECIDED),
    "Another specimen": (_another_specimen, Ruling.TWO_ROWS),
    "Perhaps another place": (_perhaps_another_place, Ruling.UNDECIDED),
    "Same id": (_same_id, Ruling.ONE_ROW),
    "Perhaps another site": (_perhaps_another_site, Ruling.UNDECIDED),
    "Like an edit": (_like_an_edit, Ruling.UNDECIDED),
    "One of several": (_one_of_several, Ruling.UNDECIDED),
}


@dataclass(frozen=True)
class Rulings:
    """What `CASES` make of some pairs.

    Attributes
    ----------
    linked, undecided, apart
        The pairs that are of one row, that may be, and that are alike but are not.
    copied
        The positions of the pairs whose known file the new one copies or gathers. They are sorted
        by how many of that file's records it repeats, and then by when that file landed.
    """

    linked: Mask
    undecided: Mask
    apart: Mask
    copied: Ints


def rule_on(pairs: Pairs, new: EncodedFile, known: KnownRecords, previous: Ints) -> Rulings:
    """Apply `CASES`. The parameters are those of `Facts`."""
    facts = Facts(pairs, new, known, previous)
    fits, rulings = zip(*CASES.values(), strict=True)
    ruling = np.select([case(facts) for case in fits], rulings, Ruling.UNRELATED)
    apart = ruling == Ruling.TWO_ROWS
    # A correction may lack what sets a row apart, such as its rock. So a row that any of its
    # records shows to be another is not linked through the rest.
    link = known.row[pairs.old] + pairs.new.astype(np.uint64)
    ruling[np.isin(link, link[apart]) & ~pairs.repeats & ~facts.is_copy] = Ruling.TWO_ROWS
    copied = np.flatnonzero(facts.is_copied)
    copied = copied[np.lexsort((pairs.file[copied], facts.repeats[copied]))]
    return Rulings(ruling == Ruling.ONE_ROW, ruling == Ruling.UNDECIDED, apart, copied)
