"""The rules by which a new file's records repeat, update or stand beside other files'.

docs/campaigns.md gives them in words. None picks between two readings that the ids leave open.
"""

import numpy as np

from rockcore.arrays import Ints, Mask
from rockcore.rows.known import KnownRecords
from rockcore.rows.pairs import BLASTHOLE_TABLES, Pairs

NEARLY_ALL = 0.8
# So many repeats show a file to be a copy, even where its rows have too few columns to tell.
_CONVINCING_REPEATS = 5
# In these tables two specimens may be cut at one depth.
_SPECIMEN_TABLES = ("cores", "point_loads")


class Verdict:
    """Judges pairs of records, each in the light of all the pairs between the same two files.

    Parameters
    ----------
    pairs, rows
        The pairs, and how many records the new file has.
    known
        The table.
    previous
        For each new record, the one of the file's earlier version that it carries on, or -1.

    Attributes
    ----------
    linked, undecided, apart
        The pairs that are of one row, that may be, and that share an id but are not.
    """

    def __init__(self, pairs: Pairs, rows: int, known: KnownRecords, previous: Ints) -> None:
        self.pairs, self.rows, self.known, self.previous = pairs, rows, known, previous
        # These have an entry for each pair, which is about the whole of its known file.
        self.their_rows = np.bincount(known.file)[pairs.file]
        self.repeats, self.with_id = self._count(pairs.repeats), self._count(pairs.same_id)
        self.is_copy = (self.repeats >= 2) & (2 * self.repeats >= np.minimum(rows, self.their_rows))
        self.has_no_other_ids = len(np.unique(pairs.new[pairs.same_id])) == rows

        # With no id, one equal measurement in files that are otherwise unlike is chance.
        has_id = pairs.has_hole | pairs.has_specimen | pairs.same_place
        is_telling = has_id | (pairs.agree > 1) | self.is_copy | (self.repeats == rows)
        self.linked = pairs.repeats & is_telling
        self.undecided, self.apart = np.zeros((2, len(pairs.new)), np.bool_)
        self._copies()
        self._incomplete_ids()
        self._full_ids()
        # A correction may lack what sets a row apart, such as its rock. So a row that any of its
        # records shows to be another is not linked through the rest.
        link = known.row[pairs.old] + pairs.new.astype(np.uint64)
        barred = self.apart | (np.isin(link, link[self.apart]) & ~pairs.repeats & ~self.is_copy)
        self.undecided &= ~self.linked & ~barred
        self.linked &= ~barred

    def copied_file(self) -> int:
        """Return the file that the new one repeats most of, the latest of equals; or else -1."""
        copies = np.flatnonzero((self.repeats >= 2) & (2 * self.repeats >= self.their_rows))
        files = self.pairs.file[copies]
        return int(files[np.lexsort((files, self.repeats[copies]))[-1]]) if len(copies) else -1

    def _count(self, which: Mask) -> Ints:
        """Return, for each pair, how many of the pairs with its file are among these."""
        return np.bincount(self.pairs.file[which], minlength=len(self.known.keys))[self.pairs.file]

    def _most(self, which: Mask) -> Mask:
        """Return, for each pair, whether most of the ids shared with its file are among these."""
        return 2 * self._count(which) > self.with_id

    def _copies(self) -> None:
        """A copy of a file, such as next week's sheet, may correct rows that have no id."""
        pairs = self.pairs
        with_file = pairs.file * self.rows + pairs.new
        is_taken = np.isin(pairs.old, pairs.old[pairs.repeats])
        is_taken |= np.isin(with_file, with_file[pairs.repeats])
        edited = (pairs.differ > 0) & ~pairs.other_ids & ~is_taken
        close = edited & (pairs.agree >= 2) & (pairs.agree > pairs.differ)
        placed = edited & pairs.in_place
        is_convincing = self.repeats >= np.maximum(
            _CONVINCING_REPEATS, NEARLY_ALL * self.their_rows
        )
        self.linked |= self.is_copy & (close | (placed & pairs.one_change & is_convincing))
        self.undecided |= self.is_copy & placed & (pairs.one_change | is_convincing)
        # A whole column that differs is a correction, or else a second series of like tests.
        shorter = np.minimum(self.rows, self.their_rows)
        self.undecided |= close & (2 * self._count(close) > np.maximum(shorter, 2))

    def _incomplete_ids(self) -> None:
        """Holes are numbered afresh in each blast, and many are drilled and charged alike."""
        pairs = self.pairs
        incomplete, changed = pairs.same_id & ~pairs.full_id, pairs.same_id & (pairs.differ > 0)
        if self.known.table in BLASTHOLE_TABLES:
            in_question = incomplete & (self._count(changed) > 0)
            self.linked &= ~in_question
            self.undecided = np.where(in_question, self.is_copy, self.undecided)
            self.apart |= in_question & ~self.is_copy
        else:
            self.apart |= incomplete & self._most(changed) & ~self.undecided
        # A correction of a round that has two blasts does not say which it means.
        may_correct = pairs.complete & ~pairs.same_id & (pairs.differ > 0) & ~pairs.other_rock
        is_excerpt = (self._count(pairs.complete) == self.rows) & (self.rows < self.their_rows)
        self.undecided |= may_correct & is_excerpt

    def _full_ids(self) -> None:
        """A later record of a full id updates the earlier one, unless it is of another rock."""
        pairs = self.pairs
        is_borne_out = pairs.differ_much <= np.minimum(pairs.agree, 1)
        is_borne_out |= pairs.agree > pairs.differ
        by_id = pairs.full_id & ~pairs.other_rock & ~pairs.one_sided
        if self.known.table in _SPECIMEN_TABLES:
            # A specimen with no name is known by its other values, or by coming in a file that
            # holds nothing but a few of the other's rows.
            in_excerpt = self.has_no_other_ids & (self.with_id < self.their_rows)
            unnamed = by_id & ~pairs.has_specimen & ~is_borne_out & ~in_excerpt
            is_open = unnamed & self.has_no_other_ids & (pairs.differ == 1)
            self.undecided |= is_open
            self.apart |= unnamed & ~is_open & ~self.linked
            by_id &= ~unnamed
        self.apart |= pairs.full_id & (pairs.other_rock | pairs.one_sided) & ~self.linked
        self.linked |= by_id & pairs.has_site
        self._ids_without_site(by_id & ~pairs.has_site, is_borne_out)

    def _ids_without_site(self, by_id: Mask, is_borne_out: Mask) -> None:
        """Two files that name no site may be of two sites with one numbering."""
        pairs = self.pairs
        siteless = pairs.full_id & ~pairs.has_site
        mostly_agree = 2 * self._count(siteless & is_borne_out & ~pairs.other_rock) >= self.with_id
        mostly_differ = self._most(siteless & (pairs.other_rock | (pairs.differ_much > 1)))
        has_few_ids = (self.with_id < self.their_rows) | (self.their_rows == 1)
        is_excerpt = has_few_ids & self.has_no_other_ids
        # Every quarry has a first borehole, but a round's number is most often enough.
        corrects_holes = is_excerpt & ~mostly_differ
        corrects_rounds = (has_few_ids & ~mostly_differ) | (is_excerpt & (self.rows == 1))
        is_one_site = mostly_agree | np.where(pairs.has_hole, corrects_holes, corrects_rounds)

        # What was decided of the file's earlier version holds for the rows that it gains.
        had_row = pairs.same_id & (self.previous[pairs.new] >= 0)
        was_linked = had_row & (
            self.known.row[self.previous[pairs.new]] == self.known.row[pairs.old]
        )
        is_settled = self._count(had_row) > 0
        were_linked = 2 * self._count(was_linked) >= self._count(had_row)
        is_one_site = np.where(is_settled, were_linked, is_one_site)
        self.linked |= by_id & is_one_site
        self.undecided |= by_id
        self.apart |= siteless & ~is_one_site & (is_settled | (mostly_differ & ~is_excerpt))
