"""Whether a record's heading, date, chainage or position shows it to be of another thing.

One corrected date is a correction, and a whole file at other places is not. Each record is set
against all that is known of a row, so an earlier correction of that row's place counts.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import Meaning, meaning
from rockcore.columns.headings import units_convert
from rockcore.columns.quantities import Kind
from rockcore.columns.units import factor
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.schema import own_columns
from rockcore.rows.cells import differ_beyond_rounding, hashed, id_role, is_measured, is_text
from rockcore.rows.known import Cells, KnownRecords
from rockcore.rows.pairs import Pairs
from rockcore.rows.series import FAR_DAYS, FAR_M, SAME_M

_DAY_US, _DEGREE_M = 86_400e6, 111e3
_MONTH_DAYS = 30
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
        It is among the table's latest, where the known one is over a month old.
    """

    elsewhere: Mask
    doubtful: Mask
    corrected: Mask
    out_of_turn: Mask


def judge_places(pairs: Pairs, new: Cells, known: KnownRecords) -> Moves:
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
    places
        A key for each new record's date, chainage and position.
    other_values, same_values, rare_values
        How many other cells differ; how many measurements agree; and how many of those have a
        value that few of the table's records have.
    other_heading, unsure_heading
        They name different headings; or one names none, where the table may have several.
    other_label
        They differ in a text of unknown meaning, which may be a heading.
    """

    def __init__(self, pairs: Pairs, new: Cells, known: KnownRecords) -> None:
        self.pairs, self.known, count = pairs, known, len(pairs.new)
        counted = np.flatnonzero(known.of_files(list(known.files.values())))
        mates = pd.DataFrame({"row": known.row[pairs.old]}).reset_index(names="pair")
        mates = mates.merge(pd.DataFrame({"row": known.row[counted], "record": counted}))
        self._pair, self._mate = mates["pair"].to_numpy(), mates["record"].to_numpy()
        self.apart = {kind: np.full(count, np.nan) for kind in _TOLERANCES}
        self.places = np.zeros(count, np.uint64)
        self.other_values, self.same_values, self.rare_values = np.zeros((3, count), int)
        self.other_heading, self.unsure_heading, self.other_label, self.out_of_turn = np.zeros(
            (4, count), np.bool_
        )
        for at, name in enumerate(new.columns):
            if name in known.values and not id_role(name):
                if kind := _kind_of_place(name, name in new.dates):
                    self._compare_places(new.values[pairs.new, at], name, kind)
                else:
                    self._compare_values(new.values[pairs.new, at], name)
        self._compare_headings(new)

    def verdicts(self, unmoved: Ints) -> list[Mask]:
        """Return the fields of `Moves`, given the new records that repeat a row as it stands."""
        moves = sum(self.apart[kind] > near for kind, (near, _) in _TOLERANCES.items())
        is_moved = np.asarray(moves) > 0
        is_far = np.any([self.apart[kind] > far for kind, (_, far) in _TOLERANCES.items()], axis=0)
        conflicts = (self.other_values > 0) & (self.rare_values <= self.other_values)
        is_whole, are_others = self._of_the_file(is_moved, conflicts, unmoved)

        is_plainly_apart = self.out_of_turn | (is_far & (moves > 1))
        elsewhere = self.other_heading | (is_moved & are_others) | (conflicts & is_plainly_apart)
        # Next year's round of that number may well have had the same charge.
        may_be_chance = (self.other_values > 0) | ((self.same_values > 0) & (self.rare_values < 2))
        is_open = is_far if is_whole else conflicts | (is_far & (moves > 1))
        is_open = is_open | (self.out_of_turn & may_be_chance)
        # A specimen is tested on many dates.
        is_open &= ~(self.pairs.has_specimen & (self.other_values == 0) & self._is_only_dated())
        may_be_a_twin = self.unsure_heading & ~(self.apart["chainage"] <= SAME_M)
        doubtful = (is_moved & is_open) | (conflicts & (may_be_a_twin | self.other_label))
        doubtful &= ~elsewhere
        return [elsewhere, doubtful, is_moved & ~elsewhere & ~doubtful, self.out_of_turn]

    def _of_the_file(self, is_moved: Mask, conflicts: Mask, unmoved: Ints) -> tuple[bool, bool]:
        """Return whether the file as a whole is at other places, and also has other values."""
        record = self.pairs.new
        stays = np.union1d(unmoved, record[~is_moved])
        leaves = is_moved & ~np.isin(record, stays)
        moved, fitting = (len(np.unique(record[which])) for which in (leaves, leaves & ~conflicts))
        is_whole = moved > len(stays) and len(np.unique(self.places[leaves])) >= _PLACES_OF_A_FILE
        return is_whole, is_whole and 2 * fitting < moved

    def _is_only_dated(self) -> Mask:
        return ~((self.apart["chainage"] > SAME_M) | (self.apart["position"] > SAME_M))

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
        if kind == "date":
            is_latest = ours >= np.fmax.reduce(known) - FAR_DAYS
            has_moved_on = self._least(np.fmax.reduce(known) - known[self._mate]) > FAR_DAYS
            self.out_of_turn |= is_latest & has_moved_on
            self.out_of_turn &= self.apart[kind] > _MONTH_DAYS

    def _compare_values(self, ours: Floats, name: str) -> None:
        mine, theirs = ours[self._pair], self.known.values[name][self._mate]
        differs = np.where(np.isnan(mine + theirs), np.nan, mine != theirs)
        differs[differs > 0] = differ_beyond_rounding(mine[differs > 0], theirs[differs > 0])
        is_other = self._least(differs) > 0
        if meaning(name).kind != Kind.REMARK:
            self.other_values += is_other
        if meaning(name) == Meaning():
            self.other_label |= is_other & is_text(ours)
        if (
            is_measured(name)
            and (is_same := (self._differs(ours, name) == 0) & ~is_text(ours)).any()
        ):
            counts = pd.Series(self.known.values[name]).value_counts()
            most = max(1, _RARE_SHARE * counts.sum()) if counts.sum() >= _LEAST_RECORDS else 0
            self.same_values += is_same
            self.rare_values += is_same & (counts.reindex(ours).to_numpy() <= most)

    def _compare_headings(self, new: Cells) -> None:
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
