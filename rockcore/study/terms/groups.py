"""Which rows are held out together. No hole, and no stretch of tunnel, spans two folds."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import Meaning, ids_of, meaning, meanings_by_name
from rockcore.columns.names import words
from rockcore.columns.quantities import NUMBERINGS, SHAKING, Kind, Stage
from rockcore.common import schema
from rockcore.common.arrays import Ints
from rockcore.common.frames import is_numeric, starts_of_runs, texts, times
from rockcore.common.schema import FOLDS
from rockcore.drilling.stretches import STRETCH, stretch_of_rows
from rockcore.learn.splits import identical_rows
from rockcore.rows.keys import place_key, shown_ids
from rockcore.rows.rounds import number_rounds
from rockcore.study.terms.neighbours import are_near_copies, runs_of_neighbours
from rockcore.study.terms.ordering import MOST_HEADINGS

IDENTICAL = "identical inputs"
NEIGHBOURS = "run of neighbouring rows"
_ID_PART = r"\d+|[^\W\d_]+"
# Past this share of the rows, one group would be most of its fold's training rows or test rows.
_LARGEST_GROUP = 0.4
_MOST_UNNAMED = 0.2
_ROWS_A_HEADING = 10
_LEAST_CHARGES = 2 * FOLDS  # of fewer, each is that of many blasts

Places = Mapping[str, str]


@dataclass(frozen=True)
class Grouping:
    """A rule that gives each row its group. A study keeps the one that it started with.

    Attributes
    ----------
    rule
        By the values of a `column`; by `holes`; by `stretches` of rounds; by the `prefix` of an
        id; by `blasts` that have no id; by runs of `neighbours`; or by `identical` inputs.
    column
        The column that the first two and `prefix` read.
    parts, skipped
        How many words and numbers of an id make its prefix, and how many of those are passed over.
    joined
        Columns whose rows are kept together as well, by merging the groups that they span.
    """

    rule: Literal["column", "holes", "stretches", "prefix", "blasts", "neighbours", "identical"]
    column: str = ""
    parts: int = 0
    joined: list[str] = field(default_factory=list)
    skipped: int = 0

    @property
    def description(self) -> str:
        """What a group is, as it reads after "grouped by"."""
        by_rule = {
            "stretches": STRETCH,
            "prefix": f"the {'hole in' if self.skipped else 'start of'} {self.column}",
            "blasts": "blast, known by its day or else its charge",
            "neighbours": NEIGHBOURS,
            "identical": IDENTICAL,
        }.get(self.rule, self.column)
        return " and ".join([*self.joined, by_rule])

    def labels(
        self, rows: pd.DataFrame, places: Places, inputs: list[str], target: str
    ) -> pd.Series:
        """Each row's group.

        `places` is as `find_places` gives it. Rows are alike by their `inputs` and `target`.
        """
        if self.rule == "identical":
            labels = pd.Series(identical_rows(rows[inputs]), rows.index)
        elif self.rule == "neighbours":
            labels = _neighbours(rows, places, inputs, target)
        elif self.rule == "stretches":
            labels = _stretches(rows, places)
        elif self.rule == "blasts":
            labels = _blasts(rows, places, inputs, target)
        elif self.rule == "prefix":
            labels = _prefixes(texts(rows, self.column), self.parts, self.skipped)
        elif self.rule == "column":
            labels = _spelled(rows, self.column)
        else:
            labels = _holes(rows, places)
            if (unnamed := labels == "").mean() > _MOST_UNNAMED:
                runs = _neighbours(rows[unnamed], places, inputs, target)
                labels = labels.mask(unnamed, "run " + runs.astype("str"))
        for column in self.joined:
            merged = _merged(labels, _spelled(rows, column))
            labels = merged if merged.nunique() >= FOLDS else labels
        return labels


def find_places(rows: pd.DataFrame, found: Mapping[str, Meaning]) -> dict[str, str]:
    """The columns that say where and when a row is, under the names that built-in tables use.

    `found` has the meanings of the columns that may be used.
    """
    filled = {name: column for name, column in found.items() if _is_filled(rows[name])}

    def ids(thing: str) -> list[str]:
        named = [name for name, column in filled.items() if column.id_of == thing]
        return ids_of(thing, rows, filled) or named

    def of(quantity: str) -> list[str]:
        return [name for name, column in filled.items() if column.quantity == quantity]

    candidates = {
        "site": of("site"),
        "heading": [name for name in of("heading") if _names_drives(rows[name])],
        "round": sorted(ids("round"), key=lambda name: rows[name].nunique() < FOLDS),
        "hole": sorted(ids("hole"), key=lambda name: rows[name].nunique() < 2),
        "specimen": ids("specimen"),
        "chainage_m": [name for name in of("chainage_m") if is_numeric(rows[name])],
        "date": [name for name in filled if rows[name].dtype.kind == "M"],
        "stretch": [name for name in filled if name == "stretch"],
    }
    return {place: names[0] for place, names in candidates.items() if names}


@dataclass(frozen=True)
class GroupFacts:
    """What the default rules read of a study that names no group.

    Attributes
    ----------
    rows, places, inputs, target
        As for `Grouping.labels`.
    meanings
        What each column means.
    likely_groups
        Names of columns to group by if the table has them, as a preset gives them.
    """

    rows: pd.DataFrame
    meanings: Mapping[str, Meaning]
    places: Places
    inputs: list[str]
    target: str
    likely_groups: Sequence[str] = ()

    @cached_property
    def holes(self) -> pd.Series:
        """Each row's hole, or an empty label."""
        return _holes(self.rows, self.places)

    @cached_property
    def has_chainages(self) -> bool:
        """Whether the rows lie at enough chainages to fill the folds."""
        name = self.places.get("chainage_m")
        return name is not None and self.rows[name].nunique() >= FOLDS

    @cached_property
    def likely_columns(self) -> list[str]:
        """The columns that `likely_groups` name, if their values repeat."""
        return [
            name
            for wanted in self.likely_groups
            for name in self.meanings
            if set(words(name)) - NUMBERINGS == set(words(wanted)) and _repeats(self.rows[name])
        ]

    @cached_property
    def lone_holes(self) -> list[str]:
        """The column of holes that have one row each, and may have more by the next retrain."""
        return [self.places["hole"]] if "hole" in self.places and self.holes.nunique() > 1 else []

    @cached_property
    def are_neighbours_alike(self) -> bool:
        """Whether the rows are all of one hole, or each is nearly a copy of the next."""
        if "hole" in self.places and self.holes.nunique() == 1:
            return True
        ordered = _in_order(self.rows, self.places)[[*self.inputs, self.target]]
        # Neighbours in a table that is sorted by a measurement are alike for that reason alone.
        for name, column in ordered.items():
            found = self.meanings[str(name)]
            if name == self.target or (found.quantity and found.kind == Kind.MEASUREMENT):
                values = column.dropna()
                is_sorted = values.is_monotonic_increasing or values.is_monotonic_decreasing
                if is_numeric(column) and is_sorted and values.nunique() > len(ordered) / 4:
                    return False
        return are_near_copies(ordered)

    def wider_ids(self, *things: str) -> list[str]:
        """List the likely columns, then the repeating ids of sources, groups and these things."""
        return self.likely_columns + [
            name
            for thing in ("source", "group", *things)
            for name in ids_of(thing, self.rows, self.meanings)
            if name not in (self.target, "stretch") and _repeats(self.rows[name])
        ]

    def widened(self, grouping: Grouping, ids: list[str]) -> Grouping:
        """Merge the groups that share a value of each id, wherever enough groups are left."""
        rows, places = self.rows, self.places
        labels = grouping.labels(rows, places, self.inputs, self.target)
        if grouping.rule == "stretches" and "hole" in places:
            ids = [places["hole"], *ids]  # a long hole ties together the stretches that it crosses
        for name in dict.fromkeys(ids):
            merged = _merged(labels, _spelled(rows, name))
            is_usable = merged.value_counts(normalize=True).max() <= _LARGEST_GROUP or (
                merged.nunique() == rows[name].nunique()
            )
            if FOLDS <= merged.nunique() < labels.nunique() and is_usable:
                grouping, labels = replace(grouping, joined=[*grouping.joined, name]), merged
            elif name == places.get("hole") and _holes_run_along(rows, places):
                return Grouping("holes", name)
        return grouping


