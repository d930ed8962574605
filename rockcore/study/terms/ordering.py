"""From an ordered study's columns to a timeline: which rows are one round, and which come first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.frames import is_numeric, starts_of_runs, texts
from rockcore.common.packing import stored
from rockcore.common.schema import FOLDS, WHERE_FROM
from rockcore.learn.forecasting.timeline import Timeline, moving_averages, one_round_later
from rockcore.learn.inputs import as_numbers
from rockcore.learn.splits import AHEAD_CUTS
from rockcore.rows.keys import counting_order, place_key
from rockcore.rows.rounds import IDENTITY, identify_rounds, read_places
from rockcore.rows.series import FAR_M

_LEAST_ROUNDS = 10
MOST_HEADINGS = 8
_LEAST_SWITCHES = 0.1  # of the rounds; headings are worked in turn, where rock changes seldom
_LEAST_GAIN = 0.95  # of the squared error, for a column that is not named as a heading
_LEAST_FALLING = 0.8  # of the steps from each round to the next
_LONGEST_ROUND = 1 / 3  # of its sequence
_SEQUENCE = ["site", "heading"]


def default_order(rows: pd.DataFrame, places: Mapping[str, str], groups: Ints) -> str:
    """Return the date, or else the chainage or the round, if it tells enough groups apart; or "".

    A tunnel may be driven against its chainage, which is passed over if the round ids show that.
    """
    values = {
        place: _order_values(rows[places[place]])
        for place in ("date", "chainage_m", "round")
        if places.get(place) in rows
    }
    if {"chainage_m", "round"} <= set(values):
        by_site = pd.DataFrame(values).groupby(texts(rows, places.get("site", "")))
        if (by_site[["chainage_m", "round"]].corr()["round"] < -0.5).any():
            del values["chainage_m"]
    usable = (
        place for place, own in values.items() if own.groupby(groups).mean().nunique() >= FOLDS
    )
    return places.get(next(usable, ""), "")


def _order_values(column: pd.Series) -> pd.Series:
    if is_numeric(column):
        return pd.Series(as_numbers(column), column.index)
    ids = column.astype("str").fillna("")
    return counting_order(ids).where(ids != "")


def _is_copy(ids: pd.Series, values: pd.Series) -> bool:
    codes, distinct = pd.factorize(ids, use_na_sentinel=False)
    return bool((pd.to_numeric(distinct, errors="coerce").to_numpy()[codes] == values).all())


def _sequence_names(placed: pd.DataFrame) -> pd.Series:
    return placed["site"] + "/" + placed["heading"]


def _counted_on(clock: Floats, series: pd.Series) -> Floats:
    """Return a clock by which a new series begins one step after the last one ended."""
    jumps = np.nan_to_num(np.diff(clock, prepend=np.nan) - 1)
    return clock - np.cumsum(np.where(np.diff(series.to_numpy(), prepend=0) != 0, jumps, 0))


def _with_headings(placed: pd.DataFrame) -> pd.DataFrame:
    """Give new rows that name no heading, as a rig's logs do, the only one that they may carry on.

    That is their site's one heading, or else the one whose face is near their chainage.
    """
    asks = placed["is_new"] & (placed["heading"] == "")
    if not asks.any():
        return placed
    faces = placed[~placed["is_new"]].sort_values("at").groupby(_SEQUENCE)["chainage_m"].last()
    asking = placed.loc[asks, ["site", "chainage_m"]].reset_index(names="row")
    fits = asking.merge(faces.reset_index(name="face_m"))
    is_near = (fits["chainage_m"] - fits["face_m"]).abs() <= FAR_M
    fits = fits[is_near | ~fits.duplicated("row", keep=False)].drop_duplicates("row", keep=False)
    lent = fits.set_index("row")["heading"].reindex(placed.index)
    return placed.assign(heading=lent.fillna(placed["heading"]))


class Rounds(NamedTuple):
    """A timeline, with each round's name and the share of its site's rounds reached by then."""

    timeline: Timeline
    names: np.ndarray
    progress: Floats


@stored
@dataclass(frozen=True)
class Ordering:
    """The columns that place a row in time. Each but `order` is empty if the table has none.

    `identify_rounds` says which rows are of one round. With no round id, those of one hole are,
    and else those with one value of `order`.

    Attributes
    ----------
    order
        The date, chainage or other column by which rounds follow each other.
    site, heading
        Each pair of their values is a sequence of its own.
    round, hole
        The ids.
    by_value
        Whether `order` holds numbers or dates. Text is counted as round ids are.
    down_the_hole
        Whether each hole is a sequence, as it is when the order is depth.
    only_site
        The one site in training, which rows that name none are taken to be at.
    counts_by_id, usual_step
        Whether the number in a round's id measures the distance between rounds, or else `order`;
        and how far apart two rounds in a row may usually be.
    falling
        The sequences that are driven against their chainage, each as `site/heading`.
    has_long_rounds
        Whether one round's rows have several values of `order`, as its tests have dates. A round
        then lies at the last of them, as it always does in a table with holes.
    date, chainage, specimen
        They show where round numbers are used again.
    """

    order: str
    site: str = ""
    heading: str = ""
    round: str = ""
    hole: str = ""
    by_value: bool = True
    down_the_hole: bool = False
    only_site: str = ""
    counts_by_id: bool = False
    usual_step: float = 0.0
    falling: list[str] = field(default_factory=list)
    has_long_rounds: bool = False
    date: str = ""
    chainage: str = ""
    specimen: str = ""

    @classmethod
    def choose(
        cls,
        rows: pd.DataFrame,
        order: str,
        places: Mapping[str, str],
        inputs: Sequence[str],
        target: str,
    ) -> "Ordering | None":
        """Work out the ordering of a study's rows. None if they have too few rounds in a row.

        `places` names their columns for the site, heading, round and so on.
        """
        if order not in rows:
            return None
        site, heading, round_, hole, *placing = (
            name if (name := places.get(place, "")) in rows else ""
            for place in ("site", "heading", "round", "hole", "date", "chainage_m", "specimen")
        )
        by_value = is_numeric(rows[order])
        if not by_value:
            round_ = order
        elif round_ not in ("", order) and _is_copy(rows[round_], rows[order]):
            round_ = ""  # a built-in table names its rounds by chainage if nothing else does
        is_depth = meaning(order).quantity == "depth_m"
        down_the_hole = bool(hole) and (is_depth or (not round_ and rows[hole].nunique() < FOLDS))
        sites = place_key(texts(rows, site)).unique()
        only_site = sites[0] if len(sites) == 1 else ""
        ordering = cls(order, site, "", round_, hole, by_value, down_the_hole, only_site)
        if round_ and not down_the_hole:
            ordering = replace(ordering, date=placing[0], chainage=placing[1], specimen=placing[2])
        if heading:
            ordering = replace(ordering, heading=heading)
        else:
            ordering = ordering._with_heading(rows, inputs, target)
        if by_value and order == places.get("chainage_m"):
            ordering = ordering._with_directions(rows, places.get("date", ""))

        if round_ and not down_the_hole:
            ordering = replace(
                ordering, counts_by_id=True, has_long_rounds=ordering._has_long_rounds(rows)
            )
            ids = place_key(texts(rows, round_)).to_frame("round")
            if np.isnan(ordering._clock(ids)).mean() > 0.5:
                ordering = replace(ordering, counts_by_id=False)
        timeline = replace(ordering, usual_step=1.0).rounds_of(rows).timeline
        steps = np.diff(timeline.clock)[np.diff(timeline.sequence) == 0]
        if len(steps) + 1 < _LEAST_ROUNDS:
            return None
        steps = steps[steps > 0]
        return replace(ordering, usual_step=float(np.quantile(steps, 0.9)) if len(steps) else 0.0)

    @property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        named = (self.order, self.site, self.heading, self.round, self.hole)
        placing = (self.date, self.chainage, self.specimen)
        return [name for name in dict.fromkeys([*named, *placing]) if name]

    def place(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows as `read_places` does, with each one's position `at` and `name`."""
        placed = read_places(rows, vars(self) | {"chainage_m": self.chainage})
        has_values = self.by_value and self.order in rows and is_numeric(rows[self.order])
        placed["at"] = as_numbers(rows[self.order]) if has_values else np.nan
        placed["site"] = placed["site"].replace("", self.only_site)
        if self.down_the_hole:
            placed["heading"] += "/" + placed["round"] + "/" + placed["hole"]
            placed["round"] = placed["hole"] = ""
        if self.falling:
            placed.loc[_sequence_names(placed).isin(self.falling), "at"] *= -1
        return placed.assign(name=self._names(rows, placed))

    def rounds(self, placed: pd.DataFrame, is_new: Mask | None = None) -> Rounds:
        """Gather placed rows into rounds.

        A row with no position lies with the round before it by id. With no id either, one that
        `is_new` is taken for the next round, and any other stands alone.
        """
        placed = placed.reset_index(drop=True).assign(is_new=False if is_new is None else is_new)
        placed = self._identified(placed)
        placed["hole"] = placed["hole"].where(placed["round"] == "", "")
        keys = [*IDENTITY, "hole", "at", "is_new"]
        distinct = placed.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
        table = placed.drop_duplicates(keys).reset_index(drop=True)
        table["count"] = counting_order(table["round"])
        table["at"] = self._completed(table)
        is_alone = table["at"].isna() & ~table["is_new"]
        table["heading"] = table["heading"].mask(is_alone, "/alone")
        table["at"] = table["at"].fillna(np.inf)

        turn = ["series", "at"] if self.order == self.round else ["at", "series"]
        table = table.sort_values([*_SEQUENCE, *turn, "count"], kind="stable")
        sequence = table.groupby(_SEQUENCE, sort=False).ngroup()
        moves_on = (table["round"] == "") & (table["at"] != table["at"].shift())
        starts = moves_on | starts_of_runs(table[IDENTITY])
        ends = starts.shift(-1, fill_value=True)
        last = table[ends]
        clock = (
            self._clock(last) / self.usual_step if self.usual_step else np.full(len(last), np.nan)
        )
        if self.counts_by_id:
            clock = _counted_on(clock, last["series"])
        number = (starts.cumsum() - 1).sort_index().to_numpy()
        timeline = Timeline(number[distinct], sequence[ends].to_numpy(), clock)

        known = last[last["heading"] != "/alone"]
        moment = known.groupby([*turn, "count"]).ngroup()
        drives = [known[name] for name in (_SEQUENCE if self.down_the_hole else ["site"])]
        progress = moment.groupby(drives).rank(method="max", pct=True).reindex(last.index)
        return Rounds(timeline, last["name"].to_numpy(object), progress.to_numpy())

    def progress(self, rows: pd.DataFrame) -> Floats:
        """Return for each row the share of its site's rounds reached by then, or NaN."""
        rounds = self.rounds_of(rows)
        return rounds.progress[rounds.timeline.round_of_row]

    def rounds_of(self, rows: pd.DataFrame) -> Rounds:
        """Place rows and gather them. A run of rows alike, such as a log's, is placed only once."""
        is_first = starts_of_runs(columns := rows.filter(self.columns))
        rounds = self.rounds(self.place(columns[is_first]))
        round_of_row = rounds.timeline.round_of_row[is_first.cumsum() - 1]
        return rounds._replace(timeline=replace(rounds.timeline, round_of_row=round_of_row))

    def _identified(self, placed: pd.DataFrame) -> pd.DataFrame:
        """Add each row's series. A new row with nothing to place it by is of the latest."""
        if self.heading and not self.down_the_hole:
            placed = _with_headings(placed)
        if not (self.date or self.chainage):
            return placed.assign(series=0)
        ids = identify_rounds(placed)
        if ids["series"].any():
            latest = ids.groupby(_SEQUENCE)["series"].transform("max")
            is_unplaced = placed["is_new"] & placed[["day", "chainage_m"]].isna().all(axis=1)
            ids["series"] = ids["series"].mask(is_unplaced, latest)
        return placed.assign(heading=ids["heading"], series=ids["series"])

    def _completed(self, table: pd.DataFrame) -> pd.Series:
        """Give all the holes of a round, and all of a hole, the position that it ended at."""
        at, has_round = table["at"], table["round"] != ""
        if self.hole or self.has_long_rounds:
            ended = table.groupby([*IDENTITY, "hole"])["at"].transform("max")
            at = ended.where(has_round | (table["hole"] != ""), at)
        in_rounds = table.assign(at=at)[has_round].sort_values(["series", "count", "at"])
        filled = in_rounds.groupby(_SEQUENCE)["at"].ffill().fillna(-np.inf)
        return at.fillna(filled)

    def _has_long_rounds(self, rows: pd.DataFrame) -> bool:
        """Return whether ids span a few positions each. Ids that start afresh span most of them."""
        if self.hole:
            return False
        placed = self.place(rows[self.columns].drop_duplicates()).query("round != ''")
        placed = self._identified(placed.assign(is_new=False))
        reached = placed.groupby(_SEQUENCE)["at"].rank(pct=True)
        by_round = reached.groupby([placed[name] for name in IDENTITY])
        spans = by_round.max() - by_round.min()
        return bool(spans[spans > 0].median() < _LONGEST_ROUND)

    def _clock(self, placed: pd.DataFrame) -> Floats:
        if self.counts_by_id:
            codes, ids = pd.factorize(placed["round"])
            numbers = ids.str.extract(r"(\d+(?:\.\d+)?)\D*$", expand=False)
            return numbers.astype(float).to_numpy()[codes]
        return placed["at"].where(np.isfinite(placed["at"])).to_numpy()

    def _names(self, rows: pd.DataFrame, placed: pd.DataFrame) -> pd.Series:
        def spelled(column: str) -> pd.Series:
            codes, values = pd.factorize(rows[column] if column in rows else texts(rows, column))
            names = pd.Series(values).astype("str").str.removesuffix(".0").tolist()
            return pd.Series(pd.array([*names, ""], "str").take(codes), rows.index)

        names = f"{self.order} " + spelled(self.order)
        names = names.mask(placed["hole"] != "", "hole " + spelled(self.hole))
        return names.mask(placed["round"] != "", "round " + spelled(self.round))

    def _with_directions(self, rows: pd.DataFrame, date: str) -> "Ordering":
        """Find where the chainage falls: by the dates and round ids, or else down the files."""
        placed = self.place(rows)
        turns = rows.filter([date, *WHERE_FROM])
        turns.insert(int(date in rows), self.round, counting_order(placed["round"]))
        placed = placed.loc[turns.sort_values(list(turns)).index]
        sequence = _sequence_names(placed)
        steps = placed["at"].groupby(sequence).diff()
        shares = (steps < 0)[steps.abs() > 0].groupby(sequence).mean()
        return replace(self, falling=shares.index[shares >= _LEAST_FALLING].tolist())

    def _with_heading(self, rows: pd.DataFrame, inputs: Sequence[str], target: str) -> "Ordering":
        """Take for the heading an input whose values alternate, and each have a level of their own.

        Only rows that lie behind every score ahead of the face have a say.
        """
        candidates = [
            name
            for name in inputs
            if not (is_numeric(rows[name]) or meaning(name).quantity)
            and 1 < rows[name].nunique() <= MOST_HEADINGS
        ]
        if not (candidates and is_numeric(rows[target])):
            return self
        early = rows[(self.progress(rows) <= AHEAD_CUTS[0]) & rows[target].notna()]
        if len(early) < _LEAST_ROUNDS:
            return self
        best, least = self, _LEAST_GAIN * self._error_of_averages(early, target)
        round_of_row = pd.Series(self.rounds_of(early).timeline.round_of_row, early.index)
        for name in candidates:
            by_round, split = early[name].groupby(round_of_row), replace(self, heading=name)
            if self.hole and by_round.nunique().max() > 1:  # it would set a round's holes apart
                continue
            in_order = early[name][round_of_row.sort_values(kind="stable").index]
            switches = (in_order != in_order.shift()).sum() / by_round.ngroups
            if (
                switches >= _LEAST_SWITCHES
                and (error := split._error_of_averages(early, target)) < least
            ):
                best, least = split, error
        return best

    def _error_of_averages(self, rows: pd.DataFrame, target: str) -> float:
        """Return the mean squared error of the best of a few moving averages."""
        timeline, measured = self.rounds_of(rows).timeline, as_numbers(rows[target])
        y = timeline.round_means(measured, np.ones(len(rows), np.bool_))[1]
        averages = moving_averages(y, timeline.sequence, np.array([1.0, 0.5, 0.2, 0.05]))
        guesses = one_round_later(averages, timeline.sequence, y.mean())[timeline.round_of_row]
        return float(np.square(guesses - measured[:, None]).mean(axis=0).min())
