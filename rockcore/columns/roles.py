"""The part that each column of a user's own table plays, told from its name and values."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import common_names
from rockcore.columns.censoring import is_limit_column
from rockcore.columns.headings import bare, convertible, differing_units
from rockcore.columns.units import split_unit
from rockcore.frames import is_numeric
from rockcore.schema import FOLDS

# Words for what rows can share. A name made only of these and of `_NUMBERINGS` is an id.
_THINGS = {
    "source": {"source", "reference", "publication", "paper", "author", "authors", "study"},
    "round": {"round", "face", "blast", "ring", "shot"},
    "hole": {"hole", "borehole", "drillhole", "corehole", "boring", "bh", "dh", "well", "loca"},
    "group": {"group", "cluster"},
    "batch": {"site", "quarry", "location", "locality", "project", "batch", "mix", "block"},
    "specimen": {"specimen", "sample", "core", "test", "experiment", "run", "row", "record"},
    "other": {"fold", "drill", "bore", "data", "lab", "file", "unnamed", "serial", "sr", "sl", "s"},
}
_IDS = {"id", "uid", "uuid", "identifier"}
_NUMBERINGS = {*_IDS, "no", "nr", "num", "number", "n", "name", "code", "ref", "label", "index"}
_ID_WORDS = _NUMBERINGS.union(*_THINGS.values())
_REMARKS = {"remark", "remarks", "comment", "comments", "note", "notes"}
_MEANS = {"μ", "mean", "avg", "average"}
_SPREADS = {"σ", "sd", "std", "stdev", "dev", "error", "err", "uncertainty", "min", "max"}
_BREAKING = {"failure", "peak", "breaking", "ultimate", "max", "maximum"}
_CHAINAGE = {"chainage", "peg", "stationing"}
_LEAST_FILLED = 0.8


def words(name: str) -> list[str]:
    """`HoleID`, `hole_id`, `holeid` and `Hole-ID 2` all give hole, id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    found: list[str] = []
    for word in re.findall(r"[^\W\d_]+", spaced):
        glued = re.fullmatch(r"(.{2,}?)(id|no|nr|number|name)", word)
        found += glued.groups() if glued and glued[1] in _ID_WORDS else [word]
    return found


def names_an_id(name: str) -> bool:
    parts = words(name)
    if split_unit(name)[1] or parts in (["n"], ["s"]):  # a measurement, or a symbol for one
        return False
    return bool(_IDS & set(parts)) or (_ID_WORDS.issuperset(parts) and (bool(parts) or name == "#"))


def why_left_out(column: pd.Series) -> str:
    """Empty for a column that may be an input."""
    name, filled = str(column.name), column.dropna()
    if is_limit_column(name):
        return "the limits of results such as <25"
    if names_an_id(name):
        return "an id"
    if column.dtype.kind == "M":
        return "a date"
    if is_numeric(column):
        counts_rows = (
            len(filled) >= 10
            and filled.iloc[0] in (0, 1)
            and (np.diff(filled.astype(float)) == 1).all()
        )
        return "a row number" if counts_rows and not split_unit(name)[1] else ""
    if _REMARKS & set(words(name)):
        return "a remark"
    if filled.nunique() > max(len(filled) / 2, 1):
        return "text that differs in most rows"
    return "an id" if _looks_like_codes(filled) else ""


def why_a_leak(name: str, target: str) -> str:
    """Empty, unless its name says that the column comes from the target's own test."""
    own, wanted = (words(split_unit(each)[0]) for each in (name, target))
    stem = [word for word in wanted if word not in _MEANS]
    if own != stem == [word for word in own if word not in _SPREADS]:
        return "the target's own scatter"  # as `Strength σ` is of `Strength μ`
    if bare(name) == bare(target) and differing_units(name, target) and convertible(name, target):
        return "the target in another unit"
    if common_names("ucs_mpa", [target]) and _BREAKING & set(own) and {"load", "force"} & set(own):
        return "the load that the target is worked out from"
    return ""


def _looks_like_codes(filled: pd.Series) -> bool:
    """Many values that differ only in a number, such as KB-1 to KB-24."""
    distinct = pd.Series(filled.unique()).astype(str)
    stems = distinct.str.extract(r"^(\D*)\d", expand=False)
    return (
        len(distinct) >= 8
        and stems.notna().all()
        and stems.str.casefold().nunique() <= len(distinct) / 4
    )


def ids_of(thing: str, frame: pd.DataFrame) -> list[str]:
    """Columns that say which hole, round or other thing a row belongs to."""
    return [
        name
        for name in frame.columns
        if names_an_id(name)
        and _THINGS[thing] & set(words(name))
        and frame[name].notna().mean() >= _LEAST_FILLED
    ]


def chainage_column(frame: pd.DataFrame) -> str | None:
    named = [name for name in frame.columns if _CHAINAGE & set(words(name))]
    return next((name for name in named if is_numeric(frame[name])), None)


def date_column(frame: pd.DataFrame) -> str | None:
    return next((name for name in frame.columns if frame[name].dtype.kind == "M"), None)


def group_column(frame: pd.DataFrame, likely: Sequence[str]) -> tuple[str, str] | None:
    """The column to hold out by, and the kind of thing it names."""

    def enough(name: str) -> bool:
        return FOLDS <= frame[name].nunique() < frame[name].count()

    for wanted in likely:
        for name in frame.columns:
            if set(words(name)) - _NUMBERINGS == set(words(wanted)) and enough(name):
                return name, "group"
    for name in filter(enough, ids_of("source", frame)):
        return name, "source"
    for name in ids_of("round", frame):
        if frame[name].nunique() >= FOLDS:
            return name, "round"
    # Holes are taken however few they are: a score that splits them would flatter.
    for name in ids_of("hole", frame):
        if 1 < frame[name].nunique() < frame[name].count():
            return name, "hole"
    for thing in ("group", "batch", "specimen"):
        for name in filter(enough, ids_of(thing, frame)):
            return name, thing
    for name in filter(enough, frame.columns):
        if why_left_out(frame[name]) == "an id" and not _THINGS["other"] & set(words(name)):
            return name, "group"
    return None


def label_columns(frame: pd.DataFrame) -> list[str]:
    """The ids that tell an engineer which row is meant."""
    return [found[0] for thing in ("round", "hole", "specimen") if (found := ids_of(thing, frame))]