def _by_stretches_of_rounds(facts: GroupFacts) -> Grouping | None:
    rows, places = facts.rows, facts.places
    in_round = (texts(rows, places.get("round", "")) != "").to_numpy()
    rounds = len(pd.unique(number_rounds(rows, places)[in_round])) if in_round.any() else 0
    # Holes of a few rounds share their round's charge, but cores from them are still a lab's table.
    stage = facts.meanings[facts.target].known
    is_of_round = stage in (Stage.DESIGN, Stage.LOGS, Stage.CHARGING, Stage.BLAST)
    if (
        rounds >= FOLDS
        or ("hole" in places and rounds and is_of_round)
        or ("hole" in places and facts.has_chainages and facts.holes.nunique() >= FOLDS)
    ):
        return facts.widened(Grouping("stretches"), facts.wider_ids())
    return None


def _by_holes(facts: GroupFacts) -> Grouping | None:
    if "hole" not in facts.places:
        return None
    # Holes are taken however few they are: a score that splits them would flatter.
    named = facts.holes[facts.holes != ""]
    if 1 < named.nunique() < len(named):
        return facts.widened(Grouping("holes", facts.places["hole"]), facts.wider_ids())
    return None


def _by_blasts(facts: GroupFacts) -> Grouping | None:
    if facts.meanings[facts.target].quantity not in SHAKING or facts.has_chainages:
        return None
    blast = facts.places.get("round")
    if blast and facts.rows[blast].nunique() > 1:
        return Grouping("column", blast)  # however few: a score that splits them would flatter
    if "date" not in facts.places and facts.are_neighbours_alike:
        return None
    grouping = Grouping("blasts")
    if not _repeats(grouping.labels(facts.rows, facts.places, facts.inputs, facts.target)):
        return None
    return facts.widened(grouping, facts.wider_ids("site", ""))


