"""Which rows are held out together. No hole, and no stretch of tunnel, spans two folds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import Meaning, ids_of, meaning
from rockcore.columns.headings import words
from rockcore.columns.quantities import NUMBERINGS, Kind, Stage
from rockcore.common import schema
from rockcore.common.arrays import Ints
from rockcore.common.frames import is_numeric, starts_of_runs, texts
from rockcore.common.schema import FOLDS
from rockcore.drilling.stretches import STRETCH, stretch_of_rows
from rockcore.learn.splits import identical_rows
from rockcore.rows.keys import place_key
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

Places = Mapping[str, str]


@dataclass(frozen=True)
class Grouping:
    """A rule that gives each row its group. A study keeps the one that it started with.

    Attributes
    ----------
    rule
        By the values of a `column`; by `holes`; by `stretches` of rounds; by the `prefix` of an
        id; by runs of `neighbours`; or by `identical` inputs.
    column
        The column that the first two and `prefix` read.
    parts, skipped
        How many words and numbers of an id make its prefix, and how many of those are passed over.
    joined
        Columns whose rows are kept together as well, by merging the groups that they span.
    """

    rule: Literal["column", "holes", "stretches", "prefix", "neighbours", "identical"]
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
            "neighbours": NEIGHBOURS,
            "identical": IDENTICAL,
        }.get(self.rule, self.column)
        return " and ".join([*self.joined, by_rule])

    def labels(
        self, rows: pd.DataFrame, places: Places, inputs: list[str], target: str
    ) -> pd.Series:
        """Each row's group.

        Parameters
        ----------
        rows
            A study's rows.
        places
            Their columns for the site, round, hole and so on, as `find_places` gives them.
        inputs, target
            The columns by which rows are alike.
        """
        if self.rule == "identical":
            labels = pd.Series(identical_rows(rows[inputs]), rows.index)
        elif self.rule == "neighbours":
            labels = _neighbours(rows, places, inputs, target)
        elif self.rule == "stretches":
            labels = _stretches(rows, places)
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

    Parameters
    ----------
    rows
        A study's rows.
    found
        The meanings of the columns that may be used.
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


def default_grouping(
    rows: pd.DataFrame,
    found: Mapping[str, Meaning],
    places: Places,
    inputs: list[str],
    target: str,
    likely: Sequence[str] = (),
) -> Grouping:
    """The rule for a study that names no group.

    Stretches and holes come first. A wider thing, such as a source, is used only as far as it
    keeps those whole.

    Parameters
    ----------
    rows, places, inputs, target
        As for `Grouping.labels`.
    found
        The meanings of the columns.
    likely
        Headings to group by, if the table has them.
    """

    def repeating(*things: str) -> list[str]:
        named = [name for thing in things for name in ids_of(thing, rows, found)]
        return [name for name in named if name not in (target, "stretch") and _repeats(rows[name])]

    asked = [
        name
        for wanted in likely
        for name in found
        if set(words(name)) - NUMBERINGS == set(words(wanted)) and _repeats(rows[name])
    ]
    wider = asked + repeating("source", "group")

    grouping = _by_place(rows, places, found[target])
    if grouping is None and (grouping := _by_prefix(rows, found)):
        wider += repeating("batch", "site")
    if grouping is None and "chainage_m" in places and _count(rows, places, "chainage_m") >= FOLDS:
        grouping = Grouping("stretches")
    if grouping is None:
        wider += repeating("batch", "site", "core", "specimen", "", "document")
        wider += [  # rows that share a collar are of one hole
            name
            for name in found
            if found[name].quantity in ("x_m", "longitude_deg")
            and FOLDS <= rows[name].nunique() <= rows[name].count() / 1.5
        ]
        column = next(iter(asked), "") or _most_alike(rows, wider, target)
        grouping = _without_places(rows, found, places, inputs, target, column)
        if grouping.rule != "column":
            return grouping

    labels = grouping.labels(rows, places, inputs, target)
    if grouping.rule == "stretches" and "hole" in places:
        wider.insert(0, places["hole"])  # a long hole ties together the stretches that it crosses
    for name in dict.fromkeys(wider):
        merged = _merged(labels, _spelled(rows, name))
        is_usable = merged.value_counts(normalize=True).max() <= _LARGEST_GROUP or (
            merged.nunique() == rows[name].nunique()
        )
        if FOLDS <= merged.nunique() < labels.nunique() and is_usable:
            grouping, labels = replace(grouping, joined=[*grouping.joined, name]), merged
        elif name == places.get("hole") and _holes_run_along(rows, places):
            return Grouping("holes", name)
    return grouping


def count_split_holes(rows: pd.DataFrame, places: Places, groups: Ints) -> int:
    """How many holes have rows in more than one of the groups."""
    holes = _holes(rows, places)
    rounds = number_rounds(rows, places) if "round" in places else np.zeros(len(rows))
    spanned = pd.Series(groups, rows.index).groupby([holes.mask(holes == ""), rounds]).nunique()
    return int((spanned > 1).sum())


def _by_place(rows: pd.DataFrame, places: Places, target: Meaning) -> Grouping | None:
    """By stretches or holes, where the rows name them."""
    in_round = (texts(rows, places.get("round", "")) != "").to_numpy()
    rounds = len(pd.unique(number_rounds(rows, places)[in_round])) if in_round.any() else 0
    # Holes of a few rounds share their round's charge, but cores from them are still a lab's table.
    is_of_round = target.known in (Stage.DESIGN, Stage.LOGS, Stage.CHARGING, Stage.BLAST)
    if rounds >= FOLDS or (rounds and is_of_round and "hole" in places):
        return Grouping("stretches")
    if "hole" not in places:
        return None
    holes = _holes(rows, places)
    if "chainage_m" in places and min(_count(rows, places, "chainage_m"), holes.nunique()) >= FOLDS:
        return Grouping("stretches")
    # Holes are taken however few they are: a score that splits them would flatter.
    named = holes[holes != ""]
    return Grouping("holes", places["hole"]) if 1 < named.nunique() < len(named) else None


def _without_places(
    rows: pd.DataFrame,
    found: Mapping[str, Meaning],
    places: Places,
    inputs: list[str],
    target: str,
    column: str,
) -> Grouping:
    """By an id's `column` if there is one, unless that splits neighbours that are near copies."""
    holes = _holes(rows, places).nunique() if "hole" in places else 0
    # Each hole has one row so far, but may have more by the next retrain.
    joined = [places["hole"]] if holes > 1 else []
    by_column = Grouping("column", column, joined=joined)
    if column:
        labels = _spelled(_in_order(rows, places), column)
        if (labels == labels.shift()).mean() >= 0.5 or found[column].kind != Kind.ID:
            return by_column
    if holes == 1 or _has_near_copies(rows, found, places, inputs, target):
        return Grouping("neighbours", joined=joined)
    if column:
        return by_column
    return Grouping("holes", joined[0]) if joined else Grouping("identical")


