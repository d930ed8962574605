"""Whether a record's heading, date, chainage or position shows it to be of another thing.

One corrected date is a correction, and a whole file at other places is not. Each record is set
against all that is known of a row, so an earlier correction of that row's place counts.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.columns.names import units_convert
from rockcore.columns.quantities import Kind
from rockcore.columns.units import factor
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.schema import own_columns
from rockcore.rows.cells import (
    differ_beyond_rounding,
    hashed,
    id_role,
    is_label,
    is_measured,
    is_text,
)
from rockcore.rows.encoded import EncodedFile, KnownRecords
from rockcore.rows.pairs import Pairs, is_first
from rockcore.rows.series import FAR_DAYS, FAR_M, SAME_M

_DAY_US, _DEGREE_M = 86_400e6, 111e3
_NEIGHBOURS = (-2, -1, 1, 2)  # in the order of landing
_TIMES_AS_FAR = 3
_PLACES_OF_A_FILE = 3  # so many places cannot all be slips of the pen
_RARE_SHARE, _LEAST_RECORDS = 0.1, 4
# By how much two values of each kind of place differ: at all, and far.
_TOLERANCES = {"date": (0, FAR_DAYS), "chainage": (SAME_M, FAR_M), "position": (SAME_M, FAR_M)}


@dataclass(frozen=True)
class Moves:
    """What their places say of some pairs. A pair that is in none of these stands where it did.

    Attributes
    ----------
    elsewhere
        The two are different things.
    doubtful
        The new record may correct the known one, or may be of another thing.
    corrected
        It corrects the known one's place, if their ids or values show them to be one row.
    out_of_turn
        It lies far from the rounds among which the known one lies, as next year's does.
    """

    elsewhere: Mask
    doubtful: Mask
    corrected: Mask
    out_of_turn: Mask


def judge_places(pairs: Pairs, new: EncodedFile, known: KnownRecords) -> Moves:
    """Return what the places of a file's records say of the pairs that they are in."""
    verdicts = np.zeros((4, len(pairs.new)), np.bool_)
    is_shared = pd.Index(known.row[pairs.old]).isin(known.row[pd.Index(known.row).duplicated()])
    is_alike = pairs.same_place | pairs.repeats | (pairs.agree > 0)
    asked = is_alike & (~pairs.repeats | is_shared | pairs.fills)
    if asked.any():
        unmoved = np.unique(pairs.new[is_alike & ~asked])
        verdicts[:, asked] = _Evidence(pairs[asked], new, known).verdicts(unmoved)
    return Moves(*verdicts)


def without_places(records: pd.DataFrame) -> pd.DataFrame:
    """Return records with no heading, date, chainage or position."""
    placing = [
        name
        for name in own_columns(records)
        if id_role(name) == "heading" or _kind_of_place(name, records[name].dtype.kind == "M")
    ]
    return records.drop(columns=placing)


def _kind_of_place(name: str, holds_dates: bool) -> str:
    found = meaning(name)
    if holds_dates:
        return "date"
    if found.quantity == "chainage_m":
        return "chainage"
    is_on_a_map = found.quantity.endswith(("x_m", "y_m", "z_m", "_deg"))
    return "position" if found.kind == Kind.POSITION and is_on_a_map else ""


def _in_days_or_metres(values: Floats, name: str, kind: str) -> Floats:
    values, found = np.where(is_text(values), np.nan, values), meaning(name)
    if kind == "date":
        return np.floor(values / _DAY_US)
    if found.quantity.endswith("_deg"):
        return values * _DEGREE_M
    return values * (
        factor(found.unit, "m") if found.unit and units_convert(found.unit, "m") else 1
    )