def _by_start_of_id(facts: GroupFacts) -> Grouping | None:
    rows, things = facts.rows, ("specimen", "core", "")
    named = [name for thing in things for name in ids_of(thing, rows, facts.meanings)]
    for name in (column for column in named if not is_numeric(rows[column])):
        ids = texts(rows, name)
        first = re.findall(_ID_PART, ids[ids != ""].iloc[0].casefold())
        # The number after a word such as BH is the hole's, however few holes that makes.
        of_hole = [at + 2 for at, part in enumerate(first) if meaning(part).id_of == "hole"]
        spans = [(skipped, parts) for parts in of_hole[:1] for skipped in (0, parts - 2)]
        for skipped, parts in spans + [(0, at + 1) for at in range(min(len(first), 8))]:
            least = 2 if parts in of_hole else FOLDS
            if least <= _prefixes(ids, parts, skipped).nunique() <= ids.nunique() / 1.5:
                grouping = Grouping("prefix", name, parts, skipped=skipped)
                return facts.widened(grouping, facts.wider_ids("batch", "site"))
    return None


def _by_stretches_of_chainage(facts: GroupFacts) -> Grouping | None:
    return facts.widened(Grouping("stretches"), facts.wider_ids()) if facts.has_chainages else None


def _by_another_id(facts: GroupFacts) -> Grouping | None:
    rows = facts.rows
    ids = facts.wider_ids("batch", "site", "core", "specimen", "", "document")
    ids += [  # rows that share a collar are of one hole
        name
        for name, found in facts.meanings.items()
        if found.quantity in ("x_m", "longitude_deg")
        and FOLDS <= rows[name].nunique() <= rows[name].count() / 1.5
    ]
    if not ids:
        return None
    column = next(iter(facts.likely_columns), "") or _most_alike(rows, ids, facts.target)
    labels = _spelled(_in_order(rows, facts.places), column)
    splits_neighbours = (labels == labels.shift()).mean() < 0.5
    if splits_neighbours and facts.meanings[column].kind == Kind.ID and facts.are_neighbours_alike:
        return None
    return facts.widened(Grouping("column", column, joined=facts.lone_holes), ids)