def _most_alike(rows: pd.DataFrame, columns: list[str], target: str) -> str:
    """The column within whose groups the target varies least: splitting them would flatter most."""
    ranks = rows[target].rank()

    def variance_within(name: str) -> float:
        groups = ranks.groupby(_spelled(rows, name))
        squares = ((ranks - groups.transform("mean")) ** 2).sum()
        return float(squares / max(len(rows) - groups.ngroups, 1))

    return min(columns, key=variance_within, default="")


def _holes_run_along(rows: pd.DataFrame, places: Places) -> bool:
    """Whether holes cross many stretches, as against being numbered afresh at every face."""
    if "round" in places:
        return False
    return bool(rows.groupby(places["chainage_m"])[places["hole"]].nunique().median() < 2)


def _by_prefix(rows: pd.DataFrame, found: Mapping[str, Meaning]) -> Grouping | None:
    """By the start of an id such as BH-1-2, which names its hole; or by BH-1 of S2-BH-1."""
    named = [name for thing in ("specimen", "core", "") for name in ids_of(thing, rows, found)]
    for name in (column for column in named if not is_numeric(rows[column])):
        ids = texts(rows, name)
        first = re.findall(_ID_PART, ids[ids != ""].iloc[0].casefold())
        # The number after a word such as BH is the hole's, however few holes that makes.
        of_hole = [at + 2 for at, part in enumerate(first) if meaning(part).id_of == "hole"]
        spans = [(skipped, parts) for parts in of_hole[:1] for skipped in (0, parts - 2)]
        for skipped, parts in spans + [(0, at + 1) for at in range(min(len(first), 8))]:
            least = 2 if parts in of_hole else FOLDS
            count = _prefixes(ids, parts, skipped).nunique()
            if least <= count <= ids.nunique() / 1.5:
                return Grouping("prefix", name, parts, skipped=skipped)
    return None


