"""Whether a record's heading, date, chainage or position shows it to be of another thing.

`CASES` are tried in order on each pair of a new record and a known one, and the first that fits
decides. docs/campaigns.md lists them under the same names, in "Places". A new record is compared
with every record of the known one's row, so an earlier correction of that row's place counts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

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


class Move(IntEnum):
    """What their places say of one pair. See `Moves`."""

    NONE = 0
    CORRECTED = 1
    DOUBTFUL = 2
    ELSEWHERE = 3


@dataclass(frozen=True)
class Moves:
    """What their places say of some pairs, with an entry for each. An unmoved pair is in none.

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


def without_places(records: pd.DataFrame) -> pd.DataFrame:
    """Return records with no heading, date, chainage or position."""
    placing = [
        name
        for name in own_columns(records)
        if id_role(name) == "heading" or _kind_of_place(name, records[name].dtype.kind == "M")
    ]
    return records.drop(columns=placing)


def _kind_of_place(name: str, holds_dates: bool) -> str:
    """Return "date", "chainage" or "position" for a column that places a record, or else ""."""
    found = meaning(name)
    if holds_dates:
        return "date"
    if found.quantity == "chainage_m":
        return "chainage"
    is_on_a_map = found.quantity.endswith(("x_m", "y_m", "z_m", "_deg"))
    return "position" if found.kind == Kind.POSITION and is_on_a_map else ""


def _in_days_or_metres(values: Floats, name: str, kind: str) -> Floats:
    """Return the encoded cells of a column of places as days or metres, with NaN for texts."""
    values, found = np.where(is_text(values), np.nan, values), meaning(name)
    if kind == "date":
        return np.floor(values / _DAY_US)
    if found.quantity.endswith("_deg"):
        return values * _DEGREE_M
    return values * (
        factor(found.unit, "m") if found.unit and units_convert(found.unit, "m") else 1
    )


class _Evidence:
    """Compares each pair's new record with every record of the known one's row.

    Every array has an entry for each pair. The kinds of place are date, chainage and position.

    Attributes
    ----------
    apart
        By kind of place: the least distance between the two in days or metres, or NaN.
    out_of_turn
        By kind of place: the new record is far from the rounds that landed around the known row,
        which that row is not. A date must also be among the table's latest.
    places
        A hash of the new record's date, chainage and position.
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
        self._firsts = counted[is_first(known.row[counted])]  # the first record of each row
        # Side by side: a pair's number, and each record of its known row.
        of_rows = pd.DataFrame({"row": known.row[pairs.old]}).reset_index(names="pair")
        of_rows = of_rows.merge(pd.DataFrame({"row": known.row[counted], "record": counted}))
        self._pair, self._record = of_rows["pair"].to_numpy(), of_rows["record"].to_numpy()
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

    def _least(self, distances: Floats) -> Floats:
        """Return each pair's least distance, given one for each record of its row; NaN if none."""
        least = np.full(len(self.pairs.new), np.nan)
        np.fmin.at(least, self._pair, distances)
        return least

    def _differs(self, ours: Floats, name: str) -> Floats:
        """Return 0 where a record of the row has our value, 1 where none has, and else NaN."""
        ours, theirs = ours[self._pair], self.known.values[name][self._record]
        return self._least(np.where(np.isnan(ours + theirs), np.nan, ours != theirs))

    def _compare_places(self, cells: Floats, name: str, kind: str) -> None:
        """Add one column of places to `apart`, `places` and `out_of_turn`."""
        ours, known = (
            _in_days_or_metres(values, name, kind) for values in (cells, self.known.values[name])
        )
        apart = self._least(np.abs(ours[self._pair] - known[self._record]))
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
        """Return the first place of each pair's known row, and those of its neighbours.

        `places` has one for each known record. The neighbours are the rounds or holes that landed
        just before and after the row, and their places come as `_NEIGHBOURS` × pairs.
        """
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
        """Add one column that is neither an id nor a place to the counts of values."""
        mine, theirs = ours[self._pair], self.known.values[name][self._record]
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
        differs = self._least(np.abs(ours[self._pair] - known[self._record]))
        has_none = np.isnan(self._least(known[self._record]))
        self.other_heading = differs > 0
        has_several = pd.Series(known).nunique() > 1
        self.unsure_heading = np.where(np.isnan(ours), has_several & ~has_none, has_none)