def _by_runs_of_neighbours(facts: GroupFacts) -> Grouping | None:
    return Grouping("neighbours", joined=facts.lone_holes) if facts.are_neighbours_alike else None


def _by_lone_holes(facts: GroupFacts) -> Grouping | None:
    return Grouping("holes", facts.lone_holes[0]) if facts.lone_holes else None


# Named and ordered as in docs/columns.md. Each gives None if it does not fit the table.
RULES: dict[str, Callable[[GroupFacts], Grouping | None]] = {
    "Stretches of rounds": _by_stretches_of_rounds,
    "Holes": _by_holes,
    "Blasts": _by_blasts,
    "The start of a specimen's id": _by_start_of_id,
    "Stretches of chainage": _by_stretches_of_chainage,
    "Another id": _by_another_id,
    "Runs of neighbouring rows": _by_runs_of_neighbours,
    "Holes of one row each": _by_lone_holes,
    "Rows with identical inputs": lambda facts: Grouping("identical"),
}


def default_grouping(facts: GroupFacts) -> Grouping:
    """Return the grouping of the first of `RULES` that fits."""
    return next(grouping for rule in RULES.values() if (grouping := rule(facts)))


def count_split_holes(rows: pd.DataFrame, places: Places, groups: Ints) -> int:
    """How many holes have rows in more than one of the groups."""
    holes = _holes(rows, places)
    rounds = number_rounds(rows, places) if "round" in places else np.zeros(len(rows))
    spanned = pd.Series(groups, rows.index).groupby([holes.mask(holes == ""), rounds]).nunique()
    return int((spanned > 1).sum())


def _most_alike(rows: pd.DataFrame, columns: list[str], target: str) -> str:
    """The column within whose groups the target varies least: splitting them would flatter most."""
    ranks = rows[target].rank()

    def variance_within(name: str) -> float:
        groups = ranks.groupby(_spelled(rows, name))
        squares = ((ranks - groups.transform("mean")) ** 2).sum()
        return float(squares / max(len(rows) - groups.ngroups, 1))

    return min(columns, key=variance_within)


def _holes_run_along(rows: pd.DataFrame, places: Places) -> bool:
    """Whether holes cross many stretches, as against being numbered afresh at every face."""
    if "round" in places:
        return False
    return bool(rows.groupby(places["chainage_m"])[places["hole"]].nunique().median() < 2)


def _in_order(rows: pd.DataFrame, places: Places) -> pd.DataFrame:
    keys = [name for name in (places.get("order"), *schema.WHERE_FROM) if name in rows]
    return rows.sort_values(keys, kind="stable")


def _neighbours(rows: pd.DataFrame, places: Places, inputs: list[str], target: str) -> pd.Series:
    ordered = _in_order(rows, places)
    runs = pd.Series(runs_of_neighbours(ordered[[*inputs, target]]), ordered.index)
    runs = runs.reindex(rows.index)
    merged = _merged(runs, pd.Series(identical_rows(rows[inputs]), rows.index))
    return merged if merged.value_counts(normalize=True).max() <= _LARGEST_GROUP else runs