class _Evidence:
    """Sets each pair's new record against every record of the known one's row.

    Attributes
    ----------
    apart
        By kind of place: the least distance between them in days or metres, or NaN.
    out_of_turn
        By kind of place: it is far from the row's neighbours, which the row is not. A date must
        also be among the table's latest.
    places
        A key for each new record's date, chainage and position.
    shared_values, other_values, rare_values
        How many other cells both fill; how many of those differ; and how many are measurements
        that agree, in a value that few of the table's records have.
    other_heading, unsure_heading
        They name different headings; or one names none, where the table may have several.
    other_label, other_drive
        They differ in a label of unknown meaning, which may be a heading; and in one that already
        tells the table's rounds of one number apart.
    """

    def __init__(self, pairs: Pairs, new: EncodedFile, known: KnownRecords) -> None:
        self.pairs, self.known, count = pairs, known, len(pairs.new)
        counted = np.flatnonzero(known.of_files(list(known.files.values())))
        self._firsts = counted[is_first(known.row[counted])]  # a record for each row
        mates = pd.DataFrame({"row": known.row[pairs.old]}).reset_index(names="pair")
        mates = mates.merge(pd.DataFrame({"row": known.row[counted], "record": counted}))
        self._pair, self._mate = mates["pair"].to_numpy(), mates["record"].to_numpy()
        self.apart = {kind: np.full(count, np.nan) for kind in _TOLERANCES}
        self.out_of_turn = {kind: np.zeros(count, np.bool_) for kind in _TOLERANCES}
        self.places = np.zeros(count, np.uint64)
        self.shared_values, self.other_values, self.rare_values = np.zeros((3, count), int)
        self.other_heading, self.unsure_heading, self.other_label, self.other_drive = np.zeros(
            (4, count), np.bool_
        )
        self._other_labels: dict[str, tuple[Mask, Mask]] = {}
        for at, name in enumerate(new.columns):
            if name in known.values and not id_role(name):
                if kind := _kind_of_place(name, name in new.dates):
                    self._compare_places(new.values[pairs.new, at], name, kind)
                else:
                    self._compare_values(new.values[pairs.new, at], name)
        self._compare_headings(new)
        for name, (is_other, is_word) in self._other_labels.items():
            # One cell that differs may be a corrected count, or the corrected name of a crew.
            is_one_of_several = is_other & (self.other_values > 1)
            self.other_label |= is_one_of_several | (is_other & is_word)
            self.other_drive |= is_one_of_several & self._parts_rounds(name)

    def verdicts(self, unmoved: Ints) -> list[Mask]:
        """Return the fields of `Moves`, given the new records that repeat a row as it stands."""
        moves, stays, is_far = self._count_places()
        is_moved, out_of_turn = moves > 0, np.sum([*self.out_of_turn.values()], axis=0)
        # Where one place has moved a little, another that has stayed counts as a value that agrees.
        agreeing = self.rare_values + stays * (is_moved & ~is_far)
        conflicts = (self.other_values > 0) & (agreeing <= self.other_values)
        is_whole, are_others = self._of_the_file(is_moved, is_far, conflicts, unmoved)

        is_plainly_apart = (is_far & (moves > 1)) | (is_moved & are_others) | self.other_drive
        is_plainly_apart |= (out_of_turn > 0) & (self.other_values > stays)
        # Where every round is charged alike, the places alone must tell.
        elsewhere = (conflicts & is_plainly_apart) | ((out_of_turn > 1) & (self.rare_values == 0))
        elsewhere |= is_moved & (are_others | self._most_that_move_alike(elsewhere))
        elsewhere |= self.other_heading
        # Next year's round of that number may well have had the same charge.
        is_weak = (self.shared_values > 0) & (self.rare_values + stays < 2)
        is_open = is_far if is_whole else conflicts | (is_far & (moves > 1))
        is_open = is_open | ((out_of_turn > 0) & ((self.other_values > 0) | is_weak))
        # A specimen is tested on many dates.
        is_open &= ~(self.pairs.has_specimen & (self.other_values == 0) & ~self._in_space(SAME_M))
        may_be_a_twin = self.unsure_heading & ~(self.apart["chainage"] <= SAME_M)
        doubtful = (is_moved & is_open) | (conflicts & (may_be_a_twin | self.other_label))
        doubtful &= ~elsewhere
        return [elsewhere, doubtful, is_moved & ~elsewhere & ~doubtful, out_of_turn > 0]

    def _count_places(self) -> tuple[Ints, Ints, Mask]:
        """Return how many kinds of place differ, how many agree, and whether any is far off."""
        apart = np.column_stack([self.apart[kind] for kind in _TOLERANCES])
        near, far = np.transpose([*_TOLERANCES.values()])
        return (apart > near).sum(axis=1), (apart <= near).sum(axis=1), (apart > far).any(axis=1)

    def _of_the_file(
        self, is_moved: Mask, is_far: Mask, conflicts: Mask, unmoved: Ints
    ) -> tuple[bool, bool]:
        """Return whether the file as a whole is at other places, and whether it is of other things.

        A borehole's cores, or a round's holes, have one place between them but their own values.
        """
        record = self.pairs.new
        stays = np.union1d(unmoved, record[~is_moved])
        leaves = is_moved & ~np.isin(record, stays)
        if not self.known.has_ids("round"):  # a date places a round, and no borehole
            is_far = self._in_space(FAR_M)
        moved, fitting, far_off = (
            len(np.unique(record[leaves & which]))
            for which in (leaves, ~conflicts, conflicts & is_far)
        )
        is_whole = moved > len(stays) and len(np.unique(self.places[leaves])) >= _PLACES_OF_A_FILE
        is_far_off = far_off > len(stays) and far_off >= _PLACES_OF_A_FILE
        return is_whole, (is_whole or is_far_off) and 2 * fitting < moved

    def _most_that_move_alike(self, which: Mask) -> Mask:
        """Return whether most pairs with the same two places, as a round's holes, are these."""
        moves = sum(
            (hashed(apart, at) for at, apart in enumerate(self.apart.values())), self.places
        )
        move = pd.factorize(moves)[0]
        return (2 * np.bincount(move, which) > np.bincount(move))[move]

    def _in_space(self, metres: float) -> Mask:
        """Return where the chainage or the position has moved by more than this."""
        return (self.apart["chainage"] > metres) | (self.apart["position"] > metres)

    def _least(self, distances: Floats) -> Floats:
        """Return each pair's least of some distances to the records of its row, or NaN."""
        least = np.full(len(self.pairs.new), np.nan)
        np.fmin.at(least, self._pair, distances)
        return least

    def _differs(self, ours: Floats, name: str) -> Floats:
        """Return 0 where a record of the row has our value, 1 where none has, and else NaN."""
        ours, theirs = ours[self._pair], self.known.values[name][self._mate]
        return self._least(np.where(np.isnan(ours + theirs), np.nan, ours != theirs))

    def _compare_places(self, cells: Floats, name: str, kind: str) -> None:
        ours, known = (
            _in_days_or_metres(values, name, kind) for values in (cells, self.known.values[name])
        )
        apart = self._least(np.abs(ours[self._pair] - known[self._mate]))
        # One date that agrees is enough, since another may be that of the report.
        self.apart[kind] = (np.fmin if kind == "date" else np.fmax)(self.apart[kind], apart)
        self.places += hashed(ours, len(name))
        far, (own, neighbours) = _TOLERANCES[kind][1], self._with_neighbours(known)
        own_gap, our_gap = (np.fmin.reduce(np.abs(neighbours - at)) for at in (own, ours))
        has_left = our_gap > np.maximum(far, _TIMES_AS_FAR * own_gap)
        if kind == "date":
            has_left &= ours >= np.fmax.reduce(known) - far
        self.out_of_turn[kind] = (self.out_of_turn[kind] | has_left) & (self.apart[kind] > far)

    def _with_neighbours(self, places: Floats) -> tuple[Floats, Floats]:
        """Return where each pair's row first lay, and the rounds or holes that landed around it."""
        ids = [name for role in ("round", "hole", "specimen") for name in self.known.has_ids(role)]
        things = sum((hashed(self.known.values[name], 1) for name in ids[:1]), hashed(places, 0))
        thing = pd.factorize(things[self._firsts])[0]
        reach = max(_NEIGHBOURS)
        in_turn = np.pad(places[self._firsts[is_first(thing)]], reach, constant_values=np.nan)
        row = pd.Index(self.known.row[self._firsts]).get_indexer(self.known.row[self.pairs.old])
        at = thing[row] + reach
        return in_turn[at], in_turn[np.add.outer(_NEIGHBOURS, at)]

    def _parts_rounds(self, name: str) -> bool:
        """Return whether the table has rounds of one number, and a column tells all those apart."""
        if not self.known.has_ids("round"):
            return False
        rows = self.known.take(self._firsts, [*filter(id_role, self.known.values), name])
        rows = pd.DataFrame(rows[~np.isnan(rows[:, -1])])
        return bool(rows.iloc[:, :-1].duplicated().any() and not rows.duplicated().any())

    def _compare_values(self, ours: Floats, name: str) -> None:
        mine, theirs = ours[self._pair], self.known.values[name][self._mate]
        differs = np.where(np.isnan(mine + theirs), np.nan, mine != theirs)
        differs[differs > 0] = differ_beyond_rounding(mine[differs > 0], theirs[differs > 0])
        is_other = self._least(differs) > 0
        if meaning(name).kind != Kind.REMARK:
            self.shared_values += ~np.isnan(self._least(differs))
            self.other_values += is_other
        if is_other.any() and is_label(name, self.known.values[name]):
            self._other_labels[name] = is_other, is_text(ours)
        if (
            is_measured(name)
            and (is_same := (self._differs(ours, name) == 0) & ~is_text(ours)).any()
        ):
            counts = pd.Series(self.known.values[name]).value_counts()
            most = max(1, _RARE_SHARE * counts.sum()) if counts.sum() >= _LEAST_RECORDS else 0
            self.rare_values += is_same & (counts.reindex(ours).to_numpy() <= most)

    def _compare_headings(self, new: EncodedFile) -> None:
        """Set the headings against each other, whatever each file calls their column."""
        named = [at for at, name in enumerate(new.columns) if id_role(name) == "heading"]
        ours = np.fmin.reduce(new.values[self.pairs.new][:, named], axis=1, initial=np.nan)
        columns = [self.known.values[name] for name in self.known.has_ids("heading")]
        known = np.fmin.reduce([*columns, np.full(len(self.known.row), np.nan)])
        differs = self._least(np.abs(ours[self._pair] - known[self._mate]))
        has_none = np.isnan(self._least(known[self._mate]))
        self.other_heading = differs > 0
        has_several = pd.Series(known).nunique() > 1
        self.unsure_heading = np.where(np.isnan(ours), has_several & ~has_none, has_none)