class _Facts(_Evidence):
    """The evidence on some pairs, summed up in the terms that `CASES` use.

    Parameters
    ----------
    pairs, new, known
        The pairs, the new file and the table.
    unmoved
        The file's records that repeat a row as it stands, and so are in no pair for that row.

    Attributes
    ----------
    places_differing, places_agreeing, places_out_of_turn
        How many kinds of place do or are so.
    is_moved, is_far
        Some kind of place differs; and some kind differs by much.
    has_other_values
        Some values differ, and at least as many differ as there are rare ones that agree.
    file_has_moved
        Most of the file's paired records have moved, to three places or more.
    file_is_of_other_things
        It has moved, or three records or more are far off; and most of those have other values.
    """

    def __init__(self, pairs: Pairs, new: EncodedFile, known: KnownRecords, unmoved: Ints) -> None:
        super().__init__(pairs, new, known)
        apart = np.column_stack([self.apart[kind] for kind in _TOLERANCES])
        near, far = np.transpose([*_TOLERANCES.values()])
        self.places_differing = (apart > near).sum(axis=1)
        self.places_agreeing = (apart <= near).sum(axis=1)
        self.places_out_of_turn = np.sum([*self.out_of_turn.values()], axis=0)
        self.is_moved, self.is_far = self.places_differing > 0, (apart > far).any(axis=1)
        # Where one place has moved a little, another that has stayed counts as a value that agrees.
        agreeing = self.rare_values + self.places_agreeing * (self.is_moved & ~self.is_far)
        self.has_other_values = (self.other_values > 0) & (agreeing <= self.other_values)
        self.file_has_moved, self.file_is_of_other_things = self._judge_file(unmoved)

    def moved_in_space(self, metres: float) -> Mask:
        """Return where the chainage or the position has moved by more than this."""
        return (self.apart["chainage"] > metres) | (self.apart["position"] > metres)

    def _judge_file(self, unmoved: Ints) -> tuple[bool, bool]:
        """Return `file_has_moved` and `file_is_of_other_things`.

        A borehole's cores, or a round's holes, have one place between them but their own values.
        """
        record = self.pairs.new
        stays = np.union1d(unmoved, record[~self.is_moved])
        leaves = self.is_moved & ~np.isin(record, stays)
        # A date places a round, and no borehole.
        is_far = self.is_far if self.known.has_ids("round") else self.moved_in_space(FAR_M)
        moved, with_same_values, far_off = (
            len(np.unique(record[leaves & which]))
            for which in (leaves, ~self.has_other_values, self.has_other_values & is_far)
        )
        has_moved = moved > len(stays) and len(np.unique(self.places[leaves])) >= _PLACES_OF_A_FILE
        is_far_off = far_off > len(stays) and far_off >= _PLACES_OF_A_FILE
        return has_moved, (has_moved or is_far_off) and 2 * with_same_values < moved


def _another_heading(facts: _Facts) -> Mask:
    """They name different headings."""
    return facts.other_heading


def _file_of_other_things(facts: _Facts) -> Mask:
    """It has moved, in a file that mostly has other places and other values."""
    return facts.is_moved & facts.file_is_of_other_things


def _far_off(facts: _Facts) -> Mask:
    """It has other values, and two kinds of place differ, one of them by much."""
    return facts.has_other_values & facts.is_far & (facts.places_differing > 1)


def _out_of_turn(facts: _Facts) -> Mask:
    """It has other values and a place out of turn, and more values differ than places agree."""
    outweighs = facts.other_values > facts.places_agreeing
    return facts.has_other_values & (facts.places_out_of_turn > 0) & outweighs


def _twice_out_of_turn(facts: _Facts) -> Mask:
    """Where every round is charged alike, no rare value agrees, and the places alone must tell."""
    return (facts.places_out_of_turn > 1) & (facts.rare_values == 0)


def _another_drive(facts: _Facts) -> Mask:
    """It has other values, and another label in a column that tells rounds of one number apart."""
    return facts.has_other_values & facts.other_drive