def _blasts(rows: pd.DataFrame, places: Places, inputs: list[str], target: str) -> pd.Series:
    """The readings of one blast share their day and their charges, and as a rule stand together."""
    days = times(rows, places.get("date", "")).dt.strftime("%Y-%m-%d")
    if days.nunique() >= FOLDS:
        return days.fillna("")
    found = meanings_by_name([target, *inputs])
    charges = [name for name in inputs if found[name].known == Stage.CHARGING]
    labels = pd.Series(identical_rows(rows[charges]) if charges else 0, rows.index)
    if labels.nunique() >= _LEAST_CHARGES:
        return labels
    ordered = _in_order(rows, places)
    return pd.Series(starts_of_runs(ordered[charges]).cumsum(), ordered.index).reindex(rows.index)


def _stretches(rows: pd.DataFrame, places: Places) -> pd.Series:
    table = pd.DataFrame({key: rows[name] for key, name in places.items() if name in rows})
    table["site"] = _spelled(rows, places.get("site"), upper=False)
    table["round"] = _spelled(rows, places.get("round") or places.get("chainage_m"))
    in_round = table["round"] != ""
    labels = texts(table, "stretch")
    # A built-in table's own stretches are the same in every dataset, but a filter may leave few.
    if labels[in_round].nunique() < FOLDS or (labels[in_round] == "").any():
        labels = stretch_of_rows(table[in_round]).reindex(rows.index)
    return labels.where(in_round, _holes(rows, places))


def _holes(rows: pd.DataFrame, places: Places) -> pd.Series:
    """A hole is known by its site, round and name, so far as all rows of that name give them."""
    ids = rows.filter([places.get(thing, "") for thing in schema.HOLE_KEY])
    is_first = starts_of_runs(ids)  # a run of rows alike, such as a log's, is labelled only once
    ids = ids[is_first]
    labels = holes = _spelled(ids, places.get("hole"))
    for name in filter(None, (places.get("round"), places.get("site"))):
        wider = _spelled(ids, name)
        is_given = (wider != "").groupby(holes).transform("all") & (holes != "")
        labels = labels.mask(is_given, wider + " / " + labels)
    return pd.Series(labels.array.take(is_first.cumsum() - 1), rows.index)


def _prefixes(ids: pd.Series, parts: int, skipped: int) -> pd.Series:
    codes, distinct = pd.factorize(ids)
    found = [re.findall(_ID_PART, id_.upper())[skipped:parts] for id_ in distinct]
    prefixes = ["-".join(part.lstrip("0") or "0" for part in pieces) for pieces in found]
    return pd.Series(pd.array(prefixes, "str").take(codes), ids.index)


def _spelled(rows: pd.DataFrame, column: str | None, upper: bool = True) -> pd.Series:
    """`BH-01` and `bh-1 ` are one label, spelled as the first. A gap is an empty label."""
    codes, distinct = pd.factorize(texts(rows, column or ""))
    names = pd.Series(distinct, dtype="str")
    spelled = shown_ids(names)
    spelled = (
        (spelled.str.upper() if upper else spelled).groupby(place_key(names)).transform("first")
    )
    return pd.Series(spelled.array.take(codes), rows.index)


def _merged(labels: pd.Series, other: pd.Series) -> pd.Series:
    """The labels, with those that share a value of `other` made one. Its gaps join nothing."""
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    codes, names = pd.factorize(labels, sort=True)
    theirs = pd.factorize(other.mask(other == ""))[0]
    linked, size = theirs >= 0, len(names) + theirs.max() + 1
    links = coo_array(
        (np.ones(linked.sum()), (codes[linked], len(names) + theirs[linked])), (size, size)
    )
    component = connected_components(links, directed=False)[1][: len(names)]
    first = pd.Series(names).groupby(component).transform("first")
    return pd.Series(first.array.take(codes), labels.index)


def _names_drives(column: pd.Series) -> bool:
    """Whether it has few values, or else rows enough for each, as a mine's many headings have."""
    return bool(column.nunique() <= max(MOST_HEADINGS, column.count() / _ROWS_A_HEADING))


def _repeats(column: pd.Series) -> bool:
    return bool(FOLDS <= column.nunique() < column.count())


def _is_filled(column: pd.Series) -> bool:
    return bool((column.notna() & (column != "")).any())