def _has_near_copies(
    rows: pd.DataFrame, found: Mapping[str, Meaning], places: Places, inputs: list[str], target: str
) -> bool:
    ordered = _in_order(rows, places)[[*inputs, target]]
    # Neighbours in a table that is sorted by a measurement are alike for that reason alone.
    for name, column in ordered.items():
        column_meaning = found[str(name)]
        if name == target or (column_meaning.quantity and column_meaning.kind == Kind.MEASUREMENT):
            values = column.dropna()
            is_sorted = values.is_monotonic_increasing or values.is_monotonic_decreasing
            if is_numeric(column) and is_sorted and values.nunique() > len(rows) / 4:
                return False
    return are_near_copies(ordered)


def _in_order(rows: pd.DataFrame, places: Places) -> pd.DataFrame:
    keys = [name for name in (places.get("order"), *schema.WHERE_FROM) if name in rows]
    return rows.sort_values(keys, kind="stable")


def _neighbours(rows: pd.DataFrame, places: Places, inputs: list[str], target: str) -> pd.Series:
    ordered = _in_order(rows, places)
    runs = pd.Series(runs_of_neighbours(ordered[[*inputs, target]]), ordered.index)
    runs = runs.reindex(rows.index)
    merged = _merged(runs, pd.Series(identical_rows(rows[inputs]), rows.index))
    return merged if merged.value_counts(normalize=True).max() <= _LARGEST_GROUP else runs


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
    ids, of_row = _distinct_ids(rows, places)
    labels = holes = _spelled(ids, places.get("hole"))
    for name in filter(None, (places.get("round"), places.get("site"))):
        wider = _spelled(ids, name)
        is_given = (wider != "").groupby(holes).transform("all") & (holes != "")
        labels = labels.mask(is_given, wider + " / " + labels)
    return pd.Series(labels.array.take(of_row), rows.index)


def _distinct_ids(rows: pd.DataFrame, places: Places) -> tuple[pd.DataFrame, Ints]:
    """The site, round and hole of each run of rows alike, such as a log's; and each row's run."""
    ids = rows.filter([places.get(thing, "") for thing in schema.HOLE_KEY])
    is_first = starts_of_runs(ids)
    return ids[is_first], is_first.cumsum() - 1


def _prefixes(ids: pd.Series, parts: int, skipped: int) -> pd.Series:
    codes, distinct = pd.factorize(ids)
    found = [re.findall(_ID_PART, id_.upper())[skipped:parts] for id_ in distinct]
    prefixes = ["-".join(part.lstrip("0") or "0" for part in pieces) for pieces in found]
    return pd.Series(pd.array(prefixes, "str").take(codes), ids.index)


def _spelled(rows: pd.DataFrame, column: str | None, upper: bool = True) -> pd.Series:
    """`BH-01` and `bh-1 ` are one label, spelled as the first. A gap is an empty label."""
    codes, distinct = pd.factorize(texts(rows, column or ""))
    names = pd.Series(distinct, dtype="str")
    spelled = names.str.strip().str.removesuffix(".0")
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


def _count(rows: pd.DataFrame, places: Places, place: str) -> int:
    return int(rows[places[place]].nunique())


def _names_drives(column: pd.Series) -> bool:
    """Whether it has few values, or else rows enough for each, as a mine's many headings have."""
    return bool(column.nunique() <= max(MOST_HEADINGS, column.count() / _ROWS_A_HEADING))


def _repeats(column: pd.Series) -> bool:
    return bool(FOLDS <= column.nunique() < column.count())


def _is_filled(column: pd.Series) -> bool:
    return bool((column.notna() & (column != "")).any())