def _moved_with_its_round(facts: _Facts) -> Mask:
    """Most pairs that made the same move, as a round's holes do, are elsewhere by cases 2 to 6."""
    is_elsewhere = _file_of_other_things(facts) & facts.has_other_values
    for case in (_far_off, _out_of_turn, _twice_out_of_turn, _another_drive):
        is_elsewhere |= case(facts)
    distances = (hashed(apart, at) for at, apart in enumerate(facts.apart.values()))
    move = pd.factorize(sum(distances, facts.places))[0]
    return facts.is_moved & (2 * np.bincount(move, is_elsewhere) > np.bincount(move))[move]


def _redated_specimen(facts: _Facts) -> Mask:
    """Only the date of a named specimen differs. A specimen is tested on many dates."""
    only_the_date = facts.is_moved & ~facts.moved_in_space(SAME_M) & (facts.other_values == 0)
    return facts.pairs.has_specimen & only_the_date


def _moved_and_changed(facts: _Facts) -> Mask:
    """It has another place and other values, in a file that has not moved as a whole."""
    return facts.is_moved & facts.has_other_values & (not facts.file_has_moved)


def _perhaps_far_off(facts: _Facts) -> Mask:
    """One place is far, and either a second differs or the whole file has moved."""
    return facts.is_far & ((facts.places_differing > 1) | facts.file_has_moved)


def _perhaps_out_of_turn(facts: _Facts) -> Mask:
    """A place is out of turn, and a value differs or too little agrees to rule out chance.

    Next year's round of that number may well have had the same charge.
    """
    may_be_chance = (facts.shared_values > 0) & (facts.rare_values + facts.places_agreeing < 2)
    return (facts.places_out_of_turn > 0) & ((facts.other_values > 0) | may_be_chance)


def _perhaps_another_heading(facts: _Facts) -> Mask:
    """It has other values; and another label, or a missing heading and no chainage that agrees."""
    may_be_a_twin = facts.unsure_heading & ~(facts.apart["chainage"] <= SAME_M)
    return facts.has_other_values & (facts.other_label | may_be_a_twin)


def _corrected_place(facts: _Facts) -> Mask:
    """Any other difference of place."""
    return facts.is_moved


CASES: dict[str, tuple[Callable[[_Facts], Mask], Move]] = {
    "Another heading": (_another_heading, Move.ELSEWHERE),
    "A file of other things": (_file_of_other_things, Move.ELSEWHERE),
    "Far off": (_far_off, Move.ELSEWHERE),
    "Out of turn": (_out_of_turn, Move.ELSEWHERE),
    "Twice out of turn": (_twice_out_of_turn, Move.ELSEWHERE),
    "Another drive": (_another_drive, Move.ELSEWHERE),
    "Moved with its round": (_moved_with_its_round, Move.ELSEWHERE),
    "Redated specimen": (_redated_specimen, Move.CORRECTED),
    "Moved and changed": (_moved_and_changed, Move.DOUBTFUL),
    "Perhaps far off": (_perhaps_far_off, Move.DOUBTFUL),
    "Perhaps out of turn": (_perhaps_out_of_turn, Move.DOUBTFUL),
    "Perhaps another heading": (_perhaps_another_heading, Move.DOUBTFUL),
    "Corrected place": (_corrected_place, Move.CORRECTED),
}


def judge_places(pairs: Pairs, new: EncodedFile, known: KnownRecords) -> Moves:
    """Apply `CASES` to pairs of a new file's records and a table's."""
    move, out_of_turn = np.full(len(pairs.new), Move.NONE), np.zeros(len(pairs.new), np.bool_)
    rows_of_several_records = known.row[pd.Index(known.row).duplicated()]
    has_several_records = pd.Index(known.row[pairs.old]).isin(rows_of_several_records)
    is_alike = pairs.same_place | pairs.repeats | (pairs.agree > 0)
    # A record that only repeats a row's one record cannot have moved.
    may_have_moved = is_alike & (~pairs.repeats | has_several_records | pairs.fills)
    if may_have_moved.any():
        unmoved = np.unique(pairs.new[is_alike & ~may_have_moved])
        facts = _Facts(pairs[may_have_moved], new, known, unmoved)
        fits, moves = zip(*CASES.values(), strict=True)
        move[may_have_moved] = np.select([case(facts) for case in fits], moves, Move.NONE)
        out_of_turn[may_have_moved] = facts.places_out_of_turn > 0
    return Moves(move == Move.ELSEWHERE, move == Move.DOUBTFUL, move == Move.CORRECTED, out_of_turn)
